#include "frontend/lexer.h"
#include "tests/fuzz/fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const std::shared_ptr<const ptx::Source> source = fuzz::sourceOf(fuzz::asText(data, size));
  const char *previousEnd = source->text().begin();
  ptx::Lexer lexer(previousEnd);
  for (ptx::Token token = lexer.next(); !token.is(ptx::TokenKind::End); token = lexer.next()) {
    fuzz::require(!token.text.empty() && token.text.begin() >= previousEnd &&
                      token.text.end() <= source->text().end(),
                  "tokens follow each other within the text");
    const ptx::Token again = ptx::Lexer(token.text.begin()).next();
    fuzz::require(again.kind == token.kind && again.text == token.text,
                  "a token does not depend on what came before it");
    previousEnd = token.text.end();
  }
  return 0;
}
