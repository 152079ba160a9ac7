// LLVM's uniformity analysis propagates divergence through data, branches and loops. It runs twice
// here, with our own account of where divergence begins: once for a block, and once for a warp.
#include "backend/passes/uniformity.h"

#include "backend/core/exit_joins.h"
#include "backend/core/identities.h"
#include "backend/core/utilities.h"
#include "backend/placeholders/collective.h"
#include "backend/placeholders/marks.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CycleAnalysis.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/TargetTransformInfoImpl.h>
#include <llvm/Analysis/UniformityAnalysis.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/IR/PatternMatch.h>

#include <memory>

namespace backend {

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {

class Sources final : public TargetTransformInfoImplBase {
public:
  Sources(const Job &job, const Function &function, UniformIn level, bool inLockstep,
          const ParameterUniformity *parameters)
      : TargetTransformInfoImplBase(function.getDataLayout()), shape(job.blockShape()),
        level(level), inLockstep(inLockstep), parameters(parameters),
        isKernel(&function == job.entry),
        hasPrivateMemory(!isKernel || any_of(instructions(function), IsaPred<AllocaInst>)) {}

  bool hasBranchDivergence(const Function *) const override { return true; }

  InstructionUniformity getInstructionUniformity(const Value *value) const override {
    if (level == UniformIn::Warp && isSameForWarp(*value))
      return InstructionUniformity::AlwaysUniform;
    return varies(*value) ? InstructionUniformity::NeverUniform : InstructionUniformity::Default;
  }

private:
  bool varies(const Value &value) const {
    if (isa<Argument>(value))
      return !isKernel && (!parameters || parameters->lookup(&value) > level);
    if (const auto *load = dyn_cast<LoadInst>(&value)) {
      unsigned space = load->getPointerAddressSpace();
      return space == PrivateSpace || (space == FlatSpace && hasPrivateMemory) ||
             (!inLockstep && !load->isSimple());
    }
    if (const auto *call = dyn_cast<CallInst>(&value))
      return !call->getType()->isVoidTy() && callVaries(*call);
    return isa<AtomicRMWInst, AtomicCmpXchgInst>(value);
  }

  bool callVaries(const CallInst &call) const {
    switch (call.getIntrinsicID()) {
    case Intrinsic::amdgcn_workitem_id_x: return variesAlong(0);
    case Intrinsic::amdgcn_workitem_id_y: return variesAlong(1);
    case Intrinsic::amdgcn_workitem_id_z: return variesAlong(2);
    case Intrinsic::amdgcn_mbcnt_lo:
    case Intrinsic::amdgcn_mbcnt_hi: return true;
    case Intrinsic::amdgcn_ballot:
    case Intrinsic::amdgcn_readfirstlane: return false;
    default: break;
    }
    if (call.hasFnAttr(pinsBranch))
      return false;
    return programCallee(call) || call.isConvergent() || !call.doesNotAccessMemory() ||
           call.mayHaveSideEffects();
  }

  bool variesAlong(unsigned axis) const {
    if (!shape)
      return true;
    unsigned stride = 1;
    for (unsigned faster = 0; faster < axis; ++faster)
      stride *= (*shape)[faster];
    return (*shape)[axis] > 1 && (level == UniformIn::Block || stride % warpSize != 0);
  }

  bool isSameForWarp(const Value &value) const {
    std::optional<Collective> collective = Collective::match(value);
    if (!collective)
      return dropsLaneBits(value);
    if (collective->kind == Collective::ShuffleIndex)
      return isa<Constant>(collective->operand(1)) &&
             collective->operand(2) == ConstantInt::get(value.getType(), warpSize - 1);
    return !collective->isShuffle() && collective->kind != Collective::MatchAny32 &&
           collective->kind != Collective::MatchAny64 && isa<Constant>(collective->mask());
  }

  /// `tid.x >> 5` and its like, where no warp straddles two rows of the block.
  bool dropsLaneBits(const Value &value) const {
    if (!shape || ((*shape)[0] % warpSize != 0 && (*shape)[1] * (*shape)[2] > 1))
      return false;
    const auto *instruction = dyn_cast<Instruction>(&value);
    if (!isa_and_nonnull<BinaryOperator, ICmpInst>(instruction) ||
        !match(instruction->getOperand(0), m_Intrinsic<Intrinsic::amdgcn_workitem_id_x>()))
      return false;
    const auto *constant = dyn_cast<ConstantInt>(folded(instruction->getOperand(1)));
    if (!constant)
      return false;
    uint64_t operand = constant->getZExtValue();
    if (const auto *comparison = dyn_cast<ICmpInst>(instruction)) {
      CmpInst::Predicate predicate = comparison->getPredicate();
      bool includesOperand = ICmpInst::isLE(predicate) || ICmpInst::isGT(predicate);
      return comparison->isRelational() && (operand + includesOperand) % warpSize == 0;
    }
    switch (instruction->getOpcode()) {
    case Instruction::LShr:
    case Instruction::AShr: return operand >= Log2_32(warpSize);
    case Instruction::And:
    case Instruction::UDiv:
    case Instruction::SDiv: return operand % warpSize == 0;
    default: return false;
    }
  }

  std::optional<ptx::Dimensions> shape;
  UniformIn level;
  bool inLockstep;
  const ParameterUniformity *parameters;
  bool isKernel;
  bool hasPrivateMemory;
};

SmallVector<const CallInst *> programCalls(const Function &function) {
  SmallVector<const CallInst *> calls;
  for (const Instruction &instruction : instructions(function))
    if (programCallee(instruction))
      calls.push_back(cast<CallInst>(&instruction));
  return calls;
}

} // namespace

Uniformity::Uniformity(const Job &job, Function &function, bool inLockstep,
                       const ParameterUniformity *parameters)
    : uniformInWave(job.target.waveSize == warpSize ? UniformIn::Warp : UniformIn::Block) {
  SmallVector<const CallInst *> calls = programCalls(function);
  if (job.options.applies("exit-joins"))
    exposeExitJoins(function);
  for (UniformIn level : {UniformIn::Block, UniformIn::Warp}) {
    FunctionAnalysisManager analyses;
    analyses.registerPass([] { return PassInstrumentationAnalysis(); });
    analyses.registerPass([] { return DominatorTreeAnalysis(); });
    analyses.registerPass([] { return CycleAnalysis(); });
    analyses.registerPass([&] {
      return TargetIRAnalysis([&](const Function &) {
        return TargetTransformInfo(
            std::make_unique<Sources>(job, function, level, inLockstep, parameters));
      });
    });
    UniformityInfo analysis = UniformityInfoAnalysis().run(function, analyses);
    UniformIn beyond = level == UniformIn::Block ? UniformIn::Warp : UniformIn::None;
    for (const Argument &argument : function.args())
      if (analysis.isDivergent(&argument))
        varying[&argument] = beyond;
    for (const BasicBlock &block : function) {
      if (analysis.hasDivergentTerminator(block))
        varying[&block] = beyond;
      for (const Value &instruction : block)
        if (analysis.isDivergent(&instruction) && !isIdentity(instruction))
          varying[&instruction] = beyond;
    }
    for (const CallInst *call : calls)
      for (auto [argument, parameter] : zip(call->args(), call->getCalledFunction()->args()))
        if (analysis.isDivergentUse(argument))
          arguments[&parameter] = beyond;
  }
  removeIdentities(function);
}

ParameterUniformity findParameterUniformity(const Job &job, ArrayRef<Function *> functions) {
  ParameterUniformity parameters;
  SetVector<Function *> pending(functions.begin(), functions.end());
  while (!pending.empty()) {
    Function *function = pending.pop_back_val();
    if (programCalls(*function).empty())
      continue;
    Uniformity uniformity(job, *function, /*inLockstep=*/false, &parameters);
    for (Function *callee : functions) {
      for (const Argument &parameter : callee->args()) {
        UniformIn passed = uniformity.passed().lookup(&parameter);
        if (passed > parameters.lookup(&parameter)) {
          parameters[&parameter] = passed;
          pending.insert(callee);
        }
      }
    }
  }
  return parameters;
}

} // namespace backend
