"""Registers of every width and level, the arithmetic on them, and the hash that observes them."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from generate.random_expressions.model import FLOATS, as_float, evaluate, width
from generate.random_kernels.statement import (
    WARP_SIZE,
    WORD,
    Frame,
    Level,
    Site,
    Statement,
    Text,
    Threads,
)

INTEGERS = ["b16", "b32", "b64"]
FLOAT_KINDS = ["f16", "f32", "f64"]
COUNTS = {"pred": 2, "b16": 2, "b32": 3, "b64": 2, "f16": 2, "f32": 3, "f64": 2}
COORDINATES = {
    Level.THREAD: ["%t", "%lane"],
    Level.WARP: ["%warp"],
    Level.BLOCK: ["%block", "%size"],
}
RELATIONS = ["eq", "ne", "lt", "le", "gt", "ge"]
FLOAT_RELATIONS = [*RELATIONS, "equ", "neu", "ltu", "geu", "nan"]
CONSTANTS = {
    "b16": ["0", "1", "3", "255", "0x8000", "0xffff"],
    "b32": ["0", "1", "2", "7", "32", "64", "0xffffffc0", "0x80000000", "0xffffffff"],
    "b64": ["0", "1", "5", "0x100000000", "0xffffffff", "0xffffffffffffffff"],
    "f32": ["0f00000000", "0f00000000", "0f80000000", "0f3f800000", "0fbf800000", "0f00000100"],
    "f64": ["0d0000000000000000", "0d8000000000000000", "0d3ff0000000000000"],
}


# Opcodes and their operands, which are types or numbers; <a|b> is a choice.
RARE_OPERATIONS = {
    "b16": ["<abs|neg>.s16 b16", "mul.hi.<u|s>16 b16 b16", "mad.lo.u16 b16 b16 b16"],
    "b32": [
        "<mul|mul24>.<lo|hi>.<u|s>32 b32 b32",
        "<mad.lo|sad>.<u|s>32 b32 b32 b32",
        "<shf.l.wrap|shf.r.clamp|prmt>.b32 b32 b32 b32",
        "<popc.b|clz.b|brev.b|not.b|bfind.s|abs.s>32 b32",
        "<add|sub>.sat.s32 b32 b32",
        "bfe.<u|s>32 b32 <0|3|16> <1|8|13>",
        "lop3.b32 b32 b32 b32 <0x96|0xe8|0x1e>",
        "cvt.rzi.<u|s>32.f32 f32",
    ],
    "b64": [
        "mul.wide.<u|s>32 b32 b32",
        "mad.wide.<u|s>32 b32 b32 b64",
        "mul.hi.<u|s>64 b64 b64",
        "<abs.s|neg.s|not.b>64 b64",
    ],
    "f16": ["cvt.rn.f16.<u|s>16 b16"],
    "f32": ["cvt.rn.f32.<u|s>32 b32", "add.rn.sat.f32 f32 f32"],
    "f64": ["cvt.rn.f64.<u|s>32 b32"],
}


def register_name(level: Level, kind: str, number: int) -> str:
    return f"%{level.name.lower()}_{kind}_{number}"


def register(site: Site, kind: str, level: Level) -> str:
    return register_name(level, kind, site.random.randrange(COUNTS[kind]))


def operand(site: Site, kind: str, level: Level, constants: float = 0) -> str:
    """A value that is the same in all threads of `level`."""
    if kind in CONSTANTS and site.chance(constants):
        return site.random.choice(CONSTANTS[kind])
    if site.chance(0.3):
        level = Level(site.random.randint(level, Level.BLOCK))
    if kind == "b32" and site.chance(0.2):
        return site.random.choice(COORDINATES[level])
    return register(site, kind, level)


@dataclass
class Operation:
    opcode: str
    operands: list[str]

    def emit(self, text: Text, result: str) -> None:
        text.add(f"{self.opcode} {result}, {', '.join(self.operands)};")

    def values(self, frame: Frame, threads: Threads, kind: str) -> list[int]:
        columns = [frame[each] for each in self.operands]
        rows = [tuple(column[thread] for column in columns) for thread in threads]
        distinct = list(set(rows))
        results = dict(zip(distinct, evaluate(self.opcode, list(zip(*distinct)), width(kind))))
        return [results[row] for row in rows]


class Condition(Operation):
    def test(self, text: Text) -> str:
        result = text.fresh("pred")
        self.emit(text, result)
        return result

    def split(self, frame: Frame, threads: Threads) -> tuple[Threads, Threads]:
        """The threads for which it holds, and the others."""
        holds = dict(zip(threads, self.values(frame, threads, "pred"))) if threads else {}
        return [each for each in threads if holds[each]], [
            each for each in threads if not holds[each]
        ]


def _ftz(site: Site, kind: str) -> str:
    return ".ftz" if kind == "f32" and site.chance(site.ftz_share) else ""


def condition(site: Site, level: Level, kinds: list[str] = INTEGERS) -> Condition:
    pick = site.random.choice
    if site.chance(0.25):
        return Condition("not.pred", [operand(site, "pred", level)])
    if level is Level.WARP and site.chance(0.4):
        return Condition(
            f"setp.{pick(['lt', 'ge'])}.u32", ["%t", str(WARP_SIZE * pick([1, 1, 2, 3]))]
        )
    if site.chance(0.15):  # launch bounds settle some of these, and others choose a leader
        limit = pick(["0", "0", "1", "17", "32", "64", "128", "256"])
        return Condition(f"setp.{pick(RELATIONS)}.u32", [pick(COORDINATES[level]), limit])
    kind = pick(kinds)
    operands = [operand(site, kind, level), operand(site, kind, level, 0.4)]
    if kind in FLOATS:
        return Condition(f"setp.{pick(FLOAT_RELATIONS)}{_ftz(site, kind)}.{kind}", operands)
    return Condition(f"setp.{pick(RELATIONS)}.{pick('su')}{kind[1:]}", operands)


def _integer_operation(site: Site, kind: str, level: Level) -> Operation:
    pick, size = site.random.choice, kind[1:]
    a, b, signed = operand(site, kind, level), operand(site, kind, level, 0.3), pick("su") + size
    other = pick([each for each in INTEGERS if each != kind])
    amount = pick(["1", "5", "6", "13", operand(site, "b32", level)])
    return pick(
        [
            Operation(f"{pick(['add', 'sub', 'mul.lo', 'min', 'max'])}.{signed}", [a, b]),
            Operation(f"{pick(['add', 'sub', 'min', 'max', 'div', 'rem'])}.{signed}", [a, b]),
            Operation(f"{pick(['and', 'and', 'or', 'xor'])}.{kind}", [a, b]),
            Operation(pick([f"shl.{kind}", f"shr.{signed}"]), [a, amount]),
            Operation(f"selp.{kind}", [a, b, operand(site, "pred", level)]),
            Operation(f"cvt.{signed}.{signed[0]}{other[1:]}", [operand(site, other, level)]),
        ]
    )


def _float_operation(site: Site, kind: str, level: Level) -> Operation:
    pick, ftz = site.random.choice, _ftz(site, kind)
    a, b, c = (operand(site, kind, level, 0.3) for _ in range(3))
    held, other = operand(site, kind, level), pick([each for each in FLOAT_KINDS if each != kind])
    rounding = ".rn" if width(other) > width(kind) else ""
    flushes = _ftz(site, "f32") if {kind, other} == {"f32", "f64"} else ""
    choices = [
        Operation(
            f"{pick(['add', 'sub', 'sub', 'mul', 'mul'])}.rn{ftz}.{kind}",
            pick([[a, held], [held, b]]),
        ),
        Operation(f"{pick(['sub', 'mul'])}.rn{ftz}.{kind}", [a, held]),
        Operation(f"{pick(['min', 'max'])}{ftz}.{kind}", [held, b]),
        Operation(f"{pick(['neg', 'abs'])}{ftz}.{kind}", [held]),
        Operation(f"selp.{kind.replace('f16', 'b16')}", [a, b, operand(site, "pred", level)]),
        Operation(f"cvt{rounding}{flushes}.{kind}.{other}", [operand(site, other, level)]),
    ]
    # Whatever the integer, these bits are a zero or a subnormal.
    whole, tiny = f"b{width(kind)}", hex(1 << width(kind) - 1 | pick([1, 255]))
    choices.append(Operation(f"and.{whole}", [operand(site, whole, level), tiny]))
    if kind != "f64":
        choices.append(Operation(f"fma.rn{ftz}.{kind}", [held, b, c]))
    return pick(choices)


def _rare_operation(site: Site, kind: str, level: Level) -> Operation:
    pick = site.random.choice
    rule = re.sub("<(.*?)>", lambda each: pick(each[1].split("|")), pick(RARE_OPERATIONS[kind]))
    opcode, *kinds = rule.split()
    return Operation(
        opcode, [operand(site, each, level) if each in COUNTS else each for each in kinds]
    )


@dataclass
class Assign(Statement):
    result: str
    kind: str
    operation: Operation

    def emit(self, text: Text, members: str) -> None:
        self.operation.emit(text, self.result)

    def run(self, frame: Frame, threads: Threads) -> None:
        for thread, value in zip(threads, self.operation.values(frame, threads, self.kind)):
            frame[self.result][thread] = value


def _assign(site: Site, kinds: list[str]) -> Assign:
    kind, level = site.random.choice([*kinds, "pred"]), Level(site.random.randint(0, site.level))
    make = _float_operation if kind in FLOATS else _integer_operation
    make = _rare_operation if site.chance(0.15) else make
    operation = condition(site, level, kinds) if kind == "pred" else make(site, kind, level)
    return Assign(register(site, kind, level), kind, operation)


def draw_integer(site: Site) -> Statement:
    return _assign(site, ["b32", *INTEGERS])


def draw_predicate(site: Site) -> Statement:
    level = site.random.choice([Level.THREAD, Level(site.random.randint(0, site.level))])
    logic = Operation(
        f"{site.random.choice(['and', 'or', 'xor'])}.pred",
        [operand(site, "pred", level) for _ in range(2)],
    )
    operation = logic if site.chance(0.3) else condition(site, level, ["b32", "b32", "b64", "f32"])
    return Assign(register(site, "pred", level), "pred", operation)


def draw_masked_number(site: Site) -> Statement:
    """Some bits of the thread's number, which only seem to be the same in a whole wave."""
    word, shift = register(site, "b32", Level.THREAD), site.random.choice(["5", "6"])
    mask = Operation("shl.b32", [operand(site, "b32", site.any_level(), 0.3), shift])
    masked = Operation("and.b32", [word, "%t"])
    is_set = Condition("setp.ne.u32", [word, "0"])
    flag = register(site, "pred", Level.THREAD)
    return Idiom(
        [Assign(word, "b32", mask), Assign(word, "b32", masked), Assign(flag, "pred", is_set)]
    )


def draw_float(site: Site) -> Statement:
    return _assign(site, ["f32", "f32", *FLOAT_KINDS])


def emit_mix(text: Text, word: str) -> None:
    text.add(f"mad.lo.u32 %hash, %hash, 33, {word};")


def mix(frame: Frame, thread: int, word: int) -> None:
    frame["%hash"][thread] = (frame["%hash"][thread] * 33 + word) % WORD


@dataclass
class Observe(Statement):
    """Mixes a register into the thread's hash. Every NaN counts as 1."""

    source: str
    kind: str

    def emit(self, text: Text, members: str) -> None:
        value, word, size = self.source, text.fresh("b32"), width(self.kind)
        if self.kind in FLOATS:
            value, is_nan = text.fresh(f"b{size}"), text.fresh("pred")
            text.add(f"""setp.nan.{self.kind} {is_nan}, {self.source}, {self.source};
                         selp.b{size} {value}, 1, {self.source}, {is_nan};""")
        if size == 64:
            high = text.fresh("b32")
            text.add(f"mov.b64 {{{word}, {high}}}, {value};")
            emit_mix(text, high)
        elif size == 1:
            text.add(f"selp.b32 {word}, 1, 0, {value};")
        else:
            text.add(f"cvt.u32.u{size} {word}, {value};")
        emit_mix(text, word)

    def run(self, frame: Frame, threads: Threads) -> None:
        for thread in threads:
            bits = frame[self.source][thread]
            if self.kind in FLOATS and math.isnan(as_float(bits, self.kind)):
                bits = 1
            if width(self.kind) == 64:
                mix(frame, thread, bits >> 32)
            mix(frame, thread, bits)


def draw_observation(site: Site) -> Statement:
    kind = site.random.choice(list(COUNTS))
    return Observe(register(site, kind, site.any_level()), kind)


@dataclass
class Idiom(Statement):
    """Statements that use each other's results, which chance would seldom put side by side."""

    body: list[Statement]

    def emit(self, text: Text, members: str) -> None:
        text.emit(self.body, members)

    def run(self, frame: Frame, threads: Threads) -> None:
        frame.run(self.body, threads)

    def bodies(self) -> list[list[Statement]]:
        return [self.body]


@dataclass
class Crowd(Statement):
    """Keeps so many words alive across its body that some are spilled."""

    seed: str
    count: int
    body: list[Statement]

    def emit(self, text: Text, members: str) -> None:
        words = [text.fresh("b32") for _ in range(self.count)]
        for number, (word, earlier) in enumerate(zip(words, [self.seed, *words])):
            text.add(f"mad.lo.u32 {word}, {earlier}, {earlier}, {number};")
        emit_mix(text, words[-1])
        text.emit(self.body, members)
        for word in reversed(words):
            emit_mix(text, word)

    def run(self, frame: Frame, threads: Threads) -> None:
        words = {}
        for thread in threads:
            chain = [frame[self.seed][thread]]
            for number in range(self.count):
                chain.append((chain[-1] ** 2 + number) % WORD)
            words[thread] = chain[:0:-1]
            mix(frame, thread, chain[-1])
        for thread in frame.run(self.body, threads):
            for word in words[thread]:
                mix(frame, thread, word)

    def bodies(self) -> list[list[Statement]]:
        return [self.body]


def draw_crowd(site: Site) -> Statement | None:
    if site.depth or not site.has_large_frames:
        return None
    seed, count = operand(site, "b32", site.any_level()), site.random.choice([90, 120, 250])
    return Crowd(seed, count, site.inside(Level.BLOCK).draw(site.random.randint(2, 5)))


def draw_chain(site: Site, kinds: list[str]) -> Statement:
    """Each step reads the one before, where an operand has its type and level."""
    steps = [_assign(site, kinds) for _ in range(site.random.randint(2, 4))]
    for earlier, later in zip(steps, steps[1:]):
        prefix = earlier.result[:-1]
        fitting = [n for n, each in enumerate(later.operation.operands) if each.startswith(prefix)]
        if fitting:
            later.operation.operands[site.random.choice(fitting)] = earlier.result
    return Idiom([*steps, Observe(steps[-1].result, steps[-1].kind)])
