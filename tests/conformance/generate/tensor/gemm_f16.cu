// C[m][n] = A[m][k] B[k][n], from f16 to f32.
#include "gemm.cuh"

struct Math : DefaultMath {
  using Sums = float[4];
  static constexpr bool kRowMajorB = true;
  static DEVICE void mma(Sums &d, const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
    mma_f16(d, a, b0, b1);
  }
};

extern "C" __global__ void __launch_bounds__(kThreads)
    gemm_f16(const __half *a, const __half *b, float *c, int n, int k) {
  Math::Sums sums[kTilesM][kTilesN] = {};
  gemm_main_loop<Math>(sums, a, b, n, k);
  for_each_pair(sums, [&](const Math::Sums &sum, int half, int row, int column) {
    *reinterpret_cast<float2 *>(c + row * n + column) = {sum[2 * half], sum[2 * half + 1]};
  });
}
