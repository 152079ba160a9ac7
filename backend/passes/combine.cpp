#include "backend/passes/combine.h"

#include "backend/core/float_guards.h"
#include "backend/core/utilities.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace backend {
namespace {

// instcombine turns a phi of addresses into one of pointers, with a bitcast between their spaces.
void repairCastsBetweenSpaces(llvm::Function &function) {
  for (llvm::Instruction &cast : llvm::make_early_inc_range(llvm::instructions(function)))
    if (llvm::isa<llvm::BitCastInst>(cast) && cast.getType()->isPointerTy() &&
        cast.getOperand(0)->getType() != cast.getType()) {
      llvm::IRBuilder<> ir(&cast);
      cast.replaceAllUsesWith(ir.CreateIntToPtr(
          ir.CreatePtrToInt(cast.getOperand(0), ir.getInt64Ty()), cast.getType()));
      cast.eraseFromParent();
    }
}

// It also gives a phi two copies of one value for two edges from the same switch.
void repairTwinEdges(llvm::Function &function) {
  for (llvm::BasicBlock &block : function)
    for (llvm::PHINode &phi : block.phis()) {
      llvm::SmallDenseMap<llvm::BasicBlock *, llvm::Value *> first;
      for (llvm::Use &value : phi.incoming_values())
        if (auto [known, isNew] = first.try_emplace(phi.getIncomingBlock(value), value); !isNew)
          value.set(known->second);
    }
}

// It compares a bit cast with zero by masking its source, even if that is a bf16.
void fenceHalfComparisons(llvm::Function &function) {
  if (llvm::none_of(llvm::instructions(function), [](const llvm::Instruction &each) {
        return each.getType()->getScalarType()->isBFloatTy();
      }))
    return;
  for (llvm::Instruction &each : llvm::instructions(function))
    if (llvm::isa<llvm::FCmpInst>(each))
      for (llvm::Use &side : each.operands())
        if (side->getType()->getScalarSizeInBits() == 16 && !llvm::isa<llvm::Constant>(side))
          side.set(llvm::IRBuilder<>(&each).CreateArithmeticFence(side, side->getType()));
}

/// Adds the predicates that those in the set are made of.
void addSources(llvm::SetVector<llvm::Value *> &predicates) {
  for (size_t next = 0; next < predicates.size();) // which grows meanwhile
    if (auto *predicate = llvm::dyn_cast<llvm::Instruction>(predicates[next++]))
      for (llvm::Value *source : predicate->operands())
        if (source->getType()->isIntegerTy(1))
          predicates.insert(source);
}

// It widens a predicate that a loop carries, to save an extension. If the predicate also selects
// its own next value, that makes the same extension again, for ever. One more user prevents it.
void pinCarriedPredicates(llvm::Function &function) {
  llvm::SetVector<llvm::Value *> carried, conditions;
  for (llvm::BasicBlock &block : function)
    for (llvm::PHINode &phi : block.phis())
      if (phi.getType()->isIntegerTy(1))
        carried.insert(&phi);
  addSources(carried);
  for (llvm::Value *each : carried)
    if (auto *select = llvm::dyn_cast<llvm::SelectInst>(each))
      conditions.insert(select->getCondition());
  addSources(conditions);
  for (llvm::Value *each : conditions)
    if (auto *phi = llvm::dyn_cast<llvm::PHINode>(each))
      llvm::IRBuilder<>(&*phi->getParent()->getFirstInsertionPt())
          .CreateIntrinsic(llvm::Intrinsic::fake_use, llvm::ArrayRef(each));
}

void removeFencesAndPins(llvm::Function &function) {
  for (llvm::Instruction &each : llvm::make_early_inc_range(llvm::instructions(function)))
    if (const auto *call = llvm::dyn_cast<llvm::IntrinsicInst>(&each)) {
      if (call->getIntrinsicID() == llvm::Intrinsic::arithmetic_fence)
        each.replaceAllUsesWith(each.getOperand(0));
      else if (call->getIntrinsicID() != llvm::Intrinsic::fake_use)
        continue;
      each.eraseFromParent();
    }
}

} // namespace

void combineInstructions(Job &job) {
  std::vector<llvm::Function *> functions = definedFunctions(job.module);
  for (llvm::Function *function : functions) {
    if (job.options.applies("bf16-comparison"))
      fenceHalfComparisons(*function);
    if (job.options.applies("carried-predicate"))
      pinCarriedPredicates(*function);
    // It adds the exponents of two ldexp, although that may overflow. Ours are small, but it would
    // make another from the power of an integer.
    if (job.options.applies("exponent-sum"))
      hideCalls(*function, llvm::Intrinsic::exp2);
  }
  runLlvmPasses(job, functions, "instcombine<no-verify-fixpoint>");
  for (llvm::Function *function : functions) {
    removeFencesAndPins(*function);
    if (job.options.applies("pointer-phi"))
      repairCastsBetweenSpaces(*function);
    if (job.options.applies("vector-phi"))
      repairTwinEdges(*function);
  }
}

} // namespace backend
