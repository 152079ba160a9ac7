#pragma once

#include "tests/gfxsim/isa/syntax.h"
#include "tests/gfxsim/machine/wave.h"

#include <array>
#include <cstdint>
#include <optional>

namespace gfxsim {

/// Data-parallel primitives: a VALU instruction reads its first source from another lane.
class Dpp {
public:
  /// Takes the DPP modifiers, if the instruction has any.
  static std::optional<Dpp> take(Syntax &syntax);

  /// Returns the lanes that write a result.
  uint64_t gather(const Lanes &source, uint64_t exec, Lanes &gathered) const;

private:
  /// Negative where a lane has no source.
  std::array<int16_t, maxLanes> sourceLane{};
  uint64_t enabledLanes = 0;
  bool zeroesInvalid = false;
  bool fetchesInactive = false;
};

} // namespace gfxsim
