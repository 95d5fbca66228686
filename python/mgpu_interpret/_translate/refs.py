"""Applies the transforms of a Pallas ref, and emits the view that they give."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from jax.experimental import pallas as pl

from mgpu_interpret._elements import DType, bits_of
from mgpu_interpret._sources import member_key
from mgpu_interpret._translate import arithmetic, bounds, tiles
from mgpu_interpret._translate.bounds import Limit, Range
from mgpu_interpret._translate.devices import Devices
from mgpu_interpret._translate.geometry import Geometry
from mgpu_interpret._translate.ir import Builder, Index, Shape, Tile, UnsupportedError
from mgpu_interpret._translate.memory import (
    UINT2,
    Allocation,
    Layout,
    Union,
    ref_type,
    undoes_layout,
)

_DEVICE_TRANSFORMS = ("PeerMemRef", "MulticastRef")


@dataclasses.dataclass(frozen=True)
class View:
    """A value of the dialect that is a ref."""

    name: str
    type: str

    def __str__(self) -> str:
        return self.name


@dataclasses.dataclass(frozen=True)
class Ref:
    """A box of an allocation, or of a reshaped view of one.

    Nested slices fold into one box, as on the GPU, and leave their limits behind.
    """

    root: Allocation
    base: View | None
    base_shape: Shape
    box: tuple[Range, ...]
    # The dimensions of the base that are not indexed away, in the ref's order.
    visible: tuple[int, ...]
    # The rank of the block that has the memory, if it may be another.
    peer: Index | None = None
    # The device that has the memory, if it may be another. The base has this built in.
    device: Index | None = None
    is_multimem: bool = False
    # What only a TMA copy takes: an array of rows, or an im2col transform.
    rows: Tile | None = None
    im2col: Any = None
    # The views that the box may reach out of.
    limits: tuple[Limit, ...] = ()

    @staticmethod
    def whole(root: Allocation, base: View | None = None, shape: Shape | None = None) -> "Ref":
        shape = root.shape if shape is None else shape
        box = tuple(Range(0, size) for size in shape)
        return Ref(root, base, shape, box, tuple(range(len(shape))))

    @property
    def shape(self) -> Shape:
        return tuple(self.box[dim].size for dim in self.visible)

    @property
    def dtype(self) -> DType:
        dtype: DType = self.root.dtype
        return dtype

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * bits_of(self.dtype) // 8

    @property
    def hidden(self) -> tuple[int, ...]:
        return tuple(dim for dim in range(len(self.box)) if dim not in self.visible)

    def narrow(self, b: Builder, dim: int, part: Range) -> "Ref":
        box, outer = list(self.box), self.box[self.visible[dim]]
        if self.rows and self.visible[dim] == 0:
            box[0] = dataclasses.replace(outer, size=part.size)
            rows = tiles.take(b, self.rows, [part.start], (part.size,), [part.step])
            return dataclasses.replace(self, box=tuple(box), rows=rows)
        start = b.add(outer.start, b.multiply(part.start, outer.step))
        box[self.visible[dim]] = Range(start, part.size, outer.step * part.step)
        return dataclasses.replace(self, box=tuple(box))

    def check_views(self, b: Builder, *flattened: int) -> "Ref":
        """Returns a ref that needs no more checks.

        The runtime checks the base itself, except along dimensions that are `flattened` into one.
        """
        extents = ((dim, self.base_shape[dim]) for dim in flattened)
        own = [Limit(dim, Range(0, n)) for dim, n in extents if not self.box[dim].fits(n)]
        bounds.check(b, self.root.name, [*self.limits, *own], self.box)
        return dataclasses.replace(self, limits=())

    def check_elements(self, b: Builder, mask: Tile) -> "Ref":
        """The same for an access under a mask."""
        for limit in self.limits:
            part, is_hidden = self.box[limit.dim], limit.dim in self.hidden
            axis = None if is_hidden else self.visible.index(limit.dim)

            def locate(*position: Index, part: Range = part, axis: int | None = axis) -> Tile:
                offset = 0 if axis is None else b.multiply(position[axis], part.step)
                return tiles.from_index(b, b.add(part.start, offset), tiles.I64)

            at = tiles.generate(b, self.shape, tiles.I64, locate) if self.shape else locate()
            bounds.check_elements(b, self.root.name, limit, at, mask)
        return dataclasses.replace(self, limits=())

    def check_copied(self, b: Builder) -> "Ref":
        """The same for the GMEM side of a copy."""
        limits, box = self.limits, self.box
        if self.rows and limits:
            rows = arithmetic.convert(b, self.rows, tiles.I64)
            at = arithmetic.binary(b, "add", rows, tiles.from_index(b, box[0].start, tiles.I64))
            inside = arithmetic.clamp(b, 0, at, self.base_shape[0] - 1)
            for limit in (each for each in limits if each.dim == 0):
                exists = arithmetic.compare(b, "eq", at, inside)
                bounds.check_elements(b, self.root.name, limit, at, exists)
            limits = tuple(each for each in limits if each.dim != 0)
        bounds.check_clipped(b, self.root.name, limits, box, self.base_shape)
        return dataclasses.replace(self, limits=())

    def on_device(self, b: Builder, devices: Devices, device_id: Any, id_type: Any) -> "Ref":
        device, others = devices.find(b, device_id, id_type)
        if others:
            raise ValueError(f"the mesh has the axes {devices.names}, found {tuple(others)}")
        return self.moved(device=device)

    def on_all(self, devices: Devices, axes: Any) -> "Ref":
        devices.require_all(axes)
        return self.moved(is_multimem=True)

    def moved(self, **place: Any) -> "Ref":
        if self.root.space != "gmem":
            raise ValueError(f"only GMEM can be reached on another device, not '{self.root.name}'")
        if self.base is not None:
            raise UnsupportedError("a reshaped ref that is then moved to another device")
        return dataclasses.replace(self, **place)

    def keep(self, dims: Sequence[int]) -> "Ref":
        """Permutes the dimensions. Those left out must have size 1."""
        return dataclasses.replace(self, visible=tuple(self.visible[dim] for dim in dims))

    def reshape(self, b: Builder, shape: Shape) -> "Ref":
        source = dataclasses.replace(self, peer=None).view(b)
        base = self._derive(b, f"mgpu.reshape {source}", source, shape)
        whole = Ref.whole(self.root, base, shape)
        return dataclasses.replace(whole, peer=self.peer, is_multimem=self.is_multimem)

    def rebase(self, b: Builder) -> "Ref":
        """Returns the same box, of a base that lacks the hidden dimensions."""
        box = [
            self.box[d] if d in self.hidden else Range(0, n) for d, n in enumerate(self.base_shape)
        ]
        outer = dataclasses.replace(self, box=tuple(box), peer=None)
        whole = Ref.whole(self.root, outer.view(b), outer.shape)
        return dataclasses.replace(
            whole, box=tuple(self.box[d] for d in self.visible), peer=self.peer
        )

    def _derive(self, b: Builder, op: str, source: View, shape: Shape) -> View:
        result = ref_type(f"!mgpu.{self.root.space}", shape, self.dtype)
        return View(b.value(f"{op} : {source.type} -> {result}"), result)

    def _view_root(self, b: Builder) -> View:
        whole = View(self.root.value, self.root.type)
        if self.root.parts is None:
            return whole
        chosen = "" if self.device is None else b.indices([self.device])
        op = "mgpu.multimem" if self.is_multimem else "mgpu.shard"
        return self._derive(b, f"{op} {whole}{chosen}", whole, self.root.shape)

    def locate(self, b: Builder) -> tuple[View, list[Index]]:
        """Returns a view whose last dimensions are the ref's, and the start of the box in it."""
        if self.rows or self.im2col:
            raise UnsupportedError("an array of indices, or an im2col ref, outside a TMA copy")
        if self.root.space == "tmem":
            raise ValueError("TMEM takes only async_load_tmem, async_store_tmem, copies and MMAs")
        self.check_views(b)
        if self.base is None and self.box:
            start = self.box[-1].start if isinstance(self.box[-1].start, int) else 0
            self.root.width_unit = math.gcd(self.root.width_unit, self.box[-1].size, start)
        view = self.base or self._view_root(b)
        if self.peer is not None:
            peer = f"mgpu.cluster.peer {view}, {b.index(self.peer)} : {view.type}"
            view = View(b.value(peer), view.type)
        order = [*self.hidden, *self.visible]
        if order != sorted(order):
            shape = tuple(self.base_shape[dim] for dim in order)
            view = self._derive(b, f"mgpu.transpose {view} {order}", view, shape)
        starts = [self.box[dim].start for dim in order]
        if self.dtype == UINT2:
            starts[-1] = b.divide(starts[-1], 2)
        return view, starts

    def view(self, b: Builder) -> View:
        view, starts = self.locate(b)
        steps = [self.box[dim].step for dim in self.visible]
        if not self.hidden and self.box == tuple(Range(0, size) for size in self.base_shape):
            return view
        strided = f" steps {steps}" if max(steps, default=1) > 1 else ""
        return self._derive(b, f"mgpu.slice {view}{b.indices(starts)}{strided}", view, self.shape)

    def operand(self, b: Builder) -> View:
        """Returns "%ref[%i, %j]", for an op that takes the size of the box from elsewhere."""
        if any(self.box[dim].step != 1 for dim in self.visible):
            return self.view(b)
        view, starts = self.locate(b)
        return View(f"{view}{b.indices(starts)}", view.type)


def _note_limit(ref: Ref, dim: int, part: Range | None) -> Ref:
    """Takes the part of a dimension that is about to be chosen, if it is one range."""
    dim = ref.visible[dim]
    extent = ref.box[dim]
    is_base = extent == Range(0, ref.base_shape[dim])
    if is_base or (part and part.fits(extent.size)) or (ref.rows and dim == 0):
        return ref
    return dataclasses.replace(ref, limits=(*ref.limits, Limit(dim, extent)))


def _index(b: Builder, ref: Ref, indexer: Any) -> Ref:
    if tuple(indexer.shape) != ref.shape:
        raise UnsupportedError(f"a use of '{ref.root.name}' both with and without its layout")
    kept = []
    for dim, index in enumerate(indexer.indices):
        if isinstance(index, pl.Slice):
            if not isinstance(index.size, int):
                raise UnsupportedError("a slice of a dynamic size")
            start: Any = index.start
            part = Range(tiles.to_index(b, start), index.size, index.stride)
        elif getattr(index, "shape", ()):
            if not isinstance(index, Tile) or len(index.shape) != 1 or dim != 0 or ref.rows:
                raise UnsupportedError("an array of indices other than the rows of a matrix")
            ref = _note_limit(ref, 0, None).narrow(b, 0, Range(0, index.shape[0]))
            ref = dataclasses.replace(ref, rows=index)
            kept.append(dim)
            continue
        else:
            part = Range(tiles.to_index(b, index), 1)
        ref = _note_limit(ref, dim, part).narrow(b, dim, part)
        kept += [dim] if isinstance(index, pl.Slice) else []
    return ref.keep(kept)


def _settle_layout(root: Allocation, undoing: Sequence[Any]) -> None:
    """In JAX 0.11, a use starts with transforms from the physical shape to the logical."""
    if root.space == "tmem":
        for transform in undoing if len(root.shape) == 2 else ():
            rows, columns = root.shape
            root.shape = (*transform.batch_shape, rows, columns // math.prod(transform.batch_shape))
        return
    layout = Layout.of(undoing)
    if root.layout is None and (root.space == "smem" or not undoing):
        root.layout = layout
        if rank := len(layout.tiling):
            tiled = zip(root.shape[-2 * rank : -rank], layout.tiling, strict=True)
            root.shape = (*root.shape[: -2 * rank], *map(math.prod, tiled))
    elif undoing and layout != root.layout:
        raise UnsupportedError(f"a use of '{root.name}' with another layout than its own")


def resolve(b: Builder, geometry: Geometry, value: Any, transforms: Sequence[Any] = ()) -> Ref:
    """Returns what a ref of a jaxpr becomes under `transforms`."""
    if isinstance(value, Union):
        if not transforms or not member_key(transforms[0]):
            raise UnsupportedError("a use of a RefUnion itself, and not of a member")
        value, transforms = value.members[member_key(transforms[0])], transforms[1:]
    root = value.root if isinstance(value, Ref) else value
    _settle_layout(root, [t for t in transforms if undoes_layout(t)])
    ref = value if isinstance(value, Ref) else Ref.whole(root)
    # The device comes first, since it commutes with the rest.
    for transform in sorted(transforms, key=lambda t: type(t).__name__ not in _DEVICE_TRANSFORMS):
        match kind := type(transform).__name__:
            case _ if undoes_layout(transform):
                pass
            case "NDIndexer":
                ref = _index(b, ref, transform)
            case "TransposeTransform":
                ref = ref.keep(transform.permutation)
            case "ReshapeTransform":
                ref = ref.reshape(b, tuple(transform.shape))
            case "ClusterRefTransform":
                moved = zip(transform.dims, transform.idxs, strict=True)
                position = {geometry.cluster_axis(n): tiles.to_index(b, i) for n, i in moved}
                ref = dataclasses.replace(ref, peer=geometry.rank_with(b, position))
            case "Im2ColTransform":
                pixels = ref.shape[0] * math.prod(transform.spatial_out_shape(ref.shape))
                shape = (pixels, *transform.window_shape, ref.shape[-1])
                ref = dataclasses.replace(
                    Ref.whole(root, shape=shape), im2col=transform, device=ref.device
                )
            case "PeerMemRef":
                ref = ref.on_device(
                    b, geometry.devices, transform.device_id, transform.device_id_type
                )
            case "MulticastRef":
                ref = ref.on_all(geometry.devices, transform.collective_axes)
            case _:
                raise UnsupportedError(f"the ref transform {kind}")
    return ref
