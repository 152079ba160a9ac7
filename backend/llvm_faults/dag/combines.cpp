// Some of LLVM 22's DAG combines for AMD give wrong results. They have no switch, and LLVM makes
// their patterns itself out of other code, so no choice of IR is safe from them.
#include "backend/llvm_faults/dag/combines.h"

#include "backend/llvm_faults/dag/byte_shuffles.h"
#include "backend/llvm_faults/dag/rules.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>

namespace backend {

using llvm::SDNode;
using llvm::SDValue;
using llvm::SelectionDAG;
namespace ISD = llvm::ISD;

namespace {

bool isFloatZero(SDValue value) {
  auto *constant = llvm::dyn_cast<llvm::ConstantFPSDNode>(value);
  return constant && constant->isZero();
}

// LLVM's dot4 matcher, in performAddCombine, makes one v_dot4 of a chain over the bytes of two
// words:
//
//     a0 * b0 + a1 * b1 + a2 * b2 + a3 * b3 + c
//
// It does not check that each link of the chain is an addition, nor whether each byte was extended
// with zeros or with its sign.
bool becomesDotProduct(SDNode &node, SDValue value, const SelectionDAG &) {
  if (value.getOpcode() == ISD::TRUNCATE || ISD::isExtOpcode(value.getOpcode()))
    value = value.getOperand(0);
  return node.getOpcode() == ISD::ADD && value.getOpcode() == ISD::INTRINSIC_WO_CHAIN &&
         llvm::is_contained(
             {llvm::Intrinsic::amdgcn_sdot4, llvm::Intrinsic::amdgcn_udot4},
             static_cast<llvm::Intrinsic::AMDGCNIntrinsics>(value.getConstantOperandVal(0)));
}

// (a + b) + 0 + carry would become a + b + carry, which has another carry out.
bool hasUsedCarry(const SDNode &node, const SelectionDAG &) {
  return (node.getOpcode() == ISD::UADDO_CARRY || node.getOpcode() == ISD::USUBO_CARRY) &&
         node.hasAnyUseOfValue(1);
}

// Where an `or` of shifts and masks has bytes that repeat a sign, v_perm_b32 may get other bytes.
bool changesBytes(SDNode &node, SDValue replacement, const SelectionDAG &graph) {
  return node.getOpcode() == ISD::OR && node.getValueType(0) == llvm::MVT::i32 &&
         !haveSameBytes({&node, 0}, replacement, graph);
}

// {v[i], 0} | {0, v[j]} would become v for any two indices, and for a vector of any length.
bool dropsSwap(SDNode &node, SDValue replacement, const SelectionDAG &) {
  if (node.getOpcode() != ISD::OR || node.getOperand(0).getOpcode() != ISD::BUILD_VECTOR)
    return false;
  SDValue first = node.getOperand(0).getOperand(0);
  return first.getOpcode() == ISD::EXTRACT_VECTOR_ELT && first.getOperand(0) == replacement &&
         (replacement.getValueType() != node.getValueType(0) ||
          !llvm::isNullConstant(first.getOperand(1)));
}

// `x ? clz(x) : -1` of 8 or 16 bits would count the leading zeros of 32.
bool becomesWideCount(SDNode &node, SDValue replacement, const SelectionDAG &graph) {
  return node.getOpcode() == ISD::SELECT && replacement.getOpcode() == ISD::TRUNCATE &&
         isTargetNode(*replacement.getOperand(0).getNode(), "FFBH_U32", graph);
}

// `x != k ? y : k` would become `x != k ? y : x`, even where a NaN chooses the last operand.
bool givesConstantForNan(const SDNode &select, const SelectionDAG &) {
  if (select.getOpcode() != ISD::SELECT || select.getOperand(0).getOpcode() != ISD::SETCC)
    return false;
  SDValue test = select.getOperand(0);
  ISD::CondCode relation = llvm::cast<llvm::CondCodeSDNode>(test.getOperand(2))->get();
  SDValue chosen = select.getOperand(relation == ISD::SETUEQ ? 1 : 2);
  return (relation == ISD::SETUEQ || relation == ISD::SETONE) &&
         llvm::isa<llvm::ConstantFPSDNode>(chosen) && llvm::is_contained(test->op_values(), chosen);
}

// -med3(a, b, c) would become med3(-a, -b, -c), but with a NaN operand med3 gives the minimum.
bool negatesMedian(const SDNode &node, const SelectionDAG &graph) {
  return node.getOpcode() == ISD::FNEG &&
         isTargetNode(*node.getOperand(0).getNode(), "FMED3", graph);
}

// min(max(x, k), 0) would become v_med3, which takes -0 and +0 for equal.
bool becomesMedianBelowZero(SDNode &, SDValue replacement, const SelectionDAG &graph) {
  return replacement.getNumOperands() == 3 && isFloatZero(replacement.getOperand(2)) &&
         isTargetNode(*replacement.getNode(), "FMED3", graph);
}

// A clamp of the constant -0 would be folded to -0.
bool clampsZero(const SDNode &node, const SelectionDAG &graph) {
  return node.getNumOperands() == 1 && isFloatZero(node.getOperand(0)) &&
         isTargetNode(node, "CLAMP", graph);
}

// The reciprocal of a constant would be folded exactly, but v_rcp_f32 flushes in every mode.
bool foldsSubnormalReciprocal(SDNode &node, SDValue replacement, const SelectionDAG &graph) {
  auto isSubnormal = [](SDValue value) {
    auto *constant = llvm::dyn_cast<llvm::ConstantFPSDNode>(value);
    return constant && value.getValueType() == llvm::MVT::f32 &&
           constant->getValueAPF().isDenormal();
  };
  return node.getNumOperands() == 1 &&
         (isSubnormal(node.getOperand(0)) || isSubnormal(replacement)) &&
         isTargetNode(node, "RCP", graph);
}

// The negation of a value that was put together from words is moved to the last word, as suits an
// f64. A vector would keep the signs of its other elements.
bool negatesAssembledVector(const SDNode &node, const SelectionDAG &) {
  return node.getOpcode() == ISD::FNEG && node.getValueType(0).isVector() &&
         node.getOperand(0).getOpcode() == ISD::BITCAST &&
         node.getOperand(0).getOperand(0).getOpcode() == ISD::BUILD_VECTOR;
}

/// Whether LLVM's search for the origin of these bits can come to a float of another format.
bool mayComeFromOtherFormat(SDValue value, llvm::EVT format, unsigned depth = 0) {
  constexpr unsigned deepest = 5; // as in SITargetLowering::isCanonicalized
  constexpr unsigned movesBits[] = {ISD::AND,
                                    ISD::BITCAST,
                                    ISD::BUILD_VECTOR,
                                    ISD::FABS,
                                    ISD::FNEG,
                                    ISD::FCOPYSIGN,
                                    ISD::SELECT,
                                    ISD::TRUNCATE,
                                    ISD::EXTRACT_SUBVECTOR,
                                    ISD::EXTRACT_VECTOR_ELT,
                                    ISD::INSERT_VECTOR_ELT};
  llvm::EVT type = value.getValueType();
  if (type.isFloatingPoint() && type.getScalarType() != format)
    return true;
  return depth < deepest && llvm::is_contained(movesBits, value.getOpcode()) &&
         llvm::any_of(
             value->op_values(),
             [&](SDValue operand) { return mayComeFromOtherFormat(operand, format, depth + 1); });
}

// A result of arithmetic needs no flushing or quieting. LLVM believes that even when its bits are
// read in another format, as an f16x2 sum is by an f32 instruction.
bool canonicalizesOtherFormat(const SDNode &node, const SelectionDAG &) {
  return node.getOpcode() == ISD::FCANONICALIZE &&
         mayComeFromOtherFormat(node.getOperand(0), node.getValueType(0).getScalarType());
}

SDValue copyOtherFormat(SDNode &node, SelectionDAG &graph) {
  return canonicalizesOtherFormat(node, graph) ? withOperandCopied(node, 0, graph) : SDValue();
}

// expand_floats.cpp flushes what `setp.ftz` compares, since LLVM's folds of comparisons ignore the
// denormal mode. The instructions obey it, so the flush can go once nothing is left to fold.
SDValue dropFlushOfCompared(SDNode &node, SelectionDAG &) {
  auto isComparison = [](const SDNode *user) { return user->getOpcode() == ISD::SETCC; };
  if (node.getOpcode() != ISD::FCANONICALIZE || node.getValueType(0) != llvm::MVT::f32 ||
      llvm::isa<llvm::ConstantFPSDNode>(node.getOperand(0)) ||
      !llvm::all_of(node.users(), isComparison))
    return {};
  return node.getOperand(0);
}

} // namespace

const DagRule noDotProducts{.rejects = becomesDotProduct};
const DagRule keepCarries{.keeps = hasUsedCarry};
const DagRule checkBytePermutes{.rejects = changesBytes};
const DagRule keepSwappedWords{.rejects = dropsSwap};
const DagRule noNarrowCounts{.rejects = becomesWideCount};
const DagRule leaveFlushToComparisons{.rewrites = dropFlushOfCompared};
const DagRule keepFlushesOfCasts{.keeps = canonicalizesOtherFormat, .rewrites = copyOtherFormat};
const DagRule keepVectorNegations{.keeps = negatesAssembledVector};
const DagRule noExactReciprocals{.rejects = foldsSubnormalReciprocal};
const DagRule keepSelectedConstants{.keeps = givesConstantForNan};
const DagRule keepNegatedMedians{.keeps = negatesMedian};
const DagRule noMedianBelowZero{.rejects = becomesMedianBelowZero};
const DagRule keepClampedZeros{.keeps = clampsZero};

} // namespace backend
