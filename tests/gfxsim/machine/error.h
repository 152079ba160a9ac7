#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace gfxsim {

/// Anything that the runtime would refuse, or that hardware would get silently wrong.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments &&...arguments) {
  throw Error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

} // namespace gfxsim
