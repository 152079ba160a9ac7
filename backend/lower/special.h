#pragma once

#include "backend/lower/emitter.h"

namespace backend {

llvm::Value *readSpecialRegister(Emitter &e, ptx::SpecialRegister name);

} // namespace backend
