"""What takes a whole process of mgpu-opt to measure: start-up, compiling and memory."""

import math
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import mgpu_interpret
import numpy as np
import production
import workloads
from measure import EXAMPLES, HERE, Row, run_tool, take_turns, timed

MATRIX = (production.N, production.N)


def spec(shape: tuple[int, ...], element: str) -> str:
    return f"--input={'x'.join(map(str, shape))}x{element}=0"


def lowered(folder: str, function: Callable[..., Any], shape: Any, dtype: Any, count: int) -> Path:
    path = Path(folder, "kernel.mlir")
    arguments = [jax.ShapeDtypeStruct(shape, dtype)] * count
    path.write_text(mgpu_interpret.lower(function, *arguments, level="warpgroup"))
    return path


def start_up(tool: str) -> Iterator[Row]:
    def time_uncached(program: Path, *flags: str) -> float:
        return run_tool(tool, program, *flags, is_cached=False).seconds

    trivial = take_turns(9, {"": lambda: time_uncached(HERE / "trivial.mlir")})[""]
    yield Row("a trivial kernel, compiling included", statistics.median(trivial), " s", 0.2, "")

    # The grid is as small as can be, so the time is tracing, translating and compiling.
    shape = (1, 128, 1, 128)
    with tempfile.TemporaryDirectory() as folder:

        def translate() -> float:
            jax.clear_caches()
            return timed(lambda: lowered(folder, production.attention, shape, "f2", 3))

        inputs = [spec(shape, "f16")] * 3
        program = Path(folder, "kernel.mlir")
        times = take_turns(3, {"trace": translate, "tool": lambda: time_uncached(program, *inputs)})
    in_python, in_tool = map(statistics.median, times.values())
    figures = f"{in_python:.2f} s in Python, {in_tool:.2f} s in mgpu-opt"
    yield Row("compiling JAX's attention", in_python + in_tool, " s", 2, figures)


def memory(tool: str) -> Iterator[Row]:
    def measure(name: str, program: Path, buffer_bytes: int, *inputs: str) -> Row:
        peak = run_tool(tool, program, *inputs, is_cached=False).peak_bytes
        limit = round(1.5 * buffer_bytes / 1e6) + 200
        return Row(
            f"memory of {name}", peak / 1e6, " MB", limit, f"{buffer_bytes / 1e6:.0f} MB own"
        )

    halves, elements = [spec(MATRIX, "f16")] * 2, math.prod(MATRIX)
    for example in ("hopper_matmul.mlir", "blackwell_matmul.mlir"):
        yield measure(example, EXAMPLES / example, 8 * elements, *halves)
    with tempfile.TemporaryDirectory() as folder:
        shape = production.ATTENTION_SHAPE
        program = lowered(folder, production.attention, shape, "f2", 3)
        yield measure("JAX's attention", program, 8 * math.prod(shape), *[spec(shape, "f16")] * 3)
        for build in (workloads.grid_tiles, workloads.tma_stream):
            function, (x,), _ = build(100_000)
            program = lowered(folder, function, x.shape, np.float32, 1)
            yield measure(f"{build.__name__}(100000)", program, 2 * x.nbytes, spec(x.shape, "f32"))
    rows = (1 << 18, 1024)
    yield measure("an update in place", HERE / "in_place.mlir", 1 << 30, spec(rows, "f32"))
    yield measure("3,000,000 barrier rounds", HERE / "ping_pong.mlir", 0, "--input=index=3000000")
    yield measure("500,000 MMAs", HERE / "mma_chain.mlir", 0, "--input=index=500000")
