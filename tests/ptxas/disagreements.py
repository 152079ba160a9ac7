#!/usr/bin/env python3
"""Compares which instructions our checker and NVIDIA's ptxas accept. Needs the CUDA toolkit.

    tests/ptxas/disagreements.py --count 20000 --seed 1

Half of the instructions are written from the instruction table, and half are mutations of such.
Each disagreement is printed with the message of the side that refused.
"""

import argparse
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from forms import BODY_DECLARATIONS, MODULE_DECLARATIONS, Writer

# No one target has every instruction, and we do not tie instructions to targets.
TARGETS = ["sm_100a", "sm_90a", "sm_120a", "sm_103a", "sm_60"]
BATCH = 90  # below the number of errors at which the checker stops
Errors = dict[int, str]


def write_module(path: Path, lines: list[str], target: str) -> int:
    """Returns the line number of lines[0]. The last line is wrong, so that no code is generated."""
    head = [
        f".version 9.0 .target {target} .address_size 64",
        *MODULE_DECLARATIONS,
        ".entry kernel(.param .align 16 .b8 in_param[256]) {",
        *BODY_DECLARATIONS,
    ]
    path.write_text("\n".join([*head, *lines, "add.u32 %f32_0, 0, 0;", "}", ""]))
    return len(head) + 1


def errors_of(command: list[str], pattern: str, first_line: int) -> Errors:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    found = re.findall(pattern, result.stdout + result.stderr)
    return {int(line) - first_line: message for line, message in reversed(found)}


def ask_ptxas(path: Path, lines: list[str], target: str) -> Errors:
    """Some errors end ptxas's run, so it is asked again about the lines after such a one."""
    errors: Errors = {}
    start = 0
    while start < len(lines):
        first_line = write_module(path, lines[start:], target) - start
        command = ["ptxas", "-arch", "sm_75" if target == "sm_60" else target, str(path)]
        found = errors_of(command, r"line (\d+); (?:error|fatal) *: (.*)", first_line)
        if not found and len(lines) == 1:
            return {0: "crash"}
        if not found:
            for index in range(start, len(lines)):
                if alone := ask_ptxas(path, [lines[index]], target):
                    errors[index] = alone[0]
            break
        errors |= found
        start = max(start, *found) + 1
    return {index: message for index, message in errors.items() if index < len(lines)}


def refusals_of_ptxas(path: Path, lines: list[str]) -> Errors:
    errors = ask_ptxas(path, lines, TARGETS[0])
    for target in TARGETS[1:]:
        doubtful = [index for index, message in errors.items() if "target" in message]
        again = ask_ptxas(path, [lines[index] for index in doubtful], target)
        for position, index in enumerate(doubtful):
            if position not in again:
                del errors[index]
            elif "target" not in again[position]:
                errors[index] = again[position]
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", default="build/bin/ptx2hsaco --check --offload-arch=gfx942")
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    writer = Writer(arguments.seed)
    lines = [str(writer.mutated() if i % 2 else writer.valid()) for i in range(arguments.count)]
    lines = sorted(set(lines))
    totals: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "input.ptx"
        for start in range(0, len(lines), BATCH):
            batch = lines[start : start + BATCH]
            theirs = refusals_of_ptxas(path, batch)
            first_line = write_module(path, batch, TARGETS[0])
            command = [*arguments.compiler.split(), str(path)]
            ours = errors_of(command, r"input\.ptx:(\d+):\d+: error: (.*)", first_line)
            for index, line in enumerate(batch):
                if (index in ours) == (index in theirs):
                    totals["both refuse" if index in ours else "both accept"] += 1
                    continue
                verdict = "only we refuse" if index in ours else "only ptxas refuses"
                totals[verdict] += 1
                print(f"{verdict}\t{line}\t{ours.get(index) or theirs[index]}")
    print(", ".join(f"{verdict}: {count}" for verdict, count in sorted(totals.items())))


if __name__ == "__main__":
    main()
