"""What a function's registers start as, in PTX and in the model, and the memory behind them.

A function gets only the lines whose register it names, so that a reduced kernel is short.
"""

from __future__ import annotations

import re
from random import Random

from generate.random_expressions.model import FLOATS, float_bits, width
from generate.random_kernels import (
    banks,
    bulk_copies,
    copies,
    counters,
    matrices,
    pointers,
    tables,
    waiting,
)
from generate.random_kernels.statement import WARP_SIZE, Frame, Level, Memory, Shape, Text
from generate.random_kernels.values import COUNTS, register_name

MOST_THREADS = 256
GRID_THREADS = waiting.MOST_BLOCKS * MOST_THREADS
ROWS = MOST_THREADS + 16  # of each type's inputs; a register's row is its thread's plus a little
ROW_OF = {Level.THREAD: "%t", Level.WARP: "%warp", Level.BLOCK: "%block"}
ARRAY_BYTES = 4 * pointers.ARRAY_WORDS
LOCK_BYTES = 8 * waiting.LOCKS

# Offsets in the inputs, in the compared results, and in the working memory.
FRAGMENTS = 8 * ROWS * len(COUNTS)
TOTALS, COUNTERS = 4 * GRID_THREADS, 4 * GRID_THREADS + 64
ARRAYS = COUNTERS + 16 * counters.CELLS
RESULT_BYTES = ARRAYS + ARRAY_BYTES * GRID_THREADS
SPILLS = waiting.MAILBOX_BYTES * GRID_THREADS
LOCKS = SPILLS + 8 * GRID_THREADS
WORK_BYTES = LOCKS + LOCK_BYTES

PARAMETERS = ["%in", "%out", "%work", "%first", "%second", "%nothing"]  # all .b64; the last is 0
SHARED_BYTES = {
    "arrays": ARRAY_BYTES * MOST_THREADS,
    "mail": waiting.MAILBOX_BYTES * MOST_THREADS,
    "spills": 8 * MOST_THREADS,
    "locks": LOCK_BYTES,
    "fragments": matrices.TABLE_BYTES,
    "stage": 4 * matrices.FRAGMENT_WORDS,
    "mbarrier": 8,
    "tickets": 16,
    "ring": copies.SLOTS * copies.SLOT_BYTES * MOST_THREADS,
    "landed": 4 * MOST_THREADS,
    "bulk": bulk_copies.SHARED_BYTES,
}
INTEGER_EDGES = [0, 0, 1, 2, 3, 5, -1, -2, 64, 2**15, 2**31, 2**32, 2**63]
FLOAT_EDGES = {"f16": [6e-8, 1e-6], "f32": [1e-40, 3e-45, 1e-20], "f64": [1e-310, 1e-40, 1e-160]}


def draw_inputs(random: Random) -> dict[str, list[int]]:
    def value(kind: str) -> int:
        if kind not in FLOATS:
            return random.choice([random.choice(INTEGER_EDGES), random.getrandbits(64)]) % 2**64
        size = random.choice(
            [0, 0, 1, random.uniform(0, 9), random.uniform(0, 9), *FLOAT_EDGES[kind]]
        )
        return float_bits(float(size) * random.choice([1, -1]), kind)

    inputs = {kind: [value(kind) for _ in range(ROWS)] for kind in COUNTS}
    return inputs | {"fragments": matrices.fragment_table(random)}


def _value_registers() -> list[tuple[str, str, Level, int]]:
    """Each with its type, its level and the row of the inputs that the first thread reads."""
    return [
        (register_name(level, kind, number), kind, level, 3 * number + level)
        for kind, count in COUNTS.items()
        for level in Level
        for number in range(count)
    ]


def _definitions(shape: Shape) -> list[tuple[str, str, str]]:
    """Each register, its type, and the lines that set it. They use only earlier registers."""
    linear = "mov.u32 @, %tid.x;"
    if shape.block[1] > 1:
        linear += " mov.u32 %w0, %tid.y; mov.u32 %w1, %ntid.x; mad.lo.u32 @, %w0, %w1, @;"

    def own(name: str, base: str, index: str, size: int, offset: int = 0) -> tuple[str, str, str]:
        start = f"mov.u64 @, {base}; " if base in SHARED_BYTES else f"add.s64 @, {base}, {offset}; "
        return name, "b64", start + (f"mad.wide.u32 @, {index}, {size}, @;" if size else "")

    found = [
        ("%t", "b32", linear),
        ("%lane", "b32", "mov.u32 @, %laneid;"),
        ("%warp", "b32", "shr.u32 @, %t, 5;"),
        ("%block", "b32", "mov.u32 @, %ctaid.x;"),
        ("%size", "b32", "mov.u32 @, %ntid.x;"),
        ("%thread", "b32", f"mad.lo.u32 @, %block, {shape.threads}, %t;"),
        ("%zero", "b32", "cvt.u32.u64 @, %nothing;"),
        ("%three", "b32", "add.u32 @, %zero, 3;"),
        ("%hash", "b32", "mov.u32 @, 0;"),
        *((name, "b32", "mov.u32 @, 0;") for name in copies.STATE),
        own("%result", "%out", "%thread", 4),
        own("%totals", "%out", "", 0, TOTALS),
        own("%block_totals", "%totals", "%block", 4 * waiting.LOCKS, 4 * waiting.LOCKS),
        own("%counters", "%out", "", 0, COUNTERS),
        own("%shared_tickets", "tickets", "", 0),
        own("%global_locks", "%work", "", 0, LOCKS),
        own("%shared_locks", "locks", "", 0),
        own("%global_mail", "%work", "%block", waiting.MAILBOX_BYTES * MOST_THREADS),
        own("%shared_mail", "mail", "", 0),
        (
            "%generic_mail",
            "b64",
            "cvta.shared.u64 @, %shared_mail; setp.ne.u32 %p, %zero, 0; "
            "selp.b64 @, %global_mail, @, %p;",
        ),
        own("%global_spill", "%work", "%thread", 8, SPILLS),
        own("%shared_spill", "spills", "%t", 8),
        own("%global_fragments", "%in", "", 0, FRAGMENTS),
        own("%shared_fragments", "fragments", "", 0),
        (
            "%global_array",
            "b64",
            own("", "%out", "%thread", ARRAY_BYTES, ARRAYS)[2] + " cvta.global.u64 @, @;",
        ),
        (
            "%shared_array",
            "b64",
            f"cvta.shared.u64 @, arrays; mad.wide.u32 @, %t, {ARRAY_BYTES}, @;",
        ),
    ]
    for number, start in enumerate([0, shape.padding]):
        clear = " ".join(
            f"st.local.v4.u32 [local{number}+{at}], {{0, 0, 0, 0}};"
            for at in range(start, start + ARRAY_BYTES, 16)
        )
        lines = f".local .align 16 .b8 local{number}[{start + ARRAY_BYTES}]; {clear}"
        lines += f" cvta.local.u64 @, local{number}+{start};"
        found.append((f"%local_array{number}", "b64", lines))
    found += [
        (name, "b64", f"mov.b64 @, {array};")
        for name, array in zip(pointers.POINTERS, pointers.ARRAYS)
    ]
    for name, kind, level, row in _value_registers():
        at = f"[%address+{8 * (list(COUNTS).index(kind) * ROWS + row)}]"
        load = f"ld.global.nc.b{width(kind)} @, {at};"
        if kind == "pred":
            load = f"ld.global.nc.b32 %w0, {at}; and.b32 %w0, %w0, 1; setp.ne.u32 @, %w0, 0;"
        lines = f"mad.wide.u32 %address, {ROW_OF[level]}, 8, %in; {load}"
        if kind == "b64" and level is Level.BLOCK:
            lines = f"mov.b64 @, {'%first' if name.endswith('0') else '%second'};"
        found.append((name, kind if kind == "pred" else f"b{width(kind)}", lines))
    for kind, starts in matrices.STARTS.items():
        for number, start in enumerate(starts):
            convert = "mov.b32" if kind == "s32" else f"cvt.rn.{kind}.s32"
            lines = f"mad.lo.u32 %w0, %lane, {4 * bool(start)}, {start}; {convert} @, %w0;"
            found += [
                (name, f"b{width(kind)}", lines) for name in matrices.accumulator(kind, number)
            ]
    return found


def names(text: str, name: str) -> bool:
    return re.search(rf"{name}\b(?<![\w%.]{name})", text) is not None


def with_prologue(text: Text, given: dict[str, str]) -> str:
    """The function's body. `given` has other lines for some registers."""
    body = "\n".join(line if line.endswith(":") else f"    {line}" for line in text.lines)
    if "%bank" in body:
        body = f"{banks.prologue(text.shape)}\n{body}"
    if "%written" in body:
        body = f"{tables.prologue(text.shape)}\n{body}"
    needed = _definitions(text.shape)
    parameters = [(name, "b64", f"ld.param.b64 @, [{name[1:]}];") for name in PARAMETERS]
    for name, kind, lines in reversed(parameters + needed):
        if names(body, name):
            body = f"    .reg .{kind} {name}; {given.get(name, lines).replace('@', name)}\n{body}"
    declared = [text.declarations(), ".reg .b32 %w<2>; .reg .b64 %address; .reg .pred %p;"]
    if names(body, "spill"):
        declared.append(".local .b64 spill;")
    return "{\n    " + " ".join(declared) + f"\n{body}\n}}"


def emit_shared_setup(text: Text, module: str) -> None:
    """Clears or fills the shared arrays that the kernel or its callees read."""
    read = ("arrays", "mail", "locks", "tickets", "fragments")
    used = [name for name in read if names(module, name)]
    for name in used:
        at, word, address, is_done = (
            text.fresh("b32"),
            text.fresh("b32"),
            text.fresh("b64"),
            text.fresh("pred"),
        )
        head, end = text.label(), text.label()
        value = f"mov.b32 {word}, 0;"
        if name == "fragments":
            value = f"""mad.wide.u32 {address}, {at}, 4, %global_fragments;
                        ld.global.u32 {word}, [{address}];"""
        text.add(f"""mov.b32 {at}, %t;
                     {head}:
                     setp.ge.u32 {is_done}, {at}, {SHARED_BYTES[name] // 4};
                     @{is_done} bra {end};
                     {value}
                     mov.u64 {address}, {name};
                     mad.wide.u32 {address}, {at}, 4, {address};
                     st.shared.u32 [{address}], {word};
                     add.u32 {at}, {at}, {text.shape.threads};
                     bra {head};
                     {end}:""")
    if used:
        text.add("bar.sync 0;")


def new_frame(memory: Memory) -> Frame:
    shape, number = memory.shape, memory.calls
    memory.calls += 1
    own = list(range(shape.threads)) * shape.blocks
    registers = {
        "%t": own,
        "%lane": [each % WARP_SIZE for each in own],
        "%warp": [each // WARP_SIZE for each in own],
        "%block": [each // shape.threads for each in range(len(own))],
        "%three": [3] * len(own),
        "%size": [shape.block[0]] * len(own),
    } | {name: [0] * len(own) for name in ["%hash", *copies.STATE]}
    arrays = pointers.array_numbers(number)
    for name, array in [*zip(pointers.ARRAYS, arrays), *zip(pointers.POINTERS, arrays)]:
        registers[name] = [array] * len(own)
    for name, kind, level, row in _value_registers():
        column, rows = memory.inputs[kind], registers[ROW_OF[level]]
        if kind == "b64" and level is Level.BLOCK:
            rows = [0] * len(own)
        registers[name] = [column[row + each] % (1 << width(kind)) for each in rows]
    for kind, starts in matrices.STARTS.items():
        for which, start in enumerate(starts):
            for name in matrices.accumulator(kind, which):
                registers[name] = [start + 4 * bool(start) * lane for lane in registers["%lane"]]
    return Frame(memory, registers, number)


def scalar_parameters(inputs: dict[str, list[int]]) -> list[int]:
    rows = [
        row for _, kind, level, row in _value_registers() if (kind, level) == ("b64", Level.BLOCK)
    ]
    return [*(inputs["b64"][row] for row in rows), 0]
