"""The cells that tcgen05's loads, stores and copies move."""

import numpy as np
import pytest
from tensor_lanes import LANE, THREADS, TensorMemory, matrix_descriptor
from threads import WARP

COLUMNS = 128

# One repetition of each shape, as the ISA draws it: the thread that has each cell. A thread's
# registers follow each other along the rows.
QUADS = np.arange(WARP).reshape(8, 4)
OWNERS = {
    "32x32b": np.arange(WARP).reshape(WARP, 1),
    "16x64b": np.concatenate([QUADS[:, [0, 2]], QUADS[:, [1, 3]]]),
    "16x128b": np.tile(QUADS, (2, 1)),
    "16x256b": np.tile(QUADS.repeat(2, axis=1), (2, 1)),
    "16x32bx2": np.arange(WARP).reshape(2, 16).T,
}
SECOND_HALF = 40


def locate(shape, count, packs):
    """Returns the lane and the first column of each thread's each register."""
    owners, width = OWNERS[shape], 1 + packs
    lanes, columns = [], []
    for thread in range(WARP):
        cells = [(r, *cell) for r in range(count) for cell in np.argwhere(owners == thread)]
        lanes.append([lane for _, lane, _ in cells])
        if shape == "16x32bx2":
            columns.append([r * width + half * SECOND_HALF for r, _, half in cells])
        else:
            columns.append([(r * owners.shape[1] + column) * width for r, _, column in cells])
    return np.array(lanes), np.array(columns)


def random_words(*shape):
    return np.random.default_rng(len(shape)).integers(0, 2**32, shape, dtype=np.uint32)


# The shape, the count, whether it packs, the first lane, and whether the address names the warp.
FRAGMENTS = [
    (shape, count, packs, 16 if count > 1 and shape != "32x32b" else 0, count > 1)
    for shape in OWNERS
    for count, packs in [(1, False), (4, False), (2, True)]
]
MOST_REGISTERS = 16
FIRST_COLUMN = 8


def each_fragment(kernel, tmem):
    """Yields each case inside its own block, with its address inputs and its cells."""
    for block, (shape, count, packs, lane, names_warp) in enumerate(FRAGMENTS):
        lanes, columns = locate(shape, count, packs)
        lanes = np.concatenate([lanes + lane + first for first in range(0, THREADS, WARP)])
        with kernel.where(kernel.block, block):
            address = kernel.add(tmem, lane * LANE + FIRST_COLUMN)
            if names_warp:
                address = kernel.add(address, kernel.arith("muli", kernel.warp, WARP * LANE))
            inputs = [address, SECOND_HALF] if shape == "16x32bx2" else [address]
            cells = block, lanes, np.tile(columns, (4, 1)) + FIRST_COLUMN
            yield f"sync.aligned.{shape}.x{count}", packs, inputs, cells


def test_loads(tmp_path):
    cells = random_words(len(FRAGMENTS), THREADS, COLUMNS)
    expected = np.zeros((len(FRAGMENTS), THREADS, MOST_REGISTERS), np.uint32)
    kernel = TensorMemory(tmp_path)
    source, target = kernel.source(cells), kernel.target(expected)
    with kernel.tmem(COLUMNS, blocks=len(FRAGMENTS)) as tmem:
        kernel.fill_tmem(tmem, COLUMNS, source)
        for name, packs, inputs, (block, lanes, columns) in each_fragment(kernel, tmem):
            opcode = f"tcgen05.ld.{name}{'.pack::16b' * packs}.b32"
            count = lanes.shape[1]
            for i, register in enumerate(kernel.ptx(opcode, *inputs, result=["i32"] * count)):
                kernel.ptx("st.global.b32", kernel.cell(target, MOST_REGISTERS, i), register)
            low, high = cells[block, lanes, columns], cells[block, lanes, columns + 1]
            expected[block, :, :count] = low & 0xFFFF | high << 16 if packs else low
        kernel.wait("ld")
    np.testing.assert_array_equal(kernel.compute(), expected)


def test_stores(tmp_path):
    cells = random_words(len(FRAGMENTS), THREADS, COLUMNS)
    registers = random_words(len(FRAGMENTS), THREADS, MOST_REGISTERS) ^ 0x5A5A5A5A
    expected = cells.copy()
    kernel = TensorMemory(tmp_path)
    source, target = kernel.source(registers), kernel.target(cells)
    with kernel.tmem(COLUMNS, blocks=len(FRAGMENTS)) as tmem:
        kernel.fill_tmem(tmem, COLUMNS, target)
        for name, packs, inputs, (block, lanes, columns) in each_fragment(kernel, tmem):
            count = lanes.shape[1]
            for i in range(count):
                address = kernel.cell(source, MOST_REGISTERS, i)
                inputs.append(kernel.ptx("ld.global.b32", address, result="i32"))
            kernel.ptx(f"tcgen05.st.{name}{'.unpack::16b' * packs}.b32", *inputs)
            values = registers[block, :, :count]
            expected[block, lanes, columns] = values & 0xFFFF if packs else values
            if packs:
                expected[block, lanes, columns + 1] = values >> 16
        kernel.wait("st")
        kernel.dump_tmem(tmem, COLUMNS, target)
    np.testing.assert_array_equal(kernel.compute(), expected)


def test_loads_that_reduce(tmp_path):
    values = np.random.default_rng(0).standard_normal((THREADS, 64)).astype(np.float32)
    values[::3, 5] = np.nan
    words = values.view(np.uint32)
    lanes, columns = locate("16x32bx2", 8, packs=False)
    halves = words.reshape(4, WARP, -1)[:, lanes, columns].reshape(THREADS, 8)
    reductions = {
        "32x32b.x8.max.f32": np.nanmax(values[:, :8], axis=1),
        "32x32b.x8.min.NaN.f32": values[:, :8].min(axis=1),
        "32x32b.x8.min.abs.f32": np.nanmin(abs(values[:, :8]), axis=1),
        "32x32b.x8.max.s32": words.view(np.int32)[:, :8].max(axis=1),
        "16x32bx2.x8.u32.max": halves.max(axis=1),
    }
    kernel = TensorMemory(tmp_path)
    source = kernel.source(values)
    target = kernel.target(np.zeros((1, THREADS, MOST_REGISTERS), np.uint32))
    with kernel.tmem(64) as tmem:
        kernel.fill_tmem(tmem, 64, source)
        for i, name in enumerate(reductions):
            inputs = [tmem, SECOND_HALF] if "x2" in name else [tmem]
            results = kernel.ptx(f"tcgen05.ld.red.sync.aligned.{name}", *inputs, result=["i32"] * 9)
            kernel.ptx("st.global.b32", kernel.cell(target, MOST_REGISTERS, i), results[-1])
        kernel.wait("ld")
    actual = kernel.compute()
    for i, (name, expected) in enumerate(reductions.items()):
        np.testing.assert_array_equal(actual[0, :, i].view(expected.dtype), expected, name)
    older = kernel.run("--arch=sm_100a")
    assert {finding["rule"] for finding in older.errors} == {"CAP5"}


def decompress(groups, bits):
    """Each 16 bytes start with 16 packed elements. 4 bits go into the middle of their byte."""
    stream = np.unpackbits(groups.reshape(-1, 16), axis=1, bitorder="little")
    fields = stream[:, : 16 * bits].reshape(-1, bits)
    spread = np.packbits(fields, axis=1, bitorder="little") << (2 if bits == 4 else 0)
    return spread.reshape(groups.shape)


LANES = np.arange(THREADS)
# The modifiers, the bytes of a row, the swizzle, and the row that each lane gets.
COPIES = [
    *(("128x256b", 32, swizzle, LANES) for swizzle in (0, 32, 64, 128)),
    ("128x128b", 16, 0, LANES),
    ("64x128b.warpx2::02_13", 16, 0, LANES % 64),
    ("64x128b.warpx2::01_23", 16, 64, LANES // 64 * 32 + LANES % 32),
    ("32x128b.warpx4", 16, 0, LANES % 32),
    ("128x256b.b8x16.b4x16_p64", 32, 128, LANES),
    ("128x256b.b8x16.b6x16_p32", 32, 0, LANES),
    ("32x128b.warpx4.b8x16.b6x16_p32", 16, 0, LANES % 32),
]


@pytest.mark.parametrize("paired", [False, True])
def test_copies(tmp_path, paired):
    size, columns, leading, stride = 32768, 128, 256, 2048
    staged = random_words(1 + paired, size // 4)
    cells = random_words(1 + paired, THREADS, columns)
    expected = cells.copy().view(np.uint8)
    kernel = TensorMemory(tmp_path)
    target = kernel.target(cells)
    with kernel.tmem(columns, blocks=1 + paired, paired=paired, smem=size) as tmem:
        kernel.fill_smem(size, kernel.source(staged))
        kernel.fill_tmem(tmem, columns, target)
        kernel.sync()
        with kernel.where(kernel.block, 0), kernel.only(37):
            for i, (name, width, swizzle, rows) in enumerate(COPIES):
                start = 1024 + (32 if swizzle > 32 else 0)
                source = kernel.descriptor(matrix_descriptor(start, leading, stride, swizzle))
                kernel.ptx(f"tcgen05.cp.{kernel.group}.{name}", kernel.add(tmem, 8 * i), source)
                row, byte = np.meshgrid(rows, np.arange(width), indexing="ij")
                address = start + row // 8 * stride + row % 8 * (swizzle or 16)
                address += byte if swizzle else byte // 16 * leading + byte % 16
                address ^= (address >> 7) % max(swizzle // 16, 1) << 4
                copied = np.ascontiguousarray(staged.view(np.uint8)[:, address])
                if "b8x16" in name:
                    copied = decompress(copied, 4 if "b4" in name else 6)
                expected[:, :, 32 * i : 32 * i + width] = copied
            kernel.commit()
        kernel.await_commit()
        kernel.dump_tmem(tmem, columns, target)
    np.testing.assert_array_equal(kernel.compute().view(np.uint8), expected)
