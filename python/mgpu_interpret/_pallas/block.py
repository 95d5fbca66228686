"""Enters and leaves an `interpret` block."""

import contextlib
from collections.abc import Iterator

import jax

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._options import Options
from mgpu_interpret._pallas import device, lowering, patches, state
from mgpu_interpret._report import KernelError
from mgpu_interpret._session import Session

_patches = patches.Shared(lowering.install, device.install)


def _await_each_call(undo: contextlib.ExitStack) -> None:
    """Makes a failing launch raise where it was called, and leaves none pending at the exit.

    JAX would return early from a call whose inputs are not ready yet.
    """
    patches.set_attribute(
        undo,
        internals.runtime_tokens,
        "set_output_runtime_token",
        lambda _, token: token.block_until_ready(),
    )


@contextlib.contextmanager
def opened(options: Options) -> Iterator[state.Block]:
    block = state.Block(Session())
    with contextlib.ExitStack() as stack:
        stack.enter_context(jax.default_device("cpu"))
        stack.enter_context(_patches.applied())
        stack.enter_context(state.open_block(options, block))
        _await_each_call(stack)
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


@contextlib.contextmanager
def enter(options: Options) -> Iterator[Session]:
    with opened(options) as block, new_session(block) as session:
        yield session
