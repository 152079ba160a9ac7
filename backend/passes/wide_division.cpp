// AMD GPUs cannot divide, and LLVM spends some 150 instructions on each 64-bit quotient. Index
// arithmetic is full of them, so they can be most of a kernel's code and of its compile time.
//
// Here a loop of 20 instructions takes a float estimate of the quotient off the dividend. Each trip
// settles 19 bits, and most quotients need one trip:
//
//     do { part = float(rest) * reciprocal; quotient += part; rest -= part * divisor; }
//     while (part >= 2^19);
//
// The roundings on the way to `part` come to less than 2^-21 of it, and the reciprocal is made
// smaller by 2^-20. So `part` is never too large, and the last one is short by less than two.
#include "backend/passes/passes.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Support/KnownBits.h>

#include <utility>

namespace backend {
namespace {

using llvm::Instruction;
using llvm::IRBuilderBase;
using llvm::Value;

constexpr double wordRange = 0x1p32, understatement = 1 - 0x1p-20, exactRange = 0x1p19;

Value *single(IRBuilderBase &ir, double value) {
  return llvm::ConstantFP::get(ir.getFloatTy(), value);
}

Value *estimateOf(IRBuilderBase &ir, Value *number) {
  Value *words = ir.CreateBitCast(number, llvm::FixedVectorType::get(ir.getInt32Ty(), 2));
  Value *low = ir.CreateUIToFP(ir.CreateExtractElement(words, uint64_t(0)), ir.getFloatTy());
  Value *high = ir.CreateUIToFP(ir.CreateExtractElement(words, 1), ir.getFloatTy());
  return ir.CreateFMA(high, single(ir, wordRange), low);
}

struct Division {
  Value *quotient, *remainder;
};

Division divideBefore(Instruction *site, Value *dividend, Value *divisor) {
  llvm::BasicBlock *before = site->getParent();
  llvm::BasicBlock *loop = before->splitBasicBlock(site, "divide");
  llvm::BasicBlock *after = loop->splitBasicBlock(site);
  llvm::IRBuilder<> ir(before->getTerminator());
  llvm::Type *type = dividend->getType();
  Value *reciprocal = ir.CreateUnaryIntrinsic(llvm::Intrinsic::amdgcn_rcp, estimateOf(ir, divisor));
  reciprocal = ir.CreateFMul(reciprocal, single(ir, understatement));

  loop->getTerminator()->eraseFromParent();
  ir.SetInsertPoint(loop);
  llvm::PHINode *sum = ir.CreatePHI(type, 2), *rest = ir.CreatePHI(type, 2);
  Value *estimate = ir.CreateFMul(estimateOf(ir, rest), reciprocal);
  Value *part = ir.CreateFPToUI(estimate, type);
  Value *quotient = ir.CreateAdd(sum, part);
  Value *remainder = ir.CreateSub(rest, ir.CreateMul(part, divisor));
  ir.CreateCondBr(ir.CreateFCmpOGE(estimate, single(ir, exactRange)), loop, after);
  sum->addIncoming(ir.getInt64(0), before);
  sum->addIncoming(quotient, loop);
  rest->addIncoming(dividend, before);
  rest->addIncoming(remainder, loop);

  ir.SetInsertPoint(site);
  Value *isShort = ir.CreateICmpUGE(remainder, divisor);
  return {ir.CreateAdd(quotient, ir.CreateZExt(isShort, type)),
          ir.CreateSelect(isShort, ir.CreateSub(remainder, divisor), remainder)};
}

/// LLVM does better with a constant divisor, and with operands that fit a word.
bool isWideDivision(const Instruction &instruction) {
  auto fitsWord = [&](const Value *operand) {
    return llvm::computeKnownBits(operand, instruction.getDataLayout()).countMaxActiveBits() <= 32;
  };
  return (instruction.getOpcode() == Instruction::UDiv ||
          instruction.getOpcode() == Instruction::URem) &&
         instruction.getType()->isIntegerTy(64) &&
         !llvm::isa<llvm::Constant>(instruction.getOperand(1)) &&
         !llvm::all_of(instruction.operand_values(), fitsWord);
}

void expandWithin(llvm::BasicBlock &block) {
  llvm::MapVector<std::pair<Value *, Value *>, llvm::SmallVector<Instruction *, 2>> byOperands;
  for (Instruction &instruction : block)
    if (isWideDivision(instruction))
      byOperands[{instruction.getOperand(0), instruction.getOperand(1)}].push_back(&instruction);
  // Last first, so that splitting a long block moves few instructions.
  for (const auto &[operands, users] : llvm::reverse(byOperands)) {
    Division division = divideBefore(users[0], operands.first, operands.second);
    for (Instruction *user : users) {
      user->replaceAllUsesWith(user->getOpcode() == Instruction::UDiv ? division.quotient
                                                                      : division.remainder);
      user->eraseFromParent();
    }
  }
}

} // namespace

void expandWideDivisions(Job &job) {
  for (llvm::Function &function : job.module)
    for (llvm::BasicBlock *block : llvm::to_vector(llvm::make_pointer_range(function)))
      expandWithin(*block);
}

} // namespace backend
