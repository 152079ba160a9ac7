// Runs a part of a function under a lane scheduler, so that a lane that waits lets the others go
// on.
#pragma once

#include "backend/core/job.h"
#include "backend/placeholders/collective.h"

#include <llvm/IR/BasicBlock.h>
#include <llvm/IR/Instructions.h>

#include <map>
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
  std::vector<llvm::BasicBlock *> resumePoints; // such as the headers of waiting loops
};

void buildScheduler(const Job &job, const SchedulePlan &plan);

/// What the common copy of a collective needs to know of the sites at which lanes wait for it.
struct Service {
  llvm::SmallVector<llvm::Type *, 4> arguments; // the mask, then the operands
  bool hasOnlyFullMasks = true;
};
using Services = std::map<Collective::Kind, Service>;

/// How a function's scheduler works together with those of its callers and callees.
struct Nesting {
  static constexpr unsigned mailboxBytes = 64; // eight slots of eight bytes: see addCommon
  static constexpr uint32_t returned = ~0U;

  /// Private memory that all of them share.
  llvm::Value *mailbox;
  /// Null in the kernel. A callee makes one sweep in each call, and keeps the number of its next
  /// piece here: 0 at first, and `returned` at last. All its variables are left in memory.
  llvm::Value *nextPiece;
  /// The kernel provides these for all functions, so it comes last.
  Services &services;
};

void buildNestedScheduler(const Job &job, const SchedulePlan &plan, const Nesting &nesting);

} // namespace backend
