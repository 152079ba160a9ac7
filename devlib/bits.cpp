#include "devlib/devlib.h"

/// `fns`: the position of the |offset|th set bit from `base`, upwards or downwards, or all ones.
HELPER uint32_t ptx_find_nth_set(uint32_t mask, uint32_t base, int32_t offset) {
  if (base > 31)
    return ~0U;
  if (offset == 0)
    return mask >> base & 1 ? base : ~0U;

  // A search downwards is one upwards in the mirrored word.
  uint32_t mirror = offset < 0 ? 31 : 0;
  uint32_t toSkip = (offset < 0 ? 0U - offset : offset) - 1;
  uint32_t candidates = (offset < 0 ? __builtin_bitreverse32(mask) : mask) & ~0U << (base ^ mirror);
  if (toSkip >= uint32_t(__builtin_popcount(candidates)))
    return ~0U;

  // The highest position with no more than `toSkip` candidates below it.
  uint32_t position = 0;
  for (uint32_t step = 16; step; step /= 2)
    if (uint32_t(__builtin_popcount(candidates << (32 - position - step))) <= toSkip)
      position += step;
  return position ^ mirror;
}
