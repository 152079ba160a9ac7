#include "backend/llvm_faults/dag/byte_shuffles.h"

#include "backend/llvm_faults/dag/rules.h"

#include <llvm/Support/KnownBits.h>

#include <optional>
#include <random>

namespace backend {
namespace {

using llvm::APInt;
using llvm::SDValue;
namespace ISD = llvm::ISD;

/// LLVM follows a byte through fewer operations than this.
constexpr unsigned deepest = 16;
/// A trial misses a wrong byte once in 256 times, but every other time if the byte should repeat a
/// sign and is a constant instead.
constexpr unsigned trials = 24;

/// Evaluates nodes. One that does more than move bits counts as an input, and gets a random value.
class Trial {
public:
  Trial(const llvm::SelectionDAG &graph, unsigned seed) : graph(graph), random(seed) {}

  APInt valueOf(SDValue value, unsigned depth = 0) {
    if (auto known = values.find(value); known != values.end())
      return known->second;
    std::optional<APInt> bits = depth < deepest ? compute(value, depth + 1) : std::nullopt;
    return values[value] = bits ? *bits : invent(value);
  }

private:
  APInt randomBits(unsigned size) {
    llvm::SmallVector<uint64_t, 2> words(APInt::getNumWords(size));
    for (uint64_t &word : words)
      word = uint64_t(random()) << 40 ^ uint64_t(random()) << 20 ^ random();
    return APInt(size, words);
  }

  APInt invent(SDValue value) {
    APInt bits = randomBits(value.getValueSizeInBits());
    if (!value.getValueType().isScalarInteger())
      return bits;
    llvm::KnownBits known = graph.computeKnownBits(value);
    return (bits & ~known.Zero) | known.One;
  }

  std::optional<APInt> compute(SDValue value, unsigned depth) {
    auto operand = [&](unsigned index) { return valueOf(value.getOperand(index), depth); };
    unsigned size = value.getValueSizeInBits();
    if (value.getOpcode() == ISD::BITCAST)
      return operand(0);
    if (!value.getValueType().isScalarInteger() && value.getOpcode() != ISD::EXTRACT_VECTOR_ELT)
      return std::nullopt;
    switch (value.getOpcode()) {
    case ISD::AND: return operand(0) & operand(1);
    case ISD::OR: return operand(0) | operand(1);
    case ISD::BSWAP: return operand(0).byteSwap();
    case ISD::TRUNCATE:
    case ISD::ZERO_EXTEND: return operand(0).zextOrTrunc(size);
    case ISD::SIGN_EXTEND: return operand(0).sext(size);
    case ISD::ANY_EXTEND: return widened(operand(0), size);
    case ISD::SIGN_EXTEND_INREG:
      return operand(0)
          .trunc(llvm::cast<llvm::VTSDNode>(value.getOperand(1))->getVT().getSizeInBits())
          .sext(size);
    default: break;
    }
    // The rest need a constant for their last operand.
    if (value.getNumOperands() < 2 || !llvm::isa<llvm::ConstantSDNode>(value->ops().back()))
      return std::nullopt;
    uint64_t last = value.getConstantOperandAPInt(value.getNumOperands() - 1).getLimitedValue();
    switch (value.getOpcode()) {
    case ISD::SHL: return operand(0).shl(last % size);
    case ISD::SRL: return operand(0).lshr(last % size);
    case ISD::SRA: return operand(0).ashr(last % size);
    case ISD::FSHR: return operand(0).concat(operand(1)).extractBits(size, last % size);
    case ISD::EXTRACT_VECTOR_ELT: {
      unsigned element = value.getOperand(0).getScalarValueSizeInBits();
      return widened(operand(0).rotr(last * element).trunc(element), size);
    }
    default: break;
    }
    if (isTargetNode(*value.getNode(), "PERM", graph))
      return permuted(operand(0).concat(operand(1)).getZExtValue(), last);
    return std::nullopt;
  }

  APInt widened(const APInt &bits, unsigned size) {
    APInt result = randomBits(size);
    result.insertBits(bits, 0);
    return result;
  }

  /// As v_perm_b32: selectors 8 to 11 repeat the sign of a half, 12 gives zeros and the rest ones.
  static APInt permuted(uint64_t bytes, uint32_t selectors) {
    uint32_t result = 0;
    for (unsigned shift = 0; shift < 32; shift += 8) {
      uint8_t selector = selectors >> shift;
      bool isFull = selector < 12 ? bytes >> (selector % 4 * 16 + 15) & 1 : selector > 12;
      result |= uint32_t(selector < 8 ? bytes >> 8 * selector & 255 : isFull * 255) << shift;
    }
    return APInt(32, result);
  }

  const llvm::SelectionDAG &graph;
  std::minstd_rand random;
  llvm::SmallDenseMap<SDValue, APInt, 32> values;
};

} // namespace

bool haveSameBytes(SDValue first, SDValue second, const llvm::SelectionDAG &graph) {
  return llvm::all_of(llvm::seq(1U, trials + 1), [&](unsigned seed) {
    Trial trial(graph, seed * 0x9e3779b9);
    APInt expected = trial.valueOf(first);
    return trial.valueOf(second) == expected;
  });
}

} // namespace backend
