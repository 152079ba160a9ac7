// AMD's shared and local memory start at address 0. NVIDIA's do not, and programs rely on it:
//
//     for (p = &a[i]; p >= a; --p)      never ends if `a - 1` wraps around
//
// Leaving the first bytes unused would cost memory that a kernel may need. So the program sees
// addresses that are higher than the hardware's, by a bias:
//
// - Local: the bias is added where a pointer becomes an integer, and taken off on the way back.
//   Most accesses use recovered pointers, which never go that way.
// - Shared: the bias is added to each variable, and taken off at each access. That may cost an
//   addition, so a kernel that never looks at an address gets no bias. Generic addresses carry it
//   too, as some programs take their low half for the shared address.
//
// A generic address is the window's start plus the *signed* offset, so that it too may pass below.
#include "backend/passes/memory/address_windows.h"

#include "backend/core/utilities.h"
#include "backend/placeholders/marks.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/IR/ReplaceConstant.h>

namespace backend {

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {

/// Where Hopper's shared variables start. `wgmma` swizzles repeat within this many bytes.
constexpr uint32_t leastSharedBias = 1024;
/// NVIDIA's local addresses lie a little below 2^24.
constexpr uint32_t localBias = 1 << 23;

bool isPointerIn(const Value *value, AddressSpace space) {
  return value->getType()->isPointerTy() && value->getType()->getPointerAddressSpace() == space;
}

bool anyInstruction(const Module &module, function_ref<bool(const Instruction &)> holds) {
  return any_of(module,
                [&](const Function &function) { return any_of(instructions(function), holds); });
}

/// Whether the hardware is given the operand as an address.
bool isAccessThrough(const Use &use) {
  const User *user = use.getUser();
  if (isa<StoreInst>(user))
    return use.getOperandNo() == StoreInst::getPointerOperandIndex();
  if (isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(user))
    return use.getOperandNo() == 0;
  const auto *intrinsic = dyn_cast<IntrinsicInst>(user);
  return intrinsic && intrinsic->mayReadOrWriteMemory() && intrinsic->isArgOperand(&use) &&
         use->getType()->isPointerTy();
}

/// Follows the addresses of the shared variables, to see whether a bias would make a difference.
class SharedAddressUses {
public:
  explicit SharedAddressUses(ArrayRef<GlobalVariable *> variables) {
    follow(variables);
    // Only now is it known which subtractions take one address from another.
    for (auto [value, view] : reached)
      if (const auto *difference = dyn_cast<SubOperator>(value);
          difference && reached.contains({difference->getOperand(0), view}) &&
          reached.contains({difference->getOperand(1), view}))
        distances.insert(value);
    reached.clear();
    isObserved = false;
    follow(variables);
  }

  bool wantBias() const { return isObserved; }

private:
  enum View : unsigned { Shared, Generic };

  void follow(ArrayRef<GlobalVariable *> variables) {
    for (const GlobalVariable *variable : variables)
      reached.insert({variable, Shared});
    for (size_t next = 0; next < reached.size();) { // which grows meanwhile
      auto [value, view] = reached[next++];
      for (const Use &use : value->uses())
        visit(use, view);
    }
  }

  void visit(const Use &use, View view) {
    const User *user = use.getUser();
    if (isAccessThrough(use))
      return;
    if (const auto *comparison = dyn_cast<ICmpInst>(user)) {
      bool bothAreAddresses = reached.contains({user->getOperand(1 - use.getOperandNo()), view});
      isObserved |= view == Shared && !(comparison->isEquality() && bothAreAddresses);
    } else if (const auto *instruction = dyn_cast<Instruction>(user);
               instruction && (instruction->mayWriteToMemory() || isa<ReturnInst>(user))) {
      isObserved |= view == Shared || convertsBack(*instruction->getModule());
    } else if (isa<AddrSpaceCastOperator>(user)) {
      reached.insert({user, isPointerIn(user, SharedSpace) ? Shared : Generic});
    } else if (!losesAddress(*user)) {
      isObserved |= view == Shared && isa<MinMaxIntrinsic>(user);
      reached.insert({user, user->getType()->isIntegerTy(32) ? Shared : view});
    }
  }

  /// A distance, an alignment and a predicate such as `isspacep` are the same with any bias.
  bool losesAddress(const User &user) const {
    const APInt *mask = nullptr;
    return distances.contains(&user) || user.getType()->isIntegerTy(1) ||
           (match(&user, m_And(m_Value(), m_APInt(mask))) && mask->ult(leastSharedBias));
  }

  /// Whether a generic address that went through memory or a call can become a shared one again.
  bool convertsBack(const Module &module) {
    if (!hasCastToShared)
      hasCastToShared = anyInstruction(module, [](const Instruction &instruction) {
        return isa<AddrSpaceCastInst>(instruction) && isPointerIn(&instruction, SharedSpace);
      });
    return *hasCastToShared;
  }

  SetVector<std::pair<const Value *, View>> reached;
  DenseSet<const Value *> distances;
  std::optional<bool> hasCastToShared;
  bool isObserved = false;
};

/// Adds the bias to the variables, and returns it.
uint32_t raiseSharedVariables(Module &module) {
  SmallVector<GlobalVariable *> variables;
  uint64_t bias = leastSharedBias;
  for (GlobalVariable &variable : module.globals())
    if (isPointerIn(&variable, SharedSpace) && !variable.hasAttribute(measuresShared)) {
      variables.push_back(&variable);
      bias = std::max(bias, variable.getAlign().valueOrOne().value());
    }
  if (!SharedAddressUses(variables).wantBias())
    return 0;
  convertUsersOfConstantsToInstructions(to_vector_of<Constant *>(variables));
  IRBuilder<> ir(module.getContext());
  for (GlobalVariable *variable : variables) {
    Value *raised = ir.CreatePtrAdd(variable, ir.getInt32(bias));
    variable->replaceUsesWithIf(raised, [](Use &use) { return isa<Instruction>(use.getUser()); });
  }
  return bias;
}

Value *plus(IRBuilderBase &ir, Value *number, int64_t amount) {
  return ir.CreateAdd(number, ConstantInt::getSigned(number->getType(), amount));
}

/// LLVM's own conversion takes the offset as unsigned, and -1 for a null pointer.
Value *toGeneric(IRBuilderBase &ir, Value *pointer) {
  constexpr uint32_t anchorOffset = 16; // any address that is no null pointer
  Value *anchor = ir.CreateIntToPtr(ir.getInt32(anchorOffset), pointer->getType());
  // dropUnusedInputs looks for the instruction, so it must not fold into a constant.
  if (isPointerIn(pointer, PrivateSpace))
    anchor = opaqueCopy(ir, anchor, 's', /*hasSideEffects=*/false);
  Value *genericAnchor = ir.Insert(new AddrSpaceCastInst(anchor, ir.getPtrTy()));
  Value *offset = ir.CreatePtrToInt(pointer, ir.getInt32Ty());
  Value *start =
      plus(ir, ir.CreatePtrToInt(genericAnchor, ir.getInt64Ty()), -int64_t{anchorOffset});
  return ir.CreateIntToPtr(ir.CreateAdd(start, ir.CreateSExt(offset, ir.getInt64Ty())),
                           ir.getPtrTy());
}

bool isWithinFrameSlot(const Value *pointer, const DataLayout &layout) {
  APInt offset(32, 0);
  return isa<AllocaInst>(pointer->stripAndAccumulateConstantOffsets(layout, offset,
                                                                    /*AllowNonInbounds=*/true)) &&
         offset.isNonNegative();
}

/// What takes the place of a cast, or null if it is right as it stands.
Value *expandCast(IRBuilderBase &ir, CastInst &cast) {
  Value *source = cast.getOperand(0);
  if (isa<PtrToIntInst>(cast) && isPointerIn(source, PrivateSpace))
    return plus(ir, ir.Insert(cast.clone()), localBias);
  if (isa<IntToPtrInst>(cast) && isPointerIn(&cast, PrivateSpace))
    return ir.CreateIntToPtr(plus(ir, source, -int64_t{localBias}), cast.getType());
  if (!isa<AddrSpaceCastInst>(cast))
    return nullptr;
  if (isPointerIn(source, SharedSpace))
    return toGeneric(ir, source);
  if (isPointerIn(source, PrivateSpace))
    return isWithinFrameSlot(source, cast.getDataLayout()) ? nullptr : toGeneric(ir, source);
  if (isPointerIn(&cast, SharedSpace))
    return ir.CreateIntToPtr(ir.CreatePtrToInt(source, ir.getInt32Ty()), cast.getType());
  return nullptr;
}

bool makesSharedGeneric(const Instruction &instruction) {
  return isa<AddrSpaceCastInst>(instruction) &&
         isPointerIn(instruction.getOperand(0), SharedSpace) && !instruction.use_empty();
}

void takeBiasOffAccesses(Module &module, uint32_t bias) {
  bool hasGeneric = anyInstruction(module, makesSharedGeneric);
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      for (Use &use : instruction.operands()) {
        bool isGeneric = hasGeneric && isPointerIn(use, FlatSpace);
        if (!(isGeneric || isPointerIn(use, SharedSpace)) || !isAccessThrough(use))
          continue;
        IRBuilder<> ir(&instruction);
        Value *step = ir.getInt32(-bias);
        if (isGeneric)
          step = ir.CreateSelect(ir.CreateIntrinsic(Intrinsic::amdgcn_is_shared, {}, {use}), step,
                                 ir.getInt32(0));
        use.set(ir.CreatePtrAdd(use, step));
      }
}

} // namespace

void raiseAddressWindows(Job &job) {
  if (uint32_t bias = raiseSharedVariables(job.module))
    takeBiasOffAccesses(job.module, bias);
  for (Function *function : definedFunctions(job.module))
    for (Instruction &instruction : make_early_inc_range(instructions(*function)))
      if (auto *cast = dyn_cast<CastInst>(&instruction)) {
        IRBuilder<> ir(cast);
        if (Value *expanded = expandCast(ir, *cast)) {
          cast->replaceAllUsesWith(expanded);
          cast->eraseFromParent();
        }
      }
}

} // namespace backend
