"""Runs each kernel of a file of bug twins, with and without its bug, and prints a record for each.

The file has `CASES`, a dict of (build, architecture, finding kinds). `build(buggy)` returns a
function, its inputs and the output of the fixed twin.
"""

import contextlib
import json
import runpy
import sys

import mgpu_interpret
import numpy as np


def run(build, arch, buggy):
    right = False
    with (
        contextlib.suppress(mgpu_interpret.KernelError),
        mgpu_interpret.interpret(arch, on_error="warn") as session,
    ):
        function, inputs, expected = build(buggy)
        right = np.array_equal(function(*inputs), expected)
    return session, right


def main(path, descriptor):
    with open(int(descriptor), "w") as records:
        for name, (build, arch, kinds) in runpy.run_path(path)["CASES"].items():
            buggy, _ = run(build, arch, True)
            fixed, right = run(build, arch, False)
            record = {
                "name": name,
                "found": any(finding.kind in kinds for finding in buggy.findings),
                "clean": right and fixed.verdict in ("passed", "verified"),
                "warnings": [finding.rule for finding in fixed.findings],
            }
            print(json.dumps(record), file=records)


if __name__ == "__main__":
    main(*sys.argv[1:])
