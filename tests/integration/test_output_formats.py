"""Bundles, as LLVM's own bundler reads them, and the forms that a host program embeds."""

import struct

from driver_support import SAXPY, TARGET, DriverTest
from support import LLVM_TOOLS, SIX_TARGETS

BUNDLER = LLVM_TOOLS / "clang-offload-bundler"
PREFIX = "hipv4-amdgcn-amd-amdhsa--"


class BundleTest(DriverTest):
    def split(self, bundle, target):
        arguments = "--type=o", f"--input={bundle}", f"--targets={PREFIX}{target}", "--output=part"
        self.run_tool(BUNDLER, "--unbundle", *arguments)
        return self.read("part")

    def test_each_entry_is_the_plain_code_object(self):
        self.compile("--offload-arch=" + ",".join(SIX_TARGETS), SAXPY, "-o", "fat")
        listed = self.run_tool(BUNDLER, "--list", "--type=o", "--input=fat").stdout.split()
        self.assertCountEqual(listed, [PREFIX + target for target in SIX_TARGETS])
        for target in SIX_TARGETS:
            self.compile(f"--offload-arch={target}", SAXPY, "-o", "plain")
            self.assertEqual(self.split("fat", target), self.read("plain"))
        self.check_code_object(self.folder / "fat", "programs/saxpy", SIX_TARGETS)

    def test_particular_entries_precede_general_ones(self):
        self.compile("--offload-arch=gfx11-generic,gfx90a,gfx90a:xnack-,gfx90a", SAXPY, "-o", "fat")
        data, at, ids = self.read("fat"), 32, []
        for _ in range(struct.unpack_from("<Q", data, 24)[0]):
            offset, _, length = struct.unpack_from("<QQQ", data, at)
            self.assertEqual((offset % 4096, data[offset : offset + 4]), (0, b"\x7fELF"))
            at += 24 + length
            ids.append(data[at - length : at].decode().removeprefix(PREFIX))
        self.assertEqual(ids, ["gfx90a:xnack-", "gfx90a", "gfx11-generic"])

    def test_compressed_bundle_is_version_2(self):
        self.compile(TARGET, SAXPY, "-o", "plain")
        self.compile(TARGET, SAXPY, "--emit=bundle", "-o", "bundle")
        self.compile(TARGET, SAXPY, "--compress", "-o", "packed")
        sizes = len(self.read("packed")), len(self.read("bundle"))
        self.assertEqual(
            struct.unpack_from("<4sHHII", self.read("packed")), (b"CCOB", 2, 1, *sizes)
        )
        self.assertEqual(self.split("packed", "gfx1100"), self.read("plain"))


class EmbeddingTest(DriverTest):
    def check_embedded(self, declarations, symbol, *inputs):
        """A host program in C, and in C++, must see the bytes of the plain output."""
        self.compile(TARGET, SAXPY, "-o", "plain")
        (self.folder / "main.c").write_text(
            f"#include <stdio.h>\n{declarations}\n"
            f'int main(void) {{ FILE *out = fopen("copy", "wb");\n'
            f"  return !fwrite({symbol}, {symbol}_size, 1, out) || (size_t){symbol} % 4096; }}\n"
        )
        for language in ["c", "c++"]:
            strict = "-Wall", "-Wextra", "-pedantic", "-Werror", "-Wl,--fatal-warnings"
            self.run_tool(LLVM_TOOLS / "clang", *strict, *inputs, "-x", language, "main.c")
            self.run_tool("./a.out")
            self.assertEqual(self.read("copy"), self.read("plain"))

    def test_header_named_after_any_input(self):
        (self.folder / '2 "*.ptx').write_bytes(SAXPY.read_bytes())
        self.compile(TARGET, '2 "*.ptx', "--emit=header", "-o", "code.h")
        self.check_embedded('#include "code.h"\n#include "code.h"', "_2____hsaco")

    def test_host_object(self):
        self.compile(TARGET, SAXPY, "--emit=object", "--symbol=code")
        declarations = "extern const unsigned char code[];\nextern const size_t code_size;"
        self.check_embedded(declarations, "code", "saxpy.o")
