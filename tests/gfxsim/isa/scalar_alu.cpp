// Integer instructions of the scalar unit. Those on floats borrow the vector unit's operations.

#include "tests/gfxsim/isa/bit_operations.h"
#include "tests/gfxsim/isa/families.h"
#include "tests/gfxsim/machine/error.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Support/MathExtras.h>

using llvm::StringRef;

namespace gfxsim {
namespace {

enum class Form : uint8_t {
  Plain,       ///< destination, sources
  SetsNonZero, ///< The same, and SCC says whether the result is not zero.
  Compare,     ///< Only sources; the result goes to SCC.
  Update,      ///< The destination is also the first source.
  SaveExec,    ///< The second source and the result are EXEC; the destination gets the old one.
  WriteExec,   ///< The same, but the destination gets the new one.
};

struct Operation {
  Form form;
  uint64_t (*compute)(uint64_t a, uint64_t b, bool &scc);
  std::array<Type, 2> sources;
};

template <typename T> constexpr Type typeOf() {
  return sizeof(T) < 8 ? Type::U32 : std::is_signed_v<T> ? Type::I64 : Type::U64;
}

/// Rows are lambdas of one or two integers, and optionally SCC by reference.
class Table {
public:
  template <typename Lambda> void add(StringRef names, Form form, Lambda) {
    insert(names, form, describe(&Lambda::operator()));
  }

  std::string suffix;
  llvm::StringMap<Operation> rows;

private:
  void insert(StringRef names, Form form, Operation operation) {
    operation.form = form;
    for (const StringRef name : llvm::split(names, ' '))
      rows.try_emplace(("s_" + name + suffix).str(), operation);
  }

  template <typename Lambda, typename R, typename A>
  static Operation describe(R (Lambda::*)(A) const) {
    return {
        {}, [](uint64_t a, uint64_t, bool &) -> uint64_t { return Lambda()(a); }, {typeOf<A>()}};
  }
  template <typename Lambda, typename R, typename A, typename B>
  static Operation describe(R (Lambda::*)(A, B) const) {
    return {{},
            [](uint64_t a, uint64_t b, bool &) -> uint64_t { return Lambda()(a, b); },
            {typeOf<A>(), typeOf<B>()}};
  }
  template <typename Lambda, typename R, typename A, typename B>
  static Operation describe(R (Lambda::*)(A, B, bool &) const) {
    return {{},
            [](uint64_t a, uint64_t b, bool &scc) -> uint64_t { return Lambda()(a, b, scc); },
            {typeOf<A>(), typeOf<B>()}};
  }
};

using enum Form;

template <typename Word> void addBitwise(Table &table) {
  constexpr unsigned last = sizeof(Word) * 8 - 1;
  const auto logic = [&](StringRef names, auto lambda) {
    for (const StringRef name : llvm::split(names, ' ')) {
      table.add(name, SetsNonZero, lambda);
      table.add(name.str() + "_saveexec", SaveExec, lambda);
      table.add(name.str() + "_wrexec", WriteExec, lambda);
    }
  };
  table.suffix = fmt::format("_b{}", last + 1);
  logic("and", [](Word a, Word b) { return a & b; });
  logic("or", [](Word a, Word b) { return a | b; });
  logic("xor", [](Word a, Word b) { return a ^ b; });
  logic("nand", [](Word a, Word b) { return ~(a & b); });
  logic("nor", [](Word a, Word b) { return ~(a | b); });
  logic("xnor", [](Word a, Word b) { return ~(a ^ b); });
  logic("andn2 and_not1", [](Word a, Word b) { return a & ~b; });
  logic("orn2 or_not1", [](Word a, Word b) { return a | ~b; });
  logic("andn1 and_not0", [](Word a, Word b) { return ~a & b; });
  logic("orn1 or_not0", [](Word a, Word b) { return ~a | b; });
  table.add("mov", Plain, [](Word a) { return a; });
  table.add("cmov", Update, [](Word old, Word a, bool &scc) { return scc ? a : old; });
  table.add("cselect", Plain, [](Word a, Word b, bool &scc) { return scc ? a : b; });
  table.add("not", SetsNonZero, [](Word a) { return ~a; });
  table.add("lshl", SetsNonZero, [](Word a, uint32_t b) { return a << (b & last); });
  table.add("lshr", SetsNonZero, [](Word a, uint32_t b) { return a >> (b & last); });
  table.add("bfm", Plain,
            [](uint32_t a, uint32_t b) { return ((Word{1} << (a & last)) - 1) << (b & last); });
  table.add("brev", Plain, [](Word a) { return llvm::reverseBits(a); });
  table.add("bcnt0_i32", SetsNonZero, [](Word a) { return std::popcount<Word>(~a); });
  table.add("bcnt1_i32", SetsNonZero, [](Word a) { return std::popcount(a); });
  table.add("ff0_i32", Plain, [](Word a) { return trailingZeros<Word>(~a); });
  table.add("ff1_i32 ctz_i32", Plain, [](Word a) { return trailingZeros(a); });
  table.add("flbit_i32", Plain, [](Word a) { return leadingZeros(a); });
  table.add("bitset0", Update, [](Word old, uint32_t a) { return old & ~(Word{1} << (a & last)); });
  table.add("bitset1", Update, [](Word old, uint32_t a) { return old | Word{1} << (a & last); });
  table.add("bitcmp0", Compare, [](Word a, uint32_t b) { return (a >> (b & last) & 1) == 0; });
  table.add("bitcmp1", Compare, [](Word a, uint32_t b) { return (a >> (b & last) & 1) == 1; });
  table.add("wqm", SetsNonZero, [](Word a) {
    return ((a | a >> 1 | a >> 2 | a >> 3) & static_cast<Word>(0x1111111111111111)) * 15;
  });
}

template <typename Integer> void addTyped(Table &table) {
  using Word = std::make_unsigned_t<Integer>;
  constexpr unsigned last = sizeof(Integer) * 8 - 1;
  table.suffix = fmt::format("_{}{}", std::is_signed_v<Integer> ? 'i' : 'u', last + 1);
  table.add("cmp_eq cmpk_eq", Compare, [](Integer a, Integer b) { return a == b; });
  table.add("cmp_lg cmpk_lg", Compare, [](Integer a, Integer b) { return a != b; });
  table.add("cmp_gt cmpk_gt", Compare, [](Integer a, Integer b) { return a > b; });
  table.add("cmp_ge cmpk_ge", Compare, [](Integer a, Integer b) { return a >= b; });
  table.add("cmp_lt cmpk_lt", Compare, [](Integer a, Integer b) { return a < b; });
  table.add("cmp_le cmpk_le", Compare, [](Integer a, Integer b) { return a <= b; });
  table.add("min", Plain, [](Integer a, Integer b, bool &scc) {
    scc = a < b;
    return scc ? a : b;
  });
  table.add("max", Plain, [](Integer a, Integer b, bool &scc) {
    scc = a >= b;
    return scc ? a : b;
  });
  table.add("ashr", SetsNonZero, [](Integer a, uint32_t b) { return a >> (b & last); });
  table.add("bfe", SetsNonZero,
            [](Integer a, uint32_t b) { return extractField(a, b & last, b >> 16 & 127); });
  table.add("mul", Plain, [](Word a, Word b) { return a * b; });
  table.add("clz_i32", Plain, [](Word a) { return leadingZeros(a); });
}

uint32_t setCarry(uint64_t exact, bool &scc) {
  scc = exact > UINT32_MAX;
  return exact;
}

uint32_t setOverflow(int64_t exact, bool &scc) {
  scc = !llvm::isInt<32>(exact);
  return exact;
}

template <unsigned Shift> void addShiftAndAdd(Table &table) {
  table.add(fmt::format("lshl{}_add_u32", Shift), Plain, [](uint32_t a, uint32_t b, bool &scc) {
    return setCarry((uint64_t{a} << Shift) + b, scc);
  });
}

void addArithmetic(Table &table) {
  using U = uint32_t;
  using I = int32_t;
  table.suffix = "";
  const auto addSigned = [](I a, I b, bool &scc) { return setOverflow(int64_t{a} + b, scc); };
  table.add("add_i32 add_co_i32", Plain, addSigned);
  table.add("addk_i32 addk_co_i32", Update, addSigned);
  table.add("sub_i32 sub_co_i32", Plain,
            [](I a, I b, bool &scc) { return setOverflow(int64_t{a} - b, scc); });
  table.add("add_u32 add_co_u32", Plain,
            [](U a, U b, bool &scc) { return setCarry(uint64_t{a} + b, scc); });
  table.add("sub_u32 sub_co_u32", Plain,
            [](U a, U b, bool &scc) { return setCarry(uint64_t{a} - b, scc); });
  table.add("addc_u32 add_co_ci_u32", Plain,
            [](U a, U b, bool &scc) { return setCarry(uint64_t{a} + b + scc, scc); });
  table.add("subb_u32 sub_co_ci_u32", Plain,
            [](U a, U b, bool &scc) { return setCarry(uint64_t{a} - b - scc, scc); });
  table.add("add_nc_u64", Plain, [](uint64_t a, uint64_t b) { return a + b; });
  table.add("sub_nc_u64", Plain, [](uint64_t a, uint64_t b) { return a - b; });
  addShiftAndAdd<1>(table);
  addShiftAndAdd<2>(table);
  addShiftAndAdd<3>(table);
  addShiftAndAdd<4>(table);
  table.add("mulk_i32", Update, [](U a, U b) { return a * b; });
  table.add("mul_hi_u32", Plain, [](U a, U b) { return uint64_t{a} * b >> 32; });
  table.add("mul_hi_i32", Plain, [](I a, I b) { return int64_t{a} * b >> 32; });
  table.add("abs_i32", SetsNonZero, [](I a) { return std::abs(int64_t{a}); });
  table.add("absdiff_i32", SetsNonZero,
            [](U a, U b) { return std::abs(int64_t{static_cast<I>(a - b)}); });
  table.add("movk_i32", Plain, [](U a) { return a; });
  table.add("cmovk_i32", Update, [](U old, U a, bool &scc) { return scc ? a : old; });
  table.add("sext_i32_i8", Plain, [](U a) { return llvm::SignExtend32<8>(a); });
  table.add("sext_i32_i16", Plain, [](U a) { return llvm::SignExtend32<16>(a); });
  table.add("flbit_i32 cls_i32", Plain, [](U a) { return leadingSignBits(a); });
  table.add("flbit_i32_i64 cls_i32_i64", Plain,
            [](int64_t a) { return leadingSignBits<uint64_t>(a); });
  table.add("pack_ll_b32_b16", Plain, [](U a, U b) { return (a & 0xffff) | b << 16; });
  table.add("pack_lh_b32_b16", Plain, [](U a, U b) { return (a & 0xffff) | (b & 0xffff0000); });
  table.add("pack_hl_b32_b16", Plain, [](U a, U b) { return a >> 16 | b << 16; });
  table.add("pack_hh_b32_b16", Plain, [](U a, U b) { return a >> 16 | (b & 0xffff0000); });
  table.add("bitreplicate_b64_b32", Plain, [](U a) {
    uint64_t doubled = 0;
    forEachLane(a, [&](unsigned bit) { doubled |= uint64_t{3} << 2 * bit; });
    return doubled;
  });
}

const llvm::StringMap<Operation> &operations() {
  static const llvm::StringMap<Operation> rows = [] {
    Table table;
    addBitwise<uint32_t>(table);
    addBitwise<uint64_t>(table);
    addTyped<uint32_t>(table);
    addTyped<int32_t>(table);
    addTyped<uint64_t>(table);
    addTyped<int64_t>(table);
    addArithmetic(table);
    return std::move(table.rows);
  }();
  return rows;
}

bool bindIndexing(Binding &binding) {
  Syntax &syntax = binding.syntax;
  const StringRef name = syntax.mnemonic;
  if (name == "s_set_gpr_idx_off")
    return binding.bind(Unit::Salu, [](Wave &wave) { wave.indexedOperands = 0; });
  if (name == "s_set_gpr_idx_on") {
    syntax.take("gpr_idx");
    return binding.bind(Unit::Salu, [operands = syntax.immediate >> 8 & 15U,
                                     index = ScalarSource(syntax.operand(0))](Wave &wave) {
      uint32_t &m0 = wave.scalars[sgpr::m0];
      m0 = (m0 & ~0xf0ffU) | operands << 12 | (index(wave) & 0xff);
      wave.indexedOperands = operands;
    });
  }
  const bool indexesSource = name.starts_with("s_movrels_b");
  if (!indexesSource && !name.starts_with("s_movreld_b"))
    return false;
  return binding.bind(
      Unit::Salu, [indexesSource, to = syntax.operand(0), from = syntax.operand(1)](Wave &wave) {
        Operand destination = to;
        Operand source = from;
        Operand &indexed = indexesSource ? source : destination;
        if (uint64_t{wave.scalars[sgpr::m0]} + indexed.index + indexed.count > sgpr::vcc)
          fail("the index {} leads beyond the scalar registers", wave.scalars[sgpr::m0]);
        indexed.index += wave.scalars[sgpr::m0];
        writeScalar(wave, destination,
                    ScalarSource(source, to.count == 2 ? Type::U64 : Type::U32)(wave));
      });
}

} // namespace

bool bindScalarAlu(Binding &binding) {
  const Syntax &syntax = binding.syntax;
  const StringRef name = syntax.mnemonic;
  const auto row = operations().find(name);
  if (row == operations().end())
    return bindIndexing(binding);
  const Operation operation = row->second;
  const Form form = operation.form;

  const Operand destination = form == Compare ? Operand() : syntax.operand(0);
  const bool isWide = name.ends_with("64") && !name.contains("_i32");
  const Operand exec = Operand::scalar(sgpr::exec, isWide ? 2 : 1);
  std::vector<Operand> sources(
      syntax.operands.begin() + (form == Compare || form == Update ? 0 : 1), syntax.operands.end());
  // SOPK: the printed constant is the field, which all but the unsigned comparisons sign-extend.
  if (name.contains("k_") && name.ends_with("i32"))
    sources.back().value = static_cast<uint32_t>(static_cast<int16_t>(syntax.immediate));
  sources.resize(2, form == SaveExec || form == WriteExec ? exec : Operand());

  const uint64_t resultMask = isWide ? UINT64_MAX : UINT32_MAX;
  return binding.bind(Unit::Salu, [=, a = ScalarSource(sources[0], operation.sources[0]),
                                   b = ScalarSource(sources[1], operation.sources[1])](Wave &wave) {
    bool scc = wave.scc();
    const uint64_t second = b(wave);
    const uint64_t result = operation.compute(a(wave), second, scc);
    writeScalar(wave, destination, form == SaveExec ? second : result);
    if (form == SaveExec || form == WriteExec)
      writeScalar(wave, exec, result);
    wave.scalars[sgpr::scc] = form == Plain || form == Update ? scc : (result & resultMask) != 0;
  });
}

} // namespace gfxsim
