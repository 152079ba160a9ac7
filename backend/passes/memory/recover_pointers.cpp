// PTX computes addresses in integers. This pass rebuilds them as pointers where their origin is
// proved, so that
//
//     %g = ptrtoint (addrspacecast %frame to ptr)          %p = getelementptr %frame, 8
//     %a = add %g, 8                              becomes  load ptr addrspace(5) %p
//     load (inttoptr %a to ptr)
//
// A frame that only pointers reach can be promoted to registers. That may bring further addresses
// out of memory, so the two steps take turns.
#include "backend/core/utilities.h"
#include "backend/passes/memory/pointer_origins.h"
#include "backend/passes/passes.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Support/KnownBits.h>

namespace backend {
namespace {

using llvm::Instruction;
using llvm::Value;

/// Promoting a frame slot may reveal pointers, and those more slots. This bounds the repetition.
constexpr unsigned roundLimit = 8;

/// Makes, beside each integer on the way to an access, the pointer that it stands for.
class PointerBuilder {
public:
  explicit PointerBuilder(const PointerOrigins &origins) : origins(origins) {}

  Value *pointerFor(Value *address) {
    Value *pointer = build(address);
    while (!unfinished.empty()) {
      auto [integers, pointers] = unfinished.pop_back_val();
      auto incoming = llvm::to_vector(
          llvm::map_range(integers->incoming_values(), [&](Value *value) { return build(value); }));
      for (auto [value, block] : llvm::zip(incoming, integers->blocks()))
        pointers->addIncoming(value, block);
    }
    return pointer;
  }

private:
  /// The operands that carry the address.
  llvm::SmallVector<Value *, 2> basesOf(Instruction *integer) const {
    if (llvm::isa<llvm::PHINode, llvm::PtrToIntInst>(integer))
      return {};
    if (llvm::isa<llvm::SelectInst>(integer))
      return {integer->getOperand(1), integer->getOperand(2)};
    return {integer->getOperand(origins[integer->getOperand(0)] == origins[integer] ? 0 : 1)};
  }

  /// Bases first, without recursion: an unrolled loop makes a chain of any length.
  Value *build(Value *address) {
    llvm::SmallVector<Value *> stack{address};
    while (!stack.empty()) {
      auto *integer = llvm::cast<Instruction>(stack.back());
      size_t depth = stack.size();
      if (!pointers.contains(integer)) {
        for (Value *base : basesOf(integer))
          if (!pointers.contains(base))
            stack.push_back(base);
        if (stack.size() > depth)
          continue;
        Value *pointer = translate(integer);
        pointers[integer] = pointer;
      }
      stack.pop_back();
    }
    return pointers[address];
  }

  Value *translate(Instruction *integer) {
    llvm::IRBuilder<> ir(integer);
    if (auto *phi = llvm::dyn_cast<llvm::PHINode>(integer)) {
      unsigned space = origins[phi] == Origin::GenericShared ? SharedSpace : PrivateSpace;
      unfinished.emplace_back(phi, ir.CreatePHI(ir.getPtrTy(space), phi->getNumOperands()));
      return unfinished.back().second;
    }
    if (auto *root = llvm::dyn_cast<llvm::PtrToIntInst>(integer)) {
      Value *pointer = root->getPointerOperand();
      return root->getPointerAddressSpace() == FlatSpace
                 ? llvm::cast<llvm::AddrSpaceCastOperator>(pointer)->getPointerOperand()
                 : pointer;
    }
    llvm::SmallVector<Value *, 2> bases = basesOf(integer);
    Value *base = pointers[bases[0]];
    if (llvm::isa<llvm::CastInst>(integer))
      return base;
    if (llvm::isa<llvm::SelectInst>(integer))
      return ir.CreateSelect(integer->getOperand(0), base, pointers[bases[1]]);
    Value *other = integer->getOperand(integer->getOperand(0) == bases[0] ? 1 : 0);
    return applyOffset(ir, integer->getOpcode(), base, ir.CreateTrunc(other, ir.getInt32Ty()));
  }

  static Value *applyOffset(llvm::IRBuilderBase &ir, unsigned opcode, Value *base, Value *offset) {
    if (opcode == Instruction::Add)
      return ir.CreatePtrAdd(base, offset);
    if (opcode == Instruction::Sub)
      return ir.CreatePtrAdd(base, ir.CreateNeg(offset));

    // Compilers write `or` for an addition that cannot carry.
    const llvm::APInt &bits = llvm::cast<llvm::ConstantInt>(offset)->getValue();
    llvm::KnownBits known = llvm::computeKnownBits(base, ir.GetInsertBlock()->getDataLayout());
    if (opcode == Instruction::And ? (~bits).isSubsetOf(known.Zero) : bits.isSubsetOf(known.Zero))
      return opcode == Instruction::And ? base : ir.CreatePtrAdd(base, offset);
    Value *before = ir.Insert(new llvm::PtrToIntInst(base, ir.getInt32Ty()));
    Value *after = ir.CreateBinOp(Instruction::BinaryOps(opcode), before, offset);
    return ir.CreatePtrAdd(base, ir.CreateSub(after, before));
  }

  const PointerOrigins &origins;
  llvm::DenseMap<Value *, llvm::WeakTrackingVH> pointers;
  llvm::SmallVector<std::pair<llvm::PHINode *, llvm::PHINode *>> unfinished;
};

bool isAccessThrough(const llvm::Use &use) {
  const llvm::User *user = use.getUser();
  if (llvm::isa<llvm::StoreInst>(user))
    return use.getOperandNo() == llvm::StoreInst::getPointerOperandIndex();
  return llvm::isa<llvm::LoadInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(user) &&
         use.getOperandNo() == 0;
}

/// Makes the users of a flat pointer use `specific`, the same address in its own space.
void retarget(Instruction *flat, Value *specific) {
  unsigned space = specific->getType()->getPointerAddressSpace();
  for (llvm::Use &use : llvm::make_early_inc_range(flat->uses())) {
    auto *user = llvm::cast<Instruction>(use.getUser());
    llvm::IRBuilder<> ir(user);
    auto *intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(user);
    llvm::Intrinsic::ID id = intrinsic ? intrinsic->getIntrinsicID() : 0;
    if (isAccessThrough(use)) {
      use.set(specific);
    } else if (llvm::isa<llvm::AddrSpaceCastInst>(user) && user->getType() == specific->getType()) {
      user->replaceAllUsesWith(specific);
    } else if (auto *step = llvm::dyn_cast<llvm::GetElementPtrInst>(user);
               step && step->getSourceElementType()->isIntegerTy(8)) {
      llvm::Type *indexType = user->getDataLayout().getIndexType(specific->getType());
      retarget(step,
               ir.CreatePtrAdd(specific, ir.CreateSExtOrTrunc(step->getOperand(1), indexType)));
    } else if (id == llvm::Intrinsic::amdgcn_is_shared ||
               id == llvm::Intrinsic::amdgcn_is_private) {
      unsigned tested = id == llvm::Intrinsic::amdgcn_is_shared ? SharedSpace : PrivateSpace;
      user->replaceAllUsesWith(ir.getInt1(space == tested));
    }
  }
  if (!flat->use_empty() && !llvm::isa<llvm::AddrSpaceCastInst>(flat))
    flat->replaceAllUsesWith(
        llvm::IRBuilder<>(flat).CreateAddrSpaceCast(specific, flat->getType()));
}

std::vector<llvm::IntToPtrInst *> unresolvedPointers(llvm::Module &module) {
  std::vector<llvm::IntToPtrInst *> casts;
  for (llvm::Function &function : module)
    for (Instruction &instruction : llvm::instructions(function))
      if (auto *cast = llvm::dyn_cast<llvm::IntToPtrInst>(&instruction))
        if (cast->getAddressSpace() == FlatSpace || cast->getAddressSpace() == PrivateSpace)
          casts.push_back(cast);
  return casts;
}

void collectSpaceCasts(Value *value, llvm::SetVector<llvm::Constant *> &casts) {
  auto *expression = llvm::dyn_cast<llvm::ConstantExpr>(value);
  if (!expression)
    return;
  if (expression->getOpcode() == Instruction::AddrSpaceCast &&
      expression->getOperand(0)->getType()->getPointerAddressSpace() == SharedSpace)
    casts.insert(expression);
  for (Value *operand : expression->operands())
    collectSpaceCasts(operand, casts);
}

/// Inlining folds the `cvta` of a shared variable into a constant, and origins are found only for
/// instructions.
void unfoldSharedAddresses(llvm::Module &module) {
  llvm::SetVector<llvm::Constant *> casts;
  for (llvm::Function &function : module)
    for (Instruction &instruction : llvm::instructions(function))
      for (Value *operand : instruction.operands())
        collectSpaceCasts(operand, casts);
  llvm::convertUsersOfConstantsToInstructions(casts.getArrayRef(), nullptr,
                                              /*RemoveDeadConstants=*/false, /*IncludeSelf=*/true);
}

/// Where the way through an integer was folded away, an access uses the result of `cvta` itself.
void bypassSpaceCasts(llvm::Module &module) {
  for (llvm::Function &function : module)
    for (Instruction &instruction : llvm::instructions(function))
      if (auto *cast = llvm::dyn_cast<llvm::AddrSpaceCastInst>(&instruction))
        if (cast->getDestAddressSpace() == FlatSpace)
          retarget(cast, cast->getPointerOperand());
}

bool rebuildPointers(llvm::Module &module) {
  unfoldSharedAddresses(module);
  bypassSpaceCasts(module);
  std::vector<llvm::IntToPtrInst *> casts = unresolvedPointers(module);
  if (casts.empty())
    return false;
  PointerOrigins origins(module);
  PointerBuilder builder(origins);
  bool changed = false;
  for (llvm::IntToPtrInst *cast : casts) {
    Value *address = cast->getOperand(0);
    Origin origin = origins[address];
    if (cast->getAddressSpace() == PrivateSpace) {
      if (origin != Origin::Local)
        continue;
      cast->replaceAllUsesWith(builder.pointerFor(address));
    } else if (origin == Origin::GenericLocal || origin == Origin::GenericShared) {
      retarget(cast, builder.pointerFor(address));
    } else if (origin == Origin::Plain) {
      llvm::IRBuilder<> ir(cast);
      retarget(cast, ir.CreateIntToPtr(address, ir.getPtrTy(GlobalSpace)));
    } else {
      continue;
    }
    changed = true;
  }
  return changed;
}

unsigned countFrameSlots(llvm::ArrayRef<llvm::Function *> functions) {
  unsigned count = 0;
  for (llvm::Function *function : functions)
    count += llvm::count_if(function->getEntryBlock(), llvm::IsaPred<llvm::AllocaInst>);
  return count;
}

// SROA joins the vectors that are stored in a slot, and may do so before the last is computed.
void sinkBelowOperands(llvm::Function &function) {
  for (llvm::BasicBlock &block : function)
    for (llvm::Instruction &each : llvm::make_early_inc_range(block))
      if (each.getType()->isVectorTy() && !llvm::isa<llvm::PHINode>(each))
        for (llvm::Value *operand : each.operands())
          if (auto *source = llvm::dyn_cast<llvm::Instruction>(operand);
              source && source->getParent() == &block && each.comesBefore(source))
            each.moveAfter(source);
}

bool promoteFrames(Job &job, llvm::ArrayRef<llvm::Function *> functions) {
  if (countFrameSlots(functions) == 0 || !runLlvmPasses(job, functions, "sroa<preserve-cfg>"))
    return false;
  for (llvm::Function *function : functions) {
    if (job.options.applies("merged-stores"))
      sinkBelowOperands(*function);
    defineUndefinedValues(*function);
  }
  return true;
}

} // namespace

void recoverPointers(Job &job) {
  std::vector<llvm::Function *> functions = definedFunctions(job.module);
  promoteFrames(job, functions);
  for (unsigned round = 0; round < roundLimit; ++round) {
    if (!job.options.enables(Optimization::PointerRecovery))
      break;
    if (rebuildPointers(job.module) || countFrameSlots(functions) != 0)
      runLlvmPasses(job, functions, "adce");
    if (!promoteFrames(job, functions))
      break;
  }
}

} // namespace backend
