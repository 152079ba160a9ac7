// LLVM's instcombine, with the remedies for its faults.
#pragma once

#include "backend/core/job.h"

namespace backend {

void combineInstructions(Job &job);

} // namespace backend
