// The accumulators stay where PTX has them. A lane fetches its whole row and its two whole columns,
// and computes two dot products with k ascending, as NVIDIA does for f64.
#include "backend/builders/bytes.h"
#include "backend/passes/matrix/layouts/conversions.h"
#include "backend/passes/matrix/matrix_passes.h"
#include "backend/placeholders/placeholder.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <map>
#include <set>
#include <utility>
#include <vector>

namespace backend::matrix {

using llvm::CallInst;
using llvm::Value;
using ptx::Mod;
using ptx::Type;
namespace Intrinsic = llvm::Intrinsic;

namespace {

constexpr Layout rowLayout = {{Any, Any, G0, G1, G2, W}};
constexpr Layout columnLayout = {{G1, G2, Any, Any, Any, W}};

/// The narrowest type that holds `type` and that a processor can multiply.
Type transportType(Type type) {
  switch (type) {
  case Type::E4M3:
  case Type::E5M2: return Type::F16;
  case Type::S4:
  case Type::U4: return Type::S8;
  default: return type;
  }
}

/// Whether it only passes on a value, or a result of one of `MMAs`.
bool isGlue(const llvm::Instruction &instruction, const llvm::DenseMap<Value *, unsigned> &mmas) {
  return llvm::isa<llvm::BitCastInst>(instruction) ||
         (llvm::isa<llvm::ExtractElementInst>(instruction) &&
          mmas.contains(instruction.getOperand(0)));
}

/// The MMAs of one basic block, in the order in which to compute them. Among neighbours, all
/// those of one step along k come before the next, which needs the fewest operands at a time.
llvm::SmallVector<std::pair<CallInst *, bool>> schedule(llvm::ArrayRef<CallInst *> mmas) {
  llvm::SmallVector<std::pair<CallInst *, bool>> order; // and whether it starts a run of neighbours
  while (!mmas.empty()) {
    llvm::DenseMap<Value *, unsigned> steps;
    std::multimap<unsigned, CallInst *> run;
    for (llvm::Instruction *next = mmas[0];
         !mmas.empty() && (next == mmas[0] || isGlue(*next, steps)); next = next->getNextNode()) {
      if (next != mmas[0])
        continue;
      unsigned step = 0;
      for (Value *operand : operandsOf(*mmas[0]))
        if (std::optional<Result> result = asResult(operand, mmaName))
          step = std::max(step, steps.lookup(result->operation));
      steps[next] = step + 1;
      run.emplace(step, mmas.consume_front());
    }
    for (auto [index, entry] : llvm::enumerate(run))
      order.emplace_back(entry.second, index == 0);
  }
  return order;
}

/// The registers for fetched operands: under half of the 128 that a thread may have in a large
/// block, or of the 256 in a small one.
unsigned operandRegisters(const Job &job) {
  constexpr unsigned largestSmallBlock = 512, inLargeBlock = 48, inSmallBlock = 112;
  return job.maxThreads() > largestSmallBlock ? inLargeBlock : inSmallBlock;
}

class BlockMultiplier {
public:
  BlockMultiplier(const Job &job, llvm::BasicBlock &block)
      : target(job.target), ir(&block), budget(operandRegisters(job)) {}

  void run(llvm::ArrayRef<CallInst *> mmas) {
    auto order = schedule(mmas);
    std::map<std::tuple<Value *, Type, bool>, unsigned> numbers;
    for (CallInst *mma : llvm::make_first_range(order)) {
      MmaForm form = formOf(*mma);
      Values operands = operandsOf(*mma);
      for (unsigned k = 0; k < form.depth; ++k)
        for (auto key : {std::tuple(operands[k], form.a, false),
                         std::tuple(operands[form.depth + k], form.b, true)})
          uses.push_back(numbers.try_emplace(key, numbers.size()).first->second);
    }
    fetched.resize(numbers.size());
    for (size_t use = uses.size(); use-- > 0;)
      fetched[uses[use]].laterUses.push_back(use);

    llvm::Instruction *last = nullptr;
    for (auto [mma, startsRun] : order) {
      if (!startsRun)
        mma->moveAfter(last);
      Values accumulators = multiply(*mma);
      last = mma->getPrevNode();
      replaceResults(*mma, accumulators);
    }
  }

private:
  using Vectors = llvm::SmallVector<Values, 2>; // a row, or two columns

  struct Operand {
    llvm::SmallVector<size_t> laterUses; // the next one last
    Vectors vectors;                     // while it is in registers
    bool wasFetched = false;
  };

  Values multiply(CallInst &mma) {
    ir.SetInsertPoint(&mma);
    MmaForm form = formOf(mma);
    Values operands = operandsOf(mma);
    Values addends = asIntegers(ir, ValueRange(operands).take_back(form.accumulatorWords()));
    Encoding encoding = {.isWidened = form.accumulator == Type::F16};
    Values accumulators =
        form.saturates() ? Values(2, ir.getInt32(0)) : recode(ir, addends, {}, encoding);
    for (unsigned k = 0; k < form.depth; ++k) {
      Values rows = nextOperand(operands[k], form.a, rowLayout)[0];
      for (auto [accumulator, columns] : llvm::zip_equal(
               accumulators, nextOperand(operands[form.depth + k], form.b, columnLayout)))
        accumulator = dot(form, rows, columns, accumulator);
    }
    return form.saturates() ? addSaturating(ir, accumulators, addends)
                            : recode(ir, accumulators, encoding, {});
  }

  /// gfx90a's dot product flushes f16 subnormals.
  bool hasHalfDot() const {
    return target.has("dot10-insts") && target.matrixUnit != MatrixUnit::MfmaCdna2;
  }

  Type arithmeticType(Type type) const {
    type = transportType(type);
    bool widens = type == Type::TF32 || type == Type::BF16 || (type == Type::F16 && !hasHalfDot());
    return widens ? Type::F32 : type;
  }

  Vectors fetch(Value *block, Type type, const Layout &layout) {
    Vectors vectors(layout == rowLayout ? 1 : 2);
    Type transport = transportType(type);
    for (Value *word : convertOperands(ir, block, type, transport)) {
      Values words =
          convertOperands(ir, emitSpread(ir, {layout, {}}, word), transport, arithmeticType(type));
      size_t share = words.size() / vectors.size();
      for (auto [index, vector] : llvm::enumerate(vectors))
        llvm::append_range(vector, ValueRange(words).slice(index * share, share));
    }
    return vectors;
  }

  /// A fetched block fills four or eight times the registers. When they run out, the one that is
  /// needed last is evicted.
  Vectors nextOperand(Value *block, Type type, const Layout &layout) {
    Operand &operand = fetched[uses[usesDone]];
    if (kept.erase(usesDone++) == 0) {
      block = asInteger(ir, block);
      operand.vectors = fetch(std::exchange(operand.wasFetched, true) ? distinctCopy(block) : block,
                              type, layout);
      held += registersOf(operand.vectors);
    }
    for (; held > budget && !kept.empty(); kept.erase(std::prev(kept.end())))
      held -= registersOf(fetched[uses[*kept.rbegin()]].vectors);
    operand.laterUses.pop_back();
    if (operand.laterUses.empty())
      held -= registersOf(operand.vectors);
    else
      kept.insert(operand.laterUses.back());
    return operand.vectors;
  }

  static unsigned registersOf(const Vectors &vectors) {
    return vectors.size() * vectors[0].size() * vectors[0][0]->getType()->getIntegerBitWidth() / 32;
  }

  /// A copy that LLVM cannot see through, and so cannot merge with another.
  Value *distinctCopy(Value *word) {
    auto *type =
        llvm::FunctionType::get(word->getType(), {word->getType(), ir.getInt32Ty()}, false);
    CallInst *copy = ir.CreateCall(llvm::InlineAsm::get(type, "", "=v,0,i", false),
                                   {word, ir.getInt32(++copies)});
    copy->setDoesNotAccessMemory();
    copy->setDoesNotThrow();
    copy->addFnAttr(llvm::Attribute::WillReturn);
    return copy;
  }

  Value *dot(MmaForm form, ValueRange row, ValueRange column, Value *accumulator) {
    for (auto [a, b] : llvm::zip_equal(row, column))
      accumulator = asInteger(ir, multiplyAddWords(form, a, b, accumulator));
    return accumulator;
  }

  Value *multiplyAddWords(MmaForm form, Value *a, Value *b, Value *accumulator) {
    Type type = arithmeticType(form.a);
    switch (type) {
    case Type::B1:
      return ir.CreateAdd(ir.CreateUnaryIntrinsic(Intrinsic::ctpop, form.variant == Mod::And
                                                                        ? ir.CreateAnd(a, b)
                                                                        : ir.CreateXor(a, b)),
                          accumulator);
    case Type::S8:
    case Type::U8:
      return dotOfBytes(ir, target, {a, type == Type::S8}, {b, arithmeticType(form.b) == Type::S8},
                        accumulator);
    case Type::F16: {
      auto *halves = llvm::FixedVectorType::get(ir.getHalfTy(), 2);
      return ir.CreateIntrinsic(Intrinsic::amdgcn_fdot2, {},
                                {ir.CreateBitCast(a, halves), ir.CreateBitCast(b, halves),
                                 ir.CreateBitCast(accumulator, ir.getFloatTy()), ir.getFalse()});
    }
    default: {
      Values operands = {a, b, accumulator};
      for (Value *&operand : operands)
        operand = ir.CreateBitCast(operand, type == Type::F64 ? ir.getDoubleTy() : ir.getFloatTy());
      return ir.CreateIntrinsic(Intrinsic::fma, operands[0]->getType(), operands);
    }
    }
  }

  const Target &target;
  llvm::IRBuilder<> ir;
  unsigned budget, held = 0; // registers
  unsigned copies = 0;
  std::vector<Operand> fetched;
  std::vector<unsigned> uses; // of fetched, in order
  size_t usesDone = 0;
  std::set<size_t> kept; // the next use of each operand that is in registers
};

} // namespace

void multiplyPortably(Job &job) {
  llvm::SmallVector<CallInst *> mmas = placeholderCalls(job.module, mmaName);
  for (llvm::ArrayRef<CallInst *> rest = mmas; !rest.empty();) {
    llvm::BasicBlock *block = rest[0]->getParent();
    auto own = rest.take_while([&](CallInst *mma) { return mma->getParent() == block; });
    rest = rest.drop_front(own.size());
    BlockMultiplier(job, *block).run(own);
  }
}

} // namespace backend::matrix
