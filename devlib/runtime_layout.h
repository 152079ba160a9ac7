// The variables that the helpers keep in a module's data object. The back end includes this too.
#pragma once

#include <stdint.h>

namespace runtime {

// The heap: its cursors, a bit for each granule, and the granules.
inline constexpr uint32_t granuleSize = 16;
inline constexpr uint32_t cursorBytes = 16;
/// The count of granules is a multiple of this, which keeps them aligned after the bitmap.
inline constexpr uint32_t granuleStep = 128;

constexpr uint64_t heapVariableSize(uint32_t granules) {
  return cursorBytes + granules / 8 + uint64_t(granules) * granuleSize;
}

inline constexpr uint32_t wideLockCount = 256;

} // namespace runtime
