"""Collects what the launches of one block report."""

import sys
import threading

from mgpu_interpret._report import Advice, Finding, Location, Report, Verdict, merge_repeats, worst


class Session:
    """The findings of all launches in an `interpret` block, so far."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._findings: tuple[Finding, ...] = ()
        self._verdict: Verdict | None = None
        self._launches = 0
        self._schedules = 0
        self._unverified: dict[Location, None] = {}
        self._advice: dict[Advice, None] | None = None

    @property
    def verdict(self) -> Verdict | None:
        """The worst verdict of any launch, or None if no kernel has run."""
        return self._verdict

    @property
    def findings(self) -> list[Finding]:
        """Each defect once, with its count over all launches."""
        return list(self._findings)

    @property
    def launches(self) -> int:
        return self._launches

    @property
    def schedules(self) -> int:
        """How many ran, over all launches."""
        return self._schedules

    @property
    def unverified(self) -> list[Location]:
        """Each operation that kept a launch at `passed`, with the reason as its message."""
        return list(self._unverified)

    @property
    def advice(self) -> list[Advice] | None:
        """None unless `advise` is set and some launch is `verified`."""
        return None if self._advice is None else list(self._advice)

    def __repr__(self) -> str:
        return f"<Session: {self.verdict}, {len(self._findings)} findings>"

    def _record(self, report: Report, *, show_errors: bool) -> None:
        with self._lock:
            self._launches += 1
            self._schedules += report.schedules
            self._unverified |= dict.fromkeys(report.unverified)
            self._verdict = worst([report.verdict, self._verdict or report.verdict])
            if report.advice is not None:
                self._advice = (self._advice or {}) | dict.fromkeys(report.advice)
            known = len(self._findings)
            self._findings = merge_repeats([*self._findings, *report.findings])
            for finding in self._findings[known:]:
                if show_errors or finding.severity == "warning":
                    print(finding, file=sys.stderr)
            if show_errors and report.replay and len(self._findings) > known:
                print(report.summary, file=sys.stderr)
