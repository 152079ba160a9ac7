// Most of LLVM's constant folding ignores the flushing mode. expand_floats.cpp flushes the
// constants that it sees, but more turn up later: `(p ? a : b) * c` becomes `p ? a * c : b * c`. So
// we look ahead, and hide an operand wherever such a fold would read or make a subnormal.
#include "backend/core/utilities.h"
#include "backend/passes/passes.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/KnownBits.h>

namespace backend {

using namespace llvm;

namespace {

using Constants = SmallVector<Constant *, 4>;

/// Finds the constants that a value may be folded to, on some of its paths and without flushing.
class Outcomes {
public:
  Constants of(Value *value) {
    if (auto *constant = dyn_cast<Constant>(value))
      return {constant};
    auto *step = dyn_cast<Instruction>(value);
    if (!step || step->mayReadOrWriteMemory() || ++steps > mostSteps)
      return {};
    if (step->getType()->isIntegerTy(1))
      return {ConstantInt::getFalse(step->getType()), ConstantInt::getTrue(step->getType())};
    Constants found;
    if (isa<PHINode, SelectInst>(step)) {
      for (Value *choice : drop_begin(step->operands(), isa<SelectInst>(step)))
        append_range(found, of(choice));
      return found;
    }
    Constants operands;
    foldEach(*step, operands, found);
    if (found.empty() && step->getType()->isIntegerTy())
      if (KnownBits known = computeKnownBits(step, step->getDataLayout()); known.isConstant())
        found.push_back(ConstantInt::get(step->getType(), known.getConstant()));
    return found;
  }

private:
  /// Tries each outcome of the operands that follow `chosen`.
  void foldEach(Instruction &step, Constants &chosen, Constants &found) {
    if (chosen.size() < step.getNumOperands()) {
      for (Constant *next : of(step.getOperand(chosen.size()))) {
        chosen.push_back(next);
        foldEach(step, chosen, found);
        chosen.pop_back();
      }
    } else if (Constant *result =
                   step.isBinaryOp()
                       ? ConstantFoldBinaryOpOperands(step.getOpcode(), chosen[0], chosen[1],
                                                      step.getDataLayout())
                       : ConstantFoldInstOperands(&step, chosen, step.getDataLayout())) {
      found.push_back(result);
    }
  }

  static constexpr unsigned mostSteps = 32;
  unsigned steps = 0;
};

bool hasSubnormal(const Constant *constant) {
  if (const auto *number = dyn_cast_or_null<ConstantFP>(constant))
    return number->getValue().isDenormal();
  return constant && constant->getType()->isVectorTy() &&
         (hasSubnormal(constant->getAggregateElement(0U)) ||
          hasSubnormal(constant->getAggregateElement(1U)));
}

bool mayFoldToSubnormal(Value *value) {
  return value->getType()->getScalarType()->isFloatTy() &&
         any_of(Outcomes().of(value), hasSubnormal);
}

/// Whether the hardware flushes its f32 operands and result, where LLVM may not.
bool isArithmetic(const Instruction &step) {
  if (const auto *call = dyn_cast<IntrinsicInst>(&step))
    return call->doesNotAccessMemory() && !call->isConvergent() && call->arg_size() > 0 &&
           !is_contained({Intrinsic::canonicalize, Intrinsic::copysign, Intrinsic::fabs,
                          Intrinsic::is_fpclass},
                         static_cast<Intrinsic::IndependentIntrinsics>(call->getIntrinsicID()));
  return step.isBinaryOp() || isa<FPExtInst, FPTruncInst>(step);
}

} // namespace

void hideConstantSubnormals(Job &job) {
  if (!job.flushesF32)
    return;
  for (Function *function : definedFunctions(job.module))
    for (Instruction &step : instructions(*function))
      if (isArithmetic(step) &&
          (mayFoldToSubnormal(&step) || any_of(step.operands(), mayFoldToSubnormal))) {
        IRBuilder<> ir(&step);
        step.setOperand(0, opaqueCopy(ir, step.getOperand(0), 'v', /*hasSideEffects=*/false));
      }
}

} // namespace backend
