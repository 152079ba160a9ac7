#pragma once

#include "tests/gfxsim/isa/dpp.h"
#include "tests/gfxsim/isa/syntax.h"
#include "tests/gfxsim/isa/vector_operation.h"
#include "tests/gfxsim/machine/wave.h"

#include <array>
#include <cstdint>
#include <optional>

namespace gfxsim {

/// Part of a 32-bit register.
struct Field {
  uint8_t shift = 0;
  uint8_t width = 32;

  uint32_t mask() const { return UINT32_MAX >> (32 - width); }
};

struct VectorSource {
  Operand operand;
  uint64_t constant = 0;
  Field field;
  /// For v_fma_mix: an f16 that the operation takes as an f32.
  bool widensHalf = false;
  /// `abs` and `neg`, as masks for the word that holds the sign.
  uint32_t cleared = 0;
  uint32_t flipped = 0;
};

/// One operation with all that its encoding says about its operands. Computing and writing are
/// apart, because packed and dual instructions read all their sources before they write.
struct VectorPlan {
  /// What becomes of the bits of the destination outside its field.
  enum class Rest : uint8_t { Kept, Zero, SignExtended };

  const VectorOperation *operation = nullptr;
  std::array<VectorSource, maxSources> sources;
  std::optional<Dpp> dpp;

  Operand destination;
  Field destinationField;
  Rest rest = Rest::Kept;
  Operand flagDestination;
  bool flagGoesToExec = false;

  bool clamp = false;
  float outputScale = 1;
  uint8_t control = 0;
  /// Whether it is executed once, whatever EXEC is, for a scalar destination.
  bool isScalar = false;
  bool usesWideRounding = false;

  /// Returns the lanes that have a result.
  uint64_t compute(const Wave &wave, LaneData &data) const;
  void write(Wave &wave, const LaneData &data, uint64_t lanes) const;
};

} // namespace gfxsim
