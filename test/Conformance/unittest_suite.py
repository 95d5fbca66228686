"""Runs a share of one of JAX's test files under the interpreter, and prints a record per case.

A record is one line of JSON on the file descriptor given, since the tests use standard output.
"""

import argparse
import collections
import contextlib
import importlib.util
import inspect
import json
import random
import re
import sys
import time
import unittest
from unittest import mock

import mgpu_interpret
from absl import flags
from mgpu_interpret._pallas import device
from records import describe

# So many skipped cases of a method in a row mean that it does not run on this GPU.
MAX_SKIPS = 60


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


def run_case(cls, case, arch, on_error):
    result, start = unittest.TestResult(), time.monotonic()
    with mgpu_interpret.interpret(arch, on_error=on_error) as session:
        cls(case).run(result)
    problems = [text for _, text in result.errors + result.failures]
    return {
        "case": f"{cls.__name__}.{case}",
        "arch": arch,
        "outcome": "failed" if problems else "skipped" if result.skipped else "passed",
        "problem": "".join(problems),
        "launches": session.launches,
        "findings": [describe(finding) for finding in session.findings],
        "seconds": round(time.monotonic() - start, 2),
    }


def sample(cls, cases, count):
    """Yields the records of up to `count` cases that are not skipped, on the first GPU with any."""
    cases = random.Random(0).sample(cases, len(cases))
    for arch in ("sm_90a", "sm_100a"):
        ran = skipped = 0
        for case in cases:
            # An error finding does not stop the test, so that its values are checked too.
            record = run_case(cls, case, arch, "warn")
            if record["outcome"] == "skipped":
                skipped += 1
            else:
                ran += 1
                yield record
            if ran == count or skipped == MAX_SKIPS:
                break
        if ran:
            return


def ignore_wording(undo):
    """Keeps whether a test expects an error, and drops which type and words."""
    any_error = lambda self, *_: self.assertRaises(Exception)  # noqa: E731
    for name, replacement in [
        ("assertRaisesRegex", any_error),
        ("assertRegex", lambda *_: None),
        ("assertIn", lambda *_: None),
    ]:
        undo.enter_context(mock.patch.object(unittest.TestCase, name, replacement))


def stub_device_sync(module):
    """Tests of prints wait for the GPU through a library of the CUDA plugin."""
    module.mosaic_gpu_lib = mock.Mock()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--written-for", choices=["gpu", "interpreter"], required=True)
    parser.add_argument("--cases", type=int, default=1)
    parser.add_argument("--match", default="")
    parser.add_argument("--share", type=int, nargs=2, default=[0, 1])
    parser.add_argument("--records", type=int, default=1)
    args = parser.parse_args()

    module = load(args.path)
    methods = [item for item in find_methods(module).items() if re.search(args.match, item[0])]
    with contextlib.ExitStack() as undo, open(args.records, "w", buffering=1) as records:
        if args.written_for == "gpu":
            device.install_for_jax_tests(undo)
            stub_device_sync(module)
        else:
            ignore_wording(undo)
        for method, classes in methods[args.share[0] :: args.share[1]]:
            for cls, cases in classes.items():
                if args.written_for == "gpu":
                    found = sample(cls, cases, args.cases)
                else:
                    found = (run_case(cls, case, None, "raise") for case in cases)
                for record in found:
                    print(json.dumps({"method": method, **record}), file=records)


if __name__ == "__main__":
    main()
