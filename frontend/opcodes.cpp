#include "frontend/opcodes.h"

#include <array>

namespace ptx {

static constexpr std::array spellings = {
#define PTX_OPCODE(name, spelling) llvm::StringLiteral(spelling),
#include "frontend/opcodes.def"
};

llvm::StringRef spelling(Op op) { return spellings[static_cast<unsigned>(op)]; }

} // namespace ptx
