#pragma once

#include "backend/lower/emitter.h"
#include "frontend/ast.h"

namespace backend {

/// Tells the mbarrier at `address` that `bytes`, an i32, have been written.
void completeTransaction(Emitter &e, const ptx::Operand &address, ptx::Space space,
                         llvm::Value *bytes);

} // namespace backend
