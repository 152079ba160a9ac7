#include "backend/core/float_guards.h"

#include "backend/core/bit_casts.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Support/KnownFPClass.h>

namespace backend {

using namespace llvm;

namespace {

constexpr StringLiteral hiddenPrefix = "hidden.";

bool flushes(const Function &function) {
  return function.getDenormalMode(APFloat::IEEEsingle()) != DenormalMode::getIEEE();
}

bool callsOneOf(const Value *value, ArrayRef<Intrinsic::ID> intrinsics) {
  const auto *call = dyn_cast<IntrinsicInst>(value);
  return call && is_contained(intrinsics, call->getIntrinsicID());
}

bool isF32Arithmetic(const Value *value) {
  return value->getType()->getScalarType()->isFloatTy() &&
         (isa<BinaryOperator, FPTruncInst>(value) ||
          callsOneOf(value, {Intrinsic::fma, Intrinsic::minimum, Intrinsic::maximum,
                             Intrinsic::minimumnum, Intrinsic::maximumnum}));
}

Value *flush(IRBuilderBase &ir, Value *value) {
  return ir.CreateUnaryIntrinsic(Intrinsic::canonicalize, value);
}

// LLVM folds `x * 1` or `max(x, x)` to x in every mode, and may find out late that it can. More
// arithmetic would flush x all the same, so one flush at the end of a chain is enough.
void flushAtEndOfChain(Instruction &step) {
  auto flushesItself = [&](const Use *use) {
    return use->get()->getType() == step.getType() &&
           (isF32Arithmetic(use->getUser()) || callsOneOf(use->getUser(), Intrinsic::canonicalize));
  };
  if (all_of(usesThroughBitCasts(&step), flushesItself))
    return;
  IRBuilder<> ir(step.getNextNode());
  Value *flushed = flush(ir, &step);
  step.replaceUsesWithIf(
      flushed, [&](Use &use) { return use.getUser() != flushed && !flushesItself(&use); });
}

bool mayFlushToExcludedZero(const Value *value, const DataLayout &layout) {
  KnownFPClass known = computeKnownFPClass(value, layout, fcZero | fcSubnormal);
  return (known.isKnownNeverNegZero() && !known.isKnownNeverNegSubnormal()) ||
         (known.isKnownNeverPosZero() && !known.isKnownNeverPosSubnormal());
}

bool isSum(const Value *value) {
  const auto *step = dyn_cast<Instruction>(value);
  return step && isF32Arithmetic(step) &&
         (step->getOpcode() == Instruction::FAdd || step->getOpcode() == Instruction::FSub);
}

// It also folds `x + 0` to x if x is not -0, although x may flush to -0.
void flushAddend(Use &addend) {
  if (!isa<Constant>(withoutBitCasts(addend.get())) &&
      !callsOneOf(addend, Intrinsic::canonicalize)) {
    IRBuilder<> ir(cast<Instruction>(addend.getUser()));
    addend.set(flush(ir, addend));
  }
}

// A flush that reaches selection may cost an instruction. So x gets one only where either half of
// that fold's condition is already plain.
void flushEndangeredAddends(Instruction &sum) {
  bool addsZero = any_of(sum.operands(), [](Value *addend) {
    const auto *constant = dyn_cast<Constant>(withoutBitCasts(addend));
    return constant && constant->isNullValue();
  });
  for (Use &addend : sum.operands())
    if (addsZero || mayFlushToExcludedZero(addend, sum.getDataLayout()))
      flushAddend(addend);
}

} // namespace

void addFlushes(Function &function) {
  if (!flushes(function))
    return;
  for (Instruction &step : instructions(function)) {
    if (!isF32Arithmetic(&step))
      continue;
    if (isSum(&step))
      flushEndangeredAddends(step);
    flushAtEndOfChain(step);
  }
}

void flushAllAddends(Function &function) {
  if (!flushes(function))
    return;
  for (Instruction &step : instructions(function))
    if (isSum(&step))
      for_each(step.operands(), flushAddend);
}

void removeIdleFlushes(Function &function) {
  if (!flushes(function))
    return;
  // A comparison keeps its flush, since LLVM's folds of comparisons ignore the mode.
  auto compares = [](const Use *use) { return isa<FCmpInst>(use->getUser()); };
  for (Instruction &each : make_early_inc_range(instructions(function))) {
    if (!callsOneOf(&each, Intrinsic::canonicalize))
      continue;
    Value *source = each.getOperand(0);
    bool isIdle = isF32Arithmetic(source) && none_of(usesThroughBitCasts(&each), compares);
    each.replaceUsesWithIf(source, [&](Use &use) { return isIdle || isSum(use.getUser()); });
    if (each.use_empty())
      each.eraseFromParent();
  }
}

void hideCalls(Function &function, ArrayRef<Intrinsic::ID> intrinsics) {
  for (Instruction &each : instructions(function))
    if (callsOneOf(&each, intrinsics)) {
      auto &call = cast<CallInst>(each);
      const Function &real = *call.getCalledFunction();
      call.setCalledFunction(function.getParent()->getOrInsertFunction(
          (hiddenPrefix + real.getName()).str(), real.getFunctionType(), real.getAttributes()));
    }
}

// LLVM takes x * x + y never to be -0, which it is if a negative sum underflows. And it forgets
// that the approximate instructions flush in every mode, so that a subnormal gives an infinity.
void hideMisjudgedCalls(Function &function) {
  hideCalls(function, {Intrinsic::fma, Intrinsic::amdgcn_log, Intrinsic::amdgcn_rcp,
                       Intrinsic::amdgcn_rsq, Intrinsic::amdgcn_sqrt});
}

void revealCalls(Function &function) {
  for (Instruction &each : instructions(function))
    if (auto *call = dyn_cast<CallInst>(&each); call && call->getCalledFunction())
      if (StringRef name = call->getCalledFunction()->getName(); name.consume_front(hiddenPrefix))
        call->setCalledFunction(function.getParent()->getFunction(name));
}

} // namespace backend
