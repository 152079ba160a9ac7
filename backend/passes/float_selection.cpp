// Two places where LLVM's instruction selection needs steering. Both fixes would hinder the
// optimiser, so they come after it.
#include "backend/passes/passes.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace backend {

using namespace llvm;

// Whether selection could see an f32 product behind this value.
static bool mayBeProduct(const Value *value, unsigned depth = 0) {
  const auto *instruction = dyn_cast<Instruction>(value);
  if (!instruction)
    return false;
  if (const auto *intrinsic = dyn_cast<IntrinsicInst>(value))
    return intrinsic->getIntrinsicID() == Intrinsic::fma;
  if (isa<BinaryOperator>(value))
    return value->getType()->isFPOrFPVectorTy();
  if (!isa<UnaryOperator, BitCastInst, FreezeInst, InsertElementInst, ExtractElementInst,
           ShuffleVectorInst>(value))
    return false;
  return depth == 4 || any_of(instruction->operands(), [&](const Value *operand) {
           return mayBeProduct(operand, depth + 1);
         });
}

// LLVM merges an f32 product and its conversion to f16 into v_fma_mixlo_f16, which rounds once
// where PTX rounds twice, and turns -0 into +0. A canonicalize stands in the way at no cost.
static void keepBothRoundings(FPTruncInst &conversion) {
  Value *source = conversion.getOperand(0);
  if (conversion.getType()->getScalarType()->isHalfTy() && mayBeProduct(source))
    conversion.setOperand(
        0, IRBuilder<>(&conversion).CreateUnaryIntrinsic(Intrinsic::canonicalize, source));
}

// The hardware's conversions to 32-bit integers saturate and turn NaN into 0, but LLVM adds six
// instructions to do so again. Its plain conversion is that one instruction. Out of range it is
// poison, which the fence keeps LLVM from knowing and the freeze from spreading.
static void trustHardwareSaturation(IntrinsicInst &conversion) {
  Value *source = conversion.getArgOperand(0);
  if (!conversion.getType()->isIntegerTy(32))
    return;
  IRBuilder<> ir(&conversion);
  source = ir.CreateArithmeticFence(source, source->getType());
  bool isSigned = conversion.getIntrinsicID() == Intrinsic::fptosi_sat;
  conversion.replaceAllUsesWith(ir.CreateFreeze(ir.CreateCast(
      isSigned ? Instruction::FPToSI : Instruction::FPToUI, source, conversion.getType())));
  conversion.eraseFromParent();
}

void steerFloatSelection(Job &job) {
  for (Function &function : job.module)
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
      auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction);
      if (auto *conversion = dyn_cast<FPTruncInst>(&instruction))
        keepBothRoundings(*conversion);
      else if (intrinsic && (intrinsic->getIntrinsicID() == Intrinsic::fptosi_sat ||
                             intrinsic->getIntrinsicID() == Intrinsic::fptoui_sat))
        trustHardwareSaturation(*intrinsic);
    }
}

} // namespace backend
