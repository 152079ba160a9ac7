// Addresses, and the instructions that convert and test them.
//
//     PTX space              AMD                      an address in a register
//     .global                global memory            the virtual address
//     .const, kernel .param  global memory, scalar    the virtual address, or its low half
//     .shared                LDS                      a 32-bit offset, which wraps
//     .local, other .param   scratch                  a 32-bit offset, which wraps
#include "backend/lower/addresses.h"

#include "backend/lower/rules.h"
#include "backend/lower/symbols.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>

namespace backend {
namespace {

using llvm::Value;
using ptx::Instruction;
using ptx::Op;
using ptx::Operand;
using ptx::Space;

/// In a device function `.param` means its own parameters, unless the instruction says otherwise.
bool meansKernelParameters(const Emitter &e) {
  return e.source.isKernel || e.current->op != Op::Ld || e.current->has(ptx::Mod::ParamEntry);
}

AddressSpace addressSpaceOf(const Emitter &e, Space space) {
  switch (space) {
  case Space::Generic: return FlatSpace;
  case Space::Global:
  case Space::Tex: return GlobalSpace;
  case Space::Const: return ConstantSpace;
  case Space::Shared: return SharedSpace;
  case Space::Local: return PrivateSpace;
  case Space::Param:
    return e.current->op != Op::St && meansKernelParameters(e) ? ConstantSpace : PrivateSpace;
  }
  llvm_unreachable("all spaces are handled");
}

Value *offsetBy(Emitter &e, Value *pointer, uint64_t bytes) {
  if (bytes == 0)
    return pointer;
  llvm::Type *indexType = e.job.module.getDataLayout().getIndexType(pointer->getType());
  return e.ir.CreatePtrAdd(pointer, e.ir.CreateTrunc(e.ir.getInt64(bytes), indexType));
}

Value *toInteger(Emitter &e, Value *pointer) {
  llvm::Type *type = e.job.module.getDataLayout().getIntPtrType(pointer->getType());
  // An instruction even for a constant, so that pointer recovery sees it.
  Value *address = e.ir.Insert(new llvm::PtrToIntInst(pointer, type));
  return e.ir.CreateZExt(address, e.ir.getInt64Ty());
}

/// Where the kernel's parameters start, from any function.
Value *kernelParameters(Emitter &e) {
  if (e.source.isKernel)
    return e.ir.CreateIntrinsic(llvm::Intrinsic::amdgcn_kernarg_segment_ptr, {});
  // Other functions are given only the hidden arguments, which follow the parameters.
  return offsetBy(e, e.ir.CreateIntrinsic(llvm::Intrinsic::amdgcn_implicitarg_ptr, {}),
                  -llvm::alignTo(e.job.kernel.parameterBytes, 8));
}

auto constantVariables(Emitter &e) {
  return llvm::make_filter_range(e.job.kernel.variables, [&e](ptx::VariableId id) {
    return e.job.program.module[id].space == Space::Const;
  });
}

/// A constant or parameter address of which only the low half is known lies near this one.
Value *anchorOf(Emitter &e, Space space) {
  if (space == Space::Param)
    return kernelParameters(e);
  auto variables = constantVariables(e);
  return variables.empty() ? nullptr : e.storageOf(*variables.begin());
}

Value *nearAnchor(Emitter &e, Value *anchor, Value *address) {
  llvm::Type *i32 = e.ir.getInt32Ty();
  return e.ir.CreatePtrAdd(anchor, e.ir.CreateSub(e.ir.CreateTrunc(address, i32),
                                                  e.ir.CreateTrunc(toInteger(e, anchor), i32)));
}

Value *isWithin(Emitter &e, Value *address, Value *start, uint64_t size) {
  return e.ir.CreateICmpULT(e.ir.CreateSub(address, toInteger(e, start)), e.ir.getInt64(size));
}

Value *toGeneric(Emitter &e, const Operand &operand, Space space) {
  if (space == Space::Shared || space == Space::Local) {
    Value *pointer = operand.is(Operand::Kind::Variable)
                         ? offsetBy(e, e.storageOf(operand.variable()), operand.value)
                         : e.toPointer(e.read(operand), space);
    return toInteger(e, e.ir.Insert(new llvm::AddrSpaceCastInst(pointer, e.ir.getPtrTy())));
  }
  Value *address = e.ir.CreateZExt(e.read(operand), e.ir.getInt64Ty());
  if (space == Space::Global || operand.is(Operand::Kind::Variable))
    return address;
  // Code with short pointers widens a 32-bit address just before it converts it.
  Value *anchor = anchorOf(e, space);
  if (!anchor)
    return address;
  Value *isShort = e.ir.CreateICmpULE(address, e.ir.getInt64(UINT32_MAX));
  return e.ir.CreateSelect(isShort, toInteger(e, nearAnchor(e, anchor, address)), address);
}

Value *fromGeneric(Emitter &e, Value *address, Space space) {
  if (space != Space::Shared && space != Space::Local)
    return address;
  return toInteger(e, e.ir.CreateAddrSpaceCast(e.toPointer(address, Space::Generic),
                                               e.ir.getPtrTy(addressSpaceOf(e, space))));
}

void lowerCvta(Emitter &e, const Instruction &inst) {
  Value *address = inst.has(ptx::Mod::To) ? fromGeneric(e, e.read(inst[1]), inst.space())
                                          : toGeneric(e, inst[1], inst.space());
  e.write(inst[0], e.ir.CreateTrunc(address, e.typeOf(inst.type())));
}

Value *isInSpace(Emitter &e, Value *address, Space space) {
  auto isInWindow = [&](llvm::Intrinsic::ID test) {
    return e.ir.CreateIntrinsic(test, {}, {e.toPointer(address, Space::Generic)});
  };
  switch (space) {
  case Space::Shared: return isInWindow(llvm::Intrinsic::amdgcn_is_shared);
  case Space::Local: return isInWindow(llvm::Intrinsic::amdgcn_is_private);
  case Space::Param: return isWithin(e, address, kernelParameters(e), e.job.kernel.parameterBytes);
  case Space::Const: {
    Value *result = e.ir.getFalse();
    for (ptx::VariableId id : constantVariables(e))
      result = e.ir.CreateOr(isWithin(e, address, e.storageOf(id), e.job.program.module[id].size),
                             result);
    return result;
  }
  default:
    Value *isShared = isInSpace(e, address, Space::Shared);
    return e.ir.CreateNot(e.ir.CreateOr(isShared, isInSpace(e, address, Space::Local)));
  }
}

void lowerIsspacep(Emitter &e, const Instruction &inst) {
  Value *address = e.ir.CreateZExt(e.readBits(inst[1]), e.ir.getInt64Ty());
  e.write(inst[0], isInSpace(e, address, inst.space()));
}

} // namespace

Value *addressOf(Emitter &e, const Operand &variable) {
  // A texture or surface reference stands for the object that is bound to it.
  if (std::optional<uint64_t> offset = handleOffset(e.job.program.module[variable.variable()]))
    return e.ir.CreateLoad(e.ir.getInt64Ty(),
                           offsetBy(e, e.storageOf(variable.variable()), *offset));
  return toInteger(e, offsetBy(e, e.storageOf(variable.variable()), variable.value));
}

Value *Emitter::toPointer(Value *address, Space space) {
  AddressSpace addressSpace = addressSpaceOf(*this, space);
  if (addressSpace == ConstantSpace && address->getType()->isIntegerTy(32))
    if (Value *anchor = anchorOf(*this, space))
      return nearAnchor(*this, anchor, address);
  llvm::Type *type = job.module.getDataLayout().getIntPtrType(ir.getContext(), addressSpace);
  return ir.Insert(
      new llvm::IntToPtrInst(ir.CreateZExtOrTrunc(address, type), ir.getPtrTy(addressSpace)));
}

Value *Emitter::pointer(const Operand &address, Space space) {
  if (address.elements.empty())
    return toPointer(ir.getInt64(address.value), space);
  const Operand &base = address.elements[0];
  if (base.is(Operand::Kind::Variable))
    return offsetBy(*this, storageOf(base.variable()), base.value + address.value);

  Value *value = readBits(base);
  Space proved = facts().provedSpaces[current - source.body.data()];
  if (space != Space::Generic || current->space() != Space::Generic ||
      !job.options.enables(Optimization::PointerRecovery))
    proved = space;
  Value *result = toPointer(value, proved == Space::Global ? proved : space);
  result = ir.CreateAddrSpaceCast(result, ir.getPtrTy(addressSpaceOf(*this, proved)));
  return offsetBy(*this, result, address.value);
}

Rules addressRules() {
  return {
      {.op = Op::Cvta, .lower = lowerCvta},
      {.op = Op::Isspacep, .lower = lowerIsspacep},
  };
}

} // namespace backend
