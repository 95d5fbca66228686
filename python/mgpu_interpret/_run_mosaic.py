"""The package's function for dumps of Mosaic GPU kernels."""

import os
import re
import sys
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from mgpu_interpret import _colour
from mgpu_interpret._api import Result, find_mapped_file, is_shape, make_result
from mgpu_interpret._dump import excerpts
from mgpu_interpret._elements import Array
from mgpu_interpret._options import Arch, OnError, Options, Settings
from mgpu_interpret._program import Placeholder
from mgpu_interpret._report import KernelError
from mgpu_interpret._versions import check_jax

_TEXT_NAME = "<dump>"


def _read(source: str | bytes | os.PathLike[str], options: Options) -> tuple[bytes, str]:
    """Returns the dump, and its name in findings."""
    if isinstance(source, os.PathLike) or (
        isinstance(source, str) and re.fullmatch(r"[^\n{]+", source)
    ):
        options.files.protect(source, "the program")
        return Path(source).read_bytes(), os.fsencode(source).decode(errors="replace")
    if not isinstance(source, str | bytes):
        raise TypeError(f"run_mosaic takes a path, text or bytecode, found {type(source).__name__}")
    return source.encode(errors="replace") if isinstance(source, str) else source, _TEXT_NAME


def _take(argument: Any) -> Array | Placeholder:
    if is_shape(argument):
        return Placeholder(tuple(map(int, argument.shape)), np.dtype(argument.dtype))
    array = np.asarray(argument)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def run_mosaic(
    source: str | bytes | os.PathLike[str],
    *arrays: Any,
    entry: str | int | None = None,
    unsafe_no_auto_barriers: bool | None = None,
    arch: Arch | None = None,
    on_error: OnError = "raise",
    **settings: Unpack[Settings],
) -> Result:
    """Runs a Mosaic GPU kernel that JAX has dumped, lane by lane. It needs JAX.

    `source` is the dump or its path. `arrays` has the kernel's inputs, and then its outputs. One
    that is only a `shape` and a `dtype` starts as unwritten memory, and is returned in `outputs`.
    What the kernel writes to any other lands in that array, as in `run`.
    `entry` has the name or the number of a kernel, where the dump holds several.
    `unsafe_no_auto_barriers` is the kernel's own, which a dump from before lowering lacks.
    """
    options = Options.check(arch, on_error, **settings)
    if options.is_tpu:
        raise ValueError("run_mosaic is for GPU kernels, but arch is 'tpu'")
    if unsafe_no_auto_barriers not in (None, True, False):
        raise TypeError(
            f"unsafe_no_auto_barriers takes True or False, found {unsafe_no_auto_barriers!r}"
        )
    for file in filter(None, map(find_mapped_file, arrays)):
        options.files.protect(file, "an input")
    data, name = _read(source, options)
    check_jax()
    from mgpu_interpret._dump.launch import Launch

    dump = excerpts.normalise(data)
    launch = Launch(dump, name, entry, list(map(_take, arrays)), options)
    done = launch.run(unsafe_no_auto_barriers)
    changes = launch.list_changes()
    sys.stdout.write(_colour.for_stdout(done.printed))
    sys.stderr.write(done.log)
    report = done.report
    options.files.write(report, {name: dump})
    if options.rejects(report):
        raise KernelError.of(report)
    for array, values in changes:
        if array.flags.writeable:
            array[...] = values
    return make_result(done.results, report)
