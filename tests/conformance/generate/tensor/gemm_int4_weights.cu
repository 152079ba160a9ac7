// C[32][n] = A[32][k] W, with f16 activations and 4-bit weights that have an offset of 8 and an
// f16 scale for each column and each 128 of k. A warp computes 32 columns.
//
// W is stored as the warps read it: [k / 32][n / 32][lane], one uint4 with a word for each 8
// columns. Nibbles i and i + 4 of a word form register i of two successive B fragments.
#include "primitives.cuh"

constexpr int kThreads = 128, kRows = 32, kDepth = 64, kGroup = 128;

// Puts the masked nibbles into the fractions of two halves whose value is otherwise 1024.
template <uint32_t Mask> DEVICE __half2 embed(uint32_t word) {
  asm("lop3.b32 %0, %0, %1, 0x64006400, 0xea;" : "+r"(word) : "n"(Mask));
  return halves(word);
}

DEVICE void dequantise(uint32_t (&b)[2], uint32_t word, __half2 scale) {
  const __half2 low = __hsub2(embed<0x000f000f>(word), __float2half2_rn(1024 + 8));
  const __half2 high =
      __hfma2(embed<0x00f000f0>(word), __float2half2_rn(1.0f / 16), __float2half2_rn(-64 - 8));
  b[0] = bits(__hmul2(low, scale));
  b[1] = bits(__hmul2(high, scale));
}

extern "C" __global__ void __launch_bounds__(kThreads)
    gemm_int4_weights(const __half *a, const uint4 *__restrict__ weights,
                      const __half *__restrict__ scales, __half2 *c, int n, int k) {
  __shared__ __align__(128) char stages[2][kRows * 128];
  const int thread = blockIdx.x * kThreads + threadIdx.x, lane = thread % 32;
  const int column = thread - lane;
  const auto stage = [&](int depth) { return shared_address(stages[depth / kDepth % 2]); };
  const auto fetch = [&](int depth) {
    copy_tile<kRows, kThreads>(stage(depth), a + depth, 2 * k);
    commit_copies();
  };

  float sums[2][4][4] = {};
  __half2 scale[4] = {};
  fetch(0);
#pragma unroll 1
  for (int depth = 0; depth < k; depth += kDepth) {
    const uint4 packed[2] = {weights[depth / 32 * n + thread],
                             weights[(depth / 32 + 1) * n + thread]};
    if (depth % kGroup == 0) {
      UNROLL for (int j = 0; j < 4; ++j) {
        scale[j] = __half2half2(scales[depth / kGroup * n + column + 8 * j + lane / 4]);
      }
    }
    await_copies<0>();
    __syncthreads();
    if (depth + kDepth < k)
      fetch(depth + kDepth);
    UNROLL for (int step = 0; step < 4; ++step) {
      const uint4 four = packed[step / 2];
      const uint32_t words[4] = {four.x, four.y, four.z, four.w};
      uint32_t left[2][4], b[2];
      UNROLL for (int i = 0; i < 2; ++i) load_a(left[i], stage(depth), 16 * i, step);
      UNROLL for (int j = 0; j < 4; ++j) {
        dequantise(b, words[j] >> step % 2 * 8, scale[j]);
        UNROLL for (int i = 0; i < 2; ++i) mma_f16(sums[i][j], left[i], b[0], b[1]);
      }
    }
  }

  UNROLL for (int i = 0; i < 4; ++i) {
    UNROLL for (int j = 0; j < 4; ++j) {
      const float *pair = &sums[i / 2][j][i % 2 * 2];
      c[((8 * i + lane / 4) * n + column + 8 * j) / 2 + lane % 4] =
          __floats2half2_rn(pair[0], pair[1]);
    }
  }
}
