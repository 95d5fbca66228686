"""Records what a Hopper GPU gives for the probes. It needs NumPy and JAX for CUDA, but not mgpu."""

import argparse
import datetime
import functools
import subprocess
import sys
from pathlib import Path

import jax
import pallas_probes
from catalogue import list_ptx_probes
from on_gpu import Gpu
from recording import Recording


def main():
    parser = argparse.ArgumentParser(prog="./dev hardware record", description=__doc__)
    parser.add_argument("file", type=Path, help="the .npz file to write")
    parser.add_argument("--seed", type=int, default=0, help="picks the random inputs")
    options = parser.parse_args()
    gpu = Gpu()
    if jax.default_backend() != "gpu":
        parser.error("this JAX has no CUDA backend; run `pip install 'jax[cuda13]'`")
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    driver = subprocess.check_output(query, text=True).split()[0]
    today = datetime.datetime.now(datetime.UTC).date().isoformat()
    about = {"gpu": gpu.name, "driver": driver, "jax": jax.__version__, "date": today}
    recording = Recording(about | {"seed": options.seed})
    runs = [(probe, functools.partial(gpu.run, probe)) for probe in list_ptx_probes(options.seed)]
    runs += [(probe, probe.run) for probe in pallas_probes.list_probes(options.seed)]
    for probe, run in runs:
        try:
            recording.add(probe, run())
        except Exception as error:
            # Time on a GPU is scarce, so the other probes still run.
            print(f"error: {probe.name}: {error}", file=sys.stderr)
    recording.save(options.file)
    print(f"Recorded {len(recording.outputs)} of {len(runs)} probes on {gpu.name}")
    return int(len(recording.outputs) < len(runs))


if __name__ == "__main__":
    sys.exit(main())
