// The linker, the checker and the semantic passes after it. A form feed starts a second module.
#include "frontend/dump.h"
#include "frontend/parser.h"
#include "ir/link.h"
#include "ir/program.h"
#include "tests/fuzz/fuzz.h"

#include <utility>
#include <vector>

static void checkOperand(const ptx::Function &function, const ptx::Operand &operand) {
  using Kind = ptx::Operand::Kind;
  if (operand.is(Kind::Register) || operand.is(Kind::Constant) || operand.is(Kind::Special))
    fuzz::require(operand.type != ptx::Type::None, "every value has a type");
  if (operand.is(Kind::Register))
    fuzz::require(bitWidth(function[operand.reg()].type) >= bitWidth(operand.type),
                  "a register holds its operand's type");
  if (operand.is(Kind::Constant) || operand.is(Kind::Special))
    fuzz::require(!operand.isWritten, "constants and special registers are only read");
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const auto [first, second] = fuzz::asText(data, size).split('\f');
  ptx::Diagnostics diagnostics;
  std::vector<ptx::Module> modules;
  modules.push_back(ptx::parse(fuzz::sourceOf(first), diagnostics));
  if (!second.empty())
    modules.push_back(ptx::parse(fuzz::sourceOf(second), diagnostics));
  const std::optional<ir::Program> program =
      ir::analyze(ir::link(std::move(modules), diagnostics), diagnostics);
  fuzz::checkDiagnostics(diagnostics);
  if (!program)
    return 0;
  ptx::dump(program->module, llvm::nulls());
  for (const ptx::Function &function : program->module.functions)
    for (const ptx::Instruction &instruction : function.body)
      forEachLeaf(instruction, [&](const ptx::Operand &leaf) { checkOperand(function, leaf); });
  return 0;
}
