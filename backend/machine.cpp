#include "backend/machine.h"

#include "backend/llvm_faults/llvm_faults.h"
#include "backend/short_pipeline.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/TimeProfiler.h>
#include <llvm/Target/TargetMachine.h>

#include <mutex>

namespace backend {
namespace {

llvm::Triple triple() { return llvm::Triple("amdgcn-amd-amdhsa"); }

/// An empty value restores the default.
void setLlvmOption(llvm::StringRef name, llvm::StringRef value) {
  llvm::cl::Option *option = llvm::cl::getRegisteredOptions().lookup(name);
  assert(option && "LLVM has no such option");
  option->reset();
  if (!value.empty())
    option->addOccurrence(0, name, value);
}

const llvm::Target &amdgcn() {
  static const llvm::Target *target = [] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
    LLVMInitializeAMDGPUAsmParser();
    // LLVM would put local arrays in LDS, whose layout is ours.
    setLlvmOption("disable-promote-alloca-to-lds", "true");
    // HIP's limit of 1,024 bytes counts the fixed frames too, which may leave nothing for
    // recursion.
    setLlvmOption("amdgpu-assume-external-call-stack-size", "1024");
    setLlvmOption("amdgpu-assume-dynamic-stack-object-size", "1024");
    // For (x & 0xffffff) * y + z in 64 bits this pass picks a 24-bit multiply, so the mask is
    // dropped, and LLVM 22 then selects a 32-bit one. Selection finds 24-bit multiplies itself.
    setLlvmOption("amdgpu-codegenprepare-mul24", "false");
    std::string error;
    return llvm::TargetRegistry::lookupTarget(triple(), error);
  }();
  return *target;
}

/// CodeGenOptLevel::None keeps every value in scratch memory, which nobody wants on a GPU.
llvm::CodeGenOptLevel codeGenLevel(const Options &options) {
  return options.optimizationLevel <= 1 ? llvm::CodeGenOptLevel::Less
                                        : llvm::CodeGenOptLevel::Default;
}

} // namespace

const llvm::MCSubtargetInfo &subtargetOf(const Processor &processor) {
  static llvm::StringMap<std::unique_ptr<llvm::MCSubtargetInfo>> subtargets;
  std::unique_ptr<llvm::MCSubtargetInfo> &subtarget = subtargets[processor.name];
  if (!subtarget)
    subtarget.reset(amdgcn().createMCSubtargetInfo(triple(), processor.name, ""));
  return *subtarget;
}

llvm::TargetMachine &machineFor(const Target &target, const Options &options) {
  static llvm::StringMap<std::unique_ptr<llvm::TargetMachine>> machines;
  llvm::CodeGenOptLevel level = codeGenLevel(options);
  std::unique_ptr<llvm::TargetMachine> &machine =
      machines[(target.name + target.features() + llvm::Twine(static_cast<int>(level))).str()];
  if (!machine) {
    llvm::TargetOptions settings;
    settings.AllowFPOpFusion = llvm::FPOpFusion::Strict;
    settings.MCOptions.AsmVerbose = true;
    machine.reset(amdgcn().createTargetMachine(triple(), target.name, target.features(), settings,
                                               llvm::Reloc::PIC_, std::nullopt, level));
  }
  return *machine;
}

std::unique_ptr<llvm::Module> createModule(llvm::LLVMContext &context, const Target &target,
                                           const Options &options) {
  auto module = std::make_unique<llvm::Module>("ptx", context);
  module->setTargetTriple(triple());
  module->setDataLayout(machineFor(target, options).createDataLayout());
  module->addModuleFlag(llvm::Module::Error, "amdhsa_code_object_version",
                        100 * target.codeObjectVersion());
  return module;
}

std::string emit(llvm::Module &module, const Target &target, const Options &options,
                 RoundTrips *trips) {
  llvm::TimeTraceScope scope("emit");
  llvm::SmallString<0> code;
  llvm::raw_svector_ostream out(code);
  if (options.output == Output::LlvmIr) {
    module.print(out, nullptr);
    return std::string(code);
  }

  llvm::TargetMachine &machine = machineFor(target, options);
  static std::once_flag once;
  if (!module.empty())
    std::call_once(once, [&] {
      filterCombines(*machine.getSubtargetImpl(*module.begin())->getTargetLowering());
    });
  ShortPipeline passes(module, options.optimizationLevel, trips);
  // LLVM has only global switches for these.
  setLlvmOption("verify-machineinstrs", options.verify ? "true" : "");
  for (const Shortcut &shortcut : passes.shortcuts())
    setLlvmOption(shortcut.option, shortcut.isTaken ? shortcut.value : "");
  passes.add(new llvm::TargetLibraryInfoWrapperPass(module.getTargetTriple()));
  machine.addPassesToEmitFile(passes, out, nullptr,
                              options.output == Output::Object
                                  ? llvm::CodeGenFileType::ObjectFile
                                  : llvm::CodeGenFileType::AssemblyFile,
                              /*DisableVerify=*/!options.verify);
  passes.run(module);
  return std::string(code);
}

} // namespace backend
