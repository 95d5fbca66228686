"""Writes a kernel's host function for the devices of a mesh."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from mgpu_interpret._jax_internals import Frame
from mgpu_interpret._lowered import reach, tables
from mgpu_interpret._lowered.writer import Writer, allocates_parameters
from mgpu_interpret._translate.ir import Builder, UnsupportedError

_FUNCTIONS = (reach.OWN_INDEX, reach.PEER_ADDRESS, reach.MULTIMEM_ADDRESS)


def _list_needed(ops: Sequence[Any], users: Iterable[Any]) -> list[Any]:
    """Returns those of `ops` that `users` depend on."""
    values, needed = {value for op in users for value in op.operands}, []
    for op in reversed(ops):
        if not values.isdisjoint(op.results):
            needed.append(op)
            values.update(op.operands)
    return needed[::-1]


class MeshWriter(Writer):
    """On a GPU each device runs the host function, and launches with its own arguments.

    Here one launch serves them all. So what precedes it is written for each device, which encodes
    that one's tensor maps, and again in the kernel, for the device that a lane finds itself on.
    """

    def __init__(
        self,
        b: Builder,
        locate: Callable[[Any], Sequence[Frame]],
        find_origin: Callable[[Any], str],
        launch_attributes: Mapping[str, str],
    ) -> None:
        super().__init__(b, locate, find_origin, launch_attributes)
        # An i32: the index of the device whose code is being written.
        self.device = ""
        self._start_kernel: Callable[[], None] = lambda: None

    def start_kernel(self) -> None:
        self._start_kernel()

    def write(self, source: Any) -> None:
        b, callee = self._b, reach.callee_of(source)
        if callee not in _FUNCTIONS:
            super().write(source)
        elif callee == reach.OWN_INDEX:
            self.bind(source.result, self.device)
        else:
            first, second = map(self.name, source.operands)
            with b.at(*self._locate(source.location)):
                if callee == reach.PEER_ADDRESS:
                    word = tables.peer_address(b, tables.to_word(b, first), second)
                else:
                    word = tables.multimem_address(b, tables.to_word(b, second))
                self.bind(source.result, tables.to_pointer(b, word))

    def _rewrite(self, ops: Sequence[Any], given: Mapping[Any, str]) -> None:
        """Writes ops that may have been written before. `given` stands for some results."""
        for op in ops:
            self.forget(op)
            if len(op.results) == 1 and op.result in given:
                self.bind(op.result, given[op.result])
            else:
                self.write(op)

    def write_jointly(self, body: Any, arguments: Sequence[Sequence[str]]) -> None:
        """Takes the host function's block, and the addresses that each device gives to it."""
        b, (*before, launch, _) = self._b, (op.operation for op in body.operations)
        sizes = [value for value in launch.operands if "token" not in str(value.type)]
        if launch.name != "gpu.launch" or any(
            getattr(size.owner, "name", "") != "arith.constant" for size in sizes
        ):
            raise UnsupportedError("a kernel that reaches other devices, with such host code")
        blocks = [op.result for op in before if allocates_parameters(op)]
        count = len(arguments[0])
        length = count + len(blocks)
        table = tables.allocate(b, len(arguments) * length)
        for device, words in enumerate(arguments):
            self.device = tables.constant(b, device, "i32")
            own = tables.row(b, table, length, self.device)
            tables.fill(b, own, words)
            self.bind(body.arguments[1], own)
            self._rewrite(before, {})
            tables.fill(b, own, [tables.to_word(b, self.name(each)) for each in blocks], count)
        tables.seal(b, table)

        def start_kernel() -> None:
            self.device = b.value('mgpu.extern_call "mgpui_device_id"() : () -> i32')
            own = tables.row(b, table, length, self.device)
            self.bind(body.arguments[1], own)
            typed = f"{tables.POINTER} -> {tables.POINTER}"
            given = {
                block: b.value(f"llvm.load {tables.slot(b, own, position)} : {typed}")
                for position, block in enumerate(blocks, count)
            }
            self._rewrite(_list_needed(before, reach.walk(launch)), given)

        self._start_kernel = start_kernel
        self.write(launch)
