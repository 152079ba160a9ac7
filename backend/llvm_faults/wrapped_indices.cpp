// LLVM joins the accesses to `p + zext(a)` and `p + zext(b)` if a and b are neighbours modulo their
// width and b did not wrap. But a may have wrapped, as at the end of a ring buffer. So we hide the
// extensions from that rule, which leaves the distances that scalar evolution can prove.
#include "backend/core/identities.h"
#include "backend/llvm_faults/repairs.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

namespace backend {

void hideExtendedIndices(llvm::Function &function) {
  for (llvm::Instruction &each : llvm::instructions(function))
    if (auto *address = llvm::dyn_cast<llvm::GetElementPtrInst>(&each))
      for (llvm::Use &index : address->indices())
        if (llvm::isa<llvm::ZExtInst, llvm::SExtInst>(index))
          index.set(insertIdentity(index, address));
}

} // namespace backend
