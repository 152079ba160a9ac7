"""The programs that write the suites: a package for each family, and `common` for shared parts.

In tests/conformance, `python3 -m generate.FAMILY [--seed N] [--out DIR]` writes a family. With
the default seed it writes the committed suites again, byte for byte.
"""

from __future__ import annotations

import argparse
from pathlib import Path


def command_line(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path(__file__).resolve().parents[1] / "suites")
    return parser.parse_args()
