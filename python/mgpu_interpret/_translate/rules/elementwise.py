"""Primitives that work on each element by itself."""

import functools
import math
from typing import Any

import jax
import ml_dtypes
from jax import lax

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._elements import bits_of, is_float, is_signed
from mgpu_interpret._jax_internals import Equation
from mgpu_interpret._translate import tiles
from mgpu_interpret._translate.approximations import APPROXIMATIONS
from mgpu_interpret._translate.arithmetic import (
    BINARY_OPS,
    COMPARISONS,
    apply,
    binary,
    bitcast,
    clamp,
    compare,
    convert,
    convert_on_gpu,
    select,
)
from mgpu_interpret._translate.ir import Tile, UnsupportedError
from mgpu_interpret._translate.translator import Translator

rule = Translator.rule

_MATH = {
    **{name: name for name in ("exp", "exp2", "expm1", "log", "log2", "log1p", "sqrt", "rsqrt")},
    **{name: name for name in ("sin", "cos", "tan", "tanh", "atan2", "erf", "floor", "ceil")},
    **{name: name for name in ("asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh")},
    **{name: name for name in ("cbrt", "erfc")},
    "pow": "powf",
    "clz": "ctlz",
    "population_count": "ctpop",
    "_copysign": "copysign",
}


@rule(*_MATH)
def _math(t: Translator, eqn: Equation, x: Tile, *others: Tile) -> Tile:
    if t.approximates and x.dtype == tiles.F32 and eqn.primitive.name in APPROXIMATIONS:
        return APPROXIMATIONS[eqn.primitive.name](t.b, x)
    operands = [convert(t.b, other, x.dtype) for other in others]
    return apply(t.b, f"math.{_MATH[eqn.primitive.name]}", x, *operands)


@rule(*BINARY_OPS, "add_any")
def _binary(t: Translator, eqn: Equation, x: Tile, y: Tile) -> Tile:
    dtype = eqn.outvars[0].aval.dtype
    op = eqn.primitive.name.removesuffix("_any")
    return binary(t.b, op, convert(t.b, x, dtype), convert(t.b, y, dtype))


@rule("div", "rem")
def _divide(t: Translator, eqn: Equation, x: Tile, y: Tile) -> Tile:
    """A GPU does not trap, and kernels do divide by zero on the side that a select drops."""
    b, op = t.b, eqn.primitive.name
    if is_float(x.dtype) or (y.constant is not None and y.constant > 0):
        return binary(b, op, x, y)
    by_zero, by_ones = compare(b, "eq", y, 0), compare(b, "eq", y, -1)
    is_special = binary(b, "or", by_zero, by_ones) if is_signed(x.dtype) else by_zero
    result = binary(b, op, x, select(b, is_special, 1, y))
    if op == "div" and is_signed(x.dtype):
        result = select(b, by_ones, binary(b, "sub", 0, result), result)
    return select(b, by_zero, -1 if op == "div" else x, result)


@rule(*COMPARISONS)
def _compare(t: Translator, eqn: Equation, x: Tile, y: Tile) -> Tile:
    return compare(t.b, eqn.primitive.name, x, y)


@rule("neg")
def _negate(t: Translator, _: Equation, x: Tile) -> Tile:
    return apply(t.b, "arith.negf", x) if is_float(x.dtype) else binary(t.b, "sub", 0, x)


@rule("not")
def _invert(t: Translator, _: Equation, x: Tile) -> Tile:
    return binary(t.b, "xor", x, -1)


@rule("abs")
def _absolute(t: Translator, _: Equation, x: Tile) -> Tile:
    return apply(t.b, "math.absf" if is_float(x.dtype) else "math.absi", x)


@rule("sign")
def _sign(t: Translator, _: Equation, x: Tile) -> Tile:
    if t.is_on_gpu and is_float(x.dtype):
        # A NaN gives its sign, and a zero loses it.
        return select(t.b, compare(t.b, "ne", x, 0), apply(t.b, "math.copysign", 1, x), 0)
    negative = select(t.b, compare(t.b, "lt", x, 0), -1, x)
    return select(t.b, compare(t.b, "gt", x, 0), 1, negative)


@rule("is_finite")
def _is_finite(t: Translator, _: Equation, x: Tile) -> Tile:
    return compare(t.b, "le", apply(t.b, "math.absf", x), float(ml_dtypes.finfo(x.dtype).max))


@rule("round")
def _round(t: Translator, eqn: Equation, x: Tile) -> Tile:
    to_even = eqn.params["rounding_method"] == lax.RoundingMethod.TO_NEAREST_EVEN
    return apply(t.b, "math.roundeven" if to_even else "math.round", x)


@rule("square")
def _square(t: Translator, _: Equation, x: Tile) -> Tile:
    return binary(t.b, "mul", x, x)


@rule("one_minus_square")
def _one_minus_square(t: Translator, _: Equation, x: Tile) -> Tile:
    return binary(t.b, "mul", binary(t.b, "add", 1, x), binary(t.b, "sub", 1, x))


@rule("integer_pow")
def _integer_power(t: Translator, eqn: Equation, x: Tile) -> Tile:
    multiply = functools.partial(binary, t.b, "mul")
    power = eqn.params["y"]
    result = x if power else tiles.like(t.b, 1, x)
    for bit in f"{abs(power):b}"[1:]:
        result = multiply(result, result)
        if bit == "1":
            result = multiply(result, x)
    return binary(t.b, "div", 1, result) if power < 0 else result


@rule("logistic")
def _logistic(t: Translator, _: Equation, x: Tile) -> Tile:
    """It is one op, so that `stop_at_nan` does not see the harmless overflow on the way."""

    def logistic(element: Tile) -> Tile:
        if t.is_on_gpu:
            formula = jax.make_jaxpr(lambda x: internals.gpu_logistic(x, None))
            return t.call_for_tiles(formula(jax.ShapeDtypeStruct((), x.dtype)), [element])[0]
        decay = apply(t.b, "math.exp", apply(t.b, "arith.negf", element))
        return binary(t.b, "div", 1, binary(t.b, "add", 1, decay))

    return tiles.map_elements(t.b, x, logistic)


@rule("clamp")
def _clamp(t: Translator, _: Equation, low: Tile, x: Tile, high: Tile) -> Tile:
    return clamp(t.b, low, x, high)


@rule("select_n")
def _select(t: Translator, _: Equation, which: Tile, first: Tile, *others: Tile) -> Tile:
    for number, case in enumerate(others, 1):
        is_chosen = which if which.dtype == tiles.BOOL else compare(t.b, "ge", which, number)
        first = select(t.b, is_chosen, case, first)
    return first


@rule("convert_element_type")
def _convert(t: Translator, eqn: Equation, x: Tile) -> Tile:
    return (convert_on_gpu if t.is_on_gpu else convert)(t.b, x, eqn.params["new_dtype"])


@rule("bitcast_convert_type")
def _bitcast(t: Translator, eqn: Equation, x: Tile) -> Tile:
    if bits_of(eqn.params["new_dtype"]) != bits_of(x.dtype):
        raise UnsupportedError("a change of width")
    return bitcast(t.b, x, eqn.params["new_dtype"])


@rule("multiple_of")
def _check_multiple(t: Translator, eqn: Equation, x: Tile) -> Tile:
    """The compilers take the hint on trust, and may drop the low bits of an address."""
    if not x.shape:
        factor = math.lcm(*eqn.params["values"])
        with t.b.when(compare(t.b, "ne", binary(t.b, "rem", x, factor), 0)):
            t.b.report("RUN1", f"pl.multiple_of is given a value that is no multiple of {factor}")
    return x


@rule(
    "copy",
    "layout_cast",
    "optimization_barrier",
    "relayout",
    "reshard",
    "stage",
    "stop_gradient",
    "with_memory_space_constraint",
)
def _identity(_: Translator, __: Equation, *values: Any) -> tuple[Any, ...]:
    return values
