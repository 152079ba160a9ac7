"""`alloca`, and direct, indirect and recursive calls. A callee has its own registers and arrays."""

from __future__ import annotations

from dataclasses import dataclass

from generate.random_kernels.control import MOST_DEPTH
from generate.random_kernels.pointers import POINTERS
from generate.random_kernels.prologue import PARAMETERS, new_frame, with_prologue
from generate.random_kernels.statement import Frame, Level, Site, Statement, Text, Threads
from generate.random_kernels.values import (
    Condition,
    condition,
    emit_mix,
    mix,
    operand,
    register_name,
)

WORD_ARGUMENT = register_name(Level.THREAD, "b32", 0)
# After the kernel's own parameters.
EXTRA = {"pointer": "b64", "word": "b32", "members": "b32", "depth": "b32"}
FORMALS = [*((name[1:], "b64") for name in PARAMETERS), *EXTRA.items()]


def _emit_call(text: Text, target: str, arguments: list[str], prototype: str = "") -> None:
    word = text.fresh("b32")
    text.add(f"call ({word}), {target}, ({', '.join([*PARAMETERS, *arguments])}){prototype};")
    emit_mix(text, word)


@dataclass
class Call(Statement):
    """Calls the first callee, or the second where `instead` holds. Each recurses `depth` times."""

    callees: list[list[Statement]]
    instead: Condition | None
    depth: int
    word: str
    pointer: str | None
    has_spare_argument: bool
    passes_members: bool

    def _define(self, caller: Text, body: list[Statement]) -> str:
        text = Text(f"{caller.name}_{caller.label()}", caller.shape)
        members, depth, is_last, end = (
            text.fresh("b32"),
            text.fresh("b32"),
            text.fresh("pred"),
            text.label(),
        )
        text.add(f"ld.param.b32 {members}, [members];")
        if self.depth:
            text.add(f"""ld.param.b32 {depth}, [depth];
                         setp.eq.u32 {is_last}, {depth}, 0;
                         @{is_last} bra {end};
                         sub.u32 {depth}, {depth}, 1;""")
            _emit_call(
                text,
                text.name,
                [POINTERS[0] if self.pointer else "0", WORD_ARGUMENT, members, depth],
            )
            text.add(f"{end}:")
        text.emit(body, members)
        text.add("st.param.b32 [hash], %hash;\nret;")
        given = {WORD_ARGUMENT: "ld.param.b32 @, [word];"}
        if self.pointer:
            given[POINTERS[0]] = "ld.param.b64 @, [pointer];"
        formals = ", ".join(f".param .{kind} {name}" for name, kind in FORMALS)
        caller.callees += [
            *text.callees,
            f".func (.param .b32 hash) {text.name}({formals})\n{with_prologue(text, given)}",
        ]
        return text.name

    def emit(self, text: Text, members: str) -> None:
        names = [self._define(text, body) for body in self.callees]
        mask = members if self.passes_members else "0"
        arguments = [self.pointer or "0", self.word, mask, str(self.depth)]
        if self.instead is None:
            return _emit_call(text, names[0], arguments)
        first, second, prototype = text.fresh("b64"), text.fresh("b64"), text.label()
        kinds = [kind for _, kind in FORMALS] + ["b32"] * self.has_spare_argument
        formals = ", ".join(f".param .{kind} _" for kind in kinds)
        text.add(f"""mov.u64 {first}, {names[0]};
                     mov.u64 {second}, {names[1]};
                     selp.b64 {first}, {second}, {first}, {self.instead.test(text)};
                     {prototype}: .callprototype (.param .b32 _) _ ({formals});""")
        return _emit_call(
            text, first, arguments + ["7"] * self.has_spare_argument, f", {prototype}"
        )

    def _enter(self, caller: Frame, body: list[Statement], threads: Threads, depth: int) -> None:
        frame, is_outermost = new_frame(caller.memory), depth == self.depth
        frame.registers[WORD_ARGUMENT] = list(caller[self.word if is_outermost else WORD_ARGUMENT])
        if self.pointer:
            frame.registers[POINTERS[0]] = list(
                caller[self.pointer if is_outermost else POINTERS[0]]
            )
        if depth:
            self._enter(frame, body, threads, depth - 1)
        threads = [each for each in threads if each not in frame.memory.hashes]
        for thread in frame.run(body, threads):
            mix(caller, thread, frame["%hash"][thread])

    def run(self, frame: Frame, threads: Threads) -> None:
        sides = reversed(self.instead.split(frame, threads)) if self.instead else [threads]
        for body, side in zip(self.callees, sides):
            self._enter(frame, body, side, self.depth)

    def bodies(self) -> list[list[Statement]]:
        return self.callees


@dataclass
class Allocation(Statement):
    """Has 4 to 32 bytes of the stack during its body, and keeps a word at their end."""

    count: str
    value: str
    body: list[Statement]

    def emit(self, text: Text, members: str) -> None:
        saved, size, address = (text.fresh("b64") for _ in range(3))
        word = text.fresh("b32")
        text.add(f"""stacksave.u64 {saved};
                     and.b32 {word}, {self.count}, 7;
                     mad.wide.u32 {size}, {word}, 4, 4;
                     alloca.u64 {address}, {size};
                     mad.wide.u32 {address}, {word}, 4, {address};
                     st.local.u32 [{address}], {self.value};""")
        text.emit(self.body, members)
        text.add(f"""cvt.u64.u32 {size}, %zero;
                     add.s64 {address}, {address}, {size};
                     ld.local.u32 {word}, [{address}];
                     stackrestore.u64 {saved};""")
        emit_mix(text, word)

    def run(self, frame: Frame, threads: Threads) -> None:
        values = list(frame[self.value])
        for thread in frame.run(self.body, threads):
            mix(frame, thread, values[thread])

    def bodies(self) -> list[list[Statement]]:
        return [self.body]


def draw_allocation(site: Site, in_callees: bool = False) -> Statement | None:
    """The compiler refuses one in a callee that may also wait, so only some generators ask."""
    if site.has_large_frames or site.depth >= MOST_DEPTH or (site.is_in_callee and not in_callees):
        return None
    count, value = operand(site, "b32", site.any_level(), 0.2), operand(site, "b32", Level.THREAD)
    return Allocation(count, value, site.inside(Level.BLOCK).body())


def draw_call(site: Site) -> Statement | None:
    if site.depth >= MOST_DEPTH - 1:
        return None
    pick, level = site.random.choice, site.any_level()
    instead = condition(site, level) if site.chance(0.35) and not site.has_large_frames else None
    inner = site.inside(Level.THREAD, knows_members=False) if instead else site.inside(Level.BLOCK)
    callees = [
        inner.inside(Level.BLOCK, is_in_callee=True).draw(site.random.randint(2, 5))
        for _ in range(2 if instead else 1)
    ]
    word = operand(site, "b32", Level.THREAD)
    depth = 0 if site.has_large_frames else pick([0, 0, 1, 2])
    pointer = pick([None, *POINTERS])
    return Call(callees, instead, depth, word, pointer, site.chance(0.15), inner.knows_members)
