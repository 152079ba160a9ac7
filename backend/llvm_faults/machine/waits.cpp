// The waits that a fence needs are provisional at first (S_WAITCNT_soft and the like), and LLVM
// deletes one if it sees nothing pending there. LLVM 22 misses two kinds of pending work. We make
// the waits for those final, and leave the others to LLVM.
#include "backend/core/machine_pass.h"
#include "backend/llvm_faults/machine/repairs.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/StringSwitch.h>

namespace backend {
namespace {

using llvm::MachineBasicBlock;
using llvm::MachineInstr;

/// A set of kinds of work. Before gfx12 several share a counter.
enum Work : unsigned {
  Loads = 1,
  Stores = 2,
  Samples = 4,
  Lds = 8,
  ScalarLoads = 16,
  Translations = 32, // of addresses; gfx1250 waits for them apart
  AllWork = 63,
};

bool isProvisional(const MachineInstr &instruction) {
  return nameOf(instruction).ends_with("_soft");
}

void makeFinal(MachineInstr &wait) {
  wait.setDesc(instructionNamed(*wait.getMF(), nameOf(wait).drop_back(strlen("_soft"))));
}

/// The kinds of work that an instruction starts. Naming too many is safe.
unsigned workStartedBy(const MachineInstr &instruction) {
  if (instruction.isCall())
    return AllWork;
  if (!instruction.mayLoadOrStore())
    return 0;
  if (instruction.isInlineAsm())
    return AllWork;
  if (nameStartsWith(instruction, {"DS_"}))
    return Lds;
  if (nameStartsWith(instruction, {"S_LOAD_", "S_BUFFER_LOAD_"}))
    return ScalarLoads | Translations;
  if (!nameStartsWith(instruction, {"GLOBAL_", "FLAT_", "SCRATCH_", "BUFFER_", "IMAGE_"}))
    return 0;
  unsigned work = Translations | (instruction.getNumExplicitDefs() ? Loads : Stores);
  if (nameStartsWith(instruction, {"FLAT_"}))
    return work | Lds;
  return nameStartsWith(instruction, {"IMAGE_"}) ? work | Samples : work;
}

/// What a provisional wait finishes. Each field of S_WAITCNT is zero or all ones here.
unsigned workAwaitedBy(const MachineInstr &wait, unsigned generation) {
  if (nameOf(wait) == "S_WAITCNT_soft") {
    unsigned vmcntShift = generation == 11 ? 10 : 0, lgkmcntShift = generation == 11 ? 4 : 8;
    auto isZero = [&](unsigned shift) { return (wait.getOperand(0).getImm() >> shift & 1) == 0; };
    return (isZero(vmcntShift) ? Loads | Samples | (generation == 9 ? Stores : 0) : 0) |
           (isZero(lgkmcntShift) ? Lds | ScalarLoads : 0);
  }
  return llvm::StringSwitch<unsigned>(nameOf(wait))
      .Case("S_WAIT_LOADCNT_soft", Loads)
      .Cases({"S_WAITCNT_VSCNT_soft", "S_WAIT_STORECNT_soft"}, Stores)
      .Case("S_WAIT_SAMPLECNT_soft", Samples)
      .Case("S_WAIT_DSCNT_soft", Lds)
      .Case("S_WAIT_KMCNT_soft", ScalarLoads)
      .Case("S_WAIT_XCNT_soft", Translations)
      .Default(0);
}

struct Pending {
  unsigned all = 0;
  unsigned fromEarlierIteration = 0;

  bool operator==(const Pending &) const = default;
};

} // namespace

// LLVM decides about a wait on its first visit, before it has followed any back edge. So this
// barrier would not wait for the store of the iteration before, nor would one after the loop:
//
//     for (...) { __syncthreads(); ...; s[tid] = x; }
void keepWaitsOfLoops(llvm::MachineFunction &function) {
  if (llvm::none_of(function,
                    [](MachineBasicBlock &block) { return llvm::any_of(block, isProvisional); }))
    return;
  unsigned generation = generationOf(function);
  llvm::ReversePostOrderTraversal<llvm::MachineFunction *> order(&function);
  std::vector<size_t> position(function.getNumBlockIDs());
  for (auto [index, block] : llvm::enumerate(order))
    position[block->getNumber()] = index;

  std::vector<Pending> atStart(function.getNumBlockIDs());
  llvm::SmallPtrSet<MachineInstr *, 8> needed;
  for (bool hasGrown = true; std::exchange(hasGrown, false);)
    for (MachineBasicBlock *block : order) {
      Pending pending = atStart[block->getNumber()];
      for (MachineInstr &each : block->instrs()) {
        if (!isProvisional(each)) {
          pending.all |= workStartedBy(each);
          continue;
        }
        unsigned awaited = workAwaitedBy(each, generation);
        if (pending.fromEarlierIteration & awaited)
          needed.insert(&each);
        pending = {pending.all & ~awaited, pending.fromEarlierIteration & ~awaited};
      }
      for (MachineBasicBlock *next : block->successors()) {
        bool isBackEdge = position[next->getNumber()] <= position[block->getNumber()];
        Pending &known = atStart[next->getNumber()], before = known;
        known.all |= pending.all;
        known.fromEarlierIteration |= isBackEdge ? pending.all : pending.fromEarlierIteration;
        hasGrown |= isBackEdge && known != before;
      }
    }
  for (MachineInstr *wait : needed)
    makeFinal(*wait);
}

// The hardware counts Instinct's write-back of L2 like a store, and LLVM does not. With nothing
// else in flight a release would lose the wait that follows it, and a flag could overtake its data.
void keepWaitsOfWriteBacks(llvm::MachineFunction &function) {
  unsigned writeBack = instructionNamed(function, "BUFFER_WBL2").getOpcode();
  for (MachineBasicBlock &block : function)
    for (MachineInstr &each : block)
      if (each.getOpcode() == writeBack)
        makeFinal(*each.getNextNode());
}

} // namespace backend
