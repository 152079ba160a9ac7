"""The approximate instructions of the float family.

Each has a case with a tolerance, twice the documented error, on inputs in the documented range.
Each also has a "corners" case without one: the inputs whose results are fixed by the ISA.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from random import Random
from typing import Any

from generate.common import floats as values
from generate.common.floats import F32, F64, Format
from generate.common.forms import Form, Rows, single

FLUSHES = ("", ".ftz")


def _is_clear_of_limits(f: Format, result: Fraction) -> bool:
    """Whether no permitted error could make the result overflow, or decide its flushing."""
    limits = (f.value(f.min_normal), f.value(f.infinity))
    return all(abs(abs(result) / limit - 1) > 2**-16 for limit in limits)


def _is_ordinary(f: Format, bits: int) -> bool:
    return f.is_finite(bits) and bits % f.sign != 0


def _corners(f: Format, ftz: str) -> Rows:
    flushed = f.signed(1, f.min_normal >> 1, f.min_normal - 1) if ftz else []
    return [(bits,) for bits in (*f.signed(0, f.infinity, f.nan), f.infinity + 1, *flushed)]


def _negatives(f: Format) -> Rows:
    return [(f.sign | bits,) for bits in (f.min_normal, f.one, f.infinity - 1)]


def _positives(seed: int, f: Format) -> Rows:
    return [(a % f.sign,) for (a,) in values.singles(seed, f) if _is_ordinary(f, a)]


def _invertible(seed: int, f: Format) -> Rows:
    ordinary = (a for (a,) in values.singles(seed, f) if _is_ordinary(f, a))
    return [(a,) for a in ordinary if _is_clear_of_limits(f, 1 / f.value(a))]


def _spread(seed: int, low: float, high: float, count: int) -> Rows:
    rng = Random(f"{seed} spread {low} {high}")
    return [(F32.encode(rng.uniform(low, high)),) for _ in range(count)]


def _small(seed: int) -> Rows:
    rng = Random(f"{seed} small")
    return [(F32.draw(rng, exponent),) for exponent in (*range(-30, 0), *range(-148, -30, 7))]


def _unary(opcode: str, rows: Rows, corners: Rows, **rule: Any) -> Iterator[Form]:
    signature = f"{opcode[-3:]} -> {opcode[-3:]}"
    yield single(opcode, signature, rows, **rule)
    yield single(opcode, signature, corners, "corners")


def _divisions(seed: int, ftz: str) -> Iterator[Form]:
    low, high, signature = F32.min_normal, F32.encode(2.0**126), "f32*2 -> f32"
    rows = [
        (a, b)
        for a, b in values.quotients(seed, F32)
        if _is_ordinary(F32, a) and _is_ordinary(F32, b)
        if _is_clear_of_limits(F32, F32.value(a) / F32.value(b))
    ]
    extremes, plain = [bits for (bits,) in _corners(F32, ftz)], F32.signed(F32.encode(3))
    corners = [*product(extremes, extremes + plain), *product(plain, extremes)]
    in_range = [(a, b) for a, b in rows if low <= b % F32.sign <= high]
    for op, inputs in (("div.full", rows), ("div.approx", in_range)):
        yield single(f"{op}{ftz}.f32", signature, inputs, ulp=4)
        yield single(f"{op}{ftz}.f32", signature, corners, "corners")
    numerators = F32.signed(F32.one, F32.encode(2.0**127), F32.infinity)
    huge = list(product(numerators, F32.signed(high + 1, F32.encode(2.0**127), F32.infinity - 1)))
    yield single(f"div.approx{ftz}.f32", signature, huge, "huge divisors")


def _roots(seed: int, ftz: str) -> Iterator[Form]:
    corners, positives = _corners(F32, ftz), _positives(seed, F32)
    invalid = [*corners, *_negatives(F32)]
    near_one = [*_spread(seed, 0.5, 2, 64), *((F32.one + n,) for n in range(-4, 5))]
    yield from _unary(f"rcp.approx{ftz}.f32", _invertible(seed, F32), corners, ulp=2)
    yield from _unary(f"sqrt.approx{ftz}.f32", positives, invalid, rel=2**-22)
    yield from _unary(f"rsqrt.approx{ftz}.f32", positives, invalid, rel=2**-21.9)
    rows = [*positives, *near_one]
    yield from _unary(f"lg2.approx{ftz}.f32", rows, invalid, rel=2**-21, abs=2**-21)


def _transcendentals(seed: int, ftz: str) -> Iterator[Form]:
    corners = _corners(F32, ftz)
    quarters = [(F32.step(F32.encode(n * math.pi / 4), -1),) for n in range(-8, 9)]
    near = [*quarters, *_small(seed), *_spread(seed, -6.28, 6.28, 128)]
    for op in ("sin", "cos"):
        opcode = f"{op}.approx{ftz}.f32"
        yield from _unary(opcode, near, corners, abs=2**-19.5)
        far = _spread(seed, -314.15, 314.15, 192)
        yield single(opcode, "f32 -> f32", far, "up to 100 pi", abs=2**-13.7)
    whole = [(F32.encode(n),) for n in (-1e30, -200, -149, -140, -127, -1, 1, 24, 127, 129, 1e30)]
    ranges = ((-1, 1), (-125.9, 127.9), (-152, -126.1))
    rows = [
        *whole,
        *_small(seed),
        *(row for low, high in ranges for row in _spread(seed, low, high, 64)),
    ]
    yield from _unary(f"ex2.approx{ftz}.f32", rows, corners, ulp=4)


def _doubles(seed: int) -> Iterator[Form]:
    """The ISA states no error for these.

    The .ftz forms are allowed two units of their 20-bit fraction. rsqrt.approx.f64 is what
    CUDA's rsqrt() compiles to, and that function is documented to 1 ulp.
    """
    positives = _positives(seed, F64)
    yield from _unary("rsqrt.approx.f64", positives, [*_corners(F64, ""), *_negatives(F64)], ulp=2)
    for op, rows in (("rcp", _invertible(seed, F64)), ("rsqrt", positives)):
        opcode = f"{op}.approx.ftz.f64"
        code = f"{opcode} %d0, %a;\nmov.b64 {{%d1, _}}, %d0;"  # the low word must be zero
        yield Form(opcode, "f64 -> f64 b32", code, rows, {"rel": 2**-19})
        corners = [(a,) for (a,) in _corners(F64, ".ftz") if a != F64.infinity + 1]
        yield single(opcode, "f64 -> f64", corners, "corners")


def forms(seed: int) -> Iterator[Form]:
    for ftz in FLUSHES:
        yield from _divisions(seed, ftz)
        yield from _roots(seed, ftz)
        yield from _transcendentals(seed, ftz)
    large = [(F32.encode(x),) for x in (-1e38, -100, -44.5, 20, 44.5, 89, 1e38)]
    rows = [*large, *_small(seed), *_spread(seed, -1, 1, 48), *_spread(seed, -10, 10, 90)]
    yield from _unary("tanh.approx.f32", rows, _corners(F32, ".ftz"), rel=2**-10)
    yield from _doubles(seed)
