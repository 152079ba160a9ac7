#pragma once

#include "backend/codegen/effort.h"
#include "backend/llvm_faults/hooks.h"

#include <llvm/IR/LegacyPassManager.h>

namespace backend {

/// The passes of one run of the code generator. LLVM's target adds its own one by one. We leave out
/// those that are not worth their time, and put the remedies and our other passes between the rest.
class PassList : public llvm::legacy::PassManager {
public:
  PassList(const llvm::Module &module, const llvm::TargetMachine &machine, const Options &options);

  void add(llvm::Pass *pass) override;
  void generateCode(llvm::Module &module);

private:
  bool isWanted(llvm::StringRef name);

  Effort effort;
  RemedyHooks remedies;
  llvm::SmallVector<llvm::StringRef> verifiedPasses;
  llvm::StringMap<std::unique_ptr<llvm::Pass>> ownPassBefore; // until LLVM adds that pass
  std::vector<std::unique_ptr<llvm::Pass>> omitted;           // the target may still refer to them
  bool wantsVerifier = false;                                 // after the last pass added
};

} // namespace backend
