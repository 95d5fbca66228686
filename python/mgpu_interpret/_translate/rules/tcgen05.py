"""Blackwell's tensor core and tensor memory."""

import itertools
import math
from collections.abc import Iterator

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._elements import bits_of
from mgpu_interpret._jax_internals import Equation
from mgpu_interpret._translate import arithmetic, tiles
from mgpu_interpret._translate.bounds import Range
from mgpu_interpret._translate.ir import Index, Tile, UnsupportedError, quote, tile_type
from mgpu_interpret._translate.kernel_translator import KernelTranslator
from mgpu_interpret._translate.memory import UINT2, ref_type
from mgpu_interpret._translate.refs import Ref, View
from mgpu_interpret._translate.rules.barriers import if_clause, name_barrier
from mgpu_interpret._translate.rules.wgmma import view_operand
from mgpu_interpret._translate.translator import Value

rule = KernelTranslator.rule

_LANE = 1 << 16
_METADATA_TILE = 64


def _matrix_shape(ref: Ref) -> tuple[int, int]:
    """The matrices of a batch lie side by side."""
    *batch, rows, columns = ref.root.shape
    return rows, math.prod(batch) * columns


def _layout(ref: Ref) -> str:
    return internals.name_tmem_layout(ref.root.aval.layout, *_matrix_shape(ref))


def _view(t: KernelTranslator, ref: Ref, lane: int = 0, columns: int | None = None) -> View:
    """Views the whole allocation, or `columns` of it."""
    b, root, layout = t.b, ref.root, _layout(ref)
    rows, all_columns = _matrix_shape(ref)
    flags = f" layout {layout}" if layout in ("scales", "split", "split_scales") else ""
    if root.aval.layout.vector_length == 1 and bits_of(root.dtype) < 32:
        flags = f" unpacked{flags}"
    base = Tile(t.memory.tmem_address, (), tiles.I32)
    address = arithmetic.binary(b, "add", base, lane * _LANE + root.column)
    result = ref_type("!mgpu.tmem", (rows, columns or all_columns), root.dtype)
    name = b.value("mgpu.tmem.view ", lambda: quote(root.name), f" at {address}{flags} : {result}")
    return View(name, result)


def _slice(t: KernelTranslator, ref: Ref, view: View, column: Index, columns: int) -> View:
    starts = [ref.box[-2].start, t.b.divide(column, 2) if ref.dtype == UINT2 else column]
    result = ref_type("!mgpu.tmem", (ref.box[-2].size, columns), ref.dtype)
    name = t.b.value(f"mgpu.slice {view}{t.b.indices(starts)} : {view.type} -> {result}")
    return View(name, result)


def _parts(t: KernelTranslator, ref: Ref) -> list[tuple[View, Range]]:
    """Returns views that make up a matrix, and the columns of each.

    Mosaic GPU keeps the right half of a matrix of 64 rows in the lanes that the left leaves free.
    """
    rank = len(ref.box)
    if ref.visible != (rank - 2, rank - 1) or ref.base or any(r.step != 1 for r in ref.box):
        raise UnsupportedError("a view of TMEM other than a box of one matrix")
    ref.check_views(t.b, *([*range(rank - 2), rank - 1] if rank > 2 else []))
    *batch, _, columns = ref.box
    sizes = (*ref.root.shape[:-2], ref.root.shape[-1])
    start = t.b.flatten([part.start for part in [*batch, columns]], sizes)
    if _layout(ref) != "half_lanes":
        return [(_slice(t, ref, _view(t, ref), start, columns.size), Range(0, columns.size))]
    if not isinstance(start, int):
        raise UnsupportedError("a dynamic slice of a TMEM ref with 64 rows")
    half, parts = _matrix_shape(ref)[1] // 2, []
    for lane, first, end in ((0, start, half), (16, max(start, half), start + columns.size)):
        if (size := min(end, start + columns.size) - first) > 0:
            view = _slice(t, ref, _view(t, ref, lane, half), first - half * (lane > 0), size)
            parts.append((view, Range(first - start, size)))
    return parts


def _whole(t: KernelTranslator, ref: Ref) -> View:
    if ref.root.space == "smem":
        return view_operand(t, ref)
    [(view, _), *others] = _parts(t, ref)
    if others:
        raise UnsupportedError("an operand in TMEM with 64 rows")
    return view


def _matrices(t: KernelTranslator, ref: Ref) -> Iterator[tuple[list[Index], Ref]]:
    """Yields each matrix of a batch, with its position."""
    for position in itertools.product(*map(range, ref.shape[:-2])):
        matrix = ref
        for dim, index in enumerate(position):
            matrix = matrix.narrow(t.b, dim, Range(index, 1))
        yield list(position), matrix.keep([-2, -1])


@rule("async_load")
def _load(t: KernelTranslator, eqn: Equation, source: Value, *rest: Value) -> list[Tile]:
    b, ref = t.b, t.operands(eqn, rest).ref(source, "tree")
    t.log("SHARED_MEMORY", "starts a load from", ref)
    if reduction := eqn.params.get("reduce"):
        view = _whole(t, ref)
        results = [b.new_tile(ref.shape, ref.dtype), b.new_tile(ref.shape[:-1], ref.dtype)]
        op = reduction.removeprefix("abs")
        flags = (" abs" if op != reduction else "") + (" nan" if ref.dtype == tiles.F32 else "")
        typed = f"{view.type} -> {results[0].type}, {results[1].type}"
        b.op(f"mgpu.tmem.load_reduce {op} {view}{flags} : {typed}", results=results)
        return results
    whole = tiles.empty(b, ref.shape, ref.dtype)
    for position, matrix in _matrices(t, ref):
        for view, columns in _parts(t, matrix):
            shape = (matrix.shape[0], columns.size)
            typed = f"{view.type} -> {tile_type(shape, ref.dtype)}"
            part = b.tile(shape, ref.dtype, f"mgpu.tmem.load {view} : {typed}")
            part = tiles.reshape(b, part, (1,) * len(position) + shape)
            whole = tiles.put(b, whole, [*position, 0, columns.start], part)
    return [whole]


@rule("async_store_tmem")
def _store(t: KernelTranslator, eqn: Equation, target: Value, value: Tile, *rest: Value) -> None:
    b, ref = t.b, t.operands(eqn, rest).ref(target, "tree")
    t.log("SHARED_MEMORY", "starts a store to", ref)
    for position, matrix in _matrices(t, ref):
        for view, columns in _parts(t, matrix):
            shape = (matrix.shape[0], columns.size)
            part = tiles.take(b, value, [*position, 0, columns.start], (1,) * len(position) + shape)
            part = tiles.reshape(b, part, shape)
            b.op(f"mgpu.tmem.store {part} to {view} : {part.type} to {view.type}")


def _pairing(t: KernelTranslator, eqn: Equation) -> tuple[str, Tile | None]:
    """Returns the keyword of a collective op, and whether this block issues it."""
    if eqn.params["collective_axis"] is None:
        return "", None
    if t.geometry.cluster_axis(eqn.params["collective_axis"]) != 0:
        raise ValueError("a collective tcgen05 operation takes the last axis of the cluster")
    return " paired", arithmetic.is_zero(t.b, t.geometry.position_in_cluster(t.b, 0))


def _commit(t: KernelTranslator, barrier: Ref, paired: str, predicate: Tile | None) -> None:
    t.log("BARRIER", "commits its MMAs to", barrier)
    multicast = f" multicast {t.geometry.mask_along(t.b, [0])}" if paired else ""
    flags = f"{multicast}{paired}{if_clause(predicate)}"
    t.b.op(f"mgpu.tcgen05.commit {name_barrier(t, barrier)}{flags}")


@rule("tcgen05_commit_arrive")
def _commit_arrive(t: KernelTranslator, eqn: Equation, barriers: Value, *rest: Value) -> None:
    if eqn.params.get("commit_a_read_only"):
        raise UnsupportedError("commit_a_read_only, which needs a GPU after Blackwell")
    operands = t.operands(eqn, rest)
    barrier = operands.ref(barriers, "barrier_transforms_tree")
    paired, is_leader = _pairing(t, eqn)
    _commit(t, barrier, paired, arithmetic.both(t.b, operands.predicate(), is_leader))


@rule("tcgen05_mma")
def _mma(
    t: KernelTranslator,
    eqn: Equation,
    acc: Value,
    a: Value,
    b: Value,
    accumulate: Tile,
    *rest: Value,
) -> None:
    params, operands = eqn.params, t.operands(eqn, rest)
    optional = {
        "barrier": operands.take(params["arrive"]),
        "a_scale": operands.take(params["scaled"]),
        "b_scale": operands.take(params["scaled"]),
        "a_sparse_metadata": operands.take(params["sparse"]),
    }
    required = {"acc": acc, "a": a, "b": b}
    acc, a, b = (operands.ref(ref, f"{name}_transforms_tree") for name, ref in required.items())
    barrier, a_scale, b_scale, metadata = (
        operands.optional_ref(ref, f"{name}_transforms_tree") for name, ref in optional.items()
    )
    paired, is_leader = _pairing(t, eqn)
    flags = f" accumulate {arithmetic.convert(t.b, accumulate, tiles.BOOL)}{paired}"
    if a_scale and b_scale:
        # Their rows are padded to whole tiles.
        rows = _whole(t, a_scale.narrow(t.b, 0, Range(0, acc.shape[0])))
        columns = _whole(t, b_scale.narrow(t.b, 0, Range(0, acc.shape[1])))
        flags += f" scales({rows}, {columns} : {rows.type}, {columns.type})"
    if metadata:
        view = _whole(t, metadata)
        flags += f" sparse({view} : {view.type}) interleaved"
    left, parts = _whole(t, a), _parts(t, acc)
    for into, part in parts:
        right = _whole(t, b.narrow(t.b, 1, part) if len(parts) > 1 else b)
        t.b.op(
            f"mgpu.tcgen05.mma {left}, {right} into {into}{flags}{if_clause(is_leader)} ",
            f": {left.type}, {right.type} into {into.type}",
        )
    if barrier:
        _commit(t, barrier, paired, is_leader)


@rule("async_copy_smem_to_tmem", "async_copy_scales_to_tmem", "async_copy_sparse_metadata_to_tmem")
def _copy(t: KernelTranslator, eqn: Equation, source: Value, target: Value, *rest: Value) -> None:
    b, operands = t.b, t.operands(eqn, rest)
    smem, tmem = operands.ref(source, "smem_tree"), operands.ref(target, "tmem_tree")
    t.log("SHARED_MEMORY", "starts a copy from", smem)
    smem.root.is_mma_operand |= eqn.primitive.name == "async_copy_smem_to_tmem"
    pairs = [(smem, tmem)]
    if _layout(tmem) == "metadata":
        pairs = [
            (
                smem.narrow(b, 1, Range(i, 1)).keep([2, 3]),
                tmem.narrow(b, 1, Range(i * _METADATA_TILE, _METADATA_TILE)),
            )
            for i in range(smem.shape[1])
        ]
    paired, is_leader = _pairing(t, eqn)
    for staged, part in pairs:
        origin, into = staged.view(b), _whole(t, part)
        flags = f"{paired}{if_clause(is_leader)}"
        b.op(f"mgpu.tcgen05.cp {origin} to {into}{flags} : {origin.type} to {into.type}")
