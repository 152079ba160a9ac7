#pragma once

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/MemoryBuffer.h>

#include <memory>
#include <string>

namespace ptx {

/// A place is the text itself: it points into a Source.
using SourceRange = llvm::StringRef;

/// One PTX text, and the name by which diagnostics call it.
struct Source {
  std::string name;
  std::unique_ptr<llvm::MemoryBuffer> buffer; // followed by a NUL

  llvm::StringRef text() const { return buffer->getBuffer(); }
};

} // namespace ptx
