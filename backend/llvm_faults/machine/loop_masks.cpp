// A comparison or a carry gives a bit for each active lane, and clears the others. After a
// divergent loop it thus has bits only for the lanes of the last round. Yet LLVM reuses it there in
// place of an equal instruction, so we compute it again.
#include "backend/core/machine_pass.h"
#include "backend/llvm_faults/machine/repairs.h"

#include <llvm/CodeGen/MachineDominators.h>
#include <llvm/CodeGen/MachineLoopInfo.h>

namespace backend {
namespace {

using llvm::MachineBasicBlock;
using llvm::MachineInstr;
using llvm::MachineOperand;

bool isMask(const MachineOperand &use, const MachineInstr &source) {
  return nameStartsWith(source, {"V_"}) && !isVectorRegister(use) &&
         (nameStartsWith(source, {"V_CMP_"}) || source.getNumExplicitDefs() == 2);
}

bool isDivergent(const llvm::MachineLoop &loop) {
  llvm::SmallVector<MachineBasicBlock *> latches;
  loop.getLoopLatches(latches);
  return llvm::any_of(latches, [](const MachineBasicBlock *latch) {
    return llvm::any_of(latch->terminators(),
                        [](const MachineInstr &each) { return nameOf(each) == "SI_LOOP"; });
  });
}

bool followsDivergentLoop(MachineOperand &use, const MachineInstr &source,
                          const llvm::MachineLoopInfo &loops) {
  for (const llvm::MachineLoop *loop = loops.getLoopFor(source.getParent());
       loop && !loop->contains(&blockOf(use)); loop = loop->getParentLoop())
    if (isDivergent(*loop))
      return true;
  return false;
}

MachineInstr *repeatFor(MachineOperand &use, const MachineInstr &source) {
  llvm::MachineFunction &function = *use.getParent()->getMF();
  llvm::MachineRegisterInfo &registers = function.getRegInfo();
  MachineInstr *repeated = function.CloneMachineInstr(&source);
  blockOf(use).insert(insertionPointFor(use), repeated);
  for (MachineOperand &result : repeated->defs()) {
    llvm::Register fresh = registers.cloneVirtualRegister(result.getReg());
    if (result.getReg() == use.getReg())
      use.setReg(fresh);
    result.setReg(fresh);
  }
  for (MachineOperand &input : repeated->all_uses())
    if (input.getReg().isVirtual())
      registers.clearKillFlags(input.getReg());
  return repeated;
}

} // namespace

void repeatMasksAfterLoops(llvm::MachineFunction &function) {
  llvm::MachineDominatorTree dominators(function);
  llvm::MachineLoopInfo loops(dominators);
  if (loops.empty())
    return;
  llvm::SmallVector<MachineInstr *> readers;
  for (MachineBasicBlock &block : function)
    llvm::append_range(readers, llvm::make_pointer_range(block));
  while (!readers.empty())
    for (MachineOperand &use : readers.pop_back_val()->all_uses()) {
      const MachineInstr *source =
          use.getReg().isVirtual() ? function.getRegInfo().getVRegDef(use.getReg()) : nullptr;
      if (source && isMask(use, *source) && followsDivergentLoop(use, *source, loops))
        readers.push_back(repeatFor(use, *source));
    }
}

} // namespace backend
