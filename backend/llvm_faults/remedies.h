// The faults of LLVM 22 that reach our code, and what we do about each. docs/llvm-faults.md
// describes them.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <variant>
#include <vector>

namespace llvm {
class Function;
class LiveIntervals;
class MachineFunction;
} // namespace llvm

namespace backend {

struct DagRule;

namespace hook {

/// Runs a repair at each occurrence of a pass of LLVM's code generator.
struct AtPass {
  enum Position { Before, Instead, After };

  Position position;
  llvm::StringRef pass;
  /// None, instead of a pass, just leaves that out.
  std::variant<std::monostate, void (*)(llvm::Function &), void (*)(llvm::MachineFunction &),
               void (*)(llvm::MachineFunction &, llvm::LiveIntervals &)>
      repair;
  bool isOnlyFromO2 = false; // LLVM has no such pass below
};

/// Holds a pass of LLVM back until just before a later one.
struct Postpone {
  llvm::StringRef pass, until;
};

/// Sets one of LLVM's global options.
struct Option {
  llvm::StringRef name, value;
};

/// Corrects the target's DAG combines or selection patterns.
struct InDag {
  const DagRule *rule;
};

/// The remedy is a pass of pipeline.cpp.
struct OwnPass {
  llvm::StringRef pass;
};

/// The remedy is part of other code, which asks Options::applies for it.
struct Asked {
  llvm::StringRef file;
};

} // namespace hook

using Hook = std::variant<hook::AtPass, hook::Postpone, hook::Option, hook::InDag, hook::OwnPass,
                          hook::Asked>;

struct Remedy {
  /// For `--without-remedy`. It also names the case in test_llvm_faults.py, and the manual's row.
  llvm::StringRef name;
  /// The function of LLVM that is at fault, or the report in LLVM's tracker.
  llvm::StringRef origin;
  std::vector<Hook> hooks;
};

llvm::ArrayRef<Remedy> remedies();

} // namespace backend
