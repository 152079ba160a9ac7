"""Spellings at module scope: declarations, pragmas, debug data, versions and targets."""

from __future__ import annotations

from generate.common.frame import Case, Module, call, function, word_function

HEAD = "(.param .b32 value) {}(.param .b32 x, .param .b32 y)"
TWICE = "shl.b32 %r0, %r0, 1;"
LOOP = """
    and.b32 %r0, %i0, 7;
    again:
    {}
    mad.lo.u32 %o0, %o0, 31, %r0; sub.s32 %r0, %r0, 1; setp.gt.s32 %p0, %r0, 0; @%p0 bra again;
    """

LOCATIONS = """
    .loc 1 10 3
    add.u32 %o0, %i0, 1;
    $L__tmp0:
    .loc 2 4 9, function_name $L__name, inlined_at 1 10 3
    shl.b32 %o0, %o0, 2;
    .loc 2 5 1, function_name $L__name+2, inlined_at 1 10 3
    xor.b32 %o0, %o0, %i1;
    .loc 1 0 0
    $L__tmp1:
    """
FILES = """
.file 1 "kernel.cu"
.file 2 "include//a b;{c}/*d.h", 1700000000, 512
"""
SECTIONS = """
.section .debug_str
{
$L__name:
.b8 95,90,49,102
.b8 0
}
.section .debug_loc
{
.b64 $L__tmp0
.b64 $L__tmp1
.b16 1
.b8 0x50
.b32 .debug_str+2
.b32 $L__tmp1-$L__tmp0
.b64 0, 0
}
.section .debug_macinfo { }
"""

# suite: (.version, .target)
HEADERS = {
    "version_2_3": ("2.3", "sm_20"),
    "version_3_2": ("3.2", "sm_35, texmode_independent"),
    "version_9_0": ("9.0", "sm_90a"),
}
PORTABLE = """
    cvt.rn.f32.s32 %f0, %i0; cvt.rn.f32.s32 %f1, %i1; mad.rn.f32 %f0, %f0, %f1, %f0;
    mov.b32 %o0, %f0; mul24.lo.s32 %o1, %i0, %i1; bar.sync 0; membar.gl;
    """


def _declarations() -> list[Case]:
    use = call("%o0", "K_f", "%i0", "%i1")
    prototype = ".func " + HEAD.format("K_f") + ";"
    renamed = ".func (.param .b32 a) K_f(.param .b32 b, .param .b32 c);"
    definition = word_function("K_f", TWICE)
    pair = "ld.global.u32 %o0, [K_a]; ld.global.u32 %o1, [K_b+4]; ld.global.u32 %o2, [K_c];"
    return [
        Case("forward", use, [prototype, definition]),
        Case("forward.other_parameter_names", use, [renamed, definition]),
        Case("defined_after_use", call("%o0", "defined_last", "%i0", "%i1"),
             [".func " + HEAD.format("defined_last") + ";"]),
        Case("unused", "mov.u32 %o0, %i0;",
             [".extern .func K_absent(.param .b64 x);", ".global .u32 K_v[3];", definition]),
        Case("function_without_parentheses", "call K_f; mov.u32 %o0, %i0;",
             [function(".func K_f", "ret;")]),
        Case("variable_list", pair, [".global .u32 K_a = 1, K_b[2] = {2, 3}, K_c = 4;"]),
        Case("align_before_space", "ld.global.u32 %o0, [K_v+4];",
             [".align 8 .global .u32 K_v[2] = {5, 6};"]),
        Case("dollar_names", "ld.global.u8 %o0, [$str$1+1]; " + call("%o1", "$f$1", "%i0", "0"),
             [".global .b8 $str$1[3] = {72, 105, 0};", word_function("$f$1", TWICE)]),
        Case("register_shadows_variable", "{ .reg .u32 K_v; mov.u32 K_v, %i0; mov.u32 %o0, K_v; }\n"
             "ld.global.u32 %o1, [K_v];", [".global .u32 K_v = 8;"]),
        Case("names_of_library_functions",
             call("%o0", "memcpy", "%i0", "0") + call("%o1", "sqrtf", "%i1", "0")
             + "ld.global.u32 %o2, [main];",
             [word_function(name, TWICE) for name in ("memcpy", "sqrtf")]
             + [".global .u32 main = 3;"]),
    ]  # fmt: skip


def _pragmas() -> list[Case]:
    plain = LOOP.format("")
    return [
        Case("in_loop", LOOP.format('.pragma "nounroll";')),
        Case("on_kernel", plain, directives='.pragma "nounroll";'),
        Case("at_module_scope", plain, ['.pragma "nounroll";']),
        Case("list", LOOP.format('.pragma "nounroll", "nounroll";')),
        Case("used_bytes_mask", '.pragma "used_bytes_mask 0xf";\n'
             "ld.global.v4.u32 {%o0, %r1, %r2, %r3}, [%in];"),
    ]  # fmt: skip


def modules() -> list[Module]:
    last = word_function("defined_last", "sub.u32 %r0, %r0, %r1;")
    return [
        Module("declarations", _declarations(), respell=lambda text: f"{text}\n{last}\n"),
        Module("pragmas", _pragmas(), version="8.3", verbatim=True),
        Module("line_info", [Case("located", LOCATIONS)], version="7.5", verbatim=True,
               respell=lambda text: text + FILES + SECTIONS),
        *(
            Module(name, [Case("arithmetic", PORTABLE)], target, version)
            for name, (version, target) in HEADERS.items()
        ),
    ]  # fmt: skip
