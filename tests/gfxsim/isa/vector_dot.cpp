// Dot products. The manuals leave their inner rounding open; here the sum is rounded once.

#include "tests/gfxsim/isa/bit_operations.h"
#include "tests/gfxsim/isa/vector_operation.h"

namespace gfxsim {
namespace {

using U = uint32_t;
using I = int32_t;
using HalfPair = Raw<Type::F16Pair>;
using BfloatPair = Raw<Type::Bf16Pair>;

/// Bits 0 and 1 of `signedness` say whether the elements of `a` and `b` are signed.
int64_t dot(U a, U b, unsigned width, unsigned signedness) {
  const auto element = [&](U word, unsigned at, unsigned isSigned) -> int64_t {
    return isSigned != 0 ? int64_t{extractField<I>(word, at, width)}
                         : extractField(word, at, width);
  };
  int64_t sum = 0;
  for (unsigned at = 0; at < 32; at += width)
    sum += element(a, at, signedness & 1) * element(b, at, signedness & 2);
  return sum;
}

double dot(HalfPair a, HalfPair b) {
  return decodeHalf(a.bits) * decodeHalf(b.bits) +
         decodeHalf(a.bits >> 16) * decodeHalf(b.bits >> 16);
}

double dot(BfloatPair a, BfloatPair b) {
  return double{decodeBfloat(a.bits)} * decodeBfloat(b.bits) +
         double{decodeBfloat(a.bits >> 16)} * decodeBfloat(b.bits >> 16);
}

template <unsigned Width> void addIntegerDots(VectorTable &table) {
  const std::string name = "dot" + std::to_string(32 / Width);
  table.suffix = std::to_string(Width);
  table.add(name + "_u32_u#", [](U a, U b, U c) { return Exact<U>{dot(a, b, Width, 0) + c}; });
  table.add(name + "_i32_i# " + name + "c_i32_i#",
            [](U a, U b, I c) { return Exact<I>{dot(a, b, Width, 3) + c}; });
  table.add(name + "_i32_iu#",
            [](U a, U b, I c, Environment e) { return Exact<I>{dot(a, b, Width, e.control) + c}; });
}

template <bool FirstIsE5m2, bool SecondIsE5m2>
void addFloat8Dot(VectorTable &table, const char *name) {
  table.add(name, [](U a, U b, float c) {
    double sum = c;
    for (unsigned at = 0; at < 32; at += 8)
      sum += double{decodeFloat8(a >> at, {FirstIsE5m2, false})} *
             decodeFloat8(b >> at, {SecondIsE5m2, false});
    return static_cast<float>(sum);
  });
}

} // namespace

void addDotProducts(VectorTable &table) {
  addIntegerDots<4>(table);
  addIntegerDots<8>(table);
  addIntegerDots<16>(table);
  table.add("dot2_f32_f16 dot2c_f32_f16 dot2acc_f32_f16",
            [](HalfPair a, HalfPair b, float c) { return static_cast<float>(dot(a, b) + c); });
  table.add("dot2_f32_bf16 dot2c_f32_bf16 dot2acc_f32_bf16",
            [](BfloatPair a, BfloatPair b, float c) { return static_cast<float>(dot(a, b) + c); });
  table.add("dot2_f16_f16", [](HalfPair a, HalfPair b, Half c) { return Half(dot(a, b) + c); });
  table.add("dot2_bf16_bf16", [](BfloatPair a, BfloatPair b, Raw<Type::Bf16> c) {
    return encodeBfloat(dot(a, b) + decodeBfloat(c.bits));
  });
  addFloat8Dot<false, false>(table, "dot4_f32_fp8_fp8");
  addFloat8Dot<false, true>(table, "dot4_f32_fp8_bf8");
  addFloat8Dot<true, false>(table, "dot4_f32_bf8_fp8");
  addFloat8Dot<true, true>(table, "dot4_f32_bf8_bf8");
}

} // namespace gfxsim
