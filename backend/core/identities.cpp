#include "backend/core/identities.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/PatternMatch.h>

namespace backend {

llvm::Instruction *insertIdentity(llvm::Value *value, llvm::Instruction *before) {
  return llvm::SelectInst::Create(llvm::ConstantInt::getTrue(value->getContext()), value, value, "",
                                  before->getIterator());
}

bool isIdentity(const llvm::Value &value) {
  const auto *select = llvm::dyn_cast<llvm::SelectInst>(&value);
  return select && match(select->getCondition(), llvm::PatternMatch::m_One()) &&
         select->getTrueValue() == select->getFalseValue() && select->getTrueValue() != select;
}

void removeIdentities(llvm::Function &function) {
  for (llvm::Instruction &each : llvm::make_early_inc_range(llvm::instructions(function)))
    if (isIdentity(each)) {
      each.replaceAllUsesWith(each.getOperand(1));
      each.eraseFromParent();
    }
}

} // namespace backend
