// Hides lane masks and scalar conditions from the peephole passes of LLVM 22 that would fold them
// wrongly.
#include "backend/core/machine_pass.h"
#include "backend/llvm_faults/machine/copies.h"
#include "backend/llvm_faults/machine/repairs.h"

namespace backend {

using llvm::MachineBasicBlock;
using llvm::MachineInstr;

// LLVM deletes the second of these instructions, even if the third is there:
//
//     v_cmp_gt_i64 vcc, ...;  s_and_b64 vcc, exec, vcc;  s_cselect_b32 ...;  s_cbranch_vccnz
//
// It does so only if the comparison wrote VCC last, so we add a write that emits nothing.
void guardLiveScc(llvm::MachineFunction &function) {
  unsigned masks[] = {instructionNamed(function, "S_AND_B32").getOpcode(),
                      instructionNamed(function, "S_AND_B64").getOpcode()};
  const llvm::TargetRegisterInfo &registers = *function.getSubtarget().getRegisterInfo();
  for (MachineBasicBlock &block : function)
    for (MachineInstr &each : block) {
      if (!llvm::is_contained(masks, each.getOpcode()) || each.allImplicitDefsAreDead())
        continue;
      llvm::Register result = each.getOperand(0).getReg();
      if (llvm::StringRef(registers.getName(result)).starts_with("VCC") &&
          each.readsRegister(result, &registers))
        insertBefore(each, "KILL").addDef(result).addReg(result);
    }
}

// Where lanes branch or rejoin, LLVM shortens nested masks, and takes any scalar `and` or `or` for
// one. It turns `(a & b) & (b & 7)` into `b & (b & 7)`, and may delete an inner one whose SCC is
// read.
void guardNestedMasks(llvm::MachineFunction &function) {
  for (MachineBasicBlock &block : function)
    for (MachineInstr &each : block) {
      auto absorbs = [&](const MachineInstr &user) {
        return user.getParent() == &block &&
               (user.getOpcode() == each.getOpcode() ||
                (nameStartsWith(user, {"SI_IF"}) && !each.allImplicitDefsAreDead()));
      };
      if (nameStartsWith(each, {"S_AND_B", "S_OR_B"}) && each.getOperand(0).getReg().isVirtual() &&
          llvm::any_of(function.getRegInfo().use_nodbg_instructions(each.getOperand(0).getReg()),
                       absorbs))
        hideResult(each);
    }
}

// A test of one bit may take its SCC from the `and`. If a second test then finds itself the last
// user, it inverts that SCC.
void guardBitTests(llvm::MachineFunction &function) {
  for (MachineBasicBlock &block : function) {
    llvm::SmallPtrSet<const MachineInstr *, 4> tested;
    for (MachineInstr &each : block)
      if (nameStartsWith(each, {"S_CMP"}))
        if (const MachineInstr *mask = definitionOf(each.getOperand(0));
            mask && nameStartsWith(*mask, {"S_AND_B"}) && !tested.insert(mask).second)
          hideSourceOf(each.getOperand(0));
  }
}

// LLVM puts EXEC itself in place of a copy that has one reader in the same block. But the reader
// may come first, in a loop, and another instruction may write the copy too. A move is left alone.
void guardCopiesOfExec(llvm::MachineFunction &function, llvm::LiveIntervals &) {
  const llvm::MachineRegisterInfo &registers = function.getRegInfo();
  const llvm::TargetRegisterInfo &info = *registers.getTargetRegisterInfo();
  for (MachineBasicBlock &block : function)
    for (MachineInstr &each : block) {
      if (!each.isFullCopy() || !isExec(each.getOperand(1)))
        continue;
      llvm::Register copy = each.getOperand(0).getReg();
      if (!copy.isVirtual() || !registers.hasOneNonDBGUse(copy))
        continue;
      const MachineInstr *reader = &*registers.use_instr_nodbg_begin(copy);
      auto next =
          std::find_if(std::next(each.getIterator()), block.instr_end(),
                       [&](MachineInstr &later) { return &later == reader || writesExec(later); });
      bool staysSame = registers.hasOneDef(copy) && next != block.instr_end() && &*next == reader;
      if (reader->getParent() == &block && !staysSame)
        each.setDesc(instructionNamed(
            function, info.getRegSizeInBits(copy, registers) == 64 ? "S_MOV_B64" : "S_MOV_B32"));
    }
}

} // namespace backend
