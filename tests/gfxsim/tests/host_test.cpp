// Loading, launching and scheduling, as HIP and the hardware do them.

#include "tests/gfxsim/tests/harness.h"

#include <catch2/catch.hpp>

#include <set>

using namespace gfxsim;
using Catch::Contains;

static std::string bundle(const test::Arguments &processors, const test::Arguments &flags) {
  const test::TemporaryFolder folder;
  test::Arguments command = {test::llvmToolPath("clang-offload-bundler"), "--type=o",
                             "--targets=host-x86_64-unknown-linux-gnu", "--input=/dev/null",
                             "--output=" + folder.path("bundle")};
  for (const std::string &processor : processors) {
    const AssemblyKernel kernel{processor, "v_mov_b32 v2, 0x" + processor.substr(3)};
    command.push_back("--targets=hipv4-amdgcn-amd-amdhsa--" + processor);
    command.push_back("--input=" + folder.write(processor, kernel.build()));
  }
  command.insert(command.end(), flags.begin(), flags.end());
  const test::ProcessResult result = test::run(command);
  INFO(result.err);
  REQUIRE(result.status == 0);
  return test::readFile(folder.path("bundle"));
}

TEST_CASE("a bundle gives each processor its own entry") {
  for (const test::Arguments &flags : {test::Arguments(), test::Arguments{"--compress"}}) {
    const std::string file = bundle({"gfx90a", "gfx1100"}, flags);
    CHECK(run("gfx90a", file, {}).words[0] == 0x90a);
    CHECK(run("gfx1100", file, {}).words[0] == 0x1100);
    CHECK_THAT(run("gfx942", file, {}).error, Contains("no code for gfx942"));
    CHECK_THAT(run("gfx1100", file.substr(0, file.size() - 1), {}).error, Contains("cut short"));
  }
}

TEST_CASE("what the loader would refuse is refused") {
  const std::string file = AssemblyKernel{"gfx942"}.build();
  CHECK_THAT(run("gfx950", file, {}).error, Contains("is for gfx942"));
  CHECK_THAT(run("gfx942", "text", {}).error, Contains("neither an ELF"));
  for (size_t size = 4; size < file.size(); size += 211)
    CHECK_THAT(run("gfx942", file.substr(0, size), {}).error, Contains("damaged"));
  const std::string undefined =
      compileSource("gfx942", "[[gnu::visibility(\"default\")]] extern int absent; KERNEL test(int "
                              "*out) { *out = absent; }");
  CHECK_THAT(run("gfx942", undefined, {}).error, Contains("'absent' is undefined"));
  const std::string generic = compileSource("gfx11-generic", "KERNEL test(int *out) { *out = 5; }");
  CHECK(run("gfx1151", generic, {}).words[0] == 5);
  CHECK_THAT(run("gfx1201", generic, {}).error, Contains("is for gfx11-generic"));
}

TEST_CASE("what HIP would not launch is refused") {
  const AssemblyKernel kernel{"gfx942", "", ".amdhsa_group_segment_fixed_size 1024"};
  CHECK(run(kernel, {.block = {16, 16, 1}, .dynamicSharedBytes = 63 << 10}).error.empty());
  CHECK_THAT(run(kernel, {.block = {257, 1, 1}}).error, Contains("max_flat_workgroup_size"));
  CHECK_THAT(run(kernel, {.dynamicSharedBytes = (63 << 10) + 1}).error, Contains("bytes of LDS"));
  CHECK_THAT(run(kernel, {.grid = {1, 0, 1}}).error, Contains("invalid launch"));
  CHECK_THAT(run(kernel, {{1 << 24, 1, 1}, {256, 1, 1}}).error, Contains("invalid launch"));
}

TEST_CASE("a dynamic stack is the larger of the frame and the limit, cut to 16 KiB") {
  const auto stackWith = [](unsigned frame) {
    const std::string directives = fmt::format(
        ".amdhsa_enable_private_segment 1\n.amdhsa_private_segment_fixed_size {}", frame);
    return run({"gfx942", "", directives, ".uses_dynamic_stack: true"}).counters.scratchBytes;
  };
  CHECK(stackWith(16) == 1024);
  CHECK(stackWith(2000) == 2000);
  CHECK(stackWith(20000) == 16384);
}

TEST_CASE("variables are relocated, exported and managed") {
  Device device("gfx1030");
  const auto module = device.load(compileSource("gfx1030", R"(
      int table[2] = {3, 4};
      int *second = &table[1];
      int initial asm("shared.managed") = 10;
      int *shared;
      KERNEL test() { *shared += *second; })"));
  const Region *table = module->findVariable("table");
  REQUIRE(table != nullptr);
  CHECK(table->size == 8);
  launch(device, *module, "test", {}, {});
  CHECK(download<int>(device, module->findVariable("shared")->address, 1)[0] == 14);
}

TEST_CASE("threads learn the shape of their launch") {
  constexpr const char *source = R"(
      #include <gpuintrin.h>
      KERNEL test(unsigned *out) {
        unsigned at = 0;
        for (int axis = 2; axis >= 0; --axis)
          at = (at * __gpu_num_blocks(axis) + __gpu_block_id(axis)) * __gpu_num_threads(axis) +
               __gpu_thread_id(axis);
        out[at] = at + 1;
      })";
  for (const char *processor : {"gfx90a", "gfx1030", "gfx1201"}) {
    const Outcome outcome =
        run(processor, compileSource(processor, source), {{2, 1, 3}, {7, 3, 2}});
    for (unsigned at = 0; at < 256; ++at)
      REQUIRE(outcome.words[at] == (at < 252 ? at + 1 : 0));
  }
}

TEST_CASE("blocks that wait for later blocks go on, in an order that depends on the seed") {
  const std::string code = compileSource("gfx1100", R"(
      KERNEL test(unsigned *out) {
        __atomic_fetch_add(&out[0], 1, __ATOMIC_RELAXED);
        while (__atomic_load_n(&out[0], __ATOMIC_RELAXED) != 40) {}
        out[2 + __atomic_fetch_add(&out[1], 1, __ATOMIC_RELAXED)] = __builtin_amdgcn_workgroup_id_x();
      })");
  std::set<std::vector<uint32_t>> orders;
  for (const uint64_t seed : {0, 1, 2, 2}) {
    const Outcome outcome = run("gfx1100", code, {.grid = {40, 1, 1}}, {.scheduler = {seed}});
    CHECK(outcome.words[1] == 40);
    orders.insert(outcome.words);
  }
  CHECK(orders.size() == 3);
}

TEST_CASE("only a cooperative launch has grid information") {
  const std::string code = compileSource("gfx942", R"(
      KERNEL test(unsigned *out) {
        const unsigned *grid = ((const unsigned *const *)__builtin_amdgcn_implicitarg_ptr())[11];
        *out = grid ? grid[10] : 99;
      })");
  CHECK(run("gfx942", code, {.grid = {3, 2, 1}}).words[0] == 99);
  CHECK(run("gfx942", code, {.grid = {3, 2, 1}, .cooperative = true}).words[0] == 6);
}

TEST_CASE("buffered printf, as clang generates it for HIP, is printed") {
  // HIP's device library supplies the allocator; this one serves a single thread.
  constexpr const char *source = R"(
      extern "C" __attribute__((device)) int printf(const char *, ...);
      extern "C" __attribute__((device, used)) char __attribute__((address_space(1))) *
      __printf_alloc(unsigned size) {
        char *buffer = ((char *const *)__builtin_amdgcn_implicitarg_ptr())[9];
        const unsigned at = 8 + __atomic_fetch_add((unsigned *)buffer, size, __ATOMIC_RELAXED);
        return (char __attribute__((address_space(1))) *)(buffer + at);
      }
      extern "C" __attribute__((global)) void test(const char *text) {
        printf("%d%% of %*.2f, %s, %llx\n", -5, 6, 0.126, "a text", 1ULL << 40);
        printf(text, 'x');
      })";
  Device device("gfx942");
  const auto module = device.load(compileHip("gfx942", source));
  launch(device, *module, "test", {}, {upload(device, std::vector{'<', '%', 'c', '>', '\0'})});
  CHECK(device.takePrintedText().output == "-5% of   0.13, a text, 10000000000\n<x>");
}

TEST_CASE("counters") {
  const std::string load = "global_load_dword v2, v1, s[4:5]\n";
  const std::string wait = "s_waitcnt vmcnt(0)\n";
  Counters counters = run({"gfx942", load + load + "s_waitcnt vmcnt(1)\n" + wait +
                                         "v_mfma_f32_16x16x16_f16 a[0:3], v[4:5], v[4:5], 0\n"
                                         "v_readlane_b32 s8, v0, 1"})
                          .counters;
  CHECK(counters.named().front() == std::pair<std::string_view, uint64_t>("instructions", 12));
  CHECK(counters[Unit::Global] == 3);
  CHECK(counters[Unit::CrossLane] == 1);
  CHECK(counters.matrixMacs == 16 * 16 * 16);
  CHECK(counters.vgprs == 32);
  // One stop is for the kernel's argument.
  CHECK(counters.memoryWaits == 2);
  CHECK(run({"gfx942", load + wait + wait + load + wait}).counters.memoryWaits == 3);
}

TEST_CASE("the executable runs a job, and goes on after a case that fails") {
  const test::TemporaryFolder folder;
  const std::string module =
      folder.write("module", AssemblyKernel{"gfx1201", "v_mov_b32 v2, 0x21646162"}.build());
  const auto makeCase = [&](const char *name, unsigned threads) {
    return fmt::format(R"({{"name": "{}", "buffers": ["{}"], "symbols": {{}}, "launches": [
        {{"kernel": "test", "grid": [1, 1, 1], "block": [{}, 1, 1], "dynamic_shared": 0,
          "params": "0000000000000000", "pointers": [[0, 0, 2]]}}]}})",
                       name, folder.write(name, "........"), threads);
  };
  const std::string job =
      folder.write("job", "[" + makeCase("over", 2) + "," + makeCase("fits", 1) + "]");
  const test::ProcessResult result =
      test::run({test::simulatorPath(), "--arch", "gfx1201", module, job});
  CHECK(result.status == 0);
  const size_t secondLine = result.out.find('\n');
  CHECK_THAT(result.out.substr(0, secondLine), Contains(R"("error":"access outside a buffer)"));
  CHECK_THAT(result.out.substr(secondLine), Contains(R"("name":"fits")") && !Contains("error"));
  CHECK(test::readFile(folder.path("fits")) == "..bad!..");

  CHECK(test::run({test::simulatorPath(), "--arch", "gfx1201", module, module}).status == 1);
  CHECK(test::run({test::simulatorPath(), "--arch", "gfx600", module, job}).status == 1);
  CHECK(test::run({test::simulatorPath(), module, job}).status == 2);
}
