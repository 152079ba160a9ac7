// Hides vector instructions from the peephole passes of LLVM 22 that would fold them wrongly.
#include "backend/core/machine_pass.h"
#include "backend/llvm_faults/machine/copies.h"
#include "backend/llvm_faults/machine/repairs.h"

#include <array>

namespace backend {
namespace {

using llvm::MachineBasicBlock;
using llvm::MachineInstr;

/// Marks a maximum that is really an `or`. Only branches use this flag otherwise.
constexpr auto disguised = MachineInstr::Unpredictable;

struct Disguise {
  const llvm::MCInstrDesc &real, &shown;
};

std::array<Disguise, 3> disguises(const llvm::MachineFunction &function) {
  auto disguise = [&](llvm::StringRef real, llvm::StringRef shown) {
    return Disguise{instructionNamed(function, real), instructionNamed(function, shown)};
  };
  return {disguise("S_OR_B32", "S_MAX_U32"), disguise("V_OR_B32_e32", "V_MAX_U32_e32"),
          disguise("V_OR_B32_e64", "V_MAX_U32_e64")};
}

/// The fold that LLVM would have got right. Halves of 64-bit values often need it.
void foldOrWithZero(MachineInstr &instruction) {
  for (unsigned index : {1, 2}) {
    const llvm::MachineOperand &zero = instruction.getOperand(index),
                               &other = instruction.getOperand(3 - index);
    if (zero.isImm() && zero.getImm() == 0 && other.isReg() &&
        instruction.allImplicitDefsAreDead()) {
      insertBefore(instruction, "COPY").addDef(instruction.getOperand(0).getReg()).add(other);
      return instruction.eraseFromParent();
    }
  }
}

/// The instructions that reductions, scans and matrix layouts need, and that are known to be safe.
bool takesLaneMove(const MachineInstr &user) {
  constexpr llvm::StringLiteral names[] = {
      "V_ADD_F32", "V_ADD_U32", "V_AND_B32", "V_MAX_F32", "V_MAX_I32",  "V_MAX_U32", "V_MIN_F32",
      "V_MIN_I32", "V_MIN_U32", "V_MUL_F32", "V_OR_B32",  "V_PERM_B32", "V_XOR_B32"};
  llvm::StringRef name = nameOf(user);
  if (!(name.consume_back("_e32") || name.consume_back("_e64")) || !llvm::is_contained(names, name))
    return false;
  // Before gfx11.5 the first two sources must be vector registers.
  unsigned sources = 0;
  for (auto [operand, form] :
       llvm::drop_begin(llvm::zip(user.operands(), user.getDesc().operands())))
    if (form.RegClass >= 0 && ++sources <= 2 && !isVectorRegister(operand))
      return false;
  return true;
}

} // namespace

// LLVM can fold `x | -1` to x. So while it folds operands, each `or` passes for a maximum, which
// has the same operands.
void disguiseOrs(llvm::MachineFunction &function) {
  std::array<Disguise, 3> all = disguises(function);
  for (MachineBasicBlock &block : function)
    for (MachineInstr &each : block)
      for (const Disguise &disguise : all)
        if (each.getOpcode() == disguise.real.getOpcode()) {
          each.setDesc(disguise.shown);
          each.setFlag(disguised);
        }
}

void revealOrs(llvm::MachineFunction &function) {
  std::array<Disguise, 3> all = disguises(function);
  for (MachineBasicBlock &block : function)
    for (MachineInstr &each : llvm::make_early_inc_range(block))
      for (const Disguise &disguise : all)
        if (each.getOpcode() == disguise.shown.getOpcode() && each.getFlag(disguised)) {
          each.setDesc(disguise.real);
          each.clearFlag(disguised);
          foldOrWithZero(each);
          break;
        }
}

// LLVM takes a clamped `max(x, |x|)` or `max(x, -x)` for a clamp of x. It leaves one alone that may
// raise an exception.
void guardClampedMaxima(llvm::MachineFunction &function) {
  constexpr unsigned firstModifiers = 1, secondModifiers = 3, clamp = 5;
  for (MachineBasicBlock &block : function)
    for (MachineInstr &each : block)
      if (nameStartsWith(each, {"V_MAX_F", "V_MAX_NUM_F", "V_PK_MAX_F", "V_PK_MAX_NUM_"}) &&
          each.getNumExplicitOperands() > clamp && each.getOperand(clamp).isImm() &&
          each.getOperand(clamp).getImm() &&
          !each.getOperand(firstModifiers).isIdenticalTo(each.getOperand(secondModifiers)))
        each.clearFlag(MachineInstr::NoFPExcept);
}

// LLVM would fold a DPP move into instructions that have no DPP form, into those with reversed
// operands, for which the hardware moves the other operand, and into half of a register pair whose
// other users then lose it.
void guardLaneMoves(llvm::MachineFunction &function) {
  unsigned move = instructionNamed(function, "V_MOV_B32_dpp").getOpcode();
  for (MachineBasicBlock &block : function)
    for (MachineInstr &each : block)
      if (each.getOpcode() == move &&
          !llvm::all_of(function.getRegInfo().use_nodbg_instructions(each.getOperand(0).getReg()),
                        takesLaneMove))
        hideResult(each);
}

// LLVM makes a swap of `t = x; x = y; y = t`, even if a call, assembly or an indexed store between
// them writes t, or the active lanes change. It looks only at short moves, and shortens a long one
// when it has passed the earlier ones.
void guardSwaps(llvm::MachineFunction &function) {
  if (function.getRegInfo().isSSA())
    return;
  unsigned shortMove = instructionNamed(function, "V_MOV_B32_e32").getOpcode();
  auto writesUnseen = [](const MachineInstr &each) {
    return each.isCall() || each.isInlineAsm() || writesExec(each) ||
           llvm::any_of(each.all_defs(), [](const llvm::MachineOperand &result) {
             return result.isImplicit() && isVectorRegister(result);
           });
  };
  for (MachineBasicBlock &block : function) {
    bool hasMoved = false, isAtRisk = false;
    for (MachineInstr &each : block)
      if (each.getOpcode() != shortMove || !isVectorRegister(each.getOperand(1)))
        isAtRisk |= hasMoved && writesUnseen(each);
      else if (isAtRisk)
        each.setDesc(instructionNamed(function, "V_MOV_B32_e64"));
      else
        hasMoved = true;
  }
}

// LLVM takes an address for one 64-bit sum even if its upper half has the carry of another.
void guardForeignCarries(llvm::MachineFunction &function) {
  constexpr unsigned lowerHalf = 1, upperHalf = 3, carryIn = 4;
  for (MachineBasicBlock &block : function)
    for (MachineInstr &each : block) {
      if (!isPair(each))
        continue;
      const MachineInstr *lower = definitionOf(each.getOperand(lowerHalf)),
                         *upper = definitionOf(each.getOperand(upperHalf));
      if (lower && upper && nameOf(*lower) == "V_ADD_CO_U32_e64" &&
          nameOf(*upper) == "V_ADDC_U32_e64" && definitionOf(upper->getOperand(carryIn)) != lower)
        hideSourceOf(each.getOperand(lowerHalf));
    }
}

} // namespace backend
