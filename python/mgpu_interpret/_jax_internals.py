"""Every use of JAX's private API, with the differences between its releases."""

import contextlib
import dataclasses
import functools
import importlib.util
import math
import os
import sys
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jaxlib
from jax._src import (
    array,
    buffer_callback,
    core,
    debugging,
    lib,
    pjit,
    source_info_util,
    xla_bridge,
)
from jax._src.interpreters import mlir, pxla
from jax._src.lib import xla_client
from jax._src.pallas import core as pallas_core
from jax._src.pallas import mpmd, pallas_call
from jax._src.pallas import primitives as pallas_primitives
from jax._src.pallas import utils as pallas_utils
from jax._src.pallas.mosaic import primitives as tpu_primitives
from jax._src.pallas.mosaic import random as tpu_random
from jax._src.pallas.mosaic import tpu_info
from jax._src.pallas.mosaic.interpret import interpret_pallas_call as tpu_interpreter
from jax._src.pallas.mosaic.interpret import params as tpu_interpret_params
from jax._src.pallas.mosaic_gpu import core as gpu_core
from jax._src.pallas.mosaic_gpu import lowering as gpu_lowering
from jax._src.pallas.mosaic_gpu import pallas_call_registration as gpu_registration
from jax._src.pallas.mosaic_gpu import primitives as gpu_primitives
from jax._src.pallas.mosaic_gpu.interpret import gpu_callbacks
from jax._src.pallas.mosaic_gpu.interpret import params as interpret_params
from jax._src.state import discharge
from jax._src.state import primitives as state_primitives
from jax._src.state import types as state_types
from jax.experimental.mosaic.gpu import core as mosaic_core
from jax.experimental.mosaic.gpu import dialect_lowering, launch_context, layout_inference, tcgen05
from jax.extend.mlir import ir, passmanager

type Aval = Any
type Equation = Any
type Jaxpr = Any

JAX_FOLDER = os.path.dirname(jax.__file__) + os.sep
JAXLIB_FOLDER = os.path.dirname(jaxlib.__file__) + os.sep

AbstractRef: Any = state_types.AbstractRef
Array: Any = array.ArrayImpl
Client: Any = xla_client.Client
InterpretGPUParams: Any = interpret_params.InterpretGPUParams
KernelContext: Any = gpu_lowering.ModuleContext
LoggingMode: Any = interpret_params.LoggingMode
MulticastRef: Any = gpu_core.MulticastRef
TpuLoggingMode: Any = tpu_interpret_params.LoggingMode
TransformedRef: Any = state_types.TransformedRef

KERNEL_PRIMITIVES: tuple[Any, ...] = (mpmd.mpmd_map_p, pallas_call.pallas_call_p)
# What `as_gpu_kernel` binds.
MODULE_PRIMITIVE: Any = mosaic_core.mosaic_gpu_p
# The owner and name of the function that builds its module.
MODULE_BUILDER: tuple[Any, str] = (mosaic_core, "_kernel_to_module")
# The same for the one to which Pallas gives a finished module.
MODULE_HANDOVER: tuple[Any, str] = (mosaic_core, "_mosaic_gpu_lowering_rule")
# The same for the one that makes the location of an equation's ops.
LOCATIONS: tuple[Any, str] = (mlir, "source_info_to_location")
# The same for the one that says which named scopes begin and end between two equations.
PROFILED_SCOPES: tuple[Any, str] = (gpu_lowering, "_compute_name_stack_updates")
# The same for those that apply a ref's slices: of the GMEM side of a copy, a barrier, or any other.
COPY_TRANSFORMS: tuple[Any, str] = (gpu_primitives, "_extract_gmem_copy_params")
BARRIER_TRANSFORMS: tuple[Any, str] = (gpu_primitives, "_get_barrier_base_index")
REF_TRANSFORMS: tuple[Any, str] = (gpu_lowering, "_handle_transforms")
# The same for those that take the id of another device: for an address, and for a tensor map.
PEER_ADDRESSES: tuple[Any, str] = (launch_context.LaunchContext, "to_remote")
PEER_MAPS: tuple[Any, str] = (launch_context.LaunchContext, "_get_tma_desc")
# The owner and name of a context manager that JAX enters to trace any kernel.
KERNEL_TRACING: tuple[Any, str] = (pallas_core, "tracing_grid_env")
# The module that asks which TPU there is. It has moved since JAX 0.11.
TPU_QUERIES: Any = sys.modules[tpu_info.get_device_kind.__module__]
# The owner and name of the function that lists the GPUs which JAX knows. JAX 0.11 has none.
GPU_TABLE: tuple[Any, str] | None = None
if importlib.util.find_spec("jax._src.gpu_info"):
    GPU_TABLE = (importlib.import_module("jax._src.gpu_info"), "_specs_by_device_kind")
# To import it would install signal handlers.
TEST_UTILITIES = "jax._src.test_util"
# The modules of JAX that ask about the device for a kernel or a test.
_DEVICE_QUERIES = (
    TEST_UTILITIES,
    "jax._src.environment_info",
    "jax._src.gpu_info",
    "jax._src.pallas.mosaic_gpu",
    "jax.experimental.mosaic",
    "jax.experimental.pallas",
)
_GPU_INTERPRETER = "jax._src.pallas.mosaic_gpu.interpret"
CALLBACK_PRIMITIVE: Any = buffer_callback.buffer_callback_p
# The memory spaces of a block that names no backend's.
PLAIN_SPACES: tuple[Any, ...] = (None, pallas_core.MemorySpace.ANY, pallas_core.MemorySpace.DEFAULT)
# The module that defines unions of refs. It moves after JAX 0.12.1.
_unions: Any = gpu_core if hasattr(gpu_core, "AbstractRefUnion") else pallas_core
# Primitives that Mosaic computes from simpler ones.
EXPANSIONS: dict[str, Callable[..., Any]] = {
    "erf_inv": pallas_utils.erf_inv_lowering_helper,
    "nextafter": pallas_utils.nextafter_lowering_helper,
}
# The table and key of the rule that turns the refs which a kernel takes into values.
KERNEL_DISCHARGE: tuple[dict[Any, Any], Any] = (discharge._discharge_rules, mpmd.mpmd_map_p)
# Keeps an equation without results in its jaxpr.
MEMORY_EFFECT: Any = gpu_core._memory_effect

as_index: Callable[[Any], Any] = gpu_lowering._as_index
gpu_logistic: Callable[..., Any] = gpu_lowering._logistic
backends: Any = xla_bridge
cuda_library: Any = lib
debug_checks_enabled: Callable[[], bool] = pallas_core.debug_checks_enabled
eval_jaxpr: Callable[..., Any] = core.eval_jaxpr
extend_name_stack: Callable[[str], Any] = source_info_util.extend_name_stack
lower_fun: Callable[..., Any] = mlir.lower_fun
make_ir_context: Callable[[], Any] = mlir.make_ir_context
mpmd_map: Callable[..., Any] = mpmd._mpmd_map
# The owner and name of the method that takes the tokens of a computation with callbacks.
TOKEN_HANDLER: tuple[Any, str] = (pxla.ExecuteReplicated, "_handle_token_bufs")
# The same for the method that runs such a computation.
EXECUTION: tuple[Any, str] = (pxla.ExecuteReplicated, "__call__")
# The function whose result lets later calls of a jitted function bypass that method.
FAST_DISPATCH: tuple[Any, str] = (pjit, "_get_fastpath_data")


@contextlib.contextmanager
def own_tracebacks() -> Iterator[None]:
    """Makes new equations record where they are, even if JAX has set another place for them."""
    holder = source_info_util._source_info_context
    outer = holder.context
    holder.context = source_info_util.SourceInfo(None, outer.name_stack)
    try:
        yield
    finally:
        holder.context = outer


def count_calling_devices(executable: Any) -> int:
    """Returns on how many devices a compiled computation calls Python."""
    call: Any = getattr(executable, "unsafe_call", None)
    return len(call._local_devices) if getattr(call, "has_host_callbacks", False) else 0


def cpu_lowerings() -> dict[Any, Any]:
    table: dict[Any, Any] = mlir._platform_specific_lowerings["cpu"]
    return table


def default_lowering(primitive: Any) -> Any:
    """Returns a record whose `rule` is JAX's own."""
    return mlir._lowerings[primitive]


def module_lowering(rule: Callable[..., Any]) -> Any:
    """Returns a record like that for `MODULE_PRIMITIVE`, with another rule."""
    entry = mlir._platform_specific_lowerings["cuda"][MODULE_PRIMITIVE]
    return dataclasses.replace(entry, rule=rule)


def on_gpu(ctx: Any) -> tuple[Any, Callable[[], None]]:
    """Returns a context in which rules lower for CUDA, and a function that ends that."""
    platforms, own = ctx.module_context.platforms, ctx.module_context.replace(platforms=("cuda",))
    gpu_ctx = ctx.replace(module_context=own, platforms=None)
    return gpu_ctx, lambda: setattr(own, "platforms", ctx.platforms or platforms)


def compiles_pallas_call() -> bool:
    """JAX 0.12 has dropped that for Mosaic GPU."""
    return hasattr(gpu_registration, "pallas_call_lowering")


def has_communication(module: Any) -> bool:
    with module.context:
        return bool(mosaic_core._has_communication(module))


@contextlib.contextmanager
def simplified(module: Any) -> Iterator[Any]:
    """Yields a copy after the first steps of jaxlib's compiler, which drop lowering's leftovers."""
    with module.context:
        copy = module.operation.clone(ip=False)
        passmanager.PassManager.parse("builtin.module(canonicalize,cse)").run(copy.operation)
        yield copy


def parse_mosaic(source: bytes) -> Any:
    """Takes the text or the bytecode of a Mosaic GPU module, which may be serialised."""
    with make_ir_context() as context:
        mosaic_core.dialect.register_dialect(context)
        # The serialised form has the ops of a dialect that does not exist.
        allowed = context.allow_unregistered_dialects
        context.allow_unregistered_dialects = b"stable_mosaic_gpu" in source
        try:
            module = ir.Module.parse(source)
            if "stable_mosaic_gpu.version" in module.operation.attributes:
                return mosaic_core._run_serde_pass(module, serialize=False)
            return module
        finally:
            context.allow_unregistered_dialects = allowed


def infer_layouts(module: Any) -> None:
    with module.context, module.operation.location, ir.InsertionPoint(module.body):
        # Under the module's own name, JAX would write over the files of its dump.
        module.operation.attributes["mosaic_gpu.dump_basename"] = ir.StringAttr.get("run_mosaic")
        arch = mosaic_core.utils.get_arch()
        takes_pair = hasattr(mosaic_core, "_infer_arch")
        layout_inference.infer_layout(module, arch=(arch.major, arch.minor) if takes_pair else arch)


def lower_dialect(module: Any, launch: Any, cluster: tuple[int, ...], auto_barriers: bool) -> None:
    """Takes a module with layouts. Without a mesh, JAX reaches other devices through NVSHMEM."""
    with module.context, module.operation.location:
        scratch = launch_context.Scratch(launch.opview)
        buffers = launch.parent.regions[0].blocks[0].arguments[1]
        context = launch_context.LaunchContext(module, scratch, cluster, buffers)
        dialect_lowering.lower_mgpu_dialect(module, context, auto_barriers=auto_barriers)
        scratch.finalize_size()
        module.operation.verify()


def interpreter_params(interpret: Any) -> Any:
    """Takes a kernel's `interpret`. With True, nobody has asked for races to be overlooked."""
    return InterpretGPUParams(detect_races=True) if interpret is True else interpret or None


def needs_real_device(module: str) -> bool:
    """Whether that module is part of JAX's machinery, and does not just ask on a user's behalf."""
    return module.startswith(("jax.", "jaxlib.")) and not module.startswith(_DEVICE_QUERIES)


def is_of_interpreter(value: Any) -> bool:
    """Whether a module, a class or a function belongs to JAX's interpreter of GPU kernels."""
    if isinstance(value, types.ModuleType):
        return value.__name__.startswith(_GPU_INTERPRETER)
    is_defined = isinstance(value, type | types.FunctionType)
    return is_defined and str(value.__module__).startswith(_GPU_INTERPRETER)


def set_races_found(is_tpu: bool, found: bool | None) -> None:
    """Leaves the answer where JAX's interpreter would. With None there is no answer."""
    races: Any = None if found is None else types.SimpleNamespace(races_found=found)
    if is_tpu:
        tpu_interpreter.races = races
    else:
        gpu_callbacks._races = races


def is_portable(compiler_params: Any) -> bool:
    """Whether a kernel names no backend, or Triton."""
    return compiler_params is None or ".triton." in type(compiler_params).__module__


def without_operands(ctx: Any) -> Any:
    """Returns a context for an op that takes and gives nothing."""
    return ctx.replace(avals_in=[], avals_out=[], tokens_in=mlir.TokenSet(), tokens_out=None)


@functools.cache
def alias_callback_target(name: str) -> None:
    """Makes a custom call of that name run a `buffer_callback` on the CPU."""
    handler = xla_client.custom_call_targets("cpu")["xla_buffer_python_cpu_callback"]
    jax.ffi.register_ffi_target(name, handler, platform="cpu")


def gpu_version() -> tuple[int, ...]:
    return tuple((getattr(mosaic_core, "_infer_arch", None) or mosaic_core.utils._infer_arch)())


def written_refs(jaxpr: Jaxpr) -> list[Any]:
    writes = state_types.WriteEffect | state_types.AccumEffect
    return [effect.input for effect in jaxpr.effects if isinstance(effect, writes)]


def primitive_name(primitive: Any) -> str:
    return str(primitive.name).removesuffix("_p")


def mosaic_rules() -> list[dict[Any, Any]]:
    """Returns Mosaic GPU's rules by primitive, in a table for each kind of semantics."""
    return list(gpu_lowering.mosaic_lowering_rules.values())


@functools.cache
def mosaic_primitives() -> frozenset[str]:
    """Returns the names of the primitives that Mosaic GPU can compile."""
    return frozenset(primitive_name(primitive) for table in mosaic_rules() for primitive in table)


def ref_primitives() -> list[Any]:
    """Returns the primitives that can take a ref and have no body."""
    found = [value for value in vars(gpu_primitives).values() if isinstance(value, core.Primitive)]
    plain = [state_primitives.get_p, state_primitives.swap_p]
    plain += [state_primitives.addupdate_p, tpu_primitives.dma_start_p, tpu_primitives.dma_wait_p]
    semaphores = [
        getattr(pallas_primitives, f"semaphore_{op}_p") for op in ("signal", "wait", "read")
    ]
    return list({*found, *plain, pallas_primitives.load_p, pallas_primitives.swap_p, *semaphores})


def all_equations(jaxpr: Jaxpr) -> Iterator[Any]:
    for equation in jaxpr.eqns:
        yield equation
        for inner in core.jaxprs_in_params(equation.params):
            yield from all_equations(inner)


def scan_counts(params: dict[str, Any]) -> tuple[int, int]:
    """Returns how many operands of a scan are constants, and how many are carried."""
    constants, carried, _ = params["ft_in"].unpack()
    return len(constants), len(carried)


def discharge_refs(jaxpr: Jaxpr, which: Sequence[bool]) -> Any:
    """Turns some ref arguments into values, whose final states become extra results."""
    return discharge.discharge_state(jaxpr, should_discharge=list(which))


def print_arguments(
    params: dict[str, Any], operands: Sequence[Any]
) -> tuple[list[Any], dict[str, Any]]:
    args, named = debugging.merge_callback_args(params["in_tree"], operands, params["static_args"])
    return list(args), dict(named)


def failed_checks(params: dict[str, Any], operands: Sequence[Any]) -> Iterator[tuple[Any, str]]:
    """Yields the condition under which each check of a `check` fails, and its message."""
    error = params["err_tree"].unflatten(operands)
    for (effect, failed), tree in zip(error._pred.items(), error._metadata.values(), strict=True):
        yield failed, tree.unflatten(error._payload[effect]).fmt_string


def tpu_tiling(shape: tuple[int, ...], dtype: Any) -> tuple[int, ...]:
    """Returns the shape of the tiles that the simulated TPU lays a buffer out in."""
    if not shape or dtype.itemsize > 4:
        return (1,) * len(shape)
    return tuple(tpu_info.infer_tiling(core.ShapedArray(shape, dtype)))


def split_choice(ref: Any) -> tuple[Any, list[Any]] | None:
    """Returns the index and the refs of a `pl.select_ref`, each with the transforms that follow."""
    if not isinstance(ref, TransformedRef):
        return None
    if ref.multiref:
        return ref.transforms[0].idx, list(ref.ref)
    # JAX 0.11 wraps the choice in them.
    if (inner := split_choice(ref.ref)) is None:
        return None
    return inner[0], [TransformedRef(option, ref.transforms) for option in inner[1]]


def is_stateful_key(aval: Aval) -> bool:
    """Whether a key only stands for a TPU's own generator, as in `pltpu.stateful_uniform`."""
    return bool(aval.dtype._impl == tpu_random.tpu_internal_stateful_impl)


def is_semaphore(aval: Aval) -> bool:
    return bool(jax.dtypes.issubdtype(aval.dtype, pallas_core.semaphore_dtype))


def keep_semaphores(rule: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a kernel's discharge rule count the semaphores that it is given as written.

    On a GPU, JAX lets the kernel change them behind XLA's back.
    """

    def discharging(*args: Any, jaxprs: Sequence[Jaxpr], **params: Any) -> Any:
        def mark(jaxpr: Jaxpr) -> Jaxpr:
            refs = [v for v in jaxpr.invars if isinstance(v.aval, AbstractRef)]
            writes = {state_types.WriteEffect(v) for v in refs if is_semaphore(v.aval)}
            return jaxpr.replace(effects=jaxpr.effects | writes) if writes else jaxpr

        return rule(*args, jaxprs=tuple(map(mark, jaxprs)), **params)

    return discharging


def with_counters(ctx: Any) -> Any:
    """Makes the semaphores that an equation takes or returns the integers that they are."""

    def convert(avals: Sequence[Aval]) -> list[Aval]:
        return [core.physical_aval(aval) if is_semaphore(aval) else aval for aval in avals]

    return ctx.replace(avals_in=convert(ctx.avals_in), avals_out=convert(ctx.avals_out))


def manual_axes(ctx: Any) -> dict[Any, int]:
    """Returns the axes of the `shard_map` around the equation that is being lowered."""
    context = ctx.module_context.axis_context
    manual = getattr(context, "manual_axes", ())
    return (
        {name: size for name, size in context.mesh.shape.items() if name in manual}
        if manual
        else {}
    )


def has_plain_mesh(ctx: Any) -> bool:
    """Whether any mesh around the equation is all manual, with its devices in their own order."""
    mesh = getattr(ctx.module_context.axis_context, "mesh", None)
    if mesh is None:
        return True
    ids = list(mesh.device_ids.flat) if isinstance(mesh, jax.sharding.Mesh) else range(mesh.size)
    return math.prod(manual_axes(ctx).values()) == mesh.size and list(ids) == list(range(mesh.size))


def is_accumulator(aval: Aval) -> bool:
    return isinstance(aval, gpu_core.WGMMAAbstractAccumulatorRef)


def union_members(aval: Aval) -> list[tuple[Any, Any]] | None:
    """Returns the transform that picks each member of a union, and the member's type."""
    if not isinstance(aval, _unions.AbstractRefUnion):
        return None

    def leaves(tree: Any) -> list[Any]:
        return list(jax.tree.leaves(tree, is_leaf=lambda leaf: isinstance(leaf, TransformedRef)))

    picks = [member.transforms[0] for member in leaves(_unions.flatten_ref_union(aval))]
    types = [m.ref if isinstance(m, TransformedRef) else m for m in leaves(aval.refs)]
    return list(zip(picks, types, strict=True))


def name_tmem_layout(layout: Any, rows: int, columns: int) -> str:
    """Returns "scales", "split_scales", "metadata", "split", "half_lanes" or "rows"."""
    if layout == tcgen05.scales_layout():
        return "scales"
    if layout == tcgen05.b_scales_m64_collective_layout():
        return "split_scales"
    if layout == tcgen05.sparse_meta_layout():
        return "metadata"
    if rows != 64:
        return "rows"
    is_split = layout == tcgen05.tmem_m64_collective_layout(columns, layout.vector_length)
    return "split" if is_split else "half_lanes"


@dataclasses.dataclass(frozen=True)
class Frame:
    file: str
    line: int
    column: int


def frames_of(traceback: Any) -> Iterator[Frame]:
    """Yields the calls that led to an equation, from the innermost."""
    if traceback is None:
        return
    for code, offset in zip(*traceback.raw_frames(), strict=True):
        line, column, _, _ = type(traceback).code_addr2location(code, offset)
        yield Frame(code.co_filename, line, column + 1)


def is_inside(traceback: Any, function: str) -> bool:
    """Whether a call of JAX's function of that name led to an equation."""
    codes, _ = traceback.raw_frames()
    return any(c.co_name == function and c.co_filename.startswith(JAX_FOLDER) for c in codes)


def definitions(jaxpr: Jaxpr) -> Iterator[Frame]:
    """Yields where each function in a jaxpr is defined, from the outermost."""
    inner = (j for equation in all_equations(jaxpr) for j in core.jaxprs_in_params(equation.params))
    for info in (each.debug_info for each in (jaxpr, *inner)):
        if info.func_filename and info.func_lineno:
            yield Frame(info.func_filename, info.func_lineno, 1)
