#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace gfxsim {

/// LLVM's disassembler for one processor and wave size.
class Disassembler {
public:
  /// Made on first use and kept, since building one takes milliseconds.
  static const Disassembler &get(const std::string &processor, unsigned laneCount);

  Disassembler(const std::string &processor, unsigned laneCount);
  Disassembler(const Disassembler &) = delete;
  Disassembler &operator=(const Disassembler &) = delete;
  ~Disassembler();

  /// Prints the instruction that `code` begins with. Returns its size, or 0 if it is invalid.
  size_t disassemble(std::span<const uint8_t> code, std::string &text) const;

private:
  void *context;
};

} // namespace gfxsim
