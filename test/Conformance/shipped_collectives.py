"""Runs the kernels that JAX ships for several devices against NumPy, on all CPU devices."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.pallas.ops.gpu import (
    all_gather_mgpu,
    collective_matmul_mgpu,
    hopper_matmul_mgpu,
    reduce_scatter_mgpu,
)
from jax.sharding import PartitionSpec as P
from shipped_kernels import compare, random, wide
from worker import serve

DEVICES = jax.device_count()


def on_mesh(function, in_specs, out_specs):
    mesh = jax.sharding.Mesh(jax.devices(), ["x"])
    options = {"in_specs": in_specs, "out_specs": out_specs, "check_vma": False}
    return jax.jit(jax.shard_map(function, mesh=mesh, **options))


def collective_matmul():
    a, b = random(DEVICES * 256, 192), random(192, DEVICES * 256)
    matmul = functools.partial(
        collective_matmul_mgpu.all_gather_lhs_matmul,
        axis_name="x",
        config=hopper_matmul_mgpu.TuningConfig(64, 64, 64, 2),
        dtype=jnp.float16,
    )
    return on_mesh(matmul, (P("x"), P(None, "x")), P(None, "x"))(a, b), wide(a) @ wide(b)


def all_gather():
    x = random(DEVICES * 128, 256)
    gather = functools.partial(all_gather_mgpu.all_gather, axis_name="x")
    return on_mesh(gather, P("x"), P("x"))(x), np.tile(wide(x), (DEVICES, 1))


def reduce_scatter(dimension):
    x = random(DEVICES, DEVICES * 64, 256)
    scatter = functools.partial(
        reduce_scatter_mgpu.reduce_scatter, axis_name="x", scatter_dimension=dimension
    )
    total = wide(x).sum(0)
    expected = np.tile(total, (DEVICES, 1)) if dimension is None else total
    return on_mesh(scatter, P("x"), P("x"))(x.reshape(-1, 256)), expected


CASES = {
    "Collective matmul": collective_matmul,
    "All-gather": all_gather,
    "Reduce-scatter": functools.partial(reduce_scatter, 0),
    "All-reduce": functools.partial(reduce_scatter, None),
}

if __name__ == "__main__":
    serve({name: functools.partial(compare, "sm_90a", run) for name, run in CASES.items()})
