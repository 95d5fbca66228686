"""Takes the place of JAX's lowering of kernels for the CPU."""

import contextlib
import contextvars
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret import _sources
from mgpu_interpret._jax_internals import Aval, Equation, Frame
from mgpu_interpret._lowered.kernel import LoweredKernel
from mgpu_interpret._lowered.notes import Notes
from mgpu_interpret._lowered.writer import explain_rejection
from mgpu_interpret._pallas import device, ffi, foreign, mosaic, state
from mgpu_interpret._pallas.patches import set_attribute, set_item
from mgpu_interpret._program import compile_program
from mgpu_interpret._translate import levels, modules, pallas_call
from mgpu_interpret._translate.devices import Devices, NeedsJointLaunchError
from mgpu_interpret._translate.ir import UnsupportedError
from mgpu_interpret._translate.launch import Kernel
from mgpu_interpret._translate.tpu.launch import TpuKernel, is_tpu_kernel

# Set while `lower` asks for a kernel's module.
_collected: contextvars.ContextVar[list[LoweredKernel] | None] = contextvars.ContextVar(
    "collected", default=None
)


def _shape_of(aval: Aval) -> Any:
    return jax.ShapeDtypeStruct(aval.shape, aval.dtype)


def _refusal(
    target: state.Target, text: str, outputs: Sequence[Any], devices: Devices
) -> Callable[..., list[Any]]:
    """Stands for a kernel that cannot be written down. It stops a computation that reaches it."""
    apart = Devices(devices.names, devices.shape)

    def launch(*_: Any) -> list[Any]:
        ffi.Launch(text.encode(), target, target.options.settings, [], [], {}, apart, None)()
        return [jax.lax.empty(aval.shape, aval.dtype) for aval in outputs]

    return launch


def _prepare(target: state.Target, ctx: Any, kernel: Kernel) -> Callable[..., Sequence[Any]]:
    inputs, outputs = list(map(_shape_of, ctx.avals_in)), list(map(_shape_of, ctx.avals_out))
    frame = _sources.locate(ctx.traceback)[0] or _sources.locate_first(kernel.jaxpr)
    devices = kernel.geometry.devices
    try:
        try:
            module = modules.for_launch(kernel, frame, inputs, outputs)
        except NeedsJointLaunchError:
            devices.are_joint, devices.index_argument = True, None
            module = modules.for_launch(kernel, frame, inputs, outputs)
    except UnsupportedError as error:
        text = modules.for_refusal(frame, f"{error}, in a kernel,")
        return _refusal(target, text, outputs, devices)
    launch = _make_launch(target, module, kernel, inputs, outputs, devices, frame)
    return lambda *args: launch(*args)[: len(ctx.avals_out)]


def _make_launch(
    target: state.Target,
    module: modules.LaunchModule,
    kernel: Kernel | LoweredKernel,
    inputs: Sequence[Any],
    outputs: Sequence[Any],
    devices: Devices,
    frame: Frame | None,
) -> ffi.Launch:
    # As an extra output, an input that is written gets a buffer of its own.
    aliases, outputs = dict(kernel.aliases), list(outputs)
    for i in module.written_inputs:
        if i not in aliases:
            aliases[i] = len(outputs)
            outputs.append(inputs[i])
    settings = target.options.settings
    if kernel.interpreter_params is not None:
        settings = (f"fill={kernel.interpreter_params.uninitialized_memory}", *settings)
    source = module.text.encode()
    compile_program(source)
    return ffi.Launch(source, target, settings, inputs, outputs, aliases, devices, frame)


def _emit(ctx: Any, args: Sequence[Any], function: Callable[..., Sequence[Any]]) -> Any:
    counting = internals.with_counters(ctx)
    results = internals.lower_fun(function, multiple_results=True)(counting, *args)
    # A kernel with `interpret=` has an ordered effect, whose token JAX looks for in `ctx`.
    ctx.set_tokens_out(counting.tokens_out)
    return results


def _find_devices(ctx: Any) -> Devices:
    axes = internals.manual_axes(ctx)
    return Devices(tuple(axes), tuple(axes.values()))


def _emit_refusal(
    target: state.Target, ctx: Any, args: Sequence[Any], frame: Frame | None, what: str
) -> Any:
    outputs = list(map(_shape_of, internals.with_counters(ctx).avals_out))
    text = modules.for_refusal(frame, f"{what},")
    return _emit(ctx, args, _refusal(target, text, outputs, _find_devices(ctx)))


def _emit_lowered(
    target: state.Target, frame: Frame | None, ctx: Any, args: Sequence[Any], kernel: LoweredKernel
) -> Any:
    if (collected := _collected.get()) is not None:
        collected.append(kernel)
        return _emit_refusal(target, ctx, args, frame, "a kernel that is only being lowered")
    module = modules.for_lowered_launch(kernel, frame)
    try:
        launch = _make_launch(
            target, module, kernel, kernel.inputs, kernel.outputs, Devices(), frame
        )
    except ValueError as error:
        raise explain_rejection(str(error), module.text) from None
    # The runtime would take the oldest GPU that has the instructions.
    if (arch := device.find_arch(kernel.compute_capability)) not in (None, "sm_90a"):
        launch.settings = (f"arch={arch}", *launch.settings)
    launch.shared = kernel.notes.shared
    return _emit(ctx, args, lambda *arrays: launch(*arrays)[: len(kernel.outputs)])


def _lower_lanes(
    target: state.Target,
    ctx: Any,
    args: Sequence[Any],
    frame: Frame | None,
    lower: Callable[[mosaic.Sink], Any],
) -> Any:
    try:
        if _find_devices(ctx).count > 1:
            raise UnsupportedError("a launch on several devices, at the level 'lowered'")
        results = lower(functools.partial(_emit_lowered, target, frame))
    except UnsupportedError as error:
        if _collected.get() is not None:
            raise
        frame = getattr(error, "frame", None) or frame
        return _emit_refusal(target, ctx, args, frame, str(error))
    ctx.set_tokens_out(ctx.tokens_in)
    return results


def _lower_module(ctx: Any, *args: Any, **params: Any) -> Any:
    if (target := state.current()) is None or target.options.is_tpu:
        raise NotImplementedError("a Mosaic GPU kernel needs a GPU, or a block of mgpu_interpret")
    frame = _sources.locate(ctx.traceback)[0] or Notes.of(params["module"]).definition
    if target.options.level == "warpgroup":
        return _emit_refusal(target, ctx, args, frame, modules.UNLOWERED_MODULE)

    def lower(sink: mosaic.Sink) -> Any:
        return sink(ctx.replace(), args, mosaic.take_module(ctx, params))

    return _lower_lanes(target, ctx, args, frame, lower)


def _lower_warpgroups(
    target: state.Target, primitive: Any, ctx: Any, args: Sequence[Any], params: dict[str, Any]
) -> Any:
    if primitive.name == "pallas_call":
        return _emit(ctx, args, functools.partial(pallas_call.as_kernel, params))
    kernel = Kernel.of(params, _find_devices(ctx))
    function = _prepare(target, internals.with_counters(ctx), kernel)
    if kernel.interpreter_params is None and kernel.uses("print_layout"):
        # Only Mosaic GPU knows the layouts, and it prints them as it compiles.
        launch = jax.jit(functools.partial(primitive.bind, **params))
        launch.trace(*map(_shape_of, ctx.avals_in)).lower(lowering_platforms=("cuda",))
    return _emit(ctx, args, function)


def _is_lowered(target: state.Target, primitive: Any, ctx: Any, params: dict[str, Any]) -> bool:
    if target.options.level is not None:
        return target.options.level == "lowered"
    counting, devices = internals.with_counters(ctx), _find_devices(ctx)
    return levels.needs_lowering(
        primitive.name, params, counting.avals_in, counting.avals_out, devices
    )


def _lower(
    primitive: Any, original: Callable[..., Any], ctx: Any, *args: Any, **params: Any
) -> Any:
    target = state.current()
    is_ours = is_tpu_kernel if target and target.options.is_tpu else pallas_call.is_gpu_kernel
    if target is None:
        return original(ctx, *args, **params)
    if not is_ours(primitive.name, params):
        return foreign.lower(
            target,
            primitive.name,
            params,
            ctx,
            _find_devices(ctx),
            lambda kernel: _emit(ctx, args, _prepare(target, ctx, kernel)),
            lambda: original(ctx, *args, **params),
        )
    if target.options.is_tpu:
        on_tpu = TpuKernel.parse(primitive.name, params, _find_devices(ctx), target.options.fill)
        return internals.lower_fun(_prepare(target, ctx, on_tpu), multiple_results=True)(ctx, *args)
    if not _is_lowered(target, primitive, ctx, params):
        return _lower_warpgroups(target, primitive, ctx, args, params)
    frame = _sources.locate(ctx.traceback)[0] or _sources.locate_first(levels.body_of(params))
    arch = target.options.arch
    lower = functools.partial(mosaic.compile_kernel, original, ctx, args, params, arch)
    return _lower_lanes(target, ctx, args, frame, lower)


def install(undo: contextlib.ExitStack) -> None:
    for primitive in internals.KERNEL_PRIMITIVES:
        entry = internals.default_lowering(primitive)
        rule = functools.partial(_lower, primitive, entry.rule)
        set_item(undo, internals.cpu_lowerings(), primitive, dataclasses.replace(entry, rule=rule))
    entry = internals.module_lowering(_lower_module)
    set_item(undo, internals.cpu_lowerings(), internals.MODULE_PRIMITIVE, entry)
    for primitive in internals.ref_primitives():
        set_attribute(undo, primitive, "bind", _sources.label_refs(primitive.bind))
    rules, key = internals.KERNEL_DISCHARGE
    set_item(undo, rules, key, internals.keep_semaphores(rules[key]))
    owner, name = internals.KERNEL_TRACING
    set_attribute(undo, owner, name, _sources.keep_locations(getattr(owner, name)))


def _collect(equation: Equation) -> LoweredKernel:
    """Returns what Mosaic GPU makes of a kernel that is not being compiled by XLA."""
    kernels: list[LoweredKernel] = []
    launch = jax.jit(lambda *args: equation.primitive.bind(*args, **equation.params))
    token = _collected.set(kernels)
    try:
        launch.trace(*(_shape_of(atom.aval) for atom in equation.invars)).lower()
    finally:
        _collected.reset(token)
    return kernels[0]


def lower_function(function: Callable[..., Any], args: Sequence[Any]) -> str:
    target = state.current()
    assert target is not None
    jaxpr, options = jax.make_jaxpr(function)(*args), target.options
    try:
        return modules.for_function(jaxpr, options.is_tpu, options.level, _collect)
    except UnsupportedError as error:
        raise ValueError(f"{error}, in an argument or a result, is not modelled") from None
