"""The family memory: loads, stores, addresses, pointers, parameters and variables."""

from __future__ import annotations

from generate.common.frame import Module, main
from generate.memory import access, variables
from generate.memory import pointers as memory_pointers


def modules(seed: int) -> list[Module]:
    return [
        *access.modules(seed),
        *memory_pointers.modules(seed),
        *variables.modules(seed),
    ]


if __name__ == "__main__":
    main("memory", modules)
