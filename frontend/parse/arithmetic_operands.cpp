// Operands that hold arithmetic on a register: `%r1+4` and `table[%r1]`. They become instructions
// of their own, ahead of their user, so that nothing after the parser meets them.
#include "frontend/parse/expression.h"
#include "frontend/parse/module_parser.h"
#include "frontend/wording.h"

#include <fmt/format.h>

namespace ptx {

using enum TokenKind;
using Kind = Operand::Kind;

static Operand constant(uint64_t value, SourceRange range) {
  return {.kind = Kind::Constant, .type = Type::S64, .value = value, .range = range};
}

/// The result is a register without a name, which nothing else may write.
Operand ModuleParser::compute(llvm::StringRef mnemonic, Type type,
                              llvm::ArrayRef<Operand> sources) {
  std::vector<Register> &registers = body->function.registers;
  const Operand result{.kind = Kind::Register,
                       .id = static_cast<uint32_t>(registers.size()),
                       .range = tokens.since(sources.front().range.begin())};
  registers.push_back({.type = type});
  llvm::SmallVector<Operand, 4> operands = {result};
  operands.front().range = {};
  llvm::append_range(operands, sources);

  const std::string terminated = mnemonic.str();
  const llvm::StringRef text =
      llvm::StringRef(terminated.c_str(), terminated.size() + 1).copy(arena).drop_back();
  Instruction &instruction = instructions.emplace_back(decode(text));
  instruction.operands = store<Operand>(operands);
  instruction.range = text;
  instruction.line = body->line;
  return result;
}

Operand ModuleParser::parseSum(const Operand &base) {
  const SourceRange plus = tokens.take();
  const Type type = body->function[base.reg()].type;
  if (!isInteger(type) || bitWidth(type) < 16 || bitWidth(type) > 64 || base.selector.unit)
    tokens.fail(plus, "a constant can be added only to an integer register of 16 to 64 bits");
  const uint64_t addend = parseInteger(tokens);
  return compute(fmt::format("add.s{}", bitWidth(type)),
                 typeWith(TypeClass::Signed, bitWidth(type)), {base, constant(addend, plus)});
}

/// The address of an element: the variable with an offset, or a register.
Operand ModuleParser::parseIndexed(const Operand &array, const Instruction &user) {
  const Symbol *symbol = scopes.find(array.range).symbol;
  if (!symbol || array.isNegated)
    tokens.fail(array.range, "only an array's name can take an index");
  const uint64_t stride = bitWidth(symbol->type) / 8 * symbol->vectorSize;
  tokens.take();
  Operand element = array;
  if (isSymbol(tokens.current())) {
    Operand index = parseScalar();
    const Type type = index.is(Kind::Register) ? body->function[index.reg()].type : Type::None;
    if (!isInteger(type) || (bitWidth(type) != 32 && bitWidth(type) != 64))
      tokens.fail(index.range, "an index must be a constant, or a register of 32 or 64 bits");
    const Space space = module[array.variable()].space;
    const bool isMove = user.op == Op::Mov;
    if (space == Space::Param || isOpaque(symbol->type) ||
        (!isMove && user.space() != Space::Generic && user.space() != space))
      tokens.fail(array.range, fmt::format("{} cannot index {} by a register", quoted(user.range),
                                           quoted(array.range)));
    const bool isGeneric = !isMove && user.space() == Space::Generic;
    const Operand base =
        compute(isGeneric ? fmt::format("cvta.{}.u64", spelling(space).str()) : "mov.u64",
                Type::U64, array);
    element = compute(bitWidth(type) == 32 ? "mad.wide.s32" : "mad.lo.s64", Type::U64,
                      {index, constant(stride, index.range), base});
    if (bitWidth(user.type()) == 32 && (isMove || user.op == Op::Cvta))
      element = compute("cvt.u32.u64", Type::U32, element);
  } else {
    element.value = parseInteger(tokens) * stride;
  }
  tokens.expect(RightBracket, "']'");
  element.range = tokens.since(array.range.begin());
  return element;
}

} // namespace ptx
