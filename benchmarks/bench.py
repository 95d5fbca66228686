"""Measures mgpu-opt against its targets. docs/benchmarks.md gives the method."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import threadpoolctl  # type: ignore[import-untyped]

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent / "examples"
THREADS = len(os.sched_getaffinity(0))

# A child's peak memory starts at its parent's size, so a small process of its
# own starts and measures the tool.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float = 0.0


@dataclass(frozen=True)
class Row:
    name: str
    figures: str
    value: float
    limit: float
    unit: str

    @property
    def missed(self) -> bool:
        return self.value > self.limit

    def __str__(self) -> str:
        target = f"{'MISSES' if self.missed else 'within'} {self.limit:g}{self.unit}"
        return f"{self.name:<40}{self.value:7.2f}{self.unit:<3}{target:<15}{self.figures}"


def run_tool(tool: str, program: Path, *flags: str) -> Cost:
    """Times one whole process, which must end with no finding."""
    command = [tool, str(program), "--interpret", f"--host-threads={THREADS}", *flags]
    done = subprocess.run(
        [sys.executable, "-S", "-c", LAUNCHER, *command], capture_output=True, text=True
    )
    if done.returncode != 0 or "0 errors, 0 warnings" not in done.stderr:
        sys.exit(f"{' '.join(command)} did not run cleanly:\n{done.stderr}")
    return Cost(*map(float, done.stdout.split()))


def medians(repeats: int, *measures: Callable[[], Cost]) -> list[Cost]:
    """Takes the measures in turn, so that a busy spell slows all of them alike."""
    rounds = [[measure() for measure in measures] for _ in range(repeats + 1)][1:]
    return [
        Cost(
            statistics.median(cost.seconds for cost in costs),
            statistics.median(cost.mebibytes for cost in costs),
        )
        for costs in zip(*rounds, strict=True)
    ]


def measure_matmul(tool: str, folder: Path) -> list[Row]:
    a, b = np.random.default_rng(0).standard_normal((2, 4096, 4096)).astype(np.float16)
    np.save(folder / "a.npy", a)
    np.save(folder / "b.npy", b)
    wide_a, wide_b = a.astype(np.float32), b.astype(np.float32)
    product = np.empty_like(wide_a)

    def sgemm() -> Cost:
        start = time.perf_counter()
        np.matmul(wide_a, wide_b, out=product)
        seconds = time.perf_counter() - start
        # OpenBLAS's threads spin for a while, and would take cores from the tool.
        time.sleep(0.5)
        return Cost(seconds)

    def checked(example: str) -> Callable[[], Cost]:
        output = folder / f"{example}.npy"
        files = [f"--input={folder}/a.npy", f"--input={folder}/b.npy", f"--output={output}"]

        def measure() -> Cost:
            output.unlink(missing_ok=True)
            return run_tool(tool, EXAMPLES / f"{example}.mlir", *files)

        return measure

    examples = ["hopper_matmul", "blackwell_matmul"]
    with threadpoolctl.threadpool_limits(THREADS):
        baseline, *costs = medians(5, sgemm, *map(checked, examples))
    rows = []
    for example, cost in zip(examples, costs, strict=True):
        np.testing.assert_allclose(np.load(folder / f"{example}.npy"), product, 1e-4, 1e-2)
        figures = f"{cost.seconds:.3f} s, {cost.mebibytes:.0f} MiB; sgemm {baseline.seconds:.3f} s"
        ratio = cost.seconds / baseline.seconds
        rows.append(Row(f"{example} 4096^3 / sgemm", figures, ratio, 3, "x"))
    return rows


def measure_start_up(tool: str) -> list[Row]:
    (cost,) = medians(9, lambda: run_tool(tool, HERE / "trivial.mlir"))
    return [Row("trivial kernel", f"{cost.mebibytes:.0f} MiB", cost.seconds, 0.2, " s")]


def measure_scaling(tool: str, program: str, *pairs: tuple[int, int]) -> list[Row]:
    """Each pair holds a number of rounds, and ten times as many."""

    def play(rounds: int) -> Callable[[], Cost]:
        return lambda: run_tool(tool, HERE / f"{program}.mlir", f"--input=index={rounds}")

    rows = []
    sizes = []
    for few, many in pairs:
        short, long = medians(5, play(few), play(many))
        figures = f"{long.seconds:.3f} s and {short.seconds:.3f} s"
        ratio = long.seconds / short.seconds
        rows.append(Row(f"{program} {many:,} / {few:,}", figures, ratio, 11, "x"))
        sizes += [short.mebibytes, long.mebibytes]
    figures = f"{sizes[-1]:.0f} MiB and {sizes[0]:.0f} MiB"
    growth = sizes[-1] / sizes[0]
    return [*rows, Row(f"{program} memory, longest / shortest", figures, growth, 1.05, "x")]


def measure_counter(tool: str, few: int, many: int) -> list[Row]:
    def count(blocks: int) -> Callable[[], Cost]:
        return lambda: run_tool(
            tool, HERE / "counter.mlir", f"--input={blocks}xi32=0", "--max-schedules=1"
        )

    short, long = medians(5, count(few), count(many))
    figures = f"{long.seconds:.3f} s and {short.seconds:.3f} s; {long.mebibytes:.0f} MiB"
    return [
        Row(f"counter {many:,} / {few:,} blocks", figures, long.seconds / short.seconds, 11, "x")
    ]


def main(tool: str) -> int:
    for library in threadpoolctl.threadpool_info():
        print(library["internal_api"], library["version"], library.get("architecture", ""))
    print(f"NumPy {np.__version__}, {THREADS} threads\n")
    with tempfile.TemporaryDirectory() as folder:
        rows = measure_matmul(tool, Path(folder))
    rows += measure_start_up(tool)
    # Start-up hides the work of the short runs. The long ones show the scaling itself.
    rows += measure_scaling(tool, "ping_pong", (10_000, 100_000), (300_000, 3_000_000))
    rows += measure_scaling(tool, "mma_chain", (50_000, 500_000))
    rows += measure_counter(tool, 10_000, 100_000)
    print(*rows, sep="\n")
    return int(any(row.missed for row in rows))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
