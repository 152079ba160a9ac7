"""More live values and parameters than there are registers, used all over a kernel."""

from __future__ import annotations

from dataclasses import dataclass

from generate.random_kernels.statement import WORD, Frame, Shape, Site, Statement, Text, Threads
from generate.random_kernels.values import Idiom, emit_mix, mix

SETTINGS = 56  # parameters of 64 bits, beside the usual ones
ROW_WORDS = 4  # from the start of one thread's bank in the inputs to the next one's


def setting(number: int) -> int:
    return 0x9E3779B97F4A7C15 * (number + 1) % WORD**2


def prologue(shape: Shape) -> str:
    settings = (f"ld.param.b64 %setting{n}, [settings+{8 * n}];" for n in range(SETTINGS))
    words = (f"ld.global.u32 %bank{n}, [%address+{4 * n}];" for n in range(shape.bank))
    return f"""    .reg .b32 %bank<{shape.bank}>; .reg .b64 %setting<{SETTINGS}>;
    {" ".join(settings)}
    mad.wide.u32 %address, %t, {4 * ROW_WORDS}, %global_fragments;
    {" ".join(words)}"""


def _bank(frame: Frame, number: int) -> list[int]:
    table = frame.memory.inputs["fragments"]
    if (name := f"%bank{number}") not in frame.registers:
        frame.registers[name] = [table[own * ROW_WORDS + number] for own in frame["%t"]]
    return frame[name]


@dataclass
class Stir(Statement):
    """Changes a word of the bank by another, and perhaps by a setting."""

    way: str
    result: int
    source: int
    setting: int

    def emit(self, text: Text, members: str) -> None:
        result, source, factor = (
            f"%bank{self.result}",
            f"%bank{self.source}",
            f"%setting{self.setting}",
        )
        word, wide = text.fresh("b32"), text.fresh("b64")
        text.add(
            {
                "xor": f"xor.b32 {result}, {result}, {source};",
                "product": f"""cvt.u32.u64 {word}, {factor};
                               mad.lo.u32 {result}, {source}, {word}, {result};""",
                "wide": f"""mad.wide.u32 {wide}, {source}, {result}, {factor};
                            mov.b64 {{{word}, {result}}}, {wide};
                            add.u32 {result}, {result}, {word};""",
            }[self.way]
        )

    def run(self, frame: Frame, threads: Threads) -> None:
        results, sources = _bank(frame, self.result), _bank(frame, self.source)
        for thread in threads:
            a, b, c = results[thread], sources[thread], setting(self.setting)
            values = {"xor": a ^ b, "product": a + b * c, "wide": sum(divmod(a * b + c, WORD))}
            results[thread] = values[self.way] % WORD


@dataclass
class ObserveBank(Statement):
    number: int

    def emit(self, text: Text, members: str) -> None:
        emit_mix(text, f"%bank{self.number}")

    def run(self, frame: Frame, threads: Threads) -> None:
        for thread in threads:
            mix(frame, thread, _bank(frame, self.number)[thread])


def draw_stirs(site: Site) -> Statement | None:
    if site.is_in_callee:
        return None
    pick, among = site.random.choice, site.random.randrange
    return Idiom(
        [
            Stir(
                pick(["xor", "product", "wide"]),
                among(site.shape.bank),
                among(site.shape.bank),
                among(SETTINGS),
            )
            for _ in range(pick([2, 5, 30]))
        ]
    )
