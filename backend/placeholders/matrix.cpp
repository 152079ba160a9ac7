#include "backend/placeholders/matrix.h"

#include "backend/placeholders/placeholder.h"

#include <fmt/format.h>
#include <llvm/IR/InstIterator.h>

#include <string>

namespace backend::matrix {

uint64_t MmaForm::code() const {
  return uint64_t(a) | uint64_t(b) << 8 | uint64_t(accumulator) << 16 | uint64_t(depth) << 24 |
         uint64_t(variant) << 32;
}

MmaForm MmaForm::fromCode(uint64_t code) {
  return {ptx::Type(code & 255), ptx::Type(code >> 8 & 255), ptx::Type(code >> 16 & 255),
          uint16_t(code >> 24 & 255), ptx::Mod(code >> 32 & 0xffff)};
}

Values emitMma(llvm::IRBuilderBase &ir, MmaForm form, ValueRange rows, ValueRange columns,
               ValueRange accumulators) {
  Values operands(rows);
  llvm::append_range(operands, columns);
  llvm::append_range(operands, accumulators);
  return emitOperation(ir, mmaName, form.code(), operands, accumulators[0]->getType(),
                       accumulators.size());
}

Values emitLoad(llvm::IRBuilderBase &ir, llvm::Value *address, unsigned blocks, bool isTransposed) {
  return emitOperation(ir, loadName, isTransposed, address, ir.getInt32Ty(), blocks,
                       llvm::MemoryEffects::readOnly());
}

uint64_t DescribedBlocks::code() const {
  return uint64_t(isB) | uint64_t(isTransposed) << 1 | uint64_t(depth) << 8 |
         uint64_t(firstRow) << 16;
}

DescribedBlocks DescribedBlocks::fromCode(uint64_t code) {
  return {bool(code & 1), bool(code & 2), uint8_t(code >> 8), uint8_t(code >> 16)};
}

Values emitDescribedLoad(llvm::IRBuilderBase &ir, llvm::Value *descriptor, DescribedBlocks blocks,
                         unsigned count) {
  return emitOperation(ir, describedLoadName, blocks.code(), descriptor, ir.getInt32Ty(), count,
                       llvm::MemoryEffects::readOnly());
}

llvm::Value *emitReadLane(llvm::IRBuilderBase &ir, llvm::Value *value, llvm::Value *lane) {
  return emitOperation(ir, readLaneName, 0, {value, lane}, ir.getInt32Ty(), 1)[0];
}

Values emitOperation(llvm::IRBuilderBase &ir, llvm::StringRef name, uint64_t code,
                     ValueRange operands, llvm::Type *resultType, unsigned results,
                     llvm::MemoryEffects effects) {
  llvm::Type *first = operands[0]->getType();
  std::string signature = fmt::format("{}.{}.{}.v{}i{}", name.data(), operands.size(),
                                      first->isPointerTy() ? first->getPointerAddressSpace() : 0,
                                      results, resultType->getIntegerBitWidth());
  Values arguments = {ir.getInt64(code)};
  llvm::append_range(arguments, operands);
  llvm::Value *call = callPlaceholder(
      ir, signature, llvm::FixedVectorType::get(resultType, results), arguments, effects);
  Values elements;
  for (unsigned index = 0; index < results; ++index)
    elements.push_back(ir.CreateExtractElement(call, index));
  return elements;
}

llvm::CallInst *asOperation(llvm::Value *value, llvm::StringRef name) {
  return placeholderName(*value).starts_with(name) ? llvm::cast<llvm::CallInst>(value) : nullptr;
}

llvm::SmallVector<llvm::CallInst *> operationsIn(llvm::Function &function, llvm::StringRef name) {
  llvm::SmallVector<llvm::CallInst *> operations;
  for (llvm::Instruction &instruction : llvm::instructions(function))
    if (llvm::CallInst *operation = asOperation(&instruction, name))
      operations.push_back(operation);
  return operations;
}

uint64_t codeOf(const llvm::CallInst &operation) {
  return llvm::cast<llvm::ConstantInt>(operation.getArgOperand(0))->getZExtValue();
}

Values operandsOf(const llvm::CallInst &operation) {
  Values operands;
  for (llvm::Value *operand : llvm::drop_begin(operation.args()))
    operands.push_back(withoutBitCasts(operand));
  return operands;
}

unsigned resultCount(const llvm::CallInst &operation) {
  return llvm::cast<llvm::FixedVectorType>(operation.getType())->getNumElements();
}

void replaceResults(llvm::CallInst &operation, ValueRange results) {
  llvm::IRBuilder<> ir(&operation);
  for (llvm::User *user : llvm::make_early_inc_range(operation.users())) {
    if (auto *element = llvm::dyn_cast<llvm::ExtractElementInst>(user)) {
      auto index = llvm::cast<llvm::ConstantInt>(element->getIndexOperand())->getZExtValue();
      element->replaceAllUsesWith(ir.CreateBitCast(results[index], element->getType()));
      element->eraseFromParent();
    }
  }
  if (!operation.use_empty())
    operation.replaceAllUsesWith(joinWords(ir, results, operation.getType()));
  operation.eraseFromParent();
}

std::optional<Result> asResult(llvm::Value *value, llvm::StringRef name) {
  auto *element = llvm::dyn_cast<llvm::ExtractElementInst>(value);
  llvm::CallInst *operation = element ? asOperation(element->getVectorOperand(), name) : nullptr;
  if (!operation)
    return std::nullopt;
  auto *index = llvm::cast<llvm::ConstantInt>(element->getIndexOperand());
  return Result{operation, unsigned(index->getZExtValue())};
}

llvm::Value *asInteger(llvm::IRBuilderBase &ir, llvm::Value *value) {
  return ir.CreateBitCast(value, ir.getIntNTy(value->getType()->getPrimitiveSizeInBits()));
}

llvm::Value *joinWords(llvm::IRBuilderBase &ir, ValueRange words, llvm::Type *type) {
  if (words.size() == 1)
    return ir.CreateBitCast(words[0], type);
  unsigned bits = words[0]->getType()->getPrimitiveSizeInBits();
  llvm::Type *element =
      type->getScalarSizeInBits() == bits ? type->getScalarType() : ir.getIntNTy(bits);
  llvm::Value *vector = llvm::PoisonValue::get(llvm::FixedVectorType::get(element, words.size()));
  for (auto [index, word] : llvm::enumerate(words))
    vector = ir.CreateInsertElement(vector, ir.CreateBitCast(word, element), index);
  return ir.CreateBitCast(vector, type);
}

Values splitWords(llvm::IRBuilderBase &ir, llvm::Value *value, llvm::Type *wordType) {
  llvm::Type *type = value->getType();
  unsigned bits = wordType->getPrimitiveSizeInBits();
  unsigned count = type->getPrimitiveSizeInBits() / bits;
  if (count == 1)
    return {ir.CreateBitCast(value, wordType)};
  if (type->getScalarSizeInBits() != bits)
    value = ir.CreateBitCast(value, llvm::FixedVectorType::get(wordType, count));
  Values words;
  for (unsigned index = 0; index < count; ++index)
    words.push_back(ir.CreateBitCast(ir.CreateExtractElement(value, index), wordType));
  return words;
}

} // namespace backend::matrix
