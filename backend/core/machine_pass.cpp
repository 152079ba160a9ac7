#include "backend/core/machine_pass.h"

#include "backend/target/amdgpu.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/CodeGen/LiveIntervals.h>
#include <llvm/CodeGen/MachineFunctionPass.h>

namespace backend {
namespace {

using llvm::MachineBasicBlock;
using llvm::MachineInstr;

struct MachinePass : llvm::MachineFunctionPass {
  static inline char id = 0;
  MachinePass(llvm::StringRef name, MachinePassBody body)
      : MachineFunctionPass(id), name(name), body(body) {}

  llvm::StringRef getPassName() const override { return name; }
  bool runOnMachineFunction(llvm::MachineFunction &function) override {
    body(function);
    return true;
  }

  llvm::StringRef name;
  MachinePassBody body;
};

struct IntervalPass : llvm::MachineFunctionPass {
  static inline char id = 0;
  IntervalPass(llvm::StringRef name, IntervalPassBody body)
      : MachineFunctionPass(id), name(name), body(body) {}

  llvm::StringRef getPassName() const override { return name; }
  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override {
    usage.addRequired<llvm::LiveIntervalsWrapperPass>().setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }
  bool runOnMachineFunction(llvm::MachineFunction &function) override {
    body(function, getAnalysis<llvm::LiveIntervalsWrapperPass>().getLIS());
    return true;
  }

  llvm::StringRef name;
  IntervalPassBody body;
};

} // namespace

llvm::Pass *createMachinePass(llvm::StringRef name, MachinePassBody body) {
  return new MachinePass(name, body);
}

llvm::Pass *createMachinePass(llvm::StringRef name, IntervalPassBody body) {
  return new IntervalPass(name, body);
}

// After its generic instructions, LLVM numbers a target's pseudo-instructions by name.
const llvm::MCInstrDesc &instructionNamed(const llvm::MachineFunction &function,
                                          llvm::StringRef name) {
  const llvm::MCInstrInfo &all = *function.getSubtarget().getInstrInfo();
  for (unsigned shared :
       {llvm::TargetOpcode::COPY, llvm::TargetOpcode::KILL, llvm::TargetOpcode::REG_SEQUENCE})
    if (all.getName(shared) == name)
      return all.get(shared);
  auto opcodes = llvm::seq<unsigned>(llvm::TargetOpcode::GENERIC_OP_END + 1, all.getNumOpcodes());
  unsigned found = *llvm::partition_point(opcodes, [&](unsigned opcode) {
    return all.get(opcode).isPseudo() && all.getName(opcode) < name;
  });
  if (all.getName(found) != name)
    llvm::reportFatalInternalError("LLVM has no instruction named " + name);
  return all.get(found);
}

llvm::StringRef nameOf(const MachineInstr &instruction) {
  return instruction.getMF()->getSubtarget().getInstrInfo()->getName(instruction.getOpcode());
}

bool nameStartsWith(const MachineInstr &instruction, llvm::ArrayRef<llvm::StringRef> prefixes) {
  llvm::StringRef name = nameOf(instruction);
  return llvm::any_of(prefixes, [&](llvm::StringRef prefix) { return name.starts_with(prefix); });
}

llvm::MachineInstrBuilder insertBefore(MachineInstr &next, llvm::StringRef name) {
  return llvm::BuildMI(*next.getParent(), next, next.getDebugLoc(),
                       instructionNamed(*next.getMF(), name));
}

llvm::MachineInstrBuilder insertAfter(MachineInstr &previous, llvm::StringRef name) {
  return llvm::BuildMI(*previous.getParent(), std::next(previous.getIterator()),
                       previous.getDebugLoc(), instructionNamed(*previous.getMF(), name));
}

llvm::MachineBasicBlock &blockOf(llvm::MachineOperand &use) {
  llvm::MachineInstr &user = *use.getParent();
  return *(user.isPHI() ? user.getOperand(use.getOperandNo() + 1).getMBB() : user.getParent());
}

llvm::MachineBasicBlock::iterator insertionPointFor(llvm::MachineOperand &use) {
  llvm::MachineInstr &user = *use.getParent();
  return user.isPHI() || user.isTerminator() ? blockOf(use).getFirstTerminator() : user;
}

bool hasFeature(const llvm::MachineFunction &function, llvm::StringRef feature) {
  return hasFeature(function.getSubtarget(), feature);
}

unsigned generationOf(const llvm::MachineFunction &function) {
  return 9 + hasFeature(function, "gfx10-insts") + hasFeature(function, "gfx11-insts") +
         hasFeature(function, "gfx12-insts");
}

bool mayReplayAccesses(const llvm::MachineFunction &function) {
  return hasFeature(function, "xnack-support") &&
         !function.getSubtarget().getFeatureString().contains("-xnack");
}

bool isVectorRegister(const llvm::MachineOperand &operand) {
  if (!operand.isReg() || !operand.getReg())
    return false;
  const llvm::MachineRegisterInfo &registers = operand.getParent()->getMF()->getRegInfo();
  const llvm::TargetRegisterInfo &info = *registers.getTargetRegisterInfo();
  const llvm::TargetRegisterClass *kind = operand.getReg().isVirtual()
                                              ? registers.getRegClass(operand.getReg())
                                              : info.getPhysRegBaseClass(operand.getReg());
  return kind && info.isDivergentRegClass(kind);
}

bool isExec(const llvm::MachineOperand &operand) {
  const llvm::TargetRegisterInfo &info =
      *operand.getParent()->getMF()->getSubtarget().getRegisterInfo();
  return operand.getReg().isPhysical() &&
         llvm::StringRef(info.getName(operand.getReg())).starts_with("EXEC");
}

bool writesExec(const MachineInstr &instruction) {
  return llvm::any_of(instruction.all_defs(), isExec);
}

bool isPair(const MachineInstr &instruction) {
  return instruction.isRegSequence() && instruction.getNumOperands() == 5;
}

MachineInstr *definitionOf(const llvm::MachineOperand &use) {
  return use.isReg() && use.getReg().isVirtual()
             ? use.getParent()->getMF()->getRegInfo().getVRegDef(use.getReg())
             : nullptr;
}

bool rejoinsLanes(const MachineInstr &instruction) {
  // With a constant, it begins a copy of all lanes.
  return !instruction.isTerminator() && nameStartsWith(instruction, {"S_OR_B", "S_OR_SAVEEXEC_"}) &&
         !instruction.getOperand(1).isImm() && writesExec(instruction);
}

llvm::SmallVector<llvm::StringRef> assemblyLines(const MachineInstr &instruction) {
  llvm::SmallVector<llvm::StringRef> lines;
  if (instruction.isInlineAsm())
    for (llvm::StringRef line : llvm::split(instruction.getOperand(0).getSymbolName(), '\n'))
      if (!line.trim().empty())
        lines.push_back(line.trim());
  return lines;
}

unsigned waitStatesOf(const MachineInstr &instruction) {
  if (instruction.isMetaInstruction() || instruction.isInlineAsm() || instruction.isBundle())
    return 0;
  return nameOf(instruction) == "S_NOP" ? instruction.getOperand(0).getImm() + 1 : 1;
}

unsigned distanceSince(const MachineInstr &later, unsigned limit,
                       llvm::function_ref<bool(const MachineInstr &)> isSource,
                       llvm::function_ref<unsigned(const MachineInstr &)> lengthOf) {
  struct Path {
    const MachineBasicBlock *block;
    MachineBasicBlock::const_reverse_instr_iterator at;
    unsigned length;
  };
  llvm::SmallVector<Path> paths = {{later.getParent(), std::next(later.getReverseIterator()), 0}};
  llvm::SmallDenseMap<const MachineBasicBlock *, unsigned> fromEndOf;
  while (!paths.empty()) {
    auto [block, at, length] = paths.pop_back_val();
    for (; at != block->instr_rend() && length < limit; ++at) {
      if (isSource(*at))
        limit = length;
      length += lengthOf(*at);
    }
    for (const MachineBasicBlock *earlier : block->predecessors())
      if (unsigned &least = fromEndOf.try_emplace(earlier, limit).first->second; length < least) {
        least = length;
        paths.push_back({earlier, earlier->instr_rbegin(), length});
      }
  }
  return limit;
}

} // namespace backend
