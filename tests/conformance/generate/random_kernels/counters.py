"""Atomics on words that many threads share, whose final values are the same in every order."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass

from generate.random_expressions.model import as_int
from generate.random_kernels.statement import Frame, Site, Statement, Text, Threads
from generate.random_kernels.values import operand

OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "add.u32": operator.add,
    "add.u64": operator.add,
    "max.u32": max,
    "max.u64": max,
    "min.s32": lambda a, b: min(as_int(a, "s32"), as_int(b, "s32")),
    "or.b32": operator.or_,
    "xor.b32": operator.xor,
    "xor.b64": operator.xor,
}
# Cells of eight bytes: a pair for each operation, a pair of ticket counters, and a sum of tickets.
TICKETS = 2 * len(OPERATIONS)
TICKET_SUM = TICKETS + 2
CELLS = TICKET_SUM + 1
TICKET_STEP = 3


def _emit_cell(text: Text, base: str, choice: str) -> str:
    index, address = text.fresh("b32"), text.fresh("b64")
    text.add(f"and.b32 {index}, {choice}, 1;\nmad.wide.u32 {address}, {index}, 8, {base};")
    return address


def _update(frame: Frame, operation: str, cell: tuple[object, ...], value: int) -> int:
    old = frame.memory.cells.get(cell, 0)
    frame.memory.cells[cell] = OPERATIONS[operation](old, value) % 2 ** int(operation[-2:])
    return old


@dataclass
class Update(Statement):
    operation: str
    modifiers: str
    choice: str
    value: str

    def _first(self) -> int:
        return 2 * list(OPERATIONS).index(self.operation)

    def emit(self, text: Text, members: str) -> None:
        cell = f"{_emit_cell(text, '%counters', self.choice)}+{8 * self._first()}"
        text.add(f"red{self.modifiers}.{self.operation} [{cell}], {self.value};")

    def run(self, frame: Frame, threads: Threads) -> None:
        choices, values = frame[self.choice], frame[self.value]
        for thread in threads:
            cell = ("counter", self._first() + choices[thread] % 2)
            _update(frame, self.operation, cell, values[thread])


@dataclass
class Ticket(Statement):
    """Who gets which ticket is open, but the sum of their squares is not."""

    space: str
    choice: str

    def emit(self, text: Text, members: str) -> None:
        ticket, is_shared = text.fresh("b32"), self.space == "shared"
        cell = _emit_cell(text, "%shared_tickets" if is_shared else "%counters", self.choice)
        offset = 0 if is_shared else 8 * TICKETS
        text.add(f"""atom.{self.space}.add.u32 {ticket}, [{cell}+{offset}], {TICKET_STEP};
                     mul.lo.u32 {ticket}, {ticket}, {ticket};
                     red.global.add.u32 [%counters+{8 * TICKET_SUM}], {ticket};""")

    def run(self, frame: Frame, threads: Threads) -> None:
        for thread in threads:
            which = frame[self.choice][thread] % 2
            cell: tuple[object, ...] = ("counter", TICKETS + which)
            if self.space == "shared":
                cell = ("tickets", frame["%block"][thread], which)
            ticket = _update(frame, "add.u32", cell, TICKET_STEP)
            _update(frame, "add.u32", ("counter", TICKET_SUM), ticket**2)


def draw_counter(site: Site) -> Statement:
    pick, choice = site.random.choice, operand(site, "b32", site.any_level(), 0.4)
    if site.chance(0.4):
        return Ticket(pick(["global", "shared"]), choice)
    operation = pick(list(OPERATIONS))
    value = operand(site, f"b{operation[-2:]}", site.any_level(), 0.2)
    return Update(operation, pick(["", ".global", ".release.gpu.global"]), choice, value)
