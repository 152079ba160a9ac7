// Repairs operands that LLVM 22 leaves unfit for their instruction.
#include "backend/core/machine_pass.h"
#include "backend/llvm_faults/machine/copies.h"
#include "backend/llvm_faults/machine/repairs.h"

#include <llvm/ADT/Sequence.h>

namespace backend {
namespace {

llvm::MCRegister registerNamed(const llvm::TargetRegisterInfo &info, llvm::StringRef name) {
  return *llvm::find_if(llvm::seq(1U, info.getNumRegs()),
                        [&](unsigned number) { return info.getName(number) == name; });
}

void repairClassOf(llvm::MachineOperand &operand) {
  llvm::MachineInstr &user = *operand.getParent();
  llvm::MachineRegisterInfo &registers = user.getMF()->getRegInfo();
  const llvm::TargetRegisterInfo *info = registers.getTargetRegisterInfo();
  const llvm::TargetInstrInfo *instructions = user.getMF()->getSubtarget().getInstrInfo();
  const llvm::TargetRegisterClass *given = registers.getRegClass(operand.getReg());
  if (info->isDivergentRegClass(given))
    return;
  unsigned index = operand.getOperandNo();
  if (const auto *fit = user.getRegClassConstraintEffect(index, given, instructions, info))
    return registers.setRegClass(operand.getReg(), fit);
  llvm::Register copy = registers.createVirtualRegister(
      info->getAllocatableClass(user.getRegClassConstraint(index, instructions, info)));
  insertBefore(user, "COPY").addDef(copy).addReg(operand.getReg(), {}, operand.getSubReg());
  operand.setReg(copy);
  operand.setSubReg(0);
}

bool isCopyOfVectorRegister(const llvm::MachineOperand &operand) {
  if (!operand.isReg() || !operand.getReg().isVirtual())
    return false;
  const llvm::MachineInstr *origin = definitionOf(operand);
  return isVectorRegister(operand) ||
         (origin && origin->isCopy() && isCopyOfVectorRegister(origin->getOperand(1)));
}

} // namespace

// LLVM may select the scalar instruction for (a << n) + b although the operands differ by lane. It
// usually moves that to the vector unit, but of a long chain it computes the first lane's value
// alone.
void moveShiftAddsToVectorUnit(llvm::MachineFunction &function) {
  const llvm::MCInstrDesc &vectorForm = instructionNamed(function, "V_LSHL_ADD_U32_e64");
  const llvm::TargetInstrInfo &instructions = *function.getSubtarget().getInstrInfo();
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &each : llvm::make_early_inc_range(block)) {
      llvm::StringRef name = nameOf(each);
      unsigned amount = 0;
      if (!name.consume_front("S_LSHL") || name.consumeInteger(10, amount) ||
          llvm::none_of(each.explicit_uses(), isCopyOfVectorRegister))
        continue;
      auto newVgpr = [&] {
        return function.getRegInfo().createVirtualRegister(instructions.getRegClass(vectorForm, 0));
      };
      auto build = [&](const llvm::MCInstrDesc &form, llvm::Register result) {
        return llvm::BuildMI(block, each, each.getDebugLoc(), form, result);
      };
      const llvm::MCInstrDesc &copy = instructions.get(llvm::TargetOpcode::COPY);
      auto inVgpr = [&](const llvm::MachineOperand &source) {
        return build(source.isReg() ? copy : instructionNamed(function, "V_MOV_B32_e32"), newVgpr())
            .add(source)
            .getReg(0);
      };
      llvm::Register a = inVgpr(each.getOperand(1)), b = inVgpr(each.getOperand(2));
      llvm::Register sum =
          build(vectorForm, newVgpr()).addReg(a).addImm(amount).addReg(b).getReg(0);
      build(copy, each.getOperand(0).getReg()).addReg(sum);
      each.eraseFromParent();
    }
}

// When LLVM moves scalar code to the vector unit, it leaves operands in the wrong register class: a
// select's condition in one that includes EXEC, and scalar registers where only vector ones can be
// encoded, as in an absolute difference.
void repairRegisterClasses(llvm::MachineFunction &function) {
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &each : block)
      if (nameOf(each).starts_with("V_") && !each.usesCustomInsertionHook())
        for (llvm::MachineOperand &operand : each.explicit_uses())
          if (operand.isReg() && operand.getReg().isVirtual())
            repairClassOf(operand);
}

// On Instinct an instruction can read one scalar register. LLVM gives one to an SDWA select, or to
// an addition with carry, which already reads VCC.
void keepScalarsFromVccReaders(llvm::MachineFunction &function) {
  if (generationOf(function) != 9)
    return;
  const llvm::TargetRegisterClass *vgprs = function.getSubtarget().getInstrInfo()->getRegClass(
      instructionNamed(function, "V_MOV_B32_e32"), 0);
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &each : block)
      if (nameOf(each).ends_with("_sdwa") &&
          nameStartsWith(each, {"V_CNDMASK_", "V_ADDC_", "V_SUBB"}))
        for (llvm::MachineOperand &operand : each.explicit_uses())
          if (operand.isReg() && !isVectorRegister(operand)) {
            llvm::Register copy = function.getRegInfo().createVirtualRegister(vgprs);
            insertBefore(each, "V_MOV_B32_e32")
                .addDef(copy)
                .addReg(operand.getReg(), {}, operand.getSubReg());
            operand.ChangeToRegister(copy, /*isDef=*/false);
          }
}

// An index into a vector may turn out to be constant after selection. On Instinct, LLVM then takes
// the constant for the number of a register.
void keepIndicesInRegisters(llvm::MachineFunction &function) {
  constexpr unsigned index = 2; // after the result and the vector
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &each : block)
      if (nameOf(each).starts_with("V_INDIRECT_REG_READ_GPR_IDX") &&
          !each.getOperand(index).isReg())
        moveToRegister(each.getOperand(index), /*isScalar=*/true);
}

// `s_mov_b64` zero-extends a 32-bit literal, yet LLVM sometimes gives it a constant such as -2^31
// or 2^40, whose upper half is then lost. Its pseudo-instruction becomes two moves where it must.
void repairWideConstants(llvm::MachineFunction &function) {
  unsigned move = instructionNamed(function, "S_MOV_B64").getOpcode();
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &each : block)
      if (each.getOpcode() == move && each.getOperand(1).isImm() &&
          !llvm::isUInt<32>(each.getOperand(1).getImm()))
        each.setDesc(instructionNamed(function, "S_MOV_B64_IMM_PSEUDO"));
}

// A scalar addition takes its carry for set if any bit of the mask is. But after an xor, those of
// inactive lanes may be the only ones.
void maskScalarCarries(llvm::MachineFunction &function) {
  constexpr unsigned carryIn = 4;
  llvm::MachineRegisterInfo &registers = function.getRegInfo();
  const llvm::TargetRegisterInfo &info = *registers.getTargetRegisterInfo();
  auto readsCarry = [](const llvm::MachineInstr &each) {
    return nameStartsWith(each, {"S_ADD_CO_PSEUDO", "S_SUB_CO_PSEUDO"});
  };
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &sum : llvm::make_filter_range(block, readsCarry)) {
      llvm::MachineOperand &carry = sum.getOperand(carryIn);
      const llvm::MachineInstr *source =
          registers.getVRegDef(info.lookThruCopyLike(carry.getReg(), &registers));
      if (isVectorRegister(carry) ||
          (source && (readsCarry(*source) ||
                      nameStartsWith(*source, {"S_UADDO_", "S_USUBO_", "S_CSELECT_"}))))
        continue;
      bool isWide = hasFeature(function, "wavefrontsize64");
      llvm::Register masked = registers.cloneVirtualRegister(carry.getReg());
      insertBefore(sum, isWide ? "S_AND_B64" : "S_AND_B32")
          .addDef(masked)
          .add(carry)
          .addReg(registerNamed(info, isWide ? "EXEC" : "EXEC_LO"));
      carry.setReg(masked);
    }
}

} // namespace backend
