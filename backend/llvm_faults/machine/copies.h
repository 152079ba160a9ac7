// LLVM's peephole passes do not look through a copy, and the register allocator removes it.
#pragma once

#include "backend/core/machine_pass.h"

namespace backend {

/// From all its users.
inline void hideResult(llvm::MachineInstr &instruction) {
  llvm::Register result = instruction.getOperand(0).getReg();
  llvm::Register hidden = instruction.getMF()->getRegInfo().cloneVirtualRegister(result);
  instruction.getOperand(0).setReg(hidden);
  insertAfter(instruction, "COPY").addDef(result).addReg(hidden);
}

/// From this user alone.
inline void hideSourceOf(llvm::MachineOperand &use) {
  llvm::MachineInstr &user = *use.getParent();
  llvm::Register copy = user.getMF()->getRegInfo().cloneVirtualRegister(use.getReg());
  insertBefore(user, "COPY").addDef(copy).addReg(use.getReg());
  use.setReg(copy);
}

/// Gives a constant, or the address of a local array, a move of its own.
inline void moveToRegister(llvm::MachineOperand &operand, bool isScalar) {
  llvm::MachineFunction &function = *operand.getParent()->getMF();
  const llvm::TargetInstrInfo &instructions = *function.getSubtarget().getInstrInfo();
  const llvm::TargetRegisterClass *kind =
      isScalar ? instructions.getRegClass(instructionNamed(function, "SCRATCH_LOAD_DWORD_SADDR"), 1)
               : instructions.getRegClass(instructionNamed(function, "V_MOV_B32_e32"), 0);
  llvm::Register moved = function.getRegInfo().createVirtualRegister(kind);
  insertBefore(*operand.getParent(), isScalar ? "S_MOV_B32" : "V_MOV_B32_e32")
      .addDef(moved)
      .add(operand);
  operand.ChangeToRegister(moved, /*isDef=*/false);
}

} // namespace backend
