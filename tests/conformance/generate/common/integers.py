"""Tables of integer operands: the edges of a width, then random values of every magnitude."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from random import Random

from generate.common.forms import Rows

WIDTHS = (16, 32, 64)
TYPES = tuple(f"{sign}{bits}" for bits in WIDTHS for sign in "su")
BIT_TYPES = tuple(f"b{bits}" for bits in WIDTHS)


def edges(bits: int) -> list[int]:
    top, half = 1 << bits - 1, 1 << bits // 2
    values = (0, 1, 2, -1, -2, top, top + 1, top - 1, half - 1, half, half // 2, -half, -half // 2)
    return [value % (1 << bits) for value in values]


def draw(rng: Random, bits: int) -> int:
    """A value that is as likely to be short as to fill the width, of either sign."""
    length = rng.choice((bits, rng.randint(1, bits)))
    return rng.choice((1, -1)) * rng.getrandbits(length) % (1 << bits)


def draw_edgy(rng: Random, bits: int) -> int:
    return rng.choice(edges(bits)) if rng.random() < 0.5 else draw(rng, bits)


def few(seed: int, bits: int) -> Rows:
    """A short column, for kernels that have many results."""
    rng = Random(f"{seed} few {bits}")
    return [(value,) for value in edges(bits) + [draw(rng, bits) for _ in range(27)]]


def singles(seed: int, bits: int) -> Rows:
    """The edges, and a leading one, a leading zero and a lone bit at every position."""
    rng = Random(f"{seed} singles {bits}")
    values = edges(bits)
    for position in range(bits):
        led = 1 << position | rng.getrandbits(position)
        values += [1 << position, led, ~led % (1 << bits)]
    return [(value,) for value in values]


def pairs(seed: int, bits: int) -> Rows:
    """Every pair of edges, pairs that differ in at most one bit, and unrelated pairs."""
    rng = Random(f"{seed} pairs {bits}")
    rows = list(product(edges(bits), repeat=2))
    for a in (draw(rng, bits) for _ in range(23)):
        rows.append((a, a ^ rng.getrandbits(1) << rng.randrange(bits)))
    return rows + [(draw(rng, bits), draw(rng, bits)) for _ in range(96)]


def widened(seed: int, rows: Rows, bits: int) -> Rows:
    """The rows with one more operand."""
    rng = Random(f"{seed} widened {bits}")
    return [(*row, draw_edgy(rng, bits)) for row in rows]


def flagged(seed: int, rows: Rows) -> Rows:
    """The rows with one more operand, which is 0 or 1."""
    rng = Random(f"{seed} flagged {len(rows[0])}")
    return [(*row, rng.getrandbits(1)) for row in rows]


def triples(seed: int, bits: int) -> Rows:
    return widened(seed, pairs(seed, bits), bits)


def packed(seed: int, lanes: Sequence[int], count: int = 192) -> Rows:
    """Words made of edgy fields. `lanes` has the width of the fields of each operand."""
    rng = Random(f"{seed} packed {lanes}")

    def word(bits: int) -> int:
        return sum(draw_edgy(rng, bits) << shift for shift in range(0, 32, bits))

    return [tuple(map(word, lanes)) for _ in range(count)]
