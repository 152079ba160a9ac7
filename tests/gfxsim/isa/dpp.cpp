#include "tests/gfxsim/isa/dpp.h"

#include <string>

namespace gfxsim {
namespace {

/// The lane that `lane` reads under a control with argument `n`; negative if there is none.
struct Control {
  const char *name;
  int (*source)(int lane, int n);
};

constexpr Control controls[] = {
    {"row_shl", [](int lane, int n) { return lane % 16 + n < 16 ? lane + n : -1; }},
    {"row_shr", [](int lane, int n) { return lane % 16 >= n ? lane - n : -1; }},
    {"row_ror", [](int lane, int n) { return (lane & 48) | ((lane - n) & 15); }},
    {"wave_shl", [](int lane, int) { return lane < 63 ? lane + 1 : -1; }},
    {"wave_shr", [](int lane, int) { return lane - 1; }},
    {"wave_rol", [](int lane, int) { return (lane + 1) & 63; }},
    {"wave_ror", [](int lane, int) { return (lane - 1) & 63; }},
    {"row_mirror", [](int lane, int) { return lane ^ 15; }},
    {"row_half_mirror", [](int lane, int) { return lane ^ 7; }},
    {"row_bcast", [](int lane, int n) { return (lane & ~n) - 1; }},
    {"row_share", [](int lane, int n) { return (lane & 48) | n; }},
    {"row_newbcast", [](int lane, int n) { return (lane & 48) | n; }},
    {"row_xmask", [](int lane, int n) { return lane ^ n; }},
};

} // namespace

std::optional<Dpp> Dpp::take(Syntax &syntax) {
  Dpp dpp;
  std::vector<unsigned> group = syntax.takeList("dpp8");
  const std::optional<int64_t> rows = syntax.takeNumber("row_mask");
  if (group.empty() && !rows)
    return std::nullopt;
  dpp.zeroesInvalid = !group.empty() || syntax.takeFlag("bound_ctrl");
  dpp.fetchesInactive = syntax.takeFlag("fi");
  const int64_t banks = syntax.takeNumber("bank_mask").value_or(15);
  for (unsigned lane = 0; lane < maxLanes; ++lane)
    if (hasLane(rows.value_or(15), lane / 16) && hasLane(banks, lane / 4 % 4))
      dpp.enabledLanes |= uint64_t{1} << lane;

  if (group.empty())
    group = syntax.takeList("quad_perm");
  if (!group.empty())
    for (unsigned lane = 0; lane < maxLanes; ++lane)
      dpp.sourceLane[lane] = lane - lane % group.size() + group[lane % group.size()];
  for (const Control &control : controls)
    if (const std::optional<std::string> argument = syntax.take(control.name))
      for (unsigned lane = 0; lane < maxLanes; ++lane)
        dpp.sourceLane[lane] = control.source(lane, argument->empty() ? 0 : std::stoi(*argument));
  return dpp;
}

uint64_t Dpp::gather(const Lanes &source, uint64_t exec, Lanes &gathered) const {
  uint64_t writers = exec & enabledLanes;
  for (unsigned lane = 0; lane < maxLanes; ++lane) {
    const int other = sourceLane[lane];
    const bool isValid = other >= 0 && (fetchesInactive || hasLane(exec, other));
    gathered[lane] = isValid ? source[other] : 0;
    if (!isValid && !zeroesInvalid)
      writers &= ~(uint64_t{1} << lane);
  }
  return writers;
}

} // namespace gfxsim
