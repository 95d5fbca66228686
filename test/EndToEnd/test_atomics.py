"""Atomic reductions combine elements as NumPy does, in an order that is always the same."""

import functools

import numpy as np
import pytest
from harness import is_float, layout, random_array, smem, tensor

WORDS = ["i32", "ui32"]
INTEGERS = [*WORDS, "i64", "ui64"]
HALVES = ["f16", "bf16"]

# How to combine, and the types of a red in global memory and of an async store.
REDUCTIONS = {
    "add": (np.add, [*INTEGERS, *HALVES, "f32", "f64"], [*WORDS, "ui64"]),
    "min": (np.minimum, [*INTEGERS, *HALVES], WORDS),
    "max": (np.maximum, [*INTEGERS, *HALVES], WORDS),
    "inc": (lambda old, limit: np.where(old >= limit, 0, old + 1), ["ui32"], ["ui32"]),
    "dec": (
        lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1),
        ["ui32"],
        ["ui32"],
    ),
    "and": (np.bitwise_and, INTEGERS, WORDS),
    "or": (np.bitwise_or, INTEGERS, WORDS),
    "xor": (np.bitwise_xor, INTEGERS, WORDS),
}
SHAPE, BOX, START = (16, 32), (4, 16), (6, 8)
SYNC = "mgpu.cluster.arrive\nmgpu.cluster.wait"


def make_case(rng, combine, element):
    """Returns an array, a tile, and the array once the tile is combined into it."""
    array, tile = random_array(rng, SHAPE, element), random_array(rng, BOX, element)
    part = tuple(slice(start, start + size) for start, size in zip(START, BOX, strict=True))
    expected = array.copy()
    expected[part] = combine(array[part], tile)
    return array, tile, expected


@pytest.mark.parametrize("name", REDUCTIONS)
def test_global_memory(program, rng, name):
    combine, elements, _ = REDUCTIONS[name]
    for element in elements:
        array, tile, expected = make_case(rng, combine, element)
        source, result = program.input(tile), program.expect(element, expected, initial=array)
        program.launch(
            f"""%tile = {source.load()}
            mgpu.red {name} %tile to {result}{program.at(START)} : {source.tile} to {result.type}"""
        )
    program.check()


@pytest.mark.parametrize("name", REDUCTIONS)
@pytest.mark.parametrize("way", ["own", "peer", "async"])
def test_shared_memory(program, rng, name, way):
    combine, elements, async_elements = REDUCTIONS[name]
    for element in async_elements if way == "async" else elements:
        if is_float(element) and name != "add":
            continue
        array, tile, expected = make_case(rng, combine, element)
        initial, source = program.input(array), program.input(tile)
        result = program.expect(element, np.stack([expected] * 2))
        shared = smem(SHAPE, element)
        operands, types = f"%tile to %target{program.at(START)}", f"{source.tile} to {shared}"
        update = f"mgpu.red {name} {operands} : {types}"
        if way == "async":
            update = f"""%their_full = mgpu.cluster.peer %full, %owner : !mgpu.mbarrier
                mgpu.store_async {operands} signal %their_full reduce {name} : {types}
                mgpu.mbarrier.arrive %full expect_tx {program.index(tile.nbytes)}
                mgpu.mbarrier.wait %full"""
        program.launch(
            f"""%s = mgpu.smem.alloc "s" {layout([8, 32 // array.itemsize], 32)} : {shared}
            %full = mgpu.mbarrier.alloc "full" arrivals 1
            %rank = mgpu.cluster.rank
            %owner = arith.xori %rank, {program.index(int(way != "own"))} : index
            %target = mgpu.cluster.peer %s, %owner : {shared}
            %initial = {initial.load()}
            %tile = {source.load()}
            mgpu.store %initial to %s : {initial.tile} to {shared}""",
            SYNC,
            update,
            SYNC,
            f"""%final = mgpu.load %s : {shared} -> {initial.tile}
            mgpu.store %final to {result}[%rank] : {initial.tile} to {result.type}""",
            options=f"grid({program.index(2)}) cluster [2]",
        )
    program.check()


@pytest.mark.parametrize("threads", [1, 4])
def test_rounded_sums_follow_the_order_of_the_grid(program, rng, threads):
    terms = program.input(random_array(rng, (200, 64), "f32"))
    zeros = np.zeros(64, np.float32)
    sums = functools.reduce(np.add, terms.array, zeros)
    tiles = program.expect("tiles", sums, initial=zeros)
    scalars = program.expect("scalars", sums[:1], initial=zeros[:1])
    row = tensor((64,), "f32")
    program.launch(
        f"""%block = mgpu.block_id x
        %row = mgpu.load {terms}[%block] : {terms.type} -> {row}
        %first = mgpu.load {terms}[%block] : {terms.type} -> f32
        mgpu.red add %row to {tiles} : {row} to {tiles.type}
        mgpu.red add %first to {scalars} : f32 to {scalars.type}""",
        options=f"grid({program.index(200)})",
    )
    program.check(f"--threads={threads}")
