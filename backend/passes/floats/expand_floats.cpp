// Turns the `ptx.float.*` placeholders into code.
//
// An operation in the kernel's own modes becomes the plain LLVM instruction. One with a directed
// rounding gets a mode switch. `.ftz` is free in a kernel that flushes; elsewhere it costs three
// instructions for each value that might be subnormal, so those that cannot be are found first.
#include "backend/builders/floats.h"
#include "backend/core/bit_casts.h"
#include "backend/passes/floats/mode_switch.h"
#include "backend/passes/floats/subnormals.h"
#include "backend/passes/passes.h"
#include "backend/placeholders/floats.h"
#include "backend/placeholders/placeholder.h"

#include <llvm/IR/PatternMatch.h>

#include <bitset>
#include <vector>

namespace backend {

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {

/// A placeholder with what is known of it, found before any of them is expanded.
struct Site {
  CallInst *call;
  std::bitset<3> subnormalOperands;
  bool subnormalResult = false;
};

class Expander {
public:
  explicit Expander(Job &job) : job(job), ir(job.module.getContext()) {}

  void run(ArrayRef<CallInst *> calls);

private:
  Site examine(CallInst *call) const;
  bool modeFlushes(const Value *value) const {
    return job.flushesF32 && value->getType()->getScalarType()->isFloatTy();
  }
  bool needsModeSwitch(const CallInst *call, Arithmetic arithmetic) const {
    return arithmetic.rounding != Rounding::Nearest ||
           (modeFlushes(call) && !arithmetic.flushes && !arithmetic.selectsOperand());
  }
  bool isCompared(Value *value) const;
  bool onlyFeedsFlushingUses(Value *value, unsigned depth = 0) const;
  Value *flush(Value *value);
  Value *expand(const Site &site);
  Value *expandArithmetic(const Site &site, Arithmetic arithmetic);
  Value *expandBfloat(Arithmetic::Kind kind, ArrayRef<Value *> operands);
  Value *bfloatMultiplyAdd(Value *a, Value *b, Value *c);
  Value *plain(Arithmetic::Kind kind, ArrayRef<Value *> operands);
  bool divides();

  Job &job;
  IRBuilder<> ir;
  std::vector<CallInst *> switched;
  std::optional<bool> dividesInKernel;
};

} // namespace

// LLVM's folds of comparisons ignore the mode: it would test the bits of a reinterpreted integer,
// or a double before it is narrowed. So what is compared gets a flush, which selection drops again.
bool Expander::isCompared(Value *value) const {
  return job.options.applies("flushed-comparison") &&
         any_of(usesThroughBitCasts(value), [](Use *use) { return isa<FCmpInst>(use->getUser()); });
}

// Whether the value goes only to instructions that, in a kernel that flushes, flush it themselves.
bool Expander::onlyFeedsFlushingUses(Value *value, unsigned depth) const {
  return all_of(usesThroughBitCasts(value), [&](Use *use) {
    User *user = use->getUser();
    if (use->get()->getType() != value->getType())
      return false;
    if (match(user, m_CombineOr(m_FNeg(m_Value()), m_FAbs(m_Value()))))
      return depth < 2 && onlyFeedsFlushingUses(user, depth + 1);
    if (std::optional<Arithmetic> arithmetic = asArithmetic(user))
      return arithmetic->flushes && arithmetic->rounding == Rounding::Nearest;
    return asFlush(user).value_or(Flush::Bits) != Flush::Bits && !isCompared(user);
  });
}

Site Expander::examine(CallInst *call) const {
  Site site = {.call = call};
  if (std::optional<Arithmetic> arithmetic = asArithmetic(call)) {
    if (!arithmetic->flushes)
      return site;
    SmallVector<Value *, 3> operands = operandsOf(*call);
    bool isFree = modeFlushes(call) && !needsModeSwitch(call, *arithmetic);
    for (auto [index, operand] : enumerate(operands))
      site.subnormalOperands[index] =
          (!isFree || isa<Constant>(operand)) && mayBeSubnormal(operand);
    if (isFree) {
      site.subnormalResult = all_of(operands, IsaPred<Constant>);
    } else if (!arithmetic->selectsOperand()) {
      setArithmetic(*call, {.kind = arithmetic->kind});
      site.subnormalResult = mayBeSubnormal(call);
      setArithmetic(*call, *arithmetic);
    }
    return site;
  }

  Value *operand = call->getArgOperand(0);
  std::optional<Flush> reason = asFlush(call);
  bool isLeftToHardware = reason == Flush::Transcendental ||
                          (reason && modeFlushes(call) && !isCompared(call) &&
                           (reason == Flush::Operand || onlyFeedsFlushingUses(call)));
  site.subnormalOperands[0] =
      (!isLeftToHardware || isa<Constant>(operand)) && mayBeSubnormal(operand);
  return site;
}

Value *Expander::flush(Value *value) {
  if (modeFlushes(value) && !isa<Constant>(value))
    return ir.CreateUnaryIntrinsic(Intrinsic::canonicalize, value);
  if (const APFloat *constant = nullptr; match(value, m_APFloat(constant)))
    return constant->isDenormal() ? ConstantFP::getZero(value->getType(), constant->isNegative())
                                  : value;
  return flushInSoftware(ir, value);
}

Value *Expander::plain(Arithmetic::Kind kind, ArrayRef<Value *> operands) {
  Value *a = operands[0];
  Value *b = operands[1];
  switch (kind) {
  case Arithmetic::Add: return ir.CreateFAdd(a, b);
  case Arithmetic::Multiply: return ir.CreateFMul(a, b);
  case Arithmetic::MultiplyAdd: return multiplyAdd(ir, a, b, operands[2]);
  case Arithmetic::Min: return ir.CreateMinimumNum(a, b);
  case Arithmetic::Max: return ir.CreateMaximumNum(a, b);
  case Arithmetic::MinOrNaN: return ir.CreateMinimum(a, b);
  case Arithmetic::MaxOrNaN: return ir.CreateMaximum(a, b);
  }
  llvm_unreachable("unknown operation");
}

// Gives an f32 that rounds to bf16 as the exact a * b + c does. With 8-bit operands, rounding to
// f32 first misleads in one case only: the product lies midway between two bf16 numbers, and c is
// too small to move it. There we move it ourselves.
Value *Expander::bfloatMultiplyAdd(Value *a, Value *b, Value *c) {
  Value *sum = multiplyAdd(ir, a, b, c);
  Value *zero = constantLike(sum, 0);
  Value *isProduct = ir.CreateFCmpOEQ(multiplyAdd(ir, a, b, ir.CreateFNeg(sum)), zero);
  Value *lostAddend = ir.CreateAnd(isProduct, ir.CreateFCmpUNE(c, zero));
  Value *moved = multiplyAdd(ir, ir.CreateCopySign(sum, c), constantLike(sum, 0x1p-20), sum);
  return ir.CreateSelect(lostAddend, moved, sum);
}

// f32 has more than twice bf16's precision, so a sum or a product may be rounded twice.
Value *Expander::expandBfloat(Arithmetic::Kind kind, ArrayRef<Value *> operands) {
  // Before sm_90, that is how CUDA adds and multiplies.
  if (kind == Arithmetic::MultiplyAdd && match(operands[1], m_FPOne()))
    return expandBfloat(Arithmetic::Add, {operands[0], operands[2]});
  if (kind == Arithmetic::MultiplyAdd && match(operands[2], m_NegZeroFP()))
    return expandBfloat(Arithmetic::Multiply, operands.take_front(2));

  SmallVector<Value *, 3> wide;
  for (Value *operand : operands)
    wide.push_back(widen(ir, operand, ir.getFloatTy()));
  Value *result = forEachLane(ir, wide, [&](ArrayRef<Value *> lane) {
    return kind == Arithmetic::MultiplyAdd ? bfloatMultiplyAdd(lane[0], lane[1], lane[2])
                                           : plain(kind, lane);
  });
  if (Arithmetic{kind}.selectsOperand())
    return upperHalf(ir, result);
  return narrow(ir, job, result, ir.getBFloatTy(), Rounding::Nearest);
}

bool Expander::divides() {
  if (!dividesInKernel)
    dividesInKernel = switchesModeToDivide(job);
  return *dividesInKernel;
}

Value *Expander::expandArithmetic(const Site &site, Arithmetic arithmetic) {
  SmallVector<Value *, 3> operands = operandsOf(*site.call);
  if (site.call->getType()->getScalarType()->isBFloatTy())
    return expandBfloat(arithmetic.kind, operands);

  // LLVM may schedule assembly into a division's few instructions that keep subnormals.
  bool isSwitched = needsModeSwitch(site.call, arithmetic);
  bool trustsMode = isSwitched && modeFlushes(site.call) && !divides();
  for (auto [index, operand] : enumerate(operands))
    if (site.subnormalOperands[index] && !trustsMode)
      operand = flush(operand);

  Value *result = nullptr;
  if (isSwitched)
    result = forEachLane(ir, operands, [&](ArrayRef<Value *> lane) {
      return switched.emplace_back(createArithmetic(ir, arithmetic, lane));
    });
  else
    result = plain(arithmetic.kind, operands);
  return site.subnormalResult && !trustsMode ? flush(result) : result;
}

Value *Expander::expand(const Site &site) {
  if (std::optional<Arithmetic> arithmetic = asArithmetic(site.call))
    return expandArithmetic(site, *arithmetic);
  Value *operand = site.call->getArgOperand(0);
  if (asFlush(site.call))
    return site.subnormalOperands[0] ? flush(operand) : operand;
  if (!site.subnormalOperands[0])
    return ir.getFalse();
  return ir.CreateFCmpOLT(absolute(ir, operand), constantLike(operand, 0x1p-126));
}

void Expander::run(ArrayRef<CallInst *> calls) {
  for (CallInst *call : calls)
    for (Use &argument : call->args())
      argument.set(earliestOfSameType(argument));
  std::vector<Site> sites;
  sites.reserve(calls.size());
  for (CallInst *call : calls)
    sites.push_back(examine(call));
  for (const Site &site : sites) {
    ir.SetInsertPoint(site.call);
    site.call->replaceAllUsesWith(expand(site));
    site.call->eraseFromParent();
  }
  runInOwnModes(job, switched);
}

void expandFloats(Job &job) {
  if (job.flushesF32)
    for (Function &function : job.module)
      if (!function.isDeclaration())
        function.addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
  Expander(job).run(placeholderCalls(job.module, floatPlaceholders));
  eraseUnusedPlaceholders(job.module);
}

} // namespace backend
