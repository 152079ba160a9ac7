#!/usr/bin/env python3
"""Requires that random kernels give the results of their model, and reduces those that do not.

Each kernel is compiled for some targets, with flags and an order of waves that its seed chooses.
A reduced kernel is left as a suite that check.py can run.
"""

from __future__ import annotations

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from random import Random

from corpus.compare import fault
from corpus.execute import execute
from corpus.suite import Suite
from differential import BUILT, SIX_TARGETS
from generate.random_kernels import GENERATORS, Kernel, draw_kernel, write_suite
from generate.random_kernels.reduction import reduce

HERE = Path(__file__).resolve().parent
NVIDIA = [sys.executable, str(HERE / "executors/run_cuda.py"), "-O0"]
WITH_VARIANTS = HERE / "with_variants.py"
# These bring a small kernel what large ones get by default: the slab, the scheduler and spills.
# With fewer registers, two of LLVM's widest values would not fit.
RARE_FLAGS = ["--lds-limit=64", "--independent-progress=on", "-maxrregcount=72"]
SECONDS = 120  # for one compilation or run
MOST_INSTRUCTIONS = 150_000_000  # 512 threads that spin on locks have needed 32 million


@dataclass
class Way:
    arch: str
    flags: list[str]
    order: int
    takes_variant: bool

    def __str__(self) -> str:
        helper = [WITH_VARIANTS.name] * self.takes_variant
        return shlex.join([self.arch, *helper, *self.flags, f"--seed={self.order}"])


def ways_of(kernel: Kernel, options: argparse.Namespace) -> list[Way]:
    random, targets = Random(kernel.name), options.arch.split(",")
    ways = []
    for arch in random.sample(targets, min(options.ways, len(targets))):
        flags = [random.choice(["-O0", "-O1", "-O2", "-O3", "-O3", "-O3", "-O3"])]
        if arch.startswith("gfx1") and random.random() < 0.15:
            flags.append("--wavefront-size=64")
        flags += [each for each in RARE_FLAGS if random.random() < 0.05]
        flags += shlex.split(options.flags)
        ways.append(Way(arch, flags, random.randrange(8), random.random() < 0.1))
    return ways


def faults_of_run(suite: Suite, executor: list[str], module: Path) -> dict[str, str]:
    outcomes, expected = execute(executor, module, suite, suite.cases, SECONDS), suite.expected()
    found = {c["name"]: fault(c, outcomes[c["name"]], expected[c["name"]]) for c in suite.cases}
    return {name: why for name, why in found.items() if why}


def fault_of(suite: Suite, way: Way, options: argparse.Namespace) -> str | None:
    module = suite.ptx.with_suffix(".variant.hsaco" if way.takes_variant else ".hsaco")
    flags = [
        "--verify",
        "-w",
        "-j1",
        f"--time-limit={SECONDS}",
        f"--reproducer-dir={module.parent}",
    ]
    command = [options.ptx2hsaco, *flags, f"--offload-arch={way.arch}", *way.flags]
    if way.takes_variant:
        command = [sys.executable, WITH_VARIANTS, suite.ptx, module, *command]
    else:
        command += [suite.ptx, "-o", module]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        return "not compiled: " + done.stderr.partition("error: ")[2].partition("\n")[0]
    limits = [f"--seed={way.order}", f"--max-instructions={MOST_INSTRUCTIONS}"]
    faults = faults_of_run(suite, [options.gfxsim, "--arch", way.arch, *limits], module)
    return next(iter(faults.values()), None)


def check(kernel: Kernel, folder: Path, options: argparse.Namespace) -> str | None:
    suite = write_suite([kernel], folder / kernel.name)
    faults = ((way, fault_of(suite, way, options)) for way in ways_of(kernel, options))
    way, why = next((each for each in faults if each[1]), (None, None))
    if way is None or why is None:
        return None
    if not options.reduce_into:
        return f"{kernel.name}: {way}: {why}"

    def is_compiled(fault: str) -> bool:
        return not re.match("not compiled", fault)

    def still_fails() -> bool:
        now = fault_of(write_suite([kernel], folder / kernel.name), way, options)
        return now is not None and is_compiled(now) == is_compiled(why)

    reduce(kernel.body, still_fails)
    reduced = write_suite([kernel], options.reduce_into / kernel.name)
    return f"{reduced.ptx}: {way}: {fault_of(reduced, way, options)}"


def check_seeds(options: argparse.Namespace, deadline: float, worker: int) -> Counter[str]:
    """Takes every `jobs`th seed. On NVIDIA, kernels run in groups, as a process starts slowly."""
    counts: Counter[str] = Counter()
    waiting: list[Kernel] = []

    def report(line: str) -> None:
        counts["faults"] += 1
        print(f"FAIL {line}", flush=True)

    def ask_nvidia() -> None:
        with tempfile.TemporaryDirectory() as folder:
            suite = write_suite(waiting, Path(folder, "group"))
            for name, why in faults_of_run(suite, NVIDIA, suite.ptx).items():
                report(f"{name}: NVIDIA: {why}")
        waiting.clear()

    for seed in count(options.first + worker, options.jobs):
        if time.monotonic() > deadline or seed >= options.first + options.seeds:
            break
        for generator in options.generators.split(","):
            counts[generator] += 1
            if options.nvidia:
                waiting.append(draw_kernel(generator, seed))
            with tempfile.TemporaryDirectory() as folder:
                if line := check(draw_kernel(generator, seed), Path(folder), options):
                    report(line)
        if len(waiting) >= 24:
            ask_nvidia()
    if waiting:
        ask_nvidia()
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generators", default=",".join(GENERATORS), help="default: %(default)s")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, default=sys.maxsize, help="stop after so many")
    parser.add_argument("--minutes", type=float, default=10, help="or after so long; default: 10")
    parser.add_argument("--arch", default=SIX_TARGETS, help="targets, separated by commas")
    parser.add_argument("--ways", type=int, default=3, help="targets for each kernel; default: 3")
    parser.add_argument("--flags", default="", help="more flags for the compiler")
    parser.add_argument("--reduce-into", type=Path, help="reduce each failure, into this folder")
    parser.add_argument("--nvidia", action="store_true", help="check the model on a GPU too")
    parser.add_argument("--ptx2hsaco", default=str(BUILT / "ptx2hsaco"))
    parser.add_argument("--gfxsim", default=str(BUILT / "gfxsim"))
    parser.add_argument("-j", dest="jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()

    work = partial(check_seeds, options, time.monotonic() + 60 * options.minutes)
    with ProcessPoolExecutor(options.jobs) as pool:
        counts = sum(pool.map(work, range(options.jobs)), Counter[str]())
    faults, spent = counts.pop("faults", 0), os.times()
    kernels = ", ".join(f"{number} {generator}" for generator, number in counts.items())
    minutes = (spent.children_user + spent.children_system) / 60
    print(f"{kernels} kernels in {minutes:.1f} CPU minutes: {faults} faults")
    return int(faults > 0 or not counts)


if __name__ == "__main__":
    sys.exit(main())
