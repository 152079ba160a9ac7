"""The video family: scalar and SIMD instructions on bytes, halves and words.

There are too many forms to list, so types and selectors are dealt out in turn from shuffled
decks. The decks do not depend on the seed: only the operands do.

Current GPUs emulate the scalar forms, and not always as the ISA describes them. Rows on which
the two differ are left out: see `_is_settled`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import combinations, product
from random import Random

from generate.common import integers as values
from generate.common.comparisons import ORDERED
from generate.common.forms import Form, Row, Rows, Topic, main

PARTS = (".b0", ".b1", ".b2", ".b3", ".h0", ".h1")
SECONDARY = (".add", ".min", ".max")

# (saturates, has a secondary operation, merges into c, selects parts of its sources)
SCALAR_SHAPES = (
    (False, False, False, True),
    (True, False, False, False),
    (True, False, False, True),
    (False, True, False, True),
    (True, True, False, False),
    (False, False, True, True),
    (True, False, True, True),
)


def _deck(cards: Iterable[str], name: str) -> Iterator[str]:
    """The cards, over and over, shuffled anew each time."""
    rng, deck = Random(name), list(cards)
    while True:
        rng.shuffle(deck)
        yield from deck


def _types(count: int, name: str) -> Iterator[str]:
    return _deck(map("".join, product((".s32", ".u32"), repeat=count)), name)


def _operands(seed: int) -> Rows:
    lanes = ((8, 8, 32), (16, 16, 32), (32, 32, 32))
    return [row for shape in lanes for row in values.packed(seed, shape, 64)]


def _shift_operands(seed: int) -> Rows:
    """Most counts are small in every part that a selector can pick."""
    rng, rows = Random(f"{seed} video shifts"), []
    for a, b, c in _operands(seed):
        count = rng.choice((0, 1, 31, 32, 33, rng.randrange(8), rng.randrange(32)))
        rows.append((a, rng.choice((count, count, count * 0x10001, count * 0x1010101, b)), c))
    return rows


def _part(word: int, kind: str, operand: str) -> int:
    """The value that an operand such as "%a.h1" selects from its word."""
    selector = operand.partition(".")[2] or "w0"
    bits = {"b": 8, "h": 16, "w": 32}[selector[0]]
    field = (word >> bits * int(selector[1])) % (1 << bits)
    return field - (1 << bits) if kind == "s32" and field >> bits - 1 else field


def _is_settled(opcode: str, operands: list[str], row: Row) -> bool:
    """Whether the ISA and sm_90 agree on the result of a scalar form for this row."""
    op, *words = opcode.split(".")
    target, a_kind, b_kind = (["u32"] * (op == "vset") + words)[:3]
    a, b = _part(row[0], a_kind, operands[1]), _part(row[1], b_kind, operands[2])
    compares, high_c = "min" in words or "max" in words, row[2] >= 1 << 31
    if op == "vmad":  # unsigned words are read as signed
        return max(a, b) < 1 << 31 and not (a_kind == b_kind == "u32" and high_c)
    if compares and target == "u32" and high_c:  # c may be compared as signed
        return False
    count = min(b, 32) if "clamp" in words else b % 32
    results = {"vadd": a + b, "vsub": a - b, "vabsdiff": abs(a - b), "vmin": min(a, b)}
    result = (results | {"vmax": max(a, b), "vshl": a << count}).get(op, 0)
    if not -1 << 33 <= result < 1 << 33:  # more than the 34 bits of the intermediate result
        return not compares and "sat" not in words
    if "sat" not in words:
        return True
    if "." not in operands[0]:  # no upper limit is applied to an unsigned word
        return target == "s32" or result < 1 << 32
    if op == "vshl":  # no limit is applied to the merged part
        return result == _part(result, target, operands[0][:-1] + "0")
    return result >= 0  # a negative result is merged as the upper limit


def _form(opcode: str, operands: list[str], rows: Rows) -> Form:
    text = ", ".join(operands)
    name = f"{opcode} {text.replace('%', '')}"
    return Form(name, "b32*3 -> b32", f"{opcode} {text};", rows)


def _scalar_form(opcode: str, operands: list[str], rows: Rows) -> Form:
    return _form(opcode, operands, [row for row in rows if _is_settled(opcode, operands, row)])


def _scalar(op: str, types: Iterator[str], modes: Iterator[str], rows: Rows) -> Iterator[Form]:
    part, secondary = _deck(("", *PARTS), f"{op} sources"), _deck(SECONDARY, op)
    target = _deck(PARTS[:-1], f"{op} targets")  # sm_90 merges the wrong half into .h1
    for saturates, combines, merges, selects in SCALAR_SHAPES:
        sat = ".sat" if saturates and op != "vset" else ""
        opcode = f"{op}{next(types)}{sat}{next(modes)}{next(secondary) if combines else ''}"
        operands = ["%d" + (next(target) if merges else "")]
        operands += [name + (next(part) if selects else "") for name in ("%a", "%b")]
        yield _scalar_form(opcode, operands + ["%c"] * (combines or merges), rows)


def _multiply_adds(rows: Rows) -> Iterator[Form]:
    types, part = _types(3, "vmad"), _deck(("", "", *PARTS), "vmad")
    scale = _deck(("", "", ".shr7", ".shr15"), "vmad")
    signs = (("", "", ""), ("-", "", ""), ("", "-", ""), ("", "", "-"), ("-", "-", "-"))
    shapes = [*(("", each) for each in (signs[0], *signs)), *[(".po", signs[0])] * 2]
    for (plus_one, (a, b, c)), sat in product(shapes, ("", ".sat")):
        opcode = f"vmad{next(types)}{plus_one}{sat}{next(scale)}"
        operands = ["%d", f"{a}%a{next(part)}", f"{b}%b{next(part)}", f"{c}%c"]
        yield _scalar_form(opcode, operands, rows)


def scalar(seed: int) -> Iterator[Form]:
    rows = _operands(seed)
    for op in ("vadd", "vsub", "vabsdiff", "vmin", "vmax"):
        yield from _scalar(op, _types(3, op), _deck([""], op), rows)
    for op in ("vshl", "vshr"):
        types = (f"{pair}.u32" for pair in _types(2, op))
        yield from _scalar(op, types, _deck((".clamp", ".wrap"), op), _shift_operands(seed))
    tests = _deck((f".{test}" for test in ORDERED), "vset")
    yield from _scalar("vset", _types(2, "vset"), tests, rows)
    yield from _multiply_adds(rows)


def _simd(lanes: int, rows: Rows) -> Iterator[Form]:
    prefix, places = ".h" if lanes == 2 else ".b", "3210"[-lanes:]
    subsets = (chosen for n in range(lanes) for chosen in combinations(places, n + 1))
    mask = _deck((prefix + "".join(chosen) for chosen in subsets), "masks")
    picks = product("01234567"[: 2 * lanes], repeat=lanes)
    pick = _deck((prefix + "".join(chosen) for chosen in picks), "picks")

    def form(opcode: str, selects: bool) -> Form:
        parts = (next(mask), next(pick), next(pick)) if selects else ("", "", "")
        return _form(opcode, [f"%d{parts[0]}", f"%a{parts[1]}", f"%b{parts[2]}", "%c"], rows)

    mixed = _types(3, f"simd {lanes}")
    for op in ("vadd", "vsub", "vavrg", "vabsdiff", "vmin", "vmax"):
        yield form(f"{op}{lanes}.u32.u32.u32{'.add' if op == 'vabsdiff' else '.sat'}", False)
        yield form(f"{op}{lanes}.s32.s32.s32.sat", False)
        for option in ("", ".sat", ".add"):
            yield form(f"{op}{lanes}{next(mixed)}{option}", True)
    pairs = _types(2, f"vset {lanes}")
    for n, test in enumerate(ORDERED):
        yield form(f"vset{lanes}{next(pairs)}.{test}", n % 2 == 0)
        yield form(f"vset{lanes}{next(pairs)}.{test}.add", n % 2 == 1)


def simd(seed: int) -> Iterator[Form]:
    for lanes in (2, 4):
        yield from _simd(lanes, _operands(seed))


TOPICS = (Topic("scalar", "sm_50", scalar), Topic("simd", "sm_50", simd))

if __name__ == "__main__":
    main("video", TOPICS)
