#pragma once

// The host's side of HIP's buffered printf. The buffer begins with two 32-bit words, the bytes used
// and the capacity, and then holds a record for each call.

#include "tests/gfxsim/machine/memory.h"

#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <string>
#include <vector>

namespace gfxsim {

uint64_t allocatePrintfBuffer(Allocations &allocations, Memory &memory);

struct PrintedText {
  std::string output;
  std::string errors;
};

/// Prints a format, padded to 8 bytes, with the arguments that follow it.
void printMessage(llvm::StringRef message, bool isError, PrintedText &text);

/// `formats` are the entries of `amdhsa.printf`.
void printRecords(Memory &memory, uint64_t buffer, const std::vector<std::string> &formats,
                  PrintedText &text);

} // namespace gfxsim
