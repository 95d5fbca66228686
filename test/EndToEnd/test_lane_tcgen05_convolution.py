"""What tcgen05 has for convolutions: shifts of rows, copies of four rows, and `.ws`."""

import numpy as np
import pytest
from tensor_lanes import LANE, THREADS, TensorMemory, matrix_descriptor

SMEM, COLUMNS = 16384, 256
B_START, A_COLUMN = 4096, 192
SHIFT = "tcgen05.shift.cta_group::1.down"
MMA = "tcgen05.mma.cta_group::1.kind::f16"
STATIONARY = "tcgen05.mma.ws.cta_group::1.kind::f16"


def shape(m, n):
    """That of f16 into f32."""
    return 1 << 4 | n >> 3 << 17 | m >> 4 << 24


class Machine:
    """One block with random memory. `a` and `b` have 16 columns, and lie in shared memory."""

    def __init__(self, folder, rng):
        self.folder = folder
        self.a, self.b = (rng.integers(-4, 5, (rows, 16)).astype(np.float16) for rows in (128, 288))
        self.smem = np.zeros(SMEM, np.uint8)
        for start, matrix in ((0, self.a), (B_START, self.b)):
            # Blocks of 8 rows of 16 bytes.
            blocks = matrix.view(np.uint8).reshape(-1, 8, 2, 16).swapaxes(1, 2)
            self.smem[start : start + blocks.size] = blocks.ravel()
        self.cells = rng.integers(-9, 9, (THREADS, COLUMNS)).astype(np.float32)
        self.tmem_a = rng.integers(-4, 5, (128, 16)).astype(np.float16)
        self.cells[:, A_COLUMN : A_COLUMN + 8] = self.tmem_a.view(np.float32)

    def run(self, issue, *flags, awaits=True):
        k = TensorMemory(self.folder)
        smem, cells = k.source(self.smem), k.source(self.cells)
        result = k.target(np.zeros_like(self.cells))
        with k.tmem(COLUMNS, smem=SMEM) as tmem:
            k.fill_smem(SMEM, smem)
            k.fill_tmem(tmem, COLUMNS, cells)
            k.sync()
            with k.only(0):
                k.a, k.b = (k.descriptor(matrix_descriptor(at, 128, 256)) for at in (0, B_START))
                issue(k, tmem)
                k.commit()
            if awaits:
                k.await_commit()
            k.dump_tmem(tmem, COLUMNS, result)
            k.await_commit()
        return k.run(*flags)

    def check(self, issue, expected, verdict):
        done = self.run(issue)
        np.testing.assert_array_equal(done.clean_outputs()[0], expected.view(np.int32))
        assert done.report["verdict"] == verdict, done.stderr
        assert self.run(issue, "--sync-only").report["findings"] == []

    def rules(self, issue, **options):
        done = self.run(issue, **options)
        assert done.report, done.stderr
        return {finding["rule"] for finding in done.report["findings"]}


@pytest.fixture
def machine(tmp_path, rng):
    return Machine(tmp_path, rng)


def shifted(cells, column):
    result = cells.copy()
    for lane in range(THREADS):
        if lane % 32 != 31:
            result[lane, column : column + 8] = cells[lane + 1, column : column + 8]
    return result


def multiply(a, b):
    return a.astype(np.float32) @ b.astype(np.float32).T


def test_a_shift_and_its_refill(machine):
    def issue(k, tmem):
        k.ptx(SHIFT, k.add(tmem, 8))
        k.ptx("tcgen05.cp.cta_group::1.4x256b", k.add(tmem, 31 * LANE + 8), k.a)
        k.ptx("tcgen05.cp.cta_group::1.4x256b", k.add(tmem, 40), k.b)

    expected = shifted(machine.cells, 8)
    expected[31::32, 8:16] = machine.a[:4].view(np.float32)
    expected[::32, 40:48] = machine.b[:4].view(np.float32)
    machine.check(issue, expected, "passed")


@pytest.mark.parametrize("is_fused", [False, True])
def test_each_product_takes_the_rows_that_the_last_has_left(machine, is_fused):
    def issue(k, tmem):
        a = k.add(tmem, A_COLUMN)
        for _ in range(3):
            k.ptx(MMA + ".ashift" * is_fused, tmem, a, k.b, shape(128, 32), True)
            if not is_fused:
                k.ptx(SHIFT, a)

    expected = machine.cells.copy()
    for _ in range(3):
        a = expected[:, A_COLUMN : A_COLUMN + 8].copy().view(np.float16)
        expected[:, :32] += multiply(a, machine.b[:32])
        expected = shifted(expected, A_COLUMN)
    machine.check(issue, expected, "passed")


@pytest.mark.parametrize(
    ("first", "second", "rules"),
    [
        ("shift", "4x256b", set()),
        ("shift", "128x256b", {"TC9"}),
        ("128x256b", "shift", {"TC9"}),
        ("shift", "shift", {"TC9"}),
    ],
)
def test_what_is_pipelined_with_a_shift(machine, first, second, rules):
    def issue(k, tmem):
        for op in (first, second):
            if op == "shift":
                k.ptx(SHIFT, tmem)
            else:
                k.ptx(f"tcgen05.cp.cta_group::1.{op}", tmem, k.a)

    assert machine.rules(issue) == rules


def test_a_load_must_wait_for_a_shift(machine):
    assert machine.rules(lambda k, tmem: k.ptx(SHIFT, tmem), awaits=False) == {"TC6"}


@pytest.mark.parametrize(("offset", "rules"), [(248, set()), (249, {"TC1"}), (16 * LANE, {"TC1"})])
def test_the_address_of_a_shift(machine, offset, rules):
    assert machine.rules(lambda k, tmem: k.ptx(SHIFT, k.add(tmem, offset))) == rules


def test_only_128_rows_shift_in_one_block(machine):
    def issue(k, tmem):
        k.ptx(f"{MMA}.ashift", tmem, k.add(tmem, A_COLUMN), k.b, shape(64, 32), True)

    assert machine.rules(issue) == {"TC14"}


def accumulated(machine, m, b, a_in_tmem=False):
    """The parts of N lie below each other, and each has its own A in tensor memory."""
    cells = machine.cells.copy()
    for part, columns in enumerate(np.split(b, 128 // m)):
        lanes = slice(part * m, (part + 1) * m)
        a = machine.tmem_a[lanes] if a_in_tmem else machine.a[:m]
        cells[lanes, : len(columns)] += multiply(a, columns)
    return cells


@pytest.mark.parametrize("a_in_tmem", [False, True])
@pytest.mark.parametrize(("m", "n"), [(32, 64), (32, 256), (64, 256), (128, 128)])
def test_weight_stationary_layouts(machine, m, n, a_in_tmem):
    def issue(k, tmem):
        k.ptx(STATIONARY, tmem, k.add(tmem, A_COLUMN) if a_in_tmem else k.a, k.b, shape(m, n), True)

    verdict = "passed" if a_in_tmem and m == 32 else "verified"
    machine.check(issue, accumulated(machine, m, machine.b[:n], a_in_tmem), verdict)


# The four examples of PTX's Zero-Column Mask Descriptor, each mask from its lowest bit on.
@pytest.mark.parametrize(
    ("m", "starts", "spans", "shift", "masks"),
    [
        (128, 0, 0, 3, None),
        (128, 0, 0, 0, ["0000111"]),
        (64, 0, 0b01, 0, ["1110000", "0000111"]),
        (32, 0x01020100, 0b0011, 2, ["1110000", "1100001", "0011100", "0001110"]),
    ],
)
def test_masked_and_shifted_columns(machine, m, starts, spans, shift, masks):
    bits = starts | spans << 32 | bool(masks) << 39 | 2 << 40 | 3 << 48 | shift << 56
    b = machine.b[shift : shift + 128].copy()
    if masks:
        b[[bit == "1" for mask in masks for bit in (mask * 19)[:m]]] = 0
    machine.check(
        lambda k, tmem: k.ptx(STATIONARY, tmem, k.a, k.b, shape(m, 128), True, k.wide(bits)),
        accumulated(machine, m, b),
        "passed" if masks else "verified",
    )


@pytest.mark.parametrize(("m", "n", "shift"), [(16, 64, 0), (64, 32, 0), (32, 64, 17)])
def test_weight_stationary_limits(machine, m, n, shift):
    def issue(k, tmem):
        k.ptx(STATIONARY, tmem, k.a, k.b, shape(m, n), True, k.wide(shift << 56))

    assert machine.rules(issue) == {"TC14"}


@pytest.mark.parametrize(
    ("usages", "rules"),
    [
        ("b1::fill b2::discard b1::use b1::lastuse", set()),
        ("b1::fill b2::use", {"TC14"}),
        ("b3::fill b3::lastuse b3::use", {"TC14"}),
    ],
)
def test_each_buffer_for_b_needs_its_fill(machine, usages, rules):
    def issue(k, tmem):
        for usage in usages.split():
            k.ptx(f"{STATIONARY}.collector::{usage}", tmem, k.a, k.b, shape(64, 64), True)

    assert machine.rules(issue) == rules
