// Small things that several passes need.
#pragma once

#include "backend/core/job.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/IRBuilder.h>

namespace llvm {
class LoopInfo;
} // namespace llvm

namespace backend {

/// Runs LLVM's function passes, spelled as for `opt -passes`, on some functions. Returns whether
/// any changed.
bool runLlvmPasses(Job &job, llvm::ArrayRef<llvm::Function *> functions, llvm::StringRef passes);

std::vector<llvm::Function *> definedFunctions(llvm::Module &module);

/// All the dynamic variables start at one address, after the others.
llvm::GlobalVariable *createSharedVariable(llvm::Module &module, const llvm::Twine &name,
                                           uint64_t size, llvm::Align alignment,
                                           bool isDynamic = false);

/// Moves the slots of a fixed size to the end of the function's new entry block.
void moveFrameSlots(llvm::BasicBlock &from, llvm::BasicBlock &entry);

/// The function of the program that `instruction` calls, or null. Until inlineDevlib has run, no
/// other function has a body.
const llvm::Function *programCallee(const llvm::Instruction &instruction);

/// The instruction before which `use` needs its value.
llvm::Instruction *siteOf(const llvm::Use &use);

/// Whether it reads or writes a vector's element at a run-time index, which is its last operand.
bool indexesVector(const llvm::Instruction &instruction);

/// Whether every loop has one entry.
bool isReducible(llvm::Function &function, const llvm::LoopInfo &loops);

const llvm::Value *withoutBitCasts(const llvm::Value *value);
inline llvm::Value *withoutBitCasts(llvm::Value *value) {
  return const_cast<llvm::Value *>(withoutBitCasts(static_cast<const llvm::Value *>(value)));
}

/// The same value from an empty statement, which LLVM cannot see through. `kind` is 'v' for a
/// vector register or 's' for a scalar one.
llvm::CallInst *opaqueCopy(llvm::IRBuilderBase &ir, llvm::Value *value, char kind,
                           bool hasSideEffects);

/// Replaces `undef` by zero. PTX lets a program read what it never wrote, and every use must then
/// see the same value.
void defineUndefinedValues(llvm::Function &function);

/// Says that nothing changes the memory while the kernel runs.
llvm::LoadInst *markInvariant(llvm::LoadInst *load);

} // namespace backend
