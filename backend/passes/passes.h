// Our passes over a kernel's LLVM IR, in the order in which pipeline.cpp runs them.
#pragma once

#include "backend/core/job.h"

namespace backend {

// From the syntax tree to values and pointers.

/// Decides from the PTX whether the kernel runs with f32 subnormals flushed.
void chooseDenormalMode(Job &job);

/// Removes the directed roundings of CUDA's `expf` and `round`. Straight after lowering.
void simplifyFloatIdioms(Job &job);

/// Removes the 32-bit division that nvcc puts beside each 64-bit one. Straight after lowering.
void removeDivisionBypasses(Job &job);

/// Fuses the products and sums that PTX lets us. Before inlining, so that no option changes which.
void fuseMultiplyAdd(Job &job);

/// Tells LLVM the target, the block size and the register limit.
void describeTarget(Job &job);

/// Inlines the PTX functions, at every optimisation level alike. What stays a call is recursive,
/// or too large to copy; it is `noinline`.
void inlineCalls(Job &job);

/// Retypes the integers that are provably pointers, gives generic accesses their spaces, and
/// promotes local memory to registers.
void recoverPointers(Job &job);

// From placeholders to AMD's operations.

/// Expands the `ptx.float.*` placeholders. Before the passes that look at what a kernel computes.
void expandFloats(Job &job);

/// Keeps LLVM from folding, without a flush, arithmetic that the hardware would flush.
void hideConstantSubnormals(Job &job);

/// Keeps each PTX barrier with the hardware's or in software. Leaves only `ptx.warp.*` calls.
void expandBarriers(Job &job);

/// Keeps LLVM from combining across lanes the atomics that one lane makes for its warp.
void spareLeaderAtomics(Job &job);

/// Lets the lanes of a wave wait for each other, where they may need to. Sets Job::progressReason.
void ensureProgress(Job &job);

/// Has all the lanes that it can find help with each bulk copy.
void shareBulkCopies(Job &job);

/// Keeps the shared-memory accesses of a converged warp in program order across its lanes.
void orderSharedAccesses(Job &job);

// The matrix passes run here: see matrix/matrix_passes.h.

/// Turns the collectives into the target's operations.
void expandCollectives(Job &job);

/// Finishes each atomic for the address space that it reaches. Runs after every pass that looks for
/// spin-waits, which would mistake its compare-and-swap loops for those.
void finishAtomics(Job &job);

/// Links and inlines the devlib helpers, and removes what the target rules out.
void inlineDevlib(Job &job);

/// Gives every shared variable, the compiler's own too, a fixed address.
void layOutSharedMemory(Job &job);

/// Runs LLVM's optimisations, as far as the level asks.
void optimize(Job &job);

/// Sends the shared addresses beyond LDS to the block's slab, and has the block claim that.
void overflowSharedMemory(Job &job);

// Shapes that suit the code generator. LLVM's optimisations would undo most of them.

/// Lets shared addresses that differ by a constant have one register.
void exposeSharedOffsets(Job &job);

/// Puts one branch around each run of `cp.async` that copies or pads under the same condition.
void branchAroundPaddedCopies(Job &job);

/// Starts together the global loads that a row of branches would wait for one by one.
void overlapGuardedLoads(Job &job);

/// Pairs f32 operations into packed ones, on the targets that have those.
void pairF32(Job &job);

/// Rewrites small local arrays that are indexed at run time so that LLVM keeps them in registers.
void indexLocalArrays(Job &job);

/// Lets a scaled 32-bit index and its base become one multiply-add.
void restoreWideIndexing(Job &job);

/// Takes the low half of a product from the wide product of the same factors, where there is one.
void shareWideProducts(Job &job);

/// Turns 64-bit divisions into short loops, and expands those that LLVM might get wrong.
void expandDivisions(Job &job);

/// Steers instruction selection where LLVM's own choice is inexact or long.
void steerFloatSelection(Job &job);

/// Keeps guarded traps from nesting the code that follows them.
void flattenTraps(Job &job);

/// Gives every loop a single entry.
void makeLoopsReducible(Job &job);

/// Moves arithmetic down to the block that needs it, where that does not cost registers.
void sinkArithmetic(Job &job);

/// Replaces allocations of a size or number that only the run decides.
void expandDynamicStack(Job &job);

/// Loads a small kernel's parameters at its start, under the schedules that group loads.
void fetchParametersTogether(Job &job);

/// Divides long blocks into scheduling regions, which bounds the time of LLVM's machine scheduler.
void divideIntoSchedulingRegions(Job &job);

/// Tells LLVM which inputs and hidden arguments the kernel does without.
void dropUnusedInputs(Job &job);

} // namespace backend
