"""Each kind of collective in each way that lanes come to execute it.

A context leaves the participating lanes of the warp in %r0 and runs STEP, which folds its result
into %o0. STEP takes its data from %r1, and its mask operand from %r0 unless the context says
otherwise.
"""

from __future__ import annotations

from generate.common.frame import Case, Shape, count, function

# %r4 becomes the nearest participant below this lane, or the highest one if there is none.
NEIGHBOUR = """mov.u32 %r4, %lanemask_lt; and.b32 %r4, %r4, %r0; setp.eq.u32 %p4, %r4, 0;
    selp.b32 %r4, %r0, %r4, %p4; bfind.u32 %r4, %r4; """
STEPS = {
    "shfl": NEIGHBOUR + "shfl.sync.idx.b32 %r5, %r1, %r4, 31, MASK;",
    "ballot": "setp.lt.s32 %p4, %r1, 0; vote.sync.ballot.b32 %r5, %p4, MASK;",
    # Only the highest participant can dissent, once for each of four bits of its data.
    "all_any": "bfind.u32 %r4, %r0; mov.u32 %r5, %laneid; setp.ne.u32 %p3, %r4, %r5; "
    + "mov.u32 %r5, 0; " + "".join(
        f"""and.b32 %r4, %r1, {256 << bit}; setp.ne.or.u32 %p4, %r4, 0, %p3; shl.b32 %r5, %r5, 2;
        vote.sync.all.pred %p5, %p4, MASK; @%p5 add.u32 %r5, %r5, 1;
        vote.sync.any.pred %p5, !%p4, MASK; @%p5 add.u32 %r5, %r5, 2; """ for bit in range(4)),
    "match": "shr.u32 %r4, %r1, 30; match.any.sync.b32 %r5, %r4, MASK;",
    "redux": "redux.sync.add.u32 %r5, %r1, MASK;",
    "bar.warp.sync": NEIGHBOUR + """mov.u32 %r6, %laneid; mov.u32 %r7, tile;
        mad.lo.u32 %r7, %t, 4, %r7; st.shared.u32 [%r7], %r1; bar.warp.sync MASK;
        sub.s32 %r4, %r4, %r6; mad.lo.s32 %r7, %r4, 4, %r7; ld.shared.u32 %r5, [%r7];
        bar.warp.sync MASK;""",
}  # fmt: skip
FOLD = " mad.lo.u32 %o0, %o0, 31, %r5; mad.lo.u32 %r1, %r1, 0x9e3779b1, %t; "
TILE = ".shared .align 4 .u32 tile[128];"

CHOSEN = "setp.lt.s32 %p0, %i1, 0; vote.sync.ballot.b32 %r0, %p0, -1; "
# name: (block, fragment, mask operand)
CONTEXTS: dict[str, tuple[Shape, str, str]] = {
    "one_warp": (32, "STEP", "-1"),
    "partial_warp": (45, "STEP", "%r0"),
    "partial_warp_full_mask": ((5, 7, 2), "STEP", "-1"),
    "odd_warp_only": (96, "setp.ne.u32 %p0, %warp, 1; @%p0 bra done; STEP done:", "-1"),
    "branch_by_warp": ((16, 6), """setp.eq.u32 %p0, %warp, 1; @%p0 bra other; STEP bra done;
        other: not.b32 %r1, %r1; STEP STEP done:""", "-1"),
    "trip_count_by_warp": (96, """mad.lo.u32 %r2, %warp, 3, 1; and.b32 %r2, %r2, 5;
        again: STEP sub.u32 %r2, %r2, 1; setp.ne.u32 %p0, %r2, 0; @%p0 bra again; STEP""", "-1"),
    "constant_mask": (64, """mov.u32 %r0, 0x80ff0f06; shr.u32 %r2, %r0, %lane; and.b32 %r2, %r2, 1;
        setp.eq.u32 %p0, %r2, 0; @%p0 bra done; STEP done:""", "0x80ff0f06"),
    "tiles_of_8": (64, "and.b32 %r2, %lane, 24; shl.b32 %r0, 0xff, %r2; STEP", "%r0"),
    "two_groups_at_once": (64, CHOSEN + "@!%p0 not.b32 %r0, %r0; STEP", "%r0"),
    "two_groups_in_branches": (64, CHOSEN + """@%p0 bra other; not.b32 %r0, %r0; STEP bra done;
        other: not.b32 %r1, %r1; STEP done:""", "%r0"),
    "shrinking_group": (64, """and.b32 %r2, %i1, 3;
        again: STEP sub.s32 %r2, %r2, 1; setp.ge.s32 %p0, %r2, 0;
        vote.sync.ballot.b32 %r0, %p0, %r0; @%p0 bra again;""", "%r0"),
    "exited_lanes_full_mask": (64, CHOSEN + "@!%p0 exit; STEP", "-1"),
}  # fmt: skip
HARDEST = """partial_warp_full_mask trip_count_by_warp two_groups_at_once shrinking_group
    exited_lanes_full_mask""".split()


def _start(threads: int) -> str:
    """%r0 becomes the lanes that this warp has."""
    last, partial = divmod(threads, 32)
    lanes = f"setp.eq.u32 %p0, %warp, {last}; selp.b32 %r0, {(1 << partial) - 1}, -1, %p0; "
    return "mov.u32 %r1, %i0; " + (lanes if partial else "mov.u32 %r0, -1; ")


def _in_function(name: str, step: str) -> Case:
    callee = function(
        ".func (.reg .b32 %y) K_f(.reg .b32 %mask, .reg .b32 %x, .reg .b32 %t)",
        f"mov.u32 %r0, %mask; mov.u32 %r1, %x; {step.replace('MASK', '%r0')} mov.u32 %y, %r5; ret;",
    )
    body = CHOSEN + "@!%p0 bra done; call (%o0), K_f, (%r0, %i0, %t); done:"
    return Case(f"{name}.in_function", body, [TILE, callee])


def cases() -> list[Case]:
    made = []
    for name, step in STEPS.items():
        thorough = name in ("shfl", "ballot")
        for context in CONTEXTS if thorough else HARDEST:
            block, fragment, mask = CONTEXTS[context]
            body = fragment.replace("STEP", step.replace("MASK", mask) + FOLD)
            made.append(Case(f"{name}.{context}", _start(count(block)) + body, [TILE], block))
        if thorough:
            made.append(_in_function(name, step))
    return made
