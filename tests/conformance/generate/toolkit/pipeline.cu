// cuda::pipeline: for one thread, for a block, and with producers apart from consumers.
#include "frame.cuh"

#include <cooperative_groups.h>
#include <cuda/pipeline>

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;

constexpr int STAGES = 2;
using State = cuda::pipeline_shared_state<cuda::thread_scope_block, STAGES>;

static __device__ const unsigned *batch(const unsigned *in, int number) {
  return in + blockIdx.x * TILE + number * THREADS;
}

KERNEL(of_a_thread) {
  __shared__ unsigned staged[STAGES][THREADS];
  auto pipeline = cuda::make_pipeline();
  for (int used = 0, fetched = 0; used < ITEMS; ++used) {
    for (; fetched < used + STAGES; ++fetched) {
      pipeline.producer_acquire();
      if (fetched < ITEMS)
        cuda::memcpy_async(&staged[fetched % STAGES][threadIdx.x], batch(in, fetched) + threadIdx.x,
                           sizeof(unsigned), pipeline);
      pipeline.producer_commit();
    }
    cuda::pipeline_consumer_wait_prior<STAGES - 1>(pipeline);
    __syncthreads();
    out[first_item() + used] = staged[used % STAGES][THREADS - 1 - threadIdx.x];
    __syncthreads();
    pipeline.consumer_release();
  }
}

KERNEL(of_a_block) {
  __shared__ alignas(16) unsigned staged[STAGES][THREADS];
  __shared__ State state;
  auto block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
#pragma unroll 1
  for (int used = 0, fetched = 0; used < ITEMS; ++used) {
#pragma unroll 1
    for (; fetched < ITEMS && fetched < used + STAGES; ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, staged[fetched % STAGES], batch(in, fetched),
                         cuda::aligned_size_t<16>(sizeof staged[0]), pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    out[first_item() + used] = staged[used % STAGES][threadIdx.x * 5 % THREADS];
    pipeline.consumer_release();
  }
}

KERNEL(with_roles) {
  __shared__ unsigned staged[STAGES][32];
  __shared__ State state;
  bool produces = threadIdx.x < 32;
  auto pipeline =
      cuda::make_pipeline(cg::this_thread_block(), &state,
                          produces ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer);
#pragma unroll 1
  for (int turn = 0; turn < ITEMS; ++turn) {
    if (produces) {
      pipeline.producer_acquire();
      cuda::memcpy_async(&staged[turn % STAGES][threadIdx.x], batch(in, turn) + threadIdx.x,
                         sizeof(unsigned), pipeline);
      pipeline.producer_commit();
    } else {
      pipeline.consumer_wait();
      out[first_item() + turn] = staged[turn % STAGES][threadIdx.x * 3 % 32];
      pipeline.consumer_release();
    }
  }
}
