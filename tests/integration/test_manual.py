"""Runs the commands that the README and the manual show, and follows their links."""

import json
import os
import re
import shutil

from driver_support import FIXTURES
from support import BUILD, COMPILER, ROOT, ToolTest

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND = re.compile(
    r"^    ((?:ptx2hsaco |gfxsim |cmake |cpack |ctest |make |build\S*/|tests/|\./|\.ci/).*)", re.M
)
COMMAND_IN_TABLE = re.compile(r"^\| `(tests/\S+\.(?:py|sh)\b[^`]*)`", re.M)
# CI runs these itself, or they rebuild the tree that this test runs in.
CI_ITSELF = re.compile(r"\.ci/|ctest |cmake --build build |cmake --preset|.*native\.sh")
# These need large downloads, CUDA or a build of their own, so here only their arguments are read.
DOWNLOADS = re.compile(
    r"tests/(libraries/(install|replay)|fuzz/|ptxas/)|.*--libraries|.*run\.py tiles"
)
# These take many minutes, so they run on a part of their input.
PARTS = {
    "tests/conformance/differential.py": "--batches 1 --arch gfx1100",
    "tests/benchmarks/run.py": "--arch gfx1100 --only saxpy --native native",
}
LAUNCH = {"kernel": "saxpy", "grid": [1, 1, 1], "block": [1, 1, 1], "dynamic_shared": 0}
LAUNCH |= {"params": "00" * 24, "pointers": []}
EMPTY_SAXPY = {"name": "empty", "buffers": [], "symbols": {}, "launches": [LAUNCH]}


def commands_of(page):
    text = page.read_text().replace("\\\n", " ")
    lines = COMMAND.findall(text) + COMMAND_IN_TABLE.findall(text)
    return [line.partition(" # ")[0].strip() for line in lines]


class Manual(ToolTest):
    def setUp(self):
        super().setUp()
        for name in ("tests", "examples"):
            (self.folder / name).symlink_to(ROOT / name)
        (self.folder / "build").symlink_to(BUILD)
        shutil.copy(ROOT / "examples/saxpy.ptx", self.folder)
        shutil.copy(FIXTURES / "libdemo.so", self.folder / "libggml-cuda.so")
        (self.folder / "PREFIX/lib").mkdir(parents=True)
        for name in ("ggml-cuda", "faiss", "xgboost", "nccl"):
            shutil.copy(FIXTURES / "libdemo.so", self.folder / f"PREFIX/lib/lib{name}.so")
        # Our own code stands in for the native build, which needs ROCm.
        (self.folder / "native/gfx1100").mkdir(parents=True)
        saxpy = ROOT / "tests/conformance/suites/programs/saxpy.ptx"
        self.compile("--offload-arch=gfx1100", saxpy, "-o", "native/gfx1100/saxpy.hsaco")
        (self.folder / "job.json").write_text(json.dumps([EMPTY_SAXPY]))
        stand_in = BUILD / "lib/libhip_stand_in.so"
        (self.folder / "libamdhip64.so").symlink_to(stand_in)
        self.settings = [
            f"HOME={self.folder}",
            f"PATH={self.folder / '.local/bin'}:{BUILD / 'bin'}:{os.environ['PATH']}",
            "GFXSIM_ARCH=gfx1100",
            f"PTX2HSACO={COMPILER}",
        ]
        self.stand_in = [f"LD_PRELOAD={stand_in}", f"LD_LIBRARY_PATH={self.folder}"]

    def shell(self, command, *settings):
        self.run_tool("env", *self.settings, *settings, "bash", "-ec", command)

    def try_command(self, command):
        if CI_ITSELF.match(command):
            return
        if DOWNLOADS.match(command):
            script, *words = command.split()
            self.assertTrue(os.access(ROOT / script, os.X_OK))
            if script.endswith(".py"):
                usage = self.run_tool(ROOT / script, "--help").stdout
                for word in words:
                    if word.startswith("--") or word.islower() and word.isalpha():
                        self.assertIn(word.partition("=")[0], usage)
        elif part := PARTS.get(command.split()[0]):
            self.shell(f"{command} {part}")
        elif "translate.py" in command:
            self.shell(f"{command} --output-dir libraries")
        elif command.startswith("gfxsim "):
            self.shell(f"ptx2hsaco --offload-arch=gfx942,gfx1100 saxpy.ptx; {command}")
        elif "--merge-manifests" in command:
            shard = "ptx2hsaco --offload-arch=gfx942 libggml-cuda.so --output-dir out --shard"
            self.shell(f"rm -rf out; {shard} 1/2; {shard} 2/2; {command}")
        elif "hardware.py" in command:
            self.shell(f"{command} tests/conformance/suites/programs/saxpy.ptx", self.stand_in[1])
        elif command.startswith("build-hip/"):
            self.shell(command, self.stand_in[0])
        elif command.startswith("./"):
            self.shell(f"cd tests/conformance; {command}")
        else:
            self.shell(command)

    def test_commands(self):
        commands = [(page.name, command) for page in PAGES for command in commands_of(page)]
        self.assertGreater(len(commands), 15)
        for page, command in commands:
            with self.subTest(page=page, command=command):
                self.try_command(command)

    def test_links(self):
        for page in PAGES:
            for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text()):
                with self.subTest(page=page.name, link=link):
                    path, _, anchor = link.partition("#")
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        heads = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                        slugs = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in heads]
                        self.assertIn(anchor, slugs)
