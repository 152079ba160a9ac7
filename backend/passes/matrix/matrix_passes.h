// The passes that expand the `ptx.matrix.*` placeholders, in the order in which pipeline.cpp runs
// them. docs/matrix.md tells the whole story. The folders' includes point one way:
//
//     asynchronous/   tiles/   portable/   shadows/   ->   flow/   ->   layouts/
#pragma once

#include "backend/core/job.h"

namespace backend::matrix {

/// Whether any of the placeholders is still called. Most kernels skip the passes that need one.
bool hasMatrices(const Job &job);
bool hasCopies(const Job &job);

// Asynchronous instructions, before the passes for barriers and progress.

/// Lets the loads of `cp.async` stay in flight during a loop's work. Needs no matrix instruction.
void overlapCopies(Job &job);

/// Computes the addresses of the operands that `wgmma` takes from shared memory.
void expandDescriptors(Job &job);

/// Makes `wgmma.wait_group` wait for all four warps, where a program could tell the difference.
void synchronizeWarpgroups(Job &job);

// From MMAs on blocks of 8 x 8 to the target's instructions.

/// Gives each loop a preheader and dedicated exits, where conversions of layout can go.
void prepareLoops(Job &job);

/// Carries f16 accumulators round loops as whole words, where PTX splits them into halves.
void rejoinHalves(Job &job);

/// Decides whether a function uses the matrix unit and how it gets whole waves. Marks the blocks
/// that only a part of a team may execute, and the values that are the same for a team.
void markConvergence(Job &job);

/// Replaces each MMA that the unit can compute by a part of a tile, with a conversion around every
/// operand and result.
void formTiles(Job &job);

/// Moves the MMAs that are left into small functions, if there are too many to copy code for each.
void outlineMmas(Job &job);

/// Replaces the MMAs that are left by conversions of their operands and by vector arithmetic.
void multiplyPortably(Job &job);

/// Where the warps of a wave may part before a tile, rebuilds the control flow so that the wave
/// visits every block that one of its lanes needs, with all lanes.
void linearize(Job &job);

/// Gives each `spread` the cheapest source: the result of a tile, a load, or a conversion.
void resolveSpreads(Job &job);

/// Moves each `gather` down to the code that reads its results, and out of loops that do not.
void sinkGathers(Job &job);

/// Turns the loads, spreads and gathers that remain into loads and moves between lanes.
void expandConversions(Job &job);

/// Lets saturating tiles wrap for as long as their accumulators cannot have grown too far.
void saturateLazily(Job &job);

/// Joins two tiles along k where the unit has an instruction of that depth.
void joinSteps(Job &job);

/// Where a missing warp will be a twin of the other, keeps it from what must not be done twice.
void guardAgainstTwins(Job &job);

/// Turns the tiles and the reads of other lanes into the target's instructions.
void expandTiles(Job &job);

// After every pass that adds to what a kernel does.

/// Notes for which launches two warps in a wave would leave SIMDs idle. In the variant for those,
/// makes the upper half of each wave the twin of the lower.
void giveEachWarpItsWave(Job &job);

/// Starts a kernel that needs whole waves with all 64 lanes, and gives the woken ones their inputs.
void wakeAbsentLanes(Job &job);

/// Keeps the branches by which a wave without active lanes skips its matrix instructions.
void keepSkipBranches(Job &job);

/// Loads from LDS ahead of their use, where no other wave can fill the wait.
void prefetchOperands(Job &job);

} // namespace backend::matrix
