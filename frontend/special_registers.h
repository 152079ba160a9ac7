#pragma once

#include "frontend/types.h"

#include <llvm/ADT/StringRef.h>

#include <cstdint>

namespace ptx {

enum class SpecialRegister : uint8_t {
#define PTX_SPECIAL_REGISTER(name, ...) name,
#include "frontend/special_registers.def"
};

extern const unsigned specialRegisterCount;

/// "%tid.x".
llvm::StringRef spelling(SpecialRegister specialRegister);
Type typeOf(SpecialRegister specialRegister);

} // namespace ptx
