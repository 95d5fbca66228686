"""The primitives on values that only TPU kernels have."""

import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu
from kernels import assert_same, like, marks, run_clean, run_failing
from mgpu_interpret import interpret

X = np.arange(8 * 128, dtype=np.int32).reshape(8, 128)


def compute(function, out, *inputs):
    def body(*refs):
        refs[-1][...] = function(*refs[:-1])

    return np.asarray(run_clean(pl.pallas_call(body, like(out)), *inputs, arch="tpu"))


def check(function, expected, *inputs):
    assert_same(compute(function, expected, *inputs), expected)


def test_a_session_names_no_gpu():
    def copy(x, out):
        out[...] = x[...]

    with interpret("TPU") as session:
        pl.pallas_call(copy, like(X))(X)
    assert (session.verdict, session.archs) == ("verified", [])


def test_roll():
    check(lambda x: pltpu.roll(x[...], 131, 1), np.roll(X, 131, 1), X)
    check(lambda x: pltpu.roll(x[...], -x[0, 3], 0), np.roll(X, -3, 0), X)
    skewed = np.stack([np.roll(row, 1 + 2 * i) for i, row in enumerate(X)])
    check(lambda x: pltpu.roll(x[...], 1, 1, stride=2, stride_axis=0), skewed, X)


def test_repeat():
    repeat = getattr(pltpu, "repeat", lambda x, count, axis: jnp.tile(x, (count, 1)))
    check(lambda x: repeat(x[...], 2, 0), np.concatenate([X, X]), X)


def test_reciprocal_and_delay():
    def invert(x):
        pl.delay(100)
        return (getattr(pltpu, "reciprocal", None) or pl.reciprocal)(x[...], approx=True)

    x = (X + 1).astype(np.float32)
    check(invert, 1 / x, x)


def as_rows_of(array, dtype):
    return np.ascontiguousarray(array.T).view(dtype).T


@pytest.mark.parametrize("narrow", [np.float32, jnp.bfloat16, np.int8])
def test_bitcast_packs_rows(narrow):
    parts = (np.arange(32 * 128).reshape(32, 128) % 251 - 100).astype(narrow)
    words = as_rows_of(parts, np.uint32)
    check(lambda x: pltpu.bitcast(x[...], jnp.uint32), words, parts)
    check(lambda x: pltpu.bitcast(x[...], narrow), parts, words)


def test_a_ref_that_is_bitcast():
    def body(x, out):
        out.bitcast(jnp.int32)[...] = x.bitcast(jnp.int32)[1::2]

    x = X.astype(np.int16)
    expected = x[[2, 3, 6, 7]]
    assert_same(run_clean(pl.pallas_call(body, like(expected)), x, arch="tpu"), expected)


def test_a_masked_store_through_a_ref_that_is_bitcast():
    def body(x, out):
        out[...] = pltpu.load(x)
        words = out.bitcast(jnp.int32)
        pltpu.store(words, jnp.zeros(words.shape, jnp.int32), mask=words[...] % 2 == 1)

    x = X.astype(np.int16)
    assert_same(run_clean(pl.pallas_call(body, like(x)), x, arch="tpu"), x * (x % 2 == 0))


def test_views_of_a_ref():
    check(lambda x: x.reshape(2, 4, 128)[:, 1, 2::3], X.reshape(2, 4, 128)[:, 1, 2::3], X)


def test_the_prng_follows_its_seed():
    def draw(seeds):
        pltpu.prng_seed(seeds[0], seeds[1])
        return jnp.stack([pltpu.prng_random_bits(X.shape) for _ in range(2)])

    first, again, *others = (
        compute(draw, np.stack([X, X]), np.array(seeds, np.int32))
        for seeds in [(0, 1), (0, 1), (1, 0), (0, 2)]
    )
    assert_same(first, again)
    assert len(np.unique([first, *others])) > 0.999 * 3 * first.size
    ones = np.unpackbits(first.view(np.uint8).reshape(-1, 4), axis=1).mean(axis=0)
    np.testing.assert_allclose(ones, 0.5, atol=0.05)


def test_a_stateful_sampler():
    def draw():
        pltpu.prng_seed(3)
        return pltpu.stateful_normal((64, 128))

    values = compute(draw, np.zeros((64, 128), np.float32))
    np.testing.assert_allclose([values.mean(), values.std()], [0, 1], atol=0.05)


def test_a_draw_without_a_seed_is_an_error():
    def body(out):
        out[...] = pltpu.prng_random_bits(X.shape)  # draws

    [finding] = run_failing(pl.pallas_call(body, like(X)), arch="tpu")
    assert (finding.rule, marks(finding)) == ("HB6", {"draws"})


def test_hints_change_nothing():
    def read(x):
        pltpu.touch(x)
        pltpu.trace_value("first", x[0, 0])
        return (pltpu.annotate(x, no_store=True) if hasattr(pltpu, "annotate") else x)[...]

    check(read, X, X)


def test_debug_check():
    def body(x, out):
        pl.debug_check(x[0, 1] == 0, "not zero")  # checks

    with pl.enable_debug_checks():
        [finding] = run_failing(pl.pallas_call(body, like(X)), X, arch="tpu")
    assert (finding.kind, marks(finding)) == ("assertion", {"checks"})


def test_debug_print(capsys):
    def show(x):
        pl.debug_print("{} and {}", x[0, 1], x[0, 2])
        pl.debug_print("bare", x[0, 3])
        pl.debug_print("row {}", x[1, :2])
        return x[...]

    check(show, X, X)
    assert capsys.readouterr().out == "1 and 2\nbare 3\nrow [0]: 128\nrow [1]: 129\n"


@pytest.mark.skipif(not hasattr(pl, "RefUnion"), reason="this JAX has unions only on GPUs")
def test_a_union_is_reported():
    union = pl.RefUnion(pltpu.VMEM(X.shape, X.dtype), pltpu.VMEM(X.shape, jnp.float32))
    function = pl.pallas_call(lambda *_: None, like(X), scratch_shapes=[union])
    [finding] = run_failing(function, X, arch="tpu", verdict="incomplete")
    assert finding.kind == "unsupported"
    assert "RefUnion" in finding.message
