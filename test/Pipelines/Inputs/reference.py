"""`write NAME STEM` saves the inputs of a test, and `check NAME STEM` compares its result."""

import sys

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def softmax(x):
    powers = np.exp(x - x.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def convolve(image, filters):
    windows = sliding_window_view(image, filters.shape[:2], axis=(1, 2))
    return np.einsum("nyxchw,hwcf->nyxf", windows, filters)


TESTS = {
    "matmul": (np.matmul, [(12, 20), (20, 8)]),
    "softmax": (softmax, [(6, 40)]),
    "convolution": (convolve, [(2, 8, 7, 3), (3, 2, 3, 4)]),
}

if __name__ == "__main__":
    action, name, stem = sys.argv[1:]
    compute, shapes = TESTS[name]
    rng = np.random.default_rng(0)
    inputs = [rng.standard_normal(shape, np.float32) for shape in shapes]
    if action == "write":
        for index, array in enumerate(inputs):
            np.save(f"{stem}.{index}.npy", array)
    else:
        np.testing.assert_allclose(np.load(f"{stem}.out.npy"), compute(*inputs), atol=1e-5)
