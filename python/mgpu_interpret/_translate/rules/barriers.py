"""Barriers, fences and the waits for groups of copies."""

import dataclasses
import math

from mgpu_interpret._jax_internals import Equation
from mgpu_interpret._translate import arithmetic, tiles
from mgpu_interpret._translate.ir import Index, Tile
from mgpu_interpret._translate.kernel_translator import KernelTranslator
from mgpu_interpret._translate.memory import collective_groups
from mgpu_interpret._translate.refs import Ref
from mgpu_interpret._translate.translator import Value

rule = KernelTranslator.rule


def if_clause(predicate: Tile | None) -> str:
    return f" if {predicate}" if predicate else ""


def in_block(barrier: Ref, rank: Index) -> Ref:
    return dataclasses.replace(barrier, peer=rank)


def name_barrier(t: KernelTranslator, barrier: Ref) -> str:
    """Returns "%barriers[%slot]"."""
    if (count := math.prod(barrier.shape)) != 1:
        raise ValueError(f"'{barrier.root.name}' holds {count} barriers; pick one with .at[...]")
    array, rank = barrier.root.value, len(barrier.box)
    barrier.check_views(t.b, *range(rank if rank > 1 else 0))
    if barrier.peer is not None:
        array = t.b.value(f"mgpu.cluster.peer {array}, {t.b.index(barrier.peer)} : !mgpu.mbarrier")
    slot = t.b.flatten([part.start for part in barrier.box], barrier.base_shape)
    return f"{array}{t.b.indices([slot])}"


def arrive(
    t: KernelTranslator, barrier: Ref, predicate: Tile | None = None, bytes_: Index | None = None
) -> None:
    """Arrives once, in one block."""
    if barrier.root.dtype.orders_tensor_core:
        t.b.op("mgpu.tcgen05.fence before")
    with t.b.when(predicate):
        t.log("BARRIER", "arrives on", barrier)
        expects = "" if bytes_ is None else f" expect_tx {t.b.index(bytes_)}"
        t.b.op(f"mgpu.mbarrier.arrive {name_barrier(t, barrier)}{expects}{_scope(t)}")


def _scope(t: KernelTranslator) -> str:
    # Mosaic GPU leaves the scope out (MB11), and its users cannot add it.
    return " scope cluster" if math.prod(t.geometry.cluster) > 1 else ""


def _arrive_everywhere(t: KernelTranslator, barrier: Ref, predicate: Tile | None) -> None:
    """A cluster barrier gets an arrival in each block along each of its axes (CL5)."""
    b, geometry = t.b, t.geometry
    groups = collective_groups(geometry, barrier.root.dtype)
    if groups and barrier.root.dtype.leader_tracked:
        arrive(t, in_block(barrier, geometry.first_rank_along(b, groups[0])), predicate)
        return
    arrive(t, barrier, predicate)
    for axes in groups:
        own = tiles.from_index(b, b.value("mgpu.cluster.rank"))
        first = geometry.first_rank_along(b, axes)
        for offset in geometry.offsets_along(axes):
            rank = b.add(first, offset)
            is_other = arithmetic.compare(b, "ne", tiles.from_index(b, rank), own)
            arrive(t, in_block(barrier, rank), arithmetic.both(b, predicate, is_other))


def _fence_after(t: KernelTranslator, barrier: Ref) -> None:
    if barrier.root.dtype.orders_tensor_core:
        t.b.op("mgpu.tcgen05.fence after")


def _wait(t: KernelTranslator, barrier: Ref) -> None:
    t.log("BARRIER", "waits on", barrier)
    t.b.op(f"mgpu.mbarrier.wait {name_barrier(t, barrier)}{_scope(t)}")
    t.log("BARRIER", "passes", barrier)
    _fence_after(t, barrier)


@rule("barrier_arrive", "barrier_wait", "barrier_arrive_and_wait")
def _arrive_or_wait(t: KernelTranslator, eqn: Equation, barriers: Value, *rest: Value) -> None:
    operands = t.operands(eqn, rest)
    barrier = operands.ref(barriers, "transforms_treedef")
    if "arrive" in eqn.primitive.name:
        _arrive_everywhere(t, barrier, operands.predicate())
    if "wait" in eqn.primitive.name:
        _wait(t, barrier)


@rule("barrier_test")
def _test(t: KernelTranslator, eqn: Equation, barriers: Value, *rest: Value) -> Tile:
    barrier = t.operands(eqn, rest).ref(barriers, "transforms_treedef")
    t.log("BARRIER", "tests", barrier)
    done = t.b.tile((), tiles.BOOL, f"mgpu.mbarrier.test {name_barrier(t, barrier)}{_scope(t)}")
    _fence_after(t, barrier)
    return done


def static_count(eqn: Equation, operands: tuple[Tile, ...]) -> int:
    """JAX 0.11 passes a count as an operand, and later releases as a parameter."""
    if not operands:
        return int(eqn.params["n"])
    if operands[0].constant is None:
        raise ValueError(f"{eqn.primitive.name} takes a Python integer, not a traced value")
    return int(operands[0].constant)


@rule("wait_smem_to_gmem")
def _wait_for_stores(t: KernelTranslator, eqn: Equation, *count: Tile) -> None:
    read_only = " read" if eqn.params["wait_read_only"] else ""
    t.b.op(f"mgpu.bulk.wait {static_count(eqn, count)}{read_only}")
    t.sync_warpgroup()


@rule("wait_gmem_to_smem")
def _wait_for_loads(t: KernelTranslator, eqn: Equation) -> None:
    t.b.op(f"mgpu.cp_async.wait {eqn.params['n']}")


_WITHOUT_OPERANDS = {
    "commit_group": "mgpu.bulk.commit",
    "commit_smem": "mgpu.fence.proxy_async smem",
    "commit_tmem": "mgpu.tmem.wait_store",
    "wait_load_tmem": "mgpu.tmem.wait_load",
}


@rule(*_WITHOUT_OPERANDS)
def _fence(t: KernelTranslator, eqn: Equation) -> None:
    t.b.op(_WITHOUT_OPERANDS[eqn.primitive.name])
    if eqn.primitive.name != "commit_group":
        t.sync_warpgroup()
