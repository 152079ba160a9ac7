#pragma once

#include "tests/gfxsim/machine/wave.h"

#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <cstring>
#include <optional>

namespace gfxsim {

/// How a load or a store moves one lane's data between memory and registers.
struct Transfer {
  enum class Part : uint8_t { Whole, LowHalf, HighHalf };

  unsigned size = 0;
  bool isSigned = false;
  Part part = Part::Whole;
  /// With SRAM ECC, as on CDNA, a load into half a register clears the other half.
  bool keepsOtherHalf = true;

  /// Reads the end of a mnemonic in either naming: `dwordx2`, `sbyte_d16_hi`, `b64`, `d16_hi_i8`.
  static std::optional<Transfer> parse(llvm::StringRef name, const Target &target);

  /// For fewer than four bytes.
  uint32_t extend(const uint8_t *bytes) const {
    const uint32_t value = size == 1 ? bytes[0] : bytes[0] | bytes[1] << 8;
    const uint32_t sign = isSigned ? 1U << (size * 8 - 1) : 0;
    return (value ^ sign) - sign;
  }

  void load(const uint8_t *bytes, Lanes *registers, unsigned lane) const {
    if (size >= 4) {
#pragma clang loop vectorize(disable) unroll(disable)
      for (unsigned word = 0; word < size / 4; ++word)
        std::memcpy(&registers[word][lane], bytes + 4 * word, 4);
      return;
    }
    uint32_t &word = registers[0][lane];
    const uint32_t kept = keepsOtherHalf ? word : 0;
    switch (part) {
    case Part::Whole: word = extend(bytes); break;
    case Part::LowHalf: word = (kept & 0xffff0000) | (extend(bytes) & 0xffff); break;
    case Part::HighHalf: word = (kept & 0xffff) | extend(bytes) << 16; break;
    }
  }

  /// Returns whether memory changed.
  bool store(uint8_t *bytes, const Lanes *registers, unsigned lane) const {
    bool changed = false;
#pragma clang loop vectorize(disable) unroll(disable)
    for (unsigned word = 0; word < size / 4; ++word) {
      changed |= std::memcmp(bytes + 4 * word, &registers[word][lane], 4) != 0;
      std::memcpy(bytes + 4 * word, &registers[word][lane], 4);
    }
    for (unsigned byte = 0; byte < size % 4; ++byte) {
      const uint8_t value = registers[0][lane] >> (8 * byte + (part == Part::HighHalf ? 16 : 0));
      changed |= bytes[byte] != value;
      bytes[byte] = value;
    }
    return changed;
  }
};

} // namespace gfxsim
