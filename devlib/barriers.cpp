// Barriers among some of a block's warps, in LDS. One lane acts for its warp.
//
// The last warp to arrive takes the barrier's word, which leaves it ready for its next use, and
// writes to the mailbox of each warp that waits. A warp that is slow to wake thus misses nothing.
#include "devlib/barriers.h"

#include "devlib/devlib.h"

namespace {

using Barriers = SHARED SoftwareBarriers;

constexpr int relaxed = __ATOMIC_RELAXED;
constexpr int block = __MEMORY_SCOPE_WRKGRP;
constexpr uint32_t arrivedShift = 32;
constexpr uint32_t votesShift = 48;

uint32_t waitersOf(uint64_t phase) { return phase; }
uint32_t arrivalsOf(uint64_t phase) { return uint16_t(phase >> arrivedShift); }

SHARED uint16_t *mailbox(Barriers *barriers, uint32_t id, uint32_t warp) {
  return &barriers->mailboxes[id / 16][warp];
}

bool replace(Barriers *barriers, uint32_t id, uint64_t &expected, uint64_t desired) {
  return __scoped_atomic_compare_exchange_n(&barriers->phases[id], &expected, desired, false,
                                            __ATOMIC_ACQ_REL, relaxed, block);
}

void release(Barriers *barriers, uint32_t id, uint64_t phase) {
  uint16_t message = (phase >> votesShift) + 1;
  for (uint32_t waiters = waitersOf(phase); waiters != 0; waiters &= waiters - 1)
    __scoped_atomic_store_n(mailbox(barriers, id, __builtin_ctz(waiters)), message, relaxed, block);
}

} // namespace

HELPER void ptx_barriers_reset(Barriers *barriers) {
  using Quad = uint32_t __attribute__((vector_size(16)));
#pragma unroll
  for (uint32_t i = 0; i < sizeof(SoftwareBarriers) / sizeof(Quad); ++i)
    reinterpret_cast<SHARED Quad *>(barriers)[i] = Quad{};
}

/// Counts a warp in, at a barrier for `warps` of them. `waiter` is its bit if it will poll, or 0.
HELPER void ptx_barrier_arrive(Barriers *barriers, uint32_t id, uint32_t warps, uint32_t waiter,
                               uint32_t votes) {
  uint64_t before = __scoped_atomic_load_n(&barriers->phases[id], relaxed, block);
  uint64_t after = 0;
  bool isLast = false;
  do {
    after = (before | waiter) + (uint64_t{1} << arrivedShift) + (uint64_t{votes} << votesShift);
    isLast = arrivalsOf(after) >= warps;
  } while (!replace(barriers, id, before, isLast ? 0 : after));
  if (isLast)
    release(barriers, id, after);
}

/// Completes the cluster's barrier, at which `warp` waits, if all who are missing have exited.
HELPER void ptx_barrier_excuse_exited(Barriers *barriers, uint32_t id, uint32_t warps,
                                      uint32_t warp) {
  uint32_t exited = __scoped_atomic_load_n(&barriers->exitedWarps, __ATOMIC_ACQUIRE, block);
  uint64_t phase = __scoped_atomic_load_n(&barriers->phases[id], relaxed, block);
  uint32_t excused = __builtin_popcount(exited & ~waitersOf(phase));
  if ((waitersOf(phase) >> warp & 1) != 0 && arrivalsOf(phase) + excused >= warps &&
      replace(barriers, id, phase, 0))
    release(barriers, id, phase);
}

/// 0 while the warp must wait; then, once, the number of votes plus 1.
HELPER uint32_t ptx_barrier_poll(Barriers *barriers, uint32_t id, uint32_t warp) {
  uint32_t message = __scoped_atomic_load_n(mailbox(barriers, id, warp), relaxed, block);
  if (message != 0)
    __scoped_atomic_store_n(mailbox(barriers, id, warp), 0, relaxed, block);
  else
    __builtin_amdgcn_s_sleep(1);
  return message;
}

/// Called by every thread as it ends.
HELPER void ptx_barriers_leave(Barriers *barriers, uint32_t thread, uint32_t threads) {
  uint32_t warp = thread / 32;
  uint32_t lanes = threads - warp * 32 < 32 ? threads - warp * 32 : 32;
  uint32_t shift = warp % 4 * 8;
  uint32_t before = __scoped_atomic_fetch_add(&barriers->exitedLanes[warp / 4], 1U << shift,
                                              __ATOMIC_ACQ_REL, block);
  if (uint8_t(before >> shift) + 1U == lanes)
    __scoped_atomic_fetch_or(&barriers->exitedWarps, 1U << warp, __ATOMIC_RELEASE, block);
}
