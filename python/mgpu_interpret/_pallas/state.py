"""Which `interpret` block the running thread is in."""

import contextlib
import dataclasses
import itertools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import jax

from mgpu_interpret._options import Options
from mgpu_interpret._report import KernelError, Report
from mgpu_interpret._session import Covers, Session


@dataclasses.dataclass(frozen=True)
class Target:
    """Part of the key of JAX's caches, so nothing traced in a block is used outside one.

    Blocks that are open at once differ in their channel. A later block takes a channel over, and
    with it what JAX has compiled.
    """

    options: Options
    channel: int


@dataclasses.dataclass
class Block:
    session: Session
    # The launches that have raised, less those whose error has left the block.
    rejected: list[Report] = dataclasses.field(default_factory=list)
    # A failure on a mesh. It is raised when all devices have returned: one that stopped alone
    # would leave the others waiting in a collective, and XLA then ends the process.
    held_error: BaseException | None = None
    # The tokens and the duration of the latest computation with callbacks.
    tokens: Any = None
    latest_seconds: float = 0.0

    def take_held_error(self) -> BaseException | None:
        held, self.held_error = self.held_error, None
        return held


_context: Any = jax.make_user_context(None)
_lock = threading.Lock()
_open: dict[int, Block] = {}
# The block that each open one is nested in.
_outer: dict[Target, Target | None] = {}
_periods = itertools.count()
# Each is told of the launches of every block, before any raises.
listeners: list[Callable[[Target, Block, Report], None]] = []


def current() -> Target | None:
    target = _context.value
    return target if isinstance(target, Target) else None


def install(undo: contextlib.ExitStack) -> None:
    """Makes threads without a block compile anew, so that their kernels are seen.

    The key is never used again, since such a thread may still be compiling when the patches go.
    """
    _context.set_global(next(_periods))
    undo.callback(_context.set_global, None)


def list_innermost() -> list[Target]:
    """Returns the innermost block of each thread that is in one."""
    with _lock:
        return [target for target in _outer if target not in _outer.values()]


@contextlib.contextmanager
def open_block(options: Options, block: Block) -> Iterator[None]:
    with _lock:
        channel = next(number for number in itertools.count() if number not in _open)
        target = Target(options, channel)
        _open[channel], _outer[target] = block, current()
    try:
        with _context(target):
            yield
    finally:
        with _lock:
            del _open[channel], _outer[target]


def find_block(target: Target) -> Block:
    # What was compiled ahead of time may be called after its block.
    return _open.get(target.channel) or Block(Session())


def hold(target: Target, error: BaseException) -> None:
    """Keeps the first failure on a mesh for the thread that called, or raises if there is none."""
    with _lock:
        if (block := _open.get(target.channel)) is None:
            raise error
        block.held_error = block.held_error or error


def _enforce(target: Target, block: Block, report: Report) -> None:
    if target.options.rejects(report):
        block.rejected.append(report)
        raise KernelError.of(report)


def _list_shown(target: Target, report: Report) -> tuple[str, ...]:
    return ("warning",) if target.options.rejects(report) else ("warning", "error")


def deliver(target: Target, report: Report, covers: Covers | None = None) -> None:
    """Takes the report of a launch, on any thread. Raises if the launch is to fail."""
    block = find_block(target)
    block.session._record(report, show=_list_shown(target, report))
    if covers and target.options.advises:
        block.session._record_advice(report.advice, covers)
    for listener in listeners:
        listener(target, block, report)
    _enforce(target, block, report)


def deliver_remark(target: Target, report: Report, is_unchecked: bool) -> None:
    """The same for a report about a kernel, which is not that of a launch."""
    block = find_block(target)
    report = dataclasses.replace(report, schedules=0, timeline="")
    block.session._record(report, show=_list_shown(target, report), launches=0)
    if is_unchecked:
        block.session._record_unchecked(finding.locations[0] for finding in report.findings)
    _enforce(target, block, report)
