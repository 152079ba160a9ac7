// AMD has no asynchronous copy, but its loads are asynchronous until their values are used. So a
// `cp.async` in a loop loads where it stands, and stores as late as PTX allows: before the wait
// that covers it, before the loop comes to it again, or after the loop. Meanwhile the data is in
// registers.
//
//     loop:  cp.async.wait_group 1          loop:  ...
//            ...                                   mma
//            mma                                   if (pending) store data, where
//            cp.async [to], [from]                 data = load from;  where = to;  pending = true
//            cp.async.commit_group          after: if (pending) store data, where
//
// From gfx10 on a barrier waits for all loads. Where one comes between the copy and the work, the
// load is put off too, until that work begins.
#include "backend/placeholders/copies.h"
#include "backend/core/utilities.h"
#include "backend/passes/matrix/asynchronous/transfers.h"
#include "backend/passes/matrix/flow/flow.h"
#include "backend/passes/matrix/matrix_passes.h"
#include "backend/passes/uniformity.h"
#include "backend/placeholders/collective.h"
#include "backend/placeholders/marks.h"
#include "backend/placeholders/placeholder.h"
#include "backend/target/occupancy.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <set>
#include <tuple>
#include <vector>

namespace backend::matrix {

using llvm::BasicBlock;
using llvm::CallInst;
using llvm::Instruction;
using llvm::StoreInst;
using llvm::Value;
using namespace llvm::PatternMatch;

namespace {

/// What a main loop needs besides the values that live all through it: operands and addresses.
constexpr unsigned workingRegisters = 32;
/// An instruction's register field has eight bits.
constexpr unsigned mostVgprs = 256;
/// No pipeline is this deep. A copy that may be older counts as covered by every wait.
constexpr unsigned oldestGroup = 16;

/// Copies that follow each other with no work between them. All their stores precede all their
/// next loads, so that no store waits for a load that has just been issued.
struct Run {
  Instruction *start; // every way to a copy passes this in the same iteration
  llvm::SmallVector<StoreInst *> copies;
  llvm::SmallSetVector<Instruction *, 4> deadlines; // before which the stores must be made
  llvm::SmallSetVector<Instruction *, 4> firstWork; // on each way from the copies
  bool meetsBarrierFirst = false;
  bool loadsLate = false; // at `firstWork`
};

StoreInst *asCopy(Instruction &instruction) {
  return instruction.hasMetadata(asyncCopyMark) ? llvm::cast<StoreInst>(&instruction) : nullptr;
}

/// Whether the instruction takes long enough to hide the latency of a copy.
bool isWork(const Instruction &instruction) {
  const auto *load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  return load ? load->getPointerAddressSpace() == SharedSpace
              : placeholderName(instruction).starts_with(matrixPlaceholders);
}

/// Whether a copy must be complete before `instruction`, if so many commits have followed it.
bool covers(const Instruction &instruction, unsigned commits) {
  if (placeholderName(instruction) != copyWaitName)
    return programCallee(instruction);
  uint64_t allowed = llvm::cast<llvm::ConstantInt>(instruction.getOperand(0))->getZExtValue();
  return allowed == 0 || commits > allowed || commits == oldestGroup;
}

std::vector<Run> findRuns(llvm::Loop &loop, const Flow &flow) {
  std::vector<Run> runs;
  bool isOpen = false;
  llvm::LoopBlocksRPO order(&loop);
  order.perform(&flow.loops);
  for (BasicBlock *block : order) {
    for (Instruction &instruction : *block) {
      StoreInst *copy = flow.loops.getLoopFor(block) == &loop ? asCopy(instruction) : nullptr;
      if (isWork(instruction) || covers(instruction, oldestGroup))
        isOpen = false;
      auto *load = copy ? llvm::dyn_cast<llvm::LoadInst>(copy->getValueOperand()) : nullptr;
      if (!load)
        continue;
      if (!std::exchange(isOpen, true))
        runs.emplace_back().start = load;
      runs.back().start = flow.dominators.findNearestCommonDominator(runs.back().start, load);
      runs.back().copies.push_back(copy);
    }
  }
  return runs;
}

/// Follows each copy until it must be complete, and fills in the rest of `run`.
void follow(Run &run, const llvm::Loop &loop) {
  using State = std::tuple<Instruction *, unsigned, bool>; // with the commits and any work so far
  std::set<State> seen;
  llvm::SmallVector<State> waiting;
  for (StoreInst *copy : run.copies)
    waiting.emplace_back(copy, 0, false);
  run.deadlines.insert(run.start);
  while (!waiting.empty()) {
    auto [next, commits, hasWorked] = waiting.pop_back_val();
    for (; next && next != run.start; next = next->getNextNode()) {
      if (!loop.contains(next) || covers(*next, commits)) {
        run.deadlines.insert(next);
        break;
      }
      if (isWork(*next) && !std::exchange(hasWorked, true))
        run.firstWork.insert(next);
      run.meetsBarrierFirst |= !hasWorked && placeholderName(*next) == PtxBarrier::placeholder;
      if (placeholderName(*next) == copyCommitName)
        commits = std::min(commits + 1, oldestGroup);
      if (next->isTerminator())
        for (BasicBlock *block : llvm::successors(next))
          if (State state(&*block->getFirstInsertionPt(), commits, hasWorked);
              seen.insert(state).second)
            waiting.push_back(state);
    }
  }
}

unsigned wordsOf(const Value &value) {
  return value.getType()->isPointerTy()
             ? 2
             : llvm::divideCeil(value.getType()->getPrimitiveSizeInBits(), 32);
}

/// An estimate of the vector registers that are free all through the loop.
int spareRegisters(const Job &job, const llvm::Loop &loop, const Uniformity &uniformity) {
  llvm::SmallPtrSet<const Value *, 32> lasting(llvm::from_range,
                                               llvm::make_pointer_range(loop.getHeader()->phis()));
  for (const BasicBlock *block : loop.blocks())
    for (const Instruction &user : llvm::make_range(block->getFirstNonPHIIt(), block->end()))
      for (const Value *used : user.operand_values())
        if (llvm::isa<Instruction>(used) && loop.isLoopInvariant(used))
          lasting.insert(withoutBitCasts(used));
  int spare = std::min({vgprLimit(job.maxThreads() * job.lanesPerThread(), job.target), mostVgprs,
                        job.options.maxRegisters.value_or(mostVgprs)});
  for (const Value *value : lasting)
    if (uniformity.of(*value) != UniformIn::Block)
      spare -= wordsOf(*value);
  return spare - int(workingRegisters);
}

/// Looks through the choice that `wgmma` makes by its `scale-d`.
Value *firstAccumulator(CallInst &mma) {
  Value *start = withoutBitCasts(*accumulatorsOf(mma).begin());
  auto *choice = llvm::dyn_cast<llvm::SelectInst>(start);
  auto *known =
      choice ? llvm::dyn_cast<llvm::ConstantInt>(folded(choice->getCondition())) : nullptr;
  return known ? withoutBitCasts(choice->getOperand(known->isOne() ? 1 : 2)) : start;
}

/// Attention has the scores of its first product in registers besides the lasting values. If so
/// many do not fit, gives the start of the work that follows them.
Instruction *afterCrowdedWork(const Run &run, int spare) {
  if (run.firstWork.size() != 1)
    return nullptr;
  int temporaries = 0;
  llvm::DenseSet<CallInst *> fresh; // the MMAs of chains that start from constants
  Instruction *phase = nullptr;     // the first load since the last of those
  bool hasLastingWork = false;
  for (Instruction *next = run.firstWork[0]; next && !run.deadlines.contains(next);
       next = next->getNextNode()) {
    CallInst *mma = asOperation(next, mmaName);
    if (!mma) {
      phase = !phase && isWork(*next) ? next : phase;
      continue;
    }
    Value *start = firstAccumulator(*mma);
    std::optional<Result> earlier = asResult(start, mmaName);
    if (llvm::isa<llvm::Constant>(start))
      temporaries += int(resultCount(*mma));
    hasLastingWork =
        earlier ? !fresh.contains(earlier->operation) : !llvm::isa<llvm::Constant>(start);
    if (!hasLastingWork) {
      fresh.insert(mma);
      phase = nullptr;
    }
  }
  // While one is made from the other, both the scores and their weights are alive.
  return 2 * temporaries > spare && hasLastingWork ? phase : nullptr;
}

Value *sourceOf(StoreInst &copy) {
  return llvm::getLoadStorePointerOperand(copy.getValueOperand());
}

/// The condition under which all the copies read their sources, if otherwise all write zeros.
Value *commonCondition(llvm::ArrayRef<StoreInst *> copies) {
  const Value *zeros = copies[0]->getModule()->getNamedGlobal(paddingName);
  Instruction *common = nullptr;
  for (StoreInst *copy : copies) {
    Instruction *condition = nullptr;
    if (!zeros ||
        !match(sourceOf(*copy), m_Select(m_Instruction(condition), m_Value(), m_Specific(zeros))) ||
        !llvm::isa<llvm::ICmpInst>(condition) || (common && !common->isIdenticalTo(condition)))
      return nullptr;
    common = condition;
  }
  return common;
}

/// Keeps what is in flight in slots of the frame, which become registers at the end.
class Deferrer {
public:
  Deferrer(const Job &job, llvm::Function &function, const Flow &flow)
      : job(job), function(function), flow(flow), ir(function.getContext()) {}

  void defer(const Run &run) {
    // The copies of one basic block are made together or not at all.
    llvm::MapVector<BasicBlock *, llvm::SmallVector<StoreInst *>> byBlock;
    for (StoreInst *copy : run.copies)
      byBlock[copy->getParent()].push_back(copy);
    for (const auto &[block, copies] : byBlock) {
      Batch batch = record(*flow.loops.getLoopFor(block), copies);
      if (run.loadsLate)
        for (Instruction *point : llvm::concat<Instruction *const>(run.firstWork, run.deadlines))
          loads.emplace_back(point, batch);
      else
        loads.emplace_back(copies.back(), batch);
      for (Instruction *deadline : run.deadlines)
        stores.emplace_back(deadline, batch);
    }
    llvm::append_range(replaced, run.copies);
  }

  /// Changes the control flow, so it comes after all runs have been found.
  void finish() {
    for (const auto &[point, batch] : loads)
      loadBefore(*point, batch);
    for (const auto &[deadline, batch] : stores)
      storeBefore(*deadline, batch);
    for (StoreInst *store : replaced) {
      Value *load = store->getValueOperand();
      store->eraseFromParent();
      llvm::RecursivelyDeleteTriviallyDeadInstructions(load);
    }
    llvm::DominatorTree dominators(function);
    llvm::PromoteMemToReg(slots, dominators);
  }

private:
  struct HeldAddress {
    llvm::SmallVector<llvm::AllocaInst *, 2> parts;
    int64_t offset;
  };
  struct Pending {
    HeldAddress from, to;
    llvm::AllocaInst *data;
    llvm::Align alignment;
  };
  struct Batch {
    llvm::AllocaInst *mustLoad, *mustStore;
    llvm::AllocaInst *mustClear; // or null
    llvm::SmallVector<Pending> copies;
  };

  /// Notes in new slots what the copies are to do, where the last of them stands.
  Batch record(const llvm::Loop &loop, llvm::ArrayRef<StoreInst *> copies) {
    ir.SetInsertPoint(copies.back());
    // One branch costs less than a choice of each address.
    Value *condition = commonCondition(copies);
    Value *reads = condition ? condition : ir.getTrue();
    Batch batch = {hold(reads), hold(reads), condition ? hold(ir.CreateNot(reads)) : nullptr, {}};
    llvm::SmallVector<Transfer> transfers;
    for (StoreInst *copy : copies) {
      Value *source = sourceOf(*copy);
      if (condition)
        source = llvm::cast<llvm::SelectInst>(source)->getTrueValue();
      transfers.push_back({splitAddress(source, loop),
                           splitAddress(copy->getPointerOperand(), loop),
                           copy->getValueOperand()->getType(), copy->getAlign()});
    }
    shareFixedSources(transfers);
    if (job.options.launch.hasOneWarpPerWave)
      shareWithTwins(job, ir, loop, flow, transfers);
    llvm::SmallDenseMap<Value *, llvm::AllocaInst *> sources, destinations;
    auto holdParts = [&](const Address &address, auto &known) {
      HeldAddress held = {{}, address.offset};
      for (Value *part : {address.fixed, address.changing})
        if (part)
          held.parts.push_back(known[part] ? known[part] : known[part] = hold(part));
      return held;
    };
    for (const Transfer &transfer : transfers)
      batch.copies.push_back({holdParts(transfer.from, sources),
                              holdParts(transfer.to, destinations),
                              hold(llvm::PoisonValue::get(transfer.type)), transfer.alignment});
    return batch;
  }

  Value *pointerTo(const HeldAddress &address, AddressSpace space) {
    llvm::Type *type = ir.getIntPtrTy(function.getDataLayout(), space);
    Value *sum = nullptr;
    for (llvm::AllocaInst *part : address.parts) {
      Value *value = ir.CreateBitOrPointerCast(read(part), type);
      sum = sum ? ir.CreateAdd(sum, value) : value;
    }
    return ir.CreatePtrAdd(ir.CreateIntToPtr(sum, ir.getPtrTy(space)),
                           llvm::ConstantInt::getSigned(type, address.offset, true));
  }

  void empty(const HeldAddress &address) {
    for (llvm::AllocaInst *part : address.parts)
      empty(ir, part);
  }

  /// A new slot, which gets `value` at the insertion point.
  llvm::AllocaInst *hold(Value *value) {
    llvm::IRBuilder<> entry(&function.getEntryBlock().front());
    llvm::AllocaInst *slot = slots.emplace_back(entry.CreateAlloca(value->getType(), PrivateSpace));
    empty(entry, slot);
    ir.CreateStore(value, slot);
    return slot;
  }

  static void empty(llvm::IRBuilderBase &ir, llvm::AllocaInst *slot) {
    llvm::Type *type = slot->getAllocatedType();
    ir.CreateStore(type->isIntegerTy(1) ? ir.getFalse()
                                        : static_cast<Value *>(llvm::PoisonValue::get(type)),
                   slot);
  }

  Value *read(llvm::AllocaInst *slot) { return ir.CreateLoad(slot->getAllocatedType(), slot); }

  /// Continues under `if (flag)`, which goes before `point` and leaves the flag false.
  void beginOnce(llvm::AllocaInst *flag, Instruction &point) {
    ir.SetInsertPoint(&point);
    Value *condition = read(flag);
    empty(ir, flag);
    ir.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(condition, &point, false));
  }

  void loadBefore(Instruction &point, const Batch &batch) {
    beginOnce(batch.mustLoad, point);
    for (const Pending &copy : batch.copies)
      ir.CreateStore(ir.CreateAlignedLoad(copy.data->getAllocatedType(),
                                          pointerTo(copy.from, GlobalSpace), copy.alignment),
                     copy.data);
    ir.SetInsertPoint(&point);
    for (const Pending &copy : batch.copies)
      empty(copy.from);
  }

  void storeBefore(Instruction &deadline, const Batch &batch) {
    auto store = [&](const Pending &copy, Value *data) {
      ir.CreateAlignedStore(data, pointerTo(copy.to, SharedSpace), copy.alignment);
    };
    beginOnce(batch.mustStore, deadline);
    for (const Pending &copy : batch.copies)
      store(copy, read(copy.data));
    if (batch.mustClear) {
      beginOnce(batch.mustClear, deadline);
      for (const Pending &copy : batch.copies)
        store(copy, llvm::Constant::getNullValue(copy.data->getAllocatedType()));
    }
    ir.SetInsertPoint(&deadline);
    for (const Pending &copy : batch.copies) {
      empty(ir, copy.data);
      empty(copy.to);
    }
  }

  const Job &job;
  llvm::Function &function;
  const Flow &flow;
  llvm::IRBuilder<> ir;
  llvm::SmallVector<llvm::AllocaInst *> slots;
  std::vector<std::pair<Instruction *, Batch>> loads, stores;
  llvm::SmallVector<StoreInst *> replaced;
};

void overlapCopiesIn(const Job &job, llvm::Function &function) {
  Flow flow(function);
  if (flow.loops.empty() || !isReducible(function, flow.loops))
    return;
  Uniformity uniformity(job, function);
  std::vector<Run> deferred;
  for (llvm::Loop *loop : flow.loops.getLoopsInPreorder()) {
    std::vector<Run> runs = findRuns(*loop, flow);
    int spare = runs.empty() ? 0 : spareRegisters(job, *loop, uniformity);
    for (Run &run : runs) {
      int words = 0;
      for (const StoreInst *copy : run.copies)
        words += wordsOf(*copy->getValueOperand());
      words = llvm::divideCeil(words, job.lanesPerThread());
      follow(run, *loop);
      if (words <= spare && !run.firstWork.empty()) {
        run.loadsLate = run.meetsBarrierFirst && job.target.generation >= 10;
        spare -= words;
        if (Instruction *later = afterCrowdedWork(run, spare * int(job.lanesPerThread()))) {
          run.firstWork.clear();
          run.firstWork.insert(later);
          run.loadsLate = true;
        }
        deferred.push_back(std::move(run));
      }
    }
  }
  Deferrer deferrer(job, function, flow);
  for (const Run &run : deferred)
    deferrer.defer(run);
  deferrer.finish();
}

/// Most sizes are known to be all or nothing. Otherwise the bytes overwrite the copy's zeros, so
/// that its store must stay where it is.
void expandTail(CallInst &tail) {
  Value *to = tail.getArgOperand(0), *from = tail.getArgOperand(1), *count = tail.getArgOperand(2);
  if (!llvm::computeKnownBits(count, tail.getDataLayout()).isZero()) {
    Instruction *copy = &tail;
    while (!asCopy(*copy))
      copy = copy->getPrevNode();
    copy->setMetadata(asyncCopyMark, nullptr);

    llvm::IRBuilder<> ir(&tail);
    Instruction *inside = llvm::SplitBlockAndInsertIfThen(ir.CreateIsNotNull(count), &tail, false);
    auto [body, offset] = llvm::SplitBlockAndInsertSimpleForLoop(count, inside->getIterator());
    ir.SetInsertPoint(body);
    Value *byte = ir.CreateLoad(ir.getInt8Ty(), ir.CreatePtrAdd(from, offset));
    ir.CreateStore(byte, ir.CreatePtrAdd(to, offset));
  }
  tail.eraseFromParent();
}

} // namespace

bool hasCopies(const Job &job) {
  return llvm::any_of(job.module, [](const llvm::Function &function) {
    return function.getName().starts_with(copyPlaceholders);
  });
}

void overlapCopies(Job &job) {
  for (CallInst *tail : placeholderCalls(job.module, copyTailName))
    expandTail(*tail);
  if (job.options.enables(Optimization::CopyOverlap))
    for (llvm::Function *function : definedFunctions(job.module))
      overlapCopiesIn(job, *function);
  for (llvm::StringRef name : {copyCommitName, copyWaitName})
    for (CallInst *call : placeholderCalls(job.module, name))
      call->eraseFromParent();
  eraseUnusedPlaceholders(job.module);
}

} // namespace backend::matrix
