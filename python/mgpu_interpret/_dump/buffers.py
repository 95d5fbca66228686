"""The memory that a dumped kernel runs on."""

from collections.abc import Mapping, Sequence

import numpy as np

from mgpu_interpret._elements import Array
from mgpu_interpret._program import Placeholder, Use
from mgpu_interpret._translate.memory import UINT2, as_stored


def _to_stored(array: Array) -> Array:
    """Returns a copy, as the runtime takes it."""
    if array.dtype != UINT2:
        return np.array(array, order="C")
    wide = array.astype(np.uint8)
    pairs: Array = (wide[..., ::2] | wide[..., 1::2] << 2).astype(as_stored(wide.shape, UINT2)[1])
    return np.ascontiguousarray(pairs)


def _from_stored(stored: Array, like: Array | Placeholder) -> Array:
    if like.dtype != UINT2:
        return stored
    wide = stored.astype(np.uint8)
    return np.stack([wide & 3, wide >> 2], axis=-1).reshape(like.shape).astype(UINT2)


def _is_same(left: Array | Placeholder, right: Array | Placeholder) -> bool:
    if isinstance(left, Placeholder) or isinstance(right, Placeholder):
        return False
    return left.dtype == right.dtype and left.__array_interface__ == right.__array_interface__


class Buffers:
    """Holds copies, so that a run which raises leaves the caller's arrays as they were."""

    def __init__(
        self, arguments: Sequence[Array | Placeholder], aliases: Mapping[int, int]
    ) -> None:
        self._arguments = arguments
        self._memory: dict[int, Array] = {}
        # For an argument that is the same buffer as an earlier one, the first such.
        self.repeated: dict[int, int] = {}
        for position, argument in enumerate(arguments):
            same = (i for i, other in enumerate(arguments[:position]) if _is_same(argument, other))
            first = aliases.get(position, next(same, position))
            if first == position:
                continue
            self.repeated[position] = self.repeated.get(first, first)
            if (argument.shape, argument.dtype) != (arguments[first].shape, arguments[first].dtype):
                raise ValueError(
                    f"argument {position} is aliased to argument {first}, so it must be "
                    f"{arguments[first].dtype}{list(arguments[first].shape)} too"
                )

    def allocate(self) -> list[tuple[Array, Use]]:
        """Returns each buffer once."""
        arrays = []
        for position, argument in enumerate(self._arguments):
            if position in self.repeated:
                continue
            if isinstance(argument, Placeholder):
                arrays.append((np.zeros(*as_stored(argument.shape, argument.dtype)), Use.OUT))
            else:
                arrays.append((_to_stored(argument), Use.IN_OUT))
            self._memory[position] = arrays[-1][0]
        return arrays

    def _read(self, position: int) -> Array:
        stored = self._memory[self.repeated.get(position, position)]
        return _from_stored(stored, self._arguments[position])

    def list_outputs(self) -> tuple[Array, ...]:
        numbered = enumerate(self._arguments)
        return tuple(self._read(i) for i, each in numbered if isinstance(each, Placeholder))

    def list_changes(self) -> list[tuple[Array, Array]]:
        """Returns each of the caller's arrays that the kernel has changed, with its new values."""
        changes = []
        given = {i: each for i, each in enumerate(self._arguments) if isinstance(each, np.ndarray)}
        for position, array in given.items():
            if (values := self._read(position)).tobytes() == array.tobytes():
                continue
            for other, each in given.items():
                if not _is_same(array, each) and np.shares_memory(array, each):
                    raise ValueError(
                        f"the kernel writes argument {position}, which overlaps argument {other} "
                        "but is not the same array; pass a copy of one"
                    )
            changes.append((array, values))
        return changes
