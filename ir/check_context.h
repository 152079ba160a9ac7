// What the parts of the checker share.
#pragma once

#include "frontend/ast.h"
#include "frontend/instruction_table.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/Support/Allocator.h>

#include <optional>
#include <string>

namespace ir {

/// Why an instruction is wrong.
struct Problem {
  ptx::SourceRange range;
  std::string message;
  std::string note = {};
};

using Verdict = std::optional<Problem>;

/// The function being checked.
struct CheckContext {
  const ptx::Module &module;
  const ptx::Function &function;
  llvm::BumpPtrAllocator &arena;
  /// The VariableIds of the function's own parameters and results.
  llvm::DenseSet<uint32_t> parameters{};
  llvm::DenseSet<uint32_t> results{};
};

/// Matches the operands with a form's, and fills in their "checked" fields if `commit` is set.
Verdict checkOperands(const CheckContext &context, ptx::Instruction &instruction,
                      const ptx::Form &form, bool commit);
/// Checks one operand that stands alone, such as a guard, as a scalar of `type`.
Verdict checkScalar(const CheckContext &context, const ptx::Instruction &instruction,
                    ptx::Operand &operand, ptx::Type type, bool isWritten);
/// A quick look: whether the form takes so many operands, with braces where it packs or unpacks.
bool hasOutlineOf(const ptx::Instruction &instruction, const ptx::Form &form);

/// The type that the form gives an operand, or the elements of a vector.
ptx::Type typeOf(const ptx::Instruction &instruction, const ptx::OperandForm &form);

/// What an operand in braces must hold.
struct VectorShape {
  ptx::Type type = ptx::Type::None;
  unsigned fewest = 1;
  unsigned most = 1;
  /// Texture coordinates: only the elements in [typedBegin, typedEnd) have `type`. Those before
  /// are layer and sample indices, and those after are padding.
  unsigned typedBegin = 0;
  unsigned typedEnd = UINT32_MAX;
};

/// `type` is the one that the form gives, and `written` the number of elements in the text.
VectorShape vectorShapeOf(const ptx::Instruction &instruction, const ptx::OperandForm &form,
                          ptx::Type type, size_t written);

Verdict checkCall(const CheckContext &context, ptx::Instruction &call);
/// A `.calltargets` list must name functions that one call can fit.
Verdict checkCallTargets(const ptx::Module &module, const ptx::Label &label);

// The rules that the table's rows do not express.
Verdict checkMnemonicRules(const ptx::Instruction &instruction);
Verdict checkOperandRules(const CheckContext &context, const ptx::Instruction &instruction);

} // namespace ir
