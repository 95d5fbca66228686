"""What PTX promises of its approximate instructions."""

import ml_dtypes
import numpy as np
from operands import DTYPES

FUNCTIONS = {
    "rcp": np.reciprocal,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sin": np.sin,
    "cos": np.cos,
    "lg2": np.log2,
    "ex2": np.exp2,
    "tanh": np.tanh,
    "div": np.divide,
}


def get_bound(opcode, element, x, truth):
    """Returns the largest absolute error. `x` is the last operand."""
    name, info, size = opcode.split(".")[0], ml_dtypes.finfo(DTYPES[element]), np.abs(truth)
    normal = np.maximum(size, float(info.smallest_normal))
    ulp = np.ldexp(float(info.eps), np.frexp(normal)[1] - 1)
    if element == "f64":
        # PTX gives none. With .ftz, only the upper 32 bits go in and come out.
        return size * (2.0**-18 if ".ftz" in opcode else 2.0**-50)
    if name in ("sin", "cos"):
        return np.select([abs(x) <= 2 * np.pi, abs(x) <= 100 * np.pi], [2**-20.5, 2**-14.7], 2)
    return {
        "rcp.f32": 1.5 * ulp,
        "div.f32": 2.5 * ulp,
        "ex2.f32": 2.5 * ulp,
        "sqrt.f32": size * 2**-23,
        "rsqrt.f32": size * 2**-22.9,
        "lg2.f32": np.maximum(size, 1) * 2**-22,
        "tanh.f32": size * 2**-11,
        "ex2.f16": normal * 2**-9.9,
        "ex2.bf16": normal * 2**-7,
        "tanh.f16": 2**-10.987,
        "tanh.bf16": 2**-8,
    }[f"{name}.{element}"]


def find_breaches(opcode, operands, results):
    """Takes the bits of each operand and of the results. Marks those that PTX does not allow."""
    element = opcode.split(".")[-1].removesuffix("x2")
    dtype, flushes = DTYPES[element], ".ftz" in opcode
    info = ml_dtypes.finfo(dtype)

    def widen(bits):
        return np.ascontiguousarray(bits, results.dtype).view(dtype).astype(np.float64)

    def flush(values):
        return np.where(flushes & (abs(values) < float(info.smallest_normal)), values * 0, values)

    with np.errstate(all="ignore"):
        if element == "f64" and flushes:
            operands = operands >> 32 << 32
        values, actual = [flush(widen(bits)) for bits in operands], widen(results)
        if opcode.startswith("div.approx"):
            values[1] = np.where(abs(values[1]) > 2.0**126, values[1] * np.inf, values[1])
        truth = FUNCTIONS[opcode.split(".")[0]](*values)
        bound = get_bound(opcode, element, values[-1], truth)
        # An infinity or a flushed zero is right if a number within the bound would give it.
        low, high = (
            flush(edge.astype(dtype).astype(float)) for edge in (truth - bound, truth + bound)
        )
        is_near = abs(actual - truth) <= bound
        is_near |= (np.isinf(actual) | (actual == 0)) & ((actual == low) | (actual == high))
        is_special = ~np.isfinite(truth) | np.any([~np.isfinite(v) | (v == 0) for v in values], 0)
        is_same = (actual == truth) & (np.signbit(actual) == np.signbit(truth))
        is_same |= np.isnan(actual) & np.isnan(truth)
    return ~np.where(is_special, is_same, is_near).reshape(len(results), -1).all(1)
