// The instructions that collectives and barriers become. The corpus checks their results.
#include "tests/support/support.h"
#include "tests/unit/backend/warp_kernel.h"

#include <catch2/catch.hpp>

using Catch::Contains;
using test::countInstructions;

static std::string assemble(const std::string &body, const std::string &target,
                            const test::Arguments &flags = {}, const std::string &directives = "") {
  return test::compileToAssembly(test::warpKernel(body, directives), target, flags);
}

static std::string butterflySum(std::initializer_list<int> distances) {
  std::string text;
  for (int distance : distances)
    text += "shfl.sync.bfly.b32 w, v, " + std::to_string(distance) + ", 31, -1; add.u32 v, v, w;";
  return text;
}

TEST_CASE("a shuffle with constant operands needs no addresses") {
  auto [shuffle, target, expected] = GENERATE(table<std::string, std::string, std::string>({
      {"bfly.b32 v, v, 1, 31", "gfx90a", "quad_perm:[1,0,3,2]"},
      {"bfly.b32 v, v, 8, 31", "gfx942", "row_ror:8"},
      {"bfly.b32 v, v, 4, 31", "gfx1030", "row_xmask:4"},
      {"bfly.b32 v, v, 16, 31", "gfx1100", "v_permlanex16"},
      {"bfly.b32 v, v, 16, 31", "gfx942", "swizzle(SWAP,16)"},
      {"idx.b32 v, v, 5, 31", "gfx1201", "v_readlane"},
      {"idx.b32 v, v, 5, 31", "gfx942", "ds_swizzle"},
      {"up.b32 v, v, 3, 0x1000", "gfx1100", "row_shr:3"},
      {"down.b32 v, v, 3, 31", "gfx950", "swizzle(ROTATE,0,3)"},
  }));
  std::string assembly = assemble("shfl.sync." + shuffle + ", -1;", target);
  CHECK_THAT(assembly, Contains(expected));
  CHECK(countInstructions(assembly, "ds_bpermute") == 0);
}

TEST_CASE("the width that nvcc leaves to be computed counts as a constant") {
  std::string assembly = assemble(R"(mov.u32 x, WARP_SZ; sub.u32 x, x, 8; shl.b32 x, x, 8;
      or.b32 x, x, 31; shfl.sync.bfly.b32 v, v, 2, x, -1;)",
                                  "gfx942");
  CHECK_THAT(assembly, Contains("quad_perm:[2,3,0,1]"));
}

TEST_CASE("other shuffles go through ds_bpermute, and so do all without lane patterns") {
  CHECK(countInstructions(assemble("shfl.sync.idx.b32 v, v, v, 31, -1;", "gfx942"),
                          "ds_bpermute") == 1);
  CHECK(countInstructions(assemble(butterflySum({1, 2}), "gfx1100", {"--disable=lane-patterns"}),
                          "ds_bpermute") == 2);
}

TEST_CASE("a whole reduction goes through the LDS at most once") {
  std::string sum = GENERATE(butterflySum({16, 8, 4, 2, 1}), butterflySum({1, 2, 4, 8, 16}));
  CHECK(countInstructions(assemble(sum, "gfx942"), "ds_") == 1);
  CHECK(countInstructions(assemble(sum, "gfx1100"), "ds_") == 0);
}

TEST_CASE("a barrier for the whole block is one hardware barrier and takes no shared memory") {
  auto [barrier, directives] = GENERATE(
      table<std::string, std::string>({{"bar.sync 0;", ""},
                                       {"barrier.sync 7;", ""},
                                       {"bar.sync 1, 128;", ".reqntid 128"},
                                       {"barrier.cluster.arrive; barrier.cluster.wait;", ""}}));
  std::string assembly = assemble(barrier, "gfx942", {}, directives);
  CHECK(countInstructions(assembly, "s_barrier") == 1);
  CHECK(countInstructions(assembly, "ds_") == 0);
  CHECK(countInstructions(assembly, "s_cbranch") == 0);
}

TEST_CASE("a barrier with a count leaves those without one to the hardware") {
  // One more hardware barrier follows the clearing of the counters.
  CHECK(countInstructions(assemble("bar.sync n, 64; bar.sync 0;", "gfx1100"), "s_barrier") == 2);
}

TEST_CASE("a warp's shared accesses stay in program order across its lanes") {
  std::vector<std::string> order;
  std::string body = R"(ld.shared.u32 x, [s+8]; st.shared.u32 [s], v; ld.shared.u32 w, [s+4];
      add.u32 v, w, x;)";
  for (const std::string &mnemonic : test::mnemonics(assemble(body, "gfx1100")))
    if (mnemonic.starts_with("ds_"))
      order.push_back(mnemonic);
  CHECK(order == std::vector<std::string>{"ds_load_b32", "ds_store_b32", "ds_load_b32"});
}

TEST_CASE("a padded cp.async takes no branch") {
  std::string assembly = assemble(R"(setp.lt.u32 p, t, n; selp.u32 x, 16, 0, p;
      cp.async.cg.shared.global [s], [own], 16, x; cp.async.wait_all;)",
                                  "gfx942");
  CHECK(countInstructions(assembly, "global_load_dwordx4") == 1);
  CHECK(countInstructions(assembly, "s_cbranch") == 0);
}

TEST_CASE("an atomic that one lane makes for its warp gets no loop over the lanes") {
  std::string atomic = "red.global.max.u32 [a], v;";
  std::string guard = "and.b32 x, t, 31; setp.eq.u32 p, x, 0; @p ";
  CHECK(countInstructions(assemble(atomic, "gfx1100"), "v_readlane") > 0);
  CHECK(countInstructions(assemble(guard + atomic, "gfx1100"), "v_readlane") == 0);
}

TEST_CASE("only a kernel that synchronises its grid asks for the cooperative launch's argument") {
  const std::string argument = "hidden_multigrid_sync_arg";
  CHECK_THAT(assemble("mov.u32 v, %envreg2;", "gfx942"), Contains(argument));
  CHECK_THAT(assemble("mov.u32 v, %ntid.x;", "gfx942"), !Contains(argument));
}
