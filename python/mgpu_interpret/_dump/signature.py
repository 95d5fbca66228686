"""Reads a kernel's arguments off its host function, and holds the caller's arrays to them."""

import dataclasses
from collections.abc import Container, Iterator, Sequence
from typing import Any

import numpy as np
from jax.extend.mlir import ir

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._dump.excerpts import Call
from mgpu_interpret._elements import DTYPES, NAMES, Array, DType
from mgpu_interpret._lowered import reach, tables
from mgpu_interpret._lowered.kernel import find_host
from mgpu_interpret._program import Placeholder
from mgpu_interpret._translate.memory import UINT2

_IS_ARGUMENT = "mosaic_gpu.original_kernel_arg"
_CAST = "builtin.unrealized_conversion_cast"


def _spell(element: str, shape: Sequence[int]) -> str:
    return f"{element}{list(shape)}"


@dataclasses.dataclass(frozen=True)
class _Buffer:
    shape: tuple[int, ...]
    # As MLIR has it, so an integer has no sign.
    element: str

    def __str__(self) -> str:
        return _spell(str(DTYPES.get(self.element, self.element)), self.shape)

    def takes(self, dtype: DType) -> bool:
        name = "i2" if dtype == UINT2 else NAMES.get(dtype, "").removeprefix("u")
        return name == self.element or (dtype == np.bool_ and self.element == "i8")


def _find_casts(op: Any) -> Iterator[Any]:
    """Follows an address from its slot to the memrefs that are built around it."""
    if op.name == _CAST and isinstance(op.result.type, ir.MemRefType):
        yield op
    elif op.name in ("llvm.getelementptr", "llvm.load", "llvm.insertvalue"):
        users = reach.list_users(op.result)
        # Only the slot is loaded from. A later load reads the buffer.
        steps = ("llvm.load",) if op.name == "llvm.getelementptr" else ("llvm.insertvalue", _CAST)
        for user in dict.fromkeys(user for user in users if user.name in steps):
            yield from _find_casts(user)


def _find_type(casts: Sequence[Any]) -> _Buffer | None:
    types = (cast.result.type for cast in casts if _IS_ARGUMENT in cast.attributes)
    return next((_Buffer(tuple(each.shape), str(each.element_type)) for each in types), None)


def _is_table(cast: Any) -> bool:
    """JAX marks the memrefs of a kernel's own buffers with attributes."""
    type_ = cast.result.type
    return not len(cast.attributes) and type_.rank == 1 and str(type_.element_type) == "i64"


def _is_read_by_host(table: Any) -> bool:
    return any(user.parent.name == "func.func" for user in reach.list_users(table.result))


@dataclasses.dataclass(frozen=True)
class Signature:
    name: str
    # None where the dump has no type, since JAX has dropped what the kernel does not use.
    buffers: Sequence[_Buffer | None]
    # Whether the dump says that no unused argument follows.
    is_complete: bool
    # The size of the table in which the kernel looks up other devices.
    table_words: int | None
    has_barrier_semaphore: bool

    @staticmethod
    def of(module: Any, name: str, call: Call | None) -> "Signature":
        slots: dict[int, list[Any]] = {}
        for op in reach.list_users(find_host(module).regions[0].blocks[0].arguments[1]):
            slots.setdefault(reach.slot_of(op), []).extend(_find_casts(op))
        count, words = call.buffers if call else None, None
        for slot, casts in slots.items() if internals.has_communication(module) else ():
            if casts and all(map(_is_table, casts)):
                words = casts[0].result.type.shape[0]
                # The host's table comes second.
                count = slot - any(map(_is_read_by_host, casts)) if count is None else count
        total = max(slots, default=-1) + 1 if count is None else count
        buffers = [_find_type(slots.get(slot, [])) for slot in range(total)]
        has_semaphore = total + reach.MESH_TABLES in slots
        return Signature(name, buffers, count is not None, words, has_semaphore)

    def __str__(self) -> str:
        return f"{self.name}({', '.join(str(each or 'any') for each in self.buffers)})"

    def _refuse(self, problem: str) -> ValueError:
        return ValueError(f"{problem}. Inputs come first, and then outputs: {self}")

    def fit(self, count: int, repeated: Container[int]) -> "Signature":
        """A kernel uses only one of two aliased arguments, so the dump may lack the later."""
        known = len(self.buffers)
        if count == known:
            return self
        extra = range(known, count)
        if extra and not self.is_complete and all(position in repeated for position in extra):
            return dataclasses.replace(self, buffers=[*self.buffers, *(None for _ in extra)])
        problem = f"the kernel takes {known} array{'' if known == 1 else 's'}, found {count}"
        if count < known:
            problem += ". For an output, give a jax.ShapeDtypeStruct"
        elif not self.is_complete:
            problem += ". A dump may lack the last ones if the kernel does not use them"
        raise self._refuse(problem)

    def check(self, arrays: Sequence[Array | Placeholder], leading: tuple[int, ...] = ()) -> None:
        """`leading` has the number of devices, for a kernel that reaches others."""
        for position, (buffer, array) in enumerate(zip(self.buffers, arrays, strict=True)):
            found = _spell(str(array.dtype), array.shape)
            if buffer is not None:
                wanted = dataclasses.replace(buffer, shape=(*leading, *buffer.shape))
                if array.shape != wanted.shape or not buffer.takes(array.dtype):
                    why = ", with a first dimension for the devices" if leading else ""
                    raise self._refuse(f"argument {position} must be {wanted}{why}, found {found}")
            elif array.dtype not in NAMES or array.shape[: len(leading)] != leading:
                raise self._refuse(f"argument {position} cannot be {found}")

    def count_devices(self, arrays: Sequence[Array | Placeholder]) -> int:
        """For a kernel that reaches others. Without a table, it is built for any number."""
        if self.table_words is not None:
            return tables.count_devices(
                self.table_words, len(self.buffers) + self.has_barrier_semaphore
            )
        for buffer, array in zip(self.buffers, arrays, strict=True):
            if buffer and array.shape[1:] == buffer.shape and array.shape[:1] > (0,):
                return array.shape[0]
        raise self._refuse(
            "this kernel runs on a mesh, so each array needs a first dimension for the devices"
        )
