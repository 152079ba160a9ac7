// Branches that go further than the 128 KiB which one instruction can span.
#include "backend/core/machine_pass.h"
#include "backend/llvm_faults/machine/repairs.h"
#include "backend/target/amdgpu.h"

#include <llvm/IR/Function.h>

namespace backend {

// LLVM reserves two scalar registers for long branches, and then swaps them for the lowest that it
// finds unused. In a called function those may hold the return address, or a value of the caller.
// Without a reservation, it looks for free ones at each branch.
void reserveBranchRegistersInKernelsOnly(llvm::MachineFunction &function, llvm::LiveIntervals &) {
  bool isKernel = function.getFunction().hasKernelCallingConv();
  setLlvmOption("amdgpu-long-branch-factor", isKernel ? "1" : "0");
}

// LLVM counts 8 bytes for some instructions that have 12, so it may take a branch for a short one
// that is not. We halve the distance that it allows them.
void allowForLongLiterals(llvm::MachineFunction &function, llvm::LiveIntervals &) {
  setLlvmOption("amdgpu-s-branch-bits", hasFeature(function, "64-bit-literals") ? "15" : "");
}

} // namespace backend
