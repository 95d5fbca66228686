"""Builds whole modules: for one launch, or for a JAX function around launches."""

import dataclasses
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import jax

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._jax_internals import Aval, Equation, Frame, Jaxpr
from mgpu_interpret._translate import levels, pallas_call, severities, tiles
from mgpu_interpret._translate.devices import Devices, NeedsJointLaunchError
from mgpu_interpret._translate.ir import Block, Builder, Tile, UnsupportedError, quote, tile_type
from mgpu_interpret._translate.launch import Kernel
from mgpu_interpret._translate.memory import Allocation, allocate_global
from mgpu_interpret._translate.rules import control_flow, scopes
from mgpu_interpret._translate.tpu.launch import TpuKernel, is_tpu_kernel
from mgpu_interpret._translate.translator import Translator, Value

UNLOWERED_MODULE = "a kernel from as_gpu_kernel, at the level 'warpgroup'"


class Lowered(Protocol):
    """A kernel that Mosaic GPU has lowered. It may have more inputs and outputs than its call."""

    @property
    def inputs(self) -> Sequence[Any]: ...
    @property
    def outputs(self) -> Sequence[Any]: ...
    @property
    def aliases(self) -> Mapping[int, int]: ...
    @property
    def interpreter_params(self) -> Any: ...
    def may_write(self, operand: int) -> bool: ...
    def emit(self, b: Builder, frame: Frame | None, buffers: Sequence[Allocation]) -> None: ...


def _buffer(b: Builder, name: str, aval: Aval, parts: int | None = None) -> Allocation:
    return Allocation("gmem", b.new_name(), name, tuple(aval.shape), aval.dtype, parts=parts)


def _render(
    b: Builder,
    arguments: Sequence[Allocation],
    body: Block,
    results: Sequence[Allocation],
    settings: Sequence[str],
    is_tpu: bool = False,
    read_only: Sequence[Allocation] = (),
) -> str:
    def declare(a: Allocation) -> str:
        marks = ", mgpu.read_only" if a in read_only else ""
        return f"{a.value}: {a.type} {{mgpu.name = {quote(a.name + a.suffix)}{marks}}}"

    listed = ", ".join(map(declare, arguments))
    returned = ", ".join(result.type for result in results)
    with b.inside(body):
        values = ", ".join(result.value for result in results)
        b.op(f"return {values} : {returned}" if results else "return")
    with b.inside() as module:
        module.extend(itertools.chain.from_iterable(b.symbols.values()))
        b.op(f"func.func @main({listed}) -> ({returned}) ", body)
    front_end = f"mgpu.front_end = {quote('pallas_tpu' if is_tpu else 'pallas')}"
    severity = f"mgpu.severity = [{', '.join(map(quote, settings))}]"
    b.op(f"module attributes {{{front_end}, {severity}}} ", module)
    return b.render()


@dataclasses.dataclass(frozen=True)
class LaunchModule:
    """Its `main` takes each input, and then each output that no input becomes.

    The last argument is the device's index, if `Devices.index_argument` is set.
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
    given = [_buffer(b, f"input {i}", aval, parts) for i, aval in enumerate(inputs)]
    aliased = {output: given[i] for i, output in aliases.items()}
    return given, [
        aliased.get(i) or _buffer(b, f"output {i}", aval, parts) for i, aval in enumerate(outputs)
    ]


def for_lowered_launch(kernel: Lowered, frame: Frame | None) -> LaunchModule:
    b = Builder()
    given, made = _list_buffers(b, kernel.inputs, kernel.outputs, kernel.aliases)
    with b.inside() as body:
        kernel.emit(b, frame, [*given, *made])
    written = tuple(i for i in range(len(given)) if kernel.may_write(i) or i in kernel.aliases)
    read_only = [buffer for i, buffer in enumerate(given) if i not in written]
    settings = severities.for_kernel(kernel.interpreter_params)
    with b.at(*filter(None, [frame])):
        text = _render(
            b, list(dict.fromkeys([*given, *made])), body, [], settings, False, read_only
        )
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
        # A later kernel may wait for what this one sends.
        settings.append("GL8=warning")
    with b.at(*filter(None, [frame])):
        text = _render(b, arguments, body, [], settings, isinstance(kernel, TpuKernel))
    return LaunchModule(text, tuple(i for i, buffer in enumerate(given) if buffer.is_written))


def for_refusal(frame: Frame | None, what: str) -> str:
    """Returns a module without arguments that only reports what is not modelled."""
    b = Builder()
    with b.at(*filter(None, [frame])), b.inside() as body:
        Translator(b, frame).refuse(what)
    return _render(b, [], body, [], [])


def for_remark(frame: Frame | None, text: str) -> str:
    """The same for a warning, which caps the verdict at `passed`."""
    b = Builder()
    with b.at(*filter(None, [frame])), b.inside() as body:
        b.op(f"mgpu.unsupported {quote(text)} resume")
    return _render(b, [], body, [], [])


class _HostTranslator(Translator):
    """An array stays in its buffer, which nothing changes, until an op needs its elements."""

    def __init__(
        self, b: Builder, is_tpu: bool, level: str | None, lower: Callable[[Equation], Lowered]
    ) -> None:
        super().__init__(b, None)
        self._is_tpu, self._level, self._lower = is_tpu, level, lower
        self.settings: dict[str, None] = {}
        self._kernel_numbers = itertools.count()

    def tile(self, value: Value) -> Tile:
        if not isinstance(value, Allocation):
            return super().tile(value)
        typed = f"{value.type} -> {tile_type(value.shape, value.dtype)}"
        return self.b.tile(value.shape, value.dtype, f"mgpu.load {value.value} : {typed}")

    def allocate(self, name: str, aval: Aval) -> Allocation:
        return allocate_global(self.b, name, tuple(aval.shape), aval.dtype)

    def copy(self, name: str, value: Value) -> Allocation:
        buffer = self.allocate(name, value if isinstance(value, Allocation) else self.tile(value))
        self.assign(buffer, value)
        return buffer

    def assign(self, buffer: Allocation, value: Value) -> None:
        if isinstance(value, Allocation):
            self.b.op(f"memref.copy {value.value}, {buffer.value} : {value.type} to {buffer.type}")
        else:
            self.b.op(f"mgpu.store {value} to {buffer.value} : {value.type} to {buffer.type}")

    def _launch(
        self, kernel: Kernel | Lowered, args: Sequence[Value], outputs: Sequence[Aval]
    ) -> list[Allocation]:
        if isinstance(kernel, Kernel):
            kernel = dataclasses.replace(kernel, sees_other_kernels=True)
        tag = Frame(f"<kernel {next(self._kernel_numbers)}>", 1, 1)
        self.settings |= dict.fromkeys(severities.for_kernel(kernel.interpreter_params, tag.file))
        given = [
            self.copy(f"input {i}", arg)
            if isinstance(arg, Tile) or i in kernel.aliases or kernel.may_write(i)
            else arg
            for i, arg in enumerate(args)
        ]
        aliased = {output: given[i] for i, output in kernel.aliases.items()}
        made = [
            aliased.get(i) or self.allocate(f"output {i}", aval) for i, aval in enumerate(outputs)
        ]
        self.b.tag = tag if kernel.interpreter_params else None
        try:
            kernel.emit(self.b, self.frame, [*given, *made])
        except NeedsJointLaunchError:
            raise UnsupportedError("a kernel that spans devices, in `lower`") from None
        finally:
            self.b.tag = None
        return made

    def _launch_lowered(self, equation: Equation, args: Sequence[Value]) -> list[Allocation]:
        kernel = self._lower(equation)
        zeros = [tiles.constant(self.b, 0, x.dtype, x.shape) for x in kernel.inputs[len(args) :]]
        return self._launch(kernel, [*args, *zeros], kernel.outputs)[: len(equation.outvars)]

    def _is_lowered(self, name: str, equation: Equation) -> bool:
        if self._level is not None:
            return self._level == "lowered"
        inputs, outputs = ([v.aval for v in own] for own in (equation.invars, equation.outvars))
        return levels.needs_lowering(name, equation.params, inputs, outputs, Devices())

    def apply(self, name: str, equation: Equation, args: list[Value]) -> Any:
        if equation.primitive is internals.MODULE_PRIMITIVE and not self._is_tpu:
            if self._level == "warpgroup":
                raise UnsupportedError(UNLOWERED_MODULE)
            return self._launch_lowered(equation, args)
        if name in ("pallas_call", "mpmd_map"):
            outputs = [variable.aval for variable in equation.outvars]
            if self._is_tpu:
                if not is_tpu_kernel(name, equation.params):
                    raise UnsupportedError("a kernel that is not for a TPU")
                kernel = TpuKernel.parse(name, equation.params, Devices(), None)
                return self._launch(kernel, args, outputs)
            if not pallas_call.is_gpu_kernel(name, equation.params):
                raise UnsupportedError("a kernel that is not for Mosaic GPU")
            if self._is_lowered(name, equation):
                return self._launch_lowered(equation, args)
            if name == "mpmd_map":
                return self._launch(Kernel.of(equation.params, Devices()), args, outputs)
            rewrite = jax.make_jaxpr(lambda *xs: pallas_call.as_kernel(equation.params, *xs))
            return self.call(rewrite(*(atom.aval for atom in equation.invars)), args)
        has_body = name in (*control_flow.CALLS, "run_state", "cond", "scan", "while")
        return super().apply(name, equation, args if has_body else list(map(self.tile, args)))


def for_function(
    jaxpr: Jaxpr, is_tpu: bool, level: str | None, lower: Callable[[Equation], Lowered]
) -> str:
    """`lower` gives what Mosaic GPU makes of a kernel."""
    b = Builder()
    t = _HostTranslator(b, is_tpu, level, lower)
    names = scopes.argument_names(jaxpr)
    arguments = [_buffer(b, name, v.aval) for name, v in zip(names, jaxpr.invars, strict=True)]
    is_ref = [isinstance(variable.aval, internals.AbstractRef) for variable in jaxpr.invars]
    refs = list(itertools.compress(arguments, is_ref))
    with b.inside() as body:
        values = t.call(internals.discharge_refs(jaxpr, is_ref), arguments)
        # The arguments that are refs take their final states last, when nothing reads them.
        buffers = [
            v if isinstance(v, Allocation) and v not in refs else t.copy("result", v)
            for v in values
        ]
        results, finals = buffers[: len(jaxpr.outvars)], buffers[len(jaxpr.outvars) :]
        for ref, final in zip(refs, finals, strict=True):
            t.assign(ref, final)
    return _render(b, arguments, body, results, list(t.settings), is_tpu)
