"""The side of a runner that talks to run.py.

A runner writes a line of JSON with the names of its methods. Then, for each name that it reads from
standard input, it runs that method and writes a line with the records of its cases.
"""

import contextlib
import faulthandler
import json
import os
import sys
import time

import mgpu_interpret

# A method that takes longer ends its process, with a traceback.
MAX_SECONDS = 1200
# Several runners share the machine, and the results must not depend on its size.
MAX_MIB = 4096


def serve(methods):
    """Takes a dict from names to functions that yield records."""
    # Tests print, and some capture what is written to the descriptor.
    with os.fdopen(os.dup(1), "w", buffering=1) as replies:
        os.dup2(2, 1)
        faulthandler.enable()
        print(json.dumps(list(methods)), file=replies)
        for line in sys.stdin:
            faulthandler.dump_traceback_later(MAX_SECONDS, exit=True)
            print(json.dumps(list(methods[line.rstrip("\n")]())), file=replies)
            faulthandler.cancel_dump_traceback_later()


@contextlib.contextmanager
def run_case(name, arch, watch=contextlib.nullcontext, allows_caps=False, **options):
    """Yields a record, in which the body sets "problem" or "skipped". An exception is a problem.

    `watch` takes the session, and returns a context for the body. Something that is not modelled is
    a problem too, unless `allows_caps` is set and the run has gone on.
    """
    record = {"case": name, "arch": arch, "problem": "", "skipped": False}
    start = time.monotonic()
    block = mgpu_interpret.interpret(arch, max_memory=MAX_MIB, **options)
    try:
        with block as session, watch(session):
            yield record
    except Exception as error:
        record["problem"] += f"{type(error).__name__}: {error}"
    unsupported = [str(finding) for finding in session.findings if finding.kind == "unsupported"]
    if allows_caps and session.verdict != "incomplete":
        unsupported = []
    record.update(
        problem=record["problem"] or "\n".join(unsupported),
        launches=session.launches,
        verdict=session.verdict,
        schedules=session.schedules,
        unverified=[f"{at}: {at.message}" for at in session.unverified],
        assumptions=sorted({each.id for each in session.assumptions}),
        findings=[
            {"rule": found.rule, "kind": found.kind, "severity": found.severity, "text": str(found)}
            for found in session.findings
        ],
        seconds=round(time.monotonic() - start, 2),
    )
