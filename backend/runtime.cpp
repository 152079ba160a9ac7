#include "backend/runtime.h"

namespace backend {

const RuntimeFunction *runtimeFunction(const ptx::Function &function) {
  static const std::vector<RuntimeFunction> known = {};
  auto hasSize = [](const ptx::Parameter &parameter, uint64_t size) {
    return parameter.size == size;
  };
  for (const RuntimeFunction &runtime : known)
    if (!function.isDefined && function.name == runtime.name &&
        llvm::equal(function.signature.results, runtime.resultSizes, hasSize) &&
        llvm::equal(function.signature.parameters, runtime.parameterSizes, hasSize))
      return &runtime;
  return nullptr;
}

} // namespace backend
