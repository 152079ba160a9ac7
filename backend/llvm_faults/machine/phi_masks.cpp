// A phi of predicates becomes scalar logic at the end of each predecessor. That would overwrite the
// SCC of a uniform branch, so LLVM puts it before the comparison, even if the predicate comes
// later:
//
//     s_cmp_eq_u32 ...                     s_cmp_eq_u32 ...;  s_cselect_b32 kept, 1, 0
//     p = v_cmp_lt_u32 ...     becomes     p = v_cmp_lt_u32 ...
//     s_cbranch_scc1                       s_cmp_lg_u32 kept, 0;  s_cbranch_scc1
#include "backend/core/machine_pass.h"
#include "backend/llvm_faults/machine/repairs.h"

namespace backend {
namespace {

using llvm::MachineInstr;

bool givesPredicate(const MachineInstr &instruction) {
  const llvm::MachineRegisterInfo &registers = instruction.getMF()->getRegInfo();
  llvm::Register result = instruction.getOperand(0).getReg();
  return result.isVirtual() && llvm::StringRef(registers.getTargetRegisterInfo()->getRegClassName(
                                   registers.getRegClass(result))) == "VReg_1";
}

/// Whether a phi takes the result as a predicate. LLVM looks through the copy between the two.
bool feedsPredicatePhi(const MachineInstr &instruction) {
  const llvm::MachineRegisterInfo &registers = instruction.getMF()->getRegInfo();
  auto isPredicatePhi = [](const MachineInstr &user) {
    return user.isPHI() && givesPredicate(user);
  };
  auto hasUser = [&](const MachineInstr &source, auto accepts) {
    return llvm::any_of(source.all_defs(), [&](const llvm::MachineOperand &result) {
      return result.getReg().isVirtual() &&
             llvm::any_of(registers.use_nodbg_instructions(result.getReg()), accepts);
    });
  };
  return hasUser(instruction, [&](const MachineInstr &user) {
    return user.isCopy() && hasUser(user, isPredicatePhi);
  });
}

void compareAgain(MachineInstr &comparison, MachineInstr &branch) {
  llvm::MachineFunction &function = *branch.getMF();
  const llvm::TargetRegisterClass *scalar = function.getSubtarget().getInstrInfo()->getRegClass(
      instructionNamed(function, "S_CSELECT_B32"), 0);
  llvm::Register kept = function.getRegInfo().createVirtualRegister(scalar);
  insertAfter(comparison, "S_CSELECT_B32").addDef(kept).addImm(1).addImm(0);
  insertBefore(branch, "S_CMP_LG_U32").addReg(kept).addImm(0);
}

} // namespace

void compareAfterPredicates(llvm::MachineFunction &function) {
  for (llvm::MachineBasicBlock &block : function) {
    auto branch = block.getFirstTerminator();
    if (branch == block.end() || !nameStartsWith(*branch, {"S_CBRANCH_SCC"}))
      continue;
    llvm::Register scc = branch->getDesc().implicit_uses().front();
    bool hasLatePredicate = false;
    MachineInstr *earlier = branch->getPrevNode();
    for (; earlier && !earlier->definesRegister(scc, nullptr); earlier = earlier->getPrevNode())
      hasLatePredicate |= feedsPredicatePhi(*earlier);
    if (earlier && (hasLatePredicate || feedsPredicatePhi(*earlier)))
      compareAgain(*earlier, *branch);
  }
}

// LLVM makes a phi read a copy's source, though the copy may claim to be its last reader.
void keepPredicatesAlive(llvm::MachineFunction &function) {
  for (llvm::MachineBasicBlock &block : function)
    for (MachineInstr &instruction : block)
      if (instruction.isCopy() && givesPredicate(instruction))
        function.getRegInfo().clearKillFlags(instruction.getOperand(1).getReg());
}

} // namespace backend
