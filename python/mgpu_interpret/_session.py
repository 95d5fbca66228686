"""Collects what the launches of one block report."""

import dataclasses
import sys
import threading
from collections.abc import Callable, Iterable

from mgpu_interpret import _colour
from mgpu_interpret._report import (
    Advice,
    Assumption,
    Finding,
    Location,
    Merger,
    Report,
    Verdict,
    list_assumptions,
    show_advice,
    show_findings,
)

# The characters of JSON after which no more timelines are kept. A launch with a new finding has
# the larger allowance, so that many clean ones cannot crowd it out.
_ROOM_FOR_ANY = 1 << 20
_ROOM_FOR_FINDINGS = 4 << 20

# Tells whether a kernel has an operation at a place.
type Covers = Callable[[Location], bool]


def _list_edits(advice: Iterable[Advice]) -> set[Advice]:
    return {item for item in advice if item.action != "keep-auto-barriers"}


class Session:
    """The findings of all launches in an `interpret` block, so far."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._merger = Merger()
        self._merger.add(Report("verified", "", (), ran_to_end=True, launches=0))
        self._is_empty = True
        self._launches = 0
        self._finding_count = 0
        # A report has these only while its verdict is `passed`.
        self._unverified: dict[Location, None] = {}
        self._unchecked: dict[Location, None] = {}
        self._advice: dict[tuple[Covers, frozenset[Advice]], tuple[Advice, ...] | None] = {}
        self._timeline_size = 0
        self._unrecorded = 0

    @property
    def _whole(self) -> Report:
        with self._lock:
            return self._merger.whole

    @property
    def verdict(self) -> Verdict | None:
        """The worst verdict of any launch, or None if no kernel has run.

        It is `incomplete` if kernels have run, but all of them unchecked.
        """
        return None if self._is_empty else self._whole.verdict

    @property
    def findings(self) -> list[Finding]:
        """Each defect once, with its count over all launches."""
        return list(self._whole.findings)

    @property
    def launches(self) -> int:
        return self._launches

    @property
    def archs(self) -> list[str]:
        """The GPUs that were simulated."""
        return list(self._whole.archs)

    @property
    def schedules(self) -> int:
        """How many ran, over all launches."""
        return self._whole.schedules

    @property
    def unverified(self) -> list[Location]:
        """Each operation that kept a launch at `passed`, with the reason as its message."""
        return list(self._unverified)

    @property
    def unchecked(self) -> list[Location]:
        """The place of each kernel that was left to JAX."""
        return list(self._unchecked)

    @property
    def assumptions(self) -> list[Assumption]:
        """What the verdict takes on trust, once for each operation that relies on it."""
        return list(self._whole.assumptions)

    @property
    def advice(self) -> list[Advice] | None:
        """What holds for every launch of its line. None unless `advise` got any to work on."""
        if all(given is None for given in self._advice.values()):
            return None
        launches = [(covers, _list_edits(given)) for covers, given in self._advice]

        def is_disputed(item: Advice) -> bool:
            return any(covers(item.location) and item not in edits for covers, edits in launches)

        # Reruns confirm a launch's edits only all together.
        while disputed := next((own for _, own in launches if any(map(is_disputed, own))), None):
            disputed.clear()
        withdrawn = _list_edits(self._all_advice).difference(*(edits for _, edits in launches))
        return [item for item in self._all_advice if item not in withdrawn]

    @property
    def _all_advice(self) -> list[Advice]:
        return list(dict.fromkeys(item for given in self._advice.values() for item in given or ()))

    def __repr__(self) -> str:
        if not self._launches:
            return "<Session: no kernel was checked>"
        assumed = f"; {list_assumptions(self.assumptions)}" if self.assumptions else ""
        return f"<Session: {self.verdict}, {len(self.findings)} findings{assumed}>"

    def _record(
        self, report: Report, *, show: tuple[str, ...], label: str | None = None, launches: int = 1
    ) -> None:
        """Prints the new findings that have a severity in `show`."""
        with self._lock:
            label = f"launch {self._launches}, " if label is None else label
            self._launches += launches
            self._is_empty = False
            self._unverified |= dict.fromkeys(report.unverified)
            self._merger.add(dataclasses.replace(report, launches=launches, advice=None))
            findings = self._whole.findings if report.findings else ()
            new = range(self._finding_count, len(findings))
            self._finding_count += len(new)
            if report.timeline:
                self._keep(report.timeline, label, _ROOM_FOR_FINDINGS if new else _ROOM_FOR_ANY)
            if chosen := [i for i in new if findings[i].severity in show]:
                texts = show_findings(findings, chosen, _colour.suits_stderr())
                summary = [report.summary] if "error" in show and report.replay else []
                print(*texts, *summary, sep="\n", file=sys.stderr)

    def _keep(self, timeline: str, label: str, room: int) -> None:
        if self._timeline_size < room:
            self._merger.add_timeline(timeline, label)
            self._timeline_size += len(timeline)
        else:
            self._unrecorded += 1

    def _record_advice(self, advice: tuple[Advice, ...] | None, covers: Covers) -> None:
        with self._lock:
            key = (covers, frozenset(advice or ()))
            if self._advice.get(key) is None:
                self._advice[key] = advice

    def _record_unchecked(self, places: Iterable[Location]) -> None:
        with self._lock:
            self._unchecked |= dict.fromkeys(places)

    def _record_interruption(self) -> None:
        report = Report("incomplete", "", (), ran_to_end=False, is_interrupted=True)
        self._record(report, show=(), launches=0)

    def _print_advice(self) -> None:
        if not self._advice:
            return
        if (advice := self.advice) is None:
            texts = ["advice: none, since no launch is verified"]
        else:
            texts = [show_advice(item, _colour.suits_stderr()) for item in advice]
            if len(advice) < len(self._all_advice):
                texts.append(
                    "advice: some is left out, since launches that share lines disagree; "
                    "ask about one at a time"
                )
        print("\n".join(texts) or "advice: found nothing to remove or loosen", file=sys.stderr)

    def _summarise(self) -> Report:
        """Returns one report for all launches. With none, nothing was checked."""
        with self._lock:
            omissions = []
            if self._unrecorded:
                omissions.append(
                    f"{self._unrecorded} of the {self._launches} launches are left out, "
                    "to keep the file small."
                )
            advice = self.advice
            return dataclasses.replace(
                self._whole,
                advice=None if advice is None else tuple(advice),
                timeline=self._merger.format_timeline(omissions),
            )
