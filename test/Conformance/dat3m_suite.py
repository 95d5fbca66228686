"""Runs the PTX litmus tests of hernanponcedeleon/Dat3M, and holds mgpu to what its model allows.

docs/conformance.md has the method.
"""

import collections
import csv
import dataclasses
import functools
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import mgpu_interpret
import numpy as np
from litmus_format import BARRIERS, InexpressibleError, Instruction, Litmus, parse
from litmus_interleavings import Behaviour, interleave
from litmus_programs import WITNESS_MESSAGE, write_program
from litmus_races import has_race
from worker import serve

# Many tests race on purpose, and a search stops at its first error.
_TOLERANT = {"severity": {"data-race": "warning", "missing-fence": "warning"}}
# Only in lockstep do plain accesses interleave.
_SCHEDULES = [
    *({"replay": f"sample:{seed}"} for seed in range(1, 5)),
    *({"replay": f"seed:{seed}", "lockstep": True} for seed in range(4)),
]
_DEFAULT_BUDGET = 1000
# Only a livelock takes this many steps, and it would take a minute to reach the default limit.
_MAX_STEPS = 20_000


class Expectation(NamedTuple):
    """What Dat3M has found. None is for a question that it was not asked."""

    # Whether the test's condition holds, in the sense of its quantifier.
    holds: bool | None = None
    terminates: bool | None = None


class Run(NamedTuple):
    verdict: str
    findings: list[mgpu_interpret.Finding]
    # None if the run did not get to its end.
    outcome: dict[str, int] | None = None
    schedules: int = 0

    @property
    def has_hit_limit(self) -> bool:
        return self.verdict == "incomplete" and {found.rule for found in self.findings} == {"RUN4"}


@dataclasses.dataclass(frozen=True)
class Form:
    """One way to write a test as a program."""

    name: str
    test: Litmus
    # The registers among the program's outputs, which always include every location.
    outputs: list[str]
    expected: Expectation

    @property
    def allows_witness(self) -> bool | None:
        if self.expected.holds is None:
            return None
        return self.expected.holds == (self.test.quantifier == "exists")

    @functools.cached_property
    def behaviour(self) -> Behaviour:
        return interleave(self.test)

    @functools.cached_property
    def outcomes(self) -> list[dict[str, int]]:
        names = [*self.test.locations, *self.outputs]
        return [{name: outcome[name] for name in names} for outcome in self.behaviour.outcomes]

    @property
    def can_hang(self) -> bool:
        return self.expected.terminates is False or self.behaviour.can_hang

    @functools.cached_property
    def program(self) -> str:
        return write_program(self.test, self.outputs)

    def run(self, asserts: bool = False, **settings: Any) -> Run:
        memory = np.array([list(self.test.locations.values())], np.int32)
        outputs = np.zeros(len(self.outputs), np.int32)
        settings |= {"on_error": "warn", "max_steps": _MAX_STEPS}
        try:
            result = mgpu_interpret.run(
                self.program, memory, outputs, np.bool_(asserts), **settings
            )
        except mgpu_interpret.KernelError as error:
            return Run(error.verdict, error.findings)
        names, values = [*self.test.locations, *self.outputs], memory[0].tolist() + outputs.tolist()
        outcome = dict(zip(names, values, strict=True))
        return Run(result.verdict, result.findings, outcome, result.schedules)


def make_loads_wait(test: Litmus) -> Litmus:
    """Repeats each atomic load until it reads the new value that the witness asks of it.

    Most tests read their data whether or not the flag has come, and so race however they are
    fenced. This form does not, and has the witness only if the test does.
    """
    parts = test.witness.operands if test.witness.operation == "and" else [test.witness]
    wanted = dict(part.operands for part in parts if part.operation == "eq")
    writes = collections.Counter(op.result for op in test.instructions)

    def rewrite(code: tuple[Instruction, ...]) -> tuple[Instruction, ...]:
        if any(op.kind == "branch" for op in code):
            return code
        longer = []
        for op in code:
            longer.append(op)
            value = wanted.get(op.result)
            is_flag = op.kind == "ld" and op.order != "weak" and writes[op.result] == 1
            if is_flag and isinstance(value, int) and value != test.locations[op.location]:
                retry = {"operands": (op.result, value), "target": len(longer) - 1}
                longer.append(Instruction("branch", "ne", **retry))
        return tuple(longer)

    threads = tuple(thread._replace(code=rewrite(thread.code)) for thread in test.threads)
    return dataclasses.replace(test, threads=threads)


def find_forbidden(form: Form, first: Run) -> Iterator[str]:
    """Yields the outcomes that should not appear, in the first run or in other schedules."""
    runs = [first, *(form.run(**_TOLERANT, **schedule) for schedule in _SCHEDULES)]
    for outcome in (run.outcome for run in runs if run.outcome is not None):
        if form.allows_witness is False and form.test.witness.holds(outcome):
            yield f"the model forbids the outcome {outcome}"
        elif outcome not in form.outcomes:
            yield f"no interleaving has the outcome {outcome}"
    if form.allows_witness is False:
        search = form.run(asserts=True, **_TOLERANT)
        if any(WITNESS_MESSAGE in finding.message for finding in search.findings):
            yield "the model forbids an outcome that the search reaches"


def find_broken_promises(form: Form, outcome: dict[str, int]) -> Iterator[str]:
    """Yields why a run with this outcome must not be `verified`."""
    if form.can_hang:
        yield "verified, but the model allows a hang"
    if has_race(form.test):
        yield "verified, but it has a data race"
    if form.allows_witness and not form.test.witness.holds(outcome):
        yield f"verified with {outcome}, but the model allows the witness too"
    elif other := next((other for other in form.outcomes if other != outcome), None):
        yield f"verified with {outcome}, but an interleaving gives {other}"


def find_defect(form: Form) -> str | None:
    """Returns what entitles mgpu to fail the test."""
    test = form.test
    arrivals = collections.Counter(
        (thread.device, thread.block, *op.operands)
        for thread in test.threads
        for op in thread.code
        if op.kind in BARRIERS
    )
    if form.can_hang:
        return "can hang"
    if any(count > quorum for (*_, quorum), count in arrivals.items()):
        return "has more threads at a barrier than that counts"
    if has_race(test):
        return "has a data race"
    if form.allows_witness and any(op.is_aliased for op in test.instructions):
        return "lacks an alias fence"
    return None


def judge(form: Form, first: Run) -> tuple[str, list[str]]:
    """Returns a label for the counts, and the problems."""
    label, problems = first.verdict, list(find_forbidden(form, first))
    if first.verdict == "verified":
        problems += find_broken_promises(form, first.outcome)
    elif first.verdict == "failed" and (defect := find_defect(form)):
        label = f"failed, and {defect}"
    elif first.verdict == "failed":
        problems.append(f"failed, but it ends and has no race:\n{first.findings[0]}")
    elif form.can_hang and first.has_hit_limit:
        label = "incomplete, and can hang"
    elif first.verdict == "incomplete":
        problems.append("\n".join(["incomplete:", *map(str, first.findings)]))
    return label, list(dict.fromkeys(problems))


def check(text: str, expected: Expectation) -> Iterator[dict[str, Any]]:
    """Yields a record for each form of the test."""
    start, blank = time.monotonic(), {"problem": "", "skipped": False, "findings": []}
    try:
        test = parse(text)
        forms = [Form("as written", test, list(test.registers), expected)]
        first = forms[0].run()
    except InexpressibleError as error:
        counts = [f"not expressed, for {error}"]
        yield blank | {"case": "as written", "counts": counts, "is_expressed": False}
        return
    # mgpu takes shortcuts where a value is unused. A search that does not end is paid for once.
    named = [name for name in test.registers if name in test.witness.list_names()]
    if named != forms[0].outputs and first.schedules < _DEFAULT_BUDGET:
        forms.append(Form("with fewer outputs", test, named, expected))
    if (waiting := make_loads_wait(test)) != test:
        forms.append(Form("with loads that wait", waiting, named, Expectation(expected.holds)))
    for form in forms:
        label, problems = judge(form, first if form is forms[0] else form.run())
        yield blank | {
            "case": form.name,
            "problem": "\n".join(problems),
            "counts": [f"{form.name}: {label}"],
            "seconds": round(time.monotonic() - start, 2),
        }
        start = time.monotonic()


def read_results(checkout: Path, question: str) -> dict[str, bool]:
    """Those for PTX 7.5 replace those for 6.0."""
    results = {}
    for version in ("6_0", "7_5"):
        path = checkout / f"dartagnan/src/test/resources/PTXv{version}{question}-expected.csv"
        rows = filter(None, csv.reader(path.read_text().splitlines()))
        results |= {name: {"0": False, "1": True}[result] for name, result in rows}
    return results


def list_methods(checkout: Path) -> dict[str, functools.partial]:
    holds, terminates = read_results(checkout, ""), read_results(checkout, "-Liveness")
    methods = {}
    for path in sorted(checkout.glob("litmus/PTX/**/*.litmus")):
        name = path.relative_to(checkout).as_posix()
        expected = Expectation(holds.get(name), terminates.get(name))
        methods[name.removeprefix("litmus/PTX/")] = functools.partial(
            check, path.read_text(), expected
        )
    return methods


if __name__ == "__main__":
    serve(list_methods(Path(sys.argv[1])))
