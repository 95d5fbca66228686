"""Primitives that make, rearrange, reduce or contract arrays."""

import math
from collections.abc import Sequence

from mgpu_interpret._elements import NAMES, DType, is_float
from mgpu_interpret._jax_internals import Equation
from mgpu_interpret._translate import arithmetic, tiles
from mgpu_interpret._translate.ir import Index, Shape, Tile
from mgpu_interpret._translate.translator import Translator

rule = Translator.rule

_REDUCTIONS = {"sum": "add", "prod": "mul", **{op: op for op in ("max", "min", "and", "or", "xor")}}


# What `mgpu.mma` takes, by the type of its sums.
_MMA_FACTORS = {"f16": ("f16", "f8E4M3FN", "f8E5M2"), "f32": ("f16", "bf16", "f8E4M3FN", "f8E5M2")}


def _result_shape(eqn: Equation) -> Shape:
    return tuple(eqn.outvars[0].aval.shape)


@rule("iota")
def _iota(t: Translator, eqn: Equation) -> Tile:
    def count(*position: Index) -> Tile:
        number = tiles.from_index(t.b, position[eqn.params["dimension"]])
        return arithmetic.convert(t.b, number, eqn.params["dtype"])

    return tiles.generate(t.b, _result_shape(eqn), eqn.params["dtype"], count)


@rule("empty")
def _empty(t: Translator, eqn: Equation) -> Tile:
    return tiles.constant(t.b, 0, eqn.outvars[0].aval.dtype, _result_shape(eqn))


@rule("broadcast_in_dim", "broadcast_to")
def _broadcast(t: Translator, eqn: Equation, x: Tile) -> Tile:
    return tiles.broadcast(t.b, x, _result_shape(eqn), eqn.params.get("broadcast_dimensions"))


@rule("reshape", "squeeze", "expand_dims")
def _reshape(t: Translator, eqn: Equation, x: Tile) -> Tile:
    if eqn.primitive.name == "reshape" and eqn.params["dimensions"] is not None:
        x = tiles.transpose(t.b, x, eqn.params["dimensions"])
    return tiles.reshape(t.b, x, _result_shape(eqn))


@rule("transpose")
def _transpose(t: Translator, eqn: Equation, x: Tile) -> Tile:
    return tiles.transpose(t.b, x, eqn.params["permutation"])


@rule("slice")
def _slice(t: Translator, eqn: Equation, x: Tile) -> Tile:
    starts = [int(start) for start in eqn.params["start_indices"]]
    steps = [int(step) for step in eqn.params["strides"] or ()]
    return tiles.take(t.b, x, starts, _result_shape(eqn), steps)


@rule("unstack")
def _unstack(t: Translator, eqn: Equation, x: Tile) -> list[Tile]:
    axis, shape = eqn.params["axis"], _result_shape(eqn)
    sizes = (*shape[:axis], 1, *shape[axis:])
    starts = ([i if d == axis else 0 for d in range(len(sizes))] for i in range(x.shape[axis]))
    return [tiles.reshape(t.b, tiles.take(t.b, x, start, sizes), shape) for start in starts]


@rule("concatenate")
def _concatenate(t: Translator, eqn: Equation, *parts: Tile) -> Tile:
    return tiles.concatenate(t.b, parts, eqn.params["dimension"])


@rule("stack")
def _stack(t: Translator, eqn: Equation, *parts: Tile) -> Tile:
    axis, shape = eqn.params["axis"], parts[0].shape
    layers = [tiles.reshape(t.b, part, (*shape[:axis], 1, *shape[axis:])) for part in parts]
    return tiles.concatenate(t.b, layers, axis)


@rule("split")
def _split(t: Translator, eqn: Equation, x: Tile) -> list[Tile]:
    parts, starts, axis = [], [0] * len(x.shape), eqn.params["axis"]
    for variable in eqn.outvars:
        parts.append(tiles.take(t.b, x, starts, variable.aval.shape))
        starts[axis] += variable.aval.shape[axis]
    return parts


@rule("tile")
def _tile(t: Translator, eqn: Equation, x: Tile) -> Tile:
    shape = tuple(size for pair in zip(eqn.params["reps"], x.shape, strict=True) for size in pair)
    copies = tiles.broadcast(t.b, x, shape, range(1, len(shape), 2))
    return tiles.reshape(t.b, copies, _result_shape(eqn))


@rule("rev")
def _reverse(t: Translator, eqn: Equation, x: Tile) -> Tile:
    def mirrored(*position: Index) -> Tile:
        source = list(position)
        for dim in eqn.params["dimensions"]:
            source[dim] = t.b.add(x.shape[dim] - 1, t.b.multiply(position[dim], -1))
        return tiles.element(t.b, x, source)

    return tiles.generate(t.b, x.shape, x.dtype, mirrored) if x.shape else x


@rule("pad")
def _pad(t: Translator, eqn: Equation, x: Tile, filler: Tile) -> Tile:
    b = t.b
    for dim, (low, high, interior) in enumerate(eqn.params["padding_config"]):
        if (low, high, interior) == (0, 0, 0):
            continue

        def fill(*sizes: int, dim: int = dim, x: Tile = x) -> Tile:
            return tiles.broadcast(b, filler, (*x.shape[:dim], *sizes, *x.shape[dim + 1 :]))

        size, origin = x.shape[dim], [0] * len(x.shape)
        if interior and size > 1:
            column = tiles.reshape(b, x, (*x.shape[: dim + 1], 1, *x.shape[dim + 1 :]))
            spread = tiles.put(b, fill(size, interior + 1), [*origin, 0], column)
            x = tiles.reshape(b, spread, _resized(x.shape, dim, size * (interior + 1)))
            size += (size - 1) * interior
        # A negative edge cuts elements off.
        start, cut = list(origin), list(origin)
        start[dim], cut[dim] = max(low, 0), max(-low, 0)
        padded = tiles.put(b, fill(start[dim] + x.shape[dim] + max(high, 0)), start, x)
        x = tiles.take(b, padded, cut, _resized(x.shape, dim, low + size + high))
    return x


def _resized(shape: Shape, dim: int, size: int) -> Shape:
    return (*shape[:dim], size, *shape[dim + 1 :])


def _clamp_starts(t: Translator, starts: Sequence[Tile], x: Tile, part: Shape) -> list[Index]:
    return [
        tiles.to_index(t.b, arithmetic.clamp(t.b, 0, start, size - taken))
        for start, size, taken in zip(starts, x.shape, part, strict=True)
    ]


@rule("dynamic_slice")
def _dynamic_slice(t: Translator, eqn: Equation, x: Tile, *starts: Tile) -> Tile:
    shape = _result_shape(eqn)
    return tiles.take(t.b, x, _clamp_starts(t, starts, x, shape), shape)


@rule("dynamic_update_slice")
def _dynamic_update(t: Translator, _: Equation, x: Tile, part: Tile, *starts: Tile) -> Tile:
    return tiles.put(t.b, x, _clamp_starts(t, starts, x, part.shape), part)


@rule(*(f"{prefix}reduce_{op}" for op in _REDUCTIONS for prefix in ("", "mosaic_gpu_")))
def _reduce(t: Translator, eqn: Equation, x: Tile) -> Tile:
    op = _REDUCTIONS[eqn.primitive.name.rpartition("_")[2]]
    return arithmetic.reduce(t.b, op, x, eqn.params["axes"])


@rule("argmax", "argmin")
def _find_extreme(t: Translator, eqn: Equation, x: Tile) -> Tile:
    """Picks the first of equals, and a NaN before any number."""
    b, [axis], dtype = t.b, eqn.params["axes"], eqn.params["index_dtype"]
    extreme = arithmetic.reduce(b, eqn.primitive.name.removeprefix("arg"), x, [axis])
    extreme = tiles.reshape(b, extreme, _resized(x.shape, axis, 1))
    is_equal, is_nan = arithmetic.compare(b, "eq", x, extreme), arithmetic.compare(b, "ne", x, x)
    index = tiles.generate(b, x.shape, dtype, lambda *at: tiles.from_index(b, at[axis], dtype))
    found = arithmetic.select(b, arithmetic.binary(b, "or", is_equal, is_nan), index, x.shape[axis])
    return arithmetic.reduce(b, "min", found, [axis])


@rule("cumsum", "cumprod", "cummax", "cummin")
def _accumulate(t: Translator, eqn: Equation, x: Tile) -> Tile:
    """Each round doubles the number of elements that a result covers."""
    b, axis, op = t.b, eqn.params["axis"], _REDUCTIONS[eqn.primitive.name.removeprefix("cum")]
    for power in range(max(x.shape[axis] - 1, 0).bit_length()):
        shifted = _resized((0,) * len(x.shape), axis, 1 << power)
        starts = [(0,) * len(x.shape), shifted]
        shape = _resized(x.shape, axis, x.shape[axis] - (1 << power))
        combined = arithmetic.binary(b, op, *(tiles.take(b, x, start, shape) for start in starts))
        x = tiles.put(b, x, starts[not eqn.params["reverse"]], combined)
    return x


@rule("dot_general")
def dot(t: Translator, eqn: Equation, x: Tile, y: Tile, dtype: DType | None = None) -> Tile:
    """The result has `dtype`, or else the equation's type."""

    def regroup(tile: Tile, side: int) -> Tile:
        summed, batch = (list(dims[side]) for dims in eqn.params["dimension_numbers"])
        free = [dim for dim in range(len(tile.shape)) if dim not in summed + batch]
        groups = (batch, summed, free) if side else (batch, free, summed)
        shape = tuple(math.prod(tile.shape[dim] for dim in group) for group in groups)
        order = [dim for group in groups for dim in group]
        return tiles.reshape(t.b, tiles.transpose(t.b, tile, order), shape)

    left, right = regroup(x, 0), regroup(y, 1)
    dtype = eqn.outvars[0].aval.dtype if dtype is None else dtype
    zeros = tiles.constant(t.b, 0, dtype, (*left.shape[:2], right.shape[2]))
    return tiles.reshape(t.b, arithmetic.multiply_add(t.b, zeros, left, right), _result_shape(eqn))


@rule("mma")
def _mma(t: Translator, _: Equation, *matrices: Tile) -> Tile:
    total, left, right = matrices
    if NAMES[left.dtype] in _MMA_FACTORS.get(NAMES[total.dtype], ()):
        types = f"{left.type}, {right.type}, {total.type}"
        return t.b.tile(total.shape, total.dtype, f"mgpu.mma {left}, {right}, {total} : {types}")
    batches = [tiles.reshape(t.b, matrix, (1, *matrix.shape)) for matrix in matrices]
    product = arithmetic.multiply_add(t.b, *batches, is_fused=is_float(total.dtype))
    return tiles.reshape(t.b, product, total.shape)
