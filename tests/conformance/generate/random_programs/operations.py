"""The straight-line steps of a random program, as templates.

    =r  a destination     $r  a source register     #r  a source register or a constant
    <a|b>  one of these, chosen anew       {a|b}  one of these, the same throughout the template

The letter names a bank: r 32 bits, d 64 bits, h 16 bits, f f32, e f64, p predicates. %t0, %t1, %w,
%k0, %k1, %g, %x and %q are temporaries of those types.

Every step is defined for every input. Floats always name their rounding, so nothing may be fused.
A NaN's bits are open, so they never reach an integer. A divisor is never 0 or -1.
"""

from __future__ import annotations

ROUND = "<rn|rn|rn|rz|rm|rp>"
INTEGRAL = "<rni|rzi|rmi|rpi>"
FLOAT_TEST = "<eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan>"
ORDER = "<eq|ne|lt|le|gt|ge>"


def _of_each_width(template: str) -> list[str]:
    """N stands for the width and ? for its bank."""
    widths = (("16", "h"), ("32", "r"), ("32", "r"), ("64", "d"))
    return [template.replace("N", bits).replace("?", bank) for bits, bank in widths]


INTEGER = [
    *_of_each_width("<add|sub|mul.lo|mul.hi|min|max>.<s|u>N =?, $?, #?;"),
    *_of_each_width("mad.<lo|lo|hi>.<s|u>N =?, $?, #?, #?;"),
    *_of_each_width("<and|or|xor>.bN =?, $?, #?;"),
    *_of_each_width("<not.b|neg.s|abs.s|cnot.b|mov.b>N =?, $?;"),
    *_of_each_width("<shl.b|shr.u|shr.s>N =?, $?, <1|3|8|15|16|31|32|40|70>;"),
    *_of_each_width("and.b32 %t0, $r, <15|31|63|127>; <shl.b|shr.u|shr.s>N =?, #?, %t0;"),
    *_of_each_width("selp.bN =?, #?, #?, $p;"),
    *_of_each_width(f"setp.{ORDER}.<s|u>N =p, $?, #?;"),
    *_of_each_width("<div|rem>.<s|u>N =?, $?, <3|7|8|10|255|1000>;"),
    "shr.s32 %t0, $r, <0|12|24>; or.b32 %t0, %t0, 1; and.b32 %t0, %t0, -3;"
    " <div|rem>.<s|u>32 =r, $r, %t0;",
    "shr.s64 %w, $d, <0|20|50>; or.b64 %w, %w, 1; and.b64 %w, %w, -3;"
    " <div|rem>.<s|u>64 =d, $d, %w;",
    "<add|sub>.sat.s32 =r, $r, #r;",
    "mul.wide.<s|u>32 =d, $r, #r;",
    "mul.wide.<s|u>16 =r, $h, #h;",
    "mad.wide.<s|u>32 =d, $r, #r, $d;",
    "mul24.<lo|hi>.<s|u>32 =r, $r, $r;",
    "sad.<s|u>32 =r, $r, $r, $r;",
    "<popc|clz|brev>.b32 =r, $r;",
    "<popc|clz>.b64 =r, $d;",
    "brev.b64 =d, $d;",
    "bfind<|.shiftamt>.<s|u>32 =r, $r;",
    "bfind<|.shiftamt>.<s|u>64 =r, $d;",
    "and.b32 %t0, $r, 63; bfe.<s|u>32 =r, $r, <%t0|0|5|24>, <%t0|1|8|20>;",
    "and.b32 %t0, $r, 127; bfe.<s|u>64 =d, $d, <%t0|0|30>, <%t0|8|40>;",
    "and.b32 %t0, $r, 63; bfi.b32 =r, $r, #r, <%t0|0|5|24>, <%t0|1|8|20>;",
    "and.b32 %t0, $r, 127; bfi.b64 =d, $d, $d, <%t0|0|30>, <%t0|8|40>;",
    "shf.<l|r>.<wrap|clamp>.b32 =r, $r, $r, <$r|7|16|32>;",
    "prmt.b32 =r, $r, #r, <$r|0x3210|0x5140|0x0123|0x7632|0xba98|0x4440>;",
    "prmt.b32.<f4e|b4e|rc8|ecl|ecr|rc16> =r, $r, $r, $r;",
    "lop3.b32 =r, $r, #r, $r, <0x96|0xe8|0xca|0xea|0x1b|0x80|0x6a|0x01|0xd4>;",
    "dp4a.<s|u>32.<s|u>32 =r, $r, $r, $r;",
    "dp2a.<lo|hi>.<s|u>32.<s|u>32 =r, $r, $r, $r;",
    "<vadd4|vsub4|vabsdiff4|vmax2|vavrg2>.{s|u}32.{s|u}32.{s|u}32<|.sat> =r, $r, $r, $r;",
    "{add|sub}.cc.u32 %t0, $r, #r; {add|sub}c.cc.u32 %t1, $r, $r; {add|sub}c.u32 =r, %t0, %t1;",
    "mad.lo.cc.u32 %t0, $r, $r, $r; madc.hi.u32 =r, $r, $r, %t0;",
    "<and|or|xor>.pred =p, $p, $p;",
    "not.pred =p, $p;",
    f"setp.{ORDER}.<and|or|xor>.<s|u>32 =p, $r, #r, <|!>$p;",
    f"set.{ORDER}.u32.<s|u>32 =r, $r, #r;",
    "slct.b32.s32 =r, $r, $r, $r;",
    "mov.b64 =d, [[$r, $r]];",
    "mov.b64 [[%t0, =r]], $d;",
    "mov.b32 =r, [[$h, $h]];",
    "mov.b32 [[%k0, =h]], $r;",
    "cvt.{s|u}64.{s|u}32 =d, $r;",
    "cvt.{s|u}32.{s|u}<8|16> =r, $r;",
    "cvt.<|sat.>s32.<s|u>64 =r, $d;",
    "cvt.<|sat.><s|u>16.s32 =h, $r;",
]

FLOATING = [
    *[f"<add|sub|mul>.{ROUND}<||.ftz><||||.sat>.f32 =f, $f, #f;"] * 4,
    *[f"fma.{ROUND}<||.ftz>.f32 =f, $f, #f, #f;"] * 2,
    f"div.{ROUND}<||.ftz>.f32 =f, #f, $f;",
    f"abs.f32 %g, $f; <sqrt|rcp>.{ROUND}.f32 =f, %g;",
    "<min|max><||.ftz><||.NaN>.f32 =f, $f, #f;",
    "<neg|abs><||.ftz>.f32 =f, $f;",
    *[f"<add|sub|mul>.{ROUND}.f64 =e, $e, #e;"] * 2,
    f"fma.{ROUND}.f64 =e, $e, #e, $e;",
    f"div.{ROUND}.f64 =e, $e, #e;",
    f"abs.f64 %x, $e; sqrt.{ROUND}.f64 =e, %x;",
    "<min|max>.f64 =e, $e, #e;",
    "selp.f32 =f, #f, $f, $p;",
    f"setp.{FLOAT_TEST}<||.ftz>.f32 =p, $f, #f;",
    f"setp.{FLOAT_TEST}.f64 =p, $e, #e;",
    "testp.<finite|infinite|number|subnormal>.f32 =p, $f;",
    "mov.b32 =f, $r;",
    "mov.b64 =e, $d;",
    "mov.b32 %g, $r; copysign.f32 =f, %g, $f;",
    *[f"cvt.{ROUND}.f32.<s|u>32 =f, $r;", f"cvt.{ROUND}.f32.<s|u>16 =f, $h;"] * 2,
    f"cvt.{ROUND}.f32.<s|u>64 =f, $d;",
    f"cvt.{ROUND}.f64.<s|u>64 =e, $d;",
    f"cvt.{ROUND}.f32.f64 =f, $e;",
    "cvt.f64.f32 =e, $f;",
    f"cvt.{INTEGRAL}.f32.f32 =f, $f;",
    f"cvt.{INTEGRAL}.f64.f64 =e, $e;",
    f"cvt.{INTEGRAL}.<s|u>32.f32 =r, $f;",
    f"cvt.{INTEGRAL}.<s|u>64.f32 =d, $f;",
    f"cvt.{INTEGRAL}.<s|u>32.f64 =r, $e;",
    f"cvt.{INTEGRAL}.<s|u>64.f64 =d, $e;",
    "cvt.<rn|rz>.{f16|bf16}.f32 %k0, $f; cvt.f32.{f16|bf16} =f, %k0;",
    "<add|sub|mul>.rn.{f16|bf16} %k0, $h, $h; cvt.f32.{f16|bf16} =f, %k0;",
    "<min|max>.{f16|bf16} %k0, $h, $h; cvt.f32.{f16|bf16} =f, %k0;",
    "fma.rn<|.relu>.{f16|bf16}x2 %t0, $r, $r, $r; mov.b32 [[%k0, %k1]], %t0;"
    " cvt.f32.{f16|bf16} =f, <%k0|%k1>;",
    "cvt.rn.satfinite.{e4m3|e5m2}x2.f32 %k0, $f, $f; cvt.rn.f16x2.{e4m3|e5m2}x2 %t0, %k0;"
    " mov.b32 [[%k0, %k1]], %t0; cvt.f32.f16 =f, <%k0|%k1>;",
]

# For a whole warp at once.
WARP = [
    "shfl.sync.bfly.b32 =r, $r, <1|2|4|8|16|7|31>, 31, -1;",
    "shfl.sync.down.b32 =r, $r, <1|2|5|16>, <31|0x101f|0x181f>, -1;",
    "shfl.sync.up.b32 =r, $r, <1|2|5|16>, <0|0x1000|0x1800>, -1;",
    "and.b32 %t0, $r, 31; shfl.sync.idx.b32 =r, $r, <%t0|0|13|31>, <31|0x101f>, -1;",
    "vote.sync.ballot.b32 =r, <|!>$p, -1;",
    "vote.sync.<all|any|uni>.pred =p, $p, -1;",
    "redux.sync.<add.s|min.s|max.u|and.b|or.b|xor.b>32 =r, $r, -1;",
    "and.b32 %t0, $r, 3; match.any.sync.b32 =r, %t0, -1;",
]

# For the lanes that took one side of a branch, whose mask is in MASK.
GROUP = [
    "vote.sync.ballot.b32 %t0, $p, MASK; and.b32 =r, %t0, MASK;",
    "bfind.u32 %t0, MASK; shfl.sync.idx.b32 =r, $r, %t0, 31, MASK;",
    "redux.sync.<add.s|max.u|xor.b>32 =r, $r, MASK;",
]

# Accesses to SPACE at PLACE, by their size in bytes.
LOADS = {
    "ldSPACE.<s|u>8 =r, PLACE;": 1,
    "ldSPACE.<s|u>16 <=r|=h>, PLACE;": 2,
    "ldSPACE.<u32 =r|f32 =f|s32 =d>, PLACE;": 4,
    "ldSPACE.<u64 =d|f64 =e>, PLACE;": 8,
    "ldSPACE.v2.u32 [[%t0, %t1]], PLACE; sub.u32 =r, %t0, %t1;": 8,
}
STORES = {
    "stSPACE.u8 PLACE, $r;": 1,
    "stSPACE.u16 PLACE, <$r|$h>;": 2,
    "stSPACE.u32 PLACE, $r;": 4,
    "stSPACE.u64 PLACE, $d;": 8,
    "stSPACE.v4.u16 PLACE, [[$h, $h, $h, $h]];": 8,
}
ATOMICS = {
    "atomSPACE.<add.u|min.s|max.u|inc.u|dec.u|and.b|or.b|xor.b|exch.b>32 =r, PLACE, $r;": 4,
    "atomSPACE.<add.u|max.s|xor.b>64 =d, PLACE, $d;": 8,
    "atomSPACE.cas.b32 =r, PLACE, $r, $r;": 4,
}
