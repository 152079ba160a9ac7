// A branch that LLVM takes for divergent becomes a change of the execution mask, and a jump that is
// taken if no lane is left. LLVM removes the jump over a short block, since vector instructions do
// nothing without lanes. But MFMA and WMMA ignore the mask, and would change their accumulators:
//
//     s_and_saveexec_b32 s0, vcc_lo
//     s_cbranch_execz skip              must stay
//     v_wmma_f32_16x16x16_f16 ...
//
// LLVM keeps the jump over inline assembly, so each such block ends with an empty statement.
#include "backend/passes/matrix/flow/flow.h"
#include "backend/passes/matrix/layouts/units.h"
#include "backend/passes/matrix/matrix_passes.h"

#include <llvm/IR/InlineAsm.h>

namespace backend::matrix {

static void endWithStatement(llvm::BasicBlock &block) {
  llvm::IRBuilder<> ir(block.getTerminator());
  llvm::CallInst *statement = ir.CreateCall(llvm::InlineAsm::get(
      llvm::FunctionType::get(ir.getVoidTy(), false), "", "", /*hasSideEffects=*/true));
  statement->setOnlyAccessesInaccessibleMemory();
  statement->setDoesNotThrow();
}

void keepSkipBranches(Job &job) {
  for (llvm::Function &function : job.module)
    if (wholeWaveOf(function))
      for (llvm::BasicBlock &block : function)
        if (llvm::any_of(block, isUnitInstruction))
          endWithStatement(block);
}

} // namespace backend::matrix
