"""Runs mutants of the lit tests that pass the verifier, and saves any that crashes or hangs."""

import argparse
import contextlib
import multiprocessing
import os
import random
import signal
import sys
import time
from pathlib import Path

import mgpu_interpret
import mutants
import numpy as np
from mgpu_interpret._program import compile_program

RUNS_PER_MUTANT = 24
SECONDS_TO_HANG = 120
LIMITS = {"max_steps": 10_000, "max_memory": 64, "max_schedules": 4}
MODES = [
    {},
    {},
    {"sync_only": True},
    {"stop_at_nan": True},
]
EXTRAS = [
    {},
    {},
    {"trace": os.devnull},
    {"log": True},
    {"checks": False},
    {"seed": 7},
    {"replay": "sample:3"},
    {"replay": "path:0.9-2.1"},
    {"sms": 2},
    {"arch": "sm_90a"},
    {"fill": "zero"},
    {"severity": {"resource-limit": "ignore", "out-of-bounds": "ignore"}},
]


def verifies(text):
    try:
        compile_program(text.encode())
    except ValueError:
        return False
    return True


def make_mutant(rng, mutator):
    """Returns a program that verifies, and the constants that it takes as arguments."""
    text = rng.choice(mutator.programs)
    wanted = rng.choice([1, 1, 2, 4])
    for _ in range(16):
        mutant = mutator.mutate(text)
        if wanted and mutant != text and mutants.MAIN in mutant and verifies(mutant):
            text, wanted = mutant, wanted - 1
    lifted, constants = mutants.lift_constants(text)
    return (lifted, constants) if verifies(lifted) else (text, [])


def describe(values, constants, settings):
    """Returns the flags with which mgpu-opt repeats a run."""
    flags = [f"--input={kind}={value}" for value, (_, kind) in zip(values, constants, strict=True)]
    for name, value in settings.items():
        spelled = ",".join(map("=".join, value.items())) if isinstance(value, dict) else value
        flags.append(f"--{name.replace('_', '-')}={spelled}")
    return " ".join(flags)


def run_mutant(mutator, seed, record, runs):
    """Writes each program to `record` before it touches it."""
    rng = mutator.rng = random.Random(seed)
    signal.alarm(SECONDS_TO_HANG)
    record.write_text(f"// The verifier failed while seed {seed} made a mutant.\n")
    text, constants = make_mutant(rng, mutator)
    if not verifies(text):
        return
    mode = rng.choice(MODES)
    for _ in range(RUNS_PER_MUTANT if constants else 3):
        values = [value for value, _ in constants]
        for n in rng.sample(range(len(values)), min(rng.choice([0, 1, 1, 2]), len(values))):
            values[n] = mutants.pick_number(rng, values[n])
        arrays = [
            np.array(value % 2**64, np.uint64).astype(np.int32 if kind == "i32" else np.int64)
            for value, (_, kind) in zip(values, constants, strict=True)
        ]
        settings = LIMITS | mode | rng.choice(EXTRAS)
        record.write_text(f"// --interpret {describe(arrays, constants, settings)}\n{text}")
        signal.alarm(SECONDS_TO_HANG)
        with (
            open(os.devnull, "w") as nowhere,
            contextlib.redirect_stdout(nowhere),
            contextlib.redirect_stderr(nowhere),
            contextlib.suppress(mgpu_interpret.KernelError),
        ):
            runs.value += 1
            mgpu_interpret.run(text, *arrays, on_error="warn", **settings)


def run_logged(log, *arguments):
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644), 2)
    run_mutant(*arguments)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where failures are saved")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=random.randrange(10**9), help="the first one")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    os.environ["MGPU_CACHE_DIR"] = os.devnull
    mutator = mutants.Mutator(None, mutants.list_programs())
    # Each child then finds MLIR and LLVM set up.
    mgpu_interpret.run("func.func @main() { return }")
    processes = multiprocessing.get_context("fork")
    runs = processes.RawValue("q")
    seed, failures, deadline = args.seed, 0, time.monotonic() + args.seconds
    while seed == args.seed or time.monotonic() < deadline:
        record, log = args.folder / f"{seed}.mlir", args.folder / f"{seed}.log"
        child = processes.Process(target=run_logged, args=(log, mutator, seed, record, runs))
        child.start()
        child.join()
        if child.exitcode == 0:
            record.unlink()
            log.unlink()
        else:
            failures += 1
            print(
                f"{record}: {'hangs' if child.exitcode == -signal.SIGALRM else 'fails'}; see {log}"
            )
        seed += 1
    print(f"{seed - args.seed} mutants, {runs.value} runs, {failures} failures")
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
