#include "frontend/parser.h"

#include "frontend/parse/module_parser.h"

#include <optional>
#include <utility>

namespace ptx {

/// Why the bytes cannot be PTX at all.
static std::optional<std::string> whyUnreadable(llvm::StringRef text) {
  const llvm::StringRef trimmed = text.rtrim(llvm::StringRef(" \t\r\n\0", 5));
  if (trimmed.empty())
    return "the input is empty";
  if (trimmed.contains('\0'))
    return "the input is binary data, not PTX text";
  return std::nullopt;
}

Module parse(std::shared_ptr<const Source> source, Diagnostics &diagnostics) {
  diagnostics.addSource(source);
  llvm::StringRef text = source->text();
  text.consume_front("\xEF\xBB\xBF");

  Module module;
  module.arenas.push_back(std::make_unique<llvm::BumpPtrAllocator>());
  if (std::optional<std::string> reason = whyUnreadable(text))
    diagnostics.error({}, std::move(*reason)).file = source->name;
  else
    ModuleParser(text.begin(), module, diagnostics).parseModule();
  module.sources.push_back(std::move(source));
  return module;
}

} // namespace ptx
