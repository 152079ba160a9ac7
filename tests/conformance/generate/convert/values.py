"""Operands of the convert family: the places where a conversion changes its result."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache
from itertools import product
from random import Random

from generate.common import integers as arithmetic_integers
from generate.common.floats import FORMATS, Format
from generate.common.forms import Rows

WIDTHS = (8, 16, 32, 64)
HALF = Fraction(1, 2)


def _column(patterns: Iterable[int]) -> Rows:
    return [(bits,) for bits in dict.fromkeys(patterns)]


def _around(f: Format, points: Iterable[Fraction], steps: Sequence[int] = (-1, 0, 1)) -> list[int]:
    return [f.step(bits, step) for bits in map(f.encode, points) for step in steps]


def _with_noise(rng: Random, rows: Rows, bits: int, register: int) -> Rows:
    return [(a % (1 << bits) | rng.getrandbits(register - bits) << bits,) for (a,) in rows]


@cache
def integers(seed: int, bits: int, register: int) -> Rows:
    """Values next to the limits of every integer type, with noise in the rest of the register."""
    rng = Random(f"{seed} integers {bits}")
    limits = [0, *(1 << n for size in WIDTHS for n in (size - 1, size) if size <= bits)]
    patterns = [sign * limit + d for limit, sign, d in product(limits, (1, -1), (-1, 0, 1))]
    patterns += [arithmetic_integers.draw(rng, bits) for _ in range(48)]
    return _with_noise(rng, _column(x % (1 << bits) for x in patterns), bits, register)


@cache
def inexact_integers(seed: int, bits: int) -> Rows:
    """Integers at and next to the midpoints of every float format, and f16's overflow."""
    rng = Random(f"{seed} inexact {bits}")
    patterns = [a for (a,) in integers(seed, bits, max(bits, 16))]
    if bits > 8:
        patterns += [sign * x for x in (65504, 65505, 65519, 65520) for sign in (1, -1)]
    precisions = [f.precision for f in FORMATS.values() if f.precision < bits]
    for precision, n in product(precisions, range(12)):
        top = bits if n % 2 else rng.randint(precision + 1, 16 if precision == 11 else bits)
        kept = 1 << precision - 1 | rng.getrandbits(precision - 1)
        midpoint = (2 * kept + 1 << top - precision - 1) >> (n % 4 == 1 and top > precision + 1)
        sign = rng.choice((1, -1))
        patterns += [sign * (midpoint + d) % (1 << bits) for d in (-1, 0, 1)]
    return _column(patterns)


@cache
def near_integers(seed: int, f: Format) -> Rows:
    """Floats around small halves, the limits of the integer types, and the last fractions."""
    rng = Random(f"{seed} near {f.name}")
    points = [n * HALF for n in (1, 2, 3, 5)]
    points += [(1 << f.fraction_bits) + d for d in (-HALF, Fraction(1))]
    limits = (1 << n for size in WIDTHS for n in (size - 1, size))
    points += [limit + d for limit in limits for d in (Fraction(-1), -HALF, Fraction(0), HALF)]
    patterns = [*f.specials(), f.sign | f.nan, *f.signed(*_around(f, points))]
    patterns += [f.draw(rng, -2, high) for high in (6, 14, 31, 64) for _ in range(16)]
    return _column(patterns)


def boundaries(source: Format, target: Format, codes: Iterable[int], steps: Sequence[int]) -> Rows:
    """Numbers of `source` around each given number of `target`, and the midpoint above it."""
    points = (target.value(code + up) + target.value(code) for code in codes for up in (0, 1))
    return _column(_around(source, (point / 2 for point in points), steps))


@cache
def floats(seed: int, source: Format, target: Format) -> Rows:
    """Floats that are hard to round to `target`, or that are subnormal in either format."""
    rng, t = Random(f"{seed} floats {source.name} {target.name}"), target
    patterns = [*source.specials(), source.infinity | source.min_normal - 1]
    for _ in range(16):
        patterns += [source.draw_tiny(rng), source.draw_any(rng), source.draw(rng, -3, 0)]
    if target.precision < source.precision or target.bias < source.bias:
        codes = t.signed(0, 1, 2, t.min_normal - 1, t.one - 1, t.one, t.infinity - 1)
        for _ in range(4):
            codes += [t.draw_tiny(rng), t.draw(rng, -t.bias, t.bias - 1), t.draw(rng, -3, -1)]
        patterns += [a for (a,) in boundaries(source, target, codes, (-1, 0, 1))]
        patterns += source.signed(*_around(source, [t.value(t.infinity)]))
    return _column(patterns)
