// How messages name things.
#pragma once

#include "frontend/ast.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <string>

namespace ptx {

/// Text from the input between quotes, on one line, and cut short if it is very long.
std::string quoted(llvm::StringRef text);
/// '.u32', with the quotes.
std::string quoted(Type type);
/// '.shared', with the quotes.
std::string quoted(Space space);
/// Without the dot: "shared".
llvm::StringRef spelling(Space space);
/// "1 operand", "2 operands".
std::string counted(uint64_t count, llvm::StringRef noun);
/// "a, b or c".
std::string alternatives(llvm::ArrayRef<std::string> choices);
/// The candidate that `word` most likely is a misspelling of, or nothing.
llvm::StringRef nearest(llvm::StringRef word, llvm::ArrayRef<llvm::StringRef> candidates);

} // namespace ptx
