"""`cp.async` into a ring of slots, with commits, waits and reads under any control flow.

The kernel itself notes which slots are in flight, and takes 0 for a read whose result is undefined.
"""

from __future__ import annotations

from dataclasses import dataclass

from generate.random_kernels.control import MOST_DEPTH, If, Loop
from generate.random_kernels.matrices import TABLE_BYTES
from generate.random_kernels.statement import Frame, Level, Site, Statement, Text, Threads
from generate.random_kernels.values import (
    Assign,
    Condition,
    Idiom,
    Operation,
    condition,
    emit_mix,
    mix,
    operand,
)

SLOTS, SLOT_BYTES = 4, 16  # of each thread
ALL_SLOTS = (1 << SLOTS) - 1
# FLYING has a bit for each slot in each of four fields: not committed, in the last group, in the
# one before it, and older. FILLED has one for each slot whose last copy met no other.
STATE = FLYING, FILLED, TURN = ["%flying", "%filled", "%turn"]


@dataclass
class Slot:
    number: int
    turns: bool

    def emit(self, text: Text, thread: str) -> tuple[str, str]:
        """Its bit and its address."""
        index, bit, address, base = (text.fresh("b32") for _ in range(4))
        text.add(f"""add.u32 {index}, {TURN if self.turns else 0}, {self.number};
                     and.b32 {index}, {index}, {SLOTS - 1};
                     shl.b32 {bit}, 1, {index};
                     mad.lo.u32 {address}, {index}, {text.shape.threads}, {thread};
                     mov.u32 {base}, ring;
                     mad.lo.u32 {address}, {address}, {SLOT_BYTES}, {base};""")
        return bit, address

    def index(self, frame: Frame, thread: int) -> int:
        return (frame[TURN][thread] * self.turns + self.number) % SLOTS


def _emit_in_flight(text: Text) -> str:
    slots, part = text.fresh("b32"), text.fresh("b32")
    text.add(f"""shr.u32 {part}, {FLYING}, {2 * SLOTS};
                 or.b32 {slots}, {FLYING}, {part};
                 shr.u32 {part}, {slots}, {SLOTS};
                 or.b32 {slots}, {slots}, {part};""")
    return slots


def _is_in_flight(frame: Frame, thread: int, slot: int) -> bool:
    return any(frame[FLYING][thread] >> slot + SLOTS * field & 1 for field in range(4))


@dataclass
class Copy(Statement):
    """Fills a slot in pieces. Where `reads` fails they are zeros; `length` may cut each short."""

    slot: Slot
    row: str
    size: int
    reads: Condition | None
    length: str | None
    by_predicate: bool

    def emit(self, text: Text, members: str) -> None:
        word, source, limit = text.fresh("b32"), text.fresh("b64"), ""
        if self.length or self.reads:
            limit = text.fresh("b32")
            text.add(f"and.b32 {limit}, {self.length or self.size}, {2 * self.size - 1};")
            text.add(f"min.u32 {limit}, {limit}, {self.size};")
        if self.reads:
            holds = self.reads.test(text)
            if self.by_predicate and not self.length:
                limit = text.fresh("pred")
                text.add(f"not.pred {limit}, {holds};")
            else:
                text.add(f"selp.b32 {limit}, {limit}, 0, {holds};")
        bit, address = self.slot.emit(text, "%t")
        text.add(f"""add.u32 {word}, {self.row}, {TURN};
                     and.b32 {word}, {word}, {TABLE_BYTES // SLOT_BYTES - 1};
                     mad.wide.u32 {source}, {word}, {SLOT_BYTES}, %global_fragments;""")
        for at in range(0, SLOT_BYTES, self.size):
            operands = [f"[{address}+{at}]", f"[{source}+{at}]", str(self.size), limit]
            cache = "cg" if self.size == SLOT_BYTES else "ca"
            text.add(f"cp.async.{cache}.shared.global {', '.join(filter(None, operands))};")
        text.add(f"""and.b32 {word}, {_emit_in_flight(text)}, {bit};
                     or.b32 {FILLED}, {FILLED}, {bit};
                     xor.b32 {FILLED}, {FILLED}, {word};
                     or.b32 {FLYING}, {FLYING}, {bit};""")

    def run(self, frame: Frame, threads: Threads) -> None:
        table, rows = frame.memory.inputs["fragments"], frame[self.row]
        readers = set(self.reads.split(frame, threads)[0] if self.reads else threads)
        lengths = frame[self.length or str(self.size)]
        for thread in threads:
            slot, first = self.slot.index(frame, thread), 4 * (rows[thread] + frame[TURN][thread])
            length = lengths[thread] % (2 * self.size) * (thread in readers)
            for place in range(SLOT_BYTES // 4):
                kept = min(max(length - 4 * place % self.size, 0), 4)
                word = table[(first + place) % len(table)] % 256**kept
                frame.memory.cells["ring", thread, slot, place] = word
            frame[FILLED][thread] &= ~(1 << slot)
            frame[FILLED][thread] |= (not _is_in_flight(frame, thread, slot)) << slot
            frame[FLYING][thread] |= 1 << slot


class Commit(Statement):
    OLDEST = ALL_SLOTS << 3 * SLOTS

    def emit(self, text: Text, members: str) -> None:
        oldest = text.fresh("b32")
        text.add(f"""cp.async.commit_group;
                     and.b32 {oldest}, {FLYING}, {self.OLDEST};
                     xor.b32 {FLYING}, {FLYING}, {oldest};
                     shl.b32 {FLYING}, {FLYING}, {SLOTS};
                     or.b32 {FLYING}, {FLYING}, {oldest};""")

    def run(self, frame: Frame, threads: Threads) -> None:
        for thread in threads:
            flying = frame[FLYING][thread]
            frame[FLYING][thread] = (flying & ~self.OLDEST) << SLOTS | flying & self.OLDEST


@dataclass
class Wait(Statement):
    groups: int | None  # that may stay in flight; None waits for what is not committed too

    def _left(self) -> int:
        return 0 if self.groups is None else (1 << SLOTS * (self.groups + 1)) - 1

    def emit(self, text: Text, members: str) -> None:
        wait = "wait_all" if self.groups is None else f"wait_group {self.groups}"
        text.add(f"cp.async.{wait};\nand.b32 {FLYING}, {FLYING}, {self._left()};")

    def run(self, frame: Frame, threads: Threads) -> None:
        for thread in threads:
            frame[FLYING][thread] &= self._left()


@dataclass
class Read(Statement):
    """Reads a slot of the thread `distance` away, between barriers unless that is 0."""

    slot: Slot
    distance: int

    def emit(self, text: Text, members: str) -> None:
        landed, at, base, partner = (text.fresh("b32") for _ in range(4))
        words, is_defined = [text.fresh("b32") for _ in range(4)], text.fresh("pred")
        text.add(f"""not.b32 {landed}, {_emit_in_flight(text)};
                     and.b32 {landed}, {landed}, {FILLED};
                     xor.b32 {partner}, %t, {self.distance};
                     min.u32 {partner}, {partner}, {text.shape.threads - 1};""")
        if self.distance:
            text.add(f"""mov.u32 {base}, landed;
                         mad.lo.u32 {at}, %t, 4, {base};
                         st.shared.u32 [{at}], {landed};
                         barrier.sync 0;
                         mad.lo.u32 {at}, {partner}, 4, {base};
                         ld.shared.u32 {landed}, [{at}];""")
        bit, address = self.slot.emit(text, partner)
        text.add(f"""ld.shared.v4.u32 {{{", ".join(words)}}}, [{address}];
                     and.b32 {landed}, {landed}, {bit};
                     setp.ne.u32 {is_defined}, {landed}, 0;""")
        for word in words:
            text.add(f"selp.b32 {word}, {word}, 0, {is_defined};")
            emit_mix(text, word)
        if self.distance:
            text.add("barrier.sync 0;")

    def run(self, frame: Frame, threads: Threads) -> None:
        for thread in threads:
            own, slot = frame["%t"][thread], self.slot.index(frame, thread)
            partner = thread - own + min(own ^ self.distance, frame.memory.shape.threads - 1)
            is_defined = frame[FILLED][partner] >> slot & 1 and not _is_in_flight(
                frame, partner, slot
            )
            for place in range(SLOT_BYTES // 4):
                word = frame.memory.cells["ring", partner, slot, place] if is_defined else 0
                mix(frame, thread, word)


def read_all() -> list[Statement]:
    return [Wait(None), *(Read(Slot(number, False), 0) for number in range(SLOTS))]


def _copy(site: Site, slot: Slot) -> Statement:
    pick = site.random.choice
    reads = condition(site, site.any_level()) if site.chance(0.4) else None
    length = operand(site, "b32", site.any_level()) if site.chance(0.1) else None
    row = operand(site, "b32", pick([Level.THREAD, site.any_level()]))
    copy = Copy(slot, row, pick([4, 8, 16, 16]), reads, length, site.chance(0.4))
    if site.chance(0.25):
        level = site.any_level()
        return If(level, condition(site, level), [copy], [], prefers_guards=site.chance(0.5))
    return copy


def _read(site: Site, slot: Slot) -> Statement:
    is_together = site.level is Level.BLOCK and site.shape.exits is None
    return Read(slot, site.random.choice([0, 1, 32, 65]) * is_together)


def draw_step(site: Site) -> Statement | None:
    if site.is_in_callee:  # it would not know what its caller has in flight
        return None
    slot = Slot(site.random.randrange(SLOTS), site.chance(0.5))
    wait = Wait(site.random.choice([None, 0, 1, 1, 2]))
    return site.random.choice([_copy(site, slot), Commit(), wait, _read(site, slot)])


def draw_pipeline(site: Site) -> Statement | None:
    """A loop that copies ahead of its reads, with its steps in their usual order or in any."""
    if site.is_in_callee or site.depth >= MOST_DEPTH - 1:
        return None
    level, ahead = site.random.choice([Level.BLOCK, site.any_level()]), site.random.randint(1, 3)
    inner = site.inside(level, knows_members=site.knows_members and level > Level.THREAD)
    steps = [
        Wait(ahead - 1),
        _copy(inner, Slot(ahead, True)),
        Commit(),
        _read(inner, Slot(0, True)),
    ]
    if site.chance(0.4):
        site.random.shuffle(steps)
    for extra in inner.draw(site.random.randint(0, 2)):
        steps.insert(site.random.randint(0, len(steps)), extra)
    steps.append(Assign(TURN, "b32", Operation("add.u32", [TURN, "1"])))
    count = site.random.choice(["3", "%three", "%three", operand(site, "b32", level)])
    stop, middle = condition(site, level) if site.chance(0.2) else None, site.random.randint(1, 4)
    loop = Loop(level, count, steps[:middle], stop, steps[middle:], False, site.chance(0.6))
    first = [step for slot in range(ahead) for step in (_copy(site, Slot(slot, True)), Commit())]
    return Idiom([*first, loop])
