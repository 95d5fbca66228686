"""Evaluates the scalars of an `inline_mgpu` body in all lanes of an agent at once.

Ops are known by name, since jaxlib's MLIR is another release than the runtime's.
"""

import math
from typing import Any

import numpy as np

from mgpu_interpret._elements import DTYPES, DType
from mgpu_interpret._translate import arithmetic, tiles
from mgpu_interpret._translate.geometry import AXES
from mgpu_interpret._translate.ir import Index, Tile, UnsupportedError
from mgpu_interpret._translate.kernel_translator import KernelTranslator
from mgpu_interpret._translate.refs import Ref

_WARP = 32
_WARPGROUP = 128
_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_INTEGER_OPS = "addi subi muli divsi divui remsi remui andi ori xori shli shrsi shrui"
_FLOAT_OPS = "addf subf mulf divf negf maximumf minimumf"


def _dtype(value: Any) -> DType:
    name = str(value.type).replace("index", "i64")
    if name not in DTYPES:
        raise UnsupportedError(f"a computation on {name}")
    return DTYPES[name]


class Lanes:
    def __init__(self, t: KernelTranslator) -> None:
        self._t = t
        self._scalars: dict[Any, Tile] = {}
        self._refs: dict[Any, Ref] = {}
        self._shape = (_WARPGROUP if t.warp_axis is None else _WARP,)

    def define(self, value: Any, meaning: Tile | Ref) -> None:
        """Says what an argument or a loaded value is."""
        if isinstance(meaning, Ref):
            self._refs[value] = meaning
        else:
            self._scalars[value] = meaning

    def ref(self, value: Any) -> Ref:
        if value not in self._refs:
            raise UnsupportedError("an access to a tiled or swizzled ref, or to a view of a ref")
        return self._refs[value]

    def uniform(self, value: Any) -> Tile:
        """Returns the value that all lanes have. The run stops if they differ."""
        b, lanes = self._t.b, self._evaluate(value)
        if not lanes.shape:
            return lanes
        first = tiles.element(b, lanes, [0])
        with b.when(arithmetic.reduce(b, "or", arithmetic.compare(b, "ne", lanes, first), [0])):
            self._t.refuse("an inline_mgpu body whose lanes do different things")
        return first

    def _evaluate(self, value: Any) -> Tile:
        """Returns a scalar, or an element for each lane."""
        if value in self._scalars:
            return self._scalars[value]
        b, dtype, op = self._t.b, _dtype(value), value.owner
        dialect, _, name = op.name.partition(".")
        if op.name == "arith.constant":
            return tiles.constant(b, op.attributes["value"].value, dtype)
        if dialect == "gpu" and "dimension" in op.attributes:
            axis = AXES.index(str(op.attributes["dimension"]).strip(">")[-1])
            return arithmetic.convert(b, self._position(name, axis), dtype)
        operands = [self._evaluate(operand) for operand in op.operands]
        if dialect == "arith" and name in f"{_INTEGER_OPS} {_FLOAT_OPS}".split():
            return arithmetic.apply(b, op.name, *operands)
        match op.name:
            case "arith.extsi" | "arith.index_cast" | "arith.trunci":
                return arithmetic.convert(b, operands[0], dtype)
            case "arith.extui" | "arith.index_castui":
                return arithmetic.convert(b, self._unsigned(operands[0]), dtype)
            case "arith.select":
                return arithmetic.select(b, *operands)
            case "arith.cmpi":
                predicate = _PREDICATES[op.attributes["predicate"].value]
                operands = [self._unsigned(x) if predicate[0] == "u" else x for x in operands]
                return arithmetic.compare(b, predicate[-2:], *operands)
            case "nvvm.shfl.sync" if "idx" in str(op.attributes["kind"]) and not operands[2].shape:
                return self._share_in_warp(operands[1], operands[2])
        raise UnsupportedError(f"the op '{op.name}'")

    def _unsigned(self, tile: Tile) -> Tile:
        dtype = np.dtype(f"u{tile.dtype.itemsize}") if tile.dtype.kind == "i" else tile.dtype
        return Tile(tile.name, tile.shape, dtype)

    def _share_in_warp(self, lanes: Tile, source: Tile) -> Tile:
        b = self._t.b
        lane = b.remainder(tiles.to_index(b, source), _WARP)

        def pick(own: Index) -> Tile:
            return tiles.element(b, lanes, [b.add(b.multiply(b.divide(own, _WARP), _WARP), lane)])

        return tiles.generate(b, self._shape, lanes.dtype, pick)

    def _position(self, name: str, axis: int) -> Tile:
        t, b = self._t, self._t.b
        if name == "thread_id" and axis == 0:
            first = b.multiply(b.value("mgpu.warpgroup_id"), _WARPGROUP)
            if t.warp_axis is not None:
                first = b.add(first, b.multiply(b.value("mgpu.warp_id"), _WARP))
            lanes = tiles.constant(b, np.arange(math.prod(self._shape)), tiles.I32)
            return arithmetic.binary(b, "add", lanes, tiles.from_index(b, first))
        known: dict[str, Index] = {
            "thread_id": 0,
            "block_dim": t.geometry.warpgroups * _WARPGROUP if axis == 0 else 1,
            "block_id": t.block_ids()[axis],
            "grid_dim": t.geometry.blocks_xyz[axis],
            "cluster_block_id": t.geometry.position_in_cluster(b, axis),
            "cluster_dim_blocks": t.geometry.cluster_xyz[axis],
        }
        if name not in known:
            raise UnsupportedError(f"the op 'gpu.{name}'")
        return tiles.from_index(b, known[name])
