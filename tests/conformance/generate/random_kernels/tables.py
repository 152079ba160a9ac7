"""Small local arrays that are indexed at run time, which the compiler keeps in registers.

A table starts undefined. A mask names the elements that a thread has written; the others read as 0.
"""

from __future__ import annotations

from dataclasses import dataclass
from random import Random

from generate.random_kernels.statement import (
    WORD,
    Frame,
    Shape,
    Site,
    Statement,
    Table,
    Text,
    Threads,
)
from generate.random_kernels.values import Idiom, emit_mix, mix, operand

WIDEST = 16  # bytes of one access
SPREAD = 0x9E3779B1  # makes an element of a word


def draw_tables(random: Random) -> tuple[Table, ...]:
    """They have a variable each, or share one as in NVIDIA's frames."""
    tables, end, are_joined = [], 0, random.random() < 0.5
    for number in range(random.choice([1, 2, 2, 3])):
        size, count = random.choice([1, 2, 4, 4, 4, 8]), random.choice([3, 5, 8, 9, 12, 16, 17, 32])
        tables.append(Table(number, size, count, "depot" if are_joined else f"depot{number}", end))
        end += are_joined * -(-size * count // WIDEST) * WIDEST
    return tuple(tables)


def prologue(shape: Shape) -> str:
    ends = {table.variable: table.start + table.size * table.count for table in shape.tables}
    lines = [f".local .align {WIDEST} .b8 {variable}[{end}];" for variable, end in ends.items()]
    lines += [f".reg .b32 {_mask(table)}; mov.b32 {_mask(table)}, 0;" for table in shape.tables]
    return "\n".join(f"    {line}" for line in lines)


def _mask(table: Table) -> str:
    return f"%written{table.number}"


def _cell(frame: Frame, table: Table, thread: int, index: int) -> tuple[object, ...]:
    return ("table", frame.number, table.number, thread, index)


def _element(table: Table, word: int, part: int) -> int:
    return (word * SPREAD + part) % (1 << 8 * table.size)


def _emit_element(text: Text, table: Table, word: str, part: int) -> str:
    element = text.fresh("b64" if table.size == 8 else "b32")
    text.add(f"mad.{'wide' if table.size == 8 else 'lo'}.u32 {element}, {word}, {SPREAD}, {part};")
    return element


@dataclass
class Place:
    """`width` elements, from `width * (first + index % span)` on."""

    table: Table
    width: int
    first: int
    index: str
    span: int
    is_generic: bool
    lead: int = 0  # steps that the address lacks, and the instruction's offset makes up for
    is_checked: bool = False  # then the index is less than the span

    def emit(self, text: Text) -> tuple[str, str, str]:
        """The modifiers and the address of an access, and the first element's number."""
        table, number, address = self.table, text.fresh("b32"), text.fresh("b64")
        steps, step = text.fresh("b32"), self.width * table.size
        take = f"cvta.{table.space}" if self.is_generic else "mov"
        if self.is_checked:
            text.add(f"mov.b32 {number}, {self.index};")
        else:
            text.add(f"rem.u32 {number}, {self.index}, {self.span};")
        text.add(f"""{take}.u64 {address}, {table.variable};
                     add.s64 {address}, {address}, {table.start};
                     sub.s32 {steps}, {number}, {self.lead};
                     mad.wide.s32 {address}, {steps}, {step}, {address};
                     mad.lo.u32 {number}, {number}, {self.width}, {self.width * self.first};""")
        offset = step * (self.first + self.lead)
        space = f".{table.space}" * (not self.is_generic)
        vector = f".v{self.width}" * (self.width > 1)
        return f"{space}{vector}.u{8 * table.size}", f"[{address}+{offset}]", number

    def pack(self, elements: list[str]) -> str:
        return f"{{{', '.join(elements)}}}" if self.width > 1 else elements[0]

    def indices(self, frame: Frame, thread: int) -> range:
        start = self.width * (self.first + frame[self.index][thread] % self.span)
        return range(start, start + self.width)

    def cells(self, frame: Frame, thread: int) -> list[tuple[object, ...]]:
        return [_cell(frame, self.table, thread, index) for index in self.indices(frame, thread)]


@dataclass
class Store(Statement):
    place: Place
    word: str

    def emit(self, text: Text, members: str) -> None:
        place, table = self.place, self.place.table
        modifiers, address, number = place.emit(text)
        elements = [_emit_element(text, table, self.word, part) for part in range(place.width)]
        text.add(f"""st{modifiers} {address}, {place.pack(elements)};
                     shl.b32 {number}, {2**place.width - 1}, {number};
                     or.b32 {_mask(table)}, {_mask(table)}, {number};""")

    def run(self, frame: Frame, threads: Threads) -> None:
        words = frame[self.word]
        for thread in threads:
            for part, cell in enumerate(self.place.cells(frame, thread)):
                frame.memory.cells[cell] = _element(self.place.table, words[thread], part)


@dataclass
class Load(Statement):
    """Skips the load unless all its elements are written, or else drops what it got."""

    place: Place
    is_guarded: bool

    def emit(self, text: Text, members: str) -> None:
        place, table, is_written = self.place, self.place.table, text.fresh("pred")
        modifiers, address, number = place.emit(text)
        elements = [text.fresh("b64" if table.size == 8 else "b32") for _ in range(place.width)]
        guard = f"@{is_written} " * self.is_guarded
        text.add(f"""bfe.u32 {number}, {_mask(table)}, {number}, {place.width};
                     setp.eq.u32 {is_written}, {number}, {2**place.width - 1};
                     {guard}ld{modifiers} {place.pack(elements)}, {address};""")
        for element in elements:
            words = [element]
            if table.size == 8:
                words = [text.fresh("b32"), text.fresh("b32")]
                text.add(f"mov.b64 {{{', '.join(words)}}}, {element};")
            for word in words:
                text.add(f"selp.b32 {word}, {word}, 0, {is_written};")
                emit_mix(text, word)

    def run(self, frame: Frame, threads: Threads) -> None:
        memory = frame.memory.cells
        for thread in threads:
            cells = self.place.cells(frame, thread)
            is_written = all(cell in memory for cell in cells)
            for element in (memory[cell] if is_written else 0 for cell in cells):
                mix(frame, thread, element % WORD)
                if self.place.table.size == 8:
                    mix(frame, thread, element // WORD)


@dataclass
class Checked(Statement):
    """Makes each access in turn, until one's index is too large."""

    accesses: list[Store | Load]
    hides_limits: bool

    def emit(self, text: Text, members: str) -> None:
        end, zero = text.label(), "%zero" if self.hides_limits else "0"
        for access in self.accesses:
            limit, fits = text.fresh("b32"), text.fresh("pred")
            text.add(f"""add.u32 {limit}, {zero}, {access.place.span};
                         setp.lt.u32 {fits}, {access.place.index}, {limit};
                         @!{fits} bra {end};""")
            access.emit(text, members)
        text.add(f"{end}:")

    def run(self, frame: Frame, threads: Threads) -> None:
        for access in self.accesses:
            indices = frame[access.place.index]
            threads = [each for each in threads if indices[each] < access.place.span]
            access.run(frame, threads)


@dataclass
class Fill(Statement):
    """A pointer walks over the elements up to `last % count`, and writes each."""

    table: Table
    last: str
    word: str

    def emit(self, text: Text, members: str) -> None:
        table, left, word = self.table, text.fresh("b32"), text.fresh("b32")
        pointer, has_more, head = text.fresh("b64"), text.fresh("pred"), text.label()
        text.add(f"""rem.u32 {left}, {self.last}, {table.count};
                     mov.b32 {word}, {self.word};
                     mov.u64 {pointer}, {table.variable}+{table.start};
                     {head}:""")
        text.add(f"""st.local.u{8 * table.size} [{pointer}], {_emit_element(text, table, word, 0)};
                     add.s64 {pointer}, {pointer}, {table.size};
                     add.u32 {word}, {word}, 1;
                     setp.ne.u32 {has_more}, {left}, 0;
                     sub.u32 {left}, {left}, 1;
                     @{has_more} bra {head};
                     rem.u32 {left}, {self.last}, {table.count};
                     shl.b32 {left}, 2, {left};
                     sub.u32 {left}, {left}, 1;
                     or.b32 {_mask(table)}, {_mask(table)}, {left};""")

    def run(self, frame: Frame, threads: Threads) -> None:
        lasts, words = frame[self.last], frame[self.word]
        for thread in threads:
            for index in range(lasts[thread] % self.table.count + 1):
                element = _element(self.table, (words[thread] + index) % WORD, 0)
                frame.memory.cells[_cell(frame, self.table, thread, index)] = element


def _word(site: Site) -> str:
    return operand(site, "b32", site.any_level(), 0.15)


def draw_place(site: Site, table: Table) -> Place:
    pick, most = site.random.choice, min(table.count, WIDEST // table.size)
    width = pick([each for each in [1, 1, 1, 1, 1, 1, 2, 4] if each <= most])
    places = table.count // width
    first = pick([0, 0, site.random.randrange(places)])
    span = pick([places - first, places - first, site.random.randint(1, places - first)])
    lead = pick([0, 0, 0, 1, 7, -3, 500])
    return Place(table, width, first, _word(site), span, site.chance(0.2), lead)


def draw_store(site: Site) -> Store:
    return Store(draw_place(site, site.random.choice(site.shape.tables)), _word(site))


def draw_load(site: Site) -> Load:
    return Load(draw_place(site, site.random.choice(site.shape.tables)), site.chance(0.4))


def draw_checked(site: Site) -> Statement:
    count = site.random.randint(1, 3)
    accesses = [draw_store(site) if site.chance(0.6) else draw_load(site) for _ in range(count)]
    for access in accesses:
        access.place.is_checked = True
    return Checked(accesses, site.chance(0.5))


def draw_fill(site: Site) -> Statement:
    """In a loop, or some elements one by one."""
    table = site.random.choice(site.shape.tables)
    if site.chance(0.4):
        return Fill(table, _word(site), _word(site))
    share = site.random.choice([0.2, 0.7, 1])
    places = [Place(table, 1, n, "0", 1, False) for n in range(table.count) if site.chance(share)]
    return Idiom([Store(place, _word(site)) for place in places])


def read_all(shape: Shape) -> list[Statement]:
    """Each thread reads one element of each table."""
    return [Load(Place(each, 1, 0, "%t", each.count, False), False) for each in shape.tables]
