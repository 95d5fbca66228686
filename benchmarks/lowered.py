"""What it costs to run JAX's own lowering of a kernel, lane by lane."""

import os
import statistics
import subprocess
import sys
from collections.abc import Iterator

import jax
import numpy as np
import production
from measure import Row, ratio, take_turns

N = 1024
NAME = f"JAX's Hopper matmul at {N}^3"


def make_matmul() -> production.Kernel:
    a, b = (production.random((N, N), seed) for seed in range(2))
    return production.of_pallas(NAME, "sm_90a", production.hopper_matmul, a, b)


def time_compiling() -> float:
    """All that a first call takes more than a second: tracing, JAX's lowering, and mgpu's."""
    jax.block_until_ready(jax.jit(jax.numpy.negative)(1))
    call = make_matmul().measure(level="lowered")
    return call() - call()


def matmul() -> Iterator[Row]:
    kernel = make_matmul()
    levels = {"lowered": "lowered", "warpgroup": "warpgroup", "default": None}
    for level in ("warpgroup", None):
        np.testing.assert_array_equal(kernel.run(level=level)[1], kernel.run(level="lowered")[1])
    measures = {name: kernel.measure(level=level) for name, level in levels.items()}
    times = take_turns(production.REPEATS, measures)
    yield ratio(f"{NAME}, lowered / warpgroup", times["lowered"], times["warpgroup"], 10)
    yield ratio(f"{NAME}, default / lowered", times["default"], times["lowered"], 1.5)

    environment = os.environ | {"MGPU_CACHE_SIZE": "0"}
    seconds = [
        float(subprocess.check_output([sys.executable, __file__], env=environment))
        for _ in range(3)
    ]
    yield Row(f"compiling {NAME}, lowered", statistics.median(seconds), " s", 5, "")


if __name__ == "__main__":
    print(time_compiling())
