"""cvt.rs to four floats of 8, 6 or 4 bits."""

import numpy as np
import pytest
from harness import DTYPES
from lane_kernels import values

TYPES = {"e4m3": "f8E4M3FN", "e5m2": "f8E5M2", "e2m3": "f6E2M3FN", "e3m2": "f6E3M2FN"}
TYPES |= {"e2m1": "f4E2M1FN"}


def convert(folder, name, floats, random, verdict, relu=""):
    """Returns the four results for each of the `random` words, in the order of the inputs."""
    bits = 4 if name == "e2m1" else 8

    def body(k):
        inputs = np.array(floats, np.float32).view(np.int32).tolist()
        opcode = f"cvt.rs{relu}.satfinite.{name}x4.f32"
        word = k.ptx(opcode, *inputs, k.load(k.own), result=f"i{4 * bits}")
        k.store(word if bits == 8 else k.cast("extui", word, "i32"))

    words = np.array(values(folder, body, verdict, x=random, block=len(random)))
    fields = words[:, None] >> bits * np.arange(3, -1, -1) & 2**bits - 1
    return fields.astype(np.uint8).view(DTYPES[TYPES[name]]).astype(np.float64)


@pytest.mark.parametrize("name", TYPES)
def test_what_no_random_bit_can_change(tmp_path, name):
    largest = {"e4m3": 448, "e5m2": 57344, "e2m3": 7.5, "e3m2": 28, "e2m1": 6}[name]
    results = convert(tmp_path, name, [1, -1.5, 1e9, 0.5], [0, -1], "verified")
    assert results.tolist() == [[1, -1.5, largest, 0.5]] * 2
    results = convert(tmp_path, name, [1, -1.1, np.inf, 0.5], [0, -1], "verified", ".relu")
    assert results.tolist() == [[1, 0, largest, 0.5]] * 2


@pytest.mark.parametrize("name", TYPES)
def test_a_value_rounds_to_a_neighbour_without_bias(tmp_path, name):
    spacing = 2.0 ** -int(name[-1])
    floats = np.array([1, -1, 1, -1]) * (1 + spacing * np.array([0.25, 0.5, 0.75, 0.125]))
    results = convert(tmp_path, name, floats, np.arange(256) * 0x01010101, "passed")
    assert set(np.abs(results).flat) == {1, 1 + spacing}
    assert results.mean(0).tolist() == floats.tolist()


@pytest.mark.parametrize(("name", "random"), [("e4m3", 0x0000FFFF), ("e2m1", 0x00FF00FF)])
def test_each_pair_has_its_own_bits(tmp_path, name, random):
    spacing = 2.0 ** -int(name[-1])
    results = convert(tmp_path, name, [1 + spacing / 2] * 4, [random], "passed")
    assert results.tolist() == [[1, 1, 1 + spacing, 1 + spacing]]
