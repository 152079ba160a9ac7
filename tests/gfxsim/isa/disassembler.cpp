#include "tests/gfxsim/isa/disassembler.h"

#include "tests/gfxsim/machine/error.h"

#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>
#include <llvm/ADT/StringRef.h>

#include <map>

namespace gfxsim {

const Disassembler &Disassembler::get(const std::string &processor, unsigned laneCount) {
  static std::map<std::pair<std::string, unsigned>, Disassembler> made;
  return made.try_emplace({processor, laneCount}, processor, laneCount).first->second;
}

Disassembler::Disassembler(const std::string &processor, unsigned laneCount) {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUDisassembler();
  context = LLVMCreateDisasmCPUFeatures("amdgcn-amd-amdhsa", processor.c_str(),
                                        fmt::format("+wavefrontsize{}", laneCount).c_str(), nullptr,
                                        0, nullptr, nullptr);
  if (context == nullptr)
    fail("LLVM has no disassembler for {}", processor);
}

Disassembler::~Disassembler() { LLVMDisasmDispose(context); }

size_t Disassembler::disassemble(std::span<const uint8_t> code, std::string &text) const {
  char line[512] = "";
  const size_t size = LLVMDisasmInstruction(context, const_cast<uint8_t *>(code.data()),
                                            code.size(), 0, line, sizeof line);
  text = llvm::StringRef(line).trim();
  return size;
}

} // namespace gfxsim
