// Where a wave's lanes add to one address, LLVM's atomic optimizer sums their values and issues one
// atomic. For floats that total is rounded as no order of single additions would be: 2^24 absorbs
// each of 64 ones, but not their sum. It has no switch for floats alone. But it leaves operations
// that it does not know, so the adds pose as one of those while it runs.
#include "backend/llvm_faults/ir/repairs.h"
#include "backend/placeholders/marks.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

namespace backend {
namespace {

using llvm::AtomicRMWInst;

/// No PTX instruction becomes this.
constexpr AtomicRMWInst::BinOp disguise = AtomicRMWInst::FMaximum;

void replaceOperation(llvm::Function &function, AtomicRMWInst::BinOp from,
                      AtomicRMWInst::BinOp to) {
  for (llvm::Instruction &instruction : llvm::instructions(function))
    if (auto *atomic = llvm::dyn_cast<AtomicRMWInst>(&instruction);
        atomic && atomic->getOperation() == from)
      atomic->setOperation(to);
}

} // namespace

void disguiseFloatAdds(llvm::Function &function) {
  if (!function.hasFnAttribute(maySumFloatAtomics))
    replaceOperation(function, AtomicRMWInst::FAdd, disguise);
}

void revealFloatAdds(llvm::Function &function) {
  replaceOperation(function, disguise, AtomicRMWInst::FAdd);
}

} // namespace backend
