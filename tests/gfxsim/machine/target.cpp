#include "tests/gfxsim/machine/target.h"

#include "tests/gfxsim/machine/error.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

namespace gfxsim {
namespace {

struct Family {
  const char *processors;
  Architecture architecture;
  std::string_view generic;
};

constexpr Family families[] = {
    {"gfx90a", Architecture::Cdna2, ""},
    {"gfx942", Architecture::Cdna3, "gfx9-4-generic"},
    {"gfx950", Architecture::Cdna4, "gfx9-4-generic"},
    {"gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036", Architecture::Rdna2,
     "gfx10-3-generic"},
    {"gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153", Architecture::Rdna3,
     "gfx11-generic"},
    {"gfx1200 gfx1201", Architecture::Rdna4, "gfx12-generic"},
};

} // namespace

Target Target::named(std::string_view processor) {
  std::string known;
  for (const Family &family : families) {
    if (llvm::is_contained(llvm::split(family.processors, ' '), llvm::StringRef(processor)))
      return {std::string(processor), family.architecture, family.generic};
    known += fmt::format(" {}", family.processors);
  }
  fail("'{}' is not simulated; these are:{}", processor, known);
}

} // namespace gfxsim
