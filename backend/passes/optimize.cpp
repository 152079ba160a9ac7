#include "backend/passes/passes.h"
#include "backend/passes/utilities.h"

namespace backend {

void optimize(Job &job) {
  const char *passes = "simplifycfg,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg";
  if (job.options.optimizationLevel == 0)
    passes = "simplifycfg,dce";
  if (const char *experiment = getenv("PTX2HSACO_PASSES"))
    passes = experiment;
  runLlvmPasses(job, definedFunctions(job.module), passes);
}

} // namespace backend
