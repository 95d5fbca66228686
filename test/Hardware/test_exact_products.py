"""Every MMA of mgpu, in thread and in tile code, sums as a plain model of its hardware does."""

import numpy as np
import pytest
from mma_kernels import INSTRUCTIONS, Product
from operands import DTYPES, TYPES, narrow
from probe import make_random
from products import KINDS, draw_floats

FP8 = ("e4m3", "e5m2")
TYPINGS = [("bf16", "f32"), ("tf32", "f32")]
TYPINGS += [(operand, total) for operand in ("f16", *FP8) for total in ("f32", "f16")]


def get_exponents(values, element):
    lowest = 1 - TYPES[element].bias
    return np.where(values == 0, -1000, np.maximum(np.frexp(values)[1] - 1, lowest))


def cut(values, exponents):
    return np.trunc(values / 2.0**exponents) * 2.0**exponents


def round_to(values, element):
    return values.astype(DTYPES[element]).astype(np.float64)


def add_group(a, b, c, operand, total, bits=25):
    """Takes doubles, with K last."""
    exponents = (get_exponents(a, operand) + get_exponents(b, operand)).max(-1)
    largest = np.maximum(np.maximum(exponents, get_exponents(c, total)), -6 - TYPES[total].bias)
    sums = cut(a * b, largest[..., None] - bits).sum(-1) + cut(c, largest - bits) + 0.0
    if total == "f32":
        sums = cut(sums, get_exponents(sums, total) - min(bits, 23))
    return round_to(sums, total)


def model(family, p):
    a, b, c = (matrix.astype(np.float64) for matrix in (p.a, p.b, p.c))
    if p.operand == "tf32":
        a, b = ((m.view(np.uint32) >> 13 << 13).view(np.float32).astype(float) for m in (p.a, p.b))
    a, b = np.broadcast_arrays(a[:, :, None], b[:, None])
    k = np.arange(a.shape[-1])
    if family == "mma" and p.operand in FP8:
        sums = np.zeros_like(c)
        for part in (k % 4 < 2, k % 4 >= 2):
            sums = add_group(a[..., part], b[..., part], sums, "f16", p.sum)
        return round_to(sums + c, p.sum)
    bits = 13 if family == "wgmma" and p.operand in FP8 else 25
    for part in np.split(k, 2 if (family, p.operand) == ("wmma", "tf32") else 1):
        c = add_group(a[..., part], b[..., part], c, p.operand, p.sum, bits)
    return c


def draw_product(instruction, operand, total):
    names, k = (operand, operand, total), 256 // TYPES[operand].bits
    shapes = [(instruction.m, k), (instruction.n, k), (instruction.m, instruction.n)]
    random = make_random(0, instruction.name)
    batches = [draw_floats(random, kind, [TYPES[name] for name in names], shapes) for kind in KINDS]
    matrices = (
        narrow(np.stack(bits), TYPES[name].bits).view(DTYPES[name])
        for name, bits in zip(names, zip(*batches, strict=True), strict=True)
    )
    return Product(*matrices, operand, total)


def get_arch(instruction):
    return "sm_100a" if instruction.family == "tcgen05" else "sm_90a"


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("instruction", "operand", "total"),
    [
        pytest.param(instruction, *typing, id="-".join([instruction.name, *typing]))
        for instruction in INSTRUCTIONS
        for typing in TYPINGS
        if instruction.takes(get_arch(instruction), typing[0])
    ],
)
def test_exact_sums_follow_the_model(instruction, operand, total):
    product = draw_product(instruction, operand, total)
    actual, result = instruction.run(product, arch=get_arch(instruction), numerics="exact")
    assert result.verdict == "verified"
    expected = model(instruction.family, product).astype(actual.dtype)
    bits = f"u{actual.itemsize}"
    canonical = np.where(np.isnan(expected), TYPES[total].sign - 1, expected.view(bits))
    np.testing.assert_array_equal(actual.view(bits), canonical)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("instruction", INSTRUCTIONS, ids=lambda each: each.name)
@pytest.mark.parametrize("operand", ["f16", "e4m3"])
def test_only_narrow_sums_are_exact_by_default(instruction, operand):
    if not instruction.takes(get_arch(instruction), operand):
        pytest.skip("it does not take this type")
    product = draw_product(instruction, operand, "f32")
    actual, _ = instruction.run(product, arch=get_arch(instruction))
    is_exact = np.array_equal(actual, model(instruction.family, product), equal_nan=True)
    assert is_exact == ((instruction.family, operand) == ("wgmma", "e4m3"))
