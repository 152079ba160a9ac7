// A quantised layer: C[m][n] = saturate(round(scale[n] (A[m][k] B[n][k]^T + bias[n])) + zero).
#include "gemm.cuh"

struct Math : DefaultMath {
  using Sums = int[4];
  static DEVICE void mma(Sums &d, const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
    mma_s8(d, a, b0, b1);
  }
};

DEVICE uint16_t pack_saturated(int low, int high) {
  uint32_t packed;
  asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, 0;" : "=r"(packed) : "r"(high), "r"(low));
  return packed;
}

extern "C" __global__ void __launch_bounds__(kThreads)
    gemm_s8_requantise(const int8_t *a, const int8_t *b, int8_t *c, int n, int k,
                       const int2 *__restrict__ bias, const float2 *__restrict__ scale, int zero) {
  Math::Sums sums[kTilesM][kTilesN] = {};
  gemm_main_loop<Math>(sums, a, b, n, k);
  for_each_pair(sums, [&](const Math::Sums &sum, int half, int row, int column) {
    const int2 shift = bias[column / 2];
    const float2 factor = scale[column / 2];
    const int x = __float2int_rn(factor.x * (sum[2 * half] + shift.x)) + zero;
    const int y = __float2int_rn(factor.y * (sum[2 * half + 1] + shift.y)) + zero;
    *reinterpret_cast<uint16_t *>(c + row * n + column) = pack_saturated(x, y);
  });
}
