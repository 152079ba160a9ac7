// A cut costs a test in every sweep, so a collective is cut only where its members may be apart.
// They come apart at a branch that has a cut on one side, and they are together again after an
// operation that all of them must reach at one instruction.
#include "backend/passes/progress/plan.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/CFG.h>

namespace backend {

using namespace llvm;

namespace {

/// How far the lanes of a wave may have drifted. Each level includes those before it.
enum class Drift : uint8_t {
  None,
  Warps,  // the two warps of a wave64 are at different places
  Lanes,  // so are the lanes of a warp
  Offset, // and they may meet at different collectives
};

class Cuts {
public:
  Cuts(Planner &planner, SchedulePlan &plan)
      : planner(planner), plan(plan), waveIsWarp(planner.target.waveSize == warpSize) {
    for (const Conflict &conflict : planner.conflicts) {
      splitsBarriers = splitsBarriers || conflict.kind == Conflict::SplitBarrier;
      if (conflict.kind != Conflict::Wait)
        offsetBranches.insert(conflict.branch);
    }
  }

  void choose() {
    BasicBlock *first = plan.start->getParent();
    spread(first, planner.isNested ? Drift::Offset : Drift::None);
    while (!pending.empty()) {
      BasicBlock *block = pending.pop_back_val();
      Drift drift = drifts[block];
      for (const Event &event : planner.lockstep.eventsOf(block))
        drift = after(event, drift);
      spread(block, drift);
    }
    for (BasicBlock *block : planner.lockstep.order()) {
      if (!drifts.contains(block))
        continue;
      Drift drift = drifts[block];
      for (const Event &event : planner.lockstep.eventsOf(block)) {
        addCut(event, drift);
        drift = after(event, drift);
      }
    }
  }

private:
  void spread(BasicBlock *block, Drift drift) {
    drift = std::max(drift, causedBy(*block));
    for (BasicBlock *next : successors(block)) {
      if (next == plan.end)
        continue;
      auto [known, isNew] = drifts.try_emplace(next, drift);
      if (isNew || known->second < drift) {
        known->second = drift;
        pending.insert(next);
      }
    }
  }

  Drift causedBy(const BasicBlock &branch) const {
    const Uniformity *uniformity = planner.uniformity;
    if (succ_size(&branch) < 2 || (uniformity && !uniformity->splitsWave(branch)))
      return Drift::None;
    Divergence divergence = planner.lockstep.divergenceAt(branch);
    if (!divergence.effects.needsOthers() && !divergence.leaks)
      return Drift::None;
    if (uniformity && uniformity->ofBranch(branch) == UniformIn::Warp)
      return Drift::Warps;
    return !uniformity || offsetBranches.contains(&branch) ? Drift::Offset : Drift::Lanes;
  }

  bool barriersMayMeet() const { return splitsBarriers || !planner.uniformity; }

  Drift after(const Event &event, Drift drift) const {
    if (planner.isNested && event.isForeign && event.needsOthers())
      return Drift::Offset;
    if (event.isBarrier() && !barriersMayMeet())
      return Drift::None;
    if (event.isAligned() || (event.hasFullMask && drift != Drift::Offset))
      return waveIsWarp ? Drift::None : std::min(drift, Drift::Warps);
    return drift;
  }

  void addCut(const Event &event, Drift drift) {
    if (event.waits && !event.isForeign) {
      plan.resumePoints.push_back(event.instruction->getParent());
      return;
    }
    bool needsWave = event.hasBarrier() || event.waits;
    if (!event.needsOthers() || drift < (needsWave ? Drift::Warps : Drift::Lanes))
      return;
    if (event.isForeign) {
      planner.splitsCall = true;
      return;
    }
    bool mayMeetOthers =
        event.isBarrier() ? barriersMayMeet() : event.masked().any() && drift == Drift::Offset;
    plan.rendezvous.push_back({cast<CallInst>(event.instruction), mayMeetOthers});
  }

  Planner &planner;
  SchedulePlan &plan;
  bool waveIsWarp;
  bool splitsBarriers = false;
  DenseSet<const BasicBlock *> offsetBranches;
  DenseMap<const BasicBlock *, Drift> drifts; // at the start of each block of the part
  SetVector<BasicBlock *> pending;
};

/// The blocks between the end of `branch` and `join`, if every way passes equally many barriers.
std::optional<SmallVector<const BasicBlock *>>
balancedBlocks(const Planner &planner, const BasicBlock *branch, const BasicBlock *join) {
  SmallVector<const BasicBlock *> blocks = {branch};
  DenseMap<const BasicBlock *, unsigned> barriersBefore;
  for (size_t index = 0; index < blocks.size(); ++index) {
    const BasicBlock *block = blocks[index];
    unsigned barriers = barriersBefore.lookup(block);
    for (const Event &event : index == 0 ? ArrayRef<Event>() : planner.lockstep.eventsOf(block)) {
      if (event.waits || event.has(Collective::Barrier) || (event.isForeign && event.needsOthers()))
        return std::nullopt;
      barriers += event.isBarrier();
    }
    for (const BasicBlock *next : successors(block)) {
      bool isInside = next != branch && planner.dominators.dominates(branch, next);
      if (next == join ? planner.lockstep.loopRepeatedBy(block, next) != nullptr : !isInside)
        return std::nullopt;
      auto [known, isNew] = barriersBefore.try_emplace(next, barriers);
      if (known->second != barriers)
        return std::nullopt;
      if (isNew && next != join)
        blocks.push_back(next);
    }
  }
  return blocks;
}

} // namespace

std::optional<std::vector<SchedulePlan>> Planner::planLocally() {
  if (!uniformity || any_of(conflicts, [](const Conflict &conflict) {
        return conflict.kind != Conflict::SplitBarrier;
      }))
    return std::nullopt;
  PostDominatorTree postDominators(function);
  DenseSet<const BasicBlock *> covered;
  std::vector<SchedulePlan> plans;

  auto tryFrom = [&](BasicBlock *branch, const BasicBlock *conflict) {
    BasicBlock *join = postDominators.getNode(branch)->getIDom()->getBlock();
    auto blocks = join ? balancedBlocks(*this, branch, join) : std::nullopt;
    if (!blocks || !is_contained(*blocks, conflict) ||
        any_of(*blocks, [&](const BasicBlock *block) { return covered.contains(block); }))
      return;
    covered.insert_range(*blocks);
    Cuts(*this, plans.emplace_back(SchedulePlan{branch->getTerminator(), join})).choose();
  };
  for (const Conflict &conflict : conflicts) {
    // The first test of `a && b` may be the same for all, and so be no conflict itself.
    constexpr unsigned maxTests = 4;
    const DomTreeNode *node = dominators.getNode(conflict.branch);
    for (unsigned tests = 0; !covered.contains(conflict.branch); ++tests) {
      if (!node || tests == maxTests)
        return std::nullopt;
      tryFrom(node->getBlock(), conflict.branch);
      node = node->getIDom();
    }
  }
  return plans;
}

SchedulePlan Planner::planWhole(BasicBlock *exit) {
  SchedulePlan plan = {function.getEntryBlock().getTerminator(), exit};
  Cuts(*this, plan).choose();
  return plan;
}

} // namespace backend
