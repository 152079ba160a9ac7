// What memory accesses need where the hardware may repeat them after a page fault (XNACK).
#include "backend/core/machine_pass.h"
#include "backend/llvm_faults/machine/repairs.h"

namespace backend {

// A scalar load that is not aligned to its size may fault halfway, so it must not overwrite its own
// address. When LLVM joins two loads, it judges by the alignment of the earlier, not of the lower.
void keepReplayedAddresses(llvm::MachineFunction &function) {
  if (!mayReplayAccesses(function))
    return;
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &load : block)
      if (nameStartsWith(load, {"S_LOAD_DWORDX"}) && load.hasOneMemOperand())
        if (const llvm::MachineMemOperand &access = **load.memoperands_begin();
            access.getAlign() < access.getSize().getValue())
          load.getOperand(0).setIsEarlyClobber();
}

// On gfx1250 a kernel's first vector access must not be part of a clause. This one does nothing.
void startWithLoneAccess(llvm::MachineFunction &function) {
  constexpr int64_t scopeOfCu = 0;
  if (!hasFeature(function, "gfx1250-insts") || !function.getFunction().hasKernelCallingConv())
    return;
  llvm::MachineBasicBlock &entry = function.front();
  llvm::MachineInstr *access =
      llvm::BuildMI(entry, entry.begin(), {}, instructionNamed(function, "GLOBAL_WB"))
          .addImm(scopeOfCu);
  insertAfter(*access, "V_NOP_e32");
}

} // namespace backend
