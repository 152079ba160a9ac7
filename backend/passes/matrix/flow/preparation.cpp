// The first two passes: the shape of the loops, and the marks that flow.h describes.
#include "backend/core/utilities.h"
#include "backend/passes/matrix/flow/convergence.h"
#include "backend/passes/matrix/flow/flow.h"
#include "backend/passes/matrix/flow/whole_waves.h"
#include "backend/passes/matrix/layouts/units.h"
#include "backend/passes/matrix/matrix_passes.h"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>

namespace backend::matrix {
namespace {

using llvm::CallInst;

bool canUseUnit(const Job &job, llvm::Function &function, const Flow &flow) {
  auto hasPlan = [&](const CallInst *mma) { return planFor(job, {formOf(*mma)}).has_value(); };
  if (!job.options.enables(Optimization::MatrixUnit) ||
      llvm::none_of(operationsIn(function, mmaName), hasPlan))
    return false;
  // Only a kernel can wake lanes, and only loops with one entry can be linearized.
  return job.target.waveSize == warpSize ||
         (&function == job.entry && isReducible(function, flow.loops));
}

WholeWave chooseWholeWave(const Job &job, llvm::Function &kernel, const BlockSet &split) {
  auto isSplit = [&](const CallInst *call) { return split.contains(call->getParent()); };
  if (llvm::any_of(operationsIn(kernel, mmaName), isSplit) ||
      llvm::any_of(operationsIn(kernel, loadName), isSplit))
    return WholeWave::ByLine;
  if (!mayHaveHalfWave(job))
    return WholeWave::Always;
  return canHaveTwins(kernel) ? WholeWave::ByTwins : WholeWave::ByLine;
}

void markFunction(const Job &job, llvm::Function &function) {
  Flow flow(function);
  bool usesUnit = canUseUnit(job, function, flow);
  bool usesMfma = usesUnit && job.target.waveSize != warpSize;
  if (usesMfma)
    considerOneWarpPerWave(job, function);
  bool hasOneWarp = job.options.launch.hasOneWarpPerWave;
  Team team = usesMfma && !hasOneWarp ? Team::Wave : Team::Warp;
  Uniformity uniformity(job, function);
  BlockSet split = findSplitBlocks(job, function, uniformity, flow.loops, team);
  WholeWave way = team == Team::Wave ? chooseWholeWave(job, function, split)
                  : hasOneWarp       ? WholeWave::ByTwins
                                     : WholeWave::Always;
  if (usesUnit)
    markUnitUse(function, way);
  // Linearizing adds blocks, and a warp that runs them only for its neighbour holds garbage.
  if (way == WholeWave::ByLine)
    return clearFlowMarks(function);

  UniformIn enough = team == Team::Wave ? UniformIn::Block : UniformIn::Warp;
  for (llvm::BasicBlock &block : function) {
    if (split.contains(&block)) {
      markSplit(block);
      continue;
    }
    for (llvm::Instruction &instruction : block)
      if (!instruction.getType()->isVoidTy() && uniformity.of(instruction) <= enough)
        markUniform(instruction);
  }
}

} // namespace

void prepareLoops(Job &job) {
  for (llvm::Function *function : matrixFunctions(job)) {
    llvm::EliminateUnreachableBlocks(*function);
    Flow flow(*function);
    for (llvm::Loop *loop : llvm::to_vector(flow.loops))
      llvm::simplifyLoop(loop, &flow.dominators, &flow.loops, nullptr, nullptr, nullptr, false);
    for (llvm::BasicBlock &block : *function)
      if (block.getSinglePredecessor())
        llvm::FoldSingleEntryPHINodes(&block);
  }
}

void markConvergence(Job &job) {
  for (llvm::Function *function : matrixFunctions(job)) {
    removeDeadCode(*function);
    markFunction(job, *function);
  }
}

} // namespace backend::matrix
