#pragma once

#include "tests/gfxsim/host/kernel.h"

#include <string>
#include <string_view>
#include <vector>

namespace gfxsim {

struct Metadata {
  std::vector<Kernel> kernels;
  /// The entries of `amdhsa.printf`.
  std::vector<std::string> printfFormats;

  /// Adds the contents of one NT_AMDGPU_METADATA note.
  void read(std::string_view note);
};

} // namespace gfxsim
