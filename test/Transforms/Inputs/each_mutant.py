"""Prints each mutant of a file on one line: its kind, its op, and the function that it leaves.

A second argument picks the kinds that start with it.
"""

import os
import re
import subprocess
import sys


def mgpu_opt(*arguments):
    command = ["mgpu-opt", sys.argv[1], *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def bodies(module):
    functions = re.findall(r"^  func\.func [^\n]*\{\n(.*?)^    return", module, re.M | re.S)
    return ["; ".join(map(str.strip, body.splitlines())) for body in functions]


original = bodies(mgpu_opt())
for row in mgpu_opt("--mgpu-mutate-sync", "-o", os.devnull).splitlines():
    number, kind, op, *_ = row.split("\t")
    if not kind.startswith("".join(sys.argv[2:])):
        continue
    mutated = bodies(mgpu_opt(f"--mgpu-mutate-sync=mutant={number}"))
    [changed] = [new for old, new in zip(original, mutated, strict=True) if old != new]
    print(f"{kind} {op}: {changed or 'nothing'}".replace("mgpu.", ""))
