// The placeholders to which every matrix instruction is lowered: an MMA, two loads, a read of
// another lane, and the wait of `wgmma`.
//
// They speak of blocks. A block of the operand A or B is 8 rows of 4 words, in one register: lane
// 4g + t holds word t of row g. A block of accumulators is 8 x 8: lane 4g + t holds columns 2t and
// 2t + 1 of row g, in two registers, or in one for f16. A word is an i32, or an i64 for f64.
#pragma once

#include "backend/core/utilities.h"
#include "frontend/modifiers.h"
#include "frontend/types.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/IRBuilder.h>

#include <cstdint>
#include <optional>

namespace backend::matrix {

using Values = llvm::SmallVector<llvm::Value *, 8>;
using ValueRange = llvm::ArrayRef<llvm::Value *>;

inline constexpr llvm::StringRef mmaName = "ptx.matrix.mma";
inline constexpr llvm::StringRef loadName = "ptx.matrix.load";
inline constexpr llvm::StringRef describedLoadName = "ptx.matrix.described_load";
inline constexpr llvm::StringRef readLaneName = "ptx.matrix.read_lane";
/// `wgmma.wait_group`, which takes and gives nothing.
inline constexpr llvm::StringRef warpgroupWaitName = "ptx.warpgroup.wait";

struct MmaForm {
  ptx::Type a, b, accumulator;
  uint16_t depth;                  // blocks of each operand along k
  ptx::Mod variant = ptx::Mod::Rn; // or `.satfinite` on integers, or `.and` or `.xor` on bits

  bool saturates() const { return variant == ptx::Mod::Satfinite; }
  unsigned accumulatorWords() const { return accumulator == ptx::Type::F16 ? 1 : 2; }
  uint64_t code() const;
  static MmaForm fromCode(uint64_t code);
};

/// One block of `accumulators` + A x B. Both have k along their blocks' rows, so B is transposed.
Values emitMma(llvm::IRBuilderBase &ir, MmaForm form, ValueRange rows, ValueRange columns,
               ValueRange accumulators);

/// `ldmatrix` from any address space: row g of block i is at the `address` of lane 8i + g.
Values emitLoad(llvm::IRBuilderBase &ir, llvm::Value *address, unsigned blocks, bool isTransposed);

/// Some blocks of an operand of `wgmma`: a warp's 2 x 2 of A, or rows of B that are `depth` long.
struct DescribedBlocks {
  bool isB, isTransposed;
  uint8_t depth;
  uint8_t firstRow;

  uint64_t code() const;
  static DescribedBlocks fromCode(uint64_t code);
};

/// Loads `count` of them, at most four, from where a matrix descriptor says.
Values emitDescribedLoad(llvm::IRBuilderBase &ir, llvm::Value *descriptor, DescribedBlocks blocks,
                         unsigned count);

/// The i32 `value` that `lane` of the same warp has.
llvm::Value *emitReadLane(llvm::IRBuilderBase &ir, llvm::Value *value, llvm::Value *lane);

// What the placeholders above have in common with those that live only during the matrix passes:
// a constant that tells them apart, operands, and a vector of results.

Values emitOperation(llvm::IRBuilderBase &ir, llvm::StringRef name, uint64_t code,
                     ValueRange operands, llvm::Type *resultType, unsigned results,
                     llvm::MemoryEffects effects = llvm::MemoryEffects::none());
/// `value` if it calls the placeholder `name`, and otherwise null.
llvm::CallInst *asOperation(llvm::Value *value, llvm::StringRef name);
llvm::SmallVector<llvm::CallInst *> operationsIn(llvm::Function &function, llvm::StringRef name);
uint64_t codeOf(const llvm::CallInst &operation);
/// Without the casts that PTX's untyped registers leave behind.
Values operandsOf(const llvm::CallInst &operation);
unsigned resultCount(const llvm::CallInst &operation);
/// Of an MMA or a tile.
inline MmaForm formOf(const llvm::CallInst &operation) {
  return MmaForm::fromCode(codeOf(operation));
}
inline auto accumulatorsOf(llvm::CallInst &operation) {
  return llvm::drop_begin(operation.args(), operation.arg_size() - resultCount(operation));
}
/// Erases the operation.
void replaceResults(llvm::CallInst &operation, ValueRange results);

struct Result {
  llvm::CallInst *operation;
  unsigned index;
};
std::optional<Result> asResult(llvm::Value *value, llvm::StringRef name);

/// The bits of a value, as an integer.
llvm::Value *asInteger(llvm::IRBuilderBase &ir, llvm::Value *value);
/// The bits of `words`, one after the other, as one value of `type`.
llvm::Value *joinWords(llvm::IRBuilderBase &ir, ValueRange words, llvm::Type *type);
Values splitWords(llvm::IRBuilderBase &ir, llvm::Value *value, llvm::Type *wordType);

} // namespace backend::matrix
