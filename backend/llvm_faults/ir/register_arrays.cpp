// LLVM keeps a small local array in registers, as a vector that is indexed at run time.
#include "backend/core/identities.h"
#include "backend/core/utilities.h"
#include "backend/llvm_faults/ir/repairs.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/KnownBits.h>

namespace backend {

// LLVM remembers indices and stored values while it deletes the loads of an array, so neither may
// itself be such a load.
void hideLocalLoads(llvm::Function &function) {
  for (llvm::Instruction &each : llvm::instructions(function))
    if (auto *load = llvm::dyn_cast<llvm::LoadInst>(&each);
        load && load->getPointerAddressSpace() == PrivateSpace) {
      llvm::Instruction *hidden = insertIdentity(load, load->getNextNode());
      load->replaceUsesWithIf(hidden, [&](llvm::Use &use) { return use.getUser() != hidden; });
    }
}

// The array starts as a frozen undefined value, which must be the same for all its readers. But
// machine code forgets the freeze, and `((x ^ old) & mask) ^ old` no longer stores x. Besides, an
// indexed read names the first element apart from its vector, and may lose an undefined one.
void zeroFrozenValues(llvm::Function &function) {
  for (llvm::Instruction &each : llvm::make_early_inc_range(llvm::instructions(function)))
    if (llvm::isa<llvm::FreezeInst>(each) && llvm::isa<llvm::UndefValue>(each.getOperand(0))) {
      each.replaceAllUsesWith(llvm::Constant::getNullValue(each.getType()));
      each.eraseFromParent();
    }
}

// To LLVM, an index past a vector's end only spoils the result. So it may move an access to a local
// array in registers above the test of its index. But the hardware adds the index to the number of
// a register, and then reads or overwrites whichever that is.
void clampVectorIndices(llvm::Function &function) {
  for (llvm::Instruction &access : llvm::instructions(function)) {
    if (!indexesVector(access))
      continue;
    llvm::Use &index = access.getOperandUse(access.getNumOperands() - 1);
    uint64_t last =
        llvm::cast<llvm::FixedVectorType>(access.getOperand(0)->getType())->getNumElements() - 1;
    // The flags of the index's arithmetic may hold only behind the test.
    llvm::KnownBits known = llvm::computeKnownBits(index, function.getDataLayout(), nullptr,
                                                   nullptr, nullptr, /*UseInstrInfo=*/false);
    if (known.getMaxValue().ule(last))
      continue;
    llvm::IRBuilder<> ir(&access);
    index.set(ir.CreateBinaryIntrinsic(llvm::Intrinsic::umin, ir.CreateFreeze(index),
                                       llvm::ConstantInt::get(index->getType(), last)));
  }
}

} // namespace backend
