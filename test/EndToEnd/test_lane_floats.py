"""PTX's float instructions and conversions, against exact fractions and ml_dtypes."""

import math
import operator
import random
from dataclasses import replace
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from ptx_cases import Case, check_cases, integers, pack, signed, unpack

DTYPES = {
    "f64": np.float64,
    "f32": np.float32,
    "tf32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e2m3": ml_dtypes.float6_e2m3fn,
    "e3m2": ml_dtypes.float6_e3m2fn,
    "e2m1": ml_dtypes.float4_e2m1fn,
}
ROUNDINGS = {
    "rn": round,
    "rz": math.trunc,
    "rm": math.floor,
    "rp": math.ceil,
    "rna": lambda x: math.trunc(x + Fraction(1 if x > 0 else -1, 2)),
}
MODES = ["rn", "rz", "rm", "rp"]


class Format:
    def __init__(self, name):
        self.name = name
        base, _, lanes = name.partition("x")
        self.lanes = int(lanes or 1)
        self.dtype = np.dtype(DTYPES[base])
        self.info = ml_dtypes.finfo(self.dtype)
        self.stride = 8 if self.info.bits == 6 else self.info.bits
        self.width = self.stride * self.lanes
        self.mantissa = 10 if base == "tf32" else self.info.nmant
        self.largest = (2 - 2.0**-10) * 2.0**127 if base == "tf32" else float(self.info.max)

    def read(self, word):
        items = np.array(unpack(word, self.stride, self.lanes), f"u{self.dtype.itemsize}")
        with np.errstate(invalid="ignore"):
            return items.view(self.dtype).astype(np.float64).tolist()

    def write(self, values):
        """Each value must be one of the format's."""
        nan = 2 ** (self.info.bits - 1) - 1
        items = np.array(values).astype(self.dtype).view(f"u{self.dtype.itemsize}").tolist()
        items = [nan if math.isnan(x) else item for x, item in zip(values, items, strict=True)]
        return pack(items, self.stride)

    def get_spacing(self, value):
        value = abs(Fraction(value))
        exponent = value.numerator.bit_length() - value.denominator.bit_length()
        exponent -= Fraction(2) ** exponent > value
        return Fraction(2) ** (max(exponent, self.info.minexp) - self.mantissa)

    def round(self, value, mode="rn"):
        if isinstance(value, float) and (value == 0 or not math.isfinite(value)):
            return value
        spacing = self.get_spacing(value)
        magnitude = abs(ROUNDINGS[mode](Fraction(value) / spacing) * spacing)
        if magnitude > self.largest:
            stays = mode in ("rz", "rp" if value < 0 else "rm")
            magnitude = self.largest if stays else math.inf
        return -float(magnitude) if value < 0 else float(magnitude)

    def flush(self, value):
        return math.copysign(0, value) if abs(value) < float(self.info.tiny) else value

    @property
    def operand(self):
        """Any bits, the edges, and short mantissas of like size, which tie and cancel."""
        edges = [0.0, math.inf, math.nan, 1.0, self.largest, float(self.info.smallest_subnormal)]

        def draw(rng):
            kind = rng.random()
            if kind < 0.3 or self.info.bits <= 8:
                return rng.getrandbits(self.info.bits)
            short = math.ldexp(rng.getrandbits(rng.randrange(2, 26)) + 1, -rng.randrange(18))
            value = rng.choice(edges) if kind < 0.45 else self.round(short)
            return self.write([rng.choice([1, -1]) * value])

        return self.width, lambda rng: pack([draw(rng) for _ in range(self.lanes)], self.stride)


def exactly(compute, *values):
    """Returns a fraction, unless floats decide: for infinities, NaNs and the sign of zero."""
    with np.errstate(all="ignore"):
        rough = float(compute(*map(np.longdouble, values)))
    try:
        return compute(*map(Fraction, values)) or rough
    except (ValueError, OverflowError, ZeroDivisionError):
        return rough


def pointwise(name, type_name, compute, count, sources=None):
    """`compute` gives the result before it is rounded, clamped and flushed."""
    result, modifiers = Format(type_name), name.split(".")
    sources = [Format(source) for source in sources or [type_name] * count]
    mode = next((mode for mode in modifiers if mode in ROUNDINGS), "rn")
    flush = result.flush if "ftz" in modifiers else lambda x: x

    def reference(*words):
        lanes = zip(*(s.read(word) for s, word in zip(sources, words, strict=True)), strict=True)
        values = [result.round(compute(*map(flush, lane)), mode) for lane in lanes]
        return result.write([flush(clamp(value, modifiers, result)) for value in values])

    code = ".".join(dict.fromkeys([name, type_name, sources[0].name]))
    return Case(code, [result.width], [source.operand for source in sources], reference)


def clamp(value, modifiers, result):
    if "sat" in modifiers:
        return min(value, 1.0) if value > 0 else 0.0
    if "relu" in modifiers and value <= 0:
        return 0.0
    if "satfinite" in modifiers and abs(value) > result.largest:
        return math.copysign(result.largest, value)
    return value


def add(mode, *terms):
    """A sum of zero is negative if all terms are, or if any is and it rounds down."""
    if not all(isinstance(term, Fraction) or math.isfinite(term) for term in terms):
        return sum(term for term in terms if isinstance(term, float))
    negatives = [term < 0 or (term == 0 and math.copysign(1, term) < 0) for term in terms]
    return sum(map(Fraction, terms)) or (-0.0 if (any if mode == "rm" else all)(negatives) else 0.0)


def square_root(value):
    if not 0 < value < math.inf:
        return math.nan if value < 0 else value
    scaled = int(Fraction(value) * 4**1200)
    root = math.isqrt(scaled)
    return Fraction(2 * root + (root**2 != scaled), 2**1201)


def list_rounded(mode, type_name, suffix=""):
    def fma(a, b, c):
        return add(mode, exactly(operator.mul, a, b), c)

    how = mode + suffix
    yield pointwise(f"add.{how}", type_name, lambda a, b: add(mode, a, b), 2)
    yield pointwise(f"sub.{how}", type_name, lambda a, b: add(mode, a, -b), 2)
    yield pointwise(f"mul.{how}", type_name, lambda a, b: exactly(operator.mul, a, b), 2)
    yield pointwise(f"fma.{how}", type_name, fma, 3)
    if type_name in ("f32", "f64") and not suffix:
        yield pointwise(f"div.{how}", type_name, lambda a, b: exactly(operator.truediv, a, b), 2)
        yield pointwise(f"rcp.{how}", type_name, lambda a: exactly(lambda x: 1 / x, a), 1)
        yield pointwise(f"sqrt.{how}", type_name, square_root, 1)
    if type_name == "f32" and not suffix:
        yield pointwise(f"fma.{how}", "f32", fma, 3, ["bf16", "bf16", "f32"])


def list_arithmetic():
    for mode in MODES:
        yield from (*list_rounded(mode, "f32"), *list_rounded(mode, "f64"))
    for type_name in ("f16", "bf16x2", "f32x2"):
        yield from list_rounded("rn", type_name)
    yield from list_rounded("rz", "f32", ".ftz")
    yield from list_rounded("rn", "f16x2", ".ftz.sat")
    for name, types in (("add", ["e4m3x4"] * 2), ("mul", ["e5m2x4", "e2m1x4", "e4m3x4"])):
        compute = through_numpy(getattr(operator, name))
        case = pointwise(name, types[0], compute, 2, types[-2:])
        yield replace(case, code=".".join([name, *types]))


def extremum(pick, keeps_nan):
    def compute(*values):
        numbers = [value for value in values if not math.isnan(value)]
        if not numbers or (keeps_nan and len(numbers) < len(values)):
            return math.nan
        return pick(numbers, key=lambda x: (x, math.copysign(1, x)))

    return compute


def through_numpy(function):
    def compute(*values):
        with np.errstate(all="ignore"):
            return float(function(*values))

    return compute


def compare(name, holds):
    half = Format("f16x2")

    def reference(a, b):
        return list(map(holds, half.read(a), half.read(b)))

    return Case(f"setp.{name}.f16x2", [1, 1], [half.operand] * 2, reference)


def list_functions():
    for type_name in ("f32", "f16x2", "bf16"):
        for pick in (min, max):
            yield pointwise(pick.__name__, type_name, extremum(pick, False), 2)
            yield pointwise(f"{pick.__name__}.NaN", type_name, extremum(pick, True), 2)
        yield pointwise("abs", type_name, abs, 1)
        yield pointwise("neg", type_name, operator.neg, 1)
        yield pointwise("tanh.approx", type_name, through_numpy(np.tanh), 1)
    yield pointwise("max", "f32", extremum(max, False), 3)
    yield pointwise(
        "min.xorsign.abs",
        "f32",
        lambda a, b: (
            extremum(min, False)(abs(a), abs(b)) * math.copysign(1, a) * math.copysign(1, b)
        ),
        2,
    )
    yield pointwise("copysign", "f32", lambda a, b: math.copysign(b, a), 2)
    functions = {"ex2": np.exp2, "lg2": np.log2, "sqrt": np.sqrt}
    functions |= {"rsqrt": lambda x: 1 / np.sqrt(x), "rcp": np.reciprocal}
    for name, function in functions.items():
        yield pointwise(f"{name}.approx.ftz", "f32", through_numpy(function), 1)
    yield pointwise("div.full", "f32", through_numpy(np.divide), 2)
    yield pointwise(
        "div.approx",
        "f32",
        through_numpy(lambda a, b: np.divide(a, b * math.inf if abs(b) > 2**126 else b)),
        2,
    )

    for name in ("eq", "lt", "le", "gt", "ge"):
        holds = getattr(operator, name)
        yield compare(name, holds)
        yield compare(f"{name}u", lambda a, b, f=holds: f(a, b) or math.isnan(a) or math.isnan(b))
    yield compare("ne", lambda a, b: a < b or a > b)
    yield compare("neu", operator.ne)
    yield compare("nan", lambda a, b: math.isnan(a) or math.isnan(b))
    yield compare("num", lambda a, b: a <= b or a > b)
    yield pointwise("set.lt.bf16x2", "bf16x2", lambda a, b: float(a < b), 2)
    single = Format("f32")
    for name, holds in {
        "finite": math.isfinite,
        "infinite": math.isinf,
        "notanumber": math.isnan,
        "subnormal": lambda x: 0 < abs(x) < 2**-126,
        "normal": lambda x: x == 0 or 2**-126 <= abs(x) < math.inf,
    }.items():
        yield Case(
            f"testp.{name}.f32", [1], [single.operand], lambda a, f=holds: f(*single.read(a))
        )


def convert(modifiers, to_name, from_name):
    to, source = Format(to_name), Format(from_name)
    mode = modifiers.split(".")[0] or "rn"

    def reference(*words):
        values = [value for word in reversed(words) for value in source.read(word)]
        return to.write([clamp(to.round(x, mode), modifiers.split("."), to) for x in values])

    code = ".".join(filter(None, ["cvt", modifiers, to_name, from_name]))
    return Case(code, [to.width], [source.operand] * (to.lanes // source.lanes), reference)


def convert_integers(mode, name, kind, bits):
    floats, least = Format(name), -(2 ** (bits - 1)) if kind == "s" else 0

    def to_integer(word):
        (value,) = floats.read(word)
        if math.isnan(value):
            return 2 ** (bits - 1) if 64 in (bits, floats.width) else 0
        return ROUNDINGS[mode](min(max(value, least), least + 2**bits - 1))

    def to_float(word):
        return floats.write([floats.round(signed(word, bits) if kind == "s" else word, mode)])

    yield Case(f"cvt.{mode}i.{kind}{bits}.{name}", [bits], [floats.operand], to_integer)
    yield Case(f"cvt.{mode}.{name}.{kind}{bits}", [floats.width], [integers(bits)], to_float)


def convert_to_scales(mode):
    single = Format("f32")

    def encode(word):
        (value,) = single.read(word)
        if not 0 < abs(value) < math.inf:
            return 255 if math.isnan(value) else 254 if value else 0
        mantissa, exponent = math.frexp(abs(value))
        return min(max(exponent + 126 + (mode == "rp" and mantissa > 0.5), 0), 254)

    code = f"cvt.{mode}.satfinite.ue8m0x2.f32"
    return Case(code, [16], [single.operand] * 2, lambda a, b: encode(a) << 8 | encode(b))


def list_scaled():
    brain, single = Format("bf16x2"), Format("f32")

    def read_scales(word):
        return [math.nan if byte == 255 else 2.0 ** (byte - 127) for byte in unpack(word, 8, 2)]

    def from_fixed(word, scales):
        pairs = zip(unpack(word, 8, 2), read_scales(scales), strict=True)
        return brain.write([brain.round(signed(x, 8) / 64 * scale) for x, scale in pairs])

    def to_fixed(word):
        (value,) = single.read(word)
        return 127 if math.isnan(value) else round(min(max(value * 64, -128), 127))

    def round_by_chance(word, chance):
        return 0x7FFF if math.isnan(*single.read(word)) else word + chance >> 16

    pairs = integers(8, 2)
    yield from map(convert_to_scales, ("rz", "rp"))
    yield Case("cvt.rn.bf16x2.ue8m0x2", [32], [pairs], lambda a: brain.write(read_scales(a)))
    yield Case("cvt.rn.scaled::n2::ue8m0.bf16x2.s2f6x2", [32], [pairs] * 2, from_fixed)
    yield Case(
        "cvt.rn.satfinite.s2f6x2.f32",
        [16],
        [single.operand] * 2,
        lambda a, b: pack([to_fixed(b), to_fixed(a)], 8),
    )
    yield Case(
        "cvt.rs.bf16x2.f32",
        [32],
        [single.operand] * 2 + [integers(16, 2)],
        lambda a, b, bits: pack(map(round_by_chance, (b, a), unpack(bits, 16, 2)), 16),
    )


def list_conversions():
    for mode in MODES:
        for to, source in (("f32", "f64"), ("f16", "f64"), ("bf16", "f32"), ("f16", "bf16")):
            yield convert(mode, to, source)
        for name, kind, bits in (("f32", "s", 32), ("f32", "u", 64), ("f64", "s", 64)):
            yield from convert_integers(mode, name, kind, bits)
        yield from convert_integers(mode, "f16", "u", 16)
    yield from (convert("", "f32", "bf16"), convert("", "f64", "f16"))
    yield convert("rn.sat", "f16", "f32")
    for modifiers in ("rn", "rz.relu", "rn.satfinite"):
        yield from (convert(modifiers, to, "f32") for to in ("f16x2", "bf16x2", "tf32"))
    yield convert("rna", "tf32", "f32")
    for narrow in ("e4m3x2", "e5m2x2", "e2m3x2", "e3m2x2", "e2m1x2"):
        yield convert("rn.satfinite", narrow, "f32")
        yield convert("rn.satfinite.relu", narrow, "f16x2")
        yield convert("rn", "f16x2", narrow)
    yield pointwise("cvt.rni.f32", "f32", through_numpy(np.rint), 1)
    yield pointwise("cvt.rpi.ftz.f32", "f32", through_numpy(np.ceil), 1)
    yield from list_scaled()


@pytest.mark.parametrize("list_cases", [list_arithmetic, list_functions, list_conversions])
def test_instructions(tmp_path, list_cases):
    check_cases(tmp_path, random.Random(0), list(list_cases()))
