"""Tensor copies in the modes `im2col::w` and `im2col::w::128`."""

import numpy as np
import pytest
from lane_copies import BLACKWELL, SWIZZLES, TYPES, Copies

CHANNELS = 32


@pytest.fixture
def lanes(tmp_path):
    return Copies(tmp_path)


def encode(lanes, images, pixels, corners=(0, 0), step=1, swizzle=128):
    """Without `pixels`, the map is for `im2col::w::128`."""
    place, steps = lanes.scratch(128), [1, step, 1, 1, 1]
    sizes = [lanes.source(x[::-1], np.int64) for x in (images.shape, images.strides[:-1])]
    head = [place, TYPES["u32"], images.ndim, lanes.source(images), *sizes]
    box = [*corners, CHANNELS, pixels or 0, lanes.source(steps, np.int32)]
    modes = [0, int(pixels is None), SWIZZLES[swizzle], 0, 0]
    lanes.call("cuTensorMapEncodeIm2colWide", *head, *box, *modes, result="i32")
    return place


def walk(images, starts, count, corners, step, offset):
    image, *fixed, w, _ = starts
    width, rows = images.shape[-2], []
    for _ in range(count):
        is_inside = image < len(images) and 0 <= w + offset < width
        rows.append(images[image, *fixed, w + offset] if is_inside else 0 * images.flat[:CHANNELS])
        w += step
        if w >= width + corners[1]:
            image, w = image + 1, corners[0]
    return np.array(rows)


@pytest.mark.parametrize(
    ("shape", "starts", "pixels", "corners", "step", "halo", "offset", "verdict"),
    [
        ((2, 40), (1, -1), 16, (-1, 0), 2, 0, 0, "verified"),
        ((2, 3, 2, 20), (1, 2, 1, 5), 16, (-300, 300), 1, 0, 3, "verified"),
        ((2, 3, 130), (0, 1, 1), None, (0, 0), 1, 0, 1, "verified"),
        ((4, 3, 9), (0, 2, 3), 32, (-1, -1), 1, 2, 1, "passed"),
        ((40, 2, 7), (7, 1, -1), None, (-1, 0), 2, 2, 0, "passed"),
    ],
)
def test_loads(lanes, rng, shape, starts, pixels, corners, step, halo, offset, verdict):
    images, starts = rng.integers(1, 2**32, (*shape, CHANNELS), np.uint32), (*starts, 0)
    rows = walk(images, starts, (pixels or 128) + halo, corners, step, offset)
    if pixels is None:
        rows = np.vstack([rows[first : first + 32 + halo] for first in range(0, 128, 32)])
    row, chunk = np.indices((len(rows), 8))
    result = lanes.target(rows.reshape(-1, 8, 4)[row, chunk ^ row % 8])
    tensor_map = encode(lanes, images, pixels, corners, step)
    mode = "im2col::w" if pixels else "im2col::w::128"
    with lanes.cluster():
        given = [lanes.value(x, "i16") for x in (halo, offset)]
        prefetch = f"cp.async.bulk.prefetch.tensor.{images.ndim}d.L2.global.{mode}"
        lanes.ptx(prefetch, tensor_map, *reversed(starts), *given)
        lanes.announce(rows.nbytes)
        lanes.load_tensor(tensor_map, starts, *given, mode=mode)
        lanes.wait()
        lanes.dump(result, rows.nbytes)
    lanes.check(BLACKWELL)
    assert lanes.run(BLACKWELL).report["verdict"] == verdict


@pytest.mark.parametrize(
    ("options", "mode", "w", "given", "rule", "text"),
    [
        ({"pixels": 8}, "im2col::w", 0, (512, 0), "TMA17", "a halo below 512"),
        ({"pixels": None}, "im2col::w::128", 0, (32, 0), "TMA17", "a halo below 32"),
        ({"pixels": 8}, "im2col::w", 0, (0, 32), "TMA17", "an offset below 32"),
        ({"pixels": 8}, "im2col::w", 8, (0, 0), "TMA17", "windows start below 8"),
        ({"pixels": 8, "swizzle": 0}, "im2col::w", 0, (0, 0), "TMA17", "swizzles 64 or 128"),
        ({"pixels": 8}, "im2col", 0, (0,), "TMA1", "is for im2col::w"),
    ],
)
def test_limits(lanes, options, mode, w, given, rule, text):
    tensor_map = encode(lanes, np.zeros((2, 8, CHANNELS), np.uint32), **options)
    with lanes.cluster():
        lanes.load_tensor(tensor_map, (0, w, 0), *(lanes.value(x, "i16") for x in given), mode=mode)
    lanes.check_error(rule, text, BLACKWELL)
