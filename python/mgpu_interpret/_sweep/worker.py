"""The loop of a process that checks cases."""

import dataclasses
import os
import pickle
import queue
import sys
import threading
from multiprocessing.connection import Connection
from typing import Any

from mgpu_interpret._sweep import case
from mgpu_interpret._sweep.results import CaseResult


@dataclasses.dataclass(frozen=True)
class Job:
    """Any executor can send it, since the user's objects are pickled already."""

    # The same for all jobs of one sweep.
    sweep: str
    build: bytes
    case: bytes
    arch: str | None
    settings: dict[str, Any]
    timeout: float | None
    # The caller's `sys.path`, and its configuration of JAX if it has imported that.
    path: tuple[str, ...]
    jax_config: dict[str, Any] | None


def _check(job: Job, connection: Connection) -> CaseResult:
    sys.path[:] = dict.fromkeys([*job.path, *sys.path])
    if job.jax_config is not None:
        import jax

        own = jax.config.values
        for name, value in job.jax_config.items():
            if own.get(name, value) != value:
                jax.config.update(name, value)
    build, given = pickle.loads(job.build), pickle.loads(job.case)
    # The time for imports does not count against the case.
    connection.send(None)
    return case.check(build, given, job.arch, job.settings, "jax" in sys.modules)


def _listen(connection: Connection, jobs: "queue.SimpleQueue[Job]") -> None:
    """Ends the process when its parent goes, even in the middle of a case."""
    try:
        while True:
            jobs.put(connection.recv())
    finally:
        os._exit(0)


def serve(descriptor: int) -> None:
    os.set_inheritable(descriptor, False)
    connection = Connection(descriptor)
    jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(connection, jobs), daemon=True).start()
    while True:
        job = jobs.get()
        try:
            result = _check(job, connection)
        except BaseException as error:
            result = case.describe_exception(error)
        sys.stdout.flush()
        sys.stderr.flush()
        connection.send(result)
