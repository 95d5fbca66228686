"""The primitives on arrays that only a TPU has."""

import numpy as np

from mgpu_interpret._elements import DType, bits_of
from mgpu_interpret._jax_internals import Equation
from mgpu_interpret._translate import arithmetic, tiles
from mgpu_interpret._translate.arithmetic import binary, bitcast, convert
from mgpu_interpret._translate.ir import Index, Tile, UnsupportedError
from mgpu_interpret._translate.tpu.translator import TpuTranslator

rule = TpuTranslator.rule


@rule("reciprocal")
def _reciprocal(t: TpuTranslator, _: Equation, x: Tile) -> Tile:
    return binary(t.b, "div", 1, x)


@rule("roll")
def _roll(t: TpuTranslator, eqn: Equation, x: Tile, shift: Tile) -> Tile:
    b, axis, stride = t.b, eqn.params["axis"], eqn.params["stride"]
    size, amount = x.shape[axis], tiles.to_index(b, shift)

    def rotated(*position: Index) -> Tile:
        total = amount
        if stride is not None:
            total = b.add(total, b.multiply(position[eqn.params["stride_axis"]], stride))
        behind = b.add(position[axis], b.multiply(total, -1))
        source = list(position)
        source[axis] = b.add(behind, b.multiply(b.divide(behind, size), -size))
        return tiles.element(b, x, source)

    return tiles.generate(b, x.shape, x.dtype, rotated)


def _unsigned(bits: int) -> DType:
    return np.dtype(f"uint{bits}")


@rule("bitcast")
def _bitcast(t: TpuTranslator, eqn: Equation, x: Tile) -> Tile:
    """Neighbours along one dimension share a wide element, the first in its low bits."""
    b, result = t.b, eqn.outvars[0].aval
    old, new = bits_of(x.dtype), bits_of(result.dtype)
    narrow, wide = sorted((old, new))
    if tiles.BOOL in (x.dtype, result.dtype) or narrow not in (4, 8, 16, 32, 64):
        raise UnsupportedError(f"a bitcast from {x.dtype} to {result.dtype}")
    if old == new:
        return bitcast(b, x, result.dtype)
    dim = eqn.params.get("dim", -2) % len(x.shape)
    packed = x.shape if old == wide else result.shape
    split = (*packed[: dim + 1], wide // narrow, *packed[dim + 1 :])
    shifts = tiles.constant(b, np.arange(0, wide, narrow), _unsigned(wide))
    shifts = tiles.broadcast(b, shifts, split, [dim + 1])
    words = convert(b, bitcast(b, x, _unsigned(old)), _unsigned(wide))
    if old == narrow:
        parts = binary(b, "shift_left", tiles.reshape(b, words, split), shifts)
        return bitcast(b, arithmetic.reduce(b, "or", parts, [dim + 1]), result.dtype)
    words = tiles.broadcast(b, words, split, [d for d in range(len(split)) if d != dim + 1])
    parts = convert(b, binary(b, "shift_right_logical", words, shifts), _unsigned(narrow))
    return bitcast(b, tiles.reshape(b, parts, result.shape), result.dtype)
