// The exactly rounded instructions, on f16, bf16, f32, f64 and their pairs.
#include "backend/lower/floats/modifiers.h"
#include "backend/lower/rules.h"

namespace backend {

using namespace llvm;
using ptx::Mod;
using ptx::Op;

// The NaN with which a tensor copy fills what lies out of bounds.
static Value *isOutOfBounds(IRBuilderBase &ir, Value *value) {
  Value *magnitude = ir.CreateAnd(bitsOf(ir, value), 0x7fff);
  return ir.CreateICmpEQ(magnitude, ConstantInt::get(magnitude->getType(), 0x7ff7));
}

// add, sub, mul, mad and fma.
template <Arithmetic::Kind kind>
static void lowerArithmetic(Emitter &e, const ptx::Instruction &instruction) {
  // The mixed-precision forms have narrower operands than their result.
  Type *element = e.typeOf(instruction.type())->getScalarType();
  SmallVector<Value *, 3> operands;
  for (const ptx::Operand &operand : instruction.operands.drop_front())
    operands.push_back(widen(e.ir, e.read(operand), element));
  if (instruction.op == Op::Sub)
    operands[1] = e.ir.CreateFNeg(operands[1]);

  Arithmetic arithmetic = {.kind = kind,
                           .rounding = roundingOf(instruction),
                           .flushes = instruction.has(Mod::Ftz),
                           .mayFuse = !instruction.which({Mod::Rn, Mod::Rz, Mod::Rm, Mod::Rp})};
  Value *result = createArithmetic(e.ir, arithmetic, operands);
  if (instruction.has(Mod::Oob))
    result = e.ir.CreateSelect(
        e.ir.CreateOr(isOutOfBounds(e.ir, operands[0]), isOutOfBounds(e.ir, operands[1])),
        constantLike(result, 0), result);
  if (instruction.has(Mod::Sat))
    result = saturate(e.ir, result);
  if (instruction.has(Mod::Relu))
    result = rectify(e.ir, result);
  e.write(instruction[0], result);
}

static void lowerMinMax(Emitter &e, const ptx::Instruction &instruction) {
  bool isMin = instruction.op == Op::Min;
  Arithmetic arithmetic = {.kind = isMin ? Arithmetic::Min : Arithmetic::Max,
                           .flushes = instruction.has(Mod::Ftz)};
  if (instruction.has(Mod::NaN))
    arithmetic.kind = isMin ? Arithmetic::MinOrNaN : Arithmetic::MaxOrNaN;

  Value *result = nullptr;
  for (const ptx::Operand &operand : instruction.operands.drop_front()) {
    Value *value = instruction.has(Mod::Abs) ? absolute(e.ir, e.read(operand)) : e.read(operand);
    result = result ? createArithmetic(e.ir, arithmetic, {result, value}) : value;
  }
  if (instruction.has(Mod::Xorsign)) {
    Value *signs = e.ir.CreateXor(e.readBits(instruction[1]), e.readBits(instruction[2]));
    result = e.ir.CreateCopySign(result, e.ir.CreateBitCast(signs, result->getType()));
  }
  e.write(instruction[0], result);
}

static void lowerAbs(Emitter &e, const ptx::Instruction &instruction) {
  e.write(instruction[0], absolute(e.ir, readFlushed(e, instruction, 1, Flush::Bits)));
}

static void lowerNeg(Emitter &e, const ptx::Instruction &instruction) {
  e.write(instruction[0], e.ir.CreateFNeg(readFlushed(e, instruction, 1, Flush::Bits)));
}

// The sign comes first, unlike in C.
static void lowerCopysign(Emitter &e, const ptx::Instruction &instruction) {
  Value *sign = e.read(instruction[1]);
  e.write(instruction[0], e.ir.CreateCopySign(e.read(instruction[2]), sign));
}

namespace {

/// A magnitude as fraction * 2^exponent, with the fraction in [0.5, 1) unless it is not finite or
/// 0.
struct Parts {
  Value *fraction;
  Value *exponent;
};

} // namespace

static Parts split(IRBuilderBase &ir, Value *value) {
  Value *parts = ir.CreateIntrinsic(Intrinsic::frexp, {value->getType(), ir.getInt32Ty()},
                                    absolute(ir, value));
  return {ir.CreateExtractValue(parts, 0), ir.CreateExtractValue(parts, 1)};
}

// A quotient or a root is too large if multiplying back gives too much. An fma tells that exactly,
// once the operands are scaled so that its result cannot underflow. The infinities and zeros that
// need no correction make it NaN or zero.
static Value *divide(IRBuilderBase &ir, Value *a, Value *b, Rounding rounding) {
  Value *quotient = ir.CreateFDiv(a, b);
  if (rounding == Rounding::Nearest)
    return quotient;
  Parts dividend = split(ir, a);
  Parts divisor = split(ir, b);
  Value *magnitude = absolute(ir, quotient);
  Value *scaled = ir.CreateLdexp(magnitude, ir.CreateSub(divisor.exponent, dividend.exponent));
  Value *excess = multiplyAdd(ir, scaled, divisor.fraction, ir.CreateFNeg(dividend.fraction));
  return redirect(ir, quotient, excess, constantLike(excess, 0), rounding);
}

static Value *squareRoot(IRBuilderBase &ir, Value *a, Rounding rounding) {
  Value *root = ir.CreateUnaryIntrinsic(Intrinsic::sqrt, a);
  if (rounding == Rounding::Nearest)
    return root;
  Parts parts = split(ir, root);
  Value *scaled = ir.CreateLdexp(a, ir.CreateMul(parts.exponent, ir.getInt32(-2)));
  Value *excess = multiplyAdd(ir, parts.fraction, parts.fraction, ir.CreateFNeg(scaled));
  return redirect(ir, root, excess, constantLike(excess, 0), rounding);
}

// div and rcp. LLVM's division works on subnormals in any mode, so they are flushed beforehand.
static void lowerDivision(Emitter &e, const ptx::Instruction &instruction) {
  Value *divisor = readFlushed(e, instruction, instruction.operands.size() - 1, Flush::Bits);
  Value *dividend = instruction.op == Op::Rcp ? constantLike(divisor, 1)
                                              : readFlushed(e, instruction, 1, Flush::Bits);
  Value *quotient = divide(e.ir, dividend, divisor, roundingOf(instruction));
  e.write(instruction[0], flushIfAsked(e, instruction, quotient, Flush::Bits));
}

static void lowerSqrt(Emitter &e, const ptx::Instruction &instruction) {
  Value *a = readFlushed(e, instruction, 1, Flush::Bits);
  e.write(instruction[0], squareRoot(e.ir, a, roundingOf(instruction)));
}

static bool isExact(const ptx::Instruction &instruction) {
  return hasFloatType(instruction) && !instruction.which({Mod::Approx, Mod::Full});
}

Rules floatArithmeticRules() {
  return {
      {.op = Op::Add, .lower = lowerArithmetic<Arithmetic::Add>, .when = hasFloatType},
      {.op = Op::Sub, .lower = lowerArithmetic<Arithmetic::Add>, .when = hasFloatType},
      {.op = Op::Mul, .lower = lowerArithmetic<Arithmetic::Multiply>, .when = hasFloatType},
      {.op = Op::Mad, .lower = lowerArithmetic<Arithmetic::MultiplyAdd>, .when = hasFloatType},
      {.op = Op::Fma, .lower = lowerArithmetic<Arithmetic::MultiplyAdd>},
      {.op = Op::Min, .lower = lowerMinMax, .when = hasFloatType},
      {.op = Op::Max, .lower = lowerMinMax, .when = hasFloatType},
      {.op = Op::Abs, .lower = lowerAbs, .when = hasFloatType},
      {.op = Op::Neg, .lower = lowerNeg, .when = hasFloatType},
      {.op = Op::Copysign, .lower = lowerCopysign},
      {.op = Op::Div, .lower = lowerDivision, .when = isExact},
      {.op = Op::Rcp, .lower = lowerDivision, .when = isExact},
      {.op = Op::Sqrt, .lower = lowerSqrt, .when = isExact},
  };
}

} // namespace backend
