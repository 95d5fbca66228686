"""Measures mgpu against its targets. docs/benchmarks.md gives the method."""

import argparse
import functools
import sys
from collections.abc import Callable, Iterable

import against_jax
import jax
import long_kernels
import lowered
import numerics
import numpy as np
import processes
import production
import ptx_files
import scaling
import simt
import threadpoolctl  # type: ignore[import-untyped]
from measure import THREADS, Row


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--tool", required=True, help=argparse.SUPPRESS)
    groups: dict[str, Callable[[argparse.Namespace], Iterable[Row]]] = {
        "matmul": lambda _: production.matmuls(),
        "attention": lambda _: production.attention_forward(),
        "numerics": lambda _: numerics.matmuls(),
        "lowered": lambda _: lowered.kernels(),
        "simt": lambda args: simt.kernels(args.tool),
        "long-kernels": lambda args: long_kernels.compiling(args.tool),
        "ptx": lambda args: ptx_files.loading(args.tool),
        "threads": lambda _: production.threads(),
        "workloads": lambda _: against_jax.warm(),
        "first-call": lambda _: against_jax.first_calls(),
        "start-up": lambda args: processes.start_up(args.tool),
        "scaling": lambda _: scaling.tenfold(),
        "launches": lambda _: scaling.small_launches(),
        "memory": lambda args: processes.memory(args.tool),
    }
    parser.add_argument("--only", action="append", choices=groups, help="run only this group")
    args = parser.parse_args()

    show = functools.partial(print, flush=True)
    for library in threadpoolctl.threadpool_info():
        show(library["internal_api"], library["version"], library.get("architecture", ""))
    show(f"NumPy {np.__version__}, JAX {jax.__version__}, {THREADS} threads\n")
    missed = False
    with threadpoolctl.threadpool_limits(THREADS):
        for name in args.only or groups:
            for row in groups[name](args):
                show(row)
                missed |= row.missed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
