"""Cases for suld, sust and sured. No two threads of a store write the same bytes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.random import Generator

from generate.texture.frame import THREADS, Case, Image, coordinates, registers, vector
from generate.texture.textures import describe

SHAPES = [
    Image(size, "u32", 1, layers, surface=True)
    for size, layers in (((400,), 0), ((28, 15), 0), ((12, 7, 5), 0), ((140,), 3), ((20, 6), 4))
]
FLAT = SHAPES[1]

# The type of an access: the format that is as wide
ACCESSES = {
    "b8": ("s8", 1),
    "v2.b8": ("u8", 2),
    "v4.b8": ("u8", 4),
    "b16": ("f16", 1),
    "v2.b16": ("s16", 2),
    "v4.b16": ("f16", 4),
    "b32": ("f32", 1),
    "v2.b32": ("s32", 2),
    "v4.b32": ("f32", 4),
    "b64": ("u32", 2),
    "v2.b64": ("u32", 4),
}


def _parts(access: str) -> tuple[int, int]:
    """How many elements, and of how many bits."""
    count, _, element = access.rpartition(".")
    return int(count[1:] or 1), int(element[1:])


def _places(rng: Generator, image: Image, size: int, strays: int = 0) -> list[Any]:
    """Different places, with x in bytes. Some are moved outside along one axis each."""
    extents = [image.layers] * bool(image.layers) + list(image.size)
    x = int(bool(image.layers))
    extents[x] = extents[x] * image.texel // size
    cells = rng.choice(int(np.prod(extents)), THREADS, replace=False)
    columns = [column.copy() for column in np.unravel_index(cells, extents)]
    for thread in range(strays):
        axis = x + thread % len(image.size)
        columns[axis][thread] = extents[axis] + thread // 6 if thread // 3 % 2 else -1 - thread // 6
    columns[x] *= size
    return columns


def _data(rng: Generator) -> list[Any]:
    return list(rng.integers(-(1 << 31), 1 << 31, (4, THREADS)))


def load(rng: Generator, image: Image, access: str, mode: str = "trap", strays: int = 0) -> Case:
    count, bits = _parts(access)
    place = _places(rng, image, count * bits // 8, strays)
    opcode = f"suld.b.{image.geometry}.{access}.{mode}"
    targets = registers({8: "s", 16: "s", 32: "o", 64: "d"}[bits], count)
    code = f"{opcode} {vector(targets)}, [%h0, {coordinates(len(place))}];"
    for n, target in enumerate(targets):
        if bits < 32:
            code += f"cvt.u32.u{bits} %o{n}, {target};"
        elif bits == 64:
            code += f"mov.b64 {vector(registers('o', 2, 2 * n))}, {target};"
    outputs = count * max(bits // 32, 1)
    return Case(f"{opcode} of {describe(image)}", code, [image], place, outputs)


def _write(opcode: str, image: Image, place: list[Any], access: str, data: list[Any]) -> Case:
    (count, bits), first = _parts(access), len(place)
    sources, code = registers("i", count, first), ""
    if bits != 32:
        sources = registers("s" if bits < 32 else "d", count)
        for n, name in enumerate(sources):
            if bits < 32:
                code += f"cvt.u16.u32 {name}, %i{first + n};"
            else:
                code += f"mov.b64 {name}, {vector(registers('i', 2, first + 2 * n))};"
    value = sources[0] if opcode.startswith("sured") else vector(sources)
    code += f"{opcode} [%h0, {coordinates(first)}], {value};"
    return Case(f"{opcode} of {describe(image)}", code, [image], place + data, 0)


def store(rng: Generator, image: Image, access: str, mode: str = "trap", strays: int = 0) -> Case:
    count, bits = _parts(access)
    place = _places(rng, image, count * bits // 8, strays)
    # Clamped stores may meet, so they all store the same.
    data = [np.full(THREADS, 0x12345678)] * 4 if mode == "clamp" else _data(rng)
    return _write(f"sust.b.{image.geometry}.{access}.{mode}", image, place, access, data)


def raw(rng: Generator) -> Iterator[Case]:
    for kind in (load, store):
        for access, (name, channels) in ACCESSES.items():
            yield kind(rng, replace(FLAT, format=name, channels=channels), access)
        for image, mode in product(SHAPES, ("zero", "clamp")):
            yield kind(rng, image, "b32", mode, strays=24)


def resized(rng: Generator) -> Iterator[Case]:
    """Accesses that are wider or narrower than a texel."""
    for access, name, channels in (
        ("b8", "u8", 4),
        ("b16", "f32", 1),
        ("b8", "u16", 1),
        ("b32", "f32", 2),
        ("b32", "f32", 4),
        ("v2.b32", "u32", 4),
        ("b32", "u8", 1),
        ("v2.b32", "s16", 1),
        ("v4.b32", "f32", 1),
        ("v4.b32", "f16", 4),
    ):
        image = replace(FLAT, format=name, channels=channels)
        yield load(rng, image, access, "zero", strays=12)
        count, bits = _parts(access)
        if count * bits // 8 > image.texel or image.texel in (4, 8):
            yield store(rng, image, access, "zero", strays=12)


def formatted(rng: Generator) -> Iterator[Case]:
    for name, channels in (("f32", 4), ("f32", 1), ("f16", 2), ("u8", 4), ("s16", 2), ("u32", 1)):
        image = replace(FLAT, format=name, channels=channels)
        place = _places(rng, image, image.texel, strays=12)
        place[0] //= image.texel
        values = rng.integers(0 if name[0] == "u" else -99, 99, (4, THREADS))
        access = f"v{channels}.b32" if channels > 1 else "b32"
        data = list(values / 8 if name[0] == "f" else values)
        yield _write(f"sust.p.2d.{access}.zero", image, place, access, data)


def reductions(rng: Generator) -> Iterator[Case]:
    forms = "add.u32 add.s32 min.u32 min.s32 max.u32 max.s32 and.b32 or.b32"
    rows = [("b", form, FLAT) for form in forms.split()]
    rows += [("b", "add.u32", image) for image in (SHAPES[0], SHAPES[2])]
    rows += [("b", form, replace(FLAT, channels=2)) for form in ("add.u64", "min.s64", "max.u64")]
    rows += [("p", "min.b32", replace(FLAT, format=name)) for name in ("u32", "s32")]
    rows += [("p", "add.b32", FLAT)]
    for addressing, form, image in rows:
        operation, kind = form.split(".")
        place = [np.resize(column[:40], THREADS) for column in _places(rng, image, image.texel, 6)]
        place[0] //= image.texel if addressing == "p" else 1
        opcode = f"sured.{addressing}.{operation}.{image.geometry}.{kind}.zero"
        yield _write(opcode, image, place, kind, _data(rng))


def surface_references(rng: Generator) -> Iterator[Case]:
    for name, kind in (("loaded", load), ("stored", store)):
        case = kind(rng, FLAT, "b32")
        yield replace(case, code=case.code.replace("%h0", name), reference=name)
