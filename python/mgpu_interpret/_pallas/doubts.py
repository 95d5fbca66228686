"""What a block leaves unchecked because it runs each launch by itself."""

import dataclasses
import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from mgpu_interpret import _native
from mgpu_interpret._both_levels import Arguments, Executor, cap, copy_arguments, for_second_run
from mgpu_interpret._jax_internals import Frame
from mgpu_interpret._lowered.kernel import LoweredKernel
from mgpu_interpret._pallas import ffi, state
from mgpu_interpret._program import Execution, compile_program
from mgpu_interpret._session import Session
from mgpu_interpret._translate import modules
from mgpu_interpret._translate.launch import Kernel
from mgpu_interpret._translate.tpu.launch import TpuKernel

_OVERLAPS = (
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
_OVERTAKES = (
    "this kernel is launched again, and a fast device's signal to the barrier semaphore may then "
    "count in the launch before, in the place of a slow device's; signal every device, or follow "
    "the barrier with a second one on a semaphore of the kernel's own"
)

# The first kernel of a session to use each barrier semaphore.
_owners: weakref.WeakKeyDictionary[Session, dict[int, str]] = weakref.WeakKeyDictionary()
# The barrier semaphores that a session's launches have used.
_used: weakref.WeakKeyDictionary[Session, set[int]] = weakref.WeakKeyDictionary()


def attach(executor: Executor, frame: Frame | None, find: Callable[[], Sequence[str]]) -> Executor:
    """Makes a launch `passed` at best, whenever `find` gives a reason."""

    def execute(*args: Any) -> Execution:
        done, reasons = executor(*args), find()
        return cap(done, [ffi.locate(reason, frame) for reason in reasons]) if reasons else done

    return execute


def about(target: state.Target, kernel: Kernel, inputs: int) -> Callable[[], Sequence[str]]:
    is_joint = kernel.geometry.devices.are_joint
    reasons = [_OVERLAPS] if kernel.uses("griddepcontrol_wait") else []
    reasons += [_TAKES_SEMAPHORE] if is_joint and kernel.takes_semaphores(inputs) else []
    if not (is_joint and kernel.uses("get_barrier_semaphore")):
        return lambda: reasons
    number = getattr(kernel.compiler_params, "collective_id", 0)
    return _watch_id(target, number, str(kernel.jaxpr), reasons)


def about_lowered(
    target: state.Target, kernel: LoweredKernel, is_joint: bool
) -> Callable[[], Sequence[str]]:
    reasons = [_OVERLAPS] if kernel.overlaps_others else []
    reasons += [_TAKES_SEMAPHORE] if is_joint and kernel.takes_semaphores else []
    if kernel.collective_id is None:
        return lambda: reasons
    return _watch_id(target, kernel.collective_id, kernel.host_text, reasons)


def _watch_id(
    target: state.Target, number: int, own: str, reasons: Sequence[str]
) -> Callable[[], Sequence[str]]:
    """`own` tells the kernel from others."""

    def find() -> Sequence[str]:
        owners = _owners.setdefault(state.find_block(target).session, {})
        return reasons if owners.setdefault(number, own) == own else [*reasons, _SHARES_ID]

    return find


def probe_barrier(
    executor: Executor,
    target: state.Target,
    kernel: Kernel,
    frame: Frame | None,
    inputs: Sequence[Any],
    outputs: Sequence[Any],
) -> Executor:
    """Makes a repeated launch `passed` at best, if its signals could count in the one before."""
    is_joint = kernel.geometry.devices.are_joint
    if not (isinstance(kernel, TpuKernel) and is_joint and kernel.uses("get_barrier_semaphore")):
        return executor
    probe, number = dataclasses.replace(kernel, is_probe=True), kernel.compiler_params.collective_id

    @functools.cache
    def translate() -> bytes:
        return modules.for_launch(probe, frame, inputs, outputs).text.encode()

    def execute(program: _native.Program, arrays: Arguments, settings: Sequence[str]) -> Execution:
        used = _used.setdefault(state.find_block(target).session, set())
        if number not in used:
            used.add(number)
            return executor(program, arrays, settings)
        before, done = copy_arguments(arrays), executor(program, arrays, settings)
        if done.report.verdict != "verified":
            return done
        strict = [*for_second_run(settings), "severity=data-race=error"]
        is_safe = (
            executor(compile_program(translate()), before, strict).report.verdict == "verified"
        )
        return done if is_safe else cap(done, [ffi.locate(_OVERTAKES, frame)])

    return execute
