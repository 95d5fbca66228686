"""Runs a dumped kernel on the caller's arrays."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

import jax

from mgpu_interpret import _quotes
from mgpu_interpret._both_levels import cap, copy_arguments, for_second_run
from mgpu_interpret._dump import excerpts, stages
from mgpu_interpret._dump.buffers import Buffers
from mgpu_interpret._dump.excerpts import Excerpt
from mgpu_interpret._dump.places import DumpNotes
from mgpu_interpret._dump.signature import Signature
from mgpu_interpret._elements import Array
from mgpu_interpret._jax_internals import Frame
from mgpu_interpret._lowered.kernel import LoweredKernel
from mgpu_interpret._lowered.notes import Notes
from mgpu_interpret._options import Options
from mgpu_interpret._pallas import device
from mgpu_interpret._pallas.lowered_run import Lanes
from mgpu_interpret._program import Execution, Placeholder, Use, compile_program, execute
from mgpu_interpret._report import Finding, Location
from mgpu_interpret._translate import modules, severities
from mgpu_interpret._translate.devices import Devices
from mgpu_interpret._translate.ir import UnsupportedError
from mgpu_interpret._translate.launch import MOSAIC_LAUNCH

_NEEDS_AUTO_BARRIERS = (
    "this kernel is not verified without JAX's automatic barriers, and a dump from before lowering "
    "does not say if it has them; pass unsafe_no_auto_barriers as the kernel sets it"
)
_OVERLAPS = "this kernel may overlap with another, which the run does not have"
_MAY_BE_STAGGERED = (
    "a module does not say if its devices start with a barrier; give the text of the lowered "
    "function, which does"
)


def _choose(found: Sequence[Excerpt], name: str, entry: str | int | None) -> Excerpt:
    if entry is None and len(found) == 1:
        return found[0]
    names = [stages.name_of(stages.parse(each, name)) for each in found]
    chosen = [each for i, each in enumerate(found) if entry in (i, names[i])]
    if len(chosen) == 1:
        return chosen[0]
    listed = ", ".join(f"{i} is {names[i]!r} at line {each.line}" for i, each in enumerate(found))
    problem = "holds several kernels"
    if entry is not None:
        problem = f"has {len(chosen) or 'no'} kernels for entry={entry!r}"
    raise ValueError(f"{name} {problem}; give `entry` the name or the number of one: {listed}")


def _mention_helpers(finding: Finding) -> Finding:
    """A block demotes some rules for the ops of JAX's helpers, which no dump tells from others."""
    for setting in severities.for_jax_helpers():
        rule, file, level = re.split("[@=]", setting)
        is_demoted = (finding.rule, finding.severity) == (rule, "error")
        if is_demoted and not MOSAIC_LAUNCH.file.endswith(file):
            hint = f"if the op is from {file}, severity={ {rule: level} } does as a block would"
            return dataclasses.replace(finding, fix="; ".join(filter(None, [finding.fix, hint])))
    return finding


class Launch:
    def __init__(
        self,
        dump: bytes,
        name: str,
        entry: str | int | None,
        arguments: Sequence[Array | Placeholder],
        options: Options,
    ) -> None:
        self._excerpt = _choose(excerpts.find(dump, name), name, entry)
        self._frame = Frame(name, self._excerpt.line, 1)
        self._place = f"{name}:{self._excerpt.line}"
        self._read_line = _quotes.ProgramLines(dump, name).read
        self._arguments, self._options = arguments, options
        self._module = stages.parse(self._excerpt, name)
        call = self._excerpt.call
        self._buffers = Buffers(arguments, call.aliases if call else {})
        signature = Signature.of(self._module, stages.name_of(self._module), call)
        self._signature = signature.fit(len(arguments), self._buffers.repeated)

    def _describe(self, module: Any, leading: int) -> LoweredKernel:
        """The first `leading` dimensions of each array count devices."""
        types = [jax.ShapeDtypeStruct(x.shape[leading:], x.dtype) for x in self._arguments]
        # A kernel from as_gpu_kernel has names, if it was built in a block.
        own = Notes.of(module)
        names = {position: f"argument {position}" for position in range(len(types))}
        notes = DumpNotes(arguments=names | own.arguments, shared=own.shared, file=self._frame.file)
        return LoweredKernel(
            module,
            notes,
            inputs=types,
            outputs=[],
            aliases={},
            read_only=frozenset(),
            interpreter_params=None,
            collective_id=0 if self._signature.has_barrier_semaphore else None,
            is_staggered=bool(self._excerpt.call and self._excerpt.call.is_staggered),
            repeated=self._buffers.repeated,
        )

    def _prepare(self, module: Any) -> tuple[LoweredKernel, Devices]:
        kernel, devices = self._describe(module, 0), Devices()
        if self._options.arch is None and device.find_arch(kernel.compute_capability) is None:
            capability = ".".join(map(str, kernel.compute_capability))
            raise ValueError(
                f"{self._place}: this kernel is built for compute capability {capability}, which "
                "is not modelled; give `arch` to run it on another GPU"
            )
        kernel.claim(devices)
        if not (devices.are_joint or devices.index_argument):
            self._signature.check(self._arguments)
            return kernel, devices
        shape = (self._signature.count_devices(self._arguments),)
        self._signature.check(self._arguments, shape)
        return self._describe(module, 1), Devices(("device",), shape, are_joint=True)

    def _execute(
        self,
        kernel: LoweredKernel,
        devices: Devices,
        arrays: Sequence[tuple[Array, Use]],
        settings: Sequence[str],
    ) -> Execution:
        try:
            lanes = Lanes(kernel, self._frame, devices, self._read_line)
        except UnsupportedError as error:
            text = modules.for_refusal(getattr(error, "frame", None) or self._frame, f"{error},")
            return execute(compile_program(text.encode()), [], settings, self._read_line)
        return lanes.execute(compile_program(lanes.module.text.encode()), arrays, settings)

    def _needs_auto_barriers(self, arrays: Sequence[tuple[Array, Use]]) -> bool:
        module = stages.parse(self._excerpt, self._frame.file)
        stages.lower(module, self._place, auto_barriers=False)
        settings = for_second_run(self._options.settings)
        return self._execute(*self._prepare(module), arrays, settings).report.verdict != "verified"

    def run(self, unsafe_no_auto_barriers: bool | None) -> Execution:
        """Changes none of the caller's arrays. The results are the outputs."""
        is_lowered = stages.is_lowered(self._module)
        if not is_lowered:
            stages.lower(self._module, self._place, auto_barriers=not unsafe_no_auto_barriers)
        kernel, devices = self._prepare(self._module)
        arrays = self._buffers.allocate()
        is_unknown = not is_lowered and unsafe_no_auto_barriers is None
        before = copy_arguments(arrays) if is_unknown else []
        done = self._execute(kernel, devices, arrays, self._options.settings)

        doubts = [_OVERLAPS] if kernel.overlaps_others else []
        doubts += [_MAY_BE_STAGGERED] if devices.are_joint and not self._excerpt.call else []
        is_verified = done.report.verdict == "verified" and not doubts
        if is_unknown and is_verified and self._needs_auto_barriers(before):
            doubts.append(_NEEDS_AUTO_BARRIERS)
        if doubts:
            at = self._frame
            done = cap(done, [Location(at.file, at.line, at.column, doubt) for doubt in doubts])
        findings = tuple(map(_mention_helpers, done.report.findings))
        report = dataclasses.replace(done.report, findings=findings)
        return dataclasses.replace(done, report=report, results=self._buffers.list_outputs())

    def list_changes(self) -> list[tuple[Array, Array]]:
        return [] if self._options.is_sync_only else self._buffers.list_changes()
