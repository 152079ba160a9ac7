"""The integer family: arithmetic, division and comparison, and the list of all its suites."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle, product
from random import Random

from generate.common import integers as values
from generate.common.comparisons import UNSIGNED, combiners, set_value, setp, tests
from generate.common.forms import Form, Rows, Topic, main, several, single, uniform, width
from generate.common.integers import BIT_TYPES, TYPES
from generate.integer import bits as integer_bits
from generate.integer import carry

SIGNS = ("s32", "u32")


def basic(seed: int) -> Iterator[Form]:
    for kind in TYPES:
        bits = width(kind)
        pairs, triples = values.pairs(seed, bits), values.triples(seed, bits)
        for op in ("add", "sub", "min", "max", "mul.lo", "mul.hi"):
            yield single(f"{op}.{kind}", f"{kind}*2 -> {kind}", pairs)
        for op in ("mad.lo", "mad.hi", "sad"):
            yield single(f"{op}.{kind}", f"{kind}*3 -> {kind}", triples)
        if kind.startswith("s"):
            for op in ("abs", "neg"):
                yield single(f"{op}.{kind}", f"{kind} -> {kind}", values.singles(seed, bits))
        if bits < 64:
            wide = f"{kind[0]}{2 * bits}"
            addends = values.widened(seed, pairs, 2 * bits)
            yield single(f"mul.wide.{kind}", f"{kind}*2 -> {wide}", pairs)
            yield single(f"mad.wide.{kind}", f"{kind}*2 {wide} -> {wide}", addends)
        if bits > 16:
            yield uniform(single(f"mul.hi.{kind}", f"{kind}*2 -> {kind}", pairs))
    for op in ("add", "sub"):
        yield single(f"{op}.sat.s32", "s32*2 -> s32", values.pairs(seed, 32))
    yield single("mad.hi.sat.s32", "s32*3 -> s32", values.triples(seed, 32))


def products_24(seed: int) -> Iterator[Form]:
    """The top byte of each factor is noise, which the instructions ignore."""
    rng = Random(f"{seed} products_24")
    pairs = [tuple(x | rng.getrandbits(8) << 24 for x in row) for row in values.pairs(seed, 24)]
    triples = values.widened(seed, pairs, 32)
    for half, kind in product(("lo", "hi"), SIGNS):
        yield single(f"mul24.{half}.{kind}", f"{kind}*2 -> {kind}", pairs)
        yield single(f"mad24.{half}.{kind}", f"{kind}*3 -> {kind}", triples)
    yield single("mad24.hi.sat.s32", "s32*3 -> s32", triples)


def immediates(seed: int) -> Iterator[Form]:
    for kind in TYPES:
        bits = width(kind)
        rows, top = values.few(seed, bits), 1 << bits - 1
        sources = ["%a, -1", f"%a, {top:#x}", f"{top - 1}, %a", "-17, %a", "%a, 65"]
        for op in ("sub", "mul.hi", "max" if kind.startswith("s") else "min"):
            yield several(f"{op}.{kind}", f"{kind} -> {kind}", sources, rows)
        if bits < 64:
            yield several(f"mul.wide.{kind}", f"{kind} -> {kind[0]}{2 * bits}", sources, rows)
    rows = values.few(seed, 32)
    yield several("add.sat.s32", "s32 -> s32", ["%a, 1", "%a, -1", "0x7fffffff, %a"], rows)
    yield several("mad.lo.s32", "s32 -> s32", ["%a, -3, 7", "5, %a, %a", "%a, %a, -1"], rows)
    yield several("mad.wide.s32", "s32 -> s64", ["%a, -4, 0x100000000", "%a, %a, -1"], rows)
    yield several("mad.wide.u32", "u32 -> u64", ["%a, -4, 0x100000000", "%a, %a, -1"], rows)
    yield several("mul24.hi.s32", "s32 -> s32", ["%a, 0x800000", "%a, 0x17fffff", "-1, %a"], rows)


def arithmetic(seed: int) -> Iterator[Form]:
    yield from basic(seed)
    yield from products_24(seed)
    yield from immediates(seed)


def packed(seed: int) -> Iterator[Form]:
    halves = values.packed(seed, (16, 16), 288)
    for op, kind in product(("add", "min", "max"), ("s16x2", "u16x2")):
        yield single(f"{op}.{kind}", f"{kind}*2 -> {kind}", halves)
    for op in ("min", "max"):
        yield single(f"{op}.relu.s16x2", "s16x2*2 -> s16x2", halves)
        yield single(f"{op}.relu.s32", "s32*2 -> s32", values.pairs(seed, 32))


def dot(seed: int) -> Iterator[Form]:
    for (op, lane), a, b in product((("dp4a", 8), ("dp2a.lo", 16), ("dp2a.hi", 16)), SIGNS, SIGNS):
        yield single(f"{op}.{a}.{b}", "b32*3 -> b32", values.packed(seed, (lane, 8, 32)))
    for a, b in product(SIGNS, SIGNS):
        sources = ["%a, 0x01010101, 0", "0x80ff7f01, %a, -1"]
        yield several(f"dp4a.{a}.{b}", "b32 -> b32", sources, values.few(seed, 32))


def _divisions(seed: int, kind: str) -> Rows:
    """Operands with a defined quotient; many are at, or next to, a multiple of the divisor."""
    bits, rng = width(kind), Random(f"{seed} divisions {kind[1:]}")
    rows = list(values.pairs(seed, bits))
    for _ in range(108):
        length = rng.randint(2, bits - 1)
        b = rng.getrandbits(length)
        a = b * rng.getrandbits(bits - length) + rng.choice((-1, 0, 1))
        rows.append((a % (1 << bits), rng.choice((b, b, -b)) % (1 << bits)))
    overflow = (1 << bits - 1, (1 << bits) - 1) if kind.startswith("s") else None
    return [row for row in rows if row[1] and row != overflow]


def _discarded(seed: int, kind: str) -> Form:
    """Every lane divides. Those with no defined result then discard it, by select or by mask."""
    bits = width(kind)
    code = f"""
        .reg .pred %bad;
        .reg .b{bits} %keep;
        div.{kind} %d0, %a, %b;
        rem.{kind} %d1, %a, %b;
        setp.eq.{kind} %bad, %a, {1 << bits - 1:#x};
        setp.eq.and.{kind} %bad, %b, -1, %bad;
        setp.eq.or.{kind} %bad, %b, 0, %bad;
        selp.{kind} %d0, 77, %d0, %bad;
        selp.b{bits} %keep, 0, -1, %bad;
        and.b{bits} %d1, %d1, %keep;
    """
    name = f"div.{kind} undefined lanes discarded"
    return Form(name, f"{kind}*2 -> {kind}*2", code, values.pairs(seed, bits))


def divide(seed: int) -> Iterator[Form]:
    for kind in TYPES:
        bits, rows = width(kind), _divisions(seed, kind)
        divisors = (1, 2, 3, 7, 10, 641, -2, -7, (1 << bits - 1) - 1, hex(1 << bits - 1))
        for op in ("div", "rem"):
            form = single(f"{op}.{kind}", f"{kind}*2 -> {kind}", rows)
            yield form
            if bits > 16:
                yield uniform(form)
            sources = [f"%a, {divisor}" for divisor in divisors]
            yield several(form.name, f"{kind} -> {kind}", sources, values.few(seed, bits))
        yield _discarded(seed, kind)


def _selections(seed: int) -> Iterator[Form]:
    """A float is selected as bits, so even its NaN payload is compared."""
    for kind in (*TYPES, *BIT_TYPES, "f32", "f64"):
        held, pairs = f"b{width(kind)}", values.pairs(seed, width(kind))[::3]
        yield single(f"selp.{kind}", f"{held}*2 pred -> {held}", values.flagged(seed, pairs))
        yield single(f"slct.{kind}.s32", f"{held}*2 s32 -> {held}", values.widened(seed, pairs, 32))
    for kind in ("s16", "s32", "s64"):
        rows = values.flagged(seed, values.few(seed, width(kind)))
        sources = ["-1, 0, %b", "%a, -5, %b", "1, %a, !%b"]
        yield several(f"selp.{kind}", f"{kind} pred -> {kind}", sources, rows)


def _predicate_hazards(seed: int) -> Iterator[Form]:
    """The predicates that setp writes are also its operand, or its guard."""
    rows = values.flagged(seed, values.pairs(seed, 32))
    start = "mov.pred %d0, %c;\nnot.pred %d1, %c;\n"
    for name, code in {
        "setp p|q reads p": "setp.lt.xor.s32 %d0|%d1, %a, %b, %d0;",
        "setp p|q guarded by p": "@%d0 setp.lt.s32 %d0|%d1, %a, %b;",
        "setp with a sink": "setp.lt.s32 _|%d1, %a, %b;\nsetp.lt.u32 %d0|_, %a, %b;",
    }.items():
        yield Form(name, "b32*2 pred -> pred*2", start + code, rows)


def compare(seed: int) -> Iterator[Form]:
    results, combiner = cycle(("u32", "s32", "f32")), combiners()
    for kind in (*TYPES, *BIT_TYPES):
        rows = values.pairs(seed, width(kind))
        for test in tests(kind):
            yield setp(seed, test, kind, rows)
        for test in tests(kind) if width(kind) == 32 else tests(kind)[1::2]:
            yield set_value(seed, test, next(results), kind, rows)
        yield setp(seed, tests(kind)[-1], kind, rows, both=True)
    for test in UNSIGNED:
        kinds = cycle(kind for kind in TYPES if test in tests(kind))
        for both in (True, False, True):
            kind = next(kinds)
            rows = values.pairs(seed, width(kind))
            yield setp(seed, test, kind, rows, both=both, combiner=next(combiner))
        kind = next(kinds)
        rows = values.pairs(seed, width(kind))
        yield set_value(seed, test, next(results), kind, rows, combiner=next(combiner))
        next(combiner)  # an odd stride, so that every shape meets every combiner
    for kind in TYPES:
        sources = ["%a, 0", "%a, -1", f"%a, {1 << width(kind) - 1:#x}", "1, %a"]
        yield several(f"setp.lt.{kind}", f"{kind} -> pred", sources, values.few(seed, width(kind)))
    yield from _selections(seed)
    yield from _predicate_hazards(seed)


TOPICS = (
    Topic("arithmetic", "sm_50", arithmetic),
    Topic("packed", "sm_90", packed),
    Topic("dot", "sm_61", dot),
    Topic("divide", "sm_50", divide),
    Topic("compare", "sm_50", compare),
    Topic("carry", "sm_50", carry.forms),
    Topic("bits", "sm_70", integer_bits.fields),
    Topic("logic", "sm_70", integer_bits.logic),
    Topic("shift", "sm_50", integer_bits.shifts),
    Topic("permute", "sm_70", integer_bits.permutations),
)

if __name__ == "__main__":
    main("integer", TOPICS)
