// Corrections to the patterns by which LLVM's AMDGPU target selects instructions.
#pragma once

namespace backend {

struct DagRule;

extern const DagRule hideZeroMinuend, hideFloatMedians, hideExclusiveVotes, hideSplitAddresses,
    hideForeignModifiers, hideNegativeZeroHalves, hideSharedHalfLoads, hideUncleanHalves,
    hideNarrowedProducts, hideSaturatedShifts, negatePairsByElement;

} // namespace backend
