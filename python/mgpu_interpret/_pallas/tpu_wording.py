"""Makes a report speak of a TPU's devices and cores, not of the blocks that stand for them."""

import re

from mgpu_interpret._report import Finding, Report
from mgpu_interpret._translate.tpu.memory import IN_HBM

_AGENT = re.compile(r"block \((\d+), 0, 0\)(?: warpgroup 0 warps 0-3|$)")
# A buffer with leading dimensions for its owners, and perhaps some of its elements.
_OWNED = re.compile(r"'([^',]*(?:, (?!by )[^',]*)*)((?:, by (?:device|core))+)'(?:\[([^\]]*)\])?")
_PHRASES = {
    r"^warpgroup 0 warps 0-3": "core",
    r"a signal, in scope 'system', that": "a signal that",
    r"\bplain (read|write)": r"\1",
}
_SHARED_BLOCK_FIX = (
    "steps that use one block of an output must differ only along dimensions that are 'arbitrary'"
)


def _place_elements(match: re.Match[str]) -> str:
    name, owners, box = match[1], match[2].split(", by ")[1:], match[3]
    if not box:
        return f"'{name}'"
    indices = box.split(", ")
    own = f"[{', '.join(indices[len(owners) :])}]" if indices[len(owners) :] else ""
    place = " ".join(f"{owner} {index}" for owner, index in zip(owners, indices, strict=False))
    return f"'{name}'{own} on {place}"


def reword(text: str) -> str:
    text = _OWNED.sub(_place_elements, _AGENT.sub(r"core \1", text))
    for pattern, phrase in _PHRASES.items():
        text = re.sub(pattern, phrase, text)
    return text


def _find_fix(finding: Finding) -> str | None:
    # Only the grid's own copies touch such an array, and it does wait for them.
    if finding.kind == "data-race" and f"{IN_HBM}'" in reword(finding.message):
        return _SHARED_BLOCK_FIX
    return None


def for_tpu(report: Report) -> Report:
    return report.reworded(reword, _find_fix)
