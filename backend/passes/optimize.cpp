#include "backend/core/utilities.h"
#include "backend/passes/combine.h"
#include "backend/passes/passes.h"

namespace backend {

// PTX has been through an optimiser already. What is left to do comes from lowering and inlining.
void optimize(Job &job) {
  auto run = [&](llvm::StringRef passes) {
    runLlvmPasses(job, definedFunctions(job.module), passes);
  };
  if (job.options.optimizationLevel == 0) {
    run("simplifycfg,dce");
  } else if (job.options.optimizationLevel == 1) {
    run("simplifycfg,early-cse,instsimplify,dce");
  } else {
    run("simplifycfg,early-cse<memssa>");
    combineInstructions(job);
    run("simplifycfg");
  }
}

} // namespace backend
