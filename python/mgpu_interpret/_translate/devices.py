"""The mesh of devices that `shard_map` runs a kernel on."""

import dataclasses
import math
from collections.abc import Hashable
from typing import Any

import jax

from mgpu_interpret._translate import tiles
from mgpu_interpret._translate.ir import Builder, Index, Shape, quote


class NeedsJointLaunchError(Exception):
    """The kernel reaches other devices, so it has to be translated again, for all at once."""


@dataclasses.dataclass(eq=False)
class Devices:
    names: tuple[Hashable, ...] = ()
    shape: Shape = ()
    # Whether one launch runs all devices. Each buffer then has a first dimension for them.
    are_joint: bool = False
    # Otherwise each has its own launch, and gets its index in this argument if it asks for it.
    index_argument: str | None = None

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def parts(self) -> int | None:
        """The size of each buffer's first dimension, if it has one for the devices."""
        return self.count if self.are_joint else None

    def require_joint(self) -> None:
        if not self.are_joint:
            raise NeedsJointLaunchError

    def require_all(self, axes: Any) -> None:
        """For what reaches every device along `axes`."""
        if set(axes if isinstance(axes, tuple | list) else [axes]) != set(self.names):
            raise ValueError(f"a multicast spans the whole mesh, {self.names}, found {axes!r}")
        self.require_joint()

    def own_index(self, b: Builder) -> Index:
        if self.are_joint:
            return b.value("mgpu.device_id")
        self.index_argument = self.index_argument or b.new_name()
        text = f"mgpu.load {self.index_argument} : memref<i32> -> i32"
        return tiles.to_index(b, b.tile((), tiles.I32, text))

    def position(self, b: Builder, name: Hashable) -> Index:
        return b.unflatten(self.own_index(b), self.shape)[self.names.index(name)]

    def find(self, b: Builder, device_id: Any, id_type: Any) -> tuple[Index, dict[Any, Index]]:
        """Returns the logical index of a Pallas device id, and its entries for other axes."""
        self.require_joint()
        if getattr(id_type, "name", None) == "LOGICAL":
            return tiles.to_index(b, device_id), {}
        if isinstance(device_id, dict):
            given = self._spread(b, device_id)
        elif len(leaves := jax.tree.leaves(device_id)) == len(self.names):
            given = {name: tiles.to_index(b, i) for name, i in zip(self.names, leaves, strict=True)}
        else:
            raise ValueError(f"a device id has {len(leaves)} entries for the axes {self.names}")
        position = [given.pop(n) if n in given else self.position(b, n) for n in self.names]
        if len(position) > 1:
            self._check_position(b, position)
        return b.flatten(position, self.shape), given

    def _spread(self, b: Builder, device_id: dict[Any, Any]) -> dict[Any, Index]:
        """A key may be a tuple of axes, whose entry counts along all of them."""
        spread: dict[Any, Index] = {}
        for key, entry in device_id.items():
            axes, index = key if isinstance(key, tuple) else (key,), tiles.to_index(b, entry)
            if len(axes) > 1 and set(axes) <= set(self.names):
                sizes = tuple(self.shape[self.names.index(axis)] for axis in axes)
                spread.update(zip(axes, b.unflatten(index, sizes), strict=True))
            else:
                spread[axes[0] if len(axes) == 1 else axes] = index
        return spread

    def _check_position(self, b: Builder, position: list[Index]) -> None:
        """A coordinate that is too large would otherwise name some other device."""
        for name, index, size in zip(self.names, position, self.shape, strict=True):
            inside = b.value(f"arith.cmpi ult, {b.index(index)}, {b.index(size)} : index")
            b.op(f"mgpu.assert {inside}, ", quote(f"a device id must lie inside the axis {name!r}"))
