"""The package's functions. Only those that need JAX import it."""

import contextlib
import dataclasses
import functools
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeGuard, Unpack

import numpy as np
import numpy.typing as npt

from mgpu_interpret import _both_levels, _colour, _quotes
from mgpu_interpret._arguments import Extents, Struct, TensorMap, describe_call
from mgpu_interpret._elements import Array
from mgpu_interpret._options import Arch, Level, OnError, Options, Settings
from mgpu_interpret._program import Placeholder, Use, execute
from mgpu_interpret._report import (
    Advice,
    Assumption,
    Finding,
    KernelError,
    Location,
    Report,
    Verdict,
)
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
    # What the verdict takes on trust.
    assumptions: list[Assumption] = dataclasses.field(default_factory=list)
    # The GPU that was simulated, or None for a TPU.
    arch: str | None = None


def make_result(outputs: tuple[Array, ...], report: Report) -> Result:
    return Result(
        outputs,
        report.verdict,
        list(report.findings),
        report.schedules,
        list(report.unverified),
        report.replay,
        None if report.advice is None else list(report.advice),
        list(report.assumptions),
        next(iter(report.archs), None),
    )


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
        return Path(mlir).read_bytes(), os.fsencode(mlir).decode(errors="replace")
    if isinstance(mlir, str) and re.fullmatch(r"[^\n{]*\.(mlir|mlirbc|ptx|ll|bc)", mlir):
        raise ValueError(f"a string is taken as MLIR text; for a file, pass Path({mlir!r})")
    if not isinstance(mlir, str | bytes):
        raise TypeError(f"run takes MLIR text, bytecode or a Path, found {type(mlir).__name__}")
    return mlir.encode() if isinstance(mlir, str) else mlir, _TEXT_NAME


def find_mapped_file(array: object) -> str | None:
    while isinstance(array, np.ndarray) and not isinstance(array, np.memmap):
        array = array.base
    return array.filename if isinstance(array, np.memmap) else None


@contextlib.contextmanager
def _committed_on_success(pairs: Sequence[tuple[object, object]]) -> Iterator[None]:
    """Takes each argument with what the run works on, which is its own memory or a copy."""
    commits, undos = [], []
    for array, own in pairs:
        if isinstance(array, np.ndarray) and isinstance(own, np.ndarray) and array.flags.writeable:
            if np.may_share_memory(array, own):
                undos.append((array, array.copy()))
            else:
                commits.append((array, own))
    try:
        yield
    except BaseException:
        commits = undos
        raise
    finally:
        for array, values in commits:
            array[...] = values


def run(
    mlir: str | bytes | os.PathLike[str],
    *arguments: npt.ArrayLike | _Shaped | Struct | TensorMap,
    entry: str = "",
    grid: Extents | None = None,
    block: Extents | None = None,
    cluster: Extents | None = None,
    smem: int | None = None,
    results: Sequence[npt.DTypeLike] = (),
    arch: Arch | None = None,
    on_error: OnError = "raise",
    **settings: Unpack[Settings],
) -> Result:
    """Runs MLIR, PTX or LLVM IR, given as text, as bytes or by a `Path`. It needs no JAX.

    A kernel without host code is launched with `grid`, `block`, `cluster` and `smem`.
    `results` has the element types of the memrefs that an `llvm.func` returns.
    What the program writes to an argument lands in that array, if it is writable. A run that
    raises, or is `sync_only`, leaves every argument as it was.
    Under `sync_only`, a `shape` and a `dtype` are enough where the values are not needed.
    """
    options = Options.check(arch, on_error, **settings)
    arrays, call = describe_call(
        arguments, results, grid=grid, block=block, cluster=cluster, smem=smem
    )
    if isinstance(mlir, os.PathLike):
        options.files.protect(mlir, "the program")
    for file in filter(None, map(find_mapped_file, arrays)):
        options.files.protect(file, "an input")
    source, name = read_source(mlir)
    run_one = functools.partial(execute, read_line=_quotes.ProgramLines(source, name).read)
    program, run_all = _both_levels.prepare(source, name, entry, options, run_one)

    given = list(map(_take, arrays))
    usable = [
        _make_usable(array, options.is_sync_only and not program.needs_values(index))
        for index, array in enumerate(given)
    ]
    use = Use.IN if options.is_sync_only else Use.IN_OUT
    updated = [] if options.is_sync_only else list(zip(given, usable, strict=True))
    with _committed_on_success(updated):
        done = run_all(program, [(array, use) for array in usable], [*options.settings, *call])
        sys.stdout.write(_colour.for_stdout(done.printed))
        sys.stderr.write(done.log)
        report = done.report
        options.files.write(report, {name: source})
        if options.rejects(report):
            raise KernelError.of(report)
    return make_result(done.results, report)


def interpret(
    arch: Arch | None = None,
    *,
    level: Level | None = None,
    on_error: OnError = "raise",
    **settings: Unpack[Settings],
) -> contextlib.AbstractContextManager[Session]:
    """Runs the Pallas Mosaic GPU kernels that this thread calls in the block on the CPU.

    Without `arch`, each kernel runs on the oldest GPU from sm_90a on that has its operations.
    With `arch="tpu"`, the block runs Pallas TPU kernels instead.
    Under `level="lowered"`, it runs what JAX's own lowering makes of a kernel, lane by lane.
    Without `level`, it runs both levels, and a kernel that cannot run lowered is not `verified`.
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

    Its `main` takes the leaves of `args`, and returns those of the result. Comments at its end
    quote the lines of Python that its operations come from.
    """
    options = Options.check(arch, "raise", level)
    check_jax()
    from mgpu_interpret._pallas import block, lowering

    with block.opened(options):
        return _quotes.add_quotes(lowering.lower_function(function, args))
