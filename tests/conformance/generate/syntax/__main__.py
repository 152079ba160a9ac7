"""The family syntax: legal spellings that compilers seldom emit.

A parse error fails a whole module, so each group of spellings is a suite of its own.
"""

from __future__ import annotations

import re

from generate.common.frame import Case, Module, main
from generate.syntax import modules as syntax_modules

SCOPES = {
    "shadowed_register": """
        .reg .u32 x; mov.u32 x, %i0;
        { .reg .u32 x; mov.u32 x, 5; { .reg .u32 x; mov.u32 x, 6; } add.u32 %o0, x, %i1; }
        mov.u32 %o1, x;""",
    "shadowed_by_other_type": """
        mov.u32 %r1, %i0;
        { .reg .pred %r1; setp.lt.s32 %r1, %i1, 0; selp.u32 %o0, 1, 2, %r1; }
        mov.u32 %o1, %r1;""",
    "shadowed_range": """
        mov.u32 %r1, %i0; mov.u32 %r3, %i1;
        { .reg .b32 %r<2>; mov.u32 %r1, 7; add.u32 %r3, %r3, %r1; }
        mov.u32 %o0, %r1; mov.u32 %o1, %r3;""",
    "outer_name_before_inner_declaration": """
        .reg .u32 x; mov.u32 x, %i0;
        { add.u32 %o0, x, 1; .reg .u32 x; mov.u32 x, 9; add.u32 %o1, x, 1; }
        mov.u32 %o2, x;""",
    "sibling_labels": """
        { .reg .pred p; setp.lt.s32 p, %i0, 0; @p bra SKIP; add.u32 %o0, %o0, 1; SKIP: }
        { .reg .pred p; setp.lt.s32 p, %i1, 0; @p bra SKIP; add.u32 %o0, %o0, 2; SKIP: }""",
    "shadowed_label": """
        L: add.u32 %o0, %o0, 1; setp.lt.s32 %p0, %i0, 0; setp.lt.and.u32 %p0, %o0, 9, %p0;
        { @%p0 bra L; add.u32 %o0, %o0, 16; L: add.u32 %o0, %o0, 256; }
        setp.lt.u32 %p1, %o0, 500; @%p1 bra L;""",
    "branch_out_of_scopes": """
        setp.lt.s32 %p0, %i0, 0;
        { { @%p0 bra OUT; } mov.u32 %o0, %i1; } {} {{}}
        OUT: add.u32 %o0, %o0, 1;""",
    "sibling_variables": """
        { .local .u32 v; st.local.u32 [v], %i0; ld.local.u8 %o0, [v+1]; }
        { .shared .u32 v; st.shared.u32 [v], 4; bar.sync 0; ld.shared.u32 %o1, [v]; }
        { .shared .u32 v; st.shared.u32 [v], 5; bar.sync 0; ld.shared.u32 %o2, [v]; }""",
    "register_shadows_parameter": "{ .reg .u32 p_in; add.u32 p_in, %i0, 1; mov.u32 %o0, p_in; }",
}


def _chain(declaration: str, names: str) -> str:
    """Gives each name a value of its own before any is read."""
    listed = names.split()
    writes = [f"add.u32 {name}, %i0, {n};" for n, name in enumerate(listed)]
    reads = [f"mad.lo.u32 %o0, %o0, 31, {name};" for name in listed]
    return "\n".join([declaration or f".reg .u32 {', '.join(listed)};", *writes, *reads])


NAMES = {
    "without_percent": _chain("", "a b1 temp_2 _x __y"),
    "dollars": _chain("", "$a a$ $1 %$ _$ a$b$ $L__BB0_1"),
    "percent_and_digits": _chain("", "%0 %1 %_ %1a"),
    "case_matters": _chain("", "v V %w %W w"),
    "like_type_names": _chain("", "u32 f32 pred global x rn lo"),
    "like_special_registers": _chain("", "tid laneid %tidx %clock_ %envreg"),
    "ranges": _chain(".reg .u32 t<3>, %s<11>, one;", "t0 t2 %s1 %s10 one"),
    "range_beside_plain_name": _chain(".reg .u32 n<2>; .reg .u32 n, n2;", "n n0 n1 n2"),
    "huge_range": _chain(".reg .u32 %big<100000>;", "%big0 %big99999"),
    "long": _chain("", f"{'n' * 600}a {'n' * 600}b"),
    "labels": """
        bra $L$1; %L: add.u32 %o0, %o0, 2; bra _9;
        $L$1: add.u32 %o0, %i0, 1; bra %L;
        _9 : shl.b32 %o0, %o0, 1;""",
}
OPCODE_NAMES = {
    "registers": _chain("", "min max abs set"),
    "label": "setp.lt.s32 %p0, %i0, 0; @%p0 bra exit; mov.u32 %o0, %i1; exit: add.u32 %o0, %o0, 1;",
}

QUAD = ".reg .v4 .u32 q; mov.v4.u32 q, {%i0, %i1, %i2, %i3};\n"
VECTORS = {
    "xyzw": QUAD + "sub.u32 %o0, q.x, q.w; sub.u32 %o1, q.z, q.y;",
    "rgba": QUAD + "sub.u32 %o0, q.r, q.a; sub.u32 %o1, q.b, q.g;",
    "component_written": QUAD
    + """setp.lt.s32 %p0, q.x, 0; @%p0 add.u32 q.z, q.z, q.g;
        mov.v4.u32 {%o0, %o1, %o2, %o3}, q;""",
    "loaded_and_stored": """
        .reg .v2 .f32 %pair; .local .align 8 .b8 spot[8];
        ld.global.v2.f32 %pair, [%in+8]; mov.b32 %pair.x, %i0; st.local.v2.f32 [spot], %pair;
        ld.local.v2.u32 {%o0, %o1}, [spot];""",
    "copied": QUAD + ".reg .v4 .u32 w; mov.v4.u32 w, q; mov.u32 q.y, 0; add.u32 %o0, w.y, q.y;",
    "swapped_in_place": """
        mov.u32 %o0, %i0; mov.u32 %o1, %i1; mov.v2.u32 {%o0, %o1}, {%o1, %o0};""",
    "packed_from_register": """
        .reg .v2 .b16 halves; mov.b32 halves, %i0; add.u16 halves.x, halves.x, halves.y;
        mov.b32 %o0, halves;""",
    "range": """
        .reg .v2 .u32 %w<2>; mov.u32 %w1.y, %i0; mov.u32 %w0.y, 3; add.u32 %o0, %w1.y, %w0.y;""",
    "special_register": ".reg .v4 .u32 id; mov.v4.u32 id, %ntid; add.u32 %o0, id.x, id.z;",
    "immediates_in_braces": "mov.b64 %d0, {%i0, 7}; mov.b64 {%o0, %o1}, %d0; mov.b32 %o2, {1, 2};",
    "one_element_in_braces": """
        .local .u32 spot; ld.global.b32 { %r0 }, [ %in + 4 ]; st.local.b32 [ spot + 0 ], { %r0 };
        ld.local.u32 %o0, [spot];""",
}
SINKS = {
    "mov.high": "mov.b64 %d0, {%i0, %i1}; mov.b64 {_, %o0}, %d0;",
    "mov.bytes": "mov.b32 {_, %c0, _, %c1}, %i0; mov.b16 %h0, {%c1, %c0}; cvt.u32.u16 %o0, %h0;",
    "ld": "ld.global.v4.u32 {%o0, _, _, %o1}, [%in+16];",
    "setp.first": "setp.lt.s32 _|%p0, %i0, 0; selp.u32 %o0, 1, 2, %p0;",
    "setp.second": "setp.lt.s32 %p0|_, %i0, 0; selp.u32 %o0, 1, 2, %p0;",
}

# Integer expressions are evaluated in 64 bits, signed unless an operand is unsigned.
EXPRESSIONS = {
    "arithmetic": ["2+3*4", "(2+3)*4", "10-3-2", "100/7/2", "-7/2", "7/-2", "+5", "- -5", "-(3)"],
    "remainder": ["17 % 5", "-7 % 3", "7 % -3"],
    "shifts": ["1<<40", "-16>>2", "-16U>>2", "1<<2+3", "256>>2>>1", "1<<63>>63"],
    "bitwise": ["~5", "12&10", "12|10", "12^10", "1|6^3&5", "~0>>60"],
    "comparisons": ["1<2", "2<=1", "-1<0", "-1<0U", "3>2>1", "2>=2", "1==1<2", "4!=4", "2&2==2"],
    "logical": ["!0", "!7", "2&&3", "0&&1", "0||5", "1||0&&0"],
    "conditional": ["1?2:3", "0?2:3", "0?1:0?2:3", "2>1?4+1:6"],
    "casts": ["(.u64)-1>>60", "(.s64)0xffffffffffffffff>>60", "(.u64)-8/2", "(.s64)5U-6<0"],
    "overflow": ["0x7fffffff+1", "0xffffffff*0xffffffff", "0x8000000000000000>>63"],
    "warp_size": ["WARP_SZ*2-1", "1<<WARP_SZ"],
    "float_comparisons": ["1.5<2.5", "0.1+0.2==0.3"],
}
INTEGER_LITERALS = {
    "octal": ["017", "0", "00", "0777U", "-010"],
    "binary": ["0b101", "0B11110000", "0b1U"],
    "hexadecimal": ["0xabcDEF", "0XF", "0x0f", "0x1e+1", "0xFFFFFFFFFFFFFFFFU", "-0x80000000"],
    "decimal": ["4294967296", "18446744073709551615", "-9223372036854775808", "42U"],
}
FLOAT_LITERALS = {
    "f32.bits": ["0f3F800000", "0Fbf800001", "0f00000001", "0f80000000", "0f7F800000"],
    "f32.decimal": ["1.0", "0.1", "1.", ".5", "1e3", "1.5E-3", "-0.0", "1e-40", "16777217.0"],
    "f32.from_f64_bits": ["0d3FF0000010000000", "0d3FF0000030000000", "0D3FB999999999999A"],
    "f32.rounded_twice": ["1.00000005960464477539062500000001"],
    "f32.expressions": ["1.0/3.0", "-(0.5+0.25)*2.0", "16777216.0+1.0+1.0"],
    "f64.bits": ["0d400921FB54442D18", "0D8000000000000001", "-0d3FF0000000000000"],
    "f64.decimal": ["0.1", "1e308", "2.5e+10", "123456789012345678901234567890.0"],
}
OPERANDS = {
    "narrowed": """
        add.u32 %o0, %i0, 0x100000001; and.b32 %o1, %i0, -256; mov.u16 %h0, -1;
        cvt.u32.u16 %o2, %h0; add.s32 %o3, %i0, 4294967295;""",
    "float_bits_in_integer_register": "mov.b32 %o0, 0f40490FDB; and.b32 %o1, %i0, 0f7F800000;",
    "immediate_first": "sub.u32 %o0, 7, %i0; shl.b32 %o1, 1, 4; setp.lt.s32 %p0, 0, %i0;"
    " selp.u32 %o2, 1+1, 2*2, %p0;",
    "predicate_constant": "mov.pred %p0, -1; mov.pred %p1, 2; and.pred %p0, %p0, %p1;"
    " selp.u32 %o0, %i0, 0, %p0;",
    "address_offsets": """
        add.u64 %d0, %in, 64; ld.global.u32 %o0, [%d0+4*3]; ld.global.u32 %o1, [%d0+-8];
        ld.global.u32 %o2, [%d0 + (1<<4)]; ld.global.u32 %o3, [%d0+010];
        ld.global.u32 %o4, [%d0+16-4];""",
}
ARRAYS = {
    "constant_index": "ld.global.u32 %o0, squares[3]; ld.global.u32 %o1, squares[1+1];",
    "address_of_element": "mov.u64 %d0, squares[2]; ld.global.u32 %o0, [%d0+4];",
}

FLOATS = "cvt.rn.f32.s32 %f0, %i0; cvt.rn.f32.s32 %f1, %i1; mul.rn.f32 %f1, %f1, 0f2F000000;\n"
MODIFIERS = {
    "ld.space_first": "ld.global.volatile.u32 %o0, [%in]; ld.global.acquire.gpu.u32 %o1, [%in+4];",
    "ld.scope_first": "ld.gpu.relaxed.global.u32 %o0, [%in]; ld.nc.global.u32 %o1, [%in+4];",
    "ld.type_first": "ld.u32.global %o0, [%in]; ld.s8.global.nc %o1, [%in+3];",
    "atom": """
        .shared .u32 cell; st.shared.u32 [cell], 1; bar.sync 0;
        atom.add.relaxed.cta.shared.u32 %r0, [cell], %i0; red.add.u32.shared [cell], %i1;
        atom.shared.cta.acq_rel.add.u32 %r0, [cell], 1; bar.sync 0; ld.shared.u32 %o0, [cell];""",
    "fma": FLOATS + "fma.sat.ftz.rz.f32 %f2, %f1, %f1, %f1; mov.b32 %o0, %f2;",
    "add": FLOATS + "add.f32.rm %f2, %f0, %f1; mov.b32 %o0, %f2;",
    "cvt": FLOATS + "cvt.sat.ftz.rni.s16.f32 %o0, %f0; cvt.s32.f32.rpi %o1, %f1;",
    "mad": "mad.hi.s32.sat %o0, %i0, %i1, %i2;",
    "setp": FLOATS + "setp.ftz.lt.f32 %p0, %f0, %f1; setp.s32.gt.and %p0, %i2, 0, !%p0;"
    " selp.u32 %o0, 1, 2, %p0;",
    "shfl": "shfl.bfly.sync.b32 %o0, %i0, 1, 31, -1; setp.lt.s32 %p0, %i0, 0;"
    " vote.ballot.sync.b32 %o1, %p0, -1;",
    "cvta": "cvta.global.u64 %d0, %in; cvta.to.u64.global %d0, %d0; ld.global.u32 %o0, [%d0];",
}
LAYOUT = {
    "comments.between_tokens": """
        /* a */ add.u32 /* b */ %o0 /* c */, // d
            %i0, /* e; mov.u32 %o0, 0;
        */ 8/**/ / /***/2 /* f */ ; // g /* not opened
        add.u32 %o0, %o0, 1; /* // */ add.u32 %o0, %o0, 2; /*/ add.u32 %o0, %o0, 4; */""",
    "comments.with_punctuation": """
        // } " ' { # \\ .entry
        /* } " */ mov.u32 %o0, %i0; //""",
    "no_spaces": "setp.lt.s32%p0,%i0,0;@!%p0 bra E;add.s32%o0,%i1,-1;E:mov.b64%d0,{%i0,%o0};"
    "mov.b64{%o1,%o2},%d0;",
    "spaces_everywhere": """
        setp.lt.s32\t%p0 ,\t%i0 , 0 ; @ ! %p0 ld.global.u32 %o0 , [ %in + 4 ] ;
        setp.lt.s32 %p0 | %p1 , %i1 , - 5 ; selp.u32 %o1 , 1 , 2 , %p1 ;""",
    "token_per_line": "mad.lo.u32\n%o0\n,\n%i0\n,\n3\n,\n%i1\n;",
    "space_before_modifier": "add .u32 %o0, %i0, 1; ld.global .u32 %o1, [%in];",
    "declarations_run_together": """
        .reg.b32 a,b;.reg.v2.u32 c;.local.align 8 .b8 d[8];
        mov.b32 a,%i0;not.b32 b,a;mov.v2.u32 c,{a,b};st.local.v2.u32[d],c;
        ld.local.u32 %o0,[d+4];""",
}


def _constants(groups: dict[str, list[str]]) -> list[Case]:
    """Each value is stored in full. A group named f32.* or f64.* has that type."""
    cases = []
    for name, values in groups.items():
        if name.startswith("f32."):
            lines = [f"mov.f32 %f0, {v}; mov.b32 %o{n}, %f0;" for n, v in enumerate(values)]
        else:
            move = "mov.f64 %d0" if name.startswith("f64.") else "mov.u64 %d0"
            lines = [f"{move}, {v}; mov.b64 {{%o{2 * n}, %o{2 * n + 1}}}, %d0;"
                     for n, v in enumerate(values)]  # fmt: skip
        cases.append(Case(name, "\n".join(lines), block=1))
    return cases


def _spelled(fragments: dict[str, str], *module: str) -> list[Case]:
    return [Case(name, body, module, block=32) for name, body in fragments.items()]


def _one_line(text: str) -> str:
    return re.sub(r"\s+", " ", text).strip()


def modules(_seed: int) -> list[Module]:
    squares = ".global .u32 squares[5] = {0, 1, 2*2, 3*3, 1<<4};"
    groups = {
        "scopes": _spelled(SCOPES),
        "names": _spelled(NAMES),
        "opcode_names": _spelled(OPCODE_NAMES),
        "vectors": _spelled(VECTORS),
        "sinks": _spelled(SINKS),
        "expressions": _constants(EXPRESSIONS),
        "literals": _constants(INTEGER_LITERALS) + _constants(FLOAT_LITERALS),
        "operands": _spelled(OPERANDS),
        "array_operands": _spelled(ARRAYS, squares),
        "modifier_order": _spelled(MODIFIERS),
        "layout": _spelled(LAYOUT),
    }
    commented = _spelled({"comments": LAYOUT["comments.between_tokens"]})
    plain = _spelled({"labels": SCOPES["shadowed_label"]})
    return [
        *(Module(name, cases, verbatim=True) for name, cases in groups.items()),
        Module("crlf", commented, verbatim=True, respell=lambda text: text.replace("\n", "\r\n")),
        Module("one_line", plain, verbatim=True, respell=_one_line),
        *syntax_modules.modules(),
    ]


if __name__ == "__main__":
    main("syntax", modules)
