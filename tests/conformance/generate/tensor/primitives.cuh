// Wrappers of the PTX instructions that tensor-core kernels are made of.
#pragma once

#include <cuda_fp16.h>
#include <stdint.h>

#define DEVICE __device__ __forceinline__
#define UNROLL _Pragma("unroll")

DEVICE uint32_t shared_address(const void *pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

// Where 16-byte chunk `chunk` of row `row` lies in a tile of 128-byte rows. The XOR spreads the
// eight rows that ldmatrix reads together over all banks.
DEVICE uint32_t swizzled(int row, int chunk) { return row * 128 + ((chunk ^ (row & 7)) << 4); }

DEVICE void copy_async(uint32_t to, const void *from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
}

DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int Pending> DEVICE void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

// The block starts to copy `Rows` rows of 128 bytes, `pitch` bytes apart, into a swizzled tile.
template <int Rows, int Threads> DEVICE void copy_tile(uint32_t tile, const void *from, int pitch) {
  const int row = threadIdx.x / 8, chunk = threadIdx.x % 8;
  const char *mine = static_cast<const char *>(from) + row * pitch + chunk * 16;
  UNROLL for (int i = 0; i < Rows; i += Threads / 8) {
    copy_async(tile + swizzled(row, chunk) + i * 128, mine + i * pitch);
  }
}

DEVICE void load_matrices(uint32_t (&r)[4], uint32_t address) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(address)
               : "memory");
}

DEVICE void load_transposed(uint32_t (&r)[4], uint32_t address) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(address)
               : "memory");
}

// A: 16 rows from `row`, 32 bytes of K at `step`.
DEVICE void load_a(uint32_t (&r)[4], uint32_t tile, int row, int step) {
  const int lane = threadIdx.x % 32;
  load_matrices(r, tile + swizzled(row + lane % 16, 2 * step + lane / 16));
}

// Two neighbouring B fragments, from a tile whose rows are columns of B.
DEVICE void load_b(uint32_t (&r)[4], uint32_t tile, int column, int step) {
  const int lane = threadIdx.x % 32;
  load_matrices(r, tile + swizzled(column + lane % 8 + lane / 16 * 8, 2 * step + lane / 8 % 2));
}

// The same from a tile whose rows are rows of B, for 16-bit elements.
DEVICE void load_b_transposed(uint32_t (&r)[4], uint32_t tile, int column, int step) {
  const int lane = threadIdx.x % 32;
  load_transposed(r, tile + swizzled(16 * step + lane % 16, column / 8 + lane / 16));
}

#define DEFINE_MMA(name, form, Sum, constraint)                                                    \
  DEVICE void name(Sum(&d)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {                 \
    asm("mma.sync.aligned." form " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "                 \
        "{%0, %1, %2, %3};"                                                                        \
        : constraint(d[0]), constraint(d[1]), constraint(d[2]), constraint(d[3])                   \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));                           \
  }

#define DEFINE_PACKED_MMA(name, form)                                                              \
  DEVICE void name(uint32_t (&d)[2], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {           \
    asm("mma.sync.aligned." form " {%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};"                \
        : "+r"(d[0]), "+r"(d[1])                                                                   \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));                           \
  }

DEFINE_MMA(mma_f16, "m16n8k16.row.col.f32.f16.f16.f32", float, "+f")
DEFINE_MMA(mma_bf16, "m16n8k16.row.col.f32.bf16.bf16.f32", float, "+f")
DEFINE_MMA(mma_tf32, "m16n8k8.row.col.f32.tf32.tf32.f32", float, "+f")
DEFINE_MMA(mma_s8, "m16n8k32.row.col.s32.s8.s8.s32", int, "+r")
DEFINE_PACKED_MMA(mma_f16, "m16n8k16.row.col.f16.f16.f16.f16")
DEFINE_PACKED_MMA(mma_e4m3, "m16n8k32.row.col.f16.e4m3.e4m3.f16")

DEVICE uint32_t bits(__half2 value) { return *reinterpret_cast<uint32_t *>(&value); }
DEVICE __half2 halves(uint32_t value) { return *reinterpret_cast<__half2 *>(&value); }
