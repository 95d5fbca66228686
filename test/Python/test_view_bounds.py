"""An access outside a view is out of bounds, even where it stays inside the allocation."""

import functools

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu
from jax.experimental.pallas import tpu as pltpu
from kernels import X, assert_same, kernel, like, marks, run_clean, run_failing, smem

LONG = np.arange(512, dtype=np.float32)
both_levels = pytest.mark.parametrize("level", [None, "lowered"])


def check_edge(function, inputs, expected, inside, *outside, **options):
    """The function's first argument is an index, which only the run knows."""
    assert_same(run_clean(function, np.int32([inside]), *inputs, **options), expected)
    for index in outside:
        error = run_failing(function, np.int32([index]), *inputs, **options)[0]
        assert (error.kind, error.rule, marks(error)) == ("out-of-bounds", "MEM1", {"strays"})


@both_levels
def test_a_load_from_a_slice_of_a_slice(level):
    def body(at, x, out):
        out[...] = x.at[128:384][pl.ds(at[0], 128)]  # strays

    check_edge(kernel(body), [LONG], LONG[256:384], 128, 129, -1, level=level)


@both_levels
def test_a_store_that_strays_into_the_next_ref(level):
    def body(at, x, out, rows, neighbour):
        rows[1], neighbour[...] = x[...], x[...]
        rows[at[0]] = x[...] + 1  # strays
        out[...] = neighbour[...] + rows[1]

    check_edge(kernel(body, X, [smem(X, 2), smem()]), [X], 2 * X + 1, 1, 2, level=level)


@both_levels
def test_a_view_may_overhang_if_the_access_does_not(level):
    def body(at, x, out):
        out[...] = x.at[0:256].at[pl.ds(at[0], 256)][0:128]  # strays

    check_edge(kernel(body), [LONG], LONG[128:256], 128, 256, level=level)


@both_levels
def test_a_row_of_a_grid_of_barriers(level):
    def body(at, x, out, grid):
        plgpu.barrier_arrive(grid.at[0, at[0]])  # strays
        plgpu.barrier_wait(grid.at[at[0] // 2, at[0] % 2])
        out[...] = x[...]

    check_edge(kernel(body, X, [plgpu.Barrier(num_barriers=(2, 2))]), [X], X, 1, 2, level=level)


def copying(view):
    def body(at, x, out, tile, loaded):
        tile[...] = jnp.zeros_like(tile)
        plgpu.commit_smem()
        part = x.at[view].at[pl.ds(at[0], 128)]
        plgpu.copy_gmem_to_smem(part, tile, loaded)  # strays
        plgpu.barrier_wait(loaded)
        out[...] = tile[...]

    return kernel(body, X, [smem(), plgpu.Barrier()])


@both_levels
def test_a_copy_is_clipped_by_the_allocation_and_not_by_a_view(level):
    clipped = np.concatenate([LONG[448:], np.zeros(64, np.float32)])
    check_edge(copying(np.s_[256:512]), [LONG], clipped, 192, -64, level=level)
    check_edge(copying(np.s_[0:256]), [LONG], LONG[128:256], 128, 192, level=level)


@both_levels
def test_a_copy_that_its_predicate_turns_off_is_no_access(level):
    def body(limit, at, x, out, tiles):
        tiles[0] = x[...]
        plgpu.commit_smem()
        for row in (0, at[0]):
            source, target = tiles.at[row], out.at[0:128].at[pl.ds(row * 128, 128)]
            plgpu.copy_smem_to_gmem(source, target, predicate=row < limit)  # strays
        plgpu.wait_smem_to_gmem(0)

    def make(limit):
        return kernel(functools.partial(body, limit), X, [smem(X, 1)])

    # Lanes turn the overhanging view into a pointer, whose accesses cannot be followed.
    verdict = "verified" if level == "warpgroup" else "passed"
    assert_same(run_clean(make(1), np.int32([1]), X, level=level, verdict=verdict), X)
    assert run_failing(make(2), np.int32([1]), X, level=level)[0].kind == "out-of-bounds"


def test_a_batch_of_matrices_in_tensor_memory():
    x = np.resize(X, (128, 32))

    def body(at, x, out, held):
        for matrix in range(2):
            plgpu.async_store_tmem(held.at[matrix], x[...])
        plgpu.commit_tmem()
        out[...] = plgpu.async_load_tmem(held.at[0, :, pl.ds(at[0], 32)])  # strays
        plgpu.wait_load_tmem()

    function = kernel(body, x, [plgpu.TMEM((2, 128, 32), x.dtype)])
    check_edge(function, [x], x, 0, 16, level="warpgroup")


def test_a_mask_keeps_an_access_inside():
    def body(count, x, out):
        part = x.at[0:192].at[pl.ds(lax.axis_index("block") + 128, 128)]
        out[...] = pltpu.load(part, mask=lax.iota(np.int32, 128) < count[0]) * 0  # strays

    function = kernel(body, grid=(1,), grid_names=("block",), interpret=True)
    options = {"level": "warpgroup", "fill": "zero"}
    check_edge(function, [LONG], 0 * X, 64, 65, **options)


def test_on_a_tpu():
    def body(at, x, out):
        out[...] = x.at[128:384][pl.ds(at[0], 128)]  # strays

    specs = [pl.BlockSpec(memory_space=pltpu.SMEM), pl.BlockSpec(memory_space=pltpu.VMEM)]
    function = pl.pallas_call(body, like(X), in_specs=specs)
    check_edge(function, [LONG], LONG[256:384], 128, 129, -1, arch="tpu")
