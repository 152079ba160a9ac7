// Instructions that move data between lanes, or between registers without computing.

#include "tests/gfxsim/isa/families.h"
#include "tests/gfxsim/machine/error.h"

using llvm::StringRef;

namespace gfxsim {
namespace {

bool bindSingleLane(Binding &binding) {
  const Syntax &syntax = binding.syntax;
  const StringRef name = syntax.mnemonic;
  if (name == "v_readfirstlane_b32")
    return binding.bind(Unit::CrossLane,
                        [to = syntax.operand(0), from = syntax.operand(1).index](Wave &wave) {
                          const unsigned lane = std::countr_zero(wave.exec()) % maxLanes;
                          writeScalar(wave, to, wave.vectors[from][lane]);
                        });
  if (name == "v_readlane_b32")
    return binding.bind(Unit::CrossLane, [to = syntax.operand(0), from = syntax.operand(1).index,
                                          lane = ScalarSource(syntax.operand(2))](Wave &wave) {
      writeScalar(wave, to, wave.vectors[from][lane(wave) % wave.laneCount]);
    });
  if (name == "v_writelane_b32")
    return binding.bind(Unit::CrossLane,
                        [to = syntax.operand(0).index, value = ScalarSource(syntax.operand(1)),
                         lane = ScalarSource(syntax.operand(2))](Wave &wave) {
                          wave.vectors[to][lane(wave) % wave.laneCount] = value(wave);
                        });
  return false;
}

// v_permlane16 gathers within a row of 16 lanes, v_permlanex16 from the neighbouring row.
bool bindRowPermute(Binding &binding) {
  Syntax &syntax = binding.syntax;
  const StringRef name = syntax.mnemonic;
  const bool isVariable = name == "v_permlane16_var_b32" || name == "v_permlanex16_var_b32";
  if (!isVariable && name != "v_permlane16_b32" && name != "v_permlanex16_b32")
    return false;
  const unsigned otherRow = name.contains('x') ? 16 : 0;
  const unsigned controls = syntax.takeBits("op_sel");
  const bool fetchesInactive = (controls & 1) != 0;
  const bool zeroesInvalid = (controls & 2) != 0;
  const unsigned to = syntax.operand(0).index;
  const unsigned from = syntax.operand(1).index;
  const unsigned selectors = syntax.operand(2).index;
  const ScalarSource low(syntax.operand(2));
  const ScalarSource high(syntax.operands.back());
  return binding.bind(Unit::CrossLane, [=](Wave &wave) {
    const Lanes values = wave.vectors[from];
    const uint64_t nibbles = static_cast<uint32_t>(low(wave)) | high(wave) << 32;
    const uint64_t exec = wave.exec();
    forEachLane(exec, [&](unsigned lane) {
      const uint64_t chosen = isVariable ? wave.vectors[selectors][lane] : nibbles >> lane % 16 * 4;
      const unsigned source = ((lane & ~15U) ^ otherRow) | (chosen & 15);
      if (fetchesInactive || hasLane(exec, source))
        wave.vectors[to][lane] = values[source];
      else if (zeroesInvalid)
        wave.vectors[to][lane] = 0;
    });
  });
}

bool bindSwap(Binding &binding) {
  Syntax &syntax = binding.syntax;
  const StringRef name = syntax.mnemonic;
  if (name == "v_permlane64_b32")
    return binding.bind(Unit::CrossLane,
                        [to = syntax.operand(0).index, from = syntax.operand(1).index](Wave &wave) {
                          const Lanes values = wave.vectors[from];
                          if (wave.laneCount == maxLanes)
                            forEachLane(wave.exec(), [&](unsigned lane) {
                              wave.vectors[to][lane] = values[lane ^ 32];
                            });
                        });
  if (name == "v_swap_b32" || name == "v_swap_b16")
    return binding.bind(Unit::Valu, [mask = name.ends_with("16") ? 0xffff : UINT32_MAX,
                                     a = syntax.operand(0), b = syntax.operand(1)](Wave &wave) {
      const unsigned shiftA = a.highHalf ? 16 : 0;
      const unsigned shiftB = b.highHalf ? 16 : 0;
      forEachLane(wave.exec(), [&](unsigned lane) {
        uint32_t &wordA = wave.vectors[a.index][lane];
        uint32_t &wordB = wave.vectors[b.index][lane];
        const uint32_t difference = (wordA >> shiftA ^ wordB >> shiftB) & mask;
        wordA ^= difference << shiftA;
        wordB ^= difference << shiftB;
      });
    });
  if (name != "v_permlane16_swap_b32" && name != "v_permlane32_swap_b32")
    return false;
  // CDNA 4: the odd rows, or the upper half, of the first register trade places with the even
  // rows, or the lower half, of the second.
  const unsigned distance = name.contains("16") ? 16 : 32;
  const bool fetchesInactive = syntax.takeFlag("fi");
  const bool zeroesInvalid = syntax.takeFlag("bound_ctrl");
  return binding.bind(Unit::CrossLane,
                      [=, a = syntax.operand(0).index, b = syntax.operand(1).index](Wave &wave) {
                        const Lanes oldA = wave.vectors[a];
                        const Lanes oldB = wave.vectors[b];
                        const uint64_t exec = wave.exec();
                        forEachLane(exec, [&](unsigned lane) {
                          const bool isUpper = (lane & distance) != 0;
                          uint32_t &word = wave.vectors[isUpper ? a : b][lane];
                          if (fetchesInactive || hasLane(exec, lane ^ distance))
                            word = (isUpper ? oldB : oldA)[lane ^ distance];
                          else if (zeroesInvalid)
                            word = 0;
                        });
                      });
}

unsigned swizzleSource(unsigned pattern, unsigned lane) {
  if (pattern >= 0xe000)
    fail("unknown instruction: the FFT mode of ds_swizzle is not simulated");
  if (pattern >= 0xc000) {
    const unsigned fixed = (pattern & 31) | 32;
    const unsigned amount = pattern >> 5 & 31;
    const unsigned rotated = (pattern & 0x400) != 0 ? lane - amount : lane + amount;
    return (lane & fixed) | (rotated & ~fixed & 31);
  }
  if (pattern >= 0x8000)
    return (lane & ~3U) | (pattern >> lane % 4 * 2 & 3);
  return (lane & 32) | ((((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
}

// These use the crossbar of LDS and its queue, but none of its memory. An inactive lane gives 0.
bool bindCrossbar(Binding &binding) {
  Syntax &syntax = binding.syntax;
  const StringRef name = syntax.mnemonic;
  const bool isSwizzle = name == "ds_swizzle_b32";
  const bool isForward = name == "ds_permute_b32";
  const bool fetchesInactive = name == "ds_bpermute_fi_b32";
  if (!isSwizzle && !isForward && !fetchesInactive && name != "ds_bpermute_b32")
    return false;
  syntax.take("offset");
  binding.loadsFirstOperand = true;
  binding.instruction.hazard.kind = HazardTraits::Kind::VectorMemory;
  // Before RDNA 4, a wave64 on RDNA permutes within each half.
  const unsigned reach = binding.target.isCdna() || binding.target.is(Architecture::Rdna4)
                             ? binding.laneCount - 1
                             : 31;
  return binding.bind(Unit::CrossLane, [=, offset = syntax.immediate, result = syntax.operand(0),
                                        addresses = syntax.operand(1).index,
                                        data = syntax.operands.back().index](Wave &wave) {
    const uint64_t exec = wave.exec();
    const Lanes &values = wave.vectors[data];
    Lanes moved{};
    forEachLane(exec, [&](unsigned lane) {
      const unsigned other =
          isSwizzle ? swizzleSource(offset, lane)
                    : (lane & ~reach) | ((wave.vectors[addresses][lane] + offset) / 4 & reach);
      if (isForward)
        moved[other] = values[lane];
      else if (fetchesInactive || hasLane(exec, other))
        moved[lane] = values[other];
    });
    forEachLane(exec, [&](unsigned lane) { wave.vectors[result.index][lane] = moved[lane]; });
    wave.waits.issue(Queue::Lds, result.registers());
  });
}

} // namespace

bool bindCrossLane(Binding &binding) {
  if (!bindSingleLane(binding) && !bindRowPermute(binding) && !bindSwap(binding))
    return bindCrossbar(binding);
  HazardTraits &hazard = binding.instruction.hazard;
  hazard.kind = HazardTraits::Kind::Valu;
  const Syntax &syntax = binding.syntax;
  if (syntax.operand(1).isVector())
    hazard.sources = {syntax.operand(1).registers()};
  if (syntax.operand(0).isVector())
    hazard.result = syntax.operand(0).registers();
  if (syntax.mnemonic.starts_with("v_read") && !binding.target.is(Architecture::Cdna2))
    hazard.sourceDelay = 1;
  if (syntax.mnemonic.starts_with("v_permlane")) {
    hazard.sourceDelay = 2;
    if (binding.target.isCdna()) // The swaps read both operands.
      hazard.sources.push_back(hazard.result);
  }
  return true;
}

} // namespace gfxsim
