"""What every statement of a random kernel has: a way to be drawn, its PTX, and its model.

The model runs all threads in lockstep. That is one order among many, but statements are drawn only
where their result is the same in every order.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from random import Random
from typing import Any

WARP_SIZE = 32
ALL_LANES = "0xffffffff"
WORD = 2**32

Threads = list[int]


class Level(IntEnum):
    """The threads that share a value, or that reach a statement together."""

    THREAD = 0
    WARP = 1
    BLOCK = 2


@dataclass(frozen=True)
class Table:
    """A small array."""

    number: int
    size: int  # of an element, in bytes
    count: int
    variable: str
    start: int  # in that variable
    space: str = "local"


@dataclass(frozen=True)
class Shape:
    blocks: int
    block: tuple[int, int]
    exits: Level | None  # the smallest group that may exit early
    padding: int  # before the second local array of each frame
    bank: int  # words that each thread keeps all through the kernel
    tables: tuple[Table, ...]

    @property
    def threads(self) -> int:
        return self.block[0] * self.block[1]

    @property
    def has_whole_warps(self) -> bool:
        return self.threads % WARP_SIZE == 0 and self.exits is not Level.THREAD


Drawer = Callable[["Site"], "Statement | None"]


@dataclass(frozen=True)
class Site:
    """A place for a statement. A drawer gives None where its statement would be undefined."""

    random: Random
    shape: Shape
    drawers: Sequence[tuple[Drawer, float]]  # with their weights
    ftz_share: float
    has_large_frames: bool  # then the stack's size must be known, or NVIDIA's would be too small
    level: Level = Level.BLOCK
    knows_members: bool = True  # a mask names the lanes that come here
    holds_lock: bool = False
    is_in_callee: bool = False
    depth: int = 0

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def any_level(self) -> Level:
        return self.random.choice(list(Level))

    def may_exit(self) -> bool:
        exits = self.shape.exits
        return exits is not None and self.level >= exits and not self.holds_lock

    def inside(self, level: Level, **changes: Any) -> Site:
        return replace(self, level=min(self.level, level), depth=self.depth + 1, **changes)

    def draw(self, count: int) -> list[Statement]:
        drawers, weights = zip(*self.drawers)
        body: list[Statement] = []
        while len(body) < count:
            if statement := self.random.choices(drawers, weights)[0](self):
                body.append(statement)
        return body

    def body(self) -> list[Statement]:
        return self.draw(self.random.randint(1, 4))


class Text:
    """The PTX of one function."""

    def __init__(self, name: str, shape: Shape) -> None:
        self.name, self.shape = name, shape
        self.lines: list[str] = []
        self.counts: Counter[str] = Counter()
        self.callees: list[str] = []

    def add(self, lines: str) -> None:
        self.lines += [line.strip() for line in lines.splitlines() if line.strip()]

    def fresh(self, kind: str) -> str:
        self.counts[kind] += 1
        return f"%{kind}_{self.counts[kind] - 1}"

    def label(self) -> str:
        return "L" + self.fresh("label").removeprefix("%label_")

    def declarations(self) -> str:
        kinds = (kind for kind in self.counts if kind != "label")
        return " ".join(f".reg .{kind} %{kind}_<{self.counts[kind]}>;" for kind in kinds)

    def emit(self, body: Iterable[Statement], members: str) -> None:
        for statement in body:
            statement.emit(self, members)


@dataclass
class Memory:
    """What the model's threads share, and what outlives a call."""

    shape: Shape
    inputs: dict[str, list[int]]
    hashes: dict[int, int] = field(default_factory=dict)  # of the threads that have ended
    cells: dict[tuple[object, ...], int] = field(default_factory=dict)
    calls: int = 0


@dataclass
class Frame:
    """The model's registers in one call. Each has a value for every thread of the grid."""

    memory: Memory
    registers: dict[str, list[int]]
    number: int = 0

    def __getitem__(self, operand: str) -> list[int]:
        if operand.startswith("%"):
            return self.registers[operand]
        bits = int(operand[2:], 16) if operand.startswith(("0f", "0d")) else int(operand, 0)
        return [bits] * len(self.registers["%t"])

    def run(self, body: Iterable[Statement], threads: Threads) -> Threads:
        """Gives the threads that have not exited."""
        for statement in body:
            if threads:
                statement.run(self, threads)
                threads = [each for each in threads if each not in self.memory.hashes]
        return threads

    def groups(self, threads: Threads, level: Level) -> list[Threads]:
        found: dict[tuple[int, int], Threads] = {}
        for each in threads:
            warp = self["%warp"][each] if level is Level.WARP else 0
            found.setdefault((self["%block"][each], warp), []).append(each)
        return list(found.values())


class Statement(ABC):
    @abstractmethod
    def emit(self, text: Text, members: str) -> None:
        """`members` is the mask of the lanes that come here, or that have exited."""

    @abstractmethod
    def run(self, frame: Frame, threads: Threads) -> None: ...

    def bodies(self) -> list[list[Statement]]:
        """The statements within, each of which would be valid in this one's place."""
        return []
