"""Tensor maps, and the tensor copies of a lane, against NumPy."""

import numpy as np
import pytest
from harness import random_array
from lane_copies import BLACKWELL, DATA_BYTES, ON_BARRIER, TYPES, Copies, bytes_of

ELEMENTS = {"u8": "ui8", "u16": "ui16", "u32": "ui32", "s32": "i32", "u64": "ui64", "s64": "i64"}


@pytest.fixture
def lanes(tmp_path):
    return Copies(tmp_path)


def random(rng, shape, type):
    return random_array(rng, shape, ELEMENTS.get(type, type))


def swizzled(data, swizzle, offset=0):
    """Moves bytes as the tables of PTX 5.5.7 do. The move is its own inverse."""
    data = bytes_of(data)
    address = offset + np.arange(data.size)
    atom, lines = {"atom32": (32, 4), "atom64": (64, 2), 0: (16, 1)}.get(swizzle) or (
        16,
        swizzle // 16,
    )
    return data[(address ^ (address // 128 % lines * atom)) - offset]


def find_box(shape, starts, box, steps=None):
    """Returns the indices of a box, clamped into the tensor, and which needed no clamping."""
    steps = steps or [1] * len(shape)
    ranges = [np.arange(s, s + n, step) for s, n, step in zip(starts, box, steps, strict=True)]
    grid = np.meshgrid(*ranges, indexing="ij")
    clamped = tuple(np.clip(index, 0, n - 1) for index, n in zip(grid, shape, strict=True))
    return clamped, np.all(np.equal(grid, clamped), axis=0)


def take_box(tensor, starts, box, steps=None):
    indices, inside = find_box(tensor.shape, starts, box, steps)
    return np.where(inside, tensor[indices], tensor.dtype.type(0))


def expect_load(lanes, tensor_map, starts, image, *rest, size=None, offset=0, **options):
    image = bytes_of(image)
    result = lanes.target(image, label=f"the load at {starts}")
    with lanes.cluster():
        lanes.announce(size or image.size)
        lanes.load_tensor(tensor_map, starts, *rest, offset=offset, **options)
        lanes.wait()
        lanes.dump(result, image.size, offset)


def run_store(lanes, tensor_map, starts, image, **options):
    image = bytes_of(image)
    source = lanes.source(image)
    with lanes.cluster():
        lanes.fill(source, image.size)
        lanes.store_tensor(tensor_map, starts, **options)
        lanes.drain()


def as_tiles(matrix, rows, columns):
    height, width = matrix.shape
    return matrix.reshape(height // rows, rows, width // columns, columns).swapaxes(1, 2)


def by_columns(matrix):
    return as_tiles(matrix, 8, 8).swapaxes(0, 1)


def whole(tensor):
    return tensor


# The type, the buffer, the map's view of it, the box, its start, the swizzle and the steps.
BOXES = [
    ("u8", (100,), whole, (64,), (48,), 0, None),
    ("f32", (20, 32), whole, (8, 16), (4, 8), 0, None),
    ("f32", (20, 32), whole, (8, 32), (16, 0), 128, None),
    ("u16", (20, 40), whole, (16, 32), (9, 24), 64, None),
    ("f64", (20, 6), whole, (16, 4), (3, 4), 32, None),
    ("bf16", (20, 40), lambda x: x[2:, 8:27], (8, 32), (14, 0), 0, None),
    ("s64", (4, 4), whole, (2, 2), (9, 0), 0, None),
    ("f16", (64, 256), lambda x: as_tiles(x, 8, 64), (4, 2, 8, 64), (2, 1, 0, 0), 128, None),
    ("f16", (64, 128), lambda x: as_tiles(x, 8, 64), (4, 2, 8, 64), (0, 0, 0, 0), 128, None),
    ("f16", (64, 256), lambda x: as_tiles(x, 8, 64), (4, 2, 8, 64), (6, 3, 0, 0), 128, None),
    ("f16", (64, 256), lambda x: as_tiles(x, 8, 64), (2, 2, 8, 64), (1, 1, 4, 16), 128, None),
    ("u32", (32, 64), by_columns, (3, 2, 8, 8), (1, 1, 0, 0), 32, None),
    ("s32", (3, 4, 3, 5, 8), whole, (2, 3, 2, 4, 4), (2, 1, 0, 3, 4), 0, None),
    ("u64", (3, 4, 2), whole, (2, 4, 2), (2, 0, 0), 0, None),
    ("f32", (9, 30, 8), whole, (5, 16, 8), (1, 20, 0), 0, (2, 3, 1)),
    ("f32", (20, 64), whole, (8, 32), (14, 40), "atom32", None),
    ("u16", (20, 64), whole, (8, 64), (3, 0), "atom64", None),
]


def encode_view(lanes, base, type, buffer, view, box, **options):
    start = lanes.add(base, view.ctypes.data - buffer.ctypes.data)
    return lanes.encode(start, type, view.shape, view.strides[:-1], box, **options)


def test_loads(lanes, rng):
    for type, shape, arrange, box, starts, swizzle, steps in BOXES:
        buffer = random(rng, shape, type)
        view = arrange(buffer)
        options = {"swizzle": swizzle, "steps": steps or [1] * len(box)}
        tensor_map = encode_view(lanes, lanes.source(buffer), type, buffer, view, box, **options)
        before = [*(start - 3 for start in starts[:-1]), -16 // buffer.itemsize]
        # The pattern of a swizzle goes by the address, wherever the box starts.
        for first, offset in (starts, 0), (before, 384):
            image = swizzled(take_box(view, first, box, steps), swizzle, offset)
            expect_load(lanes, tensor_map, first, image, offset=offset)
    lanes.check(BLACKWELL)


def test_stores(lanes, rng):
    for type, shape, arrange, box, starts, swizzle, steps in BOXES:
        initial = random(rng, shape, type)
        buffer = initial.copy()
        view = arrange(buffer)
        indices, inside = find_box(view.shape, starts, box, steps)
        tile = random(rng, inside.shape, type)
        view[tuple(index[inside] for index in indices)] = tile[inside]
        base = lanes.target(buffer, initial, label=f"{type} {box} at {starts}")
        options = {"swizzle": swizzle, "steps": steps or [1] * len(box)}
        tensor_map = encode_view(lanes, base, type, buffer, view, box, **options)
        run_store(lanes, tensor_map, starts, swizzled(tile, swizzle))
    lanes.check(BLACKWELL)


def test_nan_fill(lanes, rng):
    tensor = random(rng, (3, 4), "f32")
    tensor_map = lanes.encode(lanes.source(tensor), "f32", (3, 4), [16], (4, 8), nan=True)
    expected = np.full((4, 8), np.nan, np.float32)
    expected[:3, :4] = tensor
    result = lanes.address(lanes.expect("box", expected))
    with lanes.cluster():
        lanes.announce(128)
        lanes.load_tensor(tensor_map, (0, 0))
        lanes.wait()
        lanes.dump(result, 128)
    lanes.check()


REDUCTIONS = [
    *[("add", type, np.add) for type in ("u32", "s32", "u64", "f16", "bf16", "f32")],
    *[("min", type, np.minimum) for type in ("u32", "s32", "f16")],
    *[("max", type, np.maximum) for type in ("u64", "s64", "bf16")],
    ("inc", "u32", lambda old, bound: np.where(old >= bound, 0, old + 1)),
    ("dec", "u32", lambda old, bound: np.where((old == 0) | (old > bound), bound, old - 1)),
    ("and", "u32", np.bitwise_and),
    ("or", "u64", np.bitwise_or),
    ("xor", "u32", np.bitwise_xor),
]


def test_reductions(lanes, rng):
    for name, type, combine in REDUCTIONS:
        initial, tile = random(rng, (6, 16), type), random(rng, (4, 8), type)
        expected = initial.copy()
        expected[4:, 8:] = combine(initial[4:, 8:], tile[:2])
        base = lanes.target(expected, initial, label=f"{name}.{type}")
        tensor_map = lanes.encode(base, type, (6, 16), initial.strides[:1], (4, 8))
        run_store(lanes, tensor_map, (4, 8), tile, reduction=name)
    lanes.check()


def test_strides_that_overlap(lanes, rng):
    data = random(rng, 64, "u32")
    for stride in 0, 16:
        windows = np.lib.stride_tricks.as_strided(data, (6, 16), (stride, 4))
        # Reads of a buffer that may be written go through the checker.
        tensor_map = lanes.encode(lanes.target(data, data), "u32", (6, 16), [stride], (4, 16))
        expect_load(lanes, tensor_map, (1, 0), windows[1:5])

        tile, sums = random(rng, (4, 16), "u32"), data.copy()
        for row in range(4):
            sums[(row + 1) * stride // 4 :][:16] += tile[row]
        tensor_map = lanes.encode(lanes.target(sums, data), "u32", (6, 16), [stride], (4, 16))
        run_store(lanes, tensor_map, (1, 0), tile, reduction="add")
    lanes.check()


@pytest.mark.parametrize("strides", [(32, 48), (32, 64), (0, 48)])
def test_a_store_writes_no_element_twice(lanes, strides):
    tensor_map = lanes.encode(lanes.scratch(256), "u32", (3, 2, 4), strides, (3, 2, 4))
    run_store(lanes, tensor_map, (0, 0, 0), np.ones(24, np.uint32))
    # The first interleaves its rows, but keeps them apart.
    lanes.check_pair(strides == (32, 48), "TMA11", "strides overlap")


@pytest.mark.parametrize("start", [4, 5, 2**31 - 1])
def test_a_map_may_exceed_its_buffer_where_no_copy_goes(lanes, rng, start):
    tensor = random(rng, (8, 4), "u32")
    stride = 16 if start < 8 else 2**40 - 16
    tensor_map = lanes.encode(lanes.source(tensor), "u32", (2**32, 4), [stride], (4, 4))
    expect_load(lanes, tensor_map, (start, 0), tensor[4:])
    lanes.check_pair(start == 4, "MEM1", "4294967296x4 tensor that does not fit")


def pack(elements, bits):
    """Packs each row from the low bits of its first byte on."""
    spread = np.unpackbits(elements[..., None], axis=-1, count=bits, bitorder="little")
    return np.packbits(spread.reshape(*elements.shape[:-1], -1), axis=-1, bitorder="little")


def test_packed_elements(lanes, rng):
    elements = rng.integers(0, 16, (8, 96), np.uint8)
    tensor_map = lanes.encode(lanes.source(pack(elements, 4)), "u4", (8, 90), [48], (4, 64))
    expect_load(lanes, tensor_map, (6, 32), pack(take_box(elements[:, :90], (6, 32), (4, 64)), 4))

    tile, stored = rng.integers(0, 16, (4, 64), np.uint8), elements.copy()
    stored[6:, 32:90] = tile[:2, :58]
    base = lanes.target(pack(stored, 4), pack(elements, 4))
    run_store(lanes, lanes.encode(base, "u4", (8, 90), [48], (4, 64)), (6, 32), pack(tile, 4))
    lanes.check(BLACKWELL)


def test_padded_loads(lanes, rng):
    for bits, swizzle in (4, 0), (4, 128), (6, 128), (6, "atom32"):
        elements = rng.integers(0, 2**bits, (10, 256), np.uint8)
        base = lanes.source(pack(elements, bits))
        tensor_map = lanes.encode(
            base, f"padded_u{bits}", (10, 256), [32 * bits], (8, 128), swizzle=swizzle
        )
        # The padding is undefined, so it has the bits of unwritten memory.
        image = np.full((8, 8, 16), 0xFF, np.uint8)
        box = take_box(elements, (4, 128), (8, 128))
        image[..., : 2 * bits] = pack(box.reshape(8, 8, 16), bits)
        expect_load(lanes, tensor_map, (4, 128), swizzled(image, swizzle), size=128 * bits)
    assert [error["rule"] for error in lanes.run(BLACKWELL).errors] == ["HB6"]
    lanes.check(BLACKWELL, "--severity=HB6=ignore")


def test_a_store_packs_six_bits_of_each_byte(lanes, rng):
    tile = rng.integers(0, 256, (8, 128), np.uint8)
    elements = np.zeros((10, 256), np.uint8)
    elements[4:, 128:] = tile[:6] & 63
    for swizzle in 0, 128, "atom64":
        base = lanes.target(pack(elements, 6))
        tensor_map = lanes.encode(base, "padded_u6", (10, 256), [192], (8, 128), swizzle=swizzle)
        run_store(lanes, tensor_map, (4, 128), swizzled(tile, swizzle))
    lanes.check(BLACKWELL)


def test_gather_and_scatter(lanes, rng):
    matrix, rows = random(rng, (12, 48), "f32"), [7, 0, 20, 3]
    starts = (*reversed(rows), 24)
    tensor_map = lanes.encode(lanes.source(matrix), "f32", (12, 48), [192], (1, 32), swizzle=128)
    tile = np.concatenate([take_box(matrix, (row, 24), (1, 32)) for row in rows])
    image = swizzled(tile, 128, 512)
    expect_load(lanes, tensor_map, starts, image, offset=512, mode="tile::gather4", rank=2)

    tile, stored = random(rng, (4, 32), "f32"), matrix.copy()
    stored[[7, 0, 3], 24:] = tile[[0, 1, 3], :24]
    base = lanes.target(stored, matrix)
    tensor_map = lanes.encode(base, "f32", (12, 48), [192], (1, 32), swizzle=128)
    run_store(lanes, tensor_map, starts, swizzled(tile, 128), mode="tile::scatter4", rank=2)
    lanes.check(BLACKWELL)


def list_pixels(shape, corners, steps, starts, count):
    """Walks the windows of an im2col copy, one pixel at a time."""
    lower, upper = corners
    pixel, pixels = list(starts[:-1]), []
    for _ in range(count):
        pixels.append(tuple(pixel))
        for d in range(len(pixel) - 1, 0, -1):
            pixel[d] += steps[d]
            if pixel[d] < shape[d] + upper[d - 1]:
                break
            pixel[d] = lower[d - 1]
        else:
            pixel[0] += 1
    return pixels


def unfold(images, corners, steps, starts, offsets, box):
    pixels = list_pixels(images.shape, corners, steps, starts, box[0])
    one = [1] * (images.ndim - 1) + [box[1]]
    firsts = [(*np.add(pixel, (0, *offsets)), starts[-1]) for pixel in pixels]
    return np.concatenate([take_box(images, first, one).reshape(1, -1) for first in firsts])


def test_im2col_loads(lanes, rng):
    for shape, corners, steps, starts, offsets in [
        ((3, 9, 16), ([-1], [-1]), (1, 1, 1), (1, 4, 8), [2]),
        ((2, 5, 7, 24), ([-1, -2], [0, -1]), (1, 1, 1, 1), (0, 3, -2, 16), [1, 2]),
        ((3, 6, 9, 16), ([-1, 0], [-1, -2]), (1, 2, 3, 1), (0, 1, 3, 0), [0, 2]),
        ((2, 3, 4, 3, 16), ([0, -1, 0], [-1, 0, 1]), (1, 1, 2, 1, 1), (1, 0, 1, 2, 0), [1, 0, 2]),
    ]:
        images = random(rng, shape, "f16")
        options = {"corners": corners, "steps": steps, "swizzle": 32}
        base = lanes.source(images)
        tensor_map = lanes.encode(base, "f16", shape, images.strides[:-1], (32, 16), **options)
        image = swizzled(unfold(images, corners, steps, starts, offsets, (32, 16)), 32)
        given = [lanes.value(offset, "i16") for offset in reversed(offsets)]
        expect_load(lanes, tensor_map, starts, image, *given, mode="im2col")
    lanes.check()


def test_im2col_store(lanes, rng):
    shape, corners, starts = (2, 4, 5, 4), ([1, 0], [0, -2]), (0, 2, 1, 0)
    tile, stored = random(rng, (16, 4), "u32"), np.zeros(shape, np.uint32)
    for row, pixel in zip(tile, list_pixels(shape, corners, [1] * 4, starts, 16), strict=True):
        if pixel[0] < shape[0]:
            stored[pixel] = row
    base = lanes.target(stored)
    tensor_map = lanes.encode(base, "u32", shape, stored.strides[:-1], (16, 4), corners=corners)
    run_store(lanes, tensor_map, starts, tile, mode="im2col_no_offs")
    lanes.check()


@pytest.mark.parametrize(
    ("options", "verdict"), [({"corners": ([0], [0])}, "passed"), ({}, "verified")]
)
def test_only_a_tiled_map_may_be_edited(lanes, rng, options, verdict):
    images = random(rng, (2, 8, 16), "u32")
    box = (8, 16) if options else (1, 8, 16)
    base = lanes.source(images)
    tensor_map = lanes.encode(base, "u32", images.shape, images.strides[:-1], box, **options)
    with lanes.cluster():
        lanes.ptx("tensormap.replace.tile.global_dim.global.b1024.b32", tensor_map, 1, 3)
    assert lanes.run().report["verdict"] == verdict


def test_multicast(lanes, rng):
    tensor = random(rng, (4, 16), "u32")
    tensor_map = lanes.encode(lanes.source(tensor), "u32", (4, 16), [64], (4, 16))
    result = lanes.target(np.stack([0 * tensor, tensor, 0 * tensor, tensor]))
    with lanes.cluster(blocks=4):
        with lanes.in_rank(0):
            policy = lanes.ptx("createpolicy.fractional.L2::evict_last.b64", result="i64")
            mode = "multicast::cluster.L2::cache_hint"
            lanes.load_tensor(tensor_map, (0, 0), lanes.value(0b1010, "i16"), policy, mode=mode)
        with lanes.when(lanes.cast("trunci", lanes.rank, "i1")):
            lanes.announce(256)
            lanes.wait()
            lanes.dump(lanes.element(result, lanes.rank, 256), 256)
    lanes.check()


@pytest.mark.parametrize("group", [1, 2])
def test_only_a_paired_copy_signals_the_other_block(lanes, rng, group):
    tensor = random(rng, (2, 16), "u32")
    tensor_map = lanes.encode(lanes.source(tensor), "u32", (2, 16), [64], (1, 16))
    result = lanes.target(tensor)
    with lanes.cluster(blocks=2):
        opcode = f"cp.async.bulk.tensor.2d.shared::cta.global.{ON_BARRIER}.cta_group::{group}"
        lanes.ptx(opcode, lanes.smem, tensor_map, 0, lanes.rank, lanes.in_peer(lanes.barrier, 0))
        with lanes.in_rank(0):
            lanes.announce(128)
            lanes.wait()
        lanes.sync_cluster()
        lanes.dump(lanes.element(result, lanes.rank, 64), 64)
    lanes.check_pair(group == 2, "TMA13", "signals rank 0 for a write to rank 1")


def encode_in_mosaic(lanes, base, code, shape, strides, swizzle, *rest, name="tma_desc"):
    place = lanes.scratch(128)
    arrays = [lanes.source(values, np.int64) for values in (shape, strides)]
    head = [place, base, lanes.wide(code), lanes.wide(len(shape)), *arrays, lanes.wide(swizzle)]
    lanes.call(f"mosaic_gpu_init_{name}", *head, *rest)
    return place


def test_mosaic_encodes_tiles(lanes, rng):
    widths = [4, 8, 16, 32, 64, 16, 32, 16, 2, 32, 64]
    for code, bits in enumerate(widths):
        data, swizzle = random(rng, (12, 256), "u8"), [16, 32, 64, 128][code % 4]
        length, row = 256 * 8 // bits, swizzle * 8 // bits
        box = lanes.source([8, row], np.int64)
        base = lanes.source(data)
        tensor_map = encode_in_mosaic(lanes, base, code, (12, length), (length, 1), swizzle, box)
        image = swizzled(take_box(data, (6, 64), (8, swizzle)), swizzle)
        # Coordinates count bytes if the elements are narrower.
        expect_load(lanes, tensor_map, (6, 64 * 8 // max(bits, 8)), image)
    lanes.check()


def test_mosaic_encodes_types_that_reduce(lanes, rng):
    names = {3: "ui32", 4: "ui64", 5: "f16", 6: "f32", 7: "bf16", 9: "i32", 10: "i64"}
    for code, element in names.items():
        old, new = random_array(rng, (2, 32), element)
        reduction, combine = ("add", np.add) if element == "f32" else ("min", np.minimum)
        base = lanes.target(combine(old, new), old, label=element)
        box = lanes.source([32], np.int64)
        tensor_map = encode_in_mosaic(lanes, base, code, [32], [1], 16, box)
        run_store(lanes, tensor_map, [0], new, reduction=reduction)
    lanes.check()


def test_mosaic_encodes_im2col(lanes, rng):
    images, corners = random(rng, (3, 6, 9, 16), "f16"), ([-1, 0], [-1, -2])
    rest = [lanes.source(corner, np.int32) for corner in corners]
    rest += [lanes.wide(16), lanes.wide(24), lanes.source([2, 3], np.int32)]
    strides = [stride // 2 for stride in images.strides]
    tensor_map = encode_in_mosaic(
        lanes, lanes.source(images), 5, images.shape, strides, 16, *rest, name="tma_im2col_desc"
    )
    image = unfold(images, corners, (1, 2, 3, 1), (0, 1, 3, 0), [0, 2], (24, 16))
    expect_load(lanes, tensor_map, (0, 1, 3, 0), image, 2, 0, mode="im2col")
    lanes.check()


def test_the_runner_encodes_a_memref(lanes, rng):
    buffer = random(rng, (16, 128), "f16")
    descriptor = lanes.address(lanes.input(np.array([0, 0, 0, 12, 96, 128, 1], np.int64)))
    lanes.ptx("st.b64", lanes.add(descriptor, 8), lanes.source(buffer))
    modes = map(lanes.wide, (0, 3, 0, 0))
    arguments = [lanes.wide(2), descriptor, TYPES["f16"], *modes, lanes.source([8, 64], np.int64)]
    tensor_map = lanes.call("mgpuTensorMapEncodeTiledMemref", *arguments, result="i64")
    image = swizzled(take_box(buffer[:12, :96], (8, 64), (8, 64)), 128)
    expect_load(lanes, tensor_map, (8, 64), image)
    lanes.check()


@pytest.mark.parametrize("spoiled", [None, 0, 1, 7, 15])
def test_a_map_survives_a_copy_but_no_change(lanes, rng, spoiled):
    tensor = random(rng, (4, 4), "u32")
    original, copy = (
        lanes.encode(lanes.source(tensor), "u32", (4, 4), [16], (4, 4)),
        lanes.scratch(128),
    )
    for word in range(16):
        bits = lanes.ptx("ld.b64", lanes.add(original, 8 * word), result="i64")
        bits = lanes.arith("xori", bits, 16 * (word == spoiled))
        lanes.ptx("st.b64", lanes.add(copy, 8 * word), bits)
    expect_load(lanes, copy, (0, 0), tensor)
    lanes.check_pair(spoiled is None, "TMA1", "none has been encoded there")


MATRIX = {"type": "f32", "shape": (8, 256), "strides": [1024], "box": (4, 32)}
PADDED = {"type": "padded_u4", "box": (4, 128)}
IMAGES = {"shape": (2, 4, 8), "strides": [128, 32], "box": (8, 8), "corners": ([0], [0])}


def encode_changed(lanes, changes):
    arguments = MATRIX | changes
    return lanes.encode(lanes.add(lanes.scratch(8192), arguments.pop("base", 0)), **arguments)


@pytest.mark.parametrize(
    ("changes", "rule", "text"),
    [
        ({"shape": (1,) * 6}, "TMA1", "1 to 5 dimensions"),
        ({"shape": (0, 256)}, "TMA1", "dimension 0 of 'arg0' has 0"),
        ({"shape": (8, 2**32 + 1)}, "TMA1", "has 4294967297"),
        ({"type": 16}, "TMA1", "data type is 0 to 15, found 16"),
        ({"base": 8}, "TMA1", "starts at byte 8"),
        ({"place": 32}, "TMA1", "aligned to 64 bytes"),
        ({"shape": (1, 256), "strides": [1028]}, "TMA1", "has 1028"),
        ({"strides": [2**40]}, "TMA1", "has 1099511627776"),
        ({"strides": [-1024]}, "TMA1", "has -1024"),
        ({"type": "u32", "nan": True}, "TMA1", "fill with NaN"),
        ({"type": "u4", "shape": (8, 255)}, "TMA1", "whole bytes"),
        ({"box": (257, 32)}, "TMA2", "found 257 in dimension 0"),
        ({"box": (0, 32)}, "TMA2", "cannot be empty"),
        ({"box": (4, 6)}, "TMA2", "multiple of 16 bytes, found 24"),
        ({"swizzle": 64}, "TMA2", "swizzle of 64 bytes, found 128"),
        ({"steps": (9, 1)}, "TMA2", "1 to 8, found 9"),
        (PADDED | {"box": (4, 64)}, "TMA3", "found 64 out of 256"),
        (PADDED | {"swizzle": 64}, "TMA3", "128 bytes or none"),
        (PADDED | {"strides": [144]}, "TMA3", "multiples of 32 bytes"),
        (PADDED | {"base": 16}, "TMA3", "multiples of 32 bytes"),
        ({"corners": ([], [])}, "TMA17", "rank 3 to 5, found 2"),
        (IMAGES | {"box": (1025, 8)}, "TMA17", "found 1025 of 8"),
        (IMAGES | {"corners": ([-32769], [0])}, "TMA17", "found -32769"),
        (IMAGES | {"corners": ([2], [-2])}, "TMA17", "no window"),
    ],
)
def test_what_the_driver_refuses(lanes, changes, rule, text):
    encode_changed(lanes, changes)
    lanes.check_error(rule, text)


def test_what_the_driver_just_accepts(lanes):
    for changes in [
        {"shape": (2**32, 2**32), "strides": [2**40 - 16], "base": 16, "place": 64},
        {"box": (256, 256), "steps": (8, 8)},
        PADDED | {"base": 32, "strides": [160], "swizzle": 128},
        IMAGES | {"box": (1024, 256), "corners": ([-32768], [32767])},
    ]:
        encode_changed(lanes, changes)
    lanes.check()


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({"interleave": 1}, "interleaved"),
        ({"type": "tf32"}, "tf32"),
        ({"swizzle": "flip8"}, "flips"),
        ({"swizzle": "atom32", "box": (4, 16)}, "rows of less than 128"),
    ],
)
def test_maps_that_are_not_modelled(lanes, changes, text):
    encode_changed(lanes, changes)
    lanes.check_unsupported(text)


def load(starts, *rest, **options):
    return lambda lanes, tensor_map: lanes.load_tensor(tensor_map, starts, *rest, **options)


def store(starts, **options):
    def run(lanes, tensor_map):
        lanes.store_tensor(tensor_map, starts, **options)
        lanes.drain()

    return run


def prefetch(column):
    opcode = "cp.async.bulk.prefetch.tensor.2d.L2.global.tile"
    return lambda lanes, tensor_map: lanes.ptx(opcode, tensor_map, column, 0)


ROW = {"box": (1, 32)}


@pytest.mark.parametrize(
    ("changes", "copy", "rule", "text"),
    [
        ({}, load((0, 0, 0)), "TMA1", "this copy has 3 dimensions"),
        (IMAGES, load((0, 0, 0)), "TMA1", "is for im2col"),
        ({}, load((0, 2)), "TMA4", "starts at byte 8"),
        ({}, prefetch(2), "TMA4", "starts at byte 8"),
        ({}, load((0, 0), offset=64), "TMA4", "aligned to 128 bytes"),
        ({}, load((0, 0), offset=DATA_BYTES - 384), "TMA7", "reaches outside 'smem'"),
        ({}, store((-1, 0)), "TMA7", "negative index"),
        ({}, store((0, 0), reduction="min"), "TMA14", "found f32"),
        ({}, load((3, 2, 1, 0, 0), mode="tile::gather4", rank=2), "TMA15", "box of one row"),
        (ROW, store((3, 1, 1, 0, 0), mode="tile::scatter4", rank=2), "TMA11", "row 1 of"),
        (PADDED, load((0, 64)), "TMA3", "starts at 64"),
        (PADDED, store((0, 0)), "TMA3", "can only be loaded"),
        (IMAGES, load((0, 4, 0), 0, mode="im2col"), "TMA17", "windows start at 0:4"),
        (IMAGES | {"corners": ([-1], [0])}, store((0, 0, 0), mode="im2col_no_offs"), "TMA17", "-1"),
    ],
)
def test_what_a_copy_may_not_do(lanes, changes, copy, rule, text):
    tensor_map, zeros = encode_changed(lanes, changes), lanes.scratch(512)
    with lanes.cluster():
        lanes.fill(zeros, 512)
        copy(lanes, tensor_map)
    lanes.check_error(rule, text, BLACKWELL)


def test_prefetches_access_nothing(lanes):
    tensor_map = encode_changed(lanes, {"shape": (1000, 256)})
    with lanes.cluster():
        lanes.ptx("prefetch.tensormap", tensor_map)
        lanes.ptx("cp.async.bulk.prefetch.tensor.2d.L2.global", tensor_map, 4, 900)
        lanes.ptx("cp.async.bulk.prefetch.L2.global", tensor_map, 4096)
        lanes.ptx("prefetch.global.L2::evict_last", lanes.wide(0))
        lanes.ptx("prefetchu.L1", lanes.wide(0))
    lanes.check()


def test_a_gather_needs_blackwell(lanes):
    tensor_map = encode_changed(lanes, ROW)
    expect_load(
        lanes, tensor_map, (3, 2, 1, 0, 0), np.zeros(512, np.uint8), mode="tile::gather4", rank=2
    )
    lanes.check_error("CAP5", "needs sm_100a, but the target is sm_90a", "--arch=sm_90a")
