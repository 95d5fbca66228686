"""The primitives on arrays that only a TPU has."""

import jax

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._elements import bits_of
from mgpu_interpret._jax_internals import Equation
from mgpu_interpret._translate import tiles
from mgpu_interpret._translate.arithmetic import binary
from mgpu_interpret._translate.ir import Index, Tile, UnsupportedError
from mgpu_interpret._translate.tpu import packing
from mgpu_interpret._translate.tpu.translator import TpuTranslator

rule = TpuTranslator.rule


@rule("reciprocal")
def _reciprocal(t: TpuTranslator, _: Equation, x: Tile) -> Tile:
    return binary(t.b, "div", 1, x)


@rule("fmuladd")
def _multiply_add(t: TpuTranslator, _: Equation, x: Tile, y: Tile, z: Tile) -> Tile:
    return binary(t.b, "add", binary(t.b, "mul", x, y), z)


@rule("polynomial")
def _polynomial(t: TpuTranslator, eqn: Equation, x: Tile, *coefficients: Tile) -> Tile:
    """The constant term comes first."""
    total = tiles.broadcast(t.b, coefficients[-1], eqn.outvars[0].aval.shape)
    for coefficient in coefficients[-2::-1]:
        total = _multiply_add(t, eqn, total, x, coefficient)
    return total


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


@rule("bitcast")
def _bitcast(t: TpuTranslator, eqn: Equation, x: Tile) -> Tile:
    """Neighbours along one dimension share a wide element."""
    b, result = t.b, eqn.outvars[0].aval
    old, new = bits_of(x.dtype), bits_of(result.dtype)
    if tiles.BOOL in (x.dtype, result.dtype) or min(old, new) not in (4, 8, 16, 32, 64):
        raise UnsupportedError(f"a bitcast from {x.dtype} to {result.dtype}")
    dim = eqn.params.get("dim", -2) % len(x.shape) + 1
    if old > new:
        return tiles.reshape(b, packing.unpack(b, x, result.dtype, dim), result.shape)
    split = (*result.shape[:dim], new // old, *result.shape[dim:])
    return packing.pack(b, tiles.reshape(b, x, split), result.dtype, dim)


@rule(*internals.EXPANSIONS)
def _expand(t: TpuTranslator, eqn: Equation, *args: Tile) -> list[Tile]:
    expansion = jax.make_jaxpr(internals.EXPANSIONS[eqn.primitive.name])
    return t.call_for_tiles(expansion(*(atom.aval for atom in eqn.invars)), args)
