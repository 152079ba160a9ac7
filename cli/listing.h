#pragma once

#include "cli/console.h"
#include "cli/inputs.h"
#include "cli/plan.h"
#include "cli/settings.h"

#include <llvm/ADT/ArrayRef.h>

namespace cli {

/// `--list`: prints each PTX entry of the units, and its kernels, on standard output.
void listInputs(llvm::ArrayRef<Unit> units, const Settings &settings, Console &console);

} // namespace cli
