#include "backend/machine_passes.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>

namespace backend {
namespace {

/// A template, since LLVM tells passes apart by the address of `id`.
template <bool (*body)(llvm::MachineFunction &)> struct MachinePass : llvm::MachineFunctionPass {
  static inline char id = 0;
  explicit MachinePass(llvm::StringRef name) : MachineFunctionPass(id), name(name) {}

  llvm::StringRef getPassName() const override { return name; }
  bool runOnMachineFunction(llvm::MachineFunction &function) override { return body(function); }

  llvm::StringRef name;
};

/// LLVM does not install the header that numbers AMD's instructions.
unsigned opcodeNamed(const llvm::MCInstrInfo &instructions, llvm::StringRef name) {
  for (unsigned opcode : llvm::seq(instructions.getNumOpcodes()))
    if (instructions.getName(opcode) == name)
      return opcode;
  llvm::reportFatalInternalError("LLVM has no instruction named " + name);
}

// `s_mov_b64` zero-extends its 32-bit literal, yet LLVM 22 sometimes gives it a negative constant
// such as -2^31, whose upper half is then lost. Its pseudo-instruction becomes two moves instead.
// The case `vmad.u32.s32.s32.sat` of video/scalar shows it at -O0.
bool repairWideConstants(llvm::MachineFunction &function) {
  const llvm::TargetInstrInfo &instructions = *function.getSubtarget().getInstrInfo();
  static const unsigned move = opcodeNamed(instructions, "S_MOV_B64");
  static const unsigned pseudo = opcodeNamed(instructions, "S_MOV_B64_IMM_PSEUDO");
  constexpr int64_t leastInlineConstant = -16;
  bool changed = false;
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &instruction : block)
      if (instruction.getOpcode() == move && instruction.getOperand(1).isImm() &&
          instruction.getOperand(1).getImm() < leastInlineConstant) {
        instruction.setDesc(instructions.get(pseudo));
        changed = true;
      }
  return changed;
}

// When LLVM 22 moves a scalar select to the vector unit, it leaves the condition in a register
// class that includes EXEC, and its own verifier objects. The random program 1_8 shows it at -O0.
bool repairSelects(llvm::MachineFunction &function) {
  constexpr unsigned condition = 5;
  const llvm::TargetSubtargetInfo &subtarget = function.getSubtarget();
  static const unsigned select = opcodeNamed(*subtarget.getInstrInfo(), "V_CNDMASK_B32_e64");
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &each : block)
      if (each.getOpcode() == select && each.getOperand(condition).isReg() &&
          each.getOperand(condition).getReg().isVirtual())
        function.getRegInfo().constrainRegClass(
            each.getOperand(condition).getReg(),
            each.getRegClassConstraint(condition, subtarget.getInstrInfo(),
                                       subtarget.getRegisterInfo()));
  return true;
}

// The second scheduler only fills latencies, and for dual issue it tries every pair of
// instructions. So it gets short stretches in place of those of passes/stretches.cpp.
bool shortenStretches(llvm::MachineFunction &function) {
  constexpr unsigned longest = 256;
  const llvm::TargetInstrInfo &instructions = *function.getSubtarget().getInstrInfo();
  static const unsigned barrier = opcodeNamed(instructions, "SCHED_BARRIER");
  for (llvm::MachineBasicBlock &block : function) {
    unsigned length = 0;
    for (llvm::MachineInstr &each :
         llvm::make_early_inc_range(llvm::make_range(block.begin(), block.getFirstTerminator()))) {
      if (each.getOpcode() == barrier)
        each.eraseFromParent();
      else if (!each.isMetaInstruction() && ++length % longest == 0)
        llvm::BuildMI(block, each, each.getDebugLoc(), instructions.get(barrier)).addImm(0);
    }
  }
  return true;
}

} // namespace

llvm::Pass *createWideConstantRepair() {
  return new MachinePass<repairWideConstants>("Repair wide constants");
}
llvm::Pass *createSelectRepair() {
  return new MachinePass<repairSelects>("Repair the conditions of selects");
}
llvm::Pass *createShortStretches() {
  return new MachinePass<shortenStretches>("Shorten scheduling stretches");
}

} // namespace backend
