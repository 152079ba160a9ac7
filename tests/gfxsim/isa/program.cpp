#include "tests/gfxsim/isa/program.h"

#include "tests/gfxsim/isa/disassembler.h"
#include "tests/gfxsim/isa/families.h"
#include "tests/gfxsim/machine/error.h"

#include <llvm/Support/Endian.h>

#include <algorithm>

namespace gfxsim {

Program::Program(Target target, unsigned laneCount, RegisterBudget budget,
                 std::span<const uint8_t> code, uint64_t codeAddress)
    : target(std::move(target)), laneCount(laneCount), budget(budget), code(code),
      codeAddress(codeAddress), disassembler(Disassembler::get(this->target.processor, laneCount)) {
}

Instruction &Program::at(uint64_t address) {
  const uint64_t offset = address - codeAddress;
  if (offset >= code.size() || code.size() - offset < 4 || address % 4 != 0)
    fail("execution leaves the code, for {:#x}", address);
  const auto [entry, isNew] = instructions.try_emplace(address);
  Instruction &instruction = entry->second;
  if (!isNew)
    return instruction;

  const uint32_t encoding = llvm::support::endian::read32le(&code[offset]);
  const size_t size = disassembler.disassemble(code.subspan(offset), instruction.text);
  instruction.address = address;
  instruction.end = address + size;
  try {
    if (size == 0)
      fail("unknown instruction: {:#010x} is not valid on {}", encoding, target.processor);
    bind(instruction, encoding);
  } catch (const Error &error) {
    instruction.execute = [error](Wave &) { throw Error(error); };
  }
  return instruction;
}

static void finish(const Binding &binding) {
  binding.syntax.checkAllTaken();
  for (const Operand &operand :
       std::span(binding.syntax.operands).subspan(binding.loadsFirstOperand ? 1 : 0))
    if (operand.count != 0)
      binding.instruction.registers.push_back(operand.registers());
}

void Program::bind(Instruction &instruction, uint32_t encoding) const {
  const auto [firstText, secondText] = llvm::StringRef(instruction.text).split(" :: ");
  Syntax syntax(firstText, encoding, budget);
  Binding binding{syntax, target, laneCount, instruction};
  if (secondText.empty()) {
    constexpr std::array families = {bindControl,   bindScalarAlu,    bindScalarMemory,
                                     bindCrossLane, bindMatrix,       bindVectorAlu,
                                     bindLds,       bindVectorMemory, bindImage};
    if (std::ranges::none_of(families, [&](auto *family) { return family(binding); }))
      fail("unknown instruction");
  } else {
    Syntax secondSyntax(secondText, encoding, budget);
    Binding second{secondSyntax, target, laneCount, instruction};
    bindDualIssue(binding, second);
    finish(second);
  }
  finish(binding);
}

} // namespace gfxsim
