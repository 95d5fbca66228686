"""What it costs to load large files of PTX."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import Row, run_tool

LINES = 140_000
HEAD = '.version 8.0\n.target sm_90a\n.address_size 64\n.file 1 "kernels.cu"\n'
# Each round has five lines.
ROUND = """  .loc 1 {i} 1
  ld.global.f32 %f{a}, [%rd2];
  fma.rn.f32 %f{b}, %f{a}, %f{before}, %f{a};
  max.f32 %f{c}, %f{b}, %f{before};
  st.global.f32 [%rd2], %f{c};
"""


def write_kernel(name: str, lines: int) -> str:
    rounds = "".join(
        ROUND.format(i=i + 1, before=3 * i, a=3 * i + 1, b=3 * i + 2, c=3 * i + 3)
        for i in range(lines // 5)
    )
    return f""".visible .entry {name}(.param .u64 x) {{
  .reg .f32 %f<{lines}>; .reg .u32 %r0; .reg .u64 %rd<3>;
  ld.param.u64 %rd0, [x]; mov.u32 %r0, %tid.x; mul.wide.u32 %rd1, %r0, 4;
  add.u64 %rd2, %rd0, %rd1; mov.f32 %f0, 0f3F000000;
{rounds}  ret;
}}
"""


def write_library(lines: int) -> str:
    return HEAD + "".join(write_kernel(f"k{i}", 1_000) for i in range(lines // 1_000))


def write_debug_build(lines: int) -> str:
    section = ".b8 17, 1, 18, 6\n" * (lines - 1_000)
    return HEAD + write_kernel("k0", 1_000) + f".section .debug_info {{\n{section}}}\n"


def time_first_run(tool: str, text: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "kernels.ptx")
        file.write_text(text)
        flags = ["--entry=k0", "--block=32", "--input=32xf32=0"]
        return statistics.median(
            run_tool(tool, file, *flags, is_cached=False).seconds for _ in range(3)
        )


def loading(tool: str) -> Iterator[Row]:
    for name, write in (("140 kernels", write_library), ("debug sections", write_debug_build)):
        seconds = time_first_run(tool, write(LINES))
        tenth = time_first_run(tool, write(LINES // 10))
        yield Row(f"{LINES:,} lines of PTX, {name}", seconds, " s", 1, f"a tenth: {tenth:.2f} s")
