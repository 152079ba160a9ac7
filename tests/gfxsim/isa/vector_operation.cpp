#include "tests/gfxsim/isa/vector_operation.h"

#include <llvm/ADT/StringExtras.h>

namespace gfxsim {

void VectorTable::insert(llvm::StringRef names, const VectorOperation &operation, unsigned traits) {
  for (const llvm::StringRef pattern : llvm::split(names, ' ')) {
    std::string name = pattern.str();
    if (const size_t at = name.find('#'); at != std::string::npos)
      name.replace(at, 1, suffix);
    rows.try_emplace(name, operation).first->second.traits = traits;
  }
}

const VectorOperation *VectorTable::find(llvm::StringRef name) {
  static const VectorTable table = [] {
    VectorTable all;
    addIntegerOperations(all);
    addFloatOperations(all);
    addDivisionSteps(all);
    addComparisons(all);
    addConversions(all);
    addDotProducts(all);
    return all;
  }();
  const auto row = table.rows.find(name);
  return row == table.rows.end() ? nullptr : &row->second;
}

} // namespace gfxsim
