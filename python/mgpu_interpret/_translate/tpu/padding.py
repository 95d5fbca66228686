"""A TPU pads a buffer to whole tiles. An access that is allowed there leaves that part out."""

import functools
from collections.abc import Sequence
from typing import Any

from jax.experimental import pallas as pl

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._translate import arithmetic, tiles
from mgpu_interpret._translate.arithmetic import binary, compare, select
from mgpu_interpret._translate.ir import Builder, Index, Shape, Tile
from mgpu_interpret._translate.tpu.memory import Buffer

# A dimension's size, with and without the padding that follows it.
type _Extent = tuple[int, int]


def _find_extents(buffer: Buffer, indexers: Sequence[Any]) -> list[_Extent]:
    """A slice keeps the padding only of a dimension that it takes whole."""
    shape = buffer.root.shape[buffer.is_per_core :]
    tiling = internals.tpu_tiling(shape, buffer.root.dtype)
    extents = [(-(-size // tile) * tile, size) for size, tile in zip(shape, tiling, strict=True)]
    for indexer in indexers:
        extents = [
            extent if index.size == extent[1] else (0, 0)
            for extent, index in zip(extents, indexer.indices, strict=True)
            if isinstance(index, pl.Slice)
        ]
    return extents


def _number(b: Builder, value: Tile | int) -> Tile:
    return tiles.from_index(b, tiles.to_index(b, value))


def count_unpadded(b: Builder, buffer: Any, transforms: Sequence[Any]) -> list[Tile] | None:
    """Returns how many elements along each dimension of a ref come before the padding.

    A ref that reaches past the padding stays whole, for the runtime to report. The result is None
    for a ref that cannot reach any.
    """
    if not isinstance(buffer, Buffer) or buffer.space not in ("HBM", "VMEM") or not transforms:
        return None
    if any(type(transform).__name__ != "NDIndexer" for transform in transforms):
        return None
    extents = _find_extents(buffer, transforms[:-1])
    if all(padded == size for padded, size in extents):
        return None
    counts, in_padding = [], tiles.constant(b, False, tiles.BOOL)
    for (padded, size), index in zip(extents, transforms[-1].indices, strict=True):
        if not isinstance(index, pl.Slice):
            at = _number(b, index)
            is_there = binary(b, "and", compare(b, "ge", at, size), compare(b, "lt", at, padded))
            in_padding = binary(b, "or", in_padding, is_there)
            continue
        start, count = _number(b, index.start), _number(b, index.size)
        if padded > size and index.stride == 1:
            fits = compare(b, "le", binary(b, "add", start, count), padded)
            count = select(
                b, fits, arithmetic.clamp(b, 0, binary(b, "sub", size, start), count), count
            )
        counts.append(count)
    return [select(b, in_padding, 0, count) for count in counts] or None


def mask_unpadded(b: Builder, shape: Shape, counts: Sequence[Tile]) -> Tile:
    def is_inside(*position: Index) -> Tile:
        pairs = zip(position, counts, strict=True)
        tests = (compare(b, "lt", tiles.from_index(b, at), count) for at, count in pairs)
        return functools.reduce(functools.partial(binary, b, "and"), tests)

    return tiles.generate(b, shape, tiles.BOOL, is_inside)
