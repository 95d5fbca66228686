"""Recognises a TPU kernel, and translates its launch."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import jax
from jax.experimental.pallas import mosaic_gpu as plgpu
from jax.experimental.pallas import tpu as pltpu

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._jax_internals import Frame
from mgpu_interpret._translate import tiles
from mgpu_interpret._translate.devices import Devices
from mgpu_interpret._translate.geometry import Geometry
from mgpu_interpret._translate.ir import Builder, UnsupportedError
from mgpu_interpret._translate.launch import SKIPPED_FLOATS, Kernel
from mgpu_interpret._translate.memory import Allocation
from mgpu_interpret._translate.rules import accesses
from mgpu_interpret._translate.rules.scopes import argument_names
from mgpu_interpret._translate.tpu import rules
from mgpu_interpret._translate.tpu.barrier_probe import BarrierProbe
from mgpu_interpret._translate.tpu.grid import Grid, run_grid
from mgpu_interpret._translate.tpu.memory import Buffer, mark_owners, space_of
from mgpu_interpret._translate.tpu.translator import TpuTranslator

__all__ = ["TpuKernel", "is_tpu_kernel", "rules"]


def is_tpu_kernel(name: str, params: Mapping[str, Any]) -> bool:
    """Whether nothing marks a `pallas_call` or an `mpmd_map` as another backend's."""
    if name == "mpmd_map" and any(isinstance(mesh, plgpu.Mesh) for mesh in params["meshes"]):
        return False
    if isinstance(params["interpret"], internals.InterpretGPUParams):
        return False
    return isinstance(params["compiler_params"], pltpu.CompilerParams | None)


def _count_available_cores(interpreter_params: Any) -> int:
    if interpreter_params is not None:
        return int(interpreter_params.num_cores_or_threads)
    device = jax.sharding.get_abstract_mesh().abstract_device
    return int(device.num_cores or 1) if device and device.device_kind.startswith("TPU") else 1


@dataclasses.dataclass(frozen=True, kw_only=True)
class TpuKernel(Kernel):
    """The grid of its geometry counts the cores."""

    # None for a kernel over a mesh of cores, which runs once on each.
    grid: Grid | None
    refusal: str = ""
    # Whether this is the copy that `BarrierProbe` describes.
    is_probe: bool = False

    @staticmethod
    def parse(name: str, params: Mapping[str, Any], devices: Devices) -> "TpuKernel":
        """Takes the parameters of a `pallas_call` or an `mpmd_map`."""
        interpret = params["interpret"]
        interpret = interpret if isinstance(interpret, pltpu.InterpretParams) else None
        compiler_params = params["compiler_params"] or pltpu.CompilerParams()
        aliases, grid, refusal = dict(params["input_output_aliases"]), None, ""
        if name == "pallas_call":
            jaxpr, meshes = params["jaxpr"], list(filter(None, [params.get("mesh")]))
            grid = Grid.of(params["grid_mapping"], compiler_params)
            cores, axes = grid.count_cores(_count_available_cores(interpret)), ()
            if "subcore_parallel" in grid.semantics:
                refusal = "a grid over the subcores of a SparseCore"
            aliases = {i + grid.mapping.num_dynamic_grid_bounds: o for i, o in aliases.items()}
        else:
            jaxpr, meshes = params["jaxprs"][0], params["meshes"]
            cores, axes = 1, ()
        if len(meshes) > 1 or not all(isinstance(mesh, pltpu.TensorCoreMesh) for mesh in meshes):
            refusal = f"a mesh of the kind {' and '.join(type(mesh).__name__ for mesh in meshes)}"
        elif meshes:
            cores, axes = int(meshes[0].num_cores), tuple(meshes[0].shape)
        return TpuKernel(
            jaxpr,
            Geometry((cores,), axes, (), (), 1, None, devices),
            aliases,
            compiler_params,
            interpret,
            grid=grid,
            refusal=refusal,
        )

    def takes_semaphores(self, inputs: int) -> bool:
        return False

    def may_write(self, operand: int) -> bool:
        return True

    def emit(self, b: Builder, frame: Frame | None, buffers: Sequence[Allocation]) -> None:
        if self.refusal:
            raise UnsupportedError(self.refusal)
        for buffer in buffers:
            mark_owners(b, buffer)
        with b.at(*filter(None, [frame])):
            t = TpuTranslator(b, frame, self.geometry, self.interpreter_params)
            if self.is_probe:
                t.probe = BarrierProbe(b, t.buffers, self.geometry.devices, t.cores, t.own_core)
            with b.inside() as body:
                if t.option("skip_floating_point_ops"):
                    t.warn(SKIPPED_FLOATS)
                if t.option("grid_point_recorder") is not None:
                    t.warn("grid_point_recorder is not modelled, so it is never called")
                if self.grid is None:
                    self._run_on_each_core(t, buffers)
                else:
                    run_grid(t, self.grid, self.jaxpr, buffers)
                if t.probe:
                    t.probe.finish()
            b.op(f"mgpu.launch grid({b.index(t.cores)}){self._describe_devices()} ", body)
            t.buffers.check_semaphores()

    def _describe_devices(self) -> str:
        devices = self.geometry.devices
        if not devices.are_joint:
            return ""
        # Mosaic puts a barrier of all devices before a kernel that has none of its own.
        is_staggered = self.compiler_params.skip_device_barrier or self.uses(
            "get_barrier_semaphore"
        )
        return f" devices {list(devices.shape or [1])}{' staggered' if is_staggered else ''}"

    def _run_on_each_core(self, t: TpuTranslator, buffers: Sequence[Allocation]) -> None:
        t.program_ids = [tiles.from_index(t.b, t.own_core())]
        t.grid_sizes = [tiles.from_index(t.b, t.cores)]
        args: list[Any] = []
        names = argument_names(self.jaxpr)
        for i, (name, variable) in enumerate(zip(names, self.jaxpr.invars, strict=True)):
            if i >= len(buffers):
                args.append(t.buffers.for_aval(name, variable.aval))
            elif isinstance(variable.aval, internals.AbstractRef):
                args.append(Buffer(buffers[i], space_of(variable.aval.memory_space, "HBM")))
            else:
                # A scalar that the body closes over comes as a value.
                args.append(accesses.load(t, t.ref(Buffer(buffers[i], "SMEM"))))
        t.call(self.jaxpr, args)
