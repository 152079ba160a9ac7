// The address of a local array is computed just before its user, after registers are allocated.
#include "backend/llvm_faults/machine/copies.h"
#include "backend/llvm_faults/machine/repairs.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/CodeGen/MachineFrameInfo.h>

namespace backend {

// That goes wrong for these users, so there the address gets a move of its own:
//
//  - If the user reads SCC, as a uniform select does, the addition to the stack pointer overwrites
//    it. LLVM does preserve SCC around a move.
//  - If it is any scalar instruction of a called function, and no SGPR is free, LLVM computes the
//    address in the frame pointer, and restores that too soon.
//  - If it is an addition, LLVM splits or regroups it. That changes its carry, and loses the frame
//    pointer where a constant cancels the array's offset.
//  - If a kernel's scratch access is too far into the frame for its offset field, and no SGPR is
//    free, LLVM takes a VGPR and forgets the offset that the access had.
void separateFrameAddresses(llvm::MachineFunction &function) {
  const llvm::MachineFrameInfo &frame = function.getFrameInfo();
  if (!frame.hasStackObjects())
    return;
  constexpr uint64_t offsetLimit = 4096; // before gfx12
  bool isKernel = function.getFunction().hasKernelCallingConv();
  bool hasFarAccesses =
      generationOf(function) < 12 && isKernel && frame.estimateStackSize(function) >= offsetLimit;
  auto needsSgpr = [&](const llvm::MachineInstr &user) {
    return nameStartsWith(user, {"S_CSELECT_", "S_ADD", "S_SUBB_", "V_ADD_CO_U32"}) ||
           (!isKernel && nameStartsWith(user, {"S_"}) && !user.isMoveImmediate()) ||
           (hasFarAccesses && nameStartsWith(user, {"SCRATCH_"}) &&
            nameOf(user).ends_with("_SADDR"));
  };
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &each : block)
      for (llvm::MachineOperand &operand : each.explicit_uses())
        if (operand.isFI() &&
            (needsSgpr(each) || (!isKernel && nameStartsWith(each, {"V_ADD_U32"}))))
          moveToRegister(operand, needsSgpr(each));
}

// While it adds the frame pointer, LLVM keeps SCC in the lowest bit of the address.
void keepFrameAddressesEven(llvm::MachineFunction &function) {
  if (function.getFunction().hasKernelCallingConv())
    return;
  llvm::MachineFrameInfo &frame = function.getFrameInfo();
  for (int slot : llvm::seq(frame.getObjectIndexEnd()))
    frame.setObjectAlignment(slot, std::max(llvm::Align(2), frame.getObjectAlign(slot)));
}

} // namespace backend
