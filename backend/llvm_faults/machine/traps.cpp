// gfx1100 to gfx1103 may ignore `s_trap`, so LLVM expands a trap into a message and a loop that
// halts. If the trap is the last instruction of a block without successors, LLVM 22 then goes on
// from that loop, at the function's end, and never expands the pseudo-instructions in between.
#include "backend/core/machine_pass.h"
#include "backend/llvm_faults/machine/repairs.h"

namespace backend {

void endBlocksAfterTraps(llvm::MachineFunction &function) {
  unsigned trap = instructionNamed(function, "SIMULATED_TRAP").getOpcode();
  for (llvm::MachineBasicBlock &block : function)
    if (auto last = block.getLastNonDebugInstr();
        block.succ_empty() && last != block.end() && last->getOpcode() == trap)
      insertAfter(*last, "S_ENDPGM").addImm(0);
}

} // namespace backend
