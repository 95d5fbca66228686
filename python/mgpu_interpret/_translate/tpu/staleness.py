"""Buffers that lose their contents, as a block does when the grid moves on.

The runtime knows only memory that was never written. So such a buffer is overwritten with the
runtime's fill, and a use that may meet the fill also reads an element that nothing ever writes.
The runtime then finds out whether the fill matters.
"""

from collections.abc import Callable

from mgpu_interpret._translate import arithmetic, tiles
from mgpu_interpret._translate.ir import Builder, Index, Shape, Tile, tile_type
from mgpu_interpret._translate.memory import Allocation
from mgpu_interpret._translate.tpu.memory import Buffer, Memory
from mgpu_interpret._translate.tpu.windows import Window


class Staleness:
    def __init__(self, b: Builder, memory: Memory, own_core: Callable[[], Index]) -> None:
        self._b, self._memory, self._own_core = b, memory, own_core
        # How many bytes each buffer has lost, less those written since.
        self._missing: dict[Allocation, Buffer] = {}
        self._unwritten: dict[Allocation, Allocation] = {}

    def track(self, buffer: Buffer) -> None:
        self._missing[buffer.root] = self._memory.counters("the stale bytes", ())

    def _read_unwritten(self, like: Allocation, at: int) -> Tile:
        """Outside the one element, that gives the fill and no finding."""
        b = self._b
        if like not in self._unwritten:
            self._unwritten[like] = self._memory.allocate(like.name, (1,), like.dtype, "HBM").root
        view = Window.of(b, Buffer(self._unwritten[like], "HBM"), None, self._own_core()).view
        typed = f"{view.type} -> {tile_type((), like.dtype)}"
        return b.tile((), like.dtype, f"mgpu.load {view}{b.indices([at])} clipped : {typed}")

    def fill(self, like: Allocation, shape: Shape) -> Tile:
        return tiles.broadcast(self._b, self._read_unwritten(like, 1), shape)

    def meet_fill(self, like: Allocation, condition: Tile) -> None:
        with self._b.when(condition):
            self._read_unwritten(like, 0)

    def _get(self, root: Allocation) -> Tile:
        view = Window.of(self._b, self._missing[root], None, self._own_core()).view
        return self._b.tile((), tiles.I32, f"mgpu.load {view} : {view.type} -> i32")

    def _set(self, root: Allocation, count: Tile) -> None:
        view = Window.of(self._b, self._missing[root], None, self._own_core()).view
        self._b.op(f"mgpu.store {count} to {view} : i32 to {view.type}")

    def spoil(self, whole: Window) -> None:
        tile, target = self.fill(whole.root, whole.shape), whole.view
        self._b.op(f"mgpu.store {tile} to {target} : {tile.type} to {target.type}")
        self._set(whole.root, tiles.from_index(self._b, whole.count_bytes(self._b)))

    def note_write(self, part: Window) -> None:
        if part.root in self._missing:
            b, count = self._b, tiles.from_index(self._b, part.count_bytes(self._b))
            rest = arithmetic.binary(b, "sub", self._get(part.root), count)
            self._set(part.root, arithmetic.binary(b, "max", rest, 0))

    def note_read(self, part: Window) -> None:
        if part.root in self._missing:
            is_stale = arithmetic.compare(self._b, "gt", self._get(part.root), 0)
            self.meet_fill(part.root, is_stale)
