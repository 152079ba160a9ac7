// Common integer forms cost what a native compiler would pay.
#include "tests/support/support.h"

#include <catch2/catch.hpp>
#include <fmt/format.h>

#include <algorithm>

namespace {

/// The vector ALU instructions that `code` turns into, sorted and without their encodings' names.
/// It reads a, b and c, and writes d and e. Moves only serve the frame around it.
std::string selected(std::string_view code, std::string_view target) {
  std::string ptx = fmt::format(R"(.version 8.3
.target sm_90
.address_size 64
.entry k(.param .u64 p) {{
  .reg .b32 a, b, c, d, e, t;
  .reg .b64 q, w;
  ld.param.u64 q, [p];
  mov.u32 t, %tid.x;
  mad.wide.u32 q, t, 16, q;
  ld.global.v4.b32 {{a, b, c, e}}, [q];
  {};
  st.global.v2.b32 [q], {{d, e}};
}})",
                                code);
  std::vector<std::string> names;
  bool isLoaded = false;
  for (std::string name : test::mnemonics(test::compileToAssembly(ptx, target))) {
    isLoaded |= name.starts_with("global_load");
    if (name.ends_with("_e32") || name.ends_with("_e64"))
      name.resize(name.size() - 4);
    if (isLoaded && name.starts_with("v_") && !name.starts_with("v_mov_b32"))
      names.push_back(name);
  }
  std::ranges::sort(names);
  return fmt::format("{}", fmt::join(names, " "));
}

struct Form {
  std::string_view code;
  std::string_view instructions;
};

} // namespace

TEST_CASE("integer forms become the same few instructions on CDNA and RDNA") {
  auto form = GENERATE(values<Form>({
      {"shl.b32 d, a, 5", "v_lshlrev_b32"},
      {"and.b32 b, b, 31; shl.b32 d, a, b", "v_lshlrev_b32"},
      {"and.b32 b, b, 31; shr.s32 d, a, b", "v_ashrrev_i32"},
      {"shr.s32 d, a, b", "v_ashrrev_i32 v_min_u32"},
      {"shf.r.wrap.b32 d, a, b, c", "v_alignbit_b32"},
      {"shf.l.wrap.b32 d, a, a, 7", "v_alignbit_b32"},
      {"prmt.b32 d, a, b, 0x3175", "v_perm_b32"},
      {"prmt.b32 d, a, 0, 0x7772", "v_bfe_u32"},
      {"prmt.b32 d, a, 0, 0x9991", "v_bfe_i32"},
      {"prmt.b32 d, a, 0, 0xba98", "v_lshlrev_b32 v_perm_b32"},
      {"mov.b32 c, 0x3175; prmt.b32 d, a, b, c", "v_perm_b32"},
      {"and.b32 c, c, 0x7777; prmt.b32 d, a, b, c",
       "v_and_b32 v_and_b32 v_lshrrev_b32 v_perm_b32 v_perm_b32"},
      {"lop3.b32 d, a, b, c, 0xea", "v_and_or_b32"},
      {"lop3.b32 d, a, b, c, 0xfe", "v_or3_b32"},
      {"lop3.b32 d, a, b, c, 0xca", "v_bfi_b32"},
      {"bfe.u32 d, a, 3, 5", "v_bfe_u32"},
      {"bfe.s32 d, a, 3, 5", "v_bfe_i32"},
      {"bfi.b32 d, a, b, 3, 5", "v_bfi_b32 v_lshlrev_b32"},
      {"mul24.lo.s32 d, a, b", "v_mul_i32_i24"},
      {"mad24.lo.u32 d, a, b, c", "v_mad_u32_u24"},
      {"mul.hi.u32 d, a, b", "v_mul_hi_u32"},
      {"mul.wide.u32 w, a, b; mov.b64 {d, e}, w", "v_mad_u64_u32"},
      {"mul.wide.s32 w, a, b; mov.b64 {d, e}, w", "v_mad_i64_i32"},
      {"mul.lo.s32 d, a, b; mul.hi.u32 e, a, b", "v_mad_u64_u32"},
      {"mul.hi.u32 e, a, 0xd2511f53; mul.lo.s32 d, a, 0xd2511f53", "v_mad_u64_u32"},
      {"sad.u32 d, a, b, c", "v_sad_u32"},
      {"dp4a.u32.u32 d, a, b, c", "v_dot4_u32_u8"},
      {"max.s16x2 d, a, b", "v_pk_max_i16"},
      {"vmax2.s32.s32.s32 d, a, b, c", "v_pk_max_i16"},
      {"vabsdiff4.u32.u32.u32.add d, a, b, c", "v_sad_u8"},
      {"vavrg4.u32.u32.u32 d, a, b, c", "v_lerp_u8"},
      {"vsub4.s32.s32.s32.sat d, a, b, c",
       "v_and_b32 v_and_b32 v_lshlrev_b32 v_lshlrev_b32 v_perm_b32 v_pk_sub_i16 v_pk_sub_i16"},
  }));
  std::string_view target = GENERATE("gfx942", "gfx1100");
  CAPTURE(form.code, target);
  CHECK(selected(form.code, target) == form.instructions);
}

TEST_CASE("dp4a is one instruction on every target") {
  std::string target = GENERATE(from_range(test::sixTargets));
  CHECK_THAT(selected("dp4a.s32.s32 d, a, b, c", target), Catch::Matches("v_dot4c?_i32_iu?8"));
}

TEST_CASE("a carry chain is one instruction for each limb") {
  std::string_view sum = "add.cc.u32 d, a, b; addc.cc.u32 e, b, c; addc.u32 e, e, a";
  std::string_view difference = "sub.cc.u32 d, a, b; subc.cc.u32 e, b, c; subc.u32 e, e, a";
  CHECK(selected(sum, "gfx942") == "v_add_co_u32 v_addc_co_u32 v_addc_co_u32");
  CHECK(selected(difference, "gfx942") == "v_sub_co_u32 v_subb_co_u32 v_subb_co_u32");
  CHECK(selected(sum, "gfx1100") == "v_add_co_ci_u32 v_add_co_ci_u32 v_add_co_u32");
  CHECK(selected(difference, "gfx1100") == "v_sub_co_ci_u32 v_sub_co_ci_u32 v_sub_co_u32");
}

TEST_CASE("lop3 uses the three-input instructions of the targets that have them") {
  CHECK(selected("lop3.b32 d, a, b, c, 0x96", "gfx1100") == "v_xor3_b32");
  // Not v_bitop3_b32: LLVM would then use it for other logic too, with wrong tables.
  CHECK(selected("lop3.b32 d, a, b, c, 0xe8", "gfx950") == "v_and_b32 v_and_or_b32 v_xor_b32");
}
