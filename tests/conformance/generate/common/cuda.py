"""PTX from a CUDA source that lies beside its generator."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from pathlib import Path

CUDA = Path(os.environ.get("CUDA_PATH", "/usr/local/cuda"))


def nvcc_ptx(source: Path, target: str, *flags: str) -> str:
    """The same text wherever the source and the toolkit lie."""
    command = [str(CUDA / "bin/nvcc"), "-ptx", "-std=c++17", f"-arch={target}", *flags]
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "out.ptx")
        subprocess.run([*command, source.name, "-o", output], cwd=source.parent, check=True)
        ptx = output.read_text()
    ptx = "".join(line for line in ptx.splitlines(True) if not line.endswith("inline asm\n"))
    # nvcc names local symbols after a hash of the source's path.
    return re.sub(r"(_INTERNAL_)[0-9a-f]{8}", r"\g<1>00000000", ptx)
