#pragma once

#include <llvm/ADT/StringRef.h>

#include <cstdint>

namespace ptx {

enum class Mod : uint16_t {
#define PTX_MODIFIER(name, ...) name,
#include "frontend/modifiers.def"
};

extern const unsigned modifierCount;

/// Without the dot: "shared::cta".
llvm::StringRef spelling(Mod modifier);

} // namespace ptx
