"""Changes to JAX that hold while any block is open, in any thread."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

_ABSENT = object()


def set_attribute(undo: contextlib.ExitStack, owner: Any, name: str, value: Any) -> None:
    old = vars(owner).get(name, _ABSENT)
    setattr(owner, name, value)
    undo.callback(lambda: delattr(owner, name) if old is _ABSENT else setattr(owner, name, old))


def set_item(undo: contextlib.ExitStack, table: dict[Any, Any], key: Any, value: Any) -> None:
    old = table.get(key, _ABSENT)
    table[key] = value
    undo.callback(lambda: table.pop(key) if old is _ABSENT else table.update({key: old}))


def _rebind(name: str, old: Any, new: Any) -> None:
    for module in list(sys.modules.values()):
        if getattr(module, "__dict__", {}).get(name, _ABSENT) is old:
            vars(module)[name] = new


def set_everywhere(undo: contextlib.ExitStack, name: str, old: Any, new: Any) -> None:
    """Replaces what modules import by name, before the block or inside it."""
    _rebind(name, old, new)
    undo.callback(_rebind, name, new, old)


class Shared:
    """Applies patches for its first user, and undoes them after its last."""

    def __init__(self, *installers: Callable[[contextlib.ExitStack], None]) -> None:
        self._installers = installers
        self._lock = threading.Lock()
        self._users = 0
        self._undo = contextlib.ExitStack()

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        with self._lock:
            if self._users == 0:
                with contextlib.ExitStack() as undo:
                    for install in self._installers:
                        install(undo)
                    self._undo = undo.pop_all()
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._undo.close()
