"""The shapes of expression that LLVM's instruction selection matches, and their near misses.

A rule is an opcode and its operands, or one operand alone. An operand is a symbol, a number or an
input; <a|b> is a choice, and ~ is .ftz in some kernels. A symbol's first rule ends the recursion.

`pack`, `low` and `high` stand for `mov` with a vector. Opcodes joined by + are a carry chain, and
take two operands each. `read` loads at an offset plus whatever brings it within bounds.
"""

MASK = "<255|0xff00|0xff0000|0xff000000|0xffff|0xffff0000|0xff00ff|0xffffff|0x7fffffff|127|15|1>"
NUMBER = f"<0|1|2|-1|3|31|64|1000|0x80000000|0x9e3779b9|{MASK}>"
RELATION = "<eq|ne|lt|le|gt|ge>"
FLOAT_RELATION = "<eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan>"
SINGLE = "<0f00000000|0f80000000|0f3f800000|0fbf800000|0f40000000|0f402df850|0f7f800000|0f3f000000>"

# Symbol: (register type, rules).
SYMBOLS = {
    "input": ("b32", "@<u32|u32|u32|u32|u32|u8|s8|u16|s16|tid>"),
    "logic": (
        "b32",
        f"""input; <and|or|xor>.b32 logic logic; <and|or|xor>.b32 logic logic; not.b32 logic;
        <and|or|xor>.b32 logic logic; <and|or|xor>.b32 logic {NUMBER};
        lop3.b32 logic logic logic <0x96|0xe8|0xca|0x1e|0x70|0xb8|0x6a|0xfe>""",
    ),
    "word": (
        "b32",
        f"""input; packed; byte; narrow; <add|sub|min|max>.<u|s>32 word word;
        <add|sub|min|max>.<u|s>32 word {NUMBER}; <and|or|xor>.b32 word <word|{NUMBER}>;
        <shl.b|shr.u|shr.s>32 word <1|2|3|4|8|8|16|16|24|31|amount>; <abs|neg>.s32 word;
        <mul|mul24>.<lo|hi>.<u|s>32 word <word|{NUMBER}>; mad.lo.u32 word word word;
        shf.<l|r>.<wrap|clamp>.b32 word word <0|1|8|16|31|amount>; <popc|clz|brev>.b32 word;
        bfind.<u|s>32 word; selp.b32 <word|{NUMBER}> <word|{NUMBER}> test; cvt.<u32.u|s32.s>16 half;
        <low|high>.b64 wide; <add|sub>.sat.s32 word word; sad.<u|s>32 word word word;
        bfi.b32 word word <0|4|8|16> <1|8|16>; bfe.<u|s>32 word <0|3|8|16> <1|5|8|16>;
        cvt.sat.<u8|s8|u16|s16|u32>.s32 word; bounded""",
    ),
    "bounded": ("b32", f"<min|max>.<u|s>32 limited <word|-128|{NUMBER}>"),
    "limited": ("b32", f"<min|max>.<u|s>32 word <word|-128|{NUMBER}>"),
    "amount": ("b32", "and.b32 input <31|63|24|7>; and.b32 word 31"),
    "bytes": (
        "b32",
        f"""input; input; <shl.b|shr.u|shr.s>32 bytes <8|16|24>; and.b32 bytes {MASK}; packed;
        cvt.s32.<s8|s16> bytes; cvt.<u32.u|s32.s>16 half; <low|high>.b64 wide; pack.b32 half half;
        prmt.b32 bytes <bytes|0> <0x0123|0x5410|0x7531|0x4440|0x8880|0x9991|0x3276|0xba98>;
        shf.<l|r>.wrap.b32 bytes bytes <8|16|24>; or.b32 bytes {MASK}""",
    ),
    "byte": (
        "b32",
        """@<u8|s8>; and.b32 bytes 255; shr.<u|s>32 bytes 24; bfe.<u|s>32 bytes <0|8|16|24> 8;
        cvt.s32.s8 bytes""",
    ),
    "placed": (
        "b32",
        "byte; shl.b32 byte <8|16|24>; and.b32 bytes <255|0xff00|0xff0000|0xff000000>",
    ),
    "byte0": ("b32", "and.b32 bytes 255; shr.u32 bytes 24; bfe.u32 bytes <8|16> 8"),
    "byte1": ("b32", "and.b32 bytes 0xff00; shl.b32 byte0 8"),
    "byte2": ("b32", "and.b32 bytes 0xff0000; shl.b32 byte0 16"),
    "byte3": ("b32", "and.b32 bytes 0xff000000; shl.b32 bytes 24"),
    "lower": ("b32", "or.b32 byte0 byte1; and.b32 bytes 0xffff; shr.u32 bytes 16; placed"),
    "upper": ("b32", "or.b32 byte2 byte3; and.b32 bytes 0xffff0000; shl.b32 bytes 16"),
    "packed": ("b32", "or.b32 lower upper; <or.b32|or.b32|add.u32|xor.b32> upper lower"),
    "product": (
        "b32",
        "mul.lo.u32 byte byte; mul.lo.u32 byte <byte|3|200|-5>; mul24.lo.<u|s>32 byte byte",
    ),
    "dot": (
        "b32",
        """product; add.u32 product dot; add.u32 dot product; mad.lo.u32 byte byte dot;
        <add.u32|add.u32|sub.u32|xor.b32|and.b32> product <dot|input>; mad.lo.u32 byte byte input;
        dp4a.<u|s>32.<u|s>32 bytes bytes dot""",
    ),
    "half": (
        "b16",
        """@<u16|u16|u8|s8>; <low|high>.b32 <input|bytes>; cvt.u16.u32 <word|input>;
        <add|sub|min|max|mul.lo|mul.hi>.<u|s>16 half <half|1|255|0x8000>; cvt.s16.s8 half;
        <shl.b|shr.u|shr.s>16 half <8|8|8|4|15>; <and|or|xor>.b16 half <half|255|0xff00>;
        selp.b16 half half test; <abs|neg>.s16 half""",
    ),
    "halves": (
        "b32",
        """cvt.<u32.u|s32.s>16 half; pack.b32 half half; mul.wide.<u|s>16 half half;
        <add.u32|xor.b32|or.b32|max.s32> halves <halves|input>;
        <shl.b|shr.u|shr.s>32 halves <8|16|24>; <div|rem>.<u|s>32 halves divisor;
        <add|min|max>.<u|s>16x2 halves halves;
        prmt.b32 halves halves <0x1032|0x5410|0x7632|0x3232>""",
    ),
    "narrow": (
        "b32",
        """and.b32 input <0xffffff|0x7fffff|0x3fffff|0xffff>; shr.<u|s>32 input <7|8|9|10|16>;
        cvt.s32.<s8|s16> input; <add.u32|or.b32> narrow <1|13762291|0x7fff00>""",
    ),
    # Neither zero nor, since the least number cannot be divided by it, minus one.
    "divisor": ("b32", "or.b32 even 1; or.b32 even 1; <3|7|241|-3|256|0x7fffff>"),
    "even": ("b32", "and.b32 <narrow|narrow|byte|input> <-4|0xfc|0xfffffc>"),
    "odd": ("b32", "or.b32 narrow 1"),
    "narrow_wide": ("b64", "cvt.<u64.u|s64.s>32 <narrow|input>; shr.<u|s>64 @u64 <31|32|33|40>"),
    "wide_divisor": ("b64", "cvt.<u64.u|s64.s>32 <divisor|odd>"),
    "quotient": (
        "b32",
        """<div|rem>.<u|s>32 narrow <divisor|odd>; <div|rem>.<u|s>32 input divisor;
        <low|high>.b64 wide_quotient""",
    ),
    "wide_quotient": ("b64", "<div|rem>.<u|s>64 narrow_wide wide_divisor"),
    "wide": (
        "b64",
        """@u64; cvt.<u64.u|s64.s>32 <word|narrow|input>; pack.b64 <word|0|65535|-1> <word|0|-1>;
        mul.wide.<u|s>32 <narrow|word> <narrow|word>; mad.wide.<u|s>32 narrow <narrow|1000> wide;
        <add|sub|add|mul.lo|mul.hi|min|max>.<u|s>64 wide <wide|wide|1|-1|0x100000000|0x80000000>;
        <shl.b|shr.u|shr.s>64 wide <1|8|24|32|32|40|63|amount>; selp.b64 wide <wide|0|-1> test;
        <and|or|xor>.b64 wide <wide|wide|0xffffffff|0xffffffff00000000|0x8000000000000000>""",
    ),
    "test": (
        "pred",
        f"""setp.{RELATION}.<u|s>32 input <input|{NUMBER}>;
        setp.{RELATION}.<u|s>32 word <word|{NUMBER}>;
        setp.{RELATION}.<u|s>64 wide <wide|0|-1|0xffffffff>;
        setp.{RELATION}.<u|s>16 half <half|0|255>; setp.<lt|ge>.u32 sum sum;
        <and|or|xor>.pred test test; not.pred test""",
    ),
    "sum": (
        "b32",
        """input; <add|sub>.u32 sum sum; <add|sub>.u32 sum flag; <add|sub>.u32 flag sum;
        add.cc.u32+addc.u32 sum sum addend addend; sub.cc.u32+subc.u32 sum sum addend addend;
        add.cc.u32+addc.cc.u32+addc.u32 sum sum sum addend addend addend; shl.b32 sum <1|2|3|4>;
        mad.lo.u32 sum <2|4|8|16> <sum|1|@same>;
        sub.cc.u32+subc.cc.u32+subc.u32 sum sum sum addend addend addend; high.b64 wide_sum""",
    ),
    "wide_sum": (
        "b64",
        "cvt.u64.u32 <sum|flag>; <add|sub>.u64 wide_sum wide_sum; pack.b64 addend addend",
    ),
    "addend": ("b32", "0; 0; sum"),
    "flag": ("b32", "selp.b32 <1|-1> 0 test; selp.b32 0 <1|-1> test"),
    "moved": ("b32", "shfl.sync.<bfly|bfly|up|down>.b32 <input|lanes> <1|1|2|3|4|8|16>"),
    "lanes": (
        "b32",
        f"""moved;
        <add.u|sub.u|sub.u|min.s|max.u|xor.b|and.b|mul.lo.u>32 <lanes|input|{NUMBER}> moved;
        <add.u|sub.u|or.b|mul.lo.u>32 moved <lanes|input|{NUMBER}>;
        <shl.b|shr.u|shr.s>32 moved amount; <shl.b|shr.u|shr.s>32 input moved_amount;
        <low|high>.b64 wide_lanes; mad.lo.u32 moved 7 lanes;
        selp.b32 <moved|input> <moved|lanes> lane_test; add.cc.u32+addc.u32 moved input moved lanes;
        sub.cc.u32+subc.u32 input moved input moved; add.sat.s32 <moved|1> <moved|1>""",
    ),
    "moved_amount": ("b32", "shfl.sync.bfly.b32 amount <1|2>"),
    "lane_test": ("pred", f"setp.{RELATION}.<u|s>32 <moved|input> <moved|0>"),
    "wide_lanes": (
        "b64",
        """pack.b64 moved <moved|input>; <add|sub|min>.u64 wide_lanes wide_lanes;
        mad.wide.u32 moved lanes wide_lanes; shl.b64 wide_lanes moved_amount""",
    ),
    "uniform": (
        "b32",
        """@tid; and.b32 @tid high_bits; shr.<u|s>32 @tid <5|6|amount|late_amount>;
        add.u32 uniform <uniform|@same>; selp.b32 uniform @same uniform_test""",
    ),
    "high_bits": ("b32", "shl.b32 input <5|6>; <-32|-64>"),
    "late_amount": ("b32", "or.b32 amount <6|8>"),
    "uniform_test": ("pred", f"setp.{RELATION}.u32 uniform <0|64|@same>"),
    "small": (
        "b32",
        """and.b32 <input|@tid> <3|7|15>; shr.<u|s>32 <input|word> <29|30>;
        <add|sub>.u32 small <small|1|-1|-9|100|0x7ffffffc|0x80000000|-4096>;
        add.u32 small <small|1|4>; mul.lo.u32 small <3|-1|4>; shl.b32 small <1|2|2>;
        selp.b32 small <small|0> test; <or|xor>.b32 small <small|1|8|16>;
        <min|max>.<u|s>32 small small""",
    ),
    "offset": (
        "b64",
        """cvt.<u64.u|s64.s>32 small; mul.wide.<u|s>32 small <1|4|4|-4|12>; shl.b64 offset <1|2>;
        <add|sub>.u64 offset <offset|8|-8|0x100000000>; mad.wide.<u|s>32 small 4 offset;
        selp.b64 offset <offset|0> test; or.b64 offset <1|4>""",
    ),
    "fetched": (
        "b32",
        """read.global offset; read.<global|global|local|shared> offset; read.shared small;
        xor.b32 fetched fetched; add.u32 fetched fetched""",
    ),
    "single": (
        "f32",
        f"""@f32; <add|sub|mul>.rn~<||.sat>.f32 single <single|{SINGLE}>; <neg|abs>.f32 single;
        fma.rn~<||.sat>.f32 single <single|{SINGLE}> <single|{SINGLE}>; cvt~.sat.f32.f32 single;
        <min|max>~.f32 single <single|{SINGLE}>; <min|max>~.f32 single <single|{SINGLE}>;
        selp.f32 <single|{SINGLE}> <single|{SINGLE}> float_test; cvt.f32.f16 float16;
        cvt.f32.f16 float16; cvt.rn~.f32.f64 double; cvt.rn.f32.<u|s>32 <byte|narrow|truncated>;
        signed; moved_single; <neg|abs>~.f32 single; clamped; neg.f32 clamped; cvt.f32.bf16 brain;
        selp.f32 single 0f402df850 constant_test; selp.f32 0f402df850 single constant_test;
        <add|mul>.rn~.f32 moved_single <single|moved_single>""",
    ),
    "clamped": ("f32", f"min~.f32 floored {SINGLE}; max~.f32 capped {SINGLE}"),
    "floored": ("f32", f"max~.f32 single {SINGLE}"),
    "capped": ("f32", f"min~.f32 single {SINGLE}"),
    "signed": ("f32", f"copysign.f32 number <single|{SINGLE}|0f00000000>"),
    "constant_test": ("pred", f"setp.{FLOAT_RELATION}~.f32 @f32 0f402df850"),
    "moved_single": ("f32", "shfl.sync.bfly.b32 single <1|2>"),
    # The sign of a NaN is not defined.
    "number": ("f32", "max~.f32 single 0fff800000"),
    "float16": (
        "f16",
        """@f16; cvt.rn<||.sat>.f16.f32 single; cvt.rn.f16.f32 <single|signed>;
        cvt.rn.f16.f64 double; <add|sub|mul>.rn<||.sat>.f16 float16 float16;
        fma.rn.f16 float16 float16 float16; <neg|abs>.f16 float16; <min|max>.f16 float16 float16;
        selp.b16 float16 float16 float_test; cvt.rn.f16.<u|s>16 half; cvt.rn.f16.<u|s>32 byte;
        <low|high>.b32 float16_pair; <low|high>.b32 float16_pair""",
    ),
    "float16_pair": (
        "b32",
        """pack.b32 float16 float16; pack.b32 float16 float16;
        <add|sub|mul>.rn<||.sat>.f16x2 float16_pair float16_pair; <neg|abs>.f16x2 float16_pair;
        fma.rn<||.sat>.f16x2 float16_pair float16_pair float16_pair;
        <min|max>.f16x2 float16_pair float16_pair;
        prmt.b32 float16_pair float16_pair <0x1032|0x5410|0x7632|0x3232|0x1076>;
        xor.b32 float16_pair <0x8000|0x80000000|0x80008000>""",
    ),
    "brain": (
        "bf16",
        """@bf16; cvt.rn.bf16.f32 <single|single|signed>; <add|sub|mul>.rn.bf16 brain brain;
        fma.rn.bf16 brain brain brain; <neg|abs>.bf16 brain; <min|max>.bf16 brain brain;
        <low|high>.b32 brain_pair""",
    ),
    "brain_pair": (
        "b32",
        """pack.b32 brain brain; <add|mul>.rn.bf16x2 brain_pair brain_pair;
        <neg|abs>.bf16x2 brain_pair; fma.rn.bf16x2 brain_pair brain_pair brain_pair;
        <min|max>.bf16x2 brain_pair brain_pair""",
    ),
    "double": (
        "f64",
        """@f64; cvt~.f64.f32 single; <add|sub|mul>.rn.f64 double double; <neg|abs>.f64 double;
        <min|max>.f64 double double; cvt.rn.f64.<u|s>32 word; cvt.sat.f64.f64 double;
        selp.f64 double <double|0d8000000000000000|0d3ff0000000000000> float_test""",
    ),
    "truncated": ("b32", "cvt.<rzi|rzi|rni|rmi|rpi>~.<u32|s32|s32|u8|s16>.f32 single"),
    "float_test": (
        "pred",
        f"""setp.{FLOAT_RELATION}~.f32 single <single|{SINGLE}>;
        <and|or>.pred float_test float_test; setp.{FLOAT_RELATION}~.f32 single <single|{SINGLE}>;
        not.pred float_test; setp.{FLOAT_RELATION}.f16 float16 float16;
        setp.{FLOAT_RELATION}.f64 double double""",
    ),
}

# Where an expression starts.
ROOTS = ["logic", "word", "packed", "dot", "halves", "quotient", "wide", "sum", "lanes", "uniform"]
ROOTS += ["single", "float16", "double", "brain", "fetched", "fetched"]
