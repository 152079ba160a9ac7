#pragma once

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/LegacyPassManager.h>

namespace backend {

/// A module with this flag gets only the passes that it must have.
inline constexpr llvm::StringLiteral tangledFlag = "ptx.tangled";

/// Takes LLVM's code generation passes, but for those that do not pay on translated PTX.
class ShortPipeline : public llvm::legacy::PassManager {
public:
  ShortPipeline(llvm::Module &module, unsigned optimizationLevel);

  void add(llvm::Pass *pass) override;

private:
  int effort;
  bool wantsVerifier = false; // after the last pass added
  llvm::StringMap<unsigned> occurrences;
  std::vector<std::unique_ptr<llvm::Pass>> omitted; // the target may still refer to them
};

} // namespace backend
