// Runs a part of a function as a small scheduler, so that a lane that waits lets the others go on.
#pragma once

#include "backend/target.h"

#include <llvm/IR/BasicBlock.h>
#include <llvm/IR/Instructions.h>

#include <vector>

namespace backend {

/// A collective or a matrix instruction at which lanes may have to wait for each other.
struct Rendezvous {
  llvm::CallInst *call;
  bool mayMeetOthers; // its other members may be at another instruction
};

struct SchedulePlan {
  /// The part begins before this instruction and ends before this block. It has no other way in or
  /// out, and lanes that are not in it count as exited.
  llvm::Instruction *start = nullptr;
  llvm::BasicBlock *end = nullptr;
  std::vector<Rendezvous> rendezvous;
  std::vector<llvm::BasicBlock *> waitLoops; // their headers
};

void buildScheduler(const Target &target, const SchedulePlan &plan);

} // namespace backend
