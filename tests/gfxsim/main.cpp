#include "tests/gfxsim/host/device.h"
#include "tests/gfxsim/job.h"

#include <CLI/CLI.hpp>

int main(int argc, char **argv) {
  CLI::App app("Runs the cases of a conformance job on a simulated AMD GPU.", "gfxsim");
  std::string processor;
  std::string modulePath;
  std::string jobPath;
  gfxsim::DeviceOptions options;
  app.add_option("--arch", processor, "The processor to simulate, such as gfx942")->required();
  app.add_option("--seed", options.scheduler.seed,
                 "Interleave waves and blocks at random; 0 takes them in turn");
  app.add_option("--max-instructions", options.scheduler.maxInstructions,
                 "Fail a launch that issues more")
      ->capture_default_str();
  app.add_option("--stack-size", options.stackBytes, "hipLimitStackSize, in bytes")
      ->capture_default_str();
  app.add_option("module", modulePath, "A code object or an offload bundle")->required();
  app.add_option("job", jobPath, "The cases, as JSON")->required();
  try {
    app.parse(argc, argv);
    gfxsim::Device device(processor.substr(0, processor.find(':')), options);
    gfxsim::runJob(device, modulePath, jobPath);
  } catch (const CLI::ParseError &error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const gfxsim::Error &error) {
    fmt::print(stderr, "gfxsim: error: {}\n", error.what());
    return 1;
  }
  return 0;
}
