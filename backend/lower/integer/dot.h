#pragma once

#include "backend/target.h"

#include <llvm/IR/IRBuilder.h>

namespace backend {

/// The bytes or halves of an i32.
struct PackedFactor {
  llvm::Value *word;
  bool isSigned;
};

/// `sum` plus the four products of bytes, by the best instructions that the target has.
llvm::Value *dotOfBytes(llvm::IRBuilderBase &ir, const Target &target, PackedFactor a,
                        PackedFactor b, llvm::Value *sum);

} // namespace backend
