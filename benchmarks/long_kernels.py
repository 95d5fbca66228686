"""What it costs to compile long kernels of threads."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import Row, run_tool

# Each round has four instructions.
ROUND = """%a{i} = mgpu.ptx "ld.global.f32"(%at) : (i64) -> f32
  %b{i} = mgpu.ptx "fma.rn.f32"(%a{i}, %v{before}, %a{i}) : (f32, f32, f32) -> f32
  %v{i} = mgpu.ptx "max.f32"(%b{i}, %v{before}) : (f32, f32) -> f32
  mgpu.ptx "st.global.f32"(%at, %v{i}) : (i64, f32) -> ()"""


def write_kernel(instructions: int) -> str:
    rounds = "\n".join(ROUND.format(i=i + 1, before=i) for i in range(instructions // 4))
    return f"""func.func @main(%x: memref<32xf32>) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c32 = arith.constant 32 : index
      %start = mgpu.address_of %x : memref<32xf32>
      mgpu.launch_lanes grid(%c1, %c1, %c1) block(%c32, %c1, %c1) cluster(%c1, %c1, %c1)
          smem(%c0) {{
        %four = arith.constant 4 : i64
        %v0 = arith.constant 0.5 : f32
        %thread = mgpu.ptx "%tid.x"() : () -> i64
        %offset = arith.muli %thread, %four : i64
        %at = arith.addi %start, %offset : i64
        {rounds}
      }}
      return
    }}"""


def time_compiling(tool: str, instructions: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "kernel.mlir")
        program.write_text(write_kernel(instructions))

        def run(is_cached: bool) -> float:
            return run_tool(tool, program, "--input=32xf32=0", is_cached=is_cached).seconds

        run(is_cached=True)
        return statistics.median(run(is_cached=False) - run(is_cached=True) for _ in range(3))


def compiling(tool: str) -> Iterator[Row]:
    short, long = time_compiling(tool, 2_000), time_compiling(tool, 20_000)
    yield Row("compiling 2,000 instructions", short, " s", 1, "")
    yield Row("compiling 20,000 instructions", long, " s", 10, "")
