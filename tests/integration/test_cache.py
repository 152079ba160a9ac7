"""The cache reuses all that it may, and nothing else."""

from driver_support import TARGET, UNTRANSLATABLE, DriverTest, kernel

CALL = "{ .param .b32 v; call (v), helper, (); ld.param.b32 %r0, [v]; }"


def helper(value=1, name="helper"):
    return f".func (.param .b32 r) {name}() {{ st.param.b32 [r], {value}; ret; }}\n"


class CacheTest(DriverTest):
    def recompiled(self, *parts, flags=()):
        """How many kernels miss the cache. Output and messages must be those of a fresh run."""
        self.write("a.ptx", *parts)
        fresh = self.compile(TARGET, "a.ptx", *flags, "-o", "fresh")
        cached = self.compile(TARGET, "a.ptx", *flags, "--cache-dir=cache", "--report=r.json")
        self.assertEqual(self.read("a.hsaco"), self.read("fresh"))
        self.assertEqual(cached.stderr, fresh.stderr)
        self.messages = cached.stderr
        return self.read_json("r.json")["statistics"]["compiled"]

    def test_editing_one_kernel_recompiles_one_kernel(self):
        self.assertEqual(self.recompiled(kernel("a"), kernel("b"), kernel("c")), 3)
        self.assertEqual(self.recompiled(kernel("a"), kernel("b"), kernel("c")), 0)
        longer = kernel("a", "add.u32 %r0, %r0, 5;\n\n")
        self.assertEqual(self.recompiled(longer, kernel("b"), kernel("c")), 1)
        self.assertEqual(self.recompiled(kernel("c"), "// moved\n", longer), 0)

    def test_what_a_kernel_depends_on(self):
        def take_address(name):
            return kernel(f"take_{name}", f"mov.u64 %rd1, {name};\ncvt.u32.u64 %r0, %rd1;")

        functions = helper(name="f") + helper(name="g")
        load = kernel("k", "ld.volatile.shared.u32 %r0, [tile];")
        nested = "{ .shared .u32 x; st.volatile.shared.u32 [x], 1; }"
        for name, count, before, after in [
            ("callee", 1, helper(1) + kernel("k", CALL), helper(2) + kernel("k", CALL)),
            ("declaration", 1, ".shared .u32 tile[4];" + load, ".shared .u32 tile[8];" + load),
            ("bounds", 1, kernel("k"), kernel("k", directives=".maxntid 64")),
            (
                "address",
                2,
                functions + take_address("g"),
                functions + take_address("f") + take_address("g"),
            ),
            (
                "alias",
                1,
                *(
                    helper(1, "f")
                    + helper(2, "g")
                    + f".func (.param .b32 r) helper();\n.alias helper, {target};\n"
                    + kernel("k", CALL)
                    for target in "fg"
                ),
            ),
            (
                "scope",
                1,
                kernel("k", nested + nested.replace("1; }", "1; st.volatile.shared.u32 [x], 2; }")),
                kernel("k", nested[:-1] + nested + "st.volatile.shared.u32 [x], 2; }"),
            ),
        ]:
            with self.subTest(name):
                self.recompiled(before, kernel("other"))
                self.assertEqual(self.recompiled(after, kernel("other")), count)

    def test_variables_are_compiled_anew(self):
        for value in [1, 2]:
            self.recompiled(f".global .u32 g = {value};\n", kernel("k", "ld.global.u32 %r0, [g];"))

    def test_line_tables_count_only_when_asked_for(self):
        for flags, counts in [([], [1, 0, 0]), (["-g"], [1, 1, 1])]:
            found = [
                self.recompiled(f'.file 1 "{file}"\n', kernel("k", f".loc 1 {line} 1"), flags=flags)
                for file, line in [("a.cu", 5), ("a.cu", 6), ("b.cu", 6)]
            ]
            self.assertEqual(found, counts)

    def test_options_and_targets(self):
        self.recompiled(kernel("k"))
        for flag in [
            *["-O1", "--fmad=false", "-maxntid=k=64", "-maxrregcount=32", "--schedule=ilp"],
            *["--wavefront-size=64", "--offload-arch=gfx1101", "--disable=pointer-recovery"],
        ]:
            with self.subTest(flag):
                self.assertEqual(self.recompiled(kernel("k"), flags=[flag]), 1)

    def test_warnings_move_with_their_kernel(self):
        broken = f".func f() {{ .reg .b64 %rd0; .reg .b32 %r0;\n{UNTRANSLATABLE}\nret; }}\n"
        call = "p: .callprototype _ ();\nld.global.u64 %rd1, [%rd0];\ncall %rd1, (), p;"
        parts = broken, ".global .u64 table = f;\n", kernel("k", call)
        self.recompiled(*parts, flags=["--keep-going"])
        self.assertRegex(self.messages, r"a.ptx:5:1: warning")
        self.assertEqual(self.recompiled("\n" * 9, *parts, flags=["--keep-going"]), 0)
        self.assertRegex(self.messages, r"a.ptx:14:1: warning")

    def test_identical_kernels_in_one_run_compile_once(self):
        for index in range(3):
            body = f"bra $L__BB{index}_1;\n$L__BB{index}_1:"
            self.write(f"in/{index}.ptx", kernel(f"own{index}"), kernel("shared", body))
        done = self.compile(TARGET, "in", "--output-dir=out", "-j4")
        self.assertIn("(4 jobs run, 2 reused", done.stderr)
        self.assertEqual(self.kernels_in("out/2.hsaco"), ["own2", "shared"])

    def test_damaged_entries_are_compiled_again(self):
        self.recompiled(kernel("a"), kernel("b"))
        for damage in [lambda d: d[:-1], lambda d: d[:-99] + b"\xaa" + d[-98:], lambda d: b""]:
            for entry in (self.folder / "cache").iterdir():
                entry.write_bytes(damage(entry.read_bytes()))
            self.assertEqual(self.recompiled(kernel("a"), kernel("b")), 2)
        self.assertEqual(self.recompiled(kernel("a"), kernel("b")), 0)

    def test_size_is_bounded_and_other_files_are_spared(self):
        (self.folder / "cache").mkdir()
        (self.folder / "cache/mine").write_bytes(bytes(50_000))
        self.recompiled(*(kernel(f"k{index}") for index in range(20)), flags=["--cache-size=20K"])
        files = self.read_folder("cache")
        self.assertEqual(len(files.pop("mine")), 50_000)
        self.assertIn(sum(map(len, files.values())), range(10_000, 20 * 1024 + 1))

    def test_concurrent_runs_share_a_cache(self):
        self.write("a.ptx", *(kernel(f"k{index}") for index in range(12)))
        arguments = TARGET, "a.ptx", "--cache-dir=cache", "--cache-size=30K"
        runs = [self.start(*arguments, "-o", f"out{index}") for index in range(4)]
        self.compile(TARGET, "a.ptx")
        for index, run in enumerate(runs):
            self.assertEqual((run.communicate()[1], run.returncode), ("", 0))
            self.assertEqual(self.read(f"out{index}"), self.read("a.hsaco"))
