// LLVM's scheduler leaves a load from LDS just before its use, and counts on other waves to fill
// the wait. Where LDS leaves a SIMD only one wave there are none, but there are registers to spare.
// So the loads between two writes or barriers are cut into batches, and each batch is issued before
// the work on the one before it:
//
//     load a;  work a;  load b;  work b;  load c;  work c
//     load a;  load b | work a;  load c | work b;  work c           | stops the scheduler
#include "backend/passes/matrix/flow/flow.h"
#include "backend/passes/matrix/flow/hoister.h"
#include "backend/passes/matrix/layouts/units.h"
#include "backend/passes/matrix/matrix_passes.h"
#include "backend/placeholders/marks.h"
#include "backend/target/occupancy.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <vector>

namespace backend::matrix {
namespace {

using llvm::Instruction;
using llvm::LoadInst;
using Batch = llvm::SmallVector<LoadInst *>;

/// Two batches are in registers at a time.
constexpr unsigned batchBytes = 6 * 4;

bool hasOneWaveOnEachSimd(const Job &job) {
  unsigned lds = job.entry->getFnAttributeAsParsedInteger("amdgpu-lds-size") +
                 leastDynamicLds(job.launchNeeds);
  unsigned waves = llvm::divideCeil(job.maxThreads() * job.lanesPerThread(), job.target.waveSize);
  return lds != 0 && ldsInUnit(job.target) / lds * waves <= simdsInUnit;
}

/// For each stretch of the block in which memory holds still, its loads from LDS.
std::vector<std::vector<Batch>> findBatches(llvm::BasicBlock &block) {
  std::vector<std::vector<Batch>> stretches(1);
  unsigned bytes = 0;
  for (Instruction &instruction : block) {
    if (instruction.mayHaveSideEffects() && !stretches.back().empty())
      stretches.emplace_back();
    auto *load = llvm::dyn_cast<LoadInst>(&instruction);
    if (!load || !load->isSimple() || load->getPointerAddressSpace() != SharedSpace)
      continue;
    if (stretches.back().empty() || bytes >= batchBytes) {
      stretches.back().emplace_back();
      bytes = 0;
    }
    stretches.back().back().push_back(load);
    bytes += block.getDataLayout().getTypeStoreSize(load->getType());
  }
  return stretches;
}

void prefetch(llvm::ArrayRef<Batch> batches) {
  llvm::SmallVector<Instruction *> stops;
  for (const Batch &batch : batches) {
    llvm::IRBuilder<> ir(batch.front());
    stops.push_back(ir.CreateIntrinsic(llvm::Intrinsic::amdgcn_sched_barrier, ir.getInt32(0)));
  }
  for (auto [index, batch] : llvm::enumerate(batches)) {
    Instruction *stop = stops[index == 0 ? 0 : index - 1];
    Hoister hoister(stop);
    for (LoadInst *load : batch) {
      if (hoister.canProvide(*load)) {
        hoister.provide(*load);
        load->moveBefore(stop->getIterator());
      }
    }
  }
  if (stops.size() > 1)
    stops.back()->eraseFromParent();
}

} // namespace

void prefetchOperands(Job &job) {
  if (job.options.optimizationLevel < 2 || job.target.waveSize == warpSize ||
      !wholeWaveOf(*job.entry) || !hasOneWaveOnEachSimd(job))
    return;
  job.entry->addFnAttr(keepsRegions);
  for (llvm::BasicBlock &block : *job.entry)
    if (llvm::any_of(block, isUnitInstruction))
      for (const std::vector<Batch> &batches : findBatches(block))
        prefetch(batches);
}

} // namespace backend::matrix
