// C[m][n] = alpha A[m][k] B[k][n] + beta C through the wmma API, from padded shared memory.
// The next tile waits in registers while the current one is multiplied.
#include <mma.h>

#include "primitives.cuh"

namespace wmma = nvcuda::wmma;

constexpr int kThreads = 128, kBlockM = 128, kBlockN = 64, kDepth = 64, kPitch = 64 + 8;
constexpr int kRowsPerPass = kThreads / 8;

using FragmentA = wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major>;
using FragmentB = wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::row_major>;
using FragmentC = wmma::fragment<wmma::accumulator, 16, 16, 16, float>;

// A thread's share of a tile of `Rows` x 64 elements.
template <int Rows> struct Staged {
  uint4 chunks[Rows / kRowsPerPass];

  DEVICE void read(const __half *from, int pitch) {
    UNROLL for (int i = 0; i < Rows / kRowsPerPass; ++i) {
      const __half *row = from + (i * kRowsPerPass + threadIdx.x / 8) * pitch;
      chunks[i] = reinterpret_cast<const uint4 *>(row)[threadIdx.x % 8];
    }
  }

  DEVICE void write(__half (&tile)[Rows][kPitch]) const {
    UNROLL for (int i = 0; i < Rows / kRowsPerPass; ++i) {
      __half *row = tile[i * kRowsPerPass + threadIdx.x / 8];
      reinterpret_cast<uint4 *>(row)[threadIdx.x % 8] = chunks[i];
    }
  }
};

extern "C" __global__ void __launch_bounds__(kThreads)
    gemm_wmma(const __half *__restrict__ a, const __half *__restrict__ b, float *c, int n, int k,
              float alpha, float beta) {
  __shared__ __align__(32) __half a_tile[kBlockM][kPitch], b_tile[kDepth][kPitch];
  const int row = threadIdx.x / 64 * 64, column = threadIdx.x / 32 % 2 * 32;
  a += blockIdx.y * kBlockM * k;
  b += blockIdx.x * kBlockN;
  c += (blockIdx.y * kBlockM + row) * n + blockIdx.x * kBlockN + column;

  FragmentC sums[4][2];
  UNROLL for (int i = 0; i < 8; ++i) wmma::fill_fragment(sums[i / 2][i % 2], 0.0f);
  Staged<kBlockM> next_a;
  Staged<kDepth> next_b;
  next_a.read(a, k);
  next_b.read(b, n);
#pragma unroll 1
  for (int depth = kDepth; depth <= k; depth += kDepth) {
    next_a.write(a_tile);
    next_b.write(b_tile);
    __syncthreads();
    if (depth < k) {
      next_a.read(a + depth, k);
      next_b.read(b + depth * n, n);
    }
    UNROLL for (int step = 0; step < kDepth; step += 16) {
      FragmentB right[2];
      UNROLL for (int j = 0; j < 2; ++j) {
        wmma::load_matrix_sync(right[j], &b_tile[step][column + 16 * j], kPitch);
      }
      UNROLL for (int i = 0; i < 4; ++i) {
        FragmentA left;
        wmma::load_matrix_sync(left, &a_tile[row + 16 * i][step], kPitch);
        UNROLL for (int j = 0; j < 2; ++j) wmma::mma_sync(sums[i][j], left, right[j], sums[i][j]);
      }
    }
    __syncthreads();
  }

  UNROLL for (int i = 0; i < 4; ++i) {
    UNROLL for (int j = 0; j < 2; ++j) {
      float *corner = c + 16 * i * n + 16 * j;
      FragmentC old;
      wmma::load_matrix_sync(old, corner, n, wmma::mem_row_major);
      UNROLL for (int e = 0; e < old.num_elements; ++e) {
        old.x[e] = alpha * sums[i][j].x[e] + beta * old.x[e];
      }
      wmma::store_matrix_sync(corner, old, n, wmma::mem_row_major);
    }
  }
}
