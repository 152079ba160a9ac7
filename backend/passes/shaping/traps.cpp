// LLVM takes a trap for a way out of the kernel and of every loop around it, so each bounds check
// would put all later code under one more mask. But a trap ends the whole launch. It is enough to
// ask whether any lane needs it, and to go on as if it returned:
//
//     if (failed) { trap; unreachable }     becomes     if (ballot(failed) != 0) trap
//
// The trap of a failed assertion first leaves its message in the host library's mailbox, if there
// is one, and then only ends its wave: HIP would answer the trap by ending the process.
#include "backend/builders/lanes.h"
#include "backend/builders/thread.h"
#include "backend/core/utilities.h"
#include "backend/passes/passes.h"
#include "backend/placeholders/assertions.h"
#include "devlib/runtime_layout.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace backend {
namespace {

using llvm::BasicBlock;

bool onlyTraps(const BasicBlock *block) {
  using namespace llvm::PatternMatch;
  return match(&block->front(), m_Intrinsic<llvm::Intrinsic::trap>()) &&
         llvm::isa<llvm::UnreachableInst>(block->front().getNextNode());
}

void enterIf(llvm::IRBuilder<> &ir, llvm::Value *condition) {
  ir.SetInsertPoint(
      llvm::SplitBlockAndInsertIfThen(condition, ir.GetInsertPoint(), /*Unreachable=*/false));
}

void writeAssertion(llvm::IRBuilder<> &ir, llvm::Value *mailbox,
                    llvm::ArrayRef<llvm::Use> message) {
  using llvm::AtomicOrdering, runtime::Assertion;
  llvm::LLVMContext &context = ir.getContext();
  // With a plain add, LLVM's atomic optimizer would spend dozens of instructions on combining the
  // lanes.
  llvm::AtomicRMWInst *index =
      ir.CreateAtomicRMW(llvm::AtomicRMWInst::UIncWrap, ir.CreateLoad(mailbox->getType(), mailbox),
                         ir.getInt32(UINT32_MAX), llvm::Align(4), AtomicOrdering::Monotonic,
                         context.getOrInsertSyncScopeID("agent"));
  index->setMetadata("amdgpu.no.remote.memory", llvm::MDNode::get(context, {}));
  enterIf(ir, ir.CreateICmpULT(index, ir.getInt32(runtime::assertionCapacity)));
  llvm::Value *start = ir.CreateNUWMul(index, ir.getInt32(sizeof(Assertion)));
  llvm::Value *slot = ir.CreateInBoundsPtrAdd(mailbox, ir.CreateZExt(start, ir.getInt64Ty()));

  // Atomic stores are not merged, so they need few registers beside the kernel's live ones.
  auto store = [&](size_t offset, llvm::Value *value) {
    llvm::Value *address =
        ir.CreateInBoundsPtrAdd(slot, ir.getInt64(offsetof(runtime::Mailbox, assertions) + offset));
    llvm::StoreInst *stored = ir.CreateStore(value, address);
    stored->setAtomic(AtomicOrdering::Monotonic, llvm::SyncScope::SingleThread);
    return stored;
  };
  store(offsetof(Assertion, condition), message[0]);
  store(offsetof(Assertion, file), message[1]);
  store(offsetof(Assertion, line), message[2]);
  store(offsetof(Assertion, function), message[3]);
  constexpr llvm::Intrinsic::ID blockIds[] = {llvm::Intrinsic::amdgcn_workgroup_id_x,
                                              llvm::Intrinsic::amdgcn_workgroup_id_y,
                                              llvm::Intrinsic::amdgcn_workgroup_id_z};
  for (unsigned axis = 0; axis < 3; ++axis) {
    store(offsetof(Assertion, block) + 4 * axis, ir.CreateIntrinsic(blockIds[axis], {}));
    store(offsetof(Assertion, thread) + 4 * axis, threadIndex(ir, axis));
  }
  store(offsetof(Assertion, isWritten), ir.getInt32(1))->setAtomic(AtomicOrdering::Release);
}

/// If the trap is an assertion's, reports the lanes that fail: all, if `fails` is null.
void reportAssertion(llvm::CallInst &trap, llvm::Value *fails) {
  std::optional<llvm::OperandBundleUse> message = trap.getOperandBundle(assertionBundle);
  if (!message)
    return;
  llvm::IRBuilder<> ir(&trap);
  llvm::Value *mailbox =
      markInvariant(ir.CreateLoad(ir.getPtrTy(GlobalSpace), mailboxVariable(*trap.getModule())));
  enterIf(ir, ir.CreateIsNotNull(mailbox));
  // LLVM would take its own intrinsic for an exit from the kernel again.
  ir.SetInsertPoint(ir.CreateCall(llvm::InlineAsm::get(trap.getFunctionType(), "s_endpgm", "",
                                                       /*hasSideEffects=*/true)));
  if (fails)
    enterIf(ir, fails);
  writeAssertion(ir, mailbox, message->Inputs);
  llvm::ReplaceInstWithInst(&trap, llvm::CallInst::Create(trap.getCalledFunction()));
}

bool trapInPassing(llvm::BranchInst &branch, const Target &target) {
  if (!branch.isConditional() ||
      onlyTraps(branch.getSuccessor(0)) == onlyTraps(branch.getSuccessor(1)))
    return false;
  bool trapsIfTrue = onlyTraps(branch.getSuccessor(0));
  llvm::IRBuilder<> ir(&branch);
  llvm::Value *fails = trapsIfTrue ? branch.getCondition() : ir.CreateNot(branch.getCondition());
  llvm::Value *anyFails = ir.CreateIsNotNull(waveBallot(ir, target, fails));
  ir.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(anyFails, &branch, /*Unreachable=*/false));
  llvm::Instruction *trap = ir.Insert(branch.getSuccessor(trapsIfTrue ? 0 : 1)->front().clone());
  reportAssertion(llvm::cast<llvm::CallInst>(*trap), fails);
  llvm::ReplaceInstWithInst(&branch,
                            llvm::BranchInst::Create(branch.getSuccessor(trapsIfTrue ? 1 : 0)));
  return true;
}

} // namespace

void flattenTraps(Job &job) {
  for (llvm::Function *function : definedFunctions(job.module)) {
    bool changed = false;
    for (BasicBlock *block : llvm::to_vector(llvm::make_pointer_range(*function)))
      if (auto *branch = llvm::dyn_cast<llvm::BranchInst>(block->getTerminator()))
        changed |= trapInPassing(*branch, job.target);
    if (changed)
      llvm::EliminateUnreachableBlocks(*function);
    for (llvm::Instruction *each :
         llvm::to_vector(llvm::make_pointer_range(llvm::instructions(function))))
      if (auto *call = llvm::dyn_cast<llvm::CallInst>(each))
        reportAssertion(*call, nullptr);
  }
}

} // namespace backend
