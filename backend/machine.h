// LLVM's description of a target, and its code generator.
#pragma once

#include "backend/options.h"
#include "backend/round_trips.h"
#include "backend/target.h"

#include <memory>
#include <string>

namespace llvm {
class LLVMContext;
class MCSubtargetInfo;
class Module;
class TargetMachine;
} // namespace llvm

namespace backend {

// Both are made once in a process, since that takes longer than a small kernel does.
const llvm::MCSubtargetInfo &subtargetOf(const Processor &processor);
llvm::TargetMachine &machineFor(const Target &target, const Options &options);

std::unique_ptr<llvm::Module> createModule(llvm::LLVMContext &context, const Target &target,
                                           const Options &options);

/// The module as Options::output asks. Counts into `trips`, if that is given.
std::string emit(llvm::Module &module, const Target &target, const Options &options,
                 RoundTrips *trips = nullptr);

} // namespace backend
