// Checks a rewrite of shifts and masks in LLVM's SelectionDAG by running both sides.
#pragma once

#include <llvm/CodeGen/SelectionDAG.h>

namespace backend {

/// May say no for values that are the same.
bool haveSameBytes(llvm::SDValue first, llvm::SDValue second, const llvm::SelectionDAG &graph);

} // namespace backend
