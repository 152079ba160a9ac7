"""Random kernels whose results a model gives, from nine generators. A seed names one kernel."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

from corpus.suite import Builder, Launch, Outcome, Suite, scalar, source, updated
from generate.random_kernels import (
    banks,
    bulk_copies,
    calls,
    collectives,
    control,
    copies,
    counters,
    lookups,
    matrices,
    pointers,
    prologue,
    scalars,
    searches,
    tables,
    values,
    waiting,
)
from generate.random_kernels.statement import (
    ALL_LANES,
    WARP_SIZE,
    WORD,
    Drawer,
    Level,
    Memory,
    Shape,
    Site,
    Statement,
    Text,
)

FLOW: dict[Drawer, float] = {
    values.draw_integer: 4,
    values.draw_observation: 1.5,
    values.draw_crowd: 1,
    control.draw_if: 2,
    control.draw_guarded: 1,
    control.draw_loop: 1,
    control.draw_graph: 0.5,
    searches.draw_search: 0.4,
    control.draw_exit: 0.2,
    control.draw_trap: 0.3,
    calls.draw_call: 0.3,
    counters.draw_counter: 0.3,
    pointers.draw_guarded_moves: 0.2,
    calls.draw_allocation: 0.1,
}
# How often each generator draws each kind of statement.
GENERATORS: dict[str, dict[Drawer, float]] = {
    "control": FLOW
    | {
        partial(values.draw_chain, kinds=["b32"]): 2,
        partial(values.draw_chain, kinds=["b64"]): 1,
        values.draw_masked_number: 0.5,
        control.draw_select_and_branch: 1.5,
        control.draw_graph: 1.5,
        searches.draw_search: 1.5,
        control.draw_trap: 1,
        calls.draw_call: 0.8,
        waiting.draw_exchange: 0.3,
    },
    "predicates": FLOW
    | {
        values.draw_predicate: 6,
        control.draw_early_comparison: 4,
        control.draw_loop: 3,
        values.draw_integer: 1,
        values.draw_observation: 0.3,
    },
    "matrix": FLOW
    | {
        matrices.draw_mma: 8,
        matrices.draw_wgmma: 8,
        matrices.draw_sums: 1.5,
        values.draw_integer: 2,
        waiting.draw_exchange: 0.3,
        collectives.draw_collective: 0.3,
        waiting.draw_lock: 0.05,
    },
    "waiting": FLOW
    | {
        collectives.draw_collective: 4,
        waiting.draw_exchange: 3,
        waiting.draw_hand_over: 1,
        waiting.draw_lock: 1,
        counters.draw_counter: 1,
        waiting.draw_float_sum: 0.3,
    },
    "data": FLOW
    | {
        pointers.draw_pointer: 6,
        pointers.draw_piece: 4,
        pointers.draw_guarded_moves: 1.5,
        partial(calls.draw_allocation, in_callees=True): 0.6,
        values.draw_float: 3,
        partial(values.draw_chain, kinds=["f32"]): 3,
        partial(values.draw_chain, kinds=values.FLOAT_KINDS): 1.5,
        values.draw_integer: 1,
        calls.draw_call: 1.5,
    },
    "copies": FLOW
    | {
        copies.draw_step: 4,
        copies.draw_pipeline: 5,
        bulk_copies.draw_bulk_copies: 2,
        matrices.draw_mma: 1,
        pointers.draw_piece: 1,
        values.draw_integer: 1.5,
        waiting.draw_exchange: 0.3,
    },
    "registers": FLOW
    | {
        banks.draw_stirs: 10,
        control.draw_if: 4,
        control.draw_loop: 3,
        matrices.draw_mma: 0.5,
        collectives.draw_collective: 0.5,
        values.draw_integer: 1,
    },
    "tables": FLOW
    | {
        tables.draw_store: 6,
        tables.draw_load: 6,
        tables.draw_checked: 4,
        tables.draw_fill: 3,
        lookups.draw_lookup: 4,
        control.draw_if: 3,
        control.draw_loop: 2,
        collectives.draw_collective: 0.3,
        values.draw_integer: 2,
    },
    "scalars": FLOW
    | {
        scalars.draw_masks: 6,
        scalars.draw_carries: 2,
        scalars.draw_slots: 2,
        scalars.draw_rotation: 1.5,
        scalars.draw_ballot: 2,
        scalars.draw_scalar_crowd: 1.5,
        scalars.draw_crowded_call: 0.7,
        control.draw_loop: 3,
        calls.draw_call: 1,
        values.draw_integer: 2,
    },
}
WHOLE_BLOCKS = [
    (32, 1),
    (32, 1),
    (64, 1),
    (64, 1),
    (96, 1),
    (128, 1),
    (128, 1),
    (160, 1),
    (256, 1),
    (32, 3),
    (16, 4),
]
ODD_BLOCKS = [(1, 1), (20, 1), (48, 1), (35, 3)]


@dataclass
class Kernel:
    name: str
    shape: Shape
    bounds: str
    inputs: dict[str, list[int]]
    body: list[Statement]

    def ptx(self) -> str:
        def text_with(module: str) -> str:
            text = Text(self.name, self.shape)
            prologue.emit_shared_setup(text, module)
            text.emit(self.body, ALL_LANES)
            text.add("st.global.u32 [%result], %hash;\nret;")
            formals = ", ".join(f".param .b64 {name[1:]}" for name in prologue.PARAMETERS)
            formals += f", .param .align 8 .b8 settings[{8 * banks.SETTINGS}]" * bool(
                self.shape.bank
            )
            entry = f".visible .entry {self.name}({formals}) {self.bounds}\n"
            return "\n\n".join([*text.callees, entry + prologue.with_prologue(text, {})])

        return text_with(text_with(""))

    def results(self) -> bytes:
        frame = prologue.new_frame(Memory(self.shape, self.inputs))
        control.end_threads(frame, frame.run(self.body, list(range(len(frame["%t"])))))
        words, cells = [0] * (prologue.RESULT_BYTES // 4), frame.memory.cells
        for thread, value in frame.memory.hashes.items():
            words[thread] = value
            for index in range(pointers.ARRAY_WORDS):
                at = prologue.ARRAYS // 4 + pointers.ARRAY_WORDS * thread + index
                words[at] = cells.get(("array", pointers.GLOBAL, thread, index), 0)
        for index in range(waiting.TOTALS):
            words[prologue.TOTALS // 4 + index] = cells.get(("total", index), 0)
        for index in range(counters.CELLS):
            at = prologue.COUNTERS // 4 + 2 * index
            words[at + 1], words[at] = divmod(cells.get(("counter", index), 0), WORD)
        return struct.pack(f"<{len(words)}I", *words)

    def launch(self) -> Launch:
        rows = [each for kind in values.COUNTS for each in self.inputs[kind]]
        words = self.inputs["fragments"]
        buffers = [
            source(struct.pack(f"<{len(rows)}Q{len(words)}I", *rows, *words)),
            updated(bytes(prologue.RESULT_BYTES)),
            updated(bytes(prologue.WORK_BYTES), ignore=True),
        ]
        scalars = [scalar("Q", each) for each in prologue.scalar_parameters(self.inputs)]
        scalars += [scalar("Q", banks.setting(n)) for n in range(banks.SETTINGS) if self.shape.bank]
        return Launch(self.name, self.shape.blocks, self.shape.block, [*buffers, *scalars])


def draw_kernel(generator: str, seed: int) -> Kernel:
    random = Random(f"{generator} {seed}")
    pick, needs_warps = random.choice, generator == "matrix"
    exits = pick([None, None, Level.WARP, Level.WARP if needs_warps else Level.THREAD])
    bank = pick([44, 60, 120, 120, 200]) * (generator == "registers")
    arrays = tables.draw_tables(random) if generator == "tables" else ()
    table_bytes = sum(each.size * each.count for each in arrays)
    has_large_frames = random.random() < 0.25 or bank > 0 or table_bytes > 96
    shape = Shape(
        pick([1, 1, waiting.MOST_BLOCKS]),
        pick(WHOLE_BLOCKS + ODD_BLOCKS * (not needs_warps)),
        exits,
        pick([0, 0, 4096]) * has_large_frames,
        bank,
        arrays,
    )
    most = pick([shape.threads, shape.threads + WARP_SIZE])
    bounds = pick(["", f".reqntid {shape.block[0]}, {shape.block[1]}", f".maxntid {most}"])
    # Leaving kinds of statement out makes the others meet more often, and lets analyses succeed.
    drawers = [
        (values.draw_observation, 0.5),
        *(each for each in GENERATORS[generator].items() if random.random() < 0.7),
    ]
    site = Site(
        random, shape, drawers, ftz_share=pick([0, 0.5, 1]), has_large_frames=has_large_frames
    )
    body = site.draw(random.randint(2, 14))
    text = Text("", shape)
    text.emit(body, ALL_LANES)
    written = "\n".join(line.split(",")[0] for line in text.lines)
    for kind, count in values.COUNTS.items():
        names = (values.register_name(level, kind, n) for level in Level for n in range(count))
        body += [values.Observe(name, kind) for name in names if name in written]
    body += [banks.ObserveBank(number) for number in range(bank)]
    body += [each for each in tables.read_all(shape) if random.random() < 0.7]
    if "cp.async.c" in written:
        body += copies.read_all()
    for kind, count in matrices.ACCUMULATORS.items():
        named = (
            n
            for n in range(count)
            if any(matrices.accumulator(kind, n)[0] in line for line in text.lines)
        )
        body += [matrices.ObserveSums(kind, number) for number in named]
    return Kernel(f"{generator}_{seed}", shape, bounds, prologue.draw_inputs(random), body)


def write_suite(kernels: list[Kernel], stem: Path) -> Suite:
    """One module with a case for each kernel, and the model's results in place of a recording."""
    code, builder = "\n\n".join(kernel.ptx() for kernel in kernels), Builder()
    shared = [
        f".shared .align 16 .b8 {name}[{size}];\n"
        for name, size in prologue.SHARED_BYTES.items()
        if prologue.names(code, name)
    ]
    for kernel in kernels:
        builder.add(kernel.name, kernel.launch())
    builder.write(
        stem, f".version 8.1\n.target sm_90a\n.address_size 64\n\n{''.join(shared)}{code}\n"
    )
    suite = Suite(stem.with_suffix(".ptx"))
    suite.record(
        {
            kernel.name: Outcome(None, [b"", kernel.results(), bytes(prologue.WORK_BYTES)])
            for kernel in kernels
        }
    )
    return suite
