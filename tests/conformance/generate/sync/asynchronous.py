"""cp.async and mbarrier."""

from __future__ import annotations

from generate.common.frame import Module, table
from generate.sync.parts import (
    FOLD,
    TILE,
    await_phase,
    mbarrier_pipeline,
    mbarriers,
    put,
    roles,
    rounds,
    spin,
    take,
)

# %r0 is this thread's 16 bytes of the tile, filled with a pattern, and %d0 its input.
SLOT = """mov.u32 %r0, tile; mad.lo.u32 %r0, %t, 16, %r0; mov.u32 %r1, 0x11223344;
    st.shared.v4.u32 [%r0], {%r1, %r1, %r1, %r1}; mad.wide.u32 %d0, %t, 16, %in; bar.sync 0; """
READ = "ld.shared.v4.u32 {%o0, %o1, %o2, %o3}, [%r0];"
READ_OTHER = "bar.sync 0; mov.u32 %r0, tile; xor.b32 %r1, %t, 45; mad.lo.u32 %r0, %r1, 16, %r0; "
READ_OTHER += READ


def _copy(setup: str, qualifiers: str, operands: str) -> str:
    copy = f"cp.async.{qualifiers} [%r0], [%d0], {operands};"
    return f"{SLOT} {setup} {copy} cp.async.wait_all; {READ_OTHER}"


def _word(n: int) -> str:
    return f"cp.async.ca.shared.global [%r0+{4 * n}], [%d0+{12 - 4 * n}], 4; "


COMMIT = "cp.async.commit_group; "
CA, CG = "ca.shared.global", "cg.shared.global"
HALF = "setp.lt.s32 %p0, %i0, 0; "
COPIES = {
    **{f"ca.{size}": _copy("", CA, str(size)) for size in (4, 8, 16)},
    "cg.16": _copy("", CG, "16"),
    **{f"ca.{n}.src_size": _copy(f"rem.u32 %r2, %t, {n + 1};", CA, f"{n}, %r2") for n in (4, 8)},
    "cg.16.src_size": _copy("rem.u32 %r2, %t, 17;", CG, "16, %r2"),
    "cg.16.src_size.immediate": _copy("", CG, "16, 6"),
    "cg.16.src_size.zero_with_null": _copy(
        HALF + "selp.u32 %r2, 16, 0, %p0; selp.b64 %d0, %d0, 0, %p0;", CG, "16, %r2"
    ),
    "ca.8.ignore_src": _copy(HALF, CA, "8, %p0"),
    "cg.16.L2::128B": _copy("", "cg.shared::cta.global.L2::128B", "16"),
    "cg.16.cache_hint": _copy(
        "createpolicy.fractional.L2::evict_first.b64 %d1;", f"{CG}.L2::cache_hint", "16, 12, %d1"
    ),
    "predicated": f"{SLOT} {HALF} @%p0 {_word(1)} cp.async.wait_all; {READ}",
    "wait_group.in_order": SLOT
    + "".join(_word(n) + COMMIT for n in range(4))
    + "".join(f"cp.async.wait_group {3 - n}; ld.shared.u32 %o{n}, [%r0+{4 * n}]; "
              for n in range(4)),
    "wait_group.empty_groups": f"""{SLOT} {_word(0)} {_word(2)} {COMMIT * 3}
        cp.async.wait_group 2; {READ}""",
    "address_registers_reused": f"""{SLOT} {_word(0)} add.u32 %r0, %r0, 8; sub.u64 %d0, %d0, 8;
        {_word(0)} sub.u32 %r0, %r0, 8; {COMMIT} cp.async.wait_group 0; {READ}""",
    "double_buffered": f"{SLOT} mad.wide.u32 %d0, %t, 4, %in; "
    + f"cp.async.{CA} [%r0], [%d0], 4; {COMMIT}"
    + rounds(3, f"""add.u64 %d0, %d0, 256; and.b32 %r2, %r5, 1; xor.b32 %r3, %r2, 1;
        mad.lo.u32 %r3, %r3, 4, %r0; cp.async.{CA} [%r3], [%d0], 4; {COMMIT} cp.async.wait_group 1;
        bar.sync 0; xor.b32 %r3, %t, 33; mad.lo.u32 %r3, %r3, 4, %r2; {take("%r3")} bar.sync 0;""")
    + "cp.async.wait_all;",
}  # fmt: skip

MIRROR = "sub.u32 %r1, 95, %t; " + take("%r1")
ARRIVE = "mbarrier.arrive.shared.b64 %d1, [gate]; "
AWAIT = spin("wait", "mbarrier.test_wait.shared.b64 %p7, [gate], %d1;")


def _note(test: str) -> str:
    """Folds the answer of one test into the result."""
    return f"mbarrier.{test}; selp.u32 %r7, 1, 2, %p1; {FOLD}"


def _parities() -> str:
    return "".join(_note(f"test_wait.parity.shared.b64 %p1, [gate], {p}") for p in (0, 1))


# One thread alone: every answer is determined.
STATES = {
    "phases": mbarriers(gate=2) + _parities() + (ARRIVE + _parities()) * 5,
    "token": mbarriers(gate=2) + ARRIVE + _note("test_wait.shared.b64 %p1, [gate], %d1")
    + "mbarrier.arrive.shared.b64 _, [gate]; " + _note("test_wait.shared.b64 %p1, [gate], %d1"),
    "pending_count": mbarriers(gate=9) + "".join(
        f"mbarrier.arrive.noComplete.shared.b64 %d1, [gate], {n + 2}; "
        f"mbarrier.pending_count.b64 %o{n}, %d1; " for n in range(2)),
    "largest_count": mbarriers(gate=(1 << 20) - 1)
    + f"mbarrier.arrive.shared.b64 _, [gate], {(1 << 20) - 2}; {_parities()} {ARRIVE}"
    + _parities(),
    "arrive_drop": mbarriers(gate=3) + "mbarrier.arrive_drop.shared.b64 _, [gate]; "
    + (ARRIVE + _parities()) * 4,
    "inval_and_reuse": mbarriers(gate=1) + f"""{ARRIVE} {_parities()}
        mbarrier.inval.shared.b64 [gate]; mbarrier.init.shared.b64 [gate], 2; {ARRIVE}
        {_parities()}""",
    "transactions": mbarriers(gate=1) + f"""mbarrier.arrive.expect_tx.shared.b64 _, [gate], 48;
        {_parities()} mbarrier.expect_tx.relaxed.cta.shared.b64 [gate], 16;
        mbarrier.complete_tx.relaxed.cta.shared.b64 [gate], 48; {_parities()}
        mbarrier.complete_tx.relaxed.cta.shared.b64 [gate], 16; {_parities()}""",
}  # fmt: skip
FETCH = "mov.u32 %r0, tile; mad.lo.u32 %r0, %t, 4, %r0; mad.wide.u32 %d0, %t, 8, %in; "
FETCH += f"cp.async.{CA} [%r0], [%d0], 4; "
# The block has 96 threads.
MEETINGS = {
    "test_wait": mbarriers(gate=96) + put("%i0") + ARRIVE + AWAIT + MIRROR,
    "try_wait": mbarriers(gate=96) + put("%i0") + ARRIVE
    + spin("wait", "mbarrier.try_wait.shared::cta.b64 %p7, [gate], %d1;") + MIRROR,
    "try_wait.time_limit": mbarriers(gate=96) + put("%i0")
    + "mbarrier.arrive.release.cta.shared::cta.b64 _, [gate]; "
    + spin("wait", "mbarrier.try_wait.parity.acquire.cta.shared::cta.b64 %p7, [gate], 0, 1000;")
    + MIRROR,
    "generic_address": mbarriers(gate=96) + put("%i0")
    + "cvta.shared.u64 %d0, gate; mbarrier.arrive.b64 %d1, [%d0]; "
    + spin("wait", "mbarrier.test_wait.b64 %p7, [%d0], %d1;") + MIRROR,
    "parity_in_loop": mbarriers(gate=96) + rounds(3, f"""add.u32 %r1, %o0, %i0; {put("%r1")}
        {ARRIVE} {await_phase("written", "gate", "0")} {MIRROR} {ARRIVE}
        {await_phase("read", "gate", "1")}"""),
    "one_arrival_for_a_warp": mbarriers(gate=96) + put("%i0") + """bar.warp.sync -1;
        setp.eq.u32 %p0, %lane, 0; @%p0 mbarrier.arrive.shared.b64 _, [gate], 32;"""
    + await_phase("wait", "gate", "0") + MIRROR,
    "cp.async.arrive": mbarriers(gate=96) + FETCH + "cp.async.mbarrier.arrive.shared.b64 [gate]; "
    + ARRIVE + AWAIT + MIRROR,
    "cp.async.arrive.noinc": mbarriers(gate=96) + FETCH
    + "cp.async.mbarrier.arrive.noinc.shared.b64 [gate]; " + await_phase("wait", "gate", "0")
    + MIRROR,
}  # fmt: skip
HANDOVERS = {
    "pipeline": mbarrier_pipeline(64),
    "producer_exits": mbarriers(gate=64)
    + roles(64, await_phase("wait", "gate", "0") + take("%r0"), put("%i0", "%r0") + ARRIVE),
}


def modules() -> list[Module]:
    barriers = table(STATES, block=1) + table(MEETINGS, module=[TILE], block=96)
    barriers += table(HANDOVERS, module=[TILE], block=128)
    return [
        Module("cp_async", table(COPIES, "cp.async.", module=[TILE]), "sm_80", "7.8"),
        Module("mbarrier", barriers, "sm_90", "8.0"),
    ]
