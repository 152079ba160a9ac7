// Code generation takes four fifths of a kernel's time, and NVIDIA's compiler has done the work of
// several of its passes already. Nothing that this file leaves out or cuts short is needed for
// right code.
#include "backend/codegen/effort.h"

#include "backend/core/utilities.h"
#include "backend/target/amdgpu.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Pass.h>

#include <numeric>
#include <utility>

namespace backend {
namespace {

/// The effort is the optimisation level, but more for a small kernel at -O3.
constexpr unsigned quick = 1, thorough = 4, never = 5;
/// In LLVM instructions. The thorough passes take more than linear time.
constexpr unsigned smallKernelLimit = 500, largeKernelSize = 2000;
/// A kernel under the lane scheduler is one loop. What is hoisted out of a large one stays alive
/// throughout, which brings spills and minutes of register allocation.
constexpr unsigned scheduledKernelLimit = 10'000;
/// In blocks. Nothing is hoisted out of a longer loop, for the same reason.
constexpr unsigned longestHoistedLoop = 256;
/// In blocks. Beyond this, the coalescer gives up early on a register that hundreds of them write,
/// as it goes over them all for each copy.
constexpr unsigned branchyFunctionSize = 768;
/// The greedy allocator looks at every block for each register that it might give to a part of a
/// value. Where this many words are alive in this many blocks, it would spill them all the same.
constexpr int64_t crowdedWords = 320, mostCrowdedBlocks = 256;
/// The accumulators of a matrix instruction are wider, and do not count: they can have AGPRs.
constexpr uint64_t widestCountedWords = 2;

struct OptionalPass {
  llvm::StringLiteral name;
  unsigned leastEffort;
  unsigned fromOccurrence = 1;
};

constexpr OptionalPass optionalPasses[] = {
    {"amdgpu-perf-hint", never},
    {"consthoist", never},
    {"expand-memcmp", never},
    {"mergeicmps", never},
    {"partially-inline-libcalls", never},
    {"separate-const-offset-from-gep", never},

    // passes/shaping/sinking.cpp does their work. The first must not run: it forgets that gfx11's
    // WMMA is convergent, and would move it under another mask.
    {"machine-sink", never},
    {"sink", never},

    {"canon-freeze", thorough},
    {"early-cse", thorough, 2},
    {"licm", thorough},
    {"loop-reduce", thorough},

    {"early-machinelicm", 3, 2},
    {"machine-cp", 3, 2},
    {"machine-cse", 3, 2},

    {"codegenprepare", 2},
    {"early-cse", 2},
    {"early-machinelicm", 2},
    {"early-tailduplication", 2},
    {"machine-cp", 2},
    {"machine-cse", 2},
    {"machine-latecleanup", 2},
    {"machinelicm", 2},
    {"postmisched", 2},
    {"si-form-memory-clauses", 2},
    {"si-opt-vgpr-liverange", 2},
    {"si-peephole-sdwa", 2},
    {"tailduplication", 2},
};

bool containsLongLoop(const llvm::Function &function) {
  if (function.size() <= longestHoistedLoop)
    return false;
  llvm::LoopInfo loops{llvm::DominatorTree(const_cast<llvm::Function &>(function))};
  return llvm::any_of(
      loops, [](const llvm::Loop *loop) { return loop->getNumBlocks() > longestHoistedLoop; });
}

bool hasManyBlocks(const llvm::Function &function) { return function.size() > branchyFunctionSize; }

/// An estimate: a value lives from its block to its last user's, in the order of the blocks.
bool isCrowded(const llvm::Function &function) {
  if (std::cmp_less_equal(function.size(), mostCrowdedBlocks))
    return false;
  llvm::DenseMap<const llvm::BasicBlock *, size_t> positions;
  for (const llvm::BasicBlock *block : llvm::ReversePostOrderTraversal(&function))
    positions.try_emplace(block, positions.size());
  std::vector<int64_t> words(positions.size());
  for (const llvm::Instruction &value : llvm::instructions(function)) {
    if (value.use_empty() || !value.getType()->isSized())
      continue;
    uint64_t size = llvm::divideCeil(value.getDataLayout().getTypeStoreSize(value.getType()), 4);
    if (size > widestCountedWords)
      continue;
    size_t first = positions.lookup(value.getParent()), last = first;
    for (const llvm::Use &use : value.uses())
      last = std::max(last, positions.lookup(siteOf(use)->getParent()));
    words[first] += static_cast<int64_t>(size);
    words[last] -= static_cast<int64_t>(size);
  }
  std::partial_sum(words.begin(), words.end(), words.begin());
  return llvm::count_if(words, [](int64_t live) { return live > crowdedWords; }) >
         mostCrowdedBlocks;
}

} // namespace

Effort::Effort(const llvm::Module &module, unsigned optimizationLevel)
    : size(module.getInstructionCount()), effort(optimizationLevel),
      isBranchy(llvm::any_of(module, hasManyBlocks)),
      hasLongLoop(llvm::any_of(module, containsLongLoop)),
      hasCrowdedFunction(llvm::any_of(module, isCrowded)) {
  if (optimizationLevel == 3 && size <= smallKernelLimit)
    effort = thorough;
  if (module.getModuleFlag(fallbackFlag) ||
      (module.getModuleFlag(scheduledFlag) && size > scheduledKernelLimit))
    effort = quick;
}

void Effort::setLlvmOptions() const {
  auto setIf = [](bool isWanted, llvm::StringRef option, llvm::StringRef value) {
    setLlvmOption(option, isWanted ? value : "");
  };
  bool isQuick = effort <= quick;
  // The machine scheduler would run again for more occupancy, which a large kernel seldom gains.
  bool schedulesOnce = isQuick || size > largeKernelSize;
  setIf(schedulesOnce, "amdgpu-disable-unclustered-high-rp-reschedule", "true");
  setIf(schedulesOnce, "amdgpu-disable-clustered-low-occupancy-reschedule", "true");
  setIf(isQuick, "misched-limit", "16");
  setIf(isQuick || isBranchy, "grow-region-complexity-budget", "100");
  setIf(isQuick || isBranchy, "large-interval-freq-threshold", "8");
}

bool Effort::isWorthRunning(llvm::StringRef pass) {
  unsigned occurrence = ++occurrences[pass];
  if (hasLongLoop && pass == "early-machinelicm")
    return false;
  return llvm::none_of(optionalPasses, [&](const OptionalPass &optional) {
    return optional.name == pass && occurrence >= optional.fromOccurrence &&
           effort < optional.leastEffort;
  });
}

llvm::Pass *Effort::replacementFor(llvm::StringRef pass) const {
  constexpr unsigned vectorAllocation = 3; // after those of scalar and of whole-wave registers
  return hasCrowdedFunction && pass == "greedy" && occurrences.lookup(pass) == vectorAllocation
             ? llvm::createBasicRegisterAllocator()
             : nullptr;
}

void Effort::requireKnownPasses() const {
  for (const OptionalPass &optional : optionalPasses)
    if (effort > quick && occurrences.lookup(optional.name) < optional.fromOccurrence)
      llvm::reportFatalInternalError("LLVM has no pass named " + optional.name);
}

} // namespace backend
