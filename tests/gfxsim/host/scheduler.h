#pragma once

#include "tests/gfxsim/host/dispatch.h"
#include "tests/gfxsim/machine/wave.h"

#include <cstdint>

namespace gfxsim {

struct SchedulerOptions {
  /// Zero takes waves in turn; any other seed shuffles them and varies the length of their turns.
  uint64_t seed = 0;
  /// A launch fails when its waves have issued this many instructions.
  uint64_t maxInstructions = 1'000'000'000;
};

/// Runs every block of a launch to its end.
void runGrid(Machine &machine, const Dispatch &dispatch, const SchedulerOptions &options);

} // namespace gfxsim
