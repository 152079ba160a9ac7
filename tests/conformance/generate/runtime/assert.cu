// Kernels that stop when one thread's number equals `culprit`, and otherwise store a result.
#include <cassert>

#define KERNEL extern "C" __global__ void

static __device__ int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL in_kernel(int culprit, int *out) {
  assert(thread() != culprit);
  out[thread()] = thread() * 3;
}

__device__ __noinline__ int checked_square(int value, int culprit) {
  assert(value != culprit && "a message");
  return value * value;
}

KERNEL in_callee(int culprit, int *out) { out[thread()] = checked_square(thread(), culprit); }

KERNEL before_barrier(int culprit, int *out) {
  __shared__ int tile[96];
  tile[threadIdx.x] = thread();
  assert(thread() != culprit);
  __syncthreads();
  out[thread()] = tile[95 - threadIdx.x];
}

KERNEL bare(int culprit, int *out) {
  if (thread() == culprit)
    __trap();
  out[thread()] = ~thread();
}
