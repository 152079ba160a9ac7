// On NVIDIA the four warps of a group execute a `wgmma` together. So one thread that has passed
// `wgmma.wait_group` may hand the operands' buffer back for all of them, as CUTLASS does:
//
//     wgmma.wait_group.sync.aligned 0;
//     @elected mbarrier.arrive.shared.b64 _, [empty];
//
// Here each warp multiplies by itself, so the wait must become a barrier of the group. It needs
// none if the whole block meets before anything can write to the buffer or signal, as in Triton's
// code.
#include "backend/builders/thread.h"
#include "backend/core/utilities.h"
#include "backend/passes/matrix/flow/convergence.h"
#include "backend/passes/matrix/flow/flow.h"
#include "backend/passes/matrix/matrix_passes.h"
#include "backend/placeholders/collective.h"
#include "backend/placeholders/copies.h"
#include "backend/placeholders/placeholder.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace backend::matrix {

using llvm::BasicBlock;
using llvm::CallInst;
using llvm::Instruction;
using llvm::Value;

namespace {

constexpr unsigned warpgroupSize = 4 * warpSize;

std::optional<PtxBarrier> asBarrier(Instruction &instruction) {
  if (placeholderName(instruction) != PtxBarrier::placeholder)
    return std::nullopt;
  return PtxBarrier::of(llvm::cast<CallInst>(instruction));
}

bool waitsForWholeBlock(const PtxBarrier &barrier) {
  return !barrier.threads &&
         (barrier.action == PtxBarrier::Sync || barrier.action == PtxBarrier::Count);
}

/// Whether it may overwrite shared memory, or tell another thread that it can.
bool mayRelease(const Job &job, Instruction &instruction) {
  if (llvm::isa<llvm::ReturnInst>(instruction))
    return instruction.getFunction() != job.entry;
  if (const auto *store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    unsigned space = store->getPointerAddressSpace();
    return !store->isSimple() || (space != GlobalSpace && space != PrivateSpace);
  }
  if (const auto *call = llvm::dyn_cast<CallInst>(&instruction))
    return call->mayWriteToMemory() && !Collective::match(*call) &&
           !llvm::is_contained({warpgroupWaitName, bulkWaitName}, placeholderName(*call)) &&
           !call->isLifetimeStartOrEnd();
  return llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction);
}

bool mayReleaseBeforeBarrier(const Job &job, CallInst &wait) {
  BlockSet seen;
  llvm::SmallVector<Instruction *> starts = {wait.getNextNode()};
  while (!starts.empty()) {
    for (Instruction *next = starts.pop_back_val(); next; next = next->getNextNode()) {
      if (std::optional<PtxBarrier> barrier = asBarrier(*next);
          barrier && waitsForWholeBlock(*barrier))
        break;
      if (mayRelease(job, *next))
        return true;
      if (next->isTerminator())
        for (BasicBlock *block : llvm::successors(next))
          if (seen.insert(block).second)
            starts.push_back(&block->front());
    }
  }
  return false;
}

/// Whether one warpgroup can be held up until another has moved on, as when two take turns.
bool mayWaitApart(Instruction &instruction) {
  if (std::optional<PtxBarrier> barrier = asBarrier(instruction))
    return !waitsForWholeBlock(*barrier);
  if (const auto *call = llvm::dyn_cast<CallInst>(&instruction))
    return placeholderName(*call).empty() && !call->isLifetimeStartOrEnd() &&
           !call->doesNotAccessMemory();
  return !llvm::isa<llvm::FenceInst>(instruction) &&
         (instruction.isAtomic() || instruction.isVolatile());
}

/// The waits at which the block's barrier serves, which is much faster than one in software.
llvm::DenseSet<CallInst *> findWaitsOfWholeBlock(const Job &job, llvm::ArrayRef<CallInst *> waits) {
  if (job.maxThreads() <= warpgroupSize)
    return {llvm::from_range, waits};
  llvm::Function &kernel = *job.entry;
  if (llvm::any_of(llvm::instructions(kernel), mayWaitApart))
    return {};
  Flow flow(kernel);
  BlockSet split = findSplitBlocks(job, kernel, Uniformity(job, kernel), flow.loops, Team::Block);
  return {llvm::from_range, llvm::make_filter_range(waits, [&](const CallInst *wait) {
            return wait->getFunction() == &kernel && !split.contains(wait->getParent());
          })};
}

void emitBlockBarrier(llvm::IRBuilderBase &ir) {
  PtxBarrier{.action = PtxBarrier::Sync, .isAligned = true, .id = ir.getInt32(0)}.emit(ir);
}

/// For each warpgroup, a count of the arrivals of its threads, which only ever grows.
class SoftwareBarriers {
public:
  explicit SoftwareBarriers(Job &job)
      : job(job), ir(job.module.getContext()),
        counts(createSharedVariable(job.module, "warpgroup.arrivals",
                                    4 * llvm::divideCeil(job.maxThreads(), warpgroupSize),
                                    llvm::Align(4))) {
    BasicBlock &body = job.entry->getEntryBlock();
    auto *entry = BasicBlock::Create(ir.getContext(), "", job.entry, &body);
    moveFrameSlots(body, *entry);
    ir.SetInsertPoint(entry);
    ir.CreateStore(ir.getInt32(0), ownCount());
    emitBlockBarrier(ir);
    ir.CreateBr(&body);
  }

  //     last = count++ | 127;  while (count - last <= 0);
  void emitBefore(CallInst &wait) {
    llvm::SyncScope::ID scope = ir.getContext().getOrInsertSyncScopeID("workgroup");
    ir.SetInsertPoint(&wait);
    Value *count = ownCount();
    Value *before = ir.CreateAtomicRMW(llvm::AtomicRMWInst::Add, count, ir.getInt32(1),
                                       llvm::Align(4), llvm::AtomicOrdering::Release, scope);
    Value *last = ir.CreateOr(before, warpgroupSize - 1);

    BasicBlock *loop = llvm::SplitBlock(wait.getParent(), &wait);
    BasicBlock *after = llvm::SplitBlock(loop, &wait);
    loop->getTerminator()->eraseFromParent();
    ir.SetInsertPoint(loop);
    llvm::LoadInst *now = ir.CreateAlignedLoad(ir.getInt32Ty(), count, llvm::Align(4));
    now->setAtomic(llvm::AtomicOrdering::Monotonic, scope);
    ir.CreateCondBr(ir.CreateICmpSGT(ir.CreateSub(now, last), ir.getInt32(0)), after, loop);
    ir.SetInsertPoint(&wait);
    emitFence(ir, llvm::AtomicOrdering::Acquire, "workgroup");
  }

private:
  Value *ownCount() {
    Value *group = ir.CreateLShr(flatThreadIndex(ir, job), llvm::Log2_32(warpgroupSize));
    return ir.CreatePtrAdd(counts, ir.CreateShl(group, 2));
  }

  const Job &job;
  llvm::IRBuilder<> ir;
  llvm::GlobalVariable *counts;
};

} // namespace

void synchronizeWarpgroups(Job &job) {
  llvm::SmallVector<CallInst *> waits = placeholderCalls(job.module, warpgroupWaitName);
  auto needed = llvm::filter_to_vector(
      waits, [&](CallInst *wait) { return mayReleaseBeforeBarrier(job, *wait); });
  llvm::DenseSet<CallInst *> ofWholeBlock;
  if (!needed.empty())
    ofWholeBlock = findWaitsOfWholeBlock(job, needed);
  std::optional<SoftwareBarriers> software;
  for (CallInst *wait : needed) {
    llvm::IRBuilder<> ir(wait);
    if (ofWholeBlock.contains(wait))
      emitBlockBarrier(ir);
    else
      (software ? *software : software.emplace(job)).emitBefore(*wait);
  }
  for (CallInst *wait : waits)
    wait->eraseFromParent();
  eraseUnusedPlaceholders(job.module);
}

} // namespace backend::matrix
