#include "frontend/constant.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <bit>

namespace ptx {

double Constant::asDouble() const {
  return type == Type::F32 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                           : std::bit_cast<double>(bits);
}

std::optional<uint64_t> Constant::convertTo(Type target) const {
  if (isInteger(type)) {
    if (target == Type::Pred)
      return bits != 0;
    if (isInteger(target))
      return bits & llvm::maskTrailingOnes<uint64_t>(std::min(bitWidth(target), 64U));
    return std::nullopt;
  }
  if (target == type || (isBits(target) && bitWidth(target) == bitWidth(type)))
    return bits;
  if (target == Type::F32)
    return std::bit_cast<uint32_t>(static_cast<float>(asDouble()));
  if (target == Type::F64) // ptxas does not convert `0f3F800000`, but takes it as the low word
    return bits;
  return std::nullopt;
}

} // namespace ptx
