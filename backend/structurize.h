#pragma once

#include <llvm/IR/LegacyPassManager.h>

namespace backend {

/// The pass manager for code generation. It replaces LLVM's structurizer, which miscompiles.
class CodeGenPassManager : public llvm::legacy::PassManager {
public:
  void add(llvm::Pass *pass) override;
};

} // namespace backend
