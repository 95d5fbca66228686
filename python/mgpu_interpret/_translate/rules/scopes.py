"""Scoped allocations, accumulators, and regions that run in each warp."""

from collections.abc import Hashable, Sequence
from typing import Any

from jax.experimental.pallas import mosaic_gpu as plgpu

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._elements import NAMES
from mgpu_interpret._jax_internals import Aval, Equation, Jaxpr
from mgpu_interpret._translate.bounds import Range
from mgpu_interpret._translate.ir import Tile, UnsupportedError, types
from mgpu_interpret._translate.kernel_translator import KernelTranslator
from mgpu_interpret._translate.memory import UINT2
from mgpu_interpret._translate.refs import Ref
from mgpu_interpret._translate.rules import accesses, control_flow, wgmma
from mgpu_interpret._translate.translator import Value

rule = KernelTranslator.rule


def argument_names(jaxpr: Jaxpr) -> list[str]:
    known = jaxpr.debug_info.arg_names or ()
    known = known[len(known) - len(jaxpr.invars) :] if len(known) >= len(jaxpr.invars) else ()
    # Findings put a name in single quotes.
    return [(name or "scratch").replace("'", '"') for name in known or [""] * len(jaxpr.invars)]


def _global_scratch(t: KernelTranslator, name: str, aval: Aval) -> Ref:
    """Gives each block its own part of a buffer that the host allocates."""
    b, blocks, root = t.b, t.geometry.blocks_xyz, t.memory.for_blocks(name, aval)
    own = Range(b.flatten(t.block_ids()[::-1], blocks[::-1]), 1)
    return Ref.whole(root).narrow(b, 0, own).keep(range(1, len(root.shape)))


def allocate(t: KernelTranslator, name: str, aval: Aval, transforms: Sequence[Any] = ()) -> Value:
    if internals.is_accumulator(aval):
        registers = t.memory.registers(name, aval.shape, aval.dtype)
        t.b.op("mgpu.wgmma.fence")
        return registers
    # A union has no element type of its own.
    if internals.union_members(aval) is None:
        if hasattr(aval.dtype, "num_arrivals"):
            return t.memory.barriers(name, aval)
        if internals.is_semaphore(aval):
            return _global_scratch(t, name, aval)
        if aval.dtype not in NAMES and aval.dtype != UINT2:
            raise UnsupportedError(f"an allocation of {aval.dtype}")
    if aval.memory_space == plgpu.TMEM:
        return t.memory.tensor(name, aval)
    if aval.memory_space == plgpu.SMEM:
        return t.memory.shared(name, aval, transforms)
    if t.is_on_gpu:
        raise UnsupportedError(f"a scratch buffer in {aval.memory_space}")
    return _global_scratch(t, name, aval)


def _check_collective(t: KernelTranslator, axes: Sequence[Hashable], avals: Sequence[Any]) -> None:
    thread = t.geometry.thread_name
    if any(axis != thread for axis in axes):
        raise ValueError(
            f"run_scoped can be collective only over the thread axis, {thread!r}, found {axes}"
        )
    if thread is not None and not axes and not all(map(internals.is_accumulator, avals)):
        raise ValueError(
            f"warpgroups share what run_scoped allocates, so it needs collective_axes={thread!r}"
        )


@rule("run_scoped")
def _run_scoped(t: KernelTranslator, eqn: Equation, *captured: Value) -> list[Tile]:
    b, jaxpr = t.b, eqn.params["jaxpr"]
    avals = [variable.aval for variable in jaxpr.invars]
    _check_collective(t, eqn.params["collective_axes"], avals)
    if t.warp_axis is not None:
        raise UnsupportedError("an allocation by a single warp")
    if eqn.params["collective_axes"]:
        b.op("mgpu.barrier.sync")
    with t.memory.scope(), b.inside() as body:
        described = zip(argument_names(jaxpr), avals, eqn.params["ref_transforms"], strict=True)
        refs = [allocate(t, *description) for description in described]
        yielded = t.call_for_tiles(jaxpr, [*captured, *refs])
        b.terminate("mgpu.yield", yielded)
    results = [b.new_tile(tile.shape, tile.dtype) for tile in yielded]
    b.op("mgpu.scope ", f"-> {types(results)} " if results else "", body, results=results)
    return results


@rule("run_state")
def _run_state(t: KernelTranslator, eqn: Equation, *args: Value) -> list[Value]:
    jaxpr, operands, fresh = eqn.params["jaxpr"], list(args), []
    for i, (name, variable) in enumerate(zip(argument_names(jaxpr), jaxpr.invars, strict=True)):
        if internals.is_accumulator(variable.aval) and isinstance(args[i], Tile):
            operands[i] = t.memory.registers(name, args[i].shape, args[i].dtype)
            wgmma.set_registers(t, operands[i], args[i])
            fresh.append(i)
    returned, results = control_flow.call_with_state(t, eqn, operands)
    if any(internals.is_accumulator(variable.aval) for variable in jaxpr.invars):
        t.b.op("mgpu.wgmma.wait 0")
    for i in fresh:
        results[i] = accesses.load(t, t.ref(results[i]))
    # Mosaic GPU puts what the body returns in the place of the first final states.
    arrays = [i for i, result in enumerate(results) if isinstance(result, Tile)]
    for i, value in zip(arrays, [*returned, *(results[i] for i in arrays)], strict=False):
        results[i] = value
    return results


@rule("mpmd_map", "core_map")
def _per_warp(t: KernelTranslator, eqn: Equation, *args: Value) -> None:
    meshes = eqn.params.get("meshes") or [eqn.params["mesh"]]
    jaxprs = eqn.params.get("jaxprs") or [eqn.params["jaxpr"]]
    if len(meshes) > 1 or not isinstance(meshes[0], plgpu.WarpMesh) or eqn.outvars:
        raise UnsupportedError("a map inside a kernel over anything but one WarpMesh")
    if t.warp_axis is not None:
        raise ValueError("a map over a WarpMesh cannot be nested in another")
    t.warp_axis = meshes[0].axis_name
    try:
        with t.b.inside() as body:
            t.call(jaxprs[0], args)
    finally:
        t.warp_axis = None
    t.b.op("mgpu.warps ", body)
