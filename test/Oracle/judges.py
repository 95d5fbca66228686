"""Asks the oracle and the runtime about a program, and shrinks one that they disagree on."""

import contextlib
import io
import os
import subprocess
import warnings
from pathlib import Path
from typing import NamedTuple

import emit
import mgpu_interpret
from forms import can_run, features_of

ROOT = Path(__file__).parents[2]
TOOL = Path(os.environ.get("MGPU_ORACLE", ROOT / "build/bin/mgpu-oracle"))


class Answer(NamedTuple):
    # "clean", "too-large", "unsettled", "malformed", or the kind of an error.
    kind: str
    states: int
    # The steps that lead to the error.
    witness: str
    # The assumptions without which a clean program has one.
    needs: tuple[str, ...]

    @property
    def is_set_aside(self):
        return self.kind in ("too-large", "unsettled")


class Oracle(contextlib.AbstractContextManager):
    def __init__(self):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([TOOL], stdin=pipe, stdout=pipe, text=True)

    def __exit__(self, *exception):
        self.process.communicate()

    def ask(self, program):
        print(program, file=self.process.stdin, flush=True)
        kind, states, *rest = self.process.stdout.readline().split()
        if kind == "clean":
            return Answer(kind, int(states), "", tuple(rest))
        return Answer(kind, int(states), " ".join(rest), ())


class Run(NamedTuple):
    verdict: str
    # The rules of its errors.
    rules: tuple[str, ...]
    assumptions: tuple[str, ...]


def run_mlir(text, *arrays, severity=None):
    # The oracle has no values, and an edit often leaves a cell unwritten.
    severity = {"HB6": "ignore", **(severity or {})}
    options = {"on_error": "warn", "host_threads": 1, "severity": severity}
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
        try:
            result = mgpu_interpret.run(text, *arrays, **options)
        except mgpu_interpret.KernelError as error:
            result = error
    rules = {finding.rule for finding in result.findings if finding.severity == "error"}
    assumptions = {assumption.id for assumption in result.assumptions}
    return Run(result.verdict, tuple(sorted(rules)), tuple(sorted(assumptions)))


def kernel_of(program):
    return emit.table_kernel(program.launch, features_of(program))


def run(program, severity=None):
    return run_mlir(kernel_of(program), emit.table(program), severity=severity)


def is_left_open(program, answer, run):
    """The runtime runs no dependent launch early, so it cannot try all orders of its atomics."""
    has_atomics = program.launch.dependent and "atomic" in features_of(program)
    return bool(has_atomics) and answer.kind != "clean" and run.verdict == "passed"


def disagreement(program, answer, run):
    """Names the way in which the run is wrong, if it is."""
    verdict = run.verdict
    if answer.is_set_aside or is_left_open(program, answer, run):
        return None
    if verdict == "incomplete" or answer.kind == "malformed":
        return "no verdict"
    if answer.kind == "clean":
        if verdict == "failed":
            return "false error"
        return None if set(answer.needs) <= set(run.assumptions) else "unlisted assumption"
    return {"passed": "missed error", "verified": "wrong verified"}.get(verdict)


def simplifications(program):
    for op in dict.fromkeys(program.ops()):
        agents = tuple(tuple(other for other in ops if other != op) for ops in program.agents)
        yield program._replace(agents=agents)
    for agent, ops in enumerate(program.agents):
        for length in (len(ops), 4, 3, 2, 1):
            for at in reversed(range(len(ops) - length + 1) if ops else []):
                yield program.with_agent(agent, ops[:at] + ops[at + length :])
        for at, op in enumerate(ops):
            for simpler in [*map(op.toggle, sorted(op.modifiers)), op._replace(guard="")]:
                if simpler != op and can_run(simpler, program.launch):
                    yield program.with_agent(agent, (*ops[:at], simpler, *ops[at + 1 :]))


def shrink(oracle, program, severity=None):
    """Takes out ops and modifiers for as long as both sides keep their answers."""

    def gist(candidate):
        answer = oracle.ask(candidate)
        return answer.kind, answer.needs

    kind, outcome = gist(program), run(program, severity)
    while True:
        for candidate in simplifications(program):
            if gist(candidate) == kind and run(candidate, severity) == outcome:
                program = candidate
                break
        else:
            return program
