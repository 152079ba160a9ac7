"""Generic pointers that wander between state spaces.

Each thread has an array of eight words in global memory, one in shared memory, and two in each
frame. A pointer register always holds the start of one of them, and the model holds its number.
"""

from __future__ import annotations

from dataclasses import dataclass

from generate.random_kernels.control import If
from generate.random_kernels.statement import WORD, Frame, Level, Site, Statement, Text, Threads
from generate.random_kernels.values import (
    Condition,
    Idiom,
    condition,
    emit_mix,
    mix,
    operand,
    register,
)

ARRAY_WORDS = 8
GLOBAL, SHARED, FIRST_LOCAL = 0, 1, 2
ARRAYS = ["%global_array", "%shared_array", "%local_array0", "%local_array1"]
POINTERS = ["%pointer0", "%pointer1", "%pointer2"]
SPACES = ["global", "shared", "local"]


def array_numbers(frame_number: int) -> list[int]:
    return [GLOBAL, SHARED, FIRST_LOCAL + 2 * frame_number, FIRST_LOCAL + 2 * frame_number + 1]


def cell(frame: Frame, pointer: str, thread: int, index: int) -> tuple[object, ...]:
    return ("array", frame[pointer][thread], thread, index % ARRAY_WORDS)


def _emit_element(text: Text, array: str, index: str) -> tuple[str, str]:
    """The index within the array's bounds, and that word's address."""
    word, address = text.fresh("b32"), text.fresh("b64")
    text.add(f"""and.b32 {word}, {index}, {ARRAY_WORDS - 1};
                 mad.wide.u32 {address}, {word}, 4, {array};""")
    return word, address


def _space_of(array: str) -> str:
    return SPACES[min(ARRAYS.index(array), FIRST_LOCAL)]


def _any_pointer(site: Site) -> str:
    return site.random.choice(POINTERS + ARRAYS)


# Ways from {source} to {result} that hide where a pointer came from. {other} is any pointer.
ROUTES = {
    "copy": "mov.b64 {result}, {source};",
    "halves": "mov.b64 {{{low}, {high}}}, {source};\nmov.b64 {result}, {{{low}, {high}}};",
    "difference": "sub.s64 {wide}, {source}, {other};\nadd.s64 {result}, {other}, {wide};",
    "xor": "xor.b64 {wide}, {source}, {other};\nxor.b64 {result}, {wide}, {other};",
    "tag": "or.b64 {wide}, {source}, 1;\nand.b64 {result}, {wide}, -4;",
    "opaque": "cvt.u64.u32 {wide}, %zero;\nadd.s64 {result}, {wide}, {source};",
}
for _space, _slot in (("global", "%global_spill"), ("shared", "%shared_spill"), ("local", "spill")):
    _store, _load = (
        f"st.{_space}.u64 [{_slot}]",
        f"ld.volatile.{_space}.u64".replace("volatile.local", "local"),
    )
    ROUTES[_space] = f"{_store}, {{source}};\n{_load} {{result}}, [{_slot}];"
    ROUTES[f"{_space} from below"] = (
        f"sub.s64 {{wide}}, {{source}}, 40;\n{_store}, {{wide}};\n"
        f"{_load} {{wide}}, [{_slot}];\nadd.s64 {{result}}, {{wide}}, 40;"
    )
    ROUTES[f"{_space} difference"] = (
        f"sub.s64 {{wide}}, {{source}}, {{other}};\n{_store}, {{wide}};\n"
        f"{_load} {{wide}}, [{_slot}];\nadd.s64 {{result}}, {{other}}, {{wide}};"
    )


@dataclass
class Point(Statement):
    result: str
    source: str
    other: str
    route: str
    instead: Condition | None  # takes `other` where this holds

    def emit(self, text: Text, members: str) -> None:
        temporaries = {
            "low": text.fresh("b32"),
            "high": text.fresh("b32"),
            "wide": text.fresh("b64"),
        }
        routed = text.fresh("b64")
        text.add(
            ROUTES[self.route].format(
                result=routed, source=self.source, other=self.other, **temporaries
            )
        )
        if self.instead:
            text.add(f"selp.b64 {self.result}, {self.other}, {routed}, {self.instead.test(text)};")
        else:
            text.add(f"mov.b64 {self.result}, {routed};")

    def run(self, frame: Frame, threads: Threads) -> None:
        others = self.instead.split(frame, threads)[0] if self.instead else []
        for thread in threads:
            frame[self.result][thread] = frame[self.other if thread in others else self.source][
                thread
            ]


@dataclass
class Access(Statement):
    """Stores a word, loads one, or both at once."""

    pointer: str
    index: str
    value: str
    way: str

    def emit(self, text: Text, members: str) -> None:
        word, address = _emit_element(text, self.pointer, self.index)
        if self.way == "store":
            return text.add(f"st.u32 [{address}], {self.value};")
        if self.way == "load":
            text.add(f"ld.u32 {word}, [{address}];")
        elif self.way == "by space":
            for space in SPACES:
                is_there, own = text.fresh("pred"), text.fresh("b64")
                text.add(f"""isspacep.{space} {is_there}, {address};
                             @{is_there} cvta.to.{space}.u64 {own}, {address};
                             @{is_there} ld.{space}.u32 {word}, [{own}];""")
        else:
            is_local = text.fresh("pred")
            text.add(f"""isspacep.local {is_local}, {address};
                         @!{is_local} atom.add.u32 {word}, [{address}], {self.value};""")
        return emit_mix(text, word)

    def run(self, frame: Frame, threads: Threads) -> None:
        cells, indices, values = frame.memory.cells, frame[self.index], frame[self.value]
        for thread in threads:
            at = cell(frame, self.pointer, thread, indices[thread])
            if self.way == "store":
                cells[at] = values[thread]
            elif self.way == "atomic" and frame[self.pointer][thread] >= FIRST_LOCAL:
                mix(frame, thread, indices[thread] % ARRAY_WORDS)
            else:
                mix(frame, thread, cells.get(at, 0))
                if self.way == "atomic":
                    cells[at] = (cells.get(at, 0) + values[thread]) % WORD


@dataclass
class Piece(Statement):
    """Stores or loads 1 to 16 bytes of an array, in the array's own space."""

    array: str
    index: str
    size: int
    is_signed: bool
    values: list[str]  # none for a load

    def emit(self, text: Text, members: str) -> None:
        offset, address, space = text.fresh("b32"), text.fresh("b64"), _space_of(self.array)
        count = max(self.size // 4, 1)
        words = self.values[:count] or [text.fresh("b32") for _ in range(count)]
        form = f"v{count}.u32" if count > 1 else f"{'us'[self.is_signed]}{8 * self.size}"
        data = "{" + ", ".join(words) + "}" if count > 1 else words[0]
        text.add(f"""and.b32 {offset}, {self.index}, {4 * ARRAY_WORDS // self.size - 1};
                     cvta.to.{space}.u64 {address}, {self.array};
                     mad.wide.u32 {address}, {offset}, {self.size}, {address};""")
        if self.values:
            text.add(f"st.{space}.{form} [{address}], {data};")
        else:
            text.add(f"ld.{space}.{form} {data}, [{address}];")
            for word in words:
                emit_mix(text, word)

    def run(self, frame: Frame, threads: Threads) -> None:
        cells, bits, indices = frame.memory.cells, 8 * min(self.size, 4), frame[self.index]
        for thread in threads:
            first, byte = divmod(indices[thread] * self.size, 4)
            mask = (1 << bits) - 1 << 8 * byte
            for number in range(max(self.size // 4, 1)):
                at = cell(frame, self.array, thread, first + number)
                if self.values:
                    new = frame[self.values[number]][thread] << 8 * byte
                    cells[at] = cells.get(at, 0) & ~mask | new & mask
                else:
                    piece = (cells.get(at, 0) & mask) >> 8 * byte
                    mix(frame, thread, piece - (piece >> bits - 1 << bits) * self.is_signed)


@dataclass
class Move(Statement):
    """Copies a word to an array, from another or from the inputs."""

    source: str | None
    source_index: str
    array: str
    index: str

    def emit(self, text: Text, members: str) -> None:
        word = text.fresh("b32")
        _, source = _emit_element(text, self.source or "%global_fragments", self.source_index)
        text.add(f"ld{'' if self.source else '.global.nc'}.u32 {word}, [{source}];")
        _, target = _emit_element(text, self.array, self.index)
        text.add(f"st.u32 [{target}], {word};")

    def run(self, frame: Frame, threads: Threads) -> None:
        cells, table = frame.memory.cells, frame.memory.inputs["fragments"]
        for thread in threads:
            index = frame[self.source_index][thread] % ARRAY_WORDS
            word = (
                cells.get(cell(frame, self.source, thread, index), 0)
                if self.source
                else table[index]
            )
            cells[cell(frame, self.array, thread, frame[self.index][thread])] = word


@dataclass
class WalkDown(Statement):
    """`for (p = a + i; p >= a; --p)`, which ends only if no array lies at address 0."""

    pointer: str
    index: str
    in_own_space: bool

    def emit(self, text: Text, members: str) -> None:
        start, goes_on = text.fresh("b64"), text.fresh("pred")
        head, space = text.label(), ""
        text.add(f"mov.b64 {start}, {self.pointer};")
        if self.in_own_space and self.pointer in ARRAYS:
            space = "." + _space_of(self.pointer)
            text.add(f"cvta.to{space}.u64 {start}, {start};")
        word, at = _emit_element(text, start, self.index)
        text.add(f"{head}:\nld{space}.u32 {word}, [{at}];")
        emit_mix(text, word)
        text.add(
            f"sub.s64 {at}, {at}, 4;\nsetp.ge.u64 {goes_on}, {at}, {start};\n@{goes_on} bra {head};"
        )

    def run(self, frame: Frame, threads: Threads) -> None:
        indices = frame[self.index]
        for thread in threads:
            for index in reversed(range(indices[thread] % ARRAY_WORDS + 1)):
                mix(
                    frame,
                    thread,
                    frame.memory.cells.get(cell(frame, self.pointer, thread, index), 0),
                )


@dataclass
class Compare(Statement):
    """With another pointer, or with null."""

    pointer: str
    other: str | None

    def emit(self, text: Text, members: str) -> None:
        is_same, word = text.fresh("pred"), text.fresh("b32")
        text.add(
            f"""setp.eq.u64 {is_same}, {self.pointer}, {self.other or 0};
                selp.b32 {word}, 1, 0, {is_same};"""
        )
        emit_mix(text, word)

    def run(self, frame: Frame, threads: Threads) -> None:
        others = frame[self.other or "-1"]
        for thread in threads:
            mix(frame, thread, frame[self.pointer][thread] == others[thread])


def draw_piece(site: Site) -> Statement:
    pick, index = site.random.choice, operand(site, "b32", site.any_level(), 0.4)
    values = [register(site, "b32", site.any_level()) for _ in range(pick([0, 4]))]
    return Piece(pick(ARRAYS), index, pick([1, 2, 4, 4, 8, 16]), site.chance(0.5), values)


def draw_guarded_moves(site: Site) -> Statement:
    """A row of bounds checks, as when a tile is loaded."""
    pick, row = site.random.choice, []
    array = pick([ARRAYS[SHARED], pick(ARRAYS)])
    for _ in range(site.random.randint(2, 5)):
        level = pick([Level.THREAD, site.any_level()])
        first, second = (operand(site, "b32", site.any_level(), 0.3) for _ in range(2))
        move = Move(pick([None, None, ARRAYS[GLOBAL], _any_pointer(site)]), first, array, second)
        row.append(If(level, condition(site, level), [move], [], prefers_guards=site.chance(0.3)))
    return Idiom([*row, WalkDown(array, str(ARRAY_WORDS - 1), False)])


def draw_pointer(site: Site) -> Statement:
    pick, pointer = site.random.choice, _any_pointer(site)
    index, value = operand(site, "b32", site.any_level(), 0.3), operand(site, "b32", Level.THREAD)
    instead = condition(site, site.any_level()) if site.chance(0.3) else None
    point = Point(pick(POINTERS), pointer, _any_pointer(site), pick(list(ROUTES)), instead)
    access = Access(
        pointer, index, value, pick(["store", "store", "store", "load", "by space", "atomic"])
    )
    # Chance seldom lets an access follow the only route of a kernel.
    pair = Idiom([point, Access(point.result, index, value, "store")])
    walk, compare = (
        WalkDown(pointer, index, site.chance(0.5)),
        Compare(pointer, pick([None, _any_pointer(site)])),
    )
    return site.random.choices([point, pair, access, walk, compare], [3, 2, 5, 1, 0.5])[0]
