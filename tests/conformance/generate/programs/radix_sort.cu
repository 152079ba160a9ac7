// One stable pass of a radix sort by a 4-bit digit: count, scan the counts, scatter.
#include "portable.h"

constexpr int BITS = 4, DIGITS = 1 << BITS, THREADS = 128, WARPS = THREADS / WARP;

// counts[digit][block]
KERNEL radix_count(const unsigned* keys, int n, int shift, unsigned* counts) {
    __shared__ unsigned of_digit[DIGITS];
    if (threadIdx.x < DIGITS) of_digit[threadIdx.x] = 0;
    __syncthreads();
    int i = global_thread();
    if (i < n) atomicAdd(&of_digit[(keys[i] >> shift) % DIGITS], 1u);
    __syncthreads();
    if (threadIdx.x < DIGITS) counts[threadIdx.x * gridDim.x + blockIdx.x] = of_digit[threadIdx.x];
}

// An exclusive prefix sum by a single warp.
KERNEL radix_offsets(unsigned* counts, int n) {
    unsigned carry = 0;
    for (int base = 0; base < n; base += WARP) {
        int i = base + threadIdx.x;
        unsigned count = i < n ? counts[i] : 0;
        unsigned offset = carry + warp_prefix_sum(count) - count;
        if (i < n) counts[i] = offset;
        carry += warp_sum(count);
    }
}

// The lanes of this warp that hold a key with the same digit.
__device__ unsigned peers_of(unsigned digit, bool present) {
    unsigned peers = warp_ballot(present);
    for (int bit = 0; bit < BITS; bit++) {
        bool set = digit >> bit & 1;
        unsigned votes = warp_ballot(set);
        peers &= set ? votes : ~votes;
    }
    return peers;
}

KERNEL __launch_bounds__(THREADS)
    radix_scatter(const unsigned* keys, int n, int shift, const unsigned* offsets, unsigned* out) {
    __shared__ unsigned of_warp[WARPS][DIGITS];
    int i = global_thread(), lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    if (lane < DIGITS) of_warp[warp][lane] = 0;
    __syncthreads();
    unsigned key = i < n ? keys[i] : 0, digit = (key >> shift) % DIGITS;
    unsigned peers = peers_of(digit, i < n);
    if (lane == __ffs(peers) - 1) of_warp[warp][digit] = __popc(peers);
    __syncthreads();
    if (i >= n) return;
    unsigned place = offsets[digit * gridDim.x + blockIdx.x] + __popc(peers & ((1u << lane) - 1));
    for (int before = 0; before < warp; before++) place += of_warp[before][digit];
    out[place] = key;
}
