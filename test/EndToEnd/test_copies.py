"""Asynchronous copies move the elements that NumPy's indexing does."""

import itertools
import math

import numpy as np
import pytest
from harness import DTYPES, bit_width, bits_of, is_float, layout, random_array, shaped, smem, tensor

FINISH_STORES = "mgpu.bulk.commit\nmgpu.bulk.wait 0"

# The shape of an array, a box, and starts: inside, over each edge, and outside.
BOXES = [
    ((200,), (64,), [(32,), (160,), (-32,), (224,)]),
    ((21, 96), (8, 64), [(3, 32), (17, 64), (-5, -32), (21, 0)]),
    ((5, 7, 64), (2, 4, 32), [(1, 2, 32), (4, 5, 32), (-1, -3, 0), (0, 0, -32)]),
    ((3, 4, 5, 96), (2, 3, 2, 64), [(1, 0, 3, 0), (2, 2, 4, 64), (0, -1, 4, -32)]),
    ((3, 2, 4, 3, 32), (2, 2, 3, 2, 32), [(1, 0, 1, 1, 0), (2, 1, 3, 2, 0), (-1, 1, -2, 0, 0)]),
    ((3, 9, 64), (4, 32), [(2, 1, 32), (1, 7, 0), (3, 0, 0), (-1, 0, 0)]),
]
ELEMENTS = ["i4", "ui4", "ui8", "f8E4M3FN", "f16", "bf16", "f32", "i64", "f64"]

LAYOUTS = [
    ((16, 16), None, 32),
    ((16, 32), None, 64),
    ((3, 8, 64), None, 128),
    ((16, 64), (8, 8), None),
    ((32, 64), (8, 16), 32),
    ((32, 64), (16, 32), 64),
    ((16, 192), (8, 64), 128),
    ((2, 16, 128), (8, 64), 128),
]

REDUCTIONS = {
    "add": (np.add, ["i32", "ui32", "ui64", "f16", "bf16", "f32", "f64"]),
    "min": (np.minimum, ["i32", "ui32", "i64", "ui64", "f16", "bf16"]),
    "max": (np.maximum, ["i32", "ui32", "i64", "ui64", "f16", "bf16"]),
    "inc": (lambda old, limit: np.where(old >= limit, 0, old + 1), ["ui32"]),
    "dec": (lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1), ["ui32"]),
    "and": (np.bitwise_and, ["i32", "ui32", "i64", "ui64"]),
    "or": (np.bitwise_or, ["i32", "ui32", "i64", "ui64"]),
    "xor": (np.bitwise_xor, ["i32", "ui32", "i64", "ui64"]),
}


def overlap(shape, box, start):
    """Returns a mask of the box's elements inside the array, and their indices there."""
    padded = (1,) * (len(shape) - len(box)) + tuple(box)
    indices = np.moveaxis(np.indices(padded), 0, -1).reshape(*box, len(shape)) + start
    inside = ((indices >= 0) & (indices < shape)).all(axis=-1)
    return inside, tuple(indices[inside].T)


def read_box(array, box, start, fill=0):
    inside, indices = overlap(array.shape, box, start)
    result = np.full(box, fill, array.dtype)
    result[inside] = array[indices]
    return result


def write_box(array, tile, start, combine=lambda _, new: new):
    inside, indices = overlap(array.shape, tile.shape, start)
    result = array.copy()
    result[indices] = combine(array[indices], tile[inside])
    return result


def physical_bytes(array, tiling, swizzle):
    """The bytes of an allocation that starts at a multiple of 1024."""
    if tiling:
        *leading, rows, _ = array.shape
        array = array.reshape(*leading, rows // tiling[0], tiling[0], -1, tiling[1])
        array = array.swapaxes(-3, -2)
    plain = np.frombuffer(array.tobytes(), np.uint8)
    address = np.arange(plain.size)
    result = np.empty_like(plain)
    result[address ^ (((address >> 7) & ((swizzle or 16) // 16 - 1)) << 4)] = plain
    return result


def load_async(program, op, source, box, start, clauses="", placement=""):
    """Lines that allocate `%box`, copy into it with a bulk or TMA load, and wait."""
    shared = smem(box, source.element)
    size = program.index(math.prod(box) * bit_width(source.element) // 8)
    return f"""%box = mgpu.smem.alloc "box" {placement} : {shared}
        %full = mgpu.mbarrier.alloc "full" arrivals 1
        mgpu.mbarrier.arrive %full expect_tx {size}
        mgpu.{op} {source}{program.at(start)} to %box signal %full {clauses}
            : {source.type} to {shared}
        mgpu.mbarrier.wait %full"""


def expect_box(program, label, expected):
    """Lines that check `%box` with a plain load."""
    result = program.expect(label, expected)
    shared = smem(expected.shape, result.element)
    return f"%out = mgpu.load %box : {shared} -> {result.tile}\n{result.store('%out')}"


def fill_box(program, tile, placement=""):
    """Lines that allocate `%box` and write `tile` to it, ready for a copy."""
    source = program.input(tile)
    shared = smem(tile.shape, source.element)
    return f"""%box = mgpu.smem.alloc "box" {placement} : {shared}
        %in = {source.load()}
        mgpu.store %in to %box : {source.tile} to {shared}
        mgpu.fence.proxy_async smem"""


def store_async(program, op, box, target, start, clauses=""):
    return f"""mgpu.{op} %box to {target}{program.at(start)} {clauses}
            : {smem(box, target.element)} to {target.type}
        {FINISH_STORES}"""


@pytest.mark.parametrize("element", ELEMENTS)
def test_tma_fills_loads_and_clips_stores(program, rng, element):
    for shape, box, starts in BOXES:
        array = random_array(rng, shape, element)
        source = program.input(array)
        for start in starts:
            label = f"{box} at {start} of {shape}"
            program.launch(
                load_async(program, "tma.load", source, box, start),
                expect_box(program, f"load {label}", read_box(array, box, start)),
            )
            if min(start) >= 0:
                tile = random_array(rng, box, element)
                target = program.expect(f"store {label}", write_box(array, tile, start), array)
                program.launch(
                    fill_box(program, tile), store_async(program, "tma.store", box, target, start)
                )
    program.check()


def test_tma_fills_with_nan(program, rng):
    for element in ["f16", "bf16", "f32", "f64"]:
        for shape, box, starts in BOXES:
            source = program.input(random_array(rng, shape, element))
            expected = read_box(source.array, box, starts[-2], np.nan)
            program.launch(
                load_async(program, "tma.load", source, box, starts[-2], "nan_fill"),
                expect_box(program, f"{source.type}", expected),
            )
    program.check()


@pytest.mark.parametrize("element", ["ui8", "f16", "i32"])
def test_physical_bytes_of_layouts(program, rng, element):
    for shape, tiling, swizzle in LAYOUTS:
        # The table's rows are given for 16-bit elements.
        def scale(sizes):
            return sizes and (*sizes[:-1], sizes[-1] * 16 // bit_width(element))

        box, placement = scale(shape), layout(scale(tiling), swizzle)
        tile = random_array(rng, box, element)
        image = physical_bytes(tile, scale(tiling), swizzle).view(tile.dtype).reshape(box)
        label, origin = f"{box} {placement}", [0] * len(box)
        writers = {
            "tma.load": load_async(
                program, "tma.load", program.input(tile), box, origin, placement=placement
            ),
            "store": fill_box(program, tile, placement),
        }
        for name, writer in writers.items():
            raw = program.expect(f"bytes after {name}, {label}", image)
            program.launch(writer, store_async(program, "bulk.store", box, raw, origin))
        copied = program.expect(f"tma.store of raw bytes, {label}", tile)
        program.launch(
            load_async(program, "bulk.load", program.input(image), box, origin, "", placement),
            expect_box(program, f"load of raw bytes, {label}", tile),
            store_async(program, "tma.store", box, copied, origin),
        )
    program.check()


def test_tiled_copies_fill_and_clip(program, rng):
    for box, tiling, swizzle in LAYOUTS:
        placement, units = layout(tiling, swizzle), tiling or (3, 8)
        start = (0,) * (len(box) - 2) + units
        array, tile = random_array(rng, box, "f16"), random_array(rng, box, "f16")
        program.launch(
            load_async(program, "tma.load", program.input(array), box, start, "", placement),
            expect_box(program, f"load {box} {placement}", read_box(array, box, start)),
        )
        target = program.expect(f"store {box} {placement}", write_box(array, tile, start), array)
        program.launch(
            fill_box(program, tile, placement),
            store_async(program, "tma.store", box, target, start),
        )
    program.check()


def test_4_bit_elements_are_packed_low_half_first(program, rng):
    tile = random_array(rng, (16, 256), "ui4")
    nibbles = tile.astype(np.uint8)
    image = physical_bytes(nibbles[:, ::2] | nibbles[:, 1::2] << 4, (8, 64), 64)
    expected = np.stack([image & 15, image >> 4], axis=1).reshape(tile.shape).astype(tile.dtype)
    raw = program.expect("nibbles", expected)
    program.launch(
        fill_box(program, tile, layout((8, 128), 64)),
        store_async(program, "bulk.store", tile.shape, raw, (0, 0)),
    )
    alias = program.expect("bytes", image)
    program.launch(
        fill_box(program, tile, layout((8, 128), 64) + " at 0"),
        f'%bytes = mgpu.smem.alloc "bytes" at 0 : {smem(image.shape, "ui8")}',
        f"%image = mgpu.load %bytes : {smem(image.shape, 'ui8')} -> {alias.tile}",
        alias.store("%image"),
    )
    # Only an alias shows the order within a byte, and reading through one breaks MEM2.
    program.check("--severity=MEM2=ignore")


def test_predicates(program, rng):
    old, new = random_array(rng, (2, 64), "i32")
    source, shared = program.input(new), smem([64], "i32")
    for taken in (False, True):
        flag = f"%taken = mgpu.load {program.input(np.array(taken))} : memref<i1> -> i1"
        expected, types = new if taken else old, f"{source.type} to {shared}"
        for op in ("tma", "bulk"):
            target = program.expect(f"{op}.store if {taken}", expected, old)
            program.launch(
                flag,
                fill_box(program, new),
                store_async(program, f"{op}.store", [64], target, [0], "if %taken"),
            )
            program.launch(
                flag,
                fill_box(program, old),
                f"""%full = mgpu.mbarrier.alloc "full" arrivals 1
                mgpu.mbarrier.expect_tx %full, {program.index(256)} if %taken
                mgpu.{op}.load {source} to %box signal %full if %taken : {types}
                mgpu.mbarrier.arrive %full
                mgpu.mbarrier.wait %full""",
                expect_box(program, f"{op}.load if {taken}", expected),
            )
        program.launch(
            flag,
            fill_box(program, old),
            f"mgpu.cp_async {source} to %box if %taken : {types}",
            "mgpu.cp_async.commit\nmgpu.cp_async.wait 0",
            expect_box(program, f"cp_async if {taken}", expected),
        )
    program.check()


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_reductions(program, rng, reduction):
    combine, elements = REDUCTIONS[reduction]
    for element in elements:
        array, tile = random_array(rng, (11, 32), element), random_array(rng, (8, 32), element)
        if not is_float(element):
            # Small values reach the zeros and ties of inc and dec.
            array[::2] &= 3
            tile[::2] &= 3
        row = 128 // tile.itemsize
        for op, start, placement in [
            ("tma.store", (6, 8), ""),
            ("tma.store", (2, 0), layout((8, min(row, 32)), min(row, 32) * tile.itemsize)),
            ("bulk.store", (2, 0), ""),
        ]:
            if (op, element) == ("tma.store", "f64"):
                continue  # Only the plain bulk copy adds f64.
            expected = write_box(array, tile, start, combine)
            target = program.expect(f"{op} of {element} {placement}", expected, array)
            program.launch(
                fill_box(program, tile, placement),
                store_async(program, op, tile.shape, target, start, f"reduce {reduction}"),
            )
    program.check()


def test_reduced_minimum_and_maximum_skip_nan(program):
    values = np.array([np.nan, -np.inf, np.inf, -2, 3, 2.0**-24, -(2.0**-24), 1])
    for element, (name, combine) in itertools.product(
        ["f16", "bf16"], [("min", np.fmin), ("max", np.fmax)]
    ):
        old, new = (grid.astype(DTYPES[element]) for grid in np.meshgrid(values, values))
        target = program.expect(f"{name} of {element}", combine(old, new), old)
        program.launch(
            fill_box(program, new),
            store_async(program, "tma.store", (8, 8), target, (0, 0), f"reduce {name}"),
        )
    program.check()


def test_many_blocks_reduce_into_one_tile(program, rng):
    blocks, box = 200, (32, 64)
    for reduction, element in [("add", "i32"), ("add", "f32"), ("max", "f16"), ("xor", "ui64")]:
        # Sums of small integers are exact in any order.
        parts = rng.integers(0, 1000, (blocks + 1, *box)).astype(DTYPES[element])
        expected = REDUCTIONS[reduction][0].reduce(parts, dtype=parts.dtype)
        source = program.input(parts[1:])
        target = program.expect(f"{reduction} of {element}", expected, parts[0])
        program.launch(
            f"""%block = mgpu.block_id x
            %box = mgpu.smem.alloc "box" : {smem(box, element)}
            %part = mgpu.load {source}[%block] : {source.type} -> {tensor(box, element)}
            mgpu.store %part to %box : {tensor(box, element)} to {smem(box, element)}
            mgpu.fence.proxy_async smem""",
            store_async(program, "tma.store", box, target, (0, 0), f"reduce {reduction}"),
            options=f"grid({program.index(blocks)})",
        )
    program.check()


def test_rounded_sums_do_not_depend_on_host_threads(run):
    text = """func.func @main(%parts: memref<300x8x64xf32>, %sum: memref<8x64xf32>)
        -> memref<8x64xf32> {
      %blocks = arith.constant 300 : index
      mgpu.launch grid(%blocks) {
        %block = mgpu.block_id x
        %box = mgpu.smem.alloc "box" : !mgpu.smem<8x64xf32>
        %part = mgpu.load %parts[%block] : memref<300x8x64xf32> -> tensor<8x64xf32>
        mgpu.store %part to %box : tensor<8x64xf32> to !mgpu.smem<8x64xf32>
        mgpu.fence.proxy_async smem
        mgpu.tma.store %box to %sum reduce add : !mgpu.smem<8x64xf32> to memref<8x64xf32>
        mgpu.bulk.commit
        mgpu.bulk.wait 0
      }
      return %sum : memref<8x64xf32>
    }"""
    inputs = ["300x8x64xf32=random", "8x64xf32=0"]
    one, five = (
        run(text, *inputs, outputs=1, flags=[f"--host-threads={threads}"]).clean_outputs()[0]
        for threads in (1, 5)
    )
    assert one.all()
    np.testing.assert_array_equal(bits_of(one), bits_of(five))


def test_bulk_copies(program, rng):
    cases = [((512,), (32,), (96,)), ((9, 64), (3, 64), (5, 0)), ((4, 2048), (1024,), (2, 992))]
    for element, (shape, box, start) in itertools.product(["i4", "i8", "bf16", "f64"], cases):
        array, other = random_array(rng, (2, *shape), element)
        tile, label = read_box(array, box, start), f"{box} at {start} of {element}"
        target = program.expect(f"store {label}", write_box(other, tile, start), other)
        program.launch(
            load_async(program, "bulk.load", program.input(array), box, start),
            expect_box(program, f"load {label}", tile),
            store_async(program, "bulk.store", box, target, start),
        )
    program.check()


@pytest.mark.parametrize("element", ["i4", "i8", "f16", "f32"])
def test_cp_async(program, rng, element):
    source, box = program.input(random_array(rng, (20, 512), element)), (16, 256)
    row, shared = 1024 // bit_width(element), smem(box, element)
    for chunk, placement in [(4, ""), (8, layout((8, row // 2), 64)), (16, layout((8, row), 128))]:
        unit = chunk * 8 // bit_width(element)
        for start, fill in [
            ((3, unit), ""),
            ((9, 512 - 3 * unit), "zero_fill"),
            ((-2, -unit), "zero_fill"),
            ((20, 0), "zero_fill"),
        ]:
            expected = read_box(source.array, box, start)
            program.launch(
                f"""%box = mgpu.smem.alloc "box" {placement} : {shared}
                mgpu.cp_async {source}{program.at(start)} to %box chunk {chunk} {fill}
                    : {source.type} to {shared}
                mgpu.cp_async.commit
                mgpu.cp_async.wait 0""",
                expect_box(program, f"chunk {chunk} at {start}", expected),
            )
    program.check()


@pytest.mark.parametrize("element", ["ui8", "f16", "f32"])
def test_gather_and_scatter(program, rng, element):
    width = 128 // DTYPES[element].itemsize
    array = random_array(rng, (21, width * 3 // 2), element)
    source = program.input(array)
    shared = smem((8, width), element)
    for placement, column in itertools.product(["", "swizzle 128"], [0, width]):
        rows = np.int32([20, 3, 21, 0, 7, -1, 3, 1000])
        indices = program.input(rows)
        gathered = np.concatenate([read_box(array, (1, width), (row, column)) for row in rows])
        program.launch(
            f"""%rows = {indices.load()}
            %box = mgpu.smem.alloc "box" {placement} : {shared}
            %full = mgpu.mbarrier.alloc "full" arrivals 1
            mgpu.mbarrier.arrive %full expect_tx {program.index(gathered.nbytes)}
            mgpu.tma.gather {source}[%rows, {program.index(column)}] to %box signal %full
                : {source.type} to {shared}
            mgpu.mbarrier.wait %full""",
            expect_box(program, f"gather at {column} {placement}", gathered),
        )

        rows = np.int32([20, 3, 21, 0, 7, 19, 4, 1000])
        tile = random_array(rng, (8, width), element)
        scattered = array
        for row, values in zip(rows, tile, strict=True):
            scattered = write_box(scattered, values[None], (row, column))
        target = program.expect(f"scatter at {column} {placement}", scattered, initial=array)
        program.launch(
            f"%rows = {program.input(rows).load()}",
            fill_box(program, tile, placement),
            f"""mgpu.tma.scatter %box to {target}[%rows, {program.index(column)}]
                : {shared} to {target.type}""",
            FINISH_STORES,
        )
    program.check()


@pytest.mark.parametrize("element", ["f4E2M1FN", "f6E2M3FN", "f6E3M2FN"])
def test_tma_pads_narrow_floats(program, rng, element):
    array = rng.integers(0, 2 ** bit_width(element), (21, 384), np.uint8).view(DTYPES[element])
    source = program.input(array)
    padded = "padded" if element == "f4E2M1FN" else ""
    for swizzle, start in itertools.product(["", "swizzle 128"], [(3, 128), (17, 256), (0, 384)]):
        # The barrier counts the bytes as they are packed in global memory.
        program.launch(
            load_async(program, "tma.load", source, (8, 128), start, "", f"{swizzle} {padded}"),
            expect_box(program, f"{start} {swizzle}", read_box(array, (8, 128), start)),
        )
    program.check()


# The shape of an array, a box, and starts: inside, over the end, and beyond it.
CLIPPED = [
    ((200,), (64,), [(32,), (136,), (160,), (200,), (1 << 40,)]),
    ((5, 32), (3, 32), [(2, 0), (3, 0), (5, 0), (9, 0)]),
    ((2, 3, 32), (32,), [(1, 2, 16), (1, 2, 32), (1, 3, 0), (2, 0, 0)]),
    ((1, 32), (2, 32), [(0, 0), (1, 0)]),
]


@pytest.mark.parametrize("element", ["f16", "i64"])
@pytest.mark.parametrize("sliced", [False, True], ids=["indexed", "sliced"])
def test_clipped_bulk_copies(program, rng, element, sliced):
    def locate(buffer, box, start):
        """Returns a line to run first, and the global operand and its type."""
        if not sliced:
            return "", f"{buffer}{program.at(start)}", buffer.type
        view = f"!mgpu.gmem<{shaped(box, element)}>"
        line = f"%view = mgpu.slice {buffer}{program.at(start)} : {buffer.type} -> {view}"
        return line, "%view", view

    for shape, box, starts in CLIPPED:
        array, tile = random_array(rng, shape, element), random_array(rng, box, element)
        shared = smem(box, element)
        for start in starts:
            inside, _ = overlap(shape, box, start)
            loaded = np.where(inside, read_box(array, box, start), tile)
            line, source, source_type = locate(program.input(array), box, start)
            program.launch(
                fill_box(program, tile),
                line,
                f"""%full = mgpu.mbarrier.alloc "full" arrivals 1
                mgpu.mbarrier.arrive %full expect_tx {program.index(tile.nbytes)}
                mgpu.bulk.load {source} to %box signal %full clipped : {source_type} to {shared}
                mgpu.mbarrier.wait %full""",
                expect_box(program, f"load {box} at {start} of {shape}", loaded),
            )
            stored = write_box(array, tile, start)
            result = program.expect(f"store {box} at {start} of {shape}", stored, initial=array)
            line, target, target_type = locate(result, box, start)
            program.launch(
                fill_box(program, tile),
                line,
                f"mgpu.bulk.store %box to {target} clipped : {shared} to {target_type}",
                FINISH_STORES,
            )
    program.check()


@pytest.mark.parametrize(("flags", "fill"), [((), np.nan), (("--fill=zero",), 0)])
def test_clipped_loads(program, rng, flags, fill):
    for shape, box, starts in BOXES:
        source = program.input(random_array(rng, shape, "f32"))
        mask = program.input(random_array(rng, box, "i1"))
        for start, clause in itertools.product(starts, ["", "mask %mask"]):
            expected = read_box(source.array, box, start, fill)
            expected[~mask.array & bool(clause)] = 0
            result = program.expect(f"{box} at {start} of {shape} {clause}", expected)
            program.launch(
                f"""%mask = {mask.load()}
                %tile = mgpu.load {source}{program.at(start)} {clause} clipped
                    : {source.type} -> {result.tile}""",
                result.store("%tile"),
            )
    program.check(*flags)


def im2col(images, lower, upper, offsets):
    """Returns the pixel at `offsets` in each window, and the grid of the windows."""
    margin = 8
    padded = np.pad(images, [(0, 0), *[(margin, margin)] * len(offsets), (0, 0)])
    ranges = [
        slice(margin + low + offset, margin + size + high + offset)
        for size, low, high, offset in zip(images.shape[1:-1], lower, upper, offsets, strict=True)
    ]
    pixels = padded[(slice(None), *ranges)]
    return pixels.reshape(-1, images.shape[-1]), pixels.shape[:-1]


@pytest.mark.parametrize(
    ("element", "box", "placement"),
    [("f16", (64, 64), layout([8, 64], 128)), ("f32", (300, 16), ""), ("ui8", (5, 32), "")],
)
def test_im2col(program, rng, element, box, placement):
    for shape, lower, upper, offsets in [
        ((3, 40, 80), [-2], [-1], [3]),
        ((2, 8, 8, 80), [-1, -1], [-1, -1], [0, 2]),
        ((4, 5, 7, 80), [0, 1], [-2, 2], [2, 0]),
        ((3, 3, 4, 5, 80), [-1, 0, -1], [0, -1, 1], [1, 1, 0]),
    ]:
        source = program.input(random_array(rng, shape, element))
        pixels, grid = im2col(source.array, lower, upper, offsets)
        for row, channel in [(0, 0), (37, 16), (len(pixels) - 3, 64)]:
            start = [*(np.add(np.unravel_index(row, grid), [0, *lower]).tolist()), channel]
            expected = read_box(pixels, box, (row, channel))
            shared = smem(box, element)
            program.launch(
                f"""%box = mgpu.smem.alloc "box" {placement} : {shared}
                %full = mgpu.mbarrier.alloc "full" arrivals 1
                mgpu.mbarrier.arrive %full expect_tx {program.index(expected.nbytes)}
                mgpu.tma.im2col {source}{program.at(start)}
                    offsets({", ".join(map(program.index, offsets))}) lower {lower} upper {upper}
                    to %box signal %full : {source.type} to {shared}
                mgpu.mbarrier.wait %full""",
                expect_box(program, f"{start} of {shape}", expected),
            )
    program.check()
