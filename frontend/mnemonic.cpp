#include "frontend/mnemonic.h"

#include "frontend/lexer.h"
#include "frontend/wording.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringMap.h>

#include <vector>

namespace ptx {
namespace {

const std::vector<Word> &fixedWords() {
  static const std::vector<Word> words = [] {
    std::vector<Word> all;
    auto add = [&](Word::Kind kind, auto value, llvm::StringRef text) {
      all.push_back({.kind = kind, .value = static_cast<uint16_t>(value), .text = text});
    };
    for (unsigned type = 1; type < typeCount; ++type)
      add(Word::Kind::Type, type, spelling(static_cast<Type>(type)));
    for (Space space : {Space::Global, Space::Const, Space::Shared, Space::Local, Space::Param})
      add(Word::Kind::Space, space, spelling(space));
    for (unsigned modifier = 0; modifier < modifierCount; ++modifier)
      add(Word::Kind::Modifier, modifier, spelling(static_cast<Mod>(modifier)));
    add(Word::Kind::Vector, 2, "v2");
    add(Word::Kind::Vector, 4, "v4");
    add(Word::Kind::Vector, 8, "v8");
    return all;
  }();
  return words;
}

std::optional<Shape> readShape(llvm::StringRef text) {
  Shape shape;
  auto consume = [&](llvm::StringRef letter, uint16_t &size) {
    return text.consume_front(letter) && !text.consumeInteger(10, size);
  };
  if (consume("m", shape.m) && consume("n", shape.n) && (text.empty() || consume("k", shape.k)) &&
      text.empty())
    return shape;
  return std::nullopt;
}

} // namespace

Word Word::read(llvm::StringRef text) {
  static const llvm::StringMap<Word> byText = [] {
    llvm::StringMap<Word> map;
    for (const Word &word : fixedWords())
      map[word.text] = word;
    return map;
  }();
  Word word = byText.lookup(text);
  word.text = text;
  if (std::optional<Shape> shape = readShape(text)) {
    word.kind = Kind::Shape;
    word.shape = *shape;
  }
  return word;
}

Space Word::space() const {
  if (kind == Kind::Space)
    return static_cast<Space>(value);
  if (kind == Kind::Modifier && (modifier() == Mod::SharedCta || modifier() == Mod::SharedCluster))
    return Space::Shared;
  if (kind == Kind::Modifier && (modifier() == Mod::ParamEntry || modifier() == Mod::ParamFunc))
    return Space::Param;
  return Space::Generic;
}

Word::Group Word::group() const {
  if (kind == Kind::Type)
    return Group::Types;
  if (space() != Space::Generic)
    return Group::Spaces;
  if (kind == Kind::Modifier && (modifier() == Mod::Row || modifier() == Mod::Col))
    return Group::Layouts;
  return Group::Unordered;
}

static std::optional<Op> opcodeNamed(llvm::StringRef text) {
  static const llvm::StringMap<std::optional<Op>> bySpelling = [] {
    llvm::StringMap<std::optional<Op>> map;
    for (unsigned op = 0; op < opCount; ++op)
      map[spelling(static_cast<Op>(op))] = static_cast<Op>(op);
    return map;
  }();
  return bySpelling.lookup(text);
}

Mnemonic Mnemonic::read(SourceRange text) {
  constexpr size_t mostWordsInOpcode = 4; // cp.reduce.async.bulk.tensor
  Lexer lexer(text.begin());
  Token token = lexer.next();
  std::string name = token.text.str();
  Mnemonic mnemonic{.op = opcodeNamed(name)};
  for (size_t count = 1; token.text.end() < text.end(); ++count) {
    token = lexer.next();
    mnemonic.words.push_back(Word::read(token.text.drop_front()));
    if (count > mostWordsInOpcode)
      continue;
    name += token.text;
    if (std::optional<Op> longer = opcodeNamed(name))
      mnemonic = {.op = longer};
  }
  return mnemonic;
}

llvm::StringRef nearestOpcode(llvm::StringRef text) {
  std::vector<llvm::StringRef> candidates(opCount);
  for (unsigned op = 0; op < opCount; ++op)
    candidates[op] = spelling(static_cast<Op>(op));
  return nearest(text, candidates);
}

llvm::StringRef nearestWord(llvm::StringRef text) {
  return nearest(text,
                 llvm::map_to_vector(fixedWords(), [](const Word &word) { return word.text; }));
}

} // namespace ptx
