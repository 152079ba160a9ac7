// A linear layer in bf16: C[m][n] = relu(alpha A[m][k] B[n][k]^T + bias[n]).
#include <cuda_bf16.h>

#include "gemm.cuh"

struct Math : DefaultMath {
  using Sums = float[4];
  static DEVICE void mma(Sums &d, const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
    mma_bf16(d, a, b0, b1);
  }
};

extern "C" __global__ void __launch_bounds__(kThreads)
    gemm_bf16_bias_relu(const __nv_bfloat16 *a, const __nv_bfloat16 *b, __nv_bfloat16 *c, int n,
                        int k, const __nv_bfloat162 *__restrict__ bias, float alpha) {
  Math::Sums sums[kTilesM][kTilesN] = {};
  gemm_main_loop<Math>(sums, a, b, n, k);
  for_each_pair(sums, [&](const Math::Sums &sum, int half, int row, int column) {
    const float2 shift = __bfloat1622float2(bias[column / 2]);
    const float x = fmaxf(fmaf(alpha, sum[2 * half], shift.x), 0.0f);
    const float y = fmaxf(fmaf(alpha, sum[2 * half + 1], shift.y), 0.0f);
    *reinterpret_cast<__nv_bfloat162 *>(c + row * n + column) = __floats2bfloat162_rn(x, y);
  });
}
