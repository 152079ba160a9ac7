#pragma once

#include "frontend/ast.h"
#include "frontend/diagnostics.h"

#include <vector>

namespace ir {

/// Merges modules of relocatable device code, by the rules of `.visible`, `.extern`, `.weak` and
/// `.common`. Afterwards kernels, functions and module variables have distinct names. A symbol
/// that nothing defines stays declared, and fails the kernels that use it.
ptx::Module link(std::vector<ptx::Module> modules, ptx::Diagnostics &diagnostics);

} // namespace ir
