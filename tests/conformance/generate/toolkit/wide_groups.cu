// Tiles of several warps, which meet through shared memory that the driver reserves.
#include "frame.cuh"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

KERNEL(two_warps_in_256) {
  __shared__ cg::block_tile_memory<256> memory;
  __shared__ unsigned passed[256];
  auto tile = cg::tiled_partition<64>(cg::this_thread_block(memory));
  unsigned value = passed[threadIdx.x] = in[first_item()];
  tile.sync();
  store(out, {passed[threadIdx.x ^ 63], cg::reduce(tile, value, cg::plus<unsigned>()),
              cg::inclusive_scan(tile, value), tile.shfl(value, 40)});
}
