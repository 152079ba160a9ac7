// C = alpha A B + bias, with 8 x 8 results in each thread's registers. The sizes are whole tiles.
#include "portable.h"

constexpr int ROWS = 64, COLUMNS = 128, DEPTH = 8;  // a block's tile
constexpr int SPAN = 8;                             // the side of a thread's tile
constexpr int THREADS = ROWS * COLUMNS / (SPAN * SPAN);

INLINE float4 load4(const float* from) { return *reinterpret_cast<const float4*>(from); }
INLINE void store4(float* to, float4 value) { *reinterpret_cast<float4*>(to) = value; }

KERNEL __launch_bounds__(THREADS)
    sgemm_blocked(int n, int k, float alpha, const float* __restrict__ a,
                  const float* __restrict__ b, const float* __restrict__ bias,
                  float* __restrict__ c) {
    alignas(16) __shared__ float a_tile[DEPTH][ROWS], b_tile[DEPTH][COLUMNS];
    int thread = threadIdx.x;
    int row = thread / (COLUMNS / SPAN) * SPAN, column = thread % (COLUMNS / SPAN) * SPAN;
    a += blockIdx.y * ROWS * k;
    b += blockIdx.x * COLUMNS;
    bias += blockIdx.x * COLUMNS;
    c += blockIdx.y * ROWS * n + blockIdx.x * COLUMNS;

    float sum[SPAN][SPAN] = {};
    for (int base = 0; base < k; base += DEPTH) {
        int a_row = thread / 2, a_depth = thread % 2 * 4;
        float4 part = load4(a + a_row * k + base + a_depth);
        a_tile[a_depth][a_row] = part.x;
        a_tile[a_depth + 1][a_row] = part.y;
        a_tile[a_depth + 2][a_row] = part.z;
        a_tile[a_depth + 3][a_row] = part.w;
#pragma unroll
        for (int pass = 0; pass < DEPTH * COLUMNS / (4 * THREADS); pass++) {
            int at = (pass * THREADS + thread) * 4, depth = at / COLUMNS, x = at % COLUMNS;
            store4(&b_tile[depth][x], load4(b + (base + depth) * n + x));
        }
        __syncthreads();
#pragma unroll
        for (int depth = 0; depth < DEPTH; depth++) {
#pragma unroll
            for (int i = 0; i < SPAN; i++) {
#pragma unroll
                for (int j = 0; j < SPAN; j++)
                    sum[i][j] += a_tile[depth][row + i] * b_tile[depth][column + j];
            }
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < SPAN; i++) {
#pragma unroll
        for (int j = 0; j < SPAN; j += 4) {
            float4 offset = load4(bias + column + j);
            store4(c + (row + i) * n + column + j,
                   make_float4(alpha * sum[i][j] + offset.x, alpha * sum[i][j + 1] + offset.y,
                               alpha * sum[i][j + 2] + offset.z, alpha * sum[i][j + 3] + offset.w));
        }
    }
}
