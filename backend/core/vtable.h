// Replaces a virtual function of one of LLVM's classes that cannot be derived from, for the rest of
// the process.
#pragma once

#include <llvm/ADT/Twine.h>
#include <llvm/ADT/bit.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/Memory.h>

#include <array>
#include <utility>

namespace backend {

/// Gives the old function. Both take the object as their first argument.
///
/// In the Itanium C++ ABI an object starts with its vtable's address, and a pointer to a virtual
/// function with the function's offset in that table, plus one on some processors.
template <typename Entry, typename Object, typename Member>
Entry replaceVirtual(const Object &object, Member member, Entry replacement) {
  size_t slot = llvm::bit_cast<std::array<size_t, 2>>(member)[0] / sizeof(Entry);
  Entry *entry = *reinterpret_cast<Entry *const *>(&object) + slot;
  using llvm::sys::Memory;
  if (std::error_code error = Memory::protectMappedMemory(
          {static_cast<void *>(entry), sizeof(Entry)}, Memory::MF_READ | Memory::MF_WRITE))
    llvm::reportFatalInternalError(llvm::Twine("cannot replace a function of LLVM: ") +
                                   error.message());
  return std::exchange(*entry, replacement);
}

} // namespace backend
