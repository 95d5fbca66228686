"""Records what a Hopper GPU gives for the probes. It needs NumPy and JAX for CUDA, but not mgpu."""

import argparse
import datetime
import functools
import os
import subprocess
import sys
from pathlib import Path

import jax
import pallas_probes
from catalogue import list_ptx_probes
from on_gpu import Gpu
from recording import Recording


def record(recording, probe, run, gpu):
    """Returns whether the probe gave the same result twice. After a fault, nothing more can run."""
    print(probe.name, flush=True)
    try:
        first, second = run(), run()
    except Exception as error:
        print(f"error: {probe.name}: {error}", file=sys.stderr)
        gpu.call("cuCtxSynchronize")
        return False
    recording.add(probe, first)
    if first.tobytes() != second.tobytes():
        print(f"error: {probe.name}: two runs differ", file=sys.stderr)
        return False
    return True


def main():
    parser = argparse.ArgumentParser(prog="./dev hardware record", description=__doc__)
    parser.add_argument("file", type=Path, help="the .npz file to write")
    parser.add_argument("--seed", type=int, default=0, help="picks the random inputs")
    options = parser.parse_args()
    if options.file.exists():
        parser.error(f"{options.file} exists already")
    if not 0 <= options.seed < 2**32:
        parser.error(f"--seed takes 0 to {2**32 - 1}")
    # The GPU may be shared, and JAX would take most of its memory.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    gpu = Gpu()
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    driver = subprocess.check_output(query, text=True).split()[0]
    today = datetime.datetime.now(datetime.UTC).date().isoformat()
    about = {"gpu": gpu.name, "driver": driver, "jax": jax.__version__, "date": today}
    recording, outcomes = Recording(about | {"seed": options.seed}), []
    # Time on a GPU is scarce, so what has run is saved before anything that could end the process.
    try:
        for probe in list_ptx_probes(options.seed):
            outcomes.append(record(recording, probe, functools.partial(gpu.run, probe), gpu))
        for probe in pallas_probes.list_probes(options.seed):
            recording.save(options.file)
            outcomes.append(record(recording, probe, probe.run, gpu))
    finally:
        recording.save(options.file)
    print(f"Recorded {sum(outcomes)} of {len(outcomes)} probes on {gpu.name}")
    return int(not all(outcomes))


if __name__ == "__main__":
    sys.exit(main())
