"""A kernel loses here the accuracy that it loses on its hardware."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu
from kernels import kernel, like, newest_jax, run_clean
from mgpu_interpret import interpret

each_level = pytest.mark.parametrize("level", ["warpgroup", "lowered"])


def uniform(shape, dtype, seed):
    return np.random.default_rng(seed).uniform(0, 1, shape).astype(dtype)


def measure_error(actual, a, b):
    exact = a.astype(np.float64) @ b.astype(np.float64)
    return np.max(np.abs(actual - exact) / exact)


def multiply_in_steps(a, b, promotes):
    """With `promotes`, the sum of each 128 bytes of K is added to the total in f32."""
    step, total = 128 // a.itemsize, np.zeros((64, 64), np.float32)

    def body(a_ref, b_ref, out, left, right, barrier):
        def add_step(i, acc):
            for source, tile in ((a_ref, left), (b_ref, right)):
                plgpu.copy_gmem_to_smem(source.at[:, pl.ds(i * step, step)], tile, barrier)
            plgpu.barrier_wait(barrier)
            plgpu.wgmma(acc, left, right.transpose((1, 0)))
            plgpu.wgmma_wait(0)

        def add_steps(first, count):
            def accumulate(acc):
                pl.loop(0, count)(lambda i: add_step(first + i, acc))
                return acc[...]

            return pl.run_scoped(accumulate, plgpu.ACC(total.shape, total.dtype))

        steps = a.shape[1] // step
        if promotes:
            out[...] = lax.fori_loop(1, steps, lambda i, s: s + add_steps(i, 1), add_steps(0, 1))
        else:
            out[...] = add_steps(0, steps)

    layout = (plgpu.TilingTransform((8, step)), plgpu.SwizzleTransform(128))
    tile = plgpu.SMEM((64, step), a.dtype, transforms=layout)
    return kernel(body, total, [tile, tile, plgpu.Barrier(num_arrivals=2)])


@each_level
def test_hopper_loses_a_long_fp8_sum_unless_it_is_promoted(level):
    a, b = (uniform((64, 8192), jnp.float8_e4m3fn, seed) for seed in range(2))
    whole, promoted = (
        run_clean(multiply_in_steps(a, b, promotes), a, b, arch="sm_90a", level=level)
        for promotes in (False, True)
    )
    assert measure_error(whole, a, b.T) > 0.05
    assert measure_error(promoted, a, b.T) < 0.002


def test_both_levels_have_the_same_exact_bits():
    a, b = (uniform((64, 1024), np.float16, seed) for seed in range(2))
    function = multiply_in_steps(a, b, promotes=False)
    tiles, lanes = (
        run_clean(function, a, b, numerics="exact", level=level)
        for level in ("warpgroup", "lowered")
    )
    np.testing.assert_array_equal(tiles, lanes)
    # A tensor core cuts towards zero, so a sum of positive terms ends up short.
    assert np.all(tiles < a.astype(np.float64) @ b.T.astype(np.float64))
    assert not np.array_equal(tiles, run_clean(function, a, b))


def test_an_unknown_kind_of_numerics_is_refused():
    with pytest.raises(ValueError, match="numerics takes one of fast, exact, found 'true'"):
        interpret(numerics="true")
    with pytest.raises(ValueError, match="a TPU's bits are not known"):
        interpret("tpu", numerics="exact")


@pytest.mark.parametrize(
    ("precision", "least", "most"),
    [
        (None, 2**-11, 2**-8),
        (lax.Precision.HIGH, 2**-20, 2**-15),
        (lax.Precision.HIGHEST, 0, 2**-21),
    ],
)
def test_a_tpu_multiplies_f32_in_passes_of_bfloat16(precision, least, most):
    a, b = uniform((8, 8), np.float32, 0), uniform((8, 128), np.float32, 1)

    def body(a, b, out):
        out[...] = jnp.dot(a[...], b[...], precision=precision)

    actual = run_clean(pl.pallas_call(body, like(b)), a, b, arch="tpu")
    assert least < measure_error(actual, a, b) < most
    if precision is None:
        rounded = (x.astype(jnp.bfloat16) for x in (a, b))
        assert measure_error(actual, *rounded) < 2**-21


def test_a_tpu_rounds_the_sum_of_its_passes_once():
    a, b = uniform((8, 8), np.float32, 0), uniform((8, 128), np.float32, 1)

    def multiply(dtype):
        def body(a, b, out):
            out[...] = jnp.dot(a[...], b[...], precision="high", preferred_element_type=dtype)

        return run_clean(pl.pallas_call(body, like(b.astype(dtype))), a, b, arch="tpu")

    np.testing.assert_array_equal(multiply(jnp.bfloat16), multiply(np.float32).astype(jnp.bfloat16))


def apply_with(function, x, approx_math, level):
    def body(x, out):
        out[...] = function(x[...])

    params = plgpu.CompilerParams(approx_math=approx_math)
    return run_clean(kernel(body, x, compiler_params=params), x, level=level)


@each_level
@pytest.mark.parametrize("name", ["sin", "cos", "exp"])
def test_approx_math_loses_accuracy_on_large_arguments(name, level):
    x = np.linspace(60, 80, 128, dtype=np.float32)
    truth = getattr(np, name)(x.astype(np.float64))
    accurate, approximate = (
        np.max(np.abs(apply_with(getattr(jnp, name), x, flag, level) - truth) / np.fmax(truth, 1))
        for flag in (False, True)
    )
    assert accurate < 2**-22
    assert 2**-19 < approximate < 2**-14.7


@pytest.mark.parametrize("name", ["exp", "exp2", "log", "sin", "cos", "tanh", "rsqrt"])
def test_both_levels_approximate_alike(name):
    x = np.random.default_rng(0).normal(0, 20, 128).astype(np.float32)
    x[:10] = [0, -0.0, np.inf, -np.inf, np.nan, 1e-40, -1e-40, 1e30, -130, 1e6]
    tiles, lanes = (apply_with(getattr(lax, name), x, True, at) for at in ("warpgroup", "lowered"))
    np.testing.assert_allclose(tiles, lanes, rtol=2**-21)
    np.testing.assert_array_equal(np.signbit(tiles[lanes == 0]), np.signbit(lanes[lanes == 0]))


def run_mma(a, b, start, level):
    def body(a, b, start, out):
        left = plgpu.load(a, layout=plgpu.Layout.MMA_LHS(a.dtype), optimized=False)
        right = plgpu.load(b.T, layout=plgpu.Layout.MMA_RHS(a.dtype), optimized=False)
        acc = plgpu.load(start, layout=plgpu.Layout.MMA_ACC(a.dtype), optimized=False)
        out[...] = plgpu.mma(acc, left, right)

    return run_clean(kernel(body, start), a, b.T.copy(), start, numerics="exact", level=level)


@newest_jax
def test_both_levels_fuse_an_mma_on_doubles():
    a, b, start = (uniform(s, np.float64, i) for i, s in enumerate([(64, 16), (16, 8), (64, 8)]))
    with jax.enable_x64():
        tiles, lanes = (np.asarray(run_mma(a, b, start, at)) for at in ("warpgroup", "lowered"))
    np.testing.assert_array_equal(tiles, lanes)
    np.testing.assert_allclose(tiles, a @ b + start, rtol=1e-14)


@each_level
@pytest.mark.parametrize("dtype", [jnp.bfloat16, jnp.float8_e4m3fn])
def test_mma_cuts_its_sums_under_exact_numerics(dtype, level):
    a, b = uniform((64, 64), dtype, 0), uniform((64, 8), dtype, 1)
    start = np.full((64, 8), 2.0**24, np.float32)
    actual = run_mma(a, b, start, level)
    products = a.astype(np.float64)[:, None] * b.T.astype(np.float64)
    if dtype == jnp.bfloat16:
        # Each term is cut to halves, and the sum of each 16 to the twos that 2^24 can take.
        steps = np.floor(np.floor(2 * products).reshape(64, 8, 4, 16).sum(-1) / 4) * 2
        np.testing.assert_array_equal(actual - start, steps.sum(-1))
    else:
        assert np.max(np.abs(actual - start - products.sum(-1))) <= 2
