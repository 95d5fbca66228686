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
from mgpu_interpret._both_levels import BothLevels, Executor
from mgpu_interpret._jax_internals import Aval, Equation, Frame, Jaxpr
from mgpu_interpret._lowered.kernel import LoweredKernel
from mgpu_interpret._lowered.notes import Notes
from mgpu_interpret._pallas import doubts, ffi, foreign, mosaic, other_threads, state
from mgpu_interpret._pallas.lowered_run import Lanes
from mgpu_interpret._pallas.patches import set_attribute, set_item
from mgpu_interpret._program import compile_program, execute
from mgpu_interpret._translate import grid_ids, host, levels, modules, pallas_call, severities
from mgpu_interpret._translate.devices import Devices, NeedsJointLaunchError
from mgpu_interpret._translate.ir import UnsupportedError
from mgpu_interpret._translate.launch import Kernel
from mgpu_interpret._translate.tpu.launch import TpuKernel, is_tpu_kernel

type _Plan = levels.Plan[LoweredKernel]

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


def _locate(ctx: Any, jaxpr: Jaxpr) -> Frame | None:
    return _sources.locate(ctx.traceback)[0] or _sources.locate_first(jaxpr)


def _follow_with_lanes(
    target: state.Target, kernel: Kernel, frame: Frame | None, inputs: int, plan: _Plan
) -> Executor:
    reason = plan.reason
    if plan.lowered:
        try:
            lanes = Lanes(plan.lowered, frame, kernel.geometry.devices)
            follow = functools.partial(lanes.follow, inputs)
            return BothLevels(target.options, follow, kernel.interpreter_params is not None)
        except UnsupportedError as error:
            reason = f"{error} is not modelled"
    # A rejection has a warning in the module.
    reasons = [] if plan.is_rejected else [levels.describe_doubt(reason)]
    return doubts.attach(execute, frame, lambda: reasons)


def _prepare(
    target: state.Target, ctx: Any, kernel: Kernel, plan: _Plan | None
) -> Callable[..., Sequence[Any]]:
    inputs, outputs = list(map(_shape_of, ctx.avals_in)), list(map(_shape_of, ctx.avals_out))
    frame, devices = _locate(ctx, kernel.jaxpr), kernel.geometry.devices
    # Both levels take the same arrays.
    if plan and plan.lowered:
        plan.lowered.claim(devices)
    try:
        try:
            module = modules.for_launch(kernel, frame, inputs, outputs)
        except NeedsJointLaunchError:
            devices.are_joint, devices.index_argument = True, None
            module = modules.for_launch(kernel, frame, inputs, outputs)
    except UnsupportedError as error:
        text = modules.for_refusal(frame, f"{error}, in a kernel,")
        return _refusal(target, text, outputs, devices)
    executor = _follow_with_lanes(target, kernel, frame, len(inputs), plan) if plan else execute
    launch = _make_launch(target, module, kernel, inputs, outputs, devices, frame)
    executor = doubts.probe_barrier(executor, target, kernel, frame, inputs, outputs)
    launch.executor = doubts.attach(executor, frame, doubts.about(target, kernel, len(inputs)))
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
    if isinstance(kernel, TpuKernel):
        # The module has these too, but the user's settings would override them.
        settings = (*settings, *(f"severity={each}" for each in severities.FOR_STALE_MARKS))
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
    kernel.claim(devices := _find_devices(ctx))
    lanes = Lanes(kernel, frame, devices)
    launch = _make_launch(
        target, lanes.module, kernel, kernel.inputs, kernel.outputs, devices, frame
    )
    find = doubts.about_lowered(target, kernel, devices.are_joint)
    launch.executor = doubts.attach(lanes.execute, frame, find)
    return _emit(ctx, args, lambda *arrays: launch(*arrays)[: len(kernel.outputs)])


def _lower_lanes(
    target: state.Target,
    ctx: Any,
    args: Sequence[Any],
    frame: Frame | None,
    lower: Callable[[mosaic.Sink], Any],
) -> Any:
    try:
        results = lower(functools.partial(_emit_lowered, target, frame))
    except UnsupportedError as error:
        if _collected.get() is not None:
            raise
        frame = getattr(error, "frame", None) or frame
        return _emit_refusal(target, ctx, args, frame, str(error))
    ctx.set_tokens_out(ctx.tokens_in)
    return results


def _lower_module(ctx: Any, *args: Any, **params: Any) -> Any:
    frame = _sources.locate(ctx.traceback)[0] or Notes.of(params["module"]).definition
    if (target := state.current()) is None:
        other_threads.name_kernel(ctx, frame, "a kernel from as_gpu_kernel")
    if target is None or target.options.is_tpu:
        raise NotImplementedError("a Mosaic GPU kernel needs a GPU, or a block of mgpu_interpret")
    if target.options.level == "warpgroup":
        return _emit_refusal(target, ctx, args, frame, modules.UNLOWERED_MODULE)

    def lower(sink: mosaic.Sink) -> Any:
        return sink(ctx.replace(), args, mosaic.take_module(ctx, params))

    return _lower_lanes(target, ctx, args, frame, lower)


def _lower_warpgroups(
    target: state.Target, name: str, ctx: Any, args: Sequence[Any], params: Any, plan: _Plan | None
) -> Any:
    counting = internals.with_counters(ctx)

    def launch(*arrays: Any) -> Sequence[Any]:
        own, count = levels.as_mesh_kernel(name, params, arrays)
        kernel = Kernel.of(own, _find_devices(ctx), levels.remark_on(plan))
        taking = counting.replace(avals_in=counting.avals_in[:count])
        return _prepare(target, taking, kernel, plan)(*arrays[:count])

    return _emit(ctx, args, launch)


def _print_layouts(primitive: Any, ctx: Any, params: dict[str, Any]) -> None:
    """Only Mosaic GPU knows them, and it prints them as it compiles."""
    if not params["interpret"] and "print_layout" in levels.list_primitives(params):
        launch = jax.jit(functools.partial(primitive.bind, **params))
        launch.trace(*map(_shape_of, ctx.avals_in)).lower(lowering_platforms=("cuda",))


def _lower_for_gpu(
    target: state.Target,
    primitive: Any,
    original: Callable[..., Any],
    ctx: Any,
    args: Sequence[Any],
    params: dict[str, Any],
) -> Any:
    name, level, devices = primitive.name, target.options.level, _find_devices(ctx)
    for frame, text in grid_ids.list_miscompiled(name, params):
        source = modules.for_remark(frame or _locate(ctx, levels.body_of(params)), text).encode()
        remark = ffi.Remark(source, target, is_unchecked=False)
        internals.lower_fun(remark, multiple_results=True)(internals.without_operands(ctx))
    lower = functools.partial(
        mosaic.compile_kernel, original, ctx, args, params, target.options.arch
    )
    avals = (counting := internals.with_counters(ctx)).avals_in, counting.avals_out
    if (
        level == "lowered"
        or _collected.get() is not None
        or (level is None and levels.is_for_lanes_only(name, params, *avals, devices))
    ):
        return _lower_lanes(target, ctx, args, _locate(ctx, levels.body_of(params)), lower)
    plan = None
    # Without checks, nothing is verified anyway.
    if level is None and "checks=false" not in target.options.settings:
        plan = levels.plan(name, params, devices, functools.partial(mosaic.take_kernel, lower))
    else:
        _print_layouts(primitive, ctx, params)
    return _lower_warpgroups(target, name, ctx, args, params, plan)


def _lower(
    primitive: Any, original: Callable[..., Any], ctx: Any, *args: Any, **params: Any
) -> Any:
    target = state.current()
    is_ours = is_tpu_kernel if target and target.options.is_tpu else pallas_call.is_gpu_kernel
    if target is None:
        frame = _locate(ctx, levels.body_of(params))
        other_threads.name_kernel(ctx, frame, foreign.describe(params))
        return original(ctx, *args, **params)
    if not is_ours(primitive.name, params):
        return foreign.lower(
            target,
            primitive.name,
            params,
            ctx,
            _find_devices(ctx),
            lambda kernel: _emit(ctx, args, _prepare(target, ctx, kernel, None)),
            lambda: original(ctx, *args, **params),
        )
    if target.options.is_tpu:
        on_tpu = TpuKernel.parse(primitive.name, params, _find_devices(ctx))
        launch = _prepare(target, ctx, on_tpu, None)
        return internals.lower_fun(launch, multiple_results=True)(ctx, *args)
    return _lower_for_gpu(target, primitive, original, ctx, args, params)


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
        return host.for_function(jaxpr, options.is_tpu, options.level, _collect)
    except UnsupportedError as error:
        raise ValueError(f"{error}, in an argument or a result, is not modelled") from None
