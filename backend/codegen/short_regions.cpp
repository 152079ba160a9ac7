// The scheduler after register allocation only fills latencies, and for dual issue it tries every
// pair of instructions. So it gets short regions, in place of those that
// passes/shaping/scheduling_regions.cpp made for the scheduler before it.
#include "backend/codegen/short_regions.h"

#include "backend/core/machine_pass.h"
#include "backend/placeholders/marks.h"

namespace backend {

void shortenSchedulingRegions(llvm::MachineFunction &function) {
  constexpr unsigned longest = 256; // machine instructions; the time grows with the square
  const llvm::MCInstrDesc &barrier = instructionNamed(function, "SCHED_BARRIER");
  bool keepsOld = function.getFunction().hasFnAttribute(keepsRegions);
  for (llvm::MachineBasicBlock &block : function) {
    unsigned length = 0;
    for (llvm::MachineInstr &each :
         llvm::make_early_inc_range(llvm::make_range(block.begin(), block.getFirstTerminator()))) {
      if (each.getOpcode() == barrier.getOpcode() && keepsOld)
        length = 0;
      else if (each.getOpcode() == barrier.getOpcode())
        each.eraseFromParent();
      else if (!each.isMetaInstruction() && ++length % longest == 0)
        llvm::BuildMI(block, each, each.getDebugLoc(), barrier).addImm(0);
    }
  }
}

} // namespace backend
