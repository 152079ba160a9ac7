// `txq`, `suq` and `istypep`.
#include "backend/lower/rules.h"
#include "backend/lower/texture/operands.h"

namespace backend {
namespace {

using image::Attribute;
using llvm::Value;
using ptx::Instruction;
using ptx::Mod;
using ptx::Op;

Attribute attributeOf(const Instruction &inst) {
  for (Mod modifier : inst.modifiers) {
    switch (modifier) {
    case Mod::Width: return Attribute::Width;
    case Mod::Height: return Attribute::Height;
    case Mod::Depth: return Attribute::Depth;
    case Mod::ArraySize: return Attribute::Layers;
    case Mod::NumMipmapLevels: return Attribute::Levels;
    case Mod::NumSamples: return Attribute::Samples;
    case Mod::ChannelDataType: return Attribute::ChannelType;
    case Mod::ChannelOrder: return Attribute::ChannelOrder;
    case Mod::MemoryLayout: return Attribute::IsLinearMemory;
    case Mod::NormalizedCoords: return Attribute::HasNormalizedCoordinates;
    case Mod::FilterMode: return Attribute::Filter;
    case Mod::AddrMode0: return Attribute::AddressModeX;
    case Mod::AddrMode1: return Attribute::AddressModeY;
    case Mod::AddrMode2: return Attribute::AddressModeZ;
    default: break;
    }
  }
  llvm_unreachable("the checker requires a query");
}

void lowerQuery(Emitter &e, const Instruction &inst) {
  Value *handle = e.readBits(inst[1].elements[0]);
  Value *level = inst.has(Mod::Level) ? e.readBits(inst[2]) : nullptr;
  e.write(inst[0], queryImage(e, handle, attributeOf(inst), level));
}

std::optional<std::string> refuseQuery(const Instruction &inst, const Target &target) {
  if (inst.has(Mod::ForceUnnormalizedCoords))
    return "HIP has no samplers apart from textures; compile without 'texmode_independent'";
  return refuseImage(inst, target);
}

void lowerIstypep(Emitter &e, const Instruction &inst) {
  if (inst[1].is(ptx::Operand::Kind::Variable))
    return e.write(inst[0],
                   e.ir.getInt1(e.job.program.module[inst[1].variable()].type == inst.type()));
  if (inst.type() == ptx::Type::SamplerRef)
    return e.write(inst[0], e.ir.getFalse());
  Value *isTexture = e.ir.CreateIsNotNull(queryImage(e, e.readBits(inst[1]), Attribute::IsTexture));
  e.write(inst[0], inst.type() == ptx::Type::TexRef ? isTexture : e.ir.CreateNot(isTexture));
}

} // namespace

Rules imageQueryRules() {
  return {
      {.op = Op::Txq, .lower = lowerQuery, .hasEffects = true, .refuse = refuseQuery},
      {.op = Op::Suq, .lower = lowerQuery, .hasEffects = true, .refuse = refuseQuery},
      {.op = Op::Istypep, .lower = lowerIstypep, .hasEffects = true, .refuse = refuseImage},
  };
}

} // namespace backend
