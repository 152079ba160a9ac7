// `s_mov_b64` zero-extends its 32-bit literal, yet LLVM 22 sometimes gives it a negative constant
// such as -2^31, whose upper half is then lost. Its pseudo-instruction becomes two moves instead.
// The case `vmad.u32.s32.s32.sat` of video/scalar shows it at -O0.
#include "backend/wide_constants.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>

namespace backend {
namespace {

/// LLVM does not install the header that numbers AMD's instructions.
unsigned opcodeNamed(const llvm::MCInstrInfo &instructions, llvm::StringRef name) {
  for (unsigned opcode : llvm::seq(instructions.getNumOpcodes()))
    if (instructions.getName(opcode) == name)
      return opcode;
  llvm::reportFatalInternalError("LLVM has no instruction named " + name);
}

struct WideConstantRepair : llvm::MachineFunctionPass {
  static inline char id = 0;
  WideConstantRepair() : MachineFunctionPass(id) {}

  llvm::StringRef getPassName() const override { return "Repair wide constants"; }

  bool runOnMachineFunction(llvm::MachineFunction &function) override {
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
};

} // namespace

llvm::Pass *createWideConstantRepair() { return new WideConstantRepair; }

} // namespace backend
