#include "backend/occupancy.h"

#include "backend/machine.h"
#include "backend/resources.h"

#include <llvm/Transforms/Utils/Cloning.h>

#include <memory>

namespace backend {

static bool wantsMoreWaves(const Job &job) {
  auto usesFp8 = [](const llvm::Function &function) {
    return function.isIntrinsic() && !function.use_empty() &&
           (function.getName().contains(".fp8") || function.getName().contains(".bf8"));
  };
  return job.target.matrixUnit == MatrixUnit::WmmaRdna4 && !job.options.maxRegisters &&
         job.options.enables(Optimization::Fp8Occupancy) && llvm::any_of(job.module, usesFp8);
}

// A lone number is a minimum. With a maximum too, LLVM would pad a small kernel's registers.
static void askForWaves(llvm::Function &kernel) { kernel.addFnAttr("amdgpu-waves-per-eu", "8"); }

std::string emitWithBestOccupancy(Job &job) {
  if (wantsMoreWaves(job)) {
    // Code generation uses up a module, and only an object tells of its spills.
    std::unique_ptr<llvm::Module> trial = llvm::CloneModule(job.module);
    askForWaves(*trial->getFunction(job.entry->getName()));
    Options options = job.options;
    options.output = Output::Object;
    std::string object = emit(*trial, job.target, options);
    if (job.diagnostics.hasErrors())
      return object;
    if (resourcesOf(object, job.target).spilledVgprs == 0) {
      if (job.options.output == Output::Object)
        return object;
      askForWaves(*job.entry);
    }
  }
  return emit(job.module, job.target, job.options);
}

} // namespace backend
