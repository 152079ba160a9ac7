// Two conclusions that LLVM 22 draws from `reqd_work_group_size`, and should not.
#include "backend/llvm_faults/ir/repairs.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/PatternMatch.h>

namespace backend {
namespace {

constexpr llvm::StringLiteral blockShape = "reqd_work_group_size", hiddenShape = "ptx.block_shape";

void renameMetadata(llvm::Function &function, llvm::StringRef from, llvm::StringRef to) {
  if (llvm::MDNode *node = function.getMetadata(from)) {
    function.setMetadata(to, node);
    function.setMetadata(from, nullptr);
  }
}

} // namespace

// In a block of known shape, one pass replaces the lane's number (mbcnt) by the low bits of the
// thread's. But we wake lanes that have no thread for the matrix unit, and their v0 was never set.
void hideBlockShape(llvm::Function &function) { renameMetadata(function, blockShape, hiddenShape); }

void restoreBlockShape(llvm::Function &function) {
  renameMetadata(function, hiddenShape, blockShape);
}

// `tid.x & mask` counts as uniform whenever the mask's low bits are zero, even if the mask differs
// from lane to lane. The pattern does not match through a freeze. LLVM removes those as it
// simplifies, so this runs again before each stage that relies on uniformity.
void guardMaskedThreadIds(llvm::Function &function) {
  using namespace llvm::PatternMatch;
  if (!function.hasMetadata(blockShape))
    return;
  for (llvm::Instruction &instruction : llvm::instructions(function))
    if (instruction.getOpcode() == llvm::Instruction::And &&
        llvm::none_of(instruction.operands(), llvm::IsaPred<llvm::Constant>))
      for (llvm::Use &operand : instruction.operands())
        if (match(operand.get(), m_Intrinsic<llvm::Intrinsic::amdgcn_workitem_id_x>()))
          operand.set(llvm::IRBuilder<>(&instruction).CreateFreeze(operand));
}

} // namespace backend
