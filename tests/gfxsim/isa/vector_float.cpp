#include "tests/gfxsim/isa/real.h"
#include "tests/gfxsim/isa/vector_operation.h"

#include <numbers>

namespace gfxsim {
namespace {

using enum VectorOperation::Trait;

/// How a minimum or maximum treats a NaN.
enum class Nans : uint8_t {
  ByMode,    ///< Ignored, but in IEEE mode a signalling one is returned, quieted.
  Ignored,   ///< RDNA 4's `_num`.
  Propagated ///< `minimum` and `maximum`.
};

template <Nans Rule, typename R> R extreme(bool isMaximum, R a, R b, Mode mode) {
  const auto isReturned = [&](R value) {
    return Rule == Nans::Propagated ? std::isnan(value)
                                    : Rule == Nans::ByMode && mode.isIeee() && isSignalling(value);
  };
  if (isReturned(a) || isReturned(b))
    return quieted(isReturned(a) ? a : b);
  if (std::isnan(a))
    return Rule == Nans::Ignored && std::isnan(b) ? quieted(a) : b;
  if (std::isnan(b))
    return a;
  const bool isLess = a == b ? std::signbit(a) : a < b;
  return isLess == isMaximum ? b : a;
}

template <typename T, Nans Rule>
void addExtremes(VectorTable &table, const std::string &min, const std::string &max) {
  using R = Real<T>;
  static constexpr auto lesser = [](R a, R b, Mode mode) {
    return extreme<Rule>(false, a, b, mode);
  };
  static constexpr auto greater = [](R a, R b, Mode mode) {
    return extreme<Rule>(true, a, b, mode);
  };
  const std::string end = Rule == Nans::Ignored ? "_num_#" : "_#";
  table.add(min + end, [](T a, T b, Environment e) -> T { return lesser(a, b, e.mode); });
  table.add(max + end, [](T a, T b, Environment e) -> T { return greater(a, b, e.mode); });
  if constexpr (!std::is_same_v<T, double>) {
    table.add(min + "3" + end, [](T a, T b, T c, Environment e) -> T {
      return lesser(lesser(a, b, e.mode), c, e.mode);
    });
    table.add(max + "3" + end, [](T a, T b, T c, Environment e) -> T {
      return greater(greater(a, b, e.mode), c, e.mode);
    });
    table.add(min + max + end, [](T a, T b, T c, Environment e) -> T {
      return greater(lesser(a, b, e.mode), c, e.mode);
    });
    table.add(max + min + end, [](T a, T b, T c, Environment e) -> T {
      return lesser(greater(a, b, e.mode), c, e.mode);
    });
    if constexpr (Rule != Nans::Propagated)
      table.add("med3" + end, [](T a, T b, T c, Environment e) -> T {
        if (std::isnan(R{a}) || std::isnan(R{b}) || std::isnan(R{c}))
          return lesser(lesser(a, b, e.mode), c, e.mode);
        const R largest = greater(greater(a, b, e.mode), c, e.mode);
        return greater(largest == a ? b : a, largest == a || largest == b ? c : b, e.mode);
      });
  }
}

template <typename T> void addArithmetic(VectorTable &table) {
  using R = Real<T>;
  using Exponent = std::conditional_t<std::is_same_v<T, Half>, int16_t, int32_t>;
  table.add("add_#", [](T a, T b) -> T { return a + b; });
  table.add("sub_#", [](T a, T b) -> T { return a - b; });
  table.add("subrev_#", [](T a, T b) -> T { return b - a; });
  table.add("mul_#", [](T a, T b) -> T { return a * b; });
  table.add("fma_# fmac_# fmaak_# fmamk_#",
            [](T a, T b, T c) -> T { return std::fma(R{a}, R{b}, R{c}); });
  table.add("floor_#", [](T a) -> T { return std::floor(R{a}); });
  table.add("ceil_#", [](T a) -> T { return std::ceil(R{a}); });
  table.add("trunc_#", [](T a) -> T { return std::trunc(R{a}); });
  table.add("rndne_#", [](T a) -> T { return __builtin_elementwise_roundeven(R{a}); });
  table.add("fract_#", [](T a) -> T {
    constexpr R belowOne =
        1 - (std::is_same_v<T, Half> ? 0x1p-11 : std::numeric_limits<R>::epsilon() / 2);
    return std::min(R{a} - std::floor(R{a}), belowOne);
  });
  table.add("ldexp_#", [](T a, Exponent n) -> T {
    // The limit keeps the intermediate of a narrow type exact.
    constexpr int limit = std::is_same_v<T, double> ? 4000 : 400;
    return static_cast<R>(std::scalbn(double{a}, std::clamp<int>(n, -limit, int{limit})));
  });
  table.add("frexp_mant_#", [](T a) -> T {
    int exponent = 0;
    return std::frexp(R{a}, &exponent);
  });
  table.add("frexp_exp_i32_# frexp_exp_i16_#", [](T a) -> Exponent {
    return std::isfinite(R{a}) && a != 0 ? std::ilogb(R{a}) + 1 : 0;
  });
  addExtremes<T, Nans::ByMode>(table, "min", "max");
  addExtremes<T, Nans::Ignored>(table, "min", "max");
  addExtremes<T, Nans::Propagated>(table, "minimum", "maximum");
}

/// Hardware gives only about single precision for f64 (2^29 ulp), so code must refine it.
template <typename T> T approximate(double value) {
  if constexpr (std::is_same_v<T, double>) {
    constexpr uint64_t lastPlace = uint64_t{1} << 28;
    const auto rounded =
        std::bit_cast<double>((std::bit_cast<uint64_t>(value) + lastPlace / 2) & -lastPlace);
    return std::isnormal(value) && std::isfinite(rounded) ? rounded : value;
  }
  return static_cast<Real<T>>(value);
}

/// The argument counts whole turns; reducing it first keeps the zeros exact.
double sineOfTurns(double turns) {
  if (turns == 0)
    return turns;
  double reduced = turns - std::round(turns);
  if (std::abs(reduced) > 0.25)
    reduced = std::copysign(0.5, reduced) - reduced;
  return std::sin(2 * std::numbers::pi * reduced);
}

template <typename T> void addTranscendentals(VectorTable &table) {
  constexpr unsigned traits =
      Transcendental | (std::is_same_v<T, float> ? FlushesAlways : Ordinary);
  table.add("rcp_# rcp_iflag_#", [](T a) { return approximate<T>(1 / double{a}); }, traits);
  table.add("sqrt_#", [](T a) { return approximate<T>(std::sqrt(double{a})); }, traits);
  table.add("rsq_#", [](T a) { return approximate<T>(1 / std::sqrt(double{a})); }, traits);
  if constexpr (!std::is_same_v<T, double>) {
    table.add("exp_#", [](T a) { return approximate<T>(std::exp2(double{a})); }, traits);
    table.add("log_#", [](T a) { return approximate<T>(std::log2(double{a})); }, traits);
    table.add("sin_#", [](T a) { return approximate<T>(sineOfTurns(a)); }, Transcendental);
    table.add(
        "cos_#",
        [](T a) { return approximate<T>(sineOfTurns(0.25 - std::abs(a - std::round(double{a})))); },
        Transcendental);
  }
}

template <typename T> void addType(VectorTable &table, const char *suffix) {
  table.suffix = suffix;
  addArithmetic<T>(table);
  addTranscendentals<T>(table);
}

} // namespace

void addFloatOperations(VectorTable &table) {
  addType<Half>(table, "f16");
  addType<float>(table, "f32");
  addType<double>(table, "f64");
  table.add("fma_legacy_f16",
            [](Half a, Half b, Half c) -> Half { return std::fma(a.value, b.value, c.value); });
  table.add("fma_mix_f16", [](float a, float b, float c) -> Half { return std::fma(a, b, c); });
  // Not fused, and without denormals.
  table.add(
      "mad_f32 mac_f32 madak_f32 madmk_f32",
      [](float a, float b, float c) { return flushDenormal(a * b) + c; }, FlushesAlways);
  table.add(
      "mad_f16 mad_legacy_f16 mac_f16 madak_f16 madmk_f16",
      [](Half a, Half b, Half c, Environment e) -> Half {
        return decodeHalf(flushHalf(encodeHalf(a * b, e.rounding))) + c;
      },
      FlushesAlways);
  // In DirectX 9, zero times anything is zero.
  table.add("mul_legacy_f32 mul_dx9_zero_f32",
            [](float a, float b) { return a == 0 || b == 0 ? 0 : a * b; });
  table.add("fma_legacy_f32 fmac_legacy_f32 fma_dx9_zero_f32 fmac_dx9_zero_f32",
            [](float a, float b, float c) { return a == 0 || b == 0 ? c : std::fma(a, b, c); });
}

} // namespace gfxsim
