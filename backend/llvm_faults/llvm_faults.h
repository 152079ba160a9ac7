// Ways around faults of LLVM 22's code generator. docs/architecture.md lists them.
#pragma once

namespace llvm {
class Pass;
class TargetLowering;
} // namespace llvm

namespace backend {

/// Call it once in a process. It then holds for every AMD target.
void filterCombines(const llvm::TargetLowering &lowering);

/// Goes at the end of instruction selection.
llvm::Pass *createRegisterClassRepair();

/// These go before and after each folding of operands.
llvm::Pass *createOrDisguise();
llvm::Pass *createOrReveal();

/// Goes before shifts and masks are folded into their users as SDWA.
llvm::Pass *createByteSelectionGuard();

/// Goes before DPP moves are folded into their users.
llvm::Pass *createLaneMoveGuard();

/// Goes after the last folding of operands, before registers are allocated.
llvm::Pass *createShiftAmountAlignment();

/// Goes before the last pseudo-instructions are expanded.
llvm::Pass *createWideConstantRepair();

/// Goes after LLVM has put in its own wait states.
llvm::Pass *createMatrixWaits();

} // namespace backend
