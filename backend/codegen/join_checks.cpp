// Where lanes rejoin, the block begins by adding them to EXEC. The register allocator's spills and
// copies must come after that, or they miss those lanes.
#include "backend/codegen/machine_checks.h"
#include "backend/core/machine_pass.h"

namespace backend {

/// The others that LLVM puts at the start of a block move scalar registers, or whole waves.
static bool movesActiveLanes(const llvm::MachineInstr &instruction) {
  if (const llvm::MachineInstr *previous = instruction.getPrevNode();
      previous && nameStartsWith(*previous, {"S_OR_SAVEEXEC_"}) && previous->getOperand(1).isImm())
    return false; // all lanes were just turned on
  return nameStartsWith(instruction, {"SI_SPILL_V", "SI_SPILL_A", "V_MOV_", "AV_MOV_"}) ||
         (instruction.isCopy() && isVectorRegister(instruction.getOperand(0)));
}

void checkJoins(llvm::MachineFunction &function) {
  for (const llvm::MachineBasicBlock &block : function) {
    auto join = llvm::find_if(block, rejoinsLanes);
    if (join == block.end())
      continue;
    auto early = std::find_if(block.begin(), join, movesActiveLanes);
    if (early != join)
      return reportBrokenRule(*early, "the lanes of a branch have not yet rejoined at");
  }
}

} // namespace backend
