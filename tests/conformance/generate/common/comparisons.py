"""The forms of setp and set, for any source type."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle, product

from generate.common.forms import Form, Rows
from generate.common.integers import flagged

ORDERED = ("eq", "ne", "lt", "le", "gt", "ge")
UNSIGNED = (*ORDERED, "lo", "ls", "hi", "hs")
FLOATING = (*ORDERED, *(f"{test}u" for test in ORDERED), "num", "nan")

Combiner = tuple[str, str]  # the boolean operation, and the predicate operand


def tests(kind: str) -> tuple[str, ...]:
    """The comparisons that a type has."""
    if kind.startswith(("f", "bf")):
        return FLOATING
    return {"b": ORDERED[:2], "s": ORDERED, "u": UNSIGNED}[kind[0]]


def combiners() -> Iterator[Combiner]:
    """Every boolean operation, with a plain and a negated predicate, over and over."""
    return cycle(product((".and", ".or", ".xor"), ("%c", "!%c")))


def _form(
    seed: int, opcode: str, kind: str, result: str, rows: Rows, combiner: Combiner | None
) -> Form:
    both = result == "pred*2"
    target, note = ("%d0|%d1", " p|q") if both else ("%d", "")
    if combiner is None:
        return Form(opcode + note, f"{kind}*2 -> {result}", f"{opcode} {target}, %a, %b;", rows)
    predicate = combiner[1]
    return Form(
        f"{opcode}{note} {predicate.replace('%', '')}",
        f"{kind}*2 pred -> {result}",
        f"{opcode} {target}, %a, %b, {predicate};",
        flagged(seed, rows),
    )


def setp(
    seed: int,
    test: str,
    kind: str,
    rows: Rows,
    *,
    ftz: str = "",
    both: bool = False,
    combiner: Combiner | None = None,
) -> Form:
    opcode = f"setp.{test}{combiner[0] if combiner else ''}{ftz}.{kind}"
    return _form(seed, opcode, kind, "pred*2" if both else "pred", rows, combiner)


def set_value(
    seed: int,
    test: str,
    result: str,
    kind: str,
    rows: Rows,
    *,
    ftz: str = "",
    combiner: Combiner | None = None,
) -> Form:
    opcode = f"set.{test}{combiner[0] if combiner else ''}{ftz}.{result}.{kind}"
    return _form(seed, opcode, kind, result, rows, combiner)
