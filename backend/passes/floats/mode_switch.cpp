// Rounding belongs to the instruction in PTX and to the wave's MODE register on AMD. LLVM does not
// order its own arithmetic against writes to that register, so each change of mode is one block of
// assembly that sets the mode, computes, and sets it back:
//
//   add.rp.f32 %x, %a, %b;        s_round_mode 5
//   mul.rp.f32 %y, %x, %c;   ->   v_add_f32 v3, v0, v1
//                                 v_mul_f32 v4, v3, v2
//                                 s_round_mode 0
//
// To LLVM the block is a pure function, which it may merge, hoist or delete. The waits between it
// and its neighbours come from llvm_faults/machine/assembly.cpp.
#include "backend/passes/floats/mode_switch.h"

#include "backend/core/bit_casts.h"
#include "backend/placeholders/floats.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>

#include <string>
#include <vector>

namespace backend {

using namespace llvm;

namespace {

struct Mode {
  Rounding rounding;
  bool keepsSubnormals; // and the kernel's own mode does not

  bool operator==(const Mode &) const = default;
};

/// Operations that share one switch, and run where the last of them stood.
struct Group {
  Mode mode;
  SmallVector<CallInst *, 4> calls;
};

class BlockWriter {
public:
  explicit BlockWriter(const Job &job) : generation(job.target.generation) {}

  void replace(const Group &group) const;

private:
  std::string enter(Mode mode) const;
  std::string leave(const Group &group) const;

  unsigned generation;
};

} // namespace

// Every result of a group is live at its end.
static constexpr size_t largestGroup = 8;

static Mode modeOf(const Job &job, const CallInst *call) {
  Arithmetic arithmetic = *asArithmetic(call);
  return {arithmetic.rounding,
          job.flushesF32 && call->getType()->isFloatTy() && !arithmetic.flushes};
}

// The earlier members sink to the new one, so nothing else may need them before it.
static bool canJoin(const Group &group, const CallInst *call) {
  if (group.calls.size() == largestGroup || group.calls[0]->getParent() != call->getParent())
    return false;
  return all_of(group.calls, [&](CallInst *member) {
    return all_of(usesThroughBitCasts(member), [&](const Use *use) {
      const auto *instruction = cast<Instruction>(use->getUser());
      return instruction->getParent() != call->getParent() || isa<PHINode>(instruction) ||
             !instruction->comesBefore(call) || is_contained(group.calls, instruction);
    });
  });
}

std::string BlockWriter::enter(Mode mode) const {
  unsigned rounding = static_cast<unsigned>(mode.rounding) * 0b0101; // f32's field and f64's
  if (generation == 9)
    return fmt::format("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, {}), {}",
                       mode.keepsSubnormals ? 6 : 4, rounding | (mode.keepsSubnormals ? 0x30 : 0));
  SmallVector<std::string> lines;
  if (rounding != 0)
    lines.push_back(fmt::format("s_round_mode {}", rounding));
  if (mode.keepsSubnormals)
    lines.emplace_back("s_denorm_mode 15");
  return join(lines, "\n\t");
}

std::string BlockWriter::leave(const Group &group) const {
  if (generation == 9) // two wait states must pass between writes of MODE
    return fmt::format("{}s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, {}), 0",
                       group.calls.size() == 1 ? "s_nop 0\n\t" : "",
                       group.mode.keepsSubnormals ? 6 : 4);
  SmallVector<std::string> lines;
  if (group.mode.rounding != Rounding::Nearest)
    lines.emplace_back("s_round_mode 0");
  if (group.mode.keepsSubnormals)
    lines.emplace_back("s_denorm_mode 12");
  return join(lines, "\n\t");
}

static void bringCastsAlong(Instruction *value) {
  for (User *user : value->users())
    if (auto *cast = dyn_cast<BitCastInst>(user)) {
      cast->moveAfter(value);
      bringCastsAlong(cast);
    }
}

static StringRef mnemonicOf(Arithmetic::Kind kind) {
  return kind == Arithmetic::Add ? "add" : kind == Arithmetic::Multiply ? "mul" : "fma";
}

void BlockWriter::replace(const Group &group) const {
  // The assembly's operands: the results, then each input once.
  SmallVector<Value *> values(group.calls.begin(), group.calls.end());
  std::string text = enter(group.mode);
  for (auto [index, call] : enumerate(group.calls)) {
    text += fmt::format("\n\tv_{}_f{} ${}", mnemonicOf(asArithmetic(call)->kind).str(),
                        call->getType()->getScalarSizeInBits(), index);
    for (Value *operand : operandsOf(*call)) {
      auto *negation = dyn_cast<UnaryOperator>(operand);
      Value *source = earliestOfSameType(negation ? negation->getOperand(0) : operand);
      if (!is_contained(values, source))
        values.push_back(source);
      text += fmt::format(", {}${}", negation ? "-" : "", find(values, source) - values.begin());
    }
  }
  text += "\n\t" + leave(group);

  ArrayRef<Value *> inputs = ArrayRef(values).drop_front(group.calls.size());
  SmallVector<Type *> resultTypes;
  SmallVector<Type *> inputTypes;
  SmallVector<StringRef> constraints;
  for (CallInst *call : group.calls) {
    resultTypes.push_back(call->getType());
    constraints.emplace_back(call == group.calls.back() ? "=v" : "=&v");
  }
  for (Value *input : inputs) {
    inputTypes.push_back(input->getType());
    constraints.emplace_back("v");
  }

  IRBuilder<> ir(group.calls.back());
  bool isSingle = group.calls.size() == 1;
  Type *result = isSingle ? resultTypes[0] : StructType::get(ir.getContext(), resultTypes);
  CallInst *block = ir.CreateCall(InlineAsm::get(FunctionType::get(result, inputTypes, false), text,
                                                 join(constraints, ","), /*hasSideEffects=*/false),
                                  inputs);
  block->setDoesNotAccessMemory();
  block->setDoesNotThrow();
  block->addFnAttr(Attribute::WillReturn);
  for (auto [index, call] : enumerate(group.calls)) {
    auto *value = isSingle ? block : cast<Instruction>(ir.CreateExtractValue(block, index));
    call->replaceAllUsesWith(value);
    bringCastsAlong(value);
  }
  for (CallInst *call : group.calls)
    call->eraseFromParent();
}

bool switchesModeToDivide(const Job &job) {
  return job.flushesF32 && any_of(job.module, [](const Function &function) {
           return any_of(instructions(function), [](const Instruction &instruction) {
             return instruction.getOpcode() == Instruction::FDiv &&
                    instruction.getType()->isFloatTy();
           });
         });
}

void runInOwnModes(Job &job, ArrayRef<CallInst *> calls) {
  if (calls.empty())
    return;
  std::vector<Group> groups;
  for (CallInst *call : calls) {
    Mode mode = modeOf(job, call);
    if (groups.empty() || groups.back().mode != mode || !canJoin(groups.back(), call))
      groups.push_back({mode, {}});
    groups.back().calls.push_back(call);
  }
  BlockWriter writer(job);
  for (const Group &group : groups)
    writer.replace(group);
}

} // namespace backend
