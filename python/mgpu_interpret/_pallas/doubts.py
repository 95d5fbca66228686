"""What a block leaves unchecked because it runs each launch by itself."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

from mgpu_interpret._both_levels import Executor, cap
from mgpu_interpret._jax_internals import Frame
from mgpu_interpret._pallas import ffi, state
from mgpu_interpret._program import Execution
from mgpu_interpret._session import Session
from mgpu_interpret._translate.launch import Kernel

OVERLAPS = (
    "this kernel may overlap with another, but a block runs each by itself; "
    "mgpu_interpret.run(mgpu_interpret.lower(...)) checks their overlap"
)
_TAKES_SEMAPHORE = (
    "this kernel takes a semaphore, and only its count is kept from one kernel to the next"
)
_SHARES_ID = (
    "another kernel has this one's collective_id, and signals that pass from one to the other "
    "are not modelled; give each kernel its own"
)

# The first kernel of a session to use each barrier semaphore.
_owners: weakref.WeakKeyDictionary[Session, dict[int, str]] = weakref.WeakKeyDictionary()


def attach(executor: Executor, frame: Frame | None, find: Callable[[], Sequence[str]]) -> Executor:
    """Makes a launch `passed` at best, whenever `find` gives a reason."""

    def execute(*args: Any) -> Execution:
        done, reasons = executor(*args), find()
        return cap(done, [ffi.locate(reason, frame) for reason in reasons]) if reasons else done

    return execute


def about(target: state.Target, kernel: Kernel, inputs: int) -> Callable[[], Sequence[str]]:
    is_joint = kernel.geometry.devices.are_joint
    reasons = [OVERLAPS] if kernel.uses("griddepcontrol_wait") else []
    reasons += [_TAKES_SEMAPHORE] if is_joint and kernel.takes_semaphores(inputs) else []
    if not (is_joint and kernel.uses("get_barrier_semaphore")):
        return lambda: reasons
    number, own = getattr(kernel.compiler_params, "collective_id", 0), str(kernel.jaxpr)

    def find() -> Sequence[str]:
        owners = _owners.setdefault(state.find_block(target).session, {})
        return reasons if owners.setdefault(number, own) == own else [*reasons, _SHARES_ID]

    return find
