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

ROOT = Path(__file__).parents[2]
TOOL = Path(os.environ.get("MGPU_ORACLE", ROOT / "build/bin/mgpu-oracle"))


class Answer(NamedTuple):
    # "clean", "too-large", "malformed", or the kind of an error.
    kind: str
    states: int
    witness: str


class Oracle(contextlib.AbstractContextManager):
    def __init__(self):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([TOOL], stdin=pipe, stdout=pipe, text=True)

    def __exit__(self, *exception):
        self.process.communicate()

    def ask(self, program):
        print(program, file=self.process.stdin, flush=True)
        kind, states, *witness = self.process.stdout.readline().split()
        return Answer(kind, int(states), " ".join(witness))


class Run(NamedTuple):
    verdict: str
    # The rules of its errors.
    rules: tuple[str, ...]


def run_mlir(text, *arrays, severity=None):
    options = {"on_error": "warn", "host_threads": 1, "severity": severity or {}}
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
        try:
            result = mgpu_interpret.run(text, *arrays, **options)
        except mgpu_interpret.KernelError as error:
            result = error
    rules = {finding.rule for finding in result.findings if finding.severity == "error"}
    return Run(result.verdict, tuple(sorted(rules)))


def kernel_of(program):
    return emit.table_kernel(program.launch, emit.features_of(program))


def run(program, severity=None):
    return run_mlir(kernel_of(program), emit.table(program), severity=severity)


def disagreement(answer, verdict):
    """Names the way in which the verdict is wrong, if it is."""
    if answer.kind == "too-large":
        return None
    if verdict == "incomplete" or answer.kind == "malformed":
        return "no verdict"
    if answer.kind == "clean":
        return "false error" if verdict == "failed" else None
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
                if simpler != op and emit.form_of(simpler) in emit.FORMS:
                    yield program.with_agent(agent, (*ops[:at], simpler, *ops[at + 1 :]))


def shrink(oracle, program, severity=None):
    """Takes out ops and modifiers for as long as both sides keep their answers."""
    kind, outcome = oracle.ask(program).kind, run(program, severity)
    while True:
        for candidate in simplifications(program):
            if oracle.ask(candidate).kind == kind and run(candidate, severity) == outcome:
                program = candidate
                break
        else:
            return program
