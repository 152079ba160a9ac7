#pragma once

#include "tests/gfxsim/machine/registers.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace gfxsim {

/// A double holds every narrower float exactly, signalling NaNs and payloads too.
inline double decodeHalf(uint16_t bits) {
  if ((bits & 0x7fff) > 0x7c00)
    return std::bit_cast<double>(uint64_t{bits & 0x8000U} << 48 | uint64_t{0x7ff} << 52 |
                                 uint64_t{bits & 0x3ffU} << 42);
  return static_cast<float>(std::bit_cast<_Float16>(bits));
}
inline float decodeBfloat(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

/// With `saturate` a finite value that overflows becomes the largest finite one.
uint16_t encodeHalf(double value, Rounding rounding = Rounding::NearestEven, bool saturate = false);
uint16_t encodeBfloat(double value);

/// AMD calls E4M3 "fp8" and E5M2 "bf8". The FNUZ variants of CDNA 3 have a bias that is one
/// larger, no infinity, and a single NaN in the place of -0.
struct Float8Format {
  bool isE5m2;
  bool isFnuz;
};
float decodeFloat8(uint8_t bits, Float8Format format);
/// With `saturate` an infinity too becomes the largest finite value.
uint8_t encodeFloat8(double value, Float8Format format, bool saturate);

template <typename Real> Real flushDenormal(Real value) {
  return std::abs(value) < std::numeric_limits<Real>::min() ? std::copysign(Real{0}, value) : value;
}
inline uint16_t flushHalf(uint16_t bits) { return (bits & 0x7c00) == 0 ? bits & 0x8000 : bits; }

} // namespace gfxsim
