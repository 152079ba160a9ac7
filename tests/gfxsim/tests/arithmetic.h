#pragma once

// Plain C++ that is compiled for the host and for each target. Clang chooses the instructions, so
// equal results check the simulator against a reading of the manuals that is not ours.

#include <stdint.h> // NOLINT(modernize-deprecated-headers): the device has no C++ library

namespace arithmetic {

constexpr unsigned maxResults = 320;

/// Collects results as bits, with one pattern for all NaNs.
struct Results {
  uint64_t *next;

  template <typename T> void operator()(T value) {
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    if constexpr (__is_floating_point(T) || __is_same(T, _Float16))
      bits = __builtin_isnan(value) ? 1 : bits;
    *next++ = bits;
  }
};

template <typename T> T fromBits(uint64_t bits) {
  T value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

template <typename T, typename U> void integers(T a, T b, T c, Results &out) {
  constexpr unsigned last = sizeof(T) * 8 - 1;
  const auto wide = [](T value) { return static_cast<U>(value) + 0U; };
  const T divisor = b == 0 || b == static_cast<T>(-1) ? 3 : b;
  out(static_cast<T>(wide(a) + wide(b) - wide(c)));
  out(static_cast<T>(wide(a) * wide(b) + wide(c)));
  out(static_cast<T>((static_cast<unsigned __int128>(a) * static_cast<unsigned __int128>(b)) >>
                     (last + 1)));
  out(static_cast<T>(a / divisor));
  out(static_cast<T>(a % divisor));
  out(static_cast<T>(wide(a) << (b & last)));
  out(static_cast<T>((a >> (b & last)) & 0x1f));
  out(static_cast<T>((a & b) | (~a & c)));
  out(a < b ? (b < c ? b : c) : a);
  out(__builtin_elementwise_add_sat(a, b));
  out(__builtin_elementwise_sub_sat(a, b));
  out(__builtin_elementwise_fshl(static_cast<U>(a), static_cast<U>(b), static_cast<U>(c)));
  out(__builtin_elementwise_bitreverse(static_cast<U>(a)));
  out(__builtin_popcountg(static_cast<U>(a)));
  out(__builtin_clzg(static_cast<U>(a), 99) + 100 * __builtin_ctzg(static_cast<U>(b), 99));
  out(static_cast<float>(a));
  out(static_cast<double>(a));
}

template <typename T> void floats(T a, T b, T c, Results &out) {
  out(static_cast<T>(a + b));
  out(static_cast<T>(-a * __builtin_elementwise_abs(b)));
  out(static_cast<T>(a / b));
  out(__builtin_elementwise_sqrt(a));
  out(__builtin_elementwise_floor(a));
  out(__builtin_elementwise_ceil(a));
  out(__builtin_elementwise_trunc(a));
  out(__builtin_elementwise_rint(a));
  out(__builtin_elementwise_maximum(a, b));
  out(__builtin_elementwise_minimum(a, c));
  out(a < b ? c : -a);
  out((a >= b) + 2 * (a != c) + 4 * __builtin_isnormal(a) + 8 * __builtin_isinf(b));
  out(__builtin_elementwise_abs(a) < 30000 ? static_cast<int32_t>(a) : 0);
  out(static_cast<double>(__builtin_elementwise_abs(a)) < 1e18 ? static_cast<int64_t>(a) : 0);
  out(static_cast<_Float16>(a));
  out(static_cast<float>(a));
  out(static_cast<double>(a));
}

template <typename T> void pairs(uint64_t first, uint64_t second, Results &out) {
  using Pair [[clang::ext_vector_type(2)]] = T;
  const auto a = fromBits<Pair>(first);
  const auto b = fromBits<Pair>(second);
  const Pair sum = a * b.yx;
  const Pair difference = sum - b;
  out(static_cast<T>(difference.x));
  out(static_cast<T>(difference.y));
}

/// An array that is indexed at run time lives in scratch, or in indexed registers.
template <unsigned Size> [[gnu::noinline]] uint32_t lookUp(uint64_t a, uint64_t b) {
  uint32_t table[Size];
  for (unsigned index = 0; index < Size; ++index)
    table[index] = static_cast<uint32_t>(a >> index);
  table[b % Size] += 7;
  return table[(b >> 8) % Size];
}

inline void evaluate(uint64_t a, uint64_t b, uint64_t c, uint64_t *results) {
  Results out{results};
  integers<int8_t, uint8_t>(a >> 8, b >> 24, c, out);
  integers<int16_t, uint16_t>(a, b >> 16, c, out);
  integers<uint16_t, uint16_t>(a >> 16, b, c, out);
  integers<int32_t, uint32_t>(a, b, c, out);
  integers<uint32_t, uint32_t>(a, b, c, out);
  integers<int64_t, uint64_t>(a, b, c, out);
  integers<uint64_t, uint64_t>(a, b, c, out);
  const auto x = fromBits<float>(a >> 32);
  const auto y = fromBits<float>(b >> 32);
  const auto z = fromBits<float>(c >> 32);
  floats(fromBits<_Float16>(a >> 48), fromBits<_Float16>(b >> 48), fromBits<_Float16>(c), out);
  floats(x, y, z, out);
  floats(fromBits<double>(a), fromBits<double>(b), fromBits<double>(c), out);
  out(__builtin_fmaf(x, y, z));
  out(__builtin_fma(fromBits<double>(a), fromBits<double>(b), fromBits<double>(c)));
  out(__builtin_ldexpf(x, static_cast<int8_t>(b)));
  out(__builtin_bswap64(a));
  pairs<uint16_t>(a, b, out);
  pairs<_Float16>(a, b, out);
  pairs<float>(a, b, out);
  out(lookUp<16>(a, b));
  out(lookUp<50>(a, b));
}

} // namespace arithmetic
