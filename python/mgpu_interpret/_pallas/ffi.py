"""Calls a kernel from XLA, on XLA's own buffers."""

import collections
import contextlib
import dataclasses
import functools
import logging
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental.buffer_callback import buffer_callback
from jax.extend.mlir import ir

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._both_levels import Executor, cap
from mgpu_interpret._colour import escape, for_stdout
from mgpu_interpret._elements import Array, DType, bits_of, is_float
from mgpu_interpret._jax_internals import Aval, Frame
from mgpu_interpret._pallas import meeting, state
from mgpu_interpret._pallas.meeting import AbsentError, Meeting
from mgpu_interpret._pallas.patches import set_item
from mgpu_interpret._program import Use, compile_program, execute
from mgpu_interpret._report import Finding, Location, Report
from mgpu_interpret._translate.devices import Devices
from mgpu_interpret._translate.ir import quote
from mgpu_interpret._translate.kernel_translator import LOG_PREFIX
from mgpu_interpret._translate.memory import UINT2, as_stored

_logger = logging.getLogger("mgpu_interpret")

_CUSTOM_CALL = "mosaic_gpu_v2"
NEEDS_FULL_RUN = "leave out sync_only, or run the result of `lower`, which holds both kernels"
_MAY_BE_SKIPPED = (
    "the values of input {} steer this kernel, and may come from what an earlier launch has "
    f"skipped; {NEEDS_FULL_RUN}"
)


def _unpack(array: Any) -> Any:
    """XLA packs elements smaller than a byte, and the runtime takes them a byte each."""
    if (bits := bits_of(array.dtype)) >= 8:
        return array
    wide = lax.bitcast_convert_type(array, jnp.dtype(f"uint{bits}")).astype(jnp.uint8)
    return wide[..., ::2] | wide[..., 1::2] << 2 if array.dtype == UINT2 else wide


def _pack(array: Any, aval: Aval) -> Any:
    if (bits := bits_of(aval.dtype)) >= 8:
        return array
    if aval.dtype == UINT2:
        array = jnp.stack([array, array >> 2], axis=-1).reshape(aval.shape)
    return lax.bitcast_convert_type(array.astype(f"uint{bits}"), aval.dtype)


def _show(printed: str) -> None:
    for line in printed.splitlines(keepends=True):
        if line.startswith(LOG_PREFIX):
            _logger.info("%s", escape(line.removeprefix(LOG_PREFIX).rstrip()))
        else:
            sys.stdout.write(for_stdout(line))
    sys.stdout.flush()


type _Arrays = list[tuple[Array, Use]]


def locate(message: str, frame: Frame | None) -> Location:
    if frame is None:
        return Location(None, None, None, message)
    return Location(frame.file, frame.line, frame.column, message)


def _report_absence(error: AbsentError, frame: Frame | None) -> Report:
    message = (
        f"the devices {list(error.devices)} did not launch this kernel within "
        f"{meeting.PATIENCE_SECONDS:g} seconds of the others"
    )
    fix = "a kernel that reaches other devices must run on every device of the mesh"
    finding = Finding("deadlock", "error", "GL7", message, fix, 1, (locate(message, frame),))
    return Report.stopped_at(finding)


def _is_race(finding: Finding) -> bool:
    """A warning of TC11 only points at an assumption."""
    is_assumed = (finding.rule, finding.severity) == ("TC11", "warning")
    return finding.kind in ("data-race", "missing-fence") and not is_assumed


def _is_poisoned(array: Array) -> bool:
    """Narrower elements could well all have their largest value."""
    if array.size == 0 or array.dtype == np.bool_ or bits_of(array.dtype) < 8:
        return False
    is_poison = np.isnan(array) if is_float(array.dtype) else array == np.iinfo(array.dtype).max
    return bool(is_poison.all())


def _report_poison(index: int, frame: Frame | None) -> Report:
    message = (
        f"an address, a predicate or a loop bound depends on input {index} of this kernel, "
        "whose values an earlier launch has skipped"
    )
    place = locate(message, frame)
    finding = Finding("unsupported", "warning", "RUN3", message, NEEDS_FULL_RUN, 1, (place,))
    return Report.stopped_at(finding)


@dataclasses.dataclass(eq=False)
class Launch:
    source: bytes
    target: state.Target
    settings: tuple[str, ...]
    inputs: Sequence[Any]
    outputs: Sequence[Any]
    # The output that each input becomes, if the kernel may write to it.
    aliases: Mapping[int, int]
    devices: Devices
    frame: Frame | None
    executor: Executor = execute

    def __post_init__(self) -> None:
        self._meeting: Meeting[_Arrays] = Meeting(self.devices.count)
        # Whether the latest launch on each device had a race.
        self._races: collections.deque[bool] = collections.deque(
            maxlen=1 if self.devices.are_joint else self.devices.count
        )

    def __call__(self, *args: Any) -> list[Any]:
        """Adds the launch to the computation that is being traced."""
        results = [jax.eval_shape(_unpack, aval) for aval in self.outputs]
        call = buffer_callback(
            self._run, results, has_side_effect=True, input_output_aliases=dict(self.aliases)
        )
        device = [lax.axis_index(self.devices.names)] if self.devices.names else []
        return list(map(_pack, call(*map(_unpack, args), *device), self.outputs))

    def _run(self, _: Any, outputs: Sequence[Any], *inputs: Any) -> None:
        def borrow(buffer: Any, aval: Aval) -> Any:
            dtype: DType = as_stored(aval.shape, aval.dtype)[1]
            return np.asarray(buffer).view(dtype)

        arrays = [
            (borrow(outputs[self.aliases[i]], aval), Use.IN_OUT)
            if i in self.aliases
            else (borrow(inputs[i], aval), Use.IN)
            for i, aval in enumerate(self.inputs)
        ]
        arrays += [
            (borrow(outputs[i], aval), Use.OUT)
            for i, aval in enumerate(self.outputs)
            if i not in self.aliases.values()
        ]
        device = np.asarray(inputs[-1]) if self.devices.names else np.zeros((), np.int32)
        if self.devices.index_argument:
            arrays.append((device, Use.IN))
        if self.devices.count == 1 and not self.devices.are_joint:
            self._execute(arrays)
        else:
            self._run_on_mesh(int(device), arrays)

    def _execute(self, arrays: _Arrays) -> None:
        block, program = state.find_block(self.target), compile_program(self.source)
        if isinstance(block.held_error, KeyboardInterrupt):
            raise KeyboardInterrupt
        # Each launch is analysed alone, and cannot know what a later one needs.
        is_later = block.session.launches >= (1 if self.devices.are_joint else self.devices.count)
        needed = []
        if self.target.options.is_sync_only and is_later:
            needed = list(filter(program.needs_values, range(len(self.inputs))))
        for index in needed:
            if _is_poisoned(arrays[index][0]):
                state.deliver(self.target, _report_poison(index, self.frame))
        done = self.executor(program, arrays, [*self.settings, "caller=python-block"])
        if needed:
            done = cap(done, [locate(_MAY_BE_SKIPPED.format(needed[0]), self.frame)])
        if self._has_failed():
            return
        if done.log:
            sys.stderr.write(done.log)
        _show(done.printed)
        self._publish_races(done.report)
        state.deliver(self.target, done.report, self._has_op_at)

    def _publish_races(self, report: Report) -> None:
        """Answers JAX's `get_races()`."""
        options = self.target.options
        self._races.append(any(map(_is_race, report.findings)))
        internals.set_races_found(options.is_tpu, any(self._races) if options.checks else None)

    def _has_op_at(self, at: Location) -> bool:
        place = f"{quote(at.file or '')}:{at.line}:{at.column}".encode()
        return re.search(re.escape(place) + rb"\b", self.source) is not None

    def _has_failed(self) -> bool:
        return state.find_block(self.target).held_error is not None

    def _run_on_mesh(self, device: int, arrays: _Arrays) -> None:
        for array, use in arrays:
            if use == Use.OUT:
                # The computation goes on after a failure, and should do so alike on all devices.
                array[...] = np.zeros((), array.dtype)
        if self._has_failed():
            return
        try:
            try:
                if self.devices.are_joint:
                    self._meeting.attend(device, arrays, self._execute_jointly, self._has_failed)
                else:
                    self._execute(arrays)
            except AbsentError as error:
                if not self._has_failed():
                    state.deliver(self.target, _report_absence(error, self.frame))
        except (Exception, KeyboardInterrupt) as error:
            state.hold(self.target, error)

    def _execute_jointly(self, shares: list[_Arrays]) -> None:
        columns = list(zip(*shares, strict=True))
        joint = [(np.stack([array for array, _ in column]), column[0][1]) for column in columns]
        try:
            self._execute(joint)
        except (Exception, KeyboardInterrupt) as error:
            # The other devices must find it before they go on.
            state.hold(self.target, error)
            return
        for column, (whole, use) in zip(columns, joint, strict=True):
            for part, (array, _) in zip(whole, column if use != Use.IN else (), strict=False):
                array[...] = part


@dataclasses.dataclass(eq=False)
class Remark:
    """Warns about a kernel each time that the computation reaches it. It is no launch."""

    source: bytes
    target: state.Target
    # Whether none of the kernel is checked.
    is_unchecked: bool

    def __call__(self) -> list[Any]:
        """Adds the remark to the computation that is being traced."""
        buffer_callback(lambda *_: self.deliver(), [], has_side_effect=True)()
        return []

    def deliver(self) -> None:
        report = execute(compile_program(self.source), [], self.target.options.settings).report
        state.deliver_remark(self.target, report, self.is_unchecked)


def _name_custom_call(original: Callable[..., Any], ctx: Any, *args: Any, **params: Any) -> Any:
    """Tests look for the name in the HLO, to prove that a kernel ran and no fallback."""
    results = original(ctx, *args, **params)
    launch = getattr(params["callback"], "__self__", None)
    if isinstance(launch, Launch) and results and not launch.target.options.is_tpu:
        internals.alias_callback_target(_CUSTOM_CALL)
        results[0].owner.attributes["call_target_name"] = ir.StringAttr.get(_CUSTOM_CALL)
    return results


def install(undo: contextlib.ExitStack) -> None:
    entry = internals.default_lowering(internals.CALLBACK_PRIMITIVE)
    named = dataclasses.replace(entry, rule=functools.partial(_name_custom_call, entry.rule))
    set_item(undo, internals.cpu_lowerings(), internals.CALLBACK_PRIMITIVE, named)
