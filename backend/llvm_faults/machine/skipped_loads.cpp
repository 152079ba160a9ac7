// LLVM removes the jump over a short block, since vector instructions do nothing without lanes. But
// a scalar load ignores the mask, and its address may be valid only if some lane needs it:
//
//     s_and_saveexec_b64 s[0:1], vcc
//     s_cbranch_execz skip              must stay
//     s_load_dword s2, s[4:5], 0
//
// LLVM keeps the jump over inline assembly, so each such block has a statement for the time being.
#include "backend/core/machine_pass.h"
#include "backend/llvm_faults/machine/repairs.h"

namespace backend {

static constexpr llvm::StringLiteral marker = "; scalar load";

void markScalarLoads(llvm::MachineFunction &function) {
  const llvm::MCInstrDesc &statement =
      function.getSubtarget().getInstrInfo()->get(llvm::TargetOpcode::INLINEASM);
  for (llvm::MachineBasicBlock &block : function)
    if (llvm::any_of(block.instrs(), [](const llvm::MachineInstr &each) {
          return each.mayLoad() && nameStartsWith(each, {"S_LOAD_"});
        }))
      llvm::BuildMI(block, block.begin(), llvm::DebugLoc(), statement)
          .addExternalSymbol(function.createExternalSymbolName(marker))
          .addImm(0);
}

void unmarkScalarLoads(llvm::MachineFunction &function) {
  for (llvm::MachineBasicBlock &block : function)
    if (!block.empty() && llvm::is_contained(assemblyLines(block.front()), marker))
      block.front().eraseFromParent();
}

} // namespace backend
