"""The family `producers`: sources of `programs`, through other compilers and flags.

Unoptimised PTX leaves a product and a sum apart, for the next compiler to fuse or not. So only
programs that have no such pair, or whose tolerance allows for it, are built unoptimised.
"""

from __future__ import annotations

from generate import command_line
from generate.programs.__main__ import PROGRAMS
from generate.programs.cases import Cases
from generate.programs.compile import clang, compile_ptx, nvcc

FAST_MATH = "--use_fast_math"

# name: (command, programs)
PRODUCERS: dict[str, tuple[list[str], str]] = {
    "nvcc_debug": (nvcc("-G"), "reduce histogram sha256 layernorm softmax raytrace"),
    "nvcc_fast_math": (
        nvcc("-O3", FAST_MATH),
        "vector_ops nbody black_scholes softmax fft monte_carlo",
    ),
    "nvcc_lineinfo": (nvcc("-O3", "-lineinfo"), "radix_sort fft"),
    "nvcc_rdc": (nvcc("-O3", "-rdc=true"), "scan sha256 raytrace"),
    "nvcc_sm75": (nvcc("-O3", arch="compute_75"), "sgemm_tiled histogram layernorm"),
    "nvcc_sm90": (nvcc("-O3", arch="compute_90"), "convolution kmeans layernorm"),
    "clang_O2": (
        clang("-O2"),
        "sgemm_tiled convolution reduce radix_sort spmv sha256 kmeans black_scholes layernorm "
        "monte_carlo raytrace",
    ),
    "clang_O0": (clang("-O0"), "scan bitonic_sort bfs softmax raytrace"),
}


def main() -> None:
    options = command_line(__doc__)
    for producer, (command, programs) in PRODUCERS.items():
        for program in programs.split():
            name = f"{producer}_{program}"
            cases = Cases(name, options.seed, fast_math=FAST_MATH in command)
            PROGRAMS[program](cases)
            # The driver will not optimise for a `debug` target, and record.py asks it to.
            ptx = compile_ptx(command, program).replace(", debug\n", "\n", 1)
            cases.write(options.out / "producers" / name, ptx)


if __name__ == "__main__":
    main()
