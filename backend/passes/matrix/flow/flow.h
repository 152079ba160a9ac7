// What the matrix passes know about a function's control flow. markConvergence finds it out while
// the MMAs are still whole, and leaves it in the IR, where a dump shows it:
//
//     attribute "ptx-matrix-unit"     the function uses the unit; the value names its WholeWave
//     !ptx.split on a terminator      only a part of a team may execute this block
//     !ptx.uniform on an instruction  all of a team have the same value
#pragma once

#include "backend/core/job.h"
#include "backend/placeholders/matrix.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include <optional>

namespace backend::matrix {

/// The functions that call a matrix placeholder.
llvm::SmallVector<llvm::Function *> matrixFunctions(const Job &job);

/// Removes all that no effect depends on, cycles of phis too.
void removeDeadCode(llvm::Function &function);

/// How every lane of a wave comes to each matrix instruction. whole_waves.h says why it must.
enum class WholeWave : uint8_t { Always, ByTwins, ByLine };

/// Nothing for a function that does not use the matrix unit.
std::optional<WholeWave> wholeWaveOf(const llvm::Function &function);
void markUnitUse(llvm::Function &function, WholeWave way);

void markSplit(llvm::BasicBlock &block);
void markUniform(llvm::Instruction &instruction);
void unmarkUniform(llvm::Instruction &instruction);
/// Removes the marks of blocks and values.
void clearFlowMarks(llvm::Function &function);

/// Stale once the function's blocks or edges change.
struct Flow {
  explicit Flow(llvm::Function &function) : dominators(function), loops(dominators) {}

  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;

  static bool isWhole(const llvm::BasicBlock *block);
  static bool isUniform(const llvm::Value *value);
  /// Where to compute something of `values` with a whole team: before `site`, or before as many of
  /// the loops around it as possible.
  llvm::Instruction *hoisted(llvm::Instruction *site, ValueRange values) const;
};

} // namespace backend::matrix
