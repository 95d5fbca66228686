"""Small kernels, and ways to run them, that the tests share."""

import linecache
import os
import subprocess
import sys
from pathlib import Path

import jax
import mgpu_interpret
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu

ROOT = Path(__file__).parents[2]
X = np.arange(128, dtype=np.float32)
TWO_WARPGROUPS = {"num_threads": 2, "thread_name": "wg"}
PAIR = {"cluster": (2,), "cluster_names": ("pair",)}
SWIZZLED = (plgpu.TilingTransform((8, 64)), plgpu.SwizzleTransform(128))

# For tests of the translator, whose kernels need not compile or may span devices.
at_warpgroup_grain = pytest.mark.usefixtures("warpgroup_grain")
DEFAULTS = {}

twins = pytest.mark.parametrize("buggy", [False, True], ids=["correct", "buggy"])
newest_jax = pytest.mark.skipif(jax.__version__ == "0.11.0", reason="JAX 0.11.0 lacks the API")
oldest_jax = pytest.mark.skipif(jax.__version__ != "0.11.0", reason="later JAX lacks the API")


def like(array):
    return jax.ShapeDtypeStruct(array.shape, array.dtype)


def smem(array=X, *leading, **options):
    return plgpu.SMEM((*leading, *array.shape), array.dtype, **options)


def kernel(body, out=X, scratch=(), **options):
    """`out` holds arrays with the types of the outputs."""
    return plgpu.kernel(body, out_type=jax.tree.map(like, out), scratch_types=scratch, **options)


def integers(shape, dtype=np.float32, seed=0):
    """Small enough that sums of products are exact."""
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(dtype)


def product(a, b):
    return a.astype(np.float32) @ b.astype(np.float32)


def assert_same(actual, expected):
    for got, wanted in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        got, wanted = np.asarray(got), np.asarray(wanted)
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        np.testing.assert_array_equal(got.astype(np.float64), wanted.astype(np.float64))


def run_clean(function, *args, verdict="verified", **options):
    """Returns the outputs of a function whose kernels have no finding at all."""
    with mgpu_interpret.interpret(**DEFAULTS | options) as session:
        result = function(*args)
    assert (session.verdict, session.findings) == (verdict, [])
    return result


def check(body, inputs, expected, scratch=(), **options):
    assert_same(run_clean(kernel(body, expected, scratch, **options), *inputs), expected)


def run_failing(function, *args, verdict="failed", **options):
    """Returns the findings of the error that leaves the block."""
    block = mgpu_interpret.interpret(**DEFAULTS | options)
    with pytest.raises(mgpu_interpret.KernelError) as caught, block:
        function(*args)
    assert caught.value.verdict == verdict
    return caught.value.findings


def marks(finding):
    """Returns the comment on each line of a finding."""
    lines = (linecache.getline(at.file, at.line) for at in finding.locations)
    return {line.partition("  # ")[2].strip() for line in lines}


def assert_finding(finding, rule, ref, *comments):
    assert finding.rule == rule
    assert f"'{ref}'" in finding.message
    assert marks(finding) == set(comments)


def check_twin(buggy, function, inputs, expected, finding, **options):
    """`finding` has the rule, the ref and the comments on the lines of the bug's only error."""
    if not buggy:
        assert_same(run_clean(function, *inputs, **options), expected)
        return
    [error] = [f for f in run_failing(function, *inputs, **options) if f.severity == "error"]
    assert_finding(error, *finding)


def handover(buggy=False, **options):
    """Returns a kernel that adds 1. With the bug it has the race `HANDOVER_RACE`."""

    def body(x, out, slot, ready):
        @pl.when(lax.axis_index("wg") == 0)
        def _():
            slot[...] = x[...] + 1  # produces
            plgpu.barrier_arrive(ready)

        @pl.when(lax.axis_index("wg") == 1)
        def _():
            if not buggy:
                plgpu.barrier_wait(ready)
            out[...] = slot[...]  # consumes
            if buggy:
                plgpu.barrier_wait(ready)

    return kernel(body, X, [smem(), plgpu.Barrier()], **TWO_WARPGROUPS, **options)


HANDOVER_RACE = ("HB1", "slot", "produces", "consumes")


def stuck():
    def body(x, out, never):
        plgpu.barrier_wait(never)  # waits
        out[...] = x[...]

    return kernel(body, X, [plgpu.Barrier()])


def read_unwritten(out=X, **options):
    def body(out, fresh):
        out[...] = fresh[...]  # reads

    return kernel(body, out, [smem(out)], **options)


def python(*args, cwd=None):
    """Runs a new interpreter that can import this module."""
    paths = [str(Path(__file__).parent), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    path = os.pathsep.join(os.path.abspath(path) for path in paths if path)
    return subprocess.run(
        [sys.executable, *map(str, args)],
        cwd=cwd,
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
