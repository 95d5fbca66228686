"""Runs each kernel of a file of bug twins, with and without its bug.

The file has `CASES`, a dict of (build, architecture, finding kinds). `build(buggy)` returns a
function, its inputs and the output of the fixed twin.
"""

import contextlib
import functools
import runpy
import sys

import guarantee
import mgpu_interpret
import numpy as np
from worker import run_case, serve


def run_lowered(function, inputs, arch):
    with (
        contextlib.suppress(mgpu_interpret.KernelError),
        mgpu_interpret.interpret(arch, level="lowered", on_error="warn"),
        guarantee.recording() as launches,
    ):
        np.asarray(function(*inputs))
    return launches


def run_twins(build, arch, kinds):
    with run_case("with the bug", arch, on_error="warn") as buggy:
        function, inputs, _ = build(True)
        np.asarray(function(*inputs))
    if any(finding["kind"] in kinds for finding in buggy["findings"]):
        buggy.update(problem="", findings=[])
    else:
        buggy["problem"] += f"\nThe bug is not reported as {' or '.join(sorted(kinds))}"
    yield buggy

    with run_case("fixed", arch, on_error="raise") as fixed:
        function, inputs, expected = build(False)
        with guarantee.recording() as by_default:
            np.testing.assert_array_equal(function(*inputs), expected)
        if any(launch.verdict == "verified" for launch in by_default):
            assert guarantee.check(by_default, run_lowered(function, inputs, arch))
    yield fixed


if __name__ == "__main__":
    cases = runpy.run_path(sys.argv[1])["CASES"]
    serve({name: functools.partial(run_twins, *case) for name, case in cases.items()})
