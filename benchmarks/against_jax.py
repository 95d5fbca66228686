"""The same workloads here and in JAX's own interpreter, with its race detection on.

That has no lanes, so these run at warpgroup grain.
"""

import contextlib
import functools
import importlib
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import mgpu_interpret
import numpy as np
from measure import Row, ratio, speed_up, timed
from workloads import WORKLOADS, Workload, matmul

BASELINE_SECONDS = 10


def in_jax() -> contextlib.AbstractContextManager[Any]:
    params = importlib.import_module("jax._src.pallas.mosaic_gpu.interpret.params")
    mode: contextlib.AbstractContextManager[Any] = params.force_gpu_interpret_mode(
        params.InterpretGPUParams(detect_races=True)
    )
    return mode


def here() -> contextlib.AbstractContextManager[mgpu_interpret.Session]:
    return mgpu_interpret.interpret("sm_90a", level="warpgroup")


def prepare(build: Callable[[int], Workload], size: int) -> Callable[[], float]:
    """Compiles the workload. The result times one call, and checks its values."""
    function, inputs, expected = build(size)
    args = list(map(jnp.asarray, inputs))
    compiled = jax.jit(function).lower(*args).compile()

    def measure() -> float:
        outputs: list[Any] = []
        seconds = timed(lambda: outputs.append(jax.block_until_ready(compiled(*args))))
        np.testing.assert_array_equal(outputs[0], expected)
        return seconds

    return measure


def warm() -> Iterator[Row]:
    for build, smallest in WORKLOADS.items():
        size = max(smallest, 256)
        with in_jax():
            while (first := (measure := prepare(build, size))()) < BASELINE_SECONDS:
                size *= 2
            baseline = [first, measure(), measure()]
        with here() as session:
            measure = prepare(build, size)
            seconds = [statistics.median(measure() for _ in range(7)) for _ in baseline]
        assert session.verdict == "verified"
        target = 200 if build is matmul else 1000
        yield speed_up(f"{build.__name__}({size}), JAX / mgpu", seconds, baseline, target)


def time_first_calls(side: str) -> dict[str, float]:
    """The first of them also pays for setting the interpreter up."""
    times = {}
    jax.block_until_ready(jax.jit(jnp.negative)(1))
    for build, size in WORKLOADS.items():
        function, inputs, _ = build(size)

        def call(function: Any, inputs: Any) -> Any:
            with in_jax() if side == "jax" else here():
                return jax.block_until_ready(jax.jit(function)(*inputs))

        times[f"{build.__name__}({size})"] = timed(functools.partial(call, function, inputs))
    return times


def first_calls() -> Iterator[Row]:
    def in_new_process(side: str) -> Any:
        environment = os.environ | {"MGPU_CACHE_SIZE": "0"}
        return json.loads(
            subprocess.check_output([sys.executable, __file__, side], env=environment)
        )

    ours, theirs = zip(*[map(in_new_process, ("mgpu", "jax")) for _ in range(3)], strict=True)
    for name in ours[0]:
        seconds, baseline = ([run[name] for run in side] for side in (ours, theirs))
        yield ratio(f"first call of {name}, mgpu / JAX", seconds, baseline, 1)


if __name__ == "__main__":
    print(json.dumps(time_first_calls(sys.argv[1])))
