// What the fuzzers share.
#pragma once

#include "frontend/diagnostics.h"
#include "frontend/source.h"

#include <llvm/Support/ErrorHandling.h>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace fuzz {

inline llvm::StringRef asText(const uint8_t *data, size_t size) {
  return {reinterpret_cast<const char *>(data), size};
}

inline std::shared_ptr<const ptx::Source> sourceOf(llvm::StringRef text) {
  return std::make_shared<ptx::Source>(
      ptx::Source{"input.ptx", llvm::MemoryBuffer::getMemBufferCopy(text)});
}

inline void require(bool condition, const char *rule) {
  if (!condition)
    llvm::reportFatalInternalError(rule);
}

inline void checkDiagnostics(const ptx::Diagnostics &diagnostics) {
  size_t errors = 0;
  for (const ptx::Diagnostic &diagnostic : diagnostics.all()) {
    require(!diagnostic.file.empty(), "every diagnostic names its file");
    errors += diagnostic.severity == ptx::Severity::Error;
    ptx::print(diagnostic, llvm::nulls());
  }
  require(errors < 2 * ptx::limits::errors, "the number of errors is bounded");
}

} // namespace fuzz
