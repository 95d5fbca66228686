"""Documented use of JAX's helpers, and of its barriers, gives no error at any level."""

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu
from kernels import (
    PAIR,
    SWIZZLED,
    TWO_WARPGROUPS,
    X,
    assert_same,
    integers,
    kernel,
    newest_jax,
    smem,
)
from mgpu_interpret import interpret

ROWS = integers((6, 128))
ROW = plgpu.BlockSpec((None, 128), lambda step: (step, 0))
WARPGROUP = plgpu.CompilerParams(lowering_semantics=plgpu.LoweringSemantics.Warpgroup)


def check(function, inputs, expected, **options):
    """The default runs both levels, and the last assertion shows that it got to the second."""
    with interpret("sm_100a", **options) as session:
        assert_same(function(*inputs), expected)
    assert not [at for at in session.unverified if "lanes" in at.message or "RUN3" in at.message]
    return session


def double(_, row, out):
    out[...] = 2 * row[...]


def test_emit_pipeline():
    def body(x, out):
        options = {"in_specs": [ROW], "out_specs": [ROW], "max_concurrent_steps": 2}
        plgpu.emit_pipeline(double, grid=(6,), **options)(x, out)

    check(kernel(body, ROWS), [ROWS], 2 * ROWS)


def test_the_warp_specialized_pipeline():
    def body(x, out):
        options = {"in_specs": [ROW], "out_specs": [ROW], "max_concurrent_steps": 2}
        options |= {"num_compute_wgs": 1, "memory_registers": 40, "wg_axis": "wg"}
        plgpu.emit_pipeline_warp_specialized(double, grid=(6,), **options)(x, out)

    check(kernel(body, ROWS, **TWO_WARPGROUPS), [ROWS], 2 * ROWS)


@pytest.mark.parametrize("width", [2, 3])
def test_nd_loop_and_planar_snake(width):
    def body(x, out):
        @plgpu.nd_loop((6,), collective_axes="block")
        def _(step):
            row, column = plgpu.planar_snake(step.index[0], (2, 3), 1, width)
            out[row * 3 + column] = x[row * 3 + column]

    check(kernel(body, ROWS, grid=(4,), grid_names=("block",)), [ROWS], ROWS)


@pytest.mark.parametrize("clustered", [False, pytest.param(True, marks=newest_jax)])
def test_dynamic_scheduling_loop(clustered):
    axes = {"cluster_axes": ("pair",)} if clustered else {}

    def body(out):
        @plgpu.dynamic_scheduling_loop(("tile",), thread_axis="wg", **axes)
        def _(step):
            rank = lax.axis_index("pair") if clustered else 0
            out[step.index[0], rank, lax.axis_index("wg")] = jnp.ones(128)

    ones = np.ones((6, 1 + clustered, 2, 128), np.float32)
    shape = {"grid": (6,), "grid_names": ("tile",), **TWO_WARPGROUPS, **(PAIR if clustered else {})}
    check(kernel(body, ones, **shape), [], ones, sms=2, max_schedules=4)


def test_a_collective_allocation():
    def body(x, out):
        def scoped(slot, ready):
            own = lax.axis_index("wg")
            slot[own] = x[own]
            plgpu.barrier_arrive(ready)
            plgpu.barrier_wait(ready)
            out[own] = slot[1 - own]

        for _ in range(2):
            pl.run_scoped(scoped, smem(X, 2), plgpu.Barrier(num_arrivals=2), collective_axes="wg")

    check(kernel(body, ROWS[:2], **TWO_WARPGROUPS), [ROWS[:2]], ROWS[1::-1])


@newest_jax
def test_a_cluster_barrier_that_only_the_leader_waits_on():
    """In JAX 0.11 one lane arrives for its warpgroup, and can lap the others."""

    def body(out, ready, go):
        rank = lax.axis_index("pair")

        @pl.loop(0, 3)
        def _(_):
            plgpu.barrier_arrive(ready)
            pl.when(rank == 0)(lambda: plgpu.barrier_wait(ready))
            plgpu.barrier_arrive(go)
            plgpu.barrier_wait(go)

        out[rank] = jnp.ones(128)

    ones, scratch = (
        np.ones((2, 128), np.float32),
        [plgpu.ClusterBarrier(collective_axes=("pair",))] * 2,
    )
    check(kernel(body, ones, scratch, **PAIR), [], ones)


def test_a_missing_wait_on_a_cluster_barrier_names_the_race():
    def body(staged, out, ready):
        rank = lax.axis_index("pair")
        staged[rank] = jnp.ones(128)
        plgpu.barrier_arrive(ready)
        out[rank] = staged[1 - rank]

    function = kernel(
        body, (ROWS[:2], ROWS[:2]), [plgpu.ClusterBarrier(collective_axes=("pair",))], **PAIR
    )
    with interpret(on_error="warn") as session:
        function()
    assert any(f.kind == "data-race" and "'staged'" in f.message for f in session.findings)


def test_an_awaited_mma_has_consumed_the_copy_to_its_operand():
    square = np.ones((128, 128), np.float16)

    def body(out, acc, left, staged, copied, done):
        @pl.when(lax.axis_index("wg") == 0)
        def _():
            staged[...] = jnp.ones_like(staged)
            plgpu.commit_smem()
            plgpu.async_copy_smem_to_tmem(staged, left)
            plgpu.barrier_arrive(copied)

        @pl.when(lax.axis_index("wg") == 1)
        def _():
            plgpu.barrier_wait(copied)
            plgpu.tcgen05_mma(acc, left, staged, done, accumulate=False)
            plgpu.barrier_wait(done)
            out[...] = plgpu.async_load_tmem(acc)
            plgpu.wait_load_tmem()

    scratch = [
        plgpu.TMEM(square.shape, np.float32),
        plgpu.TMEM(square.shape, np.float16, packed=True),
    ]
    scratch += [smem(square, transforms=SWIZZLED), *[plgpu.Barrier(orders_tensor_core=True)] * 2]
    expected = np.full(square.shape, 128, np.float32)
    check(
        kernel(body, expected, scratch, compiler_params=WARPGROUP, **TWO_WARPGROUPS), [], expected
    )


def test_a_commit_passes_on_what_its_issuer_had_observed():
    def body(out, note, a, b, acc, filled, was_read, done):
        @pl.when(lax.axis_index("wg") == 0)
        def _():
            plgpu.barrier_wait(filled)
            out[...] = note[...]
            plgpu.barrier_arrive(was_read)

        @pl.when(lax.axis_index("wg") == 1)
        def _():
            a[...], b[...] = jnp.zeros_like(a), jnp.zeros_like(b)
            plgpu.commit_smem()
            plgpu.barrier_wait(was_read)
            plgpu.tcgen05_mma(acc, a, b, accumulate=False)
            plgpu.tcgen05_commit_arrive(done)

        @pl.when(lax.axis_index("wg") == 2)
        def _():
            note[...] = jnp.ones_like(note)
            plgpu.barrier_arrive(filled)
            plgpu.barrier_wait(done)
            note[...] = jnp.zeros_like(note)

    scratch = [smem(), *(plgpu.SMEM((n, 64), jnp.bfloat16, transforms=SWIZZLED) for n in (128, 64))]
    scratch += [plgpu.TMEM((128, 64), np.float32), plgpu.Barrier(), plgpu.Barrier()]
    scratch += [plgpu.Barrier(orders_tensor_core=True)]
    function = kernel(body, X, scratch, num_threads=3, thread_name="wg", compiler_params=WARPGROUP)
    check(function, [], np.ones_like(X))
