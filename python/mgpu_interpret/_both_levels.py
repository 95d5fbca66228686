"""Runs a launch at warpgroup grain and then lane by lane, and makes one report of the two."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from mgpu_interpret import _native
from mgpu_interpret._elements import Array
from mgpu_interpret._level_names import COARSE_ENTRY, WARPGROUP_GRAIN
from mgpu_interpret._options import Options
from mgpu_interpret._program import Execution, Placeholder, Use, compile_program, execute
from mgpu_interpret._report import Location, Merger, Report

type Arguments = Sequence[tuple[Array | Placeholder, Use]]
type Executor = Callable[[_native.Program, Arguments, Sequence[str]], Execution]
type LaneRun = Callable[[list[tuple[Array, Use]], list[str]], Execution]

# Warpgroup grain answers these, in the user's own terms.
_COARSE_ONLY = ("advise=", "log=", "log-block=", "log-buffer=", "stop-at-nan=")


def cap(done: Execution, doubts: Sequence[Location]) -> Execution:
    """Makes a run `passed` at best, if there is any doubt."""
    unverified = tuple(dict.fromkeys([*done.report.unverified, *doubts]))
    report = dataclasses.replace(done.report, unverified=unverified).concluded()
    return dataclasses.replace(done, report=report)


def _merge(coarse: Report, fine: Report) -> Report:
    shows_lanes = fine.verdict == "failed" and coarse.verdict != "failed" and fine.timeline
    shown, merger = fine if shows_lanes else coarse, Merger()
    for report in (coarse, fine):
        merger.add(report, is_finer_level=report is fine)
        if report is shown and report.timeline:
            merger.add_timeline(report.timeline)
    return dataclasses.replace(merger.whole, timeline=shown.timeline and merger.format_timeline())


def _as_warnings(report: Report) -> Report:
    """For a kernel that is written for JAX's interpreter, which has no lanes."""
    errors = [each for each in report.findings if each.severity == "error"]
    doubts = tuple(
        dataclasses.replace(
            each.locations[0],
            message=f"{each.kind} [{each.rule}] is an error once the kernel leaves out `interpret`",
        )
        for each in errors
    )
    findings = tuple(dataclasses.replace(each, severity="warning") for each in report.findings)
    if not errors:
        return report
    return dataclasses.replace(
        report,
        verdict="passed",
        findings=findings,
        ran_to_end=True,
        stopped_by=None,
        replay=None,
        unverified=doubts,
    )


def _preserve(array: Array | Placeholder, use: Use) -> Array:
    """A placeholder's values decide nothing, so zeros will do."""
    if isinstance(array, Placeholder) or use == Use.OUT:
        return np.zeros(array.shape, array.dtype)
    return array if use == Use.IN else array.copy()


def copy_arguments(arrays: Arguments) -> list[tuple[Array, Use]]:
    """Returns what a second run needs to start as the first does."""
    return [(_preserve(array, use), use) for array, use in arrays]


def for_second_run(settings: Sequence[str]) -> list[str]:
    return [each for each in settings if not each.startswith(_COARSE_ONLY)]


def _explain_stop(report: Report) -> Location:
    stops = (each for each in reversed(report.findings) if each.rule in ("RUN3", "RUN4"))
    stop = next(stops, report.findings[-1])
    message = f"the run of this kernel's lanes stopped here: {stop.message}"
    hint = f"; {stop.fix}" if stop.fix else ""
    return dataclasses.replace(stop.locations[0], message=message + hint)


@dataclasses.dataclass(frozen=True)
class BothLevels:
    """An `Executor`. The values are the lanes', since those are what ships."""

    options: Options
    run_lanes: LaneRun
    # Whether the kernel has `interpret=`. It then keeps the values and the errors of that mode.
    is_for_interpreter: bool = False
    run_coarse: Executor = execute

    def __call__(
        self, program: _native.Program, arrays: Arguments, settings: Sequence[str]
    ) -> Execution:
        before = copy_arguments(arrays)
        coarse = self.run_coarse(program, arrays, settings)
        report = coarse.report
        rules = {finding.rule for finding in report.findings}
        is_unsupported = report.verdict == "incomplete" and "RUN3" in rules and "RUN4" not in rules
        needs_lanes = is_unsupported and not self.is_for_interpreter
        if self.options.rejects(report) and not needs_lanes:
            return coarse
        # Lanes could then add no error.
        if self.is_for_interpreter and report.verdict != "verified":
            return coarse
        # Only the lanes can advise on a kernel that warpgroup grain cannot run.
        advises = [each for each in settings if needs_lanes and each.startswith("advise=")]
        fine = self.run_lanes(before, [*for_second_run(settings), *advises])
        if fine.report.verdict == "incomplete":
            return cap(coarse, [_explain_stop(fine.report)])
        if self.is_for_interpreter:
            return dataclasses.replace(coarse, report=_merge(report, _as_warnings(fine.report)))
        if needs_lanes or not self.options.is_sync_only:
            for (array, use), (computed, _) in zip(arrays, before, strict=True):
                if use != Use.IN and isinstance(array, np.ndarray):
                    array[...] = computed
            coarse = fine if needs_lanes else dataclasses.replace(coarse, results=fine.results)
        if needs_lanes:
            return coarse
        return dataclasses.replace(coarse, report=_merge(report, fine.report))


def has_both(source: bytes) -> bool:
    """Whether `lower` has written a function for each level."""
    return f"func.func @{COARSE_ENTRY}(".encode() in source


def prepare(
    source: bytes, name: str, entry: str, options: Options, run: Executor
) -> tuple[_native.Program, Executor]:
    """Returns the program to run first, and what runs that and any other."""
    if entry or not has_both(source):
        return compile_program(source, name, entry), run

    def run_lanes(arrays: list[tuple[Array, Use]], settings: list[str]) -> Execution:
        return run(compile_program(source, name, entry), arrays, settings)

    def run_coarse(program: _native.Program, arrays: Arguments, given: Sequence[str]) -> Execution:
        # The user has not chosen this level, and lanes follow before anything is verified.
        done = run(program, arrays, [*given, f"severity={WARPGROUP_GRAIN}=ignore"])
        rest = tuple(each for each in done.report.assumptions if each.id != WARPGROUP_GRAIN)
        return dataclasses.replace(
            done, report=dataclasses.replace(done.report, assumptions=rest).concluded()
        )

    both = BothLevels(options, run_lanes, run_coarse=run_coarse)
    return compile_program(source, name, COARSE_ENTRY), both
