"""Cases for tex, tld4 and txq.

Filter weights have eight fractional bits, so filtered coordinates are multiples of a quarter of a
texel, and their products are exact. Unfiltered ones stay clear of the borders between texels,
except in the cases about those.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.random import Generator

from generate.texture.frame import THREADS, Case, Image, coordinates, registers, vector

RESULT = vector(registers("o", 4))
FILTERED = {"type": "f32", "abs": 2.0**-13}
ADDRESS_MODES = ("clamp", "border", "wrap", "mirror")
SHAPES = (
    Image((37,)),
    Image((13, 7)),
    Image((5, 6, 3)),
    Image((11,), layers=3),
    Image((6, 5), layers=4),
)
FORMATS = [
    Image((9, 5), name, channels, normalized_values=normalized)
    for name, channels, normalized in (
        ("u8", 1, False),
        ("u8", 4, True),
        ("s8", 2, False),
        ("s8", 4, True),
        ("u16", 2, True),
        ("u16", 4, False),
        ("s16", 1, False),
        ("s16", 1, True),
        ("u32", 2, False),
        ("s32", 4, False),
        ("f16", 1, False),
        ("f16", 4, False),
        ("f32", 1, False),
        ("f32", 2, False),
    )
]


def describe(image: Image) -> str:
    return f"{image.format}x{image.channels}{' normalized' * image.normalized_values}"


def places(rng: Generator, image: Image, exact: bool = False) -> list[Any]:
    """The layer, then coordinates in the image and around it."""
    columns: list[Any] = [rng.integers(0, image.layers + 1, THREADS)] if image.layers else []
    for size in image.size:
        quarters = rng.integers(-5 * size, 9 * size, THREADS)
        quarters[::2] %= 4 * size
        texels = (quarters + (0 if exact or image.filter == "linear" else 0.5)) / 4
        columns.append(texels / size if image.normalized_coordinates else texels)
    return columns


def _rule(image: Image) -> dict[str, Any] | None:
    if image.filter == "linear":
        return FILTERED
    return {"type": "f32", "abs": 2.0**-15} if image.normalized_values else None


def fetch(name: str, image: Image, place: list[Any], *more: list[Any], op: str = "tex") -> Case:
    """`more` are the operands after the address: a level, gradients, an offset."""
    kind = "f32" if np.asarray(place[-1]).dtype.kind == "f" else "s32"
    opcode = f"{op}.{image.geometry}.v4.{image.result_type}.{kind}"
    operands, inputs = [RESULT, f"[%h0, {coordinates(len(place))}]"], list(place)
    for columns in more:
        is_level = op == "tex.level" and len(operands) == 2
        operands.append(f"%i{len(inputs)}" if is_level else coordinates(len(columns), len(inputs)))
        inputs += columns
    outputs = 4 if op.startswith("tld4") else image.channels
    code = f"{opcode} {', '.join(operands)};"
    return Case(f"{opcode} {name}", code, [image], inputs, outputs, _rule(image))


def _offsets(rng: Generator, image: Image) -> list[Any]:
    return [rng.integers(-8, 8, THREADS) for _ in image.size]


def linear(rng: Generator) -> Iterator[Case]:
    for image in FORMATS:
        image = replace(image, size=(70,), linear=True)
        yield fetch(describe(image), image, [rng.integers(-9, 99, THREADS)])


def sampled(rng: Generator) -> Iterator[Case]:
    for image in FORMATS:
        yield fetch(describe(image), image, places(rng, image))
    modes = [("clamp", False), ("border", False)]
    modes += [(address, True) for address in ADDRESS_MODES]
    for shape, kind, (address, normalized) in product(SHAPES, ("point", "linear"), modes):
        image = replace(shape, filter=kind, address=address, normalized_coordinates=normalized)
        yield fetch(f"{kind} {address}{' normalized' * normalized}", image, places(rng, image))
    image = SHAPES[1]
    edges = [rng.integers(0, n, THREADS) - rng.choice([0, 2.0**-12], THREADS) for n in image.size]
    yield fetch("at and just below the borders of texels", image, edges)


def operands(rng: Generator) -> Iterator[Case]:
    for image in SHAPES:
        layer = [rng.integers(0, image.layers, THREADS)] if image.layers else []
        inside = [rng.integers(0, n, THREADS) for n in image.size]
        yield fetch("integer coordinates", image, layer + inside)
        yield fetch("offset", image, places(rng, image), _offsets(rng, image))
        image = replace(image, filter="linear", address="wrap", normalized_coordinates=True)
        yield fetch("offset, filtered", image, places(rng, image), _offsets(rng, image))
    image, offset = SHAPES[1], _offsets(rng, SHAPES[1])
    inside = [rng.integers(0, n, THREADS) - by for n, by in zip(image.size, offset, strict=True)]
    yield fetch("integer coordinates and offset", image, inside, offset)
    yield fetch("base", image, places(rng, image), op="tex.base")
    yield fetch("one level", image, places(rng, image), [np.full(THREADS, 2.0)], op="tex.level")

    address, halves = "[%h0, {%i0, %i1}]", replace(image, format="f16")
    code = f"""tex.2d.v4.f16.f32 {vector(registers("s", 4))}, {address};
        mov.b32 %o0, {{%s0, %s1}}; mov.b32 %o1, {{%s2, %s3}};
        tex.2d.v2.f16x2.f32 {{%o2, %o3}}, {address};"""
    yield Case("half results", code, [halves], places(rng, image))
    code = f"tex.2d.v4.f32.f32 {RESULT}|%p0, {address}; selp.b32 %o3, %o3, 7, %p0;"
    yield Case("residency", code, [image], places(rng, image))
    code = f"""and.b32 %r0, %t, 3; setp.eq.u32 %p0, %r0, 1; selp.b64 %h0, %h0, %h1, %p0;
        tex.2d.v4.f32.f32 {RESULT}, {address};"""
    other = Image((4, 9), address="border")
    yield Case("a texture for each lane", code, [image, other], places(rng, image))
    code = f"""mov.b64 {{%o0, %o1}}, 5; mov.b64 {{%o2, %o3}}, 6;
        and.b32 %r0, %t, 1; setp.eq.u32 %p0, %r0, 1; selp.b64 %h0, %h0, 0, %p0;
        @%p0 tex.2d.v4.f32.f32 {RESULT}, {address};"""
    yield Case("guarded, with no texture in the other lanes", code, [image], places(rng, image))


def gather(rng: Generator) -> Iterator[Case]:
    flat = Image((13, 7), gather=True)
    for component in "rgba":
        yield fetch("point", flat, places(rng, flat), op=f"tld4.{component}")
    for name, image in {
        "linear": replace(flat, filter="linear"),
        "border": replace(flat, address="border"),
        "wrap": replace(flat, address="wrap", normalized_coordinates=True),
        "integers": replace(flat, format="s16", channels=2),
        "layers": SHAPES[4],
    }.items():
        yield fetch(name, image, places(rng, image), op="tld4.g")
    yield fetch("offset", flat, places(rng, flat), _offsets(rng, flat), op="tld4.r")
    yield fetch("at the centres of texels", flat, places(rng, flat, exact=True), op="tld4.r")


def _directions(rng: Generator, image: Image) -> list[Any]:
    """Towards every face, and away from its edges, where filters differ."""
    steps = 4 * image.size[0]
    quarters = rng.integers(2, steps - 2, (THREADS, 3)) + (0.5 if image.filter == "point" else 0)
    directions = 2 * quarters / steps - 1
    directions[np.arange(THREADS), rng.integers(0, 3, THREADS)] = rng.choice([-1, 1], THREADS)
    directions *= 2.0 ** rng.integers(-3, 4, (THREADS, 1))
    layer = [rng.integers(0, image.layers // 6, THREADS)] if image.layers > 6 else []
    return [*layer, *directions.T]


def cube(rng: Generator) -> Iterator[Case]:
    for layers, kind in product((6, 18), ("point", "linear")):
        image = Image((8, 8), layers=layers, cube=True, filter=kind, normalized_coordinates=True)
        yield fetch(kind, image, _directions(rng, image))
        if kind == "point":
            yield fetch(kind, image, _directions(rng, image), op="tld4.b")


def _gradients(rng: Generator, size: int, axes: int) -> list[list[Any]]:
    """Along the axes, and a power of two texels long, so that they name a whole level."""
    along = np.eye(axes)[rng.integers(0, axes, THREADS)] * 2.0 ** rng.integers(-1, 5, (THREADS, 1))
    return [list(along.T / size), list(np.roll(along, 1, 1).T / -size / 2)]


def levels(rng: Generator) -> Iterator[Case]:
    for shape in SHAPES:
        size = (16,) * len(shape.size)
        image = replace(shape, size=size, channels=1, levels=4, normalized_coordinates=True)
        lod = rng.integers(-1, 6, THREADS) + rng.choice([-0.25, 0, 0.25], THREADS)
        yield fetch("point", image, places(rng, image), [lod], op="tex.level")
        gradients = _gradients(rng, 16, len(size))
        yield fetch("point", image, places(rng, image), *gradients, op="tex.grad")
    image = Image((16, 16), levels=3, normalized_coordinates=True)
    whole = rng.integers(0, 3, THREADS)
    yield fetch("base of several", image, places(rng, image))
    offsets = _offsets(rng, image)
    yield fetch("offset", image, places(rng, image), [whole * 1.0], offsets, op="tex.level")
    inside = [rng.integers(0, 16, THREADS) >> whole for _ in image.size]
    yield fetch("integer coordinates", image, inside, [whole], op="tex.level")
    halfway = [rng.integers(0, 8, THREADS) / 8 for _ in image.size]
    between = [rng.integers(0, 9, THREADS) / 4]
    yield fetch("trilinear", replace(image, filter="linear"), halfway, between, op="tex.level")
    faces = replace(image, cube=True, layers=6, channels=1)
    yield fetch("point", faces, _directions(rng, faces), [whole * 1.0], op="tex.level")


def level_sizes(rng: Generator) -> Iterator[Case]:
    image = Image((20, 6, 3), channels=1, levels=3, normalized_coordinates=True)
    code = "".join(
        f"txq.level.{query}.b32 %o{n}, [%h0], %i0;"
        for n, query in enumerate(("width", "height", "depth"))
    )
    yield Case("txq.level", code, [image], [rng.integers(0, 3, THREADS)], 3)


def query(op: str, image: Image, *names: str) -> Case:
    code = "".join(f"{op}.{name}.b32 %o{n}, [%h0];" for n, name in enumerate(names))
    label = f"{op} {' '.join(names)} of {'linear' if image.linear else image.geometry}"
    return Case(f"{label} {describe(image)}", code, [image], [], len(names))


def queries(_: Generator) -> Iterator[Case]:
    """CUDA's driver runs no kernel that asks for anything but sizes."""
    for op, surface in (("txq", False), ("suq", True)):
        for shape in SHAPES:
            names = ("width", "height", "depth")[: len(shape.size)]
            yield query(op, replace(shape, surface=surface), *names)
    yield query("txq", Image((70,), linear=True), "width")


def references(rng: Generator) -> Iterator[Case]:
    memory, flat = Image((70,), "s16", 2, linear=True), Image((13, 7), filter="linear")
    for name, case in {
        "memory": fetch("memory", memory, [rng.integers(-9, 99, THREADS)]),
        "picture": fetch("picture", flat, places(rng, flat)),
        "measured": query("txq", flat, "width", "height"),
    }.items():
        yield replace(case, code=case.code.replace("%h0", name), reference=name)
    case = fetch("through a register", SHAPES[1], places(rng, SHAPES[1]))
    yield replace(case, code="mov.u64 %h0, moved;" + case.code, reference="moved")
