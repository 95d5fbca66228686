"""Runs the methods of one of JAX's test files, unedited, under the interpreter."""

import argparse
import collections
import contextlib
import functools
import importlib.util
import inspect
import random
import re
import sys
import types
import unittest
from pathlib import Path
from unittest import mock

import guarantee
import hypothesis
import numpy as np
import ptx_dump
import wording
from absl import flags
from worker import run_case, serve

# So many skipped cases of a method in a row mean that it does not run on this GPU.
MAX_SKIPS = 60
HYPOTHESIS_EXAMPLES = 3


def supply_missing_modules(path):
    """Provides the modules that JAX's tests import, and a CPU-only install lacks."""
    # Mosaic GPU would look for the plugin's files, so it is imported first.
    mosaic = importlib.import_module("jax.experimental.mosaic.gpu")
    # Its test_util.py is only in the checkout.
    mosaic.__path__.append(str(Path(path).parents[2] / "jax/experimental/mosaic/gpu"))

    def setup_hypothesis():
        settings = hypothesis.settings
        settings.register_profile(
            "conformance",
            max_examples=HYPOTHESIS_EXAMPLES,
            derandomize=True,
            deadline=None,
            database=None,
            phases=[hypothesis.Phase.explicit, hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        settings.load_profile("conformance")

    for name, module in {
        # Tests of prints wait for the GPU through this library of the CUDA plugin.
        "jax._src.lib.mosaic_gpu": mock.Mock(),
        "jax._src.hypothesis_test_util": types.SimpleNamespace(setup_hypothesis=setup_hypothesis),
    }.items():
        sys.modules[name] = module
        parent, _, child = name.rpartition(".")
        setattr(sys.modules[parent], child, module)


def load(path):
    spec = importlib.util.spec_from_file_location("suite", path)
    module = sys.modules["suite"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    flags.FLAGS.mark_as_parsed()
    return module


def find_methods(module):
    """Returns the cases of each method as it is written, by the class that runs them."""
    methods = collections.defaultdict(lambda: collections.defaultdict(list))
    for cls in vars(module).values():
        if not (isinstance(cls, type) and issubclass(cls, unittest.TestCase)):
            continue
        for case in unittest.defaultTestLoader.getTestCaseNames(cls):
            owner = next(base for base in cls.__mro__ if case in vars(base))
            written = inspect.unwrap(getattr(cls, case)).__code__.co_name
            name = written if written.startswith("test") else re.sub(r"\d+$", "", case)
            methods[f"{owner.__name__}.{name}"][cls].append(case)
    return methods


def run_test(cls, case, arch, on_error, **options):
    result = unittest.TestResult()
    # Libraries import it in passing, and the tests that capture output then skip.
    sys.modules.pop("pytest", None)
    with run_case(f"{cls.__name__}.{case}", arch, on_error=on_error, **options) as record:
        cls(case).run(result)
        record["problem"] = "".join(text for _, text in result.errors + result.failures)
        record["skipped"] = bool(result.skipped) and not record["problem"]
        record["skip_reason"] = "".join(reason for _, reason in result.skipped)
    return record


def run_at_both_levels(cls, case, arch, **options):
    """Returns the lowered run's record. It has a problem if the default level claims more."""

    def run(level):
        np.random.seed(0)
        with guarantee.recording() as launches:
            return run_test(cls, case, arch, "warn", **options | {"level": level}), launches

    record, lowered = run("lowered")
    if record["launches"]:
        try:
            record["compared"] = guarantee.check(run(None)[1], lowered)
        except AssertionError as error:
            record["problem"] = f"The levels differ: {error}"
    return record


def sample(cls, cases, count, run):
    """Yields the records of up to `count` cases that are not skipped, on the first GPU with any."""
    cases = random.Random(0).sample(cases, len(cases))
    for arch in ("sm_90a", "sm_100a", "sm_103a"):
        ran = skipped = 0
        for case in cases:
            record = run(cls, case, arch)
            if record["skipped"]:
                skipped += 1
            else:
                ran += 1
                if not record["launches"] and not record["problem"]:
                    record["problem"] = "The test passes, but runs no kernel"
                yield record
            if ran == count or skipped == MAX_SKIPS:
                break
        if ran:
            return


def run_method(name, classes, args):
    settings = [setting for pattern, setting in args.severity if re.fullmatch(pattern, name)]
    for cls, cases in classes.items():
        if args.written_for == "gpu":
            # An error finding does not stop the test, so that its values are checked too.
            run = functools.partial(run_test, on_error="warn", level=args.level)
            run = run_at_both_levels if args.both_levels else run
            yield from sample(
                cls, cases, args.cases, functools.partial(run, lockstep=args.lockstep)
            )
            continue
        arch = "tpu" if args.written_for == "tpu-interpreter" else None
        severity = dict(setting.rsplit("=", 1) for setting in settings)
        for case in cases:
            # A kernel for an interpreter need not compile, and may ask for a tolerance.
            record = run_test(cls, case, arch, "raise", severity=severity, allows_caps=True)
            if not (record["skipped"] and args.own_skips.search(record["skip_reason"])):
                yield record


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument(
        "--written-for", choices=["gpu", "interpreter", "tpu-interpreter"], required=True
    )
    parser.add_argument("--cases", type=int, default=1)
    parser.add_argument("--level")
    parser.add_argument("--both-levels", action="store_true")
    parser.add_argument("--lockstep", action="store_true")
    parser.add_argument(
        "--severity", nargs=2, action="append", default=[], metavar=("METHODS", "SETTING")
    )
    parser.add_argument("--own-skips", type=re.compile, default="(?!)")
    args = parser.parse_args()

    if args.written_for == "gpu":
        supply_missing_modules(args.path)
    module = load(args.path)
    with contextlib.ExitStack() as undo:
        if args.written_for == "gpu":
            ptx_dump.install(undo)
        else:
            wording.install(undo)
        methods = find_methods(module).items()
        serve(
            {name: functools.partial(run_method, name, classes, args) for name, classes in methods}
        )


if __name__ == "__main__":
    main()
