// Checks a rewrite of shifts and masks in LLVM's selection graph by running both sides.
#pragma once

namespace llvm {
class SDValue;
class SelectionDAG;
} // namespace llvm

namespace backend {

/// May say no for values that are the same.
bool haveSameBytes(llvm::SDValue first, llvm::SDValue second, const llvm::SelectionDAG &graph);

} // namespace backend
