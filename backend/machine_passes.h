// Our passes over machine code. short_pipeline.cpp puts them among LLVM's.
#pragma once

namespace llvm {
class Pass;
} // namespace llvm

namespace backend {

/// Goes at the end of instruction selection.
llvm::Pass *createRegisterClassRepair();

/// Goes before shifts and masks are folded into their users as SDWA.
llvm::Pass *createByteSelectionGuard();

/// Goes before DPP moves are folded into their users.
llvm::Pass *createLaneMoveGuard();

/// Goes before the last pseudo-instructions are expanded.
llvm::Pass *createWideConstantRepair();

/// Goes before the scheduler that follows register allocation.
llvm::Pass *createShortStretches();

} // namespace backend
