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

/// LLVM's peephole passes do not look through a copy, and the register allocator removes it.
void hideResult(llvm::MachineInstr &instruction) {
  llvm::MachineFunction &function = *instruction.getMF();
  llvm::Register result = instruction.getOperand(0).getReg();
  llvm::Register hidden = function.getRegInfo().cloneVirtualRegister(result);
  instruction.getOperand(0).setReg(hidden);
  llvm::BuildMI(*instruction.getParent(), std::next(instruction.getIterator()),
                instruction.getDebugLoc(),
                function.getSubtarget().getInstrInfo()->get(llvm::TargetOpcode::COPY), result)
      .addReg(hidden);
}

// LLVM 22 takes a 16-bit arithmetic shift by 8 for a byte extended to 32 bits.
bool guardByteSelection(llvm::MachineFunction &function) {
  const llvm::TargetInstrInfo &instructions = *function.getSubtarget().getInstrInfo();
  static const unsigned shifts[] = {opcodeNamed(instructions, "V_ASHRREV_I16_e32"),
                                    opcodeNamed(instructions, "V_ASHRREV_I16_e64")};
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &each : block)
      if (llvm::is_contained(shifts, each.getOpcode()))
        hideResult(each);
  return true;
}

// What reductions, scans and matrix layouts need. LLVM 22 would also fold a DPP move into
// instructions that have no DPP form, into those with reversed operands, for which the hardware
// moves the other operand, and into half of a register pair whose other users then lose it.
bool takesLaneMove(const llvm::MachineInstr &user) {
  constexpr llvm::StringLiteral names[] = {
      "V_ADD_F32", "V_ADD_U32", "V_AND_B32", "V_MAX_F32", "V_MAX_I32",  "V_MAX_U32", "V_MIN_F32",
      "V_MIN_I32", "V_MIN_U32", "V_MUL_F32", "V_OR_B32",  "V_PERM_B32", "V_XOR_B32"};
  const llvm::MachineFunction &function = *user.getMF();
  llvm::StringRef name = function.getSubtarget().getInstrInfo()->getName(user.getOpcode());
  if (!(name.consume_back("_e32") || name.consume_back("_e64")) || !llvm::is_contained(names, name))
    return false;
  // Before gfx11.5 the first two sources must be vector registers.
  unsigned sources = 0;
  for (auto [operand, form] :
       llvm::drop_begin(llvm::zip(user.operands(), user.getDesc().operands())))
    if (form.RegClass >= 0 && ++sources <= 2 &&
        !(operand.isReg() && operand.getReg().isVirtual() &&
          function.getSubtarget().getRegisterInfo()->isDivergentRegClass(
              function.getRegInfo().getRegClass(operand.getReg()))))
      return false;
  return true;
}

bool guardLaneMoves(llvm::MachineFunction &function) {
  static const unsigned move =
      opcodeNamed(*function.getSubtarget().getInstrInfo(), "V_MOV_B32_dpp");
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &each : block)
      if (each.getOpcode() == move &&
          !llvm::all_of(function.getRegInfo().use_nodbg_instructions(each.getOperand(0).getReg()),
                        takesLaneMove))
        hideResult(each);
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
llvm::Pass *createRegisterClassRepair() {
  return new MachinePass<repairRegisterClasses>("Repair register classes");
}
llvm::Pass *createByteSelectionGuard() {
  return new MachinePass<guardByteSelection>("Guard the selection of bytes");
}
llvm::Pass *createLaneMoveGuard() { return new MachinePass<guardLaneMoves>("Guard DPP moves"); }
llvm::Pass *createShortStretches() {
  return new MachinePass<shortenStretches>("Shorten scheduling stretches");
}

} // namespace backend
