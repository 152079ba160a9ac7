// Hazards of Instinct hardware that LLVM 22 does not guard against.
#include "backend/core/machine_pass.h"
#include "backend/llvm_faults/machine/repairs.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/CodeGen/TargetSchedule.h>

namespace backend {
namespace {

using llvm::MachineBasicBlock;
using llvm::MachineInstr;

// LLVM lets any MFMA accumulate at once onto the result of another, but the hardware forwards it
// only to the same instruction. And LLVM looks back 19 wait states, where gfx950 may need 20,
// and never past a call or a return.
class MatrixWaits {
public:
  explicit MatrixWaits(llvm::MachineFunction &function)
      : instructions(*function.getSubtarget().getInstrInfo()),
        registers(function.getSubtarget().getRegisterInfo()),
        isGfx950(hasFeature(function, "gfx950-insts")) {
    model.init(&function.getSubtarget());
  }

  /// Such as `F32_16X16X16F16`, whatever the registers; empty for other instructions.
  llvm::StringRef operationOf(const MachineInstr &instruction) const {
    llvm::StringRef name = instructions.getName(instruction.getOpcode());
    if (!name.consume_front("V_MFMA_"))
      return "";
    for (llvm::StringRef suffix : {"_e64", "_vgprcd", "_mac"})
      name.consume_back(suffix);
    return name;
  }

  void padAfter(MachineInstr &writer) {
    nearest.clear();
    follow(writer, *writer.getParent(), std::next(MachineBasicBlock::iterator(writer)), 0);
  }

private:
  static constexpr unsigned longest = 20, mostPasses = 16, mostStatesAfterPasses = 4;

  unsigned waitsBetween(const MachineInstr &writer, const MachineInstr &user) const {
    unsigned passes = model.computeInstrLatency(&writer);
    if (user.isCall() || (user.isReturn() && nameOf(user) != "S_ENDPGM"))
      return std::min(passes + mostStatesAfterPasses, longest);
    llvm::Register result = writer.getOperand(0).getReg();
    if (!user.readsRegister(result, registers) && !user.modifiesRegister(result, registers))
      return 0;
    bool isMatrix = !operationOf(user).empty();
    if (isMatrix && llvm::none_of(llvm::seq(1, 3), [&](int aOrB) {
          return user.getOperand(aOrB).isReg() &&
                 registers->regsOverlap(user.getOperand(aOrB).getReg(), result);
        }))
      return operationOf(user) != operationOf(writer) && user.readsRegister(result, registers)
                 ? passes + 2
                 : 0;
    return isGfx950 && passes == mostPasses ? longest : 0;
  }

  void follow(MachineInstr &writer, MachineBasicBlock &block, MachineBasicBlock::iterator at,
              unsigned waits) {
    for (; at != block.end() && waits < longest; ++at) {
      if (at->isMetaInstruction() || at->isInlineAsm())
        continue;
      if (unsigned needed = waitsBetween(writer, *at); needed > waits) {
        instructions.insertNoops(block, at, needed - waits);
        waits = needed;
      }
      waits += waitStatesOf(*at);
    }
    for (MachineBasicBlock *next : block.successors())
      if (unsigned &least = nearest.try_emplace(next, longest).first->second; waits < least) {
        least = waits;
        follow(writer, *next, next->begin(), waits);
      }
  }

  const llvm::TargetInstrInfo &instructions;
  const llvm::TargetRegisterInfo *registers;
  llvm::TargetSchedModel model;
  bool isGfx950;
  llvm::SmallDenseMap<MachineBasicBlock *, unsigned> nearest; // in wait states after the writer
};

unsigned indexOfWord(const llvm::MachineFunction &function, unsigned word) {
  const llvm::TargetRegisterInfo &info = *function.getSubtarget().getRegisterInfo();
  return *llvm::find_if(llvm::seq(1U, info.getNumSubRegIndices()), [&](unsigned index) {
    return info.getSubRegIdxOffset(index) == 32 * word && info.getSubRegIdxSize(index) == 32;
  });
}

/// Bits of a packed source's modifiers: which of the two results read the upper word.
constexpr int64_t lowerReadsUpper = 4, upperReadsUpper = 8;

void moveUpperWordDown(llvm::MachineOperand &modifiers, llvm::MachineOperand &source) {
  llvm::MachineFunction &function = *source.getParent()->getMF();
  const llvm::TargetRegisterInfo &info = *function.getSubtarget().getRegisterInfo();
  static const unsigned low = indexOfWord(function, 0), high = indexOfWord(function, 1);
  llvm::MachineRegisterInfo &registers = function.getRegInfo();
  const llvm::TargetRegisterClass *kind = registers.getRegClass(source.getReg());
  llvm::Register swapped = registers.createVirtualRegister(
      source.getSubReg() ? info.getSubRegisterClass(kind, source.getSubReg()) : kind);
  auto pair = insertBefore(*source.getParent(), "REG_SEQUENCE").addDef(swapped);
  auto move = [&](unsigned from, unsigned to) {
    pair.addReg(source.getReg(), {}, info.composeSubRegIndices(source.getSubReg(), from))
        .addImm(to);
  };
  move(high, low);
  if (!(modifiers.getImm() & upperReadsUpper))
    move(low, high);
  registers.clearKillFlags(source.getReg());
  source.setReg(swapped);
  source.setSubReg(0);
  modifiers.setImm(modifiers.getImm() ^ (lowerReadsUpper | upperReadsUpper));
}

} // namespace

// A 64-bit shift misreads an amount in the last register of the wave, which is an odd one. LLVM
// knows it of gfx90a alone. Register pairs start at even ones, so the amount goes into a pair.
void alignShiftAmounts(llvm::MachineFunction &function) {
  if (!hasFeature(function, "gfx940-insts"))
    return;
  unsigned shifts[] = {instructionNamed(function, "V_LSHLREV_B64_e64").getOpcode(),
                       instructionNamed(function, "V_LSHRREV_B64_e64").getOpcode(),
                       instructionNamed(function, "V_ASHRREV_I64_e64").getOpcode()};
  static const unsigned low = indexOfWord(function, 0);
  llvm::MachineRegisterInfo &registers = function.getRegInfo();
  for (MachineBasicBlock &block : function)
    for (MachineInstr &shift : block) {
      if (!llvm::is_contained(shifts, shift.getOpcode()) || !isVectorRegister(shift.getOperand(1)))
        continue;
      llvm::MachineOperand &amount = shift.getOperand(1);
      llvm::Register pair = registers.cloneVirtualRegister(shift.getOperand(0).getReg());
      insertBefore(shift, "REG_SEQUENCE").addDef(pair).add(amount).addImm(low);
      amount.setReg(pair);
      amount.setSubReg(low);
      // Or LLVM would cut the pair down to the half that is used.
      llvm::MachineInstrBuilder(function, shift).addReg(pair, llvm::RegState::Implicit);
    }
}

// On gfx950, the lower result of a packed f32 instruction is now and then wrong if it reads a
// source's upper word.
void uncrossFloatPairs(llvm::MachineFunction &function) {
  if (!hasFeature(function, "gfx950-insts"))
    return;
  for (MachineBasicBlock &block : function)
    for (MachineInstr &each : block)
      if (nameStartsWith(each, {"V_PK_ADD_F32", "V_PK_FMA_F32", "V_PK_MUL_F32"}))
        for (llvm::MachineOperand &source : each.explicit_uses())
          if (source.isReg())
            if (llvm::MachineOperand &modifiers = each.getOperand(source.getOperandNo() - 1);
                modifiers.getImm() & lowerReadsUpper)
              moveUpperWordDown(modifiers, source);
}

void padMatrixResults(llvm::MachineFunction &function) {
  if (!hasFeature(function, "mai-insts"))
    return;
  MatrixWaits waits(function);
  for (MachineBasicBlock &block : function)
    for (MachineInstr &each : block)
      if (!waits.operationOf(each).empty())
        waits.padAfter(each);
}

} // namespace backend
