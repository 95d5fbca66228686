"""The benchmark's ordinary kernels, both below and above the size at which witnesses start."""

import runpy

import numpy as np
import pytest
from harness import FAILED, PASSED, ROOT, mgpu_opt

KERNELS = runpy.run_path(ROOT / "benchmarks/simt_kernels.py")["KERNELS"]


def run(folder, kernel, *flags):
    (folder / "kernel.mlir").write_text(kernel.text)
    for index, array in enumerate(kernel.inputs):
        np.save(folder / f"{index}.npy", array)
    inputs = [f"--input={index}.npy" for index in range(len(kernel.inputs))]
    return mgpu_opt(folder, "kernel.mlir", "--interpret", *inputs, *flags)


@pytest.mark.parametrize("name", KERNELS)
def test_a_correct_kernel_gives_its_values(tmp_path, name):
    kernel = KERNELS[name](64, False)
    done = run(tmp_path, kernel, "--output=out.npy")
    assert done.returncode == PASSED, done.stderr
    # The order of the scan's tickets is left open.
    assert done.stderr.startswith("passed: 0 errors" if name == "scan" else "verified: 0 errors")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), kernel.expected)


@pytest.mark.parametrize("name", KERNELS)
def test_its_twin_races_in_the_same_way_on_any_number_of_threads(tmp_path, name):
    kernel = KERNELS[name](96, True)
    one, two = (run(tmp_path, kernel, f"--host-threads={count}") for count in (1, 2))
    assert one.returncode == FAILED, one.stderr
    assert "error: data-race" in one.stderr
    assert one.stderr == two.stderr


def test_the_shadow_counts_towards_the_memory_limit(tmp_path):
    kernel = KERNELS["vadd"](256, False)
    assert run(tmp_path, kernel, "--max-memory=16").returncode == PASSED
    done = run(tmp_path, kernel, "--max-memory=16", "--screen=false")
    assert "within the memory limit of 16 MiB" in done.stderr
