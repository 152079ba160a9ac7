// malloc, free, new and delete. Results depend on what blocks hold, never on their addresses.
#include <cstdint>
#include <cstdlib>

#define KERNEL extern "C" __global__ void

static __device__ unsigned thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

static __device__ unsigned *filled(unsigned words, unsigned seed) {
  auto *block = static_cast<volatile unsigned *>(malloc(4 * words));
  for (unsigned i = 0; i < words; ++i)
    block[i] = seed * 2654435761u + i;
  return const_cast<unsigned *>(block);
}

static __device__ unsigned digest(const volatile unsigned *block, unsigned words) {
  unsigned sum = 0;
  for (unsigned i = 0; i < words; ++i)
    sum = sum * 31 + block[i];
  return sum;
}

// All blocks are live at the barrier, so two that overlap spoil a digest.
KERNEL every_thread(unsigned *out) {
  unsigned words = 1 + thread() * 7 % 45;
  unsigned *block = filled(words, thread());
  __syncthreads();
  out[thread()] = digest(block, words) + reinterpret_cast<uintptr_t>(block) % 16;
  free(block);
}

KERNEL lists(unsigned *out) {
  struct Node {
    Node *next;
    unsigned value;
  } *head = nullptr;
  for (unsigned i = 0; i < thread() % 6; ++i)
    head = new Node{head, thread() * 10 + i};
  unsigned sum = 1;
  while (Node *node = head) {
    sum = sum * 3 + node->value;
    head = node->next;
    delete node;
  }
  out[thread()] = sum;
}

KERNEL one_for_the_block(unsigned *out) {
  __shared__ unsigned *common;
  if (threadIdx.x == 0)
    common = static_cast<unsigned *>(malloc(4 * blockDim.x));
  __syncthreads();
  common[threadIdx.x] = thread() * thread();
  __syncthreads();
  out[thread()] = common[blockDim.x - 1 - threadIdx.x];
  __syncthreads();
  if (threadIdx.x == blockDim.x - 1)
    free(common);
}

// Several times the 8 MiB heap in all, so freed blocks must be used again.
KERNEL reuse(unsigned *out) {
  unsigned served = 0;
  for (unsigned turn = 0; turn < 200 && thread() % 40 == 0; ++turn) {
    unsigned bytes = 30000 + turn * 397 % 50000;
    if (auto *block = static_cast<volatile char *>(malloc(bytes))) {
      block[0] = block[bytes - 1] = 1;
      served += block[0];
      free(const_cast<char *>(block));
    }
  }
  out[thread()] = served;
}

// A request that cannot be met gives null, null may be freed, and the heap still works.
KERNEL too_large(unsigned *out) {
  void *volatile block = malloc(size_t{1} << (40 + thread() % 24));
  unsigned refused = block == nullptr;
  free(block);
  unsigned *small = filled(2, thread());
  out[thread()] = digest(small, 2) + refused;
  free(small);
}

struct Shape {
  __device__ virtual ~Shape() {}
  __device__ virtual unsigned area() const = 0;
};

struct Square : Shape {
  __device__ explicit Square(unsigned side) : side(side) {}
  __device__ unsigned area() const override { return side * side; }
  unsigned side;
};

struct Rectangle : Shape {
  __device__ Rectangle(unsigned width, unsigned height) : width(width), height(height) {}
  __device__ unsigned area() const override { return width * height; }
  unsigned width, height;
};

// Blocks outlive their launch, and other threads of another kernel use and free them.
KERNEL make_shapes(Shape **shapes) {
  unsigned i = thread();
  shapes[i] = i % 3 ? static_cast<Shape *>(new Square(i)) : new Rectangle(i, i + 5);
}

KERNEL use_shapes(Shape **shapes, unsigned *out) {
  Shape *shape = shapes[gridDim.x * blockDim.x - 1 - thread()];
  out[thread()] = shape->area();
  delete shape;
}
