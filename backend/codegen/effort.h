// How much time LLVM's code generator may spend on a module.
#pragma once

#include <llvm/ADT/StringMap.h>

namespace llvm {
class Module;
class Pass;
} // namespace llvm

namespace backend {

/// The flag of a module under the independent-progress scheme.
inline constexpr llvm::StringLiteral scheduledFlag = "ptx.scheduled";
/// The flag of code that hardly any launch will take, since a variant serves the likely ones.
inline constexpr llvm::StringLiteral fallbackFlag = "ptx.fallback";

class Effort {
public:
  Effort(const llvm::Module &module, unsigned optimizationLevel);

  /// Those that save time within a pass. They are global, so they hold until the next call.
  void setLlvmOptions() const;
  /// Ask once for each pass that LLVM offers, in order.
  bool isWorthRunning(llvm::StringRef pass);
  /// A quicker pass to run in place of the one just asked about, or null.
  llvm::Pass *replacementFor(llvm::StringRef pass) const;
  /// After all of them. It is fatal if our table names a pass that LLVM no longer has.
  void requireKnownPasses() const;

private:
  unsigned size; // in LLVM instructions
  unsigned effort;
  bool isBranchy, hasLongLoop, hasCrowdedFunction;
  llvm::StringMap<unsigned> occurrences;
};

} // namespace backend
