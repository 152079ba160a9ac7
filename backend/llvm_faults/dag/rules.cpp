// The target's combines come from PerformDAGCombine, and selection starts with PreprocessISelDAG.
// Both are virtual functions of classes that cannot be derived from, so we replace them in their
// vtables.
#include "backend/llvm_faults/dag/rules.h"

#include "backend/core/vtable.h"

#include <llvm/CodeGen/SelectionDAGISel.h>
#include <llvm/CodeGen/TargetLowering.h>

#include <utility>

namespace backend {
namespace {

using llvm::SDNode;
using llvm::SDValue;
using llvm::SelectionDAGISel;
using llvm::SelectionDAGISelLegacy;
using Combiner = llvm::TargetLowering::DAGCombinerInfo;

SDValue (*combineOfLlvm)(const llvm::TargetLowering *, SDNode *, Combiner &);
void (*preprocessOfLlvm)(SelectionDAGISel *);
std::vector<const DagRule *> activeRules;
bool hasCombined = false, hasPreprocessed = false;

SDValue combine(const llvm::TargetLowering *lowering, SDNode *node, Combiner &combiner) {
  hasCombined = true;
  for (const DagRule *rule : activeRules)
    if (rule->keeps && rule->keeps(*node, combiner.DAG))
      return {};
  SDValue replacement = combineOfLlvm(lowering, node, combiner);
  // LLVM returns the node itself to say that it has already changed the DAG.
  if (replacement && replacement.getNode() != node)
    for (const DagRule *rule : activeRules)
      if (rule->rejects && rule->rejects(*node, replacement, combiner.DAG))
        return {};
  return replacement;
}

void preprocess(SelectionDAGISel *selector) {
  hasPreprocessed = true;
  llvm::SelectionDAG &graph = *selector->CurDAG;
  bool hasChanged = false;
  // New nodes come last in this list, so the rules see them too.
  for (SDNode &node : graph.allnodes())
    for (const DagRule *rule : activeRules)
      if (rule->rewrites && !node.use_empty())
        if (SDValue own = rule->rewrites(node, graph)) {
          graph.ReplaceAllUsesOfValueWith({&node, 0}, own);
          hasChanged = true;
        }
  if (hasChanged)
    graph.RemoveDeadNodes();
  preprocessOfLlvm(selector);
}

// The pass keeps its selector private, but an explicit instantiation may name a private member.
const SelectionDAGISel &selectorOf(const SelectionDAGISelLegacy &pass);
template <auto member> struct SelectorAccess {
  friend const SelectionDAGISel &selectorOf(const SelectionDAGISelLegacy &pass) {
    return *(pass.*member);
  }
};
template struct SelectorAccess<&SelectionDAGISelLegacy::Selector>;

} // namespace

void setDagRules(const llvm::TargetLowering &lowering, llvm::Pass &selection,
                 std::vector<const DagRule *> rules) {
  if (!combineOfLlvm) {
    combineOfLlvm = replaceVirtual(lowering, &llvm::TargetLowering::PerformDAGCombine, &combine);
    preprocessOfLlvm = replaceVirtual(selectorOf(static_cast<SelectionDAGISelLegacy &>(selection)),
                                      &SelectionDAGISel::PreprocessISelDAG, &preprocess);
  }
  activeRules = std::move(rules);
  hasCombined = hasPreprocessed = false;
}

bool wereDagRulesAsked() { return hasCombined && hasPreprocessed; }

bool isTargetNode(const SDNode &node, llvm::StringRef name, const llvm::SelectionDAG &graph) {
  return node.isTargetOpcode() && node.getOperationName(&graph) == ("AMDGPUISD::" + name).str();
}

SDValue withOperandCopied(SDNode &node, unsigned index, llvm::SelectionDAG &graph) {
  llvm::SDLoc location(&node);
  llvm::SmallVector<SDValue, 3> operands(node.ops());
  SDValue &operand = operands[index];
  operand = {
      graph.getMachineNode(llvm::TargetOpcode::COPY, location, operand.getValueType(), operand), 0};
  return graph.getNode(node.getOpcode(), location, node.getValueType(0), operands, node.getFlags());
}

} // namespace backend
