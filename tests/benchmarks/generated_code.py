"""The tables about the code that we generate for `programs` and `producers`."""

from __future__ import annotations

from bench import Bench, Measurement, mean_ratio, total
from plot import plot_ratios
from report import beside, print_table

# The native builds have -munsafe-fp-atomics.
LIKE_NATIVE = "--unsafe-fp-atomics"
SCHEDULES = ["occupancy", "auto", "memory-clause", "ilp"]


def _program_row(name: str, ours: Measurement, native: Measurement) -> list[object]:
    return [
        name,
        beside(ours.instructions, native.instructions),
        ours.instructions / native.instructions,
        beside(ours.vgprs, native.vgprs),
        beside(ours.scratch, native.scratch),
        beside(ours.occupancy, native.occupancy),
        *(beside(ours.counters[key], native.counters[key]) for key in ("flat", "memory_waits")),
    ]


def programs(bench: Bench) -> None:
    """Instructions executed, registers, scratch and occupancy beside native HIP."""
    native, ours = bench.native(), bench.ours("programs", LIKE_NATIVE)
    by_default = bench.ours("programs")
    heads = ["Program", "Instructions", "Ratio", "VGPRs", "Scratch bytes", "Occupancy"]
    summary, ratios = [], {}
    for arch in bench.targets:
        pairs = {name: (ours[arch][name], native[arch][name]) for name in ours[arch]}
        print_table(
            f"`programs` on {arch}: ptx2hsaco / native HIP",
            [*heads, "Flat accesses", "Memory waits"],
            (_program_row(name, *pair) for name, pair in pairs.items()),
        )
        ratios[arch] = {name: a.instructions / b.instructions for name, (a, b) in pairs.items()}
        worst, name = max((ratio, name) for name, ratio in ratios[arch].items())
        summary.append(
            [
                arch,
                f"{mean_ratio(ours[arch], native[arch]):.3f}",
                f"{mean_ratio(by_default[arch], native[arch]):.3f}",
                f"{worst:.2f} ({name})",
                sum(a.scratch > 0 == b.scratch for a, b in pairs.values()),
                f"{sum(a.occupancy >= b.occupancy for a, b in pairs.values())} of {len(pairs)}",
                total(ours[arch], "flat"),
                total(ours[arch], "memory_waits") / total(native[arch], "memory_waits"),
            ]
        )
    heads = ["Target", "Instructions", "With safe float atomics", "Worst", "Scratch only in ours"]
    print_table(
        "`programs` as a multiple of native HIP; instructions are geometric means",
        [*heads, "Occupancy at least native's", "Flat accesses", "Memory waits"],
        summary,
    )
    if bench.plot:
        plot_ratios(ratios, bench.plot)


def schedules(bench: Bench) -> None:
    """Memory waits and occupancy under each --schedule."""
    runs = [bench.ours("programs", f"--schedule={schedule}") for schedule in SCHEDULES]

    def cell(ours: dict[str, Measurement], base: dict[str, Measurement]) -> str:
        lowered = sum(ours[name].occupancy < base[name].occupancy for name in ours)
        return f"{total(ours, 'memory_waits'):,} ({lowered})"

    print_table(
        "Memory waits in all of `programs` (and programs with less occupancy than in column one)",
        ["Target", *SCHEDULES],
        ([arch, *(cell(run[arch], runs[0][arch]) for run in runs)] for arch in bench.targets),
    )


def pointers(bench: Bench) -> None:
    """What pointer recovery saves on `producers`."""
    on, off = bench.ours("producers"), bench.ours("producers", "--disable=pointer-recovery")
    print_table(
        "`producers` with / without pointer recovery",
        ["Target", "Instructions", "Flat accesses", "Scratch accesses", "Suites with scratch"],
        (
            [
                arch,
                mean_ratio(on[arch], off[arch]),
                *(
                    beside(total(on[arch], key), total(off[arch], key))
                    for key in ("flat", "scratch")
                ),
                beside(*(sum(m.scratch > 0 for m in run[arch].values()) for run in (on, off))),
            ]
            for arch in bench.targets
        ),
    )


def _cost_of_flags(bench: Bench, title: str, flags: list[str]) -> None:
    default, runs = bench.ours("programs"), [bench.ours("programs", flag) for flag in flags]

    def cell(ours: dict[str, Measurement], base: dict[str, Measurement]) -> str:
        worst, name = max((ours[n].instructions / base[n].instructions, n) for n in ours)
        return f"{mean_ratio(ours, base):.2f} ({worst:.2f}, {name})"

    print_table(
        f"{title}: instructions on `programs` over the default's, geometric mean (and worst)",
        ["Target", *flags],
        ([arch, *(cell(run[arch], default[arch]) for run in runs)] for arch in bench.targets),
    )


def levels(bench: Bench) -> None:
    """Instructions executed at the lower optimisation levels."""
    _cost_of_flags(bench, "Optimisation levels", ["-O0", "-O1", "-O2"])


def progress_cost(bench: Bench) -> None:
    """What the independent-progress scheme costs when it is forced on."""
    _cost_of_flags(bench, "Independent progress", ["--independent-progress=on"])
