"""Writes the body of one random function.

A body keeps values in a few registers of each type and mixes most of them into %sum, so that a
wrong one reaches the result. Three rules make that result well defined. Loops count down a small
number. A thread writes only memory that is its own, or exchanges it between two barriers. And each
statement knows which threads reach it together (`Together`), and uses only the warp operations and
barriers that are legal for those.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from random import Random

from generate.random_programs import operations

SLICE = 32  # bytes that a thread owns in each space
TABLE = 256  # bytes of each read-only table
BANKS = {"r": 6, "d": 3, "h": 2, "f": 4, "e": 2, "p": 3}
TYPES = {"r": "b32", "d": "b64", "h": "b16", "f": "f32", "e": "f64", "p": "pred"}
CONSTANTS = {
    "r": ["0", "1", "-1", "2", "31", "255", "0xffff", "0x7fffffff", "0x80000000", "0x9e3779b9"],
    "d": ["0", "1", "-1", "0xffffffff", "0x100000000", "0x8000000000000000", "0x9e3779b97f4a7c15"],
    "h": ["0", "1", "255", "0x7fff", "0x8000", "0x1234"],
    "f": ["0f00000000", "0f80000000", "0f3F800000", "0fBF000000", "0f40490FDB", "0f00000123"],
    "e": ["0d8000000000000000", "0d3FF0000000000000", "0dC00921FB54442D18", "0d3FB999999999999A"],
}
FOLDS = {
    "r": "mov.b32 %t0, VALUE;",
    "d": "mov.b64 {%t0, %t1}, VALUE; mad.lo.u32 %t0, %t1, 7, %t0;",
    "h": "cvt.u32.u16 %t0, VALUE;",
    "p": "selp.b32 %t0, 5, 3, VALUE;",
    "f": "testp.number.f32 %q, VALUE; mov.b32 %t0, VALUE; selp.b32 %t0, %t0, 1, %q;",
    "e": "testp.number.f64 %q, VALUE; mov.b64 {%t0, %t1}, VALUE; mad.lo.u32 %t0, %t1, 7, %t0;"
    " selp.b32 %t0, %t0, 1, %q;",
}


class Together(IntEnum):
    THREAD = 0
    WARP = 1
    BLOCK = 2


@dataclass(frozen=True)
class Context:
    together: Together
    depth: int = 0
    leaves: tuple[str, ...] = ()  # instructions that jump out of here


@dataclass(frozen=True)
class Memory:
    space: str  # as a modifier; empty for a generic address
    base: str
    size: int = SLICE
    writable: bool = True
    atomic: bool = False


class Body:
    def __init__(self, random: Random, memories: list[Memory], callees: list[str]) -> None:
        self.random, self.memories, self.callees = random, memories, callees
        self.lines: list[str] = []
        self._names = 0
        self._counters: list[str] = []

    def declarations(self) -> list[str]:
        banks = [f".reg .{TYPES[bank]} %{bank}<{count}>;" for bank, count in BANKS.items()]
        words = ", ".join(["%sum", "%t0", "%t1", *self._counters])
        temporaries = f".reg .b32 {words}; .reg .b64 %w, %at; .reg .b16 %k0, %k1;"
        return [" ".join(banks), f"{temporaries} .reg .f32 %g; .reg .f64 %x; .reg .pred %q;"]

    def emit(self, template: str) -> list[str]:
        """Fills in a template of operations.py, and returns the registers that it writes."""
        choose, written = self.random.choice, []
        for choices in dict.fromkeys(re.findall(r"\{([\w|]+)\}", template)):
            template = template.replace(f"{{{choices}}}", choose(choices.split("|")))
        template = re.sub(r"<([^<>]*)>", lambda found: choose(found[1].split("|")), template)

        def operand(found: re.Match[str]) -> str:
            role, bank = found.groups()
            if role == "#" and self.random.random() < 0.3:
                return choose(CONSTANTS[bank])
            register = f"%{bank}{self.random.randrange(BANKS[bank])}"
            if role == "=":
                written.append(register)
            return register

        text = re.sub(r"([=$#])([rdhfep])\b", operand, template)
        self.lines.append(text.replace("[[", "{").replace("]]", "}"))
        return written

    def fold(self, register: str) -> None:
        to_word = FOLDS[register[1]].replace("VALUE", register)
        self.lines.append(f"{to_word} mad.lo.u32 %sum, %sum, 0x01000193, %t0;")

    def step(self, template: str) -> None:
        for register in self.emit(template):
            if self.random.random() < 0.6:
                self.fold(register)

    def start(self) -> None:
        """Gives each register a value that depends on %sum."""
        for n in range(BANKS["r"]):
            self.emit(
                f"mad.lo.u32 %sum, %sum, 0x2c9277b5, 1; shf.l.wrap.b32 %r{n}, %sum, %sum, 13;"
            )
        makers = {
            "d": "mov.b64 @, [[$r, $r]];",
            "h": "cvt.u16.u32 @, $r;",
            "f": "cvt.rn.f32.s8 @, $r;",
            "e": "cvt.rn.f64.s32 @, $r;",
            "p": "setp.lt.s32 @, $r, 0;",
        }
        for bank, maker in makers.items():
            for n in range(BANKS[bank]):
                self.emit(maker.replace("@", f"%{bank}{n}"))

    def finish(self) -> None:
        for bank, count in BANKS.items():
            self.fold(f"%{bank}{self.random.randrange(count)}")
        for memory in self.memories:
            if memory.writable:
                self.emit(f"ld{memory.space}.u64 %d0, [{memory.base}+<0|8|16|24>];")
                self.fold("%d0")

    def statements(self, context: Context, count: int) -> None:
        kinds: dict[Callable[[Context], None], float] = {
            self._arithmetic: 24,
            self._access: 8,
            self._walk: 0.5,
            self._leave: 2 * bool(context.leaves),
            self._call: 1.5 * bool(self.callees),
            self._warp: 4 * (context.together >= Together.WARP),
            self._group: context.together >= Together.WARP,
            self._barrier: 1.5 * (context.together == Together.BLOCK),
        }
        if context.depth < 3:
            kinds |= {self._branch: 3, self._loop: 2, self._switch: 0.5, self._irreducible: 0.5}
        for kind in self.random.choices(list(kinds), list(kinds.values()), k=count):
            kind(context)

    def _nested(self, context: Context) -> None:
        self.statements(replace(context, depth=context.depth + 1), self.random.randint(1, 5))

    def _label(self) -> str:
        self._names += 1
        return f"L{self._names}"

    def _counter(self) -> str:
        self._counters.append(f"%n{len(self._counters)}")
        return self._counters[-1]

    def _choose(self, context: Context, into: str) -> Context:
        """Puts 0 to 3 in a register. Returns the context of code that is entered by that value."""
        together = Together(self.random.randint(0, context.together))
        value = {Together.THREAD: "<$r|%sum>", Together.WARP: "%warp", Together.BLOCK: "%block"}
        self.emit(f"bfe.u32 {into}, {value[together]}, <0|3|8|17>, 2;")
        return replace(context, together=together)

    def _arithmetic(self, _: Context) -> None:
        template = self.random.choice(self.random.choice([operations.INTEGER, operations.FLOATING]))
        guarded = template.count(";") == 1 and self.random.random() < 0.15
        # ptxas 13.0 drops the guard of a testp, so its results could not be recorded.
        self.step(f"@<|!>$p {template}" if guarded and "testp" not in template else template)

    def _access(self, _: Context) -> None:
        memory = self.random.choice(self.memories)
        forms = operations.LOADS | (operations.STORES if memory.writable else {})
        forms |= operations.ATOMICS if memory.atomic else {}
        template, size = self.random.choice(list(forms.items()))
        base, room = memory.base, memory.size
        if self.random.random() < 0.6:
            base, room = "%at", room // 2
            self.emit(f"and.b32 %t0, $r, {room // size - 1};")
            self.emit(f"mad.wide.u32 %at, %t0, {size}, {memory.base};")
        place = f"[{base}+{self.random.randrange(0, room, size)}]"
        self.step(template.replace("SPACE", memory.space).replace("PLACE", place))

    def _walk(self, _: Context) -> None:
        """A loop over a pointer, ended by comparing pointers."""
        memory, again = self.random.choice(self.memories), self._label()
        self.emit(f"and.b32 %t0, $r, 12; cvt.u64.u32 %w, %t0; add.u64 %at, {memory.base}, %w;")
        self.emit(f"add.u64 %w, {memory.base}, {SLICE};")
        self.emit(f"{again}: ld{memory.space}.u32 %t0, [%at]; mad.lo.u32 %sum, %sum, 33, %t0;")
        if memory.writable:
            self.emit(f"st{memory.space}.u32 [%at], %sum;")
        self.emit(f"add.u64 %at, %at, 4; setp.<ne|lt>.u64 %q, %at, %w; @%q bra {again};")

    def _leave(self, context: Context) -> None:
        leave = self.random.choice(context.leaves)
        self.emit(f"and.b32 %t0, %sum, <0x30|0x700>; setp.eq.u32 %q, %t0, 0; @%q {leave};")

    def _call(self, _: Context) -> None:
        target, prototype = self.random.choice(self.callees), ""
        if self.random.random() < 0.3:
            other = self.random.choice(self.callees)
            self.emit(f"mov.u64 %w, {target}; mov.u64 %at, {other}; selp.b64 %w, %w, %at, $p;")
            target, prototype = "%w", self._label()
            signature = "(.param .b32 _) _ (.param .b32 _, .param .b64 _)"
            self.emit(f"{prototype}: .callprototype {signature};")
        self.emit("[[ .param .b32 word; .param .b64 memory; .param .b32 back;")
        self.emit("st.param.b32 [word], $r; st.param.b64 [memory], %any;")
        self.emit(f"call (back), {target}, (word, memory){prototype and ', ' + prototype};")
        self.step("ld.param.b32 =r, [back]; ]]")

    def _warp(self, _: Context) -> None:
        self.step(self.random.choice(operations.WARP))

    def _group(self, _: Context) -> None:
        mask, end = self._counter(), self._label()
        self.emit(f"mov.pred %q, $p; vote.sync.ballot.b32 {mask}, %q, -1; @!%q bra {end};")
        self.step(self.random.choice(operations.GROUP).replace("MASK", mask))
        self.emit(f"{end}:")

    def _barrier(self, _: Context) -> None:
        if self.random.random() < 0.3:
            self.step("bar.red.popc.u32 =r, 0, $p;")
        else:
            self.step("bar.sync 0; ld.shared.u32 =r, [%neighbour+<0|4|16|28>]; bar.sync 0;")

    def _branch(self, context: Context) -> None:
        otherwise, end = self._label(), self._label()
        inner = self._choose(context, "%t0")
        self.emit(f"setp.<eq|lt|ge>.u32 %q, %t0, <1|2>; @%q bra {otherwise};")
        self._nested(inner)
        self.emit(f"bra {end};")
        self.emit(f"{otherwise}:")
        if self.random.random() < 0.6:
            self._nested(inner)
        self.emit(f"{end}:")

    def _switch(self, context: Context) -> None:
        table, end, *arms = (self._label() for _ in range(5))
        inner = self._choose(context, "%t0")
        self.emit(f"{table}: .branchtargets {', '.join([*arms, self.random.choice(arms)])};")
        self.emit(f"brx.idx %t0, {table};")
        for arm in arms:
            self.emit(f"{arm}:")
            self._nested(replace(inner, together=Together.THREAD))
            if self.random.random() < 0.7:  # or fall through
                self.emit(f"bra {end};")
        self.emit(f"{end}:")

    def _loop(self, context: Context) -> None:
        counter, again, next_turn, end = (
            self._counter(),
            self._label(),
            self._label(),
            self._label(),
        )
        inner = self._choose(context, counter)
        if inner.together == Together.THREAD:
            inner = replace(inner, leaves=(*inner.leaves, f"bra {next_turn}", f"bra {end}"))
        self.emit(f"{again}:")
        self._nested(inner)
        self.emit(f"{next_turn}: {self._count_down(counter)} @%q bra {again};")
        self.emit(f"{end}:")

    def _irreducible(self, context: Context) -> None:
        """A loop with two entries."""
        counter, first, second = self._counter(), self._label(), self._label()
        inner = replace(self._choose(context, counter), together=Together.THREAD)
        self.emit(f"@$p bra {second};")
        for label in (first, second):
            self.emit(f"{label}:")
            self._nested(inner)
        self.emit(f"{self._count_down(counter)} @%q bra {first};")

    @staticmethod
    def _count_down(counter: str) -> str:
        return f"setp.gt.s32 %q, {counter}, 0; sub.s32 {counter}, {counter}, 1;"
