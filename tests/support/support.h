// What the Catch2 tests share: a temporary folder, and ways to run the built tools.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace test {

using Arguments = std::vector<std::string>;

/// The targets that the conformance corpus runs on: three with wave64, then three with wave32.
inline const Arguments sixTargets = {"gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"};

/// A new folder, which is removed with its contents.
class TemporaryFolder {
public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder &) = delete;
  TemporaryFolder &operator=(const TemporaryFolder &) = delete;
  ~TemporaryFolder();

  const std::string &path() const { return root; }
  std::string path(std::string_view name) const;
  /// Writes a file, with any folders above it, and returns its path.
  std::string write(std::string_view name, std::string_view contents) const;

private:
  std::string root;
};

/// Throws if the file cannot be read.
std::string readFile(const std::string &path);

/// The path of a file of the repository, such as "examples/saxpy.ptx".
std::string sourcePath(std::string_view relative);
std::string compilerPath();
/// The built simulator, unless the environment variable GFXSIM names another.
std::string simulatorPath();
/// A tool of the LLVM that we link, by its name without a version: "llvm-objdump".
std::string llvmToolPath(std::string_view name);

struct ProcessResult {
  int status; ///< Negative if the program crashed, or could not be started.
  std::string out;
  std::string err;
};

/// Runs `command[0]`, a path, with `input` as its standard input.
ProcessResult run(const Arguments &command, std::string_view input = {});
ProcessResult runCompiler(const Arguments &arguments, std::string_view input = {});

/// Runs the compiler, with LLVM's verifiers on, over PTX text in a file named "input.ptx". What it
/// writes is the result's `out`.
ProcessResult compile(std::string_view ptx, std::string_view target, const Arguments &flags = {});
/// These two throw with the compiler's diagnostics if it fails.
std::string compileToAssembly(std::string_view ptx, std::string_view target,
                              const Arguments &flags = {});
std::string compileToLlvm(std::string_view ptx, std::string_view target,
                          const Arguments &flags = {});

/// The mnemonic of each instruction of an assembly listing, in order.
std::vector<std::string> mnemonics(std::string_view assembly);
/// How many instructions have a mnemonic that starts with `prefix`.
int countInstructions(std::string_view assembly, std::string_view prefix);

} // namespace test
