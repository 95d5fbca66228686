"""What a kernel takes beside arrays and scalars, and the shape of its launch."""

import dataclasses
import numbers
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from mgpu_interpret._elements import NAMES

Extents = int | Sequence[int]


@dataclasses.dataclass(frozen=True, init=False)
class Struct:
    """A parameter with these fields, laid out as in C. An array is a pointer."""

    fields: tuple[Any, ...]

    def __init__(self, *fields: Any) -> None:
        object.__setattr__(self, "fields", fields)


@dataclasses.dataclass(frozen=True)
class TensorMap:
    """A tiled tensor map of an array. Its sizes are in the order of the array's."""

    array: Any
    box: Sequence[int]
    swizzle: Literal[0, 32, 64, 128] = 0
    steps: Sequence[int] | None = None
    fill: Literal["zero", "nan"] = "zero"


def _spell_sizes(name: str, sizes: Extents, separator: str) -> str:
    each = sizes if isinstance(sizes, list | tuple) else [sizes]
    if not all(isinstance(size, numbers.Integral) for size in each):
        raise TypeError(f"{name} takes integers, found {sizes!r}")
    return separator.join(map(str, each))


def _spell(argument: Any, inputs: list[Any]) -> str:
    if isinstance(argument, Struct):
        return f"struct({';'.join(_spell(field, inputs) for field in argument.fields)})"
    if not isinstance(argument, TensorMap):
        inputs.append(argument)
        return "_"
    inputs.append(argument.array)
    text = f"box={_spell_sizes('box', argument.box, 'x')};swizzle={argument.swizzle}"
    if argument.steps is not None:
        text += f";steps={_spell_sizes('steps', argument.steps, 'x')}"
    return f"tensormap(_;{text};fill={argument.fill})"


def describe_call(
    arguments: Sequence[Any], results: Sequence[Any], **launch: Extents | None
) -> tuple[list[Any], list[str]]:
    """Returns the arrays and scalars among `arguments`, and settings for the C API."""
    inputs: list[Any] = []
    settings = [f"argument={_spell(argument, inputs)}" for argument in arguments]
    if not any(isinstance(argument, Struct | TensorMap) for argument in arguments):
        settings = []
    for name, sizes in launch.items():
        if sizes is not None:
            settings.append(f"{name}={_spell_sizes(name, sizes, ',')}")
    settings += [f"result={NAMES.get(np.dtype(dtype), dtype)}" for dtype in results]
    return inputs, settings
