// CUB's block primitives.
#include "frame.cuh"

#include <cub/block/block_adjacent_difference.cuh>
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_rank.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

template <class Primitive> __device__ Primitive with_storage() {
  __shared__ typename Primitive::TempStorage storage;
  return Primitive(storage);
}

KERNEL(reduce) {
  Items v;
  load(in, v);
  using Raking = cub::BlockReduce<Affine, THREADS, cub::BLOCK_REDUCE_RAKING>;
  Items reduced = {
      with_storage<cub::BlockReduce<unsigned, THREADS>>().Sum(v),
      with_storage<Raking>().Reduce(Affine{v[0] | 1, v[1]}, Compose()).shift,
      unsigned(with_storage<cub::BlockReduce<float, THREADS>>().Sum(float(v[2] & 255), 70)),
      unsigned(with_storage<cub::BlockReduce<double, THREADS>>().Reduce(double(v[3]), Larger()))};
  if (threadIdx.x == 0)
    store(out, reduced);
}

KERNEL(scan_raking) {
  Items v;
  load(in, v);
  unsigned total;
  with_storage<cub::BlockScan<unsigned, THREADS>>().ExclusiveSum(v, v, total);
  v[0] ^= total;
  store(out, v);
}

KERNEL(scan_by_warps) {
  Items v;
  load(in, v);
  Affine map{v[0] | 1, v[1]};
  with_storage<cub::BlockScan<Affine, THREADS, cub::BLOCK_SCAN_WARP_SCANS>>().InclusiveScan(
      map, map, Compose());
  store(out, {map.scale, map.shift, 0, 0});
}

KERNEL(radix_sort) {
  Items keys, values;
  load(in, keys);
  for (int i = 0; i < ITEMS; ++i)
    values[i] = first_item() + i;
  with_storage<cub::BlockRadixSort<unsigned, THREADS, ITEMS, unsigned>>().Sort(keys, values, 3, 15);
  store(out, values);
}

KERNEL(radix_rank_by_match) {
  Items keys;
  load(in, keys);
  int ranks[ITEMS];
  with_storage<cub::BlockRadixRankMatch<THREADS, 5, false>>().RankKeys(
      keys, ranks, cub::BFEDigitExtractor<unsigned>(4, 5));
  store(out, {unsigned(ranks[0]), unsigned(ranks[1]), unsigned(ranks[2]), unsigned(ranks[3])});
}

// The merge sort needs a power of two of threads.
KERNEL(merge_sort_64) {
  Items keys;
  load(in, keys);
  with_storage<cub::BlockMergeSort<unsigned, 64, ITEMS>>().Sort(keys, Less());
  store(out, keys);
}

KERNEL(transposed_load_and_store) {
  Items v;
  with_storage<cub::BlockLoad<unsigned, THREADS, ITEMS, cub::BLOCK_LOAD_WARP_TRANSPOSE>>().Load(
      in + blockIdx.x * TILE, v, TILE - 37, 5u);
  for (int i = 0; i < ITEMS; ++i)
    v[i] += threadIdx.x << i;
  with_storage<cub::BlockStore<unsigned, THREADS, ITEMS, cub::BLOCK_STORE_TRANSPOSE>>().Store(
      out + blockIdx.x * TILE, v, TILE - 9);
}

KERNEL(histogram) {
  __shared__ unsigned by_atomics[THREADS], by_sorting[THREADS];
  unsigned char samples[ITEMS];
  for (int i = 0; i < ITEMS; ++i)
    samples[i] = in[first_item() + i] % THREADS;
  with_storage<
      cub::BlockHistogram<unsigned char, THREADS, ITEMS, THREADS, cub::BLOCK_HISTO_ATOMIC>>()
      .Histogram(samples, by_atomics);
  with_storage<cub::BlockHistogram<unsigned char, THREADS, ITEMS, THREADS>>().Histogram(samples,
                                                                                        by_sorting);
  __syncthreads();
  store(out, {by_atomics[threadIdx.x], by_sorting[threadIdx.x], 0, 0});
}

KERNEL(neighbours) {
  Items v, heads, differences;
  load(in, v);
  with_storage<cub::BlockDiscontinuity<unsigned, THREADS>>().FlagHeads(heads, v, Less());
  with_storage<cub::BlockAdjacentDifference<unsigned, THREADS>>().SubtractLeft(
      v, differences, [](unsigned a, unsigned b) { return a - b; });
  for (int i = 0; i < ITEMS; ++i)
    v[i] = differences[i] * 2 + heads[i];
  store(out, v);
}
