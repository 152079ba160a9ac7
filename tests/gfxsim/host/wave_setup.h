#pragma once

#include "tests/gfxsim/host/dispatch.h"
#include "tests/gfxsim/machine/wave.h"

namespace gfxsim {

/// A wave as the hardware starts it: garbage, but for what the kernel's descriptor enables.
Wave startWave(Machine &machine, const Dispatch &dispatch, Block &block, unsigned index);

} // namespace gfxsim
