"""Cases for the programs whose control flow and addresses depend on the data.

Every result is exact. Floats that are added atomically are multiples of 1/16, so that their sum
does not depend on the order.
"""

from __future__ import annotations

import struct

import numpy as np

from generate.programs.cases import (
    Array,
    Buffer,
    Cases,
    Launch,
    Param,
    blocks,
    f32,
    i32,
    result,
    source,
    updated,
)


def _starts(lengths: Array) -> Array:
    return np.concatenate(([0], np.cumsum(lengths))).astype(np.int32)


def _sixteenths(values: Array) -> Array:
    return (np.round(values * 16) / 16).astype(np.float32)


def histogram(cases: Cases) -> None:
    n = 2500
    pixels = source(np.clip(cases.rng.normal(150, 60, 4 * n), 0, 255).astype(np.uint8))
    params = [pixels, i32(n), updated(bytes(4 * 256))]
    cases.add("histogram_bytes", Launch("histogram_bytes", 3, 192, params))

    bins = 50
    values = cases.rng.normal(0, 1, n).astype(np.float32)
    values[::97] = np.nan
    inputs = [source(values), source(_sixteenths(cases.reals(n, high=8))), i32(n)]
    params = [*inputs, f32(-2), f32(2.5), i32(bins), updated(bytes(4 * bins), type="f32")]
    cases.add("histogram_weighted", Launch("histogram_weighted", 4, 100, params, 4 * bins))


def radix_sort(cases: Cases) -> None:
    n = 620
    grid = blocks(n, 128)
    keys = source(cases.integers(n, high=1 << 32, dtype=np.uint32))
    launches = []
    for shift in (24, 28):
        counts, out = result(4 * 16 * grid), result(4 * n)
        launches += [
            Launch("radix_count", grid, 128, [keys, i32(n), i32(shift), counts]),
            Launch("radix_offsets", 1, 32, [counts, i32(16 * grid)]),
            Launch("radix_scatter", grid, 128, [keys, i32(n), i32(shift), counts, out]),
        ]
        keys = out
    cases.add("radix_sort", *launches)


def bitonic_sort(cases: Cases) -> None:
    n, chunk = 512, 256
    records = np.rec.fromarrays([_sixteenths(cases.reals(n) * 20), np.arange(n, dtype=np.int32)])
    pairs, grid = updated(records.tobytes()), n // chunk
    cases.add(
        "bitonic_sort",
        Launch("bitonic_chunk", grid, chunk // 2, [pairs, i32(2), i32(chunk)]),
        Launch("bitonic_step", grid, chunk // 2, [pairs, i32(n), i32(chunk)]),
        Launch("bitonic_chunk", grid, chunk // 2, [pairs, i32(n), i32(n)]),
    )


def spmv(cases: Cases) -> None:
    rows, columns = 150, 400
    lengths = cases.rng.geometric(1 / 12, rows) - 1
    lengths[cases.rng.choice(rows, 4, replace=False)] = (32, 33, 64, 170)
    entries = int(lengths.sum())
    arrays = (_starts(lengths), cases.integers(entries, high=columns), cases.reals(entries))
    pointers = {8 * i: (source(array), 0) for i, array in enumerate(arrays, 1)}
    matrix, x = Param(struct.pack("<i28x", rows), 8, pointers), source(cases.reals(columns))
    for kernel, grid in (("spmv_thread_per_row", blocks(rows, 128)), ("spmv_warp_per_row", 3)):
        cases.add(kernel, Launch(kernel, grid, 128, [matrix, x, result(4 * rows, type="f32")]))


def bfs(cases: Cases) -> None:
    n, levels = 1200, 8
    degrees = cases.rng.geometric(1 / 4, n) - 1
    degrees[0] = 6
    graph = [source(_starts(degrees)), source(cases.integers(int(degrees.sum()), high=n))]
    queues = [updated(bytes(4 * n), ignore=True) for _ in range(2)]
    sizes = updated(np.array([1] + [0] * levels, np.int32))
    distances = updated(np.array([0] + [-1] * (n - 1), np.int32))

    def step(level: int) -> Launch:
        frontiers = queues[level % 2], queues[1 - level % 2]
        return Launch("bfs_step", 2, 96, [*graph, i32(level), *frontiers, sizes, distances])

    cases.add("bfs", *map(step, range(levels)))


def sha256(cases: Cases) -> None:
    n = 70
    lengths = cases.integers(n, high=150)
    lengths[:6] = (0, 55, 56, 63, 64, 119)  # around the lengths at which the padding needs a block
    text = source(cases.integers(int(lengths.sum()), high=256, dtype=np.uint8))
    params = [text, source(_starts(lengths)), i32(n), result(32 * n)]
    cases.add("sha256", Launch("sha256", blocks(n, 64), 64, params))


def kmeans(cases: Cases) -> None:
    n, k, dimensions, block = 700, 7, 6, 160
    means = 4 * cases.reals(k, dimensions)
    cloud = _sixteenths(means[cases.integers(n, high=k)] + cases.rng.normal(0, 2, (n, dimensions)))
    points, centres = source(cloud.T.copy()), updated(cloud[:k], type="f32")
    labels = result(n)
    totals: list[Buffer] = [updated(bytes(centres.size)), updated(bytes(4 * k))]
    launches = []
    for _ in range(3):
        params = [points, i32(n), centres, i32(k), labels, *totals, updated(bytes(4))]
        launches += [
            Launch("kmeans_assign", blocks(n, block), block, params, centres.size),
            Launch("kmeans_update", 1, (dimensions, k), [centres, *totals]),
        ]
    cases.add("kmeans", *launches)


PROGRAMS = (histogram, radix_sort, bitonic_sort, spmv, bfs, sha256, kmeans)
