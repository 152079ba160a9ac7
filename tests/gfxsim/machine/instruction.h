#pragma once

#include "tests/gfxsim/machine/counters.h"
#include "tests/gfxsim/machine/registers.h"

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace gfxsim {

struct Wave;

/// What the rules in hazards.cpp need to know about an instruction.
struct HazardTraits {
  enum class Kind : uint8_t {
    Other,
    Valu,
    Transcendental,
    Dot,
    Matrix,
    VectorMemory,
    FloatAtomic,
    SetRegister,
    GetRegister,
    SetDenormalMode,
    WaitForValu,
    WaitForMemory,
  };
  Kind kind = Kind::Other;
  uint8_t waitStates = 1;
  uint8_t hardwareRegister = 0;
  /// On CDNA, the wait states that it needs after any ALU instruction wrote one of its sources,
  /// and that an instruction of another kind needs before it reads the result.
  uint8_t sourceDelay = 0;
  uint8_t resultDelay = 0;
  /// A matrix result is forwarded only to an instruction of the same name.
  std::string matrixName;
  /// The vector registers of an ALU instruction.
  RegisterRange result;
  std::vector<RegisterRange> sources;

  bool isAlu() const { return kind >= Kind::Valu && kind <= Kind::Matrix; }
};

/// An instruction, decoded once and executed many times.
struct Instruction {
  std::function<void(Wave &)> execute;
  Unit unit = Unit::Control;
  /// The registers that must not be waiting for a load.
  std::vector<RegisterRange> registers;
  HazardTraits hazard;

  uint64_t address = 0;
  uint64_t end = 0;
  /// The instructions that last followed it: in sequence, and by a jump.
  Instruction *next = nullptr;
  Instruction *jumpedTo = nullptr;
  std::string text;
};

} // namespace gfxsim
