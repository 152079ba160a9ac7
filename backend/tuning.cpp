#include "backend/tuning.h"

#include "backend/machine.h"
#include "backend/resources.h"
#include "backend/short_pipeline.h"

#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <memory>

namespace backend {
namespace {

/// A change to the kernel's attributes, which is kept if the resulting code is acceptable.
struct Trial {
  bool (*isPromising)(const Job &);
  void (*apply)(llvm::Function &);
  bool (*isAcceptable)(const Resources &, const Target &);
};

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

bool spillsNothing(const Resources &resources, const Target &) {
  return resources.spilledVgprs == 0;
}

/// Larger kernels seldom have registers to spare, and a failed trial doubles their compile time.
bool hasLoadsToGroup(const Job &job) {
  constexpr unsigned sizeLimit = 1000, fewestLoads = 3;
  auto isGlobalLoad = [](const llvm::Instruction &instruction) {
    const auto *load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    return load && load->isSimple() && load->getPointerAddressSpace() == GlobalSpace;
  };
  return job.options.schedule == Schedule::Auto && job.options.optimizationLevel >= 2 &&
         job.entry->getInstructionCount() <= sizeLimit &&
         llvm::any_of(*job.entry, [&](const llvm::BasicBlock &block) {
           return llvm::count_if(block, isGlobalLoad) >= fewestLoads;
         });
}

void groupLoads(llvm::Function &kernel) {
  kernel.addFnAttr("amdgpu-sched-strategy", "max-memory-clause");
  kernel.addFnAttr("amdgpu-max-memory-cluster-dwords", "32");
}

bool losesNoWaves(const Resources &resources, const Target &target) {
  Resources withoutRegisters = resources;
  withoutRegisters.vgprs = 0;
  return resources.spilledVgprs == 0 &&
         resources.occupancy == occupancyOf(withoutRegisters, target);
}

constexpr Trial trials[] = {
    {usesFp8Hardware, askForEightWaves, spillsNothing},
    {hasLoadsToGroup, groupLoads, losesNoWaves},
};

} // namespace

std::string emitTuned(Job &job) {
  // Under the independent-progress scheme every value is alive around every piece. In a large
  // kernel the optional passes then take minutes.
  constexpr unsigned tangledSize = 20'000;
  if (!job.progressReason.empty() && job.entry->getInstructionCount() > tangledSize)
    job.module.addModuleFlag(llvm::Module::Max, tangledFlag, 1);

  if (job.options.schedule == Schedule::MemoryClause)
    groupLoads(*job.entry);
  if (job.options.schedule == Schedule::Ilp)
    job.entry->addFnAttr("amdgpu-sched-strategy", "max-ilp");

  for (const Trial &trial : trials) {
    if (!trial.isPromising(job))
      continue;
    // Code generation uses up a module, and only an object tells of its registers.
    std::unique_ptr<llvm::Module> copy = llvm::CloneModule(job.module);
    trial.apply(*copy->getFunction(job.entry->getName()));
    Options options = job.options;
    options.output = Output::Object;
    std::string object = emit(*copy, job.target, options);
    if (job.diagnostics.hasErrors())
      return object;
    if (!trial.isAcceptable(resourcesOf(object, job.target), job.target))
      continue;
    if (job.options.output == Output::Object)
      return object;
    trial.apply(*job.entry);
    break;
  }
  return emit(job.module, job.target, job.options);
}

} // namespace backend
