// Applies the table of remedies. A remedy must never drop out unnoticed, as it would if LLVM
// renamed a pass, so it is fatal if LLVM never runs the pass that a hook names.
#pragma once

#include "backend/llvm_faults/remedies.h"
#include "backend/target/options.h"

#include <llvm/IR/Module.h>
#include <llvm/Pass.h>

#include <memory>

namespace llvm {
class TargetLowering;
class TargetMachine;
} // namespace llvm

namespace backend {

/// The remedies of one run of the code generator.
class RemedyHooks {
public:
  /// Sets LLVM's options, for this process until the next run.
  RemedyHooks(const llvm::Module &module, const llvm::TargetMachine &machine,
              const Options &options);

  /// What to run when LLVM asks for `pass`, in order. If the pass is not among these, we own it.
  llvm::SmallVector<llvm::Pass *> passesFor(llvm::Pass *pass);

  /// Call it after the passes have run.
  void requireAllReached() const;

private:
  struct Active {
    const Remedy *remedy;
    const Hook *hook;
    bool isReached = false;
  };

  void addWithRepairs(llvm::Pass *pass, llvm::SmallVectorImpl<llvm::Pass *> &passes);
  bool addRepairs(hook::AtPass::Position position, llvm::StringRef name,
                  llvm::SmallVectorImpl<llvm::Pass *> &passes);

  std::vector<Active> waiting;                       // the hooks that need a pass of LLVM
  std::vector<std::unique_ptr<llvm::Pass>> replaced; // the target may still refer to them
  llvm::SmallVector<std::pair<llvm::Pass *, Active *>> postponed;
  std::vector<const DagRule *> dagRules;
  const llvm::TargetLowering *lowering = nullptr; // none for a module without code
  bool hasSetDagRules = false;
};

/// The name that `llc -debug-pass=Arguments` shows; empty for our own passes.
llvm::StringRef argumentOf(const llvm::Pass &pass);

/// Whether a pass of pipeline.cpp is a remedy that the options turn off.
bool isOmittedRemedy(llvm::StringRef pass, const Options &options);

/// `passes` are those of pipeline.cpp.
void requireOwnPasses(llvm::ArrayRef<llvm::StringRef> passes);

} // namespace backend
