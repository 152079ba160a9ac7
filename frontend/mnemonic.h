// A mnemonic is an opcode with the dotted words after it: `ld` and `.global.v4.u32`.
#pragma once

#include "frontend/ast.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

#include <optional>
#include <string>

namespace ptx {

struct Word {
  enum class Kind : uint8_t { Unknown, Modifier, Type, Space, Vector, Shape };
  /// Words may be written in any order, except among those of one of these groups.
  enum class Group : uint8_t { Unordered, Types, Spaces, Layouts };

  Kind kind = Kind::Unknown;
  uint16_t value = 0; // the Mod, Type or Space, or the vector's size
  Shape shape;
  llvm::StringRef text; // without the dot

  /// The meaning of a word, which is given without its dot.
  static Word read(llvm::StringRef text);

  Mod modifier() const { return static_cast<Mod>(value); }
  Type type() const { return static_cast<Type>(value); }
  /// What `.shared` and `.shared::cta` name, and Generic for words that name no space.
  Space space() const;
  Group group() const;
  /// With the dot, for a word that was read from a source.
  SourceRange range() const { return {text.data() - 1, text.size() + 1}; }
};

struct Mnemonic {
  std::optional<Op> op;
  llvm::SmallVector<Word, 8> words;

  /// `text` lies in a source. It may have spaces and comments between its words.
  static Mnemonic read(SourceRange text);
};

// For a misspelling, what was probably meant, or nothing.
llvm::StringRef nearestOpcode(llvm::StringRef text);
llvm::StringRef nearestWord(llvm::StringRef text);

} // namespace ptx
