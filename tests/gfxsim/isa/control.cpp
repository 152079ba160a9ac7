// Branches, calls, barriers, waits, clocks and the hardware registers.

#include "tests/gfxsim/isa/families.h"
#include "tests/gfxsim/machine/error.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

using llvm::StringRef;

namespace gfxsim {
namespace {

using Hazard = HazardTraits::Kind;

bool isOneOf(StringRef name, StringRef names) {
  return names.contains(name) && llvm::is_contained(llvm::split(names, ' '), name);
}

bool bindBranch(Binding &binding) {
  struct Branch {
    StringRef name;
    bool (*isTaken)(const Wave &);
  };
  static constexpr Branch branches[] = {
      {"s_branch", [](const Wave &) { return true; }},
      {"s_cbranch_scc0", [](const Wave &wave) { return !wave.scc(); }},
      {"s_cbranch_scc1", [](const Wave &wave) { return wave.scc(); }},
      {"s_cbranch_vccz", [](const Wave &wave) { return wave.laneMask(sgpr::vcc) == 0; }},
      {"s_cbranch_vccnz", [](const Wave &wave) { return wave.laneMask(sgpr::vcc) != 0; }},
      {"s_cbranch_execz", [](const Wave &wave) { return wave.exec() == 0; }},
      {"s_cbranch_execnz", [](const Wave &wave) { return wave.exec() != 0; }},
  };
  const Syntax &syntax = binding.syntax;
  const StringRef name = syntax.mnemonic;
  const int64_t distance = static_cast<int16_t>(syntax.immediate) * 4;
  for (const Branch &branch : branches)
    if (name == branch.name)
      return binding.bind(Unit::Control, [distance, isTaken = branch.isTaken](Wave &wave) {
        if (isTaken(wave))
          wave.pc += distance;
      });
  if (name == "s_getpc_b64")
    return binding.bind(
        Unit::Salu, [link = syntax.operand(0)](Wave &wave) { writeScalar(wave, link, wave.pc); });
  if (name == "s_setpc_b64")
    return binding.bind(Unit::Control, [address = ScalarSource(syntax.operand(0))](Wave &wave) {
      wave.pc = address(wave);
    });
  if (name == "s_swappc_b64")
    return binding.bind(Unit::Control, [link = syntax.operand(0),
                                        address = ScalarSource(syntax.operand(1))](Wave &wave) {
      writeScalar(wave, link, std::exchange(wave.pc, address(wave)));
    });
  if (name == "s_call_b64")
    return binding.bind(Unit::Control, [link = syntax.operand(0), distance](Wave &wave) {
      writeScalar(wave, link, std::exchange(wave.pc, wave.pc + distance));
    });
  return false;
}

bool bindWait(Binding &binding) {
  constexpr unsigned any = UINT32_MAX;
  Syntax &syntax = binding.syntax;
  const StringRef name = syntax.mnemonic;
  const unsigned count = syntax.immediate;
  unsigned vector = any;
  unsigned lds = any;
  unsigned scalar = any;
  unsigned stores = any;
  if (name == "s_waitcnt") {
    vector = syntax.takeNumber("vmcnt").value_or(any);
    lds = scalar = syntax.takeNumber("lgkmcnt").value_or(any);
    syntax.take("expcnt");
  } else if (isOneOf(name, "s_waitcnt_vmcnt s_wait_loadcnt s_wait_samplecnt")) {
    // RDNA 4 counts samples apart. One queue for both can miss an early use, but invents none.
    vector = count;
  } else if (name == "s_waitcnt_lgkmcnt") {
    lds = scalar = count;
  } else if (name == "s_wait_dscnt") {
    lds = count;
  } else if (name == "s_wait_kmcnt") {
    scalar = count;
  } else if (name == "s_wait_loadcnt_dscnt") {
    vector = count >> 8 & 63;
    lds = count & 63;
  } else if (name == "s_wait_storecnt_dscnt") {
    stores = count >> 8 & 63;
    lds = count & 63;
  } else if (isOneOf(name, "s_waitcnt_vscnt s_wait_storecnt")) {
    stores = count;
  } else if (name == "s_wait_idle") {
    vector = lds = scalar = stores = 0;
  } else if (!isOneOf(name, "s_waitcnt_expcnt s_wait_expcnt s_wait_bvhcnt")) {
    return false;
  }
  const QueueCounts outstanding = {vector, lds, scalar, stores};
  binding.instruction.leavesOutstanding = outstanding;
  binding.instruction.hazard.kind = Hazard::WaitForMemory;
  // A wave stalls before a counter would overflow, so no more than this can be in flight.
  const QueueCounts left = {std::min(vector, 63U),
                            std::min(lds, binding.target.isCdna() ? 15U : 63U), scalar, stores};
  return binding.bind(Unit::Wait, [left](Wave &wave) { wave.wait(left); });
}

bool bindHint(Binding &binding) {
  Syntax &syntax = binding.syntax;
  const StringRef name = syntax.mnemonic;
  HazardTraits &hazard = binding.instruction.hazard;
  if (name == "s_nop") {
    hazard.waitStates = (syntax.immediate & 15) + 1;
  } else if (name == "v_nop") {
    hazard.kind = Hazard::Valu;
  } else if (name == "s_waitcnt_depctr" || name == "s_wait_alu") {
    if (syntax.immediate >> 12 == 0)
      hazard.kind = Hazard::WaitForValu;
    hazard.waitsForScalarWrites = (syntax.immediate & 1) == 0;
  } else if (!isOneOf(name, "s_delay_alu s_clause s_setprio s_inst_prefetch s_wakeup "
                            "s_set_inst_prefetch_distance s_prefetch_inst s_prefetch_inst_pc_rel "
                            "s_prefetch_data s_prefetch_data_pc_rel s_incperflevel "
                            "s_decperflevel s_ttracedata s_ttracedata_imm")) {
    return false;
  }
  syntax.ignoreModifiers();
  return binding.bind(Unit::Wait, [](Wave &) {});
}

bool bindWaveState(Binding &binding) {
  Syntax &syntax = binding.syntax;
  const StringRef name = syntax.mnemonic;
  const unsigned immediate = syntax.immediate;
  if (name == "s_endpgm")
    return binding.bind(Unit::Control, [](Wave &wave) { wave.end(); });
  if (name == "s_trap")
    return binding.bind(Unit::Control, [immediate](Wave &) {
      constexpr unsigned debugTrap = 3; // Without a debugger, the handler returns.
      if (immediate != debugTrap)
        fail("trap");
    });
  if (name == "s_barrier")
    return binding.bind(Unit::Control, [](Wave &wave) {
      wave.signalBarrier();
      wave.waitAtBarrier();
    });
  if (name == "s_barrier_signal" && syntax.operand(0).value == UINT64_MAX)
    return binding.bind(Unit::Control, [](Wave &wave) { wave.signalBarrier(); });
  if (name == "s_barrier_wait" && immediate == UINT16_MAX)
    return binding.bind(Unit::Control, [](Wave &wave) { wave.waitAtBarrier(); });
  if (name == "s_sleep" || name == "s_sleep_var")
    return binding.bind(Unit::Control, [periods = ScalarSource(syntax.operand(0))](Wave &wave) {
      wave.machine.cycles += 64 * (periods(wave) & 127);
      wave.state = Wave::State::Yielded;
    });
  const std::string message = name == "s_sendmsg" ? syntax.take("sendmsg").value_or("") : "";
  if (message == "MSG_DEALLOC_VGPRS")
    return binding.bind(Unit::Control, [](Wave &) {});
  if (message == "MSG_INTERRUPT")
    return binding.bind(Unit::Control, [](Wave &wave) {
      if (!wave.machine.onInterrupt)
        fail("a wave sends an interrupt that the host does not expect");
      wave.pipeline.completeAll();
      wave.machine.onInterrupt();
    });
  return false;
}

bool bindClock(Binding &binding) {
  Syntax &syntax = binding.syntax;
  const StringRef name = syntax.mnemonic;
  const bool isRealTime =
      name == "s_memrealtime" ||
      (name.starts_with("s_sendmsg_rtn_") && syntax.take("sendmsg") == "MSG_RTN_GET_REALTIME");
  if (!isRealTime && name != "s_memtime")
    return false;
  return binding.bind(Unit::ScalarMemory, [isRealTime, result = syntax.operand(0)](Wave &wave) {
    ++wave.clockReads;
    writeScalar(wave, result, isRealTime ? wave.machine.realTime() : wave.machine.cycles);
    wave.waits.issue(Queue::ScalarMemory, result.registers());
  });
}

namespace hardware {
constexpr unsigned mode = 1;
constexpr unsigned cdnaId = 4;
constexpr unsigned memoryBases = 15;
constexpr unsigned dieId = 20;          ///< CDNA 3 and 4
constexpr unsigned flatScratchLow = 20; ///< RDNA 2
constexpr unsigned flatScratchHigh = 21;
constexpr unsigned rdnaId = 23;
constexpr unsigned cyclesLow = 29;
constexpr unsigned cyclesHigh = 30;
} // namespace hardware

uint32_t readHardwareRegister(const Wave &wave, unsigned id) {
  const Target &target = wave.machine.target;
  const uint32_t place = wave.block.id[0] + wave.block.id[1] + wave.block.id[2];
  if (id == hardware::mode)
    return wave.mode.bits;
  if (id == hardware::memoryBases)
    return sharedAperture >> 48 << 16 | privateAperture >> 48;
  // Waves spread over four SIMDs, and blocks over eight compute units or four processors.
  if (target.isCdna() && id == hardware::cdnaId)
    return wave.index / 4 | wave.index % 4 << 4 | place % 8 << 8;
  if (target.isCdna() && id == hardware::dieId)
    return 0;
  if (!target.isCdna() && id == hardware::rdnaId)
    return wave.index / 4 | wave.index % 4 << 8 | place % 4 << 10;
  if (target.is(Architecture::Rdna4) && (id == hardware::cyclesLow || id == hardware::cyclesHigh))
    return wave.machine.cycles >> (id == hardware::cyclesHigh ? 32 : 0);
  if (!target.isCdna() && id == hardware::cyclesLow)
    return wave.machine.cycles & 0xfffff;
  fail("unknown instruction: hardware register {} is not simulated", id);
}

uint32_t &writableHardwareRegister(Wave &wave, unsigned id) {
  if (id == hardware::mode)
    return wave.mode.bits;
  if (wave.machine.target.is(Architecture::Rdna2) &&
      (id == hardware::flatScratchLow || id == hardware::flatScratchHigh))
    return wave.flatScratch[id - hardware::flatScratchLow];
  fail("unknown instruction: writing hardware register {} is not simulated", id);
}

bool bindHardwareRegister(Binding &binding) {
  Syntax &syntax = binding.syntax;
  const StringRef name = syntax.mnemonic;
  HazardTraits &hazard = binding.instruction.hazard;
  if (name == "s_round_mode" || name == "s_denorm_mode") {
    const unsigned shift = name == "s_round_mode" ? 0 : 4;
    if (shift != 0)
      hazard.kind = Hazard::SetDenormalMode;
    return binding.bind(Unit::Salu, [shift, field = syntax.immediate & 15U](Wave &wave) {
      wave.mode.bits = (wave.mode.bits & ~(15U << shift)) | field << shift;
    });
  }
  if (!isOneOf(name, "s_getreg_b32 s_setreg_b32 s_setreg_imm32_b32"))
    return false;
  syntax.take("hwreg");
  const unsigned id = hazard.hardwareRegister = syntax.immediate & 63;
  const unsigned shift = syntax.immediate >> 6 & 31;
  const uint32_t mask = UINT32_MAX >> (31 - (syntax.immediate >> 11)) << shift;
  if (name == "s_getreg_b32") {
    hazard.kind = Hazard::GetRegister;
    return binding.bind(Unit::Salu, [=, result = syntax.operand(0)](Wave &wave) {
      wave.clockReads += id == hardware::cyclesLow || id == hardware::cyclesHigh ? 1 : 0;
      writeScalar(wave, result, (readHardwareRegister(wave, id) & mask) >> shift);
    });
  }
  hazard.kind = Hazard::SetRegister;
  return binding.bind(Unit::Salu, [=, value = ScalarSource(syntax.operand(0))](Wave &wave) {
    uint32_t &bits = writableHardwareRegister(wave, id);
    bits = (bits & ~mask) | (value(wave) << shift & mask);
  });
}

} // namespace

bool bindControl(Binding &binding) {
  return bindWait(binding) || bindHint(binding) || bindBranch(binding) || bindWaveState(binding) ||
         bindClock(binding) || bindHardwareRegister(binding);
}

} // namespace gfxsim
