"""Small kernels whose right results follow from the PTX manual alone."""

from scalar_kernel import ScalarKernelTest


class Corners(ScalarKernelTest):
    def test_false_guard_leaves_a_vector_component_alone(self):
        body = """.reg .v4 .u32 q; mov.v4.u32 q, {t, 100, 2000, 7}; setp.lt.u32 f, q.x, 9;
                  @f add.u32 q.z, q.z, q.g; mov.u32 r, q.z;"""
        self.check(body, lambda t: 2100 if t < 9 else 2000)

    def test_256_bit_accesses_skip_sinks(self):
        body = """st.global.v8.u32 [out], {t, 1, _, 3, 4, 5, 6, 70};
                  ld.global.v4.u64 {_, x, _, y}, [out]; add.u64 x, x, y; mov.b64 {a, b}, x;
                  ld.global.v8.u32 {c, _, _, _, _, _, _, _}, [out];
                  mad.lo.u32 r, b, 1000, a; mad.lo.u32 r, c, 100000, r;"""
        self.check(body, lambda t: 100000 * t + 74 * 1000 + 5)

    def test_alloca_survives_the_frames_of_recursive_calls(self):
        module = """.func (.reg .b32 sum) nest(.reg .b32 depth) {
            .reg .b32 n, inner; .reg .b64 size, at; .reg .pred last;
            mad.wide.u32 size, depth, 8, 8; alloca.u64 at, size; add.u64 at, at, size;
            st.local.u32 [at+-4], depth; mov.u32 inner, 0; setp.eq.u32 last, depth, 0;
            sub.u32 n, depth, 1; @!last call (inner), nest, (n);
            ld.local.u32 n, [at+-4]; mad.lo.u32 sum, inner, 10, n; }"""
        body = "rem.u32 a, t, 5; call (r), nest, (a);"
        self.check(body, lambda t: [0, 1, 12, 123, 1234][t % 5], module)

    def test_local_array_does_not_take_dynamic_shared_memory(self):
        body = """.local .align 4 .b32 big[40]; mov.u64 x, big; rem.u32 a, t, 40;
                  mad.wide.u32 x, a, 4, x; st.local.u32 [big], 5; st.local.u32 [x], t;
                  ld.local.u32 a, [big]; mov.u32 r, %total_smem_size; add.u32 r, r, a;"""
        self.check(body, lambda t: 5 if t % 40 else t)

    def test_local_array_of_mixed_widths_behind_a_walking_pointer(self):
        body = """.local .align 8 .b8 list[32]; mov.u64 x, list; mov.u32 a, 0;
                  fill: add.u32 b, a, t; st.local.u16 [x], b; add.u64 x, x, 2; add.u32 a, a, 1;
                  setp.lt.u32 f, a, 16; @f bra fill;
                  and.b32 a, t, 3; mov.u64 x, list; mad.wide.u32 x, a, 8, x; ld.local.u64 y, [x];
                  mov.b64 {a, r}, y;"""
        self.check(body, lambda t: 0x10001 * (t + t % 4 * 4 + 2) + 0x10000)

    def test_pointer_passes_below_shared_memory_beside_a_test_of_a_space(self):
        body = """.shared .align 4 .b32 s[64]; mov.u32 a, s; mad.lo.u32 b, t, 4, a;
                  st.shared.u32 [b], 1; bar.sync 0;
                  cvta.shared.u64 x, s; setp.lt.u32 f, t, 7; selp.b64 x, x, out, f;
                  isspacep.shared f, x; mov.u32 r, 0; cvt.u64.u32 y, b;
                  @f cvta.to.shared.u64 y, x; @f ld.shared.u32 r, [y];
                  back: ld.shared.u32 c, [b]; add.u32 r, r, c; sub.u32 b, b, 4;
                  setp.ge.u32 f, b, a; @f bra back;"""
        self.check(body, lambda t: t + 1 + (t < 7))

    def test_low_half_of_a_generic_address_is_the_shared_one(self):
        start = """.shared .align 8 .b32 s[64]; mov.u32 a, s; mad.lo.u32 b, t, 4, a;
                   st.shared.u32 [b], t; bar.sync 0;
                   cvta.shared.u64 x, s; mad.wide.u32 x, t, 4, x;"""
        hide = "st.volatile.global.u64 [out+8], x; ld.volatile.global.u64 x, [out+8];"
        use = "cvt.u32.u64 c, x; ld.shared.u32 r, [c]; ld.u32 c, [x]; add.u32 r, r, c;"
        walk = """back: ld.shared.u32 c, [b]; add.u32 r, r, c; sub.u32 b, b, 4;
                  setp.ge.u32 f, b, a; @f bra back;"""
        halves = "cvt.u32.u64 b, x; mad.lo.s32 a, t, -4, b;"
        for body in (use + walk, hide + use + walk, use + halves + walk):
            self.check(start + body, lambda t: 2 * t + t * (t + 1) // 2)

    def test_short_constant_pointer_becomes_generic(self):
        body = """mov.u32 a, table; and.b32 b, t, 4; add.u32 a, a, b; cvt.u64.u32 x, a;
                  cvta.const.u64 x, x; ld.u32 r, [x];"""
        self.check(body, lambda t: 22 if t & 4 else 11, ".const .u32 table[2] = {11, 22};")

    def test_managed_variable_starts_with_its_initialiser(self):
        module = ".global .attribute(.managed) .u32 both[2] = {11, 22};"
        self.check("ld.global.u32 r, [both+4];", lambda t: 22, module)
