// A separable filter on an 8-bit image. The host puts the taps into constant memory.
#include "portable.h"

constexpr int RADIUS = 4, WIDE = 32, HIGH = 4;

__constant__ float taps[2 * RADIUS + 1];

KERNEL convolve_rows(const unsigned char* image, float* out, int width, int height) {
    __shared__ float tile[HIGH][WIDE + 2 * RADIUS];
    int left = blockIdx.x * WIDE, row = blockIdx.y * HIGH + threadIdx.y;
    for (int i = threadIdx.x; i < WIDE + 2 * RADIUS; i += WIDE) {
        int from = left + i - RADIUS;
        tile[threadIdx.y][i] =
            row < height && from >= 0 && from < width ? image[row * width + from] : 0;
    }
    __syncthreads();
    float sum = 0;
#pragma unroll
    for (int i = 0; i <= 2 * RADIUS; i++)
        sum = fmaf(taps[i], tile[threadIdx.y][threadIdx.x + i], sum);
    int column = left + threadIdx.x;
    if (row < height && column < width) out[row * width + column] = sum;
}

// The taps that fall outside the image are skipped, so the threads index `taps` differently.
KERNEL convolve_columns(const float* in, unsigned char* image, int width, int height) {
    int column = global_thread(), row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= height || column >= width) return;
    float sum = 0;
    for (int y = max(row - RADIUS, 0); y <= min(row + RADIUS, height - 1); y++)
        sum = fmaf(taps[y - row + RADIUS], in[y * width + column], sum);
    image[row * width + column] = min(max(__float2int_rn(sum), 0), 255);
}
