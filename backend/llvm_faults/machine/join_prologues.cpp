// Which instructions at the start of a block LLVM's register allocator takes for its prologue.
#include "backend/core/machine_pass.h"
#include "backend/core/vtable.h"
#include "backend/llvm_faults/machine/repairs.h"

namespace backend {
namespace {

bool (*isPrologueForLlvm)(const llvm::TargetInstrInfo *, const llvm::MachineInstr &,
                          llvm::Register);

bool isPrologue(const llvm::TargetInstrInfo *instructions, const llvm::MachineInstr &instruction,
                llvm::Register placed) {
  const llvm::MachineFunction &function = *instruction.getMF();
  const llvm::TargetRegisterInfo &registers = *function.getSubtarget().getRegisterInfo();
  return isPrologueForLlvm(instructions, instruction, placed) &&
         !(placed.isVirtual() &&
           llvm::is_contained(registers.getVRegFlagsOfReg(placed, function), "WWM_REG"));
}

} // namespace

// LLVM would spill a whole-wave register behind the prologue, where a copy may have ended its life.
// Like a scalar one it does not depend on the active lanes, so it may come first.
void placeWholeWaveRegistersFirst(llvm::MachineFunction &function, llvm::LiveIntervals &) {
  if (!isPrologueForLlvm)
    isPrologueForLlvm = replaceVirtual(*function.getSubtarget().getInstrInfo(),
                                       &llvm::TargetInstrInfo::isBasicBlockPrologue, &isPrologue);
}

// Scalar registers are allocated first. A value of theirs may be computed again at the very start
// of a block, before lanes rejoin. LLVM then no longer sees that the block has a prologue, and puts
// vector spills and copies in front of it, where they miss those lanes:
//
//     scratch_store_dword off, v37, off
//     s_load_dwordx8 s[4:11], s[0:1], 376
//     s_or_b64 exec, exec, s[12:13]
//
// It does take a scalar instruction for a part of the prologue if that claims to split a live
// range.
void keepJoinPrologues(llvm::MachineFunction &function, llvm::LiveIntervals &) {
  for (llvm::MachineBasicBlock &block : function)
    if (auto join = llvm::find_if(block, rejoinsLanes); join != block.end())
      for (llvm::MachineInstr &earlier : llvm::make_range(block.begin(), join))
        if (earlier.getNumExplicitDefs() == 1 && !isVectorRegister(earlier.getOperand(0)))
          earlier.setFlag(llvm::MachineInstr::LRSplit);
}

} // namespace backend
