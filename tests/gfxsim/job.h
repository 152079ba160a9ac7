#pragma once

#include "tests/gfxsim/host/device.h"

#include <string>

namespace gfxsim {

/// Runs the cases of a conformance job, and prints a line of JSON for each. Fails if the module or
/// the job cannot be read; a case that fails only says so in its line.
void runJob(Device &device, const std::string &modulePath, const std::string &jobPath);

} // namespace gfxsim
