"""Runs each job in a child process, so that a crash takes no executor and no other job with it.

A child is a fresh interpreter, since JAX does not survive a fork. It is not one of
`multiprocessing`'s either, which would run the user's script again, and cannot start under Dask.
"""

import dataclasses
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import threading

from mgpu_interpret._sweep.results import CaseResult
from mgpu_interpret._sweep.worker import Job

# A machine of a cluster is not told that a sweep has ended.
_IDLE_SECONDS = 5
_MAX_OUTPUT = 1 << 20
_START = (
    "import sys; sys.path[:] = sys.argv[2:];"
    "from mgpu_interpret._sweep import worker; worker.serve(int(sys.argv[1]))"
)


class _Child:
    """Serves one sweep only, since the user may edit a module before the next."""

    def __init__(self, sweep: str) -> None:
        self.sweep = sweep
        self.idle_timer: threading.Timer | None = None
        self._output = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._connection, theirs = multiprocessing.Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-u", "-c", _START, str(theirs.fileno()), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"JAX_PLATFORMS": "cpu"},
                # Ctrl-C is for the caller, who then stops this process.
                start_new_session=True,
            )

    def run(self, job: Job) -> CaseResult:
        try:
            self._connection.send(job)
            # It sends None when the case starts.
            result: CaseResult | None = self._connection.recv()
            if result is None and self._connection.poll(job.timeout):
                result = self._connection.recv()
            if result is None:
                result = CaseResult(None, "crashed", error=f"stopped after {job.timeout:g} seconds")
        except (EOFError, OSError):
            status = self.process.wait()
            how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            result = CaseResult(None, "crashed", error=f"its process died: {how}")
        self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - _MAX_OUTPUT))
        output = self._output.read().decode(errors="replace")
        self._output.truncate(0)
        return dataclasses.replace(result, output=output)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self._connection.close()
        self._output.close()


_lock = threading.Lock()
_idle: list[_Child] = []
_busy: list[_Child] = []
_ended: set[str] = set()


def _forget_all() -> None:
    """A forked copy must not share its parent's children."""
    global _lock
    _lock = threading.Lock()
    _idle.clear()
    _busy.clear()


os.register_at_fork(after_in_child=_forget_all)


def _retire(child: _Child) -> None:
    with _lock:
        if child not in _idle:
            return
        _idle.remove(child)
    child.close()


def _take(sweep: str) -> _Child:
    with _lock:
        if sweep in _ended:
            raise RuntimeError("the sweep has ended")
        # One that has died while idle must not be blamed on the next case.
        alive = (child for child in _idle if child.process.poll() is None)
        child = next((child for child in alive if child.sweep == sweep), None)
        if child and child.idle_timer:
            _idle.remove(child)
            child.idle_timer.cancel()
        _busy.append(child or _Child(sweep))
        return _busy[-1]


def run(job: Job) -> CaseResult:
    """It is what an executor calls."""
    child, is_usable = _take(job.sweep), False
    try:
        result = child.run(job)
        is_usable = result.verdict != "crashed"
        return result
    finally:
        with _lock:
            _busy.remove(child)
            if is_usable := is_usable and job.sweep not in _ended:
                _idle.append(child)
                child.idle_timer = threading.Timer(_IDLE_SECONDS, _retire, [child])
                child.idle_timer.daemon = True
                child.idle_timer.start()
        if not is_usable:
            child.close()


def end(sweep: str) -> None:
    """Stops the children that this process has for a sweep."""
    with _lock:
        _ended.add(sweep)
        idle = [child for child in _idle if child.sweep == sweep]
        for child in _busy:
            if child.sweep == sweep:
                child.process.kill()
    for child in idle:
        _retire(child)
