// Every kernel of this family reads and writes ITEMS words for each thread.
#pragma once

constexpr int THREADS = 96, ITEMS = 4; // one 64-lane wave and half of a second
constexpr int TILE = THREADS * ITEMS;

#define KERNEL(name) extern "C" __global__ void name(const unsigned *in, unsigned *out)

using Items = unsigned[ITEMS];

inline __device__ int first_item() { return blockIdx.x * TILE + threadIdx.x * ITEMS; }

inline __device__ void load(const unsigned *in, Items &items) {
  for (int i = 0; i < ITEMS; ++i)
    items[i] = in[first_item() + i];
}

inline __device__ void store(unsigned *out, const Items &items) {
  for (int i = 0; i < ITEMS; ++i)
    out[first_item() + i] = items[i];
}

struct Larger {
  template <class T> __device__ T operator()(T a, T b) const { return a < b ? b : a; }
};

struct Less {
  __device__ bool operator()(unsigned a, unsigned b) const { return a < b; }
};

// x -> scale * x + shift. Composing them is associative but not commutative, so order shows.
struct Affine {
  unsigned scale, shift;
};

struct Compose {
  __device__ Affine operator()(Affine a, Affine b) const {
    return {a.scale * b.scale, a.shift * b.scale + b.shift};
  }
};
