// LLVM reserves two scalar registers for long branches, and then swaps them for the lowest that it
// finds unused. In a called function those may hold the return address, or a value of the caller.
// Without a reservation, it looks for free ones at each branch.
#include "backend/llvm_faults/machine/repairs.h"
#include "backend/target/amdgpu.h"

#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/IR/Function.h>

namespace backend {

void reserveBranchRegistersInKernelsOnly(llvm::MachineFunction &function, llvm::LiveIntervals &) {
  bool isKernel = function.getFunction().getCallingConv() == llvm::CallingConv::AMDGPU_KERNEL;
  setLlvmOption("amdgpu-long-branch-factor", isKernel ? "1" : "0");
}

} // namespace backend
