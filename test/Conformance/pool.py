"""Hands a suite's methods to several runners, one at a time. worker.py is the other side."""

import collections
import concurrent.futures
import contextlib
import json
import subprocess
import tempfile


class RunnerDiedError(Exception):
    pass


class Runner:
    """A process that starts when it is needed, and again after it has died."""

    def __init__(self, command, environment):
        self._command, self._environment = command, environment
        self._resources = contextlib.ExitStack()
        self._process = None

    def start(self):
        """Returns the names of the suite's methods."""
        self._log = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._process = self._resources.enter_context(
            subprocess.Popen(
                self._command,
                env=self._environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                text=True,
            )
        )
        return self._read()

    def close(self):
        self._process = None
        with contextlib.suppress(BrokenPipeError):
            self._resources.close()

    def run(self, method):
        """Returns the records of the method's cases."""
        try:
            if self._process is None:
                self.start()
            with contextlib.suppress(BrokenPipeError):
                print(method, file=self._process.stdin, flush=True)
            return self._read()
        except RunnerDiedError as error:
            return [{"case": "crash", "problem": str(error), "skipped": False, "findings": []}]

    def _read(self):
        line = self._process.stdout.readline()
        if line.endswith("\n"):
            return json.loads(line)
        status = self._process.wait()
        self._log.seek(0)
        tail = self._log.read()[-3000:].decode(errors="replace")
        self.close()
        raise RunnerDiedError(f"{tail}\nThe runner died with status {status}")


def run_methods(command, environment, is_wanted, jobs):
    """Returns the names of all methods, and a dict of the records of those that are wanted."""
    runners = [Runner(command, environment) for _ in range(jobs)]
    names = runners[0].start()
    results = {name: None for name in names if is_wanted(name)}
    queue = collections.deque(results)

    def drain(runner):
        with contextlib.closing(runner):
            while True:
                try:
                    name = queue.popleft()
                except IndexError:
                    return
                results[name] = runner.run(name)

    with concurrent.futures.ThreadPoolExecutor(jobs) as threads:
        try:
            list(threads.map(drain, runners))
        finally:
            queue.clear()
    return names, results
