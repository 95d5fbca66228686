"""Race-free Pallas kernels that JAX's own interpreter can run too.

Each takes a size, and returns a function, its inputs and its exact output.
"""

# JAX's decorators have no types here.
# mypy: disable-error-code="untyped-decorator"

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu

type Workload = tuple[Callable[..., Any], tuple[Any, ...], Any]


def _small_ints(shape: tuple[int, ...], dtype: Any, seed: int = 0) -> Any:
    rng = np.random.default_rng(seed)
    return rng.integers(-2, 3, shape, dtype=np.int8).astype(dtype)


def make_matmul(n: int, dtype: Any, tile: int = 128, stages: int = 2) -> Any:
    """n^3 matmul, f32 accumulator, TMA ring feeding wgmma. For 8-bit types, B comes transposed.

    (n/tile)^2 blocks, whose steps take 128 bytes of K. A step is 2 TMA loads, 1 barrier wait,
    1 wgmma and 1 wgmma_wait.
    """
    tile_k = 128 // np.dtype(dtype).itemsize
    steps, is_transposed = n // tile_k, tile_k == 128
    layout = (plgpu.TilingTransform((8, tile_k)), plgpu.SwizzleTransform(128))

    def body(a: Any, b: Any, out: Any, a_ring: Any, b_ring: Any, out_tile: Any, full: Any) -> None:
        rows = pl.ds(lax.axis_index("m") * tile, tile)
        cols = pl.ds(lax.axis_index("n") * tile, tile)

        def fetch(step: Any, slot: Any) -> None:
            ks = pl.ds(step * tile_k, tile_k)
            plgpu.copy_gmem_to_smem(a.at[rows, ks], a_ring.at[slot], full.at[slot])
            source = b.at[cols, ks] if is_transposed else b.at[ks, cols]
            plgpu.copy_gmem_to_smem(source, b_ring.at[slot], full.at[slot])

        for slot in range(min(stages, steps)):
            fetch(slot, slot)

        def accumulate(acc: Any) -> Any:
            @pl.loop(0, steps)
            def _(step: Any) -> None:
                slot = lax.rem(step, stages)
                plgpu.barrier_wait(full.at[slot])
                right = b_ring.at[slot].transpose((1, 0)) if is_transposed else b_ring.at[slot]
                plgpu.wgmma(acc, a_ring.at[slot], right)
                plgpu.wgmma_wait(0)
                pl.when(step + stages < steps)(lambda: fetch(step + stages, slot))

            return acc[...]

        out_tile[...] = pl.run_scoped(accumulate, plgpu.ACC((tile, tile), jnp.float32))
        plgpu.commit_smem()
        plgpu.copy_smem_to_gmem(out_tile, out.at[rows, cols])
        plgpu.wait_smem_to_gmem(0)

    b_tile = (tile, tile_k) if is_transposed else (tile_k, tile)
    return plgpu.kernel(
        body,
        out_type=jax.ShapeDtypeStruct((n, n), jnp.float32),
        scratch_types=[
            plgpu.SMEM((stages, tile, tile_k), dtype, transforms=layout),
            plgpu.SMEM((stages, *b_tile), dtype, transforms=layout),
            plgpu.SMEM((tile, tile), jnp.float32),
            plgpu.Barrier(num_arrivals=2, num_barriers=stages),
        ],
        grid=(n // tile, n // tile),
        grid_names=("m", "n"),
    )


def matmul(n: int) -> Workload:
    a, b = _small_ints((n, n), np.float16, 1), _small_ints((n, n), np.float16, 2)
    return make_matmul(n, np.float16), (a, b), a.astype(np.float32) @ b.astype(np.float32)


def ping_pong(n: int, payload: bool = True) -> Workload:
    """Two warpgroups hand one SMEM slot back and forth for n rounds.

    A round is 4 barrier ops, plus 1 SMEM write and 1 SMEM read if `payload`.
    """

    def body(x: Any, out: Any, slot: Any, full: Any, empty: Any) -> None:
        role = lax.axis_index("wg")

        @pl.when(role == 0)
        def _producer() -> None:
            value = x[...]

            @pl.loop(0, n)
            def _(i: Any) -> None:
                if payload:
                    slot[...] = value + i
                plgpu.barrier_arrive(full)
                plgpu.barrier_wait(empty)

        @pl.when(role == 1)
        def _consumer() -> None:
            def consume(_: Any, total: Any) -> Any:
                plgpu.barrier_wait(full)
                total += slot[...] if payload else 1
                plgpu.barrier_arrive(empty)
                return total

            out[...] = lax.fori_loop(0, n, consume, x[...] * 0)

    fn = plgpu.kernel(
        body,
        out_type=jax.ShapeDtypeStruct((128,), jnp.int32),
        scratch_types=[plgpu.SMEM((128,), jnp.int32), plgpu.Barrier(), plgpu.Barrier()],
        num_threads=2,
        thread_name="wg",
    )
    x = _small_ints((128,), np.int64)
    expected = n * x + n * (n - 1) // 2 if payload else np.full(128, n)
    return fn, (x.astype(np.int32),), expected.astype(np.int32)


def barriers_only(n: int) -> Workload:
    """`ping_pong` with no memory traffic: the cost of a bare barrier op."""
    return ping_pong(n, payload=False)


def tma_stream(n: int, ring: int = 4, tile: tuple[int, int] = (8, 128)) -> Workload:
    """Copies n 4 KiB tiles GMEM -> SMEM ring -> GMEM.

    A tile is 1 TMA load, 1 barrier wait, 1 TMA store and 1 store wait.
    """

    def body(x: Any, out: Any, slots: Any, full: Any) -> None:
        def fetch(i: Any, slot: Any) -> None:
            plgpu.copy_gmem_to_smem(x.at[i], slots.at[slot], full.at[slot])

        for slot in range(min(ring, n)):
            fetch(slot, slot)

        @pl.loop(0, n)
        def _(i: Any) -> None:
            slot = lax.rem(i, ring)
            plgpu.barrier_wait(full.at[slot])
            plgpu.copy_smem_to_gmem(slots.at[slot], out.at[i])
            plgpu.wait_smem_to_gmem(0)
            pl.when(i + ring < n)(lambda: fetch(i + ring, slot))

    fn = plgpu.kernel(
        body,
        out_type=jax.ShapeDtypeStruct((n, *tile), jnp.float32),
        scratch_types=[
            plgpu.SMEM((ring, *tile), jnp.float32),
            plgpu.Barrier(num_barriers=ring),
        ],
    )
    x = np.arange(n * tile[0] * tile[1], dtype=np.float32).reshape(n, *tile)
    return fn, (x,), x


def grid_tiles(n: int, warpgroups: int = 1, tile: tuple[int, int] = (8, 128)) -> Workload:
    """n blocks; each warpgroup reads its own 4 KiB GMEM tile and writes one."""

    def body(x: Any, out: Any) -> None:
        block, wg = lax.axis_index("block"), lax.axis_index("wg")
        out[block, wg] = x[block, wg] + block.astype(jnp.float32)

    shape = (n, warpgroups, *tile)
    fn = plgpu.kernel(
        body,
        out_type=jax.ShapeDtypeStruct(shape, jnp.float32),
        grid=(n,),
        grid_names=("block",),
        num_threads=warpgroups,
        thread_name="wg",
    )
    x = _small_ints(shape, np.float32)
    return fn, (x,), x + np.arange(n, dtype=np.float32).reshape(n, 1, 1, 1)


def grid_tiles_2wg(n: int) -> Workload:
    """`grid_tiles` with two warpgroups a block."""
    return grid_tiles(n, warpgroups=2)


# With each, its smallest size.
WORKLOADS: dict[Callable[[int], Workload], int] = {
    matmul: 128,
    ping_pong: 1,
    barriers_only: 1,
    tma_stream: 1,
    grid_tiles: 1,
    grid_tiles_2wg: 1,
}
