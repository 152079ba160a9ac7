"""Compiles a source of the `programs` folder to PTX that is the same wherever it is built."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from generate.common.cuda import CUDA

SOURCES = Path(__file__).resolve().parent

# Debug information spells out the build folder among offsets that must not move, so the folder
# is given a name as long as the one that replaces it.
SHOWN_FOLDER = "generate/programs"
BUILD_PREFIX = "cuda"

# nvcc puts eight hexadecimal digits, a hash of the source's path, after these in local names.
HASHED_NAME = r"(_INTERNAL_|__nv_static_\d+__)[0-9a-f]{8}"


def nvcc(*flags: str, arch: str = "compute_80") -> list[str]:
    return [str(CUDA / "bin/nvcc"), f"-arch={arch}", "-ptx", "--frandom-seed=1", *flags]


def clang(*flags: str) -> list[str]:
    cuda = ["-x", "cuda", f"--cuda-path={CUDA}", "--cuda-device-only", "--cuda-gpu-arch=sm_80"]
    return [os.environ.get("CLANG", "clang-22"), *cuda, "-Wno-unknown-cuda-version", "-S", *flags]


def _as_bytes(text: str) -> str:
    return ",".join(map(str, text.encode()))


def _without_paths(ptx: str, folder: str) -> str:
    """Debug sections hold their strings as lists of bytes, so both spellings are replaced."""
    ptx = ptx.replace(_as_bytes(folder), _as_bytes(SHOWN_FOLDER))
    ptx = re.sub(r'(\.file\s+\d+\s+")[^"]*/', r"\1", ptx)
    ptx = re.sub(HASHED_NAME, r"\g<1>00000000", ptx)
    prefix = _as_bytes("_INTERNAL_")
    return re.sub(prefix + r"(,\d+){8}", f"{prefix},{_as_bytes('00000000')}", ptx)


def compile_ptx(command: list[str], program: str) -> str:
    with tempfile.TemporaryDirectory(prefix=BUILD_PREFIX, dir="/tmp") as folder:
        assert len(folder) == len(SHOWN_FOLDER)
        shutil.copytree(SOURCES, folder, dirs_exist_ok=True)
        subprocess.run([*command, f"{program}.cu", "-o", "out.ptx"], cwd=folder, check=True)
        return _without_paths(Path(folder, "out.ptx").read_text(), folder)
