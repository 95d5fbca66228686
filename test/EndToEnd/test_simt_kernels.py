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


GRID_BARRIER = """
func.func @main(%count: memref<1xi32>) -> memref<50688xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %blocks = arith.constant 132 : index
  %threads = arith.constant 384 : index
  %last = arith.constant 50687 : index
  %one = arith.constant 1 : i32
  %all = arith.constant 132 : i32
  %between = memref.alloc() : memref<50688xi64>
  %out = memref.alloc() : memref<50688xi64>
  %index = memref.extract_aligned_pointer_as_index %count : memref<1xi32> -> index
  %word = arith.index_cast %index : index to i64
  %counter = llvm.inttoptr %word : i64 to !llvm.ptr
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %first = arith.muli %bx, %sx : index
    %own = arith.addi %first, %tx : index
    %mark = arith.index_cast %own : index to i64
    memref.store %mark, %between[%own] : memref<50688xi64>
    gpu.barrier
    %leads = arith.cmpi eq, %tx, %c0 : index
    scf.if %leads {
      FENCE
      %old = llvm.atomicrmw add %counter, %one syncscope("device") release : !llvm.ptr, i32
      scf.while : () -> () {
        %seen = llvm.load %counter atomic syncscope("device") acquire {alignment = 4 : i64}
            : !llvm.ptr -> i32
        %waits = arith.cmpi ult, %seen, %all : i32
        scf.condition(%waits)
      } do {
        scf.yield
      }
    }
    gpu.barrier
    %opposite = arith.subi %last, %own : index
    %value = memref.load %between[%opposite] : memref<50688xi64>
    memref.store %value, %out[%own] : memref<50688xi64>
    gpu.terminator
  }
  return %out : memref<50688xi64>
}"""


def test_a_grid_barrier_holds_a_whole_gpu(tmp_path):
    def run_with(fence):
        (tmp_path / "kernel.mlir").write_text(GRID_BARRIER.replace("FENCE", fence))
        return mgpu_opt(tmp_path, "kernel.mlir", "--interpret", "--input=1xi32=0", "--output=o.npy")

    done = run_with('llvm.fence syncscope("device") release')
    assert done.stderr.startswith("verified"), done.stderr
    np.testing.assert_array_equal(np.load(tmp_path / "o.npy"), np.arange(50688)[::-1])
    # LLVM drops the order of an atomicrmw.
    assert "data-race [GL1]" in run_with("").stderr
