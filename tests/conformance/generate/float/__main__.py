"""The float family: exactly rounded f32 and f64 instructions, and the list of all its suites."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle, product
from random import Random

from generate.common import floats as values
from generate.common.comparisons import FLOATING, combiners, set_value, setp
from generate.common.floats import F32, F64, Format
from generate.common.forms import (
    ROUNDINGS,
    Form,
    Rows,
    Topic,
    constants,
    literal,
    main,
    several,
    single,
    uniform,
)
from generate.float import approximate, libraries, scenarios

FLUSHES = ((F32, ""), (F32, ".ftz"), (F64, ""))

# instruction: (its table, whether the rounding may be left out, whether f32 has .sat)
ROUNDED = {
    "add": (values.sums, True, True),
    "sub": (values.sums, True, True),
    "mul": (values.products, True, True),
    "fma": (values.fused, False, True),
    "mad": (values.fused, False, True),
    "div": (values.quotients, False, False),
    "rcp": (values.singles, False, False),
    "sqrt": (values.singles, False, False),
}


def _signature(f: Format, rows: Rows) -> str:
    return f"{f.name}*{len(rows[0])} -> {f.name}"


def _rounded(seed: int, f: Format) -> Iterator[Form]:
    for op, (table, has_default, has_sat) in ROUNDED.items():
        roundings = ("", *ROUNDINGS) if has_default else ROUNDINGS
        flushes = ("", ".ftz") if f is F32 else ("",)
        saturations = ("", ".sat") if f is F32 and has_sat else ("",)
        for ftz, sat, rounding in product(flushes, saturations, roundings):
            rows = values.flushable(op, f, table(seed, f)) if ftz else table(seed, f)
            form = single(f"{op}{rounding}{ftz}{sat}.{f.name}", _signature(f, rows), rows)
            yield form
            if op in ("add", "mul", "fma") and rounding == ".rp" and not sat:
                yield uniform(form)


def _immediates(seed: int, f: Format) -> Iterator[Form]:
    """Constants that tempt a compiler to simplify, and all three ways to write one."""
    rows, kind = values.singles(seed, f)[:48], f.name
    zero, minus_zero, one, tiny = (literal(kind, bits) for bits in (0, f.sign, f.one, 3))
    sources = {
        "add": [f"%a, {zero}", f"%a, {minus_zero}", f"{tiny}, %a", "%a, 0.1"],
        "sub": [f"{zero}, %a", f"{minus_zero}, %a", f"%a, {zero}", "%a, %a"],
        "mul": [f"%a, {one}", f"%a, {zero}", "%a, -1.0", "%a, 0d3FD5555555555555"],
        "fma": [f"%a, {one}, {zero}", f"%a, {zero}, %a", f"%a, %a, {minus_zero}", "1e1, 0.1, %a"],
        "div": [f"%a, {one}", "%a, 3.0", "%a, 4.0", f"{one}, %a", "%a, %a"],
    }
    for (op, texts), mode in product(sources.items(), (".rn", ".rm.ftz" if f is F32 else ".rm")):
        yield several(f"{op}{mode}.{kind}", f"{kind} -> {kind}", texts, rows)
    for op, rounding in (("add", ".rp"), ("mul", ".rz"), ("div", ".rm")):
        rows = ROUNDED[op][0](seed, f)[-9:]
        yield constants(f"{op}{rounding}.{kind}", _signature(f, rows), rows)


def rounded_f32(seed: int) -> Iterator[Form]:
    yield from _rounded(seed, F32)
    yield from _immediates(seed, F32)


def rounded_f64(seed: int) -> Iterator[Form]:
    yield from _rounded(seed, F64)
    yield from _immediates(seed, F64)


def signs(seed: int) -> Iterator[Form]:
    for (f, ftz), op in product(FLUSHES, ("abs", "neg")):
        yield single(f"{op}{ftz}.{f.name}", f"{f.name} -> {f.name}", values.singles(seed, f)[:96])
    for f in (F32, F64):
        kind, rows = f.name, values.singles(seed, f)[:96]
        yield single(f"copysign.{kind}", f"{kind}*2 -> {kind}", values.neighbours(seed, f))
        for test in ("finite", "infinite", "number", "notanumber", "normal", "subnormal"):
            yield single(f"testp.{test}.{kind}", f"{kind} -> pred", rows)
        patterns = (f.sign, 1, f.infinity + 1, f.sign | f.nan | 5)
        texts = ["%a", "0.1", "-2.5e-3", *(literal(kind, bits) for bits in patterns)]
        yield several(f"mov.{kind}", f"{kind} -> b{kind[1:]}", texts, rows[:24])


def extremes(seed: int) -> Iterator[Form]:
    for op, (f, ftz) in product(("min", "max"), FLUSHES):
        options = product(("", ".NaN"), ("", ".xorsign.abs")) if f is F32 else [("", "")]
        for nan, xorsign in options:
            opcode = f"{op}{ftz}{nan}{xorsign}.{f.name}"
            yield single(opcode, f"{f.name}*2 -> {f.name}", values.neighbours(seed, f))
        texts = [f"%a, {literal(f.name, bits)}" for bits in (0, f.sign, f.infinity, f.nan)]
        rows = values.singles(seed, f)[:48]
        yield several(f"{op}{ftz}.{f.name}", f"{f.name} -> {f.name}", [*texts, "%a, %a"], rows)


def compare(seed: int) -> Iterator[Form]:
    combiner, results = combiners(), cycle(("u32", "f32", "s32"))
    for test, (f, ftz) in product(FLOATING, FLUSHES):
        yield setp(seed, test, f.name, values.neighbours(seed, f), ftz=ftz)
    for n, test in enumerate(FLOATING):
        f, ftz = FLUSHES[n % 3]
        rows = values.neighbours(seed, f)
        yield setp(seed, test, f.name, rows, ftz=ftz, both=True, combiner=next(combiner))
        f, ftz = FLUSHES[n // 3 % 3]
        rows, result = values.neighbours(seed, f), next(results)
        yield set_value(seed, test, result, f.name, rows, ftz=ftz)
        if n % 2:
            yield set_value(seed, test, result, f.name, rows, ftz=ftz, combiner=next(combiner))
    for f, ftz in FLUSHES:
        yield setp(seed, "lt", f.name, values.neighbours(seed, f), ftz=ftz, both=True)
        texts = [f"%a, {literal(f.name, bits)}" for bits in (0, 1, f.infinity, f.nan)]
        rows = values.singles(seed, f)[:48]
        yield several(f"setp.leu{ftz}.{f.name}", f"{f.name} -> pred", [*texts, "%a, %a"], rows)
    rng = Random(f"{seed} slct")
    rows = [(rng.getrandbits(64), 1, c) for (c,) in values.singles(seed, F32)[:96]]
    for ftz, kind in product(("", ".ftz"), ("b16", "s32", "u64", "f32", "f64")):
        yield single(f"slct{ftz}.{kind}.f32", f"b{kind[1:]}*2 f32 -> b{kind[1:]}", rows)


TOPICS = (
    Topic("rounded_f32", "sm_50", rounded_f32),
    Topic("rounded_f64", "sm_50", rounded_f64),
    Topic("signs", "sm_50", signs),
    Topic("extremes", "sm_86", extremes),
    Topic("compare", "sm_50", compare),
    Topic("approximate", "sm_75", approximate.forms),
    Topic("modes", "sm_53", scenarios.modes),
    Topic("exactness", "sm_50", scenarios.exactness),
    Topic("libraries", "sm_90", libraries.forms),
)

if __name__ == "__main__":
    main("float", TOPICS)
