// Our passes over machine code. short_pipeline.cpp puts them among LLVM's.
#pragma once

namespace llvm {
class Pass;
} // namespace llvm

namespace backend {

/// Goes at the end of instruction selection.
llvm::Pass *createSelectRepair();

/// Goes before the last pseudo-instructions are expanded.
llvm::Pass *createWideConstantRepair();

/// Goes before the scheduler that follows register allocation.
llvm::Pass *createShortStretches();

} // namespace backend
