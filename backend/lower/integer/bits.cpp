// Shifts, bit fields and searches for bits.
#include "backend/lower/emitter.h"
#include "backend/lower/integer/operations.h"
#include "backend/lower/rules.h"

namespace backend {
namespace {

using llvm::Value;
using ptx::Instruction;
using ptx::Mod;
using ptx::Op;
namespace Intrinsic = llvm::Intrinsic;

void lowerShift(Emitter &e, const Instruction &inst) {
  Value *value = e.read(inst[1]), *amount = e.read(inst[2]);
  e.write(inst[0], inst.op == Op::Shl
                       ? shiftLeft(e.ir, value, amount)
                       : shiftRight(e.ir, value, amount, ptx::isSigned(inst.type())));
}

void lowerFunnelShift(Emitter &e, const Instruction &inst) {
  Value *low = e.read(inst[1]), *high = e.read(inst[2]), *amount = e.read(inst[3]);
  bool isLeft = inst.has(Mod::L);
  Value *result = e.ir.CreateIntrinsic(isLeft ? Intrinsic::fshl : Intrinsic::fshr, low->getType(),
                                       {high, low, amount});
  if (inst.has(Mod::Clamp))
    result =
        choose(e.ir, e.ir.CreateICmpULT(amount, e.ir.getInt32(32)), result, isLeft ? low : high);
  e.write(inst[0], result);
}

Value *lowBits(Emitter &e, llvm::Type *type, Value *count) {
  return e.ir.CreateNot(shiftLeft(e.ir, llvm::Constant::getAllOnesValue(type), count));
}

/// Extends the low `length` bits of a value over the rest.
Value *extendField(Emitter &e, Value *value, Value *length, bool isSigned) {
  if (!isSigned)
    return e.ir.CreateAnd(value, lowBits(e, value->getType(), length));
  Value *width = e.ir.getInt32(value->getType()->getIntegerBitWidth());
  Value *excess = e.ir.CreateSub(width, integerMinimum(e.ir, length, width, false));
  return shiftRight(e.ir, shiftLeft(e.ir, value, excess), excess, true);
}

Value *readLowByte(Emitter &e, const ptx::Operand &operand) {
  return e.ir.CreateAnd(e.read(operand), 0xff);
}

Value *readCount(Emitter &e, const Instruction &inst, size_t index) {
  Value *count = e.read(inst[index]);
  return inst.has(Mod::Wrap) ? e.ir.CreateAnd(count, 31) : count;
}

void lowerBfe(Emitter &e, const Instruction &inst) {
  bool isSigned = ptx::isSigned(inst.type());
  Value *value = e.read(inst[1]);
  Value *position = readLowByte(e, inst[2]), *length = readLowByte(e, inst[3]);
  e.write(inst[0], extendField(e, shiftRight(e.ir, value, position, isSigned), length, isSigned));
}

void lowerBfi(Emitter &e, const Instruction &inst) {
  Value *field = e.read(inst[1]), *base = e.read(inst[2]);
  Value *position = readLowByte(e, inst[3]), *length = readLowByte(e, inst[4]);
  llvm::Type *type = base->getType();
  Value *mask = shiftLeft(e.ir, lowBits(e, type, length), position);
  // Where the position is out of range the mask is empty, so any shift will do.
  Value *wrapped = e.ir.CreateAnd(position, type->getIntegerBitWidth() - 1);
  Value *inserted = e.ir.CreateAnd(e.ir.CreateShl(field, e.ir.CreateZExt(wrapped, type)), mask);
  e.write(inst[0], e.ir.CreateOr(inserted, e.ir.CreateAnd(base, e.ir.CreateNot(mask))));
}

void lowerSzext(Emitter &e, const Instruction &inst) {
  Value *value = e.read(inst[1]);
  e.write(inst[0], extendField(e, value, readCount(e, inst, 2), ptx::isSigned(inst.type())));
}

void lowerBmsk(Emitter &e, const Instruction &inst) {
  Value *position = readCount(e, inst, 1), *length = readCount(e, inst, 2);
  e.write(inst[0], shiftLeft(e.ir, lowBits(e, e.ir.getInt32Ty(), length), position));
}

void lowerBrev(Emitter &e, const Instruction &inst) {
  e.write(inst[0], e.ir.CreateUnaryIntrinsic(Intrinsic::bitreverse, e.read(inst[1])));
}

void lowerPopc(Emitter &e, const Instruction &inst) {
  Value *count = e.ir.CreateUnaryIntrinsic(Intrinsic::ctpop, e.read(inst[1]));
  e.write(inst[0], e.ir.CreateTrunc(count, e.ir.getInt32Ty()));
}

Value *leadingZeros(Emitter &e, Value *value) {
  Value *count = e.ir.CreateBinaryIntrinsic(Intrinsic::ctlz, value, e.ir.getFalse());
  return e.ir.CreateTrunc(count, e.ir.getInt32Ty());
}

void lowerClz(Emitter &e, const Instruction &inst) {
  e.write(inst[0], leadingZeros(e, e.read(inst[1])));
}

void lowerBfind(Emitter &e, const Instruction &inst) {
  Value *value = e.read(inst[1]);
  unsigned top = ptx::bitWidth(inst.type()) - 1;
  if (ptx::isSigned(inst.type()))
    value = e.ir.CreateXor(value, e.ir.CreateAShr(value, top));
  Value *zeros = leadingZeros(e, value);
  if (inst.has(Mod::Shiftamt))
    e.write(inst[0], choose(e.ir, e.ir.CreateIsNull(value), integerLike(zeros, -1), zeros));
  else
    e.write(inst[0], e.ir.CreateSub(e.ir.getInt32(top), zeros));
}

void lowerFns(Emitter &e, const Instruction &inst) {
  e.write(inst[0],
          e.devlib("ptx_find_nth_set", {e.read(inst[1]), e.read(inst[2]), e.read(inst[3])}));
}

} // namespace

Rules bitRules() {
  return {
      {.op = Op::Shl, .lower = lowerShift},       {.op = Op::Shr, .lower = lowerShift},
      {.op = Op::Shf, .lower = lowerFunnelShift}, {.op = Op::Bfe, .lower = lowerBfe},
      {.op = Op::Bfi, .lower = lowerBfi},         {.op = Op::Szext, .lower = lowerSzext},
      {.op = Op::Bmsk, .lower = lowerBmsk},       {.op = Op::Brev, .lower = lowerBrev},
      {.op = Op::Popc, .lower = lowerPopc},       {.op = Op::Clz, .lower = lowerClz},
      {.op = Op::Bfind, .lower = lowerBfind},     {.op = Op::Fns, .lower = lowerFns},
  };
}

} // namespace backend
