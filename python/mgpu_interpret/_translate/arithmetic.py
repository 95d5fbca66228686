"""Computes on tiles. A scalar or a number broadcasts against the other operands."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np

from mgpu_interpret._elements import DType, bits_of, is_float, is_signed
from mgpu_interpret._translate import tiles
from mgpu_interpret._translate.ir import Builder, Index, Tile, names, tile_type
from mgpu_interpret._translate.tiles import BOOL, F32, I32

type Operand = Tile | int | float

_E8M0 = np.dtype(ml_dtypes.float8_e8m0fnu)

# The op of `arith` for floats, signed integers and unsigned ones.
_BINARY = {
    "add": ("addf", "addi", "addi"),
    "sub": ("subf", "subi", "subi"),
    "mul": ("mulf", "muli", "muli"),
    "div": ("divf", "divsi", "divui"),
    "rem": ("remf", "remsi", "remui"),
    "max": ("maximumf", "maxsi", "maxui"),
    "min": ("minimumf", "minsi", "minui"),
    "and": ("andi",) * 3,
    "or": ("ori",) * 3,
    "xor": ("xori",) * 3,
    "shift_left": ("shli",) * 3,
    "shift_right_logical": ("shrui",) * 3,
    "shift_right_arithmetic": ("shrsi",) * 3,
}
BINARY_OPS = tuple(_BINARY)
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


def _align(b: Builder, operands: Sequence[Operand]) -> list[Tile]:
    """Numbers take the type of the last tile."""
    given = [operand for operand in operands if isinstance(operand, Tile)]
    shape = np.broadcast_shapes(*(tile.shape for tile in given))
    return [
        tiles.broadcast(b, operand, shape)
        if isinstance(operand, Tile)
        else tiles.constant(b, operand, given[-1].dtype, shape)
        for operand in operands
    ]


def apply(b: Builder, op: str, *operands: Operand) -> Tile:
    """Emits an op whose operands and result have one type."""
    aligned = _align(b, operands)
    return b.tile(aligned[0].shape, aligned[0].dtype, f"{op} {names(aligned)} : {aligned[0].type}")


def binary(b: Builder, op: str, left: Operand, right: Operand) -> Tile:
    left, right = _align(b, [left, right])
    variant = 0 if is_float(left.dtype) else 1 if is_signed(left.dtype) else 2
    return apply(b, f"arith.{_BINARY[op][variant]}", left, right)


def compare(b: Builder, op: str, left: Operand, right: Operand) -> Tile:
    left, right = _align(b, [left, right])
    if is_float(left.dtype):
        predicate = "cmpf une" if op == "ne" else f"cmpf o{op}"
    elif op in ("eq", "ne"):
        predicate = f"cmpi {op}"
    else:
        predicate = f"cmpi {'s' if is_signed(left.dtype) else 'u'}{op}"
    return b.tile(left.shape, BOOL, f"arith.{predicate}, {left}, {right} : {left.type}")


def is_zero(b: Builder, index: Index) -> Tile:
    return compare(b, "eq", tiles.from_index(b, index), 0)


def both(b: Builder, first: Tile | None, second: Tile | None) -> Tile | None:
    """None stands for true."""
    return binary(b, "and", first, second) if first and second else first or second


def select(b: Builder, condition: Tile, if_true: Operand, if_false: Operand) -> Tile:
    if_true, if_false = _align(b, [if_true, if_false])
    condition, if_true, if_false = _align(b, [condition, if_true, if_false])
    listed = f"{condition.type}, {if_true.type}" if if_true.shape else if_true.type
    text = f"arith.select {condition}, {if_true}, {if_false} : {listed}"
    return b.tile(if_true.shape, if_true.dtype, text)


def clamp(b: Builder, low: Operand, tile: Tile, high: Operand) -> Tile:
    return binary(b, "min", binary(b, "max", tile, low), high)


def _cast(b: Builder, op: str, tile: Tile, dtype: DType) -> Tile:
    result = tile_type(tile.shape, dtype)
    if result == tile.type:
        return Tile(tile.name, tile.shape, dtype)
    return b.tile(tile.shape, dtype, f"arith.{op} {tile} : {tile.type} to {result}")


def bitcast(b: Builder, tile: Tile, dtype: DType) -> Tile:
    return _cast(b, "bitcast", tile, dtype)


def convert(b: Builder, tile: Tile, dtype: DType) -> Tile:
    """Converts as XLA does."""
    source = tile.dtype
    if source == dtype:
        return tile
    if dtype == BOOL:
        return compare(b, "ne", convert(b, tile, F32) if is_float(source) else tile, 0)
    sign = "si" if is_signed(source) else "ui"
    if not is_float(source) and not is_float(dtype):
        grows = source == BOOL or bits_of(dtype) > bits_of(source)
        result = _cast(b, f"ext{sign}" if grows else "trunci", tile, dtype)
        known = None if tile.constant is None else tile.constant.astype(dtype)
        return dataclasses.replace(result, constant=known)
    if F32 not in (source, dtype) and np.dtype(np.float64) not in (source, dtype):
        return convert(b, convert(b, tile, F32), dtype)
    if not is_float(source):
        return _cast(b, f"{sign}tofp", tile, dtype)
    if not is_float(dtype):
        return _cast(b, "fptosi" if is_signed(dtype) else "fptoui", tile, dtype)
    return _cast(b, "extf" if bits_of(dtype) > bits_of(source) else "truncf", tile, dtype)


def _round_up_to_power(b: Builder, tile: Tile) -> Tile:
    """Takes f32. E8M0 has no sign and no zero, so its least value stands for all below."""
    bits = bitcast(b, apply(b, "math.absf", tile), I32)
    is_least = compare(b, "le", bits, 1 << 22)
    exponent = binary(b, "shift_right_logical", binary(b, "add", bits, (1 << 23) - 1), 23)
    finite = select(b, is_least, 0, binary(b, "min", exponent, 0xFE))
    code = select(b, compare(b, "ne", tile, tile), 0xFF, finite)
    return bitcast(b, convert(b, code, np.dtype(np.uint8)), _E8M0)


def convert_on_gpu(b: Builder, tile: Tile, dtype: DType) -> Tile:
    """Converts as Mosaic GPU does. It makes bools only of scalars, as integers of one bit."""
    source = tile.dtype
    if source == dtype:
        return tile
    if dtype == BOOL and not tile.shape:
        if is_float(source):
            return compare(b, "ge", convert(b, tile, F32), 1)
        return _cast(b, "trunci", tile, dtype)
    if not is_float(dtype):
        return convert(b, tile, dtype)
    if bits_of(dtype) > 8:
        if is_float(source):
            return convert(b, tile, dtype)
        # Through f32 it would be rounded twice.
        return _cast(b, "sitofp" if is_signed(source) else "uitofp", tile, dtype)
    if dtype == _E8M0:
        return _round_up_to_power(b, convert(b, tile, F32))
    largest = float(ml_dtypes.finfo(dtype).max)
    wide = clamp(b, -largest, convert(b, tile, F32), largest)
    if bits_of(dtype) < 8:
        # It has no NaN.
        wide = select(b, compare(b, "ne", wide, wide), largest, wide)
    return convert(b, wide, dtype)


def working_type(dtype: DType) -> DType:
    """A long sum in a narrow float would lose far more than the GPU's tree of sums does."""
    return F32 if is_float(dtype) and bits_of(dtype) < 32 else dtype


def _identity(op: str, dtype: DType) -> Any:
    if op not in ("max", "min"):
        return {"mul": 1, "and": -1}.get(op, 0)
    if is_float(dtype):
        return -np.inf if op == "max" else np.inf
    if dtype == BOOL:
        return op == "min"
    limits = ml_dtypes.iinfo(dtype)
    return limits.min if op == "max" else limits.max


def reduce(b: Builder, op: str, tile: Tile, axes: Sequence[int]) -> Tile:
    if not axes:
        return tile
    dtype = working_type(tile.dtype)
    shape = tuple(size for dim, size in enumerate(tile.shape) if dim not in axes)
    # A leading dimension of size 1 keeps the result a tensor.
    source = tiles.reshape(b, convert(b, tile, dtype), (1, *tile.shape))
    dims = range(len(source.shape))
    start = tiles.constant(b, _identity(op, dtype), dtype, (1, *shape))
    combine = functools.partial(binary, b, op)
    if op == "add" and is_float(dtype):
        # The GPU promises no order either, and this lets LLVM use vectors.
        def combine(x: Tile, y: Tile) -> Tile:  # type: ignore[misc]
            return b.tile((), dtype, f"arith.addf {x}, {y} fastmath<reassoc> : {x.type}")

    kept = [dim for dim in dims if dim - 1 not in axes]
    total = tiles.loop_nest(b, [(source, dims)], (start, kept), combine)
    return convert(b, tiles.reshape(b, total, shape), tile.dtype)


def multiply_add(
    b: Builder, total: Tile, left: Tile, right: Tile, *, is_fused: bool = False
) -> Tile:
    """Takes batches of matrices: BxMxN, BxMxK and BxKxN."""

    def add_product(x: Tile, y: Tile, so_far: Tile) -> Tile:
        if is_fused:
            return apply(b, "math.fma", x, y, so_far)
        return binary(b, "add", so_far, binary(b, "mul", x, y))

    dtype = working_type(total.dtype)
    # With N as the innermost loop, LLVM can use vectors without reordering a sum.
    product = tiles.loop_nest(
        b,
        [(convert(b, left, dtype), [0, 1, 2]), (convert(b, right, dtype), [0, 2, 3])],
        (convert(b, total, dtype), [0, 1, 3]),
        add_product,
    )
    return convert(b, product, total.dtype)
