"""Builds whole modules, and those of single launches."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from mgpu_interpret._jax_internals import Aval, Frame
from mgpu_interpret._translate import severities, tiles
from mgpu_interpret._translate.devices import Devices
from mgpu_interpret._translate.ir import Block, Builder, quote, quote_all
from mgpu_interpret._translate.launch import Kernel
from mgpu_interpret._translate.memory import Allocation
from mgpu_interpret._translate.tpu.launch import TpuKernel
from mgpu_interpret._translate.translator import Translator

UNLOWERED_MODULE = "a kernel from as_gpu_kernel, at the level 'warpgroup'"
# For a kernel that takes a semaphore. A later one may wait for what it sends.
_LATER_WAIT = "GL8=warning"


class Lowered(Protocol):
    """A kernel that Mosaic GPU has lowered. It may have more inputs and outputs than its call."""

    @property
    def inputs(self) -> Sequence[Any]: ...
    @property
    def outputs(self) -> Sequence[Any]: ...
    @property
    def aliases(self) -> Mapping[int, int]: ...
    @property
    def repeated(self) -> Mapping[int, int]: ...
    @property
    def interpreter_params(self) -> Any: ...
    @property
    def notes(self) -> Any: ...
    @property
    def takes_semaphores(self) -> bool: ...
    @property
    def is_dependent(self) -> bool: ...
    def may_write(self, operand: int) -> bool: ...
    def emit(
        self,
        b: Builder,
        frame: Frame | None,
        buffers: Sequence[Allocation],
        index: Allocation | None = None,
    ) -> None: ...
    def emit_jointly(
        self, b: Builder, frame: Frame | None, shares: Sequence[Sequence[Allocation]]
    ) -> None: ...


def new_buffer(b: Builder, name: str, aval: Aval, parts: int | None = None) -> Allocation:
    return Allocation("gmem", b.new_name(), name, tuple(aval.shape), aval.dtype, parts=parts)


@dataclasses.dataclass(frozen=True)
class Function:
    arguments: Sequence[Allocation]
    body: Block
    results: Sequence[Allocation] = ()
    read_only: Sequence[Allocation] = ()

    def emit(self, b: Builder, name: str) -> None:
        def declare(a: Allocation) -> str:
            marks = ", mgpu.read_only" if a in self.read_only else ""
            return f"{a.value}: {a.type} {{mgpu.name = {quote(a.name)}{marks}}}"

        listed = ", ".join(map(declare, self.arguments))
        returned = ", ".join(result.type for result in self.results)
        with b.inside(self.body):
            values = ", ".join(result.value for result in self.results)
            b.op(f"return {values} : {returned}" if self.results else "return")
        b.op(f"func.func @{name}({listed}) -> ({returned}) ", self.body)


def render(
    b: Builder,
    functions: Mapping[str, Function],
    settings: Sequence[str],
    is_tpu: bool = False,
    parts: Sequence[str] = (),
) -> str:
    with b.inside() as module:
        module.extend(itertools.chain.from_iterable(b.symbols.values()))
        for name, function in functions.items():
            function.emit(b, name)
    settings = [*settings, *(severities.FOR_STALE_MARKS if is_tpu else ())]
    attributes = [
        f"mgpu.front_end = {quote('pallas_tpu' if is_tpu else 'pallas')}",
        f"mgpu.severity = {quote_all(settings)}",
    ]
    aliases = list(dict.fromkeys(describe() for describe in b.aliases))
    for name, entries in (("mgpu.parts", parts), ("mgpu.aliases", aliases)):
        attributes += [f"{name} = [{', '.join(entries)}]"] if entries else []
    b.op(f"module attributes {{{', '.join(attributes)}}} ", module)
    return b.render()


@dataclasses.dataclass(frozen=True)
class LaunchModule:
    """Its `main` takes each input, and then each output that no input becomes.

    The last argument is the device's index, if `Devices.index_argument` is set. A lowered kernel in
    a joint launch takes those of one device after another.
    """

    text: str
    written_inputs: tuple[int, ...]


def _list_buffers(
    b: Builder,
    inputs: Sequence[Any],
    outputs: Sequence[Any],
    aliases: Mapping[int, int],
    parts: int | None = None,
) -> tuple[list[Allocation], list[Allocation]]:
    given = [new_buffer(b, f"input {i}", aval, parts) for i, aval in enumerate(inputs)]
    aliased = {output: given[i] for i, output in aliases.items()}
    return given, [
        aliased.get(i) or new_buffer(b, f"output {i}", aval, parts)
        for i, aval in enumerate(outputs)
    ]


def for_lowered_launch(kernel: Lowered, frame: Frame | None, devices: Devices) -> LaunchModule:
    b, inputs = Builder(), range(len(kernel.inputs))
    shares = [
        list(itertools.chain(*_list_buffers(b, kernel.inputs, kernel.outputs, kernel.aliases)))
        for _ in range(devices.parts or 1)
    ]
    shares = [[own[kernel.repeated.get(i, i)] for i in range(len(own))] for own in shares]
    arguments = list(dict.fromkeys(itertools.chain(*shares)))
    with b.inside() as body:
        if devices.are_joint:
            kernel.emit_jointly(b, frame, shares)
        elif devices.index_argument:
            arguments.append(Allocation("gmem", b.new_name(), "device", (), tiles.I32))
            kernel.emit(b, frame, shares[0], arguments[-1])
        else:
            kernel.emit(b, frame, shares[0])
    written = tuple(i for i in inputs if kernel.may_write(i) or i in kernel.aliases)
    read_only = [buffers[i] for buffers in shares for i in inputs if i not in written]
    settings = severities.for_kernel(kernel.interpreter_params)
    settings += [_LATER_WAIT] if kernel.takes_semaphores else []
    with b.at(*filter(None, [frame])):
        main = Function(arguments, body, read_only=read_only)
        text = render(b, {"main": main}, settings, parts=kernel.notes.list_parts())
    return LaunchModule(text, written)


def for_launch(
    kernel: Kernel, frame: Frame | None, inputs: Sequence[Any], outputs: Sequence[Any]
) -> LaunchModule:
    b = Builder()
    devices = kernel.geometry.devices
    given, made = _list_buffers(b, inputs, outputs, kernel.aliases, devices.parts)
    with b.inside() as body:
        kernel.emit(b, frame, [*given, *made])
    arguments = list(dict.fromkeys([*given, *made]))
    if devices.index_argument:
        arguments.append(Allocation("gmem", devices.index_argument, "device", (), tiles.I32))
    settings = severities.for_kernel(kernel.interpreter_params)
    if kernel.takes_semaphores(len(inputs)):
        settings.append(_LATER_WAIT)
    with b.at(*filter(None, [frame])):
        text = render(
            b, {"main": Function(arguments, body)}, settings, isinstance(kernel, TpuKernel)
        )
    return LaunchModule(text, tuple(i for i, buffer in enumerate(given) if buffer.is_written))


def for_refusal(frame: Frame | None, what: str) -> str:
    """Returns a module without arguments that only reports what is not modelled."""
    b = Builder()
    with b.at(*filter(None, [frame])), b.inside() as body:
        Translator(b, frame).refuse(what)
    return render(b, {"main": Function([], body)}, [])


def for_remark(frame: Frame | None, text: str) -> str:
    """The same for a warning, which caps the verdict at `passed`."""
    b = Builder()
    with b.at(*filter(None, [frame])), b.inside() as body:
        b.op(f"mgpu.unsupported {quote(text)} resume")
    return render(b, {"main": Function([], body)}, [])
