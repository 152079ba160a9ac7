"""The convert family: every form of cvt and cvt.pack that sm_90 has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from random import Random

from generate.common.floats import BF16, F16, F32, F64, FORMATS, Format
from generate.common.forms import ROUNDINGS, Form, Rows, Topic, constants, main, single, uniform
from generate.convert import values as values

INTEGERS = tuple(f"{sign}{bits}" for bits in values.WIDTHS for sign in "su")
TO_WHOLE = tuple(f"{rounding}i" for rounding in ROUNDINGS)
TF32 = Format("tf32", 8, 10)
FP8 = (Format("e4m3", 4, 3), Format("e5m2", 5, 2))
RELU = ("", ".relu")


def _bits(kind: str) -> int:
    return int(kind[1:])


def _register(kind: str, other: str) -> str:
    """Bytes live in 16-bit registers, as compilers keep them; ptxas refuses that beside bf16."""
    if kind not in ("s8", "u8"):
        return kind
    return "b8" if other == "bf16" else "b16"


def _options(*formats: Format) -> list[str]:
    flushes = ("", ".ftz") if F32 in formats else ("",)
    saturations = ("",) if BF16 in formats else ("", ".sat")
    return [ftz + sat for ftz, sat in product(flushes, saturations)]


def _cvt(modifiers: str, target: str, source: str, rows: Rows) -> Form:
    signature = f"{_register(source, target)} -> {_register(target, source)}"
    return single(f"cvt{modifiers}.{target}.{source}", signature, rows)


def _can_saturate(target: str, source: str) -> bool:
    if target[0] == source[0]:
        return _bits(target) < _bits(source)
    return target[0] == "u" or _bits(target) <= _bits(source)


def between_integers(seed: int) -> Iterator[Form]:
    for source, target in product(INTEGERS, repeat=2):
        rows = values.integers(seed, _bits(source), max(_bits(source), 16))
        for sat in ("", ".sat") if _can_saturate(target, source) else ("",):
            yield _cvt(sat, target, source, rows)


def from_integers(formats: Sequence[Format], seed: int) -> Iterator[Form]:
    for f in formats:
        for source, options, rounding in product(INTEGERS, _options(f), ROUNDINGS):
            rows = values.inexact_integers(seed, _bits(source))
            yield _cvt(rounding + options, f.name, source, rows)


def to_integers(formats: Sequence[Format], seed: int) -> Iterator[Form]:
    for f in formats:
        for target, rounding, options in product(INTEGERS, TO_WHOLE, _options(f)):
            yield _cvt(rounding + options, target, f.name, values.near_integers(seed, f))


def _roundings(target: Format, source: Format) -> Sequence[str]:
    if target is source:
        return ("", *TO_WHOLE)
    if {target, source} == {F16, BF16}:
        return ("", *ROUNDINGS)
    if target.precision < source.precision:
        return ROUNDINGS
    return ("", ".rz") if source is BF16 else ("",)  # ptxas accepts a needless rounding here


def _float_operands(seed: int, target: Format, source: Format, rounding: str, ftz: bool) -> Rows:
    if rounding in TO_WHOLE:
        return values.near_integers(seed, source)
    rows = values.floats(seed, source, target)
    if ftz and source is F64:  # the ISA leaves open whether an almost normal result is flushed
        return [(a,) for (a,) in rows if not F32.is_almost_normal(F64.value(a))]
    if ftz and target is F16 and rounding in (".rm", ".rp"):  # sm_90 does not flush the input
        return [(a,) for (a,) in rows if not 0 < a % F32.sign < F32.min_normal]
    return rows


def between_floats(formats: Sequence[Format], seed: int) -> Iterator[Form]:
    """Conversions among f16, f32 and f64; with bf16 in `formats`, those that involve it."""
    for source, target in product(formats, repeat=2):
        if BF16 in formats and BF16 not in (source, target):
            continue
        for options, rounding in product(_options(source, target), _roundings(target, source)):
            rows = _float_operands(seed, target, source, rounding, ".ftz" in options)
            yield _cvt(rounding + options, target.name, source.name, rows)


def _two_sources(rows: Rows) -> Rows:
    return [(a, b) for (a,), (b,) in zip(rows, reversed(rows))]


def clamped(seed: int) -> Iterator[Form]:
    """The forms with .relu and .satfinite, and those that convert two values at once."""
    for f, relu, finite, rounding in product((F16, BF16), RELU, ("", ".satfinite"), ROUNDINGS[:2]):
        modifiers, rows = rounding + relu + finite, values.floats(seed, F32, f)
        if relu or finite:
            yield _cvt(modifiers, f.name, "f32", rows)
        yield single(f"cvt{modifiers}.{f.name}x2.f32", f"f32*2 -> {f.name}x2", _two_sources(rows))


def tf32(seed: int) -> Iterator[Form]:
    rows = values.floats(seed, F32, TF32)
    for modifiers in (".rn", ".rz", ".rn.relu", ".rz.relu"):
        yield _cvt(modifiers, "tf32", "f32", rows)
    # With .rna, sm_90 turns a NaN whose payload lies in the dropped bits into an infinity.
    rows = [(a,) for (a,) in rows if a % F32.sign != F32.infinity + 1]
    for modifiers in (".rna", ".rna.satfinite"):
        yield _cvt(modifiers, "tf32", "f32", rows)


def pack(seed: int) -> Iterator[Form]:
    rng = Random(f"{seed} pack")
    for bits, sign in product((16, 8, 4, 2), "su"):
        limits = (0, 1 << bits - 1, -1 << bits - 1, 1 << bits, 1 << 31)
        near = [limit + d for limit in limits for d in (-1, 0, 1)]
        near += [rng.randrange(-1 << bits, 1 << bits) for _ in range(9)]
        rows = [(a, rng.choice(near)) for a in near] + [(rng.choice(near), b) for b in near]
        if bits == 16:
            yield single(f"cvt.pack.sat.{sign}16.s32", "s32*2 -> b32", rows)
        else:
            filled = [(*row, rng.getrandbits(32)) for row in rows]
            yield single(f"cvt.pack.sat.{sign}{bits}.s32.b32", "s32*2 b32 -> b32", filled)


def fp8(seed: int) -> Iterator[Form]:
    """Every f16 value and every code visits both halves of its operand."""
    offset = Random(f"{seed} fp8").randrange(1, 256)
    halves = [(n | (n + 256 * offset) % 65536 << 16,) for n in range(65536)]
    codes = [(n | (n + offset) % 256 << 8,) for n in range(256)]
    # Besides the neighbours: the last bits that rounding through f16 or bf16 would lose or keep.
    steps = (0, *(sign << n for n in (0, 1, 12, 13, 15, 16) for sign in (1, -1)))
    for f in FP8:
        rng, kind = Random(f"{seed} {f.name}"), f"{f.name}x2"
        dense = [*values.boundaries(F32, f, sorted(f.signed(*range(127))), steps)]
        dense += [(a,) for a in (*F32.specials(), *(F32.draw(rng, -20, 20) for _ in range(256)))]
        for relu in RELU:
            opcode = f"cvt.rn.satfinite{relu}.{kind}"
            yield single(f"{opcode}.f32", f"f32*2 -> {kind}", _two_sources(dense))
            yield single(f"{opcode}.f16x2", f"f16x2 -> {kind}", halves)
            yield single(f"cvt.rn{relu}.f16x2.{kind}", f"{kind} -> f16x2", codes)


def _in_registers(opcode: str, target: int, source: int, seed: int) -> Form:
    """A conversion between registers of the given widths. Extension follows the target type."""
    *_, result, kind = opcode.split(".")
    if kind in FORMATS:
        noise = Random(f"{seed} registers").getrandbits(source - _bits(kind)) << _bits(kind)
        rows: Rows = [(a | noise,) for (a,) in values.near_integers(seed, FORMATS[kind])]
    else:
        rows = values.integers(seed, _bits(kind), source)
    rule = {"type": result} if result in FORMATS else {}
    return single(opcode, f"b{source} -> b{target}", rows, f"b{target} from b{source}", **rule)


def operands(seed: int) -> Iterator[Form]:
    """Registers of other widths than the types, literals, and uniform operands."""
    for kind, register in product(INTEGERS[:6], (32, 64)):
        if register > _bits(kind):
            yield _in_registers(f"cvt.{kind}.s64", register, 64, seed)
            yield _in_registers(f"cvt.s64.{kind}", 64, register, seed)
    for opcode, target, source in (
        ("cvt.s16.u8", 32, 32),
        ("cvt.u16.s8", 64, 32),
        ("cvt.s8.s32", 8, 32),
        ("cvt.s32.s8", 32, 8),
        ("cvt.sat.s8.s32", 32, 32),
        ("cvt.sat.u8.s16", 32, 64),
        ("cvt.rzi.s8.f32", 32, 32),
        ("cvt.rni.u8.f32", 32, 32),
        ("cvt.rmi.s16.f64", 64, 64),
        ("cvt.rpi.s32.f32", 64, 32),
        ("cvt.rzi.u32.f32", 64, 64),
        ("cvt.rn.f32.s8", 32, 32),
        ("cvt.rn.f32.u16", 32, 64),
        ("cvt.rn.f16.f32", 32, 32),
        ("cvt.rn.f32.f64", 64, 64),
        ("cvt.f32.f16", 32, 32),
    ):
        yield _in_registers(opcode, target, source, seed)
    for f, integer in product((F32, F64), ("s32", "u32", "s64")):
        form = _cvt(".rzi", integer, f.name, values.near_integers(seed, f))
        literals = [(f.encode(x),) for x in (-2.75, 2.0**31, 2.0**32, -(2.0**63), 1e30)]
        yield constants(form.name, form.signature, [*literals, (f.infinity,), (f.nan,)])
        if integer != "s64":
            yield uniform(form)
    for form in (
        _cvt(".rz", "f32", "s32", values.inexact_integers(seed, 32)),
        _cvt(".rp", "f32", "f64", values.floats(seed, F64, F32)),
        _cvt(".rm", "f16", "f32", values.floats(seed, F32, F16)),
    ):
        yield constants(form.name, form.signature, form.rows[-18:-6])
        yield uniform(replace(form, rows=form.rows[-96:]))


TOPICS = (
    Topic("integers", "sm_50", between_integers),
    Topic("from_integer", "sm_50", partial(from_integers, (F16, F32, F64))),
    Topic("from_integer_bf16", "sm_90", partial(from_integers, (BF16,))),
    Topic("to_integer", "sm_50", partial(to_integers, (F16, F32, F64))),
    Topic("to_integer_bf16", "sm_90", partial(to_integers, (BF16,))),
    Topic("floats", "sm_50", partial(between_floats, (F16, F32, F64))),
    Topic("floats_bf16", "sm_90", partial(between_floats, (F16, BF16, F32, F64))),
    Topic("clamped", "sm_80", clamped),
    Topic("tf32", "sm_90", tf32),
    Topic("pack", "sm_75", pack),
    Topic("fp8", "sm_89", fp8),
    Topic("operands", "sm_50", operands),
)

if __name__ == "__main__":
    main("convert", TOPICS)
