"""Shortcuts for scalar code: that they are taken, and that results stay the same."""

import re
import struct

from scalar_kernel import KERNEL, ScalarKernelTest

TILE = ".shared .align 4 .b32 tile[256];"
# Each thread's words 1 to 3 get its number plus 100, 200 and 300, out of the compiler's sight.
FILL = "".join(
    f"add.u32 a, t, {100 * i}; st.volatile.global.u32 [out+{4 * i}], a;" for i in (1, 2, 3)
)
FILL += "mov.u32 c, tile; mad.lo.u32 c, t, 16, c; st.shared.v4.u32 [c], {0, 0, 0, 0}; bar.sync 0;"
SUM = "bar.sync 0; mov.u32 r, 0;"
SUM += "".join(f"ld.shared.u32 a, [c+{4 * i}]; add.u32 r, r, a;" for i in (1, 2, 3))


def unless_bit(bit, body):
    return f"and.b32 b, t, {1 << bit}; setp.ne.u32 f, b, 0; @f bra past{bit}; {body} past{bit}:"


def copy(word):
    return f"ld.global.u32 a, [out+{4 * word}]; st.shared.u32 [c+{4 * word}], a;"


class ScalarSpeed(ScalarKernelTest):
    def check(self, body, expected, module=""):
        text = KERNEL.format(module=module, body=body)
        self.check_module(text, expected, ["gfx942", "gfx1201"], ["-O3"])

    def assembly(self):
        self.compile("--offload-arch=gfx942", "--emit=asm", "k.ptx", "-o", "k.s")
        return (self.folder / "k.s").read_text()

    def test_guarded_loads_start_together(self):
        body = FILL + "".join(unless_bit(i, copy(i)) for i in (1, 2, 3)) + SUM
        self.check(body, lambda t: sum(t + 100 * i for i in (1, 2, 3) if not t >> i & 1), TILE)
        steps = re.findall(r"global_load|ds_write_b32", self.assembly())
        self.assertEqual(steps, ["global_load"] * 3 + ["ds_write_b32"] * 3)

    def test_a_guarded_load_stays_behind_a_store_in_either_arm(self):
        body = f"""{FILL} and.b32 b, t, 1; setp.eq.u32 f, b, 0; mul.wide.u32 x, b, 8;
            add.u64 x, x, out; @f bra even; st.global.u32 [x], t; bra join; even: {copy(1)} join:
            {unless_bit(2, copy(2))} {SUM}"""
        self.check(
            body,
            lambda t: (0 if t & 1 else t + 100) + (0 if t & 4 else t if t & 1 else t + 200),
            TILE,
        )

    def test_a_guarded_load_keeps_its_guard(self):
        wild = "shl.b32 a, b, 28; mad.wide.u32 x, a, 64, out; ld.global.u32 a, [x+8];"
        body = FILL + unless_bit(0, copy(1)) + unless_bit(1, wild + "st.shared.u32 [c+8], a;") + SUM
        self.check(body, lambda t: sum(t + 100 * i for i in (1, 2) if not t & i), TILE)

    def test_a_running_sum_stays_with_its_loads(self):
        body = """mov.u32 c, tile; mad.lo.u32 c, t, 4, c; mov.u32 r, 0;
            st.shared.u32 [c], t; st.shared.u32 [c+256], t; st.shared.u32 [c+512], t;
            st.shared.u32 [c+768], t; bar.sync 0;"""
        for step in range(24):
            for word in range(8 * step, 8 * step + 8):
                body += f"ld.shared.u32 a, [c+{4 * word}]; mad.lo.u32 r, r, 3, a;"
            body += f"""setp.ne.u32 f, t, {step}; @f bra past{step};
                st.volatile.global.u32 [out+4], t; past{step}:"""
        self.check(body, lambda t: sum((t + i) % 64 * 3 ** (191 - i) for i in range(192)), TILE)
        self.assertLess(int(re.search(r"\.vgpr_count: +(\d+)", self.assembly())[1]), 32)

    def test_doubles_divided_by_constants(self):
        divisors = [3.0, -6.0, 0.1, 2 - 2**-52, 1 + 2**-52, 1e70, 7e-70]
        trips, factor = 64, 0x9E3779B97F4A7C15

        def bits(value):
            return struct.unpack("Q", struct.pack("d", value))[0]

        # Exponents from zero up: all small ones in the first threads, the largest in the last.
        body = f""".reg .b64 q, n; mov.u32 r, 0; cvt.u64.u32 x, t; mov.u32 b, 0;
            again: mad.lo.u64 x, x, {factor}, 1; mad.lo.u32 a, t, 32, b; min.u32 a, a, 2046;
            cvt.u64.u32 y, a; bfi.b64 n, y, x, 52, 11;"""
        for divisor in divisors:
            body += f"""div.rn.f64 q, n, 0d{bits(divisor):016X}; mov.b64 {{a, c}}, q;
                mad.lo.u32 r, r, 3, a; mad.lo.u32 r, r, 3, c;"""
        body += f"add.u32 b, b, 1; setp.lt.u32 f, b, {trips}; @f bra again;"

        def expected(t):
            r, x = 0, t
            for trip in range(trips):
                x = (x * factor + 1) % 2**64
                word = x & ~(2047 << 52) | min(32 * t + trip, 2046) << 52
                for divisor in divisors:
                    q = bits(struct.unpack("d", struct.pack("Q", word))[0] / divisor)
                    r = (9 * r + 3 * q + (q >> 32)) % 2**32
            return r

        self.check(body, expected)
        self.assertNotIn("v_rcp_f64", self.assembly())

    def test_values_that_shift_along_are_copied_once(self):
        count = 8
        for order in (range(count), reversed(range(count))):
            names = [f"v{i}" for i in order]
            body = f".reg .b32 v<{count}>; mov.u32 b, 0; mov.u32 r, 0;"
            body += "".join(f"mad.lo.u32 {name}, t, t, {i};" for i, name in enumerate(names))
            body += f"again: mad.lo.u32 r, r, 3, {names[0]}; and.b32 a, r, 4; setp.eq.u32 f, a, 0;"
            body += "@f bra next; st.volatile.global.u32 [out+4], r;"
            body += "".join(f"mov.u32 {old}, {new};" for old, new in zip(names, [*names[1:], "r"]))
            body += "next: add.u32 b, b, 1; setp.le.u32 f, b, t; @f bra again;"

            def expected(t):
                r, window = 0, [t * t + i for i in range(count)]
                for _ in range(t + 1):
                    r = (3 * r + window[0]) % 2**32
                    window = [*window[1:], r] if r & 4 else window
                return r

            self.check(body, expected)
            self.assertLess(self.assembly().count("v_mov_b32"), 2 * count)
