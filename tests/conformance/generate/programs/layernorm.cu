// Adds a residual to half-precision rows and normalises them. The statistics are in float.
#include "portable.h"

#ifndef __HIP__
#include <cuda_fp16.h>
#elif !defined(__HIPCC_RTC__)
#include <hip/hip_fp16.h>
#endif

constexpr int THREADS = 96, ITEMS = 4;  // a row has at most THREADS * ITEMS pairs

__device__ float block_sum(float value) {
    __shared__ float of_warp[THREADS / WARP];
    value = warp_sum(value);
    __syncthreads();
    if (threadIdx.x % WARP == 0) of_warp[threadIdx.x / WARP] = value;
    __syncthreads();
    float sum = 0;
    for (float part : of_warp) sum += part;
    return sum;
}

KERNEL __launch_bounds__(THREADS)
    layernorm(const __half2* __restrict__ in, const __half2* __restrict__ residual,
              const __half2* __restrict__ gain, const __half2* __restrict__ bias,
              __half2* __restrict__ out, float2* __restrict__ statistics, int pairs,
              float epsilon) {
    int row = blockIdx.x * pairs;
    float2 items[ITEMS];
    float sum = 0, squares = 0;
#pragma unroll
    for (int item = 0; item < ITEMS; item++) {
        int i = item * THREADS + threadIdx.x;
        if (i >= pairs) break;
        items[item] = __half22float2(__hadd2(in[row + i], residual[row + i]));
        sum += items[item].x + items[item].y;
    }
    float mean = block_sum(sum) / (2 * pairs);
#pragma unroll
    for (int item = 0; item < ITEMS; item++) {
        if (item * THREADS + threadIdx.x >= pairs) break;
        float x = items[item].x -= mean, y = items[item].y -= mean;
        squares += x * x + y * y;
    }
    float scale = rsqrtf(block_sum(squares) / (2 * pairs) + epsilon);
    if (threadIdx.x == 0) statistics[blockIdx.x] = make_float2(mean, scale);
#pragma unroll
    for (int item = 0; item < ITEMS; item++) {
        int i = item * THREADS + threadIdx.x;
        if (i >= pairs) break;
        __half2 normal = __floats2half2_rn(items[item].x * scale, items[item].y * scale);
        out[row + i] = __hfma2(normal, gain[i], bias[i]);
    }
}
