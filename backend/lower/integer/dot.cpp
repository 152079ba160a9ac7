// Dot products of packed bytes and halves.
#include "backend/lower/emitter.h"
#include "backend/lower/integer/operations.h"
#include "backend/lower/rules.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>

namespace backend {
namespace {

using llvm::Value;
using ptx::Instruction;
using ptx::Mod;
using ptx::Op;
namespace Intrinsic = llvm::Intrinsic;

struct Factor {
  Value *word;
  bool isSigned;

  Value *part(llvm::IRBuilderBase &ir, unsigned bits, unsigned index) const {
    Value *field = ir.CreateTrunc(ir.CreateLShr(word, bits * index), ir.getIntNTy(bits));
    return ir.CreateIntCast(field, ir.getInt32Ty(), isSigned);
  }
};

/// Multiplies each of the `count` parts of `a` by a byte of `b`, from `firstByte` on.
Value *sumProducts(Emitter &e, Factor a, Factor b, Value *sum, unsigned count, unsigned firstByte) {
  for (unsigned index = 0; index < count; ++index) {
    Value *left = a.part(e.ir, 32 / count, index);
    sum = e.ir.CreateAdd(e.ir.CreateMul(left, b.part(e.ir, 8, firstByte + index)), sum);
  }
  return sum;
}

Value *dotOfBytes(Emitter &e, Factor a, Factor b, Value *sum) {
  Value *noClamp = e.ir.getFalse();
  auto dot = [&](Intrinsic::ID id, Value *left, Value *right, Value *addend) {
    return e.ir.CreateIntrinsic(id, {}, {left, right, addend, noClamp});
  };
  if (!a.isSigned && !b.isSigned && e.target.has("dot7-insts"))
    return dot(Intrinsic::amdgcn_udot4, a.word, b.word, sum);
  if (e.target.has("dot8-insts"))
    return e.ir.CreateIntrinsic(
        Intrinsic::amdgcn_sudot4, {},
        {e.ir.getInt1(a.isSigned), a.word, e.ir.getInt1(b.isSigned), b.word, sum, noClamp});
  if (!e.target.has("dot1-insts") || (!a.isSigned && !b.isSigned))
    return sumProducts(e, a, b, sum, 4, 0);
  if (a.isSigned && b.isSigned)
    return dot(Intrinsic::amdgcn_sdot4, a.word, b.word, sum);

  // With its top bit flipped, an unsigned byte is a signed one that is too small by 128.
  if (!a.isSigned)
    std::swap(a, b);
  Value *minus128 = e.ir.getInt32(0x80808080);
  Value *biased = dot(Intrinsic::amdgcn_sdot4, a.word, e.ir.CreateXor(b.word, minus128), sum);
  return e.ir.CreateSub(biased, dot(Intrinsic::amdgcn_sdot4, a.word, minus128, e.ir.getInt32(0)));
}

void lowerDot(Emitter &e, const Instruction &inst) {
  Factor a{e.read(inst[1]), ptx::isSigned(inst.types[0])};
  Factor b{e.read(inst[2]), ptx::isSigned(inst.types[1])};
  Value *sum = e.read(inst[3]);
  e.write(inst[0], inst.op == Op::Dp4a ? dotOfBytes(e, a, b, sum)
                                       : sumProducts(e, a, b, sum, 2, inst.has(Mod::Hi) ? 2 : 0));
}

} // namespace

Rules dotProductRules() {
  return {{.op = Op::Dp4a, .lower = lowerDot}, {.op = Op::Dp2a, .lower = lowerDot}};
}

} // namespace backend
