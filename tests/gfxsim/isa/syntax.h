#pragma once

#include "tests/gfxsim/machine/registers.h"

#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gfxsim {

/// How an instruction reads an operand. It decides what a constant stands for.
enum class Type : uint8_t { U16, F16, Bf16, U32, F32, F16Pair, Bf16Pair, Mask, U64, I64, F64 };

/// The bits that one lane reads; a lane's bit of a mask is widened to a word.
constexpr unsigned bitsOf(Type type) {
  return type <= Type::Bf16 ? 16 : type <= Type::Mask ? 32 : 64;
}

struct Operand {
  enum class Kind : uint8_t {
    Absent, ///< `off` and `null`
    Scalar,
    Vector,
    Integer, ///< An inline constant, or the address of an aperture.
    Float,   ///< An inline constant; `value` holds the bits of a double.
    Literal,
  };
  Kind kind = Kind::Absent;
  uint16_t index = 0;
  uint16_t count = 0;
  bool highHalf = false;
  bool negate = false;
  bool absolute = false;
  bool signExtend = false;
  uint64_t value = 0;

  static Operand scalar(unsigned index, unsigned count) {
    return {Kind::Scalar, static_cast<uint16_t>(index), static_cast<uint16_t>(count)};
  }
  bool isScalar() const { return kind == Kind::Scalar; }
  bool isVector() const { return kind == Kind::Vector; }
  /// Empty for a constant.
  RegisterRange registers() const {
    return isVector() ? RegisterRange::vector(index, count) : RegisterRange{index, count};
  }
  uint64_t constantAs(Type type) const;
};

/// One instruction as LLVM prints it, taken apart. Modifiers are taken, not read: one that is left
/// when the instruction has been bound would have been ignored, and is an error.
class Syntax {
public:
  /// Fails for a register beyond the budget. `encoding` is the instruction's first word.
  Syntax(llvm::StringRef text, uint32_t encoding, const RegisterBudget &budget);

  /// Without the suffix that names the encoding.
  std::string mnemonic;
  /// Whether it had such a suffix, which instructions that exist only as VOP3 lack.
  bool hasShortEncoding = false;
  std::vector<Operand> operands;
  /// The 16-bit field of SOPP, SOPK and DS encodings, which is printed in many symbolic forms.
  uint16_t immediate;

  const Operand &operand(size_t position) const;

  /// Modifiers are `name`, `name:value` or `name(value)`.
  std::optional<std::string> take(llvm::StringRef name);
  bool takeFlag(llvm::StringRef name) { return take(name).has_value(); }
  std::optional<int64_t> takeNumber(llvm::StringRef name);
  /// `name:[a,b,...]`; empty if it is absent.
  std::vector<unsigned> takeList(llvm::StringRef name);
  /// A list of zeros and ones, the first in the lowest bit.
  unsigned takeBits(llvm::StringRef name, unsigned absent = 0);
  void ignoreModifiers() { modifiers.clear(); }
  void ignoreCachePolicy();
  void checkAllTaken() const;

private:
  struct Modifier {
    std::string name;
    std::string value;
  };
  std::vector<Modifier> modifiers;
};

} // namespace gfxsim
