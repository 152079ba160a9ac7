"""Branches, loops, arbitrary flow graphs, traps and exits, on conditions of every level."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from generate.random_kernels.statement import Frame, Level, Site, Statement, Text, Threads
from generate.random_kernels.values import (
    INTEGERS,
    Assign,
    Condition,
    Idiom,
    Observe,
    Operation,
    condition,
    emit_mix,
    mix,
    operand,
    register,
)

MOST_DEPTH = 3


def emit_side(text: Text, body: list[Statement], members: str, predicate: str, at: int) -> None:
    """Emits one side of a divergent branch, and at line `at` the ballot that names its lanes."""
    mask, start = text.fresh("b32"), len(text.lines)
    text.emit(body, mask)
    if any(f"{mask}{end}" in line for line in text.lines[start:] for end in ",;)"):
        text.lines.insert(at, f"vote.sync.ballot.b32 {mask}, {predicate}, {members};")


@dataclass
class If(Statement):
    level: Level
    condition: Condition
    then: list[Statement]
    otherwise: list[Statement]
    between: list[Statement] = field(default_factory=list)  # the comparison and the branch
    prefers_guards: bool = False  # on each instruction, to a branch

    def emit(self, text: Text, members: str) -> None:
        holds, other, join = self.condition.test(text), text.label(), text.label()
        text.emit(self.between, members)
        at, branch = len(text.lines), f"@!{holds} bra {other};"
        text.add(branch)
        for body, predicate, end in (
            (self.then, holds, f"bra {join};\n{other}:" if self.otherwise else f"{other}:"),
            (self.otherwise, f"!{holds}", f"{join}:" if self.otherwise else ""),
        ):
            if self.level is Level.THREAD:
                emit_side(text, body, members, predicate, at)
            else:
                text.emit(body, members)
            text.add(end)
        if self.prefers_guards and not self.otherwise:
            start = text.lines.index(branch, at)
            lines = text.lines[start + 1 : -1]
            if not any(re.match(r"[@{]|\w+:", line) for line in lines):
                text.lines[start:] = [f"@{holds} {line}" for line in lines]

    def run(self, frame: Frame, threads: Threads) -> None:
        sides = self.condition.split(frame, threads)
        frame.run(self.between, threads)
        for body, side in zip(self.bodies(), sides):
            frame.run(body, side)

    def bodies(self) -> list[list[Statement]]:
        return [self.then, self.otherwise, self.between]


def draw_if(site: Site) -> Statement | None:
    if site.depth >= MOST_DEPTH:
        return None
    level = site.any_level()
    inner = site.inside(level)
    return If(level, condition(site, level), inner.body(), inner.body() if site.chance(0.4) else [])


def draw_guarded(site: Site) -> Statement | None:
    if site.depth > MOST_DEPTH:
        return None
    level = site.any_level()
    return If(level, condition(site, level), site.inside(level).draw(1), [], prefers_guards=True)


def draw_early_comparison(site: Site) -> Statement | None:
    """A branch whose condition comes before a predicate that one side writes again."""
    if site.depth >= MOST_DEPTH:
        return None
    level = site.random.choice([Level.BLOCK, site.any_level()])
    flag = register(site, "pred", Level.THREAD)
    first, second = (Assign(flag, "pred", condition(site, Level.THREAD)) for _ in range(2))
    then = [*site.inside(level).draw(1), second]
    return If(level, condition(site, level, ["b32"]), then, [], [first])


def draw_select_and_branch(site: Site) -> Statement | None:
    """One comparison that both a select and a branch read."""
    if site.depth >= MOST_DEPTH:
        return None
    level, kind = Level(site.random.randint(0, site.level)), site.random.choice(INTEGERS)
    holds, chosen = register(site, "pred", level), register(site, kind, level)
    sides = [operand(site, kind, level), operand(site, kind, level, 0.3), holds]
    observe = Observe(chosen, kind)
    return Idiom(
        [
            Assign(holds, "pred", condition(site, level, [*INTEGERS, "b64", "f32", "f64"])),
            Assign(chosen, kind, Operation(f"selp.{kind}", sides)),
            If(level, Condition("not.pred", [holds]), [observe, *site.inside(level).body()], []),
            observe,
        ]
    )


@dataclass
class Loop(Statement):
    """Runs `count` & 3 times, or until `stop` holds between its two halves."""

    level: Level
    count: str
    first: list[Statement]
    stop: Condition | None
    second: list[Statement]
    narrows_members: bool
    tests_at_end: bool  # and once before the loop, as compilers write it

    def emit(self, text: Text, members: str) -> None:
        left, goes_on, head, end = text.fresh("b32"), text.fresh("pred"), text.label(), text.label()
        mask = text.fresh("b32") if self.narrows_members else members

        def leave_unless(predicate: str, otherwise: str = "") -> None:
            if self.narrows_members:
                text.add(f"vote.sync.ballot.b32 {mask}, {predicate}, {mask};")
            text.add(f"@{predicate} bra {otherwise};" if otherwise else f"@!{predicate} bra {end};")

        if self.narrows_members:
            text.add(f"mov.b32 {mask}, {members};")
        test = f"setp.ne.u32 {goes_on}, {left}, 0;"
        text.add(f"and.b32 {left}, {self.count}, 3;")
        text.add(test if self.tests_at_end else f"{head}:\n{test}")
        leave_unless(goes_on)
        if self.tests_at_end:
            text.add(f"{head}:")
        text.emit(self.first, mask)
        if self.stop:
            leave_unless(self.stop.test(text))
        text.emit(self.second, mask)
        text.add(f"sub.u32 {left}, {left}, 1;")
        if self.tests_at_end:
            text.add(test)
            leave_unless(goes_on, head)
        else:
            text.add(f"bra {head};")
        text.add(f"{end}:")

    def run(self, frame: Frame, threads: Threads) -> None:
        counts = list(frame[self.count])
        for iteration in range(3):
            threads = frame.run(self.first, [t for t in threads if counts[t] & 3 > iteration])
            if self.stop:
                threads = self.stop.split(frame, threads)[0]
            threads = frame.run(self.second, threads)

    def bodies(self) -> list[list[Statement]]:
        return [self.first, self.second]


def draw_loop(site: Site) -> Statement | None:
    if site.depth >= MOST_DEPTH - 1:
        return None
    level = site.any_level()
    narrows = level is Level.THREAD and site.knows_members and site.chance(0.4)
    inner = site.inside(
        level, knows_members=narrows or (site.knows_members and level > Level.THREAD)
    )
    count = site.random.choice(["3", operand(site, "b32", level)])
    stop = condition(site, level) if site.chance(0.4) else None
    first, second = inner.body(), inner.body() if stop else []
    return Loop(level, count, first, stop, second, narrows, site.chance(0.6))


@dataclass
class Node:
    """Goes to one of two nodes by a condition, or to one of four by the low bits of a value."""

    body: list[Statement]
    choice: Condition | str
    successors: list[int]


@dataclass
class Graph(Statement):
    """Any flow graph, mostly irreducible. Fuel ends it; so does the node after the last."""

    nodes: list[Node]
    fuel: int

    def emit(self, text: Text, members: str) -> None:
        labels = [text.label() for _ in range(len(self.nodes) + 1)]
        fuel, is_spent = text.fresh("b32"), text.fresh("pred")
        text.add(f"mov.u32 {fuel}, {self.fuel};")
        for number, node in enumerate(self.nodes):
            text.add(f"{labels[number]}:")
            text.emit(node.body, members)
            if min(node.successors) <= number:
                text.add(f"""sub.u32 {fuel}, {fuel}, 1;
                             setp.eq.u32 {is_spent}, {fuel}, 0;
                             @{is_spent} bra {labels[-1]};""")
            targets = [labels[each] for each in node.successors]
            if isinstance(node.choice, Condition):
                text.add(f"@{node.choice.test(text)} bra {targets[0]};\nbra {targets[1]};")
            else:
                table, index = text.label(), text.fresh("b32")
                text.add(f"""{table}: .branchtargets {", ".join(targets)};
                             and.b32 {index}, {node.choice}, 3;
                             brx.idx {index}, {table};""")
        text.add(f"{labels[-1]}:")

    def run(self, frame: Frame, threads: Threads) -> None:
        pending = [(0, self.fuel, threads)]
        while pending:
            number, fuel, threads = pending.pop()
            if number == len(self.nodes) or not threads:
                continue
            node = self.nodes[number]
            threads = frame.run(node.body, threads)
            fuel -= min(node.successors) <= number
            if isinstance(node.choice, Condition):
                sides = list(node.choice.split(frame, threads))
            else:
                sides = [[t for t in threads if frame[node.choice][t] & 3 == n] for n in range(4)]
            if fuel:
                pending += [(to, fuel, side) for to, side in zip(node.successors, sides)]

    def bodies(self) -> list[list[Statement]]:
        return [node.body for node in self.nodes]


def draw_graph(site: Site) -> Statement | None:
    if site.depth >= MOST_DEPTH - 1:
        return None
    level, count = site.any_level(), site.random.randint(3, 6)
    inner = site.inside(level, knows_members=site.knows_members and level > Level.THREAD).inside(
        level
    )

    def node(number: int) -> Node:
        is_table = site.chance(0.15)
        # The first node only enters the rest, which gives their cycles two entries.
        successors = [
            site.random.randint(1, count - (number == 0)) for _ in range(4 if is_table else 2)
        ]
        choice = operand(site, "b32", level) if is_table else condition(site, level)
        return Node(inner.draw(site.random.randint(0, 2)), choice, successors)

    return Graph([node(number) for number in range(count)], site.random.randint(2, 5))


@dataclass
class Trap(Statement):
    """Is never reached, which only the run can know."""

    seed: str
    stores_first: bool

    def emit(self, text: Text, members: str) -> None:
        word, fails, end = text.fresh("b32"), text.fresh("pred"), text.label()
        text.add(f"""and.b32 {word}, {self.seed}, %zero;
                     setp.eq.u32 {fails}, {word}, {len(text.lines) + 1};""")
        if self.stores_first:
            text.add(
                f"""@!{fails} bra {end};
                    st.volatile.global.u32 [%result], {self.seed};
                    trap;
                    {end}:"""
            )
        else:
            text.add(f"@{fails} trap;")

    def run(self, frame: Frame, threads: Threads) -> None:
        pass


@dataclass
class NullLoad(Statement):
    """Is never reached either. Only the threads that would have loaded use the word."""

    seed: str
    index: str
    cache: str

    def emit(self, text: Text, members: str) -> None:
        word, holds, address = text.fresh("b32"), text.fresh("pred"), text.fresh("b64")
        text.add(f"""and.b32 {word}, {self.seed}, %zero;
                     setp.ne.u32 {holds}, {word}, 0;
                     mad.wide.u32 {address}, {self.index}, 4, %nothing;""")
        word = text.fresh("b32")
        text.add(f"""@{holds} ld.global{self.cache}.u32 {word}, [{address}];
                     shr.u32 {word}, {word}, 1;
                     selp.b32 {word}, {word}, 0, {holds};""")
        emit_mix(text, word)

    def run(self, frame: Frame, threads: Threads) -> None:
        for thread in threads:
            mix(frame, thread, 0)


def draw_trap(site: Site) -> Statement:
    seed, index = (operand(site, "b32", site.any_level()) for _ in range(2))
    if site.chance(0.4):
        return NullLoad(seed, index, site.random.choice(["", ".nc"]))
    return Trap(seed, site.chance(0.6))


def emit_exit(text: Text) -> None:
    text.add("st.global.u32 [%result], %hash;\nmembar.gl;\nexit;")


def end_threads(frame: Frame, threads: Threads) -> None:
    frame.memory.hashes |= {thread: frame["%hash"][thread] for thread in threads}


@dataclass
class Exit(Statement):
    condition: Condition

    def emit(self, text: Text, members: str) -> None:
        stays = text.label()
        text.add(f"@!{self.condition.test(text)} bra {stays};")
        emit_exit(text)
        text.add(f"{stays}:")

    def run(self, frame: Frame, threads: Threads) -> None:
        end_threads(frame, self.condition.split(frame, threads)[0])


def draw_exit(site: Site) -> Statement | None:
    if site.shape.exits is None or not site.may_exit():
        return None
    return Exit(condition(site, site.shape.exits))
