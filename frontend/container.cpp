// A fatbin is a 16-byte header and a run of entries, each with a header of its own. Host files keep
// fatbins in .nv_fatbin, in __nv_relfatbin, in archive members or as plain data, so we do not trust
// sections: we search the whole file for the fatbin's first eight bytes. That also serves every
// host format alike. The host format is read only to notice that the file was cut short.
#include "frontend/container.h"

#include <fmt/format.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/BinaryFormat/Magic.h>
#include <llvm/Object/Archive.h>
#include <llvm/Object/Binary.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/Endian.h>

#include <cstring>

namespace ptx {
namespace {

using llvm::support::ulittle16_t;
using llvm::support::ulittle32_t;
using llvm::support::ulittle64_t;

/// The magic number, version 1, and a header of 16 bytes. The size of the entries follows.
constexpr llvm::StringRef signature("\x50\xED\x55\xBA\x01\x00\x10\x00", 8);
constexpr uint64_t fatbinHeaderSize = 16;

struct EntryHeader {
  ulittle16_t kind;
  ulittle16_t version;
  ulittle32_t headerSize;
  ulittle64_t paddedSize;
  ulittle32_t compressedSize;
  ulittle32_t optionsOffset;
  ulittle32_t isaVersion;
  ulittle32_t architecture;
  ulittle32_t nameOffset;
  ulittle32_t nameLength;
  ulittle64_t flags;
  ulittle64_t reserved;
  ulittle64_t uncompressedSize;
};
static_assert(sizeof(EntryHeader) == 64);

enum EntryKind : uint16_t { PtxKind = 1, LtoIrKind = 8 };
enum EntryFlag : uint64_t {
  Lz4Flag = 0x2000,
  ZstdFlag = 0x8000,
  ArchitectureSpecificFlag = 0x100000,
  FamilySpecificFlag = 0x200000,
};

PtxEntry describePtx(const EntryHeader &header, llvm::StringRef payload) {
  PtxEntry entry{.stored = payload, .size = payload.size(), .architecture = header.architecture};
  if (header.flags & ArchitectureSpecificFlag)
    entry.variant = 'a';
  else if (header.flags & FamilySpecificFlag)
    entry.variant = 'f';

  if (header.flags & Lz4Flag)
    entry.encoding = PtxEntry::Encoding::Lz4;
  else if (header.flags & ZstdFlag)
    entry.encoding = PtxEntry::Encoding::Zstd;
  else if (header.compressedSize != 0)
    entry.encoding = PtxEntry::Encoding::Unknown;
  else
    return entry;
  if (header.compressedSize != 0)
    entry.stored = payload.take_front(header.compressedSize);
  entry.size = header.uncompressedSize;
  return entry;
}

bool readEntries(Fatbin &fatbin) {
  llvm::StringRef rest = fatbin.bytes.drop_front(fatbinHeaderSize);
  while (!rest.empty()) {
    EntryHeader header;
    if (rest.size() < sizeof header)
      return false;
    std::memcpy(&header, rest.data(), sizeof header);
    if (header.headerSize < sizeof header || header.headerSize > rest.size() ||
        header.paddedSize > rest.size() - header.headerSize ||
        header.compressedSize > header.paddedSize)
      return false;

    if (header.kind == PtxKind)
      fatbin.ptx.push_back(describePtx(header, rest.substr(header.headerSize, header.paddedSize)));
    else if (header.kind == LtoIrKind)
      fatbin.hasLtoIr = true;
    else
      fatbin.hasSass = true;
    rest = rest.drop_front(header.headerSize + header.paddedSize);
  }
  return true;
}

/// Programs that read fatbins hold the signature too, but no entry after it.
bool isFollowedByEntry(llvm::StringRef candidate) {
  return candidate.substr(fatbinHeaderSize + offsetof(EntryHeader, version), 2) == "\1\1";
}

llvm::Error checkHostFile(llvm::StringRef file) {
  switch (llvm::identify_magic(file)) {
  case llvm::file_magic::archive:
  case llvm::file_magic::elf_relocatable:
  case llvm::file_magic::elf_executable:
  case llvm::file_magic::elf_shared_object: break;
  default: return llvm::Error::success();
  }
  auto binary = llvm::object::createBinary({file, ""});
  if (!binary)
    return binary.takeError();
  llvm::Error error = llvm::Error::success();
  if (auto *archive = llvm::dyn_cast<llvm::object::Archive>(binary->get()))
    for ([[maybe_unused]] const auto &member : archive->children(error))
      continue;
  return error;
}

bool isElfFor(llvm::StringRef file, uint16_t machine) {
  return file.starts_with(llvm::ELF::ElfMagic) && file.size() >= sizeof(llvm::ELF::Elf64_Ehdr) &&
         llvm::support::endian::read16le(file.data() +
                                         offsetof(llvm::ELF::Elf64_Ehdr, e_machine)) == machine;
}

/// Why a binary file without fatbins is of no use.
const char *describeBinary(llvm::StringRef file) {
  if (isElfFor(file, llvm::ELF::EM_CUDA))
    return "this is a cubin, which holds SASS and no PTX; compile with 'nvcc -ptx' or 'nvcc "
           "-fatbin'";
  if (isElfFor(file, llvm::ELF::EM_AMDGPU) || file.starts_with("__CLANG_OFFLOAD_BUNDLE__") ||
      file.starts_with("CCOB"))
    return "this is already an AMD code object";
  if (file.starts_with(llvm::object::ThinArchiveMagic))
    return "a thin archive holds no code; name its members instead";
  if (file.size() >= 4 && !file[0] != !file[1] && !file[0] == !file[2] && !file[1] == !file[3])
    return "this looks like UTF-16 without a byte-order mark; save it as UTF-8";
  return "this binary file is not PTX and holds no fatbin";
}

} // namespace

std::string PtxEntry::target() const {
  std::string name = fmt::format("sm_{}", architecture);
  return variant ? name + variant : name;
}

Container readContainer(llvm::StringRef file) {
  Container container;
  size_t next = 0;
  while (const void *found =
             memmem(file.data() + next, file.size() - next, signature.data(), signature.size())) {
    size_t offset = static_cast<const char *>(found) - file.data();
    llvm::StringRef rest = file.drop_front(offset);
    bool isCertain = offset == 0 || isFollowedByEntry(rest);
    next = offset + signature.size();

    uint64_t size = rest.size() < fatbinHeaderSize
                        ? UINT64_MAX
                        : llvm::support::endian::read64le(rest.data() + signature.size());
    if (size == UINT64_MAX || size > rest.size() - fatbinHeaderSize) {
      if (isCertain)
        container.errors.push_back(fmt::format("the fatbin at {:#x} is truncated", offset));
      continue;
    }
    Fatbin fatbin{.offset = offset, .bytes = rest.take_front(fatbinHeaderSize + size)};
    if (readEntries(fatbin)) {
      next = offset + fatbin.bytes.size();
      container.fatbins.push_back(std::move(fatbin));
    } else if (isCertain) {
      next = offset + fatbin.bytes.size();
      container.errors.push_back(
          fmt::format("the fatbin at {:#x} has a corrupt entry header", offset));
    }
  }
  if (container.errors.empty())
    if (llvm::Error error = checkHostFile(file))
      container.errors.push_back("the file is truncated or corrupt: " +
                                 llvm::toString(std::move(error)));
  return container;
}

llvm::Expected<PtxEntry> readPlainPtx(llvm::StringRef file) {
  if (file.empty())
    return llvm::createStringError("the file is empty");
  if (llvm::hasUTF16ByteOrderMark({file.data(), file.size()}))
    return PtxEntry{.stored = file, .encoding = PtxEntry::Encoding::Utf16, .size = file.size()};
  llvm::StringRef text = file.rtrim('\0');
  PtxEntry entry{.stored = file, .size = text.size()};
  bool isBinary = text.empty() || text.take_front(4096).contains('\0') || text.starts_with("!<");
  if (isBinary && !startsLikePtx(entry))
    return llvm::createStringError(describeBinary(file));
  return entry;
}

} // namespace ptx
