"""The examples give NumPy's results, with no finding."""

import numpy as np
import pytest
from harness import ATTENTION, FAILED, MATMUL, random_array


def attention(q, k, v):
    q, k, v = (array.astype(np.float64) for array in (q, k, v))
    scores = q @ k.swapaxes(1, 2) / np.sqrt(128)
    weights = np.exp(scores - scores.max(axis=2, keepdims=True))
    return weights / weights.sum(axis=2, keepdims=True) @ v


def attention_inputs(rng, heads, queries, keys):
    return [random_array(rng, (heads, tokens, 128), "f16") for tokens in (queries, keys, keys)]


def check_attention(run, q, k, v):
    (o,) = run(ATTENTION, q, k, v, outputs=1).clean_outputs()
    assert (o.shape, o.dtype) == (q.shape, np.float16)
    np.testing.assert_allclose(o, attention(q, k, v), rtol=1e-3, atol=1e-3, equal_nan=False)


@pytest.mark.parametrize(
    ("m", "k", "n"),
    [
        (1000, 520, 776),
        (1, 72, 8),
        (0, 64, 256),
        (130, 64, 0),
        (130, 0, 264),
        (129, 8, 264),
        (128, 192, 256),
        (128, 256, 256),
        (64, 320, 32),
    ],
)
def test_matmul(run, rng, m, k, n):
    a, b = random_array(rng, (m, k), "f16"), random_array(rng, (k, n), "f16")
    (c,) = run(MATMUL, a, b, outputs=1).clean_outputs()
    assert (c.shape, c.dtype) == ((m, n), np.float32)
    np.testing.assert_allclose(c, a.astype(np.float64) @ b.astype(np.float64), atol=2e-4)


def test_matmul_at_full_size(run, rng):
    # Sums of small integers are exact in any order.
    a, b = rng.integers(-4, 5, (2, 4096, 4096), dtype=np.int8).astype(np.float32)
    (c,) = run(MATMUL, a.astype(np.float16), b.astype(np.float16), outputs=1).clean_outputs()
    assert np.array_equal(c, a @ b)


@pytest.mark.parametrize(
    ("heads", "queries", "keys"),
    [(2, 256, 512), (3, 200, 777), (1, 1, 1), (2, 1, 300), (2, 129, 129), (1, 0, 64), (0, 8, 8)],
)
def test_attention(run, rng, heads, queries, keys):
    check_attention(run, *attention_inputs(rng, heads, queries, keys))


def test_attention_without_keys_gives_zeros(run, rng):
    (o,) = run(ATTENTION, *attention_inputs(rng, 2, 70, 0), outputs=1).clean_outputs()
    np.testing.assert_array_equal(o, np.zeros((2, 70, 128), np.float16), strict=True)


@pytest.mark.parametrize("sign", [1, -1])
def test_attention_with_scores_beyond_the_range_of_exp(run, rng, sign):
    # With negative scores, one unmasked key of zeros would take all the weight.
    q, k, v = attention_inputs(rng, 1, 70, 300)
    check_attention(run, q + 4, k + 4 * sign, v)


@pytest.mark.parametrize(
    ("example", "shapes", "message"),
    [
        (MATMUL, ["8x16", "8x8"], "as many columns"),
        (MATMUL, ["8x12", "12x8"], "multiples of 16 bytes"),
        (ATTENTION, ["2x8x128", "1x8x128", "2x8x128"], "number of heads"),
        (ATTENTION, ["2x8x128", "2x8x128", "1x8x128"], "number of heads"),
        (ATTENTION, ["1x8x128", "1x8x128", "1x9x128"], "number of tokens"),
    ],
)
def test_unfit_shapes_are_errors(run, example, shapes, message):
    result = run(example, *(f"{shape}xf16=1" for shape in shapes))
    assert result.status == FAILED, result.stderr
    assert message in result.errors[0]["message"]


@pytest.mark.parametrize(
    ("example", "shapes"),
    [(MATMUL, ["600x520", "520x776"]), (ATTENTION, ["3x300x128", "3x400x128", "3x400x128"])],
    ids=["matmul", "attention"],
)
def test_host_threads_change_nothing(run, example, shapes):
    def observe(threads):
        inputs = [f"{shape}xf16=random" for shape in shapes]
        result = run(example, *inputs, outputs=1, flags=[f"--host-threads={threads}"])
        return result.clean_outputs()[0].tobytes(), result.report, result.stderr

    assert observe(1) == observe(2) == observe(5)
