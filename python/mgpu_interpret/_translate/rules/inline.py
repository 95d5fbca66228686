"""`inline_mgpu` bodies whose lanes act as one: they synchronise, or load and store scalars.

The body builds MLIR, which is then read by name.
"""

import re
from collections.abc import Sequence
from typing import Any

import jax
from jax.experimental.mosaic import gpu as mosaic
from jax.extend.mlir import ir

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._elements import is_float, is_signed
from mgpu_interpret._jax_internals import Equation
from mgpu_interpret._translate import arithmetic, ptx, tiles
from mgpu_interpret._translate.bounds import Range
from mgpu_interpret._translate.ir import Tile, UnsupportedError
from mgpu_interpret._translate.kernel_translator import KernelTranslator
from mgpu_interpret._translate.lanes import Lanes
from mgpu_interpret._translate.memory import Layout
from mgpu_interpret._translate.refs import Ref
from mgpu_interpret._translate.rules import accesses
from mgpu_interpret._translate.translator import Value

rule = KernelTranslator.rule

# These matter only if an op that synchronises, or a result, needs their value.
_WITHOUT_EFFECT = re.compile(
    r"(arith|math|builtin)\..*|gpu\.\w+_(id|dim|blocks)|vector\.(broadcast|splat)"
    r"|nvvm\.(shfl|elect)\.sync|scf\.yield"
)
_NVVM_AS_PTX = {
    "gpu.barrier": "bar.sync 0",
    "nvvm.barrier0": "bar.sync 0",
    "nvvm.barrier.arrive": "bar.arrive $0, $1",
    "nvvm.bar.warp.sync": "bar.warp.sync $0",
    "nvvm.cluster.arrive": "barrier.cluster.arrive",
    "nvvm.cluster.arrive.relaxed": "barrier.cluster.arrive.relaxed",
    "nvvm.cluster.wait": "barrier.cluster.wait",
    "nvvm.cp.async.bulk.commit.group": "cp.async.bulk.commit_group",
    "nvvm.cp.async.commit.group": "cp.async.commit_group",
    "nvvm.fence.mbarrier.init": "fence.mbarrier_init.release.cluster",
    "nvvm.wgmma.commit.group.sync.aligned": "wgmma.commit_group.sync.aligned",
    "nvvm.wgmma.fence.aligned": "wgmma.fence.sync.aligned",
}


class _LaunchContext:
    def __init__(self, cluster_size: Sequence[int]) -> None:
        self.cluster_size = tuple(cluster_size)

    def __getattr__(self, name: str) -> Any:
        raise UnsupportedError(f"the launch context's '{name}'")


def _as_ptx(op: Any) -> str:
    def keyword(attribute: str) -> str:
        return re.split(r"[< ]", str(op.attributes[attribute]))[-1].strip(">")

    match op.name:
        case "llvm.inline_asm" if not op.results or "void" in str(op.results[0].type):
            return str(op.attributes["asm_string"].value)
        case "nvvm.barrier" if not op.results:
            return ["bar.sync 0", "bar.sync $0", "bar.sync $0, $1"][len(op.operands)]
        case "nvvm.fence.proxy":
            space = f"::{keyword('space')}" if "space" in op.attributes else ""
            return f"fence.proxy.{keyword('kind')}{space}"
        case "nvvm.tcgen05.fence":
            return f"tcgen05.fence::{keyword('kind')}_thread_sync"
        case "nvvm.tcgen05.wait":
            return f"tcgen05.wait::{'ld' if keyword('kind') == 'load' else 'st'}.sync.aligned"
        case "nvvm.wgmma.wait.group.sync.aligned":
            return f"wgmma.wait_group.sync.aligned {op.attributes['group'].value}"
        case "nvvm.cp.async.bulk.wait_group":
            read = ".read" if "read" in op.attributes else ""
            return f"cp.async.bulk.wait_group{read} {op.attributes['group'].value}"
        case "nvvm.cp.async.wait.group":
            return f"cp.async.wait_group {op.attributes['n'].value}"
    if op.name not in _NVVM_AS_PTX:
        raise UnsupportedError(f"the op '{op.name}'")
    return _NVVM_AS_PTX[op.name]


def _element(t: KernelTranslator, lanes: Lanes, is_store: bool, memref: Any, *indices: Any) -> Ref:
    if t.option("inline_mgpu") == "ignore":
        raise UnsupportedError("an access to memory")
    ref = lanes.ref(memref)
    # Every lane makes such accesses, and JAX puts no barrier between two of them.
    earlier = t.inline_stores.get(ref.root)
    if earlier or (is_store and (earlier is not None or t.loops)):
        t.computing_bodies[t.frame] = None
    t.inline_stores[ref.root] = is_store or bool(earlier)
    for dim, index in enumerate(indices):
        ref = ref.narrow(t.b, dim, Range(tiles.to_index(t.b, lanes.uniform(index)), 1))
    return ref.keep([])


def _translate_instruction(
    t: KernelTranslator, lanes: Lanes, instruction: ptx.Instruction, given: Sequence[Any]
) -> None:
    def read(argument: ptx.Argument) -> Tile:
        return lanes.uniform(given[argument.position])

    b, guard = t.b, instruction.guard
    with b.when(arithmetic.compare(b, "eq", read(guard), instruction.runs_if) if guard else None):
        values = [each if isinstance(each, int) else read(each) for each in instruction.operands]
        b.op(instruction.op.format(*(b.index(tiles.to_index(b, value)) for value in values)))


def _translate_block(t: KernelTranslator, lanes: Lanes, block: Any) -> None:
    b = t.b
    for op in (view.operation for view in block.operations):
        if op.name == "scf.if" and not op.results:
            condition = lanes.uniform(op.operands[0])
            cases = [condition, arithmetic.binary(b, "xor", condition, 1)]
            for case, region in zip(cases, op.regions, strict=True):
                for branch in region.blocks:
                    with b.when(case):
                        _translate_block(t, lanes, branch)
        elif op.name == "memref.load":
            lanes.define(op.result, accesses.load(t, _element(t, lanes, False, *op.operands)))
        elif op.name == "memref.store":
            stored, *place = op.operands
            accesses.store(t, _element(t, lanes, True, *place), lanes.uniform(stored))
        elif not _WITHOUT_EFFECT.fullmatch(op.name):
            for instruction in ptx.translate(_as_ptx(op), len(op.operands)):
                _translate_instruction(t, lanes, instruction, op.operands)


def _opaque(type_: Any) -> Any:
    return ir.Operation.create("builtin.unrealized_conversion_cast", [type_]).result


def _pass_ref(lanes: Lanes, ref: Ref, declared: Any) -> Any:
    if ref.root.space not in ("gmem", "smem"):
        raise UnsupportedError("a body that takes a ref outside GMEM and SMEM")
    layout = Layout.of(declared.transforms)
    memref = _opaque(
        ir.MemRefType.get(
            mosaic.tile_shape(ref.shape, layout.tiling) if layout.tiling else ref.shape,
            mosaic.utils.dtype_to_ir_type(ref.dtype),
            memory_space=mosaic.utils.smem() if ref.root.space == "smem" else None,
        )
    )
    # A body indexes physical memory, so only without a layout are its indices the ref's.
    if layout == (ref.root.layout or layout) == Layout():
        lanes.define(memref, ref)
    return memref


def _pass_array(lanes: Lanes, tile: Tile, declared: Any) -> Any:
    scalar = _opaque(mosaic.utils.dtype_to_ir_type(tile.dtype))
    if not tile.shape:
        lanes.define(scalar, tile)
    sign = None if is_float(tile.dtype) else is_signed(tile.dtype)
    layout = declared.to_mgpu() if tile.shape else None
    return mosaic.FragmentedArray.splat(scalar, tile.shape, layout, is_signed=sign)


def _translate(t: KernelTranslator, params: dict[str, Any], leaves: Sequence[Value]) -> list[Tile]:
    types = params["flat_arg_types"]
    args = leaves[: len(types)]
    transforms = params["pytree_ref_transforms"].unflatten(leaves[len(types) :])
    lanes = Lanes(t)
    context = internals.make_ir_context()
    mosaic.dialect.register_dialect(context)
    with context, ir.Location.unknown():
        module = ir.Module.create()
        for part, number in zip(("major", "minor"), internals.gpu_version(), strict=True):
            attribute = ir.IntegerAttr.get(ir.IntegerType.get_signless(32), number)
            module.operation.attributes[f"mosaic_gpu.arch_{part}"] = attribute
        with ir.InsertionPoint(module.body):
            given = [
                _pass_array(lanes, arg, declared)
                if isinstance(arg, Tile)
                else _pass_ref(lanes, t.ref(arg, applied), declared)
                for arg, applied, declared in zip(args, transforms, types, strict=True)
            ]
            launch = _LaunchContext(t.geometry.cluster_xyz)
            returned = params["mgpu_fn"](launch, *params["pytree_args"].unflatten(given))
        _translate_block(t, lanes, module.body)

        arrays = jax.tree.leaves(returned, lambda x: isinstance(x, mosaic.FragmentedArray))
        if len(arrays) != len(params["flat_ret_ty"]):
            raise ValueError("an inline_mgpu body must return what its return_type declares")
        unchanged = dict(zip(map(id, given), args, strict=True))
        results = []
        for array, declared in zip(arrays, params["flat_ret_ty"], strict=True):
            if id(array) in unchanged:
                results.append(unchanged[id(array)])
            elif isinstance(array.layout, mosaic.WGSplatFragLayout):
                scalar = lanes.uniform(array.registers.item())
                scalar = Tile(scalar.name, (), jax.numpy.dtype(declared.dtype))
                results.append(tiles.broadcast(t.b, scalar, tuple(declared.shape)))
            else:
                raise UnsupportedError("a body that computes an array")
        return results


@rule("inline_mgpu")
def _inline(t: KernelTranslator, eqn: Equation, *args: Value) -> list[Tile]:
    handling = t.option("inline_mgpu")
    if handling is None:
        try:
            return _translate(t, eqn.params, args)
        except UnsupportedError:
            t.computing_bodies[t.frame] = None
            raise
    if handling != "ignore":
        raise ValueError(
            f"the kernel uses inline_mgpu, and has InterpretGPUParams(inline_mgpu={handling!r}); "
            "pass 'ignore', or leave out `interpret` to run bodies that only synchronise"
        )
    if eqn.outvars:
        raise ValueError("inline_mgpu='ignore' cannot ignore a body that returns a value")
    # To ignore a fence would raise a false alarm.
    try:
        with t.b.inside() as ops:
            _translate(t, eqn.params, args)
        t.b.block.extend(ops)
    except UnsupportedError as error:
        t.warn(f"this inline_mgpu body is ignored, because of {error}")
    return []
