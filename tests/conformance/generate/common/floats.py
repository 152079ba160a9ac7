"""Floating-point formats, and tables of operands that are hard to round."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import product
from random import Random

from generate.common.forms import Row, Rows

TWO = Fraction(2)


@dataclass(frozen=True)
class Format:
    """A binary format. Its numbers are handled as bit patterns."""

    name: str
    exponent_bits: int
    fraction_bits: int

    @property
    def precision(self) -> int:
        return self.fraction_bits + 1

    @property
    def bias(self) -> int:
        return (1 << self.exponent_bits - 1) - 1

    @property
    def sign(self) -> int:
        return 1 << self.exponent_bits + self.fraction_bits

    @property
    def min_normal(self) -> int:
        return 1 << self.fraction_bits

    @property
    def one(self) -> int:
        return self.bias << self.fraction_bits

    @property
    def infinity(self) -> int:
        return self.sign - self.min_normal

    @property
    def nan(self) -> int:
        return self.infinity | self.min_normal >> 1

    def is_finite(self, bits: int) -> bool:
        return bits % self.sign < self.infinity

    def value(self, bits: int) -> Fraction:
        """The exact value. The highest exponent is read like any other."""
        exponent, fraction = divmod(bits % self.sign, self.min_normal)
        significand = fraction + self.min_normal * bool(exponent)
        size = significand * TWO ** (max(exponent, 1) - self.bias - self.fraction_bits)
        return -size if bits & self.sign else size

    def is_almost_normal(self, number: Fraction) -> bool:
        """Whether this lies between the subnormal and the normal numbers."""
        return self.value(self.min_normal - 1) < abs(number) < self.value(self.min_normal)

    def encode(self, number: Fraction | float) -> int:
        """The nearest number of this format."""
        size = abs(Fraction(number))
        exponent = size.numerator.bit_length() - size.denominator.bit_length()
        exponent = max(exponent - (size < TWO**exponent) if size else -self.bias, 1 - self.bias)
        significand = round(size / TWO ** (exponent - self.fraction_bits))
        bits = (exponent + self.bias - 1 << self.fraction_bits) + significand
        return min(bits, self.infinity) | self.sign * (number < 0)

    def step(self, bits: int, ulps: int) -> int:
        """The number so many places further from zero."""
        return bits & self.sign | min(max(bits % self.sign + ulps, 0), self.infinity)

    def draw(self, rng: Random, low: int, high: int | None = None, digits: int = 0) -> int:
        """A number with an exponent in low..high; `digits` fixes its count of significant bits."""
        length = digits or self.precision
        significand = 1 << length - 1 | rng.getrandbits(length - 1) | bool(digits)
        exponent = min(rng.randint(low, low if high is None else high), self.bias)
        return self.encode(rng.choice((1, -1)) * significand * TWO ** (exponent - length + 1))

    def draw_any(self, rng: Random) -> int:
        return self.draw(rng, 1 - self.bias - self.fraction_bits, self.bias)

    def draw_tiny(self, rng: Random) -> int:
        """A subnormal or barely normal number."""
        return self.draw(rng, rng.choice((1 - self.fraction_bits, -1)) - self.bias, 2 - self.bias)

    def signed(self, *magnitudes: int) -> list[int]:
        return [bits | sign for bits in magnitudes for sign in (0, self.sign)]

    def specials(self) -> list[int]:
        """Among them a quiet NaN, and a negative signalling NaN with only its last bit set."""
        limits = self.signed(0, 1, self.min_normal, self.one, self.infinity - 1, self.infinity)
        others = (self.min_normal - 1, self.one - 1, self.one + 1, self.encode(-0.5))
        return [*limits, *others, self.nan, self.sign | self.infinity + 1]


F16 = Format("f16", 5, 10)
BF16 = Format("bf16", 8, 7)
F32 = Format("f32", 8, 23)
F64 = Format("f64", 11, 52)
FORMATS = {form.name: form for form in (F16, BF16, F32, F64)}

Recipe = Callable[[Random, Format], Iterator[Row]]


def _sums(rng: Random, f: Format) -> Iterator[Row]:
    exponent = rng.randint(-3, 3)
    a = f.draw(rng, exponent)
    half_ulp = f.draw(rng, exponent - f.precision, digits=1)
    yield a, half_ulp
    yield f.step(half_ulp, rng.choice((-1, 1))), a
    yield a, f.step(a, rng.randint(-2, 2)) ^ rng.choice((0, f.sign))
    yield f.draw(rng, exponent, digits=1), f.draw(rng, -3 * f.precision, -f.precision)
    yield f.draw(rng, -3, 0), f.draw(rng, -3, 0)
    yield f.draw_tiny(rng), f.draw_tiny(rng)
    yield f.infinity - 1, f.draw(rng, f.bias - f.precision - 1, f.bias - f.precision, digits=1)
    yield f.draw(rng, f.bias - 1, f.bias), f.draw(rng, f.bias - 1, f.bias)
    yield f.draw_any(rng), f.draw_any(rng)


def _halfway_factors(rng: Random, f: Format, low: int = -2) -> Row:
    """Factors whose product, if it has one digit too many, lies halfway between two numbers."""
    digits = rng.randint(2, f.precision - 1)
    return f.draw(rng, low, low + 3, digits), f.draw(rng, low, low + 3, f.precision + 1 - digits)


def _limit(rng: Random, f: Format) -> Fraction:
    """Where results stop being normal numbers."""
    return f.value(rng.choice((f.min_normal, f.min_normal, f.infinity)))


def _products(rng: Random, f: Format) -> Iterator[Row]:
    yield _halfway_factors(rng, f)
    yield _halfway_factors(rng, f)
    yield f.draw(rng, -2, 0), f.draw(rng, -2, 0)
    yield f.draw_tiny(rng), f.draw(rng, -3, f.precision)
    yield f.draw(rng, 1 - f.bias, 3 - f.bias), f.draw(rng, -f.precision - 2, -1)
    yield f.draw_tiny(rng), f.draw(rng, -2, -1, digits=1)
    limit = _limit(rng, f)
    a = f.draw(rng, -2, -1) if limit < 1 else f.draw(rng, 1, 2)
    yield a, f.encode(limit / f.value(a))
    yield f.draw(rng, f.bias - 1, f.bias), f.draw(rng, 0, 1)
    yield f.draw_any(rng), f.draw_any(rng)


def _quotients(rng: Random, f: Format) -> Iterator[Row]:
    b, q = (f.draw(rng, -4, 4, f.precision // 2) for _ in range(2))
    exact = f.encode(f.value(b) * f.value(q))
    yield exact, b
    yield f.step(exact, rng.choice((-1, 1))), b
    yield _barely_inexact_quotient(rng, f)
    yield f.draw(rng, -4, 4), f.draw(rng, -4, 4)
    yield f.draw_tiny(rng), f.draw_tiny(rng)
    yield f.draw_tiny(rng), f.draw(rng, -2, 2, rng.choice((0, 1)))
    yield f.draw(rng, -f.precision, 2), f.draw(rng, f.bias - 1, f.bias)
    yield f.draw(rng, f.bias - 1, f.bias), f.draw(rng, rng.choice((-2, f.bias - 1)))
    yield f.draw_any(rng), f.draw_any(rng)


def _barely_inexact_quotient(rng: Random, f: Format) -> Row:
    """a / b misses a number, or a midpoint, by the least amount possible."""
    b = f.min_normal | rng.getrandbits(f.fraction_bits) | 1
    a = rng.choice((1, -1)) * pow(2, -f.precision - rng.getrandbits(1), b) % b
    return f.encode(rng.choice((a, -a))), f.encode(b)


def _fused(rng: Random, f: Format) -> Iterator[Row]:
    specials = f.specials()
    for a, b in _products(rng, f):
        rounded = f.encode(-f.value(a) * f.value(b))
        yield a, b, rng.choice((rounded, rounded, f.draw_tiny(rng), rng.choice(specials)))
    for _ in range(2):  # a far smaller addend decides the tie: rounding twice loses it
        yield *_halfway_factors(rng, f, 3), f.draw(rng, -f.bias - 6, -f.bias - 4)
    yield f.draw(rng, -2, 0), f.draw(rng, -2, 0), f.draw(rng, -2, 0)
    yield f.draw_tiny(rng), f.draw_tiny(rng), f.draw(rng, -2, 2)
    yield f.draw(rng, f.bias), f.draw(rng, 0), f.draw(rng, f.bias)
    for a, b in list(_sums(rng, f))[:2]:
        yield a, f.one, b


def _roots(rng: Random, f: Format) -> Iterator[Row]:
    square = f.encode(f.value(f.draw(rng, -6, 6, f.precision // 2)) ** 2)
    yield (square,)
    yield (f.step(square, rng.choice((-1, 1))),)
    yield (f.step(f.draw(rng, -6, 6, digits=1), rng.randint(-3, 3)) % f.sign,)
    yield (f.draw_tiny(rng) % f.sign,)
    yield (f.draw(rng, f.bias - 2, f.bias),)
    yield (f.draw(rng, -2, 2) % f.sign,)
    yield (f.draw_any(rng),)


def _neighbours(rng: Random, f: Format) -> Iterator[Row]:
    a = f.draw_any(rng)
    yield a, f.step(a, rng.randint(-1, 1))
    yield a, a ^ f.sign
    yield f.draw_tiny(rng), f.draw_tiny(rng)
    yield f.draw_any(rng), f.draw_any(rng)


def _table(seed: int, f: Format, recipe: Recipe, fixed: Rows, count: int) -> Rows:
    rng, rows = Random(f"{seed} {recipe.__name__} {f.name}"), list(fixed)
    while len(rows) < count:
        rows += recipe(rng, f)
    return rows[:count]


def _special_pairs(f: Format) -> Rows:
    return list(product(f.specials(), repeat=2))


@cache
def sums(seed: int, f: Format) -> Rows:
    return _table(seed, f, _sums, _special_pairs(f), 576)


@cache
def products(seed: int, f: Format) -> Rows:
    return _table(seed, f, _products, _special_pairs(f), 576)


@cache
def quotients(seed: int, f: Format) -> Rows:
    return _table(seed, f, _quotients, _special_pairs(f), 576)


@cache
def fused(seed: int, f: Format) -> Rows:
    corners = [*f.signed(0, f.one, f.infinity), f.nan]
    return _table(seed, f, _fused, list(product(corners, repeat=3)), 768)


@cache
def singles(seed: int, f: Format) -> Rows:
    return _table(seed, f, _roots, [(bits,) for bits in f.specials()], 192)


@cache
def neighbours(seed: int, f: Format) -> Rows:
    """Pairs to compare."""
    return _table(seed, f, _neighbours, _special_pairs(f), 384)


EXACT: dict[str, Callable[..., Fraction]] = {
    "mul": lambda a, b: a * b,
    "fma": lambda a, b, c: a * b + c,
    "mad": lambda a, b, c: a * b + c,
    "div": lambda a, b: a / b if b else b,
    "rcp": lambda a: 1 / a if a else a,
}


def flushable(op: str, f: Format, rows: Rows) -> Rows:
    """The rows that suit .ftz: the ISA leaves open whether an almost normal result is flushed."""

    def is_open(row: Row) -> bool:
        flushed = (bits if bits % f.sign >= f.min_normal else 0 for bits in row)
        return f.is_almost_normal(EXACT[op](*map(f.value, flushed)))

    return [row for row in rows if op not in EXACT or not is_open(row)]


def paired(rows: Rows) -> Rows:
    """Rows of 16-bit operands, packed two to a word. Each row visits both halves."""
    other = [*rows[len(rows) // 3 :], *rows[: len(rows) // 3]]
    return [tuple(a | b << 16 for a, b in zip(low, high)) for low, high in zip(rows, other)]
