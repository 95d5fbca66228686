"""Probes that are Pallas kernels: those that JAX ships for Hopper, and a few small ones.

Left out are the ragged dots and the matmuls with clusters, in which mgpu finds errors, and causal
attention, which would hang if an assumption failed.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu
from jax.experimental.pallas.ops.gpu import (
    attention_mgpu,
    hopper_matmul_mgpu,
    hopper_mixed_type_matmul_mgpu,
)
from operands import DTYPES, TYPES, narrow
from probe import digest, make_random

SAMPLES = 4096


@dataclass
class PallasProbe:
    """`tolerance` is a share of a result, or of `floor` if that is more. Zero means every bit."""

    name: str
    function: Callable
    inputs: list
    tolerance: float = 0
    floor: float = 1

    @property
    def fingerprint(self):
        return digest(*(array.tobytes() for array in self.inputs))

    def run(self):
        """Returns an even sample of the results, as f32."""
        results = jax.tree.leaves(jax.jit(self.function)(*self.inputs))
        values = np.concatenate([np.asarray(r, np.float32).ravel() for r in results])
        return values[:: len(values) // SAMPLES | 1]


def matmul(a, b):
    return hopper_matmul_mgpu.matmul(a, b, None, hopper_matmul_mgpu.TuningConfig(128, 64, 64, 3))


def mixed_matmul(a, b):
    config = hopper_mixed_type_matmul_mgpu.TuningConfig(64, 128, 64, 3)
    multiply = hopper_mixed_type_matmul_mgpu.mixed_matmul_kernel
    return multiply(a, b, out_dtype=jnp.float16, config=config)


def attend(function, q, k, v):
    blocks = dict.fromkeys(["block_q_dkv", "block_kv_dkv", "block_q_dq", "block_kv_dq"], 64)
    return function(q, k, v, attention_mgpu.TuningConfig(64, 64, 2, compute_wgs_bwd=2, **blocks))


def attend_backward(q, k, v, slope):
    return jax.vjp(functools.partial(attend, attention_mgpu.attention), q, k, v)[1](slope)


def multiply_in_steps(a, b):
    """A x B^T, with one accumulator for all of K and the result in f32."""
    step = 128 // a.dtype.itemsize
    layout = (plgpu.TilingTransform((8, step)), plgpu.SwizzleTransform(128))

    def body(a_ref, b_ref, out, left, right, barrier):
        def accumulate(acc):
            @pl.loop(0, a.shape[1] // step)
            def _(i):
                for source, tile in ((a_ref, left), (b_ref, right)):
                    plgpu.copy_gmem_to_smem(source.at[:, pl.ds(i * step, step)], tile, barrier)
                plgpu.barrier_wait(barrier)
                plgpu.wgmma(acc, left, right.transpose((1, 0)))
                plgpu.wgmma_wait(0)

            return acc[...]

        out[...] = pl.run_scoped(accumulate, plgpu.ACC((64, 64), jnp.float32))

    tile = plgpu.SMEM((64, step), a.dtype, transforms=layout)
    result = jax.ShapeDtypeStruct((64, 64), jnp.float32)
    return plgpu.kernel(
        body, out_type=result, scratch_types=[tile, tile, plgpu.Barrier(num_arrivals=2)]
    )(a, b)


def approximate(function, x):
    def body(source, out):
        out[...] = function(source[...])

    params = plgpu.CompilerParams(approx_math=True)
    return plgpu.kernel(
        body, out_type=jax.ShapeDtypeStruct(x.shape, x.dtype), compiler_params=params
    )(x)


def list_probes(seed):
    def probe(name, function, element, *shapes, exponents=(-4, 0), **tolerance):
        random, kind = make_random(seed, name), TYPES[element]
        drawn = (narrow(kind.draw(random, shape, *exponents), kind.bits) for shape in shapes)
        inputs = [bits.view(DTYPES[element]) for bits in drawn]
        return PallasProbe(f"pallas/{name}", function, inputs, **tolerance)

    factors = [(256, 512), (512, 256)]
    for element in ("f16", "bf16"):
        yield probe(f"matmul-{element}", matmul, element, *factors)
    mixed = probe("mixed-matmul", mixed_matmul, "f16", *factors)
    mixed.inputs[0] = mixed.inputs[0].view(np.uint16).astype(np.int8)
    yield mixed
    for element in ("f32", "f16", "bf16", "e4m3"):
        yield probe(f"long-sums-{element}", multiply_in_steps, element, (64, 2048), (64, 2048))
    heads = [(1, 256, 2, 64)] * 3
    for function in (attention_mgpu.attention, attention_mgpu.attention_with_pipeline_emitter):
        yield probe(
            function.__name__, functools.partial(attend, function), "f16", *heads, tolerance=2**-9
        )
    yield probe("attention-backward", attend_backward, "f16", *heads, heads[0], tolerance=2**-9)
    functions = {name: getattr(jnp, name) for name in ("exp", "exp2", "tanh", "sin", "cos")}
    for name in ("log", "sqrt", "rsqrt"):
        functions[name] = lambda x, name=name: getattr(jax.lax, name)(abs(x))
    for name, function in functions.items():
        run = functools.partial(approximate, function)
        tolerance = {"tolerance": 2**-11 if name == "tanh" else 2**-19}
        tolerance["floor"] = int(name in ("sin", "cos", "log"))
        yield probe(f"approx-{name}", run, "f32", 512, exponents=(-6, 2), **tolerance)
