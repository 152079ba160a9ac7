// Stochastic rounding, and the formats of block scaling: ue8m0 and s2f6.
#include "devlib/devlib.h"

namespace {

constexpr uint32_t infinityBits = 0x7f800000;
constexpr uint32_t nanScale = 0xff;

float clamp(float value, float low, float high) {
  return __builtin_fminf(__builtin_fmaxf(value, low), high);
}

} // namespace

/// Rounds to a format with so many fraction bits and this smallest exponent, but no largest one:
/// away from zero if adding the 16 random bits to the first 16 dropped bits carries.
HELPER float ptx_round_randomly(float value, uint32_t random, int fractionBits, int minExponent) {
  int exponent = static_cast<int>(bitCast<uint32_t>(value) >> 23 & 0xff) - 127;
  if (exponent == 128)
    return value;
  int lastPlace = (exponent < minExponent ? minExponent : exponent) - fractionBits;
  auto fixedPoint = static_cast<uint32_t>(__builtin_ldexpf(__builtin_fabsf(value), 16 - lastPlace));
  auto places = static_cast<float>((fixedPoint + random) >> 16);
  return __builtin_copysignf(__builtin_ldexpf(places, lastPlace), value);
}

/// f16 takes 13 random bits.
HELPER _Float16 ptx_round_randomly_f16(float value, uint32_t random) {
  return static_cast<_Float16>(ptx_round_randomly(value, (random << 3) & 0xffff, 10, -14));
}

HELPER uint16_t ptx_round_randomly_bf16(float value, uint32_t random) {
  return __builtin_isnan(value) ? 0x7fff : (bitCast<uint32_t>(value) + random) >> 16;
}

/// A ue8m0 is an f32's exponent field: code n is 2^(n - 127), with no zero, sign or infinity.
HELPER uint8_t ptx_encode_ue8m0(float value, bool roundsUp, bool staysFinite) {
  uint32_t magnitude = bitCast<uint32_t>(value) & 0x7fffffff;
  if (magnitude > infinityBits)
    return nanScale;
  if (magnitude <= 0x00400000) // 2^-127
    return 0;
  uint32_t code = (magnitude + (roundsUp ? 0x7fffff : 0)) >> 23;
  return staysFinite && code == nanScale ? nanScale - 1 : code;
}

HELPER float ptx_decode_ue8m0(uint32_t code) {
  return bitCast<float>(code == nanScale ? 0x7fffffff : code == 0 ? 0x00400000 : code << 23);
}

/// An s2f6 is a signed byte that counts 64ths of its scale. NaN gives the largest.
HELPER int8_t ptx_encode_s2f6(float value, uint32_t scale, bool rectifies) {
  if (__builtin_isnan(value) || scale == nanScale)
    return 127;
  float count = __builtin_rintf(__builtin_ldexpf(value, 6 + 127 - static_cast<int>(scale)));
  return static_cast<int8_t>(clamp(count, rectifies ? 0 : -128, 127));
}

/// The result is exact in bf16, unless it overflows.
HELPER float ptx_decode_s2f6(uint32_t code, uint32_t scale, bool staysFinite) {
  constexpr float largestBfloat = 0x1.fep127F;
  if (scale == nanScale)
    return ptx_decode_ue8m0(scale);
  float value = __builtin_ldexpf(static_cast<int8_t>(code), static_cast<int>(scale) - 127 - 6);
  return staysFinite ? clamp(value, -largestBfloat, largestBfloat) : value;
}
