// Through one generic address, each lane reads its own local memory. Instruction selection knows
// that of a plain load, but takes a volatile one, which we make atomic, for uniform.
#include "backend/core/utilities.h"
#include "backend/llvm_faults/ir/repairs.h"

#include <llvm/IR/InstIterator.h>

namespace backend {

void makeAtomicFlatLoadsDivergent(llvm::Function &function) {
  if (function.hasKernelCallingConv() &&
      llvm::none_of(llvm::instructions(function), llvm::IsaPred<llvm::AllocaInst>))
    return;
  for (llvm::Instruction &each : llvm::instructions(function))
    if (auto *load = llvm::dyn_cast<llvm::LoadInst>(&each);
        load && load->isAtomic() && load->getPointerAddressSpace() == FlatSpace) {
      llvm::IRBuilder<> ir(load);
      load->setOperand(0, opaqueCopy(ir, load->getPointerOperand(), 'v', /*hasSideEffects=*/false));
    }
}

} // namespace backend
