"""A TPU multiplies matrices in bfloat16, and needs several passes to keep more of an f32."""

import jax.numpy as jnp
import numpy as np
from jax import lax

from mgpu_interpret._jax_internals import Equation
from mgpu_interpret._translate import tiles
from mgpu_interpret._translate.arithmetic import binary, convert, working_type
from mgpu_interpret._translate.ir import Builder, Tile
from mgpu_interpret._translate.rules.shapes import dot
from mgpu_interpret._translate.tpu.translator import TpuTranslator

_KEEP_F32 = (
    lax.Precision.HIGHEST,
    lax.DotAlgorithmPreset.BF16_BF16_F32_X6,
    lax.DotAlgorithmPreset.BF16_BF16_F32_X9,
    lax.DotAlgorithmPreset.F32_F32_F32,
)
_THREE_PASSES = (lax.Precision.HIGH, lax.DotAlgorithmPreset.BF16_BF16_F32_X3)


def _round(b: Builder, x: Tile) -> Tile:
    if x.dtype != tiles.F32:
        return x
    return convert(b, convert(b, x, np.dtype(jnp.bfloat16)), x.dtype)


def _is_vector_product(eqn: Equation, x: Tile, y: Tile) -> bool:
    """JAX gives these to the vector unit, which has all of f32."""
    summed, _ = eqn.params["dimension_numbers"]
    is_flat = len(x.shape) == len(y.shape) == 2 and y.shape[0] == 1
    return is_flat and summed == ((1,), (1,)) and x.dtype != y.dtype


@TpuTranslator.rule("dot_general")
def _dot(t: TpuTranslator, eqn: Equation, x: Tile, y: Tile) -> Tile:
    precision = eqn.params["precision"]
    if isinstance(precision, tuple):
        precision = precision[0]
    if precision in _KEEP_F32 or _is_vector_product(eqn, x, y):
        return dot(t, eqn, x, y)
    high = [_round(t.b, x), _round(t.b, y)]
    dtype = eqn.outvars[0].aval.dtype
    total = dot(t, eqn, high[0], high[1], working_type(dtype))
    for side, whole in enumerate((x, y)):
        if precision in _THREE_PASSES and whole.dtype == tiles.F32:
            factors = list(high)
            factors[side] = _round(t.b, binary(t.b, "sub", whole, high[side]))
            total = binary(t.b, "add", total, dot(t, eqn, factors[0], factors[1], total.dtype))
    return convert(t.b, total, dtype)
