"""Writes each of the kernels that JAX ships as a program for mgpu-opt, with its inputs.

`mgpu_interpret.lower` takes no `shard_map`, so this records the launches of a real run instead.
"""

import contextlib
import dataclasses
import io
import re
from collections.abc import Callable
from functools import cache, partial
from unittest import mock

import jax
import jax.numpy as jnp
import mgpu_interpret
import numpy as np
from jax.experimental.pallas.ops.gpu import (
    all_gather_mgpu,
    attention_mgpu,
    blackwell_matmul_mgpu,
    blackwell_ragged_dot_mgpu,
    collective_matmul_mgpu,
    hopper_matmul_mgpu,
    hopper_mixed_type_matmul_mgpu,
    ragged_dot_mgpu,
    reduce_scatter_mgpu,
    transposed_ragged_dot_mgpu,
)
from jax.sharding import PartitionSpec as P
from mgpu_interpret._pallas import ffi
from mgpu_interpret._program import Use
from tool import Kernel

DEVICES = 4
jax.config.update("jax_num_cpu_devices", DEVICES)

# A ring has two stages, and five steps go round it more than twice.
STAGES, K = 2, 5 * 64


def random(*shape, dtype=np.float16):
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(dtype)


def hopper_matmul(cluster=None, add=False):
    """Three parts in the epilogue, so that it uses one of its two slots again."""
    dims = hopper_matmul_mgpu.MatmulDimension
    config = hopper_matmul_mgpu.TuningConfig(
        192, 64, 64, STAGES, cluster_dimension=cluster and dims[cluster]
    )
    m, n = (384, 384) if cluster != "N" else (576, 256)
    c = random(m, n, dtype=np.float32) if add else None
    return hopper_matmul_mgpu.matmul(random(m, K), random(K, n), c, config)


def mixed_type_matmul():
    config = hopper_mixed_type_matmul_mgpu.TuningConfig(64, 192, 64, STAGES)
    return hopper_mixed_type_matmul_mgpu.mixed_matmul_kernel(
        random(384, K, dtype=np.int8), random(K, 384), out_dtype=jnp.float16, config=config
    )


def blackwell_matmul(blocks):
    """Five tiles for each cluster, since there are two accumulators."""
    config = blackwell_matmul_mgpu.TuningConfig(
        128, 64, 64, STAGES, blocks == 2, epilogue_tile_n=16 * blocks
    )
    return blackwell_matmul_mgpu.matmul_kernel(random(256, K), random(K, 320 * blocks), config)


def attention_inputs(queries, keys):
    return [random(1, tokens, 1, 64) / 8 for tokens in (queries, keys, keys)]


def attention(function="attention", causal=False):
    """Under the causal mask, 128 queries give a warpgroup two masked steps."""
    config = attention_mgpu.TuningConfig(128 if causal else 64, 64, STAGES, causal=causal)
    inputs = attention_inputs(512, 512) if causal else attention_inputs(128, K)
    return getattr(attention_mgpu, function)(*inputs, config)


def attention_backward():
    blocks = dict.fromkeys(["block_q_dkv", "block_kv_dkv", "block_q_dq", "block_kv_dq"], 64)
    config = attention_mgpu.TuningConfig(64, 64, STAGES, compute_wgs_bwd=2, **blocks)
    inputs = attention_inputs(384, 384)
    _, backward = jax.vjp(lambda *xs: attention_mgpu.attention(*xs, config), *inputs)
    return backward(inputs[0])


# A tile's rows are stored by powers of two. With these groups, each power is sometimes the last.
GROUPS = np.array([1, 2, 4, 8, 16, 32, 64, 0, 129], np.int32)
BLOCKS = {"block_m": 64, "block_n": 64, "block_k": 64, "grid_block_n": 1}


def ragged_dot():
    """Its grid always has 132 blocks, so it needs more tiles than that."""
    return ragged_dot_mgpu.ragged_dot(
        random(256, K), random(9, K, 768), group_sizes=GROUPS, max_concurrent_steps=2, **BLOCKS
    )


def transposed_ragged_dot():
    """With one stage it waits for each wgmma, and so is free of its race."""
    groups = jnp.asarray([100, 0, 412], jnp.int32)
    return transposed_ragged_dot_mgpu.transposed_ragged_dot(
        random(512, 128), random(512, 128), group_sizes=groups, max_concurrent_steps=1, **BLOCKS
    )


def blackwell_ragged_dot():
    minor = blackwell_matmul_mgpu.MatmulDimension.N
    config = blackwell_ragged_dot_mgpu.TuningConfig(128, 64, 64, STAGES, True, 1, minor)
    return blackwell_ragged_dot_mgpu.ragged_dot_kernel(
        random(256, K), random(9, K, 128), GROUPS, config
    )


def on_mesh(function, in_specs, out_specs):
    mesh = jax.sharding.Mesh(jax.devices(), ["x"])
    options = {"in_specs": in_specs, "out_specs": out_specs, "check_vma": False}
    return jax.jit(jax.shard_map(partial(function, axis_name="x"), mesh=mesh, **options))


def collective_matmul():
    """One block with one tile on each device: with more of either, it has races."""
    config = hopper_matmul_mgpu.TuningConfig(64, 64, 64, STAGES)
    matmul = partial(collective_matmul_mgpu.all_gather_lhs_matmul, config=config, dtype=jnp.float16)
    run = on_mesh(matmul, (P("x"), P(None, "x")), P(None, "x"))
    return run(random(DEVICES * 64, K), random(K, DEVICES * 128))


def all_gather():
    return on_mesh(all_gather_mgpu.all_gather, P("x"), P("x"))(random(DEVICES * 128, 256))


def reduce_scatter(dimension):
    scatter = partial(reduce_scatter_mgpu.reduce_scatter, scatter_dimension=dimension)
    return on_mesh(scatter, P("x"), P("x"))(random(DEVICES * DEVICES * 64, 256))


@dataclasses.dataclass(frozen=True)
class Case:
    run: Callable
    arch: str = "sm_90a"
    # Which of the launches of `run` to take.
    launch: int = 0
    # With so few, each block takes several tiles, and uses its buffers and barriers again.
    sms: int = 2


KERNELS = {
    "matmul": Case(hopper_matmul),
    "matmul_add": Case(partial(hopper_matmul, add=True)),
    "matmul_cluster_m": Case(partial(hopper_matmul, "M")),
    "matmul_cluster_n": Case(partial(hopper_matmul, "N")),
    "mixed_matmul": Case(mixed_type_matmul),
    "blackwell_matmul_1": Case(partial(blackwell_matmul, 1), "sm_100a"),
    "blackwell_matmul_2": Case(partial(blackwell_matmul, 2), "sm_100a"),
    "attention": Case(attention),
    "attention_causal": Case(partial(attention, causal=True)),
    "attention_emitter": Case(partial(attention, "attention_with_pipeline_emitter")),
    "attention_dq": Case(attention_backward, launch=1),
    "attention_dkv": Case(attention_backward, launch=2),
    "ragged_dot": Case(ragged_dot),
    "transposed_ragged_dot": Case(transposed_ragged_dot),
    "blackwell_ragged_dot": Case(blackwell_ragged_dot, "sm_100a"),
    "collective_matmul": Case(collective_matmul, sms=1),
    "all_gather": Case(all_gather),
    "reduce_scatter": Case(partial(reduce_scatter, 0)),
    "all_reduce": Case(partial(reduce_scatter, None)),
}


@cache
def record_launches(arch, run, sms):
    launches = []
    execute = ffi.Launch._execute

    def record(launch, arrays):
        inputs = [np.zeros_like(x) if use == Use.OUT else x.copy() for x, use in arrays]
        launches.append((launch.source.decode(), inputs))
        execute(launch, arrays)

    with (
        mock.patch.object(ffi.Launch, "_execute", record),
        # The session prints the kernel's known findings.
        contextlib.redirect_stderr(io.StringIO()),
        mgpu_interpret.interpret(arch, on_error="warn", sms=sms, level="warpgroup"),
    ):
        jax.block_until_ready(run())
    return launches


def returning_arguments(text):
    """A launch writes to its arguments, and mgpu-opt saves only results."""
    header = re.search(r"func\.func @main.*", text)[0]
    names, types = zip(*re.findall(r"(%\w+): (memref<.*?>)", header), strict=True)
    text = text.replace(header, header.replace("-> ()", f"-> ({', '.join(types)})"))
    head, _, tail = text.rpartition(" return ")
    return f"{head} return {', '.join(names)} : {', '.join(types)} {tail}"


def write(folder, name):
    chosen = KERNELS[name]
    text, arrays = record_launches(chosen.arch, chosen.run, chosen.sms)[chosen.launch]
    program = folder / f"{name}.mlir"
    program.write_text(returning_arguments(text))
    inputs = [str(folder / f"{name}.{i}.npy") for i in range(len(arrays))]
    for path, array in zip(inputs, arrays, strict=True):
        np.save(path, array)
    flags = [f"--arch={chosen.arch}", f"--sms={chosen.sms}"]
    return Kernel(name, program, tuple(inputs), tuple(flags), results=len(inputs))
