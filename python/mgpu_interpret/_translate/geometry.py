"""How a Pallas mesh lies on the hardware's grid, as Mosaic GPU lays it out."""

import dataclasses
import itertools
import math
from collections.abc import Hashable, Sequence

from mgpu_interpret._translate.devices import Devices
from mgpu_interpret._translate.ir import Builder, Index, Shape

AXES = "xyz"


@dataclasses.dataclass(frozen=True)
class Geometry:
    """The last axis of the mesh's grid and of its cluster is x. The grid counts clusters."""

    grid: Shape
    grid_names: tuple[Hashable, ...]
    cluster: Shape
    cluster_names: tuple[Hashable, ...]
    warpgroups: int
    thread_name: Hashable | None
    devices: Devices

    @property
    def cluster_xyz(self) -> Shape:
        return (*self.cluster[::-1], 1, 1, 1)[:3]

    @property
    def blocks_xyz(self) -> Shape:
        """All grid axes but the last two share z."""
        padded = (1, 1, 1, *self.grid)
        clusters = (padded[-1], padded[-2], math.prod(padded[:-2]))
        return tuple(map(math.prod, zip(clusters, self.cluster_xyz, strict=True)))

    def locate_in_grid(self, b: Builder, block_xyz: Sequence[Index]) -> list[Index]:
        """Returns the position along each grid axis of a block's cluster."""
        x, y, z = (b.divide(i, size) for i, size in zip(block_xyz, self.cluster_xyz, strict=True))
        position = [*b.unflatten(z, self.grid[:-2]), y, x]
        return position[len(position) - len(self.grid) :]

    def cluster_axis(self, name: Hashable) -> int:
        """Returns 0 for x."""
        if name not in self.cluster_names:
            raise LookupError(f"{name!r} is not among the cluster's axes, {self.cluster_names}")
        return self.cluster_names[::-1].index(name)

    def position_in_cluster(self, b: Builder, axis: int) -> Index:
        return 0 if self.cluster_xyz[axis] == 1 else b.value(f"mgpu.cluster.block_id {AXES[axis]}")

    def rank_with(self, b: Builder, moved: dict[int, Index]) -> Index:
        """Returns the rank of the block that differs from this one along the axes given."""
        position = [moved[a] if a in moved else self.position_in_cluster(b, a) for a in (2, 1, 0)]
        return b.flatten(position, self.cluster_xyz[::-1])

    def offsets_along(self, axes: Sequence[int]) -> list[int]:
        """Returns the ranks of the blocks along `axes`, counted from the first of them."""
        spans = [
            [i * math.prod(self.cluster_xyz[:axis]) for i in range(self.cluster_xyz[axis])]
            for axis in axes
        ]
        return sorted(map(sum, itertools.product(*spans)))

    def first_rank_along(self, b: Builder, axes: Sequence[int]) -> Index:
        return self.rank_with(b, dict.fromkeys(axes, 0))

    def mask_along(self, b: Builder, axes: Sequence[int]) -> str:
        """Returns the multicast mask of the blocks along `axes`."""
        pattern = b.index(sum(1 << offset for offset in self.offsets_along(axes)))
        return b.value(f"arith.shli {pattern}, {b.index(self.first_rank_along(b, axes))} : index")
