"""Compiles MLIR, and runs it on NumPy arrays."""

import dataclasses
import functools
import math
import signal
from collections.abc import Callable, Sequence

import numpy as np

from mgpu_interpret import _native
from mgpu_interpret._elements import DTYPES, NAMES, Array, DType
from mgpu_interpret._quotes import read_python_line
from mgpu_interpret._report import Location, Report

Use = _native.Use


@functools.lru_cache(maxsize=64)
def compile_program(source: bytes, name: str = "<mlir>", entry: str = "") -> _native.Program:
    return _native.Program(source, name, entry)


@dataclasses.dataclass(frozen=True)
class Placeholder:
    """An argument without values."""

    shape: tuple[int, ...]
    dtype: DType


@dataclasses.dataclass(frozen=True)
class Execution:
    report: Report
    printed: str
    log: str
    results: tuple[Array, ...]


def execute(
    program: _native.Program,
    arrays: Sequence[tuple[Array | Placeholder, Use]],
    settings: Sequence[str],
    read_line: Callable[[str, int], str] = read_python_line,
) -> Execution:
    """Runs on the arrays themselves, which must be contiguous.

    A program that this process has not traced needs a `read_line` of its own.
    """
    inputs = []
    for index, (array, use) in enumerate(arrays):
        if array.dtype not in NAMES:
            raise ValueError(f"argument {index}: a kernel cannot take elements of {array.dtype}")
        memory = None if isinstance(array, Placeholder) else array.reshape(-1).view(np.uint8)
        inputs.append((NAMES[array.dtype], array.shape, memory, use))
    # Another handler of SIGINT may not want anything stopped.
    is_interruptible = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    run = program.run(inputs, settings, is_interruptible)
    if run.is_interrupted:
        # The main thread does not get here, since Python has raised the same already.
        raise KeyboardInterrupt
    results = []
    for index, (element, shape) in enumerate(run.result_types):
        dtype = DTYPES[element]
        data = run.view_result(index, math.prod(shape) * dtype.itemsize)
        # An argument may be returned as it is, and nothing here keeps that alive.
        if any(own is not None and np.may_share_memory(data, own) for _, _, own, _ in inputs):
            data = data.copy()
        results.append(data.view(dtype).reshape(shape))
    printed, log = (text.decode(errors="replace") for text in (run.output, run.log))

    def quote(at: Location) -> Location:
        return dataclasses.replace(at, _text=read_line(at.file, at.line or 0) if at.file else "")

    report = Report.parse(run.report, run.timeline).with_locations(quote)
    return Execution(report, printed, log, tuple(results))
