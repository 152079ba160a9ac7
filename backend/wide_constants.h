#pragma once

#include <llvm/Pass.h>

namespace backend {

/// Mends moves of negative 64-bit constants. It runs just before pseudo-instructions are expanded.
llvm::Pass *createWideConstantRepair();

} // namespace backend
