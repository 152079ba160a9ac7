#include "frontend/modifiers.h"

#include <initializer_list>

namespace ptx {

static constexpr std::initializer_list<llvm::StringLiteral> spellings = {
#define PTX_MODIFIER(name, spelling) spelling,
#include "frontend/modifiers.def"
};

const unsigned modifierCount = spellings.size();

llvm::StringRef spelling(Mod modifier) {
  return spellings.begin()[static_cast<unsigned>(modifier)];
}

} // namespace ptx
