#include "backend/codegen/pass_list.h"

#include "backend/codegen/machine_checks.h"
#include "backend/codegen/phi_order.h"
#include "backend/codegen/scalar_chains.h"
#include "backend/codegen/short_regions.h"
#include "backend/codegen/wide_accesses.h"
#include "backend/core/machine_pass.h"
#include "backend/target/amdgpu.h"

namespace backend {

/// LLVM would verify after each of a hundred passes, which takes longer than they do. Broken code
/// stays broken, so we look after selection, scheduling, allocation and the last expansion.
static llvm::SmallVector<llvm::StringRef> passesToVerify(const llvm::Module &module) {
  llvm::SmallVector<llvm::StringRef> passes = {"finalize-isel", "machine-scheduler", "prologepilog",
                                               "postrapseudos"};
  // This one may break live ranges, which are soon discarded.
  if (llvm::any_of(module,
                   [](auto &each) { return each.getName().starts_with("llvm.amdgcn.mfma"); }))
    passes.push_back("amdgpu-rewrite-agpr-copy-mfma");
  return passes;
}

PassList::PassList(const llvm::Module &module, const llvm::TargetMachine &machine,
                   const Options &options)
    : effort(module, options.optimizationLevel), remedies(module, machine, options),
      verifiedPasses(passesToVerify(module)) {
  effort.setLlvmOptions();
  setLlvmOption("verify-machineinstrs", options.verify ? "true" : "");
  auto addBefore = [&](llvm::StringRef next, llvm::StringRef name, MachinePassBody body) {
    ownPassBefore[next].reset(createMachinePass(name, body));
  };
  addBefore("si-fix-sgpr-copies", "Keep long chains scalar", keepLongChainsScalar);
  addBefore("unreachable-mbb-elimination", "Order phis", orderPhis);
  addBefore("si-lower-control-flow", "Relax wide accesses", relaxWideAccesses);
  addBefore("si-post-ra-bundler", "Shorten scheduling regions", shortenSchedulingRegions);
  if (options.verify) {
    // Any earlier, it would discard the live ranges by which spills share their slots.
    addBefore("machine-cp", "Check joins", checkJoins);
    addBefore("si-memory-legalizer", "Mark fences", markFences);
    addBefore("livedebugvalues", "Check ordering", checkOrdering);
    addBefore("stack-frame-layout", "Check hazards", checkHazards);
  }
}

bool PassList::isWanted(llvm::StringRef name) {
  bool followsVerifiedPass = std::exchange(wantsVerifier, llvm::is_contained(verifiedPasses, name));
  return name == "machineverifier" ? followsVerifiedPass : effort.isWorthRunning(name);
}

void PassList::add(llvm::Pass *pass) {
  llvm::StringRef name = argumentOf(*pass);
  bool isOmitted = !isWanted(name);
  if (llvm::Pass *quicker = effort.replacementFor(name))
    omitted.emplace_back(std::exchange(pass, quicker));
  for (llvm::Pass *each : remedies.passesFor(pass)) {
    if (auto own = ownPassBefore.find(name); each == pass && own != ownPassBefore.end()) {
      PassManager::add(own->second.release());
      ownPassBefore.erase(own);
    }
    if (each == pass && isOmitted)
      omitted.emplace_back(pass);
    else
      PassManager::add(each);
  }
}

void PassList::generateCode(llvm::Module &module) {
  if (!ownPassBefore.empty())
    llvm::reportFatalInternalError("LLVM has no pass named " + ownPassBefore.begin()->first());
  effort.requireKnownPasses();
  run(module);
  remedies.requireAllReached();
}

} // namespace backend
