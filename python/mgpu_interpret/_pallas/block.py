"""Enters and leaves an `interpret` block."""

import contextlib
import re
import threading
from collections.abc import Iterator
from typing import Any

import jax

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret import _native
from mgpu_interpret._options import Options
from mgpu_interpret._pallas import device, lowering, patches, state
from mgpu_interpret._report import KernelError
from mgpu_interpret._session import Session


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
    """Ctrl-C reaches the calling thread, or a launch, whose exception XLA turns into text."""
    owner, name = internals.EXECUTION
    original = getattr(owner, name)

    def call(executable: Any, *args: Any) -> Any:
        if (target := state.current()) is None:
            return original(executable, *args)
        try:
            try:
                return original(executable, *args)
            except (jax.errors.JaxRuntimeError, ValueError) as error:
                if re.search(r"\bKeyboardInterrupt:?\s*$", str(error), re.MULTILINE):
                    raise KeyboardInterrupt from None
                raise
        except KeyboardInterrupt:
            block = state.find_block(target)
            block.session._record_interruption()
            _abandon_call(block)
            raise

    patches.set_attribute(undo, owner, name, call)


_patches = patches.Shared(lowering.install, device.install, _await_each_call, _pass_on_interrupts)


@contextlib.contextmanager
def opened(options: Options) -> Iterator[state.Block]:
    block = state.Block(Session())
    with contextlib.ExitStack() as stack:
        stack.enter_context(jax.default_device("cpu"))
        stack.enter_context(_patches.applied())
        stack.enter_context(state.open_block(options, block))
        yield block


@contextlib.contextmanager
def new_session(block: state.Block) -> Iterator[Session]:
    """Collects the block's launches from here on, and turns their errors into `KernelError`."""
    block.session, block.rejected = Session(), []
    try:
        yield block.session
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        # The error has crossed XLA, and only its text is left.
        for report in reversed(block.rejected):
            if str(report) in str(error):
                raise KernelError.of(report).with_traceback(error.__traceback__) from None
        raise
    # Another thread has called what this block compiled.
    if held := block.take_held_error():
        raise held


@contextlib.contextmanager
def enter(options: Options) -> Iterator[Session]:
    with opened(options) as block, new_session(block) as session:
        try:
            yield session
        except KeyboardInterrupt:
            session._record_interruption()
            raise
        finally:
            session._print_advice()
            if options.files.formats:
                options.files.write(session._summarise())
