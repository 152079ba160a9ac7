#pragma once

#include <llvm/ADT/StringRef.h>

#include <cstdint>

namespace ptx {

enum class TokenKind : uint8_t {
  End,
  Identifier, // `%r1`, `add`, `$L__BB0_1`
  Dotted,     // `.reg`, `.shared::cta`, `.2d`
  Number,     // not yet validated
  String,     // with its quotes
  Underscore,
  LeftParen,
  RightParen,
  LeftBracket,
  RightBracket,
  LeftBrace,
  RightBrace,
  Comma,
  Semicolon,
  Colon,
  At,
  Assign,
  Question,
  Plus,
  Minus,
  Star,
  Slash,
  Percent,
  Tilde,
  Bang,
  Ampersand,
  Pipe,
  Caret,
  Less,
  Greater,
  LessEqual,
  GreaterEqual,
  Equal,
  NotEqual,
  ShiftLeft,
  ShiftRight,
  AndAnd,
  OrOr,
  // Mistakes.
  Stray,
  OpenComment,
  OpenString,
  Preprocessor,
};

struct Token {
  TokenKind kind = TokenKind::End;
  llvm::StringRef text;

  bool is(TokenKind other) const { return kind == other; }
};

/// Reads tokens up to the first NUL. It is only a cursor, so a copy looks ahead.
class Lexer {
public:
  explicit Lexer(const char *text) : cursor(text) {}

  Token next();
  /// Passes over the dotted words that follow with no space before them, and returns their end.
  const char *skipAdjacentDottedWords();

private:
  TokenKind scan();
  TokenKind scanDotted();
  TokenKind scanNumber();
  TokenKind scanString();
  TokenKind scanOperator();
  void skipName();
  void skipLine();
  /// False at a comment that never ends.
  bool skipSpace();

  const char *cursor;
};

} // namespace ptx
