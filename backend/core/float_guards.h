// Remedies for LLVM's simplification of floats, which our passes and LLVM's both need.
#pragma once

#include <llvm/IR/Function.h>

namespace backend {

/// In a function that flushes, makes the flushes of its arithmetic explicit where they could be
/// folded away. Instruction selection drops those that follow an instruction.
void addFlushes(llvm::Function &function);
/// For passes that may find out late that an addend is zero.
void flushAllAddends(llvm::Function &function);
/// Takes out those that still follow their arithmetic or precede a sum, as they would hinder our
/// passes.
void removeIdleFlushes(llvm::Function &function);

/// Makes these intrinsics pass for unknown functions.
void hideCalls(llvm::Function &function, llvm::ArrayRef<llvm::Intrinsic::ID> intrinsics);
/// The same for those whose results LLVM misjudges.
void hideMisjudgedCalls(llvm::Function &function);
void revealCalls(llvm::Function &function);

} // namespace backend
