#include "tests/support/support.h"

#include <catch2/catch.hpp>

TEST_CASE("Instructions are told from labels, directives and comments", "[support]") {
  const char *assembly = "v_kernel:\n\t.p2align 8\n\ts_nop 0 ; v_add_f32 :: v_mul_f32\n"
                         "\tv_dual_mov_b32 v0, 0 :: v_dual_add_f32 v1, v2, v3\n\ts_endpgm\n";
  CHECK(test::mnemonics(assembly) ==
        test::Arguments{"s_nop", "v_dual_mov_b32", "v_dual_add_f32", "s_endpgm"});
  CHECK(test::countInstructions(assembly, "v_") == 2);
}

TEST_CASE("A process's streams and status are captured", "[support]") {
  test::ProcessResult result = test::run({"/bin/sh", "-c", "cat; echo no >&2; exit 3"}, "yes");
  CHECK(result.status == 3);
  CHECK(result.out == "yes");
  CHECK(result.err == "no\n");
}
