#include "tests/gfxsim/host/hostcall.h"

#include "tests/gfxsim/machine/error.h"

#include <array>
#include <cstddef>
#include <utility>

namespace gfxsim {
namespace {

/// HIP has a packet for each wave that the device can hold.
constexpr uint64_t packetCount = 64;
constexpr uint32_t printfService = 2;

struct Header {
  uint64_t next;
  uint64_t lanes;
  uint32_t service;
  uint32_t control;
};

using Payload = std::array<std::array<uint64_t, 8>, maxLanes>;

/// HIP's buffer, and then what it points at.
struct Buffer {
  uint64_t headersAddress, payloadsAddress, doorbellAddress, freeStack, readyStack, indexMask;
  struct Signal {
    uint64_t kind, value, mailboxAddress, event;
  } doorbell;
  uint64_t mailbox;
  std::array<Header, packetCount> headers;
  std::array<Payload, packetCount> payloads;
};

Buffer &bufferAt(Memory &memory, uint64_t address) {
  return *reinterpret_cast<Buffer *>(memory.at(address, sizeof(Buffer)));
}

} // namespace

uint64_t allocateHostcallBuffer(Allocations &allocations, Memory &memory) {
  const uint64_t address = allocations.allocate(sizeof(Buffer));
  Buffer &buffer = bufferAt(memory, address);
  buffer.headersAddress = address + offsetof(Buffer, headers);
  buffer.payloadsAddress = address + offsetof(Buffer, payloads);
  buffer.doorbellAddress = address + offsetof(Buffer, doorbell);
  buffer.doorbell = {1, 1, address + offsetof(Buffer, mailbox), 7};
  buffer.indexMask = packetCount - 1;
  buffer.freeStack = buffer.readyStack = 0;
  // Zero ends a stack, so the first packet goes by its index with a tag.
  for (uint64_t index = 0; index < packetCount; ++index)
    buffer.headers[index].next = std::exchange(buffer.freeStack, index == 0 ? packetCount : index);
  return address;
}

HostcallListener::HostcallListener(Machine &machine, uint64_t buffer, PrintedText &text)
    : machine(machine), buffer(buffer), text(text) {
  if (buffer != 0)
    machine.onInterrupt = [this] { servePackets(); };
}

void HostcallListener::servePackets() {
  Buffer &shared = bufferAt(machine.memory, buffer);
  if (shared.doorbell.value == 1 || shared.mailbox != shared.doorbell.event)
    fail("hostcall: an interrupt comes without the doorbell's signal");
  uint64_t packet = std::exchange(shared.readyStack, 0);
  for (uint64_t served = 0; packet != 0; ++served) {
    Header &header = shared.headers[packet % packetCount];
    if (header.service != printfService || served == packetCount)
      fail("hostcall: a packet is corrupt, or its service {} is not simulated", header.service);
    forEachLane(header.lanes,
                [&](unsigned lane) { serve(shared.payloads[packet % packetCount][lane]); });
    packet = header.next;
    header.control &= ~1U;
    ++machine.progress;
  }
}

// The first word: whether the slot begins a message, whether it ends one, three reserved bits,
// three for its count of words, and the message's number.
void HostcallListener::serve(std::span<uint64_t, 8> slot) {
  if ((slot[0] & 1) != 0) {
    slot[0] = (slot[0] & 0xfe) | nextMessage << 8;
    messages.try_emplace(nextMessage++);
  }
  const auto message = messages.find(slot[0] >> 8);
  if (message == messages.end())
    fail("hostcall: a packet continues no message");
  std::string &bytes = message->second;
  bytes.append(reinterpret_cast<const char *>(&slot[1]), 8 * (slot[0] >> 5 & 7));
  if ((slot[0] & 2) == 0)
    return;
  if (bytes.size() < 8)
    fail("hostcall: a printf message has no control word");
  printMessage(llvm::StringRef(bytes).drop_front(8), (bytes[0] & 1) != 0, text);
  messages.erase(message);
}

} // namespace gfxsim
