// A load from a uniform address may go through the scalar cache, which no store updates and no
// fence invalidates. LLVM 22 allows that unless the same thread may have written the memory before.
// It forgets what other threads write:
//
//     if (atomicAdd(&ticket, 1) == last) { __threadfence(); x = payload; }     // another block
//     if (producer) { *p = 7; bar.sync; } else { bar.sync; x = *p; }           // another wave
//
// So we take the permission back from each load that may come after such a hand-over. A barrier is
// one only if something that it could hand over may precede a barrier. That leaves the scalar loads
// to the many kernels that store their results at the end.
#include "backend/core/job.h"
#include "backend/llvm_faults/ir/repairs.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>

namespace backend {
namespace {

using llvm::Instruction;
using Test = llvm::function_ref<bool(const Instruction &)>;

/// Visits each instruction that can run after one that `isSource` accepts.
void forEachAfter(llvm::Function &function, Test isSource,
                  llvm::function_ref<void(Instruction &)> visit) {
  llvm::df_iterator_default_set<llvm::BasicBlock *> reached;
  for (llvm::BasicBlock &block : function) {
    auto source = llvm::find_if(block, isSource);
    if (source == block.end())
      continue;
    llvm::for_each(llvm::make_range(std::next(source), block.end()), visit);
    for (llvm::BasicBlock *next : llvm::successors(&block))
      for (llvm::BasicBlock *later : llvm::depth_first_ext(next, reached))
        llvm::for_each(*later, visit);
  }
}

/// A call of one of the program's functions, which may do anything.
bool isCall(const Instruction &instruction) {
  const auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call && !llvm::isa<llvm::IntrinsicInst>(call) && !call->isInlineAsm();
}

bool hasScope(const Instruction &atomic, llvm::ArrayRef<llvm::StringRef> names) {
  llvm::StringRef name =
      atomic.getContext().getSyncScopeName(*llvm::getAtomicSyncScopeID(&atomic)).value_or("");
  return llvm::is_contained(names, name);
}

bool mayReachGlobalMemory(const Instruction &instruction) {
  return llvm::any_of(instruction.operands(), [](const llvm::Value *operand) {
    llvm::Type *type = operand->getType();
    return type->isPointerTy() && !llvm::isa<llvm::Function, llvm::InlineAsm>(operand) &&
           type->getPointerAddressSpace() != SharedSpace &&
           type->getPointerAddressSpace() != PrivateSpace;
  });
}

/// A barrier comes with fences, and a volatile access of PTX is an atomic one.
bool synchronizesWaves(const Instruction &instruction) {
  return isCall(instruction) ||
         (instruction.isAtomic() && !hasScope(instruction, {"singlethread", "wavefront"}));
}

bool mayHearFromOtherBlocks(const Instruction &instruction) {
  if (const auto *fence = llvm::dyn_cast<llvm::FenceInst>(&instruction))
    return llvm::isAcquireOrStronger(fence->getOrdering()) &&
           !hasScope(*fence, {"singlethread", "wavefront", "workgroup"});
  return isCall(instruction) || (instruction.isAtomic() && instruction.hasAtomicLoad() &&
                                 mayReachGlobalMemory(instruction));
}

bool mayWriteGlobalMemory(const Instruction &instruction) {
  return instruction.mayWriteToMemory() && mayReachGlobalMemory(instruction);
}

bool hasNewsForOtherWaves(const Instruction &instruction) {
  return mayHearFromOtherBlocks(instruction) || mayWriteGlobalMemory(instruction);
}

constexpr llvm::StringLiteral permission = "amdgpu.noclobber";

} // namespace

void keepLoadsOffScalarCache(llvm::Function &function) {
  bool wavesHandOver = false;
  forEachAfter(function, hasNewsForOtherWaves,
               [&](Instruction &later) { wavesHandOver |= synchronizesWaves(later); });
  forEachAfter(
      function,
      [&](const Instruction &each) {
        return mayHearFromOtherBlocks(each) || (wavesHandOver && synchronizesWaves(each));
      },
      [&](Instruction &later) { later.setMetadata(permission, nullptr); });
}

// LLVM also misses a thread's own store from an earlier round of a loop, if the two addresses
// differ within each round. Only an address from before every loop is safe from that.
void keepMovingLoadsOffScalarCache(llvm::Function &function) {
  forEachAfter(function, mayWriteGlobalMemory, [](Instruction &later) {
    if (auto *load = llvm::dyn_cast<llvm::LoadInst>(&later))
      if (auto *address = llvm::dyn_cast<Instruction>(load->getPointerOperand());
          address && !address->getParent()->isEntryBlock())
        load->setMetadata(permission, nullptr);
  });
}

} // namespace backend
