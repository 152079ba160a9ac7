// Which AMD instructions the common floating-point forms become. Their results are judged by the
// conformance corpus and by integration/test_floats.py.
#include "tests/support/support.h"

#include <catch2/catch.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

using test::countInstructions;

namespace {

// Each lane has %a, %b and %c from memory, and stores %d.
std::string assemble(std::string_view code, std::string_view target,
                     const test::Arguments &flags = {}) {
  return test::compileToAssembly(fmt::format(R"(
    .version 8.8
    .target sm_100
    .address_size 64
    .entry k(.param .u64 data) {{
      .reg .b32 %a, %b, %c, %d, %t, %u, %v;
      .reg .b16 %h;
      .reg .b64 %at;
      .reg .pred %p;
      ld.param.u64 %at, [data];
      mov.u32 %t, %tid.x;
      mad.wide.u32 %at, %t, 16, %at;
      ld.global.v4.b32 {{%a, %b, %c, %d}}, [%at];
      {}
      st.global.b32 [%at], %d;
    }})",
                                             code),
                                 target, flags);
}

// The vector instructions between the load and the store, without their encodings.
std::vector<std::string> arithmetic(std::string_view code, std::string_view target) {
  std::string assembly = assemble(code, target);
  std::vector<std::string> found;
  for (const std::string &mnemonic :
       test::mnemonics(std::string_view(assembly).substr(assembly.find("global_load"))))
    if (mnemonic.starts_with("v_"))
      found.push_back(mnemonic.substr(0, std::min(mnemonic.find("_e32"), mnemonic.find("_e64"))));
  return found;
}

bool flushes(const std::string &assembly) {
  return assembly.find(".amdhsa_float_denorm_mode_32 0") != std::string::npos;
}

int modeWrites(const std::string &assembly) {
  return countInstructions(assembly, "s_setreg") + countInstructions(assembly, "s_round_mode") +
         countInstructions(assembly, "s_denorm_mode");
}

} // namespace

TEST_CASE("common float forms are one instruction") {
  auto [code, expected] = GENERATE(table<const char *, const char *>({
      {"add.f32 %d, %a, %b;", "v_add_f32"},
      {"add.ftz.sat.f32 %d, %a, %b;", "v_add_f32"},
      {"fma.rn.f32 %d, %a, %b, %c;", "v_fma"},
      {"mul.f32 %t, %a, %b; sub.f32 %d, %c, %t;", "v_fma"},
      {"neg.ftz.f32 %t, %a; fma.rn.ftz.f32 %d, %t, %b, %c;", "v_fma"},
      {"fma.rn.f16x2 %d, %a, %b, %c;", "v_pk_fma"},
      {"mul.f16x2 %t, %a, %b; add.f16x2 %d, %t, %c;", "v_pk_fma"},
      {"ex2.approx.ftz.f32 %d, %a;", "v_exp_f32"},
      {"rcp.approx.ftz.f32 %d, %a;", "v_rcp_f32"},
      {"rsqrt.approx.ftz.f32 %d, %a;", "v_rsq_f32"},
      {"cvt.rzi.s32.f32 %d, %a;", "v_cvt_i32_f32"},
      {"cvt.rzi.ftz.u32.f32 %d, %a;", "v_cvt_u32_f32"},
      {"cvt.rn.f32.s32 %d, %a;", "v_cvt_f32_i32"},
      {"cvt.rz.f16x2.f32 %d, %a, %b;", "v_cvt_pk"},
      {"cvt.pack.sat.s16.s32 %d, %a, %b;", "v_cvt_pk_i16_i32"},
  }));
  const char *target = GENERATE("gfx942", "gfx1100");
  std::vector<std::string> found = arithmetic(code, target);
  CAPTURE(code, target, found);
  REQUIRE(found.size() == 1);
  CHECK(found[0].starts_with(expected));
}

TEST_CASE("a kernel flushes when the instructions that can tell do") {
  const std::string fast = "mul.ftz.f32 %t, %a, %b; max.ftz.f32 %t, %t, %c;";
  CHECK(flushes(assemble(fast + "tanh.approx.f32 %t, %t; cvt.rn.f16x2.f32 %d, %t, %a;", "gfx942")));
  CHECK_FALSE(flushes(assemble(fast + "min.f32 %d, %t, %a;", "gfx942")));
  CHECK_FALSE(flushes(assemble("ex2.approx.ftz.f32 %t, %a; add.f32 %d, %t, %b;", "gfx942")));

  std::string mixed = assemble(fast + "add.rn.f32 %d, %t, %a;", "gfx1100");
  CHECK(flushes(mixed));
  CHECK(countInstructions(mixed, "s_denorm_mode") == 2);
}

TEST_CASE("software flushes only what might be subnormal") {
  std::string assembly = assemble("cvt.rn.f32.s32 %t, %a; ex2.approx.ftz.f32 %u, %b;"
                                  "mul.rn.ftz.f32 %t, %t, %u; add.ftz.f32 %t, %t, 1.0;"
                                  "min.f32 %d, %t, %c;",
                                  "gfx1030");
  CHECK(countInstructions(assembly, "v_cndmask") == 1);
}

TEST_CASE("an approximation of what cannot be subnormal needs no scaling") {
  CHECK(arithmetic("add.f32 %t, %a, 0.01; rsqrt.approx.f32 %d, %t;", "gfx1030").size() == 2);
}

TEST_CASE("neighbours share a mode switch") {
  const char *target = GENERATE("gfx90a", "gfx1030", "gfx1201");
  CHECK(modeWrites(assemble("mul.rp.f32 %t, %a, %b; add.rp.f32 %u, %t, %c;"
                            "sub.rp.f32 %d, %u, %a;",
                            target)) == 2);
  CHECK(modeWrites(assemble("mul.rp.f32 %t, %a, %b; add.rm.f32 %d, %t, %c;", target)) == 4);
}

TEST_CASE("expf and roundf switch no mode") {
  const std::string expf = R"(
    fma.rn.f32 %t, %a, 0f3BBB989D, 0f3F000000;
    cvt.sat.f32.f32 %t, %t;
    fma.rm.f32 %t, %t, 0f437C0000, 0f4B400001;
    add.f32 %v, %t, 0fCB40007F;
    neg.f32 %u, %v;
    fma.rn.f32 %u, %a, 0f3FB8AA3B, %u;
    fma.rn.f32 %u, %a, 0f32A57060, %u;
    shl.b32 %t, %t, 23;
    ex2.approx.ftz.f32 %u, %u;
    mul.f32 %d, %u, %t;)";
  CHECK(modeWrites(assemble(expf, "gfx942")) == 0);
  CHECK(modeWrites(assemble(expf + "xor.b32 %d, %d, %v;", "gfx942")) == 2);

  const std::string sum = "and.b32 %t, %a, 0x80000000; or.b32 %t, %t, 0x3f000000;"
                          "add.rz.ftz.f32 %d, %a, %t;";
  CHECK(modeWrites(assemble(sum + "cvt.rzi.f32.f32 %d, %d;", "gfx942")) == 0);
  CHECK(modeWrites(assemble(sum, "gfx942")) == 2);
}

TEST_CASE("FP8 is converted by the hardware that can") {
  const char *code = "cvt.rn.satfinite.e4m3x2.f32 %h, %a, %b; cvt.u32.u16 %d, %h;";
  for (const char *target : {"gfx942", "gfx950", "gfx1201"}) {
    CHECK(countInstructions(assemble(code, target), "v_cvt_pk_fp8_f32") == 1);
    CHECK(countInstructions(assemble(code, target, {"--disable=native-fp8"}), "v_cvt_pk_fp8") == 0);
  }
  // Two clamps and the conversion, with nothing to restore afterwards.
  CHECK(countInstructions(assemble(code, "gfx1201"), "v_minimummaximum") +
            countInstructions(assemble(code, "gfx1201"), "v_maximumminimum") ==
        2);
  CHECK(countInstructions(assemble(code, "gfx1201"), "v_cndmask") == 0);
}

TEST_CASE("f32 operations on neighbouring words are packed") {
  const char *code = "ld.global.v2.b32 {%t, %u}, [%at+64];"
                     "fma.rn.f32 %a, %t, %c, %a; fma.rn.f32 %b, %u, %c, %b;"
                     "st.global.v2.b32 [%at+128], {%a, %b};";
  CHECK(countInstructions(assemble(code, "gfx942"), "v_pk_fma_f32") == 1);
  CHECK(countInstructions(assemble(code, "gfx942", {"--disable=packed-f32"}), "v_pk_") == 0);
  // The second needs the first.
  CHECK(countInstructions(assemble("mul.rn.f32 %t, %a, %c; mul.rn.f32 %d, %b, %t;", "gfx942"),
                          "v_pk_") == 0);
}
