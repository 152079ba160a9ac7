// Steers LLVM's instruction selection for floats. The fixes would hinder the
// optimiser, so they come after it.
#include "backend/builders/floats.h"
#include "backend/passes/passes.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/PatternMatch.h>

namespace backend {

using namespace llvm;
using namespace llvm::PatternMatch;

// Whether code generation might know the value, or the integer that it was made from.
static bool mayBeSeenThrough(Value *value) {
  while (!isa<Constant, SIToFPInst, UIToFPInst, LoadInst>(value)) {
    auto *intrinsic = dyn_cast<IntrinsicInst>(value);
    if (!isa<UnaryInstruction>(value) && (!intrinsic || intrinsic->arg_size() != 1))
      return false;
    value = cast<User>(value)->getOperand(0);
  }
  auto *load = dyn_cast<LoadInst>(value);
  return !load || load->getPointerAddressSpace() == PrivateSpace;
}

// The hardware's conversions to 32-bit integers saturate and turn NaN into 0, but LLVM adds six
// instructions to do so again. Its plain conversion is that one instruction, and poison out of
// range, so it serves where the optimiser has left nothing to fold. An arithmetic fence cannot hide
// the operand instead: LLVM 22 gives a uniform one a scalar register that it cannot fill.
static void trustHardwareSaturation(IntrinsicInst &conversion) {
  Value *source = conversion.getArgOperand(0);
  if (!conversion.getType()->isIntegerTy(32) || mayBeSeenThrough(source))
    return;
  IRBuilder<> ir(&conversion);
  bool isSigned = conversion.getIntrinsicID() == Intrinsic::fptosi_sat;
  conversion.replaceAllUsesWith(ir.CreateFreeze(ir.CreateCast(
      isSigned ? Instruction::FPToSI : Instruction::FPToUI, source, conversion.getType())));
  conversion.eraseFromParent();
}

// LLVM's f64 division refines an estimate of 1/b twice, and Newton's method always falls short: by
// up to 2^-92, from the 23 bits that AMD promises. But when b is just below a power of two, 1/b is
// only 2^-106 above a midpoint, so the last bit of the quotient would hang on how the hardware
// happens to estimate. This is the same sequence, corrected for that shortfall.
static Value *invert(IRBuilderBase &ir, Value *divisor) {
  Value *negated = ir.CreateFNeg(divisor);
  Value *inverse = ir.CreateUnaryIntrinsic(Intrinsic::amdgcn_rcp, divisor);
  Value *error = multiplyAdd(ir, negated, inverse, constantLike(divisor, 1));
  inverse = multiplyAdd(ir, inverse, error, inverse);
  error = multiplyAdd(ir, negated, inverse, constantLike(divisor, 1));
  return multiplyAdd(ir, inverse, ir.CreateFAdd(error, constantLike(divisor, 0x1p-90)), inverse);
}

/// The inverse of `scaled`, which is `original` times a power of two, if that is a moderate
/// constant.
static Value *invertConstant(IRBuilderBase &ir, Value *original, Value *scaled) {
  constexpr int largestExponent = 256;
  const APFloat *constant = nullptr;
  if (!match(original, m_APFloat(constant)) || !constant->isNormal() ||
      std::abs(ilogb(*constant)) > largestExponent)
    return nullptr;
  Type *words = FixedVectorType::get(ir.getInt32Ty(), 2);
  auto highWord = [&](Value *value) {
    return ir.CreateExtractElement(ir.CreateBitCast(value, words), 1);
  };
  Value *inverse = ConstantFP::get(original->getType(), APFloat(1.0) / *constant);
  Value *high = ir.CreateSub(ir.CreateAdd(highWord(inverse), highWord(original)), highWord(scaled));
  return ir.CreateBitCast(ir.CreateInsertElement(ir.CreateBitCast(inverse, words), high, 1),
                          original->getType());
}

static void divideDoubles(Instruction &division) {
  IRBuilder<> ir(&division);
  Value *a = division.getOperand(0);
  Value *b = division.getOperand(1);
  Type *type = a->getType();
  auto scale = [&](bool isDividend) {
    return ir.CreateIntrinsic(Intrinsic::amdgcn_div_scale, {type}, {a, b, ir.getInt1(isDividend)});
  };
  Value *divisor = ir.CreateExtractValue(scale(false), 0);
  Value *negated = ir.CreateFNeg(divisor);
  Value *inverse = invertConstant(ir, b, divisor);
  if (!inverse)
    inverse = invert(ir, divisor);

  Value *scaled = scale(true);
  Value *dividend = ir.CreateExtractValue(scaled, 0);
  Value *quotient = ir.CreateFMul(dividend, inverse);
  Value *remainder = multiplyAdd(ir, negated, quotient, dividend);
  quotient = ir.CreateIntrinsic(Intrinsic::amdgcn_div_fmas, {type},
                                {remainder, inverse, quotient, ir.CreateExtractValue(scaled, 1)});
  division.replaceAllUsesWith(
      ir.CreateIntrinsic(Intrinsic::amdgcn_div_fixup, {type}, {quotient, b, a}));
  division.eraseFromParent();
}

static bool isExtreme(const Value *value) {
  return match(value, m_CombineOr(m_Intrinsic<Intrinsic::minimumnum>(),
                                  m_Intrinsic<Intrinsic::maximumnum>()));
}

// Before gfx12, v_min and v_max answer a signalling NaN with NaN. LLVM quiets their operands, but
// forgets to when it merges two of them into v_max3 or the like. A clamp needs no help.
static void quietOperands(Instruction &extreme) {
  auto isSaturation = m_Intrinsic<Intrinsic::minimumnum>(
      m_Intrinsic<Intrinsic::maximumnum>(m_Value(), m_PosZeroFP()), m_FPOne());
  if (match(&extreme, isSaturation) ||
      (extreme.hasOneUse() && match(extreme.user_back(), isSaturation) &&
       match(extreme.getOperand(1), m_PosZeroFP())))
    return;
  for (Use &operand : cast<CallInst>(extreme).args())
    if (!isa<Constant, BinaryOperator>(operand) && !isExtreme(operand))
      operand.set(IRBuilder<>(&extreme).CreateUnaryIntrinsic(Intrinsic::canonicalize, operand));
}

void steerFloatSelection(Job &job) {
  for (Function &function : job.module)
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
      if (instruction.getOpcode() == Instruction::FDiv && instruction.getType()->isDoubleTy())
        divideDoubles(instruction);
      else if (job.options.optimizationLevel >= 2 &&
               match(&instruction, m_CombineOr(m_Intrinsic<Intrinsic::fptosi_sat>(),
                                               m_Intrinsic<Intrinsic::fptoui_sat>())))
        trustHardwareSaturation(cast<IntrinsicInst>(instruction));
      else if (job.target.generation < 12 && isExtreme(&instruction))
        quietOperands(instruction);
    }
}

} // namespace backend
