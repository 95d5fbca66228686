"""The allocations of a kernel, placed as Mosaic GPU places them."""

import collections
import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import ml_dtypes
import numpy as np

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._elements import DType, bits_of
from mgpu_interpret._jax_internals import Aval
from mgpu_interpret._sources import member_key
from mgpu_interpret._translate import tiles
from mgpu_interpret._translate.geometry import Geometry
from mgpu_interpret._translate.ir import (
    Builder,
    Shape,
    UnsupportedError,
    element_name,
    quote,
    shaped,
)

type Space = Literal["gmem", "smem", "tmem", "regs", "barriers"]

UINT2 = np.dtype(ml_dtypes.uint2)
_SMEM_ALIGNMENT = 1024
_TMEM_ALIGNMENT = 4


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


def as_stored(shape: Shape, dtype: DType) -> tuple[Shape, DType]:
    """The dialect holds the 2-bit indices of sparse metadata in pairs."""
    if dtype != UINT2 or not shape or shape[-1] % 2:
        return shape, dtype
    return (*shape[:-1], shape[-1] // 2), np.dtype(ml_dtypes.uint4)


def ref_type(container: str, shape: Shape, dtype: DType) -> str:
    shape, dtype = as_stored(shape, dtype)
    return shaped(container, shape, element_name(dtype))


@dataclasses.dataclass(frozen=True)
class Layout:
    tiling: Shape = ()
    swizzle: int = 0

    @staticmethod
    def of(transforms: Sequence[Any]) -> "Layout":
        """Takes tiling and swizzle transforms, or those that undo them."""
        tilings = [t.tiling for t in transforms if hasattr(t, "tiling")]
        swizzles = [t.swizzle for t in transforms if hasattr(t, "swizzle")]
        if len(tilings) > 1 or len(tilings) + len(swizzles) < len(transforms):
            raise UnsupportedError(f"an allocation with the transforms {tuple(transforms)}")
        return Layout(tuple(*tilings), max(swizzles, default=0))

    def __str__(self) -> str:
        tiling = f" tiling {list(self.tiling)}" if self.tiling else ""
        return tiling + (f" swizzle {self.swizzle}" if self.swizzle else "")


@dataclasses.dataclass(eq=False)
class Allocation:
    """Uses tell its name, and in JAX 0.11 its layout, so its op is spelled out last."""

    space: Space
    value: str
    name: str
    shape: Shape
    dtype: Any
    layout: Layout | None = None
    has_user_name: bool = False
    is_written: bool = False
    # On a TPU: what each leading dimension that the kernel does not see counts.
    owners: tuple[str, ...] = ()
    # For global memory in a joint launch: the number of devices, each of which has `shape`.
    parts: int | None = None
    # For shared memory: whether an MMA reads it, and what divides every width that is taken of it.
    is_mma_operand: bool = False
    width_unit: int = 0
    # For tensor memory: the first column, and the type with JAX's layout.
    column: int = 0
    aval: Aval = None

    @property
    def type(self) -> str:
        container = "memref" if self.space == "gmem" else f"!mgpu.{self.space}"
        shape = self.shape if self.parts is None else (self.parts, *self.shape)
        return ref_type(container, shape, self.dtype)

    def rename(self, name: str) -> None:
        if not self.has_user_name:
            self.name, self.has_user_name = name, True

    def infer_layout(self) -> Layout | None:
        """Returns the widest layout that suits an MMA operand and all its slices."""
        if not self.is_mma_operand or self.layout != Layout() or len(self.shape) < 2:
            return None
        for swizzle in (128, 64, 32, 16):
            width = swizzle * 8 // bits_of(self.dtype)
            if math.gcd(self.shape[-1], self.width_unit) % width == 0 and self.shape[-2] % 8 == 0:
                return Layout((8, width), swizzle if swizzle > 16 else 0)
        return None


def allocate_global(
    b: Builder, name: str, shape: Shape, dtype: DType, parts: int | None = None
) -> Allocation:
    """Emits host code."""
    buffer = Allocation("gmem", b.new_name(), name, shape, dtype, parts=parts)
    typed = f" : {buffer.type}"

    def attributes() -> str:
        # It stands for a buffer of XLA's, which the device can reach.
        return f"{{mgpu.managed, mgpu.name = {quote(buffer.name)}}}"

    b.op("memref.alloc() ", attributes, typed, results=[buffer.value])
    return buffer


@dataclasses.dataclass(frozen=True)
class Union:
    members: dict[str, Allocation]


def _count_columns(aval: Aval) -> int:
    *batch, rows, columns = aval.shape
    shape = (rows, math.prod(batch) * columns)
    return _round_up(int(aval.layout.cols_in_shape(shape, bits_of(aval.dtype))), _TMEM_ALIGNMENT)


def _count_bytes(aval: Aval) -> int:
    return _round_up(-(-math.prod(aval.shape) * bits_of(aval.dtype) // 8), _SMEM_ALIGNMENT)


def _lay_out(
    members: Sequence[tuple[Any, Aval]], size_of: Callable[[Aval], int]
) -> Iterator[tuple[Any, Aval, int]]:
    """Adds each member's offset. Those of one group of a union lie one after the other."""
    ends: collections.Counter[int] = collections.Counter()
    for pick, member in members:
        yield pick, member, ends[pick.alias_group_idx]
        ends[pick.alias_group_idx] += size_of(member)


def _list_parts(aval: Aval) -> list[Aval]:
    return [member for _, member in internals.union_members(aval) or [(None, aval)]]


def _measure(aval: Aval, size_of: Callable[[Aval], int]) -> int:
    if (members := internals.union_members(aval)) is None:
        return size_of(aval)
    return max(offset + size_of(member) for _, member, offset in _lay_out(members, size_of))


class Memory:
    """Scopes stack, so a later one reuses the bytes and columns of an earlier one."""

    def __init__(self, b: Builder, geometry: Geometry, layouts: dict[int, Layout]) -> None:
        self._b = b
        # The host code just before the launch.
        self._host = b.block
        self._geometry = geometry
        self._given_layouts = layouts
        self._shared: list[Allocation] = []
        self._smem_top = 0
        self._tmem_top = 0
        self._semaphore_top = 0
        self._semaphores: dict[tuple[int, Shape], Allocation] = {}
        self.smem_bytes = 0
        self.tmem_columns = 0
        self.tmem_is_paired: bool | None = None
        self.tmem_address = b.new_name()

    def infer_layouts(self) -> dict[int, Layout]:
        """Returns what to give the `Memory` of a second translation."""
        inferred = (allocation.infer_layout() for allocation in self._shared)
        return {number: layout for number, layout in enumerate(inferred) if layout}

    @contextmanager
    def scope(self) -> Iterator[None]:
        tops = self._smem_top, self._tmem_top, self._semaphore_top
        try:
            yield
        finally:
            self._smem_top, self._tmem_top, self._semaphore_top = tops

    def for_grid(self, name: str, aval: Aval, leading: Shape = ()) -> Allocation:
        """Returns global memory that the host allocates. Semaphores start at zero."""
        b, is_counter = self._b, internals.is_semaphore(aval)
        dtype = tiles.I32 if is_counter else aval.dtype
        with b.inside(self._host):
            buffer = allocate_global(
                b, name, (*leading, *aval.shape), dtype, self._geometry.devices.parts
            )
            if is_counter:
                zero = tiles.constant(b, 0, dtype)
                b.op(f"linalg.fill ins({zero} : i32) outs({buffer.value} : {buffer.type})")
        return buffer

    def for_blocks(self, name: str, aval: Aval) -> Allocation:
        """Like `for_grid`, with a first dimension that has a place for each block."""
        blocks = (math.prod(self._geometry.blocks_xyz),)
        if not internals.is_semaphore(aval):
            return self.for_grid(name, aval, blocks)
        # What an earlier scope leaves in its semaphores is still there for a later one.
        place = (self._semaphore_top, aval.shape)
        self._semaphore_top += aval.size
        if place not in self._semaphores:
            self._semaphores[place] = self.for_grid(name, aval, blocks)
        return self._semaphores[place]

    def registers(self, name: str, shape: Shape, dtype: DType) -> Allocation:
        return self._emit(
            Allocation("regs", self._b.new_name(), name, shape, dtype),
            lambda a: f"mgpu.regs.alloc {quote(a.name)} : {a.type}",
        )

    def barriers(self, name: str, aval: Aval) -> Allocation:
        arrivals = aval.dtype.num_arrivals * count_senders(self._geometry, aval.dtype)
        return self._emit(
            Allocation("barriers", self._b.new_name(), name, aval.shape, aval.dtype),
            lambda a: f"mgpu.mbarrier.alloc {quote(a.name)} count {aval.size} arrivals {arrivals}",
        )

    def shared(self, name: str, aval: Aval, transforms: Sequence[Any]) -> Allocation | Union:
        address = self._smem_top
        self._smem_top += _measure(aval, _count_bytes)
        self.smem_bytes = max(self.smem_bytes, self._smem_top)
        return self._place(name, aval, transforms, address, self._place_shared, _count_bytes)

    def tensor(self, name: str, aval: Aval) -> Allocation | Union:
        for part in _list_parts(aval):
            if self.tmem_is_paired not in (None, bool(part.collective)):
                raise ValueError("a kernel's TMEM allocations must be all collective, or none")
            self.tmem_is_paired = bool(part.collective)
        column = self._tmem_top
        self._tmem_top += _measure(aval, _count_columns)
        self.tmem_columns = max(self.tmem_columns, self._tmem_top)
        return self._place(name, aval, (), column, self._place_tensor, _count_columns)

    def _place(
        self,
        name: str,
        aval: Aval,
        transforms: Sequence[Any],
        start: int,
        place: Callable[[str, Any, Sequence[Any], int], Allocation],
        size_of: Callable[[Aval], int],
    ) -> Allocation | Union:
        members = internals.union_members(aval)
        if members is None:
            return place(name, aval, transforms, start)
        declared = transforms or [()] * len(members)
        return Union(
            {
                member_key(pick): place(f"{name}[{i}]", member, declared[i], start + offset)
                for i, (pick, member, offset) in enumerate(_lay_out(members, size_of))
            }
        )

    def _place_shared(
        self, name: str, aval: Aval, transforms: Sequence[Any], address: int
    ) -> Allocation:
        layout = self._given_layouts.get(len(self._shared))
        # JAX 0.11 declares the physical shape instead, and undoes the layout at each use.
        if transforms and not any(map(undoes_layout, transforms)):
            layout = Layout.of(transforms)
        allocation = Allocation("smem", self._b.new_name(), name, aval.shape, aval.dtype, layout)
        self._shared.append(allocation)
        return self._emit(
            allocation,
            lambda a: f"mgpu.smem.alloc {quote(a.name)}{a.layout or ''} at {address} : {a.type}",
        )

    def _place_tensor(self, name: str, aval: Aval, _: Sequence[Any], column: int) -> Allocation:
        return Allocation("tmem", "", name, aval.shape, aval.dtype, column=column, aval=aval)

    def _emit(self, allocation: Allocation, spell: Callable[[Allocation], str]) -> Allocation:
        # What cannot be spelled must fail now, and not when the module is printed.
        spell(allocation)
        self._b.op(lambda: spell(allocation), results=[allocation.value])
        return allocation


def undoes_layout(transform: Any) -> bool:
    return type(transform).__name__ in (
        "UnswizzleRef",
        "UntilingTransform",
        "ExpandLeadingBatchDimensionsTransform",
    )


def collective_groups(geometry: Geometry, barrier_type: Any) -> list[list[int]]:
    """Returns the cluster axes of each line or plane of blocks that a barrier joins."""
    groups = getattr(barrier_type, "collective_axes", ())
    return [
        [geometry.cluster_axis(name) for name in (group if isinstance(group, tuple) else [group])]
        for group in groups
    ]


def count_senders(geometry: Geometry, barrier_type: Any) -> int:
    groups = collective_groups(geometry, barrier_type)
    return 1 + sum(len(geometry.offsets_along(axes)) - 1 for axes in groups)
