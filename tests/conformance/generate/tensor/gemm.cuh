// The main loop of a GEMM. A block of four warps computes 128 x 64 elements, each warp 64 x 32,
// from two stages of swizzled shared memory that hold 128 bytes of K each.
#pragma once

#include "primitives.cuh"

constexpr int kThreads = 128, kBlockM = 128, kBlockN = 64, kTilesM = 4, kTilesN = 4;

// What a kernel derives its `Math` from, adding `Sums` and `mma`.
struct DefaultMath {
  static constexpr bool kRowMajorB = false; // B is [k][n] rather than [n][k]
  static DEVICE void convert(uint32_t (&)[4]) {}
};

DEVICE int warp_row() { return threadIdx.x / 64 * 64; }
DEVICE int warp_column() { return threadIdx.x / 32 % 2 * 32; }

// The place in the result of the first two sums of a tile; the other two are 8 rows below.
DEVICE int result_row(int tile) {
  return blockIdx.y * kBlockM + warp_row() + 16 * tile + threadIdx.x % 32 / 4;
}
DEVICE int result_column(int tile) {
  return blockIdx.x * kBlockN + warp_column() + 8 * tile + threadIdx.x % 4 * 2;
}

template <class Math>
DEVICE void multiply_stage(typename Math::Sums (&sums)[kTilesM][kTilesN], uint32_t a_tile,
                           uint32_t b_tile) {
  UNROLL for (int step = 0; step < 4; ++step) {
    uint32_t a[kTilesM][4], b[kTilesN / 2][4];
    UNROLL for (int i = 0; i < kTilesM; ++i) {
      load_a(a[i], a_tile, warp_row() + 16 * i, step);
      Math::convert(a[i]);
    }
    UNROLL for (int j = 0; j < kTilesN / 2; ++j) {
      if constexpr (Math::kRowMajorB) {
        load_b_transposed(b[j], b_tile, warp_column() + 16 * j, step);
      } else {
        load_b(b[j], b_tile, warp_column() + 16 * j, step);
      }
      Math::convert(b[j]);
    }
    UNROLL for (int i = 0; i < kTilesM; ++i) {
      UNROLL for (int j = 0; j < kTilesN; ++j) {
        Math::mma(sums[i][j], a[i], b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1]);
      }
    }
  }
}

template <class Math, class Element>
DEVICE void gemm_main_loop(typename Math::Sums (&sums)[kTilesM][kTilesN], const Element *a,
                           const Element *b, int n, int k) {
  constexpr int kBytes = sizeof(Element), kDepth = 128 / kBytes;
  __shared__ __align__(128) char stages[2][(kBlockM + kBlockN) * 128];
  const auto a_tile = [&](int index) { return shared_address(stages[index % 2]); };
  const auto b_tile = [&](int index) { return a_tile(index) + kBlockM * 128; };
  const auto fetch = [&](int index) {
    const int row = blockIdx.y * kBlockM, column = blockIdx.x * kBlockN, depth = index * kDepth;
    copy_tile<kBlockM, kThreads>(a_tile(index), a + row * k + depth, k * kBytes);
    if constexpr (Math::kRowMajorB) {
      copy_tile<kDepth, kThreads>(b_tile(index), b + depth * n + column, n * kBytes);
    } else {
      copy_tile<kBlockN, kThreads>(b_tile(index), b + column * k + depth, k * kBytes);
    }
  };

  const int count = k / kDepth;
  fetch(0);
  commit_copies();
#pragma unroll 1
  for (int index = 0; index < count; ++index) {
    if (index + 1 < count)
      fetch(index + 1);
    commit_copies();
    await_copies<1>();
    __syncthreads();
    multiply_stage<Math>(sums, a_tile(index), b_tile(index));
    __syncthreads();
  }
}

// Calls visit(sums of a tile, half, row, column) for each pair of neighbouring results.
template <class Sums, class Visit>
DEVICE void for_each_pair(Sums (&sums)[kTilesM][kTilesN], Visit visit) {
  UNROLL for (int i = 0; i < kTilesM; ++i) {
    UNROLL for (int j = 0; j < kTilesN; ++j) {
      visit(sums[i][j], 0, result_row(i), result_column(j));
      visit(sums[i][j], 1, result_row(i) + 8, result_column(j));
    }
  }
}
