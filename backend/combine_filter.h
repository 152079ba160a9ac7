// Keeps wrong rewrites of LLVM's instruction selection from taking effect.
#pragma once

namespace llvm {
class TargetLowering;
} // namespace llvm

namespace backend {

/// Call it once in a process. It then holds for every AMD target.
void filterCombines(const llvm::TargetLowering &lowering);

} // namespace backend
