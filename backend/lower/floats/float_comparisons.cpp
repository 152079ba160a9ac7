// set and setp on floating-point operands, and testp.
#include "backend/lower/floats/modifiers.h"
#include "backend/lower/integer/operations.h"
#include "backend/lower/rules.h"

#include <utility>

namespace backend {

using namespace llvm;
using ptx::Mod;
using ptx::Op;

static CmpInst::Predicate predicateOf(const ptx::Instruction &instruction) {
  static constexpr std::pair<Mod, CmpInst::Predicate> predicates[] = {
      {Mod::Eq, CmpInst::FCMP_OEQ},  {Mod::Ne, CmpInst::FCMP_ONE},
      {Mod::Lt, CmpInst::FCMP_OLT},  {Mod::Le, CmpInst::FCMP_OLE},
      {Mod::Gt, CmpInst::FCMP_OGT},  {Mod::Ge, CmpInst::FCMP_OGE},
      {Mod::Equ, CmpInst::FCMP_UEQ}, {Mod::Neu, CmpInst::FCMP_UNE},
      {Mod::Ltu, CmpInst::FCMP_ULT}, {Mod::Leu, CmpInst::FCMP_ULE},
      {Mod::Gtu, CmpInst::FCMP_UGT}, {Mod::Geu, CmpInst::FCMP_UGE},
      {Mod::Num, CmpInst::FCMP_ORD}, {Mod::Unordered, CmpInst::FCMP_UNO}};
  for (auto [modifier, predicate] : predicates)
    if (instruction.has(modifier))
      return predicate;
  llvm_unreachable("the checker requires a comparison");
}

// One answer for each lane of the operands.
static SmallVector<Value *, 2> compare(Emitter &e, const ptx::Instruction &instruction) {
  auto read = [&](size_t index) {
    Value *value = e.read(instruction[index]);
    Type *element = value->getType()->getScalarType();
    if (element->isBFloatTy())
      return widen(e.ir, value, e.ir.getFloatTy());
    return element->isDoubleTy() ? value : flushIfAsked(e, instruction, value, Flush::Operand);
  };
  Value *a = read(1);
  Value *b = read(2);
  if (!a->getType()->isVectorTy())
    return {e.ir.CreateFCmp(predicateOf(instruction), a, b)};
  SmallVector<Value *, 2> answers;
  for (uint64_t lane : {0, 1}) {
    Value *left = e.ir.CreateExtractElement(a, lane);
    answers.push_back(
        e.ir.CreateFCmp(predicateOf(instruction), left, e.ir.CreateExtractElement(b, lane)));
  }
  return answers;
}

// In `p|q`, q is the second lane's answer, or for scalars the opposite one.
static void lowerSetp(Emitter &e, const ptx::Instruction &instruction) {
  SmallVector<Value *, 2> answers = compare(e, instruction);
  Value *first = combineWithPredicate(e, instruction, answers[0]);
  if (!instruction[0].is(ptx::Operand::Kind::Pair))
    return e.write(instruction[0], first);
  Value *second = answers.size() == 2 ? answers[1] : e.ir.CreateNot(answers[0]);
  e.writePair(instruction[0], first, combineWithPredicate(e, instruction, second));
}

// True is 1.0 in a float and all ones in an integer. Packed operands share the destination.
static void lowerSet(Emitter &e, const ptx::Instruction &instruction) {
  SmallVector<Value *, 2> results = compare(e, instruction);
  ptx::Type type = instruction.type();
  Constant *truth =
      ptx::isFloat(type)
          ? ConstantFP::get(e.typeOf(type)->getScalarType(), 1)
          : Constant::getAllOnesValue(e.ir.getIntNTy(ptx::bitWidth(type) / results.size()));
  for (Value *&result : results)
    result = e.ir.CreateSelect(combineWithPredicate(e, instruction, result), truth,
                               Constant::getNullValue(truth->getType()));
  e.write(instruction[0], results.size() == 1 ? results[0] : vectorOf(e.ir, results));
}

static FPClassTest classesOf(const ptx::Instruction &instruction) {
  static const std::pair<Mod, FPClassTest> tests[] = {
      {Mod::Finite, fcFinite},  {Mod::Infinite, fcInf},        {Mod::Number, ~fcNan},
      {Mod::Notanumber, fcNan}, {Mod::Subnormal, fcSubnormal}, {Mod::Normal, fcNormal | fcZero}};
  for (auto [modifier, classes] : tests)
    if (instruction.has(modifier))
      return classes;
  llvm_unreachable("the checker requires a test");
}

static void lowerTestp(Emitter &e, const ptx::Instruction &instruction) {
  e.write(instruction[0], e.ir.createIsFPClass(e.read(instruction[1]), classesOf(instruction)));
}

static bool comparesFloats(const ptx::Instruction &instruction) {
  return ptx::isFloat(instruction.types[1]);
}

Rules floatComparisonRules() {
  return {
      {.op = Op::Setp, .lower = lowerSetp, .when = hasFloatType},
      {.op = Op::Set, .lower = lowerSet, .when = comparesFloats},
      {.op = Op::Testp, .lower = lowerTestp},
  };
}

} // namespace backend
