"""tcgen05 multiplies as NumPy does, and tensor memory holds matrices where PTX says."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest
from harness import (
    DTYPES,
    NAMES,
    bit_width,
    bits_of,
    layout,
    random_array,
    shaped,
    smem,
    stage_scales,
    tensor,
    widen,
)

FP4 = "f4E2M1FN"
FP8 = ["f8E4M3FN", "f8E5M2"]
NARROW = [*FP8, "f6E2M3FN", "f6E3M2FN", FP4]
E8M0 = "f8E8M0FNU"
HALF = ("f16", "f16", "f32")
PACKED = (FP4, FP4, "f32")
KINDS = [
    HALF,
    ("f16", "f16", "f16"),
    ("bf16", "bf16", "f32"),
    ("f32", "f32", "f32"),
    ("f8E4M3FN", "f8E5M2", "f32"),
    ("f6E3M2FN", FP4, "f32"),
    (FP4, "f8E4M3FN", "f16"),
    ("i8", "ui8", "i32"),
]
each_kind = pytest.mark.parametrize("types", KINDS, ids="-".join)
UPPER_LANES = 16 << 16


def stage_split_scales(scales):
    """Arranges 256 rows of scales in the blocks of 64x16 that tcgen05.cp reads."""
    staged = np.zeros((1, scales.shape[1] // 4, 64, 16), scales.dtype)
    r, c = np.indices(scales.shape)
    staged[0, c // 4, 32 * (r // 128) + r % 32, 4 * (r // 32 % 4) + c % 4] = scales
    return staged


@dataclass
class Ref:
    name: str
    shape: tuple
    element: str
    type: str

    def __str__(self):
        return self.name

    @property
    def tile(self):
        return tensor(self.shape, self.element)


class Kernel:
    """One block or a pair, with all of tensor memory. Arrays have a part for each block."""

    def __init__(self, program, blocks=1):
        self.program = program
        self.blocks = blocks
        self.paired = "paired" if blocks == 2 else ""
        self.names = (f"%v{n}" for n in itertools.count())
        self.lines = [
            "%false = arith.constant false",
            "%true = arith.constant true",
            "%rank = mgpu.cluster.rank",
            f"%leads = arith.cmpi eq, %rank, {program.index(0)} : index",
            '%slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>',
            '%done = mgpu.mbarrier.alloc "done" arrivals 1',
        ]
        self.synchronise()
        self.add(
            f"mgpu.tmem.alloc %slot columns {program.index(512)} {self.paired} : !mgpu.smem<i32>",
            "%base = mgpu.load %slot : !mgpu.smem<i32> -> i32",
        )

    def add(self, *lines):
        self.lines += lines

    def define(self, text):
        name = next(self.names)
        self.add(f"{name} = {text}")
        return name

    def synchronise(self):
        self.add("mgpu.tcgen05.fence before", "mgpu.cluster.arrive", "mgpu.cluster.wait")
        self.add("mgpu.tcgen05.fence after")

    def load(self, parts):
        source = self.program.input(parts)
        tile = tensor(parts.shape[1:], source.element)
        return self.define(f"mgpu.load {source}[%rank] : {source.type} -> {tile}")

    def expect(self, label, value, parts, **tolerance):
        result = self.program.expect(label, parts, **tolerance)
        tile = tensor(parts.shape[1:], result.element)
        self.add(f"mgpu.store {value} to {result}[%rank] : {tile} to {result.type}")

    def shared(self, parts, placement=""):
        shape, element = parts.shape[1:], NAMES[parts.dtype]
        shared = smem(shape, element)
        name = self.define(f'mgpu.smem.alloc "s{len(self.lines)}" {placement} : {shared}')
        self.add(f"mgpu.store {self.load(parts)} to {name} : {tensor(shape, element)} to {shared}")
        return Ref(name, shape, element, shared)

    def operand(self, parts, swizzle=128, padded=False, transposed=False):
        bits = bit_width(NAMES[parts.dtype])
        bits = 8 if padded or bits == 6 else bits
        placement = layout([8, (swizzle or 16) * 8 // bits], swizzle) + " padded" * padded
        if not transposed:
            return self.shared(parts, placement)
        stored = self.shared(parts.swapaxes(1, 2), placement)
        viewed = smem(parts.shape[1:], stored.element)
        name = self.define(f"mgpu.transpose {stored} [1, 0] : {stored.type} -> {viewed}")
        return Ref(name, parts.shape[1:], stored.element, viewed)

    def view(self, shape, element, address, clauses=""):
        offset = self.define(f"arith.constant {address} : i32")
        start = self.define(f"arith.addi %base, {offset} : i32")
        matrix = f"!mgpu.tmem<{shaped(shape, element)}>"
        name = self.define(f'mgpu.tmem.view "t{len(self.lines)}" at {start} {clauses} : {matrix}')
        return Ref(name, shape, element, matrix)

    def slice(self, ref, start, shape):
        part = f"!mgpu.tmem<{shaped(shape, ref.element)}>"
        name = self.define(f"mgpu.slice {ref}{self.program.at(start)} : {ref.type} -> {part}")
        return Ref(name, shape, ref.element, part)

    def stored(self, parts, address, clauses=""):
        ref = self.view(parts.shape[1:], NAMES[parts.dtype], address, clauses)
        self.add(f"mgpu.tmem.store {self.load(parts)} to {ref} : {ref.tile} to {ref.type}")
        self.add("mgpu.tmem.wait_store")
        return ref

    def publish(self):
        self.add("mgpu.fence.proxy_async")
        self.synchronise()

    def copied(self, parts, address, clauses="", swizzle=128):
        """Starts a tcgen05.cp of data, scales or metadata."""
        if "split_scales" in clauses:
            source = self.shared(np.stack([stage_split_scales(part) for part in parts]))
        elif "scales" in clauses:
            source = self.shared(np.stack([stage_scales(part) for part in parts]))
        elif parts.dtype == DTYPES["ui4"]:
            source = self.shared(parts)
        else:
            source = self.operand(parts, swizzle, padded="padded" in clauses)
        ref = self.view(parts.shape[1:], source.element, address, clauses)
        self.publish()
        types = f"{source.type} to {ref.type}"
        self.add(f"mgpu.tcgen05.cp {source} to {ref} {self.paired} if %leads : {types}")
        return ref

    def complete(self):
        multicast = f"multicast {self.program.index(3)} paired" if self.paired else ""
        self.add(f"mgpu.tcgen05.commit %done {multicast} if %leads")
        self.add("mgpu.mbarrier.wait %done scope cluster", "mgpu.tcgen05.fence after")

    def check(self, label, ref, parts, **tolerance):
        value = self.define(f"mgpu.tmem.load {ref} : {ref.type} -> {ref.tile}")
        self.expect(label, value, parts, **tolerance)

    def launch(self):
        self.add("mgpu.tmem.wait_load")
        self.synchronise()
        self.add(f"mgpu.tmem.dealloc %base columns {self.program.index(512)} {self.paired}")
        options = f"grid({self.program.index(self.blocks)}) cluster [{self.blocks}]"
        self.program.launch(*self.lines, options=options)


def operands(rng, types, m=128, n=32, k=128, sparse=False):
    shapes = [(m, k // 2 if sparse else k), (k, n), (m, n)]
    if types[2] == "f16":
        # These sums are exact in f16, so the order of rounding does not matter.
        return [
            rng.integers(-2, 3, shape).astype(np.float32).astype(DTYPES[element])
            for shape, element in zip(shapes, types, strict=True)
        ]
    return [random_array(rng, *pair) for pair in zip(shapes, types, strict=True)]


def random_scales(rng, element, m, n, count):
    return [(2 ** rng.uniform(-3, 3, (rows, count))).astype(DTYPES[element]) for rows in (m, n)]


def random_metadata(rng, rows, k, chunk):
    nibbles = [4, 14] if chunk == 2 else [4, 6, 8, 9, 12, 13, 14]
    return rng.choice(np.uint8(nibbles), (rows, k // chunk)).view(DTYPES["ui4"])


def pad_rows(scales, pieces=1):
    """Cuts the rows into pieces, and pads each with NaN to a multiple of 128."""
    padding = np.full((-(len(scales) // pieces) % 128, scales.shape[1]), np.nan, scales.dtype)
    return np.concatenate([each for piece in np.split(scales, pieces) for each in (piece, padding)])


def interleave(metadata):
    """Swaps bit 3 of the row with bit 2 of the column."""
    rows, columns = metadata.shape
    return metadata.reshape(rows // 16, 2, 8, columns // 8, 2, 4).swapaxes(1, 4).reshape(rows, -1)


def expand(stored, metadata):
    """Each half of a nibble tells which quarter of its chunk a stored part fills."""
    nibbles = bits_of(metadata)
    rows, chunks = np.indices(nibbles.shape)
    parts = stored.reshape(*nibbles.shape, -1)
    if parts.shape[2] == 1:
        full = np.zeros((*nibbles.shape, 2))
        full[rows, chunks, (nibbles == 14).astype(int)] = parts[..., 0]
    else:
        first, second = np.split(parts, 2, axis=2)
        full = np.zeros((*nibbles.shape, 4, first.shape[2]))
        full[rows, chunks, nibbles & 3] = first
        full[rows, chunks, nibbles >> 2] = second
    return full.reshape(len(stored), -1)


def reference(a, b, c, scales=None, metadata=None, satfinite=False):
    """Returns a @ b + c, and the error that summing in f32 may add."""
    x, y, z = widen(a), widen(b), c.astype(np.float64)
    if metadata is not None:
        x = expand(x, metadata)
    if scales:
        run = len(y) // scales[0].shape[1]
        x_factors, y_factors = (widen(each).repeat(run, axis=1) for each in scales)
        x, y = x * x_factors, y * y_factors.T
    exact = x @ y + z
    if c.dtype == np.int32:
        exact = exact.clip(-(2**31), 2**31 - 1) if satfinite else exact
        return exact.astype(np.int64).astype(np.int32), np.zeros(c.shape)
    return exact.astype(c.dtype), 2.0**-20 * (abs(x) @ abs(y) + abs(z))


def add_mma(program, a, b, c, **case):
    """Checks a @ b + c. A `case` may give:

    - `blocks`, and `lane`, the address bits of the first lane;
    - `a_from` and `b_from`, the contiguous dimension; A may be in "tmem";
    - `scales`, `metadata`, and `packed` if fp4 is not to be padded;
    - `padded_scales`, the layout of B's, to pass slices of scales with spare rows;
    - `interleaved`, to give the metadata in the hardware's order;
    - `copy`, to fill tensor memory with tcgen05.cp rather than stores;
    - `swizzle`, and a `clause` of the op.
    """
    blocks, lane, clause = case.get("blocks", 1), case.get("lane", 0), case.get("clause", "")
    scales, metadata, swizzle = case.get("scales"), case.get("metadata"), case.get("swizzle", 128)
    kernel = Kernel(program, blocks)
    place = kernel.copied if case.get("copy") else kernel.stored

    def share(matrix, axis=0):
        return np.stack(np.split(matrix, blocks, axis))

    def is_padded(matrix):
        return matrix.dtype == DTYPES[FP4] and not case.get("packed")

    is_split = blocks == 2 and len(c) == 128 and metadata is None
    acc_clauses = "unpacked " * (c.itemsize == 2) + "layout split" * is_split
    acc = kernel.stored(share(c), lane, acc_clauses)
    if case.get("a_from") == "tmem":
        left = place(share(a), lane + 256, "padded" * is_padded(a))
    else:
        left = kernel.operand(share(a), swizzle, is_padded(a), case.get("a_from") == "m")
    right = kernel.operand(share(b, 1), swizzle, is_padded(b), case.get("b_from") != "n")
    sides = ""
    if b_layout := case.get("padded_scales"):
        rows = pad_rows(scales[1], 2 if b_layout == "split_scales" else 1)
        x = place(share(pad_rows(scales[0], blocks)), 384, "layout scales")
        # This ends with tensor memory, so it must take no more columns than it says.
        columns = rows.size // (256 if b_layout == "split_scales" else 128)
        y = place(np.stack([rows] * blocks), 512 - columns, f"layout {b_layout}")
        x = kernel.slice(x, (0, 0), share(scales[0]).shape[1:])
        y = kernel.slice(y, (0, 0), scales[1].shape)
    elif scales:
        x = place(share(scales[0]), 384, "layout scales")
        y = place(np.stack([scales[1]] * blocks), 416, "layout scales")
    if scales:
        sides += f"scales({x}, {y} : {x.type}, {y.type}) "
    if metadata is not None:
        is_reordered = case.get("interleaved") and a.itemsize > 1
        nibbles = place(share(interleave(metadata) if is_reordered else metadata), lane + 480)
        sides += f"sparse({nibbles} : {nibbles.type})" + " interleaved" * case.get("interleaved", 0)
    kernel.publish()
    kernel.add(
        f"""mgpu.tcgen05.mma {left}, {right} into {acc} {clause} {kernel.paired} {sides} if %leads
            : {left.type}, {right.type} into {acc.type}"""
    )
    kernel.complete()
    start = np.zeros_like(c) if "%false" in clause else c
    expected, error = reference(a, b, start, scales, metadata, "satfinite" in clause)
    options = {key: value for key, value in case.items() if isinstance(value, int | str)}
    label = f"{left.type} x {right.type} into {acc.type} {sides} {options}"
    kernel.check(label, acc, share(expected), atol=share(error))
    kernel.launch()


@each_kind
def test_sources_and_shapes(program, rng, types):
    for a_from, (m, lane) in itertools.product(
        ["k", "tmem"], [(128, 0), (64, 0), (64, UPPER_LANES)]
    ):
        add_mma(program, *operands(rng, types, m), a_from=a_from, lane=lane)
    add_mma(program, *operands(rng, types), a_from="tmem", copy=True)
    add_mma(program, *operands(rng, types, n=256), swizzle=64)
    add_mma(program, *operands(rng, types, n=24), swizzle=None)
    one_instruction = 32 // DTYPES[types[0]].itemsize
    add_mma(program, *operands(rng, types, n=8, k=one_instruction), swizzle=32)
    program.check()


@each_kind
def test_pairs(program, rng, types):
    add_mma(program, *operands(rng, types, 256, 256), blocks=2)
    add_mma(program, *operands(rng, types, 256), blocks=2, a_from="tmem", copy=True)
    add_mma(program, *operands(rng, types, 128, 96), blocks=2)
    program.check()


def test_mixed_types(program, rng):
    for pair in itertools.product(NARROW, NARROW):
        add_mma(program, *operands(rng, (*pair, "f32"), 64, 8))
    for pair in itertools.product(["i8", "ui8"], repeat=2):
        add_mma(program, *operands(rng, (*pair, "i32"), 64, 8))
    program.check()


def test_every_narrow_value(program):
    for element in NARROW:
        dtype = DTYPES[element]
        column = np.resize(np.arange(2 ** bit_width(element), dtype=np.uint8), 256).view(dtype)
        a, b = np.zeros((256, 32), dtype), np.zeros((32, 16), dtype)
        a[:, 5] = column
        b[5] = np.resize([1, -1, 0, 2, 0.5, 3, -4, 1.5], 16).astype(dtype)
        add_mma(program, a, b, np.zeros((256, 16), np.float32), blocks=2, swizzle=32)
    program.check()


@pytest.mark.parametrize("types", [HALF, KINDS[2], KINDS[4], KINDS[7]], ids="-".join)
def test_transposes(program, rng, types):
    for a_from, b_from, swizzle in [("m", "k", 128), ("k", "n", 64), ("m", "n", 32)]:
        matrices = operands(rng, types, n=128)
        add_mma(program, *matrices, a_from=a_from, b_from=b_from, swizzle=swizzle)
    add_mma(program, *operands(rng, types, 256, 256), a_from="m", b_from="n", blocks=2)
    program.check()


def test_accumulate(program, rng):
    for types in [HALF, ("f16", "f16", "f16"), ("i8", "ui8", "i32")]:
        add_mma(program, *operands(rng, types), clause="accumulate %true")
        for m, blocks in [(128, 1), (64, 1), (128, 2)]:
            a, b, c = operands(rng, types, m)
            # Multiplying the old value by zero would keep a NaN.
            c[::2] = 7 if types[2] == "i32" else np.nan
            add_mma(program, a, b, c, clause="accumulate %false", blocks=blocks)
    program.check()


def test_integer_overflow(program, rng):
    # All products of a sum have one sign, so it does not matter when it is clamped.
    signs = np.resize([1, -1], (128, 1))
    a = (rng.integers(0, 128, (128, 128)) * signs).astype(np.int8)
    b = random_array(rng, (128, 16), "ui8")
    c = ((2**31 - 1 - rng.integers(0, 2**21, (128, 16))) * signs).astype(np.int32)
    assert (reference(a, b, c, satfinite=True)[0] != reference(a, b, c)[0]).any()
    for clause in ["", "satfinite"]:
        add_mma(program, a, b, c, clause=clause)
    program.check()


@pytest.mark.parametrize(
    ("types", "scale", "run_length"),
    [
        (("f8E4M3FN", "f8E5M2", "f32"), E8M0, 32),
        ((FP4, "f6E2M3FN", "f32"), E8M0, 32),
        (PACKED, E8M0, 32),
        (PACKED, E8M0, 16),
        (PACKED, "f8E4M3FN", 16),
    ],
    ids=["mxfp8", "mixed", "mxfp4", "mxfp4-16", "nvfp4"],
)
def test_scales(program, rng, types, scale, run_length):
    for m, n, case in [
        (128, 32, {}),
        (128, 96, {"a_from": "tmem"}),
        (128, 256, {"copy": True}),
        (256, 256, {"blocks": 2, "copy": True}),
        (128, 64, {"blocks": 2}),
    ]:
        scales = random_scales(rng, scale, m, n, 256 // run_length)
        matrices = operands(rng, types, m, n, 256)
        add_mma(program, *matrices, scales=scales, packed=types == PACKED, **case)
    program.check()


@pytest.mark.parametrize("copy", [False, True], ids=["stored", "copied"])
def test_slices_of_padded_scales(program, rng, copy):
    for m, blocks, b_layout, widths in [
        (128, 1, "scales", [8, 40, 128, 200]),
        (256, 2, "scales", [32, 160]),
        (128, 2, "split_scales", [32, 64, 128, 192, 256]),
    ]:
        for n in widths:
            matrices = operands(rng, (*FP8, "f32"), m, n, 256)
            scales = random_scales(rng, E8M0, m, n, 8)
            add_mma(
                program, *matrices, scales=scales, padded_scales=b_layout, blocks=blocks, copy=copy
            )
    program.check()


def test_a_nan_scale_spoils_its_own_row_or_column(program, rng):
    for scale in [E8M0, "f8E4M3FN"]:
        scales = random_scales(rng, scale, 128, 32, 16)
        scales[0][37, 2] = scales[1][5, 15] = np.nan
        add_mma(program, *operands(rng, PACKED, k=256), scales=scales, packed=True)
    program.check()


@each_kind
def test_sparse(program, rng, types):
    chunk = 2 if types[0] == "f32" else 4
    for m, case in [
        (128, {}),
        (128, {"a_from": "tmem", "copy": True}),
        (64, {"lane": UPPER_LANES}),
        (256, {"blocks": 2, "copy": True}),
        (128, {"blocks": 2}),
        (128, {"interleaved": True, "copy": True}),
        (256, {"interleaved": True, "blocks": 2}),
    ]:
        metadata = random_metadata(rng, m, 256, chunk)
        add_mma(program, *operands(rng, types, m, k=256, sparse=True), metadata=metadata, **case)
    program.check()


@pytest.mark.parametrize(
    ("types", "scale", "run_length"),
    [(("f8E4M3FN", "f8E4M3FN", "f32"), E8M0, 64), (PACKED, E8M0, 64), (PACKED, "f8E4M3FN", 32)],
    ids=["mxfp8", "mxfp4", "nvfp4"],
)
def test_sparse_with_scales(program, rng, types, scale, run_length):
    for blocks in [1, 2]:
        m = 128 * blocks
        add_mma(
            program,
            *operands(rng, types, m, 128, 512, sparse=True),
            scales=random_scales(rng, scale, m, 128, 512 // run_length),
            metadata=random_metadata(rng, m, 512, 8 if types == PACKED else 4),
            packed=types == PACKED,
            blocks=blocks,
            interleaved=blocks == 2,
            copy=True,
        )
    program.check()


@pytest.mark.parametrize("blocks", [1, 2])
def test_copies(program, rng, blocks):
    for shape, element, clauses, swizzle in [
        ((128, 64), "f32", "", 128),
        ((128, 64), "f16", "", 64),
        ((128, 64), "ui8", "", 32),
        ((128, 8), "bf16", "", None),
        ((128, 128), "f6E2M3FN", "", 128),
        ((128, 256), FP4, "", 128),
        ((128, 128), FP4, "padded", 128),
        ((128, 32), "ui4", "", None),
        ((128, 4), E8M0, "layout scales", None),
        ((256, 12), "f8E4M3FN", "layout scales", None),
        ((256, 12), E8M0, "layout split_scales", None),
    ]:
        kernel = Kernel(program, blocks)
        parts = random_array(rng, (blocks, *shape), element)
        ref = kernel.copied(parts, 32, clauses, swizzle)
        kernel.complete()
        kernel.check(f"{ref.type} {clauses}", ref, parts)
        kernel.launch()
    program.check()


# A matrix, its address and clauses, and the lane and the bit in it of element (r, c).
LAYOUTS = [
    ((128, 24), "f32", 8, "", lambda r, c: (r, 32 * c)),
    ((128, 24), "f16", 8, "", lambda r, c: (r, 16 * c)),
    ((128, 24), "f16", 8, "unpacked", lambda r, c: (r, 32 * c)),
    ((128, 32), "ui8", 0, "", lambda r, c: (r, 8 * c)),
    ((128, 32), FP4, 0, "", lambda r, c: (r, 4 * c)),
    ((64, 24), "f32", 8, "", lambda r, c: (32 * (r // 16) + r % 16, 32 * c)),
    ((64, 24), "f32", UPPER_LANES, "", lambda r, c: (32 * (r // 16) + r % 16 + 16, 32 * c)),
    ((64, 48), "f32", 8, "layout split", lambda r, c: (r + 64 * (c // 24), 32 * (c % 24))),
    *(
        (
            (96, 16),
            E8M0,
            4,
            "layout scales",
            lambda r, c, first=first: (first + r % 32, 32 * (3 * (c // 4) + r // 32) + 8 * (c % 4)),
        )
        for first in range(0, 128, 32)
    ),
]
SPLIT_SCALES = [
    (
        (256, 12),
        E8M0,
        4,
        "layout split_scales",
        lambda r, c, first=first: (
            first + 64 * (r // 128) + r % 32,
            32 * (4 * (c // 4) + r // 32 % 4) + 8 * (c % 4),
        ),
    )
    for first in (0, 32)
]


def test_slices(program, rng):
    for shape, element, address, clauses, _ in LAYOUTS[:-3]:
        kernel = Kernel(program)
        parts = random_array(rng, (1, *shape), element)
        ref = kernel.stored(parts, address, clauses)
        for row, column, rows in [(0, 8, shape[0]), (32, 0, 32)]:
            part = kernel.slice(ref, (row, column), (rows, 8))
            expected = parts[:, row : row + rows, column : column + 8]
            kernel.check(f"{ref.type} {clauses} at {row}, {column}", part, expected)
        kernel.launch()
    program.check()


def test_metadata_copied_in_slices(program, rng):
    kernel = Kernel(program)
    parts = random_array(rng, (1, 128, 96), "ui4")
    ref = kernel.view((128, 96), "ui4", 0)
    for column in range(0, 96, 32):
        source = kernel.shared(parts[..., column : column + 32])
        target = kernel.slice(ref, (0, column), (128, 32))
        kernel.publish()
        kernel.add(f"mgpu.tcgen05.cp {source} to {target} : {source.type} to {target.type}")
    kernel.complete()
    kernel.check("metadata", ref, parts)
    kernel.launch()
    program.check()


def test_a_slice_across_both_halves_of_split_scales(program, rng):
    kernel = Kernel(program)
    parts = random_array(rng, (1, 256, 12), E8M0)
    ref = kernel.stored(parts, 8, "layout split_scales")
    kernel.check("slice", kernel.slice(ref, (96, 4), (96, 8)), parts[:, 96:192, 4:])
    kernel.launch()
    program.check()


def test_physical_layouts(program, rng):
    layouts, matrices = LAYOUTS + SPLIT_SCALES, []
    for shape, element, address, clauses, _ in layouts:
        kernel = Kernel(program)
        matrices.append(random_array(rng, shape, element))
        kernel.stored(matrices[-1][None], address, clauses)
        cells = kernel.view((128, 32), "ui32", 0)
        kernel.check("cells", cells, np.zeros((1, 128, 32), np.uint32))
        kernel.launch()
    # Reading the cells through another matrix is what MEM2 forbids.
    result = program.run()
    assert {finding["rule"] for finding in result.errors} == {"MEM2"}
    for path, matrix, (shape, element, address, clauses, locate) in zip(
        result.paths, matrices, layouts, strict=True
    ):
        lane, bit = locate(*np.indices(shape))
        cells = np.load(path)[0, lane, (address & 0xFFFF) + bit // 32]
        actual = (cells >> bit % 32) & (2 ** bit_width(element) - 1)
        np.testing.assert_array_equal(actual, bits_of(matrix), f"{shape} {element} {clauses}")


def test_two_matrices_of_64_rows_share_columns(program, rng):
    kernel = Kernel(program)
    lower, upper = random_array(rng, (2, 1, 64, 16), "f32")
    refs = [kernel.stored(lower, 0), kernel.stored(upper, UPPER_LANES)]
    kernel.check("lanes 0:16", refs[0], lower)
    kernel.check("lanes 16:32", refs[1], upper)
    kernel.launch()
    program.check()


@pytest.mark.parametrize("element", ["f32", "i32", "ui32"])
def test_load_reduce(program, rng, element):
    kernel = Kernel(program)
    parts = random_array(rng, (1, 128, 48), element)
    forms = [("min", "", np.fmin), ("max", "", np.fmax)]
    if element == "f32":
        parts[0, 3, 16] = parts[0, 4, 47] = parts[0, 5, 30] = parts[0, 6] = np.nan
        parts[0, 7, 20], parts[0, 8, 20] = np.inf, -np.inf
        forms += [("min", "nan", np.minimum), ("max", "nan", np.maximum)]
        forms += [(name, f"abs {clause}", function) for name, clause, function in forms]
    ref = kernel.stored(parts, 0)
    box = parts[..., 16:]
    for name, clauses, function in forms:
        tile, reduced = next(kernel.names), next(kernel.names)
        kernel.add(
            f"""{tile}, {reduced} = mgpu.tmem.load_reduce {name} {ref}{program.at((0, 16))}
                {clauses} : {ref.type} -> {tensor((128, 32), element)}, {tensor((128,), element)}"""
        )
        kernel.expect(f"tile of {name} {clauses}", tile, box)
        expected = function.reduce(abs(box) if "abs" in clauses else box, axis=2)
        kernel.expect(f"{name} {clauses}", reduced, expected)
    kernel.launch()
    program.check()
