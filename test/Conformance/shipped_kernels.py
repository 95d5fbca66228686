"""Runs the single-device kernels that JAX ships against NumPy."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.pallas.ops.gpu import (
    attention_mgpu,
    blackwell_matmul_mgpu,
    blackwell_ragged_dot_mgpu,
    hopper_matmul_mgpu,
    hopper_mixed_type_matmul_mgpu,
    ragged_dot_mgpu,
    transposed_ragged_dot_mgpu,
)
from worker import run_case, serve

# With few SMs, persistent blocks take several tiles each and clusters steal work.
SMS = 4
# The outputs, and attention's probabilities, are rounded to f16.
TOLERANCE = {"rtol": 2e-3, "atol": 4e-3, "equal_nan": False}
GROUP_SIZES = np.array([70, 0, 250, 192], np.int32)


def random(*shape, dtype=np.float16):
    rng = np.random.default_rng(shape)
    return (rng.integers(-8, 9, shape) / (1 if dtype == np.int8 else 8)).astype(dtype)


def wide(array):
    return np.asarray(array, np.float64)


def hopper_matmul(cluster=None, add=False):
    dims = hopper_matmul_mgpu.MatmulDimension
    config = hopper_matmul_mgpu.TuningConfig(
        128, 64, 64, 3, cluster_dimension=None if cluster is None else dims[cluster]
    )
    a, b = random(512, 320), random(320, 512)
    c = random(512, 512, dtype=np.float32) if add else None
    return hopper_matmul_mgpu.matmul(a, b, c, config), wide(a) @ wide(b) + (c if add else 0)


def mixed_type_matmul():
    a, b = random(512, 320, dtype=np.int8), random(320, 512)
    config = hopper_mixed_type_matmul_mgpu.TuningConfig(64, 128, 64, 3)
    product = hopper_mixed_type_matmul_mgpu.mixed_matmul_kernel(
        a, b, out_dtype=jnp.float16, config=config
    )
    return product, wide(a) @ wide(b)


def blackwell_matmul(collective):
    a, b = random(1024, 320), random(320, 768)
    config = blackwell_matmul_mgpu.TuningConfig(128, 128, 64, 3, collective)
    return blackwell_matmul_mgpu.matmul_kernel(a, b, config), wide(a) @ wide(b)


def reference_attention(q, k, v, causal=False):
    scores = jnp.einsum("bqhd,bkhd->bhqk", q, jnp.repeat(k, 2, axis=2))
    if causal:
        scores = jnp.where(np.tri(*scores.shape[2:], dtype=bool), scores, -jnp.inf)
    return jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores), jnp.repeat(v, 2, axis=2))


def attention_inputs():
    return random(1, 512, 4, 64) / 2, random(1, 512, 2, 64), random(1, 2, 512, 64).swapaxes(1, 2)


def attention(function, causal=False):
    config = attention_mgpu.TuningConfig(64, 64, 2, causal=causal)
    inputs = attention_inputs()
    expected = reference_attention(*(x.astype(np.float32) for x in inputs), causal)
    return getattr(attention_mgpu, function)(*inputs, config), expected


def attention_backward():
    blocks = dict.fromkeys(["block_q_dkv", "block_kv_dkv", "block_q_dq", "block_kv_dq"], 64)
    config = attention_mgpu.TuningConfig(64, 64, 2, compute_wgs_bwd=2, **blocks)
    inputs, slope = attention_inputs(), random(1, 4, 512, 64).swapaxes(1, 2)
    _, backward = jax.vjp(lambda *xs: attention_mgpu.attention(*xs, config), *inputs)
    _, expected = jax.vjp(reference_attention, *(x.astype(np.float32) for x in inputs))
    return backward(slope), expected(slope.astype(np.float32))


def split_rows(matrix):
    return np.split(wide(matrix), np.cumsum(GROUP_SIZES)[:-1])


def ragged_product(a, b):
    return np.concatenate([rows @ wide(b[group]) for group, rows in enumerate(split_rows(a))])


BLOCKS = {"block_m": 64, "block_n": 64, "block_k": 64, "max_concurrent_steps": 2, "grid_block_n": 1}


def ragged_dot():
    a, b = random(512, 256), random(4, 256, 1024)
    return ragged_dot_mgpu.ragged_dot(a, b, group_sizes=GROUP_SIZES, **BLOCKS), ragged_product(a, b)


def transposed_ragged_dot():
    a, b = random(512, 128), random(512, 192)
    product = transposed_ragged_dot_mgpu.transposed_ragged_dot(
        a, b, group_sizes=jnp.asarray(GROUP_SIZES), **BLOCKS
    )
    return product, np.stack([x.T @ y for x, y in zip(split_rows(a), split_rows(b), strict=True)])


def blackwell_ragged_dot():
    """Without `collective` it asks for an axis that it lacks, and JAX cannot trace it."""
    a, b = random(512, 256), random(4, 256, 512)
    minor = blackwell_matmul_mgpu.MatmulDimension.N
    config = blackwell_ragged_dot_mgpu.TuningConfig(128, 128, 64, 2, True, 1, minor)
    product = blackwell_ragged_dot_mgpu.ragged_dot_kernel(a, b, GROUP_SIZES, config)
    return product, ragged_product(a, b)


case = functools.partial
CASES = {
    "Hopper matmul": ("sm_90a", hopper_matmul),
    "Hopper matmul, adding a matrix": ("sm_90a", case(hopper_matmul, add=True)),
    "Hopper matmul, clusters along M": ("sm_90a", case(hopper_matmul, "M")),
    "Hopper matmul, clusters along N": ("sm_90a", case(hopper_matmul, "N")),
    "Mixed-type matmul": ("sm_90a", mixed_type_matmul),
    "Blackwell matmul, 1 block": ("sm_100a", case(blackwell_matmul, False)),
    "Blackwell matmul, 2 blocks": ("sm_100a", case(blackwell_matmul, True)),
    "Attention": ("sm_90a", case(attention, "attention")),
    "Attention, causal": ("sm_90a", case(attention, "attention", causal=True)),
    "Attention, by the emitter": ("sm_90a", case(attention, "attention_with_pipeline_emitter")),
    "Attention, backward": ("sm_90a", attention_backward),
    "Ragged dot": ("sm_90a", ragged_dot),
    "Transposed ragged dot": ("sm_90a", transposed_ragged_dot),
    "Blackwell ragged dot": ("sm_100a", blackwell_ragged_dot),
}


def compare(arch, run):
    with run_case("values", arch, on_error="warn", sms=SMS) as record:
        actual, expected = map(jax.tree.leaves, run())
        for got, want in zip(actual, expected, strict=True):
            np.testing.assert_allclose(wide(got), want, **TOLERANCE)
    yield record


if __name__ == "__main__":
    serve({name: functools.partial(compare, *how) for name, how in CASES.items()})
