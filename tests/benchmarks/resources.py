"""What a code object's kernels use, read from its metadata by one method for every compiler."""

from __future__ import annotations

import math
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

SIMDS = 4  # that share one LDS


@dataclass(frozen=True)
class Hardware:
    waves: int  # that one SIMD can hold
    vgprs: int  # of one SIMD, for each lane
    granule: int  # in which they are allocated
    lds: int  # bytes of a compute unit, or from gfx10 on of a pair of them


HARDWARE = {
    "gfx90a": Hardware(8, 512, 8, 64 << 10),
    "gfx942": Hardware(8, 512, 8, 64 << 10),
    "gfx950": Hardware(8, 512, 8, 160 << 10),
    "gfx1030": Hardware(16, 1024, 16, 128 << 10),
    "gfx1100": Hardware(16, 1536, 24, 128 << 10),
    "gfx1201": Hardware(16, 1536, 24, 128 << 10),
}


@dataclass(frozen=True)
class Resources:
    vgprs: int
    scratch: int
    lds: int
    lanes: int

    def occupancy(self, arch: str, threads: int, dynamic_lds: int) -> int:
        """Waves on one SIMD for such a launch, as registers and LDS allow."""
        hardware = HARDWARE[arch]
        allocated = math.ceil(max(self.vgprs, 1) / hardware.granule) * hardware.granule
        waves = min(hardware.waves, hardware.vgprs // allocated)
        if lds := self.lds + dynamic_lds:
            resident = hardware.lds // lds * math.ceil(threads / self.lanes)
            waves = min(waves, math.ceil(resident / SIMDS))
        return waves


def read_resources(code_object: Path) -> dict[str, Resources]:
    notes = subprocess.check_output(["llvm-readelf-22", "--notes", code_object], text=True)
    found = {}
    for kernel in re.split(r"^  - (?=\.)", notes, flags=re.M)[1:]:
        fields = dict(re.findall(r"^(?: {4})?\.(\w+): +(\S+)$", kernel, re.M))
        found[fields["name"]] = Resources(
            int(fields["vgpr_count"]),
            int(fields["private_segment_fixed_size"]),
            int(fields["group_segment_fixed_size"]),
            int(fields["wavefront_size"]),
        )
    return found
