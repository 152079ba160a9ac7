// Grid-wide synchronisation, which needs a cooperative launch.
#include "frame.cuh"

#include <cooperative_groups.h>

namespace cg = cooperative_groups;

KERNEL(exchange_between_blocks) {
  cg::grid_group grid = cg::this_grid();
  unsigned rank = grid.thread_rank(), threads = grid.size();
  unsigned value = in[rank] + grid.is_valid();
  for (int turn = 0; turn < 3; ++turn) {
    out[rank] = value;
    grid.sync();
    value = value * 3 + out[(rank + THREADS * (turn + 1) + 1) % threads];
    grid.sync();
  }
  out[rank] = value;
}

KERNEL(arrive_then_wait) {
  cg::grid_group grid = cg::this_grid();
  unsigned rank = grid.thread_rank(), threads = grid.size();
  out[rank] = in[rank];
  auto token = grid.barrier_arrive();
  unsigned own = in[rank] * 7;
  grid.barrier_wait(std::move(token));
  out[threads + rank] = own + out[threads - 1 - rank];
}
