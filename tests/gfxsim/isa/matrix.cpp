// MFMA and WMMA. The mnemonic gives types and shape; binding turns them into a list of places for
// each operand, and executing gathers the matrices as doubles, multiplies and scatters.
//
// The manuals leave the inner rounding open for inputs narrower than f32. Here their sum is rounded
// once; f32 and f64 inputs form a chain of fused multiply-adds.

#include "tests/gfxsim/isa/families.h"
#include "tests/gfxsim/isa/float_formats.h"
#include "tests/gfxsim/isa/matrix_layout.h"
#include "tests/gfxsim/machine/error.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/Support/MathExtras.h>
#include <llvm/Support/Regex.h>

#include <algorithm>

using llvm::StringRef;

namespace gfxsim {
namespace {

enum class Element : uint8_t { F64, F32, Xf32, F16, Bf16, Fp8, Bf8, Signed, Unsigned };

struct Format {
  StringRef name;
  Element element;
  unsigned bits;
};

Format formatNamed(StringRef name) {
  static constexpr Format formats[] = {
      {"f64", Element::F64, 64},     {"f32", Element::F32, 32},     {"xf32", Element::Xf32, 32},
      {"f16", Element::F16, 16},     {"bf16", Element::Bf16, 16},   {"fp8", Element::Fp8, 8},
      {"bf8", Element::Bf8, 8},      {"i32", Element::Signed, 32},  {"i8", Element::Signed, 8},
      {"iu8", Element::Unsigned, 8}, {"iu4", Element::Unsigned, 4},
  };
  const auto *format = std::ranges::find(formats, name, &Format::name);
  if (format == std::end(formats))
    fail("unknown instruction: the matrix format '{}' is not simulated", name.str());
  return *format;
}

struct Place {
  uint8_t lane;
  uint8_t word;
  uint8_t shift;
};

struct Matrix {
  Operand operand;
  Format format;
  /// By block, then row, then column.
  std::vector<Place> places;
  /// `abs` and `neg`, as masks for each register.
  uint32_t cleared = 0;
  uint32_t flipped = 0;

  void add(MatrixPlace place) {
    const unsigned bit = place.element * format.bits;
    places.push_back({static_cast<uint8_t>(place.lane), static_cast<uint8_t>(bit / 32),
                      static_cast<uint8_t>(bit % 32)});
  }
};

struct MatrixInstruction {
  MatrixShape shape;
  Matrix a, b, c, d;
  bool clamp = false;
  bool isWmma = false;
  /// CDNA 2 flushes the denormals of instructions on f16 and bf16.
  bool flushes = false;
};

constexpr size_t maxElements = 2048;
using Values = std::array<double, maxElements>;

template <typename Decode>
void gatherWith(const Wave &wave, const Matrix &matrix, Values &values, Decode decode) {
  const Lanes *registers = &wave.vectors[matrix.operand.index];
  double *value = values.data();
  for (const Place place : matrix.places) {
    const uint32_t word = registers[place.word][place.lane];
    *value++ = decode(((word & ~matrix.cleared) ^ matrix.flipped) >> place.shift, place);
  }
}

const std::array<float, 256> &float8Values(Float8Format format) {
  static const auto tables = [] {
    std::array<std::array<float, 256>, 4> all;
    for (unsigned table = 0; table < 4; ++table)
      for (unsigned bits = 0; bits < 256; ++bits)
        all[table][bits] = decodeFloat8(bits, {table % 2 != 0, table / 2 != 0});
    return all;
  }();
  return tables[(format.isE5m2 ? 1 : 0) + (format.isFnuz ? 2 : 0)];
}

double constantAccumulator(const Matrix &matrix) {
  const Operand &operand = matrix.operand;
  if (operand.isScalar())
    fail("unknown instruction: a matrix in scalar registers");
  switch (matrix.format.element) {
  case Element::F64: return std::bit_cast<double>(operand.constantAs(Type::F64));
  case Element::F16: return decodeHalf(operand.constantAs(Type::F16));
  case Element::Bf16: return decodeBfloat(operand.constantAs(Type::Bf16));
  case Element::Signed: return static_cast<int32_t>(operand.constantAs(Type::U32));
  default: return std::bit_cast<float>(static_cast<uint32_t>(operand.constantAs(Type::F32)));
  }
}

void gather(const Wave &wave, const Matrix &matrix, bool flushes, Values &values) {
  if (!matrix.operand.isVector()) {
    std::fill_n(values.begin(), matrix.places.size(), constantAccumulator(matrix));
    return;
  }
  const auto with = [&](auto decode) {
    gatherWith(wave, matrix, values, [&](uint32_t bits, Place) { return decode(bits); });
  };
  const auto single = [flushes](uint32_t bits) {
    const auto value = std::bit_cast<float>(bits);
    return flushes ? flushDenormal(value) : value;
  };
  const unsigned width = matrix.format.bits;
  switch (matrix.format.element) {
  case Element::F64:
    return gatherWith(wave, matrix, values, [&](uint32_t low, Place place) {
      const uint64_t high = wave.vectors[matrix.operand.index + place.word + 1][place.lane];
      return std::bit_cast<double>(high << 32 | low);
    });
  case Element::F32: return with(single);
  case Element::Xf32: return with([&](uint32_t bits) { return single(bits & 0xffffe000); });
  case Element::Bf16: return with([&](uint32_t bits) { return single(bits << 16); });
  case Element::F16:
    return with([&](uint16_t bits) { return decodeHalf(flushes ? flushHalf(bits) : bits); });
  case Element::Fp8:
  case Element::Bf8:
    return with([&table = float8Values({matrix.format.element == Element::Bf8,
                                        wave.machine.target.hasFnuzFloat8()})](uint8_t bits) {
      return table[bits];
    });
  case Element::Signed: return with([&](uint32_t bits) { return llvm::SignExtend32(bits, width); });
  case Element::Unsigned: return with([&](uint32_t bits) { return bits & ((1U << width) - 1); });
  }
}

/// `Step` is the type to which each multiply-add rounds.
template <typename Step, size_t Size>
void multiply(const MatrixShape &shape, const Values &a, const Values &b, Values &sums) {
  for (size_t row = 0; row < shape.blocks * Size; ++row) {
    std::array<Step, Size> sum;
    std::copy_n(&sums[row * Size], Size, sum.begin());
    for (size_t k = 0; k < shape.depth; ++k) {
      const auto factor = static_cast<Step>(a[row * shape.depth + k]);
      const double *line = &b[(row / Size * shape.depth + k) * Size];
      for (size_t column = 0; column < Size; ++column)
        sum[column] = std::fma(factor, static_cast<Step>(line[column]), sum[column]);
    }
    std::copy_n(sum.begin(), Size, &sums[row * Size]);
  }
}

template <typename Step> auto *multiplierFor(unsigned size) {
  return size == 4 ? multiply<Step, 4> : size == 16 ? multiply<Step, 16> : multiply<Step, 32>;
}

uint64_t encode(const MatrixInstruction &instruction, double sum) {
  switch (instruction.d.format.element) {
  case Element::F64: return std::bit_cast<uint64_t>(sum);
  case Element::F16: return encodeHalf(sum);
  case Element::Bf16: return encodeBfloat(sum);
  case Element::Signed:
    return static_cast<int64_t>(instruction.clamp ? std::clamp<double>(sum, INT32_MIN, INT32_MAX)
                                                  : sum);
  default:
    const auto rounded = static_cast<float>(sum);
    return std::bit_cast<uint32_t>(instruction.flushes ? flushDenormal(rounded) : rounded);
  }
}

void scatter(Wave &wave, const MatrixInstruction &instruction, const Values &sums) {
  const Matrix &d = instruction.d;
  Lanes *registers = &wave.vectors[d.operand.index];
  const uint32_t mask = d.format.bits == 16 ? 0xffff : UINT32_MAX;
  for (size_t at = 0; at < d.places.size(); ++at) {
    const Place place = d.places[at];
    const uint64_t bits = encode(instruction, sums[at]);
    uint32_t &word = registers[place.word][place.lane];
    word = (word & ~(mask << place.shift)) | static_cast<uint32_t>(bits) << place.shift;
    if (d.format.bits == 64)
      registers[place.word + 1][place.lane] = bits >> 32;
  }
}

void checkReplicated(const Wave &wave, const Operand &operand, char name) {
  for (unsigned word = 0; word < operand.count; ++word) {
    const Lanes &lanes = wave.vectors[operand.index + word];
    if (!std::equal(lanes.begin() + 16, lanes.begin() + wave.laneCount, lanes.begin()))
      fail("WMMA on RDNA 3 needs the same {} in every group of 16 lanes", name);
  }
}

// MFMA uses all lanes whatever EXEC says.
void execute(const MatrixInstruction &instruction, Wave &wave) {
  const MatrixShape &shape = instruction.shape;
  if (instruction.isWmma && wave.exec() != wave.allLanes())
    fail("WMMA needs all lanes, but EXEC is {:#x}", wave.exec());
  if (shape.architecture == Architecture::Rdna3) {
    checkReplicated(wave, instruction.a.operand, 'A');
    checkReplicated(wave, instruction.b.operand, 'B');
  }
  Values a;
  Values b;
  Values sums;
  const bool hasSingles = instruction.a.format.element == Element::F32;
  const bool flushesFactors = hasSingles ? wave.mode.flushesInputs(false) : instruction.flushes;
  gather(wave, instruction.a, flushesFactors, a);
  gather(wave, instruction.b, flushesFactors, b);
  gather(wave, instruction.c, instruction.flushes, sums);
  if (hasSingles)
    multiplierFor<float>(shape.size)(shape, a, b, sums);
  else
    multiplierFor<double>(shape.size)(shape, a, b, sums);
  scatter(wave, instruction, sums);
  wave.machine.counters.matrixMacs += shape.blocks * shape.size * shape.size * shape.depth;
}

void takeWmmaModifiers(Syntax &syntax, MatrixInstruction &instruction) {
  instruction.clamp = syntax.takeFlag("clamp");
  const unsigned low = syntax.takeBits("neg_lo");
  const unsigned high = syntax.takeBits("neg_hi");
  for (const auto &[matrix, bit] : {std::pair(&instruction.a, 1U), std::pair(&instruction.b, 2U)}) {
    if (matrix->format.element != Element::Unsigned)
      matrix->flipped = ((low & bit) != 0 ? 1U << 15 : 0) | ((high & bit) != 0 ? 1U << 31 : 0);
    else if ((low & bit) != 0)
      matrix->format.element = Element::Signed;
  }
  Matrix &c = instruction.c;
  const uint32_t signs = c.format.bits == 16 ? 0x80008000 : 0x80000000;
  c.flipped = (low & 4) != 0 ? signs : 0;
  c.cleared = (high & 4) != 0 ? signs : 0;
}

void layOut(Syntax &syntax, MatrixInstruction &instruction) {
  const MatrixShape &shape = instruction.shape;
  // MFMA can give a group of blocks the A of one of them. RDNA 3 can use the upper halves.
  const unsigned group = (1U << syntax.takeNumber("cbsz").value_or(0)) - 1;
  const unsigned broadcast = syntax.takeNumber("abid").value_or(0) & group;
  const unsigned half = instruction.d.format.bits == 16 ? syntax.takeBits("op_sel") >> 2 & 1 : 0;
  for (unsigned block = 0; block < shape.blocks; ++block) {
    const unsigned blockOfA = ((block & ~group) | broadcast) % shape.blocks;
    for (unsigned row = 0; row < shape.size; ++row)
      for (unsigned k = 0; k < shape.depth; ++k)
        instruction.a.add(placeOfInput(shape, instruction.a.format.bits, blockOfA, row, k));
    for (unsigned k = 0; k < shape.depth; ++k)
      for (unsigned column = 0; column < shape.size; ++column)
        instruction.b.add(placeOfInput(shape, instruction.b.format.bits, block, column, k));
    for (unsigned row = 0; row < shape.size; ++row)
      for (unsigned column = 0; column < shape.size; ++column) {
        MatrixPlace place =
            placeOfAccumulator(shape, instruction.d.format.bits, block, row, column);
        place.element += half;
        instruction.d.add(place);
      }
  }
  instruction.c.places = instruction.d.places;
}

/// A lower bound for the MFMA instructions of this size.
unsigned fewestPasses(const MatrixShape &shape) {
  return shape.size == 4 ? 2 : shape.size / (shape.architecture == Architecture::Cdna2 ? 2 : 4);
}

/// In CDNA 4's f8f6f4 instructions, cbsz and blgp name the formats of A and B.
Format takeSelectedFormat(Syntax &syntax, StringRef modifier) {
  constexpr StringRef names[] = {"fp8", "bf8", "fp6", "bf6", "fp4", "5", "6", "7"};
  return formatNamed(names[syntax.takeNumber(modifier).value_or(0)]);
}

} // namespace

bool bindMatrix(Binding &binding) {
  Syntax &syntax = binding.syntax;
  const StringRef name = syntax.mnemonic;
  MatrixInstruction instruction;
  instruction.isWmma = name.starts_with("v_wmma_");
  static const llvm::Regex pattern("^v_[a-z]+_([a-z]+[0-9]+)_([0-9]+)x[0-9]+x([0-9]+)"
                                   "(_[0-9]+b)?_?([a-z][a-z0-9]+)(_([bf][fp]8))?(_1k)?$");
  llvm::SmallVector<StringRef, 9> parts;
  if ((!instruction.isWmma && !name.starts_with("v_mfma_")) || !pattern.match(name, &parts))
    return false;

  const bool selectsFormats = parts[5] == "f8f6f4";
  instruction.d = {syntax.operand(0), formatNamed(parts[1])};
  instruction.a = {syntax.operand(1),
                   selectsFormats ? takeSelectedFormat(syntax, "cbsz") : formatNamed(parts[5])};
  instruction.b = {syntax.operand(2), selectsFormats
                                          ? takeSelectedFormat(syntax, "blgp")
                                          : formatNamed(parts[7].empty() ? parts[5] : parts[7])};
  instruction.c = {syntax.operand(3), instruction.d.format};
  if (!instruction.a.operand.isVector() || !instruction.b.operand.isVector())
    fail("unknown instruction: a factor that is not in vector registers");
  instruction.flushes = binding.target.is(Architecture::Cdna2) && instruction.a.format.bits == 16;

  MatrixShape &shape = instruction.shape;
  shape = {binding.target.architecture, binding.laneCount, 0, 0, 1};
  parts[2].getAsInteger(10, shape.size);
  parts[3].getAsInteger(10, shape.depth);
  if (instruction.isWmma)
    takeWmmaModifiers(syntax, instruction);
  else
    shape.blocks = instruction.d.operand.count * maxLanes * 32 /
                   (shape.size * shape.size * instruction.d.format.bits);
  layOut(syntax, instruction);

  HazardTraits &hazard = binding.instruction.hazard;
  hazard.kind = HazardTraits::Kind::Matrix;
  hazard.matrixName = name;
  hazard.sourceDelay = 2;
  hazard.resultDelay = fewestPasses(shape) + 2;
  hazard.result = instruction.d.operand.registers();
  hazard.sources = {instruction.a.operand.registers(), instruction.b.operand.registers(),
                    instruction.c.operand.registers()};
  return binding.bind(Unit::Matrix, [instruction = std::move(instruction)](Wave &wave) {
    execute(instruction, wave);
  });
}

} // namespace gfxsim
