// LLVM's peephole passes do not look through a copy, and the register allocator removes it.
#pragma once

#include "backend/core/machine_pass.h"

namespace backend {

/// COPY, KILL and the like, which all targets share.
inline const llvm::MCInstrDesc &generic(const llvm::MachineInstr &neighbour, unsigned opcode) {
  return neighbour.getMF()->getSubtarget().getInstrInfo()->get(opcode);
}

/// From all its users.
inline void hideResult(llvm::MachineInstr &instruction) {
  llvm::Register result = instruction.getOperand(0).getReg();
  llvm::Register hidden = instruction.getMF()->getRegInfo().cloneVirtualRegister(result);
  instruction.getOperand(0).setReg(hidden);
  llvm::BuildMI(*instruction.getParent(), std::next(instruction.getIterator()),
                instruction.getDebugLoc(), generic(instruction, llvm::TargetOpcode::COPY), result)
      .addReg(hidden);
}

/// From this user alone.
inline void hideSourceOf(llvm::MachineOperand &use) {
  llvm::MachineInstr &user = *use.getParent();
  llvm::Register copy = user.getMF()->getRegInfo().cloneVirtualRegister(use.getReg());
  llvm::BuildMI(*user.getParent(), user, user.getDebugLoc(),
                generic(user, llvm::TargetOpcode::COPY), copy)
      .addReg(use.getReg());
  use.setReg(copy);
}

} // namespace backend
