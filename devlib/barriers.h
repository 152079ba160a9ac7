// The state of the barriers that are kept in software. The back end needs its size.
#pragma once

#include <stdint.h>

struct alignas(16) SoftwareBarriers {
  static constexpr uint32_t count = 17; // PTX's 16, and the cluster's
  static constexpr uint32_t maxWarps = 32;

  /// For each barrier: the set of waiting warps, how many warps have arrived, and their votes.
  uint64_t phases[count];
  /// Where a warp learns that it is released. It can wait for the cluster and for one more barrier.
  uint16_t mailboxes[2][maxWarps];
  uint32_t exitedWarps;
  uint32_t exitedLanes[maxWarps / 4]; // a byte for each warp
};
