"""Programs that a compiler gets wrong if it is careless about keeping accumulators in the layout
of another matrix unit, or about fusing neighbouring mma instructions or neighbouring warps.

They are PTX with the macros of matrix/accumulators.py. w, x, y, z are accumulators, a0..a3 and
b0..b3 are operands, all loaded beforehand; x.0 is the first register of x and x.-1 the last.

    mma D, A, B, C      C may be 0        store x           append to the output
    copy x, y / zero x                    double x / add x, y
    loop COUNT ... end                    fetch a0          load the operand for this iteration

%odd_lane, %odd_warp and %coin (random by lane) are predicates; %yes and %no are the same in the
whole grid but unknown when compiling; %trips differs between warps, and is 0 in one of them.
"""

from __future__ import annotations

FIRST, SECOND, THIRD = "mma x, a0, b0, x;", "mma x, a1, b1, x;", "mma x, a2, b2, x;"
STEP = "fetch a0; fetch b0; mma x, a0, b0, x;"
PAIR = "mma x, a0, b0, x; mma y, a0, b1, y;"


def _between(text: str) -> str:
    return f"{FIRST} {text} {SECOND} store x;"


def _in_pair(text: str) -> str:
    return f"mma x, a0, b0, x; {text} mma y, a0, b1, y; store x; store y;"


CHAINS = {
    "chain": f"{FIRST} {SECOND} {THIRD} mma x, a3, b3, x; store x;",
    "chain_of_new_registers": "mma y, a0, b0, x; mma z, a1, b1, y; store z; store y; store x;",
    "one_addend_two_results": f"{FIRST} mma y, a1, b1, x; mma z, a2, b2, x; store y; store z;",
    "zero_registers": f"zero x; {FIRST} {SECOND} store x;",
    "zero_addend": f"mma x, a0, b0, 0; {SECOND} store x;",
    "one_register_as_every_addend": f"mma x, a0, b0, y.first; {SECOND} store x; store y;",
    "repeated_instruction": f"{FIRST} {FIRST} {FIRST} store x;",
    "loop": f"loop %four; {STEP} end; store x;",
    "loop_from_zero": f"zero x; loop %four; {STEP} end; store x;",
    "loop_never_entered": f"loop %zero; {STEP} end; store x;",
    "loop_stores_every_step": f"loop %four; {STEP} store x; end;",
    "loop_rescales": f"loop %four; double x; {STEP} end; store x;",
    "nested_loops_reset": f"loop 2; zero x; loop %four; {STEP} end; add y, x; double y; end;"
    "store y;",
}

PARTIAL_ACCESS = {
    "one_register_read": _between("store x.1;"),
    "one_register_scaled": _between("double x.-1;"),
    "one_register_overwritten": _between("copy x.0, y.1;"),
    "one_register_zeroed": _between("zero x.1;"),
    "only_one_register_used": f"{FIRST} {SECOND} store x.-1;",
    "pair_overwritten": _between("copy x.0, y.0; copy x.1, y.1;"),
    "pair_overwritten_backwards": _between("copy x.1, y.0; copy x.0, y.1;"),
    "pair_overwritten_around_a_read": _between("copy x.0, y.0; store x.1; copy x.1, y.1;"),
    "pair_overwritten_from_itself": _between("copy x.0, y.0; add x.1, x.0;"),
    "pair_overwritten_around_an_mma": _between(f"copy x.0, y.0; {THIRD} copy x.1, y.1;"),
    "pair_overwritten_across_blocks": _between(
        "copy x.0, y.0; @%odd_warp bra on; copy x.1, y.1; on:"
    ),
    "register_overwritten_twice": _between("copy x.0, y.0; copy x.0, y.1;"),
    "overwritten_by_lane": _between("@%coin copy x, y;"),
    "overwritten_by_warp": _between("@%odd_warp copy x, y;"),
    "pair_overwritten_under_two_predicates": _between(
        "@%coin copy x.0, y.0; @%odd_lane copy x.1, y.1;"
    ),
    "scaled_by_row": _between("@%odd_row double x.0; @!%odd_row double x.-1;"),
    "scaled_by_lane": _between("@%coin double x;"),
    "elementwise_with_fresh_values": _between("add x, y;"),
    "elementwise_with_another_chain": _between("mma y, a2, b2, y; add x, y;"),
    "one_register_shuffled": _between("shfl.sync.bfly.b32 x.0, x.0, 5, 31, -1;"),
    "through_shared_memory": _between("spill x; unspill x;"),
}

RENAMING = {
    "registers_reversed": f"{FIRST} mma x, a1, b1, x.reversed; store x;",
    "result_reversed": f"{FIRST} mma x.reversed, a1, b1, x; {THIRD} store x;",
    "registers_of_two_chains": f"{PAIR} mma z, a1, b2, x.0+y; store z; store x; store y;",
    "swapped": f"{PAIR} copy z, x; copy x, y; copy y, z; {SECOND} store x; store y;",
    "swapped_in_loop": f"loop %trips; {STEP} copy z, x; copy x, y; copy y, z; end;"
    "store x; store y;",
    "reused_as_a": f"{PAIR} narrow a1, x, y; mma z, a1, b2, z; store z;",
    "reused_as_a_and_continued": f"{PAIR} narrow a2, x, y; {SECOND} mma y, a2, b2, y;"
    "store x; store y;",
    "reused_as_b": f"{PAIR} narrow b2, x, y; mma z, a1, b2, z; store z;",
    "operand_overwritten_in_chain": f"{FIRST} @%coin mov.b32 %a0_1, %a1_2; {FIRST} store x;",
}

CONTROL_FLOW = {
    "uniform_branches": f"{FIRST} @%yes bra.uni on; {SECOND} on: @%no bra.uni off; {THIRD} off:"
    "store x;",
    "mma_or_arithmetic_by_warp": f"{FIRST} @%odd_warp bra other; {SECOND} bra join;"
    f"other: double x; join: {THIRD} store x;",
    "different_mma_by_warp": f"@%odd_warp bra other; {FIRST} bra join; other: {SECOND} join:"
    "store x;",
    "divergent_branch_between": _between("@%coin bra on; double x.0; store x.1; on:"),
    "divergent_loop_between": _between("loop %lane_trips; add x.1, y.1; end;"),
    "only_even_warps": f"{FIRST} @%odd_warp bra on; {SECOND} on: {THIRD} store x;",
    "only_odd_warps": f"@!%odd_warp bra on; {FIRST} {SECOND} on: store x;",
    "predicated_mma": f"{FIRST} @%odd_warp {SECOND} @!%odd_warp {THIRD} store x;",
    "predicated_mma_into_other_registers": f"{FIRST} @%odd_warp mma y, a1, b1, x; store y;",
    "even_warps_exit": f"{FIRST} store x; @!%odd_warp exit; {SECOND} store x;",
    "odd_warps_exit": f"@%odd_warp exit; {FIRST} {SECOND} store x;",
    "trip_counts_differ": f"loop %trips; {STEP} end; {SECOND} store x;",
    "barrier_in_loop": f"loop %four; {STEP} bar.sync 0; end; store x;",
    "call": _between("invoke x, a2, b2;"),
    "call_by_odd_warps": _between("@!%odd_warp bra on; invoke x, a2, b2; on:"),
    "live_across_call": f"{FIRST} loop %trips; invoke y, a2, b2; end; {SECOND} store x; store y;",
}

NEIGHBOURS = {
    "shared_a": f"{PAIR} store x; store y;",
    "shared_b": "mma x, a0, b0, x; mma y, a1, b0, y; store x; store y;",
    "shared_a_and_b": "mma x, a0, b0, x; mma y, a0, b0, y; store x; store y;",
    "shared_a_three_tiles": f"{PAIR} mma z, a0, b2, z; store x; store y; store z;",
    "shared_a_dependent": "mma x, a0, b0, x; mma y, a0, b1, x; store x; store y;",
    "shared_a_one_accumulator": "mma x, a0, b0, x; mma x, a0, b1, x; store x;",
    "shared_a_changed_between": _in_pair("mov.b32 %a0_3, %a1_3;"),
    "shared_a_first_result_used_between": _in_pair("add y.0, x.1;"),
    "shared_a_first_result_is_second_b": _in_pair("narrow b1, x, x;"),
    "shared_a_second_predicated": _in_pair("@%odd_warp"),
    "shared_a_partners_change": f"{PAIR} mma y, a1, b2, y; mma z, a1, b3, z;"
    "mma z, a2, b0, z; mma x, a2, b1, x; store x; store y; store z;",
    "two_by_two_in_loop": f"loop %trips; fetch a0; fetch a1; fetch b0; fetch b1; {PAIR}"
    "mma z, a1, b1, z; mma w, a1, b0, w; end; store x; store y; store z; store w;",
    "three_accumulators_in_loop": f"loop %four; fetch a0; {PAIR} mma z, a0, b2, z; end;"
    "store x; store y; store z;",
    "one_of_a_pair_goes_on": f"{PAIR} loop %trips; {STEP} end; store y; store x;",
    "one_of_a_pair_overwritten": f"{PAIR} zero y; {PAIR} store x; store y;",
}

SCENARIOS = CHAINS | PARTIAL_ACCESS | RENAMING | CONTROL_FLOW | NEIGHBOURS
