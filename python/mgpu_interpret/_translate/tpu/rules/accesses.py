"""Loads and stores, also through a bitcast ref or into a buffer's padding."""

from collections.abc import Sequence
from typing import Any

from mgpu_interpret._jax_internals import Equation
from mgpu_interpret._translate import arithmetic, tiles
from mgpu_interpret._translate.ir import Tile
from mgpu_interpret._translate.rules import accesses
from mgpu_interpret._translate.tpu import packing, padding
from mgpu_interpret._translate.tpu.translator import TpuTranslator
from mgpu_interpret._translate.translator import Value

rule = TpuTranslator.rule


class _Access:
    def __init__(
        self, t: TpuTranslator, ref: Value, transforms: Sequence[Any], mask: Tile | None = None
    ) -> None:
        self._t, self._window = t, t.reach(ref, transforms)
        shape = self._window.shape
        if mask and self._window.cast:
            mask = tiles.broadcast(t.b, mask, shape[:-1])
            mask = tiles.broadcast(t.b, mask, shape, range(len(mask.shape)))
        self._unpadded: Tile | None = None
        is_padded = t.option("buffer_bounds") == "padded"
        if is_padded and (counts := padding.count_unpadded(t.b, ref, transforms)):
            self._unpadded = padding.mask_unpadded(t.b, shape, counts)
        self._mask = arithmetic.both(t.b, mask, self._unpadded)

    def load(self) -> Tile:
        t, cast = self._t, self._window.cast
        tile = accesses.load(t, self._window.as_ref(), self._mask)
        t.staleness.note_read(self._window, self._mask)
        if self._unpadded:
            root, is_inside = self._window.root, self._unpadded
            all_inside = arithmetic.reduce(t.b, "and", is_inside, range(len(is_inside.shape)))
            t.staleness.meet_fill(root, arithmetic.compare(t.b, "eq", all_inside, False))
            tile = arithmetic.select(t.b, is_inside, tile, t.staleness.fill(root, tile.shape))
        return packing.pack(t.b, tile, cast, len(tile.shape) - 1) if cast else tile

    def store(self, tile: Tile) -> None:
        if self._window.cast:
            tile = packing.unpack(self._t.b, tile, self._window.root.dtype, len(tile.shape))
        self._t.staleness.note_write(self._window, self._mask)
        accesses.store(self._t, self._window.as_ref(), tile, self._mask)

    def swap(self, eqn: Equation, tile: Tile) -> Tile:
        # `ref[...] = x` is a swap too, and must not read what it overwrites.
        old = self.load() if eqn.outvars[0] in self._t.used else tile
        self.store(tile)
        return old


@rule("get")
def _get(t: TpuTranslator, eqn: Equation, ref: Value, *leaves: Value) -> Tile:
    return _Access(t, ref, eqn.params["tree"].unflatten(leaves)).load()


@rule("swap")
def _swap(t: TpuTranslator, eqn: Equation, ref: Value, value: Tile, *leaves: Value) -> Tile:
    return _Access(t, ref, eqn.params["tree"].unflatten(leaves)).swap(eqn, value)


@rule("addupdate")
def _add_to(t: TpuTranslator, eqn: Equation, ref: Value, value: Tile, *leaves: Value) -> None:
    access = _Access(t, ref, eqn.params["tree"].unflatten(leaves))
    access.store(arithmetic.binary(t.b, "add", access.load(), value))


@rule("masked_load")
def _masked_load(t: TpuTranslator, eqn: Equation, *leaves: Value) -> Tile:
    ref, transforms, mask, other = eqn.params["args_tree"].unflatten(leaves)
    tile = _Access(t, ref, transforms, mask).load()
    if mask is None or other is None:
        return tile
    return arithmetic.select(t.b, mask, tile, arithmetic.convert(t.b, other, tile.dtype))


@rule("masked_swap")
def _masked_swap(t: TpuTranslator, eqn: Equation, *leaves: Value) -> Tile:
    ref, transforms, value, mask = eqn.params["args_tree"].unflatten(leaves)
    old = _Access(t, ref, transforms, mask).swap(eqn, value)
    return arithmetic.select(t.b, mask, old, value) if mask else old
