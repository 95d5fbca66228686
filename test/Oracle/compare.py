"""Compares the runtime with the oracle on random programs, or on one that is given."""

import argparse
import random
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

import emit
from edits import generate
from families import FAMILIES
from judges import Answer, Oracle, Run, disagreement, is_left_open, kernel_of, run, shrink
from program import Program, parse_program


class Outcome(NamedTuple):
    program: Program
    answer: Answer
    run: Run

    @property
    def disagreement(self):
        return disagreement(self.program, self.answer, self.run)

    def __str__(self):
        return (
            f"{self.program}\n"
            f"  oracle: {self.answer.kind} {self.answer.witness}{' '.join(self.answer.needs)}\n"
            f"  runtime: {self.run.verdict} {' '.join(self.run.rules + self.run.assumptions)}"
        )


def draw(oracle, family, count, seed):
    """Gives distinct programs with their answers: `count`, and any that are set aside."""
    rng = random.Random(f"{family} {seed}")
    answers = {}
    while count:
        program = generate(rng, family)
        if program not in answers:
            answers[program] = oracle.ask(program)
            count -= not answers[program].is_set_aside
    return answers


def compare(family, count, seed):
    with Oracle() as oracle:
        answers = draw(oracle, family, count, seed)
    # Programs of one kernel run in a row, so that it is compiled once.
    return [Outcome(p, answers[p], run(p)) for p in sorted(answers, key=kernel_of)]


def shrunk(outcome):
    with Oracle() as oracle:
        program = shrink(oracle, outcome.program)
        return Outcome(program, oracle.ask(program), run(program))


def tally(outcomes):
    counts = Counter()
    for outcome in outcomes:
        if outcome.answer.is_set_aside:
            counts["set aside"] += 1
            continue
        counts["programs"] += 1
        counts["clean" if outcome.answer.kind == "clean" else "faulty"] += 1
        counts["verified"] += outcome.run.verdict == "verified"
        counts["disagree"] += outcome.disagreement is not None
        counts["open"] += is_left_open(*outcome)
        counts["states"] += outcome.answer.states
    return counts


def report(by_family, examples):
    outcomes = [outcome for family in by_family.values() for outcome in family]
    columns = ["programs", "clean", "faulty", "verified", "open", "disagree", "set aside", "states"]
    print(f"{'':14}", *(f"{column:>10}" for column in columns))
    for name, family in [*by_family.items(), ("all", outcomes)]:
        counts = tally(family)
        print(f"{name:14}", *(f"{counts[column]:10}" for column in columns))
    for title, names in {
        "The oracle's answers": (outcome.answer.kind for outcome in outcomes),
        "Assumptions that it needs": (
            name for outcome in outcomes for name in outcome.answer.needs
        ),
        "The runtime's verdicts": (outcome.run.verdict for outcome in outcomes),
        "The runtime's errors": (rule for outcome in outcomes for rule in outcome.run.rules),
    }.items():
        print(f"{title}:", ", ".join(f"{name} {n}" for name, n in Counter(names).most_common()))

    groups = defaultdict(list)
    for family, members in by_family.items():
        for outcome in members:
            if outcome.disagreement:
                answer = outcome.answer.kind, *outcome.answer.needs
                groups[outcome.disagreement, family, *answer, *outcome.run.rules].append(outcome)
    for key, group in sorted(groups.items()):
        print(f"\n{', '.join(key)}: {len(group)}")
        for outcome in group[:examples]:
            print(shrunk(outcome))
    return not groups


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=2000, help="split among the families")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--examples", type=int, default=1, help="to shrink, of each disagreement")
    parser.add_argument("--show", metavar="PROGRAM", help="print its answers and its MLIR")
    args = parser.parse_args()

    if args.show:
        program = parse_program(args.show)
        with Oracle() as oracle:
            outcome = Outcome(program, oracle.ask(program), run(program))
        print(*(f"// {line}" for line in str(outcome).splitlines()), sep="\n")
        print(emit.standalone(program), end="")
        return outcome.disagreement is None

    count = -(-args.programs // len(args.families))
    with ProcessPoolExecutor(args.jobs, get_context("spawn")) as pool:
        jobs = {family: pool.submit(compare, family, count, args.seed) for family in args.families}
    return report({family: job.result() for family, job in jobs.items()}, args.examples)


if __name__ == "__main__":
    sys.exit(not main())
