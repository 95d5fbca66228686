"""What a sweep found, and its table."""

import collections
import dataclasses
import numbers
import os
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from mgpu_interpret._report import (
    Advice,
    Assumption,
    Finding,
    Location,
    Verdict,
    list_assumptions,
    worst,
)

type CaseVerdict = Verdict | Literal["raised", "crashed"]

_MAX_CELL = 100


@dataclasses.dataclass(frozen=True)
class CaseResult:
    """What came of one case of a sweep."""

    case: Any
    # `raised` is for an exception, and `crashed` for a process that died or ran out of time.
    verdict: CaseVerdict
    findings: tuple[Finding, ...] = ()
    unverified: tuple[Location, ...] = ()
    advice: tuple[Advice, ...] | None = None
    # For `raised` and `crashed`: what happened. Its last line says so in short.
    error: str | None = None
    # What the case wrote to stdout and stderr.
    output: str = ""
    input_bytes: int = 0
    # Whether zeros stood in for arguments that came as shapes.
    ran_on_zeros: bool = False
    assumptions: tuple[Assumption, ...] = ()


def _fields(case: Any) -> dict[str, Any]:
    if isinstance(case, Mapping):
        return {str(name): value for name, value in case.items()}
    if dataclasses.is_dataclass(case) and not isinstance(case, type):
        return {field.name: getattr(case, field.name) for field in dataclasses.fields(case)}
    return case._asdict() if hasattr(case, "_asdict") else {"case": case}


def _add_numbers(value: Any) -> float:
    if isinstance(value, numbers.Real):
        return abs(float(value))
    if isinstance(value, list | tuple):
        return sum(map(_add_numbers, value))
    parts = _fields(value).values()
    return sum(_add_numbers(part) for part in parts if part is not value)


def _cell(value: Any) -> str:
    text = value.__name__ if isinstance(value, type) else " ".join(str(value).split())
    text = "".join(letter if letter.isprintable() else "?" for letter in text)
    return text if len(text) <= _MAX_CELL else text[: _MAX_CELL - 3] + "..."


def _place(at: Location) -> str:
    return f" at {os.path.basename(at.file)}:{at.line}" if at.file else ""


def _main_finding(result: CaseResult) -> Finding | None:
    return min(result.findings, key=lambda finding: finding.severity != "error", default=None)


def _remark(result: CaseResult) -> str:
    remarks = []
    if result.error:
        remarks.append(result.error.strip().splitlines()[-1])
    elif finding := _main_finding(result):
        label = "warning: " if finding.severity == "warning" else ""
        remarks.append(f"{label}{finding.kind} [{finding.rule}]{_place(finding.locations[0])}")
    elif result.unverified:
        remarks.append(result.unverified[0].message)
    return "; ".join([*remarks, "on zeros"] if result.ran_on_zeros else remarks)


@dataclasses.dataclass(frozen=True, repr=False)
class Sweep:
    """A result for each case, in the order given. Printing it gives the table."""

    results: tuple[CaseResult, ...]

    def __iter__(self) -> Iterator[CaseResult]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, index: int) -> CaseResult:
        return self.results[index]

    @property
    def verdict(self) -> Verdict | None:
        """The worst of any case. One that raised or crashed counts as `incomplete`."""
        return worst(
            "incomplete" if each.verdict in ("raised", "crashed") else each.verdict for each in self
        )

    @property
    def assumptions(self) -> list[Assumption]:
        """Those of all cases, each once."""
        return list(dict.fromkeys(each for result in self for each in result.assumptions))

    @property
    def smallest_failing(self) -> CaseResult | None:
        """The `failed` case with the fewest bytes of input, and then with the smallest numbers."""
        failed = [result for result in self if result.verdict == "failed"]
        return min(failed, key=lambda r: (r.input_bytes, _add_numbers(r.case)), default=None)

    def _table(self) -> Iterator[str]:
        cases = [_fields(result.case) for result in self]
        names = list(dict.fromkeys(name for case in cases for name in case))
        # An autotuner's configuration has many fields that no case changes.
        varied = [name for name in names if len({str(case.get(name)) for case in cases}) > 1]
        names = varied or names
        rows = [[*names, "verdict", ""]]
        for case, result in zip(cases, self, strict=True):
            rows.append([*(case.get(name, "") for name in names), result.verdict, _remark(result)])
        cells = [list(map(_cell, row)) for row in rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        for row in cells:
            yield "  ".join(map(str.ljust, row, widths)).rstrip()

    def __repr__(self) -> str:
        counts = collections.Counter(result.verdict for result in self)
        totals = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
        if self.assumptions:
            totals += f"; {list_assumptions(self.assumptions)}"
        lines = [*self._table(), "", f"{len(self)} case{'' if len(self) == 1 else 's'}: {totals}"]
        if smallest := self.smallest_failing:
            fields = _fields(smallest.case).items()
            described = ", ".join(f"{_cell(name)}={_cell(value)}" for name, value in fields)
            lines += [f"smallest failing case: {described}", str(_main_finding(smallest))]
        return "\n".join(lines)
