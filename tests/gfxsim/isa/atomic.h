#pragma once

#include "tests/gfxsim/machine/wave.h"

#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <optional>

namespace gfxsim {

/// The read-modify-write operations of LDS and memory.
struct Atomic {
  using Combine = uint64_t (*)(uint64_t old, uint64_t data, uint64_t second);

  Combine combine;
  /// The same with f32 denormals flushed, for the operations to which that applies.
  Combine combineFlushing = nullptr;
  unsigned size;
  /// Compare-and-swap has the value to compare as its second operand.
  bool hasSecondOperand = false;
  bool isFloat = false;

  /// Knows every naming: `smin_x2`, `min_i64`, `wrxchg_b32`, `pk_add_f16`.
  static std::optional<Atomic> find(llvm::StringRef name);

  struct Registers {
    unsigned data;
    unsigned second;
    std::optional<unsigned> result;
  };
  /// Applies the operation for one lane to `bytes`, which lie at `address`.
  void apply(Wave &wave, unsigned lane, uint64_t address, uint8_t *bytes,
             const Registers &registers, bool flushesDenormals) const;
};

} // namespace gfxsim
