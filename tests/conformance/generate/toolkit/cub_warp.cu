// CUB's warp primitives, on whole warps and on smaller logical ones.
#include "frame.cuh"

#include <cub/warp/warp_exchange.cuh>
#include <cub/warp/warp_load.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cub/warp/warp_store.cuh>

template <class Primitive, int LANES = 32> __device__ Primitive with_storage() {
  __shared__ typename Primitive::TempStorage storage[THREADS / LANES];
  return Primitive(storage[threadIdx.x / LANES]);
}

template <int LANES> __device__ void reduce(const unsigned *in, unsigned *out) {
  Items v;
  load(in, v);
  Items reduced = {
      with_storage<cub::WarpReduce<unsigned, LANES>, LANES>().Sum(v[0]),
      unsigned(with_storage<cub::WarpReduce<float, LANES>, LANES>().Sum(float(v[1] & 4095), 5)),
      unsigned(with_storage<cub::WarpReduce<unsigned long long, LANES>, LANES>().Sum(v[2] *
                                                                                     0x10001ull) >>
               20),
      with_storage<cub::WarpReduce<Affine, LANES>, LANES>()
          .Reduce(Affine{v[2] | 1, v[3]}, Compose())
          .shift};
  if (threadIdx.x % LANES == 0)
    store(out, reduced);
}

KERNEL(reduce_32) { reduce<32>(in, out); }
KERNEL(reduce_8) { reduce<8>(in, out); }

KERNEL(reduce_in_one_warp) {
  if (threadIdx.x / 32 == blockIdx.x % 3)
    reduce<32>(in, out);
}

// A logical warp that is no power of two goes through shared memory.
KERNEL(scan_of_seven_lanes) {
  if (threadIdx.x % 32 < 7) {
    unsigned sum;
    with_storage<cub::WarpScan<unsigned, 7>>().InclusiveSum(in[first_item()], sum);
    out[first_item()] = sum;
  }
}

KERNEL(segmented_reduce) {
  Items v;
  load(in, v);
  bool head = v[1] % 5 == 0 || threadIdx.x % 32 == 0;
  unsigned sum = with_storage<cub::WarpReduce<unsigned>>().HeadSegmentedSum(v[0], head);
  if (head)
    out[first_item()] = sum;
}

KERNEL(scan) {
  Items v;
  load(in, v);
  unsigned total;
  with_storage<cub::WarpScan<unsigned>>().ExclusiveSum(v[0], v[0], total);
  with_storage<cub::WarpScan<unsigned, 16>, 16>().InclusiveScan(v[1], v[1], Larger());
  Affine map{v[2] | 1, v[3]};
  with_storage<cub::WarpScan<Affine>>().InclusiveScan(map, map, Compose());
  unsigned fifth = with_storage<cub::WarpScan<unsigned, 8>, 8>().Broadcast(v[3], 5);
  store(out, {v[0], v[1], map.shift, total ^ fifth});
}

KERNEL(merge_sort) {
  Items keys;
  load(in, keys);
  with_storage<cub::WarpMergeSort<unsigned, ITEMS, 16>, 16>().Sort(keys, Less());
  store(out, keys);
}

KERNEL(exchange) {
  Items v;
  int start = blockIdx.x * TILE + threadIdx.x / 32 * 32 * ITEMS;
  with_storage<cub::WarpLoad<unsigned, ITEMS, cub::WARP_LOAD_TRANSPOSE>>().Load(in + start, v);
  with_storage<cub::WarpExchange<unsigned, ITEMS, 8>, 8>().BlockedToStriped(v, v);
  with_storage<cub::WarpExchange<unsigned, ITEMS, 4, cub::WARP_EXCHANGE_SHUFFLE>, 4>()
      .StripedToBlocked(v, v);
  with_storage<cub::WarpStore<unsigned, ITEMS, cub::WARP_STORE_STRIPED>>().Store(out + start, v);
}
