#pragma once

#include "cli/console.h"
#include "cli/plan.h"
#include "cli/record.h"
#include "cli/scheduler.h"
#include "cli/settings.h"
#include "cli/time_trace.h"

#include <llvm/ADT/ArrayRef.h>

#include <vector>

namespace cli {

struct BatchResult {
  std::vector<ModuleRecord> modules; // one for each unit
  Statistics statistics;
};

/// Compiles, checks or extracts each unit, writes its output and prints its messages.
BatchResult runBatch(llvm::ArrayRef<Unit> units, const Settings &settings, Console &console,
                     TimeTrace &trace);

} // namespace cli
