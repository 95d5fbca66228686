"""Asynchronous copies, with the instruction that Mosaic GPU picks for each."""

import dataclasses
import math
from collections.abc import Sequence

from jax.experimental.pallas import mosaic_gpu as plgpu

from mgpu_interpret._elements import is_signed
from mgpu_interpret._jax_internals import Equation
from mgpu_interpret._translate import arithmetic, tiles
from mgpu_interpret._translate.bounds import Range
from mgpu_interpret._translate.ir import Index, Tile, UnsupportedError
from mgpu_interpret._translate.kernel_translator import KernelTranslator
from mgpu_interpret._translate.memory import Layout
from mgpu_interpret._translate.refs import Ref, View
from mgpu_interpret._translate.rules.barriers import arrive, in_block, name_barrier
from mgpu_interpret._translate.translator import Value

rule = KernelTranslator.rule

_MAX_TENSOR_MAP_RANK = 5


def _layout(smem: Ref) -> Layout:
    return smem.root.layout or Layout()


def _is_one_run(gmem: Ref, smem: Ref) -> bool:
    """Whether a plain bulk copy will do."""
    tiling = _layout(smem).tiling
    if _layout(smem).swizzle or (
        tiling and tiling[1:] != smem.shape[::-1][: len(tiling) - 1][::-1]
    ):
        return False
    if gmem.rows or gmem.im2col or any(list(r.visible) != sorted(r.visible) for r in (gmem, smem)):
        return False
    outermost = next((dim for dim, part in enumerate(gmem.box) if part.size > 1), len(gmem.box))
    return all(part.step == 1 for part in gmem.box) and all(
        gmem.box[dim].size == gmem.base_shape[dim] for dim in range(outermost + 1, len(gmem.box))
    )


def _sides(t: KernelTranslator, gmem: Ref, smem: Ref) -> tuple[View, View]:
    """Returns the operands of a copy. A tensor map has few dimensions, so it drops those it can."""
    b = t.b
    gmem = gmem.check_copied(b)
    if not smem.shape:
        gmem, smem = gmem.reshape(b, (1,)), smem.reshape(b, (1,))
    if len(gmem.box) + len(_layout(smem).tiling) > _MAX_TENSOR_MAP_RANK:
        kept = [dim for dim, size in enumerate(gmem.shape) if size > 1]
        gmem, smem = gmem.keep(kept).rebase(b), smem.keep(kept)
    return gmem.operand(b), smem.view(b)


def _chosen_rows(t: KernelTranslator, gmem: Ref) -> View:
    """Returns "%matrix[%rows, %column]"."""
    if gmem.rows is None or len(gmem.box) != 2 or gmem.visible != (0, 1):
        raise UnsupportedError("a gather or a scatter on anything but a matrix")
    if any(part.step != 1 for part in gmem.box):
        raise UnsupportedError("a gather or a scatter on a strided slice")
    b = t.b
    view, (first, column) = dataclasses.replace(gmem.check_copied(b), rows=None).locate(b)
    rows = arithmetic.convert(b, gmem.rows, tiles.I32)
    rows = arithmetic.binary(b, "add", rows, tiles.from_index(b, first))
    return View(f"{view}[{rows}, {b.index(column)}]", view.type)


def _by_tile_columns(t: KernelTranslator, gmem: Ref, smem: Ref) -> list[tuple[Ref, Ref]]:
    """A gather or a scatter takes rows no wider than a tile, four at a time."""
    tiling = _layout(smem).tiling
    if not tiling or smem.shape[-1] <= tiling[-1]:
        return [(gmem, smem)]
    parts = [Range(start, tiling[-1]) for start in range(0, smem.shape[-1], tiling[-1])]
    return [(gmem.narrow(t.b, 1, part), smem.narrow(t.b, 1, part)) for part in parts]


def _own_share(t: KernelTranslator, axes: Sequence[int], gmem: Ref, smem: Ref) -> tuple[Ref, Ref]:
    """Each block of a multicast fetches a part for all, cut along the outermost dimensions."""
    b, geometry, layout = t.b, t.geometry, _layout(smem)
    sizes = tuple(geometry.cluster_xyz[axis] for axis in sorted(axes, reverse=True))
    position = [geometry.position_in_cluster(b, axis) for axis in sorted(axes, reverse=True)]
    number, blocks = b.flatten(position, sizes), math.prod(sizes)
    rank = len(smem.shape)
    tile = ((1,) * rank + layout.tiling)[-rank:]
    # First whole tiles, then the rows of one.
    units = [*enumerate(tile), *((dim, 1) for dim in range(rank) if tile[dim] > 1)]
    for dim, unit in units[:-1] if layout.swizzle else units:
        count = smem.shape[dim] // unit
        parts = min(count, blocks)
        if max(count, blocks) % parts:
            break
        size = smem.shape[dim] // parts
        share = Range(b.multiply(b.remainder(number, parts), size), size)
        gmem, smem = gmem.narrow(b, dim, share), smem.narrow(b, dim, share)
        number, blocks = b.divide(number, parts), blocks // parts
    if blocks > 1:
        raise ValueError(f"a copy of {smem.shape} cannot be shared among {math.prod(sizes)} blocks")
    return gmem, smem


def _load_im2col(t: KernelTranslator, gmem: Ref, smem: Ref, signal: str) -> None:
    b, image = t.b, gmem.root
    pixel, *offsets, channel = (part.start for part in gmem.box)
    lower, upper = map(list, zip(*gmem.im2col.window_start_bounds, strict=True))
    batch, *position = b.unflatten(pixel, (0, *gmem.im2col.spatial_out_shape(image.shape)))
    starts: list[Index] = [batch, *map(b.add, position, lower), channel]
    source, target = Ref.whole(image).moved(device=gmem.device).view(b), smem.view(b)
    b.op(
        f"mgpu.tma.im2col {source}{b.indices(starts)} ",
        f"offsets({', '.join(map(b.index, offsets))}) lower {lower} upper {upper} ",
        f"to {target} {signal} : {source.type} to {target.type}",
    )


def _load_with_cp_async(t: KernelTranslator, gmem: Ref, smem: Ref, barrier: Ref | None) -> None:
    source, target = _sides(t, gmem, smem)
    t.b.op(f"mgpu.cp_async {source} to {target} chunk 4 : {source.type} to {target.type}")
    if barrier is None:
        t.b.op("mgpu.cp_async.commit")
        return
    t.b.op(f"mgpu.cp_async.arrive {name_barrier(t, barrier)}")
    arrive(t, barrier)


def _load_with_tma(t: KernelTranslator, eqn: Equation, gmem: Ref, smem: Ref, barrier: Ref) -> None:
    b, geometry = t.b, t.geometry
    axes = [geometry.cluster_axis(name) for name in eqn.params["collective_axes"] or ()]
    tracked, mode = eqn.params["leader_tracked"], eqn.params["oob_mode"]
    flags = ""
    if tracked is None:
        arrive(t, barrier, bytes_=smem.bytes)
    else:
        own = geometry.position_in_cluster(b, axes[0])
        arrive(t, barrier, arithmetic.is_zero(b, own), 2 * smem.bytes)
        barrier, flags = in_block(barrier, geometry.first_rank_along(b, axes)), " paired"
        if (dim := getattr(tracked, "axis", None)) is not None:
            half = smem.shape[dim]
            gmem, axes = gmem.narrow(b, dim, Range(b.multiply(own, half), half)), []
    if len(geometry.offsets_along(axes)) > 1:
        gmem, smem = _own_share(t, axes, gmem, smem)
        flags = f" multicast {geometry.mask_along(b, axes)}{flags}"
    signal = f"signal {name_barrier(t, barrier)}{flags}"

    if gmem.im2col:
        _load_im2col(t, gmem, smem, signal)
        return
    op, pairs = "tma.load", []
    if gmem.rows:
        op = "tma.gather"
        pairs = [(_chosen_rows(t, g), s.view(b)) for g, s in _by_tile_columns(t, gmem, smem)]
    elif mode not in (None, plgpu.OOBFillMode.ZEROS) and not flags and _is_one_run(gmem, smem):
        op = "bulk.load"
        signal += " clipped" if mode == plgpu.OOBFillMode.UNDEFINED else ""
    for source, target in pairs or [_sides(t, gmem, smem)]:
        b.op(f"mgpu.{op} {source} to {target} {signal} : {source.type} to {target.type}")


@rule("copy_gmem_to_smem")
def _copy_in(
    t: KernelTranslator, eqn: Equation, source: Value, target: Value, *rest: Value
) -> None:
    operands = t.operands(eqn, rest)
    barriers = operands.take(eqn.params.get("has_barrier", True))
    gmem = operands.ref(source, "src_transforms_treedef")
    smem = operands.ref(target, "dst_transforms_treedef")
    barrier = operands.optional_ref(barriers, "barrier_transforms_treedef")
    t.sync_warpgroup()
    with t.b.when(operands.predicate()):
        t.log("SHARED_MEMORY", "starts a copy to", smem)
        if barrier is None or eqn.params.get("impl") == "cp_async":
            _load_with_cp_async(t, gmem, smem, barrier)
        else:
            _load_with_tma(t, eqn, gmem, smem, barrier)


@rule("copy_smem_to_gmem")
def _copy_out(
    t: KernelTranslator, eqn: Equation, source: Value, target: Value, *rest: Value
) -> None:
    b, operands = t.b, t.operands(eqn, rest)
    smem = operands.ref(source, "src_transforms_treedef")
    gmem = operands.ref(target, "dst_transforms_treedef")
    gmem.root.is_written = True
    with b.when(operands.predicate()):
        t.log("SHARED_MEMORY", "starts a copy from", smem)
        op, flags, pairs = "tma.store", "", []
        if gmem.rows:
            if eqn.params["reduction_op"]:
                raise UnsupportedError("a scatter that reduces")
            op = "tma.scatter"
            pairs = [(_chosen_rows(t, g), s.view(b)) for g, s in _by_tile_columns(t, gmem, smem)]
        elif reduction := eqn.params["reduction_op"]:
            flags = f" reduce {_name_reduction(reduction, gmem)}"
        elif _is_one_run(gmem, smem):
            op, flags = "bulk.store", " clipped"
        for box, tile in pairs or [_sides(t, gmem, smem)]:
            b.op(f"mgpu.{op} {tile} to {box}{flags} : {tile.type} to {box.type}")
    # Mosaic GPU commits a group whatever the predicate.
    if eqn.params["commit_group"]:
        b.op("mgpu.bulk.commit")


def _name_reduction(reduction: str, gmem: Ref) -> str:
    """The dialect takes the sign of a comparison from the ref."""
    if reduction[1:] not in ("min", "max"):
        return reduction
    if (reduction[0] == "s") != is_signed(gmem.dtype):
        raise UnsupportedError(f"the reduction '{reduction}' on {gmem.dtype}")
    return reduction[1:]


@rule("async_prefetch")
def _prefetch(t: KernelTranslator, eqn: Equation, source: Value, *rest: Value) -> None:
    """It accesses nothing, and Mosaic GPU checks its tensor map itself."""
    t.operands(eqn, rest).ref(source, "ref_transforms_treedef")


@rule("async_store_smem")
def _store_to_peer(
    t: KernelTranslator,
    eqn: Equation,
    value: Tile,
    ref: Value,
    barriers: Value,
    peer: Tile,
    *rest: Value,
) -> None:
    b, operands = t.b, t.operands(eqn, rest)
    axis = t.geometry.cluster_axis(eqn.params["cluster_dim"])
    rank = t.geometry.rank_with(b, {axis: tiles.to_index(b, peer)})
    smem = in_block(operands.ref(ref, "ref_transforms_treedef"), rank)
    barrier = in_block(operands.ref(barriers, "barrier_transforms_treedef"), rank)
    t.log("SHARED_MEMORY", "starts a store to a peer's", smem)
    arrive(t, barrier, bytes_=smem.bytes)
    target, atomic = smem.operand(b), eqn.params["atomic"]
    b.op(
        f"mgpu.store_async {value} to {target} signal {name_barrier(t, barrier)}",
        f" reduce {atomic}" if atomic else "",
        f" : {value.type} to {target.type}",
    )
