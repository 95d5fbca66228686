"""The buffers of a TPU kernel. The host allocates them, so other cores and devices reach them."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._jax_internals import Aval
from mgpu_interpret._translate import tiles
from mgpu_interpret._translate.ir import (
    Builder,
    Shape,
    UnsupportedError,
    element_name,
    quote,
    quote_all,
)
from mgpu_interpret._translate.memory import Allocation, allocate_global

type Space = Literal["HBM", "VMEM", "SMEM", "semaphores"]

# Ends the name of an array that the kernel sees only in blocks.
IN_HBM = " in HBM"
# Only the grid's own copies touch such an array, and it does wait for them.
_SHARED_BLOCK_FIX = (
    "steps that use one block of an output must differ only along dimensions that are 'arbitrary'"
)

_SPACES: dict[str, Space] = {
    "any": "HBM",
    "hbm": "HBM",
    "host": "HBM",
    "vmem": "VMEM",
    "smem": "SMEM",
    "index": "SMEM",
    "semaphore": "semaphores",
}


def space_of(memory_space: Any, default: Space) -> Space:
    # A space may be tied to a mesh of cores.
    memory_space = getattr(memory_space, "memory_space", memory_space)
    name = getattr(memory_space, "name", str(memory_space)).lower()
    if name in ("none", "default", "device"):
        return default
    if name not in _SPACES:
        raise UnsupportedError(f"the memory space {memory_space}")
    return _SPACES[name]


def mark_owners(b: Builder, root: Allocation, is_per_core: bool = False) -> None:
    """Makes findings name the device and the core, in place of the leading dimensions."""
    root.owners = (*(["device"] if root.parts else []), *(["core"] if is_per_core else []))

    def describe() -> str:
        rank = len(root.shape) + (root.parts is not None)
        fix = f", race_fix = {quote(_SHARED_BLOCK_FIX)}" if root.name.endswith(IN_HBM) else ""
        return (
            f"{{name = {quote(root.name)}, rank = {rank}, owners = {quote_all(root.owners)}{fix}}}"
        )

    b.aliases.append(describe)


@dataclasses.dataclass(frozen=True)
class Buffer:
    """What a ref of a jaxpr stands for."""

    root: Allocation
    space: Space
    # Whether `root` has a first dimension for the cores.
    is_per_core: bool = False


class Memory:
    """Each allocation in the kernel's text has a buffer of its own, which no other scope reuses."""

    def __init__(self, b: Builder, cores: int, parts: int | None) -> None:
        self._b, self._cores, self._parts = b, cores, parts
        # The host code just before the launch.
        self._host = b.block
        self._semaphores: list[tuple[Allocation, str]] = []

    def for_aval(self, name: str, aval: Aval) -> Buffer:
        if internals.union_members(aval) is not None:
            raise UnsupportedError("a RefUnion on a TPU")
        if not internals.is_semaphore(aval):
            return self.allocate(name, aval.shape, aval.dtype, space_of(aval.memory_space, "VMEM"))
        buffer = self.counters(name, aval.shape)
        self._semaphores.append((buffer.root, self._b.location))
        return buffer

    def allocate(self, name: str, shape: Shape, dtype: Any, space: Space) -> Buffer:
        """The cores of a device share HBM, and each has the other spaces to itself."""
        # What cannot be spelled must fail now, and not when the module is printed.
        element_name(dtype)
        is_per_core = space != "HBM" and self._cores > 1
        shape = (self._cores, *shape) if is_per_core else tuple(shape)
        with self._b.inside(self._host):
            root = allocate_global(self._b, name, shape, dtype, self._parts)
        mark_owners(self._b, root, is_per_core)
        return Buffer(root, space, is_per_core)

    def counters(self, name: str, shape: Shape) -> Buffer:
        """Returns integers that start at zero."""
        buffer = self.allocate(name, shape, tiles.I32, "semaphores")
        self.clear(buffer.root)
        return buffer

    def twin(self, root: Allocation, dtype: Any) -> Allocation:
        """Returns a buffer that has the shape and the owners of `root`, and goes by its name."""
        with self._b.inside(self._host):
            twin = allocate_global(self._b, root.name, root.shape, dtype, root.parts)
        mark_owners(self._b, twin, "core" in root.owners)
        return twin

    def common_counters(self, name: str, shape: Shape) -> Buffer:
        """Returns integers that start at zero, and belong to no device."""
        with self._b.inside(self._host):
            root = allocate_global(self._b, name, shape, tiles.I32)
        self.clear(root)
        return Buffer(root, "HBM")

    def clear(self, root: Allocation) -> None:
        """Makes a buffer start at zero."""
        with self._b.inside(self._host):
            zero = tiles.constant(self._b, 0, root.dtype)
            self._b.op(f"linalg.fill ins({zero} : {zero.type}) outs({root.value} : {root.type})")

    def check_semaphores(self) -> None:
        """Emits the host code that follows the launch."""
        for root, location in self._semaphores:
            with self._located(location):
                self._b.op(f"mgpu.semaphore.expect_zero {root.value} : {root.type}")

    @contextmanager
    def _located(self, location: str) -> Iterator[None]:
        outer, self._b.location = self._b.location, location
        try:
            yield
        finally:
            self._b.location = outer
