// The remedies that are passes over machine code. The table in remedies.cpp says where each runs,
// and its file says why.
#pragma once

namespace llvm {
class LiveIntervals;
class MachineFunction;
} // namespace llvm

namespace backend {

// skipped_loads.cpp
void markScalarLoads(llvm::MachineFunction &function);
void unmarkScalarLoads(llvm::MachineFunction &function);

// scalar_waits.cpp
void waitForScalarLoads(llvm::MachineFunction &function);
void waitBeforeOverwriting(llvm::MachineFunction &function);
void forgetMixedInvariance(llvm::MachineFunction &function);

// waits.cpp
void keepWaitsOfLoops(llvm::MachineFunction &function);
void keepWaitsOfWriteBacks(llvm::MachineFunction &function);

// operands.cpp
void moveShiftAddsToVectorUnit(llvm::MachineFunction &function);
void repairRegisterClasses(llvm::MachineFunction &function);
void maskScalarCarries(llvm::MachineFunction &function);
void keepScalarsFromVccReaders(llvm::MachineFunction &function);
void keepIndicesInRegisters(llvm::MachineFunction &function);
void repairWideConstants(llvm::MachineFunction &function);

// frame_addresses.cpp
void separateFrameAddresses(llvm::MachineFunction &function);
void keepFrameAddressesEven(llvm::MachineFunction &function);

// sdwa.cpp
void guardByteSelection(llvm::MachineFunction &function);
void guardNestedSelections(llvm::MachineFunction &function);
void guardSignsOfFloats(llvm::MachineFunction &function);
void guardMergedParts(llvm::MachineFunction &function);
void guardDistantCarries(llvm::MachineFunction &function);

// peepholes.cpp
void disguiseOrs(llvm::MachineFunction &function);
void revealOrs(llvm::MachineFunction &function);
void guardClampedMaxima(llvm::MachineFunction &function);
void guardLaneMoves(llvm::MachineFunction &function);
void guardSwaps(llvm::MachineFunction &function);
void guardForeignCarries(llvm::MachineFunction &function);

// scalar_peepholes.cpp
void guardLiveScc(llvm::MachineFunction &function);
void guardNestedMasks(llvm::MachineFunction &function);
void guardBitTests(llvm::MachineFunction &function);
void guardCopiesOfExec(llvm::MachineFunction &function, llvm::LiveIntervals &intervals);

// phi_masks.cpp
void compareAfterPredicates(llvm::MachineFunction &function);
void keepPredicatesAlive(llvm::MachineFunction &function);

// loop_masks.cpp
void repeatMasksAfterLoops(llvm::MachineFunction &function);

// join_prologues.cpp
void placeWholeWaveRegistersFirst(llvm::MachineFunction &function, llvm::LiveIntervals &intervals);
void keepJoinPrologues(llvm::MachineFunction &function, llvm::LiveIntervals &intervals);

// live_parts.cpp
void defineSpareHalves(llvm::MachineFunction &function);
void defineVectorElements(llvm::MachineFunction &function);
void defineMissingParts(llvm::MachineFunction &function, llvm::LiveIntervals &intervals);
void splitLooseParts(llvm::MachineFunction &function, llvm::LiveIntervals &intervals);

// spills.cpp
void defineSpillLanesBeforeLoops(llvm::MachineFunction &function, llvm::LiveIntervals &intervals);
void alignUnevenSpills(llvm::MachineFunction &function);
void pinSpillSlots(llvm::MachineFunction &function, llvm::LiveIntervals &intervals);
void unpinSpillSlots(llvm::MachineFunction &function, llvm::LiveIntervals &intervals);

// long_branches.cpp
void reserveBranchRegistersInKernelsOnly(llvm::MachineFunction &function,
                                         llvm::LiveIntervals &intervals);
void allowForLongLiterals(llvm::MachineFunction &function, llvm::LiveIntervals &intervals);

// traps.cpp
void endBlocksAfterTraps(llvm::MachineFunction &function);

// hazards.cpp
void alignShiftAmounts(llvm::MachineFunction &function);
void padMatrixResults(llvm::MachineFunction &function);
void uncrossFloatPairs(llvm::MachineFunction &function);

// replay.cpp
void keepReplayedAddresses(llvm::MachineFunction &function);
void startWithLoneAccess(llvm::MachineFunction &function);

// hazard_paths.cpp
void padEveryPath(llvm::MachineFunction &function);

// merged_vcc.cpp
void waitForMergedVcc(llvm::MachineFunction &function);
void waitAroundUpperVcc(llvm::MachineFunction &function);

// dual_issue.cpp
void separateUnsafePairs(llvm::MachineFunction &function);
void removeSeparators(llvm::MachineFunction &function);

// assembly.cpp
void padAssembly(llvm::MachineFunction &function);

} // namespace backend
