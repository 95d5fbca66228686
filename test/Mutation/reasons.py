"""Matches survivors with the reasons in harmless.toml."""

import dataclasses
import re
import tomllib
from pathlib import Path

_FILE = tomllib.loads(Path(__file__).with_name("harmless.toml").read_text())
CAUSES = list(_FILE)


@dataclasses.dataclass(frozen=True, eq=False)
class Reason:
    cause: str
    reason: str
    mutants: list[str]
    kernels: list[str]

    def explains(self, kernel, mutant):
        patterns = (re.escape(pattern).replace(r"\*", ".*") for pattern in self.mutants)
        return kernel in self.kernels and any(re.fullmatch(p, mutant.key) for p in patterns)


REASONS = [Reason(cause, **entry) for cause, entries in _FILE.items() for entry in entries]


def find_reason(kernel, mutant):
    return next((reason for reason in REASONS if reason.explains(kernel, mutant)), None)


def find_problem(kernel, outcome):
    mutant = outcome.mutant
    subject = f"{kernel}: mutant {mutant.number}, `{mutant.key}`,"
    if not outcome.sync_only_agrees:
        return f"{subject} has other findings with --sync-only"
    if outcome.fate == "missed":
        return f"{subject} has no new finding, and lacks the kernel's results"
    if outcome.fate == "survivor" and not find_reason(kernel, mutant):
        return f"{subject} survives without a reason"
    return None


def find_stale(kernel, outcomes):
    """Takes the outcomes of all of a kernel's mutants."""
    found = {find_reason(kernel, o.mutant) for o in outcomes if o.fate == "survivor"}
    return [
        f"{kernel}: no survivor has the reason {reason.reason!r}"
        for reason in REASONS
        if kernel in reason.kernels and reason not in found
    ]
