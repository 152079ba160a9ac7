"""Warp operations, with the masks that the control flow around them leaves."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass

from generate.random_kernels.statement import (
    ALL_LANES,
    WARP_SIZE,
    WORD,
    Frame,
    Level,
    Site,
    Statement,
    Text,
    Threads,
)
from generate.random_kernels.values import Condition, condition, emit_mix, mix, operand

REDUCTIONS: dict[str, Callable[[int, int], int]] = {
    "add.u32": operator.add,
    "min.u32": min,
    "max.u32": max,
    "xor.b32": operator.xor,
    "and.b32": operator.and_,
}
SOURCE_LANES: dict[str, tuple[str, Callable[[int, int], int]]] = {
    "bfly": ("xor.b32 {0}, %lane, {1}", operator.xor),
    "up": ("sub.u32 {0}, %lane, {1}", operator.sub),
    "down": ("add.u32 {0}, %lane, {1}", operator.add),
    "idx": ("mov.u32 {0}, {1}", lambda lane, number: number),
}


def mask_of(frame: Frame, threads: Threads) -> int:
    return sum(1 << frame["%lane"][thread] for thread in threads)


@dataclass
class Vote(Statement):
    mode: str
    condition: Condition

    def emit(self, text: Text, members: str) -> None:
        holds, word = self.condition.test(text), text.fresh("b32")
        if self.mode == "ballot":
            text.add(f"vote.sync.ballot.b32 {word}, {holds}, {members};")
        else:
            text.add(
                f"""vote.sync.{self.mode}.pred {holds}, {holds}, {members};
                    selp.b32 {word}, 1, 0, {holds};"""
            )
        emit_mix(text, word)

    def run(self, frame: Frame, threads: Threads) -> None:
        for warp in frame.groups(threads, Level.WARP):
            yes, no = self.condition.split(frame, warp)
            results = {
                "ballot": mask_of(frame, yes),
                "all": not no,
                "any": bool(yes),
                "uni": not (yes and no),
            }
            for thread in warp:
                mix(frame, thread, results[self.mode])


@dataclass
class Reduce(Statement):
    """`redux`, or without an operation `match.any`."""

    operation: str | None
    value: str

    def emit(self, text: Text, members: str) -> None:
        word = text.fresh("b32")
        opcode = f"redux.sync.{self.operation}" if self.operation else "match.any.sync.b32"
        text.add(f"{opcode} {word}, {self.value}, {members};")
        emit_mix(text, word)

    def run(self, frame: Frame, threads: Threads) -> None:
        values = frame[self.value]
        for warp in frame.groups(threads, Level.WARP):
            total = functools.reduce(
                REDUCTIONS[self.operation or "add.u32"], (values[t] for t in warp)
            )
            for thread in warp:
                equal = [each for each in warp if values[each] == values[thread]]
                mix(frame, thread, total if self.operation else mask_of(frame, equal))


@dataclass
class Shuffle(Statement):
    """A lane whose source is not there gets 0."""

    mode: str
    value: str
    number: str

    def emit(self, text: Text, members: str) -> None:
        word, number, source, present = (text.fresh("b32") for _ in range(4))
        is_there, clamp = text.fresh("pred"), 0 if self.mode == "up" else WARP_SIZE - 1
        text.add(f"""and.b32 {number}, {self.number}, {WARP_SIZE - 1};
                     shfl.sync.{self.mode}.b32 {word}, {self.value}, {number}, {clamp}, {members};
                     setp.eq.u32 {is_there}, 0, 0;
                     vote.sync.ballot.b32 {present}, {is_there}, {members};
                     {SOURCE_LANES[self.mode][0].format(source, number)};
                     shr.u32 {present}, {present}, {source};
                     and.b32 {present}, {present}, 1;
                     mul.lo.u32 {word}, {word}, {present};""")
        emit_mix(text, word)

    def run(self, frame: Frame, threads: Threads) -> None:
        values, numbers = frame[self.value], frame[self.number]
        for warp in frame.groups(threads, Level.WARP):
            held = {frame["%lane"][thread]: values[thread] for thread in warp}
            for thread in warp:
                source = SOURCE_LANES[self.mode][1](
                    frame["%lane"][thread], numbers[thread] % WARP_SIZE
                )
                mix(frame, thread, held.get(source, 0))


@dataclass
class Butterfly(Statement):
    """A warp's reduction. After `whole_steps`, only one lane of each finished group goes on."""

    operation: str
    value: str
    distances: list[int]
    whole_steps: int
    survivor: int

    def _survivors(self) -> int:
        done = sum(self.distances[: self.whole_steps])
        return sum(1 << lane for lane in range(WARP_SIZE) if lane & done == self.survivor & done)

    def emit(self, text: Text, members: str) -> None:
        total, other, leaves, end = (
            text.fresh("b32"),
            text.fresh("b32"),
            text.fresh("pred"),
            text.label(),
        )
        mask = ALL_LANES
        text.add(f"mov.b32 {total}, {self.value};")
        for step, distance in enumerate(self.distances):
            if step == self.whole_steps:
                mask, done = hex(self._survivors()), sum(self.distances[:step])
                text.add(f"""and.b32 {other}, %lane, {done};
                             setp.ne.u32 {leaves}, {other}, {self.survivor & done};
                             @{leaves} bra {end};""")
            text.add(f"""shfl.sync.bfly.b32 {other}, {total}, {distance}, {WARP_SIZE - 1}, {mask};
                         {self.operation} {total}, {total}, {other};""")
        emit_mix(text, total)
        text.add(f"{end}:")

    def run(self, frame: Frame, threads: Threads) -> None:
        combine = REDUCTIONS[self.operation]
        survivors = self._survivors() if self.whole_steps < len(self.distances) else WORD - 1
        for warp in frame.groups(threads, Level.WARP):
            totals = [frame[self.value][thread] for thread in warp]
            for distance in self.distances:
                totals = [combine(own, totals[lane ^ distance]) for lane, own in enumerate(totals)]
            for lane, thread in enumerate(warp):
                if survivors >> lane & 1:
                    mix(frame, thread, totals[lane])


def draw_collective(site: Site) -> Statement | None:
    if not site.knows_members:
        return None
    pick, value = site.random.choice, operand(site, "b32", Level.THREAD)
    number = pick(["1", "2", "4", "8", "16", "5", operand(site, "b32", site.any_level())])
    choices: list[Statement] = [
        Vote(pick(["ballot", "all", "any", "uni"]), condition(site, site.any_level())),
        Reduce(pick([None, *REDUCTIONS]), value),
        Shuffle(pick(list(SOURCE_LANES)), value, number),
    ]
    if site.level >= Level.WARP and site.shape.has_whole_warps:
        distances = [1, 2, 4, 8, 16][:: pick([1, 1, -1])][: site.random.randint(2, 5)]
        steps, survivor = site.random.randint(1, 5), pick([0, site.random.randrange(WARP_SIZE)])
        choices += 2 * [Butterfly(pick(list(REDUCTIONS)), value, distances, steps, survivor)]
    return pick(choices)
