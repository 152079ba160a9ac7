// Each check must catch a seeded fault, and let the same kernel pass without it.

#include "tests/gfxsim/tests/harness.h"

#include <catch2/catch.hpp>

#include <set>

using namespace gfxsim;
using Catch::Contains;

namespace {

struct SeededFault {
  const char *error;
  const char *processor;
  /// The kernel's body, with @ where `right` or `wrong` goes.
  std::string body;
  const char *right;
  const char *wrong;
  const char *directives = "";

  AssemblyKernel with(const char *text) const {
    return {processor, std::string(body).replace(body.find('@'), 1, text), directives};
  }
};

void check(std::initializer_list<SeededFault> faults) {
  for (const SeededFault &fault : faults) {
    CAPTURE(fault.processor, fault.body, fault.wrong);
    CHECK(run(fault.with(fault.right)).error.empty());
    CHECK_THAT(run(fault.with(fault.wrong)).error, Contains(fault.error));
  }
}

constexpr const char *lds = ".amdhsa_group_segment_fixed_size 256";
constexpr const char *scratch =
    ".amdhsa_private_segment_fixed_size 16\n.amdhsa_enable_private_segment 1";

} // namespace

TEST_CASE("registers, LDS and scratch start as garbage") {
  for (const char *body : {"", "v_accvgpr_read_b32 v2, a3", "ds_read_b32 v2, v1\ns_waitcnt 0",
                           "scratch_load_dword v2, off, off\ns_waitcnt 0"}) {
    const Outcome outcome = run({"gfx942", body, std::string(lds) + "\n" + scratch});
    REQUIRE(outcome.error.empty());
    CHECK(std::set(outcome.words.begin(), outcome.words.begin() + 64).size() == 64);
  }
  CHECK(run({"gfx1100", "v_mov_b32 v2, s9"}).words[0] > 0xffff);
}

TEST_CASE("an access outside its memory fails") {
  check({
      {"outside a buffer", "gfx942", "global_load_dword v3, v1, s[4:5] offset:@", "768", "769"},
      {"outside a buffer", "gfx1201", "global_store_b8 v1, v2, s[4:5] offset:@", "0", "-1"},
      {"outside a buffer", "gfx1030", "s_load_dword s8, s[4:5], @", "1020", "1024"},
      {"outside a buffer", "gfx1100", // A carry is lost.
       "s_add_u32 s8, s4, 1000\n@ s9, s5, 0\ns_load_b32 s10, s[8:9], 0", "s_addc_u32", "s_add_u32"},
      {"outside any buffer", "gfx942", "v_mov_b64 v[4:5], @\nflat_load_dword v3, v[4:5]", "s[4:5]",
       "0"},
      {"declared LDS", "gfx90a", "ds_write_b32 v1, v2 offset:@", "0", "1", lds},
      {"declared LDS", "gfx1100", "ds_load_2addr_b32 v[4:5], v1 offset1:@", "32", "33", lds},
      {"declared LDS", "gfx942",
       "s_mov_b64 s[8:9], src_shared_base\nv_mov_b64 v[4:5], s[8:9]\n"
       "flat_store_dword v[4:5], v2 offset:@",
       "252", "256", lds},
      {"declared scratch", "gfx1100", "scratch_store_b64 off, v[2:3], off offset:@", "8", "12",
       scratch},
      {"misaligned scalar", "gfx942", "s_load_dword s8, s[4:5], @", "4", "2"},
      {"misaligned atomic", "gfx942", "global_atomic_add v1, v0, s[4:5] offset:@", "4", "2"},
      {"leaves the code", "gfx942",
       "s_getpc_b64 s[8:9]\ns_add_u32 s8, s8, 12\ns_addc_u32 s9, s9, 0\ns_setpc_b64 @", "s[8:9]",
       "s[4:5]"},
  });
}

TEST_CASE("a register beyond the descriptor's count fails") {
  check({
      {"v32 is beyond", "gfx1100", "v_mov_b32 @, 0", "v31", "v32"},
      {"v[24:25] is beyond", "gfx942", "v_mov_b64 @, 0", "v[22:23]", "v[24:25]"},
      {"a8 is beyond", "gfx90a", "v_accvgpr_write_b32 @, 0", "a7", "a8"},
      {"s40 is beyond", "gfx950", "s_mov_b32 @, 0", "s15", "s40"},
      {"leads beyond", "gfx1030", "s_mov_b32 m0, @\nv_movreld_b32 v4, v0", "27", "28"},
  });
}

TEST_CASE("a result used before its wait fails") {
  const std::string twoLoads =
      "global_load_dword v2, v1, s[4:5]\nglobal_load_dword v3, v1, s[4:5]\n";
  const char *error = "before the wait";
  check({
      {error, "gfx90a", twoLoads + "s_waitcnt @", "vmcnt(1)", "vmcnt(2)"},
      {error, "gfx1100", twoLoads + "s_waitcnt @", "vmcnt(1)", "lgkmcnt(0)"},
      {error, "gfx1201", twoLoads + "@ 1", "s_wait_loadcnt", "s_wait_dscnt"},
      {error, "gfx942", twoLoads + "s_waitcnt vmcnt(1)\nv_mov_b32 @, 0", "v4", "v3"},
      // No more operations are in flight than their counter holds.
      {error, "gfx942",
       "global_load_dword v2, v1, s[4:5]\n.rept @\nglobal_load_dword v3, v1, s[4:5]\n.endr\n"
       "s_waitcnt lgkmcnt(0)",
       "63", "62"},
      {error, "gfx942",
       "ds_read_b32 v2, v1\n.rept @\nds_read_b32 v3, v1\n.endr\ns_waitcnt vmcnt(0)", "15", "14",
       lds},
      // Only CDNA counts stores with loads.
      {error, "gfx1030",
       "global_load_dword v2, v1, s[4:5]\nglobal_store_dword v1, v0, s[4:5]\ns_waitcnt vmcnt(@)",
       "0", "1"},
      {error, "gfx950", "ds_read_b32 v2, v1\n@", "s_waitcnt lgkmcnt(0)", "s_waitcnt vmcnt(0)", lds},
      {error, "gfx1100", "ds_bpermute_b32 v2, v1, v0\n@", "s_waitcnt lgkmcnt(0)", ""},
      // Scalar loads return in any order.
      {error, "gfx942",
       "s_load_dword s8, s[4:5], 0\ns_load_dword s9, s[4:5], 0\ns_waitcnt lgkmcnt(@)\nv_mov_b32 "
       "v2, s8",
       "0", "1"},
      {error, "gfx942", "global_load_dword v3, v1, s[4:5]\nds_read_b32 @, v1", "v4", "v3", lds},
  });
}

TEST_CASE("missing wait states around inline assembly fail") {
  const std::string setMode = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), 0\n";
  check({
      {"hazard", "gfx90a", setMode + "v_add_f32 v2, v0, v0\n@\n" + setMode, "s_nop 0", ""},
      {"hazard", "gfx942", setMode + "s_nop @\ns_getreg_b32 s8, hwreg(HW_REG_MODE)", "1", "0"},
      {"hazard", "gfx942",
       "v_mfma_f32_16x16x16_f16 v[8:11], v[4:5], v[4:5], 0\ns_nop @\nv_add_f32 v2, v9, v9", "6",
       "4"},
      {"hazard", "gfx90a",
       "v_add_f32 v3, v0, v0\ns_nop @\nv_mfma_f32_16x16x4f32 v[8:11], v3, v3, 0", "1", "0"},
      {"hazard", "gfx90a", "v_add_f32 v3, v0, v0\ns_nop @\nv_mov_b32_dpp v2, v3 row_shr:1", "1",
       "0"},
      {"hazard", "gfx950", "v_mfma_f32_16x16x32_f16 v[8:11], v[4:7], v[4:7], 0\n@, v[8:11]",
       "v_mfma_f32_16x16x32_f16 v[8:11], v[4:7], v[4:7]",
       "v_mfma_f32_16x16x16_f16 v[8:11], v[4:5], v[4:5]"},
      {"hazard", "gfx942", "v_dot2_f32_f16 v3, v0, v0, 0\ns_nop @\nv_add_f32 v2, v3, v3", "2", "1"},
      {"hazard", "gfx950", "v_rcp_f32 v3, v0\n@\nv_add_f32 v2, v3, v3", "s_nop 0", ""},
      {"hazard", "gfx1100", "v_rcp_f32 v3, v0\n@\ns_round_mode 5\nv_add_f32 v2, v3, v3",
       "s_waitcnt_depctr 0xfff", "s_nop 7"},
      {"hazard", "gfx1030", "global_atomic_fmax v1, v0, s[4:5]\ns_nop @\ns_denorm_mode 0", "2",
       "1"},
  });
}

TEST_CASE("code that meets a chip's errata fails") {
  const SeededFault dual{"equal parity", "gfx1100",
                         "v_dual_add_f32 v2, v4, v5 :: v_dual_add_f32 v3, @", "v7, v6", "v6, v6"};
  check({
      dual,
      {"equal parity", "gfx1151", dual.body, "v7, v6", "v7, v7"},
      {"without s_wait_alu", "gfx1201", "v_mov_b32 v2, s8\ns_mov_b32 s9, 1\n@\nv_mov_b32 v2, s9",
       "s_wait_alu 0xfffe", "s_nop 7"},
      {"without s_wait_alu", "gfx1201", "v_mov_b32 v2, @\ns_mov_b32 s9, 1\ns_add_co_u32 s9, s9, 1",
       "s10", "s9"},
  });
  CHECK(run(dual.with(dual.wrong), {}, {.scheduler = {.checksErrata = false}}).error.empty());
}

TEST_CASE("what is not simulated fails") {
  check({
      {"unknown instruction", "gfx942", "@ v2, v0, v0, v0", "v_fma_f32", "v_cubeid_f32"},
      {"unknown instruction", "gfx1100", "@", "s_nop 0", ".long 0xffffffff"},
      {"reversed operands", "gfx942", "@ v2, v0, v0 row_shr:1", "v_sub_u32_dpp",
       "v_subrev_u32_dpp"},
      {"'gds' is not simulated", "gfx1030", "ds_write_b32 v1, v2 @", "", "gds", lds},
  });
}

TEST_CASE("a deadlock fails") {
  const std::string poll = "again:\nglobal_load_dword v2, v1, s[4:5] glc\ns_waitcnt vmcnt(0)\n";
  check({
      {"deadlock", "gfx90a", poll + "v_cmp_eq_u32 vcc, @, v2\ns_cbranch_vccz again", "0", "1"},
      {"deadlock", "gfx1201", "@\ns_barrier_wait -1", "s_barrier_signal -1", ""},
  });

  SECTION("between a wave at the barrier and one that polls for it") {
    const AssemblyKernel kernel{"gfx90a", "v_cmp_gt_u32 vcc, 64, v0\ns_cbranch_vccz meet\n" + poll +
                                              "v_cmp_eq_u32 vcc, 0, v2\ns_cbranch_vccnz again\n"
                                              "meet:\ns_barrier"};
    Outcome outcome = run(kernel, {.block = {128, 1, 1}});
    CHECK_THAT(outcome.error, Contains("deadlock") && Contains("wave 0"));
    CHECK(outcome.counters[Unit::Global] < 100'000);
  }
  SECTION("but a wait for the clock is none") {
    CHECK(run({"gfx942", "again:\ns_memtime s[8:9]\ns_waitcnt 0\ns_lshr_b32 s8, s8, 20\n"
                         "s_cbranch_scc0 again"})
              .error.empty());
  }
  SECTION("but a long loop that stores nothing is none") {
    const AssemblyKernel kernel{"gfx942",
                                "s_mov_b32 s8, 0\nagain:\ns_barrier\ns_add_u32 s8, s8, 1\n"
                                "s_cmp_lt_u32 s8, 30000\ns_cbranch_scc1 again"};
    CHECK(run(kernel, {.block = {128, 1, 1}}).error.empty());
    CHECK_THAT(run(kernel, {.block = {128, 1, 1}}, {.scheduler = {.maxInstructions = 1000}}).error,
               Contains("no end after 1000"));
  }
}

TEST_CASE("matrix instructions and the execution mask") {
  const std::string zeros = "v_mov_b32 v4, 0\nv_mov_b32 v5, 0\n";
  check({
      {"needs all lanes", "gfx1201",
       "s_mov_b32 exec_lo, @\nv_wmma_f32_16x16x16_f16 v[8:15], v[4:7], v[4:7], 0", "-1", "0xffff"},
      {"every group of 16 lanes", "gfx1100",
       zeros + "v_mov_b32 v5, @\nv_wmma_i32_16x16x16_iu4 v[8:15], v[4:5], v[4:5], v[8:15]", "7",
       "v0"},
  });

  // The inactive half of the wave is read, and its registers are overwritten.
  const Outcome outcome = run({"gfx942", R"(
      v_mov_b32 v3, 1.0
      s_mov_b32 exec_hi, 0
      s_nop 4
      v_mfma_f32_16x16x4_f32 v[4:7], v3, v3, 0
      s_mov_b32 exec_hi, -1
      s_nop 15
      v_cvt_u32_f32 v2, v4)"});
  CHECK(outcome.words[0] == 4);
  CHECK(outcome.words[63] == 4);
}

TEST_CASE("ds_bpermute reads 0 from an inactive lane") {
  const Outcome outcome =
      run({"gfx942", "s_mov_b64 exec, 7\nds_bpermute_b32 v2, v1, v0 offset:4\ns_waitcnt 0"});
  CHECK(std::vector(outcome.words.begin(), outcome.words.begin() + 3) == std::vector{1U, 2U, 0U});
}

TEST_CASE("a trap is an error, and what was stored before it stays") {
  const Outcome outcome = run({"gfx1100", "global_store_b32 v1, v0, s[4:5]\ns_trap 2"});
  CHECK_THAT(outcome.error, Catch::StartsWith("trap"));
  CHECK(outcome.words[31] == 31);
}
