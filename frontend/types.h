#pragma once

#include <llvm/ADT/StringRef.h>

#include <array>
#include <cstdint>

namespace ptx {

enum class Type : uint8_t {
#define PTX_TYPE(name, spelling, class, bits, element, count) name,
#include "frontend/types.def"
};

enum class TypeClass : uint8_t { Bits, Unsigned, Signed, Float, Opaque, Other };

struct TypeFacts {
  llvm::StringLiteral spelling;
  TypeClass typeClass;
  uint8_t bits;
  Type element;
  uint8_t count;
};

inline constexpr std::array typeFacts = {
#define PTX_TYPE(name, spelling, class, bits, element, count)                                      \
  TypeFacts{spelling, TypeClass::class, bits, Type::element, count},
#include "frontend/types.def"
};

inline constexpr unsigned typeCount = typeFacts.size();

constexpr const TypeFacts &factsOf(Type type) { return typeFacts[static_cast<uint8_t>(type)]; }

/// Without the dot: "u32".
constexpr llvm::StringRef spelling(Type type) { return factsOf(type).spelling; }
/// Of the whole value: 32 for f16x2, and 1 for a predicate.
constexpr unsigned bitWidth(Type type) { return factsOf(type).bits; }
/// F16 for F16x2. A type that is not packed is its own element.
constexpr Type elementType(Type type) { return factsOf(type).element; }
constexpr unsigned elementCount(Type type) { return factsOf(type).count; }

// A packed type is of its element's class.
constexpr bool isSigned(Type type) { return factsOf(type).typeClass == TypeClass::Signed; }
constexpr bool isUnsigned(Type type) { return factsOf(type).typeClass == TypeClass::Unsigned; }
constexpr bool isBits(Type type) { return factsOf(type).typeClass == TypeClass::Bits; }
constexpr bool isInteger(Type type) { return isSigned(type) || isUnsigned(type) || isBits(type); }
constexpr bool isFloat(Type type) { return factsOf(type).typeClass == TypeClass::Float; }
constexpr bool isOpaque(Type type) { return factsOf(type).typeClass == TypeClass::Opaque; }

/// The unpacked type of a class and width, such as S64 for (Signed, 64), or None.
constexpr Type typeWith(TypeClass typeClass, unsigned bits) {
  for (const TypeFacts &facts : typeFacts)
    if (facts.typeClass == typeClass && facts.bits == bits && facts.count == 1 &&
        facts.element != Type::TF32)
      return facts.element;
  return Type::None;
}

} // namespace ptx
