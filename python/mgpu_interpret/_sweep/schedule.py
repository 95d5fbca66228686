"""Hands the cases of a sweep to an executor, and collects their results."""

import concurrent.futures
import contextlib
import dataclasses
import io
import itertools
import marshal
import os
import sys
import time
import types
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor, Future
from typing import Any, Unpack

from mgpu_interpret._options import Arch, Options, Settings
from mgpu_interpret._sweep import processes
from mgpu_interpret._sweep.case import describe_exception
from mgpu_interpret._sweep.results import CaseResult, Sweep
from mgpu_interpret._sweep.worker import Job

_SECONDS_BEFORE_PROGRESS = 2
# Each case would overwrite the file of the one before.
_FILE_OPTIONS = ("report", "trace")


def _list_cases(cases: Iterable[Any] | Mapping[str, Iterable[Any]]) -> list[Any]:
    if not isinstance(cases, Mapping):
        return list(cases)
    for name, values in cases.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise TypeError(f"a dict of cases takes a list for each key, found {name}={values!r}")
    return [dict(zip(cases, values, strict=True)) for values in itertools.product(*cases.values())]


def _read_jax_config() -> dict[str, Any] | None:
    if (jax := sys.modules.get("jax")) is None:
        return None
    return {
        name: value
        for name, value in jax.config.values.items()
        if isinstance(value, bool | int | str) and not name.startswith("jax_platform")
    }


def _pickle(value: Any) -> bytes:
    """Plain pickle cannot send a lambda, a closure, or what a script or a notebook defines."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            # cloudpickle may drop the names of files, and findings need them.
            if isinstance(part, types.CodeType):
                return marshal.loads, (marshal.dumps(part),)
            return super().reducer_override(part)

    stream = io.BytesIO()
    Pickler(stream).dump(value)
    return stream.getvalue()


def _submit(executor: Executor, job: Job, case: Any) -> Future[CaseResult]:
    future: Future[CaseResult] = Future()
    try:
        job = dataclasses.replace(job, case=_pickle(case))
    except Exception as error:
        future.set_result(describe_exception(error))
        return future
    try:
        return executor.submit(processes.run, job)
    except concurrent.futures.BrokenExecutor as error:
        future.set_exception(error)
        return future


def _wait(futures: Sequence[Future[CaseResult]]) -> None:
    start, shown = time.monotonic(), ""
    try:
        while waiting := concurrent.futures.wait(futures, timeout=0.5).not_done:
            if all(future.cancelled() for future in waiting):
                return
            if time.monotonic() - start > _SECONDS_BEFORE_PROGRESS and sys.stderr.isatty():
                shown = f"mgpu: {len(futures) - len(waiting)} of {len(futures)} cases"
                print(f"\r{shown}", end="", file=sys.stderr, flush=True)
    finally:
        if shown:
            print(f"\r{' ' * len(shown)}\r", end="", file=sys.stderr, flush=True)


def _collect(future: Future[CaseResult], case: Any) -> CaseResult:
    try:
        return dataclasses.replace(future.result(), case=case)
    except Exception as error:
        reason = " ".join(f"the executor lost it: {type(error).__name__}: {error}".split())
        return CaseResult(case, "crashed", error=reason)


def sweep(
    build: Callable[..., Any],
    cases: Iterable[Any] | Mapping[str, Iterable[Any]],
    *,
    executor: Executor | None = None,
    timeout: float | None = None,
    arch: Arch | None = None,
    **settings: Unpack[Settings],
) -> Sweep:
    """Checks the kernel that `build` makes for each case. `sync_only` is on unless set.

    `build` takes a case, or its items as arguments, and returns `(function, arguments)`. The
    function calls Pallas kernels, or is MLIR. An argument may be a `jax.ShapeDtypeStruct`.
    A dict of lists stands for all their combinations. `timeout` is in seconds, for each case.
    """
    if not callable(build):
        raise TypeError(f"build takes a function of a case, found {type(build).__name__}")
    if timeout is not None and not timeout > 0:
        raise ValueError(f"timeout takes a positive number of seconds, found {timeout!r}")
    if files := [name for name in _FILE_OPTIONS if name in settings]:
        raise TypeError(f"a sweep writes no {files[0]}; run one case under `interpret` for that")
    settings.setdefault("sync_only", True)
    Options.check(arch, "raise", **settings)
    if not (listed := _list_cases(cases)):
        raise ValueError("there are no cases to sweep")
    try:
        pickled = _pickle(build)
    except Exception as error:
        raise TypeError(f"build cannot be sent to another process: {error}") from error

    with contextlib.ExitStack() as stack:
        if executor is None:
            cores = len(os.sched_getaffinity(0))
            workers = min(cores, len(listed))
            settings.setdefault("host_threads", cores // workers)
            # Each thread only waits for a process.
            executor = stack.enter_context(concurrent.futures.ThreadPoolExecutor(workers))
        name, path = uuid.uuid4().hex, tuple(map(os.path.abspath, sys.path))
        job = Job(name, pickled, b"", arch, dict(settings), timeout, path, _read_jax_config())
        stack.callback(processes.end, name)
        futures = []
        for case in listed:
            futures.append(_submit(executor, job, case))
            stack.callback(futures[-1].cancel)
        _wait(futures)
        return Sweep(tuple(map(_collect, futures, listed)))
