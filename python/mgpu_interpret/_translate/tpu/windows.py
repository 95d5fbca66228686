"""Views of a TPU's buffers. A slice may have a dynamic size, and bounds what is taken of it."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from jax.experimental import pallas as pl

from mgpu_interpret._elements import DType, bits_of
from mgpu_interpret._translate import tiles
from mgpu_interpret._translate.ir import Builder, Index, Shape, UnsupportedError, element_name
from mgpu_interpret._translate.memory import Allocation
from mgpu_interpret._translate.refs import Ref, View
from mgpu_interpret._translate.tpu.memory import Buffer, Space, space_of


@dataclasses.dataclass(frozen=True)
class Span:
    """A part of one dimension. Without a size it is one element, and the dimension goes away."""

    start: Index
    size: Index | None = None
    step: int = 1


@dataclasses.dataclass(frozen=True)
class Window:
    root: Allocation
    space: Space
    view: View
    sizes: tuple[Index, ...]
    # The most that each size can be, for a view that lies inside its buffer.
    bounds: Shape
    # The op, its operands after the view, and the sizes of each view on the way from the root.
    path: tuple[tuple[str, str, tuple[Index, ...]], ...] = ()
    # The type that the ref was bitcast to. The view then has one more dimension than the ref, at
    # the end, for the elements of the buffer that make up one of this type.
    cast: DType | None = None

    @staticmethod
    def of(b: Builder, buffer: Buffer, device: Index | None, core: Index) -> "Window":
        """Without `device`, it is on the agent's own."""
        root = buffer.root
        window = Window(root, buffer.space, View(root.value, root.type), root.shape, root.shape)
        if root.parts is not None:
            chosen = "" if device is None else b.indices([device])
            window = window._derive(b, "shard", chosen, root.shape)
        if buffer.is_per_core:
            window = window.slice(b, [Span(core), *(Span(0, size) for size in root.shape[1:])])
        return window

    def onto(self, b: Builder, root: Allocation) -> "Window":
        """Returns the same elements of another buffer, which has the shape of this one's."""
        window = Window(root, self.space, View(root.value, root.type), root.shape, root.shape)
        for op, operands, sizes in self.path:
            window = window._derive(b, op, operands, sizes, root.shape)
        return dataclasses.replace(window, bounds=self.bounds)

    def _derive(
        self, b: Builder, op: str, operands: str, sizes: Sequence[Index], bounds: Sequence[int] = ()
    ) -> "Window":
        """`bounds` is needed only if a size is dynamic."""
        shape = "".join(f"{size if isinstance(size, int) else '?'}x" for size in sizes)
        result = f"!mgpu.gmem<{shape}{element_name(self.root.dtype)}>"
        name = b.value(f"mgpu.{op} {self.view}{operands} : {self.view.type} -> {result}")
        return dataclasses.replace(
            self,
            view=View(name, result),
            sizes=tuple(sizes),
            bounds=tuple(bounds or map(int, sizes)),
            path=(*self.path, (op, operands, tuple(sizes))),
        )

    def transpose(self, b: Builder, order: Sequence[int]) -> "Window":
        if list(order) == sorted(order):
            return self
        sizes = [self.sizes[dim] for dim in order]
        bounds = [self.bounds[dim] for dim in order]
        return self._derive(b, "transpose", f" {list(order)}", sizes, bounds)

    def slice(self, b: Builder, spans: Sequence[Span]) -> "Window":
        if list(spans) == [Span(0, size) for size in self.sizes]:
            return self
        order = sorted(range(len(spans)), key=lambda dim: spans[dim].size is not None)
        if order != sorted(order):
            # The dialect drops only leading dimensions. Findings count them as the user does.
            box = [Span(span.start, 1) if span.size is None else span for span in spans]
            rest = [Span(0, spans[dim].size) for dim in order]
            return self.slice(b, box).transpose(b, order).slice(b, rest)
        sizes = [span.size for span in spans if span.size is not None]
        steps = [span.step for span in spans if span.size is not None]
        outer = zip(sizes, self.bounds[len(spans) - len(sizes) :], strict=True)
        bounds = [size if isinstance(size, int) else bound for size, bound in outer]
        operands = b.indices([span.start for span in spans])
        if dynamic := [size for size in sizes if isinstance(size, str)]:
            operands += f" sizes({', '.join(dynamic)})"
        if max(steps, default=1) > 1:
            operands += f" steps {steps}"
        return self._derive(b, "slice", operands, sizes, bounds)

    def transform(self, b: Builder, transform: Any) -> "Window":
        parts = self.sizes[-1:] if self.cast is not None else ()
        match kind := type(transform).__name__:
            case "NDIndexer":
                spans = [_span(b, index) for index in transform.indices]
                return self.slice(b, [*spans, *(Span(0, size) for size in parts)])
            case "TransposeTransform":
                return self.transpose(
                    b, [*transform.permutation, len(self.sizes) - 1][: len(self.sizes)]
                )
            case "ReshapeTransform":
                return self._derive(b, "reshape", "", (*transform.shape, *parts))
            case "BitcastTransform":
                return self._bitcast(b, np.dtype(transform.dtype))
            case "MemorySpaceCastTransform":
                return dataclasses.replace(self, space=space_of(transform.memory_space, self.space))
            # It only lets the compiler reorder accesses.
            case "AccessAssumptionTransform":
                return self
        raise UnsupportedError(f"the ref transform {kind}")

    def _bitcast(self, b: Builder, dtype: DType) -> "Window":
        """Neighbouring rows share a wider element."""
        count, rest = divmod(bits_of(dtype), bits_of(self.root.dtype))
        if (
            self.cast is not None
            or rest
            or len(self.sizes) < 2
            or tiles.BOOL in (dtype, self.root.dtype)
        ):
            raise UnsupportedError(
                f"a bitcast of a ref of {self.cast or self.root.dtype} to {dtype}"
            )
        *batch, rows, columns = self.shape
        split = self._derive(b, "reshape", "", (*batch, rows // count, count, columns))
        last = len(self.sizes)
        return dataclasses.replace(
            split.transpose(b, [*range(last - 1), last, last - 1]), cast=dtype
        )

    def count_bytes(self, b: Builder) -> Index:
        bits: Index = bits_of(self.root.dtype)
        for size in self.sizes:
            if isinstance(size, int):
                bits = b.multiply(bits, size)
            else:
                bits = b.value(f"arith.muli {b.index(bits)}, {size} : index")
        return b.divide(bits, 8)

    @property
    def shape(self) -> Shape:
        shape = tuple(size for size in self.sizes if isinstance(size, int))
        if shape != self.sizes:
            raise UnsupportedError("a slice of a dynamic size, outside a DMA")
        return shape

    def as_ref(self) -> Ref:
        return Ref.whole(self.root, self.view, self.shape)


def _span(b: Builder, index: Any) -> Span:
    if isinstance(index, pl.Slice):
        return Span(tiles.to_index(b, index.start), tiles.to_index(b, index.size), index.stride)
    if getattr(index, "shape", ()):
        raise UnsupportedError("an array of indices")
    return Span(tiles.to_index(b, index))


def _are_static(source: Window, target: Window) -> list[bool]:
    pairs = zip(source.sizes, target.sizes, strict=True)
    return [isinstance(one, int) and isinstance(other, int) for one, other in pairs]


def check_match(source: Window, target: Window) -> None:
    """For the two sides of a DMA. The runtime compares the sizes that only it knows."""
    is_same_type = source.root.dtype == target.root.dtype and source.cast is target.cast
    if not is_same_type and (source.cast or target.cast):
        raise UnsupportedError("a DMA between buffers of different types, through a bitcast")
    if is_same_type and len(source.sizes) == len(target.sizes):
        sizes = zip(_are_static(source, target), source.sizes, target.sizes, strict=True)
        if all(one == other for known, one, other in sizes if known):
            return
    found = f"{_describe(source)} and {_describe(target)}"
    raise ValueError(f"a DMA needs refs of one shape and type, found {found}")


def start_dma(
    b: Builder, source: Window, target: Window, received: Window, sent: Window | None = None
) -> None:
    check_match(source, target)
    is_static = _are_static(source, target)

    def in_common_type(window: Window) -> View:
        sizes = zip(is_static, window.sizes, strict=True)
        return window.slice(b, [Span(0, n if known else b.index(n)) for known, n in sizes]).view

    target.root.is_written = True
    read, written = in_common_type(source), in_common_type(target)
    text = f"mgpu.dma {read} to {written} signal {received.view}"
    typed = f"{read.type} to {written.type}, {received.view.type}"
    b.op(f"{text} sent {sent.view} : {typed}, {sent.view.type}" if sent else f"{text} : {typed}")


def _describe(window: Window) -> str:
    shape = ", ".join(str(size) if isinstance(size, int) else "?" for size in window.sizes)
    return f"{window.root.dtype}[{shape}] of '{window.root.name}'"
