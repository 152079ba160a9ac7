// PTX's addresses, which are integers, as LLVM's pointers.
#pragma once

#include "backend/lower/emitter.h"

namespace backend {

/// The address of a Variable operand in the variable's own space, as an i64.
llvm::Value *addressOf(Emitter &e, const ptx::Operand &variable);

} // namespace backend
