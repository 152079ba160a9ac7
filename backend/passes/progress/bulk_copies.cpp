// One thread issues a bulk copy, and would need hundreds of trips to memory for it. But the copy
// need only be complete at its wait. So it moves down to where the other lanes join that thread
// again, and all share the work (devlib/bulk_copy.cpp):
//
//     if (tid == 0)                          if (tid == 0) size = 16384; else size = 0;
//       cp.async.bulk [a], [p], 16384, [m]   copy together (a, p, size)
//     bar.sync                               if (size != 0) complete_tx [m], size
//                                            bar.sync
//
// A thread that first waits, or goes round a loop, would not get there. So its branch runs under a
// lane scheduler, where all lanes join after each piece.
#include "backend/builders/mbarrier.h"
#include "backend/core/utilities.h"
#include "backend/passes/passes.h"
#include "backend/passes/progress/scheduler.h"
#include "backend/passes/uniformity.h"
#include "backend/placeholders/copies.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

namespace backend {

using llvm::BasicBlock;
using llvm::CallInst;
using llvm::Instruction;
using llvm::Value;

namespace {

using Blocks = llvm::SmallSetVector<BasicBlock *, 16>;

/// How many blocks a copy may pass, which keeps the searches linear.
constexpr size_t farthestMove = 128;

bool isCopy(const Instruction &instruction) {
  return placeholderName(instruction).starts_with(bulkCopyName);
}

/// Whether a thread may wait here for a copy, or for another thread that does.
bool mayWait(const Instruction &instruction) {
  if (const auto *call = llvm::dyn_cast<CallInst>(&instruction))
    return (call->isConvergent() || call->mayHaveSideEffects()) && !isCopy(*call) &&
           !call->isInlineAsm();
  const auto *load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  return load && !load->isSimple();
}

bool mayMeetOthers(const BasicBlock *block) {
  return llvm::any_of(*block, [](const Instruction &each) {
    llvm::StringRef name = placeholderName(each);
    return programCallee(each) || (!name.empty() && !name.starts_with(copyPlaceholders));
  });
}

/// Without either end, unless a loop leads back to `fork`. Empty if they are too many.
Blocks blocksBetween(BasicBlock *fork, BasicBlock *join) {
  Blocks blocks(llvm::from_range, llvm::successors(fork));
  for (size_t next = 0; next < blocks.size(); ++next) {
    if (next == farthestMove)
      return {};
    if (blocks[next] != join)
      blocks.insert_range(llvm::successors(blocks[next]));
  }
  blocks.remove(join);
  return blocks;
}

/// Lanes often join at the head of the loop that waits for the copy.
void addPreheaders(llvm::Function &function) {
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  for (llvm::Loop *loop : loops.getLoopsInPreorder())
    if (!loop->getLoopPreheader())
      llvm::InsertPreheaderForLoop(loop, &dominators, &loops, nullptr, false);
}

class Mover {
public:
  Mover(const Job &job, llvm::Function &function)
      : dominators(function), loops(dominators), postDominators(function),
        uniformity(job, function), isReducible(backend::isReducible(function, loops)) {}

  /// Gives those that have stayed.
  llvm::SmallVector<CallInst *> moveAll(llvm::ArrayRef<CallInst *> copies) const {
    llvm::SmallVector<CallInst *> stuck;
    for (CallInst *copy : llvm::reverse(copies)) // so that they keep their order
      if (!move(*copy))
        stuck.push_back(copy);
    return llvm::to_vector(llvm::reverse(stuck));
  }

  /// For each copy that it can, plans the nearest branch that keeps lanes of the warp away.
  std::vector<SchedulePlan> planBranches(llvm::ArrayRef<CallInst *> copies) const {
    std::vector<SchedulePlan> plans;
    llvm::DenseMap<const BasicBlock *, size_t> planOf;
    for (CallInst *copy : copies) {
      BasicBlock *fork = canMove(*copy) ? findFork(copy->getParent()) : nullptr;
      if (!fork || planOf.contains(fork))
        continue;
      Blocks blocks = blocksBetween(fork, joinOf(fork));
      if (blocks.empty() || llvm::any_of(blocks, [&](const BasicBlock *block) {
            return planOf.contains(block) || mayMeetOthers(block) ||
                   !dominators.properlyDominates(fork, block);
          }))
        continue;
      planOf[fork] = plans.size();
      plans.push_back({.start = fork->getTerminator(), .end = joinOf(fork)});
      for (BasicBlock *block : blocks) {
        planOf[block] = planOf.lookup(fork);
        if (beginsWait(block))
          plans.back().resumePoints.push_back(block);
      }
    }
    // The last copy of each block ends a piece. From here on the analyses are stale.
    for (CallInst *copy : llvm::reverse(copies))
      if (auto found = planOf.find(copy->getParent()); found != planOf.end()) {
        SchedulePlan &plan = plans[found->second];
        if (plan.start->getParent() != copy->getParent())
          plan.resumePoints.push_back(llvm::SplitBlock(copy->getParent(), copy->getNextNode()));
        planOf.erase(found);
      }
    return plans;
  }

private:
  bool move(CallInst &copy) const {
    BasicBlock *join = canMove(copy) ? findJoin(copy) : nullptr;
    if (!join)
      return false;
    for (llvm::Use &operand : copy.args()) {
      llvm::SSAUpdater updater;
      updater.Initialize(operand->getType(), "");
      updater.AddAvailableValue(dominatorOf(join),
                                llvm::Constant::getNullValue(operand->getType()));
      updater.AddAvailableValue(copy.getParent(), operand);
      operand.set(updater.GetValueInMiddleOfBlock(join));
    }
    copy.moveBefore(join->getFirstInsertionPt());
    return true;
  }

  bool canMove(const CallInst &copy) const {
    return isReducible && dominators.isReachableFromEntry(copy.getParent());
  }
  BasicBlock *dominatorOf(BasicBlock *block) const {
    const llvm::DomTreeNode *node = dominators[block]->getIDom();
    return node ? node->getBlock() : nullptr;
  }
  BasicBlock *joinOf(BasicBlock *fork) const { return postDominators[fork]->getIDom()->getBlock(); }

  bool beginsWait(const BasicBlock *header) const {
    auto polls = [](const Instruction &each) { return mayWait(each) || each.isAtomic(); };
    return loops.isLoopHeader(header) &&
           llvm::any_of(loops.getLoopFor(header)->blocks(),
                        [&](const BasicBlock *block) { return llvm::any_of(*block, polls); });
  }

  BasicBlock *findFork(BasicBlock *home) const {
    BasicBlock *fork = dominatorOf(home);
    for (size_t steps = 0; fork && steps < farthestMove; ++steps, fork = dominatorOf(fork))
      if (uniformity.ofBranch(*fork) == UniformIn::None && joinOf(fork) &&
          !dominators.dominates(joinOf(fork), home))
        return fork;
    return nullptr;
  }

  /// Whether the lanes that pass `home` by come to `join` without waiting, perhaps for its copy.
  bool othersComeSoon(BasicBlock *fork, BasicBlock *home, BasicBlock *join) const {
    Blocks blocks = blocksBetween(fork, join);
    return !blocks.empty() && llvm::none_of(blocks, [&](const BasicBlock *block) {
      return !dominators.dominates(block, home) && (mayMeetOthers(block) || beginsWait(block));
    });
  }

  /// The last block at which more lanes come, and which follows with no loop or wait between.
  BasicBlock *findJoin(CallInst &copy) const {
    BasicBlock *home = copy.getParent(), *join = nullptr;
    if (std::any_of(copy.getIterator(), home->end(), mayWait))
      return nullptr;
    const llvm::Loop *loop = loops.getLoopFor(home);
    Blocks reached(llvm::from_range, llvm::successors(home));
    for (const llvm::DomTreeNode *node = postDominators[home]->getIDom(); node && node->getBlock();
         node = node->getIDom()) {
      BasicBlock *goal = node->getBlock();
      for (size_t next = 0; next < reached.size(); ++next) {
        BasicBlock *block = reached[next];
        if (next == farthestMove || loops.getLoopFor(block) != loop || loops.isLoopHeader(block) ||
            (block != goal && llvm::any_of(*block, mayWait)))
          return join;
        if (block != goal)
          reached.insert_range(llvm::successors(block));
      }
      BasicBlock *fork = dominatorOf(goal);
      if (!dominators.properlyDominates(fork, home))
        continue;
      if (!othersComeSoon(fork, home, goal))
        return join;
      if (uniformity.splitsWave(*fork))
        join = goal;
    }
    return join;
  }

  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::PostDominatorTree postDominators;
  Uniformity uniformity;
  bool isReducible;
};

void expand(Job &job, CallInst &copy) {
  Value *to = copy.getArgOperand(0), *from = copy.getArgOperand(1), *size = copy.getArgOperand(2);
  auto isShared = [](const Value *pointer) {
    return pointer->getType()->getPointerAddressSpace() == SharedSpace;
  };
  llvm::IRBuilder<> ir(&copy);
  job.devlib.call(ir,
                  !isShared(to)    ? "ptx_bulk_store"
                  : isShared(from) ? "ptx_bulk_move"
                                   : "ptx_bulk_load",
                  {to, from, size});
  if (copy.arg_size() > 3) {
    Instruction *end = llvm::SplitBlockAndInsertIfThen(ir.CreateIsNotNull(size), &copy, false);
    ir.SetInsertPoint(end->getParent());
    end->eraseFromParent();
    mbarrier::completeTransaction(ir, copy.getArgOperand(3), size);
    ir.CreateBr(copy.getParent());
  }
  copy.eraseFromParent();
}

} // namespace

void shareBulkCopies(Job &job) {
  llvm::MapVector<llvm::Function *, llvm::SmallVector<CallInst *>> byFunction;
  for (CallInst *copy : placeholderCalls(job.module, bulkCopyName))
    byFunction[copy->getFunction()].push_back(copy);
  for (const auto &[function, copies] : byFunction) {
    addPreheaders(*function);
    Mover mover(job, *function);
    llvm::SmallVector<CallInst *> stuck = mover.moveAll(copies);
    if (std::vector<SchedulePlan> plans = mover.planBranches(stuck); !plans.empty()) {
      for (const SchedulePlan &plan : plans)
        buildScheduler(job, plan);
      Mover(job, *function).moveAll(stuck);
    }
    for (CallInst *copy : copies)
      expand(job, *copy);
  }
  for (CallInst *wait : placeholderCalls(job.module, bulkWaitName))
    wait->eraseFromParent();
  eraseUnusedPlaceholders(job.module);
}

} // namespace backend
