#pragma once

#include "tests/gfxsim/machine/memory.h"
#include "tests/gfxsim/machine/target.h"

#include <llvm/Support/JSON.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace gfxsim {

/// An entry of a case's "images"; docs/textures.md explains the fields.
struct ImageRequest {
  uint64_t buffer = 0;
  std::vector<int> size;
  std::string format;
  int channels = 1;
  int layers = 0;
  int levels = 1;
  bool isLinearMemory = false;
  bool isSurface = false;
  std::string filter;
  std::string address;
  bool normalizesCoordinates = false;
  bool normalizesValues = false;
};

bool fromJSON(const llvm::json::Value &value, ImageRequest &image, llvm::json::Path path);

/// Twelve words for the image, and eight for the sampler.
using ImageObject = std::array<uint32_t, 20>;

/// The texture or surface object that HIP would build for texels at this address.
ImageObject describeImage(const ImageRequest &image, uint64_t texels, const Target &target);

/// The address of an object.
struct ImageHandle {
  uint64_t address = 0;
  bool isSurface = false;

  /// Writes it into a module's texture reference, or into the variable of a surface.
  void bindTo(Memory &memory, uint64_t variable, uint64_t size) const;
};

} // namespace gfxsim
