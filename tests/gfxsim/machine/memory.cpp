#include "tests/gfxsim/machine/memory.h"

#include "tests/gfxsim/machine/error.h"

#include <algorithm>
#include <cstring>
#include <random>

namespace gfxsim {

void fillWithGarbage(std::span<std::byte> bytes, uint64_t salt) {
  constexpr size_t poolWords = 4099;
  static const std::vector<uint32_t> pool = [] {
    std::vector<uint32_t> words(poolWords);
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): repeatable on purpose
    std::ranges::generate(words, random);
    return words;
  }();
  for (size_t start = salt * 977 % poolWords; !bytes.empty(); start = 0) {
    const size_t size = std::min(bytes.size(), (poolWords - start) * sizeof(uint32_t));
    std::memcpy(bytes.data(), &pool[start], size);
    bytes = bytes.subspan(size);
  }
}

uint64_t Memory::allocate(uint64_t size, uint64_t alignment) {
  constexpr uint64_t halfSlot = uint64_t{1} << (slotBits - 1);
  if (size > halfSlot)
    fail("out of memory: an allocation of {} bytes is above the limit of 4 GiB", size);
  for (unsigned tries = 0; tries < slotCount; ++tries) {
    const unsigned slot = nextSlot;
    nextSlot = slot + 1 == slotCount ? firstSlot : slot + 1;
    Allocation &allocation = slots[slot];
    if (allocation.address != 0)
      continue;
    allocation.address = (uint64_t{slot} << slotBits) + halfSlot - size / 2 / alignment * alignment;
    allocation.bytes.resize(size);
    fillWithGarbage(std::as_writable_bytes(std::span(allocation.bytes)), size);
    return allocation.address;
  }
  fail("out of memory: more than {} allocations", slotCount - firstSlot);
}

void Memory::release(uint64_t address) {
  const uint64_t slot = address >> slotBits;
  if (address == 0 || slot >= slots.size() || slots[slot].address != address)
    fail("{:#x} is not the start of an allocation", address);
  slots[slot] = {};
}

void Memory::write(uint64_t address, std::span<const std::byte> bytes) {
  if (!bytes.empty())
    std::memmove(at(address, bytes.size()), bytes.data(), bytes.size());
}

std::span<const std::byte> Memory::read(uint64_t address, uint64_t size) {
  return std::as_bytes(std::span(at(address, size), size));
}

void Memory::failOutside(uint64_t address, uint64_t size) const {
  const uint64_t slot = address >> slotBits;
  if (slot >= slots.size() || slots[slot].address == 0)
    fail("access outside any buffer: {} bytes at {:#x}", size, address);
  fail("access outside a buffer: {} bytes at offset {} of {}", size,
       static_cast<int64_t>(address - slots[slot].address), slots[slot].bytes.size());
}

} // namespace gfxsim
