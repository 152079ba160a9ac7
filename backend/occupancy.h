// More waves for FP8 kernels on gfx12.
#pragma once

#include "backend/job.h"

#include <string>

namespace backend {

/// Emits the job's module. On gfx12 a kernel that uses the FP8 hardware asks for 8 waves on each
/// SIMD, which leaves it 192 VGPRs, unless that makes it spill.
std::string emitWithBestOccupancy(Job &job);

} // namespace backend
