"""Decides what became of a mutant, by comparing its run with that of its kernel."""

import dataclasses
import re
from collections import Counter

import tool


@dataclasses.dataclass(frozen=True)
class Outcome:
    mutant: tool.Mutant
    # "error", "warning", "assumed", "survivor", or "missed" for nothing new but other results.
    fate: str
    new_rules: tuple[str, ...]
    verdict: str
    # Whether a sync-only run has the very same findings.
    sync_only_agrees: bool = True


def _defects(run, severity):
    """Leaves out elements, agents and counts, which a harmless change of schedule can alter."""
    return Counter(
        (
            found["rule"],
            frozenset((at["file"], at["line"], at["column"]) for at in found["locations"]),
            frozenset(re.findall(r"'(\w[^']*)'", found["message"])),
        )
        for found in run.findings(severity)
    )


def _without_values(run):
    """Only values tell whether an unwritten read matters."""
    return [found for found in run.report["findings"] if found["kind"] != "uninitialized-read"]


def _assumptions(run):
    return {(at["id"], at["file"], at["line"], at["column"]) for at in run.report["assumptions"]}


class Judge:
    def __init__(self, kernel):
        self.kernel, self.baseline = kernel, tool.run(kernel)
        # An error in a barrier's protocol hides later ones, so those that are known only warn.
        while known := [f for f in self.baseline.findings("error") if "barrier" in f["kind"]]:
            setting = "{}@{file}:{line}=warning".format(
                known[0]["rule"], **known[0]["locations"][0]
            )
            flags = (*self.kernel.flags, f"--severity={setting}")
            if flags[-1] in self.kernel.flags:
                raise RuntimeError(f"{kernel.name}: {setting} demotes nothing")
            self.kernel = dataclasses.replace(kernel, flags=flags)
            self.baseline = tool.run(self.kernel)
        if self.baseline.digest is None:
            raise RuntimeError(f"{kernel.name} does not run to its end:\n{self.baseline.stderr}")
        if not self.agrees_when_sync_only(self.baseline):
            raise RuntimeError(f"{kernel.name} has other findings with --sync-only")

    def agrees_when_sync_only(self, run, mutant=None):
        skipping = tool.run(self.kernel, mutant, sync_only=True)
        return _without_values(skipping) == _without_values(run)

    def judge(self, mutant):
        run = tool.run(self.kernel, mutant)
        outcome = self._compare(run, mutant)
        return dataclasses.replace(
            outcome, sync_only_agrees=self.agrees_when_sync_only(run, mutant)
        )

    def _compare(self, run, mutant):
        verdict = run.report["verdict"]
        for severity in ("error", "warning") if verdict != "incomplete" else ():
            if new := _defects(run, severity) - _defects(self.baseline, severity):
                return Outcome(mutant, severity, tuple(sorted({rule for rule, *_ in new})), verdict)
        if verdict != "incomplete" and (new := _assumptions(run) - _assumptions(self.baseline)):
            return Outcome(mutant, "assumed", tuple(sorted({name for name, *_ in new})), verdict)
        fate = "survivor" if run.digest == self.baseline.digest else "missed"
        return Outcome(mutant, fate, (), verdict)
