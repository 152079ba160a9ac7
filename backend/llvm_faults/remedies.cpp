#include "backend/llvm_faults/remedies.h"

#include "backend/core/exit_joins.h"
#include "backend/core/float_guards.h"
#include "backend/core/identities.h"
#include "backend/llvm_faults/dag/combines.h"
#include "backend/llvm_faults/dag/patterns.h"
#include "backend/llvm_faults/ir/repairs.h"
#include "backend/llvm_faults/machine/repairs.h"

namespace backend {

using namespace hook;
using enum AtPass::Position;

// Repairs at the same position run in the order of this table.
llvm::ArrayRef<Remedy> remedies() {
  // clang-format off
  static const Remedy table[] = {
      // The order of memory accesses.
      {"scalar-loads", "isReallyAClobber, PR 219991",
       {AtPass{After, "amdgpu-annotate-uniform", keepLoadsOffScalarCache}}},
      {"swapped-buffers", "isClobberedInFunction, PR 187291",
       {AtPass{After, "amdgpu-annotate-uniform", keepMovingLoadsOffScalarCache}}},
      {"half-load", "AMDGPUDAGToDAGISel::matchLoadD16FromBuildVector", {InDag{&hideSharedHalfLoads}}},
      {"scalar-load-wait", "SIGfx12CacheControl::insertWait",
       {AtPass{Before, "si-insert-waitcnts", waitForScalarLoads}}},
      {"write-back-wait", "SIInsertWaitcnts::updateEventWaitcntAfter, PR 178316",
       {AtPass{Before, "si-insert-waitcnts", keepWaitsOfWriteBacks}}},
      {"fence-waits", "applyPreexistingWaitcnt, PR 220357",
       {AtPass{Before, "si-insert-waitcnts", keepWaitsOfLoops}}},

      // Hazards of the hardware.
      {"dual-issue", "checkVOPDRegConstraints, PRs 220348 and 224741",
       {AtPass{Before, "gcn-create-vopd", separateUnsafePairs},
        AtPass{After, "gcn-create-vopd", removeSeparators}}},
      {"hazard-paths", "GCNHazardRecognizer::getWaitStatesSince",
       {AtPass{After, "post-RA-hazard-rec", padEveryPath}}},
      {"assembly-waits", "GCNHazardRecognizer::checkInlineAsmHazards",
       {AtPass{After, "post-RA-hazard-rec", padAssembly}}},
      {"merged-vcc", "AMDGPUWaitSGPRHazards::runOnMachineBasicBlock",
       {AtPass{After, "amdgpu-wait-sgpr-hazards", waitForMergedVcc}}},
      {"upper-vcc", "AMDGPUWaitSGPRHazards::runOnMachineBasicBlock",
       {AtPass{After, "amdgpu-wait-sgpr-hazards", waitAroundUpperVcc}}},
      {"mfma-waits", "GCNHazardRecognizer::checkMAIHazards90A",
       {AtPass{Before, "branch-relaxation", padMatrixResults}}},
      {"shift-amount", "GCNHazardRecognizer::fixShift64HighRegBug",
       {AtPass{Before, "detect-dead-lanes", alignShiftAmounts}}},
      {"replayed-loads", "SILoadStoreOptimizer::getNewOpcode, PR 219886",
       {AtPass{After, "si-load-store-opt", keepReplayedAddresses}}},
      {"first-access", "PR 208467", {AtPass{After, "si-insert-waitcnts", startWithLoneAccess}}},

      // What LLVM derives from launch bounds.
      {"masked-thread-id", "GCNTTIImpl::isAlwaysUniform",
       {AtPass{Before, "amdgpu-uniform-intrinsic-combine", guardMaskedThreadIds},
        AtPass{Before, "amdgpu-late-codegenprepare", guardMaskedThreadIds},
        AtPass{Before, "amdgpu-annotate-uniform", guardMaskedThreadIds}}},
      {"lane-id", "AMDGPUCodeGenPrepareImpl::tryReplaceWithWorkitemId",
       {AtPass{Before, "amdgpu-codegenprepare", hideBlockShape},
        AtPass{After, "amdgpu-codegenprepare", restoreBlockShape}}},

      // Control flow.
      {"one-latch", "StructurizeCFG::handleLoops",
       {AtPass{Before, "structurizecfg", joinLatches}}},
      {"no-hoisting", "StructurizeCFG::hoistZeroCostElseBlockPhiValues",
       {AtPass{Instead, "structurizecfg", structurizeWithoutHoisting}}},
      {"reducible", "FixIrreducible", {OwnPass{"reducible"}}},
      // Without the phi at a loop's exit, a lane would read a scalar register's last value and not the
      // one with which it left the loop. This pass removes such phis.
      {"exit-phis", "SIFoldOperandsImpl::foldOperand, PR 203256", {AtPass{Instead, "opt-phis"}}},
      // From the structurizer on, each loop has one exit.
      {"exit-joins", "DivergencePropagator::computeJoinPoints, PR 216296",
       {Asked{"passes/uniformity.cpp"},
        AtPass{Before, "amdgpu-uniform-intrinsic-combine", exposeExitJoins},
        AtPass{After, "amdgpu-uniform-intrinsic-combine", removeIdentities},
        AtPass{Before, "amdgpu-atomic-optimizer", exposeExitJoins},
        AtPass{After, "amdgpu-atomic-optimizer", removeIdentities},
        AtPass{Before, "amdgpu-unify-divergent-exit-nodes", exposeExitJoins},
        AtPass{After, "amdgpu-unify-divergent-exit-nodes", removeIdentities}}},
      {"pointer-phi", "InstCombinerImpl::foldIntegerTypedPHI, PR 181064", {Asked{"passes/optimize.cpp"}}},
      {"vector-phi", "InstCombinerImpl::scalarizePHI, PR 197225", {Asked{"passes/optimize.cpp"}}},
      {"phi-masks", "PhiLoweringHelper::getSaluInsertionAtEnd",
       {AtPass{Before, "si-i1-copies", compareAfterPredicates}}},
      {"phi-kills", "Vreg1LoweringHelper::collectIncomingValuesFromPhi",
       {AtPass{Before, "si-i1-copies", keepPredicatesAlive}}},
      {"loop-masks", "SIInstrInfo::isIgnorableUse",
       {AtPass{Before, "detect-dead-lanes", repeatMasksAfterLoops}}},
      {"vote-branch", "AMDGPUDAGToDAGISel::SelectBRCOND", {InDag{&hideExclusiveVotes}}},
      {"live-scc", "SIPreEmitPeephole::optimizeVccBranch, issue 215745",
       {AtPass{Before, "si-pre-emit-peephole", guardLiveScc}}},
      // Where two branches end together, the inner one's lanes would not rejoin. Its empty last
      // block may later get reloads and copies, which then miss those lanes.
      {"inner-joins", "SILowerControlFlow::optimizeEndCf",
       {Option{"amdgpu-remove-redundant-endcf", "false"}}},
      {"join-prologues", "SIInstrInfo::isBasicBlockPrologue",
       {AtPass{After, "si-lower-sgpr-spills", keepJoinPrologues}}},
      {"skipped-loads", "SIPreEmitPeephole::mustRetainExeczBranch",
       {AtPass{Before, "si-pre-emit-peephole", markScalarLoads},
        AtPass{After, "si-pre-emit-peephole", unmarkScalarLoads}}},
      {"long-branch", "SIFrameLowering::processFunctionBeforeFrameIndicesReplaced, issue 224205",
       {AtPass{Before, "amdgpu-pre-ra-long-branch-reg", reserveBranchRegistersInKernelsOnly}}},
      {"last-trap", "SIInstrInfo::insertSimulatedTrap, issue 208912",
       {AtPass{Before, "finalize-isel", endBlocksAfterTraps}}},
      {"frame-address", "SIRegisterInfo::eliminateFrameIndex, PRs 193498, 208629 and 223789",
       {AtPass{Before, "detect-dead-lanes", separateFrameAddresses}}},
      {"dynamic-stack", "SITargetLowering::LowerDYNAMIC_STACKALLOC", {OwnPass{"dynamic-stack"}}},

      // Integers.
      // For (x & 0xffffff) * y + z in 64 bits, the mask goes but a 32-bit multiply is selected.
      {"mul24", "AMDGPUCodeGenPrepareImpl::replaceMulWithMul24",
       {Option{"amdgpu-codegenprepare-mul24", "false"}}},
      {"division", "AMDGPUCodeGenPrepareImpl::expandDivRem24, issue 194829, PR 196418", {OwnPass{"wide-division"}}},
      {"dot-product", "SITargetLowering::performAddCombine, PR 198412", {InDag{&noDotProducts}}},
      {"carry", "SITargetLowering::performAddCarrySubCarryCombine, PR 204362", {InDag{&keepCarries}}},
      {"scalar-carry", "SITargetLowering::EmitInstrWithCustomInserter",
       {AtPass{Before, "finalize-isel", maskScalarCarries}}},
      {"byte-permute", "matchPERM", {InDag{&checkBytePermutes}}},
      {"swapped-words", "SITargetLowering::performOrCombine", {InDag{&keepSwappedWords}}},
      {"narrow-count", "AMDGPUTargetLowering::getFFBX_U32", {InDag{&noNarrowCounts}}},
      {"packed-shift", "AshrPkI8Pat and AshrPkU8Pat", {InDag{&hideSaturatedShifts}}},
      {"split-address", "getBaseWithOffsetUsingSplitOR", {InDag{&hideSplitAddresses}}},
      {"bitop3", "AMDGPUDAGToDAGISel::SelectBITOP3, PR 198556", {Asked{"target/machine.cpp"}}},
      {"or-with-ones", "SIFoldOperandsImpl::tryConstantFoldOp",
       {AtPass{Before, "si-fold-operands", disguiseOrs},
        AtPass{After, "si-fold-operands", revealOrs}}},
      {"byte-select", "SIPeepholeSDWA::matchSDWAOperand, PR 198491",
       {AtPass{Before, "si-peephole-sdwa", guardByteSelection, /*isOnlyFromO2=*/true}}},
      {"nested-select", "combineSdwaSel, PR 218512",
       {AtPass{Before, "si-peephole-sdwa", guardNestedSelections, /*isOnlyFromO2=*/true}}},
      {"signed-select", "SDWASrcOperand::convertToSDWA",
       {AtPass{Before, "si-peephole-sdwa", guardSignsOfFloats, /*isOnlyFromO2=*/true}}},
      {"merged-parts", "SDWADstPreserveOperand::convertToSDWA, PR 217084",
       {AtPass{Before, "si-peephole-sdwa", guardMergedParts, /*isOnlyFromO2=*/true}}},
      {"distant-carry", "SIPeepholeSDWA::pseudoOpConvertToVOP2, PR 220798",
       {AtPass{Before, "si-peephole-sdwa", guardDistantCarries, /*isOnlyFromO2=*/true}}},
      {"scalar-select", "SIPeepholeSDWA::legalizeScalarOperands",
       {AtPass{After, "si-peephole-sdwa", keepScalarsFromVccReaders, /*isOnlyFromO2=*/true}}},
      {"shift-add", "the patterns of S_LSHL1_ADD_U32, PR 198508",
       {AtPass{Before, "si-fix-sgpr-copies", moveShiftAddsToVectorUnit}}},
      {"wrapped-index", "Vectorizer::getConstantOffsetComplexAddrs, PR 223500",
       {AtPass{Before, "load-store-vectorizer", hideExtendedIndices, /*isOnlyFromO2=*/true},
        AtPass{After, "load-store-vectorizer", removeIdentities, /*isOnlyFromO2=*/true}}},
      {"wrapped-stride", "StraightLineStrengthReduce::candidatePredicate, PR 204278",
       {AtPass{Before, "slsr", hideExtendedIndices, /*isOnlyFromO2=*/true},
        AtPass{After, "slsr", removeIdentities, /*isOnlyFromO2=*/true}}},
      {"wide-constant", "SIFixSGPRCopies::tryMoveVGPRConstToSGPR",
       {AtPass{Before, "postrapseudos", repairWideConstants}}},

      // Floats.
      {"float-sums", "AMDGPUAtomicOptimizerImpl::visitAtomicRMWInst",
       {AtPass{Before, "amdgpu-atomic-optimizer", disguiseFloatAdds},
        AtPass{After, "amdgpu-atomic-optimizer", revealFloatAdds}}},
      {"zero-minus", "AMDGPUDAGToDAGISel::SelectVOP3ModsImpl", {InDag{&hideZeroMinuend}}},
      {"flushed-comparison", "InstCombinerImpl::visitFCmpInst",
       {Asked{"passes/floats/expand_floats.cpp"}, InDag{&leaveFlushToComparisons}}},
      {"flush-folds", "simplifyFMulInst, simplifyFAddInst and their like",
       {Asked{"core/utilities.cpp"},
        AtPass{Before, "amdgpu-uniform-intrinsic-combine", addFlushes}}},
      {"float-classes", "computeKnownFPClass",
       {Asked{"core/utilities.cpp"},
        AtPass{Before, "early-cse", hideMisjudgedCalls, /*isOnlyFromO2=*/true},
        AtPass{After, "early-cse", revealMisjudgedCalls, /*isOnlyFromO2=*/true}}},
      {"flush-after-cast", "SITargetLowering::isCanonicalized", {InDag{&keepFlushesOfCasts}}},
      {"constant-reciprocal", "AMDGPUTargetLowering::performRcpCombine",
       {InDag{&noExactReciprocals}}},
      {"select-nan", "SITargetLowering::performSelectCombine", {InDag{&keepSelectedConstants}}},
      {"negation", "AMDGPUTargetLowering::performFNegCombine",
       {InDag{&keepNegatedMedians}, InDag{&keepVectorNegations}}},
      {"select-zero", "matchSelectPattern, issue 93414",
       {AtPass{Before, "amdgpu-annotate-uniform", keepSelectsOfZeros}}},
      {"median-zero", "SITargetLowering::performFPMed3ImmCombine", {InDag{&noMedianBelowZero}}},
      {"median-nan", "FPMed3Pat", {InDag{&hideFloatMedians}}},
      {"packed-modifiers", "AMDGPUDAGToDAGISel::SelectVOP3PMods", {InDag{&hideForeignModifiers}}},
      {"pair-negation", "the pattern for fneg of v2f32", {InDag{&negatePairsByElement}}},
      {"negative-zero-half", "FP_ZERO and fpimmzero", {InDag{&hideNegativeZeroHalves}}},
      {"upper-half", "AMDGPUDAGToDAGISel::fp16SrcZerosHighBits", {InDag{&hideUncleanHalves}}},
      {"mixed-rounding", "MadFmaMixPats", {InDag{&hideNarrowedProducts}}},
      {"constant-subnormals", "ConstantFoldCall, AMDGPUCodeGenPrepareImpl::foldBinOpIntoSelect",
       {OwnPass{"constant-subnormals"}}},
      {"fraction", "AMDGPUCodeGenPrepareImpl::matchFractPat, PR 219515",
       {AtPass{Before, "amdgpu-codegenprepare", hideFractions},
        AtPass{After, "amdgpu-codegenprepare", removeIdentities}}},
      {"clamped-maximum", "SIFoldOperandsImpl::isClamp, PR 224517",
       {AtPass{Before, "si-fold-operands", guardClampedMaxima}}},
      {"clamp-zero", "SITargetLowering::performClampCombine", {InDag{&keepClampedZeros}}},

      // Registers and lanes.
      {"true16", "SIInstrInfo::moveToVALUImpl", {Asked{"target/machine.cpp"}}},
      {"register-classes", "SIInstrInfo::moveToVALUImpl",
       {AtPass{Before, "finalize-isel", repairRegisterClasses}}},
      {"volatile-local", "SITargetLowering::isSDNodeSourceOfDivergence",
       {AtPass{Before, "amdgpu-late-codegenprepare", makeAtomicFlatLoadsDivergent}}},
      {"promoted-loads", "AMDGPUPromoteAllocaImpl::promoteAllocaToVector, PRs 186944 and 188202",
       {AtPass{Before, "amdgpu-promote-alloca", hideLocalLoads},
        AtPass{After, "amdgpu-promote-alloca", removeIdentities}}},
      {"frozen-values", "SelectionDAGISel::Select_FREEZE, issue 58321",
       {AtPass{Before, "amdgpu-late-codegenprepare", zeroFrozenValues}}},
      {"index-range", "emitIndirectDst",
       {AtPass{Before, "amdgpu-late-codegenprepare", clampVectorIndices}}},
      {"constant-index", "SIInstrInfo::expandPostRAPseudo, PR 179699",
       {AtPass{Before, "detect-dead-lanes", keepIndicesInRegisters}}},
      {"spare-halves", "LiveRangeCalc::updateSSA",
       {AtPass{Before, "detect-dead-lanes", defineSpareHalves}}},
      {"vector-elements", "RegisterCoalescer::adjustCopiesBackFrom, issue 62391",
       {AtPass{After, "detect-dead-lanes", defineVectorElements}}},
      {"loose-parts", "RenameIndependentSubregs::computeMainRangesFixFlags",
       {AtPass{After, "rename-independent-subregs", splitLooseParts}}},
      {"live-parts", "LiveRangeCalc::isDefOnEntry",
       {AtPass{Before, "rewrite-partial-reg-uses", defineMissingParts}}},
      {"spill-offset", "SIRegisterInfo::buildSpillLoadStore, PR 179182",
       {AtPass{Before, "prologepilog", alignUnevenSpills}}},
      {"loop-spills", "SILowerSGPRSpills::updateLaneVGPRDomInstr",
       {AtPass{After, "si-lower-sgpr-spills", defineSpillLanesBeforeLoops}}},
      {"hoisted-spills", "InlineSpiller::hoistSpillInsideBB, PRs 193880 and 211809",
       {AtPass{After, "si-lower-sgpr-spills", placeWholeWaveRegistersFirst}}},
      // A copy lands behind a block's prologue, which may still claim to be its source's last reader.
      {"sunk-copies", "PostRAMachineSinkingImpl::tryToSinkCopy",
       {AtPass{Instead, "postra-machine-sink"}}},
      // LLVM would also swap the operands of a DPP instruction, of which only the first changes
      // lanes. So they are made after the last passes that swap.
      {"dpp", "GCNDPPCombine::combineDPPMov, PR 218393",
       {AtPass{Before, "gcn-dpp-combine", guardLaneMoves},
        Postpone{"gcn-dpp-combine", "dead-mi-elimination"}}},
  };
  // clang-format on
  return table;
}

} // namespace backend
