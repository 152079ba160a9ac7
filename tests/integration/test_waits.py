"""Waits that a wave gets through only in the order in which they are written."""

from scalar_kernel import THREADS, ScalarKernelTest

WORDS = ".shared .align 4 .b32 flag, total, locks[4];"
START = """.reg .pred g; st.shared.u32 [flag], 0; st.shared.u32 [total], 0;
    and.b32 b, t, 3; mov.u32 c, locks; mad.lo.u32 c, b, 4, c;
    shr.u32 a, t, 10; st.shared.u32 [c], a; bar.sync 0; setp.eq.u32 f, t, 5;"""
SIGNAL = "st.volatile.shared.u32 [flag], 7;"
WAIT = "again: ld.volatile.shared.u32 r, [flag]; setp.eq.u32 g, r, 0; @g bra again;"
LOCK = "atom.acquire.cta.shared.cas.b32 a, [flag], 0, 1; setp.ne.u32 f, a, 0;"
LOCKED = """ld.shared.u32 r, [total]; add.u32 r, r, t; st.shared.u32 [total], r;
    st.release.cta.shared.u32 [flag], 0;"""
TOTAL = "bar.sync 0; ld.shared.u32 r, [total];"


class Waits(ScalarKernelTest):
    def check_signal(self, body, signaller):
        self.check(START + body, lambda t: signaller if t == 5 else 7, WORDS)

    def check_lock(self, body):
        self.check(START + body + TOTAL, lambda _: sum(range(THREADS)), WORDS)

    def test_one_lane_signals_and_skips_the_wait(self):
        self.check_signal(f"@f {SIGNAL} mov.u32 r, 1; @f bra end; {WAIT} end:", 1)

    def test_one_lane_signals_and_exits(self):
        self.check_signal(f"@f {SIGNAL} @f exit; {WAIT}", -1)

    def test_a_flag_ends_the_loop_around_a_lock(self):
        self.check_lock(f"""mov.u32 b, 0; try: {LOCK} @f bra next; {LOCKED} mov.u32 b, 1;
            next: setp.eq.u32 g, b, 0; @g bra try;""")

    def test_the_loop_around_a_lock_has_two_entries(self):
        self.check_lock(f"""and.b32 b, t, 1; setp.eq.u32 g, b, 0; @g bra odd;
            even: {LOCK} @!f bra got; odd: {LOCK} @f bra even; got: {LOCKED}""")

    def test_the_search_of_a_pool_of_locks_is_a_wait(self):
        self.check_lock("""try: mov.u32 c, locks; mad.lo.u32 c, b, 4, c;
            atom.shared.cas.b32 a, [c], 0, 1; add.u32 b, b, 1; and.b32 b, b, 3;
            setp.ne.u32 f, a, 0; @f bra try;
            red.shared.add.u32 [total], t; atom.shared.exch.b32 a, [c], 0;""")

    def test_writers_leave_before_a_barrier_in_a_scheduled_kernel_too(self):
        body = f"""{START} @f st.shared.u32 [total], 9; @f exit; bar.sync 0;
            and.b32 a, t, 1; setp.eq.u32 g, a, 0; @g exit;
            and.b32 a, t, 2; setp.eq.u32 g, a, 0; @g bra other; barrier.sync 0; bra end;
            other: st.volatile.global.u32 [out+4], t; barrier.sync 0; @!g exit; barrier.sync 0;
            end: ld.shared.u32 r, [total];"""
        self.check(body, lambda t: 9 if t % 2 == 1 and t != 5 else -1, WORDS)
        dump = self.compile("--offload-arch=gfx1100", "--dump-after=optimize", "k.ptx", "-o", "k.o")
        self.assertIn("sweep", dump.stderr)
        self.assertIn("ptx-pins-branch", dump.stderr)

    def test_writers_leave_before_a_warp_barrier(self):
        start = """mov.u32 c, slots; mad.lo.u32 c, t, 4, c; add.u32 b, t, 100;
            and.b32 a, t, 1; setp.eq.u32 f, a, 0;"""
        leave = "st.shared.u32 [c], b; membar.cta; exit;"
        stay = "bar.warp.sync -1; ld.shared.u32 r, [c+4]; bra end;"
        for sides in (f"@f bra B; {leave} B: {stay}", f"@!f bra B; {stay} B: {leave}"):
            module = ".shared .align 4 .b32 slots[64];"
            self.check(f"{start} {sides} end:", lambda t: -1 if t % 2 else t + 101, module)

    def test_writers_exit_before_or_after_other_collectives(self):
        start = """mov.u32 c, slots; mad.lo.u32 c, t, 4, c; add.u32 b, t, 100;
            st.shared.u32 [c], 0; bar.sync 0; and.b32 a, t, 1; setp.eq.u32 f, a, 0;"""
        write = "st.shared.u32 [c], b; membar.cta;"
        stay = "bar.warp.sync -1; ld.shared.u32 r, [c+4]; bra join;"
        rest = """join: ld.volatile.global.u32 a, [out]; and.b32 a, a, t; and.b32 a, a, 1;
            setp.ne.u32 f, a, 0; @f exit; shfl.sync.bfly.b32 r, r, 0, 31, -1;"""
        for leave in (
            f"{write} bra join;",
            f"shfl.sync.bfly.b32 b, b, 0, 31, 0xaaaaaaaa; {write} exit;",
        ):
            for sides in (f"@f bra B; {leave} B: {stay}", f"@!f bra B; {stay} B: {leave}"):
                module = ".shared .align 4 .b32 slots[64];"
                self.check(f"{start} {sides} {rest}", lambda t: -1 if t % 2 else t + 101, module)
