"""tcgen05.mma against NumPy, on images of memory that are laid out here from the ISA."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from harness import DTYPES, bit_width, bits_of
from tensor_lanes import LANE, THREADS, TensorMemory, matrix_descriptor

SMEM = 65536
COLUMNS = 512
A_START, B_START, SECOND_CHUNK = 0, 32768, 16384
A_COLUMN, METADATA_COLUMN, A_SCALES_COLUMN, B_SCALES_COLUMN = 256, 288, 320, 352

NARROW = {"f8E4M3FN": 0, "f8E5M2": 1, "f6E2M3FN": 3, "f6E3M2FN": 4, "f4E2M1FN": 5}
# The bits that an element takes, and the code of each type.
KINDS = {
    "f16": (16, {"f16": 0, "bf16": 1}),
    "tf32": (32, {"f32": 2}),
    "f8f6f4": (8, NARROW),
    "i8": (8, {"ui8": 0, "i8": 1}),
    "mxf8f6f4": (8, NARROW),
    "mxf4": (4, {"f4E2M1FN": 1}),
    "mxf4nvf4": (4, {"f4E2M1FN": 1}),
}


@dataclass(frozen=True)
class Case:
    kind: str = "f16"
    a: str = "f16"
    b: str = "f16"
    d: str = "f32"
    # Those of one block.
    rows: int = 128
    n: int = 32
    paired: bool = False
    stationary: bool = False
    swizzle: int = 128
    transposes: str = ""
    negates: str = ""
    a_in_tmem: bool = False
    lane: int = 0
    accumulates: bool = True
    saturates: bool = False
    sparse: bool = False
    selector: int = 0
    # The modifier, the elements for each scale, its type, and the IDs for A and B.
    scaling: tuple = ()
    long_k: bool = False
    masks: bool = False
    shift: int | None = None
    # Added to the stride in B's descriptor, but not to that of its data.
    stride_error: int = 0

    @property
    def bits(self):
        return KINDS[self.kind][0]

    @property
    def stored_k(self):
        return 96 if self.long_k else 256 // self.bits

    @property
    def is_split(self):
        return (self.paired or self.stationary) and self.rows == 64 and not self.sparse

    @property
    def lanes(self):
        """The lane of each row, for the left half of a split accumulator."""
        row = np.arange(self.rows)
        return row if self.rows == 128 or self.is_split else row // 16 * 32 + row % 16 + self.lane

    def instruction_descriptor(self):
        codes, m = KINDS[self.kind][1], self.rows * (1 + self.paired)
        fields = {0: self.selector, 2: self.sparse, 3: self.saturates, 17: self.n >> 3}
        fields |= {7: codes[self.a], 10: codes[self.b], 31: self.long_k}
        fields |= {13: "a" in self.negates, 14: "b" in self.negates}
        fields |= {15: "a" in self.transposes, 16: "b" in self.transposes}
        if self.scaling:
            _, _, scale, a_id, b_id = self.scaling
            fields |= {4: b_id, 23: scale == "f8E8M0FNU", 27: m >> 7, 29: a_id}
        else:
            fields |= {4: ["f16", "f32", "i32"].index(self.d), 24: m >> 4}
        return sum(int(value) << position for position, value in fields.items())


def sample(rng, shape, element):
    """Small whole numbers, which every type holds and whose sums are exact."""
    return rng.integers(0 if element == "ui8" else -4, 5, shape).astype(DTYPES[element])


def pack(fields, bits):
    """Returns the bytes of rows of fields, the first in the lowest bits."""
    stream = fields[..., None].astype(np.uint32) >> np.arange(bits) & 1
    rows = stream.reshape(*fields.shape[:-1], -1).astype(np.uint8)
    return np.packbits(rows, axis=-1, bitorder="little")


def put_in_smem(smem, start, case, matrix, element, transposes):
    """Stores an MN x K matrix in its canonical layout, and returns the descriptor."""
    fields = bits_of(np.ascontiguousarray(matrix.T if transposes else matrix))
    units = pack(fields.reshape(len(fields), -1, 128 // case.bits), bit_width(element))
    row, unit, byte = np.indices(units.shape)
    width = max(case.swizzle // 16, 1)
    atom = 128 * width
    atoms_across = -(-units.shape[1] // width)
    across, down = atom, atom * atoms_across
    if case.long_k:
        start, across = start + 112, SECOND_CHUNK
        unit, down = unit + 7, atom
    address = start // atom * atom + row // 8 * down + row % 8 * 16 * width
    address += unit // width * across + unit % width * 16 + byte
    smem[address ^ (address >> 7) % width << 4] = units
    if case.long_k:
        return matrix_descriptor(start, start - 112 + across, down, 128) | 1 << 52
    if transposes and not case.swizzle:
        across, down = down, across
    return matrix_descriptor(start, across, down, case.swizzle)


def put_scales(tmem, quarters, column, scales, first):
    """32 rows share a column. A further cell of each follows all that 128 rows would take."""
    row, index = np.indices(scales.shape)
    byte = index + first
    cell = column + row // 32 + byte // 4 * (4 if len(scales) <= 128 else 8)
    for quarter in quarters:
        tmem[32 * quarter + row % 32, 4 * cell + byte % 4] = bits_of(scales)


def make_sparse(rng, case, tmem, stored):
    """Writes metadata, and returns the full rows that it stands for."""
    chunk = {32: 2, 4: 8}.get(case.bits, 4)
    chunks = 2 * case.stored_k // chunk
    nibbles = rng.choice([4, 14] if chunk == 2 else [4, 8, 12, 9, 13, 6, 14], (case.rows, chunks))
    full = np.zeros((case.rows, chunks, 4 if chunk > 2 else 2, max(chunk // 4, 1)))
    positions = np.stack([nibbles & 3, nibbles >> 2] if chunk > 2 else [nibbles >> 3], axis=-1)
    np.put_along_axis(full, positions[..., None], stored.reshape(*positions.shape, -1), axis=2)
    if case.bits >= 16:
        # A lane has half of K for two rows that are 8 apart.
        nibbles = nibbles.reshape(-1, 2, 8, 2, 4).transpose(0, 3, 2, 1, 4).reshape(case.rows, 8)
    first = 4 * (METADATA_COLUMN + case.selector)
    tmem[case.lanes, first : first + chunks // 2] = pack(nibbles, 4)
    return full.reshape(case.rows, -1)


def sample_scales(rng, case, rows):
    _, block, element, *_ = case.scaling
    scales = 2.0 ** rng.integers(-2, 3, (rows, case.stored_k // block))
    return scales.astype(DTYPES[element]), scales.repeat(block * (1 + case.sparse), axis=1)


class Product:
    """The memory of the blocks of one case, and the cells that the MMA must leave."""

    def __init__(self, case, seed):
        self.case, self.rng = case, np.random.default_rng(seed)
        blocks = 1 + case.paired
        self.smem = self.rng.integers(0, 256, (blocks, SMEM), np.uint8)
        self.cells = self.rng.integers(0, 2**32, (blocks, THREADS, COLUMNS), np.uint32)
        self.disabled = (self.rng.random((blocks, THREADS)) < 0.3) & case.masks
        b = self.place_b()
        products = [self.place_a(block) @ b.T for block in range(blocks)]
        self.expected = self.cells.copy()
        for block, product in enumerate(products):
            self.accumulate(block, product * (-1) ** len(case.negates))

    def place_b(self):
        case = self.case
        b = sample(self.rng, (case.n, case.stored_k * (1 + case.sparse)), case.b)
        for smem, half in zip(self.smem, np.split(b, len(self.smem)), strict=True):
            self.b_bits = put_in_smem(smem, B_START, case, half, case.b, "b" in case.transposes)
        self.b_bits += case.stride_error >> 4 << 32
        if not case.scaling:
            return b.astype(np.float64)
        scales, factors = sample_scales(self.rng, case, case.n)
        parts = [(range(4), scales)]
        if case.is_split:
            parts = list(zip([(0, 1), (2, 3)], np.split(scales, 2), strict=True))
        for tmem in self.cells.view(np.uint8):
            for quarters, part in parts:
                put_scales(tmem, quarters, B_SCALES_COLUMN, part, case.scaling[4])
        return b.astype(np.float64) * factors

    def place_a(self, block):
        case, tmem = self.case, self.cells.view(np.uint8)[block]
        a = sample(self.rng, (case.rows, case.stored_k), case.a)
        if case.a_in_tmem:
            is_padded_fp4 = case.a == "f4E2M1FN" and case.bits == 8
            rows = pack(bits_of(a) << 2 * is_padded_fp4, case.bits)
            for lanes in [case.lanes, case.lanes + 64][: 1 + case.is_split]:
                tmem[lanes, 4 * A_COLUMN : 4 * A_COLUMN + rows.shape[1]] = rows
        else:
            transposes = "a" in case.transposes
            self.a_bits = put_in_smem(self.smem[block], A_START, case, a, case.a, transposes)
        full = a.astype(np.float64)
        if case.sparse:
            full = make_sparse(self.rng, case, tmem, full)
        if case.scaling:
            scales, factors = sample_scales(self.rng, case, case.rows)
            put_scales(tmem, range(4), A_SCALES_COLUMN, scales, case.scaling[3])
            full = full * factors
        return full

    def accumulate(self, block, product):
        case = self.case
        before = sample(self.rng, product.shape, case.d)
        if case.saturates:
            before = np.where(before < 0, -(2**31), 2**31 - 1).astype(np.int32)
        after = product + case.accumulates * before.astype(np.float64) / 2 ** (case.shift or 0)
        after = np.clip(after, -(2**31), 2**31 - 1).astype(before.dtype)
        lane, column = np.meshgrid(case.lanes, np.arange(case.n), indexing="ij")
        if case.is_split:
            half, column = np.divmod(column, case.n // 2)
            lane = lane + 64 * half
        self.cells[block, lane, column] = bits_of(before)
        kept = self.disabled[block, lane]
        self.expected[block, lane, column] = bits_of(np.where(kept, before, after))

    def issue(self, kernel, tmem):
        case, bases = self.case, 0x10001 if self.case.long_k else 1
        d = kernel.add(tmem, case.lane * LANE)
        a = kernel.add(d, A_COLUMN) if case.a_in_tmem else kernel.descriptor(self.a_bits, bases)
        inputs = [d, a, kernel.descriptor(self.b_bits, bases)]
        variant = ".ws" * case.stationary + ".sp" * case.sparse
        opcode = f"tcgen05.mma{variant}.{kernel.group}.kind::{case.kind}"
        if case.sparse:
            inputs.append(kernel.add(d, METADATA_COLUMN))
        inputs.append(case.instruction_descriptor())
        if case.scaling:
            opcode += f".block_scale{case.scaling[0]}"
            inputs += [kernel.add(tmem, A_SCALES_COLUMN), kernel.add(tmem, B_SCALES_COLUMN)]
        if case.masks:
            inputs += pack(self.disabled.ravel(), 1).view(np.uint32).tolist()
        inputs.append(case.accumulates)
        kernel.ptx(opcode, *inputs, *([] if case.shift is None else [case.shift]))


def find_wrong(folder, cases, *flags):
    """Runs each case in a cluster of its own, and returns those that leave a wrong cell."""
    products = [Product(case, seed) for seed, case in enumerate(cases)]
    smem = np.concatenate([product.smem for product in products])
    cells = np.concatenate([product.cells for product in products])
    paired = cases[0].paired
    kernel = TensorMemory(folder)
    source, target = kernel.source(smem), kernel.target(cells)
    with kernel.tmem(COLUMNS, blocks=len(cells), paired=paired, smem=SMEM) as tmem:
        kernel.fill_smem(SMEM, source)
        kernel.fill_tmem(tmem, COLUMNS, target)
        kernel.sync()
        with kernel.only(0):
            for i, product in enumerate(products):
                with kernel.where(kernel.block, i * (1 + paired)):
                    product.issue(kernel, tmem)
                    kernel.commit()
        kernel.await_commit()
        kernel.dump_tmem(tmem, COLUMNS, target)
    parts = np.split(kernel.compute(*flags), len(cases))
    return [
        product.case
        for product, part in zip(products, parts, strict=True)
        if not np.array_equal(part, product.expected)
    ]


FP8 = Case("f8f6f4", "f8E4M3FN", "f8E5M2")
INT8 = Case("i8", "i8", "ui8", "i32")
TF32 = Case("tf32", "f32", "f32")
MXFP8 = replace(FP8, kind="mxf8f6f4", scaling=(".scale_vec::1X", 32, "f8E8M0FNU", 1, 3))
MXFP4 = Case("mxf4", "f4E2M1FN", "f4E2M1FN", scaling=("", 32, "f8E8M0FNU", 2, 0))
NVFP4 = replace(MXFP4, kind="mxf4nvf4", scaling=(".scale_vec::4X", 16, "f8E4M3FN", 0, 0))

CASES = {
    "layouts": [
        *(Case(swizzle=swizzle, n=24) for swizzle in (0, 32, 64, 128)),
        *(Case(swizzle=swizzle, transposes="ab", n=128) for swizzle in (0, 32, 64, 128)),
        replace(FP8, transposes="b", swizzle=32, n=64),
        Case(n=256, accumulates=False),
        Case(a_in_tmem=True),
        Case(rows=64),
        Case(rows=64, lane=16, a_in_tmem=True),
    ],
    "stationary": [
        Case(stationary=True, rows=64, n=128, transposes="ab"),
        Case(stationary=True, rows=64, n=64, d="f16", accumulates=False),
        Case(stationary=True, rows=64, n=64, negates="a"),
        Case(stationary=True, n=64, sparse=True),
        replace(TF32, stationary=True, rows=64, n=256, a_in_tmem=True),
        replace(INT8, stationary=True, n=128),
        replace(FP8, stationary=True, rows=64, n=64, a="f4E2M1FN", b="f6E3M2FN"),
    ],
    "types": [
        Case(a="bf16", b="bf16"),
        Case(d="f16"),
        TF32,
        replace(TF32, a_in_tmem=True),
        INT8,
        replace(INT8, saturates=True),
        replace(FP8, d="f16"),
        replace(FP8, a="f4E2M1FN", b="f6E3M2FN"),
        replace(FP8, a="f6E2M3FN", b="f4E2M1FN", swizzle=0),
        replace(FP8, a="f4E2M1FN", a_in_tmem=True),
        replace(FP8, a="f6E3M2FN", a_in_tmem=True),
    ],
    "options": [
        Case(negates="a"),
        Case(negates="ab"),
        replace(FP8, a="f6E2M3FN", negates="b"),
        Case(masks=True),
        Case(masks=True, rows=64, accumulates=False, shift=0),
        Case(shift=3),
        Case(d="f16", masks=True, shift=1),
    ],
    "scales": [
        replace(MXFP8, n=200),
        replace(MXFP8, a="f4E2M1FN", scaling=(".block32", 32, "f8E8M0FNU", 2, 0)),
        MXFP4,
        replace(MXFP4, a_in_tmem=True, negates="a"),
        replace(NVFP4, n=256),
        replace(NVFP4, scaling=(".block16", 16, "f8E8M0FNU", 0, 0)),
        replace(NVFP4, scaling=(".scale_vec::2X", 32, "f8E8M0FNU", 0, 2)),
    ],
    "sparse": [
        Case(sparse=True),
        Case(sparse=True, selector=1, a_in_tmem=True, transposes="b", n=64),
        Case(sparse=True, rows=64, lane=16),
        replace(TF32, sparse=True, selector=1),
        replace(INT8, sparse=True),
        replace(MXFP8, sparse=True),
        replace(NVFP4, sparse=True),
    ],
    "pairs": [
        Case(paired=True, n=256),
        Case(paired=True, masks=True, a_in_tmem=True),
        Case(paired=True, rows=64, n=48),
        Case(paired=True, rows=64, a_in_tmem=True, masks=True),
        Case(paired=True, rows=64, sparse=True, lane=16),
        replace(MXFP8, paired=True, n=160),
        replace(MXFP8, paired=True, rows=64, n=192),
        replace(NVFP4, paired=True, sparse=True),
    ],
}


@pytest.mark.parametrize("name", CASES)
def test_values(tmp_path, name):
    assert find_wrong(tmp_path, CASES[name]) == []


def test_k_of_96_goes_on_at_an_absolute_address(tmp_path):
    cases = [
        replace(NVFP4, long_k=True, paired=True, n=n, scaling=scaling)
        for n, scaling in [
            (64, (".block32", 32, "f8E8M0FNU", 1, 3)),
            (160, (".block16", 16, "f8E4M3FN", 0, 2)),
        ]
    ]
    assert find_wrong(tmp_path, cases, "--arch=sm_103a") == []


def test_a_wrong_stride_gives_wrong_values(tmp_path):
    wrong = [Case(stride_error=1024), Case(stride_error=-1024), Case(swizzle=0, stride_error=-128)]
    assert find_wrong(tmp_path, [Case(), *wrong]) == wrong


@pytest.mark.parametrize("swizzle", [32, 128])
@pytest.mark.parametrize(
    ("order", "restart"),
    [(range(8), 0), (range(8), 5), (range(1, 7), 0), ((0, 1, 4, 5, 2, 3), 0), ((0, 0, 1), 0)],
)
def test_a_chain_gives_the_sum_of_its_steps(tmp_path, swizzle, order, restart):
    """Steps at one location run as one product, as far as their operands lie as one matrix."""
    rng, case = np.random.default_rng(0), Case(swizzle=swizzle)
    smem, expected = np.zeros(SMEM, np.uint8), np.zeros((THREADS, case.n), np.float32)
    a, b = (sample(rng, (rows, 128), "f16") for rows in (THREADS, case.n))
    steps = []
    for step in order:
        (row, within), descriptors = divmod(32 * step, swizzle), []
        for start, matrix in ((A_START, a), (B_START, b)):
            part = np.split(matrix, 256 // swizzle, axis=1)[row]
            bits = put_in_smem(smem, start + row * part.nbytes, case, part, "f16", False)
            descriptors.append(bits + within // 16)
        left, right = (np.split(each, 8, axis=1)[step].astype(np.float32) for each in (a, b))
        keeps = len(steps) not in (0, restart)
        expected = keeps * expected + left @ right.T
        steps.append((descriptors, keeps))

    kernel = TensorMemory(tmp_path)
    source, target = kernel.source(smem), kernel.target(np.zeros_like(expected))
    with kernel.tmem(case.n, smem=SMEM) as tmem:
        kernel.fill_smem(SMEM, source)
        kernel.sync()
        with kernel.only(0):
            for descriptors, keeps in steps:
                inputs = [tmem, *map(kernel.descriptor, descriptors), case.instruction_descriptor()]
                kernel.ptx("tcgen05.mma.cta_group::1.kind::f16", *inputs, keeps, loc='loc("chain")')
            kernel.commit()
        kernel.await_commit()
        kernel.dump_tmem(tmem, case.n, target)
    assert np.array_equal(kernel.compute().view(np.float32), expected)
