#include "tests/gfxsim/isa/transfer.h"

#include <llvm/ADT/StringSwitch.h>

namespace gfxsim {

std::optional<Transfer> Transfer::parse(llvm::StringRef name, const Target &target) {
  Transfer transfer;
  transfer.keepsOtherHalf = !target.isCdna();
  if (name.consume_back("_d16_hi") || name.consume_front("d16_hi_"))
    transfer.part = Part::HighHalf;
  else if (name.consume_back("_d16") || name.consume_front("d16_"))
    transfer.part = Part::LowHalf;
  transfer.isSigned = name == "sbyte" || name == "sshort" || name == "i8" || name == "i16";
  transfer.size = llvm::StringSwitch<unsigned>(name)
                      .Cases({"byte", "ubyte", "sbyte", "b8", "u8", "i8"}, 1)
                      .Cases({"short", "ushort", "sshort", "b16", "u16", "i16"}, 2)
                      .Cases({"dword", "b32"}, 4)
                      .Cases({"dwordx2", "b64"}, 8)
                      .Cases({"dwordx3", "b96"}, 12)
                      .Cases({"dwordx4", "b128"}, 16)
                      .Cases({"dwordx8", "b256"}, 32)
                      .Cases({"dwordx16", "b512"}, 64)
                      .Default(0);
  return transfer.size != 0 ? std::optional(transfer) : std::nullopt;
}

} // namespace gfxsim
