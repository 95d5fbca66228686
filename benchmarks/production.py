"""Matmuls and attention at production size."""

import contextlib
import dataclasses
import functools
import io
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import mgpu_interpret
import numpy as np
import threadpoolctl  # type: ignore[import-untyped]
from jax.experimental.pallas.ops.gpu import (
    attention_mgpu,
    blackwell_matmul_mgpu,
    hopper_matmul_mgpu,
)
from measure import EXAMPLES, THREADS, Measure, Row, quietly, ratio, speed_up, take_turns, timed

N = 4096
ATTENTION_SHAPE = (1, 4096, 8, 128)
REPEATS = 8


def random(shape: tuple[int, ...], seed: int) -> Any:
    return np.random.default_rng(seed).standard_normal(shape, np.float32).astype(np.float16)


def hopper_matmul(a: Any, b: Any) -> Any:
    split = hopper_matmul_mgpu.MatmulDimension.N
    config = hopper_matmul_mgpu.TuningConfig(128, 128, 64, 4, wg_dimension=split)
    return hopper_matmul_mgpu.matmul(a, b, None, config)


def blackwell_matmul(a: Any, b: Any) -> Any:
    config = blackwell_matmul_mgpu.TuningConfig(128, 128, 64, 4, collective=True)
    return blackwell_matmul_mgpu.matmul_kernel(a, b, config)


def attention(q: Any, k: Any, v: Any) -> Any:
    return attention_mgpu.attention(q, k, v, attention_mgpu.TuningConfig(64, 128, 2))


@dataclasses.dataclass(frozen=True)
class Kernel:
    name: str
    # Takes options, and returns the seconds and the output.
    run: Callable[..., tuple[float, Any]]

    def measure(self, **options: Any) -> Measure:
        return lambda: self.run(**options)[0]


def of_example(name: str, *arrays: Any) -> Kernel:
    def run(**options: Any) -> tuple[float, Any]:
        start = time.perf_counter()
        with contextlib.redirect_stderr(io.StringIO()):
            result = mgpu_interpret.run(EXAMPLES / name, *arrays, **options)
        return time.perf_counter() - start, result.outputs[0]

    return Kernel(name, run)


def of_pallas(name: str, arch: str, function: Callable[..., Any], *arrays: Any) -> Kernel:
    jitted, args = jax.jit(function), list(map(jnp.asarray, arrays))

    def run(level: str | None = "warpgroup", **options: Any) -> tuple[float, Any]:
        with quietly(arch, level=level, **options):
            start = time.perf_counter()
            output = jitted(*args).block_until_ready()
            return time.perf_counter() - start, output

    return Kernel(name, run)


def compare(kernel: Kernel, against: str, baseline: Measure, expected: Any) -> Iterator[Row]:
    # The outputs of JAX's kernels are rounded to f16.
    tolerance = 4e-3 * float(np.abs(expected).max())
    np.testing.assert_allclose(kernel.run()[1], expected, rtol=0, atol=tolerance, equal_nan=False)
    times = take_turns(
        REPEATS,
        {
            "baseline": baseline,
            "full": kernel.measure(),
            "unchecked": kernel.measure(checks=False),
            "sync": kernel.measure(sync_only=True),
        },
    )
    yield ratio(f"{kernel.name} / {against}", times["full"], times["baseline"], 1.5)
    yield ratio(f"{kernel.name} / checks off", times["full"], times["unchecked"], 1.1)
    yield speed_up(f"{kernel.name}, full / sync-only", times["sync"], times["full"], 10)


def time_sgemm(a: Any, b: Any, product: Any) -> float:
    seconds = timed(lambda: np.matmul(a, b, out=product))
    # OpenBLAS's threads spin for a while, and would take cores from what follows.
    time.sleep(0.3)
    return seconds


def matmuls() -> Iterator[Row]:
    a, b = random((N, N), 0), random((N, N), 1)
    wide_a, wide_b = a.astype(np.float32), b.astype(np.float32)
    product = wide_a @ wide_b
    sgemm = functools.partial(time_sgemm, wide_a, wide_b, product)
    for kernel in (
        of_example("hopper_matmul.mlir", a, b),
        of_example("blackwell_matmul.mlir", a, b),
        of_pallas("JAX's Hopper matmul", "sm_90a", hopper_matmul, a, b),
        of_pallas("JAX's Blackwell matmul", "sm_100a", blackwell_matmul, a, b),
    ):
        yield from compare(kernel, "sgemm", sgemm, product)


def plain_attention(q: Any, k: Any, v: Any) -> Any:
    """In f32 with the heads outermost, which is XLA's fastest form on a CPU."""
    return jax.nn.softmax(q @ k.mT) @ v


def attention_forward() -> Iterator[Row]:
    q, k, v = (random(ATTENTION_SHAPE, seed) for seed in range(3))
    q /= np.sqrt(q.shape[-1])
    wide = [jnp.asarray(x[0].swapaxes(0, 1), jnp.float32) for x in (q, k, v)]
    baseline = functools.partial(jax.jit(plain_attention), *wide)
    kernel = of_pallas("JAX's attention", "sm_90a", attention, q, k, v)
    yield from compare(kernel, "XLA", lambda: timed(baseline), baseline().swapaxes(0, 1)[None])


def threads() -> Iterator[Row]:
    if THREADS < 2:
        print("not measured: 2 threads / 1, since only one core is available")
        return
    a, b = random((N, N), 0), random((N, N), 1)
    q = random(ATTENTION_SHAPE, 0) / 4
    wide, product = a.astype(np.float32), np.empty((N, N), np.float32)

    def sgemm(count: int) -> float:
        with threadpoolctl.threadpool_limits(count):
            return time_sgemm(wide, wide, product)

    # Virtual cores may share their hardware, and then nothing reaches the target.
    times = take_turns(6, {str(n): functools.partial(sgemm, n) for n in (1, 2)})
    host = speed_up("", times["2"], times["1"], 1.8)
    print(f"for comparison, sgemm with 1 thread / 2: {host.value:.2f}x, {host.figures}")
    for kernel in (
        of_example("hopper_matmul.mlir", a, b),
        of_example("blackwell_matmul.mlir", a, b),
        of_pallas("JAX's attention", "sm_90a", attention, q, q, q),
    ):
        times = take_turns(6, {str(n): kernel.measure(host_threads=n) for n in (1, 2)})
        yield speed_up(f"{kernel.name}, 1 thread / 2", times["2"], times["1"], 1.8)
