// Where LLVM keeps the registers that it spills.
#include "backend/core/machine_pass.h"
#include "backend/llvm_faults/machine/repairs.h"

#include <llvm/CodeGen/LiveIntervals.h>
#include <llvm/CodeGen/MachineDominators.h>
#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineLoopInfo.h>

namespace backend {

/// Aligns the slot within its frame. LLVM would also realign the stack for it, unless it is hidden.
static void alignOffset(llvm::MachineFrameInfo &frame, int slot, llvm::Align alignment) {
  uint8_t stack = frame.getStackID(slot);
  frame.setStackID(slot, llvm::TargetStackID::NoAlloc);
  frame.setObjectAlignment(slot, std::max(alignment, frame.getObjectAlign(slot)));
  frame.setStackID(slot, stack);
}

// A register of 5 to 7 or 9 to 11 words is spilled in pieces of four, and a rest. LLVM does not
// check that the rest's offset fits its field, so it may wrap around. The field's limit is a power
// of two, which a slot cannot straddle once it is aligned to its size.
void alignUnevenSpills(llvm::MachineFunction &function) {
  constexpr uint64_t pieceBytes = 16;
  const llvm::TargetSubtargetInfo &target = function.getSubtarget();
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &each : block) {
      int slot = 0;
      llvm::Register spilled = target.getInstrInfo()->isStoreToStackSlot(each, slot);
      if (!spilled)
        continue;
      uint64_t bytes =
          target.getRegisterInfo()->getRegSizeInBits(spilled, function.getRegInfo()) / 8;
      if (bytes > pieceBytes && bytes % pieceBytes != 0)
        alignOffset(function.getFrameInfo(), slot, llvm::Align(llvm::PowerOf2Ceil(bytes)));
    }
}

// Scalar registers are spilled into the lanes of a vector one, which counts as undefined until the
// first spill. In a loop, it would lose what the last round left there.
void defineSpillLanesBeforeLoops(llvm::MachineFunction &function, llvm::LiveIntervals &intervals) {
  unsigned spill = instructionNamed(function, "SI_SPILL_S32_TO_VGPR").getOpcode();
  llvm::SmallVector<llvm::MachineInstr *> starts;
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &each : block)
      if (each.isImplicitDef() && each.getOperand(0).getReg().isVirtual() &&
          llvm::any_of(function.getRegInfo().def_instructions(each.getOperand(0).getReg()),
                       [&](const llvm::MachineInstr &other) { return other.getOpcode() == spill; }))
        starts.push_back(&each);
  if (starts.empty())
    return;
  llvm::MachineDominatorTree dominators(function);
  llvm::MachineLoopInfo loops(dominators);
  for (llvm::MachineInstr *start : starts)
    if (const llvm::MachineLoop *loop = loops.getLoopFor(start->getParent())) {
      llvm::MachineBasicBlock &before =
          *dominators[loop->getOutermostLoop()->getHeader()]->getIDom()->getBlock();
      llvm::Register lanes = start->getOperand(0).getReg();
      intervals.RemoveMachineInstrFromMaps(*start);
      before.splice(before.getFirstTerminator(), start->getParent(), start);
      intervals.InsertMachineInstrInMaps(*start);
      intervals.removeInterval(lanes);
      intervals.createAndComputeVirtRegInterval(lanes);
    }
}

// When accumulators have moved to AGPRs, LLVM takes some spilled values back into the registers
// that this frees. It gets their live ranges wrong, if they are undefined on some path. It leaves a
// slot alone that an unknown instruction names.
void pinSpillSlots(llvm::MachineFunction &function, llvm::LiveIntervals &) {
  const llvm::MachineFrameInfo &frame = function.getFrameInfo();
  llvm::MachineInstrBuilder pin = llvm::BuildMI(function.front(), function.front().begin(), {},
                                                instructionNamed(function, "KILL"));
  for (int slot : llvm::seq(frame.getObjectIndexEnd()))
    pin.addFrameIndex(slot);
}

void unpinSpillSlots(llvm::MachineFunction &function, llvm::LiveIntervals &) {
  function.front().front().eraseFromParent();
}

} // namespace backend
