"""Takes the place of JAX's lowering of kernels for the CPU."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret import _sources
from mgpu_interpret._jax_internals import Aval
from mgpu_interpret._pallas import ffi, state
from mgpu_interpret._pallas.patches import set_attribute, set_item
from mgpu_interpret._program import compile_program
from mgpu_interpret._translate import modules, pallas_call
from mgpu_interpret._translate.devices import Devices, NeedsJointLaunchError
from mgpu_interpret._translate.ir import UnsupportedError
from mgpu_interpret._translate.launch import Kernel
from mgpu_interpret._translate.tpu.launch import TpuKernel, is_tpu_kernel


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
    # As an extra output, an input that is written gets a buffer of its own.
    aliases = dict(kernel.aliases)
    for i in module.written_inputs:
        if i not in aliases:
            aliases[i] = len(outputs)
            outputs.append(inputs[i])
    settings = target.options.settings
    if kernel.interpreter_params is not None:
        settings = (f"fill={kernel.interpreter_params.uninitialized_memory}", *settings)
    source = module.text.encode()
    compile_program(source)
    launch = ffi.Launch(source, target, settings, inputs, outputs, aliases, devices, frame)
    return lambda *args: launch(*args)[: len(ctx.avals_out)]


def _lower(
    primitive: Any, original: Callable[..., Any], ctx: Any, *args: Any, **params: Any
) -> Any:
    target = state.current()
    is_ours = is_tpu_kernel if target and target.options.is_tpu else pallas_call.is_gpu_kernel
    if target is None or not is_ours(primitive.name, params):
        return original(ctx, *args, **params)
    axes = internals.manual_axes(ctx)
    devices = Devices(tuple(axes), tuple(axes.values()))
    if target.options.is_tpu:
        on_tpu = TpuKernel.parse(primitive.name, params, devices, target.options.fill)
        function: Any = _prepare(target, ctx, on_tpu)
    elif primitive.name == "pallas_call":
        function = functools.partial(pallas_call.as_kernel, params)
    else:
        kernel = Kernel.of(params, devices)
        if kernel.interpreter_params is None and kernel.uses("print_layout"):
            # Only Mosaic GPU knows the layouts, and it prints them as it compiles.
            launch = jax.jit(functools.partial(primitive.bind, **params))
            launch.trace(*map(_shape_of, ctx.avals_in)).lower(lowering_platforms=("cuda",))
        counting = internals.with_counters(ctx)
        function = _prepare(target, counting, kernel)
        results = internals.lower_fun(function, multiple_results=True)(counting, *args)
        # A kernel with `interpret=` has an ordered effect, whose token JAX looks for in `ctx`.
        ctx.set_tokens_out(counting.tokens_out)
        return results
    return internals.lower_fun(function, multiple_results=True)(ctx, *args)


def install(undo: contextlib.ExitStack) -> None:
    for primitive in internals.KERNEL_PRIMITIVES:
        entry = internals.default_lowering(primitive)
        rule = functools.partial(_lower, primitive, entry.rule)
        set_item(undo, internals.cpu_lowerings(), primitive, dataclasses.replace(entry, rule=rule))
    for primitive in internals.ref_primitives():
        set_attribute(undo, primitive, "bind", _sources.label_refs(primitive.bind))
    rules, key = internals.KERNEL_DISCHARGE
    set_item(undo, rules, key, internals.keep_semaphores(rules[key]))
    owner, name = internals.KERNEL_TRACING
    set_attribute(undo, owner, name, _sources.keep_locations(getattr(owner, name)))


def lower_function(function: Callable[..., Any], args: Sequence[Any], is_tpu: bool) -> str:
    jaxpr = jax.make_jaxpr(function)(*args)
    try:
        return modules.for_function(jaxpr, is_tpu)
    except UnsupportedError as error:
        raise ValueError(f"{error}, in an argument or a result, is not modelled") from None
