"""The package's functions. Only those that need JAX import it."""

import contextlib
import dataclasses
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, TypeGuard, Unpack

import numpy as np
import numpy.typing as npt

from mgpu_interpret._elements import Array
from mgpu_interpret._options import Arch, Level, OnError, Options, Settings
from mgpu_interpret._program import Placeholder, Use, compile_program, execute
from mgpu_interpret._report import Advice, Finding, KernelError, Location, Report, Verdict
from mgpu_interpret._session import Session
from mgpu_interpret._versions import check_jax

_TEXT_NAME = "<mlir>"


@dataclasses.dataclass(frozen=True)
class Result:
    """What came of `run`."""

    outputs: tuple[Array, ...]
    verdict: Verdict
    findings: list[Finding]
    schedules: int
    # What kept the verdict at `passed`.
    unverified: list[Location]
    # For a failed run, the `replay` option that repeats it.
    replay: str | None
    # None unless `advise` is set and the verdict is `verified`.
    advice: list[Advice] | None = None


class _Shaped(Protocol):
    @property
    def shape(self) -> Any: ...
    @property
    def dtype(self) -> Any: ...


def is_shape(argument: object) -> TypeGuard[_Shaped]:
    """Tells an array's type, such as a `jax.ShapeDtypeStruct`, from an array."""
    has_type = hasattr(argument, "shape") and hasattr(argument, "dtype")
    return has_type and not hasattr(argument, "__array__")


def _take(argument: npt.ArrayLike | _Shaped) -> Array | Placeholder:
    if is_shape(argument):
        return Placeholder(tuple(map(int, argument.shape)), np.dtype(argument.dtype))
    return np.asarray(argument)


def _make_usable(array: Array | Placeholder, is_skipped: bool) -> Array | Placeholder:
    """Copies an array that the runtime cannot work on, unless its values play no part."""
    dtype = array.dtype.newbyteorder("=")
    if isinstance(array, Placeholder) or (is_skipped and not array.flags.writeable):
        return Placeholder(array.shape, dtype)
    return np.require(array, dtype, ["C", "A", "W"])


def read_source(mlir: str | bytes | os.PathLike[str]) -> tuple[bytes, str]:
    """Returns the source, and its name in findings."""
    if isinstance(mlir, os.PathLike):
        return Path(mlir).read_bytes(), os.fspath(mlir)
    if isinstance(mlir, str) and re.fullmatch(r"[^\n{]*\.mlir(bc)?", mlir):
        raise ValueError(f"a string is taken as MLIR text; for a file, pass Path({mlir!r})")
    if not isinstance(mlir, str | bytes):
        raise TypeError(f"run takes MLIR text, bytecode or a Path, found {type(mlir).__name__}")
    return mlir.encode() if isinstance(mlir, str) else mlir, _TEXT_NAME


def _quote_lines(report: Report, source: bytes) -> Report:
    def quote(at: Location) -> Location:
        if at.file != _TEXT_NAME or not at.line or b"\0" in source:
            return at
        line = source.split(b"\n", at.line)[at.line - 1 : at.line]
        return dataclasses.replace(at, _text=b"".join(line).decode(errors="replace"))

    return report.with_locations(quote)


def run(
    mlir: str | bytes | os.PathLike[str],
    *arrays: npt.ArrayLike | _Shaped,
    entry: str = "",
    arch: Arch | None = None,
    on_error: OnError = "raise",
    **settings: Unpack[Settings],
) -> Result:
    """Runs MLIR text, bytecode, or the file at a `Path`. It needs no JAX.

    What the program writes to an argument lands in that array, if it is writable.
    Under `sync_only`, a `shape` and a `dtype` are enough where the values are not needed.
    """
    options = Options.check(arch, on_error, **settings)
    source, name = read_source(mlir)
    program = compile_program(source, name, entry)

    given = list(map(_take, arrays))
    usable = [
        _make_usable(array, options.is_sync_only and not program.needs_values(index))
        for index, array in enumerate(given)
    ]
    done = execute(program, [(array, Use.IN_OUT) for array in usable], options.settings)
    for array, copy in zip(given, usable, strict=True):
        if isinstance(array, np.ndarray) and copy is not array and array.flags.writeable:
            array[...] = copy
    sys.stdout.write(done.printed)
    sys.stderr.write(done.log)
    report = _quote_lines(done.report, source) if name == _TEXT_NAME else done.report
    options.files.write(report, {name: source})
    if options.rejects(report):
        raise KernelError.of(report)
    findings, unverified = list(report.findings), list(report.unverified)
    advice = None if report.advice is None else list(report.advice)
    return Result(
        done.results, report.verdict, findings, report.schedules, unverified, report.replay, advice
    )


def interpret(
    arch: Arch | None = None,
    *,
    level: Level | None = None,
    on_error: OnError = "raise",
    **settings: Unpack[Settings],
) -> contextlib.AbstractContextManager[Session]:
    """Runs the Pallas Mosaic GPU kernels that this thread calls in the block on the CPU.

    Without `arch`, each kernel runs on the oldest GPU that has its operations.
    With `arch="tpu"`, the block runs Pallas TPU kernels instead.
    Under `level="lowered"`, it runs what JAX's own lowering makes of a kernel, lane by lane.
    Without `level`, it does that for the kernels whose hazards a warpgroup's grain would hide.
    Under `on_error="warn"`, only a launch that cannot go on raises.
    """
    options = Options.check(arch, on_error, level, **settings)
    check_jax()
    from mgpu_interpret._pallas import block

    return block.enter(options)


def lower(
    function: Callable[..., Any], *args: Any, arch: Arch | None = None, level: Level | None = None
) -> str:
    """Returns a JAX function that calls Pallas kernels as MLIR for `mgpu-opt --interpret`.

    Its `main` takes the leaves of `args`, and returns those of the result.
    """
    with interpret(arch, level=level):
        from mgpu_interpret._pallas import lowering

        return lowering.lower_function(function, args)
