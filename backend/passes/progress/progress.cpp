// Independent progress. NVIDIA lets a lane, or a warp, wait for another; AMD runs a wave in
// lockstep. Most kernels cannot tell the difference, and are left alone. The others are rewritten
// to run under a lane scheduler. The steps are in this folder: events, lockstep, conflicts, plan,
// scheduler and nesting.
#include "backend/core/utilities.h"
#include "backend/passes/passes.h"
#include "backend/passes/progress/branches.h"
#include "backend/passes/progress/conflicts.h"
#include "backend/passes/progress/events.h"
#include "backend/passes/progress/lockstep.h"
#include "backend/passes/progress/nesting.h"
#include "backend/passes/progress/plan.h"
#include "backend/passes/progress/scheduler.h"
#include "backend/passes/reducible.h"
#include "backend/passes/uniformity.h"
#include "backend/placeholders/collective.h"
#include "backend/placeholders/marks.h"

#include <fmt/format.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <optional>

namespace backend {

using namespace llvm;

namespace {

/// Gives the function a block that does nothing but return, and makes it the only one that does.
BasicBlock *separateExit(Function &function) {
  auto *exit = BasicBlock::Create(function.getContext(), "exit", &function);
  IRBuilder<> ir(exit);
  Type *type = function.getReturnType();
  PHINode *result = type->isVoidTy() ? nullptr : ir.CreatePHI(type, 1);
  for (BasicBlock &block : function) {
    auto *ret = dyn_cast_or_null<ReturnInst>(block.getTerminator());
    if (!ret)
      continue;
    if (result)
      result->addIncoming(ret->getReturnValue(), &block);
    ReplaceInstWithInst(ret, BranchInst::Create(exit));
  }
  ReturnInst::Create(function.getContext(), result, exit);
  return exit;
}

/// Once it had travelled through a slot, an operand would no longer be seen to be a constant.
void foldOperands(Function &function) {
  for (Instruction &instruction : instructions(function))
    if (std::optional<Collective> collective = Collective::match(instruction))
      for (Use &argument : collective->call->args())
        argument.set(folded(argument));
}

/// The analyses of one function. It is stale once the function changes.
class Study {
public:
  Study(const Job &job, const KernelEffects &effects, const ParameterUniformity &parameters,
        Function &function, bool inLockstep)
      : job(job), parameters(parameters), function(function), inLockstep(inLockstep),
        dominators(function), loops(dominators),
        events(effects.eventsOf(function, dominators, loops)), lockstep(function, loops, events),
        findings(findConflicts(job.target, effects.whole(), lockstep, dominators,
                               [&]() -> const Uniformity & { return uniformity(); })) {}

  const std::vector<Conflict> &foundConflicts() const { return findings.conflicts; }
  ArrayRef<BasicBlock *> fragileBranches() const { return findings.fragileBranches.getArrayRef(); }

  Planner planner(bool trustsUniformity) {
    return {job.target, function,           dominators,
            lockstep,   findings.conflicts, trustsUniformity ? &uniformity() : nullptr};
  }

private:
  const Uniformity &uniformity() {
    if (!knownUniformity)
      knownUniformity.emplace(job, function, inLockstep, &parameters);
    return *knownUniformity;
  }

  const Job &job;
  const ParameterUniformity &parameters;
  Function &function;
  bool inLockstep;
  DominatorTree dominators;
  LoopInfo loops;
  EventMap events;
  Lockstep lockstep;
  std::optional<Uniformity> knownUniformity;
  Findings findings;
};

class Progress {
public:
  explicit Progress(Job &job)
      : job(job), isForced(job.options.independentProgress == IndependentProgress::On) {}

  void run() {
    job.hasIndependentProgress = isForced;
    if (isForced)
      job.progressReason = "--independent-progress=on";
    // A wait is found only in a loop with one entry, and the wave will run those loops anyway.
    for (Function *function : definedFunctions(job.module))
      makeReducible(*function);
    effects.emplace(job, isForced);
    SmallVector<Function *> functions;
    for (Function &function : job.module)
      if (!function.isDeclaration() && effects->mayNeedOthers(function))
        functions.push_back(&function);
    if (functions.size() > 1)
      parameters = findParameterUniformity(job, functions);
    bool canNest = all_of(functions, [&](Function *each) { return canSuspend(job, *each); });
    for (Function *function : functions) {
      plan(*function);
      if (crossesCall && canNest)
        return nest(functions);
    }
    if (crossesCall)
      reportCrossing();
    for (const SchedulePlan &each : plans)
      buildScheduler(job, each);
  }

private:
  void plan(Function &function) {
    EliminateUnreachableBlocks(function);
    std::optional<Study> inLockstep;
    auto study = [&] { inLockstep.emplace(job, *effects, parameters, function, true); };
    study();
    if (std::vector<ExitEdge> exits = curableExits(inLockstep->foundConflicts()); !exits.empty()) {
      runExitsFirst(exits);
      study();
    }
    ArrayRef<Conflict> conflicts = inLockstep->foundConflicts();
    auto pinFragileBranches = [&] {
      for (BasicBlock *block : inLockstep->fragileBranches())
        pinBranch(*block);
    };
    if (conflicts.empty() && !isForced)
      return pinFragileBranches();
    if (!std::exchange(job.hasIndependentProgress, true))
      job.progressReason = conflicts.front().reason;
    crossesCall |= any_of(conflicts, [](const Conflict &conflict) { return conflict.crossesCall; });
    foldOperands(function);

    if (auto localPlans = inLockstep->planner(!isForced).planLocally()) {
      pinFragileBranches();
      return append_range(plans, *localPlans);
    }
    SchedulePlan whole = planWhole(function, /*isNested=*/false);
    if (!whole.rendezvous.empty() || !whole.resumePoints.empty())
      plans.push_back(std::move(whole));
  }

  /// The exits to run first, unless the whole function needs a scheduler anyway.
  std::vector<ExitEdge> curableExits(ArrayRef<Conflict> conflicts) const {
    std::vector<ExitEdge> exits;
    for (const Conflict &conflict : conflicts) {
      if (isForced || (conflict.exits.empty() && conflict.kind != Conflict::SplitBarrier))
        return {};
      append_range(exits, conflict.exits);
    }
    return exits;
  }

  SchedulePlan planWhole(Function &function, bool isNested) {
    BasicBlock *exit = separateExit(function);
    Study scheduled(job, *effects, parameters, function, /*inLockstep=*/false);
    Planner planner = scheduled.planner(/*trustsUniformity=*/!isForced && !isNested);
    planner.isNested = isNested;
    SchedulePlan whole = planner.planWhole(exit);
    crossesCall |= planner.splitsCall;
    // What such a plan leaves uncut still runs in lockstep order.
    if (planner.uniformity)
      for (BasicBlock *block : scheduled.fragileBranches())
        pinBranch(*block);
    return whole;
  }

  void nest(ArrayRef<Function *> functions) {
    plans.clear();
    SmallVector<Function *> dispatchers;
    for (Function *function : functions) {
      if (isDispatcher(*function)) {
        dispatchers.push_back(function);
        continue;
      }
      EliminateUnreachableBlocks(*function);
      foldOperands(*function);
      plans.push_back(planWhole(*function, /*isNested=*/true));
    }
    buildNestedSchedulers(job, plans, dispatchers);
  }

  void reportCrossing() const {
    std::string message = fmt::format("threads of '{}' may need each other across a call of a "
                                      "function that uses 'alloca' and cannot be inlined",
                                      job.source().name.str());
    if (isForced) {
      job.diagnostics.warning(job.source().range, std::move(message))
          .note("progress is independent only within each function");
      return;
    }
    job.diagnostics.error(job.source().range, std::move(message))
        .note(job.progressReason)
        .note("if they never do, pass --independent-progress=on or =off");
  }

  Job &job;
  bool isForced;
  bool crossesCall = false;
  std::optional<KernelEffects> effects;
  ParameterUniformity parameters;
  std::vector<SchedulePlan> plans;
};

} // namespace

void ensureProgress(Job &job) {
  if (job.options.independentProgress != IndependentProgress::Off)
    Progress(job).run();
}

} // namespace backend
