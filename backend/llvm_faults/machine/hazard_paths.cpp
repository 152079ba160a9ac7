// LLVM looks back from an instruction for one that is too near, but visits each block only once,
// perhaps by the longer of two paths. And of two MFMAs on different paths it may take the distance
// of one and the latency of the other. So we ask it again for each path, with the others hidden.
#include "backend/core/machine_pass.h"
#include "backend/llvm_faults/machine/repairs.h"

#include <llvm/CodeGen/ScheduleHazardRecognizer.h>

#include <memory>

namespace backend {
namespace {

using llvm::MachineBasicBlock;
using llvm::MachineInstr;

/// The most wait states that a hazard needs, after an MFMA and after anything else.
constexpr unsigned matrixReach = 20, usualReach = 5;

unsigned waitStatesIn(const MachineBasicBlock &block, unsigned limit) {
  unsigned sum = 0;
  for (auto each = block.instr_begin(); each != block.instr_end() && sum < limit; ++each)
    sum += waitStatesOf(*each);
  return sum;
}

class PathsToBlock {
public:
  PathsToBlock(MachineBasicBlock &end, llvm::ScheduleHazardRecognizer &recognizer)
      : end(end), recognizer(recognizer) {
    auto isMfma = [](const MachineInstr &each) { return nameStartsWith(each, {"V_MFMA_"}); };
    if (distanceSince(end.instr_front(), matrixReach, isMfma, waitStatesOf) < matrixReach)
      reach = matrixReach;
  }

  /// Tries every way into `block`, whose start is `distance` wait states before that of `end`.
  void tryEach(MachineBasicBlock &block, unsigned distance, bool hasJoin) {
    if (distance >= reach || block.pred_empty() || !path.insert(&block).second) {
      if (hasJoin)
        pad();
      return;
    }
    auto predecessors = llvm::to_vector(block.predecessors());
    for (MachineBasicBlock *earlier : predecessors) {
      llvm::fill(block.predecessors(), earlier);
      tryEach(*earlier, distance + waitStatesIn(*earlier, reach),
              hasJoin || predecessors.size() > 1);
    }
    llvm::copy(predecessors, block.pred_begin());
    path.erase(&block);
  }

private:
  void pad() {
    const llvm::TargetInstrInfo &instructions = *end.getParent()->getSubtarget().getInstrInfo();
    // The recognizer also remembers what it was last shown, which here lay elsewhere.
    recognizer.Reset();
    unsigned distance = 0;
    for (auto at = end.begin(); at != end.end() && distance < reach; ++at) {
      unsigned missing = recognizer.PreEmitNoops(&*at);
      recognizer.EmitNoops(missing);
      instructions.insertNoops(end, at, missing);
      recognizer.EmitInstruction(&*at);
      recognizer.AdvanceCycle();
      distance += missing + waitStatesOf(*at);
    }
  }

  MachineBasicBlock &end;
  llvm::ScheduleHazardRecognizer &recognizer;
  unsigned reach = usualReach;
  llvm::SmallPtrSet<MachineBasicBlock *, 8> path;
};

} // namespace

void padEveryPath(llvm::MachineFunction &function) {
  // From gfx11 on, the hazards of our instructions that end with distance have a sound search.
  if (generationOf(function) > 10)
    return;
  std::unique_ptr<llvm::ScheduleHazardRecognizer> recognizer(
      function.getSubtarget().getInstrInfo()->CreateTargetPostRAHazardRecognizer(function));
  for (MachineBasicBlock &block : function)
    if (!block.empty())
      PathsToBlock(block, *recognizer).tryEach(block, 0, false);
}

} // namespace backend
