// LLVM joins two neighbouring vector instructions into one dual instruction (VOPD). Two kinds of
// pair may read a wrong value, and LLVM 22 knows neither:
//
//  - On gfx11, if both halves have a VGPR of the same parity as first source, or as second source.
//    One of them may not wait for its register to be written.
//  - On gfx1250, if one half is an f64 operation and the other reads the last VGPR of the wave.
//
// While LLVM pairs, we keep such neighbours apart with an instruction that emits nothing.
#include "backend/core/machine_pass.h"
#include "backend/llvm_faults/machine/repairs.h"

#include <llvm/ADT/Sequence.h>

#include <optional>

namespace backend {
namespace {

using llvm::MachineInstr;

std::optional<unsigned> vgprNumber(const llvm::MachineOperand &operand) {
  constexpr unsigned numberMask = 0x3ff; // the bits above say which kind of register it is
  if (!isVectorRegister(operand))
    return std::nullopt;
  const auto &registers = *operand.getParent()->getMF()->getSubtarget().getRegisterInfo();
  return registers.getEncodingValue(operand.getReg()) & numberMask;
}

/// Whether gfx11 has it as half of a pair. The operands of these are the result, then the sources.
bool hasDualForm(const MachineInstr &instruction) {
  return !nameOf(instruction).contains("_e64") && !nameOf(instruction).contains("_dpp") &&
         nameStartsWith(instruction,
                        {"V_ADD_F32", "V_ADD_U32", "V_AND_B32", "V_CNDMASK_B32", "V_DOT2C_F32",
                         "V_FMAAK_F32", "V_FMAC_F32", "V_FMAMK_F32", "V_LSHLREV_B32", "V_MAX_F32",
                         "V_MIN_F32", "V_MOV_B32", "V_MUL_F32", "V_MUL_LEGACY_F32", "V_SUBREV_F32",
                         "V_SUB_F32"});
}

bool sharesParity(const MachineInstr &first, const MachineInstr &second) {
  return llvm::any_of(llvm::seq(1U, 3U), [&](unsigned source) {
    if (source >= first.getNumExplicitOperands() || source >= second.getNumExplicitOperands())
      return false;
    auto x = vgprNumber(first.getOperand(source)), y = vgprNumber(second.getOperand(source));
    return x && y && *x % 2 == *y % 2;
  });
}

/// Swaps the sources of `second` if that makes the pair safe.
bool isUnsafeOnGfx11(MachineInstr &first, MachineInstr &second) {
  if (!hasDualForm(first) || !hasDualForm(second) || !sharesParity(first, second))
    return false;
  const llvm::TargetInstrInfo &instructions = *first.getMF()->getSubtarget().getInstrInfo();
  if (!second.isCommutable() || !isVectorRegister(second.getOperand(1)) ||
      !instructions.commuteInstruction(second))
    return true;
  return sharesParity(first, second);
}

bool readsLastOfGranule(const MachineInstr &instruction) {
  constexpr unsigned granule = 16; // a wave owns a whole number of these
  return llvm::any_of(instruction.explicit_uses(), [](const llvm::MachineOperand &source) {
    return vgprNumber(source).value_or(0) % granule == granule - 1;
  });
}

bool isUnsafeOnGfx1250(MachineInstr &first, MachineInstr &second) {
  return (nameOf(first).contains("_F64") && readsLastOfGranule(second)) ||
         (nameOf(second).contains("_F64") && readsLastOfGranule(first));
}

} // namespace

void separateUnsafePairs(llvm::MachineFunction &function) {
  bool isGfx11 = generationOf(function) == 11 && hasFeature(function, "wavefrontsize32");
  if (!isGfx11 && !hasFeature(function, "gfx1250-insts"))
    return;
  auto *isUnsafe = isGfx11 ? isUnsafeOnGfx11 : isUnsafeOnGfx1250;
  const llvm::MCInstrDesc &separator =
      function.getSubtarget().getInstrInfo()->get(llvm::TargetOpcode::KILL);
  for (llvm::MachineBasicBlock &block : function) {
    MachineInstr *previous = nullptr;
    for (MachineInstr &each : llvm::instructionsWithoutDebug(block.begin(), block.end())) {
      if (previous && isUnsafe(*previous, each))
        llvm::BuildMI(block, each, llvm::DebugLoc(), separator);
      previous = &each;
    }
  }
}

void removeSeparators(llvm::MachineFunction &function) {
  for (llvm::MachineBasicBlock &block : function)
    for (MachineInstr &each : llvm::make_early_inc_range(block))
      if (each.isKill() && each.getNumOperands() == 0)
        each.eraseFromParent();
}

} // namespace backend
