import jax
import jax.numpy as jnp
import mgpu_interpret
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu
from kernels import X, assert_same, kernel, marks, run_clean, run_failing, smem

ROWS = np.zeros((4, 128), np.float32)


def ragged():
    """Each block copies the rows of its group, whose sizes are data."""

    def body(sizes, x, out, tile, loaded):
        group = lax.axis_index("group")
        first = lax.fori_loop(0, group, lambda i, total: total + sizes[i], 0)

        @pl.loop(first, first + jnp.abs(sizes[group]))
        def _(row):
            plgpu.copy_gmem_to_smem(x.at[row], tile, loaded)
            plgpu.barrier_wait(loaded)
            out[row] = jnp.exp(tile[...])  # store
            plgpu.commit_smem()

    return kernel(body, ROWS, [smem(), plgpu.Barrier()], grid=(3,), grid_names=("group",))


def test_a_ragged_kernel_follows_its_sizes():
    assert np.isnan(run_clean(ragged(), np.int32([1, 0, 3]), ROWS, sync_only=True)).all()
    overlapping = np.int32([3, -1, 2])
    findings = run_failing(ragged(), overlapping, ROWS, sync_only=True)
    assert findings == run_failing(ragged(), overlapping, ROWS)
    assert (findings[0].kind, marks(findings[0])) == ("data-race", {"store"})


def test_inputs_are_left_alone():
    x = jnp.asarray(ROWS + 1)
    run_clean(jax.jit(ragged()), np.int32([2, 1, 1]), x, sync_only=True)
    assert_same(x, ROWS + 1)


ALIASES = """
func.func @main(%written: memref<1xindex>, %read: memref<1xindex>, %table: memref<4xf32>) {
  %c0 = arith.constant 0 : index
  %c9 = arith.constant 9 : index
  memref.store %c9, %written[%c0] : memref<1xindex>
  %index = memref.load %read[%c0] : memref<1xindex>
  %value = memref.load %table[%index] : memref<4xf32>
  return
}
"""


def test_an_array_that_is_passed_twice_keeps_its_values():
    index = np.zeros(1, np.int64)
    assert mgpu_interpret.run(ALIASES, index.copy(), index, X[:4], sync_only=True).findings == []
    with pytest.raises(mgpu_interpret.KernelError, match="index 9 in dimension 0"):
        mgpu_interpret.run(ALIASES, index, index, X[:4], sync_only=True)


def test_a_run_stops_at_the_line_that_makes_a_nan():
    def body(x, out):
        masked = jnp.where(x[...] > 3, x[...], -jnp.inf)
        weights = jnp.exp(masked - 127)
        out[...] = weights / weights + 1  # 0 / 0

    assert np.isnan(run_clean(kernel(body), X)[0])
    (error,) = run_failing(kernel(body), X, stop_at_nan=True)
    assert (error.rule, marks(error)) == ("RUN5", {"0 / 0"})
    assert "block (0, 0, 0) warpgroup 0" in error.message
    assert error.message.endswith("gives NaN at [0]")
