"""Primitives on values give what XLA gives."""

import functools

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import lax
from jax._src.pallas.mosaic_gpu.interpret.params import InterpretGPUParams
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu
from kernels import X, assert_same, at_warpgroup_grain, integers, kernel, newest_jax, run_clean
from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._translate import rules  # noqa: F401
from mgpu_interpret._translate.kernel_translator import KernelTranslator, Translator

pytestmark = at_warpgroup_grain

BF16, E4M3, E5M2 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2
INT4, UINT4 = ml_dtypes.int4, ml_dtypes.uint4
ANY_PRIMITIVE = InterpretGPUParams()

INTERNAL = {"jaxpr_call", "wgmma"}


def test_each_primitive_of_mosaic_gpu_has_a_rule():
    missing = internals.mosaic_primitives() - {*Translator.rules, *KernelTranslator.rules}
    assert missing <= INTERNAL


def in_kernel(function, *inputs, **options):
    def body(*refs):
        *given, outs = refs
        results = function(*(ref[...] for ref in given))
        jax.tree.map(lambda out, result: out.__setitem__(..., result), outs, results)

    return run_clean(kernel(body, (jax.eval_shape(function, *inputs),), **options), *inputs)[0]


def agree(functions, *inputs, tolerance=0.0, **options):
    """Runs all functions in one kernel."""

    def together(*values):
        return {name: function(*values) for name, function in functions.items()}

    actual, expected = in_kernel(together, *inputs, **options), jax.jit(together)(*inputs)
    for name in functions:
        got, wanted = (np.asarray(side[name]).astype(np.float64) for side in (actual, expected))
        np.testing.assert_allclose(got, wanted, tolerance, tolerance / 8, err_msg=name)


def named(module, names, arity=None):
    def call(name, *values):
        return getattr(module, name)(*values[:arity])

    return {name: functools.partial(call, name) for name in names.split()}


def pairs(values, dtype):
    values = np.array(values).astype(dtype)
    return values.repeat(len(values)), np.tile(values, len(values))


FLOATS = [0.0, -0.0, 0.5, -1.0, 1.5, 2.5, -2.5, 0.3, 7.0, -40.0, np.inf, -np.inf, np.nan]
INTEGERS = [0, 1, -1, 2, 3, -7, 8, 31, 32, 100, 127, -128, 2**31 - 1, -(2**31)]
TOLERANCES = [(np.float32, 1e-5), (np.float16, 4e-3), (BF16, 3e-2)]


@pytest.mark.parametrize(("dtype", "tolerance"), TOLERANCES)
def test_float_primitives(dtype, tolerance):
    functions = {
        **named(lax, "abs cos erf exp exp2 log logistic neg rsqrt sin square tanh", 1),
        **named(lax, "add sub mul div max min atan2 eq ne lt le gt ge"),
        **named(jnp, "round", 1),
        **named(jnp, "log2" if jax.__version__ == "0.11.0" else "log2 sqrt", 1),
        "sign of a number": lambda x, y: lax.sign(jnp.where(x == x, x, 0)),
        "round away": lambda x, y: lax.round(x),
        "cube": lambda x, y: x**3,
        "inverse square": lambda x, y: x**-2,
        "clamp": lambda x, y: lax.clamp(dtype(-1), x, dtype(2)),
        "where": lambda x, y: jnp.where(x < y, x, 2 * y),
        "relu": lambda x, y: lax.optimization_barrier(jnp.maximum(x, 0)),
    }
    agree(functions, *pairs(FLOATS, dtype), tolerance=tolerance)


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int16, np.int8, np.uint8])
def test_integer_primitives(dtype):
    functions = {
        **named(lax, "neg sign clz bitwise_not square", 1),
        **named(lax, "add sub mul div rem max min eq ne lt le gt ge"),
        **named(lax, "bitwise_and bitwise_or bitwise_xor"),
        **named(lax, "shift_left shift_right_logical shift_right_arithmetic"),
        **named(jnp, "floor_divide mod"),
        **named(jnp, "abs", 1),
        "power": lambda x, y: x**5,
        "by a constant": lambda x, y: x // 3 + x % 5,
        "select": lambda x, y: lax.select_n((y & 1).astype(np.int32) * 2, x, y, x + y),
    }
    agree(functions, *pairs(INTEGERS, dtype))


def test_boolean_primitives():
    functions = {**named(jnp, "logical_and logical_or logical_xor equal less maximum minimum")}
    functions["not"] = lambda x, y: ~x
    agree(functions, *pairs([0, 1], bool))


@newest_jax
def test_reductions_of_mosaic_gpu():
    x = integers((4, 8))
    names = ["sum", "max", "min", "prod"]
    actual = in_kernel(lambda x: [getattr(plgpu, name)(x, axis=1) for name in names], x)
    assert_same(actual, [getattr(np, name)(x, axis=1) for name in names])


@pytest.mark.parametrize("dtype", [np.float32, BF16, np.int32, np.uint8])
def test_shapes_and_reductions(dtype):
    functions = {
        f"{name} {axis}": functools.partial(getattr(jnp, name), axis=axis)
        for name in ("sum", "max", "min")
        for axis in (0, 1, None)
    }
    functions |= {
        "prod": lambda x: x[:, :3].prod(axis=1),
        "reshape": lambda x: x.reshape(2, 2, 8),
        "squeeze": lambda x: x[1],
        "slice": lambda x: lax.slice(x, (1, 2), (4, 8), (2, 3)),
        "concatenate": lambda x: jnp.concatenate([x, x[:, :2]], axis=1),
        "broadcast": lambda x: lax.broadcast_in_dim(x[:, 0], (2, 4, 3), (1,)),
        "keepdims": lambda x: x - x.max(axis=1, keepdims=True),
        "iota": lambda x: lax.broadcasted_iota(dtype, (4, 8), 1) + x,
    }
    agree(functions, integers((4, 8), dtype))


def test_primitives_that_only_an_interpreter_takes():
    functions = {
        **named(lax, "expm1 log1p tan floor ceil is_finite sqrt cbrt", 1),
        **named(lax, "asin acos atan sinh cosh asinh acosh atanh erfc", 1),
        **named(lax, "pow rem"),
        **named(jnp, "copysign"),
    }
    agree(functions, *pairs(FLOATS, np.float32), tolerance=1e-5, interpret=ANY_PRIMITIVE)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_rearrangements_that_only_an_interpreter_takes(dtype):
    functions = {
        "transpose": lambda x: x.reshape(2, 2, 8).transpose(2, 0, 1),
        "stack": lambda x: jnp.stack([x, -x], axis=1),
        "unstack": lambda x: jnp.unstack(x, axis=1)[5],
        "split": lambda x: jnp.split(x, [3], axis=1)[1],
        "tile": lambda x: jnp.tile(x, (2, 3)),
        "flip": lambda x: x[::-1],
        "roll": lambda x: jnp.roll(x, 3, axis=1),
        "pad": lambda x: lax.pad(x, dtype(9), [(1, -1, 0), (-2, 3, 1)]),
        "triangle": jnp.tril,
        "dynamic slice": lambda x: lax.dynamic_slice(x, (x[0, 0].astype(int), 7), (2, 3)),
        "dynamic update": lambda x: lax.dynamic_update_slice(x, x[:1, :2], (9, 1)),
        "einsum": lambda x: jnp.einsum("bik,bjk->bji", x.reshape(2, 2, 8), x.reshape(2, 2, 8) + 1),
        "any": lambda x: (x > 2).any(axis=0) ^ (x > -3).all(axis=0),
        "argmax": lambda x: jnp.argmax(x, axis=1),
        "argmin": lambda x: jnp.argmin(x[1:2] / x, axis=0),
        "batched while": jax.vmap(lambda r: lax.while_loop(lambda r: r[0] < 4, lambda r: r + 2, r)),
        "cumsum": lambda x: lax.cumsum(x, axis=1),
        "cummax": lambda x: lax.cummax(x, axis=0, reverse=True),
    }
    agree(functions, integers((4, 8), dtype), interpret=ANY_PRIMITIVE)


def test_control_flow():
    def collatz(x):
        def step(state):
            return jnp.where(state[0] % 2, 3 * state[0] + 1, state[0] // 2), state[1] + 1

        return lax.while_loop(lambda state: state[0] > 1, step, (x[27], 0))[1]

    def stateful(x):
        def body(ref):
            ref[...] += ref[...] * 2

        return pl.run_state(body)(x)

    branches = [jnp.negative, jnp.square, lambda x: x + 5]
    functions = {
        "while": collatz,
        "fori": lambda x: lax.fori_loop(x[2], x[6], lambda i, y: y * 2 + i, x),
        "no steps": lambda x: lax.fori_loop(0, 0, lambda i, y: y + 1, x),
        "cond": lambda x: lax.cond(x[3] > 2, *branches[:2], x),
        **{f"switch {i}": lambda x, i=i: lax.switch(x[i] - 1, branches, x) for i in (0, 2, 9)},
        "scan": lambda x: lax.scan(lambda c, row: (c + row, c), x[0], x[:8], reverse=True)[1],
        "jit": jax.jit(lambda x: x * 3),
        "run_state": stateful,
    }
    agree(functions, X.astype(np.int32))


def converter(dtype):
    return lambda x: x.astype(dtype)


WHOLE = [np.int32, np.uint32, np.int16, np.int8, np.uint8, INT4, UINT4, bool]


@pytest.mark.parametrize("source", [np.float32, np.float16, BF16])
def test_floats_saturate_as_integers(source):
    x = np.array([0, -0.9, 2.7, -3.5, 7.9, 200, -200, 6e4, np.inf, -np.inf, np.nan, 1], source)
    actual = in_kernel(lambda x: [x.astype(dtype) for dtype in WHOLE[:-1]], x)
    for got, dtype in zip(actual, WHOLE, strict=False):
        limits = ml_dtypes.iinfo(dtype)
        wanted = np.trunc(np.nan_to_num(x.astype(np.float64)).clip(limits.min, limits.max))
        assert_same(got, wanted.astype(np.int64).astype(dtype))


@pytest.mark.parametrize("source", WHOLE)
def test_conversions_of_integers(source):
    targets = [*WHOLE, np.float32, BF16, np.float16]
    agree({str(t): converter(t) for t in targets}, np.array(INTEGERS).astype(source))


@pytest.mark.parametrize("dtype", [E4M3, E5M2, ml_dtypes.float4_e2m1fn])
def test_narrow_floats_round_to_even_and_saturate(dtype):
    x = np.array([0, 0.26, 1.0625, 1.1875, -2.5, 5, 1e6, -np.inf], np.float32)
    largest = float(ml_dtypes.finfo(dtype).max)
    narrow = x.clip(-largest, largest).astype(dtype)
    assert_same(in_kernel(converter(dtype), x), narrow)
    assert_same(in_kernel(converter(BF16), narrow), narrow.astype(BF16))


def test_under_the_interpreter_fp8_overflows_as_in_xla():
    x = np.array([1.1, 1e6, -1e6], np.float32)
    agree({str(t): converter(t) for t in (E4M3, E5M2)}, x, interpret=ANY_PRIMITIVE)


def test_bitcasts():
    functions = {
        "to integer": lambda x: lax.bitcast_convert_type(x, np.uint32) >> 20,
        "and back": lambda x: lax.bitcast_convert_type(x.view(np.int32) + 1, np.float32),
    }
    agree(functions, X + 1)


def test_64_bit_types():
    with jax.enable_x64():
        functions = {"wide": lambda x: x * 2**40 + 1, "third": lambda x: x.astype(np.float64) / 3}
        agree(functions, np.arange(-4, 4), tolerance=1e-15)


def test_helpers_of_mosaic_gpu():
    def function(x):
        iota = plgpu.broadcasted_iota(jnp.int32, (64, 8), 0, layout=plgpu.Layout.WGMMA)
        row, column = plgpu.planar_snake(x[13], (4, 6), 1, 2)
        return plgpu.layout_cast(iota, plgpu.Layout.WGMMA), row * 10 + column, pl.cdiv(x[9], 4)

    x = X.astype(np.int32)
    row, column = plgpu.planar_snake(x[13], (4, 6), 1, 2)
    expected = np.indices((64, 8), np.int32)[0], np.int32(row * 10 + column), np.int32(3)
    assert_same(in_kernel(function, x), expected)
