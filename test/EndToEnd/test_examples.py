"""The examples give NumPy's results, with no finding."""

import numpy as np
import pytest
from harness import (
    ALL_GATHER,
    ALL_REDUCE,
    ATTENTION,
    BLACKWELL_MATMUL,
    DTYPES,
    FAILED,
    FP4_MATMUL,
    MATMUL,
    MULTICAST_MATMUL,
    STREAM_K_MATMUL,
    random_array,
    stage_scales,
)

each_matmul = pytest.mark.parametrize(
    "example", [MATMUL, MULTICAST_MATMUL, BLACKWELL_MATMUL], ids=lambda path: path.stem
)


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


def check_matmul(run, rng, example, m, k, n, flags=()):
    a, b = random_array(rng, (m, k), "f16"), random_array(rng, (k, n), "f16")
    (c,) = run(example, a, b, outputs=1, flags=flags).clean_outputs()
    assert (c.shape, c.dtype) == ((m, n), np.float32)
    np.testing.assert_allclose(c, a.astype(np.float64) @ b.astype(np.float64), atol=2e-4)


@each_matmul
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
def test_matmul(run, rng, example, m, k, n):
    check_matmul(run, rng, example, m, k, n)


@pytest.mark.parametrize(("k", "sms"), [(520, 2), (520, 4), (520, 6), (8, 2)])
def test_matmul_with_stolen_tiles(run, rng, k, sms):
    check_matmul(run, rng, BLACKWELL_MATMUL, 1000, k, 776, flags=[f"--sms={sms}"])


@pytest.mark.parametrize(
    ("m", "k", "n"),
    [(1000, 840, 1032), (100, 1416, 8), (300, 8, 392), (1, 72, 8), (0, 64, 8)],
    ids=["all-sms", "one-shared-tile", "whole-tiles", "one-block", "empty"],
)
def test_stream_k_matmul(run, rng, m, k, n):
    check_matmul(run, rng, STREAM_K_MATMUL, m, k, n)


def test_stream_k_needs_room_for_the_blocks_of_a_tile(run):
    result = run(STREAM_K_MATMUL, "8x1536xf16=1", "1536x8xf16=1", flags=["--sms=1"])
    assert [error["rule"] for error in result.errors] == ["GL6"], result.stderr


@pytest.mark.parametrize("rows", [0, 1, 600])
def test_ring_all_gather(run, rng, rows):
    x = random_array(rng, (4, rows, 128), "f32")
    (y,) = run(ALL_GATHER, x, outputs=1).clean_outputs()
    np.testing.assert_array_equal(y, np.stack([x] * 4), strict=True)


def test_tpu_ring_all_reduce(run, rng):
    # Sums of small integers are exact in any order.
    x = rng.integers(-1000, 1000, (4, 4, 8, 128)).astype(np.float32)
    (y,) = run(ALL_REDUCE, x, outputs=1).clean_outputs()
    np.testing.assert_array_equal(y, np.stack([x.sum(axis=0)] * 4), strict=True)


@pytest.fixture(scope="module")
def full_size_product():
    # Sums of small integers are exact in any order.
    rng = np.random.default_rng(0)
    a, b = rng.integers(-4, 5, (2, 4096, 4096), dtype=np.int8).astype(np.float32)
    return a.astype(np.float16), b.astype(np.float16), a @ b


@pytest.mark.parametrize("example", [MATMUL, BLACKWELL_MATMUL], ids=lambda path: path.stem)
def test_matmul_at_full_size(run, full_size_product, example):
    a, b, expected = full_size_product
    (c,) = run(example, a, b, outputs=1).clean_outputs()
    assert np.array_equal(c, expected)


@pytest.mark.parametrize(
    ("m", "k", "n"),
    [(300, 2368, 260), (1, 64, 4), (128, 256, 128), (129, 1024, 132), (0, 64, 8), (8, 64, 0)],
)
def test_fp4_matmul(run, rng, m, k, n):
    a, b = (rng.integers(0, 16, (rows, k), np.uint8).view(DTYPES["f4E2M1FN"]) for rows in (m, n))
    scales = [rng.uniform(0.1, 4, (rows, k // 16)).astype(DTYPES["f8E4M3FN"]) for rows in (m, n)]
    (c,) = run(FP4_MATMUL, a, b, *map(stage_scales, scales), outputs=1).clean_outputs()
    x, y = (
        matrix.astype(np.float64) * factors.astype(np.float64).repeat(16, axis=1)
        for matrix, factors in zip((a, b), scales, strict=True)
    )
    assert (c.shape, c.dtype) == ((m, n), np.float32)
    assert (abs(c - x @ y.T) <= 2.0**-20 * (abs(x) @ abs(y).T)).all()


@pytest.mark.parametrize(
    ("a", "b", "a_blocks", "b_blocks", "message"),
    [
        ("8x64", "8x128", "1x1", "1x2", "as many columns"),
        ("8x96", "8x96", "1x1", "1x1", "positive multiple of 64"),
        ("8x0", "8x0", "1x0", "1x0", "positive multiple of 64"),
        ("8x64", "6x64", "1x1", "1x1", "multiple of 4"),
        ("129x64", "8x64", "1x1", "1x1", "a block for each"),
        ("8x128", "8x128", "1x2", "1x1", "a block for each"),
    ],
)
def test_unfit_fp4_shapes_are_errors(run, a, b, a_blocks, b_blocks, message):
    matrices = [f"{shape}xf4E2M1FN=1" for shape in (a, b)]
    scales = [f"{blocks}x32x16xf8E4M3FN=1" for blocks in (a_blocks, b_blocks)]
    result = run(FP4_MATMUL, *matrices, *scales)
    assert result.status == FAILED, result.stderr
    assert message in result.errors[0]["message"]


@pytest.mark.parametrize(
    ("heads", "queries", "keys"),
    [(2, 256, 512), (3, 200, 777), (1, 1, 1), (2, 1, 300), (2, 129, 129), (1, 0, 64), (0, 8, 8)],
)
def test_attention(run, rng, heads, queries, keys):
    check_attention(run, *attention_inputs(rng, heads, queries, keys))


def test_block_scaled_bits_are_not_called_exact(run):
    inputs = ["128x256xf4E2M1FN=random"] * 2 + ["1x4x32x16xf8E4M3FN=2"] * 2
    assert run(FP4_MATMUL, *inputs).report["findings"] == []
    report = run(FP4_MATMUL, *inputs, flags=["--numerics=exact"]).report
    [finding] = report["findings"]
    assert (report["verdict"], finding["rule"], finding["severity"]) == (
        "verified",
        "RUN6",
        "warning",
    )
    assert finding["message"].startswith("the bits of a block-scaled MMA are not exact")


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
        (MULTICAST_MATMUL, ["8x16", "8x8"], "as many columns"),
        (BLACKWELL_MATMUL, ["8x16", "8x8"], "as many columns"),
        (STREAM_K_MATMUL, ["8x16", "8x8"], "as many columns"),
        (STREAM_K_MATMUL, ["8x0", "0x8"], "must be positive"),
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
    ("example", "types", "flags"),
    [
        (MATMUL, ["600x520xf16", "520x776xf16"], []),
        (ATTENTION, ["3x300x128xf16", "3x400x128xf16", "3x400x128xf16"], []),
        (MULTICAST_MATMUL, ["600x520xf16", "520x776xf16"], []),
        (BLACKWELL_MATMUL, ["600x520xf16", "520x776xf16"], []),
        (BLACKWELL_MATMUL, ["600x520xf16", "520x776xf16"], ["--sms=6"]),
        (FP4_MATMUL, ["300x512xf4E2M1FN"] * 2 + ["3x8x32x16xf8E4M3FN"] * 2, []),
    ],
    ids=["matmul", "attention", "multicast", "blackwell", "stealing", "fp4"],
)
def test_host_threads_change_nothing(run, example, types, flags):
    def observe(threads):
        # A scale must not be negative.
        inputs = [f"{each}={2 if 'f8E4M3FN' in each else 'random'}" for each in types]
        result = run(example, *inputs, outputs=1, flags=[f"--host-threads={threads}", *flags])
        return result.clean_outputs()[0].tobytes(), result.report, result.stderr

    assert observe(1) == observe(2) == observe(5)
