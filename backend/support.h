// What can be translated, judged from the text alone.
#pragma once

#include "backend/target.h"
#include "ir/program.h"

#include <string>
#include <vector>

namespace backend {

struct Refusal {
  ptx::SourceRange range;
  std::string message;
};

/// Why a function cannot be translated, leaving its callees aside. Each reason is given once.
std::vector<Refusal> refusalsOf(const ir::Program &program, ptx::FunctionId id,
                                const Target &target);

std::string sharedMemoryMessage(uint64_t bytes, const Target &target);

} // namespace backend
