"""Names the parts of dynamic shared memory, which the runtime knows only as one run of bytes."""

import dataclasses
import re
from collections.abc import Sequence

from mgpu_interpret._lowered.notes import SharedBuffer
from mgpu_interpret._report import Finding, Location, Report

# Bytes, or the barrier at a byte.
_MENTION = re.compile(r"'smem'\[(\d+)(?::(\d+))?\]|'smem\+(\d+)'")
_BARRIER_BYTES = 8


def _pick(buffers: Sequence[SharedBuffer], places: Sequence[Location]) -> SharedBuffer | None:
    """Of the buffers that have held some bytes, returns the one that these places use."""
    for at in places:
        for buffer in buffers:
            if f"{at.file}:{at.line}" in buffer.lines:
                return buffer
    extents = {(buffer.offset, buffer.size) for buffer in buffers}
    return buffers[0] if len(extents) == 1 else None


def name_text(shared: Sequence[SharedBuffer], text: str, places: Sequence[Location] = ()) -> str:
    def replace(mention: re.Match[str]) -> str:
        start = int(mention[1] or mention[3])
        end = int(mention[2] or start + 1)
        holders = [each for each in shared if each.offset <= start < each.offset + each.size]
        if (buffer := _pick(holders, places)) is None:
            return mention[0]
        start, end = start - buffer.offset, end - buffer.offset
        if mention[3]:
            slot = f"[{start // _BARRIER_BYTES}]" if buffer.size > _BARRIER_BYTES else ""
            return f"'{buffer.name}'{slot}"
        # Under tiling and swizzle, bytes are no box of elements.
        part = "" if (start, end) == (0, buffer.size) else f" (bytes {start}:{end})"
        return f"'{buffer.name}'{part}"

    return _MENTION.sub(replace, text)


def name_report(shared: Sequence[SharedBuffer], report: Report) -> Report:
    """Only findings say at which lines their bytes are used."""

    def name_finding(finding: Finding) -> Finding:
        def name(places: Sequence[Location]) -> tuple[Location, ...]:
            return tuple(
                dataclasses.replace(at, message=name_text(shared, at.message, [at, *own]))
                for at in places
            )

        own = finding.locations
        return dataclasses.replace(
            finding,
            message=name_text(shared, finding.message, own),
            fix=finding.fix and name_text(shared, finding.fix, own),
            locations=name(own),
            explanation=name(finding.explanation),
        )

    report = dataclasses.replace(report, findings=tuple(map(name_finding, report.findings)))
    return report.reworded(lambda text: name_text(shared, text), lambda _: None)
