#pragma once

#include "backend/compile.h"

namespace backend {

/// What the only kernel of an object uses.
Resources resourcesOf(llvm::StringRef object, const Target &target);

/// The VGPRs that each thread can have in a block of so many.
unsigned vgprLimit(unsigned threads, const Target &target);

} // namespace backend
