"""A child process whose standard error is a terminal, or a pipe."""

import contextlib
import os
import pty
import re
import select
import signal
import subprocess
import time
from pathlib import Path

# Only a hang takes this long.
PATIENCE_SECONDS = 120
CLEAR_LINE = "\r\x1b[K"
PROGRESS = r"\rmgpu: \d+ s, \d+ of \d+ blocks \[[#.]{20}\]\x1b\[K"

# It would take hours.
ENDLESS = """func.func @main(%x: memref<4xf32>, %steps: index) -> memref<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %blocks = arith.addi %steps, %c1 : index
  mgpu.launch grid(%blocks) {
    scf.for %step = %c0 to %steps step %c1 {
      %tile = mgpu.load %x : memref<4xf32> -> tensor<4xf32>
    }
  }
  return %x : memref<4xf32>
}
"""
MANY_STEPS = 1_000_000


class Child:
    def __init__(self, process, stderr):
        self.process, self._stderr = process, stderr
        self.shown = ""
        self._seen = 0

    def _read(self):
        assert select.select([self._stderr], [], [], PATIENCE_SECONDS)[0], self.shown
        chunk = b""
        # A terminal fails once its other end is closed.
        with contextlib.suppress(OSError):
            chunk = os.read(self._stderr, 1 << 16)
        self.shown += chunk.decode(errors="replace")
        return bool(chunk)

    def expect(self, pattern):
        while not (found := re.compile(pattern).search(self.shown, self._seen)):
            assert self._read(), f"{pattern!r} is not in {self.shown!r}"
        self._seen = found.end()
        return found

    def let_work(self, seconds):
        """Waits until the child has used so much more processor time."""

        def measure():
            fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
            return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

        goal, deadline = measure() + seconds, time.monotonic() + PATIENCE_SECONDS
        while measure() < goal:
            assert self.process.poll() is None and time.monotonic() < deadline, self.shown
            time.sleep(0.02)

    def let_time_pass(self, seconds):
        """Ages the run without spending a processor on it."""
        self.process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        self.process.send_signal(signal.SIGCONT)

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)

    def finish(self):
        while self._read():
            pass
        return self.process.wait(PATIENCE_SECONDS)


@contextlib.contextmanager
def start(*command, cwd, on_terminal=True, sigint=signal.SIG_DFL, **variables):
    ours, theirs = pty.openpty() if on_terminal else os.pipe()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    # The tests may themselves be a background job, which ignores SIGINT.
    action = "--ignore-signal=INT" if sigint == signal.SIG_IGN else "--default-signal=INT"
    with subprocess.Popen(
        ["env", action, *command], cwd=cwd, env=environment, stdin=subprocess.DEVNULL, stderr=theirs
    ) as process:
        os.close(theirs)
        try:
            yield Child(process, ours)
        finally:
            process.kill()
            os.close(ours)
