// A register of 5 to 7 or 9 to 11 words is spilled in pieces of four, and a rest. LLVM does not
// check that the rest's offset fits its field, so it may wrap around. The field's limit is a power
// of two, which a slot cannot straddle once it is aligned to its size.
#include "backend/core/machine_pass.h"
#include "backend/llvm_faults/repairs.h"

#include <llvm/CodeGen/MachineFrameInfo.h>

namespace backend {

/// Aligns the slot within its frame. LLVM would also realign the stack for it, unless it is hidden.
static void alignOffset(llvm::MachineFrameInfo &frame, int slot, llvm::Align alignment) {
  uint8_t stack = frame.getStackID(slot);
  frame.setStackID(slot, llvm::TargetStackID::NoAlloc);
  frame.setObjectAlignment(slot, std::max(alignment, frame.getObjectAlign(slot)));
  frame.setStackID(slot, stack);
}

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

} // namespace backend
