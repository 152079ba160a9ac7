"""The family `programs`: whole kernels as people write them, compiled by `nvcc -O3`.

The sources also build as HIP (see native.sh), which makes them the measure of code quality.
"""

from __future__ import annotations

from collections.abc import Callable

from generate import command_line
from generate.programs import dense, irregular, numeric
from generate.programs.cases import Cases
from generate.programs.compile import compile_ptx, nvcc

# The function that writes a program's cases has the name of its source file.
PROGRAMS: dict[str, Callable[[Cases], None]] = {
    write.__name__: write for group in (dense, irregular, numeric) for write in group.PROGRAMS
}


def main() -> None:
    options = command_line(__doc__)
    for name, write_cases in PROGRAMS.items():
        cases = Cases(name, options.seed)
        write_cases(cases)
        cases.write(options.out / "programs" / name, compile_ptx(nvcc("-O3"), name))


if __name__ == "__main__":
    main()
