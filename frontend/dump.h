#pragma once

#include "frontend/ast.h"

#include <llvm/Support/raw_ostream.h>

namespace ptx {

/// Prints the tree for people to read: much like PTX, but with names resolved to numbers,
/// constants evaluated, and each operand's type.
void dump(const Module &module, llvm::raw_ostream &out);

} // namespace ptx
