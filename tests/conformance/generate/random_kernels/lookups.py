"""Reads at run-time indices from constants, initialised globals and arguments passed by value."""

from __future__ import annotations

import struct
from dataclasses import dataclass, replace

from generate.random_kernels.statement import WORD, Frame, Site, Statement, Table, Text, Threads
from generate.random_kernels.tables import WIDEST, Place, draw_place
from generate.random_kernels.values import emit_mix, mix, operand


@dataclass
class Lookup(Statement):
    """Reads a variable of its own, which holds `words`."""

    place: Place
    words: list[int]
    is_signed: bool

    def _emit_load(self, text: Text, place: Place) -> list[str]:
        modifiers, address, _ = place.emit(text)
        elements = [text.fresh("b64") for _ in range(place.width)]
        modifiers = modifiers.replace(".u", ".s") if self.is_signed else modifiers
        text.add(f"ld{modifiers} {place.pack(elements)}, {address};")
        return elements

    def _emit_elements(self, text: Text) -> list[str]:
        table = replace(self.place.table, variable=f"{text.name}_{text.label()}")
        words = ", ".join(map(str, self.words))
        text.callees.append(
            f".{table.space} .align {WIDEST} .b32 {table.variable}[] = {{{words}}};"
        )
        return self._emit_load(text, replace(self.place, table=table))

    def _words_of(self, frame: Frame, thread: int) -> list[int]:
        return self.words

    def emit(self, text: Text, members: str) -> None:
        for element in self._emit_elements(text):
            low, high = text.fresh("b32"), text.fresh("b32")
            text.add(f"mov.b64 {{{low}, {high}}}, {element};")
            emit_mix(text, low)
            emit_mix(text, high)

    def run(self, frame: Frame, threads: Threads) -> None:
        size = self.place.table.size
        for thread in threads:
            data = struct.pack(f"<{len(self.words)}I", *self._words_of(frame, thread))
            for index in self.place.indices(frame, thread):
                part = data[size * index : size * (index + 1)]
                high, low = divmod(int.from_bytes(part, "little", signed=self.is_signed), WORD)
                mix(frame, thread, low)
                mix(frame, thread, high)


@dataclass
class ArgumentLookup(Lookup):
    """Passes `words`, each changed by `key`, to a function that returns what it reads of them."""

    key: str

    def _emit_elements(self, text: Text) -> list[str]:
        callee, parts = Text(f"{text.name}_{text.label()}", text.shape), range(self.place.width)
        result = f".param .align 8 .b8 found[{8 * self.place.width}]"
        record = f".param .align {WIDEST} .b8 record[{4 * len(self.words)}]"
        index = callee.fresh("b32")
        callee.add(f"ld.param.b32 {index}, [index];")
        place = replace(self.place, index=index, is_generic=False)
        for part, element in enumerate(self._emit_load(callee, place)):
            callee.add(f"st.param.b64 [found+{8 * part}], {element};")
        lines = "\n    ".join([callee.declarations(), *callee.lines, "ret;"])
        text.callees.append(
            f".func ({result}) {callee.name}({record}, .param .b32 index)\n{{\n    {lines}\n}}"
        )

        changed, elements = (
            [text.fresh("b32") for _ in self.words],
            [text.fresh("b64") for _ in parts],
        )
        for name, word in zip(changed, self.words):
            text.add(f"xor.b32 {name}, {self.key}, {word};")
        stores = [f"st.param.b32 [record+{4 * n}], {name};" for n, name in enumerate(changed)]
        loads = [f"ld.param.b64 {elements[part]}, [found+{8 * part}];" for part in parts]
        call = f"call (found), {callee.name}, (record, {self.place.index});"
        text.add(f"{{ {result}; {record}; {' '.join([*stores, call, *loads])} }}")
        return elements

    def _words_of(self, frame: Frame, thread: int) -> list[int]:
        key = frame[self.key][thread]
        return [word ^ key for word in self.words]


def draw_lookup(site: Site) -> Lookup:
    pick = site.random.choice
    space, size = pick(["const", "global", "local"]), pick([1, 2, 4, 8])
    count = pick([2, 4, 5, 8, 12] + [40] * (space != "local"))
    place = draw_place(site, Table(0, size, count, "record", 0, space))
    words = [site.random.getrandbits(32) for _ in range(-(-size * count // 4))]
    if space == "local":
        return ArgumentLookup(
            place, words, site.chance(0.5), operand(site, "b32", site.any_level())
        )
    return Lookup(place, words, site.chance(0.5))
