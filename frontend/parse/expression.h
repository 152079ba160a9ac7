// Constant expressions, by the rules of the PTX manual's "Constant Expression Evaluation".
#pragma once

#include "frontend/constant.h"
#include "frontend/parse/token_stream.h"

#include <cstdint>

namespace ptx {

Constant parseConstant(TokenStream &tokens);
uint64_t parseInteger(TokenStream &tokens);
/// One number from 0 to `largest`, with no operators. `what` names it: "the alignment".
uint64_t parseCount(TokenStream &tokens, const char *what, uint64_t largest);

/// Whether the token is a name other than the constant WARP_SZ.
inline bool isSymbol(const Token &token) {
  return token.is(TokenKind::Identifier) && token.text != "WARP_SZ";
}

} // namespace ptx
