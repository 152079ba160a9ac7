#include "backend/llvm_faults/hooks.h"

#include "backend/core/machine_pass.h"
#include "backend/llvm_faults/dag/rules.h"
#include "backend/target/amdgpu.h"

#include <llvm/PassInfo.h>
#include <llvm/Target/TargetMachine.h>

namespace backend {
namespace {

using hook::AtPass;

struct IrRepair : llvm::FunctionPass {
  static inline char id = 0;
  IrRepair(llvm::StringRef name, void (*body)(llvm::Function &), bool keepsBlocks)
      : FunctionPass(id), name(name), body(body), keepsBlocks(keepsBlocks) {}

  llvm::StringRef getPassName() const override { return name; }
  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override {
    if (keepsBlocks)
      usage.setPreservesCFG();
  }
  bool runOnFunction(llvm::Function &function) override {
    body(function);
    return true;
  }

  llvm::StringRef name;
  void (*body)(llvm::Function &);
  bool keepsBlocks;
};

llvm::Pass *createRepair(const Remedy &remedy, const AtPass &hook) {
  if (const auto *body = std::get_if<MachinePassBody>(&hook.repair))
    return createMachinePass(remedy.name, *body);
  if (const auto *body = std::get_if<IntervalPassBody>(&hook.repair))
    return createMachinePass(remedy.name, *body);
  return new IrRepair(remedy.name, std::get<void (*)(llvm::Function &)>(hook.repair),
                      /*keepsBlocks=*/hook.pass != "structurizecfg");
}

[[noreturn]] void reportUnreached(const Remedy &remedy) {
  llvm::reportFatalInternalError("the remedy '" + remedy.name + "' (" + remedy.origin +
                                 ") was never applied");
}

} // namespace

llvm::StringRef argumentOf(const llvm::Pass &pass) {
  const llvm::PassInfo *info = llvm::Pass::lookupPassInfo(pass.getPassID());
  return info ? info->getPassArgument() : "";
}

RemedyHooks::RemedyHooks(const llvm::Module &module, const llvm::TargetMachine &machine,
                         const Options &options) {
  for (const Remedy &remedy : remedies())
    for (const Hook &hook : remedy.hooks) {
      bool applies = options.applies(remedy.name);
      if (const auto *option = std::get_if<hook::Option>(&hook))
        setLlvmOption(option->name, applies ? option->value : "");
      if (!applies)
        continue;
      if (const auto *inDag = std::get_if<hook::InDag>(&hook))
        dagRules.push_back(inDag->rule);
      else if (const auto *atPass = std::get_if<AtPass>(&hook))
        waiting.push_back({&remedy, &hook, atPass->isOnlyFromO2 && options.optimizationLevel < 2});
      else if (std::holds_alternative<hook::Postpone>(hook))
        waiting.push_back({&remedy, &hook});
    }
  auto defined = llvm::find_if(module, [](const llvm::Function &each) { return !each.empty(); });
  if (defined != module.end())
    lowering = machine.getSubtargetImpl(*defined)->getTargetLowering();
}

bool RemedyHooks::addRepairs(AtPass::Position position, llvm::StringRef name,
                             llvm::SmallVectorImpl<llvm::Pass *> &passes) {
  bool hasHook = false;
  for (Active &active : waiting)
    if (const auto *hook = std::get_if<AtPass>(active.hook);
        hook && hook->position == position && hook->pass == name) {
      if (!std::holds_alternative<std::monostate>(hook->repair))
        passes.push_back(createRepair(*active.remedy, *hook));
      hasHook = active.isReached = true;
    }
  return hasHook;
}

void RemedyHooks::addWithRepairs(llvm::Pass *pass, llvm::SmallVectorImpl<llvm::Pass *> &passes) {
  llvm::StringRef name = argumentOf(*pass);
  addRepairs(AtPass::Before, name, passes);
  if (addRepairs(AtPass::Instead, name, passes))
    replaced.emplace_back(pass);
  else
    passes.push_back(pass);
  addRepairs(AtPass::After, name, passes);
}

llvm::SmallVector<llvm::Pass *> RemedyHooks::passesFor(llvm::Pass *pass) {
  llvm::StringRef name = argumentOf(*pass);
  if (lowering && name == "amdgpu-isel") {
    setDagRules(*lowering, *pass, dagRules);
    hasSetDagRules = true;
  }
  llvm::SmallVector<llvm::Pass *> passes;
  for (Active &active : waiting)
    if (const auto *hook = std::get_if<hook::Postpone>(active.hook); hook && hook->pass == name) {
      postponed.emplace_back(pass, &active);
      return passes;
    }
  for (auto [held, active] : postponed)
    if (!active->isReached && std::get<hook::Postpone>(*active->hook).until == name) {
      addWithRepairs(held, passes);
      active->isReached = true;
    }
  addWithRepairs(pass, passes);
  return passes;
}

void RemedyHooks::requireAllReached() const {
  for (const Active &active : waiting)
    if (!active.isReached)
      reportUnreached(*active.remedy);
  if (lowering && !(hasSetDagRules && wereDagRulesAsked()))
    llvm::reportFatalInternalError("the remedies for instruction selection were never applied");
}

bool isOmittedRemedy(llvm::StringRef pass, const Options &options) {
  for (const Remedy &remedy : remedies())
    for (const Hook &hook : remedy.hooks)
      if (const auto *own = std::get_if<hook::OwnPass>(&hook); own && own->pass == pass)
        return !options.applies(remedy.name);
  return false;
}

void requireOwnPasses(llvm::ArrayRef<llvm::StringRef> passes) {
  for (const Remedy &remedy : remedies())
    for (const Hook &hook : remedy.hooks)
      if (const auto *own = std::get_if<hook::OwnPass>(&hook);
          own && !llvm::is_contained(passes, own->pass))
        reportUnreached(remedy);
}

} // namespace backend
