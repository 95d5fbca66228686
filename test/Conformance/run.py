"""Runs test suites from outside this repository, and compares the results with pins.toml.

A suite whose path is not given is reported as not run. The exit status is 1 if a result differs
from its pin or a target is missed. docs/conformance.md has the method and the counts.
"""

import argparse
import dataclasses
import json
import os
import re
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pool
from scoring import Pins, Score

HERE = Path(__file__).parent
# The options that give paths.
SOURCES = {
    "jax-checkout": "a checkout of jax-ml/jax at the tag jax-v0.11.0",
    "later-jax-checkout": "a checkout of jax-ml/jax at the commit cec06d116c",
    "interpreter-tests": "gpu_pallas_interpret_test.py, as written for the newest JAX",
    "llvm-checkout": "a checkout of llvm/llvm-project at a tag of release 22",
    "dat3m-checkout": "a checkout of hernanponcedeleon/Dat3M at the commit 30640123b",
    "zluda-checkout": "a checkout of vosen/ZLUDA at the commit 8a7931be87",
    "tensor-cores": "a folder of dot products recorded on GPUs; see tensor_core_suite.py",
    "bug-twins": "a file of kernels with and without a bug; see bug_twins.py",
}


@dataclasses.dataclass(frozen=True)
class Suite:
    name: str
    runner: str
    jax: tuple[str, ...]
    # A key of SOURCES, and the suite's file under that path.
    source: str | None = None
    file: str = ""
    # For unittest_suite.py: "gpu", "interpreter" or "tpu-interpreter".
    written_for: str | None = None
    environment: dict[str, str] = dataclasses.field(default_factory=dict)
    # The share of methods that must pass. With None, all but the deliberate differences must.
    target: float | None = None
    # For unittest_suite.py: these options of its blocks. The level also chooses among pins.
    level: str | None = None
    lockstep: bool = False
    # For unittest_suite.py: whether each case also runs at the default level, for guarantee.py.
    both_levels: bool = False
    # For unittest_suite.py: patterns of methods, each with a severity that those run under.
    severity: tuple[tuple[str, str], ...] = ()
    # The same: the reasons for which its tests skip cases on any machine. Those are not counted.
    own_skips: str | None = None
    # Its table in pins.toml, if that does not have its name.
    table: str | None = None

    @property
    def is_sampled(self):
        """Whether only some cases of a method run, and one that passes is enough."""
        return self.written_for == "gpu"

    @property
    def pins_findings(self):
        """A test of an interpreter says itself whether it expects an error."""
        return self.written_for != "interpreter"


# These tests expect the interpreter to go on after a race, and then ask whether it found one.
RACES_WARN = ((".*", "data-race=warning"), (".*", "missing-fence=warning"))

SUITES = [
    Suite("shipped", "shipped_kernels.py", jax=("newest", "oldest")),
    Suite(
        "shipped-lowered",
        "lowered_kernels.py",
        jax=("newest", "oldest"),
        level="lowered",
        table="shipped",
    ),
    *(
        Suite(
            f"shipped-{count}-devices",
            "shipped_collectives.py",
            jax=("newest", "oldest"),
            environment={"JAX_NUM_CPU_DEVICES": str(count)},
        )
        for count in (2, 8)
    ),
    Suite("verified", "verified_kernels.py", jax=("newest",)),
    Suite("twins", "bug_twins.py", jax=("newest", "oldest"), source="bug-twins"),
    Suite(
        "interpreter",
        "unittest_suite.py",
        jax=("newest",),
        source="interpreter-tests",
        written_for="interpreter",
        # Two tests want NumPy's matmul bit for bit, and OpenBLAS's order of sums goes by the CPU.
        environment={"OPENBLAS_CORETYPE": "Nehalem"},
        # It has no commit_smem, and leaves `detect_races` off.
        severity=((r".*\.test_copy_smem_to_gmem_out_of_bounds", "PX2=warning"),),
    ),
    Suite(
        "races",
        "unittest_suite.py",
        jax=("newest",),
        source="later-jax-checkout",
        file="tests/pallas/gpu_pallas_interpret_race_detection_test.py",
        written_for="interpreter",
        severity=(*RACES_WARN, (".*", "HB6=warning")),
        own_skips="gmem_commit.clock",
    ),
    Suite(
        "tcgen05-races",
        "unittest_suite.py",
        # Kernels here and in the next suite write to their inputs, which JAX 0.12 refuses.
        jax=("oldest",),
        source="later-jax-checkout",
        file="tests/pallas/gpu_pallas_interpret_tcgen05_race_detection_test.py",
        written_for="interpreter",
        severity=(*RACES_WARN, (".*", "HB6=warning")),
    ),
    Suite(
        "cluster-barriers",
        "unittest_suite.py",
        jax=("oldest",),
        source="later-jax-checkout",
        file="tests/pallas/gpu_pallas_interpret_cluster_barrier_test.py",
        written_for="interpreter",
        severity=RACES_WARN,
        own_skips="with_race_in_round|Not expecting races|not a subset of cluster axes",
    ),
    Suite(
        "mosaic",
        "unittest_suite.py",
        jax=("oldest",),
        source="jax-checkout",
        file="tests/pallas/mosaic_gpu_test.py",
        written_for="gpu",
        target=0.9,
    ),
    Suite(
        "mosaic-lowered",
        "unittest_suite.py",
        jax=("oldest",),
        source="jax-checkout",
        file="tests/pallas/mosaic_gpu_test.py",
        written_for="gpu",
        target=0.98,
        level="lowered",
        both_levels=True,
        table="mosaic",
    ),
    Suite(
        "mosaic-direct",
        "unittest_suite.py",
        jax=("oldest",),
        source="jax-checkout",
        file="tests/mosaic/gpu_test.py",
        written_for="gpu",
        target=0.85,
        level="lowered",
        # In some tests one thread copies what the others are still storing, and is just slower.
        lockstep=True,
    ),
    Suite(
        "distributed",
        "unittest_suite.py",
        jax=("oldest",),
        source="jax-checkout",
        file="tests/pallas/gpu_pallas_distributed_test.py",
        written_for="gpu",
        environment={"JAX_NUM_CPU_DEVICES": "4"},
        target=0.9,
    ),
    Suite(
        "distributed-lowered",
        "unittest_suite.py",
        jax=("oldest",),
        source="jax-checkout",
        file="tests/pallas/gpu_pallas_distributed_test.py",
        written_for="gpu",
        environment={"JAX_NUM_CPU_DEVICES": "4"},
        target=0.9,
        level="lowered",
        table="distributed",
    ),
    Suite(
        "tpu",
        "unittest_suite.py",
        jax=("oldest",),
        source="jax-checkout",
        file="tests/pallas/tpu_pallas_interpret_distributed_test.py",
        written_for="tpu-interpreter",
        severity=RACES_WARN,
        environment={"JAX_NUM_CPU_DEVICES": "8"},
        target=0.9,
    ),
    Suite(
        "llvm",
        "llvm_suite.py",
        jax=("newest",),
        source="llvm-checkout",
        file="mlir/test/Integration/GPU/CUDA",
    ),
    Suite(
        "llvm-ptx",
        "llvm_suite.py",
        jax=("newest",),
        source="llvm-checkout",
        file="mlir/test/Integration/GPU/CUDA",
        environment={"MGPU_LOWERS_TO_PTX": "1"},
        level="lowered",
        table="llvm",
    ),
    Suite(
        "zluda",
        "zluda_suite.py",
        jax=("newest",),
        source="zluda-checkout",
        file="ptx/src/test/spirv_run",
        target=0.98,
    ),
    Suite("dat3m", "dat3m_suite.py", jax=("newest",), source="dat3m-checkout"),
    Suite(
        "tensor-cores",
        "tensor_core_suite.py",
        jax=("newest",),
        source="tensor-cores",
        environment={"PYTHONPATH": str(HERE.parent / "Hardware")},
    ),
]


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def pattern(text):
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def parse_arguments():
    parser = argparse.ArgumentParser(prog="./dev conformance", description=__doc__)
    add = parser.add_argument
    for name, meaning in SOURCES.items():
        add(f"--{name}", dest=name, type=Path, metavar="PATH", help=meaning)
    names = [suite.name for suite in SUITES]
    add("--suite", action="append", choices=names, help="run only this suite; may be repeated")
    add("--match", type=pattern, metavar="REGEX", help="run only these methods; checks no target")
    add("--cases", type=positive, default=1, metavar="N", help="cases per class of a GPU test")
    add("--jobs", type=positive, default=os.cpu_count() or 1, metavar="N", help="processes")
    add("--records", type=Path, metavar="FILE", help="write each case as a line of JSON")
    add("--oldest-jax", type=Path, required=True, metavar="PATH", help="set by ./dev")
    args = parser.parse_args()
    for suite in SUITES:
        path = locate(suite, args)
        if path and not path.exists():
            parser.error(f"--{suite.source}: {path} does not exist")
        if suite.source and not path and suite.name in (args.suite or ()):
            parser.error(f"the suite '{suite.name}' needs --{suite.source}")
    if not args.oldest_jax.is_dir():
        parser.error(f"--oldest-jax: there is no folder {args.oldest_jax}")
    return args


def locate(suite, args):
    root = vars(args).get(suite.source)
    return root and root / suite.file


def make_command(suite, args):
    command = [sys.executable, HERE / suite.runner]
    if suite.source:
        command.append(locate(suite, args))
    if suite.written_for:
        command += ["--written-for", suite.written_for, "--cases", str(args.cases)]
        command += ["--level", suite.level] if suite.level else []
        command += ["--lockstep"] if suite.lockstep else []
        command += ["--both-levels"] if suite.both_levels else []
        command += ["--own-skips", suite.own_skips] if suite.own_skips else []
        command += [word for pair in suite.severity for word in ("--severity", *pair)]
    return command


def make_environment(suite, jax, args):
    environment = {**os.environ, "JAX_PLATFORMS": "cpu", **suite.environment}
    if jax == "oldest":
        paths = [str(args.oldest_jax), os.environ.get("PYTHONPATH")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    return environment


def find_jax_version(environment):
    script = "import importlib.metadata as m; print(m.version('jax'), end='')"
    return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)


def save(path, suite, version, results):
    with path.open("a") as file:
        for method, cases in results.items():
            for case in cases:
                record = {"suite": suite.name, "jax": version, "method": method, **case}
                print(json.dumps(record), file=file)


def run_suite(suite, jax, pins, args):
    """Prints the suite's report. Returns whether all is as it should be."""
    environment, start = make_environment(suite, jax, args), time.monotonic()
    version = find_jax_version(environment)
    print(f"\n== {suite.name}, on JAX {version}", flush=True)

    def is_wanted(method):
        return method not in pins.left_out and (not args.match or args.match.search(method))

    try:
        names, results = pool.run_methods(
            make_command(suite, args), environment, is_wanted, args.jobs
        )
    except pool.RunnerDiedError as error:
        print(f"FAILED: the suite cannot be loaded:\n{error}")
        return False
    if args.records:
        save(args.records, suite, version, results)
    score = Score(suite, pins, names, results)
    failures = [f"DRIFT: {text}" for text in score.drift()]
    if not args.match and (missed := score.missed_target()):
        failures.append(f"MISSED TARGET: {missed}")
    print(*score.describe(), *failures, f"took {time.monotonic() - start:.0f} s", sep="\n")
    return not failures


def main():
    args = parse_arguments()
    pins = tomllib.loads((HERE / "pins.toml").read_text())
    if args.records:
        args.records.write_text("")
    outcomes = {"as pinned": [], "FAILED": [], "not run": []}
    for suite in SUITES:
        if args.suite and suite.name not in args.suite:
            outcomes["not run"].append(suite.name)
        elif suite.source and not locate(suite, args):
            outcomes["not run"].append(f"{suite.name} (needs --{suite.source})")
        else:
            table, level = pins.get(suite.table or suite.name, {}), suite.level or "default"
            is_good = [run_suite(suite, jax, Pins(table, jax, level), args) for jax in suite.jax]
            outcomes["as pinned" if all(is_good) else "FAILED"].append(suite.name)
    print()
    for outcome, names in outcomes.items():
        if names:
            print(f"{outcome}: {', '.join(names)}")
    return 1 if outcomes["FAILED"] else 0


if __name__ == "__main__":
    sys.exit(main())
