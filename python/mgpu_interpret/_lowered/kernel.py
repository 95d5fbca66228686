"""One launch as Mosaic GPU has lowered it, host code included."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._jax_internals import Frame
from mgpu_interpret._lowered.notes import Notes
from mgpu_interpret._lowered.writer import Writer
from mgpu_interpret._translate.ir import Builder
from mgpu_interpret._translate.launch import MOSAIC_LAUNCH
from mgpu_interpret._translate.memory import Allocation

_POINTER = "!llvm.ptr"


def _list_addresses(b: Builder, buffers: Sequence[Allocation]) -> str:
    """Returns the array of pointers that XLA would pass."""
    count = b.value(f"arith.constant {max(len(buffers), 1)} : i64")
    table = b.value(f"llvm.alloca {count} x {_POINTER} : (i64) -> {_POINTER}")
    for position, buffer in enumerate(buffers):
        typed = f"{buffer.value} : {buffer.type} -> index"
        index = b.value(f"memref.extract_aligned_pointer_as_index {typed}")
        address = b.value(f"arith.index_cast {index} : index to i64")
        pointer = b.value(f"llvm.inttoptr {address} : i64 to {_POINTER}")
        slot = b.value(
            f"llvm.getelementptr {table}[{position}] : ({_POINTER}) -> {_POINTER}, {_POINTER}"
        )
        b.op(f"llvm.store {pointer}, {slot} : {_POINTER}, {_POINTER}")
    return table


@dataclasses.dataclass(frozen=True)
class LoweredKernel:
    module: Any
    notes: Notes
    # With what JAX adds to the user's: semaphores that start as zeros, and the profiler's buffer.
    inputs: Sequence[Any]
    outputs: Sequence[Any]
    # The output that each aliased input becomes.
    aliases: Mapping[int, int]
    # The inputs that the kernel cannot write.
    read_only: frozenset[int]
    interpreter_params: Any

    @property
    def compute_capability(self) -> tuple[int, ...]:
        attributes = self.module.operation.attributes
        return tuple(attributes[f"mosaic_gpu.arch_{part}"].value for part in ("major", "minor"))

    @property
    def overlaps_others(self) -> bool:
        """Whether it is a dependent launch, or lets one start."""
        return "griddepcontrol" in self.module.operation.get_asm(assume_verified=True)

    def may_write(self, operand: int) -> bool:
        return operand not in self.read_only

    def emit(self, b: Builder, frame: Frame | None, buffers: Sequence[Allocation]) -> None:
        """`buffers` has one entry for each input and output. `frame` is the line that launches."""
        for position, name in self.notes.arguments.items():
            buffers[position].rename(name)
        launch = [*filter(None, [frame]), MOSAIC_LAUNCH]
        writer = Writer(
            b, lambda location: self.notes.locate(location, launch), self.notes.find_origin
        )
        with internals.simplified(self.module) as module, b.at(*launch):
            symbols = {op.attributes["sym_name"].value: op.operation for op in module.body}
            [host] = (op for op in symbols.values() if "llvm.emit_c_interface" in op.attributes)
            [body] = host.regions[0].blocks
            writer.bind(body.arguments[1], _list_addresses(b, buffers))
            for op in list(body.operations)[:-1]:
                writer.write(op.operation)
            while missing := (writer.symbols & symbols.keys()) - b.symbols.keys():
                with b.inside() as b.symbols[min(missing)]:
                    writer.write(symbols[min(missing)])
