"""Translates a JAX function around launches."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret import _sources
from mgpu_interpret._jax_internals import Aval, Equation, Frame, Jaxpr
from mgpu_interpret._level_names import COARSE_ENTRY
from mgpu_interpret._translate import grid_ids, levels, modules, pallas_call, severities, tiles
from mgpu_interpret._translate.devices import Devices, NeedsJointLaunchError
from mgpu_interpret._translate.ir import Builder, Tile, UnsupportedError, quote, tile_type
from mgpu_interpret._translate.launch import Kernel
from mgpu_interpret._translate.memory import Allocation, allocate_global
from mgpu_interpret._translate.modules import Function, Lowered
from mgpu_interpret._translate.rules import control_flow, scopes
from mgpu_interpret._translate.tpu.launch import TpuKernel, is_tpu_kernel
from mgpu_interpret._translate.translator import Translator, Value

_FOR_INTERPRETER = "it has `interpret`, which `lower` runs at warpgroup grain"
_PREPARED = (
    "host code copies or fills an input of this dependent launch, and so waits for the launch "
    "before; XLA may do that earlier, and the overlap is not checked"
)


def _needs_copy(kernel: Kernel | Lowered, position: int, arg: Value) -> bool:
    return isinstance(arg, Tile) or position in kernel.aliases or kernel.may_write(position)


class _HostTranslator(Translator):
    """An array stays in its buffer, which nothing changes, until an op needs its elements."""

    def __init__(
        self, b: Builder, is_tpu: bool, level: str | None, lower: Callable[[Equation], Lowered]
    ) -> None:
        super().__init__(b, None)
        self._is_tpu, self.level, self._lower = is_tpu, level, lower
        self.settings: dict[str, None] = {}
        self._kernel_numbers = itertools.count()
        # For each kernel, what a function at warpgroup grain would have to say about it.
        self.remarks: list[str] = []
        self.needs_lanes = False

    def translate(self, jaxpr: Jaxpr) -> Function:
        described = zip(scopes.argument_names(jaxpr), jaxpr.invars, strict=True)
        arguments = [modules.new_buffer(self.b, name, v.aval) for name, v in described]
        is_ref = [isinstance(variable.aval, internals.AbstractRef) for variable in jaxpr.invars]
        refs = list(itertools.compress(arguments, is_ref))
        with self.b.inside() as body:
            values = self.call(internals.discharge_refs(jaxpr, is_ref), arguments)
            # The arguments that are refs take their final states last, when nothing reads them.
            buffers = [
                v if isinstance(v, Allocation) and v not in refs else self.copy("result", v)
                for v in values
            ]
            results, finals = buffers[: len(jaxpr.outvars)], buffers[len(jaxpr.outvars) :]
            for ref, final in zip(refs, finals, strict=True):
                self.assign(ref, final)
        return Function(arguments, body, results)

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
            self.copy(f"input {i}", arg) if _needs_copy(kernel, i, arg) else arg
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

    def _launch_lowered(
        self, kernel: Lowered, equation: Equation, args: Sequence[Value]
    ) -> list[Allocation]:
        zeros = [tiles.constant(self.b, 0, x.dtype, x.shape) for x in kernel.inputs[len(args) :]]
        given = [*args, *zeros]
        if kernel.is_dependent and any(_needs_copy(kernel, i, arg) for i, arg in enumerate(given)):
            self.b.op(f"mgpu.unsupported {quote(_PREPARED)} resume")
        return self._launch(kernel, given, kernel.outputs)[: len(equation.outvars)]

    def _launch_on_gpu(self, name: str, equation: Equation, args: list[Value]) -> list[Allocation]:
        params = equation.params
        self.frame = self.frame or _sources.locate_first(levels.body_of(params))
        for frame, text in grid_ids.list_miscompiled(name, params):
            with self.b.at(*filter(None, [frame or self.frame])):
                self.b.op(f"mgpu.unsupported {quote(text)} resume")
        inputs, outputs = ([v.aval for v in own] for own in (equation.invars, equation.outvars))
        if self.level == "lowered" or (
            self.level is None
            and levels.is_for_lanes_only(name, params, inputs, outputs, Devices())
        ):
            self.needs_lanes = True
            return self._launch_lowered(self._lower(equation), equation, args)
        if self.level == "warpgroup":
            remark = self.remarks.pop(0) if self.remarks else levels.CHOSEN
        else:
            plan = self._plan(name, equation)
            remark = levels.CHOSEN if plan.lowered else levels.describe_doubt(plan.reason)
            self.remarks.append(remark)
            if plan.lowered:
                return self._launch_lowered(plan.lowered, equation, args)
        own, count = levels.as_mesh_kernel(name, params, inputs)
        return self._launch(Kernel.of(own, Devices(), remark), args[:count], outputs)

    def _plan(self, name: str, equation: Equation) -> levels.Plan[Lowered]:
        if equation.params["interpret"]:
            return levels.Plan(reason=_FOR_INTERPRETER)
        return levels.plan(name, equation.params, Devices(), lambda: self._lower(equation))

    def apply(self, name: str, equation: Equation, args: list[Value]) -> Any:
        if equation.primitive is internals.MODULE_PRIMITIVE and not self._is_tpu:
            if self.level == "warpgroup":
                raise UnsupportedError(modules.UNLOWERED_MODULE)
            self.needs_lanes = True
            return self._launch_lowered(self._lower(equation), equation, args)
        if name in ("pallas_call", "mpmd_map") and self._is_tpu:
            if not is_tpu_kernel(name, equation.params):
                raise UnsupportedError("a kernel that is not for a TPU")
            kernel = TpuKernel.parse(name, equation.params, Devices())
            return self._launch(kernel, args, [variable.aval for variable in equation.outvars])
        if name in ("pallas_call", "mpmd_map"):
            if not pallas_call.is_gpu_kernel(name, equation.params):
                raise UnsupportedError("a kernel that is not for Mosaic GPU")
            return self._launch_on_gpu(name, equation, args)
        has_body = name in (*control_flow.CALLS, "run_state", "cond", "scan", "while")
        return super().apply(name, equation, args if has_body else list(map(self.tile, args)))


def for_function(
    jaxpr: Jaxpr, is_tpu: bool, level: str | None, lower: Callable[[Equation], Lowered]
) -> str:
    """`lower` gives what Mosaic GPU makes of a kernel."""
    b = Builder()
    t = _HostTranslator(b, is_tpu, level, lower)
    functions = {"main": t.translate(jaxpr)}
    if levels.CHOSEN in t.remarks and not t.needs_lanes:
        t.level = "warpgroup"
        functions[COARSE_ENTRY] = t.translate(jaxpr)
    return modules.render(b, functions, list(t.settings), is_tpu)
