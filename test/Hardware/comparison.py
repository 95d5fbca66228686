"""Runs the probes in mgpu, and compares their results with what GPUs have given."""

import argparse
import collections
import contextlib
import io
import sys
from pathlib import Path
from zipfile import BadZipFile

import in_mgpu
import mgpu_interpret
import numpy as np
import pallas_probes
from catalogue import list_ptx_probes
from error_bounds import find_breaches
from recording import Recording

RECORDINGS = sorted((Path(__file__).parent / "recordings").glob("*.npz"))


def list_probes(seed):
    return [*list_ptx_probes(seed), *pallas_probes.list_probes(seed)]


def simulate(probe):
    """Returns mgpu's output, or None if mgpu says that it cannot stand by one."""
    with contextlib.redirect_stderr(io.StringIO()):
        if isinstance(probe, pallas_probes.PallasProbe):
            with mgpu_interpret.interpret("sm_90a", numerics="exact"):
                return probe.run()
        try:
            output, result = in_mgpu.run(probe, numerics="exact")
        except mgpu_interpret.KernelError:
            return None
    is_guess = any("PTX does not say" in doubt.message for doubt in result.unverified)
    return None if is_guess or result.verdict == "failed" else output


def find_breaches_of_table(probe, output):
    return np.stack(
        [
            find_breaches(opcode, probe.input, row)
            for opcode, row in zip(probe.rows, output, strict=True)
        ]
    )


def find_differences(probe, actual, recorded):
    if probe.name.startswith("approximations/"):
        return find_breaches_of_table(probe, actual) | find_breaches_of_table(probe, recorded)
    if getattr(probe, "tolerance", 0):
        return ~(abs(actual - recorded) <= probe.tolerance * np.fmax(abs(recorded), probe.floor))
    bits = f"u{actual.itemsize}"
    return actual.view(bits) != recorded.view(bits)


def describe_differences(probe, actual, recorded):
    """Returns a line for each row of results that has any."""
    names = getattr(probe, "rows", None) or ["results"]
    tables = (find_differences(probe, actual, recorded), actual, recorded)
    lines = []
    for name, wrong, *rows in zip(names, *(t.reshape(len(names), -1) for t in tables), strict=True):
        if wrong.any():
            first = wrong.argmax()
            ours, theirs = (f"{row.view(f'u{row.itemsize}')[first]:#x}" for row in rows)
            example = f"number {first} is {ours} here and {theirs} on the GPU"
            lines.append(f"{name}: {wrong.sum()} of {len(wrong)} differ; {example}")
    return lines


def judge(probe, recording):
    """Returns a label for the counts, and what is wrong."""
    actual, recorded = simulate(probe), recording and recording.find(probe)
    if actual is None:
        return "not modelled", ["mgpu cannot run it"] * getattr(probe, "is_modelled", True)
    if recorded is None:
        return "not recorded", ["the recording lacks it, or has another version"] * bool(recording)
    if lines := describe_differences(probe, actual, recorded):
        return "different", lines
    return "the same bits" if actual.tobytes() == recorded.tobytes() else "within bounds", []


def compare(recording):
    """Prints a report, and returns whether nothing is wrong."""
    print(recording.about if recording else "Nothing has been recorded, so the probes only run.")
    counts, is_right = collections.defaultdict(collections.Counter), True
    for probe in list_probes(recording.about["seed"] if recording else 0):
        label, problems = judge(probe, recording)
        counts[probe.name.split("/")[0]][label] += 1
        is_right &= not problems
        for problem in problems:
            print(f"{probe.name}: {problem}", flush=True)
    for family, labels in counts.items():
        print(f"{family:<16}", "; ".join(f"{label}: {n}" for label, n in labels.most_common()))
    return is_right


def main():
    parser = argparse.ArgumentParser(prog="./dev hardware compare", description=__doc__)
    about = "what `./dev hardware record` wrote (default: the project's own recordings)"
    parser.add_argument("files", nargs="*", type=Path, default=RECORDINGS, help=about)
    recordings = []
    for path in parser.parse_args().files:
        try:
            recordings.append(Recording.load(path))
        except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
            parser.error(f"{path} is not a recording: {error}")
    return int(False in [compare(recording) for recording in recordings or [None]])


if __name__ == "__main__":
    sys.exit(main())
