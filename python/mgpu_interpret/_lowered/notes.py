"""What Mosaic GPU's module does not say by itself: the user's lines, and names for buffers."""

import dataclasses
import json
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from jax.experimental.mosaic import gpu as mosaic
from jax.extend.mlir import ir

from mgpu_interpret import _sources
from mgpu_interpret._jax_internals import Frame
from mgpu_interpret._lowered import origins
from mgpu_interpret._translate.ir import quote, quote_all

_ATTRIBUTE = "mgpu.notes"
_PLACE = re.compile(r'"mgpu place (\d+)"')
_LAUNCH = "mgpu launch"
_POSITION = re.compile(r'"((?:[^"\\]|\\.)*)":(\d+):(\d+)')
_ARGUMENT = "mosaic_gpu.from_kernel_arg_idx"
# The fields that lead from Mosaic GPU's kinds of barrier to their address.
_BARRIER_FIELDS = ("barrier", "barrier_ref", "base_address")
_BARRIER_BITS = 64


@dataclasses.dataclass
class SharedBuffer:
    """A part of the block's dynamic shared memory. Scopes and unions reuse the same bytes."""

    name: str
    offset: int
    size: int
    # Each "file:line" that uses it.
    lines: list[str] = dataclasses.field(default_factory=list, compare=False)


def _unescape(text: str) -> str:
    def decode(escape: re.Match[bytes]) -> bytes:
        return bytes.fromhex(escape[1].decode()) if len(escape[1]) == 2 else escape[1]

    return re.sub(rb"\\([0-9A-F]{2}|.)", decode, text.encode()).decode(errors="surrogateescape")


def list_frames(location: str) -> Iterator[Frame]:
    for file, line, column in _POSITION.findall(location):
        yield Frame(_unescape(file), int(line), int(column))


def _find_allocation(ref: Any) -> Any:
    """Returns the op that makes a kernel's argument or a part of shared memory, or None."""
    for field in _BARRIER_FIELDS:
        ref = getattr(ref, field, ref)
    while isinstance(ref, ir.Value) and not isinstance(ref.owner, ir.Block):
        op = ref.owner.operation
        if op.name in ("memref.view", "mosaic_gpu.slice_smem") or _ARGUMENT in op.attributes:
            return op
        ref = op.operands[0] if len(op.operands) else None
    return None


def _find_offset(op: Any) -> int | None:
    if "offset" in op.attributes:
        return int(op.attributes["offset"].value)
    base, shift = (value.owner for value in list(op.operands)[:2])
    names = [getattr(owner, "name", "") for owner in (base, shift)]
    is_known = names == ["gpu.dynamic_shared_memory", "arith.constant"]
    return int(shift.attributes["value"].value) if is_known else None


@dataclasses.dataclass
class Notes:
    """They are taken while JAX builds a module."""

    # For each equation: the user's frame, and that of a helper of JAX's which issued it.
    places: list[tuple[Frame | None, Frame | None]] = dataclasses.field(default_factory=list)
    arguments: dict[int, str] = dataclasses.field(default_factory=dict)
    shared: list[SharedBuffer] = dataclasses.field(default_factory=list)
    # Where the body of an `as_gpu_kernel` is defined.
    definition: Frame | None = None
    # What `origins` says of the launch, and of each place.
    launch_origin: str = ""
    place_origins: list[str] = dataclasses.field(default_factory=list)

    @staticmethod
    def mark_launch() -> Any:
        """Returns the location for the ops that JAX adds around the body."""
        return ir.Location.name(_LAUNCH, childLoc=ir.Location.current)

    def mark(self, location: Any, primitive: Any, traceback: Any) -> Any:
        """Returns the location for an equation's ops. That of the equation around it is current."""
        frame, helper = _sources.locate(traceback)
        self.place_origins.append(origins.of_equation(primitive, traceback, frame))
        if frame is None and (outer := _PLACE.search(str(ir.Location.current))):
            frame, outer_helper = self.places[int(outer[1])]
            helper = helper or outer_helper
        self.places.append((frame, helper))
        return ir.Location.name(f"mgpu place {len(self.places) - 1}", childLoc=location)

    def locate(self, location: Any, launch: Sequence[Frame]) -> Sequence[Frame]:
        """What JAX adds around the body is at `launch`."""
        text = str(location)
        if place := _PLACE.search(text):
            frame, helper = self.places[int(place[1])]
            return [*([frame] if frame else launch[:-1]), *([helper] if helper else [])]
        for own in () if _LAUNCH in text else list_frames(text):
            if _sources.is_user_code(own.file):
                return [dataclasses.replace(own, column=own.column + 1)]
        return launch

    def find_origin(self, location: Any) -> str:
        place = _PLACE.search(str(location))
        return self.place_origins[int(place[1])] if place else self.launch_origin

    def name(self, ref: Any, name: str, frame: Frame | None = None) -> None:
        if (op := _find_allocation(ref)) is None:
            return
        if _ARGUMENT in op.attributes:
            self.arguments.setdefault(int(op.attributes[_ARGUMENT].value), name)
        elif (offset := _find_offset(op)) is not None:
            type_ = op.result.type
            is_barrier = "barrier" in str(type_.element_type)
            bits = _BARRIER_BITS if is_barrier else mosaic.utils.bitwidth(type_.element_type)
            new = SharedBuffer(name, offset, math.prod(type_.shape) * bits // 8)
            if new not in self.shared:
                self.shared.append(new)
            if frame:
                self.shared[self.shared.index(new)].lines.append(f"{frame.file}:{frame.line}")

    def list_parts(self) -> list[str]:
        """Returns the entries of `mgpu.parts`. The runtime knows only one run of bytes."""
        return [
            f'{{of = "smem", name = {quote(each.name)}, offset = {each.offset}, '
            f"bytes = {each.size}, places = {quote_all(dict.fromkeys(each.lines))}}}"
            for each in self.shared
        ]

    def attach(self, module: Any) -> None:
        """For a module that is built long before it is launched."""
        text = json.dumps(
            [list(self.arguments.items()), self.shared, self.definition], default=vars
        )
        module.operation.attributes[_ATTRIBUTE] = ir.StringAttr.get(text)

    @staticmethod
    def of(module: Any) -> "Notes":
        if _ATTRIBUTE not in module.operation.attributes:
            return Notes()
        arguments, shared, frame = json.loads(module.operation.attributes[_ATTRIBUTE].value)
        buffers = [SharedBuffer(**fields) for fields in shared]
        return Notes([], dict(arguments), buffers, frame and Frame(**frame))
