#pragma once

#include "tests/gfxsim/machine/registers.h"

#include <array>
#include <cstdint>
#include <vector>

namespace gfxsim {

/// Memory operations leave in the order they entered their queue, except scalar ones.
enum class Queue : uint8_t { VectorMemory, Lds, ScalarMemory };

/// The simulator completes a load at once, but hardware does not interlock: a register holds its
/// old value until an s_waitcnt has covered the load. So each operation draws a ticket from its
/// queue, its destination keeps the ticket, and touching it before that ticket is served fails.
class WaitCounters {
public:
  explicit WaitCounters(unsigned vectorRegisters) : tickets(sgpr::count + vectorRegisters) {}

  void issue(Queue queue, RegisterRange destination = {});
  /// A flat operation enters both queues, but its result comes from where its lanes pointed.
  void issueFlat(RegisterRange destination, bool reachedMemory, bool reachedLds);

  /// Waits until the queue holds at most `outstanding` operations.
  void wait(Queue queue, unsigned outstanding);

  /// Whether the waits since the last call needed a load from memory that was issued after the
  /// wave last stopped. Loads that were in flight together cost one stop.
  bool takeMemoryStop();

  bool idle() const { return issued == served; }

  void checkReady(RegisterRange registers) const {
    for (unsigned index = registers.first; index < registers.end(); ++index)
      for (unsigned queue = 0; queue < queueCount; ++queue)
        if (tickets[index][queue] > served[queue])
          failPending(index, queue);
  }

private:
  static constexpr unsigned queueCount = 3;
  using Tickets = std::array<uint32_t, queueCount>;

  void checkOverwrite(RegisterRange destination, Queue ordered) const;
  void mark(Queue queue, RegisterRange destination);
  [[noreturn]] static void failPending(unsigned index, unsigned queue);

  std::vector<Tickets> tickets;
  Tickets issued{};
  Tickets served{};
  /// The first load from memory since the wave last stopped; zero if there is none.
  Tickets firstNewLoad{};
};

} // namespace gfxsim
