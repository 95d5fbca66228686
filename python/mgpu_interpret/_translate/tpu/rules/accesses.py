"""Loads and stores, also through a bitcast ref or into a buffer's padding."""

from collections.abc import Sequence

from mgpu_interpret._jax_internals import Equation
from mgpu_interpret._translate import arithmetic
from mgpu_interpret._translate.ir import Tile
from mgpu_interpret._translate.rules import accesses
from mgpu_interpret._translate.tpu import packing, padding
from mgpu_interpret._translate.tpu.translator import TpuTranslator
from mgpu_interpret._translate.translator import Value

rule = TpuTranslator.rule


class _Access:
    def __init__(
        self, t: TpuTranslator, eqn: Equation, ref: Value, leaves: Sequence[Value]
    ) -> None:
        transforms = eqn.params["tree"].unflatten(leaves)
        self._t, self._window = t, t.reach(ref, transforms)
        self._mask: Tile | None = None
        is_padded = t.option("buffer_bounds") == "padded"
        if is_padded and (counts := padding.count_unpadded(t.b, ref, transforms)):
            self._mask = padding.mask_unpadded(t.b, self._window.shape, counts)

    def load(self) -> Tile:
        t, cast = self._t, self._window.cast
        tile = accesses.load(t, self._window.as_ref(), self._mask)
        if self._mask:
            tile = arithmetic.select(t.b, self._mask, tile, t.fill(tile.shape, tile.dtype))
        return packing.pack(t.b, tile, cast, len(tile.shape) - 1) if cast else tile

    def store(self, tile: Tile) -> None:
        if self._window.cast:
            tile = packing.unpack(self._t.b, tile, self._window.root.dtype, len(tile.shape))
        accesses.store(self._t, self._window.as_ref(), tile, self._mask)


@rule("get")
def _get(t: TpuTranslator, eqn: Equation, ref: Value, *leaves: Value) -> Tile:
    return _Access(t, eqn, ref, leaves).load()


@rule("swap")
def _swap(t: TpuTranslator, eqn: Equation, ref: Value, value: Tile, *leaves: Value) -> Tile:
    access = _Access(t, eqn, ref, leaves)
    # `ref[...] = x` is a swap too, and must not read what it overwrites.
    old = access.load() if eqn.outvars[0] in t.used else value
    access.store(value)
    return old


@rule("addupdate")
def _add_to(t: TpuTranslator, eqn: Equation, ref: Value, value: Tile, *leaves: Value) -> None:
    access = _Access(t, eqn, ref, leaves)
    access.store(arithmetic.binary(t.b, "add", access.load(), value))
