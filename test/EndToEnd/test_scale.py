"""The paths that only large runs, other CPUs or runs without checks take."""

import numpy as np
import pytest
from harness import ATTENTION, FAILED, MATMUL, PASSED, load, random_array

# Each block adds 1 to a row. With `overlap`, neighbours share theirs.
IN_PLACE = """
func.func @main(%values: memref<?x4096xi32>, %overlap: index) -> memref<?x4096xi32> {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1> : tensor<4096xi32>
  %rows = memref.dim %values, %c0 : memref<?x4096xi32>
  mgpu.launch grid(%rows) {
    %block = mgpu.block_id x
    %row = arith.shrui %block, %overlap : index
    %old = mgpu.load %values[%row, %c0] : memref<?x4096xi32> -> tensor<4096xi32>
    %new = arith.addi %old, %ones : tensor<4096xi32>
    mgpu.store %new to %values[%row, %c0] : tensor<4096xi32> to memref<?x4096xi32>
  }
  return %values : memref<?x4096xi32>
}
"""


@pytest.mark.parametrize("has_room", [True, False])
def test_a_rerun_starts_from_a_large_argument_as_it_was(run, tmp_path, monkeypatch, has_room):
    scratch = tmp_path / "scratch"
    if has_room:
        scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    done = run(IN_PLACE, "4200x4096xi32=5", "index=1", outputs=1, flags=["--host-threads=2"])
    assert {error["kind"] for error in done.errors} == {"data-race"}
    values = load(done.paths[0])
    assert (values[:2100] == 7).all()
    assert (values[2100:] == 5).all()
    assert not has_room or not any(scratch.iterdir())


STOPS = """
func.func @main(%sum: memref<2xi32>, %last: index) -> memref<2xi32> {
  %c0 = arith.constant 0 : index
  %blocks = arith.constant 5000 : index
  %ones = arith.constant dense<1> : tensor<2xi32>
  mgpu.launch grid(%blocks) {
    %block = mgpu.block_id x
    %goes_on = arith.cmpi ule, %block, %last : index
    mgpu.assert %goes_on, "stop"
    mgpu.red add %ones to %sum[%c0] : tensor<2xi32> to memref<2xi32>
  }
  return %sum : memref<2xi32>
}
"""


@pytest.mark.parametrize("threads", [1, 3])
def test_many_small_blocks_are_taken_in_order(run, threads):
    flags = [f"--host-threads={threads}"]
    (total,) = run(STOPS, "2xi32=0", "index=4999", outputs=1, flags=flags).clean_outputs()
    assert total.tolist() == [5000, 5000]
    (error,) = run(STOPS, "2xi32=0", "index=3210", flags=flags).errors
    assert "block (3211, 0, 0)" in error["message"]
    assert error["count"] == 1


@pytest.mark.parametrize("cpu", ["x86-64", "x86-64-v3"])
def test_older_cpus_give_the_same_values(run, rng, monkeypatch, cpu):
    inputs = [random_array(rng, (1, rows, 128), "f16") for rows in (70, 200, 200)]
    (expected,) = run(ATTENTION, *inputs, outputs=1).clean_outputs()
    monkeypatch.setenv("MGPU_CPU", cpu)
    done = run(ATTENTION, *inputs, outputs=1)
    if "MGPU_CPU" in done.stderr:
        pytest.skip(done.stderr)
    np.testing.assert_allclose(done.clean_outputs()[0], expected, atol=2e-3, equal_nan=False)


def test_without_checks_a_race_is_not_seen_and_nothing_is_verified(run, rng):
    broken = MATMUL.read_text().replace("mgpu.wgmma.wait 1", "")
    inputs = [random_array(rng, shape, "f16") for shape in [(128, 640), (640, 256)]]
    assert run(broken, *inputs).status == FAILED
    (expected,) = run(MATMUL, *inputs, outputs=1).clean_outputs()

    unchecked = run(broken, *inputs, outputs=1, flags=["--checks=false"])
    assert (unchecked.status, unchecked.report["verdict"]) == (PASSED, "passed")
    assert [doubt["message"] for doubt in unchecked.report["unverified"]] == ["checks are off"]
    np.testing.assert_array_equal(unchecked.clean_outputs()[0], expected)
