"""Cases for the programs that use approximate functions, or sums of products that may be fused.

A tolerance is a few times the distance between the recording and the exact result.
"""

from __future__ import annotations

import struct

import numpy as np

from generate.programs.cases import (
    Array,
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


def nbody(cases: Cases) -> None:
    n, block = 150, 64
    bodies = np.hstack((cases.reals(n, 3), cases.reals(n, 1, low=0, high=4 / n)))
    moved = result(bodies.nbytes, type="f32", abs=5e-7)
    velocities = updated(cases.reals(n, 3, low=-0.1, high=0.1), type="f32", abs=5e-7)
    params = [source(bodies), moved, velocities, i32(n), f32(0.01), f32(0.25)]
    cases.add("nbody_step", Launch("nbody_step", blocks(n, block), block, params, 16 * block))


def black_scholes(cases: Cases) -> None:
    # A price is the difference of two terms of up to 100.
    for name, n, dtype, real, tolerance in (
        ("f32", 700, np.float32, f32, 5e-5),
        ("f64", 250, np.float64, f64, 1e-13),
    ):
        ranges = ((20, 100), (20, 100), (0.1, 5))
        options = np.stack([cases.reals(n, low=a, high=b, dtype=dtype) for a, b in ranges])
        prices = result(2 * n * options.itemsize, type=name, abs=tolerance)
        params = [source(options), prices, i32(n), real(0.03), real(0.35)]
        cases.add(f"black_scholes_{name}", Launch(f"black_scholes_{name}", 2, 96, params))


def softmax(cases: Cases) -> None:
    rows, columns = 10, 210
    logits = cases.reals(rows, columns, low=-8, high=8) + 100 * cases.reals(rows, 1)
    logits[cases.rng.random(logits.shape) < 0.1] = -np.inf
    tolerance = 2e-6 if cases.fast_math else 1e-6
    for kernel, grid, block, shape in (
        ("softmax_warp", blocks(rows, 3), (32, 3), [i32(rows), i32(columns)]),
        ("softmax_block", rows, (128, 1), [i32(columns)]),
    ):
        out = result(logits.nbytes, type="f32", rel=tolerance)
        cases.add(kernel, Launch(kernel, grid, block, [source(logits), out, *shape]))


def layernorm(cases: Cases) -> None:
    rows, width = 8, 600
    inputs = (
        cases.reals(rows, width, low=-2, high=3, dtype=np.float16),
        cases.reals(rows, width, low=-0.25, high=0.25, dtype=np.float16),
        cases.reals(width, low=0.5, high=1, dtype=np.float16),
        cases.reals(width, low=-0.5, high=0.5, dtype=np.float16),
    )
    # A normalised value is below 2, and may round to the neighbouring half.
    out = result(2 * rows * width, type="f16", ulp=1, abs=2**-10)
    statistics = result(8 * rows, type="f32", ulp=4)
    params = [*map(source, inputs), out, statistics, i32(width // 2), f32(1e-5)]
    cases.add("layernorm", Launch("layernorm", rows, 96, params))


def fft(cases: Cases) -> None:
    tolerance = 1.5e-6 if cases.fast_math else 8e-7
    for name, batch, log_size, sign in (("forward_512", 2, 9, -1), ("inverse_32", 5, 5, 1)):
        size = 1 << log_size
        signal = source(cases.reals(batch, size, 2))
        params = [signal, result(signal.size, type="f32", abs=tolerance), i32(log_size), f32(sign)]
        cases.add(name, Launch("fft", batch, size // 2, params, 8 * size))


def monte_carlo(cases: Cases) -> None:
    grid, block = 3, 96
    seed, size = u64(int(cases.rng.integers(1 << 63))), 4 * grid * block
    params = [seed, i32(12), result(size), updated(bytes(8))]
    cases.add("estimate_pi", Launch("estimate_pi", grid, block, params))

    # Sixteen factors near 1, each an exponential.
    payoffs = result(size, type="f32", abs=3e-6 if cases.fast_math else 1.5e-6)
    params = [seed, i32(4), f32(0.001), f32(0.06), f32(0.85), payoffs]
    cases.add("asian_option", Launch("asian_option", grid, block, params))


def _box_tree(centres: Array, radii: Array) -> bytes:
    """The nodes of raytrace.cu, root first. Each splits its spheres along its longest side."""
    nodes: list[bytes] = []

    def build(spheres: Array) -> int:
        if len(spheres) == 1:
            return ~int(spheres[0])
        at, reach = len(nodes), radii[spheres] + 0.01
        low, high = (centres[spheres] - reach).min(0), (centres[spheres] + reach).max(0)
        ordered = spheres[np.argsort(centres[spheres, np.argmax(high - low)])]
        nodes.append(b"")
        children = [build(half) for half in np.array_split(ordered, 2)]
        nodes[at] = struct.pack("<6f2i", *low, *high, *children)
        return at

    build(np.arange(len(centres)))
    return b"".join(nodes)


def raytrace(cases: Cases) -> None:
    width, height = 26, 20
    cells = [(x, y, 1.5 * ((x + y) % 2)) for x in (-3, -1, 1, 3) for y in (-2, 0, 2)]
    n = len(cells)
    centres = np.array(cells, np.float32) + cases.reals(n, 3) * np.array(
        [0.1, 0.1, 1.5], np.float32
    )
    radii = cases.reals(n, 1, low=0.7, high=0.9)
    colours, mirrors = cases.reals(n, 3, low=0.2), cases.reals(n, 1, low=0.1, high=0.5)
    arrays = (_box_tree(centres, radii), np.hstack((centres, radii, colours, mirrors)))
    eye, light = (0.1, 0.2, -10), (0.64, 0.6, -0.48)
    pointers = {8 * i: (source(array), 0) for i, array in enumerate(arrays)}
    scene = Param(struct.pack("<16x6f", *eye, *light), 8, pointers)
    # A grazing reflection magnifies the rounding of its ray many times.
    image = result(12 * width * height, type="f32", abs=5e-5)
    params = [scene, i32(width), i32(height), image, result(2 * width * height)]
    grid = (blocks(width, 16), blocks(height, 8))
    cases.add("raytrace", Launch("raytrace", grid, (16, 8), params))


PROGRAMS = (nbody, black_scholes, softmax, layernorm, fft, monte_carlo, raytrace)
