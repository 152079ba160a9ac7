// Where a uniform and a divergent exit of a loop meet, LLVM 22 takes a phi for divergent only if it
// reads a value of the loop. So `found` counts as uniform after
//
//     for (found = 0, i = 0; i < n; ++i) if (a[i] == key) { found = 1; break; }
//
// We make each such phi read its values through an instruction in the loop.
#include "backend/core/exit_joins.h"

#include "backend/core/identities.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/CycleInfo.h>
#include <llvm/IR/Instructions.h>

namespace backend {

void exposeExitJoins(llvm::Function &function) {
  llvm::CycleInfo cycles;
  cycles.compute(function);
  for (llvm::BasicBlock &block : function) {
    llvm::SmallSetVector<llvm::BasicBlock *, 4> exiting;
    for (llvm::BasicBlock *before : llvm::predecessors(&block))
      if (const llvm::Cycle *cycle = cycles.getCycle(before); cycle && !cycle->contains(&block))
        exiting.insert(before);
    if (exiting.size() < 2)
      continue;
    for (llvm::PHINode &phi : block.phis())
      if (!phi.hasConstantOrUndefValue())
        for (llvm::BasicBlock *before : exiting)
          phi.setIncomingValueForBlock(before, insertIdentity(phi.getIncomingValueForBlock(before),
                                                              before->getTerminator()));
  }
}

} // namespace backend
