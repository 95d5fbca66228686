"""Ordinary kernels of threads, against the same loops in C under ThreadSanitizer."""

import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import HERE, Process, Row, run_tool
from simt_kernels import KERNELS, SCATTERED

ROWS, FEWEST_ROWS, MOST_ROWS = 4096, 32, 16384
ROUNDS = 3


def run(tool: str, folder: Path, name: str, rows: int, is_racy: bool = False) -> Process:
    """Returns the round that took the least CPU time."""
    kernel = KERNELS[name](rows, is_racy)
    program, output = folder / "kernel.mlir", folder / "out.npy"
    program.write_text(kernel.text)
    flags = [] if is_racy else [f"--output={output}"]
    for index, array in enumerate(kernel.inputs):
        np.save(folder / f"{index}.npy", array)
        flags.append(f"--input={folder}/{index}.npy")
    rounds = [run_tool(tool, program, *flags) for _ in range(ROUNDS)]
    assert all(done.has_failed == is_racy for done in rounds), f"{name} has the wrong verdict"
    if not is_racy:
        np.testing.assert_array_equal(np.load(output), kernel.expected)
    return min(rounds, key=lambda done: done.cpu_seconds)


def compare(name: str, ours: float, baseline: float, at_most: float) -> Row:
    return Row(name, ours / baseline, "x", at_most, f"{ours:.3f} s / {baseline:.3f} s")


def measure(tool: str, folder: Path, name: str) -> Iterator[Row]:
    """The smallest launch stands for starting and compiling, and is taken off the others."""
    start = run(tool, folder, name, FEWEST_ROWS)

    def spend(done: Process) -> float:
        return max(done.cpu_seconds - start.cpu_seconds, 0.01)

    clean = run(tool, folder, name, ROWS)
    # ThreadSanitizer needs fixed addresses where the kernel has much entropy.
    loop = float(subprocess.check_output(["setarch", "-R", folder / "loops", name, str(ROWS)]))
    yield compare(f"{name} / ThreadSanitizer", spend(clean), loop, 20)

    data = KERNELS[name](ROWS, False).data_bytes
    data -= data * FEWEST_ROWS // ROWS
    extra = max(clean.peak_bytes - start.peak_bytes - data, 0)
    limit = 8 if name in SCATTERED else 1
    yield Row(f"{name}, bytes for each of data", extra / data, "", limit, f"{data / 1e6:.0f} MB")

    racy = run(tool, folder, name, ROWS, is_racy=True)
    yield compare(f"{name}, racy twin / clean", spend(racy), spend(clean), 3)

    # The start has `FEWEST_ROWS`, so these take ten times the work of each other.
    tenth = (MOST_ROWS - FEWEST_ROWS) // 10 // 32 * 32
    few, many = (run(tool, folder, name, FEWEST_ROWS + tenth * times) for times in (1, 10))
    yield compare(f"{name}, 16M threads / a tenth", spend(many), spend(few), 11)


def kernels(tool: str) -> Iterator[Row]:
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source = HERE / "simt_loops.c"
        subprocess.run(
            ["gcc", "-O2", "-fsanitize=thread", source, "-o", folder / "loops"], check=True
        )
        for name in KERNELS:
            rows = list(measure(tool, folder, name))
            ratios.append(rows[0].value)
            yield from rows
    mean = statistics.geometric_mean(ratios)
    yield Row("all twelve / ThreadSanitizer, geometric mean", mean, "x", 2, "")
