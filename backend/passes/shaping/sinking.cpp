// Moves arithmetic down to the block that needs it, where that does not cost registers. LLVM's own
// sinking, which we turn off, does not count them. It takes a running sum past every branch to its
// last reader, while the loads of its terms must stay, and so all those are alive at once:
//
//     s += tile[0]; if (p) ...          a = tile[0]; if (p) ...
//     s += tile[1]; if (q) ...          b = tile[1]; if (q) ...
//     out = s                           out = s + a + b
#include "backend/core/utilities.h"
#include "backend/passes/passes.h"

#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

namespace backend {

using namespace llvm;

namespace {

/// How many more words may leave a block so that work is done only in an arm of its branch.
constexpr int64_t spareWords = 8;

bool mayMove(const Instruction &instruction) {
  if (const auto *call = dyn_cast<CallInst>(&instruction))
    return isa<IntrinsicInst>(call) && call->doesNotAccessMemory() && !call->isConvergent() &&
           !call->mayHaveSideEffects();
  if (const auto *load = dyn_cast<LoadInst>(&instruction))
    return load->isSimple() && (load->getPointerAddressSpace() == ConstantSpace ||
                                load->hasMetadata(LLVMContext::MD_invariant_load));
  return !isa<PHINode, AllocaInst>(instruction) && !instruction.mayReadOrWriteMemory();
}

int64_t wordsOf(const Instruction &value) {
  return divideCeilSigned<int64_t>(value.getDataLayout().getTypeStoreSize(value.getType()), 4);
}

/// Instructions of one block that feed each other, and so move together or not at all.
struct Group {
  SmallVector<Instruction *> members; // the last first
  SmallPtrSet<const Instruction *, 4> inputs;
  int64_t addedWords = 0; // alive at the end of the block, if the group moves
  bool entersArms = true;
};

class Sinker {
public:
  explicit Sinker(Function &function) : dominators(function), loops(dominators) {
    append_range(order, ReversePostOrderTraversal(&function));
    for (const BasicBlock *block : order)
      positions.try_emplace(block, positions.size());
  }

  void run() {
    for (BasicBlock *block : reverse(order)) {
      int64_t spare = spareWords;
      for (const Group &group : groupsOf(*block))
        if (group.addedWords <= 0 || (group.entersArms && group.addedWords <= spare)) {
          spare -= std::max<int64_t>(group.addedWords, 0);
          sink(group);
        }
    }
  }

private:
  /// The last block of the same loop that comes before all readers, or null if that is its own.
  BasicBlock *goalOf(Instruction &instruction) const {
    BasicBlock *home = instruction.getParent(), *goal = nullptr;
    for (const Use &use : instruction.uses()) {
      BasicBlock *reader = goals.lookup(cast<Instruction>(use.getUser()));
      if (!reader)
        reader = siteOf(use)->getParent();
      if (reader == home || !positions.contains(reader))
        return nullptr;
      goal = goal ? dominators.findNearestCommonDominator(goal, reader) : reader;
    }
    while (goal && loops.getLoopFor(goal) != loops.getLoopFor(home))
      goal = dominators[goal]->getIDom()->getBlock();
    return goal == home ? nullptr : goal;
  }

  /// An estimate, by the order of the blocks.
  bool isAliveAnyway(const Instruction &value, const BasicBlock *block) {
    auto [last, isNew] = lastReads.try_emplace(&value);
    if (isNew)
      for (const Use &use : value.uses())
        last->second = std::max(last->second, positions.lookup(siteOf(use)->getParent()));
    const Loop *loop = loops.getLoopFor(block);
    return last->second >= positions.lookup(block) || (loop && !loop->contains(&value));
  }

  std::vector<Group> groupsOf(BasicBlock &block) {
    goals.clear();
    for (Instruction &instruction : reverse(block))
      if (BasicBlock *goal = mayMove(instruction) ? goalOf(instruction) : nullptr)
        goals[&instruction] = goal;
    auto indexOf = [&](Instruction *member) { return goals.find(member) - goals.begin(); };

    IntEqClasses classes(goals.size());
    for (Instruction *member : goals.keys())
      for (Value *operand : member->operand_values())
        if (auto *input = dyn_cast<Instruction>(operand); input && goals.contains(input))
          classes.join(indexOf(member), indexOf(input));
    classes.compress();

    std::vector<Group> groups(classes.getNumClasses());
    for (auto [member, goal] : goals)
      add(*member, goal, groups[classes[indexOf(member)]]);
    return groups;
  }

  void add(Instruction &member, const BasicBlock *goal, Group &group) {
    group.members.push_back(&member);
    group.entersArms &= goal->getSinglePredecessor() == member.getParent();
    auto moves = [&](Value *value) { return goals.contains(cast<Instruction>(value)); };
    if (!all_of(member.users(), moves))
      group.addedWords -= wordsOf(member);
    for (Value *operand : member.operand_values())
      if (auto *input = dyn_cast<Instruction>(operand); input && !moves(input) &&
                                                        !isAliveAnyway(*input, goal) &&
                                                        group.inputs.insert(input).second)
        group.addedWords += wordsOf(*input);
  }

  void sink(const Group &group) {
    for (Instruction *member : group.members)
      member->moveBefore(goals[member]->getFirstInsertionPt());
  }

  DominatorTree dominators;
  LoopInfo loops;
  SmallVector<BasicBlock *> order;
  DenseMap<const BasicBlock *, unsigned> positions;
  DenseMap<const Instruction *, unsigned> lastReads;
  MapVector<Instruction *, BasicBlock *> goals; // of the block in hand
};

} // namespace

void sinkArithmetic(Job &job) {
  if (job.options.optimizationLevel < 2)
    return;
  for (Function &function : job.module)
    if (function.size() > 1)
      Sinker(function).run();
}

} // namespace backend
