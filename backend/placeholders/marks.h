// The attributes and variables by which lowering tells later passes what it knows.
#pragma once

#include <llvm/IR/Module.h>

namespace backend {

/// The attribute of a call that stores none of its arguments.
inline constexpr llvm::StringLiteral keepsNoAddress = "ptx-keeps-no-address";

/// The attribute of a shared variable whose address the program uses as a size. Unlike the
/// others, it is not moved away from 0: see passes/memory/address_windows.cpp.
inline constexpr llvm::StringLiteral measuresShared = "ptx-measures-shared";

/// The attribute of a shared variable of our barriers, whose address the program never sees.
inline constexpr llvm::StringLiteral holdsBarriers = "ptx-holds-barriers";

/// The attribute of the opaque copy of a branch's condition. It varies only as the condition does.
inline constexpr llvm::StringLiteral pinsBranch = "ptx-pins-branch";

/// The metadata of an atomic that one lane makes for its warp.
inline constexpr llvm::StringLiteral madeByLeader = "ptx.leader";

/// The attribute of a function in which a wave may sum its addends before one atomic add.
inline constexpr llvm::StringLiteral maySumFloatAtomics = "ptx-may-sum-float-atomics";

/// The attribute of a kernel whose scheduling barriers also hold after register allocation.
inline constexpr llvm::StringLiteral keepsRegions = "ptx-keeps-regions";

/// The zeros that a `cp.async` reads in place of its source.
inline constexpr llvm::StringLiteral paddingName = "copy.zeros";

inline constexpr llvm::StringLiteral dispatcherAttribute = "ptx-dispatcher";
/// Whether a function only passes a call on. Nothing is inlined into it, so that this stays true.
bool isDispatcher(const llvm::Function &function);

/// Declares a variable of the compiler's own, which the data object defines.
llvm::GlobalVariable *declareRuntimeVariable(llvm::Module &module, llvm::StringRef name);

inline constexpr llvm::StringLiteral locksName = "ptx.locks";
/// The locks behind 128-bit atomics, in a kernel's module.
llvm::GlobalVariable *wideAtomicLocks(llvm::Module &module);

} // namespace backend
