"""A warp interprets its arithmetic, and host code is compiled by LLVM. Both must give the same."""

import itertools

import mgpu_interpret
import numpy as np
import pytest

INTEGERS = ["i1", "i5", "i8", "i16", "i32", "i33", "i64"]
FLOATS = {"f8E4M3FN": 8, "f16": 16, "bf16": 16, "f32": 32, "f64": 64}


def count_bits(name):
    return FLOATS.get(name) or int(name[1:])


def make_operands(name):
    """Returns all pairs of some special and some random numbers, as bits."""
    rng, bits = np.random.default_rng(0), count_bits(name)
    top = 1 << bits - 1
    special = [0, 1, 2, 3, 7, bits - 1, bits, top - 1, top, top + 1, 2 * top - 2, 2 * top - 1]
    if name in ("f32", "f64"):
        reals = [0.5, -1, 1.5, 2.5, -3.75, 255.5, 2**31, -(2**31), 2**63, np.inf, -np.inf]
        special += np.array(reals, f"f{bits // 8}").view(f"u{bits // 8}").tolist()
    numbers = [*special, *rng.integers(0, 2**64, 12, np.uint64).tolist()]
    pairs = np.array(list(itertools.product(numbers, numbers)), np.uint64)
    return (pairs & np.uint64(2 * top - 1)).view(np.int64)


def from_word(target, word, name):
    narrow = f"i{count_bits(name)}"
    cast = "bitcast" if narrow == "i64" else "trunci"
    return f"""{target}n = arith.{cast} {word} : i64 to {narrow}
      {target} = arith.bitcast {target}n : {narrow} to {name}"""


def to_word(value, name):
    """All NaNs count as one."""
    narrow = f"i{count_bits(name)}"
    widen = "bitcast" if narrow == "i64" else "extui"
    is_nan = f"arith.cmpf uno, {value}, {value} : {name}"
    return f"""%bits = arith.bitcast {value} : {name} to {narrow}
      %wide = arith.{widen} %bits : {narrow} to i64
      %nan = {is_nan if name in FLOATS else "arith.constant false"}
      %marker = arith.constant 12345 : i64
      %word = arith.select %nan, %marker, %wide : i64"""


def write_function(index, name, op, result):
    return f"""func.func private @op{index}(%x: i64, %y: i64) -> i64 {{
      {from_word("%a", "%x", name)}
      {from_word("%b", "%y", name)}
      %zero = arith.constant {"0.0" if name in FLOATS else "0"} : {name}
      {op}
      {to_word("%r", result)}
      return %word : i64
    }}"""


def write_calls(count, output):
    return "\n".join(
        f"""%r{i} = func.call @op{i}(%pair#0, %pair#1) : (i64, i64) -> i64
        %skip{i} = arith.constant {8 * i} : i64
        %at{i} = arith.addi %row, %skip{i} : i64
        mgpu.ptx "st.b64"(%at{i}, %r{i}) : (i64, i64) -> ()"""
        for i in range(count)
    ).join(
        [
            f"""%skipped = arith.muli %i, %l16 : i64
            %source = arith.addi %in, %skipped : i64
            %pair:2 = mgpu.ptx "ld.v2.b64"(%source) : (i64) -> (i64, i64)
            %before = arith.muli %i, %pitch : i64
            %row = arith.addi {output}, %before : i64\n""",
            "",
        ]
    )


def compare(name, ops):
    """Takes pairs of ops that define %r from %a and %b, and its type."""
    pairs = make_operands(name)
    count, matrix = len(pairs), "memref<?x?xi64>"
    functions = "\n".join(write_function(i, name, *op) for i, op in enumerate(ops))
    program = f"""{functions}
    func.func @main(%pairs: {matrix}, %host: {matrix}, %lanes: {matrix}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %side = arith.constant {round(count**0.5)} : index
      %l0 = arith.constant 0 : i64
      %l1 = arith.constant 1 : i64
      %l16 = arith.constant 16 : i64
      %count = arith.constant {count} : i64
      %pitch = arith.constant {8 * len(ops)} : i64
      %in = mgpu.address_of %pairs : {matrix}
      %compiled = mgpu.address_of %host : {matrix}
      %interpreted = mgpu.address_of %lanes : {matrix}
      scf.for %i = %l0 to %count step %l1 : i64 {{
        {write_calls(len(ops), "%compiled")}
      }}
      mgpu.launch_lanes grid(%side, %c1, %c1) block(%side, %c1, %c1) cluster(%c1, %c1, %c1)
          smem(%c0) {{
        %thread = mgpu.ptx "%tid.x"() : () -> i64
        %block = mgpu.ptx "%ctaid.x"() : () -> i64
        %width = mgpu.ptx "%ntid.x"() : () -> i64
        %first = arith.muli %block, %width : i64
        %i = arith.addi %first, %thread : i64
        {write_calls(len(ops), "%interpreted")}
      }}
      return
    }}"""
    host, lanes = np.full((2, count, len(ops)), [[[-1]], [[-2]]])
    mgpu_interpret.run(program, pairs, host, lanes, severity={"RUN2": "ignore"})
    for column, (op, _) in enumerate(ops):
        wrong = np.flatnonzero(host[:, column] != lanes[:, column])
        assert not wrong.size, (
            op,
            pairs[wrong[0]],
            host[wrong[0], column],
            lanes[wrong[0], column],
        )


def apply(names, operands, name):
    return [(f"%r = {op} {operands} : {name}", name) for op in names]


def convert(op, source, targets):
    return [(f"%r = arith.{op} %a : {source} to {target}", target) for target in targets]


@pytest.mark.parametrize("name", INTEGERS)
def test_integers(name):
    bits = count_bits(name)
    divisions = ["divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi"]
    binary = [
        "addi",
        "subi",
        "muli",
        "andi",
        "ori",
        "xori",
        "shli",
        "shrsi",
        "shrui",
        "minsi",
        "minui",
        "maxsi",
        "maxui",
    ]
    predicates = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
    ops = apply([f"arith.{op}" for op in binary + divisions], "%a, %b", name)
    ops += apply(["math.absi", "math.ctlz", "math.cttz", "math.ctpop"], "%a", name)
    ops += [(f"%r = arith.cmpi {each}, %a, %b : {name}", "i1") for each in predicates]
    ops += [(f"%low, %r = arith.mul{s}i_extended %a, %b : {name}", name) for s in "su"]
    ops += [(f"%sum, %r = arith.addui_extended %a, %b : {name}, i1", "i1")]
    ops += [
        (f"%k = arith.constant {divisor} : {name}\n%r = arith.{op} %a, %k : {name}", name)
        for op in ["muli", *divisions[:4]]
        for divisor in (1, 2, 8, -(1 << bits - 1))
        if bits > 4
    ]
    ops += convert("trunci", name, [each for each in INTEGERS if count_bits(each) < bits])
    for op in ("extsi", "extui"):
        ops += convert(op, name, [each for each in INTEGERS if count_bits(each) > bits])
    compare(name, ops + convert("sitofp", name, FLOATS) + convert("uitofp", name, FLOATS))


@pytest.mark.parametrize("name", FLOATS)
def test_floats(name):
    bits = count_bits(name)
    binary = [f"arith.{op}f" for op in ["add", "sub", "mul", "div", "rem", "minimum", "maximum"]]
    unary = [
        "absf",
        "acos",
        "acosh",
        "asin",
        "asinh",
        "atan",
        "atanh",
        "cbrt",
        "ceil",
        "cos",
        "cosh",
        "erf",
        "erfc",
        "exp",
        "exp2",
        "expm1",
        "floor",
        "log",
        "log10",
        "log1p",
        "log2",
        "round",
        "roundeven",
        "rsqrt",
        "sin",
        "sinh",
        "sqrt",
        "tan",
        "tanh",
        "trunc",
    ]
    predicates = [
        "false",
        "oeq",
        "ogt",
        "oge",
        "olt",
        "ole",
        "one",
        "ord",
        "ueq",
        "ugt",
        "uge",
        "ult",
        "ule",
        "une",
        "uno",
        "true",
    ]
    ops = apply([*binary, "math.atan2", "math.copysign", "math.powf"], "%a, %b", name)
    ops += apply(["arith.negf", *(f"math.{op}" for op in unary)], "%a", name)
    ops += apply(["math.fma"], "%a, %b, %a", name)
    # Which of two zeros they give is up to LLVM.
    ops += [
        (f"%m = arith.{op}numf %a, %b : {name}\n%r = arith.addf %m, %zero : {name}", name)
        for op in ("min", "max")
    ]
    ops += [(f"%s, %r = math.sincos %a : {name}", name)]
    ops += [(f"%k = arith.constant 3 : i32\n%r = math.fpowi %a, %k : {name}, i32", name)]
    ops += [(f"%r = arith.cmpf {each}, %a, %b : {name}", "i1") for each in predicates]
    ops += [(f"%r = math.is{k} %a : {name}", "i1") for k in ("nan", "inf", "finite", "normal")]
    ops += convert("truncf", name, [each for each, size in FLOATS.items() if size < bits])
    ops += convert("extf", name, [each for each, size in FLOATS.items() if size > bits])
    compare(name, ops + convert("fptosi", name, INTEGERS) + convert("fptoui", name, INTEGERS))
