#include "backend/target/machine.h"

#include "backend/target/amdgpu.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Target/TargetMachine.h>

namespace backend {
namespace {

/// CodeGenOptLevel::None keeps every value in scratch memory, which nobody wants on a GPU.
llvm::CodeGenOptLevel codeGenLevel(const Options &options) {
  return options.optimizationLevel <= 1 ? llvm::CodeGenOptLevel::Less
                                        : llvm::CodeGenOptLevel::Default;
}

} // namespace

std::string featuresFor(const Target &target, const Options &options) {
  std::string features = target.waveSize == 64 ? "+wavefrontsize64" : "+wavefrontsize32";
  // Only for a feature that no other implies, as LLVM would turn that off too.
  auto turnOff = [&](llvm::StringRef feature) {
    if (target.has(feature))
      features += (",-" + feature).str();
  };
  // With v_fmac_f64, LLVM keeps a polynomial's coefficients in VGPRs and copies each before use.
  turnOff("fmacf64-inst");
  // LLVM 22 computes a wrong truth table for logic that uses a value twice.
  if (options.applies("bitop3"))
    turnOff("bitop3-insts");
  // With gfx11's 16-bit registers, LLVM 22 loses uniform values or takes the wrong half.
  if (options.applies("true16"))
    turnOff("real-true16");
  if (target.sramecc)
    features += *target.sramecc ? ",+sramecc" : ",-sramecc";
  if (target.xnack)
    features += *target.xnack ? ",+xnack" : ",-xnack";
  return features;
}

llvm::TargetMachine &machineFor(const Target &target, const Options &options) {
  static llvm::StringMap<std::unique_ptr<llvm::TargetMachine>> machines;
  llvm::CodeGenOptLevel level = codeGenLevel(options);
  std::string features = featuresFor(target, options);
  std::unique_ptr<llvm::TargetMachine> &machine =
      machines[(target.name + features + llvm::Twine(static_cast<int>(level))).str()];
  if (!machine) {
    llvm::TargetOptions settings;
    settings.AllowFPOpFusion = llvm::FPOpFusion::Strict;
    settings.MCOptions.AsmVerbose = true;
    machine.reset(amdgcn().createTargetMachine(triple(), target.name, features, settings,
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

} // namespace backend
