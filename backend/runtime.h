// The functions that CUDA's driver supplies to every module.
#pragma once

#include "frontend/ast.h"

#include <llvm/ADT/StringRef.h>

#include <vector>

namespace backend {

struct RuntimeFunction {
  llvm::StringRef name;
  llvm::StringRef helper; // in the devlib; it takes and returns integers of these sizes
  std::vector<uint64_t> resultSizes;
  std::vector<uint64_t> parameterSizes;
};

/// The runtime function that a declaration names, or null.
const RuntimeFunction *runtimeFunction(const ptx::Function &function);

} // namespace backend
