"""Forms of the integer family that use the carry flag: each instruction, then whole chains."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from random import Random

from generate.common import integers as values
from generate.common.forms import OPERANDS, Form, Rows, uniform, width

INSTRUCTIONS = (
    *("add.cc", "addc", "addc.cc", "sub.cc", "subc", "subc.cc"),
    *("mad.lo.cc", "mad.hi.cc", "madc.lo", "madc.hi", "madc.lo.cc", "madc.hi.cc"),
)

# name: (count of limbs read, count written, code). T stands for the type of a limb.
CHAINS = {
    "add four limbs": (
        8,
        5,
        """
        add.cc.T %d0, %a, %f;
        addc.cc.T %d1, %b, %g;
        addc.cc.T %d2, %c, %h;
        addc.cc.T %d3, %e, %i;
        addc.T %d4, 0, 0;
    """,
    ),
    "subtract four limbs": (
        8,
        5,
        """
        sub.cc.T %d0, %a, %f;
        subc.cc.T %d1, %b, %g;
        subc.cc.T %d2, %c, %h;
        subc.cc.T %d3, %e, %i;
        subc.T %d4, 0, 0;
    """,
    ),
    "multiply two limbs by two": (
        4,
        4,
        """
        mul.lo.T %d0, %a, %c;
        mul.hi.T %d1, %a, %c;
        mul.lo.T %d2, %b, %e;
        mul.hi.T %d3, %b, %e;
        mad.lo.cc.T %d1, %a, %e, %d1;
        madc.hi.cc.T %d2, %a, %e, %d2;
        addc.T %d3, %d3, 0;
        mad.lo.cc.T %d1, %b, %c, %d1;
        madc.hi.cc.T %d2, %b, %c, %d2;
        addc.T %d3, %d3, 0;
    """,
    ),
    "immediates": (
        2,
        4,
        """
        add.cc.T %d0, %a, -1;
        addc.cc.T %d1, %b, -1;
        addc.T %d1, %d1, 0;
        sub.cc.T %d2, 0, %a;
        subc.cc.T %d3, %b, -1;
        subc.T %d3, %d3, 0;
    """,
    ),
    "flag outlives other arithmetic": (
        4,
        4,
        """
        add.cc.T %d0, %a, %b;
        add.T %d1, %c, %e;
        mad.lo.T %d1, %d1, %a, %c;
        addc.T %d2, %c, %e;
        sub.T %d1, %d1, %e;
        addc.T %d3, 0, 0;
    """,
    ),
    "guarded additions": (
        6,
        4,
        """
        .reg .pred %p, %q;
        setp.lt.T %p, %f, %g;
        setp.lt.T %q, %f, %a;
        mov.T %d1, 11;
        mov.T %d2, 22;
        add.cc.T %d0, %a, %b;
        @%p addc.cc.T %d1, %c, %e;
        @!%q add.cc.T %d2, %f, %g;
        addc.T %d3, 0, 0;
    """,
    ),
    "guarded subtractions": (
        6,
        4,
        """
        .reg .pred %p, %q;
        setp.lt.T %p, %f, %g;
        setp.lt.T %q, %f, %a;
        mov.T %d1, 11;
        mov.T %d2, 22;
        sub.cc.T %d0, %a, %b;
        @%p subc.cc.T %d1, %c, %e;
        @!%q sub.cc.T %d2, %g, %c;
        subc.T %d3, 0, 0;
    """,
    ),
    "flag crosses a divergent branch": (
        6,
        3,
        """
        .reg .pred %p;
        setp.lt.T %p, %f, %g;
        add.cc.T %d0, %a, %b;
        @%p bra OTHER;
        addc.cc.T %d1, %c, %e;
        bra JOIN;
    OTHER:
        madc.hi.cc.T %d1, %c, %e, %f;
    JOIN:
        addc.T %d2, 0, 0;
    """,
    ),
    "flag crosses a loop": (
        4,
        3,
        """
        .reg .pred %p;
        .reg .T %n;
        rem.T %n, %e, 7;
        mov.T %d1, %c;
        add.cc.T %d0, %a, %b;
    AGAIN:
        addc.cc.T %d0, %d0, %d1;
        addc.cc.T %d1, %d1, %a;
        setp.ne.T %p, %n, 0;
        sub.T %n, %n, 1;
        @%p bra AGAIN;
        addc.T %d2, 0, 0;
    """,
    ),
}


def _instruction(seed: int, op: str, kind: str) -> Form:
    """Sets the flag from the last operand, runs the instruction, and reads the flag into %d1."""
    bits, subtracts = width(kind), op.startswith("sub")
    rows = values.triples(seed, bits) if op.startswith("mad") else values.pairs(seed, bits)
    count = len(rows[0])
    flag = OPERANDS[count]
    code = [
        f"sub.cc.u32 %d1, 0, {flag};" if subtracts else f"add.cc.u32 %d1, {flag}, -1;",
        f"{op}.{kind} %d0, {', '.join(OPERANDS[:count])};",
        f"{'subc' if subtracts else 'addc'}.u32 %d1, 0, 0;",
    ]
    edges = len(values.edges(bits)) ** 2
    both = [(*row, carry) for carry in (0, 1) for row in rows[:edges]]
    rows = [*both, *values.flagged(seed, rows[-46:])]
    return Form(f"{op}.{kind}", f"{kind}*{count} u32 -> {kind} b32", "\n".join(code), rows)


def _limbs(seed: int, bits: int, count: int) -> Rows:
    """Mostly zeros and ones, so that a carry travels far."""
    rng = Random(f"{seed} limbs {bits}")
    choices = (0, 0, -1, -1, 1, 1 << bits - 1)
    return [
        tuple(rng.choice((*choices, rng.getrandbits(bits))) for _ in range(count))
        for _ in range(192)
    ]


def forms(seed: int) -> Iterator[Form]:
    for op, kind in product(INSTRUCTIONS, ("u32", "s32", "u64", "s64")):
        yield _instruction(seed, op, kind)
    for kind, (name, (read, written, code)) in product(("u32", "u64"), CHAINS.items()):
        signature, rows = f"{kind}*{read} -> {kind}*{written}", _limbs(seed, width(kind), read)
        form = Form(f"chain.{kind} {name}", signature, code.replace(".T ", f".{kind} "), rows)
        yield form
        if name.endswith("four limbs"):
            yield uniform(form)
