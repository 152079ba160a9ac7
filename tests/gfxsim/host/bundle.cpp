#include "tests/gfxsim/host/bundle.h"

#include "tests/gfxsim/machine/error.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Compression.h>
#include <llvm/Support/Error.h>

#include <cstring>

using llvm::StringRef;

namespace gfxsim {
namespace {

StringRef take(StringRef &rest, uint64_t size) {
  if (size > rest.size())
    fail("the bundle is cut short, or its table of entries passes the 4096 bytes that HIP reads");
  return std::exchange(rest, rest.drop_front(size)).take_front(size);
}

uint64_t takeNumber(StringRef &rest, unsigned size = 8) {
  uint64_t number = 0;
  std::memcpy(&number, take(rest, size).bytes_begin(), size);
  return number;
}

/// Empty for an entry that HIP skips. The simulated device accepts any xnack and sramecc setting.
StringRef processorOf(StringRef id) {
  const auto [kind, triple] = id.split('-');
  StringRef rest = triple;
  const bool isHip = kind == "hip" || kind == "hipv4" || kind == "hcc";
  return isHip && rest.consume_front("amdgcn-amd-amdhsa--") ? rest.split(':').first : "";
}

// The first exact entry wins, and a generic one only if there is none.
std::string selectEntry(StringRef bundle, const Target &target) {
  StringRef table = bundle.take_front(4096);
  if (!table.consume_front("__CLANG_OFFLOAD_BUNDLE__"))
    fail("neither an ELF file nor an offload bundle");
  StringRef generic;
  for (uint64_t count = takeNumber(table); count != 0; --count) {
    const uint64_t offset = takeNumber(table);
    const uint64_t size = takeNumber(table);
    const StringRef processor = processorOf(take(table, takeNumber(table)));
    StringRef rest = bundle;
    take(rest, offset);
    const StringRef entry = take(rest, size);
    if (processor == target.processor)
      return entry.str();
    if (generic.empty() && !processor.empty() && processor == StringRef(target.generic))
      generic = entry;
  }
  if (generic.empty())
    fail("the bundle has no code for {}", target.processor);
  return generic.str();
}

std::string decompress(StringRef file) {
  StringRef rest = file.drop_front(4);
  const uint64_t version = takeNumber(rest, 2);
  const uint64_t method = takeNumber(rest, 2);
  if ((version != 2 && version != 3) || method != 1)
    fail("a compressed bundle must have version 2 or 3 and use zstd");
  const unsigned sizeBytes = version == 2 ? 4 : 8;
  const uint64_t totalSize = takeNumber(rest, sizeBytes);
  const uint64_t plainSize = takeNumber(rest, sizeBytes);
  takeNumber(rest); // The hash, which the runtime does not check.
  const StringRef packed = take(rest, totalSize - (file.size() - rest.size()));
  if (plainSize > UINT32_MAX)
    fail("the compressed bundle claims more than 4 GiB");
  llvm::SmallVector<uint8_t, 0> plain;
  if (llvm::Error error = llvm::compression::zstd::decompress(llvm::arrayRefFromStringRef(packed),
                                                              plain, plainSize))
    fail("the compressed bundle is damaged: {}", llvm::toString(std::move(error)));
  return llvm::toStringRef(plain).str();
}

} // namespace

std::string extractCodeObject(std::string_view file, const Target &target) {
  if (file.starts_with("\177ELF"))
    return std::string(file);
  return file.starts_with("CCOB") ? selectEntry(decompress(file), target)
                                  : selectEntry(file, target);
}

} // namespace gfxsim
