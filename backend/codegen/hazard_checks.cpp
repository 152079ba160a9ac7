// The hazards that LLVM 22 does not guard against. Each rule looks back from the instruction that
// would suffer.
#include "backend/codegen/machine_checks.h"
#include "backend/core/machine_pass.h"

#include <llvm/CodeGen/TargetSchedule.h>

#include <array>

namespace backend {
namespace {

using llvm::MachineInstr;
using llvm::MachineOperand;
using Test = llvm::function_ref<bool(const MachineInstr &)>;

/// The length of an instruction after which no hazard is left.
constexpr unsigned forGood = 1000;
/// Fields of s_waitcnt_depctr.
constexpr unsigned vaVdst = 0xf000, saSdst = 0x0001;

bool waitsFor(const MachineInstr &instruction, unsigned field) {
  return nameOf(instruction) == "S_WAITCNT_DEPCTR" && !(instruction.getOperand(0).getImm() & field);
}

bool isMfma(const MachineInstr &instruction) { return nameStartsWith(instruction, {"V_MFMA_"}); }

bool isTranscendental(const MachineInstr &instruction) {
  llvm::StringRef operation = nameOf(instruction).split('_').second.split('_').first;
  return nameStartsWith(instruction, {"V_"}) &&
         llvm::is_contained({"COS", "EXP", "LOG", "RCP", "RSQ", "SIN", "SQRT", "TANH"}, operation);
}

bool assemblyHas(const MachineInstr &instruction, llvm::StringRef prefix) {
  return llvm::any_of(assemblyLines(instruction),
                      [&](llvm::StringRef line) { return line.starts_with(prefix); });
}

class HazardCheck {
public:
  explicit HazardCheck(const llvm::MachineFunction &function)
      : registers(*function.getSubtarget().getRegisterInfo()), generation(generationOf(function)),
        isCdna3(hasFeature(function, "gfx940-insts")),
        isGfx1250(hasFeature(function, "gfx1250-insts")), mayReplay(mayReplayAccesses(function)) {
    model.init(&function.getSubtarget());
  }

  /// The rule that the instruction breaks, or null.
  const char *brokenBy(const MachineInstr &instruction) const {
    if (nameStartsWith(instruction, {"V_DUAL_"}))
      return brokenByPair(instruction);
    if (instruction.isInlineAsm())
      return assemblyHas(instruction, "v_") ? brokenByVectorAssembly(instruction) : nullptr;
    if (mayReplay && losesAddressHalfway(instruction))
      return "a replay would find its address overwritten, in";
    if (generation == 9)
      return brokenOnGfx9(instruction);
    if (generation == 12 && !isGfx1250 && readsFreshSgprOfAssembly(instruction))
      return "no wait follows assembly that writes an SGPR, before";
    return nullptr;
  }

private:
  unsigned numberOf(const MachineOperand &operand) const {
    return registers.getEncodingValue(operand.getReg()) & 0x3ff;
  }

  bool feeds(const MachineInstr &writer, const MachineInstr &reader) const {
    return llvm::any_of(reader.all_uses(), [&](const MachineOperand &source) {
      return isVectorRegister(source) && writer.modifiesRegister(source.getReg(), &registers);
    });
  }

  static bool isWithin(unsigned waitStates, const MachineInstr &later, Test isSource) {
    return distanceSince(later, waitStates, isSource, waitStatesOf) < waitStates;
  }

  /// An MFMA's result is there `extra` wait states after its last pass.
  bool isTooSoonAfterMfma(const MachineInstr &later, unsigned extra, Test isSource) const {
    return llvm::any_of(std::array{2U, 4U, 8U, 16U}, [&](unsigned passes) {
      return isWithin(passes + extra, later, [&](const MachineInstr &each) {
        return isMfma(each) && model.computeInstrLatency(&each) == passes && isSource(each);
      });
    });
  }

  // The operands are the two results, the sources of X, and the sources of Y.
  const char *brokenByPair(const MachineInstr &pair) const {
    llvm::StringRef x = nameOf(pair).split("_X_").first;
    if (isGfx1250 && x.contains("_F64"))
      for (const MachineOperand &source : pair.explicit_uses())
        if (isVectorRegister(source) && numberOf(source) % 16 == 15)
          return "an f64 pair may read the wave's last VGPR, in";
    if (generation != 11)
      return nullptr;
    bool hasThree = x.contains("_FMA") || x.contains("_DOT2");
    unsigned ofX = x.contains("_MOV_") ? 1 : hasThree ? 3 : 2;
    auto sources = llvm::to_vector(llvm::make_pointer_range(pair.explicit_uses()));
    for (unsigned slot = 0; slot < std::min(ofX, 2U) && ofX + slot < sources.size(); ++slot) {
      const MachineOperand &first = *sources[slot], &second = *sources[ofX + slot];
      if (isVectorRegister(first) && isVectorRegister(second) &&
          numberOf(first) % 2 == numberOf(second) % 2)
        return "both halves read VGPRs of the same parity, in";
    }
    return nullptr;
  }

  const char *brokenByVectorAssembly(const MachineInstr &assembly) const {
    auto isFeeding = [&](const MachineInstr &each) { return feeds(each, assembly); };
    if (generation == 9) {
      unsigned own = !assemblyLines(assembly).front().starts_with("v_");
      if (isTooSoonAfterMfma(assembly, 2 - own, isFeeding))
        return "the result of an MFMA is read too soon, by";
      if (isWithin(3 - own, assembly, [&](const MachineInstr &each) {
            return nameStartsWith(each, {"V_DOT"}) && isFeeding(each);
          }))
        return "a dot product is read too soon, by";
      return nullptr;
    }
    unsigned needed = generation == 11 ? 6 : isGfx1250 ? 1 : 0; // vector instructions
    auto isSource = [&](auto &each) { return isTranscendental(each) && isFeeding(each); };
    auto lengthOf = [&](const MachineInstr &each) {
      return generation == 11 && waitsFor(each, vaVdst) ? forGood : nameStartsWith(each, {"V_"});
    };
    if (distanceSince(assembly, needed, isSource, lengthOf) < needed)
      return "the result of a transcendental is read too soon, by";
    return nullptr;
  }

  bool losesAddressHalfway(const MachineInstr &load) const {
    return nameStartsWith(load, {"S_LOAD_DWORDX"}) &&
           registers.regsOverlap(load.getOperand(0).getReg(), load.getOperand(1).getReg()) &&
           llvm::any_of(load.memoperands(), [](const llvm::MachineMemOperand *access) {
             return access->getAlign() < access->getSize().getValue();
           });
  }

  bool readsFreshSgprOfAssembly(const MachineInstr &reader) const {
    auto isSource = [&](const MachineInstr &each) {
      return each.isInlineAsm() && assemblyHas(each, "s_") &&
             llvm::any_of(reader.explicit_uses(), [&](const MachineOperand &source) {
               return source.isReg() && !isVectorRegister(source) &&
                      each.modifiesRegister(source.getReg(), &registers);
             });
    };
    constexpr unsigned horizon = 8; // instructions; an earlier write has surely landed
    auto lengthOf = [](auto &each) {
      return waitsFor(each, saSdst) ? forGood : waitStatesOf(each);
    };
    return nameStartsWith(reader, {"S_", "V_"}) &&
           distanceSince(reader, horizon, isSource, lengthOf) < horizon;
  }

  const char *brokenOnGfx9(const MachineInstr &instruction) const {
    if (isCdna3 && nameStartsWith(instruction, {"V_LSHLREV_B64", "V_LSHRREV_B64", "V_ASHRREV_I64"}))
      if (const MachineOperand &amount = instruction.getOperand(1);
          isVectorRegister(amount) && numberOf(amount) % 8 == 7)
        return "the amount may be in the wave's last VGPR, in";
    if (isMfma(instruction)) {
      auto shapeOf = [](const MachineInstr &mfma) { // V_MFMA_F32_16X16X16F16, without its variant
        llvm::StringRef name = nameOf(mfma);
        return name.take_front(
            std::min({name.find("_mac"), name.find("_vgprcd"), name.find("_e64")}));
      };
      if (isTooSoonAfterMfma(instruction, 2, [&](const MachineInstr &each) {
            return shapeOf(each) != shapeOf(instruction) && feeds(each, instruction);
          }))
        return "the result of another kind of MFMA is read too soon, by";
    }
    bool leaves =
        instruction.isCall() || (instruction.isReturn() && nameOf(instruction) != "S_ENDPGM");
    if (leaves && isTooSoonAfterMfma(instruction, 2, [](const MachineInstr &) { return true; }))
      return "an MFMA is still running at";
    return nullptr;
  }

  const llvm::TargetRegisterInfo &registers;
  llvm::TargetSchedModel model;
  unsigned generation;
  bool isCdna3, isGfx1250, mayReplay;
};

} // namespace

void checkHazards(llvm::MachineFunction &function) {
  HazardCheck check(function);
  for (const llvm::MachineBasicBlock &block : function)
    for (const MachineInstr &each : block.instrs())
      if (const char *rule = check.brokenBy(each))
        return reportBrokenRule(each, rule);
}

} // namespace backend
