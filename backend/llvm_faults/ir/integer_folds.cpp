// Folds of integer arithmetic that LLVM's code generator gets wrong.
#include "backend/core/identities.h"
#include "backend/llvm_faults/ir/repairs.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

namespace backend {

// LLVM joins the accesses at `p + ext(a)` and `p + ext(a + 1)`, although the sum may have wrapped
// around, as at the end of a ring buffer. So we hide the extensions, which leaves what scalar
// evolution can prove.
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

// In a loop, `x + a < b` becomes `x < b - a`, and still claims that both sides have the same sign.
void forgetSameSigns(llvm::Function &function) {
  for (llvm::Instruction &each : llvm::instructions(function))
    if (auto *comparison = llvm::dyn_cast<llvm::ICmpInst>(&each))
      comparison->setSameSign(false);
}

// Scalar evolution takes `sext(a - b)` for `sext(a) - sext(b)` if it is marked not to wrap. That
// may hold only behind a branch that is gone, and the first is then used for the second.
void letExtendedDifferencesWrap(llvm::Function &function) {
  for (llvm::Instruction &each : llvm::instructions(function))
    if (each.getOpcode() == llvm::Instruction::Sub &&
        llvm::any_of(each.users(), llvm::IsaPred<llvm::SExtInst>))
      each.setHasNoSignedWrap(false);
}

} // namespace backend
