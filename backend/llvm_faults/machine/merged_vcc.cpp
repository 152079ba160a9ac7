// On gfx12 LLVM keeps one note of who wrote VCC last, and so loses some of its waits.
#include "backend/core/machine_pass.h"
#include "backend/llvm_faults/machine/repairs.h"

#include <llvm/CodeGen/TargetRegisterInfo.h>

namespace backend {
namespace {

using llvm::MachineInstr;

constexpr unsigned scalarWriteWait = 0xfffe; // s_wait_alu sa_sdst(0)
constexpr unsigned anyVccWriteWait = 0xfffc; // and va_vcc(0)

bool hasVccHazards(const llvm::MachineFunction &function) {
  return generationOf(function) == 12 && !hasFeature(function, "gfx1250-insts");
}

bool namesVcc(const MachineInstr &instruction, bool asResult) {
  const llvm::TargetRegisterInfo &registers =
      *instruction.getMF()->getSubtarget().getRegisterInfo();
  return llvm::any_of(instruction.operands(), [&](const llvm::MachineOperand &operand) {
    return operand.isReg() && operand.isDef() == asResult &&
           llvm::StringRef(registers.getName(operand.getReg())).starts_with("VCC");
  });
}

bool awaitsScalarWrites(const MachineInstr &instruction) {
  return nameOf(instruction) == "S_WAITCNT_DEPCTR" && (instruction.getOperand(0).getImm() & 1) == 0;
}

/// Whether, on some path, VCC's last writer starts with `unit`, and no wait lies between.
bool mayComeFrom(llvm::StringRef unit, const MachineInstr &reader) {
  auto writes = [](const MachineInstr &each) {
    return nameStartsWith(each, {"S_", "V_"}) && namesVcc(each, /*asResult=*/true);
  };
  auto isSource = [&](const MachineInstr &each) {
    return nameStartsWith(each, unit) && writes(each);
  };
  auto endsPath = [&](const MachineInstr &each) -> unsigned {
    return writes(each) || (unit == "S_" && awaitsScalarWrites(each));
  };
  return distanceSince(reader, 1, isSource, endsPath) == 0;
}

} // namespace

// A scalar instruction that reads VCC must wait if the scalar unit has just written it,
// but not if the vector unit has. Where paths of both kinds join, LLVM takes the second rule for
// both, and leaves the wait out.
void waitForMergedVcc(llvm::MachineFunction &function) {
  if (!hasVccHazards(function))
    return;
  for (llvm::MachineBasicBlock &block : function)
    for (MachineInstr &each : block)
      if (nameStartsWith(each, {"S_"}) && namesVcc(each, /*asResult=*/false) &&
          mayComeFrom("S_", each) && mayComeFrom("V_", each))
        insertBefore(each, "S_WAITCNT_DEPCTR").addImm(scalarWriteWait);
}

// The upper half can be a register of its own. A write to either half then makes LLVM forget one to
// the other, so we let no write overlap with one to the upper half.
void waitAroundUpperVcc(llvm::MachineFunction &function) {
  if (!hasVccHazards(function))
    return;
  const llvm::TargetRegisterInfo &registers = *function.getSubtarget().getRegisterInfo();
  auto isUpperHalf = [&](const llvm::MachineOperand &result) {
    return llvm::StringRef(registers.getName(result.getReg())) == "VCC_HI";
  };
  for (llvm::MachineBasicBlock &block : function)
    for (MachineInstr &each : block)
      if (nameStartsWith(each, {"S_", "V_"}) && llvm::any_of(each.defs(), isUpperHalf)) {
        insertBefore(each, "S_WAITCNT_DEPCTR").addImm(anyVccWriteWait);
        insertAfter(each, "S_WAITCNT_DEPCTR").addImm(anyVccWriteWait);
      }
}

} // namespace backend
