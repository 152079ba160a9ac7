// LLVM 22's structurizer, with two of its miscompilations avoided.
//
// It saves register copies by hoisting a free instruction, such as a `trunc`,
// out of an else block, and then rewriting the phis that carried it. That rewrite assumes a plain
// if and else. Where a third path reaches the same phi, as in a switch, it gives some lanes another
// path's value.
//
// No option turns the hoisting off. But it is the pass's only use of instruction costs, so we run
// the same pass with a cost model in which nothing is free.
//
// It also turns a loop with two back edges, as from a `continue`, into two loops with one header.
// Later passes see one loop, so a predicate that the header merges is not kept for the lanes that
// have left the inner one. So each loop first gets one latch.
#include "backend/llvm_faults/ir/repairs.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/DominanceFrontier.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/RegionInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/TargetTransformInfoImpl.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/IR/PassManager.h>
#include <llvm/Transforms/Scalar/StructurizeCFG.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <memory>

namespace backend {
namespace {

struct NothingIsFree : llvm::TargetTransformInfoImplBase {
  explicit NothingIsFree(const llvm::DataLayout &layout) : TargetTransformInfoImplBase(layout) {}

  llvm::InstructionCost
  getInstructionCost(const llvm::User *, llvm::ArrayRef<const llvm::Value *>,
                     llvm::TargetTransformInfo::TargetCostKind) const override {
    return llvm::TargetTransformInfo::TCC_Basic;
  }
};

llvm::TargetTransformInfo costsFor(const llvm::Function &function) {
  return llvm::TargetTransformInfo(std::make_unique<NothingIsFree>(function.getDataLayout()));
}

} // namespace

void joinLatches(llvm::Function &function) {
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  for (llvm::Loop *loop : loops.getLoopsInPreorder()) {
    llvm::SmallVector<llvm::BasicBlock *> latches;
    loop->getLoopLatches(latches);
    llvm::SmallSetVector<llvm::BasicBlock *, 4> distinct(llvm::from_range, latches);
    if (distinct.size() > 1)
      llvm::SplitBlockPredecessors(loop->getHeader(), distinct.getArrayRef(), ".latch", &dominators,
                                   &loops);
  }
}

void structurizeWithoutHoisting(llvm::Function &function) {
  llvm::FunctionAnalysisManager analyses;
  analyses.registerPass([] { return llvm::PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return llvm::DominatorTreeAnalysis(); });
  analyses.registerPass([] { return llvm::PostDominatorTreeAnalysis(); });
  analyses.registerPass([] { return llvm::DominanceFrontierAnalysis(); });
  analyses.registerPass([] { return llvm::RegionInfoAnalysis(); });
  analyses.registerPass([] { return llvm::TargetIRAnalysis(costsFor); });
  llvm::StructurizeCFGPass().run(function, analyses);
}

} // namespace backend
