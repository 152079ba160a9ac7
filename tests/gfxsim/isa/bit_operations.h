#pragma once

// Operations that the scalar and the vector unit share.

#include <bit>
#include <cstdint>
#include <type_traits>

namespace gfxsim {

/// The searches return -1 when they find nothing.
template <typename Word> uint32_t leadingZeros(Word word) {
  return word == 0 ? UINT32_MAX : std::countl_zero(word);
}
template <typename Word> uint32_t trailingZeros(Word word) {
  return word == 0 ? UINT32_MAX : std::countr_zero(word);
}
template <typename Word> uint32_t leadingSignBits(Word word) {
  return leadingZeros<Word>(static_cast<std::make_signed_t<Word>>(word) < 0 ? ~word : word);
}

/// Sign-extends the field if `Integer` is signed.
template <typename Integer> Integer extractField(Integer value, unsigned offset, unsigned width) {
  constexpr unsigned bits = sizeof(Integer) * 8;
  if (width == 0)
    return 0;
  const unsigned unused = width < bits ? bits - width : 0;
  const auto shifted = static_cast<std::make_unsigned_t<Integer>>(value >> offset);
  return static_cast<Integer>(shifted << unused) >> unused;
}

} // namespace gfxsim
