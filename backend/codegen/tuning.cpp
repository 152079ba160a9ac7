#include "backend/codegen/tuning.h"

#include "backend/codegen/effort.h"
#include "backend/codegen/emit.h"
#include "backend/object/resources.h"

#include <llvm/Transforms/Utils/Cloning.h>

#include <memory>
#include <optional>

namespace backend {
namespace {

bool usesFp8Hardware(const Job &job) {
  auto usesFp8 = [](const llvm::Function &function) {
    return function.isIntrinsic() && !function.use_empty() &&
           (function.getName().contains(".fp8") || function.getName().contains(".bf8"));
  };
  return job.target.matrixUnit == MatrixUnit::WmmaRdna4 && !job.options.maxRegisters &&
         job.options.enables(Optimization::Fp8Occupancy) && llvm::any_of(job.module, usesFp8);
}

/// This leaves 192 VGPRs. With a maximum too, LLVM would pad a small kernel's registers.
void askForEightWaves(llvm::Function &kernel) { kernel.addFnAttr("amdgpu-waves-per-eu", "8"); }

/// The object for eight waves, unless that spills. Code generation uses up a module, and only an
/// object tells of its registers.
std::optional<std::string> tryEightWaves(Job &job) {
  std::unique_ptr<llvm::Module> copy = llvm::CloneModule(job.module);
  askForEightWaves(*copy->getFunction(job.entry->getName()));
  Options options = job.options;
  options.output = Output::Object;
  std::string object = emit(*copy, job.target, options);
  if (!job.diagnostics.hasErrors() && resourcesOf(object, job.target).spilledVgprs != 0)
    return std::nullopt;
  return object;
}

} // namespace

std::string emitTuned(Job &job) {
  if (job.hasIndependentProgress)
    job.module.addModuleFlag(llvm::Module::Max, scheduledFlag, 1);
  if (job.launchNeeds.cannotFit())
    job.module.addModuleFlag(llvm::Module::Max, fallbackFlag, 1);
  if (job.options.schedule == Schedule::MemoryClause) {
    job.entry->addFnAttr("amdgpu-sched-strategy", "max-memory-clause");
    job.entry->addFnAttr("amdgpu-max-memory-cluster-dwords", "32");
  }
  if (job.options.schedule == Schedule::Ilp)
    job.entry->addFnAttr("amdgpu-sched-strategy", "max-ilp");

  if (auto object = usesFp8Hardware(job) ? tryEightWaves(job) : std::nullopt) {
    if (job.options.output == Output::Object || job.diagnostics.hasErrors())
      return std::move(*object);
    askForEightWaves(*job.entry);
  }
  return emit(job.module, job.target, job.options);
}

} // namespace backend
