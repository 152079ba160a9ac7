#pragma once

#include "frontend/ast.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace ptx {

/// New ids for old ones. Where a member is absent, the ids stay.
struct Renumbering {
  llvm::function_ref<FunctionId(FunctionId)> function;
  llvm::function_ref<VariableId(VariableId)> variable;
};

/// Rewrites every reference that the module's functions and variables hold.
void renumber(Module &module, const Renumbering &renumbering);

} // namespace ptx
