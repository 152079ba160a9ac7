// Cooperative groups within a block.
#include "frame.cuh"

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

template <int LANES> __device__ void tile_collectives(const unsigned *in, unsigned *out) {
  auto tile = cg::tiled_partition<LANES>(cg::this_thread_block());
  Items v;
  load(in, v);
  store(out, {cg::reduce(tile, v[0], cg::plus<unsigned>()), cg::inclusive_scan(tile, v[1]),
              tile.shfl(v[2], 3) + tile.meta_group_rank(),
              unsigned(tile.any(v[3] % 16 == 0) + 2 * tile.all(v[3] % 64 != 0))});
}

KERNEL(tiles_of_4) { tile_collectives<4>(in, out); }
KERNEL(tiles_of_32) { tile_collectives<32>(in, out); }

KERNEL(tile_shuffles) {
  auto tile = cg::tiled_partition<16>(cg::this_thread_block());
  Items v;
  load(in, v);
  store(out, {tile.shfl_up(v[0], 3) ^ tile.shfl_down(v[1], 5), tile.shfl_xor(v[2], 9),
              tile.ballot(v[3] & 1), tile.match_any(v[3] % 3)});
}

KERNEL(tiles_in_branches) {
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  unsigned value = in[first_item()];
  for (unsigned turn = 0; turn < tile.meta_group_rank() % 3; ++turn)
    value += tile.shfl_xor(value, 1 + turn);
  if (tile.meta_group_rank() % 2)
    value = cg::reduce(tile, value, cg::greater<unsigned>());
  else
    value = cg::exclusive_scan(tile, value);
  out[first_item()] = value;
}

KERNEL(partitions) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  Items v;
  load(in, v);
  auto side = cg::binary_partition(warp, v[0] & 4);
  auto labelled = cg::labeled_partition(warp, int(v[1] % 5));
  store(out,
        {unsigned(side.thread_rank() + 100 * side.size()), side.shfl(v[2], 0),
         cg::reduce(labelled, v[2], cg::bit_xor<unsigned>()), cg::inclusive_scan(labelled, v[3])});
}

// Which threads are coalesced is open, but the tickets that they draw are 0 to count - 1 anyhow.
KERNEL(aggregated_tickets) {
  __shared__ unsigned next, holders[THREADS];
  auto block = cg::this_thread_block();
  holders[threadIdx.x] = next = 0;
  block.sync();
  if (in[first_item()] % 3) {
    auto active = cg::coalesced_threads();
    unsigned first = 0;
    if (active.thread_rank() == 0)
      first = atomicAdd(&next, active.size());
    atomicAdd(&holders[active.shfl(first, 0) + active.thread_rank()], 1);
  }
  block.sync();
  out[first_item()] = holders[threadIdx.x];
}

KERNEL(copy_async) {
  __shared__ alignas(16) unsigned tile[TILE];
  auto block = cg::this_thread_block();
  cg::memcpy_async(block, tile, in + blockIdx.x * TILE, sizeof tile);
  cg::wait(block);
  out[first_item()] = tile[TILE - 1 - threadIdx.x] - tile[threadIdx.x * 3];
}
