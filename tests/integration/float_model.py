"""PTX's floating-point operations in exact arithmetic, written from the manual.

Values are bit patterns outside and `Number`s inside. Nothing here resembles the compiler's methods:
every result is an exact rational, rounded once.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction

TWO = Fraction(2)


@dataclass(frozen=True)
class Number:
    negative: bool
    size: Fraction | float  # a float only for infinity and NaN

    @property
    def is_nan(self) -> bool:
        return isinstance(self.size, float) and math.isnan(self.size)

    @property
    def is_finite(self) -> bool:
        return not isinstance(self.size, float)

    @property
    def signed(self) -> Fraction | float:
        return -self.size if self.negative else self.size

    def __neg__(self) -> Number:
        return Number(not self.negative, self.size)


NAN = Number(False, math.nan)
ZERO = Number(False, Fraction(0))
ONE = Number(False, Fraction(1))


def exponent_of(size: Fraction) -> int:
    estimate = size.numerator.bit_length() - size.denominator.bit_length()
    return estimate - (size < TWO**estimate)


@dataclass(frozen=True)
class Format:
    exponent_bits: int
    fraction_bits: int
    special_codes: int  # how many of the largest magnitudes are not numbers

    @property
    def sign(self) -> int:
        return 1 << self.exponent_bits + self.fraction_bits

    @property
    def min_exponent(self) -> int:
        return 2 - (1 << self.exponent_bits - 1)

    @property
    def largest(self) -> int:
        return self.sign - 1 - self.special_codes

    def decode(self, bits: int) -> Number:
        negative, code = bool(bits & self.sign), bits % self.sign
        if code > self.largest:
            is_infinite = code == self.largest + 1 and self.special_codes > 1
            return Number(negative, math.inf) if is_infinite else NAN
        exponent, fraction = divmod(code, 1 << self.fraction_bits)
        significand = fraction + (bool(exponent) << self.fraction_bits)
        place = max(exponent, 1) - 1 + self.min_exponent - self.fraction_bits
        return Number(negative, significand * TWO**place)

    def encode(self, x: Number, rounding: str | Fraction = "rn", finite: bool = False) -> int:
        """A fraction as the `rounding` is that much of a last place, added before truncating."""
        if x.is_nan:
            return self.sign - 1
        sign, overflow = self.sign * x.negative, self.largest + (not finite)
        if isinstance(x.size, float):
            return sign | overflow
        exponent = max(exponent_of(x.size), self.min_exponent) if x.size else self.min_exponent
        places = x.size / TWO ** (exponent - self.fraction_bits)
        if isinstance(rounding, Fraction):
            whole = math.floor(places + rounding)
        elif rounding == "rn":
            whole = round(places)
        elif rounding == ("rm" if x.negative else "rp"):
            whole = math.ceil(places)
        else:
            whole, overflow = math.floor(places), self.largest
        return sign | min((exponent - self.min_exponent << self.fraction_bits) + whole, overflow)

    def flush(self, bits: int) -> int:
        return bits & self.sign if bits % self.sign >> self.fraction_bits == 0 else bits


FORMATS = {
    "f64": Format(11, 52, 1 << 52),
    "f32": Format(8, 23, 1 << 23),
    "f16": Format(5, 10, 1 << 10),
    "bf16": Format(8, 7, 1 << 7),
    "e5m2": Format(5, 2, 4),
    "e4m3": Format(4, 3, 1),
    "e3m2": Format(3, 2, 0),
    "e2m3": Format(2, 3, 0),
    "e2m1": Format(2, 1, 0),
}


def multiply(a: Number, b: Number) -> Number:
    if a.is_finite and b.is_finite:
        return Number(a.negative != b.negative, a.size * b.size)
    is_invalid = a.is_nan or b.is_nan or 0 in (a.size, b.size)
    return NAN if is_invalid else Number(a.negative != b.negative, math.inf)


def add(a: Number, b: Number, rounding: str) -> Number:
    if not (a.is_finite and b.is_finite):
        infinite = sum(x.signed for x in (a, b) if not x.is_finite)
        return NAN if math.isnan(infinite) else Number(infinite < 0, math.inf)
    total = Fraction(a.signed) + Fraction(b.signed)
    if total == 0:
        return Number(a.negative if a.negative == b.negative else rounding == "rm", Fraction(0))
    return Number(total < 0, max(total, -total))


def divide(a: Number, b: Number) -> Number:
    if b.is_nan:
        return NAN
    if isinstance(b.size, float):
        return multiply(a, Number(b.negative, Fraction(0)))
    inverse: Fraction | float = 1 / b.size if b.size else math.inf
    return multiply(a, Number(b.negative, inverse))


def square_root(a: Number) -> Number:
    """The root, or where that is irrational a rational that every format rounds alike."""
    if a.negative and a.size != 0:
        return NAN
    if isinstance(a.size, float):
        return a
    scaled = int(a.size * 4**700)
    root = math.isqrt(scaled)
    return Number(a.negative, Fraction(2 * root + (root * root != scaled), 2**701))


def rectify(a: Number) -> Number:
    return ZERO if a.negative and not a.is_nan else a


def saturate(a: Number) -> Number:
    return ZERO if a.is_nan or a.negative else Number(False, min(a.size, ONE.size))


def extreme(op: str, numbers: list[Number], passes_nan: bool) -> Number:
    ordered = [x for x in numbers if not x.is_nan]
    if not ordered or (passes_nan and len(ordered) < len(numbers)):
        return NAN
    ordered.sort(key=lambda x: (x.signed, not x.negative))
    return ordered[0 if op == "min" else -1]


def encode_minifloat(f: Format, x: Number, relu: bool, rounding: str | Fraction = "rn") -> int:
    """A format without NaN takes its largest number instead, which has the same code."""
    return f.encode(rectify(x) if relu else x, rounding, finite=True)


def encode_ue8m0(x: Number, rounding: str, finite: bool) -> int:
    if x.is_nan:
        return 255
    if isinstance(x.size, float):
        return 255 - finite
    exponent = exponent_of(x.size) if x.size else -127
    exponent += rounding == "rp" and x.size > TWO**exponent
    return min(max(exponent + 127, 0), 255 - finite)


def decode_ue8m0(code: int) -> Number:
    return NAN if code == 255 else Number(False, TWO ** (code - 127))


def encode_s2f6(x: Number, relu: bool) -> int:
    if x.is_nan:
        return 127
    return round(min(max(x.signed * 64, 0 if relu else -128), 127)) % 256


def decode_s2f6(code: int) -> Number:
    return Number(code >= 128, Fraction(min(code, 256 - code), 64))
