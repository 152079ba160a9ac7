// The steps around the Newton-Raphson iteration of a division, and of argument reduction.
//
// v_div_scale moves numerator and denominator away from the ends of the exponent range and flags a
// quotient that must be scaled back; v_div_fmas does that in its last multiply-add; v_div_fixup
// handles zeros, infinities and NaNs. Taken literally, the manuals' pseudo-code does not divide: it
// scales a huge denominator up, scales back in one direction only, and tests the denominator for
// the quotient's overflow. In those three places this file does what the manuals' text describes,
// and the tests compare the whole sequence with IEEE division.

#include "tests/gfxsim/isa/real.h"
#include "tests/gfxsim/isa/vector_operation.h"

#include <llvm/ADT/APInt.h>

namespace gfxsim {
namespace {

template <typename R> struct Scaling {
  static constexpr int bias = std::numeric_limits<R>::max_exponent - 1;
  static constexpr int step = sizeof(R) == 4 ? 64 : 128;
  static constexpr int hugeQuotient = sizeof(R) == 4 ? 96 : 768;
  static constexpr int tinyNumerator = sizeof(R) == 4 ? 23 : 53;
};

template <typename R> int exponentField(R value) {
  return std::bit_cast<BitsOf<R>>(std::abs(value)) >> (std::numeric_limits<R>::digits - 1);
}

template <typename R> Flagged<R> scaleForDivision(R value, R denominator, R numerator) {
  using Limits = std::numeric_limits<R>;
  const auto scaled = [&](bool applies, int direction) {
    return applies ? std::ldexp(value, direction * Scaling<R>::step) : value;
  };
  if (numerator == 0 || denominator == 0)
    return {Limits::quiet_NaN(), false};
  if (exponentField(numerator) - exponentField(denominator) >= Scaling<R>::hugeQuotient)
    return {scaled(value == denominator, 1), true};
  if (exponentField(denominator) == 0)
    return {scaled(true, 1), false};
  const bool tinyReciprocal = std::abs(denominator) > 1 / Limits::min();
  const bool tinyQuotient =
      std::abs(static_cast<long double>(numerator) / denominator) < Limits::min();
  if (tinyReciprocal)
    return {scaled(!tinyQuotient || value == denominator, -1), tinyQuotient};
  if (tinyQuotient)
    return {scaled(value == numerator, 1), true};
  return {scaled(exponentField(numerator) <= Scaling<R>::tinyNumerator, 1), false};
}

template <typename R> R multiplyAddAndScale(R a, R b, R quotient, bool scalesBack) {
  if (!scalesBack)
    return std::fma(a, b, quotient);
  // Rounded once, although the result may be denormal.
  const int direction = exponentField(quotient) >= Scaling<R>::bias ? 1 : -1;
  const __float128 sum = static_cast<__float128>(a) * b + quotient;
  return static_cast<R>(sum * std::ldexp(1.0, direction * Scaling<R>::step));
}

template <typename R> R fixUpQuotient(R quotient, R denominator, R numerator) {
  using Limits = std::numeric_limits<R>;
  const R sign = std::signbit(denominator) == std::signbit(numerator) ? 1 : -1;
  if (std::isnan(numerator) || std::isnan(denominator))
    return quieted(std::isnan(numerator) ? numerator : denominator);
  if ((denominator == 0 && numerator == 0) || (std::isinf(denominator) && std::isinf(numerator)))
    return -Limits::quiet_NaN();
  if (denominator == 0 || std::isinf(numerator))
    return std::copysign(Limits::infinity(), sign);
  if (std::isinf(denominator) || numerator == 0)
    return std::copysign(R{0}, sign);
  const bool underflows =
      exponentField(numerator) - exponentField(denominator) < 1 - Scaling<R>::bias - Limits::digits;
  // Dividing yields the overflow or underflow value of the current rounding mode.
  if (underflows)
    return std::copysign(Limits::min(), sign) / Limits::max();
  if (!std::isfinite(quotient))
    return std::copysign(Limits::max(), sign) / Limits::min();
  return std::copysign(quotient, sign);
}

constexpr unsigned fractionBits = 1201;

/// The leading bits of 2/pi, by Machin's formula: pi/4 = 4 atan(1/5) - atan(1/239).
llvm::APInt computeTwoOverPi() {
  constexpr unsigned precision = fractionBits + 64;
  constexpr unsigned width = 2 * precision;
  const auto arctangentOfReciprocal = [](uint64_t x) {
    llvm::APInt sum(width, 0);
    llvm::APInt power = llvm::APInt::getOneBitSet(width, precision).udiv(x);
    for (uint64_t n = 1; !power.isZero(); n += 2, power = power.udiv(x * x))
      sum += n % 4 == 1 ? power.udiv(n) : -power.udiv(n);
    return sum;
  };
  const llvm::APInt quarterPi = arctangentOfReciprocal(5) * 4 - arctangentOfReciprocal(239);
  return llvm::APInt::getOneBitSet(width, precision + fractionBits - 1)
      .udiv(quarterPi)
      .trunc(fractionBits);
}

double segmentOfTwoOverPi(double argument, uint32_t segment) {
  static const llvm::APInt twoOverPi = computeTwoOverPi();
  const int exponent = exponentField(argument);
  const int shift = static_cast<int>(segment % 32) * 53 + std::max(exponent - 1077, 0);
  const uint64_t bits = twoOverPi.shl(std::min<unsigned>(shift, fractionBits))
                            .extractBitsAsZExtValue(53, fractionBits - 53);
  return std::ldexp(static_cast<double>(bits), -53 - shift + (exponent >= 1968 ? 128 : 0));
}

template <typename R> void addSteps(VectorTable &table, const char *suffix) {
  table.suffix = suffix;
  table.add("div_scale_#", [](R a, R b, R c) { return scaleForDivision(a, b, c); });
  table.add(
      "div_fmas_#", [](R a, R b, R c, bool flag) { return multiplyAddAndScale(a, b, c, flag); },
      VectorOperation::KeepsInputDenormals);
  table.add("div_fixup_#", [](R a, R b, R c) { return fixUpQuotient(a, b, c); });
}

} // namespace

void addDivisionSteps(VectorTable &table) {
  addSteps<float>(table, "f32");
  addSteps<double>(table, "f64");
  table.add("div_fixup_f16 div_fixup_legacy_f16",
            [](Half a, Half b, Half c) -> Half { return fixUpQuotient<double>(a, b, c); });
  table.add("trig_preop_f64", [](double a, uint32_t b) { return segmentOfTwoOverPi(a, b); });
}

} // namespace gfxsim
