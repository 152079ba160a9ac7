#pragma once

// Lets one row serve f16, f32 and f64.

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace gfxsim {

/// The host type in which an operation on `T` is computed.
template <typename T> using Real = std::conditional_t<std::is_same_v<T, float>, float, double>;

template <typename R> using BitsOf = std::conditional_t<sizeof(R) == 4, uint32_t, uint64_t>;

template <typename R>
constexpr BitsOf<R> quietBit = BitsOf<R>{1} << (std::numeric_limits<R>::digits - 2);

template <typename R> bool isSignalling(R value) {
  return std::isnan(value) && (std::bit_cast<BitsOf<R>>(value) & quietBit<R>) == 0;
}

template <typename R> R quieted(R value) {
  return std::isnan(value) ? std::bit_cast<R>(std::bit_cast<BitsOf<R>>(value) | quietBit<R>)
                           : value;
}

} // namespace gfxsim
