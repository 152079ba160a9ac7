"""Cases for the programs that work on dense arrays.

Their PTX fixes every rounding, so the results must have the recorded bits.
"""

from __future__ import annotations

import struct

import numpy as np

from generate.programs.cases import (
    Cases,
    Launch,
    Param,
    blocks,
    f32,
    f64,
    i32,
    result,
    source,
    u64,
    updated,
)


def saxpy(cases: Cases) -> None:
    n = 2000
    params = [i32(n), f32(1.7), source(cases.reals(n)), updated(cases.reals(n + 48), type="f32")]
    cases.add("saxpy", Launch("saxpy", blocks(n, 256), 256, params))


def vector_ops(cases: Cases) -> None:
    n = 2051
    a, b = source(cases.reals(n)), source(cases.reals(n))
    # An approximate root and an approximate division, 2 ulp each, on both sides.
    normalised = {"ulp": 8} if cases.fast_math else {}
    for kernel, constant, tolerance in (
        ("vector_triad", 2.3, {}),
        ("vector_add_clamp", 1.1, {}),
        ("vector_normalise", 1e-3, normalised),
    ):
        out = result(4 * n + 16, type="f32", **tolerance)
        cases.add(kernel, Launch(kernel, 2, 96, [a, b, out, u64(n), f32(constant)]))


def sgemm_tiled(cases: Cases) -> None:
    m, n, k = 37, 45, 50
    a, b, c = source(cases.reals(m, k)), source(cases.reals(k, n)), result(4 * m * n, type="f32")
    grid, params = (blocks(n, 16), blocks(m, 16)), [i32(m), i32(n), i32(k), a, b, c]
    cases.add("sgemm_tiled", Launch("sgemm_tiled", grid, (16, 16), params))


def sgemm_blocked(cases: Cases) -> None:
    m, n, k = 128, 128, 40
    a, b, bias = (source(cases.reals(*shape)) for shape in ((m, k), (k, n), (n,)))
    params = [i32(n), i32(k), f32(0.9), a, b, bias, result(4 * m * n, type="f32")]
    cases.add("sgemm_blocked", Launch("sgemm_blocked", (n // 128, m // 64), 128, params))


def dgemv(cases: Cases) -> None:
    m, n = 27, 150
    a = source(cases.reals(m, n, dtype=np.float64))
    for kernel, grid, x_size, y_size in (
        ("dgemv", blocks(m, 4), n, m),
        ("dgemv_transposed", blocks(n, 128), m, n),
    ):
        x = source(cases.reals(x_size, dtype=np.float64))
        y = updated(cases.reals(y_size, dtype=np.float64), type="f64")
        cases.add(kernel, Launch(kernel, grid, 128, [i32(m), i32(n), f64(-0.7), a, x, y]))


def transpose(cases: Cases) -> None:
    rows, columns = 45, 70
    grid = (blocks(columns, 32), blocks(rows, 32))
    for kernel, matrix in (
        ("transpose_f32", cases.reals(rows, columns)),
        ("transpose_u16", cases.integers(rows, columns, high=1 << 16, dtype=np.uint16)),
    ):
        params = [source(matrix), result(matrix.nbytes), i32(rows), i32(columns)]
        cases.add(kernel, Launch(kernel, grid, (32, 8), params))


def stencil2d(cases: Cases) -> None:
    width, height = 53, 30
    a = updated(cases.reals(height, width, low=0, high=100), type="f32")
    b = result(a.size, type="f32")
    grid, constants = (blocks(width, 16), blocks(height, 8)), [i32(width), i32(height), f32(0.21)]
    steps = (Launch("heat_step", grid, (16, 8), [*io, *constants]) for io in ((a, b), (b, a)) * 2)
    cases.add("heat_step", *steps)


def stencil3d(cases: Cases) -> None:
    x, y, z = 19, 10, 9
    extent = Param(struct.pack("<3i", x, y, z), 4)
    field, load = (cases.reals(z, y, x, dtype=np.float64) for _ in range(2))

    a, b, loads = updated(field, type="f64"), updated(field, type="f64"), source(load)
    grid = (blocks(x, 16), blocks(y, 6))
    sweeps = (
        Launch("jacobi_sweep", grid, (16, 6), [old, loads, new, extent])
        for old, new in ((a, b), (b, a))
    )
    cases.add("jacobi_sweep", *sweeps)

    params = [source(field), result(field.nbytes, type="f64"), extent]
    grid_3d = (blocks(x, 8), blocks(y, 4), blocks(z, 4))
    cases.add("periodic_laplacian", Launch("periodic_laplacian", grid_3d, (8, 4, 4), params))


def convolution(cases: Cases) -> None:
    width, height = 75, 34
    taps = cases.reals(9, low=-0.15, high=0.15)
    taps[4] += 1 - taps.sum()
    image = source(cases.integers(height, width, high=256, dtype=np.uint8))
    between, out = result(4 * image.size, type="f32"), result(image.size)
    grid, size = (blocks(width, 32), blocks(height, 4)), [i32(width), i32(height)]
    cases.add(
        "convolution",
        Launch("convolve_rows", grid, (32, 4), [image, between, *size]),
        Launch("convolve_columns", grid, (32, 4), [between, out, *size]),
        symbols={"taps": source(taps)},
    )


def reduce(cases: Cases) -> None:
    n, grid = 5003, 5
    values = source(cases.reals(n))
    partial, total = result(4 * grid, type="f32"), result(4, type="f32")
    params = [values, i32(n), partial, updated(bytes(4)), total]
    cases.add("reduce_sum", Launch("reduce_sum", grid, 160, params))
    cases.add("reduce_argmax", Launch("reduce_argmax", 3, 128, [values, i32(n), updated(bytes(8))]))


def scan(cases: Cases) -> None:
    n, block = 3001, 96
    grid = blocks(n, 4 * block)
    values = source(cases.integers(n, low=-1000, high=2000))
    out, totals, null = result(4 * n + 16), result(4 * grid), u64(0)
    cases.add(
        "scan",
        Launch("scan_blocks", grid, block, [values, out, totals, i32(n)]),
        Launch("scan_blocks", 1, 32, [totals, totals, null, i32(grid)]),
        Launch("scan_add", grid, block, [out, totals, i32(n)]),
    )


PROGRAMS = (
    saxpy,
    vector_ops,
    sgemm_tiled,
    sgemm_blocked,
    dgemv,
    transpose,
    stencil2d,
    stencil3d,
    convolution,
    reduce,
    scan,
)
