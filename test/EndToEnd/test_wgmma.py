"""wgmma multiplies as NumPy does, for every legal type, layout and shape."""

import itertools

import numpy as np
import pytest
from harness import DTYPES, layout, random_array, shaped, smem, widen

SWIZZLES = [None, 32, 64, 128]
FP8 = ["f8E4M3FN", "f8E5M2"]
TYPES = [
    *itertools.product(["f16"], ["f16"], ["f32", "f16"]),
    ("bf16", "bf16", "f32"),
    ("f32", "f32", "f32"),
    *itertools.product(FP8, FP8, ["f32", "f16"]),
    *itertools.product(["i8", "ui8"], ["i8", "ui8"], ["i32"]),
]
each_typing = pytest.mark.parametrize("types", TYPES, ids="-".join)


def operands(rng, types, m=64, n=16, k=128):
    shapes = [(m, k), (k, n), (m, n)]
    if types[2] == "f16":
        # These sums are exact in f16, so the order of rounding does not matter.
        return [
            rng.integers(-2, 3, shape).astype(np.float32).astype(DTYPES[element])
            for shape, element in zip(shapes, types, strict=True)
        ]
    return [random_array(rng, *pair) for pair in zip(shapes, types, strict=True)]


def reference(a, b, c, satfinite):
    """Returns a @ b + c, and the error that summing in f32, or for fp8 in 13 bits, may add."""
    exact = widen(a) @ widen(b) + c.astype(np.float64)
    if c.dtype == np.int32:
        exact = exact.clip(-(2**31), 2**31 - 1) if satfinite else exact
        return exact.astype(np.int64).astype(np.int32), 0
    error = 2.0**-11 if a.itemsize == 1 and c.dtype == np.float32 else 2.0**-20
    return exact.astype(c.dtype), error * (abs(widen(a)) @ abs(widen(b)) + abs(c))


def in_smem(program, name, matrix, swizzle, transposed):
    """Returns the lines that put `matrix` in `%name`, and its type."""
    source = program.input(matrix.T if transposed else matrix)
    stored, viewed = smem(source.array.shape, source.element), smem(matrix.shape, source.element)
    tiling = [8, (swizzle or 16) // matrix.itemsize]
    return viewed, (
        f"""%{name}_stored = mgpu.smem.alloc "{name}" {layout(tiling, swizzle)} : {stored}
        %{name}_tile = {source.load()}
        mgpu.store %{name}_tile to %{name}_stored : {source.tile} to {stored}
        %{name} = mgpu.transpose %{name}_stored {[1, 0] if transposed else [0, 1]}
            : {stored} -> {viewed}"""
    )


def in_registers(program, name, matrix):
    source = program.input(matrix)
    registers = f"!mgpu.regs<{shaped(matrix.shape, source.element)}>"
    return registers, (
        f"""%{name} = mgpu.regs.alloc "{name}" : {registers}
        %{name}_tile = {source.load()}
        mgpu.store %{name}_tile to %{name} : {source.tile} to {registers}"""
    )


def add_case(program, a, b, c, *, a_from="k", b_from="k", swizzle=128, clause="", warps=False):
    """`a_from` and `b_from` name the contiguous dimension; A may be in "regs"."""
    if a_from == "regs":
        a_type, place_a = in_registers(program, "a", a)
    else:
        a_type, place_a = in_smem(program, "a", a, swizzle, transposed=a_from == "m")
    b_type, place_b = in_smem(program, "b", b, swizzle, transposed=b_from == "k")
    c_type, place_c = in_registers(program, "c", c)
    start = np.zeros_like(c) if "%false" in clause else c
    expected, error = reference(a, b, start, "satfinite" in clause)
    label = f"{a_type} ({a_from}) x {b_type} ({b_from}), swizzle {swizzle} {clause}"
    result = program.expect(label, expected, atol=error)
    multiply = f"""mgpu.wgmma.fence
        mgpu.wgmma %a, %b into %c {clause} : {a_type}, {b_type} into {c_type}
        mgpu.wgmma.commit
        mgpu.wgmma.wait 0"""
    program.launch(
        "%false = arith.constant false",
        "%true = arith.constant true",
        place_a,
        place_b,
        place_c,
        "mgpu.fence.proxy_async smem",
        f"mgpu.warps {{\n{multiply}\n}}" if warps else multiply,
        f"%d = mgpu.load %c : {c_type} -> {result.tile}",
        result.store("%d"),
    )


@each_typing
def test_sources_swizzles_and_shapes(program, rng, types):
    for a_from, swizzle in itertools.product(["k", "regs"], SWIZZLES):
        add_case(program, *operands(rng, types, k=256), a_from=a_from, swizzle=swizzle)
    for m, n in [(64, 8), (64, 24), (64, 256), (128, 48)]:
        add_case(program, *operands(rng, types, m, n))
    one_instruction = 32 // DTYPES[types[0]].itemsize
    add_case(program, *operands(rng, types, k=one_instruction), swizzle=32)
    program.check()


@pytest.mark.parametrize("element", ["f16", "bf16"])
def test_transposes(program, rng, element):
    for a_from, b_from in [("m", "k"), ("k", "n"), ("m", "n"), ("regs", "n")]:
        for swizzle in SWIZZLES:
            matrices = operands(rng, (element, element, "f32"), 128, 192, 64)
            add_case(program, *matrices, a_from=a_from, b_from=b_from, swizzle=swizzle)
    program.check()


@pytest.mark.parametrize("warps", [False, True], ids=["warpgroup", "warps"])
def test_accumulate(program, rng, warps):
    for types in [("f16", "f16", "f32"), ("f16", "f16", "f16"), ("i8", "ui8", "i32")]:
        for a_from in ["k", "regs"]:
            a, b, c = operands(rng, types, 128, 24)
            add_case(program, a, b, c, a_from=a_from, clause="accumulate %true", warps=warps)
            # Multiplying the old value by zero would keep a NaN.
            c[::2] = 7 if types[2] == "i32" else np.nan
            add_case(program, a, b, c, a_from=a_from, clause="accumulate %false", warps=warps)
    program.check()


def test_tf32_truncates(program):
    just_below_next = np.float32(1 + 2.0**-10 - 2.0**-23)
    a, b = np.full((64, 32), just_below_next), np.full((32, 8), -just_below_next)
    c = np.full((64, 8), just_below_next)
    assert reference(a, b, np.zeros_like(c), False)[0][0, 0] == -32
    for a_from in ["k", "regs"]:
        add_case(program, a, b, c, a_from=a_from)
    program.check()


@pytest.mark.parametrize("clause", ["", "satfinite"], ids=["wrap", "satfinite"])
def test_integer_overflow(program, rng, clause):
    # All products of a sum have one sign, so it does not matter when it is clamped.
    signs = np.resize([1, -1], (64, 1))
    a = (rng.integers(0, 128, (64, 128)) * signs).astype(np.int8)
    c = ((2**31 - 1 - rng.integers(0, 2**21, (64, 16))) * signs).astype(np.int32)
    for b in rng.integers(0, 128, (128, 16), np.int8), random_array(rng, (128, 16), "ui8"):
        assert (reference(a, b, c, True)[0] != reference(a, b, c, False)[0]).any()
        add_case(program, a, b, c, clause=clause)
    program.check()


def test_every_fp8_value_and_specials_of_wider_types(program):
    specials = np.array([np.inf, -np.inf, np.nan, 0, 65504, -(2.0**-14), 1, -1])
    columns = [np.arange(256, dtype=np.uint8).view(DTYPES[element]) for element in FP8]
    columns += [np.resize(specials, 64).astype(DTYPES[name]) for name in ["f16", "bf16", "f32"]]
    for column in columns:
        dtype = column.dtype
        a, b = np.zeros((len(column), 32), dtype), np.zeros((32, 8), dtype)
        a[:, 5] = column
        b[5] = np.array([1, -1, 0, 2, 0.5, 3, -4, 1.5]).astype(dtype)
        add_case(program, a, b, np.zeros((len(column), 8), np.float32), swizzle=32)
    program.check()


def test_f16_accumulator_overflows_to_infinity(program):
    a = np.resize(np.float16([256, -256, 1]), (64, 1)).repeat(16, axis=1)
    b = np.full((16, 8), 256, np.float16)
    add_case(program, a, b, np.zeros((64, 8), np.float16), swizzle=32)
    program.check()


@pytest.mark.parametrize("warps", [False, True], ids=["warpgroup", "warps"])
def test_slices_of_registers(program, rng, warps):
    for types in [("f16", "f16", "f32"), ("f16", "f16", "f16"), ("i8", "ui8", "i32")]:
        a, b, _ = operands(rng, types, 128, 24, 256)
        b, c = b[:128], operands(rng, types, 128, 64)[2]
        a_type, place_a = in_registers(program, "a", a)
        b_type, place_b = in_smem(program, "b", b, 128, transposed=True)
        c_type, place_c = in_registers(program, "c", c)
        left = f"!mgpu.regs<{shaped((64, 128), types[0])}>"
        acc = f"!mgpu.regs<{shaped((64, 24), types[2])}>"
        expected, error, lines = c.copy(), np.zeros(c.shape), ["mgpu.wgmma.fence"]
        for i, (row, column, k) in enumerate([(0, 8, 128), (0, 40, 0), (64, 16, 64)]):
            part = np.s_[row : row + 64, column : column + 24]
            rows = a[64 - row : 128 - row, k : k + 128]
            expected[part], error[part] = reference(rows, b, c[part], False)
            lines.append(
                f"""%a{i} = mgpu.slice %a{program.at((64 - row, k))} : {a_type} -> {left}
                %acc{i} = mgpu.slice %c{program.at((row, column))} : {c_type} -> {acc}
                mgpu.wgmma %a{i}, %b into %acc{i} : {left}, {b_type} into {acc}"""
            )
        multiply = "\n".join([*lines, "mgpu.wgmma.commit", "mgpu.wgmma.wait 0"])
        moved = program.expect(f"slice of {types}", expected[64:, 16:40], atol=error[64:, 16:40])
        expected[64:, 40:], error[64:, 40:] = expected[64:, 16:40], error[64:, 16:40]
        result = program.expect(f"{types}", expected, atol=error)
        program.launch(
            place_a,
            place_b,
            place_c,
            "mgpu.fence.proxy_async smem",
            f"mgpu.warps {{\n{multiply}\n}}" if warps else multiply,
            f"""%from = mgpu.slice %c{program.at((64, 16))} : {c_type} -> {acc}
            %to = mgpu.slice %c{program.at((64, 40))} : {c_type} -> {acc}
            %moved = mgpu.load %from : {acc} -> {moved.tile}
            mgpu.store %moved to %to : {moved.tile} to {acc}
            %d = mgpu.load %c : {c_type} -> {result.tile}""",
            moved.store("%moved"),
            result.store("%d"),
        )
    program.check()
