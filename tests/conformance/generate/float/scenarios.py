"""Kernels of the float family in which instructions could disturb one another.

PTX gives every instruction its own rounding and flushing; other machines keep both in a mode
register. And an explicit rounding forbids fusing and reassociating.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from random import Random

from generate.common import floats as values
from generate.common.floats import F16, F32, F64, Format
from generate.common.forms import Form, Row, Rows

# In all code, T is the float type and .FTZ is .ftz where the type has it.
# %a, %b and %c are numbers; %e is a random word in each lane and %f one in each warp.
MODES = {
    "every mode on the same operands": """
        add.rz.T %d0, %a, %b;
        add.rn.T %d1, %a, %b;
        add.rp.FTZ.T %d2, %a, %b;
        add.rm.T %d3, %a, %b;
        add.rp.T %d4, %a, %b;
        add.FTZ.T %d5, %a, %b;
    """,
    "a chain that changes mode at every step": """
        mul.rp.T %d0, %a, %b;
        add.rm.FTZ.T %d1, %d0, %c;
        fma.rz.T %d2, %d1, %b, %a;
        sub.rn.T %d3, %d2, %c;
        mul.rm.T %d4, %d3, %b;
        add.rn.FTZ.T %d5, %d4, %a;
    """,
    "division and roots between other modes": """
        mul.rz.FTZ.T %d0, %a, %b;
        div.rn.T %d1, %a, %b;
        add.rp.FTZ.T %d2, %a, %c;
        sqrt.rn.T %d3, %a;
        div.rm.FTZ.T %d4, %c, %b;
        add.rn.T %d5, %a, %c;
    """,
    "modes in divergent branches": """
        .reg .pred %p;
        setp.lt.s32 %p, %e, 0;
        @%p bra DOWN;
        fma.rp.T %d0, %a, %b, %c;
        add.rp.FTZ.T %d1, %a, %c;
        bra JOIN;
    DOWN:
        fma.rm.FTZ.T %d0, %a, %b, %c;
        add.rm.T %d1, %a, %c;
    JOIN:
        mul.rn.T %d2, %a, %b;
    """,
    "modes in branches taken by whole warps": """
        .reg .pred %p;
        mul.rz.T %d0, %a, %b;
        setp.lt.s32 %p, %f, 0;
        @%p bra.uni JOIN;
        fma.rp.FTZ.T %d0, %d0, %b, %c;
    JOIN:
        fma.rz.T %d1, %a, %b, %c;
        mul.rn.T %d2, %c, %b;
    """,
    "modes under guards": """
        .reg .pred %p, %q;
        setp.lt.s32 %p, %e, 0;
        setp.lt.s32 %q, %f, 0;
        mov.T %d1, %c;
        @%p mul.rp.T %d0, %a, %b;
        @!%p mul.rm.FTZ.T %d0, %a, %b;
        @%q add.rz.T %d1, %d0, %c;
        fma.rn.T %d2, %a, %b, %d1;
    """,
    "modes in a loop of divergent length": """
        .reg .pred %p;
        .reg .b32 %n;
        .reg .T %t;
        and.b32 %n, %e, 7;
        mul.rn.T %d0, %a, %b;
        mov.T %d1, %d0;
        mov.T %d2, %d0;
    AGAIN:
        fma.rn.T %d0, %d0, %b, %c;
        mul.rp.T %t, %a, %b;
        add.rp.T %d1, %d1, %t;
        setp.eq.u32 %p, %n, 0;
        @%p bra DONE;
        fma.rm.FTZ.T %d2, %d2, %b, %c;
        sub.u32 %n, %n, 1;
        bra AGAIN;
    DONE:
        add.rn.T %d3, %d1, %d2;
    """,
    "lanes leave while a mode is in use": """
        .reg .pred %p;
        mul.rp.FTZ.T %d0, %a, %b;
        setp.lt.u32 %p, %e, 0x50000000;
        @%p exit;
        fma.rp.FTZ.T %d1, %a, %b, %c;
        fma.rn.T %d2, %a, %b, %c;
    """,
    "modes across calls": """
        .reg .pred %p;
        mul.rp.FTZ.T %d0, %a, %b;
        call (%d1), nearest_T, (%a, %b);
        mul.rp.FTZ.T %d2, %c, %b;
        setp.lt.s32 %p, %e, 0;
        mov.T %d3, %c;
        @%p call (%d3), downward_T, (%a, %b);
        fma.rn.T %d4, %a, %b, %c;
    """,
}

FUNCTIONS = """
    .func (.reg .T %r) nearest_T(.reg .T %x, .reg .T %y)
    {
        mul.rn.T %r, %x, %y;
        ret;
    }
    .func (.reg .T %r) downward_T(.reg .T %x, .reg .T %y)
    {
        .reg .T %t, %u;
        mul.rm.FTZ.T %t, %x, %y;
        call (%u), nearest_T, (%t, %y);
        add.rm.FTZ.T %r, %u, %x;
        ret;
    }
"""

# name: (result types, code). %a, %b are f32; %c, %e are f64; %f, %g are f16; %h, %i are words.
MIXED = {
    "three widths in different modes": (
        "f32 f64 f16 f64 f32 f16",
        """
        add.rp.ftz.f32 %d0, %a, %b;
        add.rm.f64 %d1, %c, %e;
        mul.rn.f16 %d2, %f, %g;
        mul.rn.f64 %d3, %c, %e;
        mul.rz.f32 %d4, %a, %b;
        add.rn.ftz.f16 %d5, %f, %g;
    """,
    ),
    "flushing f16 leaves f64 and f32 alone": (
        "f16 f64 f32 f16",
        """
        mul.rn.ftz.f16 %d0, %f, %g;
        mul.rn.f64 %d1, %c, %e;
        mul.rn.f32 %d2, %a, %b;
        mul.rn.f16 %d3, %f, %g;
    """,
    ),
    "conversions between directed operations": (
        "f32 f32 f64 f32 f32 f16 f32",
        """
        mul.rp.f32 %d0, %a, %b;
        cvt.rn.f32.u32 %d1, %h;
        mul.rz.f64 %d2, %c, %e;
        cvt.rn.f32.f64 %d3, %d2;
        cvt.rm.f32.s32 %d4, %i;
        cvt.rn.f16.f32 %d5, %d0;
        add.rn.f32 %d6, %d1, %d4;
    """,
    ),
    "integer division between directed operations": (
        "f32 u32 f32 u32",
        """
        .reg .b32 %n;
        shr.u32 %n, %i, 19;
        or.b32 %n, %n, 1;
        mul.rp.f32 %d0, %a, %b;
        div.u32 %d1, %h, %n;
        add.rp.f32 %d2, %a, %b;
        rem.u32 %d3, %i, %n;
    """,
    ),
    "comparisons between flushing operations": (
        "f32 pred f32 pred f32",
        """
        mul.rn.ftz.f32 %d0, %a, %b;
        setp.gt.f32 %d1, %a, 0f00000000;
        max.f32 %d2, %a, 0f00000000;
        setp.gt.ftz.f32 %d3, %a, 0f00000000;
        add.rn.ftz.f32 %d4, %d2, %d0;
    """,
    ),
}

UNFUSED = {
    "mul.rn then add.rn is not fused": "mul.rn.T %d, %a, %b;\nadd.rn.T %d, %d, %c;",
    "mul.rn then sub.rn is not fused": "mul.rn.T %d, %a, %b;\nneg.T %d, %d;\nsub.rn.T %d, %c, %d;",
    "mul.rn then add is not fused": "mul.rn.T %d, %a, %b;\nadd.T %d, %d, %c;",
    "mul then add.rn is not fused": "mul.T %d, %a, %b;\nadd.rn.T %d, %d, %c;",
    "flushing mul and add are not fused": "mul.rn.FTZ.T %d, %a, %b;\nadd.rn.FTZ.T %d, %d, %c;",
    "fma recovers the error of mul": "mul.T %d, %a, %b;\nneg.T %d, %d;\nfma.rn.T %d, %a, %b, %d;",
}

ORDERED = {
    "the error of a sum is recovered": """
        .reg .T %t, %u;
        add.rn.T %d0, %a, %b;
        sub.rn.T %t, %d0, %a;
        sub.rn.T %u, %d0, %t;
        sub.rn.T %t, %b, %t;
        sub.rn.T %u, %a, %u;
        add.rn.T %d1, %u, %t;
    """,
    "constants are not combined": """
        add.rn.T %d0, %a, 6755399441055744.0;
        sub.rn.T %d0, %d0, 6755399441055744.0;
        add.rn.T %d1, %a, 12582912.0;
        add.rn.T %d1, %d1, -12582912.0;
        mul.rn.T %d2, %b, 0.1;
        mul.rn.T %d2, %d2, 10.0;
    """,
    "negation does not pass a directed rounding": """
        .reg .T %x, %y;
        neg.T %x, %a;
        neg.T %y, %b;
        add.rp.T %d0, %x, %y;
        mul.rm.T %d1, %x, %b;
        sub.rm.T %d2, %a, %b;
        neg.T %d2, %d2;
    """,
}


def _for(f: Format, code: str) -> str:
    code = code.replace(".FTZ", ".ftz" if f is F32 else "")
    return re.sub(r"(?<=[._])T\b", f.name, code)


def _form(f: Format, name: str, operands: str, code: str, rows: Rows) -> Form:
    signature = f"{operands} -> {f.name}*{len(set(re.findall(r'%d[0-9]*', code)))}"
    functions = _for(f, FUNCTIONS) if "call" in code else ""
    return Form(f"{f.name} {name}", signature, _for(f, code), rows, functions=functions)


def _sensitive(rng: Random, f: Format) -> Row:
    """Numbers whose results show the rounding and, if %a and %c are tiny, the flushing."""
    if rng.random() < 0.6:
        return f.draw(rng, -3, 3), f.draw(rng, -1, 1), f.draw(rng, -3, 3)
    a, b, c = f.draw_tiny(rng), f.draw(rng, -1, 1), f.draw_tiny(rng)
    return _sensitive(rng, f) if f.is_almost_normal(f.value(a) * f.value(b)) else (a, b, c)


def modes(seed: int) -> Iterator[Form]:
    rng = Random(f"{seed} modes")
    for f in (F32, F64):
        rows = [(*_sensitive(rng, f), rng.getrandbits(32), n // 32 % 2 << 31) for n in range(96)]
        for name, code in MODES.items():
            yield _form(f, name, f"{f.name}*3 b32*2", code, rows)
    rows = [
        (*(x for f in (F32, F64, F16) for x in _sensitive(rng, f)[:2]), *words)
        for words in ((rng.getrandbits(32), rng.getrandbits(32)) for _ in range(96))
    ]
    for name, (results, code) in MIXED.items():
        yield Form(name, f"f32*2 f64*2 f16*2 b32*2 -> {results}", code, rows)


def cancelling(seed: int, f: Format) -> Rows:
    """Rows for a * b + c in which c is close to the negated product, so that fusing shows."""
    rng = Random(f"{seed} cancelling {f.name}")
    factors = ((f.draw(rng, -2, 2), f.draw(rng, -2, 2)) for _ in range(96))
    return [
        (a, b, f.step(f.encode(-f.value(a) * f.value(b)), rng.randint(-1, 1))) for a, b in factors
    ]


def exactness(seed: int) -> Iterator[Form]:
    for f in (F32, F64):
        for name, code in UNFUSED.items():
            if f is F32 or ".FTZ" not in code:
                yield _form(f, name, f"{f.name}*3", code, cancelling(seed, f))
        for name, code in ORDERED.items():
            yield _form(f, name, f"{f.name}*2", code, values.sums(seed, f)[-96:])
