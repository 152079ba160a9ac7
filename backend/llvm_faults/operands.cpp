// Repairs operands that LLVM 22 leaves unfit for their instruction.
#include "backend/llvm_faults/llvm_faults.h"
#include "backend/machine_pass.h"

namespace backend {
namespace {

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

// When LLVM 22 moves scalar code to the vector unit, it leaves operands in register classes that
// its own verifier objects to: a select's condition in one that includes EXEC, which the random
// program 1_8 shows at -O0, and the addend of an f16 multiply-add in a scalar one.
bool repairRegisterClasses(llvm::MachineFunction &function) {
  constexpr unsigned condition = 5, addend = 6;
  const llvm::TargetInstrInfo &instructions = *function.getSubtarget().getInstrInfo();
  static const unsigned select = opcodeNamed(instructions, "V_CNDMASK_B32_e64");
  static const unsigned multiplyAdd = opcodeNamed(instructions, "V_FMAC_F16_fake16_e64");
  llvm::MachineRegisterInfo &registers = function.getRegInfo();
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &each : block) {
      if (each.getOpcode() != select && each.getOpcode() != multiplyAdd)
        continue;
      llvm::MachineOperand &operand =
          each.getOperand(each.getOpcode() == select ? condition : addend);
      if (!operand.isReg() || !operand.getReg().isVirtual())
        continue;
      const llvm::TargetRegisterClass *wanted = each.getRegClassConstraint(
          operand.getOperandNo(), &instructions, registers.getTargetRegisterInfo());
      if (operand.getSubReg() == 0 && registers.constrainRegClass(operand.getReg(), wanted))
        continue;
      llvm::Register copy = registers.createVirtualRegister(wanted);
      llvm::BuildMI(block, each, each.getDebugLoc(), instructions.get(llvm::TargetOpcode::COPY),
                    copy)
          .addReg(operand.getReg(), {}, operand.getSubReg());
      operand.setReg(copy);
      operand.setSubReg(0);
    }
  return true;
}

} // namespace

llvm::Pass *createWideConstantRepair() {
  return new MachinePass<repairWideConstants>("Repair wide constants");
}
llvm::Pass *createRegisterClassRepair() {
  return new MachinePass<repairRegisterClasses>("Repair register classes");
}

} // namespace backend
