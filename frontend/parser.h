#pragma once

#include "frontend/ast.h"
#include "frontend/diagnostics.h"

#include <memory>

namespace ptx {

/// Parses a module and resolves its names. Adds `source` to `diagnostics`. After an error the
/// module holds what could be read, which the checker may still look at.
Module parse(std::shared_ptr<const Source> source, Diagnostics &diagnostics);

} // namespace ptx
