// A branch that parts a wave holds up one side while the other runs. That is harmless unless the
// side that runs needs the side that is held up:
//
//   if (c) shfl.sync; else shfl.sync;        the two shuffles are one meeting
//   if (c) shfl.sync;  shfl.sync;            so may these be
//   if (c) while (!flag); else flag = 1;     one side waits for the other
//
// For each such branch we walk forward from each side, and collect what it can do next. A walk ends
// where that side needs the other one in its turn. So in
//
//   if (c) shfl.sync;  bar.sync;  shfl.sync;
//
// the shuffles cannot meet: were `c` to part a warp, it would deadlock on NVIDIA too.
#include "backend/passes/progress/conflicts.h"

#include <fmt/format.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/PatternMatch.h>

#include <optional>

namespace backend {

using namespace llvm;

namespace {

struct Sighting {
  const Event *event;
  /// The outermost loop around the branch in which the side has begun a new iteration by then.
  const Loop *repeated;
  /// Lockstep may run it while the other side is held up.
  bool isApart;
};

using Side = SmallVector<Sighting>;
using Stop = function_ref<bool(const Event &)>;

/// What lies ahead of each block, and behind it. `isBarrier` says which events count as barriers.
class Outlook {
public:
  Outlook(const Lockstep &lockstep, Stop isBarrier) {
    SmallVector<const BasicBlock *> barriers, waits, returns, writes;
    for (const BasicBlock *block : lockstep.order()) {
      if (isa<ReturnInst>(block->getTerminator()))
        returns.push_back(block);
      for (const Event &event : lockstep.eventsOf(block)) {
        if (isBarrier(event))
          barriers.push_back(block);
        if (isBarrier(event) || event.waits)
          waits.push_back(block);
        if (event.writes)
          writes.push_back(block);
      }
    }
    beforeBarrier = blocksLeadingTo(barriers);
    beforeWait = blocksLeadingTo(waits);
    // What is written before a trap is lost with the launch.
    BlockSet beforeReturn = blocksLeadingTo(returns);
    erase_if(writes, [&](const BasicBlock *block) { return !beforeReturn.contains(block); });
    beforeWrite = blocksLeadingTo(writes);
    while (!writes.empty())
      if (const BasicBlock *block = writes.pop_back_val(); afterWrite.insert(block).second)
        append_range(writes, successors(block));
  }

  bool leadsToBarrier(const BasicBlock *block) const { return beforeBarrier.contains(block); }

  bool onlyWritesAndExits(const BasicBlock *block) const {
    return beforeWrite.contains(block) && !leadsToBarrier(block);
  }

  /// Whether lanes that may have written leave here, while others go on to wait.
  bool letsWritersLeave(const BasicBlock *block) const {
    auto waits = [&](const BasicBlock *next) { return beforeWait.contains(next); };
    return afterWrite.contains(block) && any_of(successors(block), waits) &&
           !all_of(successors(block), waits);
  }

private:
  BlockSet beforeBarrier, beforeWait, beforeWrite, afterWrite;
};

/// Why two sightings conflict, in words for the user. Nothing if they do not.
using Reason = std::optional<std::string>;

class BranchAnalysis {
public:
  BranchAnalysis(const Target &target, const Lockstep &lockstep, const DominatorTree &dominators,
                 BasicBlock &branch, const Divergence &divergence)
      : lockstep(lockstep), dominators(dominators), branch(branch), divergence(divergence),
        waveIsWarp(target.waveSize == warpSize) {}

  std::optional<Conflict> findMeeting() const {
    std::vector<Side> sides = walk([](const Event &event) { return event.needsWholeWarp(); });
    for (Side &side : sides)
      erase_if(side, [&](const Sighting &sighting) {
        return sighting.event->masked().none() || hasMaskOfOneSide(*sighting.event);
      });
    return findPair(Conflict::Meeting, sides, sides, [&](const Sighting &a, const Sighting &b) {
      KindSet common = a.event->masked() & b.event->masked();
      if (common.none() || !areDifferentMoments(a, b) || haveDifferentMasks(*a.event, *b.event))
        return Reason();
      unsigned kind = countr_zero(common.to_ulong());
      return Reason(fmt::format("lanes of a warp may meet at '{}' from different places",
                                Collective::spelling(static_cast<Collective::Kind>(kind)).str()));
    });
  }

  std::optional<Conflict> findSplitBarrier() const {
    std::vector<Side> sides = walkToBarriers();
    return findPair(
        Conflict::SplitBarrier, sides, sides, [&](const Sighting &a, const Sighting &b) {
          bool isUnaligned = a.event->has(Collective::Barrier) || b.event->has(Collective::Barrier);
          if (!areDifferentMoments(a, b) || (waveIsWarp && !isUnaligned))
            return Reason();
          return Reason(fmt::format("{} may reach different barriers",
                                    waveIsWarp ? "lanes of a warp" : "the two warps of a wave"));
        });
  }

  /// A barrier counts as a wait, since a thread of another wave may be in a loop before it.
  std::optional<Conflict> findWait() const {
    // A side gets past a collective once the other side has exited.
    std::vector<Side> waiters = walk([&](const Event &event) { return provesNoSplit(event); });
    for (Side &side : waiters)
      erase_if(side, [&](const Sighting &sighting) {
        const Event &event = *sighting.event;
        bool waits = event.waits || (event.hasBarrier() && !provesNoSplit(event));
        return !waits || !(sighting.isApart || divergence.leaks);
      });
    std::vector<Side> writers = walk([&](const Event &event) { return needsWholeWave(event); });
    for (Side &side : writers)
      erase_if(side, [&](const Sighting &sighting) {
        return !sighting.event->writes || provesNoSplit(*sighting.event);
      });
    return findPair(Conflict::Wait, waiters, writers, [&](const Sighting &, const Sighting &) {
      return Reason("a thread may wait for memory that another thread of its wave writes");
    });
  }

  /// A barrier waits for threads to exit, so it shows what they stored last.
  std::optional<Conflict> findLastWrites(const Outlook &outlook) const {
    return findExits(
        outlook, [&](const Event &event) { return event.hasBarrier() && !provesNoSplit(event); });
  }

  /// So does `bar.warp.sync`, for the lanes of its mask.
  std::optional<Conflict> findLastWritesInWarp(const Outlook &outlook) const {
    auto waitsForExits = [&](const Event &event) {
      return event.has(Collective::WarpSync) && !hasMaskOfOneSide(event);
    };
    if (std::optional<Conflict> conflict = findExits(outlook, waitsForExits))
      return conflict;
    // Lanes with a collective ahead cannot run first, yet they may exit without reaching it.
    for (const BasicBlock *waiter : successors(&branch)) {
      uint64_t awaited = 0;
      for (const Sighting &sighting : walkFrom(waiter, std::mem_fn(&Event::needsWholeWarp)))
        if (waitsForExits(*sighting.event) && (sighting.isApart || divergence.leaks))
          awaited |= possibleLanes(*sighting.event);
      if (awaited != 0 && any_of(successors(&branch), [&](const BasicBlock *other) {
            return other != waiter && mayWriteAndExit(other, awaited);
          }))
        return Conflict{Conflict::Wait, &branch, false, lastWritesReason};
    }
    return std::nullopt;
  }

private:
  static constexpr const char *lastWritesReason =
      "threads may write to memory and exit while others wait at a barrier";

  static uint64_t possibleLanes(const Event &event) {
    const auto *mask =
        event.masked().any() ? dyn_cast_or_null<ConstantInt>(maskOf(event)) : nullptr;
    return mask ? mask->getZExtValue() : ~uint64_t{0};
  }

  /// Whether one of these lanes can do so without needing the rest of its warp.
  bool mayWriteAndExit(const BasicBlock *first, uint64_t lanes) const {
    auto stops = [&](const Event &event) {
      return event.needsWholeWarp() || (possibleLanes(event) & lanes) == 0;
    };
    SetVector<PointerIntPair<const BasicBlock *, 1, bool>> visits; // with any write so far
    visits.insert({first, false});
    for (size_t next = 0; next < visits.size();) { // which grows meanwhile
      auto [block, hasWritten] = visits[next++];
      ArrayRef<Event> events = lockstep.eventsOf(block);
      if (any_of(events, stops))
        continue;
      hasWritten = hasWritten || any_of(events, std::mem_fn(&Event::writes));
      if (hasWritten && isa<ReturnInst>(block->getTerminator()))
        return true;
      for (const BasicBlock *successor : successors(block))
        visits.insert({successor, hasWritten});
    }
    return false;
  }

  std::optional<Conflict> findExits(const Outlook &outlook, Stop waitsForExits) const {
    SetVector<BasicBlock *> firsts(succ_begin(&branch), succ_end(&branch));
    std::vector<ExitEdge> exits;
    for (BasicBlock *first : firsts) {
      std::vector<ExitEdge> own = exitsFrom(first, outlook);
      if (!own.empty() && any_of(firsts, [&](const BasicBlock *other) {
            return other != first && mayReach(other, waitsForExits);
          }))
        append_range(exits, own);
    }
    if (exits.empty())
      return std::nullopt;
    return Conflict{Conflict::Wait, &branch, false, lastWritesReason, std::move(exits)};
  }

  bool provesNoSplit(const Event &event) const { return waveIsWarp && event.isAligned(); }
  bool endsBarrierWalk(const Event &event) const {
    return event.isBarrier() || provesNoSplit(event);
  }
  bool needsWholeWave(const Event &event) const {
    return waveIsWarp ? event.needsWholeWarp() : event.isBarrier();
  }

  bool mayReach(const BasicBlock *first, Stop isSought) const {
    return any_of(walkFrom(first, [&](const Event &event) { return endsBarrierWalk(event); }),
                  [&](const Sighting &sighting) { return isSought(*sighting.event); });
  }

  /// The ways out that a side can take before it meets a barrier or the other side.
  std::vector<ExitEdge> exitsFrom(BasicBlock *first, const Outlook &outlook) const {
    std::vector<ExitEdge> exits;
    SetVector<BasicBlock *> visits;
    auto follow = [&](BasicBlock *from, BasicBlock *to) {
      if (outlook.onlyWritesAndExits(to))
        exits.push_back({from, to});
      else if (outlook.leadsToBarrier(to) && divergence.blocks.contains(to) &&
               none_of(lockstep.eventsOf(to), [&](const Event &e) { return endsBarrierWalk(e); }))
        visits.insert(to);
    };
    follow(&branch, first);
    for (size_t next = 0; next < visits.size();) { // which grows meanwhile
      BasicBlock *block = visits[next++];
      // A call that may hold the last barrier: the block's end is no way out of its own.
      if (any_of(successors(block), [&](BasicBlock *to) { return outlook.leadsToBarrier(to); }))
        for (BasicBlock *successor : successors(block))
          follow(block, successor);
    }
    return exits;
  }

  std::vector<Side> walkToBarriers() const {
    std::vector<Side> sides = walk([&](const Event &event) { return endsBarrierWalk(event); });
    for (Side &side : sides)
      erase_if(side, [](const Sighting &sighting) { return !sighting.event->hasBarrier(); });
    return sides;
  }

  static bool areDifferentMoments(const Sighting &a, const Sighting &b) {
    return a.isApart && (a.event != b.event || a.repeated != b.repeated || a.event->isForeign);
  }

  static Value *maskOf(const Event &event) {
    return event.isForeign ? nullptr : Collective::match(*event.instruction)->mask();
  }

  static bool haveDifferentMasks(const Event &a, const Event &b) {
    Value *first = maskOf(a);
    Value *second = maskOf(b);
    return isa_and_nonnull<Constant>(first) && isa_and_nonnull<Constant>(second) && first != second;
  }

  /// Whether the mask lies within an `activemask` that was read after the branch.
  bool hasMaskOfOneSide(const Event &event) const {
    return !event.isForeign && isOfOneSide(maskOf(event), *event.instruction->getParent(), 4);
  }

  bool isOfOneSide(const Value *mask, const BasicBlock &user, unsigned depth) const {
    using namespace PatternMatch;
    const Value *first = nullptr;
    const Value *second = nullptr;
    if (depth == 0)
      return false;
    if (match(mask, m_And(m_Value(first), m_Value(second))))
      return isOfOneSide(first, user, depth - 1) || isOfOneSide(second, user, depth - 1);
    std::optional<Collective> source = Collective::match(*mask);
    if (!source)
      return false;
    if (source->kind == Collective::ActiveMask)
      return source->call->getParent() == &user ||
             !dominators.dominates(source->call->getParent(), &branch);
    return source->givesMembers() && isOfOneSide(source->mask(), user, depth - 1);
  }

  /// What each side can do, up to and including the first events that `stops` is true of.
  std::vector<Side> walk(Stop stops) const {
    std::vector<Side> sides;
    for (const BasicBlock *first :
         SetVector<const BasicBlock *>(succ_begin(&branch), succ_end(&branch)))
      sides.push_back(walkFrom(first, stops));
    return sides;
  }

  Side walkFrom(const BasicBlock *first, Stop stops) const {
    SetVector<std::pair<const BasicBlock *, const Loop *>> visits;
    auto follow = [&](const BasicBlock *from, const BasicBlock *to, const Loop *repeated) {
      const Loop *loop = lockstep.loopRepeatedBy(from, to);
      if (loop && loop->contains(&branch) && (!repeated || loop->contains(repeated)))
        repeated = loop;
      if (lockstep.leadsToEvent(to))
        visits.insert({to, repeated});
    };

    Side side;
    follow(&branch, first, nullptr);
    for (size_t next = 0; next < visits.size();) { // which grows meanwhile
      auto [block, repeated] = visits[next++];
      bool isApart =
          divergence.blocks.contains(block) &&
          (!repeated || (divergence.wholeLoop && divergence.wholeLoop->contains(repeated)));
      bool isStopped = false;
      for (const Event &event : lockstep.eventsOf(block)) {
        side.push_back({&event, repeated, isApart});
        isStopped = stops(event);
        if (isStopped)
          break;
      }
      if (!isStopped)
        for (const BasicBlock *successor : successors(block))
          follow(block, successor, repeated);
    }
    return side;
  }

  /// Tries the sightings of each side against those of every other side, for a conflict.
  /// One that spans a call needs the larger remedy, so it is preferred.
  std::optional<Conflict>
  findPair(Conflict::Kind kind, ArrayRef<Side> firsts, ArrayRef<Side> seconds,
           function_ref<Reason(const Sighting &, const Sighting &)> reasonFor) const {
    std::optional<Conflict> found;
    auto isSettledBy = [&](const Sighting &a, const Sighting &b) {
      // A callee that only writes runs to its end once it is its turn.
      bool crossesCall =
          a.event->isForeign ||
          (b.event->isForeign && (kind != Conflict::Wait || isa<ReturnInst>(b.event->instruction)));
      if (found && !crossesCall)
        return false;
      if (Reason reason = reasonFor(a, b))
        found = Conflict{kind, &branch, crossesCall, std::move(*reason)};
      return found && (crossesCall ? found->crossesCall : !lockstep.hasForeignEvents());
    };
    for (size_t one = 0; one < firsts.size(); ++one)
      for (size_t other = 0; other < seconds.size(); ++other)
        for (const Sighting &a : one == other ? ArrayRef<Sighting>() : firsts[one])
          if (any_of(seconds[other], [&](const Sighting &b) { return isSettledBy(a, b); }))
            return found;
    return found;
  }

  const Lockstep &lockstep;
  const DominatorTree &dominators;
  BasicBlock &branch;
  const Divergence &divergence;
  bool waveIsWarp;
};

/// Lanes that leave a waiting loop are held up until it ends, so what is in it must stay in it.
void addWaitLoops(const Lockstep &lockstep, const BasicBlock &branch, const Loop &outermost,
                  SetVector<BasicBlock *> &fragile) {
  for (const Loop *loop = lockstep.loopOf(&branch); outermost.contains(loop);
       loop = loop->getParentLoop())
    if (any_of(lockstep.eventsOf(loop->getHeader()), std::mem_fn(&Event::waits)))
      fragile.insert_range(loop->blocks());
}

} // namespace

Findings findConflicts(const Target &target, const Effects &kernel, const Lockstep &lockstep,
                       const DominatorTree &dominators,
                       function_ref<const Uniformity &()> uniformity) {
  bool barriersMatter = kernel.hasSplittableBarrier(target);
  Findings findings;
  if (!barriersMatter && !kernel.waits && kernel.masked().none())
    return findings;

  // One wait means that all waits are cut. More of them matter only if they might span a call.
  bool seeksWaits = true;
  auto add = [&](std::optional<Conflict> conflict) {
    if (!conflict)
      return;
    bool isWait = conflict->kind == Conflict::Wait && conflict->exits.empty();
    seeksWaits = seeksWaits && (!isWait || lockstep.hasForeignEvents());
    findings.conflicts.push_back(std::move(*conflict));
  };

  Outlook outlook(lockstep, [](const Event &event) { return event.hasBarrier(); });
  // Lanes that have a collective ahead of them must not be sent on alone.
  std::optional<Outlook> inWarp;
  if (kernel.has(Collective::WarpSync))
    inWarp.emplace(lockstep, [](const Event &event) { return event.collectives.any(); });
  SetVector<BasicBlock *> &fragile = findings.fragileBranches;
  BlockSet beforeJoins; // runs while other lanes are held up, and before they wait
  for (BasicBlock *branch : lockstep.order()) {
    if (succ_size(branch) < 2)
      continue;
    if ((outlook.letsWritersLeave(branch) || (inWarp && inWarp->letsWritersLeave(branch))) &&
        (beforeJoins.contains(branch) || uniformity().splitsWave(*branch)))
      fragile.insert(branch);
    Divergence divergence = lockstep.divergenceAt(*branch);
    const Effects &apart = divergence.effects;
    bool mayMeet = apart.masked().any();
    bool maySplitBarrier = barriersMatter && apart.hasBarrier();
    bool mayWait =
        seeksWaits && kernel.waits && (apart.waits || maySplitBarrier || divergence.leaks);
    bool mayWriteAndExit = seeksWaits && barriersMatter && outlook.leadsToBarrier(branch) &&
                           (maySplitBarrier || divergence.leaks);
    bool mayLeaveWarp = seeksWaits && inWarp && inWarp->leadsToBarrier(branch) &&
                        (apart.has(Collective::WarpSync) || divergence.leaks);
    if (!(mayMeet || maySplitBarrier || mayWait || mayWriteAndExit || mayLeaveWarp) ||
        !uniformity().splitsWave(*branch))
      continue;
    BranchAnalysis analysis(target, lockstep, dominators, *branch, divergence);
    if (mayMeet && uniformity().ofBranch(*branch) == UniformIn::None)
      add(analysis.findMeeting());
    if (maySplitBarrier)
      add(analysis.findSplitBarrier());
    if (mayWait) {
      add(analysis.findWait());
      fragile.insert(branch);
      if (divergence.wholeLoop)
        addWaitLoops(lockstep, *branch, *divergence.wholeLoop, fragile);
    }
    if (mayWriteAndExit)
      add(analysis.findLastWrites(outlook));
    if (mayLeaveWarp && uniformity().ofBranch(*branch) == UniformIn::None)
      add(analysis.findLastWritesInWarp(*inWarp));
    if (divergence.leaks && !apart.hasBarrier() && !apart.waits)
      beforeJoins.insert_range(divergence.blocks);
  }
  fragile.remove_if([](const BasicBlock *block) { return succ_size(block) < 2; });
  return findings;
}

} // namespace backend
