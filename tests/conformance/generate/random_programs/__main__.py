"""Writes the recorded batches of random programs below a folder, for check.py or record.py."""

from __future__ import annotations

import argparse
from pathlib import Path

from generate.random_programs import RECORDED_BATCHES, write_batch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    folder = parser.parse_args().out
    for number in RECORDED_BATCHES:
        write_batch(number, folder)


if __name__ == "__main__":
    main()
