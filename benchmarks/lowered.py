"""What it costs to run JAX's own lowering of a kernel, lane by lane."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import production
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu
from measure import Row, quietly, ratio, speed_up, take_turns

ROUNDS = 3
# Of the elementwise kernel and the row norm: 16M elements, in tiles of 64 rows.
SHAPE, TILE_ROWS, TILES_PER_BLOCK = (1 << 17, 128), 64, 4


def map_tiles(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Returns a kernel that pipelines tiles through shared memory."""
    rows = TILE_ROWS * TILES_PER_BLOCK
    spec = plgpu.BlockSpec((TILE_ROWS, SHAPE[1]), lambda i: (i, 0))

    def step(_: Any, tile: Any, result: Any) -> None:
        result[...] = function(tile)

    def body(x: Any, out: Any) -> None:
        part = pl.ds(jax.lax.axis_index("block") * rows, rows)
        plgpu.emit_pipeline(
            step, grid=(TILES_PER_BLOCK,), in_specs=[spec], out_specs=[spec], max_concurrent_steps=2
        )(x.at[part], out.at[part])

    out_type = jax.ShapeDtypeStruct(SHAPE, np.float32)
    kernel: Callable[[Any], Any] = plgpu.kernel(
        body, out_type=out_type, grid=(SHAPE[0] // rows,), grid_names=("block",)
    )
    return kernel


def normalise(tile: Any) -> Any:
    x = plgpu.load(tile, layout=plgpu.Layout.WGMMA, optimized=False)
    scale = jax.lax.rsqrt((x * x).sum(axis=1))
    return x * jax.lax.broadcast_in_dim(scale, x.shape, [0])


def make_matmul(name: str, arch: str, function: Callable[..., Any], n: int) -> production.Kernel:
    a, b = (production.random((n, n), seed) for seed in range(2))
    return production.of_pallas(f"JAX's {name} matmul at {n}^3", arch, function, a, b)


def compare_levels(kernel: production.Kernel, at_most: float) -> Row:
    levels = ("lowered", "warpgroup")
    fine, coarse = (np.float32(kernel.run(level=level)[1]) for level in levels)
    np.testing.assert_allclose(fine, coarse, rtol=0, atol=4e-3 * float(np.abs(coarse).max()))
    times = take_turns(ROUNDS, {level: kernel.measure(level=level) for level in levels})
    name = f"{kernel.name}, lowered / warpgroup"
    return ratio(name, times["lowered"], times["warpgroup"], at_most)


def at_real_size() -> Iterator[Row]:
    n = production.N
    yield compare_levels(make_matmul("Hopper", "sm_90a", production.hopper_matmul, n), 2)
    yield compare_levels(make_matmul("Blackwell", "sm_100a", production.blackwell_matmul, n), 2)
    q = production.random(production.ATTENTION_SHAPE, 0) / 4
    attention = production.of_pallas("JAX's attention", "sm_90a", production.attention, q, q, q)
    yield compare_levels(attention, 3)
    full, sync = (attention.measure(level="lowered", sync_only=flag) for flag in (False, True))
    times = take_turns(1, {"full": full, "sync": sync})
    name = f"{attention.name}, lowered, full / sync-only"
    yield speed_up(name, times["sync"], times["full"], 3)
    x = np.float32(production.random(SHAPE, 0))
    for name, function in (
        ("elementwise", lambda tile: tile[...] * 2 + 1),
        ("row norm", normalise),
    ):
        yield compare_levels(production.of_pallas(name, "sm_90a", map_tiles(function), x), 3)


def time_compiling() -> float:
    """All that a first call takes more than a second: tracing, JAX's lowering, and mgpu's."""
    call = make_matmul("Hopper", "sm_90a", production.hopper_matmul, 1024).measure(level="lowered")
    return call() - call()


def time_unrolled(steps: int) -> float:
    """Returns the CPU seconds of a first call, with JAX's tracing and lowering."""

    def body(x: Any, out: Any, tile: Any) -> None:
        for step in range(steps):
            tile[...] = x[...] + step
            plgpu.commit_smem()
            plgpu.copy_smem_to_gmem(tile, out.at[step])
            plgpu.wait_smem_to_gmem(0)

    out_type = jax.ShapeDtypeStruct((steps, 128), np.float32)
    kernel = plgpu.kernel(
        body,
        out_type=out_type,
        scratch_types=[plgpu.SMEM((128,), np.float32)],
        # With the other semantics, JAX's own inference of layouts is quadratic in the steps.
        compiler_params=plgpu.CompilerParams(lowering_semantics=plgpu.LoweringSemantics.Lane),
    )
    with quietly("sm_90a", level="lowered"):
        start = time.process_time()
        jax.block_until_ready(kernel(np.arange(128, dtype=np.float32)))
        return time.process_time() - start


def time_in_new_process(*arguments: str) -> float:
    environment = os.environ | {"MGPU_CACHE_SIZE": "0"}
    return float(subprocess.check_output([sys.executable, __file__, *arguments], env=environment))


def kernels() -> Iterator[Row]:
    yield from at_real_size()
    seconds = statistics.median(time_in_new_process() for _ in range(ROUNDS))
    yield Row("compiling JAX's Hopper matmul, lowered", seconds, " s", 5, "")
    long, short = ([time_in_new_process(steps)] for steps in ("2000", "200"))
    yield ratio("an unrolled kernel, 2,000 steps / 200", long, short, 11)


if __name__ == "__main__":
    jax.block_until_ready(jax.jit(jnp.negative)(1))
    print(time_unrolled(int(sys.argv[1])) if sys.argv[1:] else time_compiling())
