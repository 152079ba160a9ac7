// Some of LLVM 22's patterns for AMD match more than their instruction computes. We break each up
// just before selection.
#include "backend/llvm_faults/dag/patterns.h"

#include "backend/llvm_faults/dag/rules.h"

#include <llvm/CodeGen/SDPatternMatch.h>

#include <array>

namespace backend {
namespace {

using llvm::MVT;
using llvm::SDNode;
using llvm::SDValue;
using llvm::SelectionDAG;
using namespace llvm::SDPatternMatch;
namespace ISD = llvm::ISD;

bool buildsPair(const SDNode &node) {
  return node.getOpcode() == ISD::BUILD_VECTOR && node.getNumOperands() == 2;
}

// +0 - x would go into its user as the modifier -x, which is -0 for x = +0.
SDValue copyZeroMinuend(SDNode &node, SelectionDAG &graph) {
  bool isFromZero = node.getOpcode() == ISD::FSUB && llvm::isNullFPConstant(node.getOperand(0));
  return isFromZero ? withOperandCopied(node, 0, graph) : SDValue();
}

/// 1 for a float's maximum, -1 for its minimum, and else 0.
int directionOf(const SDNode &node) {
  switch (node.getOpcode()) {
  case ISD::FMAXNUM:
  case ISD::FMAXNUM_IEEE: return 1;
  case ISD::FMINNUM:
  case ISD::FMINNUM_IEEE: return -1;
  default: return 0;
  }
}

// max(min(a, b), min(max(a, b), c)) would become v_med3, which differs if a is NaN.
SDValue copyPartOfMedian(SDNode &node, SelectionDAG &graph) {
  int direction = directionOf(node);
  auto opposes = [&](SDValue inner) { return directionOf(*inner.getNode()) == -direction; };
  auto agrees = [&](SDValue inner) { return directionOf(*inner.getNode()) == direction; };
  bool mayMatch = direction && llvm::all_of(node.op_values(), opposes) &&
                  llvm::any_of(node.op_values(), [&](SDValue inner) {
                    return llvm::any_of(inner->op_values(), agrees);
                  });
  return mayMatch ? withOperandCopied(node, 0, graph) : SDValue();
}

bool mayHoldXor(SDValue logic, unsigned depth = 0) {
  if (logic.getOpcode() != ISD::AND && logic.getOpcode() != ISD::OR)
    return logic.getOpcode() == ISD::XOR;
  return depth == SelectionDAG::MaxRecursionDepth ||
         llvm::any_of(logic->op_values(),
                      [&](SDValue each) { return mayHoldXor(each, depth + 1); });
}

// A branch on a ballot would test its predicate's mask. But a uniform predicate has bits for
// inactive lanes too, and an xor may leave only those.
SDValue copyExclusiveVote(SDNode &node, SelectionDAG &graph) {
  bool mayMatch = node.getNumOperands() == 3 && ISD::isExtOpcode(node.getOperand(0).getOpcode()) &&
                  mayHoldXor(node.getOperand(0).getOperand(0)) &&
                  isTargetNode(node, "SETCC", graph);
  return mayMatch ? withOperandCopied(node, 0, graph) : SDValue();
}

// The address {v[0] | offset, v[1]} would get the first operand of v for its base, as if v were
// always a cast of 64 bits.
SDValue copyLowWordOfAddress(SDNode &node, SelectionDAG &graph) {
  SDValue words;
  bool mayMatch =
      buildsPair(node) && sd_match(node.getOperand(1), m_ExtractElt(m_Value(words), m_One())) &&
      sd_match(node.getOperand(0), m_Or(m_ExtractElt(m_Specific(words), m_Zero()), m_ConstInt())) &&
      (words.getOpcode() != ISD::BITCAST || words.getValueSizeInBits() != 64);
  return mayMatch ? withOperandCopied(node, 0, graph) : SDValue();
}

// Two shifted and saturated bytes would become v_ashr_pk, whose 16 bits LLVM takes for all 32.
SDValue copySaturatedShift(SDNode &node, SelectionDAG &graph) {
  bool mayMatch = node.getNumOperands() == 3 && node.getOperand(0).getOpcode() == ISD::SRA &&
                  isTargetNode(node, "SMED3", graph);
  return mayMatch ? withOperandCopied(node, 0, graph) : SDValue();
}

// A packed instruction can negate an element, or take the upper one. LLVM would use those modifiers
// for a negation in another format, and for a shift by 16 where the elements have 32 bits.
SDValue copyForeignElement(SDNode &node, SelectionDAG &graph) {
  if (!buildsPair(node))
    return {};
  llvm::EVT type = node.getValueType(0).getScalarType();
  for (unsigned index : {0, 1}) {
    SDValue element = llvm::peekThroughBitcasts(node.getOperand(index));
    if (element.getOpcode() == ISD::FNEG && element.getValueType() == type)
      element = llvm::peekThroughBitcasts(element.getOperand(0));
    if (element.getOpcode() == ISD::FNEG ||
        (type.getSizeInBits() == 32 &&
         sd_match(element, m_Trunc(m_Srl(m_Value(), m_SpecificInt(16))))))
      return withOperandCopied(node, index, graph);
  }
  return {};
}

bool buildsPairOfHalves(const SDNode &node) {
  return buildsPair(node) && node.getValueType(0).getScalarSizeInBits() == 16;
}

// A pair of halves of which one is -0 would become a mask, which gives +0.
SDValue copyNegativeZeroHalf(SDNode &node, SelectionDAG &graph) {
  if (buildsPairOfHalves(node))
    for (unsigned index : {0, 1})
      if (auto *half = llvm::dyn_cast<llvm::ConstantFPSDNode>(node.getOperand(index));
          half && half->getValueAPF().isNegZero() &&
          !llvm::isa<llvm::ConstantFPSDNode>(node.getOperand(1 - index)))
        return withOperandCopied(node, index, graph);
  return {};
}

// A half that goes into a pair would be loaded straight into it. If it has other users, the first
// load stays for them, and is no longer held before later stores.
SDValue copySharedHalfLoad(SDNode &node, SelectionDAG &graph) {
  if (buildsPairOfHalves(node))
    for (unsigned index : {0, 1})
      if (SDValue half = node.getOperand(index); half.getOpcode() == ISD::BITCAST &&
                                                 half.getOperand(0).getOpcode() == ISD::LOAD &&
                                                 !half.getOperand(0).hasOneUse())
        return withOperandCopied(node, index, graph);
  return {};
}

// On Instinct, LLVM takes these f16 results to come with a cleared upper half. But their
// instructions keep it, or a clamp is later merged into one that does.
SDValue copyUncleanHalf(SDNode &node, SelectionDAG &graph) {
  SDValue half;
  bool mayMatch = sd_match(&node, m_ZExt(m_BitCast(m_Value(half)))) &&
                  llvm::any_of(std::array{"CLAMP", "FMAX3", "FMED3", "FMIN3"}, [&](auto name) {
                    return isTargetNode(*half.getNode(), name, graph);
                  });
  return mayMatch ? withOperandCopied(node, 0, graph) : SDValue();
}

// An f32 product and its conversion to 16 bits would become v_fma_mixlo, which rounds once where
// PTX rounds twice, and turns -0 into +0.
SDValue copyNarrowedProduct(SDNode &node, SelectionDAG &graph) {
  if (node.getOpcode() != ISD::FP_ROUND || node.getValueType(0).getScalarSizeInBits() != 16)
    return {};
  unsigned source = node.getOperand(0).getOpcode();
  bool isProduct = source == ISD::FMUL || source == ISD::FMA || source == ISD::FMAD;
  return isProduct ? withOperandCopied(node, 0, graph) : SDValue();
}

// The negation of an f32 pair would become an addition, which may flush or quiet it. Arithmetic
// takes it as a modifier.
SDValue unrollNegation(SDNode &node, SelectionDAG &graph) {
  auto isArithmetic = [](const SDNode *user) {
    return llvm::is_contained({ISD::FADD, ISD::FMUL, ISD::FMA},
                              static_cast<ISD::NodeType>(user->getOpcode()));
  };
  bool becomesAddition = node.getOpcode() == ISD::FNEG && node.getValueType(0) == MVT::v2f32 &&
                         node.isDivergent() && !llvm::all_of(node.users(), isArithmetic);
  return becomesAddition ? graph.UnrollVectorOp(&node) : SDValue();
}

} // namespace

const DagRule hideZeroMinuend{.rewrites = copyZeroMinuend};
const DagRule hideFloatMedians{.rewrites = copyPartOfMedian};
const DagRule hideExclusiveVotes{.rewrites = copyExclusiveVote};
const DagRule hideSplitAddresses{.rewrites = copyLowWordOfAddress};
const DagRule hideForeignModifiers{.rewrites = copyForeignElement};
const DagRule hideNegativeZeroHalves{.rewrites = copyNegativeZeroHalf};
const DagRule hideSharedHalfLoads{.rewrites = copySharedHalfLoad};
const DagRule hideUncleanHalves{.rewrites = copyUncleanHalf};
const DagRule hideNarrowedProducts{.rewrites = copyNarrowedProduct};
const DagRule hideSaturatedShifts{.rewrites = copySaturatedShift};
const DagRule negatePairsByElement{.rewrites = unrollNegation};

} // namespace backend
