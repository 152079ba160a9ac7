// cuda::barrier, and the other waits of libcu++.
#include "frame.cuh"

#include <cooperative_groups.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/latch>
#include <cuda/semaphore>
#include <new>

#pragma nv_diag_suppress static_var_with_dynamic_init

using Barrier = cuda::barrier<cuda::thread_scope_block>;

static __device__ void start(Barrier &barrier, int count) {
  if (threadIdx.x == 0)
    init(&barrier, count);
  __syncthreads();
}

KERNEL(phases) {
  __shared__ Barrier barrier;
  __shared__ unsigned tile[THREADS];
  start(barrier, THREADS);
  unsigned value = in[first_item()];
  for (int turn = 1; turn < 4; ++turn) {
    tile[threadIdx.x] = value;
    auto token = barrier.arrive();
    value *= 5;
    barrier.wait(std::move(token));
    value += tile[(threadIdx.x + 29 * turn) % THREADS];
    barrier.arrive_and_wait();
  }
  out[first_item()] = value;
}

KERNEL(dropping_out) {
  __shared__ Barrier barrier;
  __shared__ unsigned sums[4];
  if (threadIdx.x < 4)
    sums[threadIdx.x] = 0;
  start(barrier, THREADS);
  for (int turn = 0; turn < 4; ++turn) {
    if (in[first_item() + turn] % 4 == 0) {
      barrier.arrive_and_drop();
      return;
    }
    atomicAdd(&sums[turn], threadIdx.x);
    barrier.arrive_and_wait();
    out[first_item() + turn] = sums[turn];
  }
}

// The first warp fills a buffer that the others drain. On wave64 it shares a wave with one of them.
KERNEL(producer_and_consumers) {
  __shared__ Barrier empty, full;
  __shared__ unsigned buffer[32];
  start(empty, THREADS);
  start(full, THREADS);
  for (int turn = 0; turn < ITEMS; ++turn) {
    if (threadIdx.x < 32) {
      empty.arrive_and_wait();
      buffer[threadIdx.x] = in[first_item() + turn];
      (void)full.arrive();
    } else {
      (void)empty.arrive();
      full.arrive_and_wait();
      out[first_item() + turn] = buffer[threadIdx.x * 7 % 32] + turn;
    }
  }
}

KERNEL(copy_async) {
  __shared__ Barrier barrier;
  __shared__ alignas(16) unsigned tile[TILE];
  start(barrier, THREADS);
  cuda::memcpy_async(cooperative_groups::this_thread_block(), tile, in + blockIdx.x * TILE,
                     cuda::aligned_size_t<16>(sizeof tile), barrier);
  barrier.arrive_and_wait();
  out[first_item()] = tile[TILE - 1 - threadIdx.x] ^ tile[threadIdx.x * 2];
}

KERNEL(latch_and_semaphore) {
  using Latch = cuda::latch<cuda::thread_scope_block>;
  using Lock = cuda::binary_semaphore<cuda::thread_scope_block>;
  __shared__ alignas(Latch) char storage[sizeof(Latch)];
  Latch &done = *reinterpret_cast<Latch *>(storage);
  __shared__ Lock lock;
  __shared__ unsigned sum;
  if (threadIdx.x == 0) {
    new (&done) Latch(THREADS);
    new (&lock) Lock(1);
    sum = 0;
  }
  __syncthreads();
  if (threadIdx.x % 7 == 0) {
    lock.acquire();
    sum += in[first_item()];
    lock.release();
  }
  done.arrive_and_wait();
  out[first_item()] = sum;
}
