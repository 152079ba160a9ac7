"""A loop whose exits leave different flags, and then something that differs for a uniform flag."""

from __future__ import annotations

from dataclasses import dataclass

from generate.random_kernels import collectives, control, counters
from generate.random_kernels.statement import Frame, Level, Site, Statement, Text, Threads
from generate.random_kernels.values import Condition, Idiom, operand, register

MOST_ROUNDS = 4


@dataclass
class Step:
    """After its body, leaves with `found` in the round that the low bits of `key` name."""

    body: list[Statement]
    key: str
    found: str


@dataclass
class Search(Statement):
    flag: str
    steps: list[Step]

    def emit(self, text: Text, members: str) -> None:
        count, leaves, head, end = text.fresh("b32"), text.fresh("pred"), text.label(), text.label()
        keys = [text.fresh("b32") for _ in self.steps]
        for key, step in zip(keys, self.steps):
            text.add(f"and.b32 {key}, {step.key}, {MOST_ROUNDS - 1};")
        text.add(f"mov.u32 {count}, 0;\n{head}:")
        for key, step in zip(keys, self.steps):
            text.emit(step.body, members)
            text.add(f"""mov.b32 {self.flag}, {step.found};
                         setp.eq.u32 {leaves}, {count}, {key};
                         @{leaves} bra {end};""")
        text.add(f"add.u32 {count}, {count}, 1;\nbra {head};\n{end}:")

    def run(self, frame: Frame, threads: Threads) -> None:
        keys = [list(frame[step.key]) for step in self.steps]
        for count in range(MOST_ROUNDS):
            for key, step in zip(keys, self.steps):
                threads, found = frame.run(step.body, threads), frame[step.found]
                for thread in threads:
                    frame[self.flag][thread] = found[thread]
                threads = [each for each in threads if key[each] % MOST_ROUNDS != count]

    def bodies(self) -> list[list[Statement]]:
        return [step.body for step in self.steps]


def _draw_loop(site: Site, flag: str) -> Statement:
    inner = site.inside(Level.THREAD, knows_members=False)

    def step(number: int) -> Step:
        found = site.random.choice([str(number), operand(site, "b32", Level.BLOCK)])
        key = operand(site, "b32", site.any_level(), 0.2)
        return Step(inner.draw(site.random.randint(0, 1)), key, found)

    return Search(flag, [step(number) for number in range(site.random.choice([2, 2, 3]))])


def _draw_user(site: Site, flag: str) -> Statement:
    pick = site.random.choice
    is_set = Condition("setp.eq.u32", [flag, pick("012")])
    choices: list[Statement] = [
        counters.Update(pick(["add.u32", "xor.b32", "max.u32"]), ".global", "0", flag),
        counters.Update("add.u32", ".global", flag, "1"),
        control.If(Level.THREAD, is_set, site.inside(Level.THREAD).body(), []),
    ]
    if site.knows_members:
        choices += [
            collectives.Shuffle("idx", flag, pick(["0", "5", "31"])),
            collectives.Vote(pick(["ballot", "all", "any"]), is_set),
            collectives.Reduce(pick([None, "add.u32"]), flag),
        ]
    if site.shape.exits is Level.THREAD and site.may_exit():
        choices.append(control.Exit(is_set))
    return pick(choices)


def draw_search(site: Site) -> Statement | None:
    if site.depth >= control.MOST_DEPTH - 1:
        return None
    flag = register(site, "b32", Level.THREAD)
    return Idiom([_draw_loop(site, flag), _draw_user(site, flag)])
