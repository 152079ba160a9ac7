// The code is cut into pieces at its waiting points, and each lane holds the number of its next
// piece. One sweep runs every piece that has a lane:
//
//   do {
//     if (opaque(next) == 0) { piece 0 }
//     if (opaque(next) == 1) { piece 1 }
//     ...
//     serve the lanes that are parked at different instructions
//   } while (ballot(next != done));
//
// A failed poll ends its piece, so every lane gets a turn in every sweep. A collective begins a
// piece, and runs there and then if all its live members are present, which is the usual case.
// Otherwise the lanes park: they leave their operands in common slots, and at the end of the sweep
// one copy of the collective serves those whose whole mask has parked.
//
// LLVM keeps the meaning of a thread, not the order among lanes. Given `for (;;) switch (next)` it
// threads the jumps and rebuilds the original deadlock. It cannot see through `opaque`, and the
// ballot leaves the loop one exit, which all lanes take together.
#include "backend/passes/progress/scheduler.h"

#include "backend/builders/lanes.h"
#include "backend/core/utilities.h"
#include "backend/passes/progress/pieces.h"
#include "backend/target/occupancy.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace backend {

using namespace llvm;

namespace {

constexpr unsigned notParked = Collective::kindCount;

class LaneScheduler {
public:
  LaneScheduler(const Job &job, Function &function, const Nesting &nesting)
      : job(job), target(job.target), function(function), nesting(nesting),
        services(nesting.services), ir(function.getContext()), frame(function),
        nextPiece{isCallee() ? nesting.nextPiece : frame.add(ir.getInt32Ty()), ir.getInt32Ty()},
        liveLanes(addCommon(0, ir.getIntNTy(target.waveSize))),
        parkedKind(addCommon(1, ir.getInt32Ty())), isServed(addCommon(2, ir.getInt32Ty())),
        servedResult(addCommon(3, ir.getInt32Ty())) {}

  void build(const SchedulePlan &plan) {
    SmallVector<BasicBlock *> resumePoints(plan.resumePoints.begin(), plan.resumePoints.end());
    BasicBlock *before = plan.start->getParent();
    BasicBlock *first = SplitBlock(before, plan.start);
    for (const Rendezvous &rendezvous : plan.rendezvous)
      resumePoints.push_back(makeWait(rendezvous));
    std::vector<Piece> pieces = cutIntoPieces(first, plan.end, resumePoints, frame);

    before->getTerminator()->eraseFromParent();
    ir.SetInsertPoint(before);
    if (isCallee())
      return emitOneSweep(pieces);
    emitSweeps(pieces);
    frame.promote(job.options.maxRegisters.value_or(vgprLimit(job.maxThreads(), target)));
  }

private:
  struct Slot {
    Value *address = nullptr;
    Type *type = nullptr;
  };

  bool isCallee() const { return nesting.nextPiece != nullptr; }

  /// A slot that nested schedulers share.
  Slot addCommon(unsigned index, Type *type) {
    constexpr unsigned slotBytes = 8;
    assert(index < Nesting::mailboxBytes / slotBytes);
    if (!nesting.mailbox)
      return {frame.add(type), type};
    IRBuilder<> entry(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    return {entry.CreatePtrAdd(nesting.mailbox, entry.getInt32(index * slotBytes)), type};
  }

  Slot argumentSlot(unsigned index, Type *type) {
    Slot &slot = argumentSlots[{index, type}];
    if (!slot.address)
      slot = addCommon(4 + index, type);
    return slot;
  }

  BasicBlock *newBlock(StringRef name) {
    return BasicBlock::Create(ir.getContext(), name, &function);
  }
  Value *load(Slot slot) { return ir.CreateLoad(slot.type, slot.address); }
  void store(Value *value, Slot slot) { ir.CreateStore(value, slot.address); }

  /// Goes on in a new block where `condition` holds, and at `otherwise` elsewhere.
  void require(Value *condition, BasicBlock *otherwise) {
    BasicBlock *rest = newBlock("");
    ir.CreateCondBr(condition, rest, otherwise);
    ir.SetInsertPoint(rest);
  }

  Value *coversLiveMembers(Value *present, Value *mask) {
    Value *members = ir.CreateAnd(ownHalf(ir, target, load(liveLanes)), mask);
    return ir.CreateIsNull(ir.CreateAnd(members, ir.CreateNot(present)));
  }
  Value *holdsForLiveLanes(Value *predicate) {
    Value *lanes = waveBallot(ir, target, predicate);
    return ir.CreateICmpEQ(lanes, load(liveLanes));
  }

  /// Puts a loop around the test for the members, and returns its header.
  BasicBlock *makeWait(const Rendezvous &rendezvous) {
    CallInst *call = rendezvous.call;
    std::optional<Collective> collective = Collective::match(*call);
    BasicBlock *attempt = call->getParent()->splitBasicBlock(call, "attempt");
    BasicBlock *run = SplitBlock(attempt, call);
    attempt->getTerminator()->eraseFromParent();
    ir.SetInsertPoint(attempt);

    BasicBlock *absent = attempt;
    if (rendezvous.mayMeetOthers) {
      absent = emitParking(*collective, attempt);
      BasicBlock *served = emitPickUp(*call);
      ir.SetInsertPoint(attempt);
      require(ir.CreateIsNull(load(isServed)), served);
    }
    Value *mask = collective ? collective->mask() : ir.getInt32(~0U);
    Value *isComplete = nullptr;
    if (collective && collective->isBarrier())
      isComplete = holdsForLiveLanes(ir.getTrue());
    else if (rendezvous.mayMeetOthers && !isa<Constant>(mask))
      isComplete = ir.getFalse(); // a member may be here on behalf of another mask
    else
      isComplete = coversLiveMembers(warpBallot(ir, target, ir.getTrue()), mask);
    ir.CreateCondBr(isComplete, run, absent);
    return attempt;
  }

  BasicBlock *emitParking(const Collective &collective, BasicBlock *attempt) {
    Collective::Kind kind = collective.isBarrier() ? Collective::Barrier : collective.kind;
    Service &service = services[kind];
    service.hasOnlyFullMasks &= collective.hasFullMask();
    service.arguments.clear();
    BasicBlock *park = newBlock("park");
    ir.SetInsertPoint(park);
    store(ir.getInt32(kind), parkedKind);
    for (auto [index, argument] : enumerate(collective.call->args())) {
      service.arguments.push_back(argument->getType());
      store(folded(argument), argumentSlot(index, argument->getType()));
    }
    ir.CreateBr(attempt);
    return park;
  }

  /// A way around `call`, for a lane that the common copy has served.
  BasicBlock *emitPickUp(CallInst &call) {
    BasicBlock *after = SplitBlock(call.getParent(), call.getNextNode());
    BasicBlock *served = newBlock("served");
    ir.SetInsertPoint(served);
    store(ir.getInt32(0), isServed);
    if (!call.getType()->isVoidTy()) {
      PHINode *result = PHINode::Create(call.getType(), 2, "", after->begin());
      call.replaceAllUsesWith(result);
      result->addIncoming(&call, call.getParent());
      result->addIncoming(ir.CreateTrunc(load(servedResult), call.getType()), served);
    }
    ir.CreateBr(after);
    return served;
  }

  Value *opaqueNextPiece() {
    CallInst *copy = opaqueCopy(ir, load(nextPiece), 'v', /*hasSideEffects=*/true);
    copy->setConvergent();
    store(copy, nextPiece);
    return copy;
  }

  /// Gives whether the lane has more to do.
  Value *emitPieces(ArrayRef<Piece> pieces) {
    for (auto [number, piece] : enumerate(pieces.drop_back())) {
      BasicBlock *rest = newBlock("sweep.rest");
      ir.CreateCondBr(ir.CreateICmpEQ(opaqueNextPiece(), ir.getInt32(number)), piece.entry, rest);
      for (const Piece::Exit &exit : piece.exits) {
        ir.SetInsertPoint(exit.block);
        store(ir.getInt32(exit.target), nextPiece);
        ir.CreateBr(rest);
      }
      ir.SetInsertPoint(rest);
    }
    return ir.CreateICmpNE(opaqueNextPiece(), ir.getInt32(pieces.size() - 1));
  }

  void emitOneSweep(ArrayRef<Piece> pieces) {
    BasicBlock *suspend = newBlock("suspend");
    require(ir.CreateNot(emitPieces(pieces)), suspend);
    store(ir.getInt32(Nesting::returned), nextPiece);
    ir.CreateBr(pieces.back().entry);
    Type *result = function.getReturnType();
    ReturnInst::Create(ir.getContext(),
                       result->isVoidTy() ? nullptr : Constant::getNullValue(result), suspend);
  }

  void emitSweeps(ArrayRef<Piece> pieces) {
    store(ir.getInt32(0), nextPiece);
    store(ir.getInt32(0), isServed);
    store(waveBallot(ir, target, ir.getTrue()), liveLanes);
    BasicBlock *sweep = newBlock("sweep");
    ir.CreateBr(sweep);
    ir.SetInsertPoint(sweep);
    store(ir.getInt32(notParked), parkedKind);
    for (Slot slot : make_second_range(argumentSlots))
      store(Constant::getNullValue(slot.type), slot);

    Value *live = waveBallot(ir, target, emitPieces(pieces));
    store(live, liveLanes);
    for (const auto &[kind, service] : services)
      emitService(kind, service);
    ir.CreateCondBr(ir.CreateIsNotNull(live), sweep, pieces.back().entry);
  }

  void emitService(Collective::Kind kind, const Service &service) {
    BasicBlock *done = newBlock("sweep.served");
    require(ir.CreateICmpEQ(load(parkedKind), ir.getInt32(kind)), done);
    auto argument = [&](size_t index) {
      return load(argumentSlot(index, service.arguments[index]));
    };
    Value *mask = service.hasOnlyFullMasks ? ir.getInt32(~0U) : argument(0);
    if (kind == Collective::Barrier) {
      require(holdsForLiveLanes(ir.getTrue()), done);
    } else {
      Value *present = service.hasOnlyFullMasks
                           ? warpBallot(ir, target, ir.getTrue())
                           : Collective::create(ir, Collective::MatchAny32, nullptr, {mask});
      require(coversLiveMembers(present, mask), done);
    }
    SmallVector<Value *> operands;
    for (size_t index = 1; index < service.arguments.size(); ++index)
      operands.push_back(argument(index));
    Value *result = Collective::create(ir, kind, mask, operands);
    if (!result->getType()->isVoidTy())
      store(ir.CreateZExt(result, ir.getInt32Ty()), servedResult);
    store(ir.getInt32(1), isServed);
    ir.CreateBr(done);
    ir.SetInsertPoint(done);
  }

  const Job &job;
  const Target &target;
  Function &function;
  const Nesting &nesting;
  Services &services;
  IRBuilder<> ir;
  Frame frame;
  Slot nextPiece;
  Slot liveLanes; // of the wave, as of the last sweep
  Slot parkedKind;
  Slot isServed;
  Slot servedResult;
  MapVector<std::pair<unsigned, Type *>, Slot> argumentSlots;
};

} // namespace

void buildScheduler(const Job &job, const SchedulePlan &plan) {
  Services services;
  buildNestedScheduler(job, plan, {nullptr, nullptr, services});
}

void buildNestedScheduler(const Job &job, const SchedulePlan &plan, const Nesting &nesting) {
  LaneScheduler(job, *plan.start->getFunction(), nesting).build(plan);
}

} // namespace backend
