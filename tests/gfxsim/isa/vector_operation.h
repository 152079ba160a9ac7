// The table of VALU operations. A row is the operation's names and a lambda for one lane:
//
//   table.add("add_f32", [](float a, float b) { return a + b; });
//
// The lambda's signature says how the operands are read and written. Everything that an encoding
// adds (constants, neg and abs, halves, SDWA, DPP, packing, clamp, the MODE register) is applied
// around it by vector_plan.cpp, so a row holds only what is particular to the operation.

#pragma once

#include "tests/gfxsim/isa/float_formats.h"
#include "tests/gfxsim/isa/syntax.h"
#include "tests/gfxsim/machine/wave.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>

namespace gfxsim {

/// An f16. It is computed as a double, in which sums and products are exact, and rounded once.
struct Half {
  double value;
  Half(double value) : value(value) {}
  operator double() const { return value; }
};

/// The bits of an operand that a row takes apart itself, with the type of its constants.
template <Type OperandType> struct Raw {
  uint32_t bits;
};

/// A result that wraps to `Integer`, or saturates if the instruction has `clamp`.
template <typename Integer> struct Exact {
  int64_t value;
};

/// A result and a bit of a lane mask, such as a carry.
template <typename T> struct Flagged {
  T value;
  bool flag;
};

/// A row that needs more than its operands takes one of these two as its last parameter.
struct LaneId {
  unsigned index;
};
struct Environment {
  Mode mode;
  Rounding rounding;
  bool clamp;
  bool hasFnuzFloat8;
  /// The truth table of v_bitop3, or which sources of a mixed-sign dot product are signed.
  uint8_t control;
};

constexpr unsigned maxSources = 4;

/// The operands and results of one operation, for the lanes from `begin` to `end`.
struct LaneData {
  alignas(32) Lanes resultLow;
  Lanes resultHigh;
  Lanes resultFlag;
  std::array<const uint32_t *, maxSources> low;
  std::array<const uint32_t *, maxSources> high;
  unsigned begin;
  unsigned end;
  Environment environment;
};

struct VectorOperation {
  enum Trait : uint8_t {
    Ordinary = 0,
    /// Runs in the transcendental unit, which always rounds to nearest.
    Transcendental = 1,
    FlushesAlways = 2,
    KeepsInputDenormals = 4,
  };

  void (*compute)(LaneData &);
  uint8_t sourceCount = 0;
  std::array<Type, maxSources> sources{};
  /// `Mask` for a comparison, whose only result is the flag.
  Type result;
  bool hasFlag;
  uint8_t traits;
};

namespace lane_types {

/// For each type that a row may use: its operand type, and how it is read or written.
template <typename T> struct Traits {
  static constexpr Type type = std::is_same_v<T, float>    ? Type::F32
                               : std::is_same_v<T, double> ? Type::F64
                               : std::is_same_v<T, bool>   ? Type::Mask
                               : sizeof(T) == 2            ? Type::U16
                               : sizeof(T) == 4            ? Type::U32
                               : std::is_signed_v<T>       ? Type::I64
                                                           : Type::U64;
  static T read(uint64_t bits) {
    if constexpr (type == Type::F32)
      return std::bit_cast<float>(static_cast<uint32_t>(bits));
    else if constexpr (type == Type::F64)
      return std::bit_cast<double>(bits);
    else
      return static_cast<T>(bits);
  }
  static auto write(T value, const Environment &) {
    using Bits = std::conditional_t<sizeof(T) == 8, uint64_t,
                                    std::conditional_t<sizeof(T) == 4, uint32_t, uint16_t>>;
    return std::bit_cast<Bits>(value);
  }
};

template <> struct Traits<Half> {
  static constexpr Type type = Type::F16;
  static Half read(uint64_t bits) { return decodeHalf(bits); }
  static uint16_t write(Half value, const Environment &environment) {
    return encodeHalf(value, environment.rounding, environment.mode.saturatesOverflow());
  }
};

template <Type OperandType> struct Traits<Raw<OperandType>> {
  static constexpr Type type = OperandType;
  static Raw<OperandType> read(uint32_t bits) { return {bits}; }
};

template <typename Integer> struct Traits<Exact<Integer>> {
  static constexpr Type type = Traits<Integer>::type;
  static std::make_unsigned_t<Integer> write(Exact<Integer> exact, const Environment &environment) {
    using Limits = std::numeric_limits<Integer>;
    return environment.clamp ? std::clamp<int64_t>(exact.value, Limits::min(), Limits::max())
                             : exact.value;
  }
};

template <typename T> struct Traits<Flagged<T>> : Traits<T> {};

template <typename T> constexpr bool isFlagged = false;
template <typename T> constexpr bool isFlagged<Flagged<T>> = true;
template <typename T>
constexpr bool isOperand = !std::is_same_v<T, LaneId> && !std::is_same_v<T, Environment>;

template <typename T>
T read(const uint32_t *low, const uint32_t *high, size_t lane, const Environment &environment) {
  if constexpr (std::is_same_v<T, LaneId>)
    return {static_cast<unsigned>(lane)};
  else if constexpr (std::is_same_v<T, Environment>)
    return environment;
  else if constexpr (bitsOf(Traits<T>::type) == 64)
    return Traits<T>::read(low[lane] | uint64_t{high[lane]} << 32);
  else
    return Traits<T>::read(low[lane]);
}

template <typename T>
void write(T value, LaneData &data, size_t lane, const Environment &environment) {
  if constexpr (std::is_same_v<T, bool>) {
    data.resultFlag[lane] = value;
  } else if constexpr (isFlagged<T>) {
    write(value.value, data, lane, environment);
    data.resultFlag[lane] = value.flag;
  } else {
    const auto bits = Traits<T>::write(value, environment);
    data.resultLow[lane] = static_cast<uint32_t>(bits);
    if constexpr (sizeof bits == 8)
      data.resultHigh[lane] = bits >> 32;
  }
}

template <typename Lambda, typename... Parameters, size_t... Position>
void computeLanes(LaneData &__restrict data, std::index_sequence<Position...>) {
  const Environment environment = data.environment;
  const auto low = data.low;
  const auto high = data.high;
  // Groups of a fixed size become a few SIMD instructions, with no remainder loop.
  for (size_t group = data.begin, end = data.end; group < end; group += 8)
#pragma clang loop vectorize(assume_safety)
    for (size_t lane = 0; lane < 8; ++lane)
      write(Lambda()(read<Parameters>(low[Position], high[Position], group + lane, environment)...),
            data, group + lane, environment);
}

template <typename Lambda, typename Result, typename... Parameters>
constexpr VectorOperation describe(Result (Lambda::*)(Parameters...) const) {
  return {.compute =
              [](LaneData &data) {
                computeLanes<Lambda, Parameters...>(data, std::index_sequence_for<Parameters...>());
              },
          .sourceCount = (0 + ... + isOperand<Parameters>),
          .sources = {Traits<Parameters>::type...},
          .result = Traits<Result>::type,
          .hasFlag = isFlagged<Result> || std::is_same_v<Result, bool>};
}

} // namespace lane_types

class VectorTable {
public:
  /// `names` lists the spellings of all generations, without `v_`. A # stands for `suffix`.
  template <typename Lambda> void add(llvm::StringRef names, Lambda, unsigned traits = 0) {
    static constexpr VectorOperation operation = lane_types::describe(&Lambda::operator());
    insert(names, operation, traits);
  }

  static const VectorOperation *find(llvm::StringRef name);

  std::string suffix;

private:
  void insert(llvm::StringRef names, const VectorOperation &operation, unsigned traits);

  llvm::StringMap<VectorOperation> rows;
};

void addIntegerOperations(VectorTable &table);
void addFloatOperations(VectorTable &table);
void addDivisionSteps(VectorTable &table);
void addComparisons(VectorTable &table);
void addConversions(VectorTable &table);
void addDotProducts(VectorTable &table);

} // namespace gfxsim
