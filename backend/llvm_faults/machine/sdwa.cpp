// Hides instructions from LLVM 22's pass that folds selections of bytes and halves into SDWA
// operands.
#include "backend/llvm_faults/machine/copies.h"
#include "backend/llvm_faults/machine/repairs.h"

namespace backend {
namespace {

using llvm::MachineBasicBlock;
using llvm::MachineInstr;
using llvm::MachineOperand;

/// Whether SDWA could take the instruction's place, if its other operands are the right constants.
bool maySelectPart(const MachineInstr &instruction) {
  return nameStartsWith(
      instruction, {"V_AND_B32_", "V_ASHRREV_I32_", "V_BFE_", "V_LSHRREV_B16_", "V_LSHRREV_B32_"});
}

/// The last type in an instruction's name is that of its sources.
bool readsFloats(const MachineInstr &instruction) {
  llvm::StringRef name = nameOf(instruction);
  name = name.take_front(name.find("_e"));
  return name.ends_with("F16") || name.ends_with("F32");
}

bool comesFrom(const MachineOperand &use, llvm::StringRef prefix) {
  const MachineInstr *source = definitionOf(use);
  return source && nameStartsWith(*source, {prefix});
}

} // namespace

// LLVM turns a 16-bit arithmetic shift by 8 into an SDWA operand, which extends the byte's sign to
// 32 bits where the shift stops at 16.
void guardByteSelection(llvm::MachineFunction &function) {
  unsigned shifts[] = {instructionNamed(function, "V_ASHRREV_I16_e32").getOpcode(),
                       instructionNamed(function, "V_ASHRREV_I16_e64").getOpcode()};
  for (MachineBasicBlock &block : function)
    for (MachineInstr &each : block)
      if (llvm::is_contained(shifts, each.getOpcode()))
        hideResult(each);
}

// LLVM merges a selection of bytes from a selection of bytes into one SDWA operand, and gets some
// wrong: the upper half of an upper half stays the upper half. It happens only if LLVM visits the
// inner selection after the outer one, and so only across blocks.
void guardNestedSelections(llvm::MachineFunction &function) {
  for (MachineBasicBlock &block : function)
    for (MachineInstr &each : block)
      if (maySelectPart(each) &&
          llvm::any_of(function.getRegInfo().use_nodbg_instructions(each.getOperand(0).getReg()),
                       [&](const MachineInstr &user) {
                         return user.getParent() != &block && maySelectPart(user);
                       }))
        hideResult(each);
}

// An SDWA operand of a float instruction cannot extend a sign, and LLVM then leaves it out.
void guardSignsOfFloats(llvm::MachineFunction &function) {
  for (MachineBasicBlock &block : function)
    for (MachineInstr &each : block)
      if (nameStartsWith(each, {"V_ASHRREV_I32_", "V_BFE_I32_"}) &&
          llvm::any_of(function.getRegInfo().use_nodbg_instructions(each.getOperand(0).getReg()),
                       readsFloats))
        hideResult(each);
}

// For an `or` of two shifted results, LLVM moves one of their instructions down to it, even past a
// write of the VCC that it reads. And it crashes on looking for that where one is a comparison.
void guardMergedParts(llvm::MachineFunction &function) {
  for (MachineBasicBlock &block : function)
    for (MachineInstr &each : block)
      if (nameStartsWith(each, {"V_OR_B32_"}))
        for (unsigned index : {1, 2})
          if (comesFrom(each.getOperand(index), "V_CMP_") ||
              (comesFrom(each.getOperand(index), "V_LSHLREV_") &&
               comesFrom(each.getOperand(3 - index), "V_LSHLREV_")))
            hideSourceOf(each.getOperand(index));
}

// LLVM walks from an addition to the reader of its carry, and never stops if that is in another
// block.
void guardDistantCarries(llvm::MachineFunction &function) {
  llvm::MachineRegisterInfo &registers = function.getRegInfo();
  for (MachineBasicBlock &block : function)
    for (MachineInstr &each : block)
      if (nameStartsWith(each, {"V_ADD_CO_U32_e64", "V_SUB_CO_U32_e64"}) &&
          each.getOperand(1).getReg().isVirtual())
        for (MachineOperand &use :
             llvm::make_early_inc_range(registers.use_nodbg_operands(each.getOperand(1).getReg())))
          if (use.getParent()->getParent() != &block && !use.getParent()->isPHI() &&
              !use.getParent()->isCopy())
            hideSourceOf(use);
}

} // namespace backend
