// Corrections to the rewrites that LLVM's AMDGPU target makes in the SelectionDAG.
#pragma once

namespace backend {

struct DagRule;

extern const DagRule noDotProducts, keepCarries, checkBytePermutes, keepSwappedWords,
    noNarrowCounts, leaveFlushToComparisons, keepFlushesOfCasts, keepVectorNegations,
    noExactReciprocals, keepSelectedConstants, keepNegatedMedians, noMedianBelowZero,
    keepClampedZeros;

} // namespace backend
