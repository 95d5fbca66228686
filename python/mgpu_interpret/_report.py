"""What a run reports. The fields are those of the JSON report."""

import dataclasses
import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

from mgpu_interpret._colour import Paint, escape, plain
from mgpu_interpret._quotes import read_python_line
from mgpu_interpret._timeline import Timeline

type Verdict = Literal["verified", "passed", "incomplete", "failed"]

_BEST_TO_WORST: tuple[Verdict, ...] = ("verified", "passed", "incomplete", "failed")


def worst(verdicts: Iterable[Verdict]) -> Verdict | None:
    return max(verdicts, key=_BEST_TO_WORST.index, default=None)


def count_of(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


@dataclasses.dataclass(frozen=True)
class Location:
    """An operation, and what a finding or a verdict says about it."""

    file: str | None
    line: int | None
    column: int | None
    message: str
    # The line as it was when the run ended. Its file may change, or not exist.
    # None for a frame of this process that has not been looked up.
    _text: str | None = dataclasses.field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        return (
            "<unknown>" if self.file is None else f"{escape(self.file)}:{self.line}:{self.column}"
        )


def _describe(at: Location, label: str, text: str, paint: Paint) -> str:
    source = read_python_line(at.file or "", at.line or 0) if at._text is None else at._text
    source = escape(source.strip())
    line = f"{paint('place', f'{at}:')} {paint(label, f'{label}:')} {escape(text)}"
    return f"{line}\n    {source}" if source else line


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


def show_advice(advice: Advice, paint: Paint = plain) -> str:
    return _describe(advice.location, "advice", advice.message, paint)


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

    def __str__(self) -> str:
        return _show_finding(self, plain)


def _headline(finding: Finding) -> str:
    times = f" ({finding.count} times)" if finding.count > 1 else ""
    return f"{finding.kind} [{finding.rule}]: {finding.message}{times}"


def _show_finding(finding: Finding, paint: Paint) -> str:
    own, *others = finding.locations
    lines = [_describe(own, finding.severity, _headline(finding), paint)]
    lines += [_describe(other, "note", other.message, paint) for other in others]
    lines += [
        _describe(at, "note", at.message, paint)
        if at.file
        else f"{paint('note', 'note:')} {escape(at.message)}"
        for at in finding.explanation
    ]
    if finding.fix:
        lines.append(f"{paint('fix', 'fix:')} {escape(finding.fix)}")
    return "\n".join(lines)


def show_findings(
    findings: Sequence[Finding], chosen: Iterable[int], paint: Paint = plain
) -> list[str]:
    """Folds a consequence into one line under its cause, unless that would hide an error."""
    shown: dict[int, str] = {}
    for position in chosen:
        finding = findings[position]
        cause = finding.cause
        if cause in shown and findings[cause].severity in ("error", finding.severity):
            text = f"consequence: {finding.severity}: {_headline(finding)}"
            shown[cause] += "\n" + _describe(finding.locations[0], "note", text, paint)
        else:
            shown[position] = _show_finding(finding, paint)
    return list(shown.values())


def concatenate(*lists: Sequence[Finding]) -> list[Finding]:
    whole: list[Finding] = []
    for findings in lists:
        whole += [
            each if each.cause is None else dataclasses.replace(each, cause=len(whole) + each.cause)
            for each in findings
        ]
    return whole


def merge_repeats(findings: Iterable[Finding]) -> tuple[tuple[Finding, ...], list[int]]:
    """Makes one of the findings that have the same rule, places and buffers.

    Also returns the new position of each finding.
    """
    known: dict[object, int] = {}
    merged: list[Finding] = []
    positions: list[int] = []
    for finding in findings:
        places = frozenset(map(str, finding.locations))
        subject = frozenset(re.findall(r"'(\w[^']*)'", finding.message) or [finding.message])
        key = (finding.kind, finding.rule, finding.severity, places, subject)
        position = known.setdefault(key, len(merged))
        cause = None if finding.cause is None else positions[finding.cause]
        if cause is not None and merged[cause].cause is not None:
            cause = merged[cause].cause
        if position == len(merged):
            merged.append(dataclasses.replace(finding, cause=cause))
        else:
            first = merged[position]
            # What also occurs by itself would outlast the fix of its cause.
            cause = None if cause is None else first.cause
            merged[position] = dataclasses.replace(
                first, count=first.count + finding.count, cause=cause
            )
        positions.append(position)
    return tuple(merged), positions


def count_severities(findings: Sequence[Finding]) -> str:
    severities = [finding.severity for finding in findings]
    return ", ".join(count_of(severities.count(each), each) for each in ("error", "warning"))


def _parse_finding(fields: dict[str, Any]) -> Finding:
    for key in ("locations", "explanation"):
        fields[key] = tuple(Location(**at) for at in fields.get(key, ()))
    return Finding(**fields)


def _dump_location(at: Location) -> dict[str, Any]:
    # A path need not be UTF-8, but JSON must.
    file = at.file and at.file.encode(errors="replace").decode()
    return {"file": file, "line": at.line, "column": at.column, "message": at.message}


def _dump_finding(finding: Finding) -> dict[str, Any]:
    fields = vars(finding) | {
        key: list(map(_dump_location, getattr(finding, key)))
        for key in ("locations", "explanation")
    }
    return {key: value for key, value in fields.items() if key == "fix" or value not in (None, [])}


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
    timeline: Timeline | None = None
    assumptions: tuple[Assumption, ...] = ()

    @staticmethod
    def parse(text: str, timeline: str = "") -> "Report":
        fields = json.loads(text)
        findings = tuple(map(_parse_finding, fields["findings"]))
        summary = fields["summary"]
        if replay := fields["replay"]:
            summary = summary.replace(f"--replay={replay}", f'the option replay="{replay}"')
        advice = None
        if "advice" in fields:
            advice = tuple(Advice(at.pop("action"), Location(**at)) for at in fields["advice"])
        return Report(
            fields["verdict"],
            summary,
            findings,
            not fields["stopped"],
            fields["schedules"],
            replay,
            tuple(Location(**at) for at in fields["unverified"]),
            advice,
            Timeline(timeline, tuple(range(len(findings)))) if timeline else None,
            # One line may be many ops.
            tuple(dict.fromkeys(Assumption(**each) for each in fields.get("assumptions", ()))),
        )

    def to_json(self) -> str:
        fields: dict[str, Any] = {
            "version": 1,
            "verdict": self.verdict,
            "summary": self.summary,
            "stopped": not self.ran_to_end,
            "schedules": self.schedules,
            "replay": self.replay,
            "unverified": list(map(_dump_location, self.unverified)),
            "assumptions": [
                {"id": each.id, **_dump_location(each.location)} for each in self.assumptions
            ],
            "findings": list(map(_dump_finding, self.findings)),
        }
        if self.advice is not None:
            fields["advice"] = [
                {"action": item.action, **_dump_location(item.location)} for item in self.advice
            ]
        return json.dumps(fields, indent=2, ensure_ascii=False) + "\n"

    def list_locations(self) -> list[Location]:
        found = [at for each in self.findings for at in (*each.locations, *each.explanation)]
        found += [item.location for item in self.advice or ()]
        return [*found, *self.unverified, *(each.location for each in self.assumptions)]

    def with_locations(self, change: Callable[[Location], Location]) -> "Report":
        findings = tuple(
            dataclasses.replace(
                finding,
                locations=tuple(map(change, finding.locations)),
                explanation=tuple(map(change, finding.explanation)),
            )
            for finding in self.findings
        )
        advice = self.advice and tuple(Advice(a.action, change(a.location)) for a in self.advice)
        unverified = tuple(map(change, self.unverified))
        return dataclasses.replace(self, findings=findings, unverified=unverified, advice=advice)

    def reworded(
        self, reword: Callable[[str], str], find_fix: Callable[[Finding], str | None]
    ) -> "Report":
        """Merges the findings that then read alike. `find_fix` may give a finding another fix."""
        if not (self.findings or self.unverified or self.advice or self.timeline):
            return self
        report = self.with_locations(lambda at: dataclasses.replace(at, message=reword(at.message)))
        findings, positions = merge_repeats(
            dataclasses.replace(
                each,
                message=reword(each.message),
                fix=find_fix(each) or (each.fix and reword(each.fix)),
            )
            for each in report.findings
        )
        return dataclasses.replace(
            report,
            summary=re.sub(
                r"\d+ errors?, \d+ warnings?", count_severities(findings), self.summary, count=1
            ),
            findings=findings,
            advice=report.advice and tuple(dict.fromkeys(report.advice)),
            timeline=self.timeline and self.timeline.moved(positions).reworded(reword),
        )

    def __str__(self) -> str:
        texts = show_findings(self.findings, range(len(self.findings)))
        return "\n".join([*texts, escape(self.summary)])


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
