"""Makes tiles and rearranges their elements."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mgpu_interpret._elements import Array, DType, bits_of, is_float, is_signed
from mgpu_interpret._translate.ir import Builder, Index, Shape, Tile, names, tile_type, types

BOOL = np.dtype(np.bool_)
I32 = np.dtype(np.int32)
I64 = np.dtype(np.int64)
F32 = np.dtype(np.float32)


def _spell(element: Array) -> str:
    if element.dtype == BOOL:
        return "true" if element else "false"
    if is_float(element.dtype):
        return hex(int(element.view(f"u{element.itemsize}")))
    return str(int(element))


def constant(b: Builder, value: Any, dtype: DType, shape: Shape = ()) -> Tile:
    """A single value fills `shape`."""
    array = np.asarray(value).astype(dtype)
    shape = array.shape or shape
    result = tile_type(shape, dtype)
    if not shape:
        text = _spell(array) if dtype == BOOL else f"{_spell(array)} : {result}"
        return Tile(b.value(f"arith.constant {text}"), (), dtype, array)
    if not array.shape:
        return b.tile(shape, dtype, f"arith.constant dense<{_spell(array)}> : {result}")
    if dtype == BOOL or bits_of(dtype) < 8:
        listed = ", ".join(_spell(np.asarray(element)) for element in array.flat)
        flat = f"arith.constant dense<[{listed}]> : {tile_type((array.size,), dtype)}"
        return reshape(b, b.tile((array.size,), dtype, flat), shape)
    return b.tile(shape, dtype, f'arith.constant dense<"0x{array.tobytes().hex()}"> : {result}')


def like(b: Builder, value: Any, tile: Tile) -> Tile:
    return constant(b, value, tile.dtype, tile.shape)


def to_index(b: Builder, value: Tile | int) -> Index:
    if not isinstance(value, Tile):
        return int(value)
    if value.constant is not None:
        return int(value.constant)
    op = "index_cast" if is_signed(value.dtype) else "index_castui"
    return b.value(f"arith.{op} {value} : {value.type} to index")


def from_index(b: Builder, index: Index, dtype: DType = I32) -> Tile:
    if isinstance(index, int):
        return constant(b, index, dtype)
    return b.tile((), dtype, f"arith.index_cast {index} : index to {tile_type((), dtype)}")


def empty(b: Builder, shape: Shape, dtype: DType) -> Tile:
    return b.tile(shape, dtype, f"tensor.empty() : {tile_type(shape, dtype)}")


def element(b: Builder, tile: Tile, position: Sequence[Index]) -> Tile:
    if not tile.shape:
        return tile
    return b.tile((), tile.dtype, f"tensor.extract {tile}{b.indices(position)} : {tile.type}")


def loop_nest(
    b: Builder,
    inputs: Sequence[tuple[Tile, Sequence[int | None]]],
    output: tuple[Tile, Sequence[int]],
    body: Callable[..., Tile],
) -> Tile:
    """Emits a `linalg.generic`.

    Each tensor comes with the loop that indexes each of its dimensions, or None for index 0. The
    loops that the output lacks are reductions. `body` takes an element of each tensor.
    """
    operands = [*inputs, output]
    loops = range(1 + max(loop or 0 for _, dims in operands for loop in dims))
    domain = ", ".join(f"d{loop}" for loop in loops)
    maps = ", ".join(
        f"affine_map<({domain}) -> ({', '.join('0' if d is None else f'd{d}' for d in dims)})>"
        for _, dims in operands
    )
    kinds = ", ".join('"parallel"' if loop in output[1] else '"reduction"' for loop in loops)
    with b.inside() as region:
        elements = [b.new_tile((), tile.dtype) for tile, _ in operands]
        b.label(elements)
        b.terminate("linalg.yield", [body(*elements)])
    tiles, result = [tile for tile, _ in inputs], output[0]
    return b.tile(
        result.shape,
        result.dtype,
        f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}} ",
        f"ins({names(tiles)} : {types(tiles)}) " if tiles else "",
        f"outs({result} : {result.type}) ",
        region,
        f" -> {result.type}",
    )


def generate(b: Builder, shape: Shape, dtype: DType, body: Callable[..., Tile]) -> Tile:
    """`body` takes the position of an element, and returns its value."""
    dims = range(len(shape))
    return loop_nest(
        b,
        [],
        (empty(b, shape, dtype), dims),
        lambda _: body(*(b.value(f"linalg.index {dim} : index") for dim in dims)),
    )


def map_elements(b: Builder, tile: Tile, body: Callable[[Tile], Tile]) -> Tile:
    source = reshape(b, tile, tile.shape or (1,))
    dims = range(len(source.shape))
    output = (empty(b, source.shape, tile.dtype), dims)
    return reshape(b, loop_nest(b, [(source, dims)], output, lambda x, _: body(x)), tile.shape)


def broadcast(b: Builder, tile: Tile, shape: Shape, dims: Sequence[int] | None = None) -> Tile:
    """Dimension i of `tile` becomes `dims[i]`. The default lines up the last dimensions."""
    trailing = range(len(shape) - len(tile.shape), len(shape))
    dims = trailing if dims is None else dims
    if tile.shape == shape and list(dims) == list(trailing):
        return tile
    if tile.constant is not None:
        return constant(b, tile.constant, tile.dtype, shape)
    inputs = []
    if tile.shape:
        loops = [d if size == shape[d] else None for d, size in zip(dims, tile.shape, strict=True)]
        inputs = [(tile, loops)]
    output = (empty(b, shape, tile.dtype), range(len(shape)))
    return loop_nest(b, inputs, output, lambda first, *_: first if inputs else tile)


def transpose(b: Builder, tile: Tile, permutation: Sequence[int]) -> Tile:
    shape = tuple(tile.shape[dim] for dim in permutation)
    return broadcast(b, tile, shape, np.argsort(permutation).tolist())


def reshape(b: Builder, tile: Tile, shape: Shape) -> Tile:
    if tile.shape == shape:
        return tile
    if not shape or not tile.shape:
        return broadcast(b, element(b, tile, [0] * len(tile.shape)), shape)
    if len(tile.shape) > 1:
        flat = b.new_tile((math.prod(shape),), tile.dtype)
        groups = [list(range(len(tile.shape)))]
        b.op(
            f"tensor.collapse_shape {tile} {groups} : {tile.type} into {flat.type}", results=[flat]
        )
        tile = flat
    if len(shape) == 1:
        return tile
    return b.tile(
        shape,
        tile.dtype,
        f"tensor.expand_shape {tile} {[list(range(len(shape)))]} output_shape {list(shape)} ",
        f": {tile.type} into {tile_type(shape, tile.dtype)}",
    )


def _box(starts: Sequence[Index], shape: Shape, steps: Sequence[int] | None) -> str:
    return f"[{', '.join(map(str, starts))}] {list(shape)} {list(steps or [1] * len(shape))}"


def take(
    b: Builder,
    tile: Tile,
    starts: Sequence[Index],
    shape: Shape,
    steps: Sequence[int] | None = None,
) -> Tile:
    if tile.shape == shape:
        return tile
    text = f"{tile}{_box(starts, shape, steps)} : {tile.type} to {tile_type(shape, tile.dtype)}"
    return b.tile(shape, tile.dtype, f"tensor.extract_slice {text}")


def put(b: Builder, tile: Tile, starts: Sequence[Index], part: Tile) -> Tile:
    if tile.shape == part.shape:
        return part
    text = f"{part} into {tile}{_box(starts, part.shape, None)} : {part.type} into {tile.type}"
    return dataclasses.replace(tile, name=b.value(f"tensor.insert_slice {text}"))


def concatenate(b: Builder, parts: Sequence[Tile], dim: int) -> Tile:
    shape = list(parts[0].shape)
    shape[dim] = sum(part.shape[dim] for part in parts)
    whole, starts = empty(b, tuple(shape), parts[0].dtype), [0] * len(shape)
    for part in parts:
        whole = put(b, whole, starts, part)
        starts[dim] += part.shape[dim]
    return whole
