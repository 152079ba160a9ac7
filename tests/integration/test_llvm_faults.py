"""The smallest kernels that LLVM 22 gets wrong without backend/llvm_faults.

Each remedy has a test of its name, which shows that its case passes, and fails without it.
"""

import re
import struct
import subprocess
import sys

from scalar_kernel import KERNEL, ScalarKernelTest, words
from support import COMPILER, CONFORMANCE, ROOT, SIMULATOR, SIX_TARGETS, SUITES, command_line

# isort: split
from generate.random_programs import write_batch

WORD = 2**32


def signed(value, bits):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def mixed(t):
    """What MIX leaves in c."""
    return (t + 1) * 0x9E3779B9 % WORD


def single(value):
    return int.from_bytes(struct.pack("<f", value), "little")


MIX = "mad.lo.u32 c, t, 0x9e3779b9, 0x9e3779b9;"
NAN = "ld.global.u32 a, [out];"
ONES = "ld.global.u32 a, [out];"
# Leaves the thread's number in a and h, unknown to the compiler.
HIDDEN = "ld.global.u32 a, [out]; and.b32 a, a, t; .reg .b16 h, k; cvt.u16.u32 h, a;"
SHARED = ".shared .align 4 .b32 s[64];"
CALL = "call (r), g, (t);"
GLOBALS = ".global .align 4 .u32 flag; .global .align 4 .u32 data[16];"


def called(body):
    """The function g, from i to o. A recursion that never happens keeps it from being inlined."""
    return f""".global .u32 sink; .func (.reg .b32 o) g(.reg .b32 i) {{
        .reg .pred p; .reg .b32 j, w; setp.ne.u32 p, i, 0x7fffff01; @p bra GO;
        shr.u32 j, i, 1; call (j), g, (j); st.global.u32 [sink], j; GO: {body} ret; }}"""


class RemedyTest(ScalarKernelTest):
    @property
    def without(self):
        """The flag that turns off the remedy which the running test is named for."""
        return "--without-remedy=" + self._testMethodName.removeprefix("test_").replace("_", "-")

    def write(self, body, module=""):
        (self.folder / "k.ptx").write_text(KERNEL.format(module=module, body=body))

    def assembly(self, target, *flags):
        flags = [f"--offload-arch={target}", "--emit=asm", *flags]
        return self.run_tool(COMPILER, *flags, "k.ptx", "-o", "-").stdout

    def check_needed(self, target, body, expected, module="", level="-O3"):
        """As check; without the remedy, that target's code is refused or gives other results."""
        self.check(body, expected, module)
        command = [COMPILER, "--verify", self.without, level, f"--offload-arch={target}", "k.ptx"]
        command += ["--reproducer-dir=.", "-o", "k.hsaco"]
        status = subprocess.run(command, cwd=self.folder, capture_output=True, check=False)
        self.assertIn(status.returncode, (0, 1))
        if status.returncode == 0:
            self.assertNotEqual(self.simulate(target), words(expected))

    def check_hangs(self, body, expected):
        """As check; without the remedy, the compiler never ends."""
        self.check(body, expected)
        flags = [self.without, "--time-limit=1", "--reproducer-dir=.", "--offload-arch=gfx942"]
        self.assertIn(
            "--time-limit", self.compile(*flags, "k.ptx", "-o", "k.hsaco", status=1).stderr
        )

    def check_suite_needs(self, target, suite, match="", flag="-O3"):
        """A recorded case passes, and fails without the remedy."""
        for flags, status in (([], 0), ([self.without, "--reproducer-dir=."], 1)):
            compiler = [
                COMPILER,
                "--verify",
                *flags,
                *flag.split(),
                "--offload-arch={arch}",
                "{ptx}",
            ]
            compiler += [f"--kernel={match}"] if match.startswith("program_") else []
            self.run_tool(
                sys.executable,
                CONFORMANCE / "check.py",
                SUITES / suite,
                f"--arch={target}",
                f"--match={match}",
                f"--compiler={command_line(*compiler, '-o', '{output}')}",
                f"--executor={command_line(SIMULATOR, '--arch', '{arch}')}",
                status=status,
            )

    def check_rule(self, targets, complaint, body, module="", level="-O3"):
        """--verify accepts the code, and without the remedy refuses it for each target."""
        self.write(body, module)
        self.compile(level, f"--offload-arch={','.join(targets)}", "k.ptx", "-o", "k.hsaco")
        for target in targets:
            with self.subTest(target=target):
                flags = [self.without, level, f"--offload-arch={target}", "k.ptx", "-o", "k.hsaco"]
                self.assertIn(complaint, self.compile(*flags, status=1).stderr)


class Table(RemedyTest):
    def test_each_remedy_has_a_test_and_a_row_in_the_manual(self):
        message = self.compile("--without-remedy=?", status=2).stderr
        remedies = set(re.findall(r"[\w-]+", message.split("one of ")[1].split(", not")[0]))
        manual = (ROOT / "docs/llvm-faults.md").read_text()
        self.assertEqual(set(re.findall(r"^\| `([\w-]+)` \|", manual, re.MULTILINE)), remedies)
        tests = {name for each in RemedyTest.__subclasses__() for name in vars(each)}
        self.assertLessEqual({"test_" + name.replace("-", "_") for name in remedies}, tests)

    def test_checks_do_not_change_the_code(self):
        targets = "--offload-arch=gfx942,gfx1100,gfx1201"
        spilling = ["-maxrregcount=72", SUITES / "miscompiled/spare_halves.ptx"]
        for arguments in ([SUITES / "programs/reduce.ptx"], spilling):
            self.compile(targets, *arguments, "-o", "checked")
            self.run_tool(COMPILER, targets, *arguments, "-o", "plain")
            self.assertEqual(*((self.folder / name).read_bytes() for name in ("checked", "plain")))


class Ordering(RemedyTest):
    SLOT = "mov.u32 a, s; mad.lo.u32 a, t, 4, a; mov.u32 r, t; mov.u32 c, %nctaid.y;"
    REPEAT = "sub.u32 c, c, 1; setp.ne.u32 f, c, 0; @f bra LOOP;"

    def test_fence_waits(self):
        at_head = f"""{self.SLOT} LOOP: bar.sync 0;
                      xor.b32 b, a, 128; ld.shared.u32 r, [b]; bar.sync 0; st.shared.u32 [a], r;
                      {self.REPEAT}"""
        self.check_rule([*SIX_TARGETS, "gfx1250"], "may be pending", at_head, SHARED)
        in_global = f"""{self.SLOT} LOOP: membar.gl; st.global.u32 [out+4], c; {self.REPEAT}"""
        self.check_rule(["gfx1030", "gfx1100", "gfx1201"], "a store may be", in_global, SHARED)

    def test_write_back_wait(self):
        body = "mov.u32 r, 0; st.release.sys.global.u32 [out+4], t;"
        self.check_rule(["gfx90a", "gfx942", "gfx950"], "a write-back may be pending", body)

    def test_scalar_loads(self):
        body = "atom.global.add.u32 a, [flag], t; membar.gl; ld.global.u32 r, [data];"
        self.check_rule(SIX_TARGETS, "the scalar cache may be stale", body, GLOBALS)

        def reads_scalar(body, *flags):
            self.write(body, GLOBALS)
            text = self.assembly("gfx942", "--independent-progress=off", *flags)
            return bool(re.search(r"s_load_dword s\d+,", text))

        load = "bar.sync 0; ld.global.u32 r, [data];"
        store = "st.global.u32 [data], t; bar.sync 0; mov.u32 r, 1;"
        either = [
            f"setp.ge.u32 f, t, 64; @f bra OTHER; {one} bra JOIN; OTHER: {other} JOIN:"
            for one, other in ((load, store), (store, load))
        ]
        self.assertTrue(any(reads_scalar(body, self.without) for body in either))
        self.assertFalse(any(map(reads_scalar, either)))
        self.assertTrue(reads_scalar(load), "nothing is handed over at this barrier")

    def test_swapped_buffers(self):
        module = ".global .u32 even = 1; .global .u32 odd = 100; .global .u32 n[3] = {4, 77, 1};"
        body = """.reg .b32 rounds; mov.u32 r, 0; setp.ne.u32 f, t, 0; @f bra END;
            ld.global.u32 rounds, [n]; mov.u32 c, 0;
            LOOP: and.b32 a, c, 1; setp.eq.u32 f, a, 0; @f bra EVEN;
            ld.global.u32 b, [n+4]; div.u32 b, c, b; mov.u64 x, odd; mov.u64 y, even; bra MOVE;
            EVEN: ld.global.u32 b, [n+8]; rem.u32 b, c, b; mov.u64 x, even; mov.u64 y, odd;
            MOVE: ld.global.u32 a, [x]; add.u32 r, r, a; add.u32 a, a, b; add.u32 a, a, 1;
            st.global.u32 [y], a; add.u32 c, c, 1; setp.lt.u32 f, c, rounds; @f bra LOOP; END:"""
        self.check_needed("gfx942", body, lambda t: 0 if t else 1 + 2 + 3 + 4, module)

    def test_half_load(self):
        body = """.reg .b16 h, k; ld.global.b16 h, [out+8]; st.global.u16 [out+8], 0;
                  cvt.rn.f16.u32 k, t; mov.b32 a, {k, h}; add.rn.f16x2 a, a, a;
                  st.global.u32 [out+16], a; add.u16 h, h, 3; cvt.u32.u16 r, h;"""
        self.check(body, lambda t: 2)
        for flags, loads in (([], 1), ([self.without], 2)):
            text = self.assembly("gfx1030", "--no-variants", *flags)
            self.assertEqual(text.count("global_load_"), loads)

    def test_scalar_load_wait(self):
        body = "ld.global.u32 r, [data]; bar.sync 0; atom.global.exch.b32 a, [data], t;"
        body += "add.u32 r, r, a;"
        self.check_rule(["gfx1201"], "a scalar load may be pending", body, GLOBALS)

    def check_scalar_load_ends_before(self, later, targets, body, level):
        """The simulator finishes a scalar load at once, so we read the assembly."""
        self.write(f"ld.param.u64 x, [p]; {body} add.u32 r, a, b;")
        for target in targets:
            for flags, waits in (([], True), ([self.without], False)):
                text = self.assembly(target, level, *flags)
                between = re.search(rf"s_load_\w+ .*, 0x8\n((?:.*\n)*?)\s*{later}", text)[1]
                self.assertEqual(bool(re.search(r"lgkmcnt\(0\)|kmcnt 0x0", between)), waits, target)

    def test_overwritten_load(self):
        body = (
            "ld.global.u32 a, [x+8]; ld.global.u32 b, [x+12]; st.global.u32 [x+12], 7; bar.sync 0;"
        )
        self.check_scalar_load_ends_before("global_store", SIX_TARGETS, body, "-O3")

    def test_joined_invariant(self):
        body = "ld.global.nc.u32 a, [x+8]; ld.global.u32 b, [x+12]; bar.sync 0;"
        body += "st.global.u32 [x+12], 7;"
        self.check_scalar_load_ends_before("s_barrier", ["gfx1201"], body, "-O1")


class Hazards(RemedyTest):
    def test_dual_issue(self):
        loads = "".join(
            f"ld.global.v4.f32 {{{', '.join(f'v{n + i}' for i in range(4))}}}, [out+{4 * n}];"
            for n in (0, 4, 8)
        )
        steps = "".join(
            f"{'add' if n % 2 else 'mul'}.rn.f32 v{n % 12}, v{5 * n % 12}, v{(7 * n + 3) % 11};"
            for n in range(48)
        )
        stores = "".join(f"st.volatile.global.f32 [out+4], v{n};" for n in range(12))
        body = f".reg .f32 v<12>; {loads} {steps} {stores} mov.u32 r, 0;"
        self.check_rule(["gfx1100", "gfx1151"], "same parity", body)
        self.assertIn("v_dual_", self.assembly("gfx1100"))

    def test_assembly_waits(self):
        rounded = "add.rp.f32 r, b, a;"
        body = f"{ONES} ex2.approx.ftz.f32 b, a; {rounded}"
        self.check_rule(["gfx1100", "gfx1250"], "transcendental is read too soon", body)
        body = f"{ONES} dp4a.u32.u32 b, a, t, t; {rounded}"
        self.check_rule(["gfx90a", "gfx942"], "dot product is read too soon", body)
        body = """.reg .b64 q; cvt.u64.u32 x, t; alloca.u64 q, x, 8; st.volatile.local.u32 [q], t;
                  cvta.local.u64 y, q; st.global.u64 [out+8], y; mov.u32 r, 0;"""
        self.check_rule(["gfx1201"], "assembly that writes an SGPR", body)

    def test_merged_vcc(self):
        self.check_suite_needs(
            "gfx1201", "miscompiled/merged_vcc.ptx", flag="-O1 --wavefront-size=64"
        )

    def test_upper_vcc(self):
        self.check_suite_needs("gfx1201", "miscompiled/upper_vcc.ptx", flag="-O1 --lds-limit=64")

    def test_mfma_waits(self):
        body = """mov.b32 a, 0x3c003c00; ld.global.u32 b, [out]; and.b32 a, a, b;
                  .reg .f32 d<4>; and.b32 d0, b, 0; mov.f32 d1, d0; mov.f32 d2, d0; mov.f32 d3, d0;
                  MMA.m16n8k16.row.col.f32.f16.f16.f32 SUMS, {a, a, a, a}, {a, a}, SUMS;
                  MMA.m16n8k16.row.col.f32.f16.f16.f32 SUMS, {a, a, a, a}, {a, a}, SUMS;
                  MMA.m16n8k8.row.col.f32.bf16.bf16.f32 SUMS, {c, c}, {c}, SUMS;
                  cvt.rzi.u32.f32 r, d3;"""
        ones = "ld.global.u32 c, [out+4]; and.b32 c, c, 0x3f803f80;"
        body = body.replace("MMA", "mma.sync.aligned").replace("SUMS", "{d0, d1, d2, d3}")
        self.check_needed("gfx90a", ones + body, lambda t: 40)

    def test_hazard_paths(self):
        # Another remedy would move this case's registers apart.
        flags = "-O0 --without-remedy=live-parts"
        self.check_suite_needs("gfx90a", "matrix/accumulators.ptx", "loop_from_zero f32.f16", flags)

    def test_shift_amount(self):
        shifts = "".join(f"ld.global.u32 a, [out+{4 * n}]; shl.b64 x, x, a;" for n in range(8))
        body = f"ld.global.u64 x, [out+32]; {shifts} st.global.u64 [out+8], x; mov.u32 r, 0;"
        self.check_rule(["gfx942"], "last VGPR", body)
        amounts = re.findall(r"v_lshlrev_b64 v\[\d+:\d+\], v(\d+),", self.assembly("gfx942"))
        self.assertEqual([int(amount) % 2 for amount in amounts], [0] * 8)

    def test_crossed_pairs(self):
        body = """.reg .f32 u, v; .reg .b64 z; cvt.rn.f32.u32 u, t;
            st.global.v2.f32 [out+8], {u, 0f40400000}; ld.volatile.global.b64 x, [out+8];
            mov.b64 {u, v}, x; mov.b64 y, {v, v}; mov.b64 z, {v, u}; fma.rn.f32x2 x, x, y, z;
            mov.b64 {u, v}, x; cvt.rni.u32.f32 a, u; cvt.rni.u32.f32 b, v;
            mad.lo.u32 r, a, 256, b;"""
        self.check(body, lambda t: 256 * (3 * t + 3) + 9 + t)
        self.assertRegex(self.assembly("gfx950"), r"v_pk_fma_f32 (?!.*op_sel:)")
        self.assertRegex(self.assembly("gfx950", self.without), r"v_pk_fma_f32 .*op_sel:")

    def test_replayed_loads(self):
        body = """ld.param.u64 x, [p]; ld.global.nc.u64 x, [x];
                  ld.global.nc.v2.u32 {a, b}, [x+64]; mul.lo.u32 a, a, a; ld.global.nc.u32 r, [x];
                  ld.global.nc.u32 c, [x+60]; setp.eq.u32 f, r, 0; @f exit; add.u32 r, a, c;"""
        self.check_rule(["gfx942"], "address overwritten", body, level="-O1")

    def test_first_access(self):
        self.write("ld.global.u32 a, [out]; ld.global.u32 b, [out+512]; add.u32 r, a, b;")
        alone = r"^k:.*\n(?:[^\t].*\n)*\tglobal_wb\n\tv_nop\n"
        self.assertRegex(self.assembly("gfx1250"), re.compile(alone, re.MULTILINE))
        self.assertNotIn("global_wb", self.assembly("gfx1250", self.without))


class LaunchBounds(RemedyTest):
    def test_masked_thread_id(self):
        self.check_suite_needs("gfx942", "miscompiled/masked_thread_number.ptx")

    def test_lane_id(self):
        self.check_suite_needs("gfx942", "miscompiled/mma_in_one_warp.ptx")


class ControlFlow(RemedyTest):
    def test_one_latch(self):
        body = """.reg .pred g; mov.u32 r, 0; mov.u32 c, t; setp.eq.u32 g, t, 5;
                  HEAD: add.u32 c, c, 1; and.b32 a, c, 3; setp.eq.u32 f, a, 0; @f bra REST;
                  st.volatile.global.u32 [out+4], c; not.pred g, g; bra HEAD;
                  REST: selp.u32 a, 1, 2, g; mad.lo.u32 r, r, 3, a;
                  st.volatile.global.u32 [out+8], c; setp.lt.u32 g, c, 30;
                  setp.lt.u32 f, c, 40; @f bra HEAD;"""

        def expected(t):
            r, c, g = 0, t, t == 5
            while True:
                c += 1
                if c % 4:
                    g = not g
                    continue
                r, g = 3 * r + (1 if g else 2), c < 30
                if c >= 40:
                    return r

        self.check_needed("gfx942", body, expected, level="-O0")

    def test_exit_phis(self):
        body = """mov.u32 c, 0; mov.u32 r, t;
                  LOOP: add.u32 c, c, 3; mov.b64 x, {c, r}; mov.b64 {r, a}, x;
                  setp.lt.u32 f, c, t; @f bra LOOP; xor.b32 r, r, t;"""
        self.check_needed("gfx942", body, lambda t: max(3, (t + 2) // 3 * 3) ^ t, level="-O0")

    def test_no_hoisting(self):
        self.check_suite_needs("gfx942", write_batch(16, self.folder).ptx, "program_16_9")

    def test_reducible(self):
        suite = "miscompiled/two_entry_loop.ptx"
        self.check_suite_needs("gfx942", suite, flag="--independent-progress=off")

    # Threads 0 to 15 find their number, and get 7. The others get 3.
    SEARCH = """mov.u32 c, 0; mov.u32 b, %ntid.x; shr.u32 b, b, 2;
                LOOP: mov.u32 r, 3; setp.eq.u32 f, c, b; @f bra DONE; ld.global.u32 a, [out+4];
                and.b32 a, a, t; mov.u32 r, 7; setp.eq.u32 f, a, c; @f bra DONE;
                st.global.u32 [out+8], c; add.u32 c, c, 1; bra LOOP; DONE:"""

    def test_exit_joins(self):
        total = f"""st.shared.u32 [s], 0; bar.sync 0; {self.SEARCH}
                    red.shared.add.u32 [s], r; bar.sync 0; ld.shared.u32 r, [s];"""
        self.check_needed("gfx942", total, lambda t: 16 * 7 + 48 * 3, SHARED)
        broadcast = f"{self.SEARCH} shfl.sync.idx.b32 r, r, 20, 31, -1;"
        self.check_needed("gfx1100", broadcast, lambda t: 3)

    def test_pointer_phi(self):
        body = """.local .align 8 .u32 own[2]; setp.lt.u32 f, t, 7; @f bra FEW;
                  st.local.u32 [own], t; cvta.local.u64 x, own; bra LOAD;
                  FEW: st.global.u32 [out+4], t; cvta.param.u64 x, p;
                  LOAD: ld.u32 r, [x]; selp.u32 r, t, r, f;"""
        self.check_needed("gfx942", body, lambda t: t)

    def test_vector_phi(self):
        body = """.reg .b16 h, k; ld.global.u32 b, [out]; add.s16x2 b, b, t; mov.u32 c, 0;
            and.b32 a, t, 3; mov.u32 r, a; WAYS: .branchtargets LOOP, LOOP, ONE, OTHER;
            brx.idx a, WAYS;
            ONE: st.global.u32 [out+8], t; bra END; OTHER: st.global.u32 [out+12], t; bra END;
            LOOP: mov.b32 {h, k}, b; st.volatile.global.u16 [out+16], h; add.s16x2 b, b, 0x10001;
            add.u32 c, c, 1; setp.lt.u32 f, c, t; @f bra LOOP; END:"""
        self.check_needed("gfx942", body, lambda t: t % 4)

    def test_phi_masks(self):
        body = """.reg .pred g; mov.u32 c, 0; mov.u32 b, %ctaid.x;
            LOOP: add.u32 c, c, 1; setp.eq.u32 f, b, 0; ld.volatile.global.u32 a, [out];
            and.b32 a, a, t; setp.lt.u32 g, a, 9; @f bra JOIN;
            ld.volatile.global.u32 a, [out+4]; setp.lt.u32 g, a, 5;
            JOIN: setp.lt.u32 f, c, t; @f bra LOOP; selp.u32 r, 1, 2, g;"""
        self.check_needed("gfx1100", body, lambda t: 1 if t < 9 else 2, level="-O0")

    def test_carried_predicate(self):
        body = """.reg .pred g, h; mov.pred g, 0; mov.u32 r, t; mov.u32 a, %ntid.x;
                  LOOP: @!g sub.u32 r, r, 1; mov.pred h, 1; @g mov.pred h, 0; mov.pred g, h;
                  sub.u32 a, a, 16; setp.ne.u32 f, a, 0; @f bra LOOP;"""
        self.check_hangs(body, lambda t: t - 2)

    def test_phi_kills(self):
        self.check_suite_needs("gfx1030", "miscompiled/phi_kills.ptx", flag="-O0")

    def test_loop_masks(self):
        self.check_suite_needs("gfx90a", "miscompiled/loop_masks.ptx", flag="--lds-limit=64")

    def test_carried_mask(self):
        body = """mov.u32 c, %ntid.x; mov.u32 b, 5; mov.u32 r, t; LOOP: add.u32 r, r, b;
                  activemask.b32 b; sub.u32 c, c, 32; setp.ne.u32 f, c, 0; @f bra LOOP;"""
        self.check_needed("gfx1100", body, lambda t: t + 4)
        body = """and.b32 c, t, 3; activemask.b32 b; mov.u32 r, 0; LOOP: mad.lo.u32 r, r, 3, b;
                  activemask.b32 b; setp.ne.u32 f, c, 0; sub.u32 c, c, 1; @f bra LOOP;"""
        # Each round adds the lanes of the round before.
        masks = [0xFFFFFFFF, 0xFFFFFFFF, 0xEEEEEEEE, 0xCCCCCCCC]
        self.check_needed(
            "gfx942", body, lambda t: sum(masks[n] * 3 ** (t % 4 - n) for n in range(t % 4 + 1))
        )

    def test_vote_branch(self):
        body = f""".reg .pred g; mov.u32 r, 5; st.global.u32 [out+4], r;
                   and.b32 a, t, 16; setp.ne.u32 f, a, 0; @f exit;
                   {HIDDEN} setp.lt.u32 f, a, 100; mov.u32 c, %ctaid.x; setp.eq.u32 g, c, 0;
                   xor.pred f, f, g; vote.sync.any.pred f, f, -1; @!f bra END;
                   st.volatile.global.u32 [out+4], t; mov.u32 r, 7; END:"""
        self.check_needed("gfx1100", body, lambda t: -1 if t & 16 else 5)

    def test_live_scc(self):
        self.check_suite_needs("gfx942", "miscompiled/uniform_select.ptx")

    def test_inner_joins(self):
        self.check_suite_needs("gfx942", "miscompiled/inner_joins.ptx", flag="-maxrregcount=48")

    def test_join_prologues(self):
        source = ROOT / "tests/integration/inputs/crowded_join.ptx"
        flags = ["--offload-arch=gfx1100", "-maxrregcount=44", source, "-o", "k.hsaco"]
        self.compile(*flags)
        self.assertIn("not yet rejoined", self.compile(self.without, *flags, status=1).stderr)

    def test_a_copy_of_all_lanes_may_precede_a_join(self):
        source = ROOT / "tests/integration/inputs/whole_wave_copy.ptx"
        self.compile("--offload-arch=gfx1030", "-O0", "-maxrregcount=72", source, "-o", "k.hsaco")

    def test_skipped_loads(self):
        start = """mov.u32 c, %nctaid.y; sub.u32 c, c, 1; cvt.u64.u32 x, c; mov.u32 a, s;
                   mad.lo.u32 a, t, 4, a; st.shared.u32 [a], t;"""
        loads = "".join(
            f"""xor.b32 b, t, {n}; setp.lt.u32 f, b, c; @!f bra skip{n};
                ld.global.nc.u32 b, [x+{64 * n}]; st.shared.u32 [a], b; skip{n}:"""
            for n in range(2)
        )
        body = start + loads + "bar.sync 0; ld.shared.u32 r, [a];"
        self.check_needed("gfx942", body, lambda t: t, SHARED)

    def test_long_branch(self):
        # The open branches fill the scalar registers below the return address.
        store = "st.volatile.global.u32 [at], v;"
        opened = "".join(
            f"{store} ld.volatile.global.u32 w, [at]; setp.eq.u32 f, w, {n}; @f bra OUT{n};"
            for n in range(14)
        )
        closed = "".join(f"OUT{n}: {store}" for n in reversed(range(14)))
        module = f""".func (.reg .b32 v) far(.reg .b32 w, .reg .b64 to) {{
                       .reg .b64 at; .reg .pred f; cvta.to.global.u64 at, to; mov.u32 v, w; {opened}
                       setp.lt.u32 f, v, 1000; @f bra SKIP; {store * 17000} SKIP: {store} {closed}
                       ret; }}
                     .func (.reg .b32 v) near(.reg .b32 w, .reg .b64 to) {{ mov.u32 v, 0; ret; }}
                     .global .u64 table[2] = {{far, near}};"""
        body = """ld.volatile.global.u64 x, [table]; add.u64 y, out, 4;
                  SHAPE: .callprototype (.reg .b32 _) _ (.reg .b32 _, .reg .b64 _);
                  call (r), x, (t, y), SHAPE;"""
        self.check_module(KERNEL.format(module=module, body=body), lambda t: t, ["gfx942"], ["-O3"])
        # That code would never return.
        self.assertIn("s_getpc_b64 s[30:31]", self.assembly("gfx942", self.without))

    def test_literal_size(self):
        steps = "".join(f"mul.lo.u64 y, y, y; add.u64 y, y, {-1001 - n};" for n in range(6000))
        self.write(f"""ld.param.u64 y, [p]; mov.u32 r, %ntid.x; setp.eq.u32 f, r, 3; @f bra END;
                       {steps} st.global.u64 [out+8], y; END:""")
        flags = ["-O1", "--offload-arch=gfx1250", "k.ptx", "-o", "k.hsaco"]
        self.compile(*flags)
        self.assertIn("branch size exceeds", self.compile(self.without, *flags, status=1).stderr)

    def test_last_trap(self):
        self.check_suite_needs("gfx1100", "miscompiled/store_then_trap.ptx")

    def test_frame_address(self):
        module = """.func (.param .b32 result) pick(.param .b32 depth) {
            .local .align 4 .b32 first[400]; .local .align 4 .b32 second[400];
            .reg .b32 n, v; .reg .b64 p, q, at; .reg .pred f;
            ld.param.u32 n, [depth]; mov.u64 p, first; mov.u64 q, second;
            mad.wide.u32 at, n, 4, p; st.local.u32 [at], 1;
            mad.wide.u32 at, n, 4, q; st.local.u32 [at], 2;
            mov.u32 v, %ctaid.x; setp.eq.u32 f, v, 0; selp.b64 p, p, q, f;
            mad.wide.u32 at, n, 4, p; ld.local.u32 v, [at]; setp.ne.u32 f, n, 99; @f bra DONE;
            { .param .b32 deeper; .param .b32 back; st.param.b32 [deeper], v;
              call (back), pick, (deeper); ld.param.b32 n, [back]; add.u32 v, v, n; }
            DONE: st.param.b32 [result], v; ret; }"""
        body = """{ .param .b32 depth; .param .b32 back; st.param.b32 [depth], t;
                    call (back), pick, (depth); ld.param.b32 r, [back]; }"""
        self.check_needed("gfx942", body, lambda t: 1, module)
        # No scalar register is free where a uniform index, which is always 27, meets the array.
        values = "".join(f"mul.lo.u32 w, s{n}, s{n}; or.b32 s{n + 1}, w, 3;" for n in range(100))
        steps = "".join(
            f"""and.b32 w, s{n}, 63; mad.lo.u32 w, w, 4, at; st.local.u32 [w], v;
                ld.local.u32 v, [array+108]; add.u32 v, v, 1;"""
            for n in range(5, 100, 20)
        )
        sums = "".join(f"mad.lo.u32 s0, s0, 33, s{n + 1};" for n in range(100))
        module = called(f""".local .align 4 .b32 array[64]; .reg .b32 s<101>, v, at;
            mov.u32 s0, %ntid.x; {values} st.volatile.global.u32 [sink], s100; mov.u32 at, array;
            mov.u32 v, i; {steps} {sums} st.volatile.global.u32 [sink], s0; mov.u32 o, v;""")
        self.check_needed("gfx1030", CALL, lambda t: t + 5, module, "-O1")
        # An array that is indexed from 1, and starts 4 bytes into its frame.
        module = called(""".local .align 4 .b32 array[164]; .reg .b64 x;
            mov.u64 x, array; add.u64 x, x, -4; setp.lt.u32 p, i, 99; selp.b64 x, x, 0, p;
            st.local.u32 [x+4], i; mov.u64 x, array; and.b32 w, i, 256;
            mad.wide.u32 x, w, 4, x; ld.local.u32 o, [x];""")
        self.check_needed("gfx942", CALL, lambda t: t, module)

    def test_odd_address(self):
        module = called(""".local .align 1 .b8 first[667], second[667], third[667]; .reg .b32 u, v;
            mov.u32 u, first; add.u32 j, u, i; st.local.u8 [j], 3;
            ld.local.u8 w, [u+5]; st.global.u32 [sink], w;
            mov.u32 u, second; add.u32 j, u, i; st.local.u8 [j], 1;
            mov.u32 v, third; add.u32 j, v, i; st.local.u8 [j], 2;
            mov.u32 w, %ntid.x; setp.eq.u32 p, w, 64; selp.b32 w, v, u, p;
            add.u32 w, w, i; ld.local.u8 o, [w];""")
        self.check_needed("gfx942", CALL, lambda t: 2, module)

    def test_carry_of_a_frame_address(self):
        module = """.func (.param .b32 result) mark(.param .b64 at, .param .b32 number) {
            .local .align 4 .b32 first[8]; .local .align 4 .b32 second[8];
            .reg .b32 n, v; .reg .b64 p, q, to, step; .reg .pred f;
            ld.param.u64 to, [at]; ld.param.u32 n, [number]; setp.eq.u32 f, n, 99;
            @f call (v), mark, (to, 0);
            cvta.local.u64 p, first; cvta.local.u64 q, second;
            st.global.u64 [to+8], p; st.global.u64 [to+16], q;
            DISTANCE; cvt.s64.s32 step, v;
            add.s64 q, q, step; st.volatile.global.u64 [to+24], q;
            ld.volatile.global.u64 q, [to+24]; ld.volatile.global.u64 p, [to+16];
            sub.s64 q, q, p; shr.s64 q, q, 32; cvt.u32.u64 v, q;
            st.param.b32 [result], v; ret; }"""
        body = "call (r), mark, (out, t);"
        for distance in ("mov.u32 v, -4", "mov.u32 v, %ctaid.x; sub.u32 v, v, 4", "not.b32 v, n"):
            self.check(body, lambda t: -1, module.replace("DISTANCE", distance))

    def test_dynamic_stack(self):
        # Scaled by the wave size, these 512 bytes would be more than the whole stack.
        body = """ld.global.u32 a, [out]; and.b32 a, a, 512; cvt.u64.u32 x, a;
                  alloca.u64 y, x; st.global.u64 [out+8], y; alloca.u64 y, x; st.local.u32 [y], t;
                  st.global.u64 [out+16], y; ld.volatile.global.u64 y, [out+16];
                  ld.local.u32 r, [y];"""
        self.check_needed("gfx942", body, lambda t: t)


class Integers(RemedyTest):
    def test_mul24(self):
        body = """ld.global.u32 a, [out]; sub.u32 a, a, t; and.b32 a, a, 0xffffff;
                  ld.global.u64 y, [out+8]; mad.wide.u32 x, a, 1000, y; mov.b64 {a, b}, x;
                  mad.lo.u32 r, b, 7, a;"""

        def expected(t):
            product = (0xFFFFFF - t) * 1000 - 1
            return product + 7 * (product >> 32)

        self.check_needed("gfx942", body, expected)

    def test_division(self):
        body = """or.b32 a, c, 0xe00000; and.b32 a, a, 0xfffffe; or.b32 b, a, 1;
                  cvt.u64.u32 x, a; cvt.u64.u32 y, b; rem.u64 x, x, y; cvt.u32.u64 r, x;"""
        self.check_needed("gfx942", MIX + body, lambda t: (mixed(t) | 0xE00000) & 0xFFFFFE)

    def test_least_number_of_a_narrower_type_is_divided_by_minus_one(self):
        body = f"""{ONES} shl.b32 b, a, 31; cvt.s64.s32 x, b; cvt.s64.s32 y, a; div.s64 x, x, y;
                   shr.s64 x, x, 16; cvt.u32.u64 r, x;
                   shr.s32 b, b, 8; shr.s32 a, a, 20; div.s32 b, b, a; add.u32 r, r, b;"""
        self.check(body, lambda t: 2**15 + 2**23)

    def test_dot_product(self):
        body = "and.b32 a, c, 255; mul.lo.u32 a, a, a; sub.u32 b, a, c; add.u32 r, b, a;"
        self.check_needed("gfx942", MIX + body, lambda t: 2 * (mixed(t) % 256) ** 2 - mixed(t))

    def test_carry(self):
        # The first sum often wraps, and is never all ones.
        body = """xor.b32 a, c, t; add.u32 a, a, c;
                  add.cc.u32 b, c, c; addc.cc.u32 b, a, 0; addc.u32 r, 0, 0; st.u32 [out+4], b;"""
        self.check_needed("gfx942", MIX + body, lambda t: 0)

    def test_scalar_carry(self):
        body = """.reg .pred g; mov.u32 a, %ntid.x; mov.u32 b, %nctaid.x; mov.u32 r, 7;
                  setp.lt.u32 f, t, 5; @f bra END;
                  ld.param.u64 x, [p]; setp.gt.u64 g, x, 5; setp.lt.xor.u32 g, b, 100, g;
                  selp.u32 c, 1, 0, g; add.u32 r, a, c; st.global.u32 [out+4], r; END:"""
        self.check_needed("gfx942", body, lambda t: 7 if t < 5 else 64)

    def test_byte_permute(self):
        body = "and.b32 a, c, 0xffff0000; cvt.s32.s8 b, c; shl.b32 b, b, 8; or.b32 r, a, b;"
        self.check_needed(
            "gfx942", MIX + body, lambda t: mixed(t) & 0xFFFF0000 | signed(mixed(t), 8) << 8
        )

    def test_swapped_words(self):
        start = "st.global.v2.u32 [out+8], {t, t}; st.global.u32 [out], 77; bar.sync 0;"
        end = """mov.b64 x, {a, 0}; mov.b64 y, {0, b}; or.b64 x, x, y; st.global.u64 [out+16], x;
                 bar.sync 0; ld.global.u32 r, [out+16];"""
        longer = "ld.global.v4.u32 {c, b, a, r}, [out]; st.global.v2.u32 [out+24], {r, c};"
        self.check_needed("gfx942", start + longer + end, lambda t: t)
        self.check(start + "ld.global.v2.u32 {b, a}, [out];" + end, lambda t: -1)

    def test_narrow_count(self):
        body = """.reg .b16 h, k; st.volatile.global.u16 [out], t; ld.volatile.global.u16 h, [out];
                  cvt.u32.u16 b, h; clz.b32 b, b; cvt.u16.u32 k, b; sub.u16 k, k, 16;
                  setp.eq.u16 f, h, 0; selp.b16 k, -1, k, f; cvt.u32.u16 r, k;"""
        self.check_needed("gfx942", body, lambda t: 16 - t.bit_length() if t else 0xFFFF)

    def test_packed_shift(self):
        body = """mad.lo.s32 a, t, 100, -1000; mad.lo.s32 b, t, -70, 3000; shr.s32 a, a, 2;
                  shr.s32 b, b, 2; cvt.pack.sat.u8.s32.b32 r, a, b, 0;"""

        def byte(value):
            return min(max(value >> 2, 0), 255)

        self.check_needed("gfx950", body, lambda t: byte(100 * t - 1000) << 8 | byte(3000 - 70 * t))

    def test_split_address(self):
        body = """mov.b64 {a, b}, out; add.u32 a, a, 9; mov.b64 x, {a, b};
                  mov.u32 b, %nctaid.x; neg.s32 b, b; shl.b32 a, b, 4; mov.b64 y, {a, b};
                  st.global.u32 [out+4], t; bar.sync 0;
                  and.b64 x, x, y; or.b64 x, x, 4; ld.global.u32 r, [x];"""
        self.check_needed("gfx942", body, lambda t: t)

    def test_bitop3(self):
        body = """mul.lo.u32 a, c, c; and.b32 b, a, t; or.b32 a, a, c; and.b32 r, a, b;
                  or.b32 a, a, b; xor.b32 r, r, a;"""

        def expected(t):
            square = mixed(t) ** 2
            both, either = square & t, square | mixed(t)
            return (either & both) ^ (either | both)

        self.check_needed("gfx950", MIX + body, expected, level="-O0")

    def test_or_with_ones(self):
        body = """mov.b64 x, {c, -1}; setp.lt.u32 f, t, 9;
                  selp.b64 y, 65535, 0, f; or.b64 x, x, y; st.volatile.global.u64 [out+8], x;
                  ld.volatile.global.u32 r, [out+12];"""
        self.check_needed("gfx942", MIX + body, lambda t: -1)

    def test_byte_select(self):
        body = """.reg .b16 h, k; ld.global.u16 k, [out]; cvt.u16.u32 h, c; xor.b16 h, h, k;
                  shr.s16 h, h, 8; mul.wide.u16 r, h, k;"""
        self.check_needed(
            "gfx942", MIX + body, lambda t: (signed(~mixed(t), 16) >> 8) % 2**16 * 0xFFFF
        )

    def test_nested_select(self):
        body = """.reg .b32 u; mov.u32 r, 0; mov.u32 u, %ctaid.x; setp.eq.u32 f, u, 0; @f bra FIRST;
                  bra END;
                  SECOND: shr.u32 u, b, 16; add.u32 r, u, t; st.volatile.global.u32 [out+4], r;
                  bra END;
                  FIRST: shr.s32 b, c, 16; xor.b32 a, b, t; st.volatile.global.u32 [out+8], a;
                  mov.u32 u, %ctaid.y; setp.eq.u32 f, u, 0; @f bra SECOND; END:"""
        self.check_needed("gfx942", MIX + body, lambda t: t + (mixed(t) >> 31) * 0xFFFF)

    # Two words for each thread in a and b. What follows a branch is in a block of its own.
    WORDS = f"""{MIX} st.volatile.global.v2.u32 [out+8], {{c, t}}; .reg .b32 d, e; .reg .b16 h, k;
                ld.volatile.global.u32 a, [out+8]; ld.volatile.global.u32 b, [out+12];"""
    BRANCH = "setp.lt.u32 f, t, 9; @f bra NEXT; st.volatile.global.u32 [out+4], t; NEXT:"

    def test_signed_select(self):
        for test in (
            "shr.s32 c, a, 24; add.rn.f32 c, c, 1.0; setp.nan.f32 f, c, c;",
            "shr.s32 c, a, 16; setp.nan.f32 f, c, b;",
        ):
            body = f"{self.WORDS} {test} selp.u32 r, 1, 0, f;"
            self.check_needed("gfx942", body, lambda t: mixed(t) >> 31)

    def test_merged_parts(self):
        body = f"""{self.WORDS} shr.u32 c, b, 16; setp.lt.u32 f, a, 0x80000000; selp.b32 e, a, c, f;
                   shl.b32 e, e, 16; {self.BRANCH} ld.volatile.global.u32 a, [out+8];
                   shr.u32 d, a, 24; setp.lt.u32 f, t, 20; selp.b32 d, d, a, f;
                   st.volatile.global.u32 [out+16], d; cvt.u16.u32 h, a; cvt.u16.u32 k, t;
                   min.u16 h, h, k; shl.b16 h, h, 8; cvt.u32.u16 d, h; or.b32 r, e, d;"""
        self.check_needed(
            "gfx942",
            body,
            lambda t: min(mixed(t) % 2**16, t) << 8 | mixed(t) * (mixed(t) < 2**31) << 16,
        )
        body = f"""{self.WORDS} shr.u32 e, b, 16; min.u32 c, a, b; shl.b32 c, c, 16; {self.BRANCH}
                   ld.volatile.global.u32 a, [out+8]; shr.u32 a, a, 16; setp.lt.u32 f, a, e;
                   vote.sync.ballot.b32 d, f, -1; or.b32 r, c, d;"""
        self.check_needed("gfx1030", body, lambda t: t << 16)

    def test_distant_carry(self):
        body = f"""{self.WORDS} mov.u32 r, 0; mov.u32 e, %ntid.x; and.b32 c, b, 255;
                   LOOP: add.cc.u32 d, c, a; addc.u32 r, r, e;
                   st.volatile.global.v2.u32 [out+16], {{d, r}};
                   sub.u32 e, e, 1; setp.ne.u32 f, e, 0; @f bra LOOP;"""
        text = KERNEL.format(module="", body=body)
        self.check_module(text, lambda t: sum(range(65)), levels=["-O2"])
        # Without the remedy, LLVM never ends.
        flags = [self.without, "-O2", "--offload-arch=gfx942", "k.ptx", "-o", "k.hsaco"]
        self.assertIn("time", self.compile("--time-limit=2", *flags, status=1).stderr)

    def test_scalar_select(self):
        self.check_suite_needs("gfx950", "miscompiled/scalar_select.ptx")

    def test_shift_add(self):
        body = "mov.u32 r, t; mov.u32 b, %nctaid.x;" + "shl.b32 r, r, 1; add.u32 r, r, b;" * 6
        self.check_needed("gfx942", body, lambda t: 64 * t + 63, level="-O0")

    def test_wrapped_index(self):
        body = """.local .align 4 .b8 ring[65540]; .reg .b16 h, k; cvta.local.u64 y, ring;
                  st.u16 [y], 5; st.u16 [y+65534], 6; st.u16 [y+65536], 9;
                  ld.global.u16 h, [out]; and.b16 h, h, 0xfff7;
                  add.u16 k, h, 9; cvt.u64.u16 x, k; add.u64 x, y, x; ld.u16 a, [x];
                  add.u16 k, h, 7; cvt.u64.u16 x, k; add.u64 x, y, x; ld.u16 b, [x];
                  mad.lo.u32 r, b, 10, a;"""
        self.check_needed("gfx942", body, lambda t: 65)

    def test_strength_reduction(self):
        body = """.local .u8 table[256]; .reg .b16 h; mov.u64 y, table; mov.u32 a, 0;
            FILL: cvt.u64.u32 x, a; add.u64 x, x, y; st.local.u8 [x], a; add.u32 a, a, 1;
            setp.lt.u32 f, a, 256; @f bra FILL;
            mul.lo.u32 c, t, 4; st.volatile.global.u8 [out+4], c; add.u64 y, y, 128;
            ld.volatile.global.s8 h, [out+4];
            cvt.s64.s16 x, h; add.u64 x, x, y; ld.local.u8 a, [x]; xor.b16 h, h, 0xff80;
            cvt.s64.s16 x, h; add.u64 x, x, y; ld.local.u8 b, [x]; mad.lo.u32 r, a, 256, b;"""
        self.check_needed("gfx942", body, lambda t: 256 * (4 * t ^ 128) + 4 * t)
        # The branch's sum becomes an `or`, which holds only there. The xors delay its hoisting.
        body = f""".reg .b32 s, e, u; ld.global.u32 s, [out+4]; ld.global.u32 u, [out+8];
            shl.b32 a, s, 3; mov.u32 e, 0; setp.ge.u32 f, t, 8; @f bra JOIN;
            add.u32 e, a, t; add.u32 e, e, u; {"xor.b32 e, e, s;" * 8}
            JOIN: st.global.u32 [out+12], e; mul.lo.u32 c, s, s; mad.lo.u32 b, c, 5, u;
            st.global.u32 [out+16], b; add.u32 b, u, a; add.u32 b, b, t; mad.lo.u32 r, c, 5, b;"""
        self.check_needed("gfx942", body, lambda t: t - 4)

    def test_reassociation(self):
        body = """ld.global.u32 c, [out+4]; mul.lo.u32 a, c, 6; mul.lo.u32 b, c, 0x80000006;
                  mul.lo.u32 r, a, b; mul.lo.u32 r, r, a;"""
        self.check_hangs(body, lambda t: -216)

    def test_wrapped_difference(self):
        # The xors delay the hoisting of the branch's difference.
        body = f""".reg .b32 n; .reg .b64 e, z, w; ld.global.u32 a, [out+4]; shr.u32 a, a, 1;
            ld.global.u32 b, [out+8]; sub.u32 b, b, t; ld.global.u64 w, [out+16];
            mov.u64 z, 0; mov.u32 n, %ntid.x;
            LOOP: mov.u64 e, 0; setp.lt.s32 f, b, 0; @f bra JOIN;
            sub.u32 c, a, b; cvt.s64.s32 e, c; add.u64 e, e, z; {"xor.b64 e, e, w;" * 16}
            JOIN: st.volatile.global.u64 [out+16], e; cvt.s64.s32 x, a; cvt.s64.s32 y, b;
            sub.u64 x, x, y; add.u64 x, x, z; st.volatile.global.u64 [out+24], x;
            add.u64 z, z, 3; sub.u32 n, n, 16; setp.ne.u32 f, n, 0; @f bra LOOP;
            ld.volatile.global.u32 r, [out+28];"""
        self.check_needed("gfx942", body, lambda t: 0)

    def test_same_sign(self):
        body = """.reg .pred g; .reg .b32 n, v, w, d; mov.u32 n, %ntid.x; mov.u32 r, 0;
            ld.global.u8 v, [out+4]; or.b32 w, t, 0x80000000; sub.u32 d, w, v;
            LOOP: ld.volatile.global.u16 a, [out+12]; or.b32 a, a, 0x80000000; add.u32 b, a, v;
            setp.lt.u32 f, b, w; setp.lt.s32 g, a, d; or.pred f, f, g; @f add.u32 r, r, 1;
            sub.u32 n, n, 16; setp.ne.u32 f, n, 0; @f bra LOOP;"""
        self.check_needed("gfx942", body, lambda t: 4)

    def test_bit_tests(self):
        body = """mov.u32 c, %ntid.x; and.b32 c, c, 64; setp.gt.s32 f, c, 0; selp.b32 a, t, 77, f;
                  setp.eq.u32 f, c, 0; selp.b32 b, t, 99, f; mad.lo.u32 r, a, 1001, b;"""
        self.check_needed("gfx942", body, lambda t: 1001 * t + 99, level="-O1")

    def test_foreign_carry(self):
        # Both addresses are `out` and a little, with an upper half from a sum that always carries.
        body = """.reg .b32 low, high, first, second; mov.b64 {low, high}, out;
            sub.u32 low, low, 0x10000; sub.u32 high, high, 1; mov.b64 x, {low, high};
            st.global.u64 [out+24], x; ld.volatile.global.u64 x, [out+24];
            add.u64 y, x, 0x10004; mov.b64 {first, a}, y;
            add.u64 y, x, 0x1000c; mov.b64 {second, b}, y; st.global.v2.u32 [out+16], {a, b};
            mov.b64 {low, high}, x; not.b32 low, t; mov.b64 y, {low, high};
            add.u64 y, y, 0x20000; mov.b64 {low, high}, y;
            mov.b64 y, {first, high}; ld.global.u32 a, [y];
            mov.b64 y, {second, high}; ld.global.u32 b, [y]; add.u32 r, a, b;"""
        self.check_needed("gfx1100", body, lambda t: -2)

    def test_nested_masks(self):
        u, v, mask = 64 * 0x1234567, 64 * 0x7654321, 0x12FF34FF
        for name, result in (("and", u & v & mask), ("or", u | v | mask)):
            body = f"""mov.u32 a, %ntid.x; mul.lo.u32 b, a, 0x7654321; mul.lo.u32 a, a, 0x1234567;
                setp.lt.u32 f, t, 9; @f bra JOIN; st.volatile.global.u32 [out+4], t;
                JOIN: {name}.b32 a, a, b; {name}.b32 b, b, {mask}; {name}.b32 r, a, b;
                st.volatile.global.u32 [out+8], a; st.volatile.global.u32 [out+8], b;"""
            self.check_needed("gfx942", body, lambda t, result=result: result, level="-O1")

    def test_wide_constant(self):
        self.check_suite_needs("gfx942", "video/scalar.ptx", "vmad.u32.s32.s32.sat", "-O0")


class Floats(RemedyTest):
    def test_float_sums(self):
        self.check_suite_needs("gfx942", "miscompiled/equal_addends.ptx")

    def test_zero_minus(self):
        zero = f"{ONES} add.u32 a, a, 1; .reg .b16 h, k, z; mov.b16 z, 0; cvt.u16.u32 h, a;"
        self.check_needed(
            "gfx942",
            f"{zero} sub.rn.f32 b, 0f00000000, a; mul.rn.f32 r, b, t;",
            lambda t: 0,
        )
        for body in (
            "sub.rn.ftz.f32 b, 0f00000000, a; mul.rn.ftz.f32 r, b, t;",
            "sub.rn.f16 k, z, h; mul.rn.f16 k, k, h; cvt.u32.u16 r, k;",
            "sub.rn.f16 k, z, h; cvt.f32.f16 b, k; fma.rn.f32 r, b, a, b;",
            "sub.rn.bf16 k, z, h; mul.rn.bf16 k, k, h; cvt.u32.u16 r, k;",
            "mov.b32 c, 0; sub.rn.f16x2 b, c, a; mul.rn.f16x2 r, b, a;",
            """mov.b64 x, {a, a}; sub.rn.f64 y, 0d0000000000000000, x; mul.rn.f64 y, y, x;
               mov.b64 {b, r}, y;""",
            """mov.b64 x, {a, a}; mov.b64 y, 0; sub.rn.f32x2 y, y, x; mul.rn.f32x2 y, y, x;
               mov.b64 {b, r}, y;""",
        ):
            self.check(zero + body, lambda t: 0)

    def test_flushed_comparison(self):
        choice = "selp.u32 r, 5, 6, f;"
        self.check_needed("gfx942", f"setp.eq.ftz.f32 f, t, 0f00000000; {choice}", lambda t: 5)
        self.assertNotRegex(self.assembly("gfx942"), "v_max_f32|v_mul_f32")
        for comparison in (
            """cvt.rn.f64.u32 x, t; mul.rn.f64 x, x, 0db7a0000000000000; cvt.rn.ftz.f32.f64 a, x;
               setp.geu.ftz.f32 f, a, 0f00000000;""",
            "neg.s32 b, t; copysign.f32 a, b, 0f00000001; setp.geu.ftz.f32 f, a, 0f00000000;",
            "shr.u32 a, t, 20; or.b32 a, a, 1; setp.le.ftz.f32 f, a, 0f00000000;",
            "xor.b32 a, t, 1; setp.eq.ftz.f32 f, a, t;",
            ".reg .b16 h, z; cvt.u16.u32 h, t; mov.b16 z, 0; setp.eq.ftz.f16 f, h, z;",
        ):
            self.check(comparison + choice, lambda t: 5)

    def test_flush_folds(self):
        # Only instcombine finds that u is 0 and that v, a subnormal, is not.
        body = """.reg .b32 u, v; st.global.u32 [out+4], t;
            ld.volatile.global.v2.u32 {a, b}, [out];
            and.b32 u, b, 0xff800000; setp.le.ftz.f32 f, u, 0f3f000000;
            selp.f32 u, 0f4b800000, 0f3f000000, f; mul.rn.ftz.f32 u, u, 0f00000000;
            and.b32 v, b, 0x3fffffff; or.b32 v, v, 1; copysign.f32 v, b, v;
            sub.rn.ftz.f32 u, u, v; mul.rn.ftz.f32 u, u, 0f00000000; mov.b32 r, u;"""
        self.check(body, lambda t: 0)
        subnormal = f"{ONES} xor.b32 a, a, -5;"
        body = "mov.b32 c, 0x3f800000; mul.rn.ftz.f32 r, a, c;"
        self.check_needed("gfx942", subnormal + body, lambda t: 0)
        for body in (
            "mov.b32 c, 0; sub.rn.ftz.f32 r, a, c;",
            "mov.b32 c, 0x3f800000; div.rn.ftz.f32 r, a, c;",
            "mov.b32 c, 0x3f800000; fma.rn.ftz.f32 r, a, c, 0f80000000;",
            "setp.lt.u32 f, t, 4096; selp.b32 c, 0x3f800000, 0, f; mul.rn.ftz.f32 r, a, c;",
            "st.global.f32 [out+4], 1.0; ld.global.f32 c, [out+4]; mul.rn.ftz.f32 r, a, c;",
            "or.b32 a, a, 0x80000001; add.rn.ftz.f32 r, a, 0f00000000;",
            """or.b32 a, a, 0x80000001; setp.gt.ftz.f32 f, a, a; selp.f32 a, t, a, f;
               add.rn.ftz.f32 r, a, 0f00000000;""",
            "or.b32 a, a, 1; sub.rn.ftz.f32 r, 0f00000000, a;",
        ):
            self.check(subnormal + body, lambda t: 0)

    def test_float_classes(self):
        body = f"""{ONES} xor.b32 b, a, 0x7ffffffe; and.b32 a, a, 0x1a1cc471;
                   st.volatile.global.u32 [out], a; ld.volatile.global.u32 a, [out];
                   fma.rn.f32 c, a, a, b; add.rn.f32 r, c, 0f00000000;"""
        self.check_needed("gfx942", body, lambda t: 0)
        for name, result in (("rcp", "7f800000"), ("rsqrt", "7f800000"), ("lg2", "ff800000")):
            body = f"""{ONES} xor.b32 a, a, -5; or.b32 a, a, 1; {name}.approx.ftz.f32 b, a;
                       setp.eq.f32 f, b, 0f{result}; selp.u32 r, 1, 0, f;"""
            self.check_needed("gfx942", body, lambda t: 1)

    def test_bf16_comparison(self):
        body = """.reg .b16 h, zero; mov.b16 zero, 0; cvt.u16.u32 h, t; neg.bf16 h, h;
                  setp.eq.f16 f, h, zero; selp.b32 r, 1, 0, f;"""
        self.check_needed("gfx942", body, lambda t: t == 0)

    def test_exponent_sum(self):
        body = """.reg .f32 u; .reg .b8 scale; .reg .b16 h;
            or.b32 a, t, 0x80000000; cvt.rn.f32.s32 u, a; ex2.approx.f32 u, u;
            ld.global.u8 b, [out]; and.b32 b, b, 0x30; or.b32 b, b, 0xc0; cvt.u8.u32 scale, b;
            mov.b16 h, {scale, scale};
            cvt.rn.satfinite.scaled::n2::ue8m0.s2f6x2.f32 h, u, 0f00000000, h; cvt.u32.u16 r, h;"""
        text = KERNEL.format(module="", body=body).replace("8.8", "9.1").replace("_100", "_100a")
        self.check_module(text, lambda t: 0)
        self.compile(self.without, "--offload-arch=gfx942", "k.ptx", "-o", "k.hsaco")
        self.assertNotEqual(self.simulate("gfx942"), words(lambda t: 0))

    def test_flush_after_cast(self):
        body = "add.rn.f16x2 a, t, t; mul.rn.ftz.f32 r, a, 0f3f800000;"
        self.check_needed("gfx942", body, lambda t: 0)

    def test_select_nan(self):
        for choice in (
            "ne.f32 f, a, 2.75; selp.f32 r, b, 2.75, f",
            "equ.f32 f, a, 2.75; selp.f32 r, 2.75, b, f",
        ):
            body = f"{NAN} cvt.rn.f32.u32 b, t; setp.{choice}; mul.f32 r, r, b;"
            self.check_needed("gfx942", body, lambda t: single(2.75 * t))

    def test_negation(self):
        body = "max.f32 a, a, 0fbf800000; min.f32 a, a, 0f40000000; neg.f32 r, a;"
        body += "add.f32 a, a, a; st.global.f32 [out+4], a;"
        self.check_needed("gfx942", NAN + body, lambda t: single(1))

    def test_select_zero(self):
        zeros = (
            "shl.b32 a, t, 31; st.volatile.global.u32 [out], a; ld.volatile.global.f32 a, [out];"
        )
        body = zeros + "setp.lt.f32 f, a, 0f00000000; selp.f32 r, a, 0f00000000, f;"
        self.check_needed("gfx942", body, lambda t: 0)
        for relation in ("lt", "gt", "ltu", "gtu", "le", "geu"):
            for zero in (0, 1 << 31):
                for first, second in (("a", "b"), ("b", "a")):
                    body = f"""{zeros} mov.b32 b, {zero}; setp.{relation}.f32 f, a, b;
                               selp.f32 r, {first}, {second}, f;"""
                    keeps = (first if "e" in relation else second) == "a"
                    text = KERNEL.format(module="", body=body)
                    self.check_module(
                        text, lambda t, k=keeps, z=zero: t << 31 if k else z, ["gfx1201"], ["-O3"]
                    )

    def test_median_zero(self):
        body = """and.b32 a, a, t; shl.b32 a, a, 31; max.f32 a, a, 0fbf800000;
                  min.f32 r, a, 0f00000000;"""
        self.check_needed("gfx942", NAN + body, lambda t: t << 31)
        body = "and.b32 a, a, t; max.f32 a, a, 0f00000000; min.f32 r, a, 0f80000000;"
        self.check(NAN + body, lambda t: 1 << 31)

    def test_median_nan(self):
        start = f"{NAN} .reg .b32 low, high; cvt.rn.f32.u32 c, t; mul.f32 c, c, 0f3c000000;"
        start += "min.f32 low, a, 0f40800000; max.f32 high, a, 0f40800000;"
        for end in (
            "min.f32 high, high, c; max.f32 r, low, high;",
            "max.f32 low, low, c; min.f32 r, low, high;",
        ):
            self.check_needed("gfx942", start + end, lambda t: single(4))

    def test_packed_modifiers(self):
        doubled = """mov.b64 x, {a, a}; st.volatile.global.v2.f32 [out+8], {2.0, 2.0};
                     ld.volatile.global.u64 y, [out+8]; mul.rn.f32x2 x, x, y;
                     st.volatile.global.u64 [out+8], x; ld.volatile.global.u32 r, [out+8];"""
        shifted = """shl.b32 a, t, 16; st.volatile.global.v2.u32 [out+8], {a, 0x3f80};
                     ld.volatile.global.u64 x, [out+8]; shr.u64 x, x, 16; cvt.u32.u64 a, x;"""
        self.check_needed("gfx942", shifted + doubled, lambda t: single(2) + t)
        negated = f"{HIDDEN} add.u32 a, a, 0x3f800000; neg.f16x2 a, a;"
        self.check_needed("gfx942", negated + doubled, lambda t: single(-2) + 0x8000 + t)
        self.write(
            f"{HIDDEN} cvt.rn.f16.u32 h, a; neg.f16 h, h; mov.b32 a, {{h, h}}; add.u16x2 r, a, t;"
        )
        self.assertNotRegex(self.assembly("gfx942"), "v_pk_add_u16.*neg_lo")
        self.assertRegex(self.assembly("gfx942", self.without), "v_pk_add_u16.*neg_lo")

    def test_pair_negation(self):
        body = """.reg .f32 u, v, w, z, q; add.u32 a, t, 1; st.global.v2.u32 [out+8], {a, a};
            bar.sync 0; ld.global.v2.f32 {u, v}, [out+8];
            cvt.rn.f32.u32 q, t; mul.ftz.f32 q, q, q; add.ftz.f32 q, q, 1.5;
            neg.f32 w, u; neg.f32 z, v; mov.u32 b, 0;
            LOOP: st.global.v2.f32 [out+16], {w, z};
            fma.rn.ftz.f32 w, w, q, u; fma.rn.ftz.f32 z, z, q, v; st.global.v2.f32 [out+24], {w, z};
            add.u32 b, b, 64; mov.u32 c, %ntid.x; setp.lt.u32 f, b, c; @f bra LOOP;
            bar.sync 0; ld.global.u32 r, [out+20];"""
        self.check_needed("gfx942", body, lambda t: 2**31 + t + 1)

    def test_negative_zero_half(self):
        doubled = "mov.b16 k, 0x8000; mov.b32 a, {h, k}; add.rn.f16x2 r, a, a;"
        self.check_needed("gfx942", HIDDEN + doubled, lambda t: 2**31 + 2 * t)
        uniform = ".reg .b16 h, k; mov.u32 a, %ntid.x; cvt.u16.u32 h, a;"
        self.check_needed("gfx942", uniform + doubled, lambda t: 2**31 + 128)
        lower = f"""{ONES} .reg .b16 h, k; and.b32 a, a, 0x3c001234;
                    st.volatile.global.u32 [out+4], a; ld.volatile.global.u32 a, [out+4];
                    mov.b32 {{h, k}}, a; mov.b16 h, 0x8000; mov.b32 b, {{h, k}};
                    mul.rn.f16x2 r, b, a;"""
        self.check_needed("gfx942", lower, lambda t: 0x3C008000)

    def test_upper_half(self):
        start = """.reg .b16 h, k, m, n; ld.global.u32 a, [out]; and.b32 b, a, 0x56783800;
                   and.b32 c, a, 0x43213000; and.b32 a, a, 0x12343400;
                   st.volatile.global.v4.u32 [out+16], {a, b, c, c};
                   ld.volatile.global.v4.u32 {a, b, c, r}, [out+16];
                   cvt.u16.u32 h, a; cvt.u16.u32 k, b; cvt.u16.u32 m, c;"""
        three = "fma.rn.f16 n, h, k, m; fma.rn.f16 k, k, k, k; fma.rn.f16 m, m, m, m;"
        for middle, half in (
            ("fma.rn.sat.f16 h, h, k, m;", 0x3400),
            (three + "max.f16 h, n, k; max.f16 h, h, m;", 0x3A00),
            (three + "min.f16 h, n, k; min.f16 h, h, m;", 0x3080),
        ):
            self.check_needed("gfx942", f"{start} {middle} cvt.u32.u16 r, h;", lambda t, h=half: h)

    def test_mixed_rounding(self):
        body = f"""{HIDDEN} shr.u32 a, a, 8; ld.global.u32 b, [out+4]; and.b32 b, b, 0xbf800000;
                   mul.rn.f32 a, a, b; mov.b64 x, {{a, b}}; mov.b64 {{a, b}}, x;
                   cvt.rn.f16.f32 h, a; cvt.u32.u16 r, h;"""
        self.check_needed("gfx942", body, lambda t: 0x8000)

    def test_constant_subnormals(self):
        few = "setp.lt.u32 f, t, 7;"
        body = """selp.b32 a, 1, 2, f; cvt.rn.f32.u32 a, a; mul.rn.ftz.f32 a, a, 0f0da24260;
                  mul.rn.ftz.f32 r, a, 0f2edbe6ff;"""
        self.check(few + body, lambda t: 0)
        body = "selp.f32 a, 0f00000100, 0f00000000, f; mul.rn.ftz.f32 r, a, 0f7e000000;"
        self.check_needed("gfx942", few + body, lambda t: 0, level="-O0")
        body = "selp.f32 a, 0f00800001, 0f3f800000, f; sub.rn.ftz.f32 r, a, 0f00800000;"
        self.check(few + body, lambda t: 0 if t < 7 else single(1))
        for subnormal in (
            "selp.f32 a, 0f00000100, 0f00000000, f;",
            "shr.u32 a, t, 20; or.b32 a, a, 256;",
            "mov.u32 a, 256; @f bra USE; st.global.u32 [out+4], t; mov.u32 a, t; USE:",
        ):
            for use in (
                "mul.rn.ftz.f32 r, a, 0f7e000000;",
                "fma.rn.ftz.f32 r, a, 0f7e000000, 0f00000000;",
                "cvt.rpi.ftz.f32.f32 r, a;",
                "sqrt.rn.ftz.f32 r, a;",
                "cvt.ftz.f64.f32 x, a; mov.b64 {b, r}, x;",
            ):
                also = "add.rn.ftz.f32 c, t, t; st.global.u32 [out+8], c;"
                text = KERNEL.format(module="", body=few + subnormal + use + also)
                self.check_module(text, lambda t: 0, ["gfx942"])

    def test_fraction(self):
        infinite = f"{ONES} and.b32 a, a, 0x7f800000;"
        fraction = "cvt.rmi.f32.f32 b, a; sub.rn.f32 b, a, b; min.f32 r, b, 0f3f7fffff;"
        for body in (
            f"{infinite} max.f32 a, a, 0f00000000; {fraction}",
            f"{infinite} {fraction} testp.notanumber.f32 f, a; selp.f32 r, a, r, f;",
        ):
            self.check_needed("gfx942", body, lambda t: 0x3F7FFFFF)

    def test_clamped_maximum(self):
        for other in ("abs", "neg"):
            body = f"""cvt.rn.f32.u32 a, t; mul.rn.f32 a, a, 0fbc800000; {other}.f32 b, a;
                       max.f32 b, a, b; cvt.sat.f32.f32 r, b;"""
            self.check_needed("gfx1201", body, lambda t: single(t / 64))

    def test_clamp_zero(self):
        body = """.reg .b16 h; cvt.u16.u32 h, t; setp.lt.f16 f, h, h;
                  selp.f32 a, t, 0f80000000, f; cvt.sat.f32.f32 r, a;"""
        self.check_needed("gfx942", body, lambda t: 0, level="-O0")

    def test_constant_reciprocal(self):
        for constant in ("mov.b32 a, 0x7f000000;", "shr.u32 a, t, 20; or.b32 a, a, 0x7f000000;"):
            self.check_needed("gfx942", f"{constant} rcp.approx.ftz.f32 r, a;", lambda t: 0)

    def test_minimum_of_one_value_twice_is_flushed(self):
        body = """st.volatile.global.u32 [out+4], t; ld.global.nc.u32 a, [out+8];
                  and.b32 a, a, t; or.b32 b, a, 0; min.ftz.f32 r, a, b;"""
        self.check(body, lambda t: 0)

    def test_constant_is_divided_by_a_signed_power_of_two(self):
        body = """shl.b32 a, 1, t; cvt.rn.f32.s32 a, a; div.rn.f32 r, 0f40400000, a;
                  setp.gt.u32 f, t, 31; selp.b32 r, 0, r, f;"""
        self.check(body, lambda t: single(3 / signed(1 << t, 32)) if t < 32 else 0)


class Registers(RemedyTest):
    def test_true16(self):
        body = """.reg .b16 h, k; mov.u32 c, %nctaid.x; neg.s32 c, c; cvt.rn.f32.s32 c, c;
                  max.f32 c, c, 0fc0400000; copysign.f32 a, c, 0f00000000; cvt.rn.f16.f32 h, a;
                  ld.global.u16 k, [out]; max.f16 k, k, h; st.global.u16 [out+4], k;
                  ld.volatile.global.u16 r, [out+4];"""
        self.check_needed("gfx1100", body, lambda t: 0x8000)

    def test_register_classes(self):
        body = """mov.u32 a, %nctaid.x; mov.u32 b, %ntid.x; cvt.rn.f32.u32 a, a;
                  ex2.approx.ftz.f32 a, a;
                  and.b32 a, a, 0xffffff00; sub.u32 a, a, b; abs.s32 a, a; shr.u32 r, a, 4;"""
        self.check_needed("gfx942", body, lambda t: (single(2) - 64) >> 4)

    def test_uniform_half_is_the_addend_of_a_vector_product(self):
        body = """.reg .b16 h, k, m; mov.u32 a, %ctaid.x; add.u32 a, a, 2; cvt.rn.f32.u32 a, a;
                  cvt.rn.f16.f32 h, a; add.rn.sat.f16 k, h, h; fma.rn.f16 m, h, h, k;
                  fma.rn.f16 m, m, m, h; cvt.rzi.u32.f16 r, m;"""
        self.check(body, lambda t: 27)


class Lanes(RemedyTest):
    SWAP = "mul.lo.u32 c, t, t; shfl.sync.bfly.b32 a, c, 1, 31, -1;"

    def test_sunk_copies(self):
        self.check_suite_needs("gfx950", "miscompiled/sunk_copies.ptx", flag="-O1")

    def test_volatile_local(self):
        body = """.local .align 4 .b32 own[4]; st.local.u32 [own], t; cvta.local.u64 x, own;
                  ld.param.u64 y, [p]; mov.u32 c, %nctaid.x; setp.eq.u32 f, c, 1;
                  selp.b64 x, x, y, f; ld.volatile.u32 r, [x];"""
        body += "mad.lo.u32 b, r, 77, 5; shr.u32 r, r, 3; xor.b32 r, r, b;" * 4

        def expected(value):
            for _ in range(4):
                value = (value * 77 + 5) % WORD ^ value >> 3
            return value

        self.check_needed("gfx942", body, expected)

    def test_undone_spills(self):
        def load(name, count):
            return "".join(f"ld.volatile.global.b32 {name}{n}, [out];" for n in range(count))

        def store(name, count):
            return "".join(f"st.volatile.global.b32 [out+4], {name}{n};" for n in range(count))

        tiles = ["{" + ", ".join(f"d{4 * j + i}" for i in range(4)) + "}" for j in range(70)]
        products = "".join(
            f"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {d}, {{a, a, a, a}}, {{b, b}}, {d};"
            for d in tiles
        )
        body = f""".reg .b32 d<280>, v<120>; ld.global.v2.u32 {{a, b}}, [out]; mov.u32 r, t;
            {load("d", 280)} {load("v", 120)} {products} setp.lt.u32 f, t, 9; @f bra ELSE;
            {load("v", 120)} bra JOIN; ELSE: {store("v", 120)} {load("v", 120)}
            JOIN: {products} {store("v", 120)} {store("d", 280)}"""
        self.write(body)
        flags = ["--offload-arch=gfx942", "-maxntid=64", "k.ptx", "-o", "k.hsaco"]
        self.compile(*flags)
        refused = self.compile(self.without, "--reproducer-dir=.", *flags, status=1)
        self.assertIn("don't dominate all uses", refused.stderr)

    def test_swaps(self):
        module = called("mad.lo.u32 o, i, i, 3;")
        body = """.reg .b32 n; mul.lo.u32 a, t, 7; mad.lo.u32 b, t, 8, 1; mov.u32 n, %ntid.x;
                  LOOP: mov.u32 c, b; call (b), g, (a); mov.u32 a, c;
                  sub.u32 n, n, 16; setp.ne.u32 f, n, 16; @f bra LOOP; mad.lo.u32 r, a, 33, b;"""

        def expected(t):
            a, b = 7 * t, 8 * t + 1
            for _ in range(3):
                a, b = b, a * a + 3
            return 33 * a + b

        self.check_needed("gfx942", body, expected, module)

    def test_merged_stores(self):
        body = """.local .align 16 .b32 four[4]; .reg .b32 q<4>; st.local.v2.b32 [four+8], {t, t};
                  add.u32 a, t, 1; st.local.v2.b32 [four], {a, a};
                  ld.local.v4.b32 {q0, q1, q2, q3}, [four]; add.u32 r, q1, q3;"""
        self.check_needed("gfx942", body, lambda t: 2 * t + 1)

    def test_promoted_loads(self):
        fill = "".join(f"st.local.u8 [bytes+{n}], {10 + n};" for n in range(8))
        stores = "st.volatile.global.u32 [out+4], t; st.local.u32 [c], 5;" * 9
        body = f""".local .align 16 .b32 indices[4]; .local .align 4 .b8 bytes[8]; {fill}
                   st.local.v2.u32 [indices], {{3, 2}}; st.local.v2.u32 [indices+8], {{1, 0}};
                   and.b32 a, t, 1; mov.u32 b, indices; mad.lo.u32 c, a, 4, b; {stores}
                   mad.lo.u32 a, a, 8, b; ld.local.v2.u32 {{b, c}}, [a]; mov.u32 a, bytes;
                   add.u32 b, b, a; ld.local.u8 r, [b]; st.global.u32 [out+8], c;"""
        self.check_needed("gfx942", body, lambda t: 11 if t % 2 else 15)
        stored_back = "".join(
            f"""setp.gt.u32 f, t, {50 - 5 * n}; @f bra END; ld.local.u8 b, [bytes+{n}];
                st.volatile.global.u32 [out+4], b; st.local.u8 [bytes+{n}], b;"""
            for n in range(3)
        )
        body = f""".local .align 16 .b8 bytes[40]; {fill} and.b32 a, t, 1; mov.u32 b, bytes;
                   add.u32 a, a, b; st.local.u8 [a+2], t; mov.u32 r, 0; {stored_back}
                   setp.gt.u32 f, t, 30; @f bra END; ld.local.u8 r, [a]; END:"""
        self.check_needed("gfx942", body, lambda t: 0 if t > 30 else 10 + t % 2, level="-O1")

    def test_frozen_values(self):
        self.check_suite_needs("gfx950", "miscompiled/frozen_values.ptx")
        # Another remedy would define this case's first element.
        flag = "--without-remedy=vector-elements"
        self.check_suite_needs("gfx1100", "miscompiled/vector_base.ptx", flag=flag)

    def test_index_range(self):
        fill = " ".join(f"st.local.v4.u32 [table+{16 * n}], {{t, 1, 2, 3}};" for n in range(4))
        body = f""".local .align 16 .b32 table[16]; {fill} mov.u64 y, table; mov.u32 r, t;
                   mov.u32 a, %ntid.x; shr.u32 a, a, 2; and.b32 b, t, 31; mov.u32 c, %nctaid.x;
                   setp.lt.u32 f, a, c; @!f bra END; mad.wide.u32 x, a, 4, y; st.local.u32 [x], 77;
                   setp.lt.u32 f, b, c; @!f bra END; mad.wide.u32 x, b, 4, y; ld.local.u32 b, [x];
                   st.global.u32 [out+4], b; END:"""
        self.check_needed("gfx1100", body, lambda t: t)

    def test_constant_index(self):
        self.check_suite_needs("gfx90a", "miscompiled/constant_index.ptx")

    def test_spill_offset(self):
        # The padding puts the spilled table's ninth word at offset 4,096.
        fill = " ".join(f"st.local.u32 [table+{4 * n}], t;" for n in range(9))
        loads = " ".join(f"ld.volatile.global.u32 w{n}, [out];" for n in range(260))
        stores = " ".join(f"st.volatile.global.u32 [out+4], w{n};" for n in range(260))
        body = f""".local .b32 table[9]; .local .b32 padding[936]; .reg .b32 w<260>; {fill}
                   mov.u64 y, padding; mad.wide.u32 x, t, 4, y; st.local.u32 [x], t;
                   mov.u32 a, %nctaid.x; mov.u64 y, table; mad.wide.u32 x, a, 4, y;
                   st.local.u32 [x], 0; bar.sync 0; setp.eq.u32 f, a, 0; @f bra END;
                   mov.u32 c, a; LOOP: {loads} {stores}
                   sub.u32 c, c, 1; setp.ne.u32 f, c, 0; @f bra LOOP;
                   END: mad.wide.u32 x, a, 32, y; ld.local.u32 r, [x]; mov.u64 y, padding;
                   mul.lo.u32 a, a, t; mad.wide.u32 x, a, 4, y; ld.local.u32 b, [x];
                   add.u32 r, r, b;"""
        self.check_needed("gfx1100", body, lambda t: 2 * t)

    def test_loop_spills(self):
        count = 150
        limits = [n * 37 % 200 + 20 for n in range(count)]
        tests = "".join(
            f"xor.b32 a, b, {n}; setp.lt.u32 g{n}, a, {limits[n]};" for n in range(count)
        )
        uses = "".join(
            f"mul.lo.u32 r, r, 3; @g{n} st.volatile.global.u32 [out+8], r; @g{n} add.u32 r, r, 1;"
            for n in range(count)
        )
        body = f""".reg .pred g<{count}>; mov.u32 c, 0;
                   LOOP: mad.lo.u32 b, c, 13, t; mul.lo.u32 b, b, 0x9e3779b1; shr.u32 b, b, 24;
                   {tests} st.volatile.global.u32 [out+4], c; add.u32 c, c, 1; and.b32 a, t, 7;
                   setp.le.u32 f, c, a; @f bra LOOP; mov.u32 r, 0; {uses}"""

        def expected(t):
            last = (t % 8 * 13 + t) * 0x9E3779B1 % WORD >> 24
            return sum(((last ^ n) < limits[n]) * 3 ** (count - 1 - n) for n in range(count))

        self.check_needed("gfx942", body, expected, level="-O0")

    def test_hoisted_spills(self):
        self.check_suite_needs("gfx1100", "miscompiled/hoisted_spills.ptx")

    def test_spare_halves(self):
        # Another remedy would define this case's halves, though later.
        flag = "--without-remedy=live-parts"
        self.check_suite_needs("gfx1201", "miscompiled/spare_halves.ptx", flag=flag)

    def test_loose_parts(self):
        # This case's undefined parts are ones that other remedies would define.
        flag = "-O2 --without-remedy=spare-halves,frozen-values"
        self.check_suite_needs("gfx942", "miscompiled/loose_parts.ptx", flag=flag)

    def test_vector_elements(self):
        self.check_suite_needs("gfx1201", "miscompiled/vector_elements.ptx", flag="-O1")

    def test_live_parts(self):
        self.check_suite_needs("gfx1201", "miscompiled/live_parts.ptx")

    def test_dpp(self):
        body = "cvt.rn.f64.u32 x, a; add.rn.f64 x, x, x; cvt.rzi.u32.f64 r, x;"
        self.check_needed("gfx1201", self.SWAP + body, lambda t: 2 * (t ^ 1) ** 2)

    def test_two_words_are_shuffled_for_each_other(self):
        body = """xor.b32 c, t, 77; shfl.sync.bfly.b32 a, t, 1, 31, -1;
                  shfl.sync.bfly.b32 b, c, 1, 31, -1; max.u32 a, a, c; max.u32 b, b, t;
                  mad.lo.u32 r, a, 1000, b;"""
        self.check(body, lambda t: 1000 * max(t ^ 1, t ^ 77) + max(t ^ 76, t))

    def test_shuffled_word_is_used_alone_and_as_half_of_a_pair(self):
        alone = "xor.b32 b, a, t;"
        paired = "mov.b64 x, {a, c}; st.volatile.global.u64 [out+8], x;"
        total = "ld.volatile.global.u32 r, [out+8]; mad.lo.u32 r, b, 10000, r;"
        for uses in (alone + paired, paired + alone):
            self.check(
                self.SWAP + uses + total, lambda t: (t ^ 1) ** 2 + 10000 * ((t ^ 1) ** 2 ^ t)
            )

    def test_shuffled_word_is_subtracted(self):
        self.check(self.SWAP + "sub.u32 r, c, a;", lambda t: t**2 - (t ^ 1) ** 2)

    def test_shuffled_word_saturates_with_a_uniform_one(self):
        body = """mov.u32 b, %nctaid.x; shfl.sync.bfly.b32 b, b, 2, 31, -1;
                  shfl.sync.down.b32 a, t, 4, 31, -1; add.sat.s32 r, b, a;"""
        self.check(body, lambda t: 1 + (t + 4 if t % 32 < 28 else t))
