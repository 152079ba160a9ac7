#pragma once

#include "frontend/types.h"

#include <cstdint>
#include <optional>

namespace ptx {

/// The value of a constant expression. Its type is S64, U64 or F64, or F32 for `0f3F800000`.
struct Constant {
  Type type = Type::S64;
  uint64_t bits = 0;

  double asDouble() const;
  /// The bits that the constant has as a value of `target`, if it may stand for one.
  std::optional<uint64_t> convertTo(Type target) const;
};

} // namespace ptx
