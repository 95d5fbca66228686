"""Probes of the instructions that compute on one lane's numbers."""

from collections import defaultdict

import numpy as np
from operands import TYPES, draw_operands
from probe import Probe, expand, make_random, point

ROUND, WHOLE = "{.rn,.rz,.rm,.rp}", "{.rni,.rzi,.rmi,.rpi}"
FTZ, SAT, RELU = "{,.ftz}", "{,.sat}", "{,.relu}"
ORDERS = "{eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan}"
EXTREMA = "{min,max}%s{,.NaN}{,.xorsign.abs}"
INTEGERS = [f"{sign}{bits}" for bits in (8, 16, 32, 64) for sign in "us"]
# For each count of operands, enough for the special values and some random ones.
COLUMNS = {1: 384, 2: 512, 3: 896, 4: 768}


def list_float_forms():
    """Yields the bits of the result, the types of the operands, and the opcodes."""
    yield 32, "f32", f"{{rcp,sqrt}}{ROUND}{FTZ}.f32 {{abs,neg}}{FTZ}.f32"
    yield 32, "f32 f32", f"{{add,sub,mul}}{ROUND}{FTZ}{SAT}.f32 div{ROUND}{FTZ}.f32"
    yield 32, "f32 f32", f"{EXTREMA % FTZ}.f32 copysign.f32 set.{{lt,neu}}{FTZ}.{{u32,f32}}.f32"
    yield 32, "f32 f32 f32", f"fma{ROUND}{FTZ}{SAT}.f32 slct{FTZ}.f32.f32"
    yield 64, "f64", f"{{rcp,sqrt}}{ROUND}.f64 {{abs,neg}}.f64"
    yield 64, "f64 f64", f"{{add,sub,mul,div}}{ROUND}.f64 {{min,max,copysign}}.f64"
    yield 64, "f64 f64 f64", f"fma{ROUND}.f64"
    for name in ("f32", "f64"):
        yield 1, name, f"testp.{{finite,infinite,number,notanumber,normal,subnormal}}.{name}"
    for name, flush in {"f32": FTZ, "f64": "", "f16": FTZ, "bf16": ""}.items():
        yield 1, f"{name} {name}", f"setp.{ORDERS}{flush}.{name}"
    for name in ("f16", "f16x2", "bf16", "bf16x2"):
        bits, (flush, clamp) = TYPES[name].bits, ("", "") if name[0] == "b" else (FTZ, SAT)
        yield bits, name, f"{{abs,neg}}{flush}.{name}"
        yield bits, f"{name} {name}", f"{{add,sub,mul}}.rn{flush}{clamp}.{name}"
        yield bits, f"{name} {name}", f"{EXTREMA % flush}.{name} set.{{lt,neu}}.{name}.{name}"
        yield (
            bits,
            f"{name} {name} {name}",
            f"fma.rn{flush}{clamp}.{name} fma.rn{flush}.relu.{name}",
        )


def list_integer_forms():
    for n in (16, 32, 64):
        one, two, both = f"b{n}", f"b{n} b{n}", f"{{u,s}}{n}"
        yield n, one, f"{{abs,neg}}.s{n} {{not,cnot}}.b{n}"
        yield n, two, f"{{add,sub,min,max,mul.lo,mul.hi}}.{both}"
        yield n, f"{one} nonzero{n}", f"{{div,rem}}.{both}"
        yield n, f"{one} b32", f"shl.b{n} shr.{both}"
        yield n, f"{two} {one}", f"{{mad.hi,sad}}.{both}"
        yield 1, two, f"setp.{{lt,ge}}.{both}"
    for n in (16, 32):
        yield 2 * n, f"b{n} b{n}", f"mul.wide.{{u,s}}{n}"
    for n in (32, 64):
        yield 32, f"b{n}", f"{{popc,clz}}.b{n} bfind{{,.shiftamt}}.{{u,s}}{n}"
        yield n, f"b{n}", f"brev.b{n}"
        yield n, f"b{n} b32 b32", f"bfe.{{u,s}}{n}"
        yield n, f"b{n} b{n} b32 b32", f"bfi.b{n}"
    yield 32, "b32 b32", "{add,sub}.sat.s32 mul24.{lo,hi}.{u,s}32 {min,max}.relu.s32"
    yield 32, "b32 b32", "szext.{clamp,wrap}.{u,s}32 bmsk.{clamp,wrap}.b32"
    yield 32, "b16x2 b16x2", "{add,min,max}.{u,s}16x2 {min,max}.relu.s16x2"
    yield (
        32,
        "b32 b32 b32",
        "{mad,mad24}.hi.sat.s32 mad24.{lo,hi}.{u,s}32 shf.{l,r}.{clamp,wrap}.b32",
    )
    yield 32, "b32 b32 b32", "{dp4a,dp2a.lo,dp2a.hi}.{u,s}32.{u,s}32"
    yield 32, "b32 b32 b32", "prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16}"


def list_conversions():
    for name in INTEGERS:
        bits = max(TYPES[name].bits, 16)
        for source, flush in {"f16": "", "bf16": "", "f32": FTZ, "f64": ""}.items():
            # ptxas takes no wider register for a byte here.
            if source == "bf16" and name[1:] == "8":
                continue
            yield bits, source, f"cvt{WHOLE}{flush}.{name}.{source}"
            yield TYPES[source].bits, f"b{bits}", f"cvt{ROUND}.{source}.{name}"
        for source in INTEGERS:
            can_overflow = TYPES[source].bits > TYPES[name].bits or (source[0], name[0]) == (
                "s",
                "u",
            )
            can_overflow |= source == "u" + name[1:] != name
            yield (
                bits,
                f"b{max(TYPES[source].bits, 16)}",
                f"cvt{SAT * can_overflow}.{name}.{source}",
            )
    whole = "{,.rni,.rzi,.rmi,.rpi}"
    yield 16, "f16", f"cvt{whole}{SAT}.f16.f16 cvt{ROUND}.bf16.f16"
    yield 16, "bf16", f"cvt{whole}.bf16.bf16 cvt{ROUND}.f16.bf16"
    yield 16, "f32", f"cvt{ROUND}{FTZ}{SAT}.f16.f32 cvt{ROUND}{FTZ}.bf16.f32"
    yield 16, "f32", "cvt.{rn,rz}{.relu,.satfinite,.relu.satfinite}.{f16,bf16}.f32"
    yield 16, "f64", f"cvt{ROUND}{SAT}.f16.f64 cvt{ROUND}.bf16.f64"
    yield 32, "f16", f"cvt{FTZ}{SAT}.f32.f16"
    yield 32, "bf16", f"cvt{FTZ}.f32.bf16"
    yield 32, "f32", f"cvt{whole}{FTZ}{SAT}.f32.f32"
    yield 32, "f32", f"cvt.rna{{,.satfinite}}.tf32.f32 cvt.{{rn,rz}}{RELU}.tf32.f32"
    yield 32, "f64", f"cvt{ROUND}{FTZ}{SAT}.f32.f64"
    yield 64, "f16", f"cvt{SAT}.f64.f16"
    yield 64, "bf16", "cvt.f64.bf16"
    yield 64, "f32", f"cvt{FTZ}{SAT}.f64.f32"
    yield 64, "f64", f"cvt{whole}{SAT}.f64.f64"
    yield 32, "f32 f32", f"cvt.{{rn,rz}}{RELU}{{,.satfinite}}.{{f16x2,bf16x2}}.f32"
    yield 16, "f32 f32", f"cvt.rn.satfinite{RELU}.{{e4m3x2,e5m2x2}}.f32"
    yield 16, "f16x2", f"cvt.rn.satfinite{RELU}.{{e4m3x2,e5m2x2}}.f16x2"
    for name in ("e4m3x2", "e5m2x2"):
        yield 32, name, f"cvt.rn{RELU}.f16x2.{name}"
    yield 32, "b32 b32", "cvt.pack.sat.{u,s}16.s32"
    yield 32, "b32 b32 b32", "cvt.pack.sat.{u,s}{2,4,8}.s32.b32"


def list_approximations():
    yield 32, "f32", f"{{rcp,sqrt,rsqrt,sin,cos,lg2,ex2}}.approx{FTZ}.f32 tanh.approx.f32"
    yield 32, "f32 f32", f"div.{{approx,full}}{FTZ}.f32"
    yield 64, "f64", f"rcp.approx.ftz.f64 rsqrt.approx{FTZ}.f64"
    for name in ("f16", "f16x2", "bf16", "bf16x2"):
        flush = ".ftz" * (name[0] == "b")
        yield TYPES[name].bits, name, f"ex2.approx{flush}.{name} tanh.approx.{name}"


def tabulate(name, bits, operands, opcodes, seed):
    """Each thread takes a column of operands, and gives each opcode's row its result."""
    columns, width = COLUMNS[len(operands)], max(bits, 8)
    code = [point("from", "IN", "gid", 8), point("to", "OUT", "gid", width // 8)]
    for i, operand in enumerate(operands):
        kind = f"b{TYPES[operand].bits}"
        code.append(f".reg .{kind} a{i}; ld.global.{kind} a{i}, [from+{8 * columns * i}];")
    sources = ", ".join(f"a{i}" for i in range(len(operands)))
    code.append(f".reg .b{max(bits, 16)} d;")
    for row, opcode in enumerate(opcodes):
        if bits == 1:
            code.append(f"{opcode} p, {sources}; selp.b16 d, 1, 0, p;")
        else:
            code.append(f"{opcode} d, {sources};")
        code.append(f"st.global.b{width} [to+{row * columns * width // 8}], d;")
    values = draw_operands(make_random(seed, name), operands, columns)
    results = np.zeros((len(opcodes), columns), f"u{width // 8}")
    return Probe(name, " ".join(code), values, results, 128, columns // 128, rows=opcodes)


def list_probes(seed):
    families = {
        "floats": list_float_forms(),
        "integers": list_integer_forms(),
        "conversions": list_conversions(),
        "approximations": list_approximations(),
    }
    for family, forms in families.items():
        tables = defaultdict(list)
        for bits, operands, patterns in forms:
            tables[bits, tuple(operands.split())] += expand(patterns)
        for (bits, operands), opcodes in tables.items():
            name = f"{family}/{'-'.join(operands)}-to-b{bits}"
            yield tabulate(name, bits, operands, opcodes, seed)
