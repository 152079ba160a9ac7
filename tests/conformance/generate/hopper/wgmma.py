"""wgmma. Shared memory is full of small values, of which the descriptors choose A and B."""

from __future__ import annotations

from dataclasses import dataclass

from generate.common import matrix_data as data
from generate.common.matrix_data import BITS, encode
from generate.common.matrix_ptx import Fragment, Module, advance, copy, entry
from suite import result, source

AREA = 8192  # bytes of shared memory for B, and for the A of each warpgroup
SWIZZLE_MODES = {0: 0, 128: 1, 64: 2, 32: 3}


@dataclass(frozen=True)
class Form:
    n: int
    d: str
    a: str
    b: str
    swizzle: int = 0  # bytes
    a_in_registers: bool = False
    transposed: str = ""  # "a", "b" or "ab": the operands whose M or N is contiguous, not K
    scenario: str = ""

    @property
    def opcode(self) -> str:
        shape = f"m64n{self.n}k{256 // BITS[self.a]}"
        return f"wgmma.mma_async.sync.aligned.{shape}.{self.d}.{self.a}.{self.b}"

    @property
    def name(self) -> str:
        words = [
            self.opcode.replace(".mma_async.sync.aligned", ""),
            "a_in_registers" * self.a_in_registers,
            f"swizzle{self.swizzle}" * bool(self.swizzle),
            f"transposed_{self.transposed}" * bool(self.transposed),
            self.scenario,
        ]
        return " ".join(filter(None, words))

    @property
    def steps(self) -> int:
        """As many instructions as it takes to cross one swizzled row along K."""
        return 1 if self.transposed else max(1, self.swizzle // 32)

    @property
    def groups(self) -> int:
        return 2 if self.scenario == "two_warpgroups" else 1


def descriptor(form: Form, operand: str) -> int:
    """All of a descriptor but its address, for a densely packed tile."""
    if not form.swizzle:
        leading, stride = (1024, 128) if form.scenario == "k_outermost" else (128, 256)
    else:
        leading, stride = 16 * form.swizzle if operand in form.transposed else 16, 8 * form.swizzle
    return SWIZZLE_MODES[form.swizzle] << 62 | stride >> 4 << 32 | leading >> 4 << 16


def _multiply(form: Form, d: Fragment, step: int) -> list[str]:
    a = Fragment(f"a{step}_", "s32", 4) if form.a_in_registers else "%a_descriptor"
    operands = [str(d), str(a), "%b_descriptor", "%keep" if step == 0 else "1"]
    if form.d != "s32":
        operands += ["-1" if form.scenario == f"negated_{side}" else "1" for side in "ab"]
    if BITS[form.a] == 16:
        operands += [str(int(side in form.transposed)) for side in "ab"[form.a_in_registers :]]
    lines = [f"add.u64 %{side}_descriptor, %{side}_descriptor, 2;" for side in "ab" if step]
    lines.append(f"{form.opcode} {', '.join(operands)};")
    if form.scenario == "two_groups_in_flight":
        lines += ["wgmma.commit_group.sync.aligned;", "wgmma.wait_group.sync.aligned 1;"]
    return lines


def _kernel(form: Form) -> str:
    d, size = Fragment("d", form.d, form.n // 2), AREA * (1 + form.groups)
    body = [f".shared .align 1024 .b8 tile[{size}];", d.declare(), ".reg .pred %keep;"]
    body += [".reg .b32 %start, %group;", ".reg .b64 %a_descriptor, %b_descriptor;"]
    body += copy("fill", "tile", "%memory_at", size, 128 * form.groups)
    body += ["fence.proxy.async.shared::cta;", "bar.sync 0;"]
    body += ["mov.u32 %start, tile;", "shr.u32 %group, %warp, 2;"]
    for side in "ba":
        body += [
            f"cvt.u64.u32 %{side}_descriptor, %start;",
            f"bfe.u64 %{side}_descriptor, %{side}_descriptor, 4, 14;",
            f"or.b64 %{side}_descriptor, %{side}_descriptor, {descriptor(form, side):#x};",
        ]
        if side == "b":
            body += [f"add.u32 %start, %start, {AREA};"]
            body += [f"mad.lo.u32 %start, %group, {AREA}, %start;"]
    body += [advance("a", 64), advance("c", d.size), advance("d", d.size), *d.load("%c_at")]
    for step in range(form.steps * form.a_in_registers):
        a = Fragment(f"a{step}_", "s32", 4)
        body += [a.declare(), *a.load("%a_at", 16 * step)]
    body.append(f"setp.{'ne' if form.scenario == 'sums_discarded' else 'eq'}.u32 %keep, 0, 0;")
    body.append("wgmma.fence.sync.aligned;")
    body += [line for step in range(form.steps) for line in _multiply(form, d, step)]
    body += ["wgmma.commit_group.sync.aligned;", "wgmma.wait_group.sync.aligned 0;"]
    return entry(form.name, ["memory", "a", "c", "d"], body + d.store("%d_at"))


HALF = ("f32", "f16", "f16")
FORMS = [
    Form(8, *HALF),
    Form(256, *HALF),
    Form(24, *HALF, scenario="k_outermost"),
    *(Form(32, *HALF, swizzle) for swizzle in (32, 64, 128)),
    Form(32, *HALF, 128, a_in_registers=True),
    Form(32, *HALF, transposed="a"),
    Form(32, *HALF, transposed="b"),
    *(Form(64, *HALF, swizzle, transposed="ab") for swizzle in (32, 64, 128)),
    Form(16, *HALF, 64, scenario="sums_discarded"),
    Form(16, *HALF, scenario="negated_b"),
    Form(16, *HALF, a_in_registers=True, scenario="negated_a"),
    Form(16, *HALF, 128, scenario="two_warpgroups"),
    Form(16, *HALF, 128, scenario="two_groups_in_flight"),
    Form(32, "f16", "f16", "f16", 128),
    Form(32, "f32", "bf16", "bf16", 64),
    Form(128, "f32", "bf16", "bf16", 128, a_in_registers=True, transposed="b"),
    Form(16, "f32", "tf32", "tf32", 128),
    Form(32, "f32", "e4m3", "e4m3", 128),
    Form(16, "f16", "e5m2", "e4m3", a_in_registers=True),
    Form(32, "s32", "s8", "s8", 128),
    Form(16, "s32", "u8", "s8", a_in_registers=True),
]


def suites(seed: int) -> dict[str, Module]:
    """Sums stay below 2048, as sums of 8-bit floats have fewer significant bits than f32."""
    module = Module("8.4", "sm_90a")
    for form in FORMS:
        threads, count = 128 * form.groups, 64 * form.n * form.groups
        given = []
        for role, kind, size in (("memory", form.b, AREA * (1 + form.groups)), ("a", form.a, AREA)):
            random = data.random_for(seed, role)
            values = data.factors(random, size * 8 // BITS[kind], kind)
            given.append(source(encode(values, kind)))
        c = source(encode(data.integers(data.random_for(seed, "c"), count, 7), form.d))
        module.text.append(_kernel(form))
        module.case(form.name, [*given, c, result(c.size, **data.exact(form.d))], block=threads)
    return {"wgmma": module}
