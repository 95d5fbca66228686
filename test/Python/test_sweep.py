"""Each sweep starts processes, and each that imports JAX costs seconds. So most sweep MLIR."""

import concurrent.futures
import multiprocessing
import os
import runpy
import signal
import sys
import threading
import time

import jax
import mgpu_interpret
import numpy as np
import pytest
from jax.experimental.pallas import mosaic_gpu as plgpu
from jax.sharding import PartitionSpec as P
from kernels import ROOT, X, newest_jax

READS = """
func.func @main(%x: memref<{size}xf32>, %at: memref<i32>) {{
  %c1 = arith.constant 1 : index
  mgpu.launch grid(%c1) {{
    %wide = mgpu.load %at : memref<i32> -> i32
    %index = arith.index_cast %wide : i32 to index
    %element = mgpu.load %x[%index] : memref<{size}xf32> -> f32
  }}
  return
}}
"""


def make_build():
    """Returns a closure that a process can load without this module, and so without JAX."""
    source, shape = READS, type("Shape", (), {"dtype": np.float32, "__module__": "__main__"})

    def build(size, at=4, fault=None):
        match fault:
            case "raise":
                raise ValueError("no such\ntile")
            case "kill":
                print("last words")
                os.kill(os.getpid(), signal.SIGKILL)
            case "hang":
                time.sleep(600)
        x = shape()
        x.shape = (size,)
        return source.format(size=size), (x, np.int32(at))

    return build


@pytest.fixture
def build(monkeypatch):
    monkeypatch.delitem(sys.modules, "jax")
    return make_build()


def verdicts(sweep):
    return [result.verdict for result in sweep]


CRASHING = [{"size": 8}, {"size": 8, "fault": "kill"}, {"size": 3}, {"size": 8, "fault": "raise"}]


@newest_jax
def test_the_table_and_the_smallest_failing_case(build):
    cases = [*CRASHING, (2, 9), (2, 5), 1 << 28, {"size": 8, "at": threading.Lock()}]
    sweep = mgpu_interpret.sweep(build, cases)
    expected = ["verified", "crashed", "failed", "raised", "failed", "failed", "verified", "raised"]
    assert verdicts(sweep) == expected
    assert (sweep.verdict, sweep.smallest_failing.case) == ("failed", (2, 5))
    assert sweep[1].output == "last words\n"
    assert "in build" in sweep[3].error
    lines = [" ".join(line.split()) for line in str(sweep).splitlines()]
    assert lines[:5] == [
        "size fault case at verdict",
        "8 verified",
        "8 kill crashed its process died: Killed",
        f"3 failed out-of-bounds [{sweep[2].findings[0].rule}] at <mlir>:7",
        "8 raise raised ValueError: no such tile",
    ]
    assert "8 cases: 3 failed, 2 verified, 2 raised, 1 crashed" in lines
    assert "smallest failing case: case=(2, 5)" in lines


@newest_jax
def test_a_case_that_hangs_is_stopped(build):
    sweep = mgpu_interpret.sweep(build, {"size": [8], "fault": ["hang"]}, timeout=0.1)
    assert (sweep.verdict, sweep.smallest_failing) == ("incomplete", None)
    assert sweep[0].error == "stopped after 0.1 seconds"


@newest_jax
def test_a_crash_does_not_break_a_process_pool(build):
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        sweep = mgpu_interpret.sweep(build, CRASHING, executor=pool)
    same_size = mgpu_interpret.Sweep((sweep[0], sweep[1]))
    assert str(same_size).splitlines()[0].split() == ["fault", "verdict"]
    assert verdicts(sweep) == ["verified", "crashed", "failed", "raised"]


@newest_jax
def test_a_dask_cluster(build):
    import distributed

    options = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1"}
    # Without a dashboard the scheduler still serves HTTP, by default on a fixed port.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(**options, dashboard_address=None) as cluster,
        distributed.Client(cluster) as client,
    ):
        sweep = mgpu_interpret.sweep(build, CRASHING, executor=client.get_executor())
    assert verdicts(sweep) == ["verified", "crashed", "failed", "raised"]


@pytest.mark.parametrize(
    ("cases", "options", "message"),
    [
        ([], {}, "no cases"),
        ({"size": 8}, {}, "a list for each key, found size=8"),
        ([8], {"timeout": 0}, "timeout takes"),
        ([8], {"sm": 2}, "no option 'sm'"),
        ([8], {"trace": "trace.json"}, "writes no trace"),
    ],
)
def test_bad_arguments(cases, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mgpu_interpret.sweep(make_build(), cases, **options)


@newest_jax
def test_pallas_kernels(one_core):
    def build(kind):
        def body(x, at, out, tile):
            tile[...] = x[at[0]]
            if kind != "unfenced":
                plgpu.commit_smem()
            plgpu.copy_smem_to_gmem(tile, out)
            plgpu.wait_smem_to_gmem(0)

        scratch = [plgpu.SMEM(X.shape, X.dtype)]
        kernel = plgpu.kernel(body, out_type=jax.typeof(X), scratch_types=scratch)
        x, at = jax.ShapeDtypeStruct((1 << 21, 128), X.dtype), np.array([1], np.int32)
        match kind:
            case "arrays":
                x = np.stack([X, X])
            case "no index":
                at = jax.ShapeDtypeStruct(at.shape, at.dtype)
            case "mesh":
                x, mesh = jax.ShapeDtypeStruct((2, 128), X.dtype), jax.make_mesh((4,), ("d",))
                kernel = jax.shard_map(
                    kernel, mesh=mesh, in_specs=P(), out_specs=P(), check_vma=False
                )
            case "launches itself":
                return kernel(np.stack([X, X]), at)
            case "no kernel":
                return (lambda: 1), ()
        return kernel, (x, at)

    kinds = ["1 GB", "unfenced", "arrays", "mesh", "no index", "no kernel", "launches itself"]
    sweep = mgpu_interpret.sweep(build, kinds)
    assert verdicts(sweep) == ["verified", "failed", *["verified"] * 2, *["raised"] * 2, "verified"]
    assert [result.case for result in sweep if result.ran_on_zeros] == ["mesh"]
    assert "plgpu.commit_smem()" in sweep[1].findings[0].fix
    assert "depends on argument 1" in sweep[4].error
    assert "launched no kernel" in sweep[5].error


@newest_jax
def test_the_example_fails_exactly_with_fewer_steps_than_stages(one_core, capsys):
    runpy.run_path(str(ROOT / "examples/sweep_pipeline.py"), run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    rows = [line.split() for line in lines[1 : lines.index("")]]
    assert len(rows) == 8
    for steps, stages, verdict, *_ in rows:
        assert verdict == ("failed" if int(steps) < int(stages) else "verified")
    assert "smallest failing case: steps=2, stages=4" in lines
    assert "plgpu.barrier_wait(full.at[slot])" in map(str.strip, lines)
