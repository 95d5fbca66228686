"""Enters and leaves an `interpret` block."""

import contextlib
import sys
from collections.abc import Iterable, Iterator

import jax

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._options import Options
from mgpu_interpret._pallas import device, ffi, lowering, mosaic, patches, raising, state
from mgpu_interpret._report import KernelError, Report
from mgpu_interpret._session import Session

_patches = patches.Shared(
    lowering.install, mosaic.install, device.install, raising.install, ffi.install, state.install
)
_test_patches = patches.Shared(device.install_for_jax_tests)


@contextlib.contextmanager
def opened(options: Options) -> Iterator[state.Block]:
    block = state.Block(Session())
    with contextlib.ExitStack() as stack:
        stack.enter_context(_patches.applied())
        if internals.TEST_UTILITIES in sys.modules:
            stack.enter_context(_test_patches.applied())
        stack.enter_context(state.open_block(options, block))
        stack.enter_context(jax.default_device("cpu" if options.is_tpu else "gpu"))
        yield block


@contextlib.contextmanager
def new_session(block: state.Block) -> Iterator[Session]:
    """Collects the block's launches from here on, and turns their errors into `KernelError`."""
    block.session, block.rejected = Session(), []
    try:
        yield block.session
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        # The error has crossed XLA, and only its text is left.
        if raising.is_interruption(error):
            raise KeyboardInterrupt from None
        for report in reversed(block.rejected):
            if str(report) in str(error):
                block.rejected = [each for each in block.rejected if str(each) != str(report)]
                raise KernelError.of(report).with_traceback(error.__traceback__) from None
        raise
    # Another thread has called what this block compiled.
    if held := block.take_held_error():
        block.rejected = [each for each in block.rejected if str(each) != str(held)]
        raise held


def describe_caught(reports: Iterable[Report]) -> str:
    texts = dict.fromkeys(map(str, reports))
    return "\n".join(["mgpu: the program caught this error, and went on:", *texts])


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
    if block.rejected:
        print(describe_caught(block.rejected), file=sys.stderr)
    elif not session.launches:
        print("mgpu: no kernel was checked in this block", file=sys.stderr)
