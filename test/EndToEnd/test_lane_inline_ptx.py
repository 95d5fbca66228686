"""Inline PTX: its registers, constants and branches, and the texts that are refused."""

import math
import random
import struct

import pytest
from harness import INCOMPLETE
from ptx_cases import PREDICATE, Case, below, check_cases, integers, pack, signed, unpack
from threads import Threads

WORD = integers(32)


def test_registers(tmp_path):
    cases = [
        Case(
            "{ .reg .b8 e<4>; mov.b32 {e0, e1, _, e3}, $1; mov.b32 $0, {e3, 7, e0, e1}; }",
            [32],
            [WORD],
            lambda a: pack([a >> 24, 7, a, a >> 8], 8),
        ),
        Case(
            "{ .reg .b128 w; mov.b128 w, {$4, $5}; mov.b128 {$3, $2, $1, $0}, w; }",
            [32] * 4,
            [integers(64)] * 2,
            lambda a, b: (unpack(a, 32, 2) + unpack(b, 32, 2))[::-1],
        ),
        Case(
            "{ .reg .v2 .u32 v; mov.v2.u32 v, {$1, $2}; sub.u32 v.r, v.y, v.x; mov.b64 $0, v; }",
            [64],
            [WORD] * 2,
            lambda a, b: pack([b - a, b], 32),
        ),
        Case(
            """.reg .b32 %t, t1; mov.b32 %t, $1; // mov.b32 %t, 0;
            { .reg .b32 %t, t<2>; mov.b32 %t, 5; /* } */ mov.b32 t1, 9; add.u32 $0, %t, t1; }
            add .u32 $0, $0, %t;""",
            [32],
            [WORD],
            lambda a: a + 14,
        ),
        Case(
            "mov.b32 $0, 1; @$1 mov.b32 $0, 2; @!$2 add.u32 $0, $0, 4;",
            [32],
            [PREDICATE] * 2,
            lambda p, q: 1 + p + 4 * (not q),
        ),
        Case(
            "setp.lt.and.s32 _|$0, $1, -1, !$2;",
            [1],
            [WORD, PREDICATE],
            lambda a, p: signed(a, 32) >= -1 and not p,
        ),
        Case("mad.wide.s32 $0, $1, -3, -5;", [64], [WORD], lambda a: signed(a, 32) * -3 - 5),
        Case("mad.lo.u32 $0, %ntid.x, WARP_SZ, $1;", [32], [WORD], lambda a: 32 + a),
    ]
    check_cases(tmp_path, random.Random(0), cases, inline=True)


def test_constants(tmp_path):
    def constant(kind, text, value):
        if isinstance(value, float):
            value = int.from_bytes(struct.pack("<f" if kind == "f32" else "<d", value), "little")
        return Case(f"mov.{kind} $0, {text};", [int(kind[1:])], [WORD], lambda _: value)

    cases = [
        constant("b64", text, value)
        for text, value in {
            "0x1E+010+0b11U": 41,
            "-7": -7,
            "0xffffffff": 2**32 - 1,
            "2 + 3 * 4 - 1 << 2 | 1": 53,
            "(0xf0 & 0xcc) ^ ~0xaa": 0xC0 ^ ~0xAA,
            "-7 / 2": -3,
            "-8 >> 1": -4,
            "(.u64)-8 >> 60": 15,
            "-1 < 1U ? 4 : 5 % 3": 2,
            # ptxas 13.0 gives these six.
            "(-8 & -1) / 2": -4,
            "(-8 | 0) / 2": -4,
            "(-8 ^ 0U) / 2": 2**63 - 4,
            "-8 % 7 - 9 < 0": 0,
            "1 << 65": 2,
            "-8 >> 64": -8,
            "{0f3F800000, 0f40000000}": 0x400000003F800000,
            "{-1, 5}": 0x5FFFFFFFF,
            "!0 && 1 <= 1 || 0": 1,
        }.items()
    ]
    cases += [
        constant("f32", "0f3FC00000", 1.5),
        constant("f32", "-1e-1", -0.1),
        constant("f32", "0d3FF8000000000000", 1.5),
        constant("f64", "-0D3FF8000000000000", -1.5),
        Case("slct.s64.s32 $0, -2, -3, $1;", [64], [WORD], lambda a: -2 - (a >> 31)),
        Case(
            "slct.f64.s32 $0, 1.5, 2.0, $1;",
            [64],
            [WORD],
            lambda a: 0x4000 << 48 if a >> 31 else 0x3FF8 << 48,
        ),
        constant("f64", ".1", 0.1),
    ]
    check_cases(tmp_path, random.Random(0), cases, inline=True)


def test_the_bits_of_a_nan(tmp_path):
    def nans(bits, mantissa):
        exponent = 2 ** (bits - 1) - 2**mantissa
        return bits, lambda rng: rng.getrandbits(bits) | exponent | 1

    def copy_sign(bits):
        return lambda a, b: a & 1 << bits - 1 | b % 2 ** (bits - 1)

    single, double = nans(32, 23), nans(64, 52)
    cases = [
        Case("copysign.f32 $0, $1, $2;", [32], [single] * 2, copy_sign(32)),
        Case("copysign.f64 $0, $1, $2;", [64], [integers(64), double], copy_sign(64)),
        Case("abs.f64 $0, $1;", [64], [double], lambda a: a),
        Case("add.f64 $0, 1.0, $1;", [64], [double], lambda a: a | 1 << 51),
        Case("add.f32 $0, 1.0, $1;", [32], [single], lambda _: 0x7FFFFFFF),
        Case("rcp.approx.ftz.f64 $0, $1;", [64], [double], lambda _: 0x7FFFFFFF << 32),
    ]
    check_cases(tmp_path, random.Random(0), cases, inline=True)


def fibonacci(count):
    return round(((1 + math.sqrt(5)) / 2) ** count / math.sqrt(5))


def make_maze(rng, size):
    """Blocks that jump anywhere while fuel lasts, and leave their trail in a hash."""
    jumps = [(rng.randrange(size + 1), rng.randrange(32)) for _ in range(size)]
    lines = [".reg .pred p; .reg .b32 fuel, bit; mov.b32 fuel, 20; mov.b32 $0, $1;"]
    for number, (target, bit) in enumerate(jumps):
        lines.append(f"B{number}: mad.lo.u32 $0, $0, 747796405, {number}; sub.s32 fuel, fuel, 1;")
        lines.append(f"bfe.u32 bit, $0, {bit}, 1; setp.ne.u32 p, bit, 0;")
        lines.append(f"setp.gt.and.s32 p, fuel, 0, p; @p bra B{target};")
    lines.append(f"B{size}:")

    def reference(trail):
        number, fuel = 0, 20
        while number < size:
            trail, fuel = (trail * 747796405 + number) % 2**32, fuel - 1
            target, bit = jumps[number]
            number = target if trail >> bit & 1 and fuel > 0 else number + 1
        return trail

    return Case("\n".join(lines), [32], [WORD], reference)


def test_branches(tmp_path):
    rng = random.Random(0)
    cases = [
        Case(
            "@$1 bra ELSE; mov.b32 $0, 1; bra.uni END; ELSE: { mov.b32 $0, 2; } END:",
            [32],
            [PREDICATE],
            lambda p: 1 + p,
        ),
        Case(
            """{ .reg .pred p; .reg .b32 old, next; mov.b32 $0, 0; mov.b32 next, 1;
            AGAIN: mov.b32 old, $0; mov.b32 $0, next; add.u32 next, next, old;
            sub.s32 $1, $1, 1; setp.lt.s32 p, $1, 0; @p bra DONE; bra AGAIN; DONE: }""",
            [32],
            [below(30)],
            lambda count: fibonacci(count + 1),
        ),
        Case(
            """.reg .pred p; mov.b32 $0, 0;
            L: setp.eq.u32 p, $1, 0; @p bra $$END;
            { .reg .b32 i; mov.b32 i, $1; L: add.u32 $0, $0, 1; sub.u32 i, i, 1;
              setp.ne.u32 p, i, 0; @p bra L; }
            sub.u32 $1, $1, 1; bra L; $$END:""",
            [32],
            [below(9)],
            lambda n: n * (n + 1) // 2,
        ),
        *(make_maze(rng, rng.randrange(1, 8)) for _ in range(20)),
    ]
    check_cases(tmp_path, rng, cases, inline=True)


@pytest.mark.parametrize(
    ("text", "constraints", "message"),
    [
        ("frob.b32 $0, $1;", "=r,r", "frob.b32"),
        ("addc.u32 $0, $1, 1;", "=r,r", "carry"),
        ("add.u32 $0, $1;", "=r,r", "2 operands"),
        ("add.u32 $0, $1, x;", "=r,r", "`add.u32 $0, $1, x;` is not modelled: `x` is not declared"),
        (".reg .b32 r<2>; mov.b32 r2, 0;", "=r,r", "`r2` is not declared"),
        ("{ .reg .b32 r; } mov.b32 r, 0;", "=r,r", "`r` is not declared"),
        ("{ L: } bra L;", "=r,r", "the label `L` is not declared"),
        ("mov.b32 $0, $1", "=r,r", "expected `;` at the end"),
        ("mov.b32 $0, $2;", "=r,r", "names no operand"),
        ("mov.b32 $0, 1 / 0;", "=r,r", "divided by zero"),
        ("mov.b32 $0, 99999999999999999999;", "=r,r", "is not a number"),
        ("mov.b32 $0, {$1, $1, $1};", "=r,r", "do not fit its type"),
        ("mov.b32 1, $1;", "=r,r", "`mov.b32 1, $1` is not modelled: its destination"),
        ("add.f32 $0, $1, 1;", "=r,r", "an integer for a float"),
        ("@$1 trap;", "=r,r", "a guard is not a predicate"),
        (".shared .b32 x;", "=r,r", "the directive `.shared`"),
        pytest.param("{" * 10**5, "=r,r", "nested more than", id="scopes"),
        pytest.param("mov.b32 $0, " + "(-" * 10**5, "=r,r", "nested more than", id="brackets"),
        ("", "=r,m", "the constraint `m`"),
        ("", "=r,r,r", "constraints do not match"),
        ("", "=r,1", "tied to no output"),
    ],
)
def test_refusals(tmp_path, text, constraints, message):
    k = Threads(tmp_path)
    with k.gpu_kernel():
        lane = k.emit("nvvm.read.ptx.sreg.laneid : i32", "i32")
        k.assembly(text, constraints, lane, results=["i32"])
    run = k.run()
    assert run.status == INCOMPLETE, run.stderr
    (finding,) = run.report["findings"]
    assert finding["kind"] == "unsupported"
    assert message in finding["message"]
    line = k.text().partition("llvm.inline_asm")[0].count("\n") + 1
    assert f"program.mlir:{line}:" in run.stderr
