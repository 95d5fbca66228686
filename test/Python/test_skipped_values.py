import jax
import jax.numpy as jnp
import mgpu_interpret
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu
from kernels import X, assert_same, kernel, marks, run_clean, run_failing, smem
from mgpu_interpret._sweep import case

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


def routed(x, rows):
    """One kernel computes the index at which the next one reads."""

    def route(x, index):
        index[...] = (x[...] > 100).astype(jnp.int32)

    def gather(index, rows, out):  # gathers
        out[...] = rows[index[0]]

    return kernel(gather)(kernel(route, X.astype(np.int32))(x), rows)


def test_a_skipped_output_is_no_index_of_a_later_launch():
    [finding] = run_failing(routed, X, ROWS, sync_only=True, verdict="incomplete")
    assert (finding.rule, marks(finding)) == ("RUN3", {"gathers"})
    assert "input 0 of this kernel" in finding.message
    text = mgpu_interpret.lower(routed, X, ROWS)
    assert mgpu_interpret.run(text, X, ROWS, sync_only=True).verdict == "verified"


def test_nor_is_a_launch_verified_on_what_host_code_makes_of_one():
    def copy(x, out):
        out[...] = x[...]

    def gather(index, rows, out):
        out[...] = rows[index[0]]

    with mgpu_interpret.interpret(sync_only=True) as session:
        kernel(gather)(jnp.argmax(kernel(copy)(X), keepdims=True), ROWS)
    [doubt] = session.unverified
    assert (session.verdict, "input 0" in doubt.message) == ("passed", True)


def test_a_sweep_computes_the_values_that_a_later_launch_needs():
    result = case.check(lambda _: (routed, [X, ROWS]), 0, None, {"sync_only": True}, True)
    assert (result.verdict, result.findings) == ("verified", ())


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


@pytest.mark.parametrize(
    ("function", "x"),
    [(lax.logistic, -X), (lambda x: x * lax.logistic(-x[127]), X), (lax.is_finite, X - np.inf)],
)
def test_a_nan_on_the_way_to_a_finite_result_is_no_stop(function, x):
    result = mgpu_interpret.run(mgpu_interpret.lower(function, x), x, stop_at_nan=True)
    np.testing.assert_allclose(result.outputs[0], function(x), rtol=1e-5, atol=1e-30)


def test_an_output_that_no_op_writes_is_reported_at_the_launch():
    with mgpu_interpret.interpret() as session:
        kernel(lambda x, out: None)(X)  # launches
    assert [(finding.rule, marks(finding)) for finding in session.findings] == [
        ("MEM6", {"launches"})
    ]
