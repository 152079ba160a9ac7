// The back end's interface. It is free of LLVM's IR headers, and touches no user's file.
#pragma once

#include "backend/options.h"
#include "backend/target.h"
#include "frontend/diagnostics.h"
#include "ir/program.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/Error.h>

#include <cstdint>
#include <optional>
#include <string>

namespace backend {

struct Resources {
  unsigned vgprs = 0; // with the AGPRs
  unsigned sgprs = 0;
  unsigned spilledVgprs = 0;
  unsigned spilledSgprs = 0;
  unsigned ldsBytes = 0;     // static
  unsigned scratchBytes = 0; // for each lane
  bool hasUnboundedStack = false;
  unsigned maxThreads = 0; // in a block
  unsigned occupancy = 0;  // waves on each SIMD, limited by registers and static LDS
};

struct CompiledKernel {
  std::string code;    // as Options::output asks
  Resources resources; // for Output::Object
  /// Why the kernel runs under the independent-progress scheme; empty if it does not.
  std::string progressReason;
};

/// The names of the passes that Options::dumpAfter accepts, in order.
llvm::ArrayRef<llvm::StringRef> passNames();

/// Reports what keeps a kernel from compiling for a target, and runs no LLVM pass.
bool checkKernel(const ir::Program &program, const ir::Kernel &kernel, const Target &target,
                 const Options &options, ptx::Diagnostics &diagnostics);

/// Compiles a kernel with private copies of its callees; checkKernel is its first step. Gives
/// nothing after an error. LLVM may end the process instead, so call this in a worker.
std::optional<CompiledKernel> compileKernel(const ir::Program &program, const ir::Kernel &kernel,
                                            const Target &target, const Options &options,
                                            ptx::Diagnostics &diagnostics);

/// Compiles the module's global and constant variables, which all its kernels share.
std::optional<std::string> compileData(const ir::Program &program, const Target &target,
                                       const Options &options, ptx::Diagnostics &diagnostics);

/// The name under which the code object exports a global or constant variable.
std::string symbolName(const ptx::Module &module, ptx::VariableId variable);

/// Links a module's data object and kernel objects into a code object with one metadata note.
/// Not for two threads at once.
llvm::Expected<std::string> link(llvm::ArrayRef<llvm::StringRef> objects);

} // namespace backend
