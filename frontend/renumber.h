#pragma once

#include "frontend/ast.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace ptx {

/// New ids for old ones. Where a member is absent, the ids stay.
struct Renumbering {
  llvm::function_ref<FunctionId(FunctionId)> function;
  llvm::function_ref<VariableId(VariableId)> variable;
};

/// Rewrites the references in bodies, signatures and initialisers. Owners and aliases stay.
void renumber(Module &module, const Renumbering &renumbering);

} // namespace ptx
