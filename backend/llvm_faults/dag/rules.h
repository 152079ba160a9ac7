// Puts our rules into LLVM's instruction selection, which has no hook for them.
#pragma once

#include <llvm/CodeGen/SelectionDAG.h>

#include <vector>

namespace llvm {
class Pass;
} // namespace llvm

namespace backend {

struct DagRule {
  /// Whether the target's combines must leave the node alone.
  bool (*keeps)(const llvm::SDNode &node, const llvm::SelectionDAG &graph) = nullptr;
  /// Whether their replacement for the node is wrong.
  bool (*rejects)(llvm::SDNode &node, llvm::SDValue replacement,
                  const llvm::SelectionDAG &graph) = nullptr;
  /// Our own replacement, or none. It is asked after the last combine, just before selection.
  llvm::SDValue (*rewrites)(llvm::SDNode &node, llvm::SelectionDAG &graph) = nullptr;
};

/// `selection` is the pass amdgpu-isel. The rules hold for every AMD target of this process, until
/// the next call.
void setDagRules(const llvm::TargetLowering &lowering, llvm::Pass &selection,
                 std::vector<const DagRule *> rules);

/// Whether LLVM has come past the rules since they were set.
bool wereDagRulesAsked();

/// By name, since LLVM does not install the header that numbers AMD's nodes.
bool isTargetNode(const llvm::SDNode &node, llvm::StringRef name, const llvm::SelectionDAG &graph);

/// No pattern of selection sees through a copy, and later passes remove it.
llvm::SDValue withOperandCopied(llvm::SDNode &node, unsigned index, llvm::SelectionDAG &graph);

} // namespace backend
