#include "backend/target/amdgpu.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>

namespace backend {

llvm::Triple triple() { return llvm::Triple("amdgcn-amd-amdhsa"); }

void setLlvmOption(llvm::StringRef name, llvm::StringRef value) {
  llvm::cl::Option *option = llvm::cl::getRegisteredOptions().lookup(name);
  if (!option)
    llvm::reportFatalInternalError("LLVM has no option named " + name);
  option->reset();
  if (!value.empty() && option->addOccurrence(0, name, value))
    llvm::reportFatalInternalError("LLVM refuses " + value + " for its option " + name);
}

bool hasFeature(const llvm::MCSubtargetInfo &subtarget, llvm::StringRef feature) {
  llvm::ArrayRef<llvm::SubtargetFeatureKV> known = subtarget.getAllProcessorFeatures();
  const llvm::SubtargetFeatureKV *found = llvm::lower_bound(known, feature);
  if (found == known.end() || feature != found->Key)
    llvm::reportFatalInternalError("LLVM has no feature named " + feature);
  return subtarget.hasFeature(found->Value);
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
    // passes/shaping/sinking.cpp does this, and counts the registers that it costs.
    setLlvmOption("instcombine-code-sinking", "false");
    // The reserve for recursion and `alloca`, beyond the fixed frames (dynamic_stack.cpp). NVIDIA's
    // default stack has 1,024 bytes, and a level that takes 8 of them may take 32 here.
    setLlvmOption("amdgpu-assume-dynamic-stack-object-size", "4096");
    std::string error;
    return llvm::TargetRegistry::lookupTarget(triple(), error);
  }();
  return *target;
}

const llvm::MCSubtargetInfo &subtargetOf(llvm::StringRef processor) {
  static llvm::StringMap<std::unique_ptr<llvm::MCSubtargetInfo>> subtargets;
  std::unique_ptr<llvm::MCSubtargetInfo> &subtarget = subtargets[processor];
  if (!subtarget)
    subtarget.reset(amdgcn().createMCSubtargetInfo(triple(), processor, ""));
  return *subtarget;
}

} // namespace backend
