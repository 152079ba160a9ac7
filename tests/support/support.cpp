#include "tests/support/support.h"

#include <fmt/core.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/Regex.h>

#include <cstdlib>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <tuple>

namespace test {

static void require(std::error_code error, std::string_view what) {
  if (error)
    throw std::system_error(error, std::string(what));
}

TemporaryFolder::TemporaryFolder() {
  llvm::SmallString<128> made;
  require(llvm::sys::fs::createUniqueDirectory("ptx2hsaco-test", made), "temporary folder");
  root = made.str();
}

TemporaryFolder::~TemporaryFolder() { std::ignore = llvm::sys::fs::remove_directories(root); }

std::string TemporaryFolder::path(std::string_view name) const {
  return fmt::format("{}/{}", root, name);
}

std::string TemporaryFolder::write(std::string_view name, std::string_view contents) const {
  std::string file = path(name);
  require(llvm::sys::fs::create_directories(llvm::sys::path::parent_path(file)), file);
  std::ofstream stream;
  stream.exceptions(std::ios::failbit | std::ios::badbit);
  stream.open(file, std::ios::binary);
  stream << contents << std::flush;
  return file;
}

std::string readFile(const std::string &path) {
  auto buffer = llvm::MemoryBuffer::getFile(path);
  require(buffer.getError(), path);
  return (*buffer)->getBuffer().str();
}

std::string sourcePath(std::string_view relative) {
  return fmt::format("{}/{}", PTX2HSACO_SOURCE_DIR, relative);
}

std::string compilerPath() { return PTX2HSACO_PATH; }

std::string simulatorPath() {
  const char *other = std::getenv("GFXSIM");
  return other ? other : GFXSIM_PATH;
}

std::string llvmToolPath(std::string_view name) {
  return fmt::format("{}/{}", LLVM_TOOLS_DIR, name);
}

ProcessResult run(const Arguments &command, std::string_view input) {
  TemporaryFolder folder;
  std::string in = folder.write("in", input), out = folder.write("out", ""),
              err = folder.write("err", "");
  std::vector<llvm::StringRef> words(command.begin(), command.end());
  std::string failure;
  int status = llvm::sys::ExecuteAndWait(words.front(), words, std::nullopt, {in, out, err},
                                         /*SecondsToWait=*/0, /*MemoryLimit=*/0, &failure);
  return {status, readFile(out), readFile(err) + failure};
}

ProcessResult runCompiler(const Arguments &arguments, std::string_view input) {
  Arguments command = {compilerPath()};
  llvm::append_range(command, arguments);
  return run(command, input);
}

ProcessResult compile(std::string_view ptx, std::string_view target, const Arguments &flags) {
  TemporaryFolder folder;
  Arguments arguments = {folder.write("input.ptx", ptx), fmt::format("--offload-arch={}", target),
                         "--verify", "-o", "-"};
  llvm::append_range(arguments, flags);
  return runCompiler(arguments);
}

static std::string emit(std::string_view kind, std::string_view ptx, std::string_view target,
                        Arguments flags) {
  flags.push_back(fmt::format("--emit={}", kind));
  ProcessResult result = compile(ptx, target, flags);
  if (result.status != 0)
    throw std::runtime_error(fmt::format("compiling for {} failed:\n{}", target, result.err));
  return result.out;
}

std::string compileToAssembly(std::string_view ptx, std::string_view target,
                              const Arguments &flags) {
  return emit("asm", ptx, target, flags);
}

std::string compileToLlvm(std::string_view ptx, std::string_view target, const Arguments &flags) {
  return emit("llvm", ptx, target, flags);
}

std::vector<std::string> mnemonics(std::string_view assembly) {
  static const llvm::Regex mnemonic("^(s|v|ds|global|flat|scratch|buffer|image)_[a-z0-9_]+$");
  std::vector<std::string> found;
  for (llvm::StringRef line : llvm::split(assembly, '\n')) {
    // A VOPD line holds two operations.
    for (llvm::StringRef operation : llvm::split(line.split(';').first, "::")) {
      llvm::StringRef word = llvm::getToken(operation).first;
      if (mnemonic.match(word))
        found.push_back(word.str());
    }
  }
  return found;
}

int countInstructions(std::string_view assembly, std::string_view prefix) {
  return llvm::count_if(mnemonics(assembly),
                        [&](const std::string &name) { return name.starts_with(prefix); });
}

} // namespace test
