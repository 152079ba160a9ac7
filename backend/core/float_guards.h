// Remedies for LLVM's simplification of floats, which our passes and LLVM's both need.
#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace backend {

/// In a function that flushes, makes the flushes of its arithmetic explicit where they could be
/// folded away. Instruction selection drops those that follow an instruction.
void addFlushes(llvm::Function &function);
/// Takes out those that still follow their arithmetic, as they would hinder our passes.
void removeIdleFlushes(llvm::Function &function);

/// Makes the intrinsics whose results LLVM misjudges pass for unknown functions.
void hideMisjudgedCalls(llvm::Function &function);
void revealMisjudgedCalls(llvm::Function &function);

} // namespace backend
