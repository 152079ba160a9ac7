// Two passes take the distance of `p + ext(a)` and `p + ext(b)` for a - b, although a or b may have
// wrapped around, as at the end of a ring buffer. One joins the accesses, and the other computes
// one address from the other. So we hide the extensions, which leaves what scalar evolution can
// prove.
#include "backend/core/identities.h"
#include "backend/llvm_faults/ir/repairs.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

namespace backend {

void hideExtendedIndices(llvm::Function &function) {
  for (llvm::Instruction &each : llvm::instructions(function))
    if (auto *address = llvm::dyn_cast<llvm::GetElementPtrInst>(&each))
      for (llvm::Use &index : address->indices()) {
        llvm::Type *whole = function.getDataLayout().getIndexType(address->getType());
        if (!llvm::isa<llvm::Constant>(index))
          index.set(llvm::IRBuilder<>(address).CreateSExtOrTrunc(index, whole));
        if (llvm::isa<llvm::ZExtInst, llvm::SExtInst>(index))
          index.set(insertIdentity(index, address));
      }
}

} // namespace backend
