// Attention forward for one head of 64 dimensions: O = softmax(scale Q K^T) V, and the base-2
// log-sum-exp of each row. A warp owns 16 queries and streams over tiles of 64 keys, rescaling
// its sums whenever a row's maximum grows. `scale` includes the factor log2(e).
#include "primitives.cuh"

constexpr int kThreads = 128, kTile = 64, kHead = 64, kTileBytes = kTile * kHead * 2;

using Sums = float[8][4]; // 16 rows of 64; a thread has parts of rows lane / 4 and lane / 4 + 8

DEVICE float power_of_two(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

DEVICE void multiply_keys(Sums &scores, const uint32_t (&queries)[4][4], uint32_t keys) {
  UNROLL for (int step = 0; step < 4; ++step) {
    UNROLL for (int j = 0; j < 8; j += 2) {
      uint32_t b[4];
      load_b(b, keys, 8 * j, step);
      mma_f16(scores[j], queries[step], b[0], b[1]);
      mma_f16(scores[j + 1], queries[step], b[2], b[3]);
    }
  }
}

DEVICE void mask_from(Sums &scores, int first_masked) {
  UNROLL for (int j = 0; j < 8; ++j) {
    UNROLL for (int e = 0; e < 4; ++e) {
      if (8 * j + int(threadIdx.x % 4) * 2 + e % 2 >= first_masked)
        scores[j][e] = -INFINITY;
    }
  }
}

// Turns one of the thread's two rows of scores into weights relative to the new maximum.
DEVICE void update_row(int row, Sums &scores, Sums &output, float &peak, float &total,
                       float scale) {
  float top = peak;
  UNROLL for (int j = 0; j < 8; ++j) {
    top = fmaxf(top, fmaxf(scores[j][2 * row], scores[j][2 * row + 1]));
  }
  top = fmaxf(top, __shfl_xor_sync(~0u, top, 1));
  top = fmaxf(top, __shfl_xor_sync(~0u, top, 2));
  const float shrink = power_of_two((peak - top) * scale), offset = -top * scale;
  peak = top;
  total *= shrink;
  UNROLL for (int j = 0; j < 8; ++j) {
    UNROLL for (int e = 2 * row; e < 2 * row + 2; ++e) {
      output[j][e] *= shrink;
      scores[j][e] = power_of_two(fmaf(scores[j][e], scale, offset));
      total += scores[j][e];
    }
  }
}

DEVICE void multiply_values(Sums &output, const Sums &weights, uint32_t values) {
  UNROLL for (int step = 0; step < 4; ++step) {
    uint32_t a[4];
    UNROLL for (int r = 0; r < 4; ++r) {
      const float *pair = &weights[2 * step + r / 2][r % 2 * 2];
      a[r] = bits(__floats2half2_rn(pair[0], pair[1]));
    }
    UNROLL for (int j = 0; j < 8; j += 2) {
      uint32_t b[4];
      load_b_transposed(b, values, 8 * j, step);
      mma_f16(output[j], a, b[0], b[1]);
      mma_f16(output[j + 1], a, b[2], b[3]);
    }
  }
}

// K and V are padded to whole tiles.
extern "C" __global__ void __launch_bounds__(kThreads)
    attention(const __half *q, const __half *k, const __half *v, __half2 *o, float *log_sums,
              int key_count, float scale) {
  __shared__ __align__(128) char q_tile[kTileBytes], stages[2][2 * kTileBytes];
  const int lane = threadIdx.x % 32, first_row = threadIdx.x / 32 * 16;
  const auto stage = [&](int key) { return shared_address(stages[key / kTile % 2]); };
  const auto fetch = [&](int key) {
    copy_tile<kTile, kThreads>(stage(key), k + key * kHead, 128);
    copy_tile<kTile, kThreads>(stage(key) + kTileBytes, v + key * kHead, 128);
    commit_copies();
  };

  copy_tile<kTile, kThreads>(shared_address(q_tile), q + blockIdx.x * kTile * kHead, 128);
  commit_copies();
  fetch(0);
  await_copies<1>();
  __syncthreads();
  uint32_t queries[4][4];
  UNROLL for (int step = 0; step < 4; ++step) {
    load_a(queries[step], shared_address(q_tile), first_row, step);
  }

  Sums output = {};
  float peak[2] = {-INFINITY, -INFINITY}, total[2] = {};
#pragma unroll 1
  for (int key = 0; key < key_count; key += kTile) {
    await_copies<0>();
    __syncthreads();
    if (key + kTile < key_count)
      fetch(key + kTile);
    Sums scores = {};
    multiply_keys(scores, queries, stage(key));
    if (key + kTile > key_count)
      mask_from(scores, key_count - key);
    UNROLL for (int row = 0; row < 2; ++row) {
      update_row(row, scores, output, peak[row], total[row], scale);
    }
    multiply_values(output, scores, stage(key) + kTileBytes);
  }

  UNROLL for (int row = 0; row < 2; ++row) {
    total[row] += __shfl_xor_sync(~0u, total[row], 1);
    total[row] += __shfl_xor_sync(~0u, total[row], 2);
    const int query = blockIdx.x * kTile + first_row + 8 * row + lane / 4;
    const float inverse = 1.0f / total[row];
    UNROLL for (int j = 0; j < 8; ++j) {
      o[query * kHead / 2 + 4 * j + lane % 4] =
          __floats2half2_rn(output[j][2 * row] * inverse, output[j][2 * row + 1] * inverse);
    }
    if (lane % 4 == 0)
      log_sums[query] = fmaf(peak[row], scale, __log2f(total[row]));
  }
}
