#pragma once

#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <initializer_list>

namespace ptx {

enum class Op : uint8_t {
#define PTX_OPCODE(name, ...) name,
#include "frontend/opcodes.def"
};

inline constexpr unsigned opCount =
    std::initializer_list<Op>{
#define PTX_OPCODE(name, ...) Op::name,
#include "frontend/opcodes.def"
    }
        .size();

/// "cp.async.commit_group".
llvm::StringRef spelling(Op op);

} // namespace ptx
