"""Random chains of views reach the elements that NumPy's views do."""

import math

import numpy as np
import pytest
from harness import bit_width, layout, random_array, shaped, smem

CHAINS = 24


def tiled_offsets(shape, tiling):
    """Each element's position in memory, before any swizzle."""
    offsets = np.arange(math.prod(shape))
    if not tiling:
        return offsets.reshape(shape)
    *leading, rows, columns = shape
    grid = (*leading, rows // tiling[0], columns // tiling[1], *tiling)
    return offsets.reshape(grid).swapaxes(-3, -2).reshape(shape)


def distances(offsets):
    """For each dimension, how far its elements lie from its first."""
    corner = offsets.flat[0]
    return [
        np.moveaxis(offsets, axis, 0).reshape(size, -1)[:, 0] - corner
        for axis, size in enumerate(offsets.shape)
    ]


def has_strides(source, result):
    """Whether each dimension of a reshape is evenly spaced, or is one of the source's."""
    along, kept = distances(result), [list(steps) for steps in distances(source)]
    return np.array_equal(sum(np.ix_(*along)) + result.flat[0], result) and all(
        len(set(np.diff(steps))) <= 1 or list(steps) in kept for steps in along
    )


def random_slice(program, rng, offsets):
    dropped = int(offsets.ndim > 1 and rng.random() < 0.25)
    starts = [int(rng.integers(size)) for size in offsets.shape[:dropped]]
    index, steps = list(starts), []
    for size in offsets.shape[dropped:]:
        start, stop, step = 0, size, 1
        if rng.random() < 0.6:
            start = int(rng.integers((size + 1) // 2))
            stop = int(rng.integers(size // 2 + 1, size + 1))
            step = int(rng.choice([1, 1, 2, 3, 8]))
        starts.append(start)
        steps.append(step)
        index.append(slice(start, stop, step))
    return f"mgpu.slice {{}}{program.at(starts)} steps {steps}", offsets[tuple(index)]


def random_transpose(_, rng, offsets):
    permutation = rng.permutation(offsets.ndim).tolist()
    return f"mgpu.transpose {{}} {permutation}", offsets.transpose(permutation)


def random_reshape(_, rng, offsets):
    while True:
        shape = list(offsets.shape)
        axis = rng.integers(len(shape))
        merged = math.prod(shape[axis : axis + 2])
        first = int(rng.choice([n for n in range(1, merged + 1) if merged % n == 0]))
        if rng.random() < 0.3:
            shape[axis : axis + 2] = [merged]
        elif shape[axis] % first == 0 and len(shape) < 5:
            shape[axis : axis + 1] = [first, shape[axis] // first]
        else:
            shape[axis : axis + 2] = [first, merged // first]
        if len(shape) <= 5 and has_strides(offsets, offsets.reshape(shape)):
            return "mgpu.reshape {}", offsets.reshape(shape)


def add_chain(program, rng, element, space, shape, tiling, swizzle):
    """Reads through a random view, then writes through it."""
    array = random_array(rng, shape, element)
    whole = offsets = tiled_offsets(shape, tiling)
    lines, view_type = [], smem(shape, element) if space == "smem" else program.input(array).type
    count = rng.integers(1, 6)
    for link in range(count):
        make = rng.choice([random_slice, random_slice, random_transpose, random_reshape])
        op, offsets = make(program, rng, offsets)
        result_type = f"!mgpu.{space}<{shaped(offsets.shape, element)}>"
        source = f"%view{link - 1}" if link else "%root"
        lines.append(f"%view{link} = {op.format(source)} : {view_type} -> {result_type}")
        view_type = result_type
    view, label = f"%view{count - 1}", "\n".join([layout(tiling, swizzle), *lines])

    is_masked = rng.random() < 0.4
    mask = rng.random(offsets.shape) < (0.7 if is_masked else 1)
    memory = np.empty(array.size, array.dtype)
    memory[whole] = array
    seen = memory[offsets]
    seen[~mask] = 0
    written = program.input(random_array(rng, offsets.shape, element))
    memory[offsets[mask]] = written.array[mask]

    loaded = program.expect(f"load through {label}", seen)
    root = program.expect(f"store through {label}", memory[whole], array)
    clause = "mask %mask" if is_masked else ""
    body = "\n".join(
        [
            *lines,
            f"%mask = {program.input(mask).load()}" if is_masked else "",
            f"%seen = mgpu.load {view} {clause} : {view_type} -> {loaded.tile}",
            loaded.store("%seen"),
            f"%written = {written.load()}",
            f"mgpu.store %written to {view} {clause} : {written.tile} to {view_type}",
        ]
    )
    if space == "gmem":
        program.launch(body.replace("%root", root.name))
        return
    shared = smem(shape, element)
    program.launch(
        f'%root = mgpu.smem.alloc "root" {layout(tiling, swizzle)} : {shared}',
        f"%before = {root.load()}",
        f"mgpu.store %before to %root : {root.tile} to {shared}",
        body,
        f"%after = mgpu.load %root : {shared} -> {root.tile}",
        root.store("%after"),
    )


@pytest.mark.parametrize("element", ["i4", "i8", "f16", "f32"])
@pytest.mark.parametrize("placement", ["gmem", "smem", "swizzled", "tiled", "tiled-swizzled"])
def test_random_chains(program, element, placement):
    rng = np.random.default_rng(list(f"{element} {placement}".encode()))
    for _ in range(CHAINS):
        width = int(rng.choice([32, 64, 128]))
        row = width * 8 // bit_width(element)
        swizzle = width if "swizzled" in placement else None
        tiling = (int(rng.choice([8, 16])), row) if "tiled" in placement else None
        if tiling:
            shape = (3, 32, row * int(rng.integers(1, 4)))
        else:
            shape = (3, 16, row) if swizzle else tuple(rng.integers(1, 13, 3).tolist())
        space = "gmem" if placement == "gmem" else "smem"
        add_chain(program, rng, element, space, shape[rng.integers(2) :], tiling, swizzle)
    program.check()


def test_masks_hide_the_overhang_of_a_slice(program, rng):
    array, tile = random_array(rng, (10, 12), "f32"), random_array(rng, (8, 8), "f32")
    inside = np.zeros((8, 8), bool)
    inside[2:, :5] = True
    seen, after = np.zeros_like(tile), array.copy()
    seen[2:, :5], after[:6, 7:] = array[:6, 7:], tile[2:, :5]
    loaded, root = program.expect("load", seen), program.expect("store", after, array)
    view = "!mgpu.gmem<8x8xf32>"
    program.launch(
        f"%view = mgpu.slice {root}{program.at([-2, 7])} : {root.type} -> {view}",
        f"%mask = {program.input(inside).load()}",
        f"%seen = mgpu.load %view mask %mask : {view} -> {loaded.tile}",
        loaded.store("%seen"),
        f"%tile = {program.input(tile).load()}",
        f"mgpu.store %tile to %view mask %mask : {loaded.tile} to {view}",
    )
    program.check()
