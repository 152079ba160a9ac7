"""`cp.async.bulk` by one thread, into two stages that the others read."""

from __future__ import annotations

from dataclasses import dataclass

from generate.random_kernels.control import MOST_DEPTH
from generate.random_kernels.statement import (
    WARP_SIZE,
    Frame,
    Level,
    Site,
    Statement,
    Text,
    Threads,
)
from generate.random_kernels.values import emit_mix, mix, operand

STAGES, STAGE_BYTES = 2, 1200
# Each depth of nesting has the stages, then the barriers that say "full", then those for "empty".
FULL = STAGES * STAGE_BYTES
EMPTY = FULL + 8 * STAGES
AREA_BYTES = EMPTY + 8 * STAGES
SHARED_BYTES = AREA_BYTES * (MOST_DEPTH - 1)
ROWS, ROW_BYTES = 256, 16  # where in the source a copy may start


@dataclass
class BulkCopies(Statement):
    """The leader copies in each round. If some threads are `apart`, it has a loop of its own."""

    area: int
    rounds: int
    size: int
    row: str
    leader: int
    apart: int  # the first threads, which do not read; the leader is one of them
    before_copy: list[Statement]
    after_copy: list[Statement]
    before_read: list[Statement]

    def _emit_places(self, text: Text, turn: str) -> tuple[str, str, str]:
        """The stage, the address to which FULL or EMPTY is added, and the parity."""
        area, stage, barrier, parity = (text.fresh("b32") for _ in range(4))
        text.add(f"""mov.u32 {area}, bulk+{self.area * AREA_BYTES};
                     and.b32 {parity}, {turn}, 1;
                     mad.lo.u32 {stage}, {parity}, {STAGE_BYTES}, {area};
                     mad.lo.u32 {barrier}, {parity}, 8, {area};
                     bfe.u32 {parity}, {turn}, 1, 1;""")
        return stage, barrier, parity

    @staticmethod
    def _emit_wait(text: Text, barrier: str, parity: str) -> None:
        again, is_done = text.label(), text.fresh("pred")
        text.add(f"""{again}:
                     mbarrier.try_wait.parity.shared.b64 {is_done}, [{barrier}], {parity};
                     @!{is_done} bra {again};""")

    def _emit_copy(self, text: Text, turn: str, row: str) -> None:
        stage, barrier, parity = self._emit_places(text, turn)
        word, source = text.fresh("b32"), text.fresh("b64")
        if self.apart:
            text.add(f"xor.b32 {parity}, {parity}, 1;")
            self._emit_wait(text, f"{barrier}+{EMPTY}", parity)
        text.emit(self.before_copy, "0")
        copy = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
        text.add(f"""add.u32 {word}, {row}, {turn};
                     and.b32 {word}, {word}, {ROWS - 1};
                     mad.wide.u32 {source}, {word}, {ROW_BYTES}, %global_fragments;
                     fence.proxy.async;
                     mbarrier.arrive.expect_tx.shared.b64 _, [{barrier}+{FULL}], {self.size};
                     {copy} [{stage}], [{source}], {self.size}, [{barrier}+{FULL}];""")
        text.emit(self.after_copy, "0")

    def _emit_read(self, text: Text, turn: str, members: str) -> None:
        text.emit(self.before_read, members)
        (stage, barrier, parity), word = self._emit_places(text, turn), text.fresh("b32")
        self._emit_wait(text, f"{barrier}+{FULL}", parity)
        text.add(f"""mul.lo.u32 {word}, %t, 28;
                     rem.u32 {word}, {word}, {self.size};
                     add.u32 {word}, {word}, {stage};
                     ld.shared.u32 {word}, [{word}];""")
        emit_mix(text, word)
        text.add(
            f"mbarrier.arrive.shared.b64 _, [{barrier}+{EMPTY}];"
            if self.apart
            else "barrier.sync 0;"
        )

    def emit(self, text: Text, members: str) -> None:
        turn, last, row = (text.fresh("b32") for _ in range(3))
        leads, holds = text.fresh("pred"), text.fresh("pred")
        copy, others, read, end = (text.label() for _ in range(4))
        counts = {FULL: 1, EMPTY: text.shape.threads - self.apart}
        barriers = {
            f"[bulk+{self.area * AREA_BYTES + offset + 8 * stage}]": count
            for offset, count in counts.items()
            for stage in range(STAGES)
        }

        def repeat(head: str) -> None:
            text.add(f"""add.u32 {turn}, {turn}, 1;
                         setp.lt.u32 {holds}, {turn}, {last};
                         @{holds} bra {head};""")

        text.add(f"""setp.eq.u32 {leads}, %t, {self.leader};
                     mov.b32 {row}, {self.row};
                     mov.u32 {turn}, 0;
                     add.u32 {last}, %zero, {self.rounds};""")
        for barrier, count in barriers.items():
            text.add(f"@{leads} mbarrier.init.shared.b64 {barrier}, {count};")
        text.add("fence.proxy.async;\nbarrier.sync 0;")
        if self.apart:
            text.add(f"@!{leads} bra {others};\n{copy}:")
            self._emit_copy(text, turn, row)
            repeat(copy)
            text.add(f"""bra {end};
                         {others}:
                         setp.lt.u32 {holds}, %t, {self.apart};
                         @{holds} bra {end};
                         {read}:""")
        else:
            text.add(f"{read}:\n@!{leads} bra {others};")
            self._emit_copy(text, turn, row)
            text.add(f"{others}:")
        self._emit_read(text, turn, members)
        repeat(read)
        text.add(f"{end}:\nbarrier.sync 0;")
        for barrier in barriers:
            text.add(f"@{leads} mbarrier.inval.shared.b64 {barrier};")

    def run(self, frame: Frame, threads: Threads) -> None:
        table, rows, own = frame.memory.inputs["fragments"], list(frame[self.row]), frame["%t"]
        leaders = [each for each in threads if own[each] == self.leader]
        readers = [each for each in threads if own[each] >= self.apart]
        for turn in range(self.rounds):
            frame.run([*self.before_copy, *self.after_copy], leaders)
            for thread in frame.run(self.before_read, readers):
                start = (rows[thread - own[thread] + self.leader] + turn) % ROWS * ROW_BYTES
                mix(frame, thread, table[(start + 28 * own[thread] % self.size) // 4])

    def bodies(self) -> list[list[Statement]]:
        return [self.before_copy, self.after_copy, self.before_read]


def draw_bulk_copies(site: Site) -> Statement | None:
    if (
        site.level is not Level.BLOCK
        or site.shape.exits is not None
        or site.depth >= MOST_DEPTH - 1
    ):
        return None
    pick, threads = site.random.choice, site.shape.threads
    apart = pick([each for each in (0, 0, 1, WARP_SIZE) if each < threads])
    leader = pick([0, 0, site.random.randrange(apart or threads)])
    alone = site.inside(Level.THREAD, knows_members=False)
    level = {0: Level.BLOCK, WARP_SIZE: Level.WARP}.get(apart)
    readers = alone if level is None else site.inside(level)
    return BulkCopies(
        site.depth,
        site.random.randint(1, 5),
        pick([16, 48, 512, 1024, STAGE_BYTES]),
        operand(site, "b32", site.any_level(), 0.3),
        leader,
        apart,
        *(each.draw(pick([0, 0, 1, 2])) for each in (alone, alone, readers)),
    )
