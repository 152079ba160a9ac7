// Folds of float arithmetic that LLVM's code generator makes and PTX does not allow.
#include "backend/core/identities.h"
#include "backend/llvm_faults/ir/repairs.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

namespace backend {
namespace {

using namespace llvm::PatternMatch;

/// Whether LLVM would make a minimum or maximum of it that gives the other zero. Those put -0
/// first.
bool mayChooseOtherZero(llvm::SelectInst &select) {
  llvm::Value *variable = nullptr, *bound = nullptr;
  llvm::SelectPatternFlavor flavor = llvm::matchSelectPattern(&select, variable, bound).Flavor;
  if (flavor != llvm::SPF_FMINNUM && flavor != llvm::SPF_FMAXNUM)
    return false;
  const llvm::APFloat *constant = nullptr;
  if (!match(bound, m_APFloat(constant)))
    return true;
  // Unequal zeros fail the comparison.
  bool givesNegative = constant->isNegative() == (select.getFalseValue() == bound);
  return constant->isZero() && givesNegative != (flavor == llvm::SPF_FMINNUM);
}

} // namespace

// `x < 0 ? x : 0` would become a minimum, which is -0 for x = -0.
void keepSelectsOfZeros(llvm::Function &function) {
  for (llvm::Instruction &each : llvm::instructions(function))
    if (auto *select = llvm::dyn_cast<llvm::SelectInst>(&each);
        select && mayChooseOtherZero(*select))
      select->setCondition(llvm::IRBuilder<>(select).CreateFreeze(select->getCondition()));
}

// min(x - floor(x), the number below 1) would become v_fract, which gives NaN for an infinite x.
void hideFractions(llvm::Function &function) {
  for (llvm::Instruction &each : llvm::instructions(function))
    if (llvm::isa<llvm::IntrinsicInst>(each) && each.getNumOperands() == 3 &&
        match(each.getOperand(0),
              m_FSub(m_Value(), m_Intrinsic<llvm::Intrinsic::floor>(m_Value()))))
      each.setOperand(0, insertIdentity(each.getOperand(0), &each));
}

} // namespace backend
