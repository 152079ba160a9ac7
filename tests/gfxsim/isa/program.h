#pragma once

#include "tests/gfxsim/machine/instruction.h"
#include "tests/gfxsim/machine/registers.h"
#include "tests/gfxsim/machine/target.h"

#include <cstdint>
#include <span>
#include <unordered_map>

namespace gfxsim {

class Disassembler;

/// The instructions of one kernel and its callees, each decoded when a wave first reaches it.
class Program {
public:
  /// `code` is the executable segment, which lies at `codeAddress`.
  Program(Target target, unsigned laneCount, RegisterBudget budget, std::span<const uint8_t> code,
          uint64_t codeAddress);

  /// An instruction that is not simulated fails when it is executed.
  Instruction &at(uint64_t address);

  /// The instruction at `address`, which a wave has reached from `previous`.
  Instruction &after(Instruction &previous, uint64_t address) {
    Instruction *&known = address == previous.end ? previous.next : previous.jumpedTo;
    if (known == nullptr || known->address != address)
      known = &at(address);
    return *known;
  }

private:
  void bind(Instruction &instruction, uint32_t encoding) const;

  Target target;
  unsigned laneCount;
  RegisterBudget budget;
  std::span<const uint8_t> code;
  uint64_t codeAddress;
  const Disassembler &disassembler;
  std::unordered_map<uint64_t, Instruction> instructions;
};

} // namespace gfxsim
