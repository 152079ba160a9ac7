// C[m][n] = A[m][k] B[n][k]^T in f32, with the factors rounded to tf32 in registers.
#include "gemm.cuh"

struct Math : DefaultMath {
  using Sums = float[4];
  static DEVICE void convert(uint32_t (&fragment)[4]) {
    UNROLL for (uint32_t &value : fragment) {
      asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(value) : "f"(__uint_as_float(value)));
    }
  }
  static DEVICE void mma(Sums &d, const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
    mma_tf32(d, a, b0, b1);
  }
};

extern "C" __global__ void __launch_bounds__(kThreads)
    gemm_tf32(const float *a, const float *b, float *c, int n, int k) {
  Math::Sums sums[kTilesM][kTilesN] = {};
  gemm_main_loop<Math>(sums, a, b, n, k);
  for_each_pair(sums, [&](const Math::Sums &sum, int half, int row, int column) {
    *reinterpret_cast<float2 *>(c + row * n + column) = {sum[2 * half], sum[2 * half + 1]};
  });
}
