"""mma, wmma, ldmatrix, stmatrix and movmatrix give the values that the PTX ISA describes."""

import itertools

import numpy as np
import pytest
from fragments import (
    Fragments,
    distribute,
    fragment_of_a,
    fragment_of_b,
    fragment_of_c,
    pack,
    random_matrix,
    width,
    word_of,
)


@pytest.fixture
def lanes(tmp_path):
    return Fragments(tmp_path)


def multiply(a, b, c, suffix=""):
    a, b, c = (x.astype(np.float64).astype(np.int64) for x in (a, b, c))
    product = (a[:, :, None] != b).sum(1) if ".xor" in suffix else a @ b
    return np.clip(product + c, -(2**31), 2**31 - 1) if "satfinite" in suffix else product + c


MMAS = [
    (16, 8, "f16.f16.f16.f16"),
    (16, 16, "f16.f16.f16.f16"),
    (16, 16, "f32.f16.f16.f32"),
    (16, 8, "f32.bf16.bf16.f32"),
    (16, 16, "f32.bf16.bf16.f32"),
    (16, 4, "f32.tf32.tf32.f32"),
    (16, 8, "f32.tf32.tf32.f32"),
    (16, 16, "f16.e5m2.e4m3.f16"),
    (16, 32, "f32.e4m3.e5m2.f32"),
    (8, 4, "f64.f64.f64.f64"),
    (16, 4, "f64.f64.f64.f64"),
    (16, 16, "f64.f64.f64.f64.rn"),
    (8, 16, "s32.s8.u8.s32"),
    (16, 32, "s32.u8.s8.s32"),
    (16, 16, "s32.s8.s8.s32.satfinite"),
    (8, 32, "s32.u4.u4.s32"),
    (16, 64, "s32.s4.u4.s32"),
    (8, 128, "s32.b1.b1.s32.xor.popc"),
    (16, 256, "s32.b1.b1.s32.and.popc"),
]


def test_mma(lanes, rng):
    with lanes.kernel():
        for m, k, types in MMAS:
            d_type, a_type, b_type, c_type = types.split(".")[:4]
            a, b = random_matrix(rng, (m, k), a_type), random_matrix(rng, (k, 8), b_type)
            c = random_matrix(rng, (m, 8), c_type)
            if d_type == "s32":
                c += 2**31 - 100
            d = fragment_of_c(multiply(a, b, c, types).astype(c.dtype), d_type)
            inputs = [fragment_of_a(a, a_type), fragment_of_b(b, b_type), fragment_of_c(c, c_type)]
            opcode = f"mma.sync.aligned.m{m}n8k{k}.row.col.{types}"
            results = [word_of(d)] * d.shape[1]
            lanes.expect_rows(
                opcode, lanes.ptx(opcode, *lanes.load(np.hstack(inputs)), result=results), d
            )
    lanes.check()


def fragment_of_quads(matrices, role, name="f16"):
    """Takes the four matrices of an m8n8k4 on f16. `role` has an operand's layout."""
    lane, i = np.indices((32, matrices[0].size // 8))
    high = 4 * (lane >= 16)
    row, column = {
        "a.row": (lane % 4 + high, i),
        "a.col": (i + high, lane % 4),
        "b.row": (lane % 4, i + high),
        "b.col": (i, lane % 4 + high),
        "f16": (lane % 4 + high, i),
        "f32": ((lane & 1) + (i & 2) + high, (i & 4) + (lane & 2) + (i & 1)),
    }[role]
    return pack(matrices[lane // 4 % 4, row, column], name)


def test_four_products_in_a_warp(lanes, rng):
    with lanes.kernel():
        for a_layout, b_layout, (d_type, c_type) in itertools.product(
            ["row", "col"], ["row", "col"], [("f16", "f16"), ("f32", "f16"), ("f32", "f32")]
        ):
            a, b = random_matrix(rng, (4, 8, 4), "f16"), random_matrix(rng, (4, 4, 8), "f16")
            c = random_matrix(rng, (4, 8, 8), c_type)
            sums = multiply(a, b, c).astype(f"float{width(d_type)}")
            d = fragment_of_quads(sums, d_type, d_type)
            inputs = [fragment_of_quads(a, f"a.{a_layout}"), fragment_of_quads(b, f"b.{b_layout}")]
            inputs = lanes.load(np.hstack([*inputs, fragment_of_quads(c, c_type, c_type)]))
            opcode = f"mma.sync.aligned.m8n8k4.{a_layout}.{b_layout}.{d_type}.f16.f16.{c_type}"
            lanes.expect_rows(opcode, lanes.ptx(opcode, *inputs, result=["i32"] * d.shape[1]), d)
    lanes.check()


def test_products_of_doubles_round_as_they_are_told(lanes):
    # Each sum is 1 or -1, and four products that are far too small to show.
    a, b = np.full((8, 4), 2.0**-40), np.tile([2.0**-40, -(2.0**-40)], (4, 4))
    c = np.tile([[1.0], [-1.0]], (4, 8))
    with lanes.kernel():
        for mode, limit in {"rn": c, "rz": 0 * c, "rm": c - 1, "rp": c + 1}.items():
            d = c
            for _ in range(4):
                d = np.where(np.sign(limit - c) == np.sign(b[0]), np.nextafter(d, limit), d)
            inputs = [fragment_of_a(a, "f64"), fragment_of_b(b, "f64"), fragment_of_c(c, "f64")]
            opcode = f"mma.sync.aligned.m8n8k4.row.col.{mode}.f64.f64.f64.f64"
            sums = lanes.ptx(opcode, *lanes.load(np.hstack(inputs)), result=["i64"] * 2)
            lanes.expect_rows(opcode, sums, fragment_of_c(d, "f64"))

            form, inputs = "sync.aligned.row.m8n8k4.f64", []
            for role, matrix, count in (("a", a, 1), ("b", b, 1), ("c", c, 2)):
                address = lanes.address(lanes.input(matrix))
                inputs += lanes.ptx(f"wmma.load.{role}.{form}", address, result=["i64"] * count)
            opcode = f"wmma.mma.sync.aligned.row.row.m8n8k4.{mode}.f64.f64.f64.f64"
            sums = lanes.ptx(opcode, *inputs, result=["i64"] * 2)
            lanes.ptx(f"wmma.store.d.{form}", lanes.address(lanes.expect(opcode, d)), *sums)
    lanes.check()


def test_sparse_mma(lanes, rng):
    with lanes.kernel():
        for k, d_type, name, selector in [
            (16, "f16", "f16", 3),
            (32, "f32", "bf16", 1),
            (16, "f32", "tf32", 0),
            (32, "s32", "s8", 1),
            (64, "f32", "e4m3", 0),
            (128, "s32", "u4", 0),
        ]:
            chunk = {"tf32": 2, "u4": 8}.get(name, 4)
            nibbles = rng.choice(
                [4, 14] if name == "tf32" else [4, 8, 9, 12, 13, 14], (16, k // chunk)
            )
            quarters = (np.arange(4) == nibbles[..., None] % 4) | (
                np.arange(4) == nibbles[..., None] // 4
            )
            kept = quarters[..., np.arange(chunk) * 4 // chunk].reshape(16, k)
            a, b = random_matrix(rng, (16, k), name), random_matrix(rng, (k, 8), name)
            c = random_matrix(rng, (16, 8), d_type)
            d = fragment_of_c(multiply(a.astype(np.float64) * kept, b, c).astype(c.dtype), d_type)

            metadata = np.zeros((8, 4), np.int32)
            givers = k // chunk // 4
            for giver in range(givers):
                if width(name) >= 16:
                    given = np.hstack(np.split(nibbles[:, 4 * giver :][:, :4], 2))
                else:
                    given = np.split(nibbles, 2)[giver % 2][:, 8 * (giver // 2) :][:, :8]
                metadata[:, selector * givers + giver] = (given << 4 * np.arange(8)).sum(1)
            inputs = [
                fragment_of_a(a[kept].reshape(16, -1), name),
                fragment_of_b(b, name),
                fragment_of_c(c, d_type),
                metadata.reshape(32, 1),
            ]
            types = f"{d_type}.{name}.{name}.{d_type}"
            opcode = f"mma.sp::ordered_metadata.sync.aligned.m16n8k{k}.row.col.{types}"
            sums = lanes.ptx(
                opcode, *lanes.load(np.hstack(inputs)), selector, result=["i32"] * d.shape[1]
            )
            lanes.expect_rows(opcode, sums, d)
    lanes.check()


# The shape, the types of D, A and C, the registers of A and B, and the layouts of A, B, C and D.
WMMAS = [
    ((16, 16, 16), "f16 f16 f16", (8, 8), "row row row row"),
    ((16, 16, 16), "f32 f16 f16", (8, 8), "col col col col"),
    ((8, 32, 16), "f16 f16 f32", (8, 8), "row col row col"),
    ((32, 8, 16), "f32 bf16 f32", (8, 2), "col row col row"),
    ((16, 16, 8), "f32 tf32 f32", (4, 4), "row row col row"),
    ((8, 32, 16), "s32 s8 s32", (1, 4), "row row row row"),
    ((8, 8, 4), "f64 f64 f64", (1, 1), "col col row row"),
    ((8, 8, 32), "s32 s4 s32", (1, 1), "row col row row"),
]


def test_wmma(lanes, rng):
    with lanes.kernel():
        for (m, n, k), types, counts, layouts in WMMAS:
            (d_type, ab_type, c_type), layouts = types.split(), layouts.split()
            shape, word = f"m{m}n{n}k{k}", "i64" if d_type == "f64" else "i32"
            a, b = random_matrix(rng, (m, k), ab_type), random_matrix(rng, (k, n), ab_type)
            c = random_matrix(rng, (m, n), c_type)
            c_count, d_count = (m * n * min(width(name), 32) // 1024 for name in (c_type, d_type))
            registers = []
            for role, matrix, name, count, layout in zip(
                "abc",
                (a, b, c),
                (ab_type, ab_type, c_type),
                (*counts, c_count),
                layouts,
                strict=False,
            ):
                stored = matrix if layout == "row" else matrix.T
                # B has the default stride, and the others a gap after each line.
                stride = [] if role == "b" else [2 * stored.shape[1]]
                stored = stored if role == "b" else np.hstack([stored, stored[::-1]])
                registers += lanes.ptx(
                    f"wmma.load.{role}.sync.aligned.{layout}.{shape}.global.{name}",
                    lanes.address(lanes.input(pack(stored, name))),
                    *stride,
                    result=[word] * count,
                )
            operands = "" if ab_type == "f16" else f".{ab_type}.{ab_type}"
            form = f"{layouts[0]}.{layouts[1]}.{shape}.{d_type}{operands}.{c_type}"
            opcode = f"wmma.mma.sync.aligned.{form}"
            sums = lanes.ptx(opcode, *registers, result=[word] * d_count)
            d = multiply(a, b, c).astype(random_matrix(rng, (), d_type).dtype)
            result = lanes.expect(opcode, d if layouts[3] == "row" else d.T)
            store = f"wmma.store.d.sync.aligned.{layouts[3]}.{shape}.{d_type}"
            lanes.ptx(store, lanes.address(result), *sums)
    lanes.check()


def by_rows(matrix):
    """Four lanes share a row of 16 bytes, and each register takes eight rows."""
    return np.hstack(
        [part.view(np.int32).reshape(32, 1) for part in np.split(matrix.copy(), len(matrix) // 8)]
    )


def point_to_rows(lanes, base, order):
    """Each lane points to another row of 16 bytes."""
    return lanes.add(base, lanes.load(16 * order[:, None])[0])


def test_ldmatrix(lanes, rng):
    image = rng.integers(0, 256, (32, 16), np.uint8)
    order = rng.permutation(32)
    rows = image[order]

    def unpacked(bits):
        fields = np.unpackbits(rows, axis=1, count=16 * bits, bitorder="little").reshape(
            32, 16, bits
        )
        return np.packbits(fields, axis=2, bitorder="little")[..., 0]

    forms = [
        *(
            (f"m8n8.x{x}{trans}.shared.b16", rows.view(np.uint16), 8)
            for x in "124"
            for trans in ("", ".trans")
        ),
        ("m16n16.x1.trans.shared.b8", rows, 16),
        ("m16n16.x2.trans.shared::cta.b8x16.b6x16_p32", unpacked(6), 16),
        ("m8n16.x4.shared.b8x16.b4x16_p64", unpacked(4), 8),
    ]
    with lanes.staged(image) as base:
        address = point_to_rows(lanes, base, order)
        for form, elements, height in forms:
            matrices = np.split(elements, 32 // height)[: int(form.split(".")[1][1])]
            expected = np.hstack(
                [by_rows(matrix.T if "trans" in form else matrix) for matrix in matrices]
            )
            results = ["i32"] * expected.shape[1]
            lanes.expect_rows(
                form, lanes.ptx(f"ldmatrix.sync.aligned.{form}", address, result=results), expected
            )
    lanes.check("--arch=sm_100a")


def test_stmatrix_and_movmatrix(lanes, rng):
    for form in ("m8n8.x1.shared.b16", "m8n8.x4.trans.shared.b16", "m16n8.x2.trans.shared.b8"):
        count = int(form.split(".")[1][1])
        image = np.zeros((32, 16), np.uint8)
        order = rng.permutation(32)
        if form.endswith("b8"):
            matrices = rng.integers(0, 256, (count, 16, 8), np.uint8)
            registers = [fragment_of_c(matrix, "u8") for matrix in matrices]
        else:
            matrices = rng.integers(0, 2**16, (count, 8, 8), np.uint16)
            registers = list(map(by_rows, matrices))
        with lanes.staged(image) as base:
            address = point_to_rows(lanes, base, order)
            lanes.ptx(f"stmatrix.sync.aligned.{form}", address, *lanes.load(np.hstack(registers)))
            stored = matrices.swapaxes(1, 2) if "trans" in form else matrices
            image[order[: 8 * count]] = stored.copy().view(np.uint8).reshape(-1, 16)
            lanes.ptx("bar.sync", 0)
            lanes.copy(
                image.nbytes, ("shared", base), ("global", lanes.address(lanes.expect(form, image)))
            )

    matrix = rng.integers(0, 2**16, (8, 8), np.uint16)
    with lanes.kernel():
        moved = lanes.ptx(
            "movmatrix.sync.aligned.m8n8.trans.b16", *lanes.load(by_rows(matrix)), result=["i32"]
        )
        lanes.expect_rows(
            "movmatrix", moved, pack(distribute(matrix, lambda g, t, i: (2 * t + i, g)), "f16")
        )
    lanes.check("--arch=sm_100a")


@pytest.mark.parametrize("is_used", [False, True])
def test_only_a_load_that_is_used_reads(lanes, is_used):
    opcode = "ldmatrix.sync.aligned.m8n8.x1.shared.b16"
    with lanes.kernel(smem=16):
        values = lanes.ptx(opcode, lanes.smem, result=["i32"])
        lanes.expect_rows(opcode, values * is_used, np.zeros((32, 1), np.int32))
    assert ("HB6" in [finding["rule"] for finding in lanes.find()]) == is_used


@pytest.mark.parametrize(
    ("opcode", "offset", "inputs", "results", "kind", "words"),
    [
        ("ldmatrix.sync.aligned.m8n8.x1.shared.b16", 8, 0, 1, "misaligned", "16"),
        ("ldmatrix.sync.aligned.m8n8.x1.shared.b16", 512, 0, 1, "out-of-bounds", "smem"),
        ("ldmatrix.sync.aligned.m8n8.x1.shared.b16", 0, 0, 2, "unsupported", "ldmatrix"),
        (
            "ldmatrix.sync.aligned.m16n16.x4.trans.shared.b8",
            0,
            0,
            8,
            "resource-limit",
            "it needs .x1 or .x2 in place of .x4",
        ),
        ("wmma.load.a.sync.aligned.row.m16n16k16.shared.f16", 32, 0, 8, "out-of-bounds", "smem"),
        (
            "wmma.load.a.sync.aligned.row.m16n16k8.shared.f16",
            0,
            0,
            8,
            "resource-limit",
            "no target has",
        ),
        (
            "mma.sync.aligned.m16n8k64.row.col.f32.f16.f16.f32",
            0,
            27,
            4,
            "resource-limit",
            "no target has",
        ),
        (
            "mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
            0,
            9,
            4,
            "layout-mismatch",
            "metadata 0",
        ),
    ],
)
def test_bad_operands_give_a_finding(lanes, opcode, offset, inputs, results, kind, words):
    with lanes.staged(np.zeros(512, np.uint8)) as base:
        address = lanes.add(base, offset)
        values = lanes.ptx(opcode, address, *[0] * inputs, result=["i32"] * results)
        lanes.expect_rows(opcode, values, np.zeros((32, results), np.int32))
    [finding] = lanes.find()
    assert finding["kind"] == kind
    assert words in finding["message"]
