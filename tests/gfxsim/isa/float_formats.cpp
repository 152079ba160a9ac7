#include "tests/gfxsim/isa/float_formats.h"

#include <algorithm>

namespace gfxsim {
namespace {

bool roundsAway(Rounding rounding, bool negative) {
  return rounding == (negative ? Rounding::Down : Rounding::Up);
}

/// The exponent and mantissa fields of a number, as if the exponent had no upper limit.
uint64_t roundMagnitude(double value, int mantissaBits, int bias, Rounding rounding) {
  if (value == 0)
    return 0;
  constexpr uint64_t hiddenBit = uint64_t{1} << 52;
  const auto bits = std::bit_cast<uint64_t>(value);
  const uint64_t significand = (bits & (hiddenBit - 1)) | hiddenBit;
  const int exponent = static_cast<int>(bits >> 52 & 0x7ff) - 1023 + bias;
  const int field = std::max(exponent, 1);
  const int dropped = std::min(52 - mantissaBits + field - exponent, 60);
  const uint64_t kept = significand >> dropped;
  const uint64_t rest = significand - (kept << dropped);
  const bool increment = rounding == Rounding::NearestEven
                             ? rest + (kept & 1) > uint64_t{1} << (dropped - 1)
                             : rest != 0 && roundsAway(rounding, value < 0);
  return (static_cast<uint64_t>(field - 1) << mantissaBits) + kept + (increment ? 1 : 0);
}

uint16_t encode16(double value, int mantissaBits, Rounding rounding, bool saturate) {
  const unsigned sign = std::signbit(value) ? 0x8000 : 0;
  const unsigned infinity = 0x7fff >> mantissaBits << mantissaBits;
  if (!std::isfinite(value))
    return sign | infinity | (std::bit_cast<uint64_t>(value) << 12 >> (64 - mantissaBits));
  const int bias = (1 << (14 - mantissaBits)) - 1;
  const uint64_t magnitude = roundMagnitude(value, mantissaBits, bias, rounding);
  if (magnitude < infinity)
    return sign | magnitude;
  const bool overflows = rounding == Rounding::NearestEven || roundsAway(rounding, sign != 0);
  return sign | (overflows && !saturate ? infinity : infinity - 1);
}

int mantissaBitsOf(Float8Format format) { return format.isE5m2 ? 2 : 3; }
int biasOf(Float8Format format) { return (format.isE5m2 ? 15 : 7) + (format.isFnuz ? 1 : 0); }
unsigned largestFinite(Float8Format format) {
  return format.isFnuz ? 0x7f : format.isE5m2 ? 0x7b : 0x7e;
}

} // namespace

uint16_t encodeHalf(double value, Rounding rounding, bool saturate) {
  return encode16(value, 10, rounding, saturate);
}

uint16_t encodeBfloat(double value) { return encode16(value, 7, Rounding::NearestEven, false); }

float decodeFloat8(uint8_t bits, Float8Format format) {
  const unsigned magnitude = bits & 0x7f;
  const int mantissaBits = mantissaBitsOf(format);
  float value = 0;
  if (format.isFnuz && bits == 0x80) {
    value = NAN;
  } else if (magnitude > largestFinite(format)) {
    value = magnitude == 0x7c ? INFINITY : NAN;
  } else {
    const int field = std::max(static_cast<int>(magnitude >> mantissaBits), 1);
    value = std::ldexp(static_cast<float>(magnitude - ((field - 1) << mantissaBits)),
                       field - biasOf(format) - mantissaBits);
  }
  return bits >= 0x80 ? -value : value;
}

uint8_t encodeFloat8(double value, Float8Format format, bool saturate) {
  const unsigned sign = std::signbit(value) ? 0x80 : 0;
  const unsigned notANumber = format.isFnuz ? 0x80 : sign | 0x7f;
  const unsigned infinity = format.isE5m2 && !format.isFnuz ? sign | 0x7c : notANumber;
  if (std::isnan(value))
    return notANumber;
  const uint64_t magnitude =
      roundMagnitude(value, mantissaBitsOf(format), biasOf(format), Rounding::NearestEven);
  if (magnitude > largestFinite(format))
    return saturate ? sign | largestFinite(format) : infinity;
  return format.isFnuz && magnitude == 0 ? 0 : sign | magnitude;
}

} // namespace gfxsim
