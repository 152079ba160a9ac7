#include "backend/core/utilities.h"
#include "backend/passes/passes.h"

#include <llvm/IR/InstIterator.h>

namespace backend {
namespace {

// instcombine turns a phi of addresses into one of pointers, with a bitcast between their spaces.
void repairCastsBetweenSpaces(llvm::Function &function) {
  for (llvm::Instruction &cast : llvm::make_early_inc_range(llvm::instructions(function)))
    if (llvm::isa<llvm::BitCastInst>(cast) && cast.getType()->isPointerTy() &&
        cast.getOperand(0)->getType() != cast.getType()) {
      llvm::IRBuilder<> ir(&cast);
      cast.replaceAllUsesWith(ir.CreateIntToPtr(
          ir.CreatePtrToInt(cast.getOperand(0), ir.getInt64Ty()), cast.getType()));
      cast.eraseFromParent();
    }
}

// It also gives a phi two copies of one value for two edges from the same switch.
void repairTwinEdges(llvm::Function &function) {
  for (llvm::BasicBlock &block : function)
    for (llvm::PHINode &phi : block.phis()) {
      llvm::SmallDenseMap<llvm::BasicBlock *, llvm::Value *> first;
      for (llvm::Use &value : phi.incoming_values())
        if (auto [known, isNew] = first.try_emplace(phi.getIncomingBlock(value), value); !isNew)
          value.set(known->second);
    }
}

void combineInstructions(Job &job) {
  std::vector<llvm::Function *> functions = definedFunctions(job.module);
  runLlvmPasses(job, functions, "instcombine<no-verify-fixpoint>");
  for (llvm::Function *function : functions) {
    if (job.options.applies("pointer-phi"))
      repairCastsBetweenSpaces(*function);
    if (job.options.applies("vector-phi"))
      repairTwinEdges(*function);
  }
}

} // namespace

// PTX has been through an optimiser already. What is left to do comes from lowering and inlining.
void optimize(Job &job) {
  auto run = [&](llvm::StringRef passes) {
    runLlvmPasses(job, definedFunctions(job.module), passes);
  };
  if (job.options.optimizationLevel == 0) {
    run("simplifycfg,dce");
  } else if (job.options.optimizationLevel == 1) {
    run("simplifycfg,early-cse,instsimplify,dce");
  } else {
    run("simplifycfg,early-cse<memssa>");
    combineInstructions(job);
    run("simplifycfg");
  }
}

} // namespace backend
