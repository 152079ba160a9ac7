// Comparisons of integers, and selections of every type.
#include "backend/lower/emitter.h"
#include "backend/lower/integer/operations.h"
#include "backend/lower/rules.h"

#include <llvm/ADT/FloatingPointMode.h>

namespace backend {
namespace {

using llvm::Value;
using ptx::Instruction;
using ptx::Mod;
using ptx::Op;

Value *compare(Emitter &e, const Instruction &inst, ptx::Type type) {
  Value *a = e.read(inst[1]), *b = e.read(inst[2]);
  return e.ir.CreateICmp(integerPredicate(inst, ptx::isSigned(type)), a, b);
}

void lowerSetp(Emitter &e, const Instruction &inst) {
  Value *outcome = compare(e, inst, inst.type());
  Value *first = combineWithPredicate(e, inst, outcome);
  if (inst[0].is(ptx::Operand::Kind::Pair))
    e.writePair(inst[0], first, combineWithPredicate(e, inst, e.ir.CreateNot(outcome)));
  else
    e.write(inst[0], first);
}

bool comparesIntegers(const Instruction &inst) { return ptx::isInteger(inst.types[1]); }

void lowerSet(Emitter &e, const Instruction &inst) {
  Value *outcome = combineWithPredicate(e, inst, compare(e, inst, inst.types[1]));
  llvm::Type *type = e.typeOf(inst.type());
  Value *truth = ptx::isFloat(inst.type()) ? llvm::ConstantFP::get(type, 1.0)
                                           : llvm::Constant::getAllOnesValue(type);
  e.write(inst[0], choose(e.ir, outcome, truth, llvm::Constant::getNullValue(type)));
}

void writeChoice(Emitter &e, const Instruction &inst, Value *condition) {
  Value *a = e.read(inst[1]), *b = e.read(inst[2]);
  e.write(inst[0], choose(e.ir, condition, a, b));
}

void lowerSelp(Emitter &e, const Instruction &inst) { writeChoice(e, inst, e.read(inst[3])); }

// A float is tested by its class, which the wave's denormal mode cannot change.
void lowerSlct(Emitter &e, const Instruction &inst) {
  Value *c = e.read(inst[3]);
  if (ptx::isInteger(inst.types[1]))
    return writeChoice(e, inst, e.ir.CreateIsNotNeg(c));
  llvm::FPClassTest notNegative = llvm::fcPositive | llvm::fcNegZero;
  if (inst.has(Mod::Ftz))
    notNegative |= llvm::fcNegSubnormal;
  writeChoice(e, inst, e.ir.createIsFPClass(c, notNegative));
}

} // namespace

Rules integerComparisonRules() {
  return {
      {.op = Op::Setp, .lower = lowerSetp, .when = hasIntegerType},
      {.op = Op::Set, .lower = lowerSet, .when = comparesIntegers},
      {.op = Op::Selp, .lower = lowerSelp},
      {.op = Op::Slct, .lower = lowerSlct},
  };
}

} // namespace backend
