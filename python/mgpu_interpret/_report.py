"""What a run reports. The fields are those of the JSON report."""

import dataclasses
import json
import linecache
import re
from collections.abc import Iterable
from typing import Literal

type Verdict = Literal["verified", "passed", "incomplete", "failed"]

_BEST_TO_WORST: tuple[Verdict, ...] = ("verified", "passed", "incomplete", "failed")


def worst(verdicts: Iterable[Verdict]) -> Verdict | None:
    return max(verdicts, key=_BEST_TO_WORST.index, default=None)


@dataclasses.dataclass(frozen=True)
class Location:
    """An operation, and what a finding or a verdict says about it."""

    file: str | None
    line: int | None
    column: int | None
    message: str

    def __str__(self) -> str:
        return "<unknown>" if self.file is None else f"{self.file}:{self.line}:{self.column}"


def _describe(location: Location, label: str, text: str) -> str:
    source = linecache.getline(location.file or "", location.line or 0).strip()
    return f"{location}: {label}: {text}" + (f"\n    {source}" if source else "")


@dataclasses.dataclass(frozen=True)
class Advice:
    """A change that leaves a verified kernel verified, for these inputs."""

    action: Literal["remove", "loosen", "drop-auto-barriers", "keep-auto-barriers"]
    location: Location

    @property
    def message(self) -> str:
        return self.location.message

    def __str__(self) -> str:
        return _describe(self.location, "advice", self.message)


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
        own, *others = self.locations
        times = f" ({self.count} times)" if self.count > 1 else ""
        lines = [_describe(own, self.severity, f"{self.kind} [{self.rule}]: {self.message}{times}")]
        lines += [_describe(other, "note", other.message) for other in others]
        if self.fix:
            lines.append(f"fix: {self.fix}")
        return "\n".join(lines)


def merge_repeats(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Makes one of the findings that have the same rule, places and buffers."""
    merged: dict[object, Finding] = {}
    for finding in findings:
        places = frozenset(map(str, finding.locations))
        subject = frozenset(re.findall(r"'(\w[^']*)'", finding.message) or [finding.message])
        key = (finding.kind, finding.rule, finding.severity, places, subject)
        first = merged.get(key, dataclasses.replace(finding, count=0))
        merged[key] = dataclasses.replace(first, count=first.count + finding.count)
    return tuple(merged.values())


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

    @staticmethod
    def parse(text: str) -> "Report":
        fields = json.loads(text)
        findings = tuple(
            Finding(
                **entry
                | {
                    key: tuple(Location(**at) for at in entry[key])
                    for key in ("locations", "explanation")
                }
            )
            for entry in fields["findings"]
        )
        summary = fields["summary"]
        if replay := fields["replay"]:
            summary = summary.replace(f"--replay={replay}", f'the option replay="{replay}"')
        return Report(
            fields["verdict"],
            summary,
            findings,
            not fields["stopped"],
            fields["schedules"],
            replay,
            tuple(Location(**at) for at in fields["unverified"]),
            None
            if fields["advice"] is None
            else tuple(Advice(at.pop("action"), Location(**at)) for at in fields["advice"]),
        )

    def with_findings(self, findings: tuple[Finding, ...]) -> "Report":
        """Keeps the summary's counts true."""
        summary = self.summary
        for severity in ("error", "warning"):
            count = sum(finding.severity == severity for finding in findings)
            counted = f"{count} {severity}{'' if count == 1 else 's'}"
            summary = re.sub(rf"\d+ {severity}s?", counted, summary, count=1)
        return dataclasses.replace(self, summary=summary, findings=findings)

    def __str__(self) -> str:
        return "\n".join([*map(str, self.findings), self.summary])


class KernelError(RuntimeError):
    """A kernel has an error, or could not be run to its end."""

    def __init__(
        self, message: str, verdict: Verdict = "failed", findings: Iterable[Finding] = ()
    ) -> None:
        super().__init__(message)
        self.verdict = verdict
        self.findings = list(findings)

    @staticmethod
    def of(*reports: Report) -> "KernelError":
        return KernelError(
            "\n".join(map(str, reports)),
            worst(report.verdict for report in reports) or "failed",
            [finding for report in reports for finding in report.findings],
        )
