// What our passes over machine code share. codegen/pass_list.cpp puts them among LLVM's.
//
// LLVM does not install the headers that describe AMD's instructions, so we know them by name.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>

namespace llvm {
class LiveIntervals;
class Pass;
} // namespace llvm

namespace backend {

using MachinePassBody = void (*)(llvm::MachineFunction &);
/// Runs shortly before register allocation, and must keep the intervals and the blocks valid.
using IntervalPassBody = void (*)(llvm::MachineFunction &, llvm::LiveIntervals &);

llvm::Pass *createMachinePass(llvm::StringRef name, MachinePassBody body);
llvm::Pass *createMachinePass(llvm::StringRef name, IntervalPassBody body);

/// The instruction that stands for all encodings, such as S_NOP; or COPY, KILL or REG_SEQUENCE. An
/// unknown name is fatal.
const llvm::MCInstrDesc &instructionNamed(const llvm::MachineFunction &function,
                                          llvm::StringRef name);

llvm::StringRef nameOf(const llvm::MachineInstr &instruction);
bool nameStartsWith(const llvm::MachineInstr &instruction,
                    llvm::ArrayRef<llvm::StringRef> prefixes);

llvm::MachineInstrBuilder insertBefore(llvm::MachineInstr &next, llvm::StringRef name);
llvm::MachineInstrBuilder insertAfter(llvm::MachineInstr &previous, llvm::StringRef name);

/// The block in which `use` needs its value; for a phi, that is the predecessor.
llvm::MachineBasicBlock &blockOf(llvm::MachineOperand &use);
/// The last place in that block where an instruction can compute the value.
llvm::MachineBasicBlock::iterator insertionPointFor(llvm::MachineOperand &use);

/// Whether the function's processor has one of LLVM's features. An unknown name is fatal.
bool hasFeature(const llvm::MachineFunction &function, llvm::StringRef feature);

/// 9 to 12, as in Processor::generation.
unsigned generationOf(const llvm::MachineFunction &function);

/// Whether the hardware may repeat an access after a page fault (XNACK).
bool mayReplayAccesses(const llvm::MachineFunction &function);

/// A VGPR or AGPR, virtual or physical.
bool isVectorRegister(const llvm::MachineOperand &operand);

/// The execution mask, or a half of it. `operand` is a register.
bool isExec(const llvm::MachineOperand &operand);
bool writesExec(const llvm::MachineInstr &instruction);

/// Whether it puts two registers together.
bool isPair(const llvm::MachineInstr &instruction);

/// The instruction that makes a virtual register, in SSA form; none for other operands.
llvm::MachineInstr *definitionOf(const llvm::MachineOperand &use);

/// Whether it is the first instruction of an `else`, or the first after a divergent branch or loop.
bool rejoinsLanes(const llvm::MachineInstr &instruction);

/// The instructions of an inline assembly statement, one for each line; none for anything else.
llvm::SmallVector<llvm::StringRef> assemblyLines(const llvm::MachineInstr &instruction);

/// How many wait states the instruction lets pass. Assembly counts for none.
unsigned waitStatesOf(const llvm::MachineInstr &instruction);

/// The length of the shortest path from an instruction that `isSource` accepts to `later`, or
/// `limit` if that is less. It is the sum of `lengthOf` over the instructions between them.
unsigned distanceSince(const llvm::MachineInstr &later, unsigned limit,
                       llvm::function_ref<bool(const llvm::MachineInstr &)> isSource,
                       llvm::function_ref<unsigned(const llvm::MachineInstr &)> lengthOf);

} // namespace backend
