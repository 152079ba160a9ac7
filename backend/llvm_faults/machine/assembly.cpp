// LLVM does not know what inline assembly does, so it adds few of the waits that the hardware needs
// between a statement and its neighbours. We add them here, for all of our statements. A statement
// must still keep its own lines apart.
#include "backend/core/machine_pass.h"
#include "backend/llvm_faults/machine/repairs.h"

namespace backend {
namespace {

using llvm::MachineInstr;

/// Operands of s_waitcnt_depctr, which gfx12 calls s_wait_alu.
enum AluWait : unsigned {
  VectorResults = 0x0fff,   // va_vdst(0)
  ScalarRegisters = 0xf1e0, // va_sdst(0) vm_vsrc(0) va_vcc(0) sa_sdst(0)
};

bool isTranscendental(const MachineInstr &instruction) {
  return nameStartsWith(instruction, {"V_COS_", "V_EXP_", "V_LOG_", "V_RCP_", "V_RSQ_", "V_SIN_",
                                      "V_SQRT_", "V_TANH_", "V_S_"});
}

unsigned countsIfVectorAlu(const MachineInstr &instruction) {
  return nameStartsWith(instruction, {"V_"});
}

class Statement {
public:
  explicit Statement(MachineInstr &assembly)
      : assembly(assembly), function(*assembly.getMF()), lines(assemblyLines(assembly)) {}

  void pad() {
    if (lines.empty())
      return;
    unsigned generation = generationOf(function);
    if (generation == 9)
      return padForGfx9();
    // gfx10 may overwrite an SGPR before a memory instruction has read it. gfx11 and gfx12 may read
    // an old value of one that the vector unit has read before.
    if (usesScalarRegisters())
      waitOnBothSides(ScalarRegisters);
    if (generation == 10 && hasLine("s_denorm_mode"))
      keepDistance(3, 0, [](const MachineInstr &each) { return nameOf(each).contains("ATOMIC"); });
    if (generation == 11 && hasLine("v_"))
      padForGfx11();
    // A transcendental runs alongside the next vector instruction, whatever registers they share.
    if (hasFeature(function, "gfx1250-insts") && hasLine("v_") &&
        distanceSince(assembly, 1, isTranscendental, countsIfVectorAlu) == 0)
      insertBefore(assembly, "V_NOP_e32");
  }

private:
  using Test = llvm::function_ref<bool(const MachineInstr &)>;

  /// How many lines come before the first that starts with `prefix`.
  unsigned linesBefore(llvm::StringRef prefix) const {
    auto starts = [&](llvm::StringRef line) { return line.starts_with(prefix); };
    return llvm::find_if(lines, starts) - lines.begin();
  }
  bool hasLine(llvm::StringRef prefix) const { return linesBefore(prefix) < lines.size(); }

  bool usesScalarRegisters() const {
    auto isScalar = [](const llvm::MachineOperand &operand) {
      return operand.isReg() && !operand.isImplicit() && !isVectorRegister(operand);
    };
    auto namesOne = [](llvm::StringRef line) { return line.contains(" s"); };
    return llvm::any_of(assembly.operands(), isScalar) || llvm::any_of(lines, namesOne);
  }

  bool sharesVgprWith(const MachineInstr &other) const {
    const llvm::TargetRegisterInfo *registers = function.getSubtarget().getRegisterInfo();
    return llvm::any_of(assembly.operands(), [&](const llvm::MachineOperand &operand) {
      return isVectorRegister(operand) &&
             (other.modifiesRegister(operand.getReg(), registers) ||
              (operand.isDef() && other.readsRegister(operand.getReg(), registers)));
    });
  }

  /// The statement's first `given` lines are wait states too.
  void keepDistance(unsigned waitStates, unsigned given, Test isSource) {
    unsigned passed = given + distanceSince(assembly, waitStates, isSource, waitStatesOf);
    if (passed < waitStates)
      function.getSubtarget().getInstrInfo()->insertNoops(*assembly.getParent(), assembly,
                                                          waitStates - passed);
  }

  void waitOnBothSides(AluWait wait) {
    insertBefore(assembly, "S_WAITCNT_DEPCTR").addImm(wait);
    insertAfter(assembly, "S_WAITCNT_DEPCTR").addImm(wait);
  }

  void padForGfx9() {
    constexpr unsigned afterMfma = 20, afterDotProduct = 3, afterTranscendental = 1;
    constexpr unsigned afterStatement = 2; // before DPP, an MFMA or the next access to MODE
    auto keepFromVectorAlu = [&](unsigned waitStates, Test isSource) {
      keepDistance(waitStates, linesBefore("v_"), [&](const MachineInstr &each) {
        return isSource(each) && sharesVgprWith(each);
      });
    };
    if (hasLine("v_")) {
      keepFromVectorAlu(afterMfma,
                        [](auto &each) { return nameStartsWith(each, {"V_MFMA_", "V_SMFMAC_"}); });
      keepFromVectorAlu(afterDotProduct,
                        [](auto &each) { return nameStartsWith(each, {"V_DOT"}); });
      keepFromVectorAlu(afterTranscendental, isTranscendental);
    }
    if (hasLine("s_setreg"))
      keepDistance(afterStatement, linesBefore("s_setreg"),
                   [](auto &each) { return nameStartsWith(each, {"S_SETREG_"}); });
    if (hasLine("v_") || hasLine("s_setreg"))
      insertAfter(assembly, "S_NOP").addImm(afterStatement - 1);
  }

  void padForGfx11() {
    // In a wave of 64, a result may be forwarded to only half the lanes after a change of EXEC.
    if (hasFeature(function, "wavefrontsize64"))
      return waitOnBothSides(VectorResults);
    constexpr unsigned afterTranscendental = 6; // vector instructions
    auto isSource = [&](auto &each) { return isTranscendental(each) && sharesVgprWith(each); };
    if (distanceSince(assembly, afterTranscendental, isSource, countsIfVectorAlu) <
        afterTranscendental)
      insertBefore(assembly, "S_WAITCNT_DEPCTR").addImm(VectorResults);
  }

  MachineInstr &assembly;
  llvm::MachineFunction &function;
  llvm::SmallVector<llvm::StringRef> lines;
};

} // namespace

void padAssembly(llvm::MachineFunction &function) {
  for (llvm::MachineBasicBlock &block : function)
    for (MachineInstr &each : block)
      if (each.isInlineAsm())
        Statement(each).pad();
}

} // namespace backend
