// A scalar load goes another way to memory than a store, so one that is still under way could see
// what is stored after it. The waits that we add are provisional, so LLVM deletes one where nothing
// is pending.
#include "backend/core/job.h"
#include "backend/core/machine_pass.h"
#include "backend/llvm_faults/machine/repairs.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/CodeGen/MachineInstrBundle.h>

namespace backend {
namespace {

using llvm::MachineBasicBlock;
using llvm::MachineInstr;

bool isScalarLoadOfVariable(const MachineInstr &instruction) {
  return llvm::any_of(instruction.memoperands(),
                      [](const llvm::MachineMemOperand *access) {
                        return access->getAddrSpace() == GlobalSpace && !access->isInvariant();
                      }) &&
         nameStartsWith(instruction, {"S_LOAD_"});
}

void insertScalarWait(MachineInstr &next) {
  unsigned generation = generationOf(*next.getMF());
  if (generation >= 12)
    insertBefore(next, "S_WAIT_KMCNT_soft").addImm(0);
  else // lgkmcnt(0)
    insertBefore(next, "S_WAITCNT_soft").addImm(generation == 11 ? 0xfc07 : 0xc07f);
}

/// The first store on each path that could overtake the load.
void findOvertakers(MachineInstr &load, llvm::SmallPtrSetImpl<MachineInstr *> &found) {
  const llvm::TargetRegisterInfo *registers = load.getMF()->getSubtarget().getRegisterInfo();
  auto isPendingAfter = [&](auto instructions) {
    for (MachineInstr &each : instructions) {
      // Scalar loads finish in any order, so a wait for one is a wait for all.
      if (found.contains(&each) || each.isCall() ||
          (!each.isMetaInstruction() && !each.isBundle() &&
           each.readsRegister(load.getOperand(0).getReg(), registers)))
        return false;
      if (nameStartsWith(each, {"GLOBAL_", "FLAT_", "BUFFER_", "IMAGE_"}) &&
          each.mayStore(MachineInstr::IgnoreBundle) &&
          each.mayAlias(static_cast<llvm::AAResults *>(nullptr), load, /*UseTBAA=*/false) &&
          llvm::none_of(each.memoperands(), [](const llvm::MachineMemOperand *access) {
            return access->getAddrSpace() == PrivateSpace;
          })) {
        found.insert(&*llvm::getBundleStart(each.getIterator()));
        return false;
      }
    }
    return true;
  };
  MachineBasicBlock &first = *load.getParent();
  if (!isPendingAfter(llvm::make_range(std::next(load.getIterator()), first.instr_end())))
    return;
  llvm::SmallSetVector<MachineBasicBlock *, 8> reached(llvm::from_range, first.successors());
  for (size_t next = 0; next < reached.size();) // which grows meanwhile
    if (MachineBasicBlock *block = reached[next++]; isPendingAfter(block->instrs()))
      reached.insert_range(block->successors());
}

} // namespace

// gfx12 counts scalar loads apart, and LLVM's fences leave that counter out.
void waitForScalarLoads(llvm::MachineFunction &function) {
  if (generationOf(function) < 12 || llvm::none_of(function, [](MachineBasicBlock &block) {
        return llvm::any_of(block.instrs(), isScalarLoadOfVariable);
      }))
    return;
  unsigned storeWait = instructionNamed(function, "S_WAIT_STORECNT_soft").getOpcode();
  for (MachineBasicBlock &block : function)
    for (MachineInstr &each : block)
      if (each.getOpcode() == storeWait)
        insertScalarWait(each);
}

// Before a store of the same thread, LLVM waits only if both name the very same pointer.
void waitBeforeOverwriting(llvm::MachineFunction &function) {
  llvm::SmallPtrSet<MachineInstr *, 8> stores;
  for (MachineBasicBlock &block : function)
    for (MachineInstr &each : block.instrs())
      if (isScalarLoadOfVariable(each))
        findOvertakers(each, stores);
  for (MachineInstr *store : stores)
    insertScalarWait(*store);
}

// Two joined loads count as invariant if the lower one is, so that nothing above would wait for
// them.
void forgetMixedInvariance(llvm::MachineFunction &function) {
  constexpr unsigned base = 1;
  for (MachineBasicBlock &block : function) {
    llvm::SmallDenseSet<llvm::Register> variables;
    for (MachineInstr &each : llvm::make_filter_range(block, isScalarLoadOfVariable))
      variables.insert(each.getOperand(base).getReg());
    for (MachineInstr &each : block)
      if (nameStartsWith(each, {"S_LOAD_"}) && each.hasOneMemOperand() &&
          variables.contains(each.getOperand(base).getReg())) {
        const llvm::MachineMemOperand *access = each.memoperands().front();
        auto flags = access->getFlags() & ~llvm::MachineMemOperand::MOInvariant;
        each.setMemRefs(function, function.getMachineMemOperand(access, flags));
      }
  }
}

} // namespace backend
