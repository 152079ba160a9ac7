// Code generation takes four fifths of a kernel's time, and NVIDIA's compiler has done the work of
// several of its passes already. LLVM's own switches for them are global, so they are left out here
// as the target adds them. None is needed for right code.
#include "backend/short_pipeline.h"

#include "backend/structurize.h"
#include "backend/wide_constants.h"

#include <llvm/IR/Module.h>
#include <llvm/Pass.h>
#include <llvm/PassInfo.h>

namespace backend {
namespace {

/// The effort is the optimisation level, but more for a small kernel at -O3, and the least for
/// a tangled one.
constexpr int least = -1, thorough = 4, never = 5;
/// In LLVM instructions. The thorough passes take more than linear time.
constexpr unsigned smallKernelLimit = 500;

struct OptionalPass {
  llvm::StringLiteral name;
  int leastEffort;
  unsigned fromOccurrence = 1;
};

constexpr OptionalPass optionalPasses[] = {
    {"amdgpu-perf-hint", never},
    {"consthoist", never},
    {"expand-memcmp", never},
    {"mergeicmps", never},
    {"partially-inline-libcalls", never},
    {"separate-const-offset-from-gep", never},

    {"canon-freeze", thorough},
    {"early-cse", thorough, 2},
    {"licm", thorough},
    {"loop-reduce", thorough},
    {"nary-reassociate", thorough},
    {"slsr", thorough},

    {"early-machinelicm", 3, 2},
    {"machine-cp", 3, 2},
    {"machine-cse", 3, 2},

    {"codegenprepare", 2},
    {"early-cse", 2},
    {"early-machinelicm", 2},
    {"early-tailduplication", 2},
    {"machine-cp", 2},
    {"machine-cse", 2},
    {"machine-latecleanup", 2},
    {"machine-sink", 2},
    {"machinelicm", 2},
    {"postmisched", 2},
    {"postra-machine-sink", 2},
    {"si-opt-vgpr-liverange", 2},
    {"tailduplication", 2},

    {"machine-scheduler", least + 1},
};

/// LLVM would verify after each of a hundred passes, which takes longer than they do. Broken code
/// stays broken, so we look after selection, scheduling, allocation and the last expansion. After
/// that the verifier takes a bundle of 16-bit loads on gfx11 to read the registers that it fills.
constexpr llvm::StringLiteral verifiedPasses[] = {"finalize-isel", "machine-scheduler",
                                                  "prologepilog", "postrapseudos"};

} // namespace

ShortPipeline::ShortPipeline(llvm::Module &module, unsigned optimizationLevel)
    : effort(optimizationLevel) {
  if (optimizationLevel == 3 && module.getInstructionCount() <= smallKernelLimit)
    effort = thorough;
  if (module.getModuleFlag(tangledFlag))
    effort = least;
}

void ShortPipeline::add(llvm::Pass *pass) {
  const llvm::PassInfo *info = llvm::Pass::lookupPassInfo(pass->getPassID());
  llvm::StringRef name = info ? info->getPassArgument() : "";
  unsigned occurrence = ++occurrences[name];
  auto rulesOut = [&](const OptionalPass &optional) {
    return optional.name == name && occurrence >= optional.fromOccurrence &&
           effort < optional.leastEffort;
  };
  if (name == "postrapseudos")
    PassManager::add(createWideConstantRepair());
  bool isReplaced = name == "structurizecfg";
  if (isReplaced)
    PassManager::add(createSafeStructurizer());
  bool isNeedless = name == "machineverifier" && !wantsVerifier;
  wantsVerifier = llvm::is_contained(verifiedPasses, name);
  if (isReplaced || isNeedless || llvm::any_of(optionalPasses, rulesOut))
    omitted.emplace_back(pass);
  else
    PassManager::add(pass);
}

} // namespace backend
