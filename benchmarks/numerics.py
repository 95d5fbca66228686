"""Matmuls whose sums are those of a tensor core."""

import functools
from collections.abc import Iterator

import jax.numpy as jnp
import numpy as np
import workloads
from measure import Row, ratio, take_turns
from production import hopper_matmul, of_pallas, random, time_sgemm

N = 2048
REPEATS = 5


def matmuls() -> Iterator[Row]:
    a, b = random((N, N), 0), random((N, N), 1)
    narrow = [x.astype(jnp.float8_e4m3fn) for x in (a, b)]
    product = np.empty((N, N), np.float32)
    sgemm = functools.partial(time_sgemm, a.astype(np.float32), b.astype(np.float32), product)
    half = of_pallas("exact f16 matmul", "sm_90a", hopper_matmul, a, b)
    function = workloads.make_matmul(N, narrow[0].dtype)
    fp8 = of_pallas("default fp8 matmul", "sm_90a", function, narrow[0], narrow[1].T)
    for kernel, numerics, factors in ((half, "exact", (a, b)), (fp8, "fast", narrow)):
        expected = np.matmul(*(x.astype(np.float32) for x in factors))
        tolerance = 0.01 * float(np.abs(expected).max())
        for level, suffix in (("warpgroup", ""), (None, ", default level")):
            actual = kernel.run(level, numerics=numerics)[1]
            np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, equal_nan=False)
            ours = kernel.measure(level=level, numerics=numerics)
            times = take_turns(REPEATS, {"sgemm": sgemm, "ours": ours})
            yield ratio(f"{kernel.name}{suffix} / sgemm", times["ours"], times["sgemm"], 30)
