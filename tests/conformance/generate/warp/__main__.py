"""The family warp: shfl, vote, activemask, match, redux, elect and bar.warp.sync."""

from __future__ import annotations

from collections.abc import Iterable

from generate.common.frame import Case, Module, main, table
from generate.warp import contexts

MODES = ("up", "down", "bfly", "idx")
VALUE = "and.b32 %r0, %i0, 0xff00; or.b32 %r0, %r0, %t; "  # names the thread that it came from


def _control(mode: str, width: int) -> int:
    """The c operand that CUDA's shuffles use for a segment width."""
    return (32 - width) << 8 | (0 if mode == "up" else 31)


def _shuffles(mode: str, operands: Iterable[tuple[int | str, int | str]], words: int = 1) -> str:
    """Folds the predicates into %o0 and the values into `words` further results."""
    text = VALUE
    for n, (b, c) in enumerate(operands):
        into = f"%o{1 + n % words}"
        text += f"shfl.sync.{mode}.b32 %r1|%p0, %r0, {b}, {c}, -1; selp.u32 %r2, 1, 0, %p0; "
        text += f"mad.lo.u32 %o0, %o0, 2, %r2; mad.lo.u32 {into}, {into}, 65537, %r1; "
    return text


def _shuffle_forms(mode: str) -> dict[str, str]:
    whole = _control(mode, 32)
    forms = {
        f"width{width}": _shuffles(mode, ((b, _control(mode, width)) for b in (1, 2, 5, 16)), 2)
        for width in (1, 2, 4, 8, 16, 32)
    }
    every = "".join(
        f"shfl.sync.{mode}.b32 %r1, %r0, {b}, {whole}, -1; "
        f"mad.lo.u32 %o{b // 16}, %o{b // 16}, 31, %r1; "
        for b in range(32)
    )
    by_warp = f"""mad.lo.u32 %r3, %warp, 6, 3; shl.b32 %r4, 0x1c00, %warp; and.b32 %r4, %r4, 0x1f00;
        or.b32 %r4, %r4, {whole}; """
    return forms | {
        "every_immediate": VALUE + every,
        "clamp": _shuffles(mode, ((3, c) for c in (0, 7, 20, 0x1003, 0x1805, 0x051F, 0x0A00)), 3),
        "b_above_31": _shuffles(mode, ((b, whole) for b in (32, 35, 97, -1)), 2),
        "b_by_lane": _shuffles(mode, [("%i1", whole), ("%i2", _control(mode, 8))], 2),
        "b_and_c_by_warp": by_warp + _shuffles(mode, [("%r3", whole), (3, "%r4")], 2),
        "b_and_c_by_lane": _shuffles(mode, [("%i1", "%i2"), ("%i2", "%i3")], 2),
        "in_place": f"mov.u32 %o0, %i0; shfl.sync.{mode}.b32 %o0, %o0, %o0, {whole}, -1;",
    }


def _patterns(mode: str) -> dict[str, str]:
    """Every constant distance within every width, and clamps and segments that CUDA never uses."""
    forms = {
        f"width{width}": _shuffles(mode, ((b, _control(mode, width)) for b in range(width + 1)), 2)
        for width in (2, 4, 8, 16)
    }
    odd = [(b, c) for c in (0x000F, 0x0010, 0x011F, 0x0800, 0x0F1F, 0x1007) for b in (1, 4, 8, 19)]
    return forms | {"odd_segments": _shuffles(mode, odd, 3)}


def _steps(step: str, distances: Iterable[int]) -> str:
    return " ".join(step.format(n) for n in distances)


RISING, FALLING = (1, 2, 4, 8, 16), (16, 8, 4, 2, 1)
SHUFFLE_IDIOMS = {
    "reduce.down": "mov.u32 %o0, %i0; "
    + _steps("shfl.sync.down.b32 %r0, %o0, {}, 31, -1; add.u32 %o0, %o0, %r0;", FALLING),
    "reduce.bfly.f32": "cvt.rn.f32.s32 %f0, %i0; "
    + _steps("shfl.sync.bfly.b32 %f1, %f0, {}, 31, -1; add.rn.f32 %f0, %f0, %f1;", FALLING)
    + " mov.b32 %o0, %f0;",
    "reduce.bfly.u64": "mov.b64 %d0, {%i0, %i1}; "
    + _steps("""mov.b64 {{%r0, %r1}}, %d0; shfl.sync.bfly.b32 %r0, %r0, {0}, 31, -1;
        shfl.sync.bfly.b32 %r1, %r1, {0}, 31, -1; mov.b64 %d1, {{%r0, %r1}};
        add.u64 %d0, %d0, %d1;""", RISING)
    + " mov.b64 {%o0, %o1}, %d0;",
    "reduce.loop": """mov.u32 %o0, %i0; mov.u32 %r1, 16;
        again: shfl.sync.bfly.b32 %r0, %o0, %r1, 31, -1; max.s32 %o0, %o0, %r0; shr.u32 %r1, %r1, 1;
        setp.ne.u32 %p0, %r1, 0; @%p0 bra again;""",
    "scan.up": "mov.u32 %o0, %i0; "
    + _steps("shfl.sync.up.b32 %r0|%p0, %o0, {}, 0, -1; @%p0 add.u32 %o0, %o0, %r0;", RISING),
    "rotate": "add.u32 %r0, %lane, 31; shfl.sync.idx.b32 %o0, %i0, %r0, 31, -1;",
    "warp_index_broadcast": """shfl.sync.idx.b32 %r0, %warp, 0, 31, -1;
        mad.wide.u32 %d0, %r0, 4, %in; ld.global.u32 %o0, [%d0];""",
    "broadcast_decides_loop": """shfl.sync.idx.b32 %r0, %t, 2, 31, -1; again: add.u32 %o0, %o0, %i0;
        sub.s32 %r0, %r0, 15; setp.gt.s32 %p0, %r0, 0; @%p0 bra.uni again;""",
    "immediate_source": "shfl.sync.down.b32 %o0|%p0, 77, 9, 31, -1; selp.u32 %o1, 1, 2, %p0;",
    "used_only_in_branch": """shfl.sync.bfly.b32 %r0, %i0, 1, 31, -1; setp.lt.s32 %p0, %i1, 0;
        @%p0 bra done; mul.lo.u32 %o0, %r0, 3; done:""",
    "source_set_in_branch": """mov.u32 %r0, 5; setp.lt.s32 %p0, %i1, 0; @%p0 bra join;
        ld.global.u32 %r0, [%own+8]; join: shfl.sync.bfly.b32 %o0, %r0, 17, 31, -1;""",
}  # fmt: skip

SWAP = "shfl.sync.bfly.b32 %r0, %o0, 1, 31, -1; mad.lo.u32 %o0, %o0, 31, %r0;"
TRIP = "mad.lo.u32 %o0, %o0, 3, %i0; sub.s32 %r2, %r2, 1;"
NEXT_ROUND = "add.u32 %r5, %r5, 1; setp.lt.u32 %p1, %r5, 3; @%p1 bra outer;"
# Shapes of control flow in which an optimiser may lose the place where lanes come together again.
RECONVERGENCE = {
    "outer_header_is_empty": f"""mov.u32 %r5, 0; mov.u32 %r3, %i1; outer: mov.u32 %r2, %r3;
        inner: {TRIP} and.b32 %r4, %r2, 3; setp.ne.u32 %p0, %r4, 0; @%p0 bra inner;
        {SWAP} mov.u32 %r3, %r0; {NEXT_ROUND}""",
    "loops_share_header": f"""mov.u32 %r5, 0; mov.u32 %r2, %i1; outer: {TRIP} and.b32 %r4, %r2, 3;
        setp.ne.u32 %p0, %r4, 0; @%p0 bra outer; {SWAP} mov.u32 %r2, %r0; {NEXT_ROUND}""",
    "same_test_twice": f"""setp.lt.s32 %p0, %i1, 0; @%p0 bra join; ld.global.u32 %o0, [%own];
        join: {SWAP} @%p0 bra done; ld.global.u32 %o1, [%own+12]; done:""",
    "short_circuit": """setp.lt.s32 %p0, %i0, 0; setp.lt.s32 %p1, %i1, 0; or.pred %p2, %p0, %p1;
        vote.sync.ballot.b32 %r3, %p2, -1; @%p0 bra either; mul.lo.u32 %o1, %i2, 3; @!%p1 bra done;
        either: redux.sync.add.u32 %o0, %i2, %r3; done:""",
    "flag_decides_after_loop": f"""and.b32 %r2, %i1, 7; mov.u32 %r3, 0; again: {TRIP}
        setp.lt.s32 %p0, %o0, -99999; @%p0 bra found; setp.gt.s32 %p0, %r2, 0; @%p0 bra again;
        bra join; found: mov.u32 %r3, 1; join: {SWAP} setp.eq.u32 %p0, %r3, 0; @%p0 bra done;
        ld.global.u32 %o1, [%own+8]; done:""",
    **{
        f"reduce.{name}": "mov.u32 %o0, %i0; "
        + _steps("shfl.sync.bfly.b32 %r0, %o0, {}, 31, -1; add.u32 %o0, %r0, %o0;", distances)
        for name, distances in (("rising", RISING), ("falling", FALLING), ("some", (2, 4, 8, 4)))
    },
}

# %p0 is false in warp 0, true in warp 1, mixed in warp 2, and true only in the last lane of warp 3.
BALLOT = """setp.lt.s32 %p0, %i0, 0; setp.eq.and.u32 %p0, %warp, 2, %p0;
    setp.eq.or.u32 %p0, %warp, 1, %p0; setp.eq.or.u32 %p0, %t, 127, %p0; """
# %r0 is one value in warp 0, another in warp 1, one of four in warp 2, and random in warp 3.
KEYS = """and.b32 %r0, %i0, 0x80000001; setp.lt.u32 %p0, %warp, 2; @%p0 mov.u32 %r0, %warp;
    setp.eq.u32 %p0, %warp, 3; @%p0 mov.u32 %r0, %i0; """
WIDE_KEYS = KEYS + "mov.b64 %d0, {%warp, %r0}; "
TRUTH = "selp.u32 %o0, 1, 2, %p1;"


def _votes() -> dict[str, str]:
    votes = {
        f"vote.{mode}": f"""{BALLOT} vote.sync.{mode}.pred %p1, %p0, -1; {TRUTH}
            vote.sync.{mode}.pred %p1, !%p0, -1; selp.u32 %o1, 1, 2, %p1;"""
        for mode in ("all", "any", "uni")
    }
    return votes | {
        "vote.ballot": BALLOT + "vote.sync.ballot.b32 %o0, %p0, -1;",
        "vote.ballot.negated": BALLOT + "vote.sync.ballot.b32 %o0, !%p0, -1;",
        "vote.ballot.constant": "mov.pred %p0, 1; vote.sync.ballot.b32 %o0, %p0, -1;",
        "vote.ballot.ranks_lanes": """setp.lt.s32 %p0, %i0, 0; vote.sync.ballot.b32 %r0, %p0, -1;
            mov.u32 %r1, %lanemask_lt; and.b32 %r0, %r0, %r1; popc.b32 %o0, %r0;""",
        "vote.ballot.walks_set_bits": """setp.lt.u32 %p0, %i0, 0x40000000;
            vote.sync.ballot.b32 %r0, %p0, -1;
            again: setp.eq.u32 %p0, %r0, 0; @%p0 bra done; bfind.u32 %r1, %r0;
            shfl.sync.idx.b32 %r2, %i1, %r1, 31, -1; mad.lo.u32 %o0, %o0, 31, %r2;
            bfi.b32 %r0, 0, %r0, %r1, 1; bra again; done:""",
        "vote.any.ends_loop": """shr.u32 %r0, %i0, %warp; shr.u32 %r0, %r0, 20;
            again: add.u32 %o0, %o0, 1; shr.u32 %r0, %r0, 1; setp.ne.u32 %p0, %r0, 0;
            vote.sync.any.pred %p0, %p0, -1; @%p0 bra again;""",
        "match.any.b32": KEYS + "match.any.sync.b32 %o0, %r0, -1;",
        "match.any.b64": WIDE_KEYS + "match.any.sync.b64 %o0, %d0, -1;",
        "match.all.b32": KEYS + "match.all.sync.b32 %o0, %r0, -1;",
        "match.all.b32.predicate": f"{KEYS} match.all.sync.b32 %o1|%p1, %r0, -1; {TRUTH}",
        "match.all.b64.predicate": f"{WIDE_KEYS} match.all.sync.b64 %o1|%p1, %d0, -1; {TRUTH}",
        "match.any.aggregates_atomics": """.shared .align 4 .u32 bins[8]; and.b32 %r0, %i0, 28;
            mov.u32 %r1, bins; add.u32 %r1, %r1, %r0; st.shared.u32 [%r1], 0; bar.sync 0;
            match.any.sync.b32 %r2, %r0, -1; bfind.u32 %r3, %r2; setp.eq.u32 %p0, %r3, %lane;
            popc.b32 %r2, %r2; @%p0 red.shared.add.u32 [%r1], %r2; bar.sync 0;
            ld.shared.u32 %o0, [%r1];""",
    }


def _activemask() -> list[Case]:
    """Only where the hardware's answer is what programs count on."""
    read = "activemask.b32 %o0;"
    fragments = {
        "in_branch": f"setp.lt.s32 %p0, %i0, 0; @%p0 bra done; {read} done:",
        "on_both_sides": f"""setp.lt.s32 %p0, %i0, 0; @%p0 bra other; {read} bra done;
            other: activemask.b32 %o1; done:""",
        "predicated": f"setp.lt.s32 %p0, %i0, 0; @%p0 {read}",
        "after_exit": f"setp.lt.s32 %p0, %i0, 0; @%p0 exit; {read}",
        "after_loop_and_sync": f"""and.b32 %r0, %i0, 7; again: mad.lo.u32 %o1, %o1, 3, %r0;
            sub.s32 %r0, %r0, 1; setp.gt.s32 %p0, %r0, 0; @%p0 bra again; bar.warp.sync -1;
            {read}""",
    }
    blocks = [Case(f"activemask.block{n}", read, block=n) for n in (1, 33, 80)]
    return blocks + table(fragments, "activemask.")


def _redux() -> list[Case]:
    one_bit = "shl.b32 %r0, 1, %r1; "
    operands = {"and": one_bit + "not.b32 %r0, %r0; ", "or": one_bit}
    forms = "add.u32 add.s32 min.u32 min.s32 max.u32 max.s32 and.b32 or.b32 xor.b32".split()
    cases = []
    for form in forms:
        operand = operands.get(form.split(".")[0], "mad.lo.u32 %r0, %i0, 0x9e3779b1, %i1; ")
        body = f"""and.b32 %r1, %i0, 31; {operand} redux.sync.{form} %o0, %r0, -1;
            setp.ge.u32 %p0, %lane, 21; @%p0 bra done; redux.sync.{form} %o1, %r0, 0x1fffff;
            done:"""
        cases.append(Case(f"redux.{form}", body, block=96))
    return cases


# Which lane wins is the hardware's choice, so these check only that the lanes agree on one member.
ELECT = """elect.sync %r1|%p1, {0}; vote.sync.ballot.b32 %r2, %p1, {0}; popc.b32 %o0, %r2;
    shr.u32 %o1, %r2, %r1; shr.u32 %r3, {0}, %r1; and.b32 %o2, %r3, 1;"""
ELECTIONS = {
    "whole_warp": ELECT.format("0xffffffff"),
    "some_lanes": f"""setp.lt.s32 %p0, %i0, 0; vote.sync.ballot.b32 %r0, %p0, -1; @!%p0 bra done;
        {ELECT.format("%r0")} done:""",
    "one_in_each_warp": """.shared .u32 leaders; st.shared.u32 [leaders], 0; bar.sync 0;
        elect.sync _|%p0, -1; shl.b32 %r0, 1, %warp; @%p0 red.shared.add.u32 [leaders], %r0;
        bar.sync 0; ld.shared.u32 %o0, [leaders];""",
    "same_lane_twice": """elect.sync %r0|%p0, -1; bar.sync 0; elect.sync %r1|%p1, -1;
        setp.eq.u32 %p2, %r0, %r1; selp.u32 %o0, 1, 2, %p2;""",
}

# Before sm_70 these had no mask, and the lanes of a warp ran in step.
LEGACY = {
    **{f"shfl.{m}": f"shfl.{m}.b32 %o0|%p0, %i0, 3, {_control(m, 16)};" for m in MODES},
    **{f"vote.{m}": f"{BALLOT} vote.{m}.pred %p1, %p0; {TRUTH}" for m in ("all", "any", "uni")},
    "vote.ballot": BALLOT + "vote.ballot.b32 %o0, %p0;",
    "vote.ballot.in_branch": """setp.lt.s32 %p0, %i0, 0; @%p0 bra done; setp.lt.s32 %p1, %i1, 0;
        vote.ballot.b32 %o0, %p1; done:""",
    "volatile_reduction": """.shared .align 4 .u32 tile[144]; mov.u32 %r0, tile;
        mad.lo.u32 %r0, %t, 4, %r0; mov.u32 %r1, %i0; st.volatile.shared.u32 [%r0], %r1; """
    + _steps("""ld.volatile.shared.u32 %r2, [%r0+4*{}]; add.u32 %r1, %r1, %r2;
        st.volatile.shared.u32 [%r0], %r1;""", FALLING)
    + " setp.eq.u32 %p0, %lane, 0; selp.u32 %o0, %r1, 0, %p0;",
}  # fmt: skip


def modules(_seed: int) -> list[Module]:
    shuffles = [case for m in MODES for case in table(_shuffle_forms(m), f"shfl.{m}.")]
    return [
        Module("shfl", shuffles + table(SHUFFLE_IDIOMS, block=96), "sm_50", "6.0"),
        Module("patterns", [c for m in MODES for c in table(_patterns(m), f"shfl.{m}.")]),
        Module("reconvergence", table(RECONVERGENCE, block=96), "sm_80"),
        Module("vote", table(_votes(), block=128) + _activemask()),
        Module("redux", _redux(), "sm_80"),
        Module("elect", table(ELECTIONS, "elect.", block=96), "sm_90", "8.0"),
        Module("legacy", table(LEGACY, block=128), "sm_50", "5.0"),
        Module("contexts", contexts.cases(), "sm_80"),
    ]


if __name__ == "__main__":
    main("warp", modules)
