"""Joins narrow elements into wide ones, and splits them. The first has the low bits."""

import numpy as np

from mgpu_interpret._elements import DType, bits_of
from mgpu_interpret._translate import arithmetic, tiles
from mgpu_interpret._translate.arithmetic import binary, bitcast, convert
from mgpu_interpret._translate.ir import Builder, Shape, Tile


def _unsigned(dtype: DType) -> DType:
    return np.dtype(f"uint{bits_of(dtype)}")


def _shifts(b: Builder, wide: DType, shape: Shape, dim: int) -> Tile:
    amounts = np.arange(shape[dim]) * (bits_of(wide) // shape[dim])
    return tiles.broadcast(b, tiles.constant(b, amounts, _unsigned(wide)), shape, [dim])


def pack(b: Builder, parts: Tile, dtype: DType, dim: int) -> Tile:
    """The dimension `dim` has the parts of each element, and goes away."""
    words = convert(b, bitcast(b, parts, _unsigned(parts.dtype)), _unsigned(dtype))
    words = binary(b, "shift_left", words, _shifts(b, dtype, parts.shape, dim))
    return bitcast(b, arithmetic.reduce(b, "or", words, [dim]), dtype)


def unpack(b: Builder, tile: Tile, dtype: DType, dim: int) -> Tile:
    """The parts of each element lie along a new dimension, `dim`."""
    shape = (*tile.shape[:dim], bits_of(tile.dtype) // bits_of(dtype), *tile.shape[dim:])
    others = [d for d in range(len(shape)) if d != dim]
    words = tiles.broadcast(b, bitcast(b, tile, _unsigned(tile.dtype)), shape, others)
    words = binary(b, "shift_right_logical", words, _shifts(b, tile.dtype, shape, dim))
    return bitcast(b, convert(b, words, _unsigned(dtype)), dtype)
