#include "tests/gfxsim/isa/real.h"
#include "tests/gfxsim/isa/vector_operation.h"

namespace gfxsim {
namespace {

using U = uint32_t;
using I = int32_t;

/// Truncates and saturates; a NaN gives 0.
template <typename Integer> Integer toInteger(double value) {
  using Limits = std::numeric_limits<Integer>;
  return std::isnan(value)
             ? 0
             : static_cast<Integer>(std::clamp<double>(value, Limits::min(), Limits::max()));
}

/// The host's own conversion of an unsigned 0 gives -0 when it rounds down.
double fromUnsigned(U value) { return std::abs(static_cast<I>(value ^ 1U << 31) + 0x1p31); }

U pack(uint16_t low, uint16_t high) { return low | U{high} << 16; }

uint64_t packFloats(float low, float high) {
  return std::bit_cast<U>(low) | uint64_t{std::bit_cast<U>(high)} << 32;
}

uint16_t toHalf(double value, Rounding rounding, Mode mode) {
  const uint16_t bits = encodeHalf(quieted(value), rounding, mode.saturatesOverflow());
  return mode.flushesOutputs(true) ? flushHalf(bits) : bits;
}

template <typename Integer> uint16_t normalise(double value) {
  const double clamped = std::clamp(value, -1.0, 1.0);
  return toInteger<Integer>(__builtin_roundeven(clamped * std::numeric_limits<Integer>::max()));
}

void addIntegerConversions(VectorTable &table) {
  table.add("cvt_f32_i32", [](I a) { return static_cast<float>(a); });
  table.add("cvt_f32_u32", [](U a) { return static_cast<float>(fromUnsigned(a)); });
  table.add("cvt_f64_i32", [](I a) { return static_cast<double>(a); });
  table.add("cvt_f64_u32", [](U a) { return fromUnsigned(a); });
  table.add("cvt_f16_i16", [](int16_t a) { return Half(a); });
  table.add("cvt_f16_u16", [](uint16_t a) { return Half(fromUnsigned(a)); });
  table.add("cvt_f32_ubyte0", [](I a) { return static_cast<float>(a & 0xff); });
  table.add("cvt_f32_ubyte1", [](I a) { return static_cast<float>(a >> 8 & 0xff); });
  table.add("cvt_f32_ubyte2", [](I a) { return static_cast<float>(a >> 16 & 0xff); });
  table.add("cvt_f32_ubyte3", [](I a) { return static_cast<float>(a >> 24 & 0xff); });
  table.add("cvt_off_f32_i4", [](I a) { return static_cast<float>(((a & 15) ^ 8) - 8) / 16; });
  table.add("cvt_i32_f32", [](float a) { return toInteger<I>(a); });
  table.add("cvt_u32_f32", [](float a) { return toInteger<U>(a); });
  table.add("cvt_i32_f64", [](double a) { return toInteger<I>(a); });
  table.add("cvt_u32_f64", [](double a) { return toInteger<U>(a); });
  table.add("cvt_i16_f16", [](Half a) { return toInteger<int16_t>(a); });
  table.add("cvt_u16_f16", [](Half a) { return toInteger<uint16_t>(a); });
  table.add("cvt_flr_i32_f32 cvt_floor_i32_f32",
            [](float a) { return toInteger<I>(std::floor(a)); });
  table.add("cvt_rpi_i32_f32 cvt_nearest_i32_f32",
            [](float a) { return toInteger<I>(std::floor(a + 0.5)); });
  table.add("cvt_i32_i16", [](int16_t a) { return I{a}; });
  table.add("cvt_u32_u16", [](uint16_t a) { return U{a}; });
  table.add("cvt_pk_i16_i32",
            [](I a, I b) { return pack(toInteger<int16_t>(a), toInteger<int16_t>(b)); });
  table.add("cvt_pk_u16_u32",
            [](U a, U b) { return pack(toInteger<uint16_t>(a), toInteger<uint16_t>(b)); });
  table.add("cvt_pk_i16_f32",
            [](float a, float b) { return pack(toInteger<int16_t>(a), toInteger<int16_t>(b)); });
  table.add("cvt_pk_u16_f32",
            [](float a, float b) { return pack(toInteger<uint16_t>(a), toInteger<uint16_t>(b)); });
  table.add("cvt_pknorm_i16_f32 cvt_pk_norm_i16_f32",
            [](float a, float b) { return pack(normalise<int16_t>(a), normalise<int16_t>(b)); });
  table.add("cvt_pknorm_u16_f32 cvt_pk_norm_u16_f32",
            [](float a, float b) { return pack(normalise<uint16_t>(a), normalise<uint16_t>(b)); });
}

void addFloatConversions(VectorTable &table) {
  table.add("cvt_f32_f64", [](double a) { return static_cast<float>(a); });
  table.add("cvt_f64_f32", [](float a) { return double{a}; });
  table.add("cvt_f16_f32", [](float a) { return Half(a); });
  table.add("cvt_f32_f16", [](Half a) { return static_cast<float>(a); });
  table.add("pack_b32_f16", [](Half a, Half b) { return pack(encodeHalf(a), encodeHalf(b)); });
  table.add("cvt_pkrtz_f16_f32 cvt_pk_rtz_f16_f32", [](float a, float b, Environment e) {
    return pack(toHalf(a, Rounding::TowardZero, e.mode), toHalf(b, Rounding::TowardZero, e.mode));
  });
  table.add("cvt_pk_f16_f32", [](float a, float b, Environment e) {
    const Rounding rounding = e.mode.rounding(true);
    return pack(toHalf(a, rounding, e.mode), toHalf(b, rounding, e.mode));
  });
  table.add("cvt_pk_bf16_f32",
            [](float a, float b) { return pack(encodeBfloat(a), encodeBfloat(b)); });
  table.add("cvt_f32_bf16", [](Raw<Type::Bf16> a) { return decodeBfloat(a.bits); });
}

template <bool IsE5m2> void addFloat8Conversions(VectorTable &table) {
  static constexpr auto decode = [](U bits, const Environment &e) {
    return decodeFloat8(bits, {IsE5m2, e.hasFnuzFloat8});
  };
  static constexpr auto encodePair = [](double a, double b, const Environment &e) -> uint16_t {
    const Float8Format format{IsE5m2, e.hasFnuzFloat8};
    const bool saturates = e.mode.saturatesOverflow();
    return encodeFloat8(a, format, saturates) | encodeFloat8(b, format, saturates) << 8;
  };
  table.suffix = IsE5m2 ? "bf8" : "fp8";
  table.add("cvt_f32_#", [](U a, Environment e) { return decode(a, e); });
  table.add("cvt_pk_f32_#",
            [](uint16_t a, Environment e) { return packFloats(decode(a, e), decode(a >> 8, e)); });
  table.add("cvt_pk_#_f32", [](float a, float b, Environment e) { return encodePair(a, b, e); });

  // CDNA 4 scales by the exponent of a further operand.
  static constexpr auto scaleOf = [](U bits) {
    return std::ldexp(1.0, static_cast<int>(bits >> 23 & 0xff) - 127);
  };
  table.add("cvt_scalef32_pk_f32_#", [](uint16_t a, U scale, Environment e) {
    return packFloats(decode(a, e) * scaleOf(scale), decode(a >> 8, e) * scaleOf(scale));
  });
  table.add("cvt_scalef32_pk_f16_#", [](uint16_t a, U scale, Environment e) {
    return pack(encodeHalf(decode(a, e) * scaleOf(scale)),
                encodeHalf(decode(a >> 8, e) * scaleOf(scale)));
  });
  table.add("cvt_scalef32_pk_bf16_#", [](uint16_t a, U scale, Environment e) {
    return pack(encodeBfloat(decode(a, e) * scaleOf(scale)),
                encodeBfloat(decode(a >> 8, e) * scaleOf(scale)));
  });
  table.add("cvt_scalef32_pk_#_f32", [](float a, float b, U scale, Environment e) {
    return encodePair(a / scaleOf(scale), b / scaleOf(scale), e);
  });
  table.add("cvt_scalef32_pk_#_f16", [](Raw<Type::F16Pair> a, U scale, Environment e) {
    return encodePair(decodeHalf(a.bits) / scaleOf(scale),
                      decodeHalf(a.bits >> 16) / scaleOf(scale), e);
  });
  table.add("cvt_scalef32_pk_#_bf16", [](Raw<Type::Bf16Pair> a, U scale, Environment e) {
    return encodePair(decodeBfloat(a.bits) / scaleOf(scale),
                      decodeBfloat(a.bits >> 16) / scaleOf(scale), e);
  });
}

} // namespace

void addConversions(VectorTable &table) {
  addIntegerConversions(table);
  addFloatConversions(table);
  addFloat8Conversions<false>(table);
  addFloat8Conversions<true>(table);
}

} // namespace gfxsim
