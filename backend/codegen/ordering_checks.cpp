// Follows the accesses in flight through the finished code. The rules are those of the memory model
// in LLVM's AMDGPUUsage.
#include "backend/codegen/machine_checks.h"
#include "backend/core/job.h"
#include "backend/core/machine_pass.h"

#include <llvm/ADT/PostOrderIterator.h>

namespace backend {
namespace {

using llvm::MachineBasicBlock;
using llvm::MachineInstr;
using llvm::MachineMemOperand;

/// What may be in flight or stale at a point of the code.
enum Fact : unsigned {
  LoadPending = 1,
  StorePending = 2,
  WriteBackPending = 4,
  LdsPending = 8,
  ScalarLoadPending = 16,
  HasAcquired = 32, // from another block
};

constexpr std::pair<Fact, const char *> pendingNames[] = {
    {WriteBackPending, "a write-back"},         {StorePending, "a store"},
    {LdsPending, "an access to shared memory"}, {LoadPending, "a load"},
    {ScalarLoadPending, "a scalar load"},
};

enum class Scope { Wave, Block, Device };

Scope scopeOf(const llvm::MachineFunction &function, llvm::SyncScope::ID id) {
  llvm::StringRef name = function.getFunction().getContext().getSyncScopeName(id).value_or("");
  if (name == "workgroup")
    return Scope::Block;
  return name.empty() || name == "agent" ? Scope::Device : Scope::Wave;
}

/// What must have finished before a release.
unsigned finishedBeforeRelease(Scope scope, unsigned generation) {
  if (scope == Scope::Wave)
    return 0;
  // On gfx9 a block's waves share one vector cache, which keeps their accesses in order.
  if (scope == Scope::Block && generation == 9)
    return LdsPending | ScalarLoadPending;
  return LdsPending | ScalarLoadPending | LoadPending | StorePending | WriteBackPending;
}

// A marker is a KILL with two numbers: what must have finished, and the state from there on.
bool isMarker(const MachineInstr &instruction) {
  return instruction.isKill() && instruction.getOperand(0).isImm();
}

bool isWait(const MachineInstr &instruction) { return nameStartsWith(instruction, {"S_WAIT"}); }

/// Whether another thread could write what the instruction accesses.
bool accessesVariable(const MachineInstr &instruction) {
  return llvm::any_of(instruction.memoperands(), [](const MachineMemOperand *access) {
    return !access->isInvariant() && access->getAddrSpace() != PrivateSpace &&
           access->getAddrSpace() != ConstantSpace;
  });
}

unsigned startedBy(const MachineInstr &instruction) {
  if (nameStartsWith(instruction, {"BUFFER_WBL2"}))
    return WriteBackPending;
  if (nameStartsWith(instruction, {"GLOBAL_WB"})) // within a CU there is nothing to write back
    return instruction.getOperand(0).getImm() ? WriteBackPending : 0U;
  if (!accessesVariable(instruction))
    return 0;
  if (nameStartsWith(instruction, {"DS_"}))
    return LdsPending;
  if (nameStartsWith(instruction, {"S_LOAD_"}))
    return ScalarLoadPending;
  bool hasResult = instruction.getNumExplicitDefs() > 0;
  if (nameStartsWith(instruction, {"BUFFER_", "IMAGE_"})) // textures may be read late
    return hasResult ? 0 : StorePending;
  if (!nameStartsWith(instruction, {"GLOBAL_", "FLAT_"}))
    return 0;
  return (hasResult ? LoadPending : StorePending) |
         (nameStartsWith(instruction, {"FLAT_"}) ? LdsPending : 0);
}

/// Only a wait for zero counts.
unsigned finishedBy(const MachineInstr &wait, unsigned generation) {
  llvm::StringRef name = nameOf(wait);
  uint64_t count = wait.getOperand(wait.getNumExplicitOperands() - 1).getImm();
  auto ifZero = [&](uint64_t field, unsigned facts) { return count & field ? 0 : facts; };
  constexpr unsigned stores = StorePending | WriteBackPending,
                     lgkm = LdsPending | ScalarLoadPending;
  if (name == "S_WAITCNT" && generation == 9)
    return ifZero(0xc00f, LoadPending | stores) | ifZero(0x0f00, lgkm);
  if (name == "S_WAITCNT" && generation == 10)
    return ifZero(0xc00f, LoadPending) | ifZero(0x3f00, lgkm);
  if (name == "S_WAITCNT")
    return ifZero(0xfc00, LoadPending) | ifZero(0x03f0, lgkm);
  if (name == "S_WAIT_LOADCNT_DSCNT" || name == "S_WAIT_STORECNT_DSCNT")
    return ifZero(0x3f00, name.contains("LOAD") ? LoadPending : stores) | ifZero(0x3f, LdsPending);
  if (name == "S_WAITCNT_VSCNT" || name == "S_WAIT_STORECNT")
    return ifZero(0x3f, stores);
  if (name == "S_WAIT_LOADCNT")
    return ifZero(0x3f, LoadPending);
  if (name == "S_WAIT_DSCNT")
    return ifZero(0x3f, LdsPending);
  return name == "S_WAIT_KMCNT" ? ifZero(0x1f, ScalarLoadPending) : 0;
}

class OrderingCheck {
public:
  explicit OrderingCheck(llvm::MachineFunction &function)
      : function(function), generation(generationOf(function)) {}

  void run() {
    llvm::ReversePostOrderTraversal<llvm::MachineFunction *> order(&function);
    std::vector<unsigned> atStart(function.getNumBlockIDs());
    if (!function.getFunction().hasKernelCallingConv())
      atStart[function.front().getNumber()] = pendingAcrossCalls();
    for (bool hasGrown = true; std::exchange(hasGrown, false);)
      for (const MachineBasicBlock *block : order) {
        unsigned facts = follow(*block, atStart[block->getNumber()]);
        if (hasFailed)
          return;
        for (const MachineBasicBlock *next : block->successors()) {
          unsigned &known = atStart[next->getNumber()];
          hasGrown |= (facts & ~known) != 0;
          known |= facts;
        }
      }
  }

private:
  /// A function waits for all else at its start and before it returns.
  unsigned pendingAcrossCalls() const { return generation == 9 ? 0 : StorePending; }

  void fail(const MachineInstr &instruction, const llvm::Twine &rule) {
    if (!std::exchange(hasFailed, true))
      reportBrokenRule(instruction, rule);
  }

  void requireFinished(const MachineInstr &at, unsigned pending, llvm::StringRef what) {
    for (auto [fact, name] : pendingNames)
      if (pending & fact)
        fail(at, llvm::Twine(name) + " may be pending at " + what);
  }

  /// The scope of an atomic access with such an ordering; that of a wave for all else.
  Scope scopeIf(const MachineInstr &instruction, bool (*isOrdered)(llvm::AtomicOrdering)) const {
    for (const MachineMemOperand *access : instruction.memoperands())
      if (isOrdered(access->getMergedOrdering()) && access->getAddrSpace() != PrivateSpace)
        return std::min(scopeOf(function, access->getSyncScopeID()),
                        access->getAddrSpace() == SharedSpace ? Scope::Block : Scope::Device);
    return Scope::Wave;
  }

  unsigned follow(const MachineBasicBlock &block, unsigned facts) {
    unsigned owed = 0; // by a fence, whose waits LLVM may merge with those that come next
    for (const MachineInstr &each : block.instrs()) {
      if (isMarker(each)) {
        owed |= each.getOperand(0).getImm();
        facts |= each.getOperand(1).getImm();
      } else if (isWait(each)) {
        facts &= ~finishedBy(each, generation);
      } else if (!each.isMetaInstruction() && !each.isBundle()) {
        requireFinished(each, facts & std::exchange(owed, 0), "the release fence before");
        facts = step(each, facts);
      }
    }
    if (owed)
      requireFinished(block.back(), facts & owed, "the release fence near");
    return facts;
  }

  unsigned step(const MachineInstr &instruction, unsigned facts) {
    if (instruction.isCall())
      return (facts & HasAcquired) | pendingAcrossCalls();
    if (nameOf(instruction) == "S_BARRIER" || nameStartsWith(instruction, {"S_BARRIER_SIGNAL"}))
      requireFinished(instruction, facts & finishedBeforeRelease(Scope::Block, generation),
                      "the barrier");
    if (instruction.mayStore()) {
      Scope scope = scopeIf(instruction, llvm::isReleaseOrStronger);
      requireFinished(instruction, facts & finishedBeforeRelease(scope, generation), "the release");
    }
    unsigned started = startedBy(instruction);
    if (started == ScalarLoadPending && facts & HasAcquired)
      fail(instruction, "the scalar cache may be stale after an acquire, at");
    bool acquires = scopeIf(instruction, llvm::isAcquireOrStronger) == Scope::Device;
    return facts | started | (acquires ? HasAcquired : 0);
  }

  llvm::MachineFunction &function;
  unsigned generation;
  bool hasFailed = false;
};

} // namespace

void reportBrokenRule(const MachineInstr &instruction, const llvm::Twine &rule) {
  std::string text;
  llvm::raw_string_ostream out(text);
  instruction.print(out, /*IsStandalone=*/true, /*SkipOpers=*/false, /*SkipDebugLoc=*/true,
                    /*AddNewLine=*/false);
  instruction.getMF()->getFunction().getContext().emitError("wrong machine code: " + rule + " `" +
                                                            text + "`");
}

void markFences(llvm::MachineFunction &function) {
  unsigned fence = instructionNamed(function, "ATOMIC_FENCE").getOpcode();
  unsigned generation = generationOf(function);
  for (MachineBasicBlock &block : function)
    for (MachineInstr &each : block) {
      if (each.getOpcode() != fence)
        continue;
      auto ordering = static_cast<llvm::AtomicOrdering>(each.getOperand(0).getImm());
      Scope scope = scopeOf(function, each.getOperand(1).getImm());
      llvm::BuildMI(block, std::next(each.getIterator()), llvm::DebugLoc(),
                    function.getSubtarget().getInstrInfo()->get(llvm::TargetOpcode::KILL))
          .addImm(llvm::isReleaseOrStronger(ordering) ? finishedBeforeRelease(scope, generation)
                                                      : 0)
          .addImm(llvm::isAcquireOrStronger(ordering) && scope == Scope::Device ? HasAcquired : 0);
    }
}

void checkOrdering(llvm::MachineFunction &function) {
  OrderingCheck(function).run();
  for (MachineBasicBlock &block : function)
    for (MachineInstr &each : llvm::make_early_inc_range(block.instrs()))
      if (isMarker(each))
        each.eraseFromBundle();
}

} // namespace backend
