#pragma once

// The host's side of HIP's host calls, for the printf service alone.

#include "tests/gfxsim/host/printf_buffer.h"
#include "tests/gfxsim/machine/wave.h"

#include <cstdint>
#include <map>
#include <span>
#include <string>

namespace gfxsim {

uint64_t allocateHostcallBuffer(Allocations &allocations, Memory &memory);

/// While it lives, it serves the ready packets whenever a wave sends an interrupt.
class HostcallListener {
public:
  /// `buffer` is zero for a kernel that makes no host calls.
  HostcallListener(Machine &machine, uint64_t buffer, PrintedText &text);
  HostcallListener(const HostcallListener &) = delete;
  HostcallListener &operator=(const HostcallListener &) = delete;
  ~HostcallListener() { machine.onInterrupt = nullptr; }

private:
  void servePackets();
  void serve(std::span<uint64_t, 8> slot);

  Machine &machine;
  uint64_t buffer;
  PrintedText &text;
  std::map<uint64_t, std::string> messages; ///< The unfinished ones, by their numbers.
  uint64_t nextMessage = 0;
};

} // namespace gfxsim
