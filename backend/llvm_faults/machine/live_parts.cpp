// A part of a register may be undefined on some paths to its reader. LLVM's live ranges allow that,
// but several passes go wrong with it.
#include "backend/core/machine_pass.h"
#include "backend/core/utilities.h"
#include "backend/llvm_faults/machine/repairs.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/CodeGen/LiveIntervals.h>
#include <llvm/IR/InstIterator.h>

namespace backend {
namespace {

using llvm::LaneBitmask;
using llvm::LiveInterval;
using llvm::LiveIntervals;
using llvm::MachineBasicBlock;

/// What each block does to one part of a register.
class PartAccesses {
public:
  PartAccesses(const llvm::MachineRegisterInfo &registers, const LiveInterval &interval,
               LaneBitmask part, const LiveIntervals &intervals)
      : interval(interval), intervals(intervals) {
    const llvm::TargetRegisterInfo &info = *registers.getTargetRegisterInfo();
    for (llvm::MachineOperand &operand : registers.reg_nodbg_operands(interval.reg())) {
      bool touches = (info.getSubRegIndexLaneMask(operand.getSubReg()) & part).any();
      bool reads = touches && operand.isUse() && !operand.isUndef();
      if (!reads && !(operand.isDef() && (touches || operand.isUndef())))
        continue;
      Access access(intervals.getInstructionIndex(*operand.getParent()),
                    reads ? Read : (touches ? Write : Drop));
      Ends &ends = blocks.try_emplace(operand.getParent()->getParent(), access).first->second;
      ends.first = std::min(ends.first, access);
      if (!reads)
        ends.lastChange = std::max(ends.lastChange.value_or(access), access);
    }
  }

  /// The blocks that leave it undefined for a later reader.
  llvm::SmallVector<MachineBasicBlock *> gaps() const {
    llvm::SmallVector<MachineBasicBlock *> found;
    for (const auto &[block, ends] : blocks)
      if (ends.lastChange && ends.lastChange->second == Drop && isReadAfter(*block))
        found.push_back(block);
    return found;
  }

private:
  enum Kind : uint8_t { Read, Drop, Write }; // in their order within an instruction
  using Access = std::pair<llvm::SlotIndex, Kind>;
  struct Ends {
    explicit Ends(Access first) : first(first) {}
    Access first;
    std::optional<Access> lastChange;
  };

  bool isReadFirst(MachineBasicBlock *block) const {
    const auto *found = blocks.find(block);
    return found != blocks.end() && found->second.first.second == Read;
  }

  bool isReadAfter(MachineBasicBlock &block) const {
    llvm::SmallSetVector<MachineBasicBlock *, 8> reached(llvm::from_range, block.successors());
    for (size_t next = 0; next < reached.size();) { // which grows meanwhile
      MachineBasicBlock *later = reached[next++];
      if (!intervals.isLiveInToMBB(interval, later))
        continue;
      if (isReadFirst(later))
        return true;
      if (!blocks.contains(later))
        reached.insert_range(later->successors());
    }
    return false;
  }

  const LiveInterval &interval;
  const LiveIntervals &intervals;
  llvm::MapVector<MachineBasicBlock *, Ends> blocks;
};

void defineAtEnd(MachineBasicBlock &block, const LiveInterval &interval, LaneBitmask parts,
                 LiveIntervals &intervals) {
  const llvm::MachineFunction &function = *block.getParent();
  const llvm::TargetSubtargetInfo &target = function.getSubtarget();
  llvm::SmallVector<unsigned> indices;
  if (!target.getRegisterInfo()->getCoveringSubRegIndexes(
          function.getRegInfo().getRegClass(interval.reg()), parts, indices))
    llvm::reportFatalInternalError("no subregisters cover the undefined parts of a register");
  for (unsigned index : indices)
    intervals.InsertMachineInstrInMaps(
        *llvm::BuildMI(block, block.getFirstTerminator(), llvm::DebugLoc(),
                       target.getInstrInfo()->get(llvm::TargetOpcode::IMPLICIT_DEF))
             .addDef(interval.reg(), {}, index));
}

void forEachWithParts(const llvm::MachineFunction &function, LiveIntervals &intervals,
                      llvm::function_ref<void(LiveInterval &)> visit) {
  for (unsigned number : llvm::seq(function.getRegInfo().getNumVirtRegs()))
    if (llvm::Register whole = llvm::Register::index2VirtReg(number);
        intervals.hasInterval(whole) && intervals.getInterval(whole).hasSubRanges())
      visit(intervals.getInterval(whole));
}

/// The instruction that makes the operand's value, behind any copies; none for a physical register.
llvm::MachineInstr *sourceOf(const llvm::MachineOperand &use) {
  llvm::MachineInstr *source = definitionOf(use);
  while (source && source->isCopy() && source->getOperand(1).getReg().isVirtual())
    source = definitionOf(source->getOperand(1));
  return source;
}

/// KILL makes a register count as defined, and emits nothing.
void defineIfUndefined(llvm::MachineOperand &use) {
  const llvm::MachineInstr *source = sourceOf(use);
  if (!use.isUndef() && !(source && source->isImplicitDef()))
    return;
  llvm::MachineInstr &user = *use.getParent();
  llvm::MachineFunction &function = *user.getMF();
  llvm::Register defined = function.getRegInfo().cloneVirtualRegister(use.getReg());
  llvm::BuildMI(blockOf(use), insertionPointFor(use), user.getDebugLoc(),
                function.getSubtarget().getInstrInfo()->get(llvm::TargetOpcode::KILL), defined);
  use.setReg(defined);
  use.setIsUndef(false);
}

} // namespace

// A 32-bit multiply-add is a 64-bit one whose addend has an undefined half. The coalescer would
// chain such halves through whole loops, so we define each where it is needed.
void defineSpareHalves(llvm::MachineFunction &function) {
  for (MachineBasicBlock &block : function)
    for (llvm::MachineInstr &each : block)
      if (isPair(each))
        for (llvm::MachineOperand &half : each.all_uses())
          defineIfUndefined(half);
}

// A local array in registers is a vector, whose padding and unread elements count as undefined. The
// coalescer may crash on a copy that it takes to define them. So we define all that flows into a
// vector. That would cost matrix kernels registers, so it is done only where there is such an
// array.
void defineVectorElements(llvm::MachineFunction &function) {
  if (llvm::none_of(llvm::instructions(function.getFunction()), indexesVector))
    return;
  llvm::SetVector<llvm::MachineInstr *> readers;
  for (MachineBasicBlock &block : function)
    for (llvm::MachineInstr &each : block)
      if ((each.isRegSequence() && !isPair(each)) || each.isInsertSubreg())
        readers.insert(&each);
  for (size_t next = 0; next < readers.size();) // which grows meanwhile
    for (llvm::MachineOperand &use : readers[next++]->all_uses()) {
      defineIfUndefined(use);
      if (llvm::MachineInstr *source = sourceOf(use); source && source->isPHI())
        readers.insert(source);
    }
}

// When LLVM computes a live range afresh, it takes a block that leaves a part undefined for one
// that also finds it undefined. A value that the block first reads then counts as dead:
//
//     x = r.sub1;  undef r.sub0 = ...
//
// It also crashes on splitting a range where such a part has a phi and the whole has none. So we
// define each part on every path to its readers.
void defineMissingParts(llvm::MachineFunction &function, LiveIntervals &intervals) {
  forEachWithParts(function, intervals, [&](const LiveInterval &interval) {
    if (intervals.intervalIsInOneMBB(interval) ||
        llvm::none_of(function.getRegInfo().def_operands(interval.reg()),
                      std::mem_fn(&llvm::MachineOperand::isUndef)))
      return;
    llvm::MapVector<MachineBasicBlock *, LaneBitmask> gaps;
    for (const LiveInterval::SubRange &part : interval.subranges())
      for (MachineBasicBlock *block :
           PartAccesses(function.getRegInfo(), interval, part.LaneMask, intervals).gaps())
        gaps[block] |= part.LaneMask;
    if (gaps.empty())
      return;
    for (auto [block, parts] : gaps)
      defineAtEnd(*block, interval, parts, intervals);
    llvm::Register whole = interval.reg();
    intervals.removeInterval(whole);
    intervals.createAndComputeVirtRegInterval(whole);
  });
}

// A part that LLVM renames may be left with values that never meet, which no register may have.
void splitLooseParts(llvm::MachineFunction &function, LiveIntervals &intervals) {
  forEachWithParts(function, intervals, [&](LiveInterval &interval) {
    llvm::SmallVector<LiveInterval *> pieces;
    intervals.splitSeparateComponents(interval, pieces);
  });
}

} // namespace backend
