#pragma once

#include <cstdint>

namespace gfxsim {

constexpr unsigned maxLanes = 64;

/// Scalar registers have the numbers of the gfx10 encoding, on every target.
namespace sgpr {
constexpr unsigned flatScratch = 102;
constexpr unsigned vcc = 106;
constexpr unsigned ttmp = 108;
constexpr unsigned m0 = 124;
constexpr unsigned exec = 126;
constexpr unsigned scc = 128;
constexpr unsigned count = 130;
} // namespace sgpr

/// Consecutive registers, in a numbering in which the vector registers follow the scalar ones.
struct RegisterRange {
  uint16_t first = 0;
  uint16_t count = 0;

  static RegisterRange vector(unsigned index, unsigned count) {
    return {static_cast<uint16_t>(sgpr::count + index), static_cast<uint16_t>(count)};
  }
  unsigned end() const { return first + count; }
  bool overlaps(RegisterRange other) const { return first < other.end() && other.first < end(); }
};

/// The registers that a kernel's descriptor asks for. On CDNA the accumulation registers are the
/// upper part of the vector file.
struct RegisterBudget {
  unsigned scalar = 0;
  unsigned vector = 0;
  unsigned firstAccumulator = 0; ///< Equal to `vector` where there are none.
};

enum class Rounding : uint8_t { NearestEven, Up, Down, TowardZero };

/// The MODE register. Its "wide" fields serve both f16 and f64.
struct Mode {
  uint32_t bits = 0;

  Rounding rounding(bool wide) const { return static_cast<Rounding>(bits >> (wide ? 2 : 0) & 3); }
  bool flushesInputs(bool wide) const { return (bits >> (wide ? 6 : 4) & 1) == 0; }
  bool flushesOutputs(bool wide) const { return (bits >> (wide ? 7 : 5) & 1) == 0; }
  bool clampsNanToZero() const { return (bits >> 8 & 1) != 0; }
  bool isIeee() const { return (bits >> 9 & 1) != 0; }
  bool saturatesOverflow() const { return (bits >> 23 & 1) != 0; }
};

} // namespace gfxsim
