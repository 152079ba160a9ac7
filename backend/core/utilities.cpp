#include "backend/core/utilities.h"

#include "backend/core/float_guards.h"
#include "backend/target/machine.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Transforms/Scalar/StructurizeCFG.h>
#include <llvm/Transforms/Utils/FixIrreducible.h>

namespace backend {

bool runLlvmPasses(Job &job, llvm::ArrayRef<llvm::Function *> functions, llvm::StringRef passes) {
  if (functions.empty())
    return false;
  llvm::PassInstrumentationCallbacks callbacks;
  llvm::TimeProfilingPassesHandler profiler;
  profiler.registerCallbacks(callbacks);
  callbacks.registerBeforeNonSkippedPassCallback([](llvm::StringRef name, const llvm::Any &) {
    // docs/llvm-faults.md says what they get wrong, and what takes their place.
    if (name == llvm::FixIrreduciblePass::name() || name == llvm::StructurizeCFGPass::name())
      llvm::reportFatalInternalError(name + " miscompiles, and must not be run");
  });
  llvm::PassBuilder builder(&machineFor(job.target, job.options), {}, std::nullopt, &callbacks);
  llvm::LoopAnalysisManager loopAnalyses;
  llvm::FunctionAnalysisManager analyses;
  llvm::CGSCCAnalysisManager callGraphAnalyses;
  llvm::ModuleAnalysisManager moduleAnalyses;
  builder.registerFunctionAnalyses(analyses);
  builder.registerLoopAnalyses(loopAnalyses);
  builder.registerModuleAnalyses(moduleAnalyses);
  builder.crossRegisterProxies(loopAnalyses, analyses, callGraphAnalyses, moduleAnalyses);

  llvm::FunctionPassManager manager;
  llvm::cantFail(builder.parsePassPipeline(manager, passes));
  bool changed = false;
  for (llvm::Function *function : functions) {
    if (job.options.applies("flush-folds")) {
      flushAllAddends(*function);
      addFlushes(*function);
    }
    if (job.options.applies("float-classes"))
      hideMisjudgedCalls(*function);
    changed |= !manager.run(*function, analyses).areAllPreserved();
    analyses.clear(*function, "");
    revealCalls(*function);
    removeIdleFlushes(*function);
  }
  return changed;
}

std::vector<llvm::Function *> definedFunctions(llvm::Module &module) {
  std::vector<llvm::Function *> functions;
  for (llvm::Function &function : module)
    if (!function.isDeclaration())
      functions.push_back(&function);
  return functions;
}

void defineUndefinedValues(llvm::Function &function) {
  for (llvm::Instruction &instruction : llvm::instructions(function))
    for (llvm::Use &use : instruction.operands())
      if (llvm::isa<llvm::UndefValue>(use) && !llvm::isa<llvm::PoisonValue>(use))
        use.set(llvm::Constant::getNullValue(use->getType()));
}

llvm::GlobalVariable *createSharedVariable(llvm::Module &module, const llvm::Twine &name,
                                           uint64_t size, llvm::Align alignment, bool isDynamic) {
  auto *type = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), size);
  auto *variable = new llvm::GlobalVariable(
      module, type, /*isConstant=*/false,
      isDynamic ? llvm::GlobalValue::ExternalLinkage : llvm::GlobalValue::InternalLinkage,
      isDynamic ? nullptr : llvm::PoisonValue::get(type), name, nullptr,
      llvm::GlobalValue::NotThreadLocal, SharedSpace);
  variable->setAlignment(alignment);
  return variable;
}

void moveFrameSlots(llvm::BasicBlock &from, llvm::BasicBlock &entry) {
  for (llvm::Instruction &instruction : llvm::make_early_inc_range(from))
    if (auto *slot = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
        slot && llvm::isa<llvm::Constant>(slot->getArraySize()))
      slot->moveBefore(entry, entry.end());
}

const llvm::Function *programCallee(const llvm::Instruction &instruction) {
  const auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  const llvm::Function *callee = call ? call->getCalledFunction() : nullptr;
  return callee && !callee->isDeclaration() ? callee : nullptr;
}

bool isReducible(llvm::Function &function, const llvm::LoopInfo &loops) {
  llvm::ReversePostOrderTraversal<llvm::Function *> order(&function);
  return !llvm::containsIrreducibleCFG<llvm::BasicBlock *>(order, loops);
}

const llvm::Value *withoutBitCasts(const llvm::Value *value) {
  while (const auto *conversion = llvm::dyn_cast<llvm::BitCastInst>(value))
    value = conversion->getOperand(0);
  return value;
}

llvm::CallInst *opaqueCopy(llvm::IRBuilderBase &ir, llvm::Value *value, char kind,
                           bool hasSideEffects) {
  auto *type = llvm::FunctionType::get(value->getType(), value->getType(), /*isVarArg=*/false);
  std::string constraints = std::string("=") + kind + ",0";
  return ir.CreateCall(llvm::InlineAsm::get(type, "", constraints, hasSideEffects), value);
}

llvm::LoadInst *markInvariant(llvm::LoadInst *load) {
  load->setMetadata(llvm::LLVMContext::MD_invariant_load,
                    llvm::MDNode::get(load->getContext(), {}));
  return load;
}

llvm::Instruction *siteOf(const llvm::Use &use) {
  auto *user = llvm::cast<llvm::Instruction>(use.getUser());
  auto *phi = llvm::dyn_cast<llvm::PHINode>(user);
  return phi ? phi->getIncomingBlock(use)->getTerminator() : user;
}

bool indexesVector(const llvm::Instruction &instruction) {
  return llvm::isa<llvm::InsertElementInst, llvm::ExtractElementInst>(instruction) &&
         !llvm::isa<llvm::Constant>(instruction.getOperand(instruction.getNumOperands() - 1));
}

} // namespace backend
