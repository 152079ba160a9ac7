// A lane cannot wait inside a call, since the lanes that are outside would never get a turn. So the
// callee returns after each sweep, and the call becomes one more waiting loop of its caller:
//
//     frame->next = 0;
//     do result = callee(arguments, mailbox, frame); while (frame->next != returned);
//
// What the callee has to keep lives in that frame. Frames are stacked in private memory that the
// kernel owns, after the mailbox through which lanes park at the kernel's collectives.
//
// A dispatcher keeps nothing, and picks the same callee each time. So it lends the callee its
// frame, and a call through a table of any size is one piece of the caller's sweep.
#include "backend/passes/progress/nesting.h"

#include "backend/passes/progress/frame.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <functional>

namespace backend {

using namespace llvm;

namespace {

/// What each cycle of calls may take. CUDA's default stack is a quarter of it.
constexpr uint64_t recursionBytes = 4096;
constexpr uint64_t numberBytes = 4; // of the next piece, with which a frame begins

Value *mailboxOf(Function &callee) { return callee.getArg(callee.arg_size() - 2); }
Value *frameOf(Function &callee) { return callee.getArg(callee.arg_size() - 1); }

SmallVector<AllocaInst *> variablesOf(Function &function) {
  SmallVector<AllocaInst *> variables;
  for (Instruction &instruction : instructions(function))
    if (auto *variable = dyn_cast<AllocaInst>(&instruction))
      variables.push_back(variable);
  return variables;
}

/// Moves the body to a function that also takes the mailbox and a frame.
Function *withFrameParameters(Function &old) {
  SmallVector<Type *> parameters(old.getFunctionType()->params());
  parameters.append(2, PointerType::get(old.getContext(), PrivateSpace));
  Function *function = Function::Create(FunctionType::get(old.getReturnType(), parameters, false),
                                        old.getLinkage(), "", old.getParent());
  function->takeName(&old);
  function->copyAttributesFrom(&old);
  function->copyMetadata(&old, 0);
  function->splice(function->begin(), &old);
  for (auto [before, after] : zip_first(old.args(), function->args()))
    before.replaceAllUsesWith(&after);
  return function;
}

class Nester {
public:
  Nester(Job &job, MutableArrayRef<SchedulePlan> plans, ArrayRef<Function *> dispatchers)
      : job(job) {
    for (Function *dispatcher : dispatchers)
      resumables[dispatcher] = withFrameParameters(*dispatcher);
    for (SchedulePlan &plan : plans) {
      Function *function = plan.start->getFunction();
      alignment = std::max(alignment, strictestAlignment(variablesOf(*function)));
      if (function != job.entry)
        function = resumables[function] = withFrameParameters(*function);
      levels[function].plan = &plan;
    }
  }

  void run() {
    IRBuilder<> ir(&*job.entry->getEntryBlock().begin());
    AllocaInst *stack = ir.CreateAlloca(ir.getInt8Ty());
    stack->setAlignment(alignment);
    for (auto &[function, level] : levels)
      makeCallsWait(*function, function == job.entry ? stack : mailboxOf(*function));
    for (Function *callee : make_second_range(resumables))
      if (!levels.contains(callee))
        lendFrame(*callee);
    for (Function *old : make_first_range(resumables))
      old->eraseFromParent();

    Services services;
    for (auto &[callee, level] : levels) {
      if (callee == job.entry)
        continue;
      buildNestedScheduler(job, *level.plan, {mailboxOf(*callee), frameOf(*callee), services});
      uint64_t end = moveInto(frameOf(*callee), numberBytes, variablesOf(*callee));
      level.frameBytes = alignTo(end, alignment);
    }
    buildNestedScheduler(job, *levels[job.entry].plan, {stack, nullptr, services});
    levels[job.entry].frameBytes = alignTo(Nesting::mailboxBytes, alignment);

    uint64_t stackBytes = deepestStack();
    stack->setAllocatedType(ArrayType::get(ir.getInt8Ty(), stackBytes + numberBytes));
    for (auto &[function, level] : levels) {
      level.calleeFrame->setOperand(1, ir.getInt32(level.frameBytes));
      if (hasRecursion && function != job.entry)
        trapOnOverflow(*function, stackBytes);
    }
  }

private:
  struct Level {
    SchedulePlan *plan = nullptr;
    Instruction *calleeFrame = nullptr; // its offset is `frameBytes`, once that is known
    uint64_t frameBytes = 0;
  };

  SmallVector<CallInst *> callsOfResumables(Function &function) const {
    SmallVector<CallInst *> calls;
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallInst>(&instruction))
        if (resumables.contains(call->getCalledFunction()))
          calls.push_back(call);
    return calls;
  }

  void passFrame(CallInst &call, Value *mailbox, Value *frame) {
    SmallVector<Value *> arguments(call.args());
    arguments.append({mailbox, frame});
    Function *callee = resumables[call.getCalledFunction()];
    call.replaceAllUsesWith(IRBuilder<>(&call).CreateCall(callee, arguments));
    call.eraseFromParent();
  }

  /// A callee that needs no other thread runs to its end at once, and knows of no frame.
  void lendFrame(Function &dispatcher) {
    IRBuilder<> ir(&dispatcher.getEntryBlock().front());
    Value *frame = frameOf(dispatcher);
    Value *next = ir.CreateLoad(ir.getInt32Ty(), frame);
    ir.CreateStore(ir.getInt32(Nesting::returned), frame);
    for (CallInst *call : callsOfResumables(dispatcher)) {
      IRBuilder<>(call).CreateStore(next, frame);
      passFrame(*call, mailboxOf(dispatcher), frame);
    }
  }

  void makeCallsWait(Function &function, Value *mailbox) {
    Level &level = levels[&function];
    IRBuilder<> ir(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    Value *frame = &function == job.entry ? mailbox : frameOf(function);
    level.calleeFrame = ir.Insert(GetElementPtrInst::Create(ir.getInt8Ty(), frame, ir.getInt32(0)));
    // A callee's entry block runs in every sweep, so it must do nothing.
    if (&function != job.entry) {
      for (AllocaInst *variable : variablesOf(function))
        variable->moveBefore(level.calleeFrame->getIterator());
      level.plan->start = level.calleeFrame->getNextNode();
    }

    for (CallInst *call : callsOfResumables(function)) {
      IRBuilder<>(call).CreateStore(ir.getInt32(0), level.calleeFrame);
      BasicBlock *resume = call->getParent()->splitBasicBlock(call, "resume");
      BasicBlock *after = resume->splitBasicBlock(call->getNextNode());
      passFrame(*call, mailbox, level.calleeFrame);
      ir.SetInsertPoint(resume->getTerminator());
      Value *next = ir.CreateLoad(ir.getInt32Ty(), level.calleeFrame);
      Value *hasReturned = ir.CreateICmpEQ(next, ir.getInt32(Nesting::returned));
      ReplaceInstWithInst(resume->getTerminator(), BranchInst::Create(after, resume, hasReturned));
      level.plan->resumePoints.push_back(resume);
    }
  }

  uint64_t deepestStack() {
    CallGraph graph(job.module);
    DenseMap<const Function *, uint64_t> depths;
    for (auto component = scc_begin(graph[job.entry]); !component.isAtEnd(); ++component) {
      uint64_t own = 0, below = 0;
      for (const CallGraphNode *node : *component) {
        own += levels.lookup(node->getFunction()).frameBytes;
        for (const CallGraphNode::CallRecord &call : *node)
          below = std::max(below, depths.lookup(call.second->getFunction()));
      }
      if (own != 0 && component.hasCycle()) {
        own += recursionBytes;
        hasRecursion = true;
      }
      for (const CallGraphNode *node : *component)
        depths[node->getFunction()] = own + below;
    }
    return depths[job.entry];
  }

  void trapOnOverflow(Function &callee, uint64_t stackBytes) {
    Instruction *end = levels[&callee].calleeFrame;
    IRBuilder<> ir(callee.getEntryBlock().getTerminator());
    Value *limit = ir.CreatePtrAdd(mailboxOf(callee), ir.getInt32(stackBytes));
    ir.SetInsertPoint(SplitBlockAndInsertIfThen(ir.CreateICmpUGT(end, limit), ir.GetInsertPoint(),
                                                /*Unreachable=*/false));
    ir.CreateIntrinsic(Intrinsic::trap, {});
  }

  Job &job;
  MapVector<Function *, Function *> resumables; // for each callee, its new form
  MapVector<Function *, Level> levels;
  Align alignment = Align(16);
  bool hasRecursion = false;
};

} // namespace

bool canSuspend(const Job &job, Function &function) {
  return &function == job.entry ||
         all_of(variablesOf(function), std::mem_fn(&AllocaInst::isStaticAlloca));
}

void buildNestedSchedulers(Job &job, MutableArrayRef<SchedulePlan> plans,
                           ArrayRef<Function *> dispatchers) {
  Nester(job, plans, dispatchers).run();
}

} // namespace backend
