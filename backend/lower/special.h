#pragma once

#include "backend/lower/emitter.h"

namespace backend {

llvm::Value *readSpecialRegister(Emitter &e, ptx::SpecialRegister name);

/// A variable of no size at the start of dynamic shared memory; its address is the static size.
llvm::GlobalVariable *dynamicSharedStart(llvm::Module &module);

} // namespace backend
