"""Bulk copies, which move to where more lanes can help with them."""

import random
import struct

from kernel_test import KernelTest

from corpus.suite import Launch, result, scalar, source

TILE_BYTES = 32768
FRAME = f""".entry k(.param .u64 from_, .param .u64 to_, .param .u32 size_) {{
  .shared .align 128 .b8 tile[{TILE_BYTES}]; .shared .align 8 .b64 bar;
  .reg .b32 t, size, all, a, b, x; .reg .b64 from, to, d; .reg .pred p, q;
  ld.param.u64 from, [from_]; ld.param.u64 to, [to_]; ld.param.u32 size, [size_];
  mov.u32 t, %tid.x; mov.u32 a, tile; mov.u32 b, bar;
  setp.eq.u32 p, t, 0;
  mul.lo.u32 all, size, COPIES;
  @p mbarrier.init.shared.b64 [b], 1;
  @p mbarrier.arrive.expect_tx.shared.b64 _, [b], all;
  fence.proxy.async;
  bar.sync 0;
  BODY
  WAIT
  bar.sync 0;
  setp.eq.u32 p, t, 1;
  @p cp.async.bulk.global.shared::cta.bulk_group [to], [tile], all;
  cp.async.bulk.commit_group;
  cp.async.bulk.wait_group 0;
}}"""
COPY = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [a], [from], size, [b];"
WAIT = "{ again: mbarrier.try_wait.parity.shared.b64 q, [b], 0; @!q bra again; }"
NEXT = "add.u32 a, a, size; cvt.u64.u32 d, size; add.u64 from, from, d;"
OWN_PART = "mad.lo.u32 a, t, size, a; mad.wide.u32 from, t, size, from;"
# The copies that are made, and the code that makes them.
BODIES = {
    "one thread": (1, f"@p {COPY}"),
    "two in a branch": (2, f"@!p bra done; {COPY} {NEXT} {COPY} done:"),
    "several threads": (5, f"setp.lt.u32 p, t, 5; {OWN_PART} @p {COPY}"),
    "its thread waits first": (1, f"@!p bra done; {COPY} {WAIT} done:"),
    "the others wait first": (1, f"@p bra copy; {WAIT} bra done; copy: {COPY} done:"),
    "in a loop": (3, f"mov.u32 x, 3; loop: @p {COPY} {NEXT} COUNT_DOWN"),
    "in one thread's loop": (
        3,
        f"@!p bra done; mov.u32 x, 3; loop: {COPY} {NEXT} COUNT_DOWN done:",
    ),
    "in the loops of several threads": (
        15,
        f"""setp.lt.u32 p, t, 5; @!p bra done; mul.lo.u32 t, t, 3; {OWN_PART} mov.u32 t, %tid.x;
            mov.u32 x, 3; loop: {COPY} {NEXT} COUNT_DOWN done:""",
    ),
    "beside a thread that waits": (
        3,
        f"""setp.gt.u32 q, t, 1; @q bra done; @p bra copy; {WAIT} bra done;
            copy: mov.u32 x, 3; loop: {COPY} {NEXT} COUNT_DOWN done:""",
    ),
    "before a shuffle of the others": (
        1,
        f"""setp.gt.u32 q, t, 2; @q bra done; @p bra copy; shfl.sync.idx.b32 x, t, 1, 31, 6; {WAIT}
            bra done; copy: {COPY} done:""",
    ),
}
COUNT_DOWN = "sub.u32 x, x, 1; setp.ne.u32 q, x, 0; @q bra loop;"

# One thread fills two stages in turn. The warps from the second on add up a word of each.
STAGE_BYTES, TRIPS = 8192, 5
THIS_STAGE = f"""and.b32 stage, trip, 1; bfe.u32 phase, trip, 1, 1;
  mov.u32 a, tiles; mad.lo.u32 a, stage, {STAGE_BYTES}, a;
  mov.u32 f, full; mad.lo.u32 f, stage, 8, f; mov.u32 e, empty; mad.lo.u32 e, stage, 8, e;"""
RING = f""".entry k(.param .u64 from_, .param .u64 to_) .reqntid 96 {{
  .shared .align 128 .b8 tiles[{2 * STAGE_BYTES}]; .shared .align 8 .b64 full[2], empty[2];
  .reg .b32 t, trip, stage, phase, a, f, e, sum, x; .reg .b64 from, to; .reg .pred p, q;
  ld.param.u64 from, [from_]; ld.param.u64 to, [to_];
  mov.u32 t, %tid.x; mov.u32 trip, 0; mov.u32 sum, 0; setp.eq.u32 p, t, 0;
  @p mbarrier.init.shared.b64 [full], 1; @p mbarrier.init.shared.b64 [full+8], 1;
  @p mbarrier.init.shared.b64 [empty], 64; @p mbarrier.init.shared.b64 [empty+8], 64;
  fence.proxy.async; bar.sync 0;
  setp.ge.u32 q, t, 32; @q bra consume;
  @!p bra done;
produce:
  {THIS_STAGE} xor.b32 phase, phase, 1;
  {{ again: mbarrier.try_wait.parity.shared.b64 q, [e], phase; @!q bra again; }}
  mbarrier.arrive.expect_tx.shared.b64 _, [f], {STAGE_BYTES};
  cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [a], [from], {STAGE_BYTES}, [f];
  add.u64 from, from, {STAGE_BYTES};
  add.u32 trip, trip, 1; setp.lt.u32 q, trip, {TRIPS}; @q bra produce;
  bra done;
consume:
  {THIS_STAGE}
  {{ again: mbarrier.try_wait.parity.shared.b64 q, [f], phase; @!q bra again; }}
  mad.lo.u32 a, t, 128, a; ld.shared.u32 x, [a+-3972]; add.u32 sum, sum, x;
  mbarrier.arrive.shared.b64 _, [e];
  add.u32 trip, trip, 1; setp.lt.u32 q, trip, {TRIPS}; @q bra consume;
  mad.wide.u32 to, t, 4, to; st.global.u32 [to+-128], sum;
done:
}}"""


class BulkCopies(KernelTest):
    def copy(self, name, size, threads, target, flags=""):
        """Copies into shared memory and out again. Returns the instructions that it took."""
        copies, body = BODIES[name]
        size = min(size, TILE_BYTES // copies // 16 * 16)
        ptx = FRAME.replace("BODY", body).replace("WAIT", WAIT).replace("COPIES", str(copies))
        data, rest = random.Random(size).randbytes(copies * size), 16
        params = [source(data), result(len(data) + rest), scalar("I", size)]
        launch = Launch("k", 1, threads, params)
        ptx = ptx.replace("COUNT_DOWN", COUNT_DOWN)
        outcome = self.simulate(ptx, target, launch, flags=f"--verify {flags}")
        self.assertIsNone(outcome.error)
        self.assertEqual(outcome.buffers[1], data + b"\xcd" * rest)
        return outcome.counters["instructions"]

    def test_wherever_it_is_issued(self):
        for name in BODIES:
            for target, size, threads in (
                ("gfx942", 6416, 72),
                ("gfx1201", 48, 33),
                ("gfx1100", 4112, 7),
            ):
                with self.subTest(name, target=target):
                    self.copy(name, size, threads, target)

    def test_the_wave_shares_the_work(self):
        for name in "two in a branch", "its thread waits first", "in one thread's loop":
            for target in "gfx90a", "gfx1030":
                with self.subTest(name, target=target):
                    alone = self.copy(name, 10240, 32, target, "--disable=wave-copies")
                    self.assertLess(self.copy(name, 10240, 32, target), alone / 4)

    def test_a_producer_has_the_help_of_its_warp(self):
        data = random.Random(1).randbytes(TRIPS * STAGE_BYTES)
        words = struct.unpack(f"<{len(data) // 4}I", data)
        sums = [sum(words[32 * n + 31 :: STAGE_BYTES // 4]) % 2**32 for n in range(64)]
        launch = Launch("k", 1, 96, [source(data), result(256)])
        for target in "gfx942", "gfx1201":
            costs = []
            for flags in "--verify", "--disable=wave-copies":
                outcome = self.simulate(RING, target, launch, flags=flags)
                self.assertIsNone(outcome.error)
                self.assertEqual(outcome.buffers[1], struct.pack("<64I", *sums))
                costs.append(outcome.counters["global"])
            self.assertLess(costs[0], costs[1] / 16)
