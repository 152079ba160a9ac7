#pragma once

#include "backend/compile.h"

namespace backend {

/// What the only kernel of an object uses.
Resources resourcesOf(llvm::StringRef object, const Target &target);

} // namespace backend
