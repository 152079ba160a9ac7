#include "backend/passes/matrix/flow/flow.h"

#include "backend/passes/matrix/matrix_passes.h"
#include "backend/placeholders/placeholder.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Local.h>

namespace backend::matrix {

using llvm::BasicBlock;
using llvm::Instruction;

static constexpr llvm::StringRef unitAttribute = "ptx-matrix-unit";
static constexpr llvm::StringRef wholeWaveNames[] = {"always-whole", "twins", "line"};
static constexpr llvm::StringRef splitMark = "ptx.split", uniformMark = "ptx.uniform";

bool hasMatrices(const Job &job) {
  return llvm::any_of(job.module, [](const llvm::Function &function) {
    return function.getName().starts_with(matrixPlaceholders) ||
           function.getName() == warpgroupWaitName;
  });
}

llvm::SmallVector<llvm::Function *> matrixFunctions(const Job &job) {
  llvm::SetVector<llvm::Function *> functions;
  for (llvm::CallInst *call : placeholderCalls(job.module, matrixPlaceholders))
    functions.insert(call->getFunction());
  return llvm::to_vector(functions);
}

void removeDeadCode(llvm::Function &function) {
  llvm::DenseSet<Instruction *> live;
  llvm::SmallVector<Instruction *> waiting, dead;
  for (Instruction &instruction : llvm::instructions(function))
    if (!llvm::wouldInstructionBeTriviallyDead(&instruction) && live.insert(&instruction).second)
      waiting.push_back(&instruction);
  while (!waiting.empty())
    for (llvm::Value *operand : waiting.pop_back_val()->operands())
      if (auto *used = llvm::dyn_cast<Instruction>(operand); used && live.insert(used).second)
        waiting.push_back(used);
  for (Instruction &instruction : llvm::instructions(function))
    if (!live.contains(&instruction))
      dead.emplace_back(&instruction)->dropAllReferences();
  for (Instruction *instruction : dead)
    instruction->eraseFromParent();
}

std::optional<WholeWave> wholeWaveOf(const llvm::Function &function) {
  if (!function.hasFnAttribute(unitAttribute))
    return std::nullopt;
  llvm::StringRef name = function.getFnAttribute(unitAttribute).getValueAsString();
  return WholeWave(llvm::find(wholeWaveNames, name) - std::begin(wholeWaveNames));
}

void markUnitUse(llvm::Function &function, WholeWave way) {
  function.addFnAttr(unitAttribute, wholeWaveNames[unsigned(way)]);
}

void markSplit(BasicBlock &block) {
  block.getTerminator()->setMetadata(splitMark, llvm::MDNode::get(block.getContext(), {}));
}

void markUniform(Instruction &instruction) {
  instruction.setMetadata(uniformMark, llvm::MDNode::get(instruction.getContext(), {}));
}

void unmarkUniform(Instruction &instruction) { instruction.setMetadata(uniformMark, nullptr); }

void clearFlowMarks(llvm::Function &function) {
  for (BasicBlock &block : function) {
    block.getTerminator()->setMetadata(splitMark, nullptr);
    llvm::for_each(block, unmarkUniform);
  }
}

bool Flow::isWhole(const BasicBlock *block) {
  return !block->getTerminator()->hasMetadata(splitMark);
}

bool Flow::isUniform(const llvm::Value *value) {
  const auto *instruction = llvm::dyn_cast<Instruction>(value);
  return instruction ? instruction->hasMetadata(uniformMark) : llvm::isa<llvm::Constant>(value);
}

llvm::Instruction *Flow::hoisted(llvm::Instruction *site, ValueRange values) const {
  for (const llvm::Loop *loop = loops.getLoopFor(site->getParent()); loop;
       loop = loop->getParentLoop()) {
    BasicBlock *preheader = loop->getLoopPreheader();
    if (!preheader || !isWhole(preheader) ||
        !llvm::all_of(values, [&](llvm::Value *value) { return loop->isLoopInvariant(value); }))
      break;
    site = preheader->getTerminator();
  }
  return site;
}

} // namespace backend::matrix
