#include "devlib/devlib.h"

DECLARE_FEATURE(gfx940_insts);

namespace {

template <unsigned Register, unsigned Offset, unsigned Bits> uint32_t hardwareField() {
  return __builtin_amdgcn_s_getreg(Register | Offset << 6 | (Bits - 1) << 11);
}

constexpr unsigned hardwareId = 4, dieId = 20, hardwareId1 = 23;

} // namespace

/// `%smid`: a number below 1024 for the compute unit, or the pair of them, that runs the wave.
HELPER uint32_t ptx_compute_unit() {
  if (ptx_target_generation >= 10) // workgroup processor, shader array, shader engine
    return hardwareField<hardwareId1, 10, 4>() | hardwareField<hardwareId1, 16, 1>() << 4 |
           hardwareField<hardwareId1, 18, 3>() << 5;
  if (ptx_has_gfx940_insts) // compute unit, shader array and engine, then the die
    return hardwareField<hardwareId, 8, 7>() | hardwareField<dieId, 0, 3>() << 7;
  return hardwareField<hardwareId, 8, 8>();
}
