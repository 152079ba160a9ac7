#include "backend/resources.h"

#include "backend/metadata.h"

#include <llvm/BinaryFormat/MsgPackDocument.h>
#include <llvm/Support/MathExtras.h>

namespace backend {
namespace {

struct Simd {
  unsigned waveSlots;
  unsigned vgprs;
  unsigned vgprGranule;
};

Simd simdOf(const Target &target) {
  if (target.generation == 9)
    return target.has("gfx90a-insts") ? Simd{8, 512, 8} : Simd{10, 256, 4};
  Simd simd{16, 1024, 16};
  if (target.has("allocate1_5xvgprs"))
    simd = {16, 1536, 24};
  else if (!target.has("gfx10-3-insts"))
    simd = {20, 1024, 8};
  unsigned width = target.waveSize / 32;
  return {simd.waveSlots, simd.vgprs / width, simd.vgprGranule / width};
}

} // namespace

unsigned vgprLimit(unsigned threads, const Target &target) {
  constexpr unsigned addressable = 256;
  unsigned wavesOnEachSimd = llvm::divideCeil(threads, 4 * target.waveSize);
  return std::min(simdOf(target).vgprs / wavesOnEachSimd, addressable);
}

/// The waves that fit on a SIMD, by `vgprs`, `ldsBytes` and `maxThreads`.
static unsigned occupancyOf(const Resources &resources, const Target &target) {
  Simd simd = simdOf(target);
  unsigned allocated = llvm::alignTo(std::max(resources.vgprs, 1U), simd.vgprGranule);
  unsigned waves = std::min(simd.waveSlots, simd.vgprs / allocated);
  if (resources.ldsBytes != 0) {
    // Four SIMDs share a compute unit's LDS, or from gfx10 on that of a pair of units.
    unsigned blocks = (target.generation == 9 ? 1 : 2) * target.ldsBytes / resources.ldsBytes;
    unsigned blockWaves = llvm::divideCeil(resources.maxThreads, target.waveSize);
    waves = std::min<unsigned>(waves, llvm::divideCeil(blocks * blockWaves, 4));
  }
  return waves;
}

Resources resourcesOf(llvm::StringRef object, const Target &target) {
  llvm::msgpack::Document document;
  document.readFromBlob(llvm::cantFail(readMetadata(object)), /*Multi=*/false);
  llvm::msgpack::MapDocNode kernel =
      document.getRoot().getMap()["amdhsa.kernels"].getArray()[0].getMap();
  auto number = [&](llvm::StringRef key) { return unsigned(kernel[key].getUInt()); };
  Resources resources{
      .vgprs = number(".vgpr_count"),
      .sgprs = number(".sgpr_count"),
      .spilledVgprs = number(".vgpr_spill_count"),
      .spilledSgprs = number(".sgpr_spill_count"),
      .ldsBytes = number(".group_segment_fixed_size"),
      .scratchBytes = number(".private_segment_fixed_size"),
      .hasUnboundedStack = kernel[".uses_dynamic_stack"].getBool(),
      .maxThreads = number(".max_flat_workgroup_size"),
  };
  resources.occupancy = occupancyOf(resources, target);
  return resources;
}

} // namespace backend
