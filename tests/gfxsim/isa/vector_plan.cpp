#include "tests/gfxsim/isa/vector_plan.h"

#include "tests/gfxsim/isa/families.h"

#include <cfenv>

namespace gfxsim {
namespace {

/// Calls `visit` for each lane of the range, in groups that the host compiler turns into SIMD.
template <typename Visit> void forRange(const LaneData &data, Visit visit) {
  for (size_t group = data.begin, end = data.end; group < end; group += 8)
#pragma clang loop vectorize(assume_safety)
    for (size_t lane = 0; lane < 8; ++lane)
      visit(group + lane);
}

bool isFloat(Type type) { return type == Type::F16 || type == Type::F32 || type == Type::F64; }

void flushLanes(const LaneData &data, Type type, Lanes &low, Lanes &high) {
  if (type == Type::F16)
    forRange(data, [&](size_t lane) { low[lane] = flushHalf(low[lane]); });
  else if (type == Type::F32)
    forRange(data,
             [&](size_t lane) { low[lane] &= (low[lane] & 0x7f800000) == 0 ? 1U << 31 : ~0U; });
  else
    forRange(data, [&](size_t lane) {
      const bool isTiny = (high[lane] & 0x7ff00000) == 0;
      low[lane] = isTiny ? 0 : low[lane];
      high[lane] &= isTiny ? 1U << 31 : ~0U;
    });
}

/// Where a source is put when it cannot be read in place.
struct alignas(32) Staging {
  Lanes low;
  Lanes high;
};

void stage(const Wave &wave, const VectorSource &source, Type type, const LaneData &data,
           Staging &staging) {
  const Operand &operand = source.operand;
  if (operand.isVector()) {
    staging.low = wave.vectors[operand.index];
    if (bitsOf(type) == 64)
      staging.high = wave.vectors[operand.index + 1];
    return;
  }
  const uint64_t value = !operand.isScalar()  ? source.constant
                         : operand.count == 1 ? wave.scalars[operand.index]
                                              : wave.scalarPair(operand.index);
  if (type == Type::Mask) {
    forRange(data, [&](size_t lane) { staging.low[lane] = value >> lane & 1; });
    return;
  }
  staging.low.fill(static_cast<uint32_t>(value));
  if (bitsOf(type) == 64)
    staging.high.fill(value >> 32);
}

void applyModifiers(const VectorSource &source, Type type, const LaneData &data, Staging &staging) {
  Lanes &low = staging.low;
  if (const Field field = source.field; field.width != 32) {
    const uint32_t sign = source.operand.signExtend ? 1U << (field.width - 1) : 0;
    const uint32_t mask = field.mask();
    forRange(data,
             [&](size_t lane) { low[lane] = ((low[lane] >> field.shift & mask) ^ sign) - sign; });
  }
  if (source.widensHalf)
    for (unsigned lane = data.begin; lane < data.end; ++lane)
      low[lane] = std::bit_cast<uint32_t>(static_cast<float>(decodeHalf(low[lane])));
  if ((source.cleared | source.flipped) != 0) {
    Lanes &top = bitsOf(type) == 64 ? staging.high : low;
    forRange(data, [&top, kept = ~source.cleared, flipped = source.flipped](size_t lane) {
      top[lane] = (top[lane] & kept) ^ flipped;
    });
  }
}

/// Applies `change`, a function from double to double, to each float result.
template <typename Change> void changeResults(LaneData &data, Type type, Change change) {
  for (unsigned lane = data.begin; lane < data.end; ++lane) {
    uint32_t &low = data.resultLow[lane];
    if (type == Type::F16) {
      low = encodeHalf(change(decodeHalf(low)));
    } else if (type == Type::F32) {
      low = std::bit_cast<uint32_t>(static_cast<float>(change(std::bit_cast<float>(low))));
    } else {
      const auto value = std::bit_cast<double>(low | uint64_t{data.resultHigh[lane]} << 32);
      lane_types::write(change(value), data, lane, data.environment);
    }
  }
}

void finishFloats(const VectorPlan &plan, const Wave &wave, LaneData &data) {
  const Type type = plan.operation->result;
  const bool flushes = wave.mode.flushesOutputs(type != Type::F32);
  const bool isRdna4 = wave.machine.target.is(Architecture::Rdna4);
  // Hardware ignores the output modifier in IEEE mode and where denormals are kept.
  if (plan.outputScale != 1 && flushes && !wave.mode.isIeee())
    changeResults(data, type, [&](double value) { return value * plan.outputScale + 0.0; });
  if (plan.clamp)
    changeResults(data, type, [keepsNan = !isRdna4 && !wave.mode.clampsNanToZero()](double value) {
      return std::isnan(value) && keepsNan ? value : value > 0 ? std::min(value, 1.0) : 0.0;
    });
  if (flushes || (plan.operation->traits & VectorOperation::FlushesAlways) != 0)
    flushLanes(data, type, data.resultLow, data.resultHigh);
}

// The rows are compiled for round-to-nearest, but they are reached through a pointer and compute
// only on run-time values, so the host's rounding mode governs them.
void computeRounded(const VectorOperation &operation, LaneData &data) {
  const Rounding rounding = data.environment.rounding;
  if (rounding == Rounding::NearestEven) {
    operation.compute(data);
    return;
  }
  constexpr int hostModes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  std::fesetround(hostModes[static_cast<unsigned>(rounding)]);
  operation.compute(data);
  std::fesetround(FE_TONEAREST);
}

void merge(const LaneData &data, uint64_t lanes, const Lanes &values, Lanes &destination) {
  if (lanes == UINT64_MAX) {
    destination = values;
    return;
  }
  if (lanes == UINT32_MAX) {
    std::copy_n(values.begin(), 32, destination.begin());
    return;
  }
  for (size_t group = data.begin, end = data.end; group < end; group += 8) {
    const auto bits = static_cast<uint32_t>(lanes >> group);
#pragma clang loop vectorize(assume_safety)
    for (unsigned lane = 0; lane < 8; ++lane) {
      const uint32_t chosen = 0 - (bits >> lane & 1);
      uint32_t &word = destination[group + lane];
      word = (values[group + lane] & chosen) | (word & ~chosen);
    }
  }
}

uint64_t collectFlags(const LaneData &data) {
  uint64_t flags = 0;
  for (size_t group = data.begin; group < data.end; group += 8) {
    uint32_t bits = 0;
    for (unsigned lane = 0; lane < 8; ++lane)
      bits |= data.resultFlag[group + lane] << lane;
    flags |= uint64_t{bits} << group;
  }
  return flags;
}

} // namespace

uint64_t VectorPlan::compute(const Wave &wave, LaneData &data) const {
  const uint64_t exec = isScalar ? 1 : wave.exec();
  data.begin = std::countr_zero(exec) / 8 * 8;
  data.end = (std::bit_width(exec) + 7) / 8 * 8;
  const uint8_t traits = operation->traits;
  const bool isApproximate = (traits & VectorOperation::Transcendental) != 0;
  data.environment = {wave.mode,
                      isApproximate ? Rounding::NearestEven : wave.mode.rounding(usesWideRounding),
                      clamp, wave.machine.target.hasFnuzFloat8(), control};

  uint64_t lanes = exec;
  std::array<Staging, maxSources> staged;
  for (unsigned position = 0; position < operation->sourceCount; ++position) {
    const VectorSource &source = sources[position];
    const Type type = operation->sources[position];
    const unsigned index = source.operand.index;
    const bool isWide = bitsOf(type) == 64;
    const bool flushes = isFloat(type) && (traits & VectorOperation::KeepsInputDenormals) == 0 &&
                         (wave.mode.flushesInputs(type != Type::F32) ||
                          (traits & VectorOperation::FlushesAlways) != 0);
    const bool isPermuted = position == 0 && dpp;
    if (source.operand.isVector() && source.field.width == 32 && !flushes && !isPermuted &&
        (source.cleared | source.flipped) == 0) {
      data.low[position] = wave.vectors[index].data();
      data.high[position] = isWide ? wave.vectors[index + 1].data() : nullptr;
      continue;
    }
    Staging &staging = staged[position];
    if (isPermuted) {
      lanes = dpp->gather(wave.vectors[index], exec, staging.low);
      if (isWide)
        dpp->gather(wave.vectors[index + 1], exec, staging.high);
    } else {
      stage(wave, source, type, data, staging);
    }
    applyModifiers(source, type, data, staging);
    if (flushes)
      flushLanes(data, type, staging.low, staging.high);
    data.low[position] = staging.low.data();
    data.high[position] = staging.high.data();
  }
  computeRounded(*operation, data);
  if (isFloat(operation->result))
    finishFloats(*this, wave, data);
  return lanes;
}

void VectorPlan::write(Wave &wave, const LaneData &data, uint64_t lanes) const {
  if (operation->hasFlag) {
    const uint64_t flags = collectFlags(data) & lanes;
    writeScalar(wave, flagDestination, flags);
    if (flagGoesToExec)
      wave.setLaneMask(sgpr::exec, flags);
  }
  if (!destination.isVector()) {
    if (destination.isScalar())
      writeScalar(wave, destination, data.resultLow[0]);
    return;
  }
  Lanes &low = wave.vectors[destination.index];
  if (destinationField.width == 32) {
    merge(data, lanes, data.resultLow, low);
    if (bitsOf(operation->result) == 64)
      merge(data, lanes, data.resultHigh, wave.vectors[destination.index + 1]);
    return;
  }
  const uint32_t mask = destinationField.mask();
  const unsigned shift = destinationField.shift;
  const uint32_t sign = rest == Rest::SignExtended ? mask / 2 + 1 : 0;
  const uint32_t kept = rest == Rest::Kept ? ~(mask << shift) : 0;
  Lanes placed;
  forRange(data, [&](size_t lane) {
    placed[lane] = (low[lane] & kept) | (((data.resultLow[lane] & mask) ^ sign) - sign) << shift;
  });
  merge(data, lanes, placed, low);
}

} // namespace gfxsim
