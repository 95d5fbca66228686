"""Keeps the timelines of launches, as lib/Report writes them, and joins them into one."""

import dataclasses
import functools
import json
from collections.abc import Callable, Sequence
from typing import Any

# The ticks between one launch and the next.
_PAUSE = 10


@dataclasses.dataclass(frozen=True)
class Timeline:
    """Its JSON is parsed only if it is written, so edits wait until then."""

    text: str
    # Where each finding that the text marks is now, in its report or session.
    positions: tuple[int, ...]
    rewordings: tuple[Callable[[str], str], ...] = ()
    # Goes before the name of each block.
    label: str = ""

    def moved(self, positions: Sequence[int]) -> "Timeline":
        return dataclasses.replace(self, positions=tuple(positions[i] for i in self.positions))

    def reworded(self, reword: Callable[[str], str]) -> "Timeline":
        return dataclasses.replace(self, rewordings=(*self.rewordings, reword))


def _append(whole: dict[str, list[Any]], timeline: Timeline, time: int) -> int:
    """Starts `timeline` at `time`, and returns when it ends."""

    @functools.cache
    def reword(name: str) -> str:
        for rewording in timeline.rewordings:
            name = rewording(name)
        return name

    part = json.loads(timeline.text)
    tracks, sites, slices = (len(whole[key]) for key in ("tracks", "sites", "slices"))
    whole["tracks"] += [
        (timeline.label + reword(block), reword(name)) for block, name in part["tracks"]
    ]
    whole["sites"] += part["sites"]
    whole["slices"] += [
        (tracks + track, sites + site, time + start, time + end, activity, reword(name))
        for track, site, start, end, activity, name in part["slices"]
    ]
    whole["arrows"] += [(slices + tail, slices + head) for tail, head in part["arrows"]]
    # A finding is described by its first occurrence, so only that is marked.
    marked = {finding for finding, _ in whole["marks"]}
    firsts = {timeline.positions.index(at) for at in timeline.positions if at not in marked}
    whole["marks"] += [
        (timeline.positions[finding], slices + own)
        for finding, own in part["marks"]
        if finding in firsts
    ]
    whole["omissions"] += [
        text for text in map(reword, part["omissions"]) if text not in whole["omissions"]
    ]
    return time + max((int(end) for _, _, _, end, _, _ in part["slices"]), default=0)


def join(timelines: Sequence[Timeline], omissions: Sequence[str] = ()) -> str:
    """Returns the JSON of one timeline, in which they follow each other."""
    whole: dict[str, list[Any]] = {
        key: [] for key in ("tracks", "sites", "slices", "arrows", "marks", "omissions")
    }
    time = 0
    for timeline in timelines:
        time = _append(whole, timeline, time) + _PAUSE
    whole["omissions"] += omissions
    return json.dumps(whole)
