// What `--verify` requires of the finished machine code, on every path. These are the faults that
// no result need show. The rules are stated here afresh, so that they also check the remedies.
#pragma once

namespace llvm {
class MachineFunction;
class MachineInstr;
class Twine;
} // namespace llvm

namespace backend {

/// Goes before LLVM turns fences into waits, and leaves a marker for each.
void markFences(llvm::MachineFunction &function);

/// Nothing is pending at a barrier or a release, and no scalar load follows an acquire. It removes
/// the markers.
void checkOrdering(llvm::MachineFunction &function);

/// No instructions meet in one of the hardware's hazards that LLVM does not know.
void checkHazards(llvm::MachineFunction &function);

/// Goes right after register allocation. No spill or copy precedes the end of a divergent branch.
void checkJoins(llvm::MachineFunction &function);

/// Fails the kernel, with the broken rule and the instruction.
void reportBrokenRule(const llvm::MachineInstr &instruction, const llvm::Twine &rule);

} // namespace backend
