"""Upstream ops on tiles give the values that NumPy and ml_dtypes do."""

import itertools
import math
import operator

import ml_dtypes
import numpy as np
import pytest
from harness import DTYPES, bit_width, bits_of, is_float, random_array, tensor

FLOATS = ["f16", "bf16", "f32", "f64"]
FP8 = ["f8E4M3FN", "f8E5M2"]
FINITE = ["f4E2M1FN", "f6E2M3FN", "f6E3M2FN"]
INTEGERS = ["i4", "i8", "i16", "i32", "i64"]


def every_value(element):
    dtype = DTYPES[element]
    return np.arange(2 ** bit_width(element)).astype(f"u{dtype.itemsize}").view(dtype)


def edge_values(element):
    dtype = DTYPES[element]
    if bit_width(element) <= 4:
        return every_value(element)
    if not is_float(element):
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return np.array([0, 1, -1, 2, -2, 3, 7, -7, 100, low, low + 1, high, high - 1], dtype)
    info = ml_dtypes.finfo(dtype)
    tiny = [info.smallest_subnormal, info.smallest_normal, info.eps, 1 + info.eps, 1 - info.epsneg]
    sizes = np.array([0, 0.5, 1, 1.5, 2, 2.5, 3, 100, info.max, np.inf, *tiny], np.float64)
    return np.concatenate([sizes, -sizes, [np.nan]]).astype(dtype)


def samples(rng, element):
    """Every value of a narrow type, or edge values and values of all magnitudes."""
    if bit_width(element) <= 16:
        return every_value(element)
    dtype = DTYPES[element]
    patterns = random_array(rng, 2000, f"i{bit_width(element)}")
    if not is_float(element):
        shifts = rng.integers(0, bit_width(element), 2000).astype(dtype)
        return np.concatenate([edge_values(element), patterns >> shifts])
    # The sweeps cross the points at which exp and exp2 overflow and underflow.
    sweeps = [np.linspace(-limit, limit, 1201) for limit in (1, 12, 160, 1100)]
    return np.concatenate([edge_values(element), patterns.view(dtype), *sweeps], dtype=dtype)


def pairs(rng, element):
    edges = edge_values(element)
    return [
        np.concatenate([grid.ravel(), random_array(rng, 500, element)])
        for grid in np.meshgrid(edges, edges)
    ]


def rounded(values, element):
    """Rounds doubles once. ml_dtypes goes through f32, so that step rounds to odd."""
    values = np.asarray(values, np.float64)
    if element in ("f32", "f64"):
        return values.astype(DTYPES[element])
    single = values.astype(np.float32)
    inexact = (single != values) & ~np.isnan(values)
    bits = bits_of(single) - (abs(single) > abs(values)) | inexact
    return bits.astype(np.uint32).view(np.float32).astype(DTYPES[element])


def to_integers(values, element):
    """Wraps Python integers."""
    dtype, mask = DTYPES[element], 2 ** bit_width(element) - 1
    return np.array([int(value) & mask for value in values], f"u{dtype.itemsize}").view(dtype)


def signed(array):
    values = array.astype(np.int64).tolist()
    return [-value for value in values] if array.dtype == bool else values


def unsigned(array):
    return bits_of(array).tolist()


def add_case(program, label, body, expected, *inputs, **tolerance):
    """`body` computes `%r` from `%a`, `%b` and `%c`; $A, $B, $C and $R are their types."""
    result = program.expect(label, expected, **tolerance)
    loads = []
    for name, array in zip("abc", inputs, strict=False):
        buffer = program.input(array)
        loads.append(f"%{name} = {buffer.load()}")
        body = body.replace(f"${name.upper()}", buffer.tile)
    program.launch(*loads, body.replace("$R", result.tile), result.store("%r"))


def add_op(program, op, expected, *inputs, **tolerance):
    body = f"%r = {op} {', '.join(['%a', '%b', '%c'][: len(inputs)])} : $A"
    add_case(program, op, body, expected, *inputs, **tolerance)


def add_cast(program, op, source, expected):
    label = f"{op} from {source.dtype} to {expected.dtype}"
    add_case(program, label, f"%r = arith.{op} %a : $A to $R", expected, source)


def ordered_zeros(pick, prefer_negative):
    """IEEE 754's minimum and maximum take -0 to be below +0."""
    return lambda a, b: np.where(
        a == b, np.where(np.signbit(a) == prefer_negative, a, b), pick(a, b)
    )


EXACT_UNARY = {
    "arith.negf": np.negative,
    "math.absf": np.abs,
    "math.ceil": np.ceil,
    "math.floor": np.floor,
    "math.trunc": np.trunc,
    "math.roundeven": np.rint,
    "math.round": lambda x: np.where(abs(x - np.trunc(x)) == 0.5, x + np.sign(x) / 2, np.rint(x)),
    "math.sqrt": np.sqrt,
}
CIRCULAR_AND_HYPERBOLIC = ["sin", "cos", "tan", "sinh", "cosh", "tanh"]
APPROXIMATE_UNARY = {
    **{f"math.{name}": getattr(np, name) for name in ["exp", "exp2", "expm1", "cbrt"]},
    **{f"math.{name}": getattr(np, name) for name in ["log", "log2", "log10", "log1p"]},
    **{f"math.{name}": getattr(np, name) for name in CIRCULAR_AND_HYPERBOLIC},
    **{f"math.a{name}": getattr(np, f"arc{name}") for name in CIRCULAR_AND_HYPERBOLIC},
    "math.rsqrt": lambda x: 1 / np.sqrt(x),
    "math.erf": np.vectorize(math.erf),
    "math.erfc": np.vectorize(math.erfc),
}
EXACT_BINARY = {
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.remf": np.fmod,
    "arith.minimumf": ordered_zeros(np.minimum, True),
    "arith.maximumf": ordered_zeros(np.maximum, False),
    "math.copysign": np.copysign,
}
RELATIONS = {name: getattr(operator, name) for name in ["eq", "ne", "lt", "le", "gt", "ge"]}


@pytest.mark.parametrize("element", FLOATS)
def test_float_functions(program, rng, element):
    x = samples(rng, element)
    wide = x.astype(np.float64)
    for ulps, functions in [(0, EXACT_UNARY), (1 if x.itemsize == 2 else 4, APPROXIMATE_UNARY)]:
        for op, function in functions.items():
            add_op(program, op, rounded(function(wide), element), x, ulps=ulps)
    for name in ["isnan", "isinf", "isfinite"]:
        add_op(program, f"math.{name}", getattr(np, name)(wide), x)
    is_normal = np.isfinite(wide) & (abs(wide) >= float(ml_dtypes.finfo(x.dtype).smallest_normal))
    add_op(program, "math.isnormal", is_normal, x)
    program.check()


@pytest.mark.parametrize("element", FLOATS + FP8)
def test_float_arithmetic(program, rng, element):
    a, b = pairs(rng, element)
    x, y = a.astype(np.float64), b.astype(np.float64)
    for op, function in EXACT_BINARY.items():
        add_op(program, op, rounded(function(x, y), element), a, b)
    for op, function in [("arith.minnumf", np.fmin), ("arith.maxnumf", np.fmax)]:
        add_op(program, op, rounded(function(x, y), element), a, b, signed_zeros=False)
    for op, function in [("math.powf", np.power), ("math.atan2", np.arctan2)]:
        add_op(program, op, rounded(function(x, y), element), a, b, ulps=2)
    unordered = np.isnan(x) | np.isnan(y)
    for name, relation in RELATIONS.items():
        add_op(program, f"arith.cmpf o{name},", relation(x, y) & ~unordered, a, b)
        add_op(program, f"arith.cmpf u{name},", relation(x, y) | unordered, a, b)
    program.check()


@pytest.mark.parametrize("element", ["f16", "bf16", "f32"])
def test_each_op_rounds_once(program, rng, element):
    a, b = random_array(rng, (2, 4096), element)
    c = -(a * b)
    lost = rounded(a.astype(np.float64) * b.astype(np.float64) + c.astype(np.float64), element)
    assert lost.astype(np.float64).any()
    add_op(program, "math.fma", lost, a, b, c)
    body = "%p = arith.mulf %a, %b : $A\n%r = arith.addf %p, %c : $A"
    add_case(program, "mulf then addf", body, np.zeros_like(a), a, b, c)
    program.check()


@pytest.mark.parametrize("element", INTEGERS)
def test_integer_arithmetic(program, rng, element):
    bits = bit_width(element)
    a, b = pairs(rng, element)

    def add(op, function, read, a, b):
        add_op(program, op, to_integers(map(function, read(a), read(b)), element), a, b)

    def quotient(x, y):
        return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)

    for name in ["add", "sub", "mul", "xor"]:
        add(f"arith.{name}i", getattr(operator, name), signed, a, b)
    add("arith.andi", operator.and_, signed, a, b)
    add("arith.ori", operator.or_, signed, a, b)

    # Dividing by zero, or the lowest value by -1, is undefined, as are long shifts.
    x, y = np.array(signed(a)), np.array(signed(b))
    defined = (y != 0) & ~((x == -(2 ** (bits - 1))) & (y == -1))
    dividend, divisor = a[defined], b[defined]
    shifts = to_integers(y % bits, element)
    add("arith.shli", operator.lshift, signed, a, shifts)
    add("arith.floordivsi", operator.floordiv, signed, dividend, divisor)
    for sign, read in [("s", signed), ("u", unsigned)]:
        add(f"arith.min{sign}i", min, read, a, b)
        add(f"arith.max{sign}i", max, read, a, b)
        add(f"arith.shr{sign}i", operator.rshift, read, a, shifts)
        add(f"arith.div{sign}i", quotient, read, dividend, divisor)
        add(f"arith.rem{sign}i", lambda x, y: x - y * quotient(x, y), read, dividend, divisor)
        add(f"arith.ceildiv{sign}i", lambda x, y: -(-x // y), read, dividend, divisor)
        for name in ["lt", "le", "gt", "ge"]:
            expected = np.array(list(map(RELATIONS[name], read(a), read(b))))
            add_op(program, f"arith.cmpi {sign}{name},", expected, a, b)
        high = [x * y >> bits for x, y in zip(read(a), read(b), strict=True)]
        body = f"%low, %r = arith.mul{sign}i_extended %a, %b : $A"
        add_case(program, body, body, to_integers(high, element), a, b)

    for op, function, read in [
        ("math.absi", abs, signed),
        ("math.ctpop", int.bit_count, unsigned),
        ("math.ctlz", lambda x: bits - x.bit_length(), unsigned),
        ("math.cttz", lambda x: (x & -x).bit_length() - 1 if x else bits, unsigned),
    ]:
        add_op(program, op, to_integers(map(function, read(a)), element), a)
    program.check()


def test_integer_powers(program):
    base, exponent = (grid.ravel() for grid in np.meshgrid(range(-5, 6), range(9)))
    base, exponent = base.astype(np.int32), exponent.astype(np.int32)
    add_op(program, "math.ipowi", base**exponent, base, exponent)
    for element in ["f16", "bf16", "f32"]:
        x = rounded(base / 2, element)
        expected = rounded((base / 2) ** exponent, element)
        add_case(program, element, "%r = math.fpowi %a, %b : $A, $B", expected, x, exponent, ulps=4)
    program.check()


def test_booleans_and_select(program, rng):
    a, b = random_array(rng, (2, 5, 13), "i1")
    for name, expected in [("andi", a & b), ("ori", a | b), ("xori", a ^ b), ("addi", a ^ b)]:
        add_op(program, f"arith.{name}", expected, a, b)
    for element in ["i1", "i4", "i64", "f8E5M2", "bf16", "f32"]:
        x, y = random_array(rng, (2, 5, 13), element)
        body = "%r = arith.select %a, %b, %c : $A, $B"
        add_case(program, f"select {element}", body, np.where(a, x, y), a, x, y)
    program.check()


@pytest.mark.parametrize("narrow", [*FINITE, *FP8, "f16", "bf16", "f32"])
def test_float_casts(program, rng, narrow):
    values = samples(rng, narrow)
    finite = np.unique(values.astype(np.float64))
    finite = finite[np.isfinite(finite)]
    # The tie between the largest value and the next power of two decides on overflow.
    above = finite[-1] - float(np.nextafter(values.dtype.type(finite[-1]), values.dtype.type(0)))
    ties = np.append((finite[1:] + finite[:-1]) / 2, finite[-1] + above / 2)
    for wide in FLOATS:
        if bit_width(wide) <= bit_width(narrow):
            continue
        add_cast(program, "extf", values, rounded(values.astype(np.float64), wide))
        near = np.concatenate([finite, ties, -ties]).astype(DTYPES[wide])
        neighbours = [(bits_of(near) + 1).view(near.dtype), (bits_of(near) - 1).view(near.dtype)]
        source = np.concatenate([samples(rng, wide), near, *neighbours])
        if narrow in FINITE:
            # These types saturate, and have nothing to turn a NaN into.
            source = source[~np.isnan(source)]
        add_cast(program, "truncf", source, rounded(source.astype(np.float64), narrow))
    program.check()


def test_casts_of_scales(program, rng):
    scales = every_value("f8E8M0FNU")
    powers = np.append(2.0 ** np.arange(-127, 128), np.nan)
    for wide in FLOATS:
        add_cast(program, "extf", scales, rounded(powers, wide))
        near = rounded(np.concatenate([powers, 1.5 * powers]), wide)
        neighbours = [(bits_of(near) + 1).view(near.dtype), (bits_of(near) - 1).view(near.dtype)]
        source = np.concatenate([samples(rng, wide), near, *neighbours])
        source = source[~np.signbit(source)]
        # Ties round up. With no zero and no infinity, the ends are 2^-127 and NaN.
        exact = np.maximum(source.astype(np.float64), powers[0])
        fraction, exponent = np.frexp(exact)
        biased = np.where(np.isfinite(exact), exponent + 126 + (fraction >= 0.75), 255)
        add_cast(program, "truncf", source, biased.clip(0, 255).astype(np.uint8).view(scales.dtype))
    program.check()


def test_integer_casts(program, rng):
    for narrow, wide in itertools.combinations(["i1", *INTEGERS], 2):
        values, wide_values = samples(rng, narrow), samples(rng, wide)
        add_cast(program, "extsi", values, to_integers(signed(values), wide))
        add_cast(program, "extui", values, to_integers(unsigned(values), wide))
        add_cast(program, "trunci", wide_values, to_integers(signed(wide_values), narrow))
    values = samples(rng, "i32")
    indices = tensor(values.shape, "index")
    for op, read in [("index_cast", signed), ("index_castui", unsigned)]:
        body = f"""%i = arith.{op} %a : $A to {indices}
            %r = arith.{op} %i : {indices} to $R"""
        add_case(program, op, body, to_integers(read(values), "i64"), values)
    program.check()


@pytest.mark.parametrize("element", FP8 + FLOATS)
def test_casts_between_integers_and_floats(program, rng, element):
    floats = samples(rng, element)
    whole = np.trunc(floats.astype(np.float64))
    for integer in ["i1", *INTEGERS]:
        values, size = samples(rng, integer), 2.0 ** bit_width(integer)
        for sign, read, low in [("s", signed, -size / 2), ("u", unsigned, 0)]:
            exact = np.array(read(values), np.float64)
            add_cast(program, f"{sign}itofp", values, rounded(exact, element))
            fits = (whole >= low) & (whole - low < size)
            add_cast(program, f"fpto{sign}i", floats[fits], to_integers(whole[fits], integer))
    as_integers = floats.view(f"i{floats.itemsize}")
    add_cast(program, "bitcast", floats, as_integers)
    add_cast(program, "bitcast", as_integers, floats)
    program.check()


def test_rounding_and_widening_again_is_not_skipped(program, rng):
    x = random_array(rng, 1000, "f32")
    for element in [*FINITE, *FP8, "f16", "bf16"]:
        narrow = tensor(x.shape, element)
        body = f"%n = arith.truncf %a : $A to {narrow}\n%r = arith.extf %n : {narrow} to $R"
        add_case(program, element, body, x.astype(DTYPES[element]).astype(np.float32), x)
    program.check()


@pytest.mark.parametrize("element", ["i1", "i4", "f8E4M3FN", "bf16", "f32", "i64"])
def test_moving_elements(program, rng, element):
    x = random_array(rng, (3, 5, 14), element)

    def add(op, expected, *inputs):
        add_case(program, op, f"%e = tensor.empty() : $R\n{op}", expected, *inputs)

    for order in [[2, 0, 1], [0, 2, 1]]:
        op = f"%r = linalg.transpose ins(%a : $A) outs(%e : $R) permutation = {order}"
        add(op, x.transpose(order), x)
    for axes in [(0,), (2,), (0, 1)]:
        source = x[tuple(0 if axis in axes else slice(None) for axis in range(3))]
        op = f"%r = linalg.broadcast ins(%a : $A) outs(%e : $R) dimensions = {list(axes)}"
        add(op, np.broadcast_to(np.expand_dims(source, axes), x.shape), source)
    add("%r = tensor.collapse_shape %a [[0, 1], [2]] : $A into $R", x.reshape(15, 14), x)
    op = "%r = tensor.expand_shape %a [[0], [1], [2, 3]] output_shape [3, 5, 2, 7] : $A into $R"
    add(op, x.reshape(3, 5, 2, 7), x)
    op = "%r = tensor.concat dim(1) %a, %b : ($A, $B) -> $R"
    add(op, np.concatenate([x, x[:, 3:]], axis=1), x, x[:, 3:])

    one, part = program.index(1), tensor((2, 4), element)
    box = f"[{one}, 1, {one}] [1, 2, 4] [1, 2, 3]"
    add(f"%r = tensor.extract_slice %a{box} : $A to $R", x[1, 1:4:2, 1:11:3], x)
    op = f"""%s = tensor.extract_slice %a{box} : $A to {part}
        %r = tensor.collapse_shape %s [[0, 1]] : {part} into $R"""
    add(op, x[1, 1:4:2, 1:11:3].ravel(), x)
    inserted = x.copy()
    inserted[1, 1:4:2, 1:11:3] = x[1, :2, :4]
    op = f"""%s = tensor.extract_slice %a[1, 0, 0] [1, 2, 4] [1, 1, 1] : $A to {part}
        %r = tensor.insert_slice %s into %a{box} : {part} into $A"""
    add(op, inserted, x)

    extract = f"%s = tensor.extract %a{program.at([2, 4, 13])} : $A\n"
    add(extract + "%r = tensor.splat %s : $R", np.full((2, 3), x[2, 4, 13]), x)
    add(extract + "%r = tensor.from_elements %s, %s : $R", np.full(2, x[2, 4, 13]), x)
    fill = f"%r = linalg.fill ins(%s : {element}) outs(%e : $R) -> $R"
    add(extract + fill, np.full((2, 3), x[2, 4, 13]), x)
    inserted = x.copy()
    inserted[0, 1, 2] = x[2, 4, 13]
    add(extract + f"%r = tensor.insert %s into %a{program.at([0, 1, 2])} : $A", inserted, x)
    program.check()


def test_constants_and_indices(program):
    for element in [*FP8, *FLOATS]:
        body = "%r = arith.constant dense<[[1.5, -2.0], [0.0, 0.125]]> : $R"
        add_case(program, element, body, rounded([[1.5, -2], [0, 0.125]], element))
    body = "%r = arith.constant dense<[-8, 7, -1]> : $R"
    add_case(program, "i4", body, to_integers([-8, 7, -1], "i4"))
    body = "%r = arith.constant dense<[true, false, true]> : $R"
    add_case(program, "i1", body, np.array([True, False, True]))
    body = """%r = tensor.generate {
        ^bb0(%i: index, %j: index):
          %d = arith.subi %i, %j : index
          %v = arith.index_cast %d : index to i32
          tensor.yield %v : i32
        } : $R"""
    add_case(program, "generate", body, np.subtract(*np.indices((5, 9), np.int32)))
    program.check()


def test_reductions(program, rng):
    cases = [
        ("addf", np.add, ["f16", "bf16", "f32", "f64"]),
        ("maximumf", np.maximum, ["f16", "bf16", "f32"]),
        ("minnumf", np.fmin, ["f16", "f32"]),
        ("addi", np.add, ["i8", "i32"]),
        ("maxsi", np.maximum, ["i64"]),
        ("xori", np.bitwise_xor, ["i1", "i16"]),
    ]
    for op, function, elements in cases:
        for element, axes in itertools.product(elements, [(0,), (1,), (0, 1)]):
            x = random_array(rng, (7, 67), element)
            if op == "addf":
                # These sums are exact in any order.
                x = rounded(rng.integers(-2, 3, x.shape), element)
            elif is_float(element):
                x[2, 40], x[3, 66], x[5] = np.nan, np.inf, -np.inf
            start = np.asarray(x[tuple(0 if axis in axes else slice(None) for axis in range(2))])
            expected = function(start, function.reduce(x, axes, dtype=x.dtype))
            body = f"""%r = linalg.reduce {{ arith.{op} }} ins(%a : $A) outs(%b : $B)
                dimensions = {list(axes)}"""
            add_case(program, f"{op} of {element} over {axes}", body, expected, x, start)
    program.check()


def test_argmax(program, rng):
    x = random_array(rng, (9, 33), "f32")
    body = """%low = arith.constant dense<0xFF800000> : tensor<9xf32>
        %none = arith.constant dense<-1> : $R
        %max, %r = linalg.generic {
            indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>,
                             affine_map<(i, j) -> (i)>],
            iterator_types = ["parallel", "reduction"]}
            ins(%a : $A) outs(%low, %none : tensor<9xf32>, $R) {
        ^bb0(%value: f32, %best: f32, %place: i64):
          %j = linalg.index 1 : index
          %here = arith.index_cast %j : index to i64
          %wins = arith.cmpf ogt, %value, %best : f32
          %next_best = arith.select %wins, %value, %best : f32
          %next_place = arith.select %wins, %here, %place : i64
          linalg.yield %next_best, %next_place : f32, i64
        } -> (tensor<9xf32>, $R)"""
    add_case(program, "argmax", body, x.argmax(axis=1), x)
    program.check()


def test_matmul(program, rng):
    for narrow, wide in [("f32", "f32"), ("bf16", "f32"), ("f8E4M3FN", "f16"), ("i8", "i32")]:
        for op, batch in [("matmul", ()), ("batch_matmul", (2,))]:
            a, b, c = (rng.integers(-4, 5, batch + shape) for shape in [(5, 9), (9, 7), (5, 7)])
            inputs = a.astype(DTYPES[narrow]), b.astype(DTYPES[narrow]), c.astype(DTYPES[wide])
            body = f"%r = linalg.{op} ins(%a, %b : $A, $B) outs(%c : $C) -> $R"
            add_case(program, f"{op} of {narrow}", body, (a @ b + c).astype(DTYPES[wide]), *inputs)
    program.check()


def test_tiles_are_values(program, rng):
    a, b = rng.integers(-9, 10, (2, 12, 12), np.int32)
    cases = {
        "%r = linalg.transpose ins(%a : $A) outs(%a : $A) permutation = [1, 0]": a.T,
        "%r = linalg.matmul ins(%a, %a : $A, $A) outs(%a : $A) -> $R": a @ a + a,
        """%p = linalg.matmul ins(%b, %b : $A, $A) outs(%a : $A) -> $R
        %r = arith.subi %p, %a : $A""": b @ b,
        """%t = linalg.transpose ins(%a : $A) outs(%b : $A) permutation = [1, 0]
        %r = arith.subi %a, %t : $A""": a - a.T,
        """%s = tensor.extract_slice %a[0, 0] [11, 12] [1, 1] : $A to tensor<11x12xi32>
        %n = tensor.insert_slice %s into %a[1, 0] [11, 12] [1, 1] : tensor<11x12xi32> into $A
        %r = arith.subi %a, %n : $A""": np.diff(a, axis=0, prepend=a[:1]),
    }
    for body, expected in cases.items():
        add_case(program, body, body, expected, a, b)

    memory, old = program.expect("memory", b, a), program.expect("tile loaded before a store", a)
    program.launch(
        f"%old = {memory.load()}",
        f"%new = {program.input(b).load()}",
        memory.store("%new"),
        old.store("%old"),
    )
    program.check()


@pytest.mark.parametrize("trips", [0, 1, 5])
def test_loop_carried_tiles(program, rng, trips):
    a, b = rng.integers(-9, 10, (2, 12, 12), np.int32)
    steps = {
        "scf.yield %y, %x": lambda x, y: (y, x),
        "scf.yield %y, %y": lambda x, y: (y, y),
        "scf.yield %y, %a": lambda x, y: (y, a),
        "%s = arith.addi %x, %y : $A\nscf.yield %s, %x": lambda x, y: (x + y, x),
        "%s = arith.addi %x, %a : $A\nscf.yield %s, %s": lambda x, y: (x + a, x + a),
        """%t = linalg.transpose ins(%x : $A) outs(%y : $A) permutation = [1, 0]
        scf.yield %t, %y""": lambda x, y: (x.T, y),
        """%e = tensor.empty() : $A
        %t = linalg.transpose ins(%x : $A) outs(%e : $A) permutation = [1, 0]
        %s = arith.addi %t, %y : $A
        scf.yield %s, %t""": lambda x, y: (x.T + y, x.T),
    }
    zero, one, end = program.index(0), program.index(1), program.input(np.int64(trips))
    for text, step in steps.items():
        x, y = a, b
        for _ in range(trips):
            x, y = step(x, y)
        body = f"""%count = memref.load {end}[] : {end.type}
            %end = arith.index_cast %count : i64 to index
            %p, %q = scf.for %i = {zero} to %end step {one}
                iter_args(%x = %a, %y = %b) -> ($A, $A) {{
              {text} : $A, $A
            }}
            %r = tensor.concat dim(0) %p, %q, %a : ($A, $A, $A) -> $R"""
        add_case(program, text, body, np.concatenate([x, y, a]), a, b)
    program.check()


def test_branches_and_while(program, rng):
    a, b = rng.integers(1, 10, (2, 4, 6), np.int32)
    read = "%n = tensor.extract %c[] : $C\n%is = arith.trunci %n : i32 to i1\n"
    for choice in range(3):
        cases = {
            "%r = arith.select %is, %a, %b : $A": a if choice % 2 else b,
            """%s = scf.if %is -> $A {
              %p = arith.muli %a, %b : $A
              scf.yield %p : $A
            } else {
              scf.yield %a : $A
            }
            %r = arith.addi %s, %a : $A""": a + (a * b if choice % 2 else a),
            """%i = arith.index_cast %n : i32 to index
            %r = scf.index_switch %i -> $A
            case 0 { scf.yield %a : $A }
            case 1 { scf.yield %b : $A }
            default {
              %d = arith.subi %a, %b : $A
              scf.yield %d : $A
            }""": [a, b, a - b][choice],
            """%one = arith.constant 1 : i32
            %left, %r, %other = scf.while (%k = %n, %x = %a, %y = %b)
                : (i32, $A, $A) -> (i32, $A, $A) {
              %more = arith.cmpi sge, %k, %one : i32
              scf.condition(%more) %k, %y, %x : i32, $A, $A
            } do {
            ^bb0(%k: i32, %x: $A, %y: $A):
              %s = arith.addi %x, %y : $A
              %next = arith.subi %k, %one : i32
              scf.yield %next, %x, %s : i32, $A, $A
            }""": [b, a + b, a + 2 * b][choice],
        }
        for body, expected in cases.items():
            add_case(program, f"{choice}: {body}", read + body, expected, a, b, np.int32(choice))
    program.check()


def test_calls_and_scopes(program, rng):
    a, b = rng.integers(-9, 10, (2, 6, 6), np.int32)
    tile = tensor(a.shape, "i32")
    functions = """func.func private @swap(%x: $A, %y: $A) -> ($A, $A) {
          return %y, %x : $A, $A
        }
        func.func private @add_square(%x: $A, %y: $A) -> $A {
          %r = linalg.matmul ins(%y, %y : $A, $A) outs(%x : $A) -> $A
          return %r : $A
        }
        func.func private @double(%x: $A, %times: index) -> $A {
          %one = arith.constant 1 : index
          %done = arith.cmpi ult, %times, %one : index
          %r = scf.if %done -> $A {
            scf.yield %x : $A
          } else {
            %left = arith.subi %times, %one : index
            %half = func.call @double(%x, %left) : ($A, index) -> $A
            %sum = arith.addi %half, %half : $A
            scf.yield %sum : $A
          }
          return %r : $A
        }"""
    program.symbols.append(functions.replace("$A", tile))
    cases = {
        """%p, %q = func.call @swap(%a, %b) : ($A, $A) -> ($A, $A)
        %r = arith.subi %p, %q : $A""": b - a,
        """%p = func.call @add_square(%a, %b) : ($A, $A) -> $A
        %q = func.call @add_square(%a, %a) : ($A, $A) -> $A
        %r = arith.subi %p, %q : $A""": b @ b - a @ a,
        f"%r = func.call @double(%a, {program.index(3)}) : ($A, index) -> $A": 8 * a,
        """%r = mgpu.scope -> $A {
          %p = arith.muli %a, %b : $A
          mgpu.yield %p : $A
        }""": a * b,
    }
    for body, expected in cases.items():
        add_case(program, body, body, expected, a, b)
    program.check()


def test_captured_tiles(program, rng):
    """Every block and warp updates a tile from the host, and none sees another's update."""
    a = rng.integers(-9, 10, (6, 6), np.int32)
    source, tile = program.input(a), tensor(a.shape, "i32")
    each = program.expect("each warp", np.broadcast_to(a @ a + 2 * a, (5, 4, 6, 6)))
    after = program.expect("the host's tile", 2 * a)
    program.body += [f"%a = {source.load()}", f"%twice = arith.addi %a, %a : {tile}"]
    program.launch(
        f"""%block = mgpu.block_id x
        mgpu.warps {{
          %warp = mgpu.warp_id
          %r = linalg.matmul ins(%a, %a : {tile}, {tile}) outs(%twice : {tile}) -> {tile}
          mgpu.store %r to {each}[%block, %warp] : {tile} to {each.type}
        }}""",
        options=f"grid({program.index(5)})",
    )
    program.body.append(after.store("%twice"))
    program.check()


def test_a_long_loop_of_large_tiles_does_not_pile_up_memory(program):
    x = np.arange(128 * 256, dtype=np.int32).reshape(128, 256)
    zero, one, end = map(program.index, [0, 1, 3000])
    body = f"""%r, %other = scf.for %i = {zero} to {end} step {one}
            iter_args(%x = %a, %y = %a) -> ($A, $A) {{
          %s = arith.addi %y, %a : $A
          scf.yield %s, %x : $A, $A
        }}"""
    add_case(program, "sum", body, 1501 * x, x)
    program.check("--max-memory=64")


def test_reversal_and_gather(program, rng):
    x, order = random_array(rng, (4, 6), "f32"), rng.integers(0, 6, (4, 6))
    body = """%r = linalg.generic {
            indexing_maps = [affine_map<(i, j) -> (i, 5 - j)>, affine_map<(i, j) -> (i, j)>],
            iterator_types = ["parallel", "parallel"]} ins(%a : $A) outs(%a : $A) {
        ^bb0(%value: f32, %old: f32):
          linalg.yield %value : f32
        } -> $R"""
    add_case(program, "reversal", body, x[:, ::-1], x)
    body = """%r = linalg.map ins(%b : $B) outs(%a : $A) (%place: i64, %old: f32) {
          %i = linalg.index 0 : index
          %j = arith.index_cast %place : i64 to index
          %value = tensor.extract %a[%i, %j] : $A
          linalg.yield %value : f32
        }"""
    add_case(program, "gather", body, np.take_along_axis(x, order, axis=1), x, order)
    program.check()


def test_clamp_and_sincos(program, rng):
    x = random_array(rng, 100, "f32")
    low, high = np.full_like(x, -0.5), np.full_like(x, 1)
    body = "%r = math.clampf %a to [%b, %c] : $A"
    add_case(program, "clampf", body, x.clip(low, high), x, low, high)
    for results, function in [("%r, %cos", np.sin), ("%sin, %r", np.cos)]:
        body = f"{results} = math.sincos %a : $A"
        add_case(program, body, body, rounded(function(x.astype(np.float64)), "f32"), x, ulps=4)
    program.check()


@pytest.mark.parametrize(
    ("op", "kind"),
    [
        ("arith.divsi %a, %a : $A", "assertion"),
        ("arith.remui %a, %a : $A", "assertion"),
        ("tensor.extract %a[%i] : $A", "out-of-bounds"),
        ("tensor.insert %one into %a[%i] : $A", "out-of-bounds"),
        ("tensor.extract_slice %a[%i] [4] [1] : $A to $A", "out-of-bounds"),
        ("tensor.insert_slice %a into %a[%i] [4] [1] : $A into $A", "out-of-bounds"),
    ],
)
def test_faults_are_findings(run, op, kind):
    result_type = "i32" if op.startswith("tensor.extract ") else "$A"
    text = f"""func.func @main(%x: memref<4xi32>, %i: index) {{
      mgpu.launch {{
        %one = arith.constant 1 : i32
        %a = mgpu.load %x : memref<4xi32> -> $A
        %r = {op}
        mgpu.print "{{}}", %r : {result_type}
      }}
      return
    }}"""
    result = run(text.replace("$A", "tensor<4xi32>"), "4xi32=1,0,2,3", "index=4")
    assert [(error["kind"], error["locations"][0]["line"]) for error in result.errors] == [
        (kind, 5)
    ]
