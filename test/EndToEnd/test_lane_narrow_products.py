"""Block-scaled mma, mma on floats of 4 and 6 bits, and sparse wgmma."""

import numpy as np
import pytest
from fragments import (
    Fragments,
    fragment_of_a,
    fragment_of_b,
    fragment_of_c,
    random_matrix,
    width,
)
from harness import DTYPES, bits_of
from test_lane_wgmma import IMAGE_BYTES, operands, over_warps

NARROW = {
    "e4m3": "f8E4M3FN",
    "e5m2": "f8E5M2",
    "e3m2": "f6E3M2FN",
    "e2m3": "f6E2M3FN",
    "e2m1": "f4E2M1FN",
}
SCALES = {"ue8m0": ("f8E8M0FNU", [0.5, 1, 2, 4]), "ue4m3": ("f8E4M3FN", [0.5, 1, 1.5, 3])}


@pytest.fixture
def lanes(tmp_path):
    return Fragments(tmp_path)


def draw_sparsity(rng, rows, k, bits, selector):
    """Returns which elements are kept, and each lane's register of metadata."""
    chunk = {32: 2, 4: 8}.get(bits, 4)
    nibbles = rng.choice([4, 14] if bits == 32 else [4, 8, 9, 12, 13, 14], (rows, k // chunk))
    quarter = np.arange(chunk) * 4 // chunk
    kept = (quarter == nibbles[..., None] % 4) | (quarter == nibbles[..., None] // 4)
    metadata = np.zeros((rows // 16, 8, 4), np.int64)
    givers = k // chunk // 4
    for warp, own in enumerate(np.split(nibbles, rows // 16)):
        for giver in range(givers):
            if bits >= 16:
                given = np.hstack(np.split(own[:, 4 * giver :][:, :4], 2))
            else:
                given = np.split(own, 2)[giver % 2][:, 8 * (giver // 2) :][:, :8]
            metadata[warp, :, selector * givers + giver] = (given << 4 * np.arange(8)).sum(1)
    return kept.reshape(rows, k), metadata.astype(np.int32).reshape(-1, 1)


def encode(values, name, bits):
    """A byte has an e2m1 in its middle."""
    return bits_of(values.astype(DTYPES[NARROW[name]])) << 2 * (name == "e2m1" and bits == 8)


def add_mma(lanes, rng, kind, types, is_sparse, vector="", selectors=(0, 0, 0, 0)):
    d_type, a_type, b_type, _, *scale_type = types.split(".")
    bits = 4 if "mxf4" in kind else 8
    k, holder = 256 // bits * (1 + is_sparse), f"u{bits}"
    a, b = (rng.choice([-1.5, -1, 0, 0.5, 1, 2, 3], shape) for shape in [(16, k), (k, 8)])
    c = random_matrix(rng, (16, 8), d_type)
    kept, metadata = draw_sparsity(rng, 16, k, bits, 0) if is_sparse else (a == a, None)
    fragments = [
        fragment_of_a(encode(a[kept].reshape(16, -1), a_type, bits), holder),
        fragment_of_b(encode(b, b_type, bits), holder),
        fragment_of_c(c, d_type),
    ]
    inputs = lanes.load(np.hstack(fragments))
    if is_sparse:
        inputs += [*lanes.load(metadata), 0]
    if scale_type:
        element, choices = SCALES[scale_type[0]]
        count = int(vector[0]) if vector else 8 // bits
        byte_a, thread_a, byte_b, thread_b = selectors
        # By the group of four lanes, the lane in it, and the byte.
        of_a, of_b = rng.choice(choices, (2, 8, 4, 4))
        rows = np.vstack([of_a[:, 2 * thread_a], of_a[:, 2 * thread_a + 1]])
        a = a * np.repeat(rows[:, byte_a:][:, :count], k // count, 1)
        b = b * np.repeat(of_b[:, thread_b, byte_b:][:, :count], k // count, 1).T
        for scales, chosen in [(of_a, selectors[:2]), (of_b, selectors[2:])]:
            inputs += lanes.load(scales.astype(DTYPES[element]).reshape(32, 4).view(np.int32))
            inputs += [lanes.value(number, "i16") for number in chosen]
    scaling = ".block_scale" * len(scale_type) + f".scale_vec::{vector}" * bool(vector)
    name = "mma.sp::ordered_metadata" if is_sparse else "mma"
    opcode = f"{name}.sync.aligned.m16n8k{k}.row.col.kind::{kind}{scaling}.{types}"
    d = fragment_of_c(((a * kept) @ b + c).astype(c.dtype), d_type)
    lanes.expect_rows(opcode, lanes.ptx(opcode, *inputs, result=["i32"] * d.shape[1]), d)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_narrow_and_scaled_mma(lanes, rng, is_sparse):
    with lanes.kernel():
        for kind, types, *scaling in [
            ("f8f6f4", "f32.e2m1.e3m2.f32"),
            ("f8f6f4", "f16.e2m3.e2m1.f16"),
            ("f8f6f4", "f32.e4m3.e5m2.f32"),
            ("mxf8f6f4", "f32.e4m3.e2m1.f32.ue8m0", "", (3, 1, 1, 2)),
            ("mxf8f6f4", "f32.e3m2.e5m2.f32.ue8m0", "1X", (0, 0, 2, 3)),
            ("mxf4", "f32.e2m1.e2m1.f32.ue8m0", "", (2, 0, 0, 1)),
            ("mxf4nvf4", "f32.e2m1.e2m1.f32.ue8m0", "2X", (0, 1, 2, 0)),
            ("mxf4nvf4", "f32.e2m1.e2m1.f32.ue4m3", "4X", (0, 1, 0, 3)),
            ("mxf4nvf4", "f32.e2m1.e2m1.f32.ue8m0", "4X"),
        ]:
            add_mma(lanes, rng, kind, types, is_sparse, *scaling)
    lanes.check()
    assert lanes.run().report["archs"] == ["sm_120a"]


@pytest.mark.parametrize("is_constant", [False, True])
@pytest.mark.parametrize("selectors", [(1, 0, 0, 0), (0, 2, 0, 0), (0, 0, 4, 0), (0, 0, 0, 4)])
def test_a_selector_of_scales_has_limits(lanes, selectors, is_constant):
    with lanes.kernel():
        given = selectors if is_constant else lanes.load(np.tile(np.int16(selectors), (32, 1)))
        opcode = "mma.sync.aligned.m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0"
        lanes.ptx(opcode, *[0] * 11, *given[:2], 0, *given[2:], result=["i32"] * 4)
    assert [error["rule"] for error in lanes.run().errors] == ["TC15"]


def add_sparse_wgmmas(lanes, rng, types, selector, swizzle, transposes, spoil=0):
    """A chain of two. The first transposition is None for an A in registers."""
    d_type, a_type, b_type = types.split(".")
    bits = width(a_type)
    halves = [random_matrix(rng, IMAGE_BYTES * 4 // bits, name) for name in (a_type, b_type)]
    image = np.hstack([half.view(np.uint8) for half in halves])
    lefts, rights = operands(swizzle, transposes, steps=4)
    k, expected = 512 // bits, random_matrix(rng, (64, 16), d_type)
    with lanes.staged(image, 128) as base:
        sums, steps = lanes.load(over_warps(fragment_of_c, expected, d_type)), []
        for step, a in enumerate(lefts[:2]):
            # B takes as much of K as two dense instructions do.
            pair = rights[2 * step :][:2]
            right = np.hstack([b.read(image.view(halves[1].dtype), 16, b_type) for b in pair])
            if a:
                stored = a.read(image.view(halves[0].dtype), 64, a_type)
                inputs = [a.encode(lanes, base)]
            else:
                stored = random_matrix(rng, (64, k // 2), a_type)
                inputs = lanes.load(over_warps(fragment_of_a, stored, a_type))
            kept, metadata = draw_sparsity(rng, 64, k, bits, selector)
            left = np.zeros((64, k))
            left[kept] = stored.astype(np.float64).ravel()
            expected = (expected + left @ right.astype(np.float64).T).astype(expected.dtype)
            metadata[4 * spoil] *= not spoil
            inputs += [pair[0].encode(lanes, base), *lanes.load(metadata), selector, 1]
            inputs += [1, 1] * (d_type != "s32")
            steps.append(inputs + [int(t) for t in transposes if t is not None and bits == 16])
        opcode = f"wgmma.mma_async.sp.sync.aligned.m64n16k{k}.{types}"
        lanes.ptx("wgmma.fence.sync.aligned")
        for inputs in steps:
            sums = lanes.ptx(opcode, *sums, *inputs, result=["i32"] * len(sums), loc='loc("chain")')
        lanes.ptx("wgmma.commit_group.sync.aligned")
        lanes.ptx("wgmma.wait_group.sync.aligned", 0)
        lanes.expect_rows(opcode, sums, over_warps(fragment_of_c, expected, d_type))


def test_sparse_wgmma(lanes, rng):
    for case in [
        ("f32.f16.f16", 0, 128, (False, False)),
        ("f16.f16.f16", 1, 0, (None, False)),
        ("f32.bf16.bf16", 1, 64, (True, True)),
        ("f32.tf32.tf32", 1, 64, (False, False)),
        ("f32.e4m3.e5m2", 0, 128, (None, False)),
        ("s32.s8.u8", 0, 0, (False, False)),
    ]:
        add_sparse_wgmmas(lanes, rng, *case)
    lanes.check()


def test_sparse_wgmma_checks_its_metadata(lanes, rng):
    add_sparse_wgmmas(lanes, rng, "f32.f16.f16", 0, 128, (False, False), spoil=20)
    [error] = lanes.run().errors
    assert error["rule"] == "TC16"
    assert "lane 16 of" in error["message"]
