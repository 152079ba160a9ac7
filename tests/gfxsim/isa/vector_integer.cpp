#include "tests/gfxsim/isa/bit_operations.h"
#include "tests/gfxsim/isa/vector_operation.h"

#include <llvm/Support/MathExtras.h>

namespace gfxsim {
namespace {

using U = uint32_t;
using I = int32_t;

template <typename T> void addOrdered(VectorTable &table, const char *suffix) {
  table.suffix = suffix;
  table.add("add_# add_nc_#", [](T a, T b) { return Exact<T>{int64_t{a} + b}; });
  table.add("sub_# sub_nc_#", [](T a, T b) { return Exact<T>{int64_t{a} - b}; });
  table.add("subrev_# subrev_nc_#", [](T a, T b) { return Exact<T>{int64_t{b} - a}; });
  table.add("min_#", [](T a, T b) { return std::min(a, b); });
  table.add("max_#", [](T a, T b) { return std::max(a, b); });
  table.add("min3_#", [](T a, T b, T c) { return std::min(std::min(a, b), c); });
  table.add("max3_#", [](T a, T b, T c) { return std::max(std::max(a, b), c); });
  table.add("minmax_#", [](T a, T b, T c) { return std::max(std::min(a, b), c); });
  table.add("maxmin_#", [](T a, T b, T c) { return std::min(std::max(a, b), c); });
  table.add("med3_#",
            [](T a, T b, T c) { return std::max(std::min(a, b), std::min(std::max(a, b), c)); });
  if constexpr (sizeof(T) == 2)
    table.add("mad_# mad_legacy_#", [](T a, T b, T c) { return Exact<T>{int64_t{a} * b + c}; });
}

U applyTruthTable(U a, U b, U c, unsigned table) {
  U result = 0;
  for (unsigned row = 0; row < 8; ++row)
    if ((table >> row & 1) != 0)
      result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
  return result;
}

template <typename Word> void addBitwise(VectorTable &table, const char *bits) {
  using Signed = std::make_signed_t<Word>;
  using Amount = std::conditional_t<sizeof(Word) == 2, uint16_t, U>;
  constexpr unsigned last = sizeof(Word) * 8 - 1;
  table.suffix = bits;
  table.add("mov_b#", [](Word a) { return a; });
  table.add("lshlrev_b#", [](Amount n, Word a) -> Word { return a << (n & last); });
  table.add("lshrrev_b#", [](Amount n, Word a) -> Word { return a >> (n & last); });
  table.add("ashrrev_i#", [](Amount n, Signed a) -> Word { return a >> (n & last); });
  if constexpr (sizeof(Word) < 8) {
    table.add("not_b#", [](Word a) -> Word { return ~a; });
    table.add("and_b#", [](Word a, Word b) -> Word { return a & b; });
    table.add("or_b#", [](Word a, Word b) -> Word { return a | b; });
    table.add("xor_b#", [](Word a, Word b) -> Word { return a ^ b; });
    table.add("cndmask_b#", [](Word a, Word b, bool second) { return second ? b : a; });
    table.add("bitop3_b#", [](Word a, Word b, Word c, Environment environment) -> Word {
      return applyTruthTable(a, b, c, environment.control);
    });
  }
}

Flagged<Exact<U>> withCarry(int64_t exact) { return {{exact}, exact >> 32 != 0}; }

void addCarries(VectorTable &table) {
  table.add("add_co_u32", [](U a, U b) { return withCarry(int64_t{a} + b); });
  table.add("sub_co_u32", [](U a, U b) { return withCarry(int64_t{a} - b); });
  table.add("subrev_co_u32", [](U a, U b) { return withCarry(int64_t{b} - a); });
  table.add("addc_co_u32 add_co_ci_u32",
            [](U a, U b, bool carry) { return withCarry(int64_t{a} + b + carry); });
  table.add("subb_co_u32 sub_co_ci_u32",
            [](U a, U b, bool borrow) { return withCarry(int64_t{a} - b - borrow); });
  table.add("subbrev_co_u32 subrev_co_ci_u32",
            [](U a, U b, bool borrow) { return withCarry(int64_t{b} - a - borrow); });
  table.add("mad_u64_u32 mad_co_u64_u32", [](U a, U b, uint64_t c) {
    const uint64_t sum = uint64_t{a} * b + c;
    return Flagged<uint64_t>{sum, sum < c};
  });
  table.add("mad_i64_i32 mad_co_i64_i32", [](I a, I b, int64_t c) {
    const __int128 sum = __int128{int64_t{a} * b} + c;
    return Flagged<uint64_t>{static_cast<uint64_t>(sum), sum < 0}; // The flag is bit 64.
  });
}

int64_t signed24(U word) { return llvm::SignExtend32<24>(word); }
int64_t unsigned24(U word) { return word & 0xffffff; }

void addProducts(VectorTable &table) {
  table.add("mul_lo_u16", [](uint16_t a, uint16_t b) { return Exact<uint16_t>{int64_t{a} * b}; });
  table.add("mul_lo_u32", [](U a, U b) { return a * b; });
  table.add("mul_hi_u32", [](U a, U b) -> U { return uint64_t{a} * b >> 32; });
  table.add("mul_hi_i32", [](I a, I b) -> U { return int64_t{a} * b >> 32; });
  table.add("mul_u32_u24", [](U a, U b) { return Exact<U>{unsigned24(a) * unsigned24(b)}; });
  table.add("mul_i32_i24", [](U a, U b) { return Exact<I>{signed24(a) * signed24(b)}; });
  table.add("mul_hi_u32_u24", [](U a, U b) -> U { return unsigned24(a) * unsigned24(b) >> 32; });
  table.add("mul_hi_i32_i24", [](U a, U b) -> U { return signed24(a) * signed24(b) >> 32; });
  table.add("mad_u32_u24",
            [](U a, U b, U c) { return Exact<U>{unsigned24(a) * unsigned24(b) + c}; });
  table.add("mad_i32_i24", [](U a, U b, I c) { return Exact<I>{signed24(a) * signed24(b) + c}; });
  table.add("mad_u32_u16",
            [](uint16_t a, uint16_t b, U c) { return Exact<U>{int64_t{a} * b + c}; });
  table.add("mad_i32_i16", [](int16_t a, int16_t b, I c) { return Exact<I>{int64_t{a} * b + c}; });
}

U permuteBytes(U high, U low, U selectors) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  U result = 0;
  for (unsigned shift = 0; shift < 32; shift += 8) {
    const unsigned selector = selectors >> shift & 0xff;
    U byte = selector == 12 ? 0 : 0xff;
    if (selector < 8)
      byte = bytes >> selector * 8 & 0xff;
    else if (selector < 12) // The sign of a 16-bit half.
      byte = (bytes >> ((selector - 8) * 16 + 15) & 1) * 0xff;
    result |= byte << shift;
  }
  return result;
}

void addBitFields(VectorTable &table) {
  table.add("accvgpr_read_b32 accvgpr_write_b32 accvgpr_mov_b32", [](U a) { return a; });
  table.add("first_b32", [](U a, U) { return a; }); // One half of v_pk_mov_b32.
  table.add("xnor_b32", [](U a, U b) { return ~(a ^ b); });
  table.add("or3_b32", [](U a, U b, U c) { return a | b | c; });
  table.add("xor3_b32", [](U a, U b, U c) { return a ^ b ^ c; });
  table.add("and_or_b32", [](U a, U b, U c) { return (a & b) | c; });
  table.add("add3_u32", [](U a, U b, U c) { return a + b + c; });
  table.add("xad_u32", [](U a, U b, U c) { return (a ^ b) + c; });
  table.add("lshl_or_b32", [](U a, U n, U c) { return a << (n & 31) | c; });
  table.add("lshl_add_u32", [](U a, U n, U c) { return (a << (n & 31)) + c; });
  table.add("add_lshl_u32", [](U a, U b, U n) { return (a + b) << (n & 31); });
  // Shifts above 4 are not supported, and act as 0.
  table.add("lshl_add_u64",
            [](uint64_t a, U n, uint64_t c) { return (a << ((n & 7) > 4 ? 0 : n & 7)) + c; });
  table.add("bfe_u32", [](U a, U at, U width) { return extractField(a, at & 31, width & 31); });
  table.add("bfe_i32", [](I a, U at, U width) { return extractField(a, at & 31, width & 31); });
  table.add("bfi_b32", [](U mask, U a, U b) { return (mask & a) | (~mask & b); });
  table.add("bfm_b32", [](U width, U at) { return ((1U << (width & 31)) - 1) << (at & 31); });
  table.add("bfrev_b32", [](U a) { return llvm::reverseBits(a); });
  table.add("alignbit_b32",
            [](U a, U b, uint16_t n) -> U { return (uint64_t{a} << 32 | b) >> (n & 31); });
  table.add("alignbyte_b32",
            [](U a, U b, uint16_t n) -> U { return (uint64_t{a} << 32 | b) >> (n & 3) * 8; });
  table.add("perm_b32", [](U a, U b, U selectors) { return permuteBytes(a, b, selectors); });
  table.add("bcnt_u32_b32", [](U a, U b) { return std::popcount(a) + b; });
  table.add("ffbh_u32 clz_i32_u32", [](U a) { return leadingZeros(a); });
  table.add("ffbl_b32 ctz_i32_b32", [](U a) { return trailingZeros(a); });
  table.add("ffbh_i32 cls_i32", [](U a) { return leadingSignBits(a); });
  table.add("mbcnt_lo_u32_b32", [](U mask, U base, LaneId lane) {
    return std::popcount(mask & ((uint64_t{1} << lane.index) - 1)) + base;
  });
  table.add("mbcnt_hi_u32_b32", [](U mask, U base, LaneId lane) {
    return std::popcount(mask & ((uint64_t{1} << lane.index) - 1) >> 32) + base;
  });
}

int64_t sumOfDifferences(U a, U b, unsigned width, bool skipsZeroReference = false) {
  int64_t sum = 0;
  for (unsigned at = 0; at < 32; at += width)
    if (!skipsZeroReference || extractField(b, at, width) != 0)
      sum += std::abs(int64_t{extractField(a, at, width)} - extractField(b, at, width));
  return sum;
}

void addByteOperations(VectorTable &table) {
  table.add("sad_u8", [](U a, U b, U c) { return Exact<U>{sumOfDifferences(a, b, 8) + c}; });
  table.add("sad_u16", [](U a, U b, U c) { return Exact<U>{sumOfDifferences(a, b, 16) + c}; });
  table.add("sad_u32", [](U a, U b, U c) { return Exact<U>{sumOfDifferences(a, b, 32) + c}; });
  table.add("msad_u8", [](U a, U b, U c) { return Exact<U>{sumOfDifferences(a, b, 8, true) + c}; });
  table.add("sad_hi_u8",
            [](U a, U b, U c) { return Exact<U>{(sumOfDifferences(a, b, 8) << 16) + c}; });
  table.add("lerp_u8", [](U a, U b, U roundUp) {
    U result = 0;
    for (unsigned at = 0; at < 32; at += 8)
      result |= ((a >> at & 0xff) + (b >> at & 0xff) + (roundUp >> at & 1)) / 2 << at;
    return result;
  });
  table.add("sat_pk_u8_i16", [](I a) -> uint16_t {
    return std::clamp(extractField(a, 0, 16), 0, 255) | std::clamp(a >> 16, 0, 255) << 8;
  });
  table.add("ashr_pk_u8_i32", [](I a, I b, U n) -> uint16_t {
    return std::clamp(a >> (n & 31), 0, 255) | std::clamp(b >> (n & 31), 0, 255) << 8;
  });
  table.add("ashr_pk_i8_i32", [](I a, I b, U n) -> uint16_t {
    return (std::clamp(a >> (n & 31), -128, 127) & 0xff) |
           (std::clamp(b >> (n & 31), -128, 127) & 0xff) << 8;
  });
}

} // namespace

void addIntegerOperations(VectorTable &table) {
  addOrdered<uint16_t>(table, "u16");
  addOrdered<int16_t>(table, "i16");
  addOrdered<U>(table, "u32");
  addOrdered<I>(table, "i32");
  addBitwise<uint16_t>(table, "16");
  addBitwise<U>(table, "32");
  addBitwise<uint64_t>(table, "64");
  addCarries(table);
  addProducts(table);
  addBitFields(table);
  addByteOperations(table);
}

} // namespace gfxsim
