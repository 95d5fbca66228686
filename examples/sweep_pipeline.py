"""Sweeps a pipelined sum of rows, and finds a bug that shows only with fewer steps than stages.

Run it with `.venv/bin/python examples/sweep_pipeline.py`.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import mgpu_interpret
from jax import lax
from jax.experimental.pallas import mosaic_gpu as plgpu

WIDTH = 128


def build(steps: int, stages: int) -> tuple[Callable[..., jax.Array], list[jax.ShapeDtypeStruct]]:
    def sum_rows(x: jax.Ref, out: jax.Ref, ring: jax.Ref, full: jax.Ref) -> None:
        def fetch(step: int | jax.Array) -> None:
            slot = lax.rem(step, stages)
            plgpu.copy_gmem_to_smem(x.at[step], ring.at[slot], full.at[slot])

        def add(step: jax.Array, total: jax.Array) -> jax.Array:
            slot = lax.rem(step, stages)
            plgpu.barrier_wait(full.at[slot])
            return total + ring[slot]

        def add_and_refill(step: jax.Array, total: jax.Array) -> jax.Array:
            total = add(step, total)
            plgpu.commit_smem()
            fetch(step + stages)
            return total

        for step in range(min(stages, steps)):
            fetch(step)
        refills = max(steps - stages, 0)
        total = lax.fori_loop(0, refills, add_and_refill, jnp.zeros(WIDTH, jnp.float32))
        # The bug: this drains every stage, filled or not. It should end at `steps`.
        out[...] = lax.fori_loop(refills, refills + stages, add, total)

    kernel = plgpu.kernel(
        sum_rows,
        out_type=jax.ShapeDtypeStruct((WIDTH,), jnp.float32),
        scratch_types=[
            plgpu.SMEM((stages, WIDTH), jnp.float32),
            plgpu.Barrier(num_barriers=stages),
        ],
    )
    return kernel, [jax.ShapeDtypeStruct((steps, WIDTH), jnp.float32)]


if __name__ == "__main__":
    print(mgpu_interpret.sweep(build, {"steps": [4096, 4, 3, 2], "stages": [2, 4]}))
