"""Direct, recursive and indirect calls."""

from __future__ import annotations

from generate.common.frame import (
    Case,
    Module,
    call,
    call_in_table,
    function,
    function_table,
    word_function,
)

MIX = word_function("mix", "mad.lo.u32 %r0, %r0, 31, %r1;")
CHOICES = [
    word_function("plus", "add.u32 %r0, %r0, %r1;"),
    word_function("minus", "sub.u32 %r0, %r0, %r1;"),
    word_function("spill", """.local .align 8 .u32 pair[2]; st.local.v2.u32 [pair], {%r0, %r1};
        and.b32 %r2, %r0, 4; mov.u32 %r3, pair; add.u32 %r2, %r2, %r3; ld.local.u32 %r0, [%r2];"""),
]  # fmt: skip
SHAPE = "\nshape: .callprototype (.param .b32 _) _ (.param .b32 _, .param .b32 _);\n"
HALF = "setp.lt.s32 %p0, %i3, 0; "


def _choose(key: str) -> str:
    """Leaves one of the CHOICES in %d0."""
    return f"""rem.u32 %r0, {key}, 3; mov.u64 %d0, plus; setp.eq.u32 %p0, %r0, 1;
        @%p0 mov.u64 %d0, minus; setp.eq.u32 %p0, %r0, 2; @%p0 mov.u64 %d0, spill; """


def _block(text: str) -> str:
    return f"\n{{\n{text}\n}}\n"


def _signatures() -> list[Case]:
    struct = function(
        ".func (.param .align 8 .b8 r[24]) K_f(.param .align 8 .b8 s[24])",
        """ld.param.s8 %r0, [s+1]; ld.param.u16 %h0, [s+2]; ld.param.u64 %d0, [s+8];
        ld.param.v2.u32 {%r1, %r2}, [s+16]; st.param.u64 [r], %d0; st.param.u32 [r+8], %r0;
        st.param.v2.u16 [r+12], {%h0, %h0}; st.param.v2.u32 [r+16], {%r2, %r1}; ret;""",
    )
    indexed = function(
        ".func (.param .b32 r) K_f(.param .align 16 .b8 s[16], .param .b32 at)",
        """mov.u64 %d0, s; ld.param.u32 %r0, [at]; mad.wide.u32 %d1, %r0, 1, %d0;
        ld.local.u32 %r1, [%d1]; st.local.u32 [%d1], 0; ld.local.u32 %r2, [%d0];
        add.u32 %r1, %r1, %r2; st.param.b32 [r], %r1; ret;""",
    )
    narrow = function(
        ".func (.param .b32 r) K_f(.param .b8 a[3], .param .f64 b, .param .align 2 .b8 c[2])",
        """ld.param.s8 %r0, [a+2]; ld.param.f64 %fd0, [b]; cvt.rzi.s32.f64 %r1, %fd0;
        ld.param.s16 %r2, [c]; mad.lo.u32 %r0, %r0, %r2, %r1; st.param.b32 [r], %r0; ret;""",
    )
    words = range(40)
    many = function(
        f".func (.reg .b32 %sum) K_f({', '.join(f'.reg .b32 %a{n}' for n in words)})",
        "mov.u32 %sum, 0; " + "".join(f"mad.lo.u32 %sum, %sum, 3, %a{n}; " for n in words) + "ret;",
    )
    large = function(
        ".func (.param .align 4 .b8 r[160]) K_f(.param .align 4 .b8 s[160])",
        "".join(f"ld.param.u32 %r0, [s+{4 * n}]; st.param.u32 [r+{156 - 4 * n}], %r0; "
                for n in words) + "ret;",
    )  # fmt: skip
    return [
        Case("struct", _block(""".param .align 8 .b8 s[24]; .param .align 8 .b8 r[24];
             st.param.u32 [s], %i0; st.param.v2.u32 [s+8], {%i1, %i2};
             st.param.v2.u32 [s+16], {%i3, %t}; call.uni (r), K_f, (s);
             ld.param.v2.u32 {%o0, %o1}, [r]; ld.param.v2.u32 {%o2, %o3}, [r+8];
             ld.param.u32 %o4, [r+20];"""), [struct]),
        Case("struct.address_taken", _block(""".param .align 16 .b8 s[16]; .param .b32 at;
             .param .b32 r; and.b32 %r0, %i0, 12; st.param.v4.u32 [s], {%i0, %i1, %i2, %i3};
             st.param.b32 [at], %r0; call (r), K_f, (s, at); ld.param.b32 %o0, [r];"""), [indexed]),
        Case("struct.160_bytes", _block(
             ".param .align 4 .b8 s[160]; .param .align 4 .b8 r[160]; "
             + "".join(f"add.u32 %r0, %i0, {n}; st.param.u32 [s+{4 * n}], %r0; " for n in words)
             + "call (r), K_f, (s); ld.param.u32 %o0, [r]; ld.param.u32 %o1, [r+152];"), [large]),
        Case("narrow_and_wide", _block(""".param .b8 a[3]; .param .f64 b; .param .align 2 .b8 c[2];
             .param .b32 r; st.param.b8 [a+2], %i0; cvt.rn.f64.s32 %fd0, %i1;
             st.param.f64 [b], %fd0; st.param.b16 [c], %i2; call (r), K_f, (a, b, c);
             ld.param.b32 %o0, [r];"""), [narrow]),
        Case("reg.forty_arguments",
             f"call (%o0), K_f, ({', '.join(f'%i{n % 4}' if n % 3 else str(n) for n in words)});",
             [many]),
        Case("reg.callee_writes_argument", "call (%o0), K_f, (%i0); mov.u32 %o1, %i0;",
             [function(".func (.reg .b32 %y) K_f(.reg .b32 %x)",
                       "add.u32 %x, %x, 1; shl.b32 %y, %x, 1; ret;")]),
        Case("reg.result_is_argument", "mov.u32 %o0, %i0; call (%o0), K_f, (%o0, %o0);",
             [function(".func (.reg .b32 %y) K_f(.reg .b32 %a, .reg .b32 %b)",
                       "mov.u32 %y, 5; add.u32 %y, %y, %a; mul.lo.u32 %y, %y, %b; ret;")]),
        Case("reg.for_param", "call (%o0), mix, (%i0, 17);", [MIX]),
        Case("no_arguments", "call K_f; call.uni K_f, (); bar.sync 0; ld.global.u32 %o0, [K_v];",
             [".global .u32 K_v;", function(".func K_f()", "st.global.u32 [K_v], 7;")]),
    ]  # fmt: skip


def _register_returns() -> list[Case]:
    """Forms outside the ABI, which only modules without recursion or indirect calls may use."""
    return [
        Case("two_results", "call (%o0, %o1), K_f, (%i0, %i1);",
             [function(".func (.reg .b32 %lo, .reg .b32 %hi) K_f(.reg .b32 %a, .reg .b32 %b)",
                       "min.s32 %lo, %a, %b; max.s32 %hi, %a, %b; ret;")]),
        Case("results_swap_arguments", """mov.u32 %o0, %i0; mov.u32 %o1, %i1;
             call (%o0, %o1), K_f, (%o0, %o1);""",
             [function(".func (.reg .b32 %x, .reg .b32 %y) K_f(.reg .b32 %a, .reg .b32 %b)",
                       "mov.u32 %x, %b; mov.u32 %y, %a; ret;")]),
        Case("vector", """.reg .v2 .u32 %pair; mov.v2.u32 %pair, {%i0, %i1};
             call (%pair), K_f, (%pair); mov.v2.u32 {%o0, %o1}, %pair;""",
             [function(".func (.reg .v2 .u32 %y) K_f(.reg .v2 .u32 %x)",
                       "add.u32 %y.x, %x.x, %x.y; sub.u32 %y.y, %x.x, %x.y; ret;")]),
    ]  # fmt: skip


def _flow() -> list[Case]:
    early = word_function("K_f", """again: and.b32 %r2, %r0, 3; setp.eq.u32 %p0, %r2, 0;
        @!%p0 bra more; st.param.b32 [value], %r1; ret;
        more: shr.u32 %r0, %r0, 2; add.u32 %r1, %r1, %r2; setp.ne.u32 %p0, %r2, 3;
        @%p0 bra again;""")  # fmt: skip
    leave = word_function("K_f", "setp.lt.s32 %p0, %r1, 0; @%p0 exit;")
    store = function(".func K_f(.reg .b64 %at, .reg .b32 %x)", "st.u32 [%at], %x; ret;")
    never = function(".func K_f() .noreturn", "exit;")
    weak = word_function("K_f", "not.b32 %r0, %r0;", ".weak")
    head = ".func (.param .b32 value) {}(.param .b32 x, .param .b32 y);"
    alias = [word_function("K_f", "sub.u32 %r0, %r1, %r0;", ".visible"),
             ".visible " + head.format("K_other"), ".alias K_other, K_f;"]  # fmt: skip
    inner = word_function("K_f", call("%r2", "mix", "%r1", "7") + call("%r0", "mix", "%r2", "%r0"))
    once = call("%o0", "K_f", "%i0", "%i1")
    return [
        Case("nested", once, [MIX, inner]),
        Case("in_divergent_branch", f"""{HALF} @%p0 bra other; {call("%o0", "mix", "%i0", "1")}
             bra done; other: {call("%o0", "mix", "%i1", "2")} done:""", [MIX]),
        Case("predicated", HALF + "mov.u32 %o0, 9; @%p0 call (%o0), mix, (%i0, %i1);", [MIX]),
        Case("call.uni.by_warp", f"""setp.eq.u32 %p0, %warp, 0; @%p0 bra.uni done;
             {call("%o0", "mix", "%i0", "%i1", "call.uni")} done:""", [MIX], block=96),
        Case("several_returns", once, [early]),
        Case("exit_in_callee", once, [leave]),
        Case("callee_writes_callers_frame", """.local .align 8 .u32 pair[2];
             st.local.v2.u32 [pair], {%i0, %i1}; cvta.local.u64 %d0, pair; and.b32 %r0, %i2, 4;
             mad.wide.u32 %d0, %r0, 1, %d0; call K_f, (%d0, %t);
             ld.local.v2.u32 {%o0, %o1}, [pair];""", [store]),
        Case("noreturn", HALF + "@%p0 call K_f; mov.u32 %o0, %i0;", [never]),
        Case("weak", once, [weak]),
        Case("alias", call("%o0", "K_other", "%i0", "%i1"), alias),
    ]  # fmt: skip


def _recursion() -> list[Case]:
    def down(target: str, after: str, before: str = "") -> str:
        """Recurses %r0 times; the inner result is in %r3."""
        return f"""{before} setp.eq.u32 %p0, %r0, 0; mov.u32 %r3, %r1; @%p0 bra bottom;
            sub.u32 %r2, %r0, 1; {call("%r3", target, "%r2", "%r1")} bottom: {after}"""

    fold = "mad.lo.u32 %r0, %r3, 31, %r0;"
    fibonacci = f"""setp.lt.u32 %p0, %r0, 2; @%p0 bra bottom; sub.u32 %r2, %r0, 1;
        {call("%r3", "K_f", "%r2", "0")} sub.u32 %r2, %r0, 2; {call("%r0", "K_f", "%r2", "0")}
        add.u32 %r0, %r0, %r3; bottom:"""
    frame = """.local .align 16 .u32 kept[4]; st.local.v4.u32 [kept], {%r0, %r1, 3, %r0};"""
    reread = """and.b32 %r4, %r3, 12; mov.u32 %r5, kept; add.u32 %r4, %r4, %r5;
        ld.local.u32 %r0, [%r4]; """
    forward = ".func (.param .b32 value) K_g(.param .b32 x, .param .b32 y);"
    by_pointer = f"""setp.eq.u32 %p0, %r0, 0; @%p0 bra bottom; sub.u32 %r2, %r0, 1;
        mov.u64 %d0, K_f; {SHAPE} {call("%r3", "%d0", "%r2", "%r1", callees="shape")}
        mad.lo.u32 %r0, %r3, %r1, %r0; bottom:"""
    definitions = {
        "linear": [word_function("K_f", down("K_f", fold))],
        "tree": [word_function("K_f", fibonacci)],
        "with_local_array": [word_function("K_f", down("K_f", reread + fold, frame))],
        "mutual": [forward, word_function("K_f", down("K_g", fold)),
                   word_function("K_g", down("K_f", "xor.b32 %r0, %r3, 0x5a5a;"))],
        "through_pointer": [word_function("K_f", by_pointer)],
    }  # fmt: skip
    start = "and.b32 %r0, %i0, 7; " + call("%o0", "K_f", "%r0", "%i1")
    return [Case(name, start, module) for name, module in definitions.items()]


def _indirect() -> list[Case]:
    def through(callees: str, opcode: str = "call") -> str:
        return call("%o0", "%d0", "%i1", "%i2", opcode, callees)

    targets = "\nlist: .calltargets plus, minus, spill;\n"
    jump_table = ".global .u64 jumps[3] = {plus, minus, spill};"
    apply = function(
        ".func (.reg .b32 %y) K_apply(.reg .b64 %target, .reg .b32 %x)",
        SHAPE + call("%y", "%target", "%x", "77", callees="shape") + "ret;",
    )
    shared = word_function("K_f", """.shared .u32 cell; st.shared.u32 [cell], 12; bar.sync 0;
        ld.shared.u32 %r0, [cell]; mov.u32 %r1, %tid.x; add.u32 %r0, %r0, %r1;""")  # fmt: skip
    fragments = {
        "prototype.by_lane": _choose("%i0") + SHAPE + through("shape"),
        "prototype.by_warp": _choose("%warp") + SHAPE + through("shape", "call.uni"),
        "prototype.in_divergent_branch": f"""{_choose("%i0")} {HALF} @%p0 bra done;
            {SHAPE} {through("shape")} done:""",
        "prototype.in_loop": f"""mov.u32 %r1, %i0; again: {_choose("%r1")} {SHAPE}
            {call("%o0", "%d0", "%o0", "%r1", callees="shape")} shr.u32 %r1, %r1, 7;
            setp.ne.u32 %p1, %r1, 0; @%p1 bra again;""",
        "calltargets": _choose("%i0") + targets + through("list"),
        "pointer.compared": _choose("%i0")
        + """mov.u64 %d1, minus; setp.eq.u64 %p1, %d0, %d1;
            selp.u32 %o0, 1, 2, %p1;""",
        "pointer.through_shared": f""".shared .align 8 .u64 slots[96]; {_choose("%i0")}
            mov.u32 %r1, slots; mad.lo.u32 %r2, %t, 8, %r1; st.shared.u64 [%r2], %d0; bar.sync 0;
            mad.lo.s32 %r2, %t, -8, %r1; ld.shared.u64 %d0, [%r2+760]; {SHAPE}
            {through("shape")}""",
    }
    from_table = """rem.u32 %r0, %i0, 3; mov.u64 %d0, jumps; mad.wide.u32 %d0, %r0, 8, %d0;
        ld.global.u64 %d0, [%d0];"""
    return [
        *(Case(name, body, CHOICES, block=96) for name, body in fragments.items()),
        Case("jump_table", from_table + through("jumps"), [*CHOICES, jump_table]),
        Case("pointer.as_argument", _choose("%i0") + "call (%o0), K_apply, (%d0, %i1);",
             [*CHOICES, apply]),
        Case("callee_uses_shared_and_tid", """ld.volatile.global.u64 %d0, [K_v];"""
             + SHAPE + through("shape"), [shared, ".global .u64 K_v = K_f;"], block=96),
    ]  # fmt: skip


def _large_tables() -> list[Case]:
    """Past 64 possible callees, a call goes through a dispatcher."""
    size = 67
    plain = [f"mad.lo.u32 %r0, %r0, {2 * n + 3}, %r1;" for n in range(size)]
    enter = f"rem.u32 %r0, %g, {size}; " + call_in_table("%o0", "K_table", "%r0", "%i0", "%i1")
    again = f"rem.u32 %r0, %i2, {size}; " + call_in_table("%o1", "K_table", "%r0", "%o0", "%t")
    leave = "setp.lt.s32 %p0, %r0, 0; @%p0 exit;"
    descend = f"""setp.eq.u32 %p0, %r1, 0; @%p0 bra bottom; shr.u32 %r2, %r1, 8;
        and.b32 %r3, %r0, 1; mul.lo.u32 %r3, %r3, {size - 1};
        {call_in_table("%r0", "K_table", "%r3", "%r1", "%r2")} xor.b32 %r0, %r0, %r1; bottom:"""
    tables = {
        "two_calls": plain,
        "one_callee_exits": [*plain[:-1], leave],
        "recursive": [descend, *plain[1:-1], descend],
    }
    cases = [
        Case(name, enter + again, function_table("K_table", bodies), block=96, grid=2)
        for name, bodies in tables.items()
    ]
    names = [f"K_{n}" for n in range(size)]
    swaps = [
        function(
            f".func (.param .align 4 .b8 r[12]) {name}(.param .align 4 .b8 s[12])",
            f"""ld.param.u32 %r0, [s+{n % 3 * 4}]; st.param.u32 [r], %r0;
            st.param.u32 [r+8], {n}; ret;""",
        )
        for n, name in enumerate(names)
    ]
    by_memory = f"""rem.u32 %r0, %t, {size}; mov.u64 %d0, K_table;
        mad.wide.u32 %d0, %r0, 8, %d0; ld.global.u64 %d0, [%d0];""" + _block(
        """.param .align 4 .b8 s[12]; .param .align 4 .b8 r[12]; st.param.u32 [s], %i0;
        st.param.u32 [s+4], %i1; st.param.u32 [s+8], %i2; call (r), %d0, (s), K_table;
        ld.param.u32 %o0, [r]; ld.param.u32 %o1, [r+8];"""
    )
    array = f".global .u64 K_table[{size}] = {{{', '.join(names)}}};"
    return [*cases, Case("structs", by_memory, [*swaps, array], block=96)]


def modules() -> list[Module]:
    return [
        Module("calls", _signatures() + _flow()),
        Module("calls_register_results", _register_returns()),
        Module("calls_recursive", _recursion()),
        Module("calls_indirect", _indirect()),
        Module("calls_large_tables", _large_tables()),
    ]
