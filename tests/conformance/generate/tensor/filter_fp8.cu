// A neural image filter in e4m3 with f16 sums: a 3 x 3 convolution from 32 to 64 channels, any
// number of 1 x 1 layers of 64 channels, and a 1 x 1 layer down to 16. Activations stay in
// registers from the first layer to the last. A block filters 32 x 4 pixels, a warp one row.
//
// Weights are stored as the warps read them: [layer][32 inputs][16 outputs][lane], one uint4 for
// two B fragments. Their order of inputs is that in which `activate` packs the channels.
#include "primitives.cuh"

constexpr int kThreads = 128, kTileWidth = 32, kTileHeight = 4;
constexpr int kHaloWidth = kTileWidth + 2, kHaloPixels = kHaloWidth * (kTileHeight + 2);
constexpr int kPixelPitch = 48; // 32 channels, and padding against bank conflicts

template <int Tiles> using Sums = uint32_t[2][Tiles][2]; // [16 pixels][8 channels]
using Inputs = uint32_t[2][4];                           // [16 pixels], of 32 channels

template <int Tiles> DEVICE void start_from_bias(Sums<Tiles> &sums, const uint32_t *bias) {
  UNROLL for (int j = 0; j < Tiles; ++j) {
    sums[0][j][0] = sums[0][j][1] = sums[1][j][0] = sums[1][j][1] = bias[4 * j + threadIdx.x % 4];
  }
}

template <int Tiles>
DEVICE void accumulate(Sums<Tiles> &sums, const Inputs &inputs, const uint4 *weights) {
  UNROLL for (int j = 0; j < Tiles; j += 2) {
    const uint4 w = weights[16 * j + threadIdx.x % 32];
    UNROLL for (int i = 0; i < 2; ++i) {
      mma_e4m3(sums[i][j], inputs[i], w.x, w.y);
      mma_e4m3(sums[i][j + 1], inputs[i], w.z, w.w);
    }
  }
}

template <bool Relu> DEVICE uint32_t to_e4m3(uint32_t low, uint32_t high) {
  uint16_t x, y;
  if constexpr (Relu) {
    asm("cvt.rn.satfinite.relu.e4m3x2.f16x2 %0, %1;" : "=h"(x) : "r"(low));
    asm("cvt.rn.satfinite.relu.e4m3x2.f16x2 %0, %1;" : "=h"(y) : "r"(high));
  } else {
    asm("cvt.rn.satfinite.e4m3x2.f16x2 %0, %1;" : "=h"(x) : "r"(low));
    asm("cvt.rn.satfinite.e4m3x2.f16x2 %0, %1;" : "=h"(y) : "r"(high));
  }
  uint32_t packed;
  asm("mov.b32 %0, {%1, %2};" : "=r"(packed) : "h"(x), "h"(y));
  return packed;
}

DEVICE void activate(Inputs (&inputs)[2], const Sums<8> &sums) {
  UNROLL for (int step = 0; step < 2; ++step) {
    UNROLL for (int i = 0; i < 2; ++i) {
      UNROLL for (int r = 0; r < 4; ++r) {
        const int j = 4 * step + r / 2 * 2;
        inputs[step][i][r] = to_e4m3<true>(sums[i][j][r % 2], sums[i][j + 1][r % 2]);
      }
    }
  }
}

// Pixels outside the image are zero.
DEVICE void load_halo(uint32_t halo, const uint4 *image, int width, int height) {
  for (int i = threadIdx.x; i < 2 * kHaloPixels; i += kThreads) {
    const int x = blockIdx.x * kTileWidth + i / 2 % kHaloWidth - 1;
    const int y = blockIdx.y * kTileHeight + i / 2 / kHaloWidth - 1;
    const bool inside = x >= 0 && x < width && y >= 0 && y < height;
    const uint4 *from = inside ? image + 2 * (y * width + x) + i % 2 : image;
    const uint32_t to = halo + i / 2 * kPixelPitch + i % 2 * 16;
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                 "r"(inside ? 16 : 0)
                 : "memory");
  }
  commit_copies();
  await_copies<0>();
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(kThreads)
    filter_fp8(const uint4 *__restrict__ image, const uint4 *__restrict__ weights,
               const uint32_t *__restrict__ bias, uint32_t *__restrict__ filtered, int width,
               int height, int hidden_layers) {
  __shared__ __align__(16) char halo[kHaloPixels * kPixelPitch];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  load_halo(shared_address(halo), image, width, height);

  Sums<8> sums;
  Inputs inputs[2];
  start_from_bias(sums, bias);
#pragma unroll 1
  for (int dy = 0; dy < 3; ++dy) {
    UNROLL for (int dx = 0; dx < 3; ++dx, weights += 128) {
      UNROLL for (int i = 0; i < 2; ++i) {
        const int pixel = (warp + dy) * kHaloWidth + dx + 16 * i + lane % 16;
        load_matrices(inputs[0][i], shared_address(halo) + pixel * kPixelPitch + lane / 16 * 16);
      }
      accumulate(sums, inputs[0], weights);
    }
  }

#pragma unroll 1
  for (int layer = 0; layer < hidden_layers; ++layer, weights += 256) {
    activate(inputs, sums);
    start_from_bias(sums, bias += 32);
    accumulate(sums, inputs[0], weights);
    accumulate(sums, inputs[1], weights + 128);
  }

  Sums<2> last;
  activate(inputs, sums);
  start_from_bias(last, bias + 32);
  accumulate(last, inputs[0], weights);
  accumulate(last, inputs[1], weights + 32);
  const int first = (blockIdx.y * kTileHeight + warp) * width + blockIdx.x * kTileWidth;
  UNROLL for (int i = 0; i < 4; ++i) {
    filtered[4 * (first + 8 * i) + lane] =
        to_e4m3<false>(last[i / 2][0][i % 2], last[i / 2][1][i % 2]);
  }
}
