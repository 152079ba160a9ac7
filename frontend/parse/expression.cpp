#include "frontend/parse/expression.h"

#include "frontend/wording.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <optional>

namespace ptx {
namespace {

using enum TokenKind;

Constant truth(bool value) { return {Type::S64, value}; }
Constant real(double value) { return {Type::F64, std::bit_cast<uint64_t>(value)}; }

template <typename Value, typename... Format>
std::errc readAll(llvm::StringRef text, Value &value, Format... format) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, format...);
  return end == text.end() ? error : std::errc::invalid_argument;
}

std::errc readNumber(llvm::StringRef text, Constant &constant) {
  const char prefix = text.size() > 1 && text[0] == '0' ? llvm::toLower(text[1]) : '\0';
  if (prefix == 'f' || prefix == 'd') {
    constant.type = prefix == 'f' ? Type::F32 : Type::F64;
    if (text.size() != 2 + bitWidth(constant.type) / 4)
      return std::errc::invalid_argument;
    return readAll(text.drop_front(2), constant.bits, 16);
  }
  if (prefix != 'x' &&
      llvm::any_of(text, [](char c) { return c == '.' || c == 'e' || c == 'E'; })) {
    double value = 0;
    const std::errc error = readAll(text, value);
    constant = real(value);
    return error;
  }
  const bool hasSuffix = text.consume_back("U");
  const std::errc error = prefix == 'x'   ? readAll(text.drop_front(2), constant.bits, 16)
                          : prefix == 'b' ? readAll(text.drop_front(2), constant.bits, 2)
                                          : readAll(text, constant.bits, prefix ? 8 : 10);
  constant.type = hasSuffix || constant.bits >> 63 ? Type::U64 : Type::S64;
  return error;
}

Constant parseNumber(TokenStream &tokens, const char *what) {
  const llvm::StringRef text = tokens.expect(Number, what);
  Constant constant;
  const std::errc error = readNumber(text, constant);
  if (error == std::errc::result_out_of_range)
    tokens.fail(text, quoted(text) + " does not fit in 64 bits");
  if (error != std::errc())
    tokens.fail(text, quoted(text) + " is not a valid number");
  return constant;
}

/// Higher binds tighter, as in C; 0 for a token that is no binary operator.
unsigned precedenceOf(TokenKind kind) {
  // clang-format off
  switch (kind) {
  case Star: case Slash: case Percent: return 10;
  case Plus: case Minus: return 9;
  case ShiftLeft: case ShiftRight: return 8;
  case Less: case Greater: case LessEqual: case GreaterEqual: return 7;
  case Equal: case NotEqual: return 6;
  case Ampersand: return 5;
  case Caret: return 4;
  case Pipe: return 3;
  case AndAnd: return 2;
  case OrOr: return 1;
  default: return 0;
  }
  // clang-format on
}

template <typename Value> std::optional<Constant> compare(TokenKind kind, Value a, Value b) {
  // clang-format off
  switch (kind) {
  case Less: return truth(a < b);
  case Greater: return truth(a > b);
  case LessEqual: return truth(a <= b);
  case GreaterEqual: return truth(a >= b);
  case Equal: return truth(a == b);
  case NotEqual: return truth(a != b);
  default: return std::nullopt;
  }
  // clang-format on
}

std::optional<Constant> applyToFloats(TokenKind kind, double a, double b) {
  // clang-format off
  switch (kind) {
  case Plus: return real(a + b);
  case Minus: return real(a - b);
  case Star: return real(a * b);
  case Slash: return real(a / b);
  default: return compare(kind, a, b);
  }
  // clang-format on
}

uint64_t divideSigned(int64_t a, int64_t b) {
  return b == -1 ? 0 - static_cast<uint64_t>(a) : static_cast<uint64_t>(a / b);
}

std::optional<Constant> applyToIntegers(TokenKind kind, Constant left, Constant right) {
  const Type type = left.type == Type::U64 ? left.type : right.type;
  const uint64_t a = left.bits, b = right.bits;
  const auto signedA = static_cast<int64_t>(a), signedB = static_cast<int64_t>(b);
  const uint64_t shift = b % 64;
  // clang-format off
  switch (kind) {
  case Plus: return Constant{type, a + b};
  case Minus: return Constant{type, a - b};
  case Star: return Constant{type, a * b};
  case Slash: return Constant{type, type == Type::U64 ? a / b : divideSigned(signedA, signedB)};
  case Percent: return Constant{Type::U64, a % b};
  case ShiftLeft: return Constant{left.type, a << shift};
  case ShiftRight: return Constant{left.type, left.type == Type::U64 ? a >> shift : signedA >> shift};
  case Ampersand: return Constant{type, a & b};
  case Caret: return Constant{type, a ^ b};
  case Pipe: return Constant{type, a | b};
  case AndAnd: return truth(a != 0 && b != 0);
  case OrOr: return truth(a != 0 || b != 0);
  default: return type == Type::U64 ? compare(kind, a, b) : compare(kind, signedA, signedB);
  }
  // clang-format on
}

class ExpressionParser {
public:
  explicit ExpressionParser(TokenStream &tokens) : tokens(tokens) {}

  Constant parseConditional(unsigned depth) {
    const Constant condition = parseBinary(1, depth);
    if (!tokens.at(Question))
      return condition;
    const SourceRange question = tokens.take();
    requireInteger(condition, question);
    const Constant ifTrue = parseConditional(depth + 1);
    tokens.expect(Colon, "':'");
    const Constant ifFalse = parseConditional(depth + 1);
    requireSameClass(ifTrue, ifFalse, question);
    return condition.bits ? ifTrue : ifFalse;
  }

private:
  Constant parseBinary(unsigned lowest, unsigned depth) {
    Constant left = parseUnary(depth);
    while (precedenceOf(tokens.current().kind) >= lowest) {
      const Token operation = tokens.current();
      tokens.take();
      left = apply(operation, left, parseBinary(precedenceOf(operation.kind) + 1, depth + 1));
    }
    return left;
  }

  Constant apply(const Token &operation, Constant left, Constant right) {
    requireSameClass(left, right, operation.text);
    if ((operation.is(Slash) || operation.is(Percent)) &&
        (isFloat(right.type) ? right.asDouble() == 0 : right.bits == 0))
      tokens.fail(operation.text, "division by zero in a constant");
    const std::optional<Constant> result =
        isFloat(left.type) ? applyToFloats(operation.kind, left.asDouble(), right.asDouble())
                           : applyToIntegers(operation.kind, left, right);
    if (!result)
      requireInteger(left, operation.text);
    return *result;
  }

  Constant parseUnary(unsigned depth) {
    tokens.checkDepth(depth, "a constant expression is");
    const Token first = tokens.current();
    if (first.is(Number))
      return parseNumber(tokens, "a number");
    if (tokens.accept("WARP_SZ"))
      return {Type::S64, 32};
    if (tokens.accept(LeftParen))
      return parseParenthesized(depth + 1);
    if (!first.is(Plus) && !first.is(Minus) && !first.is(Bang) && !first.is(Tilde))
      tokens.failExpecting("a constant");
    tokens.take();
    const Constant value = parseUnary(depth + 1);
    if (first.is(Plus))
      return value;
    if (first.is(Minus) && isFloat(value.type))
      return {value.type, value.bits ^ uint64_t{1} << (bitWidth(value.type) - 1)};
    if (first.is(Minus))
      return {value.type, 0 - value.bits};
    requireInteger(value, first.text);
    return first.is(Bang) ? truth(value.bits == 0) : Constant{Type::U64, ~value.bits};
  }

  Constant parseParenthesized(unsigned depth) {
    if (!tokens.at(".s64") && !tokens.at(".u64")) {
      const Constant value = parseConditional(depth);
      tokens.expect(RightParen, "')'");
      return value;
    }
    const llvm::StringRef cast = tokens.take();
    tokens.expect(RightParen, "')'");
    const Constant value = parseUnary(depth);
    requireInteger(value, cast);
    return {cast == ".s64" ? Type::S64 : Type::U64, value.bits};
  }

  void requireInteger(Constant value, SourceRange operation) {
    if (isFloat(value.type))
      tokens.fail(operation, quoted(operation) + " needs an integer operand");
  }

  void requireSameClass(Constant left, Constant right, SourceRange operation) {
    if (isFloat(left.type) != isFloat(right.type))
      tokens.fail(operation,
                  quoted(operation) + " cannot mix integer and floating-point constants");
  }

  TokenStream &tokens;
};

} // namespace

Constant parseConstant(TokenStream &tokens) { return ExpressionParser(tokens).parseConditional(0); }

uint64_t parseInteger(TokenStream &tokens) {
  const char *start = tokens.position();
  const Constant constant = parseConstant(tokens);
  if (isFloat(constant.type))
    tokens.fail(tokens.since(start), "expected an integer, found a floating-point constant");
  return constant.bits;
}

uint64_t parseCount(TokenStream &tokens, const char *what, uint64_t largest) {
  const SourceRange text = tokens.current().text;
  const Constant constant =
      tokens.accept("WARP_SZ") ? Constant{Type::S64, 32} : parseNumber(tokens, what);
  if (isFloat(constant.type) || constant.bits > largest)
    tokens.fail(text, fmt::format("{} must be an integer of at most {}", what, largest));
  return constant.bits;
}

} // namespace ptx
