// A remedy for LLVM's uniformity analysis, which our passes and LLVM's both need.
#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace backend {

/// Call it before the analysis, and removeIdentities after it.
void exposeExitJoins(llvm::Function &function);

} // namespace backend
