// One kernel's way from the syntax tree to an object.
#include "backend/pipeline.h"

#include "backend/codegen/tuning.h"
#include "backend/compile.h"
#include "backend/invariants.h"
#include "backend/llvm_faults/hooks.h"
#include "backend/lower/function.h"
#include "backend/lower/symbols.h"
#include "backend/object/large_stack.h"
#include "backend/object/resources.h"
#include "backend/passes/matrix/matrix_passes.h"
#include "backend/passes/memory/address_windows.h"
#include "backend/passes/memory/import_variables.h"
#include "backend/passes/passes.h"
#include "backend/passes/progress/flatten.h"
#include "backend/target/machine.h"
#include "backend/target/occupancy.h"

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/TimeProfiler.h>

namespace backend {
namespace {

struct Pass {
  llvm::StringRef name;
  void (*run)(Job &);
  bool (*isNeeded)(const Job &) = nullptr; // by every kernel, if null
};

constexpr Pass passes[] = {
    {"denormal-mode", chooseDenormalMode},
    {"lower", lowerKernel},
    {"float-idioms", simplifyFloatIdioms},
    {"division-bypass", removeDivisionBypasses},
    {"fuse", fuseMultiplyAdd},
    {"describe-target", describeTarget},
    {"inline", inlineCalls},
    {"pointers", recoverPointers},

    // From here on registers are values, and each access has its final space.

    {"floats", expandFloats},

    // Waiting.
    {"async-copies", matrix::overlapCopies, matrix::hasCopies},
    {"descriptors", matrix::expandDescriptors, matrix::hasMatrices},
    {"warpgroup-waits", matrix::synchronizeWarpgroups, matrix::hasMatrices},
    {"barriers", expandBarriers},
    {"leader-atomics", spareLeaderAtomics},
    {"progress", ensureProgress},
    {"bulk-copies", shareBulkCopies, matrix::hasCopies},
    {"shared-order", orderSharedAccesses},

    // Matrices.
    {"matrix-loops", matrix::prepareLoops, matrix::hasMatrices},
    {"matrix-halves", matrix::rejoinHalves, matrix::hasMatrices},
    {"matrix-convergence", matrix::markConvergence, matrix::hasMatrices},
    {"matrix-tiles", matrix::formTiles, matrix::hasMatrices},
    {"matrix-outline", matrix::outlineMmas, matrix::hasMatrices},
    {"matrix-portable", matrix::multiplyPortably, matrix::hasMatrices},
    {"matrix-linearize", matrix::linearize, matrix::hasMatrices},
    {"matrix-shadows", matrix::resolveSpreads, matrix::hasMatrices},
    {"matrix-gathers", matrix::sinkGathers, matrix::hasMatrices},
    {"matrix-conversions", matrix::expandConversions, matrix::hasMatrices},
    {"matrix-saturation", matrix::saturateLazily, matrix::hasMatrices},
    {"matrix-steps", matrix::joinSteps, matrix::hasMatrices},
    {"matrix-twins", matrix::guardAgainstTwins, matrix::hasMatrices},
    {"matrices", matrix::expandTiles, matrix::hasMatrices},

    // Expansion of the warp operations.
    {"collectives", expandCollectives},

    {"atomics", finishAtomics},
    {"devlib", inlineDevlib},
    {"describe-helpers", describeTarget},
    {"address-windows", raiseAddressWindows},
    {"shared-layout", layOutSharedMemory},
    {"one-warp-per-wave", matrix::giveEachWarpItsWave},
    {"constant-subnormals", hideConstantSubnormals},

    // From here on the IR is plain AMD code. Only this part depends on the level.
    {"optimize", optimize},
    {"shared-overflow", overflowSharedMemory},
    {"shared-offsets", exposeSharedOffsets},
    {"padded-copies", branchAroundPaddedCopies},
    {"guarded-loads", overlapGuardedLoads},
    {"pair-f32", pairF32},
    {"local-arrays", indexLocalArrays},
    {"wide-indexing", restoreWideIndexing},
    {"wide-products", shareWideProducts},
    {"wide-division", expandDivisions},
    {"float-selection", steerFloatSelection},
    {"traps", flattenTraps},
    {"reducible", makeLoopsReducible},
    {"flatten", flattenBranches},
    {"sinking", sinkArithmetic},
    {"dynamic-stack", expandDynamicStack},
    {"woken-lanes", matrix::wakeAbsentLanes},
    {"skip-branches", matrix::keepSkipBranches},
    {"operand-prefetch", matrix::prefetchOperands},
    {"parameter-clause", fetchParametersTogether},
    {"stretches", divideIntoSchedulingRegions},
    {"inputs", dropUnusedInputs},
};

void verify(const Job &job, llvm::StringRef after) {
  std::string faults;
  llvm::raw_string_ostream out(faults);
  auto hasRun = [&](llvm::StringRef name) {
    return llvm::find(passNames(), name) <= llvm::find(passNames(), after) &&
           !isOmittedRemedy(name, job.options);
  };
  if (llvm::verifyModule(job.module, &out) ||
      (job.options.verify && breaksInvariants(job.module, hasRun, out)))
    llvm::reportFatalInternalError("invalid LLVM IR after '" + after + "': " + faults);
}

/// LLVM's warnings mean wrong code, such as a trap in place of an access, so they fail the kernel.
void reportFromLlvm(const llvm::DiagnosticInfo *info, void *context) {
  if (info->getSeverity() != llvm::DS_Error && info->getSeverity() != llvm::DS_Warning)
    return;
  Job &job = *static_cast<Job *>(context);
  std::string message;
  llvm::raw_string_ostream out(message);
  llvm::DiagnosticPrinterRawOStream printer(out);
  info->print(printer);
  job.diagnostics.error(job.source().range,
                        ("cannot compile for " + job.target.name + ": " + message).str());
}

bool isAbandoned(const Job &job) {
  return job.options.launch.requiresLockstep && job.hasIndependentProgress;
}

bool runPasses(Job &job) {
  requireOwnPasses(passNames());
  for (const Pass &pass : passes) {
    if (isOmittedRemedy(pass.name, job.options))
      continue;
    llvm::TimeTraceScope scope(pass.name);
    bool isNeeded = !pass.isNeeded || pass.isNeeded(job);
    if (isNeeded)
      pass.run(job);
    if (job.diagnostics.hasErrors())
      return false;
    if (isAbandoned(job))
      break;
    if (llvm::is_contained(job.options.dumpAfter, pass.name))
      job.module.print(llvm::errs() << "; after " << pass.name << "\n", nullptr);
    if ((job.options.verify && isNeeded) || &pass == std::end(passes) - 1)
      verify(job, pass.name);
  }
  return true;
}

} // namespace

llvm::ArrayRef<llvm::StringRef> passNames() {
  static const auto names =
      llvm::to_vector(llvm::map_range(passes, [](const Pass &pass) { return pass.name; }));
  return names;
}

void runOnePass(Job &job, llvm::StringRef name) {
  const Pass *pass = llvm::find_if(passes, [&](const Pass &each) { return each.name == name; });
  if (pass == std::end(passes))
    llvm::reportFatalUsageError("no pass is named " + name);
  pass->run(job);
  verify(job, name);
}

std::optional<CompiledKernel> compileKernel(const ir::Program &program, const ir::Kernel &kernel,
                                            const Target &target, const Options &options,
                                            Variables variables, ptx::Diagnostics &diagnostics) {
  if (!checkKernel(program, kernel, target, options, diagnostics))
    return std::nullopt;

  llvm::LLVMContext context;
  context.setDiscardValueNames(options.output == Output::Object && options.dumpAfter.empty());
  std::unique_ptr<llvm::Module> module = createModule(context, target, options);
  Job job{program, kernel, target, options, diagnostics, *module, Devlib(*module, target)};
  context.setDiagnosticHandlerCallBack(reportFromLlvm, &job);
  if (!runPasses(job))
    return std::nullopt;
  if (isAbandoned(job))
    return CompiledKernel{.progressReason = job.progressReason};
  nameExportedSymbols(*module);
  if (variables == Variables::Imported) {
    importVariables(job);
    verify(job, "imports");
  }

  CompiledKernel compiled{emitTuned(job), {}, job.progressReason};
  if (diagnostics.hasErrors())
    return std::nullopt;
  if (options.output == Output::Object)
    compiled.resources = resourcesOf(compiled.code, target, leastDynamicLds(job.launchNeeds));
  compiled.resources.maxThreads /= job.lanesPerThread();
  compiled.resources.launch = job.launchNeeds;
  keepLargeStackWhole(compiled.code, options.output);
  return compiled;
}

} // namespace backend
