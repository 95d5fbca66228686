"""One launch as Mosaic GPU has lowered it, host code included."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._jax_internals import Frame
from mgpu_interpret._lowered import reach, tables
from mgpu_interpret._lowered.mesh import MeshWriter
from mgpu_interpret._lowered.notes import Notes
from mgpu_interpret._lowered.reach import Reach
from mgpu_interpret._translate.devices import Devices
from mgpu_interpret._translate.ir import Builder, UnsupportedError
from mgpu_interpret._translate.launch import MOSAIC_LAUNCH
from mgpu_interpret._translate.memory import Allocation


def find_host(module: Any) -> Any:
    [host] = (op.operation for op in module.body if "llvm.emit_c_interface" in op.attributes)
    return host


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
    # Whether an input is a semaphore, which other kernels may use too.
    takes_semaphores: bool = False
    # Set if it uses the barrier semaphore.
    collective_id: int | None = None
    # Whether the devices start without a barrier.
    is_staggered: bool = False
    # For an input that is the same buffer as an earlier one, the first such.
    repeated: Mapping[int, int] = dataclasses.field(default_factory=dict)

    @property
    def compute_capability(self) -> tuple[int, ...]:
        attributes = self.module.operation.attributes
        return tuple(attributes[f"mosaic_gpu.arch_{part}"].value for part in ("major", "minor"))

    @property
    def is_dependent(self) -> bool:
        return self._has("uses_pdl")

    @property
    def overlaps_others(self) -> bool:
        """Whether it is a dependent launch, or lets one start."""
        return "griddepcontrol" in self.module.operation.get_asm(assume_verified=True)

    @property
    def host_text(self) -> str:
        """The same each time that a kernel is lowered, which the module's attributes are not."""
        return str(find_host(self.module).get_asm(assume_verified=True))

    def may_write(self, operand: int) -> bool:
        return operand not in self.read_only

    @functools.cached_property
    def _reach(self) -> Reach:
        if not internals.has_communication(self.module):
            return Reach.NOTHING
        # JAX loads the device's index for any named axis, whether or not it needs that.
        with internals.simplified(self.module) as module:
            return reach.find(find_host(module), len(self.inputs) + len(self.outputs))

    def claim(self, devices: Devices) -> None:
        """Makes `devices` give the launch what it needs of them."""
        if self._reach == Reach.PEERS:
            devices.are_joint = True
        elif self._reach == Reach.OWN_INDEX:
            devices.index_argument = "%device"

    def _has(self, attribute: str) -> bool:
        return f"mosaic_gpu.{attribute}" in self.module.operation.attributes

    @contextlib.contextmanager
    def _writing(
        self, b: Builder, frame: Frame | None, attributes: Mapping[str, str]
    ) -> Iterator[tuple[MeshWriter, Any]]:
        """Yields a writer and the host function's block, and then writes what that refers to."""
        launch = [*filter(None, [frame]), MOSAIC_LAUNCH]
        if self.is_dependent:
            attributes = {**attributes, "mgpu.dependent": "unit"}
        writer = MeshWriter(
            b,
            lambda location: self.notes.locate(location, launch),
            self.notes.find_origin,
            attributes,
        )
        with internals.simplified(self.module) as module, b.at(*launch):
            symbols = {op.attributes["sym_name"].value: op.operation for op in module.body}
            yield writer, find_host(module).regions[0].blocks[0]
            while missing := (writer.symbols & symbols.keys()) - b.symbols.keys():
                with b.inside() as b.symbols[min(missing)]:
                    writer.write(symbols[min(missing)])

    def _name(self, buffers: Sequence[Allocation]) -> None:
        for position, name in self.notes.arguments.items():
            # The barrier semaphore comes after them.
            if position < len(buffers):
                buffers[position].rename(name)

    def emit(
        self,
        b: Builder,
        frame: Frame | None,
        buffers: Sequence[Allocation],
        index: Allocation | None = None,
    ) -> None:
        """`buffers` has one entry for each input and output. `frame` is the line that launches.

        `index` holds that of the device.
        """
        if self._reach > (Reach.OWN_INDEX if index else Reach.NOTHING):
            raise UnsupportedError("a kernel that spans devices, in `lower`")
        self._name(buffers)
        with self._writing(b, frame, {}) as (writer, body):
            words = [tables.address_of(b, buffer) for buffer in buffers]
            if index:
                writer.device = b.value(f"memref.load {index.value}[] : {index.type}")
                own = tables.of(b, [b.value(f"arith.extui {writer.device} : i32 to i64")])
                tables.seal(b, own)
                words += [tables.to_word(b, own)] * reach.MESH_TABLES
            writer.bind(body.arguments[1], tables.of(b, words))
            for op in list(body.operations)[:-1]:
                writer.write(op.operation)

    def emit_jointly(
        self, b: Builder, frame: Frame | None, shares: Sequence[Sequence[Allocation]]
    ) -> None:
        """Makes one launch for all devices. `shares` has the `buffers` of each."""
        attributes = {"mgpu.devices": f"{len(shares)} : i64"}
        attributes |= {"mgpu.staggered": "unit"} if self.is_staggered else {}
        has_multimem = self._has("multimem_used")
        for buffers in shares:
            self._name(buffers)
        with self._writing(b, frame, attributes) as (writer, body):
            columns = list(zip(*shares, strict=True))
            if self.collective_id is not None:
                columns.append(tuple(tables.new_barrier_semaphore(b) for _ in shares))
            # An input that becomes an output comes twice.
            spread = {each: tables.spread(b, each, has_multimem) for each in dict.fromkeys(columns)}
            addresses = [spread[each] for each in columns]
            arguments = [list(own) for own in zip(*addresses, strict=True)]
            count = len(shares[0])
            for own, table in zip(
                arguments, tables.for_mesh(b, addresses, has_multimem), strict=True
            ):
                own[count:count] = [table] * reach.MESH_TABLES
            writer.write_jointly(body, arguments)
