#include "tests/gfxsim/isa/real.h"
#include "tests/gfxsim/isa/vector_operation.h"

namespace gfxsim {
namespace {

template <typename T> void addRelations(VectorTable &table, const char *suffix) {
  table.suffix = suffix;
  table.add("cmp_f_#", [](T, T) { return false; });
  table.add("cmp_t_# cmp_tru_#", [](T, T) { return true; });
  table.add("cmp_lt_#", [](T a, T b) { return a < b; });
  table.add("cmp_le_#", [](T a, T b) { return a <= b; });
  table.add("cmp_gt_#", [](T a, T b) { return a > b; });
  table.add("cmp_ge_#", [](T a, T b) { return a >= b; });
  table.add("cmp_eq_#", [](T a, T b) { return a == b; });
  table.add("cmp_ne_# cmp_neq_#", [](T a, T b) { return a != b; });
}

/// The bit of v_cmp_class's mask that stands for the value.
template <typename T> unsigned classOf(T operand) {
  using R = Real<T>;
  constexpr R smallestNormal = std::is_same_v<T, Half> ? 0x1p-14 : std::numeric_limits<R>::min();
  const R value = operand;
  if (std::isnan(value))
    return isSignalling(value) ? 0 : 1;
  const unsigned size = value == 0                         ? 0
                        : std::abs(value) < smallestNormal ? 1
                        : std::isfinite(value)             ? 2
                                                           : 3;
  return std::signbit(value) ? 5 - size : 6 + size;
}

template <typename T> void addFloatRelations(VectorTable &table, const char *suffix) {
  using R = Real<T>;
  using ClassMask = std::conditional_t<std::is_same_v<T, Half>, uint16_t, uint32_t>;
  addRelations<T>(table, suffix);
  table.add("cmp_lg_#", [](T a, T b) { return std::islessgreater(R{a}, R{b}); });
  table.add("cmp_nlg_#", [](T a, T b) { return !std::islessgreater(R{a}, R{b}); });
  table.add("cmp_o_#", [](T a, T b) { return !std::isunordered(R{a}, R{b}); });
  table.add("cmp_u_#", [](T a, T b) { return std::isunordered(R{a}, R{b}); });
  table.add("cmp_nlt_#", [](T a, T b) { return !std::isless(R{a}, R{b}); });
  table.add("cmp_nle_#", [](T a, T b) { return !std::islessequal(R{a}, R{b}); });
  table.add("cmp_ngt_#", [](T a, T b) { return !std::isgreater(R{a}, R{b}); });
  table.add("cmp_nge_#", [](T a, T b) { return !std::isgreaterequal(R{a}, R{b}); });
  table.add(
      "cmp_class_#", [](T a, ClassMask classes) { return (classes >> classOf(a) & 1) != 0; },
      VectorOperation::KeepsInputDenormals);
}

} // namespace

void addComparisons(VectorTable &table) {
  addRelations<uint16_t>(table, "u16");
  addRelations<int16_t>(table, "i16");
  addRelations<uint32_t>(table, "u32");
  addRelations<int32_t>(table, "i32");
  addRelations<uint64_t>(table, "u64");
  addRelations<int64_t>(table, "i64");
  addFloatRelations<Half>(table, "f16");
  addFloatRelations<float>(table, "f32");
  addFloatRelations<double>(table, "f64");
}

} // namespace gfxsim
