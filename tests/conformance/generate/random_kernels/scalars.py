"""Work for the scalar unit: masks, bit tests, carries and indices, with few registers free."""

from __future__ import annotations

from dataclasses import dataclass

from generate.random_kernels.calls import Call
from generate.random_kernels.collectives import mask_of
from generate.random_kernels.control import MOST_DEPTH
from generate.random_kernels.statement import WORD, Frame, Level, Site, Statement, Text, Threads
from generate.random_kernels.values import (
    COORDINATES,
    COUNTS,
    RELATIONS,
    Assign,
    Condition,
    Crowd,
    Idiom,
    Observe,
    Operation,
    condition,
    emit_mix,
    mix,
    operand,
    register,
    register_name,
)

SLOTS = 33  # one more than an array in registers can have


def _names(level: Level) -> list[str]:
    return [register_name(level, "b32", number) for number in range(COUNTS["b32"])]


def _fill(site: Site) -> list[Statement]:
    """A callee's other uniform values come through vector registers."""
    factors = [str(site.random.getrandbits(32)) for _ in range(2 * COUNTS["b32"])]
    source = site.random.choice(COORDINATES[Level.BLOCK])
    return [
        Assign(name, "b32", Operation("mad.lo.u32", [source, factors.pop(), factors.pop()]))
        for name in _names(Level.BLOCK)
        if site.chance(0.5)
    ]


def draw_masks(site: Site) -> Statement | None:
    """A few bitwise operations and comparisons that share their operands."""
    if site.level is not Level.BLOCK:
        return None
    pick, names, body = site.random.choice, _names(Level.BLOCK), _fill(site)
    bit = 1 << site.random.randrange(32)
    constants = [str(bit), str(bit), str(site.random.getrandbits(32))]
    usual = pick(["and.b32", "and.b32", "or.b32"])
    for _ in range(site.random.randint(2, 7)):
        result = pick(names)
        opcode = pick([usual, usual, usual, "xor.b32", "add.u32", "sub.u32", "min.u32"])
        sources = [pick(names), pick(pick([names, constants]))]
        body.append(Assign(result, "b32", Operation(opcode, sources)))
        for _ in range(pick([0, 0, 1, 2, 3])):
            holds, chosen = register(site, "pred", Level.BLOCK), register(site, "b32", Level.THREAD)
            relation = f"setp.{pick(['eq', 'ne', *RELATIONS])}.{pick('su')}32"
            body += [
                Assign(holds, "pred", Condition(relation, [result, pick(["0", "0", str(bit)])])),
                Assign(chosen, "b32", Operation("selp.b32", [pick([*names, "%t"]), "7", holds])),
                Observe(chosen, "b32"),
            ]
        body += [Observe(result, "b32")] * site.chance(0.5)
    return Idiom(body)


@dataclass
class Carries(Statement):
    """Adds or subtracts numbers of several words, the lowest first."""

    opcode: str
    pairs: list[tuple[str, str]]

    def emit(self, text: Text, members: str) -> None:
        words = [text.fresh("b32") for _ in self.pairs]
        for number, (word, (a, b)) in enumerate(zip(words, self.pairs)):
            text.add(f"{self.opcode}{'c' * (number > 0)}.cc.u32 {word}, {a}, {b};")
        for word in words:
            emit_mix(text, word)

    def run(self, frame: Frame, threads: Threads) -> None:
        sign = 1 if self.opcode == "add" else -1
        for thread in threads:
            carry = 0
            for a, b in self.pairs:
                carry, word = divmod(frame[a][thread] + sign * frame[b][thread] + carry, WORD)
                mix(frame, thread, word)


def draw_carries(site: Site) -> Statement:
    def word(constants: float) -> str:
        return operand(
            site, "b32", site.random.choice([Level.BLOCK] * 4 + [Level.THREAD]), constants
        )

    pairs = [(word(0), word(0.4)) for _ in range(site.random.randint(2, 4))]
    return Carries(site.random.choice(["add", "sub"]), pairs)


@dataclass
class Slots(Statement):
    """Stores a word at each index of a fresh local array, and then reads them in turn."""

    stores: list[tuple[str, str]]

    def emit(self, text: Text, members: str) -> None:
        array, word, places = f"slots_{text.label()}", text.fresh("b32"), []
        text.add(f"{{ .local .align 4 .b32 {array}[{SLOTS}];")
        for index, value in self.stores:
            places.append(place := text.fresh("b32"))
            text.add(f"""mov.u32 {place}, {array};
                         and.b32 {word}, {index}, 31;
                         mad.lo.u32 {place}, {word}, 4, {place};
                         st.local.u32 [{place}], {value};""")
        for place in places:
            text.add(f"ld.local.u32 {word}, [{place}];")
            emit_mix(text, word)
        text.add("}")

    def run(self, frame: Frame, threads: Threads) -> None:
        for thread in threads:
            stores = [(frame[at][thread] % 32, frame[value][thread]) for at, value in self.stores]
            for index, _ in stores:
                mix(frame, thread, dict(stores)[index])


def _slots(site: Site) -> Statement:
    stores = [
        (operand(site, "b32", Level.BLOCK), operand(site, "b32", site.any_level()))
        for _ in range(site.random.randint(1, 5))
    ]
    return Idiom([*_fill(site) * (site.level is Level.BLOCK), Slots(stores)])


def draw_slots(site: Site) -> Statement | None:
    return _slots(site) if site.has_large_frames else None


@dataclass
class Rotation(Statement):
    """Each register gets the next one's value; the last gets the first one's, through a call."""

    names: list[str]

    def emit(self, text: Text, members: str) -> None:
        name, word = f"{text.name}_{text.label()}", text.fresh("b32")
        # Its recursion, which ends at once, keeps it from being inlined.
        text.callees.append(f""".func (.reg .b32 %r) {name}(.reg .b32 %x, .reg .b32 %again) {{
    .reg .pred %ends; setp.eq.u32 %ends, %again, 0; mad.lo.u32 %r, %x, %x, 3; @%ends bra END;
    call (%r), {name}, (%r, 0); add.u32 %r, %r, 1;
END: ret;
}}""")
        text.add(f"call ({word}), {name}, ({self.names[0]}, %zero);")
        for result, source in zip(self.names, [*self.names[1:], word]):
            text.add(f"mov.b32 {result}, {source};")

    def run(self, frame: Frame, threads: Threads) -> None:
        for thread in threads:
            first, *others = (frame[name][thread] for name in self.names)
            for name, value in zip(self.names, [*others, (first**2 + 3) % WORD]):
                frame[name][thread] = value


def draw_rotation(site: Site) -> Statement | None:
    if site.has_large_frames:
        return None
    return Rotation(site.random.sample(_names(Level.THREAD), site.random.choice([2, 3])))


@dataclass
class Ballot(Statement):
    """Leaves in a register the lanes that come here, or those of them for which `holds` does."""

    result: str
    holds: Condition | None

    def emit(self, text: Text, members: str) -> None:
        predicate = self.holds.test(text) if self.holds else "1"
        text.add(f"vote.sync.ballot.b32 {self.result}, {predicate}, {members};")

    def run(self, frame: Frame, threads: Threads) -> None:
        for warp in frame.groups(threads, Level.WARP):
            voters = self.holds.split(frame, warp)[0] if self.holds else warp
            lanes = mask_of(frame, voters)
            for thread in warp:
                frame[self.result][thread] = lanes


def draw_ballot(site: Site) -> Statement | None:
    """In a loop, it observes the ballot of the round before."""
    if not site.knows_members or site.holds_lock or not site.shape.has_whole_warps:
        return None
    result = register(site, "b32", Level.WARP if site.level >= Level.WARP else Level.THREAD)
    holds = condition(site, site.any_level()) if site.chance(0.4) else None
    return Idiom([Observe(result, "b32"), Ballot(result, holds)])


def _crowd(site: Site, body: list[Statement]) -> Statement:
    return Crowd(site.random.choice(COORDINATES[Level.BLOCK]), site.random.randint(70, 130), body)


def draw_scalar_crowd(site: Site) -> Statement | None:
    if site.depth or not site.has_large_frames:
        return None
    return _crowd(site, site.inside(Level.BLOCK).draw(site.random.randint(2, 5)))


def draw_crowded_call(site: Site) -> Statement | None:
    """A function that stays one, with so little else that two frames fit NVIDIA's stack."""
    if site.has_large_frames or site.is_in_callee or site.depth >= MOST_DEPTH:
        return None
    inner = site.inside(Level.BLOCK, drawers=[(draw_masks, 1), (draw_carries, 1)])
    body = [*inner.body(), _slots(inner), *inner.body()]
    return Call([[_crowd(site, body)]], None, 1, "%t", None, False, False)
