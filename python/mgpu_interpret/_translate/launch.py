"""Translates one kernel, with what Mosaic GPU runs before and after its body."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from jax.experimental.pallas import mosaic_gpu as plgpu

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._jax_internals import Frame, Jaxpr
from mgpu_interpret._translate import arithmetic
from mgpu_interpret._translate.devices import Devices
from mgpu_interpret._translate.geometry import Geometry
from mgpu_interpret._translate.ir import Block, Builder
from mgpu_interpret._translate.kernel_translator import KernelTranslator
from mgpu_interpret._translate.memory import Allocation, Layout
from mgpu_interpret._translate.rules import accesses, scopes

_MIN_TMEM_COLUMNS = 32
SKIPPED_FLOATS = "skip_floating_point_ops is set, so what depends on a float is not checked"
# Where JAX emits the code around the body. A severity can be set for this place.
MOSAIC_LAUNCH = Frame(f"{internals.JAX_FOLDER}experimental/mosaic/gpu/core.py", 1, 1)


@dataclasses.dataclass(frozen=True)
class Kernel:
    """The body takes a ref for each input and output, and then scratch."""

    jaxpr: Jaxpr
    geometry: Geometry
    # The output that each aliased input becomes.
    aliases: Mapping[int, int]
    compiler_params: Any
    interpreter_params: Any
    # Whether the kernels before and after it are in the same program.
    sees_other_kernels: bool = False
    # What its level leaves unchecked, as the message of an `mgpu.unsupported`.
    remark: str = ""

    @staticmethod
    def of(params: Mapping[str, Any], devices: Devices, remark: str = "") -> "Kernel":
        """Takes the parameters of an `mpmd_map` over one `plgpu.Mesh`."""
        [mesh], [jaxpr] = params["meshes"], params["jaxprs"]
        geometry = Geometry(
            tuple(map(int, mesh.grid)),
            mesh.grid_names,
            tuple(map(int, mesh.cluster)),
            mesh.cluster_names,
            mesh.num_threads or 1,
            mesh.thread_name,
            devices,
        )
        return Kernel(
            jaxpr,
            geometry,
            dict(params["input_output_aliases"]),
            params["compiler_params"] or plgpu.CompilerParams(),
            internals.interpreter_params(params["interpret"]),
            remark=remark,
        )

    def takes_semaphores(self, inputs: int) -> bool:
        return any(internals.is_semaphore(v.aval) for v in self.jaxpr.invars[:inputs])

    def may_write(self, operand: int) -> bool:
        return self.jaxpr.invars[operand] in internals.written_refs(self.jaxpr)

    def emit(self, b: Builder, frame: Frame | None, buffers: Sequence[Allocation]) -> None:
        """`buffers` has one entry for each input and output. `frame` is the line that launches."""
        _emit_launch(b, self, frame, buffers)

    def uses(self, primitive: str) -> bool:
        return any(
            internals.primitive_name(equation.primitive) == primitive
            for equation in internals.all_equations(self.jaxpr)
        )


def _sync_cluster(b: Builder) -> None:
    b.op("mgpu.cluster.arrive relaxed")
    b.op("mgpu.cluster.wait")


def _with_tensor_memory(t: KernelTranslator, body: Block) -> None:
    """One allocation holds all of a kernel's TMEM, from its start to its end."""
    b, memory = t.b, t.memory
    count = b.index(max(_MIN_TMEM_COLUMNS, 1 << (memory.tmem_columns - 1).bit_length()))
    paired = " paired" if memory.tmem_is_paired else ""
    slot = b.value(f'mgpu.smem.alloc "the TMEM address" at {memory.smem_bytes} : !mgpu.smem<i32>')
    is_first = arithmetic.is_zero(b, b.value("mgpu.warpgroup_id"))
    with b.when(is_first):
        b.op(f"mgpu.tmem.alloc {slot} columns {count}{paired} : !mgpu.smem<i32>")
        b.op(f"mgpu.tmem.relinquish{paired}")
    b.op("mgpu.barrier.sync")
    b.op(f"mgpu.load {slot} : !mgpu.smem<i32> -> i32", results=[memory.tmem_address])
    b.block.extend(body)
    b.op("mgpu.barrier.sync")
    if paired:
        _sync_cluster(b)
    with b.when(is_first):
        b.op(f"mgpu.tmem.dealloc {memory.tmem_address} columns {count}{paired}")


def translate_body(
    b: Builder,
    kernel: Kernel,
    frame: Frame | None,
    buffers: Sequence[Allocation],
    layouts: dict[int, Layout],
) -> tuple[KernelTranslator, Block]:
    t = KernelTranslator(b, frame, kernel.geometry, kernel.interpreter_params, layouts)
    t.approximates = kernel.compiler_params.approx_math and t.is_on_gpu
    t.changes_registers = kernel.uses("set_max_registers")
    t.sees_other_kernels = kernel.sees_other_kernels
    avals = [variable.aval for variable in kernel.jaxpr.invars]
    with b.inside() as body:
        if kernel.compiler_params.unsafe_no_auto_barriers:
            t.warn("unsafe_no_auto_barriers is set, but races inside a warpgroup are not checked")
        if t.option("skip_floating_point_ops"):
            t.warn(SKIPPED_FLOATS)
        if kernel.compiler_params.profile_space:
            t.warn("the profiler is not modelled, so no trace is written")
        # A scalar that the body closes over comes as a value.
        args = [
            buffer if isinstance(aval, internals.AbstractRef) else accesses.load(t, t.ref(buffer))
            for buffer, aval in zip(buffers, avals, strict=False)
        ]
        scratch = list(zip(scopes.argument_names(kernel.jaxpr), avals, strict=True))[len(args) :]
        t.call(kernel.jaxpr, [*args, *(scopes.allocate(t, name, aval) for name, aval in scratch)])
        # This comes last, so that a body which stops the run is reported only once.
        for place in t.computing_bodies:
            with b.at(*filter(None, [place])):
                t.warn("this inline_mgpu body computes in lanes, which only a lowered run checks")
    return t, body


def _emit_launch(
    b: Builder, kernel: Kernel, frame: Frame | None, buffers: Sequence[Allocation]
) -> None:
    geometry, start = kernel.geometry, len(b.block)
    with b.at(*filter(None, [frame, MOSAIC_LAUNCH])):
        t, body = translate_body(b, kernel, frame, buffers, {})
        infers = kernel.compiler_params.lowering_semantics == plgpu.LoweringSemantics.Warpgroup
        # Under these semantics Mosaic GPU picks the layouts that the user left out.
        if infers and (layouts := t.memory.infer_layouts()):
            del b.block[start:]
            t, body = translate_body(b, kernel, frame, buffers, layouts)
        if kernel.remark:
            t.warn(kernel.remark)
        # It would not compile, whether or not a run gets there.
        for place, name in t.uncompilable.items():
            with b.at(*filter(None, [place])):
                text = f"Mosaic GPU cannot compile the primitive '{name}'"
                b.report("CAP5", f"{text}; it runs only under interpret=InterpretGPUParams(...)")
        with b.inside() as region:
            if geometry.cluster_xyz != (1, 1, 1):
                _sync_cluster(b)
            if t.memory.tmem_columns:
                _with_tensor_memory(t, body)
            else:
                region.extend(body)
        grid = ", ".join(map(b.index, geometry.blocks_xyz))
        shape = f"cluster {list(geometry.cluster_xyz)} warpgroups({geometry.warpgroups})"
        if geometry.devices.are_joint:
            shape += f" devices {list(geometry.devices.shape or [1])}"
            if getattr(kernel.compiler_params, "skip_device_barrier", False):
                shape += " staggered"
        if kernel.uses("griddepcontrol_wait"):
            shape += " dependent"
        b.op(f"mgpu.launch grid({grid}) {shape} ", region)
