"""Forms of the integer family that move bits: fields, logic, shifts, prmt and mov."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from random import Random

from generate.common import integers as values
from generate.common.forms import OPERANDS, Form, Rows, constants, several, single, uniform, width
from generate.common.integers import BIT_TYPES, TYPES

MODES = ("clamp", "wrap")
HUGE_COUNTS = (256, 257, 0x10000, 0x10003, 0x7FFFFFFF, 0x80000000, 0xFFFFFFE1, 0xFFFFFFFF)

# Constants, single inputs, majority, parity, the three selects and some irregular tables.
TABLES = (0x00, 0xFF, 0xF0, 0xCC, 0xAA, 0x80, 0xFE, 0x96, 0xE8, 0xCA, 0xE2, 0xD8, 0xEA, 0x1A, 0x6B)

# Literal fields that ptxas 13.0 gets wrong when it optimises, so that they cannot be recorded.
MISCOMPILED = (("bfe.s32", (32, 4)), ("bfi.b32", (13, 200)))

MOVES = {
    "mov.b32 sinks": ("b32 -> b16*2", "mov.b32 {_, %d0}, %a;\nmov.b32 {%d1, _}, %a;"),
    "mov.b64 sinks": ("b64 -> b16*2", "mov.b64 {_, %d1, _, %d0}, %a;"),
    "mov.b32 pack immediates": ("b16 -> b32*2", "mov.b32 %d0, {%a, 0};\nmov.b32 %d1, {-2, %a};"),
    "mov.b64 pack immediates": ("b32 -> b64*2", "mov.b64 %d0, {%a, 1};\nmov.b64 %d1, {-2, %a};"),
    "mov.b64 unpack f64": ("f64 -> s32*2", "mov.b64 {%d0, %d1}, %a;"),
    "mov.b64 pack f32": ("f32 -> b64", "mov.b64 %d, {%a, %a};"),
}


def _counts(bits: int) -> list[int]:
    """Bit positions and lengths that fit a byte: those next to the half, whole and double width."""
    near = (n + d for n in (bits // 2, bits) for d in (-1, 0, 1))
    return [0, 1, 7, *near, 2 * bits, 129, 255]


def _behind_noise(seed: int, bits: int, operands: int, tails: Sequence[Sequence[int]]) -> Rows:
    """Each tail, behind so many operands of random bits."""
    rng = Random(f"{seed} noise {bits}")
    return [(*(rng.getrandbits(bits) for _ in range(operands)), *tail) for tail in tails]


def _spans(seed: int, bits: int) -> Rows:
    """Positions and lengths of fields: inside the word, across its end, and outside."""
    rng = Random(f"{seed} spans {bits}")
    inside = [(rng.randrange(bits), rng.randint(1, bits // 2)) for _ in range(48)]
    return [*product(_counts(bits), repeat=2), *inside]


def _fixed_spans(opcode: str, bits: int) -> list[str]:
    spans = [(0, 0), (0, bits), (3, 5), (8, 8), (bits - 4, 9), (bits, 4), (bits // 2 - 3, 200)]
    return [f"{span[0]}, {span[1]}" for span in spans if (opcode, span) not in MISCOMPILED]


def _extract_and_insert(seed: int, bits: int) -> Iterator[Form]:
    large = list(product((3, 259, 0x10004, 0xFFFFFF02), (5, 256, 261, 0xFFFFFF07)))
    for op, kind, words in (("bfe", f"s{bits}", 1), ("bfe", f"u{bits}", 1), ("bfi", f"b{bits}", 2)):
        opcode, signature = f"{op}.{kind}", f"{kind}*{words} u32*2 -> {kind}"
        rows = _behind_noise(seed, bits, words, _spans(seed, bits))
        form = single(opcode, signature, [*rows, *((~a, *rest) for a, *rest in rows)])
        yield from (form, uniform(form))
        sources = [", ".join((*OPERANDS[:words], span)) for span in _fixed_spans(opcode, bits)]
        rows = _behind_noise(seed, bits, words, [()] * 24)
        yield several(opcode, f"{kind}*{words} -> {kind}", sources, rows)
        if bits == 32:  # with 64 bits, sm_90 does not reduce them to a byte as the ISA says
            yield single(opcode, signature, _behind_noise(seed, bits, words, large), "above 255")


def _searches(seed: int) -> Iterator[Form]:
    for bits in (32, 64):
        rows, kind = values.singles(seed, bits), f"b{bits}"
        yield single(f"brev.{kind}", f"{kind} -> {kind}", rows)
        for op in ("popc", "clz"):
            yield single(f"{op}.{kind}", f"{kind} -> u32", rows)
        yield constants(f"clz.{kind}", f"{kind} -> u32", rows[:6])
        for op, sign in product(("bfind", "bfind.shiftamt"), "su"):
            yield single(f"{op}.{sign}{bits}", f"{sign}{bits} -> u32", rows)
    rng = Random(f"{seed} fns")
    masks = (0, 0xFFFFFFFF, 0x80000001, rng.getrandbits(32), rng.getrandbits(32))
    offsets = (0, 1, -1, 2, -2, 7, -7, 32, -32, 33, -33)
    rows = list(product(masks, (0, 1, 16, 30, 31), offsets))
    rows += [(rng.getrandbits(32), rng.randrange(32), rng.randint(-9, 9)) for _ in range(109)]
    yield single("fns.b32", "b32 u32 s32 -> b32", rows)
    sources = ["%a, 0, 1", "%a, 31, -1", "%a, 3, 0", "%a, 9, 4"]
    yield several("fns.b32", "b32 -> b32", sources, values.few(seed, 32))


def fields(seed: int) -> Iterator[Form]:
    yield from _searches(seed)
    for bits in (32, 64):
        yield from _extract_and_insert(seed, bits)
    lengths = _behind_noise(seed, 32, 1, [(n,) for n in (*range(40), *HUGE_COUNTS)] * 4)
    spans = [*_spans(seed, 32), *product((0, 5, *HUGE_COUNTS), repeat=2)]
    for mode in MODES:
        for kind in ("s32", "u32"):
            opcode, sources = f"szext.{mode}.{kind}", [f"%a, {n}" for n in (0, 1, 8, 31, 32, 37)]
            yield single(opcode, f"{kind} u32 -> {kind}", lengths)
            yield several(opcode, f"{kind} -> {kind}", sources, values.few(seed, 32))
        yield single(f"bmsk.{mode}.b32", "u32*2 -> b32", spans)
        yield constants(f"bmsk.{mode}.b32", "u32*2 -> b32", list(product((0, 30, 32), (0, 5, 32))))


def _three_input_logic(seed: int) -> Iterator[Form]:
    rows = [(0xF0F0F0F0, 0xCCCCCCCC, 0xAAAAAAAA), *_behind_noise(seed, 32, 3, [()] * 39)]
    for table in TABLES:
        code = f"lop3.b32 %d, %a, %b, %c, {table:#04x};"
        yield Form(f"lop3.b32 {table:#04x}", "b32*3 -> b32", code, rows)
    every = [f"%a, %b, %c, {table}" for table in range(256)]
    yield several("lop3.b32", "b32*3 -> b32", every, rows[:4], "all tables")
    sources = ["%a, 0x000f000f, 0x64006400, 0xea", "-1, %a, 0xff00, 0x6a", "7, 9, %a, 0xb4"]
    yield several("lop3.b32", "b32 -> b32", sources, values.few(seed, 32))
    sparse = values.flagged(seed, values.triples(seed, 32)[::3])
    for op in ("and", "or"):
        code = f"lop3.{op}.b32 %d0|%d1, %a, %b, %c, 0x40, %e;"
        yield Form(f"lop3.{op}.b32 d|p", "b32*3 pred -> b32 pred", code, sparse)
        code = f"lop3.{op}.b32 _|%d, %a, %b, %c, 0x80, %e;"
        yield Form(f"lop3.{op}.b32 sink|p", "b32*3 pred -> pred", code, sparse)


def logic(seed: int) -> Iterator[Form]:
    for kind in BIT_TYPES:
        bits = width(kind)
        for op in ("and", "or", "xor"):
            yield single(f"{op}.{kind}", f"{kind}*2 -> {kind}", values.pairs(seed, bits)[::3])
        for op in ("not", "cnot"):
            yield single(f"{op}.{kind}", f"{kind} -> {kind}", values.singles(seed, bits))
        sources = ["%a, -16", f"{1 << bits - 1:#x}, %a", "%a, 255"]
        yield several(f"xor.{kind}", f"{kind} -> {kind}", sources, values.few(seed, bits))
    truths = _behind_noise(seed, 1, 2, [()] * 96)
    for op in ("and", "or", "xor"):
        yield single(f"{op}.pred", "pred*2 -> pred", truths)
        sources = ["!%a, %b", "%a, !%b", "%a, 1", "0, %b"]
        yield several(f"{op}.pred", "pred*2 -> pred", sources, truths, "negations and immediates")
    yield single("not.pred", "pred -> pred", [row[:1] for row in truths])
    yield several("mov.pred", "pred*2 -> pred", ["%a", "!%b", "0", "1", "-1"], truths)
    yield from _three_input_logic(seed)


def shifts(seed: int) -> Iterator[Form]:
    opcodes = [("shl", kind) for kind in BIT_TYPES]
    opcodes += [("shr", kind) for kind in (*BIT_TYPES, *TYPES)]
    for op, kind in opcodes:
        bits, opcode = width(kind), f"{op}.{kind}"
        noise = Random(f"{seed} shifts {bits}").getrandbits(bits) | 1 << bits - 1 | 1
        counts = sorted({*range(bits + 2), *_counts(bits), *HUGE_COUNTS})
        rows: Rows = list(product((noise, noise >> 1, -1), counts))
        form = single(opcode, f"{kind} u32 -> {kind}", rows)
        sources = [f"%a, {n}" for n in (0, 1, bits - 1, bits, bits + 1, 257, -1)]
        yield form
        yield several(opcode, f"{kind} -> {kind}", sources, values.few(seed, bits)[::2])
        if op == "shl" or kind.startswith("s"):
            yield uniform(form)
    rows = _behind_noise(seed, 32, 2, [(n,) for n in (*range(40), *HUGE_COUNTS)] * 4)
    for direction, mode in product("lr", MODES):
        opcode = f"shf.{direction}.{mode}.b32"
        sources = [f"%a, %b, {n}" for n in (0, 1, 31, 32, 33, -1)] + ["%a, %a, 7", "%a, %a, %c"]
        yield single(opcode, "b32*2 u32 -> b32", rows)
        yield several(opcode, "b32*2 u32 -> b32", sources, rows[:48:2])


def _vector(names: Sequence[str]) -> str:
    return "{" + ", ".join(names) + "}"


def _moves(seed: int) -> Iterator[Form]:
    for whole, count in ((16, 2), (32, 2), (32, 4), (64, 2), (64, 4)):
        part = whole // count
        parts, shape = f"b{part}*{count}", f"{count} x b{part}"
        sources = _vector(OPERANDS[:count])
        targets = _vector([f"%d{n}" for n in range(count)])
        code, rows = f"mov.b{whole} %d, {sources};", _behind_noise(seed, part, count, [()] * 40)
        yield Form(f"mov.b{whole} pack {shape}", f"{parts} -> b{whole}", code, rows)
        code, rows = f"mov.b{whole} {targets}, %a;", values.few(seed, whole)
        yield Form(f"mov.b{whole} unpack {shape}", f"b{whole} -> {parts}", code, rows)
    for name, (signature, code) in MOVES.items():
        rows = values.few(seed, width(signature.split()[0]))
        yield Form(name, signature, code, rows)
    for count, other in ((2, 4), (4, 2)):
        parts, signature = f"{count} x b{128 // count}", f"b{128 // count}*{count}"
        code = f"""
            .reg .b128 %t;
            mov.b128 %t, {_vector(OPERANDS[:count])};
            mov.b128 {_vector([f"%d{n}" for n in range(other)])}, %t;
        """
        rows = _behind_noise(seed, 128 // count, count, [()] * 40)
        yield Form(f"mov.b128 from {parts}", f"{signature} -> b{128 // other}*{other}", code, rows)


def permutations(seed: int) -> Iterator[Form]:
    """Selectors fill the whole word; only their low bits count."""
    rows = _behind_noise(seed, 32, 3, [()] * 192)
    for mode in ("", ".f4e", ".b4e", ".rc8", ".ecl", ".ecr", ".rc16"):
        opcode = f"prmt.b32{mode}"
        selectors = (0, 1, 2, 7) if mode else (0x0123, 0x5410, 0x7632, 0x8880, 0xFDB9, 0xABC4C0)
        sources = [f"%a, %b, {selector:#x}" for selector in selectors] + ["%a, 0x80c17f00, %c"]
        yield single(opcode, "b32*3 -> b32", rows)
        yield several(opcode, "b32*3 -> b32", sources, rows[:24])
    yield uniform(single("prmt.b32", "b32*3 -> b32", rows))
    yield from _moves(seed)
