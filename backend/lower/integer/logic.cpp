// Bitwise logic on words and predicates.
//
// `lop3` names a function of three inputs by its truth table. Most AMD processors have no such
// instruction, so we search once for the shortest formula of each of the 256 tables: 0xEA is
// `(a & b) | c`, which is `v_and_or_b32`, and 0xCA is `a ? b : c`, which is `v_bfi_b32`.
#include "backend/lower/emitter.h"
#include "backend/lower/integer/operations.h"
#include "backend/lower/rules.h"

#include <array>

namespace backend {
namespace {

using llvm::Value;
using ptx::Instruction;
using ptx::Mod;
using ptx::Op;

void lowerBitwise(Emitter &e, const Instruction &inst) {
  Value *a = e.read(inst[1]), *b = e.read(inst[2]);
  e.write(inst[0], inst.op == Op::And  ? e.ir.CreateAnd(a, b)
                   : inst.op == Op::Or ? e.ir.CreateOr(a, b)
                                       : e.ir.CreateXor(a, b));
}

void lowerNot(Emitter &e, const Instruction &inst) {
  e.write(inst[0], e.ir.CreateNot(e.read(inst[1])));
}

void lowerCnot(Emitter &e, const Instruction &inst) {
  Value *value = e.read(inst[1]);
  e.write(inst[0], e.ir.CreateZExt(e.ir.CreateIsNull(value), value->getType()));
}

constexpr std::array<uint8_t, 3> inputTables = {0xF0, 0xCC, 0xAA};

/// The last step of a formula. Its operands are given by their own truth tables.
struct Formula {
  enum Kind : uint8_t { Unknown, Given, And, Or, Xor, Select } kind = Unknown;
  uint8_t left = 0, right = 0;
  uint8_t mask = 0; // Select: `left` where this is set, and `right` elsewhere
};

std::array<Formula, 256> findShortestFormulas() {
  std::array<Formula, 256> formulas;
  std::vector<std::vector<uint8_t>> tablesOfLength = {{0x00, 0xFF, 0xF0, 0xCC, 0xAA}};
  for (uint8_t table : tablesOfLength[0])
    formulas[table].kind = Formula::Given;

  auto isUnknown = [](const Formula &formula) { return formula.kind == Formula::Unknown; };
  while (llvm::any_of(formulas, isUnknown)) {
    std::vector<uint8_t> found;
    auto offer = [&](uint8_t table, Formula formula) {
      if (!isUnknown(formulas[table]))
        return;
      formulas[table] = formula;
      found.push_back(table);
    };
    // The pairs whose lengths, with `spent`, add up to that of the longest formulas so far.
    auto forEachPair = [&](size_t spent, auto visit) {
      auto shorter = llvm::ArrayRef(tablesOfLength).drop_back(spent);
      for (auto [lefts, rights] : llvm::zip(shorter, llvm::reverse(shorter)))
        for (uint8_t left : lefts)
          for (uint8_t right : rights)
            visit(left, right);
    };
    forEachPair(0, [&](uint8_t left, uint8_t right) {
      offer(left & right, {Formula::And, left, right});
      offer(left | right, {Formula::Or, left, right});
      offer(left ^ right, {Formula::Xor, left, right});
    });
    for (size_t length = tablesOfLength.size(); length-- > 0;)
      forEachPair(length, [&](uint8_t left, uint8_t right) {
        for (uint8_t mask : tablesOfLength[length])
          offer((left & mask) | (right & ~mask), {Formula::Select, left, right, mask});
      });
    tablesOfLength.push_back(std::move(found));
  }
  return formulas;
}

const Formula &formulaOf(uint8_t table) {
  static const std::array<Formula, 256> formulas = findShortestFormulas();
  return formulas[table];
}

Value *evaluate(llvm::IRBuilderBase &ir, uint8_t table, const std::array<Value *, 3> &inputs) {
  const Formula &formula = formulaOf(table);
  if (formula.kind == Formula::Given) {
    for (auto [inputTable, input] : llvm::zip(inputTables, inputs))
      if (table == inputTable)
        return input;
    return integerLike(inputs[0], table ? -1 : 0);
  }
  Value *left = evaluate(ir, formula.left, inputs);
  Value *right = evaluate(ir, formula.right, inputs);
  if (formula.kind == Formula::Select) {
    Value *mask = evaluate(ir, formula.mask, inputs);
    left = ir.CreateAnd(left, mask);
    right = ir.CreateAnd(right, ir.CreateNot(mask));
  }
  return formula.kind == Formula::And   ? ir.CreateAnd(left, right)
         : formula.kind == Formula::Xor ? ir.CreateXor(left, right)
                                        : ir.CreateOr(left, right);
}

void lowerLop3(Emitter &e, const Instruction &inst) {
  Value *a = e.read(inst[1]), *b = e.read(inst[2]), *c = e.read(inst[3]);
  Value *result = evaluate(e.ir, inst[4].value, {a, b, c});
  if (!inst.which({Mod::And, Mod::Or}))
    return e.write(inst[0], result);
  Value *isSet = e.ir.CreateIsNotNull(result), *other = e.read(inst[5]);
  e.writePair(inst[0], result,
              inst.has(Mod::And) ? e.ir.CreateAnd(isSet, other) : e.ir.CreateOr(isSet, other));
}

} // namespace

Rules logicRules() {
  return {
      {.op = Op::And, .lower = lowerBitwise}, {.op = Op::Or, .lower = lowerBitwise},
      {.op = Op::Xor, .lower = lowerBitwise}, {.op = Op::Not, .lower = lowerNot},
      {.op = Op::Cnot, .lower = lowerCnot},   {.op = Op::Lop3, .lower = lowerLop3},
  };
}

} // namespace backend
