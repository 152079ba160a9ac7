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

} // namespace backend
