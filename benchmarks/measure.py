"""Timing, and the rows of the table."""

import contextlib
import dataclasses
import io
import itertools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import mgpu_interpret

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent / "examples"
THREADS = len(os.sched_getaffinity(0))

# Returns the seconds that it took.
type Measure = Callable[[], float]
# The seconds of each round.
type Times = Sequence[float]


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    value: float
    unit: str
    target: float
    figures: str
    more_is_better: bool = False

    @property
    def missed(self) -> bool:
        return self.value < self.target if self.more_is_better else self.value > self.target

    def __str__(self) -> str:
        target = f"{'>=' if self.more_is_better else '<='} {self.target:g}"
        status = "MISSES" if self.missed else "meets"
        return f"{self.name:<58}{self.value:9.2f}{self.unit:<5}{status:<7}{target:<9}{self.figures}"


def ratio(name: str, ours: Times, baseline: Times, at_most: float) -> Row:
    """Compares round by round, since the speed of a shared host drifts."""
    value = statistics.median(a / b for a, b in zip(ours, baseline, strict=True))
    figures = f"{statistics.median(ours):.4f} s / {statistics.median(baseline):.4f} s"
    return Row(name, value, "x", at_most, figures)


def speed_up(name: str, ours: Times, baseline: Times, at_least: float) -> Row:
    return dataclasses.replace(ratio(name, baseline, ours, at_least), more_is_better=True)


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    jax.block_until_ready(work())
    return time.perf_counter() - start


def take_turns(rounds: int, measures: Mapping[str, Measure]) -> dict[str, Times]:
    """Each round has another order, since one run leaves caches and free pages to the next."""
    for measure in measures.values():
        measure()
    times: dict[str, list[float]] = {name: [] for name in measures}
    for order in itertools.islice(itertools.cycle(_orders(list(measures))), rounds):
        for name in order:
            times[name].append(measures[name]())
    return dict(times)


def _orders(names: list[str]) -> Iterator[list[str]]:
    for first in range(len(names)):
        order = names[first:] + names[:first]
        yield from (order, order[::-1])


@contextlib.contextmanager
def quietly(arch: Any, **options: Any) -> Iterator[mgpu_interpret.Session]:
    """Runs a block without printing its findings. Some of JAX's own kernels have errors."""
    with (
        contextlib.redirect_stderr(io.StringIO()),
        mgpu_interpret.interpret(arch, on_error="warn", **options) as session,
    ):
        yield session


# A child's peak memory starts at its parent's size, so a small process starts the tool.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclasses.dataclass(frozen=True)
class Process:
    seconds: float
    cpu_seconds: float
    peak_bytes: float
    has_failed: bool


def run_tool(tool: str, program: Path, *flags: str, is_cached: bool = True) -> Process:
    """Measures one whole process, which must run to a verdict."""
    command = [tool, str(program), "--interpret", *flags]
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *command],
        capture_output=True,
        text=True,
        env=os.environ | ({} if is_cached else {"MGPU_CACHE_SIZE": "0"}),
    )
    if done.returncode not in (0, 2):
        sys.exit(f"{' '.join(command)} did not run to its end:\n{done.stderr}")
    seconds, cpu_seconds, peak_bytes = map(float, done.stdout.split())
    return Process(seconds, cpu_seconds, peak_bytes, done.returncode == 2)
