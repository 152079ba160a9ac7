"""The smallest kernels that LLVM 22 gets wrong without backend/llvm_faults and its like."""

import re
import struct

from scalar_kernel import KERNEL, ScalarKernelTest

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


class Integers(ScalarKernelTest):
    def test_difference_among_products_of_bytes(self):
        body = "and.b32 a, c, 255; mul.lo.u32 a, a, a; sub.u32 b, a, c; add.u32 r, b, a;"
        self.check(MIX + body, lambda t: 2 * (mixed(t) % 256) ** 2 - mixed(t))

    def test_carry_out_of_a_sum_that_has_wrapped(self):
        body = """add.u32 a, c, c; add.cc.u32 b, c, c; addc.cc.u32 b, a, 0; addc.u32 r, 0, 0;"""
        self.check(MIX + body, lambda t: 0)

    def test_packed_bytes_that_repeat_a_sign(self):
        body = "and.b32 a, c, 0xffff0000; cvt.s32.s8 b, c; shl.b32 b, b, 8; or.b32 r, a, b;"
        self.check(MIX + body, lambda t: mixed(t) & 0xFFFF0000 | signed(mixed(t), 8) << 8)

    def test_signed_shift_of_a_half_is_not_extended_further(self):
        body = """.reg .b16 h, k; ld.global.u16 k, [out]; cvt.u16.u32 h, c; xor.b16 h, h, k;
                  shr.s16 h, h, 8; mul.wide.u16 r, h, k;"""
        self.check(MIX + body, lambda t: (signed(~mixed(t), 16) >> 8) % 2**16 * 0xFFFF)

    def test_remainder_of_24_bit_numbers(self):
        body = """or.b32 a, c, 0xe00000; and.b32 a, a, 0xfffffe; or.b32 b, a, 1;
                  cvt.u64.u32 x, a; cvt.u64.u32 y, b; rem.u64 x, x, y; cvt.u32.u64 r, x;"""
        self.check(MIX + body, lambda t: (mixed(t) | 0xE00000) & 0xFFFFFE)

    def test_logic_that_uses_a_value_twice(self):
        body = """mul.lo.u32 a, c, c; and.b32 b, a, t; or.b32 a, a, c; and.b32 r, a, b;
                  or.b32 a, a, b; xor.b32 r, r, a;"""

        def expected(t):
            square = mixed(t) ** 2
            both, either = square & t, square | mixed(t)
            return (either & both) ^ (either | both)

        self.check(MIX + body, expected)

    def test_upper_half_of_ones_survives_an_or(self):
        body = """mov.b64 x, {c, -1}; setp.lt.u32 f, t, 9;
                  selp.b64 y, 65535, 0, f; or.b64 x, x, y; st.volatile.global.u64 [out+8], x;
                  ld.volatile.global.u32 r, [out+12];"""
        self.check(MIX + body, lambda t: -1)

    def test_absolute_difference_of_uniform_values_in_both_kinds_of_register(self):
        body = """mov.u32 a, %nctaid.x; mov.u32 b, %ntid.x; cvt.rn.f32.u32 a, a;
                  ex2.approx.ftz.f32 a, a;
                  and.b32 a, a, 0xffffff00; sub.u32 a, a, b; abs.s32 a, a; shr.u32 r, a, 4;"""
        self.check(body, lambda t: (single(2) - 64) >> 4)

    def test_amount_of_a_wide_shift_is_in_an_even_register(self):
        shifts = "".join(f"ld.global.u32 a, [out+{4 * n}]; shl.b64 x, x, a;" for n in range(8))
        body = f"ld.global.u64 x, [out+32]; {shifts} st.global.u64 [out+8], x; mov.u32 r, 0;"
        (self.folder / "k.ptx").write_text(KERNEL.format(module="", body=body))
        text = self.compile("--offload-arch=gfx942", "--emit=asm", "k.ptx", "-o", "-").stdout
        amounts = re.findall(r"v_lshlrev_b64 v\[\d+:\d+\], v(\d+),", text)
        self.assertEqual([int(amount) % 2 for amount in amounts], [0] * 8)


class Floats(ScalarKernelTest):
    def test_nan_selects_the_constant_it_was_compared_with(self):
        for choice in (
            "ne.f32 f, a, K; selp.f32 r, t, K, f",
            "equ.f32 f, a, K; selp.f32 r, K, t, f",
        ):
            self.check(f"{NAN} setp.{choice};".replace("K", "0f402df850"), lambda t: 0x402DF850)

    def test_negated_bounds_of_a_nan(self):
        body = "max.f32 a, a, 0fbf800000; min.f32 a, a, 0f00000000; neg.f32 r, a;"
        self.check(NAN + body, lambda t: single(1))

    def test_negative_zero_is_below_a_bound_of_zero(self):
        body = """and.b32 a, a, t; shl.b32 a, a, 31; max.f32 a, a, 0fbf800000;
                  min.f32 r, a, 0f00000000;"""
        self.check(NAN + body, lambda t: t << 31)
        body = "and.b32 a, a, t; max.f32 a, a, 0f00000000; min.f32 r, a, 0f80000000;"
        self.check(NAN + body, lambda t: 1 << 31)

    def test_narrowed_double_is_flushed_before_it_is_compared(self):
        body = """cvt.rn.f64.u32 x, t; mul.rn.f64 x, x, 0db7a0000000000000; cvt.rn.ftz.f32.f64 a, x;
                  setp.geu.ftz.f32 f, a, 0f00000000; selp.u32 r, 5, 6, f;"""
        self.check(body, lambda t: 5)

    def test_saturated_negative_zero_that_only_selection_sees(self):
        body = """.reg .b16 h; cvt.u16.u32 h, t; setp.lt.f16 f, h, h;
                  selp.f32 a, t, 0f80000000, f; cvt.sat.f32.f32 r, a;"""
        self.check(body, lambda t: 0)

    def test_zero_with_a_uniform_sign_becomes_a_half(self):
        body = """.reg .b16 h, k; mov.u32 c, %nctaid.x; neg.s32 c, c; cvt.rn.f32.s32 c, c;
                  max.f32 c, c, 0fc0400000; copysign.f32 a, c, 0f00000000; cvt.rn.f16.f32 h, a;
                  ld.global.u16 k, [out]; max.f16 k, k, h; st.global.u16 [out+4], k;
                  ld.volatile.global.u16 r, [out+4];"""
        self.check(body, lambda t: 0x8000)

    def test_minimum_of_one_value_twice_is_flushed(self):
        body = """st.volatile.global.u32 [out+4], t; ld.global.nc.u32 a, [out+8];
                  and.b32 a, a, t; or.b32 b, a, 0; min.ftz.f32 r, a, b;"""
        self.check(body, lambda t: 0)

    def test_uniform_half_is_the_addend_of_a_vector_product(self):
        body = """.reg .b16 h, k, m; mov.u32 a, %ctaid.x; add.u32 a, a, 2; cvt.rn.f32.u32 a, a;
                  cvt.rn.f16.f32 h, a; add.rn.sat.f16 k, h, h; fma.rn.f16 m, h, h, k;
                  fma.rn.f16 m, m, m, h; cvt.rzi.u32.f16 r, m;"""
        self.check(body, lambda t: 27)


class Lanes(ScalarKernelTest):
    SWAP = "mul.lo.u32 c, t, t; shfl.sync.bfly.b32 a, c, 1, 31, -1;"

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

    def test_shuffled_word_is_widened(self):
        body = "cvt.rn.f64.u32 x, a; add.rn.f64 x, x, x; cvt.rzi.u32.f64 r, x;"
        self.check(self.SWAP + body, lambda t: 2 * (t ^ 1) ** 2)

    def test_shuffled_word_saturates_with_a_uniform_one(self):
        body = """mov.u32 b, %nctaid.x; shfl.sync.bfly.b32 b, b, 2, 31, -1;
                  shfl.sync.down.b32 a, t, 4, 31, -1; add.sat.s32 r, b, a;"""
        self.check(body, lambda t: 1 + (t + 4 if t % 32 < 28 else t))


class Matrices(ScalarKernelTest):
    def test_products_of_two_depths_add_to_one_sum(self):
        body = """mov.b32 a, 0x3c003c00; ld.global.u32 b, [out]; and.b32 a, a, b;
                  .reg .f32 d<4>; and.b32 d0, b, 0; mov.f32 d1, d0; mov.f32 d2, d0; mov.f32 d3, d0;
                  MMA.m16n8k16.row.col.f32.f16.f16.f32 SUMS, {a, a, a, a}, {a, a}, SUMS;
                  MMA.m16n8k16.row.col.f32.f16.f16.f32 SUMS, {a, a, a, a}, {a, a}, SUMS;
                  MMA.m16n8k8.row.col.f32.bf16.bf16.f32 SUMS, {c, c}, {c}, SUMS;
                  cvt.rzi.u32.f32 r, d3;"""
        ones = "ld.global.u32 c, [out+4]; and.b32 c, c, 0x3f803f80;"
        body = body.replace("MMA", "mma.sync.aligned").replace("SUMS", "{d0, d1, d2, d3}")
        self.check(ones + body, lambda t: 40)
