#pragma once

#include "frontend/ast.h"
#include "frontend/diagnostics.h"

namespace ir {

/// Matches every instruction with a form of the instruction table, and fills in the tree's
/// "checked" fields. If it reports no error, the module is valid PTX.
void check(ptx::Module &module, ptx::Diagnostics &diagnostics);

} // namespace ir
