"""Prints results as the Markdown tables that the manual holds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.2f}"
    return f"{cell:,}" if isinstance(cell, int) else str(cell)


def print_table(title: str, heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [list(heads), *([_text(cell) for cell in row] for row in rows)]
    first, *widths = (max(3, *map(len, column)) for column in zip(*cells, strict=True))
    cells.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
    print(f"\n{title}\n")
    for name, *figures in cells:
        padded = (figure.rjust(width) for figure, width in zip(figures, widths))
        print("| " + " | ".join([name.ljust(first), *padded]) + " |", flush=True)


def beside(ours: int, other: int) -> str:
    return f"{ours:,} / {other:,}"
