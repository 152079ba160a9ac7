#include "frontend/parser.h"
#include "frontend/dump.h"
#include "tests/fuzz/fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  ptx::Diagnostics diagnostics;
  const ptx::Module module = ptx::parse(fuzz::sourceOf(fuzz::asText(data, size)), diagnostics);
  ptx::dump(module, llvm::nulls()); // follows every id, even after errors
  fuzz::checkDiagnostics(diagnostics);
  return 0;
}
