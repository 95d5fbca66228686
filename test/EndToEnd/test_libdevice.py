"""The functions of libdevice, called from kernels, against series and exact arithmetic."""

import math
from decimal import Decimal, localcontext
from fractions import Fraction
from statistics import NormalDist

import numpy as np
import pytest
from harness import INCOMPLETE, NAMES
from threads import Threads, Value, launch, names_of, types_of

F32, F64, I32, I64, U32, U64 = np.float32, np.float64, np.int32, np.int64, np.uint32, np.uint64
INF, NAN = math.inf, math.nan
REALS = [0.0, -0.0, INF, -INF, NAN, 1, -1, 0.5, -0.5, 2, -2.5, 3, 1e-3, 0.3, 1.7, -0.93]
REALS += [7.25, -6.1, 9.9, 10.1, 26.5, 49.5, 51.2, -60.5, 1e-30, 0.999, 1.9999, 1e6, 0.7, 4.4]


def spell(dtype):
    return NAMES[np.dtype(dtype)].removeprefix("u")


def as_signed(array):
    return array.view(f"i{array.itemsize}") if array.dtype.kind == "u" else array


class Calls(Threads):
    """One kernel, in which each lane calls each function on arguments of its own."""

    def __init__(self, folder):
        super().__init__(folder)
        self.lines, self.declared = [], {}
        self.thread = self.cast("index_cast", Value("%t", "index"), "i64")

    def point(self, buffer):
        """The lane's element, or its row."""
        own = self.element(self.address(buffer), self.thread, buffer.array[0].nbytes)
        return self.emit(f"llvm.inttoptr {own} : i64 to !llvm.ptr", "!llvm.ptr")

    def given(self, array):
        array = np.resize(array, (32, *array.shape[1:]))
        pointer = self.point(self.input(as_signed(array)))
        if array.ndim > 1:
            return pointer
        type = spell(array.dtype)
        return self.emit(f"llvm.load {pointer} : !llvm.ptr -> {type}", type)

    def wanted(self, name, array, **tolerance):
        signed = as_signed(np.resize(array, 32))
        return self.point(self.expect(name, signed, np.zeros_like(signed), **tolerance))

    def add_call(self, name, arguments, expected, through=(), **tolerance):
        """An argument with two dimensions is a pointer. So is each array of `through`."""
        values = [self.given(array) for array in arguments]
        values += [self.wanted(f"{name}, stored", array, **tolerance) for array in through]
        result = [] if expected is None else [spell(expected.dtype)]
        signature = f"({types_of(values)}) -> ({', '.join(result)})"
        self.declared[name] = f"func.func private @__nv_{name}{signature}"
        for value in self.emit(f"func.call @__nv_{name}({names_of(values)}) : {signature}", result):
            target = self.wanted(name, expected, **tolerance)
            self.emit(f"llvm.store {value}, {target} : {value.type}, !llvm.ptr")

    def finish(self):
        self.symbols += self.declared.values()
        self.body.append(launch("\n".join(self.lines), threads=32))
        return self


@pytest.fixture
def calls(tmp_path):
    return Calls(tmp_path)


floats = pytest.mark.parametrize(("real", "f"), [(F32, "f"), (F64, "")])


def norm(*sides):
    return np.hypot.reduce(sides)


def sinpi(x):
    return np.where(x == np.round(x), 0 * x, np.sin(np.pi * np.fmod(x, 2)))


def cospi(x):
    return np.cos(np.pi * np.fmod(x, 2))


def each(function, **special):
    """Takes a function of finite numbers, and its values at `top`, `bottom` and its `poles`."""

    def apply(x):
        if not math.isfinite(x):
            return NAN if math.isnan(x) else special.get("top" if x > 0 else "bottom", NAN)
        try:
            return float(function(x))
        except OverflowError:
            return INF
        except ValueError:
            return special["poles"](x)

    return np.vectorize(apply, otypes=[F64])


def bisect(is_below):
    low, high = 0.0, 30.0
    while low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if is_below(middle) else (low, middle)
    return low


def erfinv(y):
    if abs(y) > 0.5:
        return math.copysign(erfcinv(1 - abs(y)), y)
    return math.copysign(bisect(lambda x: math.erf(x) < abs(y)), y)


def erfcinv(y):
    if y > 1:
        return -erfcinv(2 - y)
    return NAN if y < 0 else INF if y == 0 else bisect(lambda x: math.erfc(x) > y) * (y < 1)


def erfcx(x):
    if x < 2:
        return float((Decimal(x) ** 2).exp()) * math.erfc(x)
    # Laplace's continued fraction.
    fraction = x
    for k in range(300, 0, -1):
        fraction = x + k / 2 / fraction
    return 1 / math.sqrt(math.pi) / fraction


def bessel(order, x, sign):
    """The power series of J for the sign -1, and of I for 1."""
    if abs(x) > 1000:
        raise OverflowError
    with localcontext(prec=60):
        term = (Decimal(x) / 2) ** order / math.factorial(order) if order else Decimal(1)
        total = term
        for k in range(1, 200):
            term *= sign * Decimal(x) ** 2 / (4 * k * (k + order))
            total += term
    return math.copysign(total, x) if total == 0 else total


UNARY = {
    "sinpi": sinpi,
    "cospi": cospi,
    "exp10": lambda x: 10**x,
    "rcbrt": lambda x: 1 / np.cbrt(x),
    "erfinv": each(erfinv),
    "erfcinv": each(erfcinv),
    "erfcx": each(erfcx, top=0, bottom=INF),
    "normcdf": each(lambda x: math.erfc(-x / math.sqrt(2)) / 2, top=1, bottom=0),
    "normcdfinv": each(NormalDist().inv_cdf, poles=lambda p: {0: -INF, 1: INF}.get(p, NAN)),
    "lgamma": each(math.lgamma, top=INF, bottom=INF, poles=lambda _: INF),
    "tgamma": each(math.gamma, top=INF, poles=lambda x: NAN if x else math.copysign(INF, x)),
    "cyl_bessel_i0": each(lambda x: bessel(0, x, 1), top=INF, bottom=INF),
    "cyl_bessel_i1": each(lambda x: bessel(1, x, 1), top=INF, bottom=-INF),
    "nearbyint": np.rint,
    "logb": lambda x: np.floor(np.log2(abs(x))),
}


@floats
def test_real_functions(calls, real, f):
    x = np.array(REALS, real)
    y, z, w = (np.roll(x, shift) for shift in (3, 7, 11))
    # The expected values are not correctly rounded.
    near = {"ulps": 1 if real is F32 else 64}

    def add(name, compute, *arguments, **tolerance):
        expected = compute(*(each.astype(F64) for each in arguments)).astype(real)
        calls.add_call(name + f, arguments, expected, **near | tolerance)

    for name, compute in UNARY.items():
        has_inexact_zeros = name in ("sinpi", "cospi", "erfcinv", "lgamma")
        add(name, compute, x, atol=1e-15 * has_inexact_zeros)
    for name, sides in {"hypot": (x, y), "norm3d": (x, y, z), "norm4d": (x, y, z, w)}.items():
        add(name, norm, *sides)
        add(f"r{name}", lambda *sides: 1 / norm(*sides), *sides)
    finite, orders = x[np.isfinite(x) & (abs(x) < 100)], np.resize(I32([0, 1, 2, 5, -1]), len(x))
    jn = np.vectorize(lambda n, x: NAN if n < 0 else float(bessel(int(n), x, -1)))
    add("jn", jn, orders[: len(finite)], finite, atol=1e-15)
    # The values at 1, and then a pole and what is outside the domain.
    edges, at_one = real([1, 0, -1]), [0.0882569642156770, -0.7812128213002887, -1.6506826068162544]
    for n in (0, 1):
        add(f"j{n}", lambda x, n=n: jn(n, x), finite, atol=1e-15)
        calls.add_call(f"y{n}{f}", [edges], real([at_one[n], -INF, NAN]), **near)
    calls.add_call(f"yn{f}", [I32([2, -1]), real([1, 1])], real([at_one[2], NAN]), **near)
    add("powi", np.power, x, orders)
    for name in ("ldexp", "scalbn"):
        calls.add_call(name + f, [x, 40 * orders], np.ldexp(x, 40 * orders))
    calls.add_call(f"nextafter{f}", [x, y], np.nextafter(x, y))
    calls.add_call(f"fdim{f}", [x, y], np.where(x <= y, real(0), x - y))
    calls.add_call(
        f"remainder{f}", [real([7, 5, -7.5, 1]), real([2, 2, 2, 0])], real([-1, 1, 0.5, NAN])
    )
    calls.finish().check()


@floats
def test_floats_to_integers(calls, real, f):
    x = np.array(REALS, real)
    tests = [np.isnan, np.isinf, np.isfinite, np.signbit]
    names = "isnanf isinff finitef signbitf" if f else "isnand isinfd isfinited signbitd"
    for name, test in zip(names.split(), tests, strict=True):
        calls.add_call(name, [x], test(x).astype(I32))
    least, most = -(2**63), 2**63 - 1
    halves = real([0.5, 1.5, 2.5, -2.5, 1e30, -1e30, NAN])
    calls.add_call(f"llround{f}", [halves], I64([1, 2, 3, -3, most, least, least]))
    calls.add_call(f"llrint{f}", [halves], I64([0, 2, 2, -2, most, least, least]))
    exponents = I32([-(2**31), -(2**31), 2**31 - 1, 0, 3, -140])
    calls.add_call(f"ilogb{f}", [real([0, NAN, -INF, 1.5, -8, 2.0**-140])], exponents)
    calls.finish().check()


@floats
def test_pointers(calls, real, f):
    x = np.array(REALS, real)
    wide, near = x.astype(F64), {"ulps": 2, "atol": 1e-15}
    calls.add_call(f"sincos{f}", [x], None, real([np.sin(wide), np.cos(wide)]), **near)
    calls.add_call(f"sincospi{f}", [x], None, real([sinpi(wide), cospi(wide)]), **near)
    fraction, exponent = np.frexp(x)
    calls.add_call(f"frexp{f}", [x], fraction, [np.where(np.isfinite(x), exponent, I32(0))])
    calls.add_call(f"modf{f}", [x], np.modf(x)[0], [np.modf(x)[1]])
    pairs = real([7, -7, 29, 5]), real([2, 2, 3, -2])
    calls.add_call(f"remquo{f}", pairs, real([-1, 1, -1, 1]), [I32([4, -4, 2, -2])])
    rows = real([[3, 4, 12, 1], [NAN, INF, 1, 1], [1e30, 1e30, 0, 0], [5, 1, 1, 1]])
    counts, norms = I32([3, 2, 2, 1]), real([13, INF, math.sqrt(2) * 1e30, 5])
    calls.add_call(f"norm{f}", [counts, rows], norms, ulps=2)
    calls.add_call(f"rnorm{f}", [counts, rows], 1 / norms, ulps=2)
    # As bits, since any NaN equals any other.
    tags = np.frombuffer(b"\0\0\0\0\0\0" + b"0x2a\0\0" + b"17\0\0\0\0", np.int8).reshape(3, 6)
    quiet = I32(0x7FC0_0000) if f else I64(0x7FF8 << 48)
    calls.add_call(f"nan{f}", [tags], np.array([0, 42, 17], quiet.dtype) | quiet)
    calls.finish().check()


def round_exactly(value, real, mode):
    nearest = real(float(value))
    error = Fraction(float(nearest)) - value
    wanted = {"rn": 0, "rd": -1, "ru": 1, "rz": -1 if value > 0 else 1}[mode]
    return np.nextafter(nearest, real(wanted * INF)) if error * wanted < 0 else nearest


MODES = {"rn": round, "rz": math.trunc, "rd": math.floor, "ru": math.ceil}


@pytest.mark.parametrize("mode", MODES)
def test_rounded_arithmetic_and_conversions(calls, rng, mode):
    def rounded(real, compute, *arrays):
        rows = zip(*(map(Fraction, array.tolist()) for array in arrays), strict=True)
        return np.array([round_exactly(compute(*row), real, mode) for row in rows], real)

    def root(x):
        return Fraction(math.isqrt(int(x * 4**200)), 2**200)

    integers = {"int": I32, "uint": U32, "ll": I64, "ull": U64}
    for real, letter, word in [(F32, "f", "float"), (F64, "d", "double")]:
        x, y, z = (rng.standard_normal((3, 32)) * [[1], [100], [0.1]]).astype(real)
        for name, compute, *arguments in [
            (f"{letter}add", lambda x, y: x + y, x, y),
            (f"{letter}sub", lambda x, y: x - y, x, y),
            (f"{letter}mul", lambda x, y: x * y, x, y),
            (f"{letter}div", lambda x, y: x / y, x, y),
            (f"{letter}rcp", lambda x: 1 / x, x),
            (f"{letter}sqrt", root, abs(x)),
            *(
                (name, lambda x, y, z: x * y + z, x, y, z)
                for name in (["fmaf", "fmaf_ieee"] if real is F32 else ["fma"])
            ),
        ]:
            calls.add_call(f"{name}_{mode}", arguments, rounded(real, compute, *arguments))
        for name, integer in integers.items():
            info = np.iinfo(integer)
            whole = integer([max(MODES[mode](value), info.min) for value in y.tolist()])
            calls.add_call(f"{word}2{name}_{mode}", [y], whole)
            if mode == "rn" or real is F32 or info.bits == 64:
                n = rng.integers(info.min, info.max, 32, integer)
                calls.add_call(f"{name}2{word}_{mode}", [n], rounded(real, Fraction, n))
    calls.add_call(f"double2float_{mode}", [y], rounded(F32, Fraction, y))
    calls.finish().check()


def test_integers_and_bits(calls, rng):
    def add(name, result, compute, *arguments):
        values = [compute(*row) for row in zip(*(a.tolist() for a in arguments), strict=True)]
        calls.add_call(name, arguments, U64([value % 2**64 for value in values]).astype(result))

    def low24(x, is_signed):
        return (x + is_signed * 2**23) % 2**24 - is_signed * 2**23

    for bits, ll, signed, unsigned in [(32, "", I32, U32), (64, "ll", I64, U64)]:
        raw = rng.integers(0, 2**bits, (3, 32), unsigned)
        raw[0, :8] = [0, 1, 2, 96, 2**bits - 1, 2 ** (bits - 1), 2**20, 2**31]
        add(f"clz{ll}", I32, lambda x, bits=bits: bits - x.bit_length(), raw[0])
        add(f"popc{ll}", I32, int.bit_count, raw[0])
        add(f"ffs{ll}", I32, lambda x: (x & -x).bit_length(), raw[0])
        add(f"brev{ll}", signed, lambda x, bits=bits: int(f"{x:0{bits}b}"[::-1], 2), raw[0])
        add(f"{ll}abs", signed, abs, raw[0].view(signed))
        for u, type in [("", signed), ("u", unsigned)]:
            x, y, z = raw.view(type)
            add(f"{u}{ll}min", type, min, x, y)
            add(f"{u}{ll}max", type, max, x, y)
            add(f"{u}mul{'64' if ll else ''}hi", type, lambda x, y, bits=bits: x * y >> bits, x, y)
            if not ll:
                add(f"{u}hadd", type, lambda x, y: (x + y) >> 1, x, y)
                add(f"{u}rhadd", type, lambda x, y: (x + y + 1) >> 1, x, y)
                add(f"{u}sad", type, lambda x, y, z: abs(x - y) + z, x, y, z)
                add(f"{u}mul24", type, lambda x, y, u=u: low24(x, not u) * low24(y, not u), x, y)

    def permute(x, y, s):
        return sum(((y << 32 | x) >> 8 * (s >> 4 * i & 7) & 255) << 8 * i for i in range(4))

    add("byte_perm", U32, permute, *raw.astype(U32))
    x = rng.standard_normal(32)
    low, high = x.view(I32).reshape(32, 2).T
    single, half = x.astype(F32), x.astype(F32).astype(np.float16)
    for name, arguments, expected in [
        ("double2loint", [x], low),
        ("double2hiint", [x], high),
        ("hiloint2double", [high, low], x),
        ("double_as_longlong", [x], x.view(I64)),
        ("longlong_as_double", [x.view(I64)], x),
        *((f"float_as_{name}", [single], single.view(I32)) for name in ("int", "uint")),
        *((f"{name}_as_float", [single.view(I32)], single) for name in ("int", "uint")),
        ("float2half_rn", [single], half.view(np.int16)),
        ("half2float", [half.view(np.int16)], half.astype(F32)),
        ("saturatef", [single], np.clip(single, 0, 1)),
        ("frsqrt_rn", [abs(single)], (abs(single).astype(F64) ** -0.5).astype(F32)),
        # PTX passes a float as its bits.
        ("fabsf", [single.view(I32)], abs(single).view(I32)),
    ]:
        calls.add_call(name, arguments, expected)
    calls.add_call("rcp64h", [x], 1 / x, ulps=2**34)
    calls.finish().check()


def test_fast_functions(calls, rng):
    x, y = rng.uniform(0.1, 1.4, (2, 32)).astype(F32)
    near = {"ulps": 16, "atol": 2**-21}
    for name in ("sin", "cos", "tan", "tanh", "exp", "log", "log2", "log10"):
        calls.add_call(f"fast_{name}f", [x], getattr(np, name)(x), **near)
    calls.add_call("fast_exp10f", [x], 10**x, **near)
    calls.add_call("fast_sincosf", [x], None, [np.sin(x), np.cos(x)], **near)
    # As CUDA documents, these differ from the accurate functions.
    x[0], y[0] = -2, 2
    calls.add_call("fast_powf", [x, y], np.where(x < 0, F32(NAN), x**y), **near)
    x[0], y[0] = 2.0**127, 2.0**127
    calls.add_call("fast_fdividef", [x, y], np.where(y > 2, F32(0), x / y), **near)
    calls.finish().check()


def test_a_store_through_a_pointer_is_checked(calls):
    shared = calls.emit(
        f"llvm.inttoptr {calls.address(calls.input(I32([0])))} : i64 to !llvm.ptr", "!llvm.ptr"
    )
    x, signature = calls.given(np.arange(32, dtype=F32)), "(f32, !llvm.ptr) -> f32"
    calls.declared["frexpf"] = f"func.func private @__nv_frexpf{signature}"
    calls.emit(f"func.call @__nv_frexpf({x}, {shared}) : {signature}", "f32")
    assert [error["kind"] for error in calls.finish().run().errors] == ["data-race"]


@pytest.mark.parametrize(
    ("name", "argument"), [("erfinvg", F32), ("erfinvf", F64), ("fadd", F32), ("int2ll_rn", I32)]
)
def test_other_names_and_types_are_not_modelled(calls, name, argument):
    calls.add_call(name, [np.zeros(1, argument)], np.zeros(1, argument))
    done = calls.finish().run()
    assert done.status == INCOMPLETE
    assert f"the function '__nv_{name}' is not modelled" in done.stderr


def test_a_huge_order_ends_at_the_step_limit(calls):
    calls.add_call("jn", [I32([2**31 - 1]), F64([1e9])], F64([0]))
    assert [finding["rule"] for finding in calls.finish().find()] == ["RUN4"]


@pytest.mark.parametrize("name", ["logf", "fast_logf", "erfcinvf"])
def test_a_run_can_stop_at_the_nan_of_a_function(calls, name):
    calls.add_call(name, [F32([-1])], F32([NAN]))
    assert [finding["rule"] for finding in calls.finish().find("--stop-at-nan")] == ["RUN5"]
