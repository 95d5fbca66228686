"""What a user can choose about a run."""

import dataclasses
import numbers
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from mgpu_interpret import _native
from mgpu_interpret._files import Files, Name, list_names
from mgpu_interpret._program import compile_program, execute
from mgpu_interpret._report import Report

# "tpu", or a GPU such as "sm_90a". The runtime knows the names, and their other spellings.
type Arch = str
type Level = Literal["warpgroup", "lowered"]
type OnError = Literal["raise", "warn"]


class Settings(TypedDict, total=False):
    """Each has the meaning of the flag of mgpu-opt with its name."""

    sms: int
    fill: Literal["nan", "zero"]
    numerics: Literal["fast", "exact"]
    severity: Mapping[str, Literal["error", "warning", "ignore"]]
    host_threads: int
    max_steps: int
    max_memory: int
    max_stack: int
    max_schedules: int
    seed: int
    replay: str
    strict: bool
    checks: bool
    screen: bool
    sync_only: bool
    stop_at_nan: bool
    lockstep: bool
    advise: bool
    log: bool
    log_block: Sequence[int] | Sequence[Sequence[int]]
    log_buffer: str | Sequence[str]
    suppressions: Name | Sequence[Name]
    report: Name | Sequence[Name]
    trace: Name


_COUNTS = ("sms", "host_threads", "max_steps", "max_memory", "max_stack", "max_schedules", "seed")
_SWITCHES = ("strict", "checks", "screen", "sync_only", "stop_at_nan", "lockstep", "advise", "log")
_EMPTY_PROGRAM = b"func.func @main() { return }"


def _holds(values: Any, kind: type) -> bool:
    return isinstance(values, list | tuple) and all(isinstance(value, kind) for value in values)


def _spell(name: str, value: Any) -> list[str]:
    """Returns the values that the C API takes for an option."""
    if name in _COUNTS and not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} takes an integer, found {value!r}")
    if name in _SWITCHES:
        if value not in (True, False):
            raise TypeError(f"{name} takes True or False, found {value!r}")
        return ["true" if value else "false"]
    if name == "log_block":
        blocks = [value] if value and _holds(value, numbers.Integral) else value
        if not _holds(blocks, Sequence) or not all(_holds(b, numbers.Integral) for b in blocks):
            raise TypeError(f"log_block takes (x, y, z) or a list of them, found {value!r}")
        return [",".join(map(str, block)) for block in blocks]
    if name == "log_buffer" and not isinstance(value, str):
        if not _holds(value, str):
            raise TypeError(f"log_buffer takes a name or a list of them, found {value!r}")
        return list(value)
    return [str(value)]


@dataclasses.dataclass(frozen=True)
class Options:
    arch: Arch | None
    on_error: OnError
    level: Level | None
    sms: int | None
    fill: str | None
    # As the C API takes them.
    settings: tuple[str, ...]
    # What JAX compiles does not depend on their names.
    files: Files = dataclasses.field(compare=False)

    @staticmethod
    def check(
        arch: Arch | None,
        on_error: OnError,
        level: Level | None = None,
        /,
        **given: Unpack[Settings],
    ) -> "Options":
        # This comes first, so that no refusal leaves an older report behind.
        files = Files.check(
            given.pop("report", None), given.pop("trace", None), given.get("suppressions")
        )
        if isinstance(arch, str) and arch.lower() == "tpu":
            arch = "tpu"
        if level not in (None, "warpgroup", "lowered"):
            raise ValueError(f"level takes 'warpgroup', 'lowered' or None, found {level!r}")
        if level == "lowered" and arch == "tpu":
            raise ValueError("level='lowered' is for GPU kernels, but arch is 'tpu'")
        if given.get("numerics") == "exact" and arch == "tpu":
            raise ValueError("numerics='exact' is for GPU kernels: a TPU's bits are not known")
        if on_error not in ("raise", "warn"):
            raise ValueError(f"on_error takes 'raise' or 'warn', found {on_error!r}")
        if unknown := sorted(given.keys() - Settings.__optional_keys__):
            raise TypeError(f"there is no option {unknown[0]!r}")
        severity = given.pop("severity", {})
        if not isinstance(severity, Mapping):
            raise TypeError(
                f"severity takes a dict such as {{'MB5': 'ignore'}}, found {severity!r}"
            )
        settings = ["caller=python"]
        settings += [
            f"severity={line.decode(errors='replace')}"
            for name in list_names("suppressions", given.pop("suppressions", None))
            for line in _native.read_suppressions(os.fsencode(name))
        ]
        settings += [f"severity={name}={level}" for name, level in severity.items()]
        settings += ["record=true"] if files.need_timeline else []
        # To the runtime, a TPU kernel is a program like any other.
        for name, value in {"arch": None if arch == "tpu" else arch, **given}.items():
            if value is not None:
                settings += [f"{name.replace('_', '-')}={text}" for text in _spell(name, value)]
        # The runtime knows the legal values. Ask it now, not at the first launch.
        try:
            report = execute(compile_program(_EMPTY_PROGRAM), [], settings).report
        except ValueError as error:
            flag, _, rest = str(error).partition(" takes ")
            rest = rest.replace("sm_", "tpu, sm_", 1) if flag == "arch" else rest
            raise ValueError(f"{flag.replace('-', '_')} takes {rest}" if rest else flag) from None
        if arch not in (None, "tpu"):
            [arch] = report.archs
        sms, fill = given.get("sms"), given.get("fill")
        return Options(arch, on_error, level, sms, fill, tuple(settings), files)

    @property
    def advises(self) -> bool:
        return "advise=true" in self.settings

    @property
    def checks(self) -> bool:
        return "checks=false" not in self.settings

    @property
    def is_sync_only(self) -> bool:
        return "sync-only=true" in self.settings

    @property
    def is_tpu(self) -> bool:
        return self.arch == "tpu"

    def rejects(self, report: Report) -> bool:
        return not report.ran_to_end or (report.verdict == "failed" and self.on_error == "raise")
