#include "frontend/special_registers.h"

#include <array>

namespace ptx {

static constexpr std::array spellings = {
#define PTX_SPECIAL_REGISTER(name, spelling, type) llvm::StringLiteral(spelling),
#include "frontend/special_registers.def"
};

const unsigned specialRegisterCount = spellings.size();

llvm::StringRef spelling(SpecialRegister specialRegister) {
  return spellings[static_cast<unsigned>(specialRegister)];
}

Type typeOf(SpecialRegister specialRegister) {
  static constexpr std::array types = {
#define PTX_SPECIAL_REGISTER(name, spelling, type) Type::type,
#include "frontend/special_registers.def"
  };
  return types[static_cast<unsigned>(specialRegister)];
}

} // namespace ptx
