"""Makes a computation with launches raise their errors, and Ctrl-C, where it is called."""

import contextlib
import re
import threading
import time
from typing import Any

import jax

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret import _native
from mgpu_interpret._pallas import patches, state

# JAX's fast dispatch saves 0.2 ms, and bypasses this module. Only a call this brief may have it.
_BRIEF_SECONDS = 0.02


def is_interruption(error: Exception) -> bool:
    """XLA keeps only the text of what a launch raises."""
    return re.search(r"^KeyboardInterrupt:?\s*$", str(error), re.MULTILINE) is not None


def _await_each_call(undo: contextlib.ExitStack) -> None:
    """Makes a failing launch raise where it was called, and leaves none pending at the exit.

    JAX would return early from a call whose inputs are not ready yet.
    """
    owner, name = internals.TOKEN_HANDLER
    original = getattr(owner, name)

    def handle(executable: Any, buffers: Any, tokens: Any) -> None:
        if (target := state.current()) is None:
            original(executable, buffers, tokens)
            return
        block = state.find_block(target)
        block.tokens = tokens
        try:
            tokens.block_until_ready()
        finally:
            held = block.take_held_error()
        original(executable, buffers, tokens)
        if isinstance(held, KeyboardInterrupt):
            raise held
        if held:
            raise jax.errors.JaxRuntimeError(str(held))

    patches.set_attribute(undo, owner, name, handle)


def _abandon_call(block: state.Block) -> None:
    """Stops the launches that XLA's threads run for the block, and those that would follow."""
    block.held_error = KeyboardInterrupt()
    is_over = threading.Event()

    def keep_stopping() -> None:
        # A launch may be about to start.
        while not is_over.wait(0.01):
            _native.interrupt_runs()

    (stopper := threading.Thread(target=keep_stopping, daemon=True)).start()
    try:
        with contextlib.suppress(jax.errors.JaxRuntimeError):
            if block.tokens is not None:
                block.tokens.block_until_ready()
    finally:
        is_over.set()
        stopper.join()
        block.held_error = None


def _pass_on_interrupts(undo: contextlib.ExitStack) -> None:
    owner, name = internals.EXECUTION
    original = getattr(owner, name)

    def call(executable: Any, *args: Any) -> Any:
        if (target := state.current()) is None or not executable.has_host_callbacks:
            return original(executable, *args)
        block, start = state.find_block(target), time.perf_counter()
        try:
            try:
                return original(executable, *args)
            except (jax.errors.JaxRuntimeError, ValueError) as error:
                if is_interruption(error):
                    raise KeyboardInterrupt from None
                raise
        except KeyboardInterrupt:
            block.session._record_interruption()
            _abandon_call(block)
            raise
        finally:
            block.latest_seconds = time.perf_counter() - start

    patches.set_attribute(undo, owner, name, call)


def _limit_fast_dispatch(undo: contextlib.ExitStack) -> None:
    """A mesh never has it, since nothing would raise the error that its devices hold."""
    owner, name = internals.FAST_DISPATCH
    original = getattr(owner, name)

    def decide(executable: Any, *args: Any, **kwargs: Any) -> Any:
        target, devices = state.current(), internals.count_calling_devices(executable)
        if target and devices > 0:
            is_brief = state.find_block(target).latest_seconds < _BRIEF_SECONDS
            if devices > 1 or not is_brief:
                return None
        return original(executable, *args, **kwargs)

    patches.set_attribute(undo, owner, name, decide)


def install(undo: contextlib.ExitStack) -> None:
    _await_each_call(undo)
    _pass_on_interrupts(undo)
    _limit_fast_dispatch(undo)
