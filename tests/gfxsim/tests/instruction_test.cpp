// Encodings and modes, against values worked out from AMD's manuals.

#include "tests/gfxsim/tests/harness.h"

#include <catch2/catch.hpp>

using namespace gfxsim;

namespace {

struct Example {
  const char *processor;
  /// Starts with v2 = 0xaaaabbbb, v3 = `a` and v4 = `b`.
  const char *body;
  uint32_t a;
  uint32_t b;
  uint32_t expected;
  unsigned lane = 0;
};

void check(std::initializer_list<Example> examples) {
  for (const Example &example : examples) {
    const Outcome outcome = run(
        {example.processor,
         fmt::format("v_mov_b32 v2, 0xaaaabbbb\nv_mov_b32 v3, {}\nv_mov_b32 v4, {}\ns_nop 1\n{}",
                     example.a, example.b, example.body),
         ".amdhsa_float_denorm_mode_32 3"});
    CAPTURE(example.processor, example.body, outcome.error);
    CHECK(fmt::format("{:#x}", outcome.words[example.lane]) ==
          fmt::format("{:#x}", example.expected));
  }
}

constexpr uint32_t one = 0x3f800000;
constexpr uint32_t minusOne = 0xbf800000;
constexpr uint32_t tiny = 0x30800000;
constexpr uint32_t signallingNan = 0x7f800001;

} // namespace

TEST_CASE("rounding and denormal modes") {
  check({
      {"gfx1100", "s_round_mode 1\nv_add_f32 v2, v3, v4", one, tiny, one + 1},
      {"gfx1100", "s_round_mode 4\nv_add_f32 v2, v3, v4", one, tiny, one},
      {"gfx1030", "s_round_mode 2\nv_fma_f32 v2, v3, 1.0, -v4", minusOne, tiny, minusOne + 1},
      {"gfx1201", "s_round_mode 3\nv_sub_f32 v2, v3, v4", one, tiny, one - 1},
      {"gfx1201", "s_round_mode 2\nv_sub_f32 v2, v3, v3", one, 0, 0x80000000},
      {"gfx1201", "s_round_mode 2\nv_cvt_f32_u32 v2, v3", 0, 0, 0},
      {"gfx1201", "s_round_mode 3\nv_cvt_f32_u32 v2, v3", UINT32_MAX, 0, 0x4f7fffff},
      {"gfx942", "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 2, 2), 3\nv_cvt_f16_f32 v2, v3", 0x48000000,
       0, 0x7bff},
      {"gfx942", "v_add_f32 v2, v3, v4", 1, 2, 3},
      {"gfx1030", "s_denorm_mode 12\nv_add_f32 v2, v3, v4", 1, 0x00800000, 0x00800000},
      {"gfx1030", "s_denorm_mode 13\nv_mul_f32 v2, -0.5, v3", 0x00800000, 0, 0x80000000},
      {"gfx1030", "s_denorm_mode 3\nv_add_f16 v2, v3, v4", 1, 1, 0xaaaa0000},
      {"gfx1201", "v_sqrt_f32 v2, v3", 1, 0, 0},
  });
}

TEST_CASE("NaNs, zeros and clamping") {
  check({
      {"gfx942", "v_max_f32 v2, v3, v4", signallingNan, one, 0x7fc00001},
      {"gfx942", "v_max_f32 v2, v3, v4", 0x7fc00000, one, one},
      {"gfx1201", "v_max_num_f32 v2, v3, v4", signallingNan, one, one},
      {"gfx1201", "v_maximum_f32 v2, v3, v4", one, signallingNan, 0x7fc00001},
      {"gfx1100", "v_min_f32 v2, v3, v4", 0, 0x80000000, 0x80000000},
      {"gfx1100", "v_med3_f32 v2, v3, v4, 2.0", 0x7fc00000, one, one},
      {"gfx1100", "v_add_f32 v2, v3, v4 clamp", signallingNan, one, 0},
      {"gfx1100", "v_add_f32 v2, |v3|, v4 clamp", minusOne, one, one},
      {"gfx1100", "v_sub_nc_u32 v2, v3, v4 clamp", 1, 2, 0},
      {"gfx90a", "v_cvt_i32_f32 v2, v3", 0x7f800000, 0, INT32_MAX},
  });
}

TEST_CASE("parts of registers") {
  check({
      {"gfx90a", "v_add_u16 v2, v3, v4", 0x10001, 2, 3},
      {"gfx90a", "v_mad_u16 v2, v3, v4, 1 op_sel:[1,0,0,1]", 0x50001, 2, 0x000bbbbb},
      {"gfx1030", "v_add_nc_u16 v2, v3, v4", 0x10001, 2, 0xaaaa0003},
      {"gfx1100", "v_add_f16 v2.h, v3.h, v4.l", 0x3c000000, 0x4000, 0x4200bbbb},
      {"gfx1100", "v_mov_b32 v2, v3\nv_fmac_f16 v2.h, v4.l, v4.l", 0x3c000000, 0x4000, 0x45000000},
      {"gfx942",
       "v_add_u32_sdwa v2, sext(v3), v4 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_2 "
       "src1_sel:WORD_1",
       0x00fd0000, 0x10000, 0xfffffe00},
      {"gfx942", "v_pk_add_f16 v2, v3, v4 op_sel:[1,0] op_sel_hi:[0,0] neg_hi:[0,1]", 0x40004400,
       0x3c00, 0x42004200},
      {"gfx942", "v_pk_add_f16 v2, v3, 1.0", 0x40004000, 0, 0x40004200},
      {"gfx942", "v_pk_mov_b32 v[4:5], v[2:3], v[2:3] op_sel:[1,0]\nv_sub_u32 v2, v4, v5",
       0xaaaabbbd, 0, 2},
      {"gfx1030", "v_fma_mix_f32 v2, v3, v4, 1.0 op_sel:[1,0,0] op_sel_hi:[1,0,1]", 0x40000000, one,
       0x40400000},
      {"gfx1100", "v_dual_mov_b32 v2, v3 :: v_dual_mov_b32 v3, v2\nv_xor_b32 v2, v2, v3",
       0xaaaa0000, 0, 0xbbbb},
      {"gfx950", "v_bitop3_b32 v2, v3, v4, v2 bitop3:0x40", 0xff00ff00, 0xffff0000, 0x55000000},
      {"gfx1201", "v_perm_b32 v2, v3, v4, 0x0d0c0b00", 0x80000000, 0x12, 0xff00ff12},
  });
}

TEST_CASE("8-bit floats are FNUZ on gfx942 and OCP elsewhere") {
  check({
      {"gfx942", "v_cvt_f32_fp8 v2, v3", 0x40, 0, one},
      {"gfx950", "v_cvt_f32_fp8 v2, v3", 0x38, 0, one},
      {"gfx1201", "v_cvt_f32_bf8 v2, v3 byte_sel:2", 0x7c0000, 0, 0x7f800000},
      {"gfx942", "v_cvt_pk_fp8_f32 v2, v3, v4", 0x80000000, 0x43800000, 0xaaaa8000},
      {"gfx950", "v_cvt_pk_fp8_f32 v2, v3, v4 op_sel:[0,0,1]", 0x80000000, 0x43e00000, 0x7e80bbbb},
      {"gfx950", "v_cvt_pk_bf8_f32 v2, v3, v4", 0x47700000, one, 0xaaaa3c7c},
      {"gfx950", "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 1\nv_cvt_pk_bf8_f32 v2, v3, v4",
       0x47700000, one, 0xaaaa3c7b},
  });
}

TEST_CASE("data moves between lanes") {
  check({
      {"gfx942", "v_mov_b32_dpp v2, v0 row_shr:2", 0, 0, 16, 18},
      {"gfx942", "v_mov_b32_dpp v2, v0 row_shr:2", 0, 0, 0xaaaabbbb, 17},
      {"gfx942", "v_add_u32_dpp v2, v0, v3 row_shr:2 bound_ctrl:1", 5, 0, 5, 17},
      {"gfx942", "v_mov_b32_dpp v2, v0 row_bcast:15 row_mask:0xa", 0, 0, 47, 50},
      {"gfx942", "v_mov_b32_dpp v2, v0 row_ror:1 bank_mask:0xe", 0, 0, 0xaaaabbbb, 3},
      {"gfx1030", "v_mov_b32_dpp v2, v0 quad_perm:[3,2,1,0]", 0, 0, 6, 5},
      {"gfx1100", "v_mov_b32_dpp v2, v0 dpp8:[7,6,5,4,3,2,1,0]", 0, 0, 14, 9},
      {"gfx1100", "s_mov_b32 s8, 0x50\nv_permlanex16_b32 v2, v0, s8, 0", 0, 0, 21, 1},
      {"gfx1201", "ds_swizzle_b32 v2, v0 offset:swizzle(SWAP,4)\ns_wait_dscnt 0", 0, 0, 13, 9},
      {"gfx90a", "ds_permute_b32 v2, v1, v0 offset:8\ns_waitcnt 0", 0, 0, 63, 1},
      {"gfx950", "v_mov_b32 v2, v0\nv_mov_b32 v5, v1\ns_nop 1\nv_permlane32_swap_b32 v2, v5", 0, 0,
       12, 35},
      {"gfx942", "s_set_gpr_idx_on 1, gpr_idx(SRC0)\nv_mov_b32 v2, v3\ns_set_gpr_idx_off", 8, 9, 9},
  });
}

TEST_CASE("the tied f16 WMMA of RDNA 3 keeps the other half") {
  check({{"gfx1100", R"(
      .irp r,8,9,10,11,12,13,14,15
      v_mov_b32 v\r, v3
      .endr
      v_mov_b32 v16, v4
      v_wmma_f16_16x16x16_f16 v[16:23], v[8:15], v[8:15], v[16:23] op_sel:[0,0,1]
      v_mov_b32 v2, v16)",
          0x3c003c00, 0x3c001234, 0x4c401234}});
}
