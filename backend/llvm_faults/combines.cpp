// Some rewrites of LLVM 22's selection graph for AMD give wrong results. They have no switch, and
// LLVM makes their patterns itself out of other code, so no choice of IR is safe from them. All
// come from one virtual function, of a class that cannot be derived from. We take its place in the
// class's table, call it, and drop what is wrong. test_llvm_faults.py has a case for each.
#include "backend/llvm_faults/byte_shuffles.h"
#include "backend/llvm_faults/llvm_faults.h"

#include <llvm/ADT/bit.h>
#include <llvm/CodeGen/TargetLowering.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Support/Memory.h>

#include <array>
#include <utility>

namespace backend {
namespace {

using llvm::SDNode;
using llvm::SDValue;
using Combiner = llvm::TargetLowering::DAGCombinerInfo;
namespace ISD = llvm::ISD;

SDValue (*combineOfLlvm)(const llvm::TargetLowering *, SDNode *, Combiner &);

bool isFloatZero(SDValue value) {
  auto *constant = llvm::dyn_cast<llvm::ConstantFPSDNode>(value);
  return constant && constant->isZero();
}

bool isDotProduct(SDValue value) {
  if (value.getOpcode() == ISD::TRUNCATE || ISD::isExtOpcode(value.getOpcode()))
    value = value.getOperand(0);
  return value.getOpcode() == ISD::INTRINSIC_WO_CHAIN &&
         llvm::is_contained(
             {llvm::Intrinsic::amdgcn_sdot4, llvm::Intrinsic::amdgcn_udot4},
             static_cast<llvm::Intrinsic::AMDGCNIntrinsics>(value.getConstantOperandVal(0)));
}

/// `x != k ? y : k` or the like, where a NaN chooses k.
bool givesConstantForNan(const SDNode &select) {
  SDValue test = select.getOperand(0);
  if (test.getOpcode() != ISD::SETCC)
    return false;
  ISD::CondCode relation = llvm::cast<llvm::CondCodeSDNode>(test.getOperand(2))->get();
  SDValue chosen = select.getOperand(relation == ISD::SETUEQ ? 1 : 2);
  return (relation == ISD::SETUEQ || relation == ISD::SETONE) &&
         llvm::isa<llvm::ConstantFPSDNode>(chosen) && llvm::is_contained(test->op_values(), chosen);
}

bool mustStay(const SDNode &node, const llvm::SelectionDAG &graph) {
  switch (node.getOpcode()) {
  // (a + b) + 0 + carry becomes a + b + carry, which has another carry.
  case ISD::UADDO_CARRY:
  case ISD::USUBO_CARRY: return node.hasAnyUseOfValue(1);
  // The constant is replaced by the value that it was compared with.
  case ISD::SELECT: return givesConstantForNan(node);
  // The operands of a median are negated, yet with a NaN among them it is the least.
  case ISD::FNEG: return isTargetNode(*node.getOperand(0).getNode(), "FMED3", graph);
  // A clamp of the constant -0 is left at -0.
  default:
    return node.getNumOperands() == 1 && isFloatZero(node.getOperand(0)) &&
           isTargetNode(node, "CLAMP", graph);
  }
}

bool isWrong(SDNode &old, SDValue replacement, const llvm::SelectionDAG &graph) {
  // It takes any operation for a sum, and any extension of a byte for the right one.
  if (old.getOpcode() == ISD::ADD)
    return isDotProduct(replacement);
  // v_med3 takes the zeros for equal, which shows where one is the upper bound.
  if (replacement.getNumOperands() == 3 && isFloatZero(replacement.getOperand(2)))
    return isTargetNode(*replacement.getNode(), "FMED3", graph);
  // v_perm_b32 is given other bytes for those that repeat a sign.
  return old.getOpcode() == ISD::OR && old.getValueType(0) == llvm::MVT::i32 &&
         !haveSameBytes({&old, 0}, replacement, graph);
}

SDValue combine(const llvm::TargetLowering *lowering, SDNode *node, Combiner &combiner) {
  if (mustStay(*node, combiner.DAG))
    return {};
  SDValue replacement = combineOfLlvm(lowering, node, combiner);
  // The node itself means that LLVM has changed the graph already.
  bool isProposal = replacement && replacement.getNode() != node;
  return isProposal && isWrong(*node, replacement, combiner.DAG) ? SDValue() : replacement;
}

} // namespace

// In the Itanium C++ ABI an object starts with its table's address, and a pointer to a virtual
// function with the function's offset in that table, plus one on some processors.
void filterCombines(const llvm::TargetLowering &lowering) {
  using Entry = decltype(combineOfLlvm);
  auto member = llvm::bit_cast<std::array<size_t, 2>>(&llvm::TargetLowering::PerformDAGCombine);
  size_t slot = member[0] / sizeof(Entry);
  Entry *entry = *reinterpret_cast<Entry *const *>(&lowering) + slot;
  using llvm::sys::Memory;
  if (std::error_code error = Memory::protectMappedMemory(
          {static_cast<void *>(entry), sizeof(Entry)}, Memory::MF_READ | Memory::MF_WRITE))
    llvm::reportFatalInternalError(llvm::Twine("cannot correct instruction selection: ") +
                                   error.message());
  combineOfLlvm = std::exchange(*entry, combine);
}

} // namespace backend
