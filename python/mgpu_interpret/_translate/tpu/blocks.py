"""Copies the blocks of one operand of a `pallas_call` between HBM and a core."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from jax.experimental import pallas as pl

from mgpu_interpret._translate import arithmetic, tiles
from mgpu_interpret._translate.arithmetic import binary, compare, select
from mgpu_interpret._translate.ir import Tile, UnsupportedError, quote
from mgpu_interpret._translate.refs import View
from mgpu_interpret._translate.tpu.memory import Buffer
from mgpu_interpret._translate.tpu.translator import TpuTranslator
from mgpu_interpret._translate.tpu.windows import Span, Window

EARLY_FETCH = (
    "this grid may read what its earlier steps write to an aliased array, "
    "and a TPU's copies of blocks overlap with its steps, which is not modelled"
)


@dataclasses.dataclass(frozen=True)
class _Dimension:
    extent: int
    # None if the kernel does not see the dimension.
    block: int | None
    # How many elements one step of the index map's result moves the block.
    unit: int
    padding: tuple[int, int] = (0, 0)

    @staticmethod
    def of(extent: int, block: Any) -> "_Dimension":
        if isinstance(block, pl.Squeezed):
            return _Dimension(extent, None, 1)
        if isinstance(block, pl.Blocked):
            return _Dimension(extent, block.block_size, block.block_size)
        if isinstance(block, pl.Element):
            return _Dimension(extent, block.block_size, 1, block.padding)
        raise UnsupportedError(f"a block dimension of the kind {type(block).__name__}")

    @property
    def is_tiled(self) -> bool:
        """Whether different blocks never overlap."""
        return self.block in (None, self.unit) and self.padding == (0, 0)

    @property
    def can_overhang(self) -> bool:
        return not self.is_tiled or self.extent % self.unit != 0


def copy_now(t: TpuTranslator, source: Window, target: Window) -> None:
    name = "the semaphore of the grid"
    if name not in t.singletons:
        t.singletons[name] = t.buffers.counters(name, ())
    done = t.window(t.singletons[name])
    t.start_dma(source, target, done)
    size = tiles.from_index(t.b, target.count_bytes(t.b))
    t.b.op(f"mgpu.semaphore.wait {done.view}, {size} : {done.view.type}")


class Blocks:
    """A block is named by the results of its index map."""

    def __init__(
        self, t: TpuTranslator, mapping: Any, array: Buffer, block: Buffer, is_output: bool
    ) -> None:
        self._t, self._mapping, self._array, self._block = t, mapping, array, block
        self.is_output = is_output
        self._dims = list(map(_Dimension.of, array.root.shape, mapping.block_shape))
        revisit = getattr(mapping.pipeline_mode, "revisit", None)
        self._reloads = is_output and revisit is not None and revisit.name == "ANY"
        self._visited: Buffer | None = None
        # For an input: the output that it is aliased to.
        self._overwriter: Blocks | None = None
        self._may_return = False
        if is_output or self._is_lenient or any(dim.can_overhang for dim in self._dims):
            t.staleness.track(block)

    @property
    def _is_lenient(self) -> bool:
        return bool(self._t.option("out_of_bounds_reads") == "uninitialized")

    @property
    def rank(self) -> int:
        return len(self._dims)

    def track_visits(self, is_aliased: bool) -> None:
        """An aliased output may come back to a block, since its input brings the contents."""
        is_tiled, self._may_return = all(dim.is_tiled for dim in self._dims), is_aliased
        if self._reloads and not is_tiled:
            raise UnsupportedError("RevisitMode.ANY for blocks that may overlap")
        if is_tiled:
            counts = tuple(-(-dim.extent // dim.unit) for dim in self._dims)
            self._visited = self._t.buffers.counters("the visited blocks", counts)

    def watch(self, output: "Blocks") -> bool:
        """Takes the output that this input is aliased to. Returns whether their blocks compare."""
        if output._visited is not None and output._dims == self._dims:
            self._overwriter = output
        return self._overwriter is not None

    def locate(self, position: Sequence[Tile], scalars: Sequence[Buffer]) -> list[Tile]:
        t = self._t
        index = t.call_for_tiles(self._mapping.index_map_jaxpr, [*position, *scalars])
        return [arithmetic.convert(t.b, entry, tiles.I32) for entry in index]

    def enter(self, index: Sequence[Tile]) -> None:
        if self.is_output:
            self._note_visit(index)
            return
        if self._overwriter:
            with self._overwriter._find_visit(index) as (_, is_seen), self._t.b.when(is_seen):
                self._t.warn(EARLY_FETCH)
        if self._is_lenient or any(dim.can_overhang for dim in self._dims):
            self._t.spoil(self._block)
        copy_now(self._t, *self._windows(index, self._is_lenient))

    def write_back(self, index: Sequence[Tile]) -> None:
        copy_now(self._t, *reversed(self._windows(index, is_lenient=False)))

    def discard(self) -> None:
        """The next block of an output does not start with this one's contents."""
        self._t.spoil(self._block)

    @contextlib.contextmanager
    def _find_visit(self, index: Sequence[Tile]) -> Iterator[tuple[View, Tile]]:
        """Yields a block's flag, and whether that is set."""
        assert self._visited is not None
        b, visited = self._t.b, self._t.window(self._visited)
        # A block outside the array is reported when it is written back.
        is_inside: Tile | None = None
        for entry, count in zip(index, visited.sizes, strict=True):
            within = binary(
                b, "and", compare(b, "ge", entry, 0), compare(b, "lt", entry, int(count))
            )
            is_inside = arithmetic.both(b, is_inside, within)
        with b.when(is_inside):
            flag = visited.slice(b, [Span(tiles.to_index(b, entry)) for entry in index]).view
            seen = b.tile((), tiles.I32, f"mgpu.load {flag} : {flag.type} -> i32")
            yield flag, compare(b, "ne", seen, 0)

    def _note_visit(self, index: Sequence[Tile]) -> None:
        if self._visited is None:
            return
        t, b = self._t, self._t.b
        with self._find_visit(index) as (flag, is_seen):
            b.op(f"mgpu.store {tiles.constant(b, 1, tiles.I32)} to {flag} : i32 to {flag.type}")
            if self._reloads:
                with b.when(is_seen):
                    copy_now(t, *self._windows(index, is_lenient=False))
            if self._reloads or self._may_return:
                return
            b.op(
                f"mgpu.assert {compare(b, 'eq', is_seen, False)}, ",
                lambda: quote(
                    f"the grid comes back to a block of '{self._block.root.name}' that it has "
                    "left; the steps that write one block must be consecutive"
                ),
            )

    def _windows(self, index: Sequence[Tile], is_lenient: bool) -> tuple[Window, Window]:
        """Returns the part of the block that lies in the array: there, and in the core."""
        t, b = self._t, self._t.b
        outer, inner = [], []
        for dim, entry in zip(self._dims, index, strict=True):
            start = binary(b, "mul", entry, dim.unit)
            if dim.block is not None and (is_lenient or dim.can_overhang):
                in_array, in_block = self._clip(dim, dim.block, start, is_lenient)
            else:
                in_array, in_block = Span(tiles.to_index(b, start), dim.block), Span(0, dim.block)
            outer.append(in_array)
            inner += [] if dim.block is None else [in_block]
        return t.window(self._array).slice(b, outer), t.window(self._block).slice(b, inner)

    def _clip(self, dim: _Dimension, size: int, start: Tile, is_lenient: bool) -> tuple[Span, Span]:
        b, (before, after) = self._t.b, dim.padding
        start = binary(b, "sub", start, before)
        end = binary(b, "add", start, size)
        low, high = (arithmetic.clamp(b, 0, edge, dim.extent) for edge in (start, end))
        is_after_start = compare(b, "ge", start, -before)
        is_legal = binary(b, "and", is_after_start, compare(b, "lt", start, dim.extent + after))
        if not is_lenient:
            # A block that starts outside stays whole, for the runtime to report.
            low, high = select(b, is_legal, low, start), select(b, is_legal, high, end)
        else:
            with b.when(compare(b, "eq", is_legal, False)):
                self._t.warn("out_of_bounds_reads lets this block start outside its array")
        count = tiles.to_index(b, binary(b, "sub", high, low))
        offset = arithmetic.clamp(b, 0, binary(b, "sub", low, start), size)
        return Span(tiles.to_index(b, low), count), Span(tiles.to_index(b, offset), count)
