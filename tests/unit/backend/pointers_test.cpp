#include "tests/support/support.h"

#include <catch2/catch.hpp>

using Catch::Contains;
using test::countInstructions;

/// A kernel with a global pointer in `out`, and generic ones to `tile` and `frame` in `s` and `l`.
static std::string assemble(const std::string &body, const std::string &functions = "",
                            const test::Arguments &flags = {}) {
  return test::compileToAssembly(".version 8.0\n.target sm_80\n.address_size 64\n" + functions + R"(
      .visible .entry k(.param .u64 p) {
        .shared .align 8 .b32 tile[64]; .local .align 8 .b32 frame[4];
        .reg .b64 out, s, l, a, b; .reg .b32 t, r; .reg .pred f;
        ld.param.u64 out, [p]; cvta.shared.u64 s, tile; cvta.local.u64 l, frame;
        mov.u32 t, %tid.x; setp.eq.u32 f, t, 3;)" +
                                     body + "st.u32 [out], r; ret; }",
                                 "gfx1100", flags);
}

static const std::string reader =
    ".func (.reg .b32 y) read(.reg .b64 at) { ld.u32 y, [at+4]; ret; }";

TEST_CASE("a pointer keeps its space through a call") {
  std::string body = "st.u32 [s+4], t; bar.sync 0; call (r), read, (s);";
  std::string code = assemble(body, reader);
  CHECK(countInstructions(code, "flat_") == 0);
  CHECK(countInstructions(code, "ds_load") == 1);
  CHECK(countInstructions(assemble(body, reader, {"--disable=pointer-recovery"}), "flat_") > 0);
}

TEST_CASE("a local array reached by a generic address becomes registers") {
  std::string code = assemble("or.b64 a, l, 4; st.u32 [a], t; call (r), read, (l);", reader);
  CHECK_THAT(code, Contains(".amdhsa_private_segment_fixed_size 0\n"));
  CHECK(countInstructions(code, "flat_") == 0);
}

TEST_CASE("a pointer keeps its space through a local variable") {
  std::string code = assemble("st.u64 [l], s; ld.u64 a, [l]; ld.u32 r, [a];");
  CHECK(countInstructions(code, "ds_load") == 1);
  CHECK(countInstructions(code, "scratch_") == 0);
}

TEST_CASE("a loaded pointer is global unless a shared or local one may have been stored") {
  std::string chase = "ld.volatile.u64 a, [out]; ld.u32 r, [a];";
  CHECK(countInstructions(assemble(chase), "flat_") == 0);
  CHECK(countInstructions(assemble("st.u64 [out+8], s;" + chase), "flat_load") == 1);
}

TEST_CASE("a choice between spaces stays flat") {
  CHECK(countInstructions(assemble("selp.b64 a, s, out, f; ld.u32 r, [a];"), "flat_load") == 1);
  CHECK(countInstructions(assemble(R"(sub.u64 b, out, s; selp.b64 b, b, 0, f; add.u64 a, s, b;
                                      ld.u32 r, [a];)"),
                          "flat_load") == 1);
}
