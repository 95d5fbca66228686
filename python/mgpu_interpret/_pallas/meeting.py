"""Brings the devices of a mesh together, since XLA calls a kernel on a thread for each."""

import dataclasses
import threading
import time
from collections.abc import Callable, Sequence

# How long devices wait for one that may never call the kernel.
PATIENCE_SECONDS = 300.0
_POLL_SECONDS = 0.05


class AbsentError(Exception):
    def __init__(self, devices: Sequence[int]) -> None:
        super().__init__(devices)
        self.devices = devices


@dataclasses.dataclass(eq=False)
class _Round[Share]:
    shares: dict[int, Share] = dataclasses.field(default_factory=dict)
    # The devices that came, and have stopped waiting.
    left: set[int] = dataclasses.field(default_factory=set)
    is_over: threading.Event = dataclasses.field(default_factory=threading.Event)


class Meeting[Share]:
    """XLA's own collectives would end the process if a kernel took more than 40 seconds."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._lock = threading.Lock()
        self._gathering: list[_Round[Share]] = []

    def attend(
        self,
        device: int,
        share: Share,
        work: Callable[[list[Share]], None],
        is_called_off: Callable[[], bool],
    ) -> None:
        """The last device to come does `work` on the shares of all, while the others wait."""
        with self._lock:
            own = next((r for r in self._gathering if device not in r.shares), None)
            if own is None:
                self._gathering.append(own := _Round())
            own.shares[device] = share
            if is_last := len(own.shares) == self._count:
                self._gathering.remove(own)
        if not is_last:
            self._wait(own, device, is_called_off)
            return
        try:
            work([own.shares[i] for i in range(self._count)])
        finally:
            own.is_over.set()

    def _wait(self, own: _Round[Share], device: int, is_called_off: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not own.is_over.wait(_POLL_SECONDS):
            with self._lock:
                if own not in self._gathering:
                    continue
                is_late = time.monotonic() > deadline
                if not is_late and not is_called_off():
                    continue
                absent = sorted(set(range(self._count)) - own.shares.keys() - own.left)
                own.left.add(device)
                del own.shares[device]
                if not own.shares:
                    self._gathering.remove(own)
            if is_late:
                raise AbsentError(absent)
            return
