"""The family texture: textures and surfaces."""

from __future__ import annotations

import zlib

import numpy as np

from generate import command_line
from generate.texture import frame, portable, surfaces, textures

TOPICS = (
    textures.linear,
    textures.sampled,
    textures.operands,
    textures.gather,
    textures.cube,
    textures.levels,
    textures.level_sizes,
    textures.queries,
    textures.references,
    surfaces.raw,
    surfaces.resized,
    surfaces.formatted,
    surfaces.reductions,
    surfaces.surface_references,
)


def main() -> None:
    options = command_line(__doc__)

    def generator(name: str) -> np.random.Generator:
        return np.random.default_rng([options.seed, zlib.crc32(name.encode())])

    for topic in TOPICS:
        rng = generator(topic.__name__)
        frame.write(options.out / "texture" / topic.__name__, topic(rng), rng)
    portable.write(options.out / "texture/portable", generator("portable"))


if __name__ == "__main__":
    main()
