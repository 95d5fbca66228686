"""Runs every mutant of the examples and of the kernels that JAX ships, and prints the counts.

It exits with 1 if a survivor has no reason in harmless.toml, if a reason there is stale, if the
survivors are not as many as were last recorded, or if a sync-only run has other findings.
"""

import argparse
import json
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import reasons
import shipped
import tool
from example_kernels import EXAMPLES
from judge import Judge

NAMES = [*EXAMPLES, *shipped.KERNELS]
# A reason's patterns may be wide enough to hide a mutant that was caught before. Its count is not.
RECORD = Path(__file__).with_name("survivors.json")
COLUMNS = ["mutants", "error", "warning", "assumed", *reasons.CAUSES, "verified"]


def count(name, outcomes):
    counts = Counter(mutants=len(outcomes))
    for outcome in outcomes:
        if outcome.fate != "survivor":
            counts[outcome.fate] += 1
        elif reason := reasons.find_reason(name, outcome.mutant):
            counts[reason.cause] += 1
            counts["verified"] += outcome.verdict == "verified"
    return counts


def print_row(name, cells):
    padded = (f"{cell:>{len(column)}}" for cell, column in zip(cells, COLUMNS, strict=True))
    print(f"| {name:{max(map(len, NAMES))}} | {' | '.join(padded)} |", flush=True)


def print_outcomes(outcomes):
    for outcome in outcomes:
        mutant, found = outcome.mutant, ",".join(outcome.new_rules) or outcome.verdict
        print(f"{mutant.number:4} {outcome.fate:8} {found:10} {mutant.key}")


def parse_arguments():
    parser = argparse.ArgumentParser(prog="./dev mutate", description=__doc__)
    parser.add_argument(
        "--kernel", action="append", choices=NAMES, help="run only this one; may be repeated"
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="mutants to run at once")
    parser.add_argument("--verbose", action="store_true", help="print what became of each mutant")
    parser.add_argument("--record", action="store_true", help=f"update {RECORD.name}")
    return parser.parse_args()


def main():
    options = parse_arguments()
    total, recorded = Counter(), json.loads(RECORD.read_text())
    problems = [
        f"{name}: a reason names it, but there is no such kernel"
        for name in sorted({name for r in reasons.REASONS for name in r.kernels} - set(NAMES))
    ]
    print_row("kernel", COLUMNS)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        for name in options.kernel or NAMES:
            kernel = EXAMPLES.get(name) or shipped.write(Path(folder), name)
            outcomes = list(pool.map(Judge(kernel).judge, tool.list_mutants(kernel)))
            if options.verbose:
                print_outcomes(outcomes)
            counts = count(name, outcomes)
            print_row(name, [counts[column] for column in COLUMNS])
            total += counts
            problems += filter(None, (reasons.find_problem(name, each) for each in outcomes))
            problems += reasons.find_stale(name, outcomes)
            survivors = {cause: counts[cause] for cause in reasons.CAUSES if counts[cause]}
            if options.record:
                recorded[name] = survivors
                RECORD.write_text(json.dumps(recorded, indent=2, sort_keys=True) + "\n")
            elif survivors != recorded.get(name):
                problems.append(
                    f"{name}: the survivors are {survivors}, but were {recorded.get(name)}; "
                    "if that is right, run with --record"
                )
    print_row("total", [total[column] for column in COLUMNS])
    for problem in problems:
        print(f"error: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
