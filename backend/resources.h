#pragma once

#include "backend/compile.h"

namespace backend {

/// What the only kernel of an object uses.
Resources resourcesOf(llvm::StringRef object, const Target &target);

/// The waves that fit on a SIMD, by `vgprs`, `ldsBytes` and `maxThreads`.
unsigned occupancyOf(const Resources &resources, const Target &target);

} // namespace backend
