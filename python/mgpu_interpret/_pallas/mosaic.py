"""Runs JAX's own lowering for a GPU, and takes the module where JAX would hand it to XLA."""

import contextlib
import contextvars
import dataclasses
import functools
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
from jax.extend.mlir import ir

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret import _sources
from mgpu_interpret._jax_internals import Frame, Jaxpr
from mgpu_interpret._lowered import bounds, origins
from mgpu_interpret._lowered.kernel import LoweredKernel
from mgpu_interpret._lowered.notes import Notes
from mgpu_interpret._options import Arch
from mgpu_interpret._pallas import device, state
from mgpu_interpret._pallas.patches import set_attribute, set_item
from mgpu_interpret._translate.ir import UnsupportedError
from mgpu_interpret._translate.levels import body_of

# Takes a rule's context and operands, and gives XLA's values for the kernel's outputs.
type Sink = Callable[[Any, Sequence[Any], LoweredKernel], Any]

# Enough to get from an op of Mosaic GPU's library to the line that uses it.
_TRACEBACK_DEPTH = 16
# They take a ref, and leave it alone or hand it on.
_WITHOUT_ACCESS = ("async_prefetch", "inline_mgpu", "print_layout")
_BLACKWELL = re.compile("tcgen05|tmem|cluster_cancel")


@dataclasses.dataclass
class _Compilation:
    sink: Sink
    read_only: frozenset[int]
    interpreter_params: Any
    takes_semaphores: bool
    # Puts the CPU back as the platform, for what JAX emits after the kernel.
    leave_gpu: Callable[[], None]
    notes: Notes = dataclasses.field(default_factory=Notes)
    # That of the equation whose rule is about to run.
    name_stack: Any = None
    has_module: bool = False
    # The user's, for the primitive at hand.
    predicate: Any = None


_compilation: contextvars.ContextVar[_Compilation | None] = contextvars.ContextVar(
    "compilation", default=None
)


def take_module(ctx: Any, params: Mapping[str, Any]) -> LoweredKernel:
    """Takes the parameters of `mosaic_gpu_p`. Nothing says which inputs such a kernel writes."""
    if internals.has_communication(params["module"]) and not internals.has_plain_mesh(ctx):
        raise UnsupportedError("a mesh whose devices are out of order, or with automatic axes")
    inputs, outputs = (
        [jax.ShapeDtypeStruct(aval.shape, aval.dtype) for aval in avals]
        for avals in (ctx.avals_in, ctx.avals_out)
    )
    aliases = dict(params.get("input_output_aliases", ()))
    for back in range(1, len(params["inout_types"]) + 1):
        aliases[len(inputs) - back] = len(outputs) - back
    notes = Notes.of(params["module"])
    return LoweredKernel(
        params["module"],
        notes,
        inputs,
        outputs,
        aliases,
        read_only=frozenset(),
        interpreter_params=None,
        collective_id=params.get("collective_id"),
        is_staggered=params.get("skip_device_barrier", False),
    )


def _on_module(original: Callable[..., Any], ctx: Any, *args: Any, **params: Any) -> Any:
    if (compilation := _compilation.get()) is None:
        return original(ctx, *args, **params)
    compilation.has_module = True
    compilation.leave_gpu()
    ctx = internals.with_counters(ctx)
    kernel = dataclasses.replace(
        take_module(ctx, params),
        notes=compilation.notes,
        read_only=compilation.read_only,
        interpreter_params=compilation.interpreter_params,
        takes_semaphores=compilation.takes_semaphores,
    )
    return compilation.sink(ctx, args, kernel)


def _on_location(
    original: Callable[..., Any], ctx: Any, primitive: Any, name_stack: Any, traceback: Any
) -> Any:
    location, compilation = original(ctx, primitive, name_stack, traceback), _compilation.get()
    if compilation is None or not isinstance(ctx, internals.KernelContext):
        return location
    compilation.name_stack, compilation.predicate = name_stack, None
    return compilation.notes.mark(location, primitive, traceback)


def _with_lines(body: Callable[..., Any]) -> Callable[..., Any]:
    """Gives each op that the body builds the line that builds it."""

    @functools.wraps(body)
    def located(*args: Any) -> Any:
        with ir.loc_tracebacks(max_depth=_TRACEBACK_DEPTH):
            return body(*args)

    return located


def _on_rule(original: Callable[..., Any], ctx: Any, *args: Any, **params: Any) -> Any:
    if (compilation := _compilation.get()) is not None:
        frame, _ = compilation.notes.places[-1]
        for position, _, name in _sources.ref_names(compilation.name_stack):
            if position < len(args):
                compilation.notes.name(args[position], name, frame)
        compilation.predicate = args[-1] if params.get("has_user_predicate") else None
        if "mgpu_fn" in params:
            params["mgpu_fn"] = _with_lines(params["mgpu_fn"])
    return original(ctx, *args, **params)


def _check_view(check: Callable[..., None], ctx: Any, transforms: Sequence[Any]) -> None:
    compilation = _compilation.get()
    if compilation is None:
        return
    if ctx is None or internals.primitive_name(ctx.prim) not in _WITHOUT_ACCESS:
        check(transforms, compilation.predicate)


def _on_ref(original: Callable[..., Any], ctx: Any, *args: Any, **options: Any) -> Any:
    _check_view(bounds.check, ctx, args[3])
    return original(ctx, *args, **options)


def _on_copied_ref(original: Callable[..., Any], ctx: Any, *args: Any, **options: Any) -> Any:
    _check_view(bounds.check_clipped, ctx, args[0])
    return original(ctx, *args, **options)


def _on_barrier(original: Callable[..., Any], aval: Any, transforms: Sequence[Any]) -> Any:
    _check_view(bounds.check, None, transforms)
    return original(aval, transforms)


def _with_peer_check(original: Callable[..., Any], parameter: str) -> Callable[..., Any]:
    """Takes a method of the launch's context, and its parameter that may name a device."""
    signature = inspect.signature(original)

    @functools.wraps(original)
    def checked(launch: Any, *args: Any, **named: Any) -> Any:
        given = signature.bind(launch, *args, **named).arguments
        # The method for a ref calls itself for the ref's address.
        is_outer = not given.get("on_host") and given.get("_kernel_arg_idx") is None
        is_peer = isinstance(given[parameter], int | ir.Value)
        if is_outer and is_peer and launch.num_peers and state.current() is not None:
            bounds.check_device(given[parameter], launch.num_peers)
        return original(launch, *args, **named)

    return checked


def _without_labels(original: Callable[..., Any], *stacks: Sequence[str]) -> Any:
    """The profiler would record a range for each label."""
    return original(*([name for name in each if not _sources.is_label(name)] for each in stacks))


def _name_arguments(notes: Notes, body: Callable[..., Any], args: Sequence[Any]) -> None:
    try:
        bound = inspect.signature(body).bind(*args).arguments
    except (TypeError, ValueError):
        return
    for name, value in bound.items():
        for path, leaf in jax.tree.leaves_with_path(value):
            notes.name(leaf, name + jax.tree_util.keystr(path).replace("'", '"'))


def _on_build(original: Callable[..., Any], body: Callable[..., Any], *args: Any) -> Any:
    """`as_gpu_kernel` builds its module at once."""
    if state.current() is None:
        return original(body, *args)
    notes = Notes()
    if code := getattr(inspect.unwrap(body), "__code__", None):
        notes.definition = Frame(code.co_filename, code.co_firstlineno, 1)

    @functools.wraps(body)
    def named(*refs: Any) -> Any:
        _name_arguments(notes, body, refs)
        return _with_lines(body)(*refs)

    module, *rest = original(named, *args)
    notes.attach(module)
    return module, *rest


def install(undo: contextlib.ExitStack) -> None:
    def wrap(place: tuple[Any, str], hook: Callable[..., Any]) -> None:
        set_attribute(undo, *place, functools.partial(hook, getattr(*place)))

    wrap(internals.MODULE_HANDOVER, _on_module)
    wrap(internals.LOCATIONS, _on_location)
    wrap(internals.REF_TRANSFORMS, _on_ref)
    wrap(internals.COPY_TRANSFORMS, _on_copied_ref)
    wrap(internals.BARRIER_TRANSFORMS, _on_barrier)
    wrap(internals.PROFILED_SCOPES, _without_labels)
    for place, peer in ((internals.PEER_ADDRESSES, "peer"), (internals.PEER_MAPS, "gmem_peer_id")):
        set_attribute(undo, *place, _with_peer_check(getattr(*place), peer))
    build = getattr(*internals.MODULE_BUILDER)
    set_attribute(
        undo,
        *internals.MODULE_BUILDER,
        lambda *args, **named: _on_build(functools.partial(build, **named), *args),
    )
    takes_refs = set(internals.ref_primitives())
    for table in internals.mosaic_rules():
        for primitive in takes_refs & table.keys():
            set_item(undo, table, primitive, functools.partial(_on_rule, table[primitive]))


def _list_candidates(jaxpr: Jaxpr) -> Sequence[Arch]:
    names = {equation.primitive.name for equation in internals.all_equations(jaxpr)}
    if any(map(_BLACKWELL.search, names)):
        return ("sm_100a", "sm_103a")
    return ("sm_90a",) if "wgmma" in " ".join(names) else ("sm_90a", "sm_100a")


def compile_kernel(
    rule: Callable[..., Any],
    ctx: Any,
    args: Sequence[Any],
    params: Mapping[str, Any],
    arch: Arch | None,
    sink: Sink,
) -> Any:
    """Runs JAX's `rule` for a Pallas kernel. Without `arch`, on the oldest GPU that takes it."""
    jaxpr = body_of(params)
    written = internals.written_refs(jaxpr)
    read_only = frozenset(
        position
        for position, variable in enumerate(jaxpr.invars[: len(args)])
        if variable not in written and not internals.is_semaphore(variable.aval)
    )
    interpreter_params = internals.interpreter_params(params["interpret"])
    takes_semaphores = any(internals.is_semaphore(v.aval) for v in jaxpr.invars[: len(args)])
    errors: list[Exception] = []
    for candidate in [arch] if arch else _list_candidates(jaxpr):
        gpu_ctx, leave_gpu = internals.on_gpu(ctx)
        compilation = _Compilation(sink, read_only, interpreter_params, takes_semaphores, leave_gpu)
        compilation.notes.launch_origin = origins.of_launch(params["compiler_params"])
        token = _compilation.set(compilation)
        try:
            with device.assuming(candidate), Notes.mark_launch():
                return rule(gpu_ctx, *args, **{**params, "interpret": False})
        except Exception as error:
            if compilation.has_module:
                raise
            errors.append(error)
        finally:
            _compilation.reset(token)
    raise errors[0]


class _TakenError(Exception):
    def __init__(self, kernel: LoweredKernel) -> None:
        self.kernel = kernel


def take_kernel(lower: Callable[[Sink], Any]) -> LoweredKernel:
    """Leaves JAX's rule as soon as it has a module, so that it emits no call."""

    def take(_: Any, __: Sequence[Any], kernel: LoweredKernel) -> None:
        raise _TakenError(kernel)

    try:
        lower(take)
    except _TakenError as taken:
        return taken.kernel
    raise UnsupportedError("a kernel that JAX hands to another compiler")
