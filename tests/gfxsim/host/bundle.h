#pragma once

#include "tests/gfxsim/machine/target.h"

#include <string>
#include <string_view>

namespace gfxsim {

/// The ELF for `target` in what hipModuleLoad accepts: an ELF, an offload bundle, or a compressed
/// bundle.
std::string extractCodeObject(std::string_view file, const Target &target);

} // namespace gfxsim
