// A lane cannot wait inside a call, since the lanes that are outside would never get a turn. So the
// callee returns after each sweep, and the call becomes one more waiting loop of its caller:
//
//     frame->next = 0;
//     do result = callee(arguments, mailbox, frame); while (frame->next != returned);
//
// What the callee has to keep lives in that frame. Frames are stacked in private memory that the
// kernel owns, after the mailbox through which lanes park at the kernel's collectives.
#include "backend/warp/nesting.h"

#include "backend/warp/frame.h"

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
  Nester(Job &job, MutableArrayRef<SchedulePlan> plans) : job(job) {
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
    for (Function *old : make_first_range(resumables))
      old->eraseFromParent();

    Services services;
    for (Function *callee : make_second_range(resumables)) {
      buildNestedScheduler(job, *levels[callee].plan,
                           {mailboxOf(*callee), frameOf(*callee), services});
      uint64_t end = moveInto(frameOf(*callee), numberBytes, variablesOf(*callee));
      levels[callee].frameBytes = alignTo(end, alignment);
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

    SmallVector<CallInst *> calls;
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallInst>(&instruction))
        if (resumables.contains(call->getCalledFunction()))
          calls.push_back(call);
    for (CallInst *call : calls) {
      IRBuilder<>(call).CreateStore(ir.getInt32(0), level.calleeFrame);
      BasicBlock *resume = call->getParent()->splitBasicBlock(call, "resume");
      BasicBlock *after = resume->splitBasicBlock(call->getNextNode());
      ir.SetInsertPoint(call);
      SmallVector<Value *> arguments(call->args());
      arguments.append({mailbox, level.calleeFrame});
      call->replaceAllUsesWith(ir.CreateCall(resumables[call->getCalledFunction()], arguments));
      Value *next = ir.CreateLoad(ir.getInt32Ty(), level.calleeFrame);
      Value *hasReturned = ir.CreateICmpEQ(next, ir.getInt32(Nesting::returned));
      ReplaceInstWithInst(resume->getTerminator(), BranchInst::Create(after, resume, hasReturned));
      call->eraseFromParent();
      level.plan->waitLoops.push_back(resume);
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

void buildNestedSchedulers(Job &job, MutableArrayRef<SchedulePlan> plans) {
  Nester(job, plans).run();
}

} // namespace backend
