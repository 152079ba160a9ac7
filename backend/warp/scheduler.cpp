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
#include "backend/warp/scheduler.h"

#include "backend/warp/collective.h"
#include "backend/warp/lanes.h"
#include "backend/warp/pieces.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <map>

namespace backend {

using namespace llvm;

namespace {

constexpr unsigned notParked = Collective::kindCount;

class Scheduler {
public:
  Scheduler(const Target &target, Function &function)
      : target(target), function(function), ir(function.getContext()), frame(function),
        nextPiece(frame.add(ir.getInt32Ty())), liveLanes(frame.add(ir.getIntNTy(target.waveSize))),
        parkedKind(frame.add(ir.getInt32Ty())), isServed(frame.add(ir.getInt32Ty())),
        servedResult(frame.add(ir.getInt32Ty())) {}

  void build(const SchedulePlan &plan) {
    SmallVector<BasicBlock *> resumePoints(plan.waitLoops.begin(), plan.waitLoops.end());
    BasicBlock *before = plan.start->getParent();
    BasicBlock *first = SplitBlock(before, plan.start);
    for (const Rendezvous &rendezvous : plan.rendezvous)
      resumePoints.push_back(makeWait(rendezvous));
    std::vector<Piece> pieces = cutIntoPieces(first, plan.end, resumePoints, frame);

    before->getTerminator()->eraseFromParent();
    ir.SetInsertPoint(before);
    ir.CreateStore(ir.getInt32(0), nextPiece);
    ir.CreateStore(ir.getInt32(0), isServed);
    ir.CreateStore(waveBallot(ir, target, ir.getTrue()), liveLanes);
    emitSweep(pieces);
    frame.promote();
  }

private:
  /// What the common copy of a collective needs to know of the places that park at it.
  struct Service {
    SmallVector<AllocaInst *, 4> arguments; // the mask, then the operands
    bool hasOnlyFullMasks = true;
  };

  BasicBlock *newBlock(StringRef name) {
    return BasicBlock::Create(ir.getContext(), name, &function);
  }
  Value *load(AllocaInst *slot) { return ir.CreateLoad(slot->getAllocatedType(), slot); }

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
    ir.CreateStore(ir.getInt32(kind), parkedKind);
    for (auto [index, argument] : enumerate(collective.call->args())) {
      AllocaInst *&slot = argumentSlots[{index, argument->getType()}];
      if (!slot)
        slot = frame.add(argument->getType());
      service.arguments.push_back(slot);
      ir.CreateStore(folded(argument), slot);
    }
    ir.CreateBr(attempt);
    return park;
  }

  /// A way around `call`, for a lane that the common copy has served.
  BasicBlock *emitPickUp(CallInst &call) {
    BasicBlock *after = SplitBlock(call.getParent(), call.getNextNode());
    BasicBlock *served = newBlock("served");
    ir.SetInsertPoint(served);
    ir.CreateStore(ir.getInt32(0), isServed);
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
    auto *type = FunctionType::get(ir.getInt32Ty(), {ir.getInt32Ty()}, /*isVarArg=*/false);
    CallInst *copy =
        ir.CreateCall(InlineAsm::get(type, "", "=v,0", /*hasSideEffects=*/true), load(nextPiece));
    copy->setConvergent();
    ir.CreateStore(copy, nextPiece);
    return copy;
  }

  void emitSweep(ArrayRef<Piece> pieces) {
    BasicBlock *sweep = newBlock("sweep");
    ir.CreateBr(sweep);
    ir.SetInsertPoint(sweep);
    ir.CreateStore(ir.getInt32(notParked), parkedKind);
    for (AllocaInst *slot : make_second_range(argumentSlots))
      ir.CreateStore(Constant::getNullValue(slot->getAllocatedType()), slot);

    for (auto [number, piece] : enumerate(pieces.drop_back())) {
      BasicBlock *rest = newBlock("sweep.rest");
      ir.CreateCondBr(ir.CreateICmpEQ(opaqueNextPiece(), ir.getInt32(number)), piece.entry, rest);
      for (const Piece::Exit &exit : piece.exits) {
        ir.SetInsertPoint(exit.block);
        ir.CreateStore(ir.getInt32(exit.target), nextPiece);
        ir.CreateBr(rest);
      }
      ir.SetInsertPoint(rest);
    }

    Value *isLive = ir.CreateICmpNE(opaqueNextPiece(), ir.getInt32(pieces.size() - 1));
    Value *live = waveBallot(ir, target, isLive);
    ir.CreateStore(live, liveLanes);
    for (const auto &[kind, service] : services)
      emitService(kind, service);
    ir.CreateCondBr(ir.CreateIsNotNull(live), sweep, pieces.back().entry);
  }

  void emitService(Collective::Kind kind, const Service &service) {
    BasicBlock *done = newBlock("sweep.served");
    require(ir.CreateICmpEQ(load(parkedKind), ir.getInt32(kind)), done);
    Value *mask = service.hasOnlyFullMasks ? ir.getInt32(~0U) : load(service.arguments[0]);
    if (kind == Collective::Barrier) {
      require(holdsForLiveLanes(ir.getTrue()), done);
    } else {
      Value *present = service.hasOnlyFullMasks
                           ? warpBallot(ir, target, ir.getTrue())
                           : Collective::create(ir, Collective::MatchAny32, nullptr, {mask});
      require(coversLiveMembers(present, mask), done);
    }
    SmallVector<Value *> operands;
    for (AllocaInst *slot : drop_begin(service.arguments))
      operands.push_back(load(slot));
    Value *result = Collective::create(ir, kind, mask, operands);
    if (!result->getType()->isVoidTy())
      ir.CreateStore(ir.CreateZExt(result, ir.getInt32Ty()), servedResult);
    ir.CreateStore(ir.getInt32(1), isServed);
    ir.CreateBr(done);
    ir.SetInsertPoint(done);
  }

  const Target &target;
  Function &function;
  IRBuilder<> ir;
  Frame frame;
  AllocaInst *nextPiece;
  AllocaInst *liveLanes; // of the wave, as of the last sweep
  AllocaInst *parkedKind;
  AllocaInst *isServed;
  AllocaInst *servedResult;
  MapVector<std::pair<unsigned, Type *>, AllocaInst *> argumentSlots;
  std::map<Collective::Kind, Service> services;
};

} // namespace

void buildScheduler(const Target &target, const SchedulePlan &plan) {
  Scheduler(target, *plan.start->getFunction()).build(plan);
}

} // namespace backend
