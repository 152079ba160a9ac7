#include "backend/lower/rules.h"

#include <array>

namespace backend {

#define FAMILY(name) Rules name();
#include "backend/lower/families.def"
#undef FAMILY

static llvm::ArrayRef<Rule> rulesFor(ptx::Op op) {
  static const auto table = [] {
    std::array<Rules, ptx::opCount> table;
#define FAMILY(name)                                                                               \
  for (const Rule &rule : name())                                                                  \
    table[static_cast<unsigned>(rule.op)].push_back(rule);
#include "backend/lower/families.def"
#undef FAMILY
    return table;
  }();
  return table[static_cast<unsigned>(op)];
}

const Rule *ruleFor(const ptx::Instruction &instruction) {
  for (const Rule &rule : rulesFor(instruction.op))
    if (!rule.when || rule.when(instruction))
      return &rule;
  return nullptr;
}

} // namespace backend
