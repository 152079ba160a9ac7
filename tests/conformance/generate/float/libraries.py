"""What library code does with floats: the sequences that CUDA's math functions are inlined as, and
kernels built with fast math, in which nearly everything flushes."""

from __future__ import annotations

from collections.abc import Iterator
from random import Random

from generate.common import floats as values
from generate.common.floats import F32, F64, Format
from generate.common.forms import Form, Rows, literal

EXPF = """
    .reg .f32 %s, %t, %j, %x, %power;
    .reg .b32 %n;
    fma.rn.FTZ.f32 %s, %a, 0f3BBB989D, 0f3F000000;
    cvt.FTZ.sat.f32.f32 %s, %s;
    fma.rm.FTZ.f32 %t, %s, 0f437C0000, 0f4B400001;
    add.FTZ.f32 %j, %t, 0fCB40007F;
    neg.FTZ.f32 %x, %j;
    fma.rn.FTZ.f32 %x, %a, 0f3FB8AA3B, %x;
    fma.rn.FTZ.f32 %x, %a, 0f32A57060, %x;
    mov.b32 %n, %t;
    shl.b32 %n, %n, 23;
    mov.b32 %power, %n;
    ex2.approx.ftz.f32 %x, %x;
"""

# Each follows FLUSHING, which outnumbers it.
FLUSHING = """
    mul.rn.ftz.f32 %d0, %a, %b;
    add.rn.ftz.f32 %d0, %d0, %c;
    max.ftz.f32 %d0, %d0, %a;
    sub.rn.ftz.f32 %d0, %d0, %c;
"""
EXCEPTIONS = {
    "a sum": "add.rn.f32 %d1, %a, %c;",
    "a chain": "mul.rn.f32 %d1, %a, %b;\nfma.rn.f32 %d1, %d1, %b, %c;",
    "a directed sum": "add.rp.f32 %d1, %a, %c;",
    "a sum that is then flushed": "add.rn.f32 %d1, %a, %c;\nmul.rn.ftz.f32 %d1, %d1, 0f3F800000;",
    "a sum beside a division": "div.rn.ftz.f32 %d0, %d0, %b;\nadd.rn.f32 %d1, %a, %c;",
    "rounding beside a division": "div.rn.ftz.f32 %d0, %d0, %b;\nadd.rp.ftz.f32 %d1, %a, %c;",
    "a minimum": "min.f32 %d1, %a, %c;",
    "signs": "neg.f32 %d1, %a;\nabs.f32 %d1, %d1;\ncopysign.f32 %d1, %b, %d1;",
    "a flushed sign": "neg.ftz.f32 %d1, %a;",
    "a selected factor": """
        .reg .pred %p;
        setp.lt.ftz.f32 %p, %b, 0f00000000;
        selp.f32 %d1, 0f3F800000, 0fBF800000, %p;
        mul.rn.ftz.f32 %d1, %a, %d1;
    """,
    "bf16": ".reg .b16 %h;\ncvt.rn.bf16.f32 %h, %a;\ncvt.f32.bf16 %d1, %h;",
    "a ceiling": "cvt.rpi.f32.f32 %d1, %a;",
    "a test": ".reg .pred %p;\ntestp.subnormal.f32 %p, %a;\nselp.f32 %d1, %b, %c, %p;",
}


def _around_halves(seed: int, f: Format) -> Rows:
    rng = Random(f"{seed} halves {f.name}")
    wholes = [0, 1, 2, *(2**n + d for n in (f.precision - 2, f.precision - 1) for d in (-1, 0, 1))]
    wholes += [rng.getrandbits(n) for n in range(2, f.precision, 3)]
    near = (f.step(f.encode(n + 0.5), step) for n in wholes for step in (-1, 0, 1))
    return [(bits,) for bits in (*f.specials(), *f.signed(*near))]


def _rounding(seed: int) -> Iterator[Form]:
    for f, ftz in ((F32, ""), (F32, ".ftz"), (F64, "")):
        t, rows = f.name, _around_halves(seed, f)
        code = f"copysign.{t} %d, %a, {literal(t, f.encode(0.5))};\nadd.rz{ftz}.{t} %d, %a, %d;"
        yield Form(f"round{ftz}.{t}", f"{t} -> {t}", f"{code}\ncvt.rzi.{t}.{t} %d, %d;", rows)
        yield Form(f"round{ftz}.{t} without its truncation", f"{t} -> {t}", code, rows)


def _exponentials(seed: int) -> Iterator[Form]:
    rng = Random(f"{seed} expf")
    points = [rng.uniform(*span) for span in ((-87, 88), (-2, 2), (-110, -88)) for _ in range(80)]
    rows = [(bits,) for bits in (*F32.specials(), *map(F32.encode, (*points, 89, 200, -200)))]
    for ftz in ("", ".ftz"):
        code = f"{EXPF}mul.FTZ.f32 %d, %x, %power;".replace(".FTZ", ftz)
        yield Form(f"expf{ftz}", "f32 -> f32", code, rows, {"ulp": 4})
    code = f"{EXPF}mul.f32 %d0, %x, %power;\nmov.b32 %d1, %j;".replace(".FTZ", "")
    yield Form("expf whose exponent is seen", "f32 -> f32 b32", code, rows, {"ulp": 4})


def forms(seed: int) -> Iterator[Form]:
    yield from _rounding(seed)
    yield from _exponentials(seed)
    rng = Random(f"{seed} fast math")
    rows: Rows = [(F32.draw_tiny(rng), F32.draw(rng, -1, 1), F32.draw_tiny(rng)) for _ in range(96)]
    rows = [row for row in rows if values.flushable("mul", F32, [row[:2]])]
    for name, code in EXCEPTIONS.items():
        yield Form(f"fast math with {name}", "f32*3 -> f32*2", FLUSHING + code, rows)
