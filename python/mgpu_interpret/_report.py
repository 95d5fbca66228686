"""What a run reports, as objects with the fields of the JSON report.

lib/Report merges them, and writes every format.
"""

import dataclasses
import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

from mgpu_interpret import _native
from mgpu_interpret._colour import escape
from mgpu_interpret._quotes import read_python_line

type Verdict = Literal["verified", "passed", "incomplete", "failed"]

_BEST_TO_WORST: tuple[Verdict, ...] = ("verified", "passed", "incomplete", "failed")


def worst(verdicts: Iterable[Verdict]) -> Verdict | None:
    return max(verdicts, key=_BEST_TO_WORST.index, default=None)


def count_of(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


@dataclasses.dataclass(frozen=True)
class Location:
    """An operation, and what a finding or a verdict says about it."""

    file: str | None
    line: int | None
    column: int | None
    message: str
    # The calls through which it was reached, innermost first. They have no message.
    callers: tuple["Location", ...] = ()
    # The line as it was when the run ended. Its file may change, or not exist.
    # None for a frame of this process that has not been looked up.
    _text: str | None = dataclasses.field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        return (
            "<unknown>" if self.file is None else f"{escape(self.file)}:{self.line}:{self.column}"
        )


def _with_text(at: Location) -> Location:
    if at._text is not None:
        return at
    return dataclasses.replace(at, _text=read_python_line(at.file or "", at.line or 0))


@dataclasses.dataclass(frozen=True)
class Assumption:
    """An operation that breaks the letter of PTX in a way that hardware is known to tolerate."""

    id: str
    message: str
    file: str | None
    line: int | None
    column: int | None

    @property
    def location(self) -> Location:
        return Location(self.file, self.line, self.column, self.message)

    def __str__(self) -> str:
        return f"{self.location}: assumes {self.id}: {self.message}"


def list_assumptions(assumptions: Iterable[Assumption]) -> str:
    return "assumes " + ", ".join(dict.fromkeys(each.id for each in assumptions))


@dataclasses.dataclass(frozen=True)
class Advice:
    """A change that leaves a verified kernel verified, for these inputs."""

    action: Literal["remove", "loosen", "drop-auto-barriers", "keep-auto-barriers"]
    location: Location

    @property
    def message(self) -> str:
        return self.location.message

    def __str__(self) -> str:
        return show_advice(self)


def show_advice(advice: Advice, is_coloured: bool = False) -> str:
    return _native.format_advice(_with_text(advice.location), is_coloured)


@dataclasses.dataclass(frozen=True)
class Subject:
    """What a finding is about. A `text` is that of an assertion, or says what is not modelled."""

    kind: Literal["buffer", "barrier", "text"]
    name: str


@dataclasses.dataclass(frozen=True)
class Agent:
    """A warpgroup, a warp or a lane. A TPU core is warpgroup 0 of the block (core, 0, 0)."""

    name: str
    device: int | None
    block: tuple[int, ...]
    warpgroup: int
    warp: int | None
    lane: int | None


@dataclasses.dataclass(frozen=True)
class Access:
    """What one operation does to a subject of a finding."""

    action: str
    agent: Agent | None
    subject: str | None
    # The start and end of the elements in each dimension, if they are known.
    box: tuple[tuple[int, int], ...]
    location: Location


@dataclasses.dataclass(frozen=True)
class Finding:
    """One defect, however often it occurred. Its own location comes first."""

    kind: str
    severity: Literal["error", "warning"]
    rule: str
    message: str
    fix: str | None
    count: int
    locations: tuple[Location, ...]
    # How it came about. A step that is about no operation has no file.
    explanation: tuple[Location, ...] = ()
    # The position, in the same list, of the finding of which this is a consequence.
    cause: int | None = None
    # Tells apart the ways to break one rule. Its values may change with any release.
    check: str = ""
    subjects: tuple[Subject, ...] = ()
    accesses: tuple[Access, ...] = ()

    def __str__(self) -> str:
        return show_findings([self], [0])[0]


def _with_locations(finding: Finding, change: Callable[[Location], Location]) -> Finding:
    return dataclasses.replace(
        finding,
        locations=tuple(map(change, finding.locations)),
        explanation=tuple(map(change, finding.explanation)),
    )


def show_findings(
    findings: Sequence[Finding], chosen: Iterable[int], is_coloured: bool = False
) -> list[str]:
    """Folds a consequence into one line under its cause, unless that would hide an error."""
    wanted = set(chosen)
    quoted = [_with_locations(f, _with_text) if i in wanted else f for i, f in enumerate(findings)]
    return _native.format_findings(quoted, wanted, is_coloured)


def concatenate(*lists: Sequence[Finding]) -> list[Finding]:
    whole: list[Finding] = []
    for findings in lists:
        whole += [
            each if each.cause is None else dataclasses.replace(each, cause=len(whole) + each.cause)
            for each in findings
        ]
    return whole


def _parse_location(fields: dict[str, Any]) -> Location:
    callers = tuple(map(_parse_location, fields.get("callers", ())))
    position = fields["file"], fields["line"], fields["column"]
    return Location(*position, fields.get("message", ""), callers)


def _parse_access(fields: dict[str, Any]) -> Access:
    agent = fields["agent"] and Agent(
        **fields["agent"] | {"block": tuple(fields["agent"]["block"])}
    )
    box = tuple((start, end) for start, end in fields["box"])
    return Access(fields["action"], agent, fields["subject"], box, _parse_location(fields))


def _parse_finding(fields: dict[str, Any]) -> Finding:
    for key in ("locations", "explanation"):
        fields[key] = tuple(map(_parse_location, fields.get(key, ())))
    fields["subjects"] = tuple(Subject(**each) for each in fields.get("subjects", ()))
    fields["accesses"] = tuple(map(_parse_access, fields.get("accesses", ())))
    return Finding(**fields)


def _parse_assumption(fields: dict[str, Any]) -> Assumption:
    return Assumption(*(fields[key] for key in ("id", "message", "file", "line", "column")))


@dataclasses.dataclass(frozen=True)
class Report:
    verdict: Verdict
    summary: str
    findings: tuple[Finding, ...]
    ran_to_end: bool
    schedules: int = 0
    replay: str | None = None
    unverified: tuple[Location, ...] = ()
    advice: tuple[Advice, ...] | None = None
    # As lib/Report writes it, or empty. It marks findings by their positions.
    timeline: str = ""
    assumptions: tuple[Assumption, ...] = ()
    stopped_by: str | None = None
    # Set for the report of a session.
    launches: int | None = None
    is_interrupted: bool = False
    # The GPUs that were simulated.
    archs: tuple[str, ...] = ()

    @staticmethod
    def parse(text: str, timeline: str = "") -> "Report":
        fields = json.loads(text)
        advice = None
        if "advice" in fields:
            advice = tuple(Advice(at["action"], _parse_location(at)) for at in fields["advice"])
        return Report(
            fields["verdict"],
            fields["summary"],
            tuple(map(_parse_finding, fields["findings"])),
            not fields["stopped"],
            fields["schedules"],
            fields["replay"],
            tuple(map(_parse_location, fields["unverified"])),
            advice,
            timeline,
            # One line may be many ops.
            tuple(dict.fromkeys(map(_parse_assumption, fields.get("assumptions", ())))),
            fields.get("stopped_by"),
            fields.get("launches"),
            fields.get("interrupted", False),
            tuple(fields.get("archs", ())),
        )

    @staticmethod
    def stopped_at(finding: Finding) -> "Report":
        verdict: Verdict = "failed" if finding.severity == "error" else "incomplete"
        return Report(verdict, "", (finding,), ran_to_end=False).concluded()

    def to_json(self) -> str:
        return _native.format_json(self)

    def concluded(self) -> "Report":
        """Brings the verdict and the summary in line with the other fields."""
        verdict, summary = _native.conclude(self)
        unverified = self.unverified if verdict == "passed" else ()
        return dataclasses.replace(self, verdict=verdict, summary=summary, unverified=unverified)

    def list_locations(self) -> list[Location]:
        found = [at for each in self.findings for at in (*each.locations, *each.explanation)]
        found += [item.location for item in self.advice or ()]
        return [*found, *self.unverified, *(each.location for each in self.assumptions)]

    def with_locations(self, change: Callable[[Location], Location]) -> "Report":
        findings = tuple(_with_locations(finding, change) for finding in self.findings)
        advice = self.advice and tuple(Advice(a.action, change(a.location)) for a in self.advice)
        unverified = tuple(map(change, self.unverified))
        return dataclasses.replace(self, findings=findings, unverified=unverified, advice=advice)

    def __str__(self) -> str:
        texts = show_findings(self.findings, range(len(self.findings)))
        return "\n".join([*texts, self.summary])


class Merger:
    """The merger of lib/Report. JSON has no source lines, so this keeps them meanwhile."""

    def __init__(self) -> None:
        self._native = _native.Merger()
        self._texts: dict[tuple[str | None, int | None], str] = {}
        self._whole: Report | None = None

    def add(self, report: Report, is_finer_level: bool = False) -> None:
        (self._native.add_level if is_finer_level else self._native.add)(report)
        for at in report.list_locations():
            if at._text is not None:
                self._texts.setdefault((at.file, at.line), at._text)
        self._whole = None

    def add_timeline(self, timeline: str, label: str = "") -> None:
        """Takes that of the latest report. `label` goes before the name of each block."""
        self._native.add_timeline(timeline, label)

    def format_timeline(self, omissions: Sequence[str] = ()) -> str:
        return self._native.format_timeline(omissions)

    @property
    def whole(self) -> Report:
        """It has no timeline."""
        if self._whole is None:
            self._whole = Report.parse(self._native.format_json()).with_locations(
                lambda at: dataclasses.replace(at, _text=self._texts.get((at.file, at.line)))
            )
        return self._whole


class KernelError(RuntimeError):
    """A kernel has an error, or could not be run to its end."""

    def __init__(
        self,
        message: str,
        verdict: Verdict = "failed",
        findings: Iterable[Finding] = (),
        assumptions: Iterable[Assumption] = (),
    ) -> None:
        super().__init__(message)
        self.verdict = verdict
        self.findings = list(findings)
        self.assumptions = list(assumptions)

    @staticmethod
    def of(*reports: Report) -> "KernelError":
        return KernelError(
            "\n".join(map(str, reports)),
            worst(report.verdict for report in reports) or "failed",
            concatenate(*(report.findings for report in reports)),
            dict.fromkeys(each for report in reports for each in report.assumptions),
        )
