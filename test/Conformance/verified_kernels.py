"""JAX's Hopper matmul and attention are `verified` in one run, and no schedule changes them."""

import functools
from unittest import mock

import jax
from mgpu_interpret._pallas import lowering
from mgpu_interpret._program import execute
from shipped_kernels import CASES, SMS
from worker import run_case, serve

SEEDS = 100


def execute_under_every_seed(program, arrays, settings):
    def observe(*more):
        copies = [(array.copy(), use) for array, use in arrays]
        report = execute(program, copies, [*settings, *more]).report
        return report, [array.tobytes() for array, _ in copies]

    first = observe()
    assert (first[0].verdict, first[0].schedules) == ("verified", 1), first[0].summary
    for seed in range(1, SEEDS + 1):
        assert observe(f"seed={seed}", f"host-threads={1 + seed % 4}") == first, f"seed {seed}"
    return execute(program, arrays, settings)


def check(arch, run):
    with (
        mock.patch.object(lowering, "execute", execute_under_every_seed),
        run_case("seeds", arch, sms=SMS, level="warpgroup") as record,
    ):
        jax.block_until_ready(run())
    yield record
    with run_case("default level", arch, sms=SMS) as record:
        jax.block_until_ready(run())
    if record["verdict"] != "verified":
        record["problem"] += f"It is {record['verdict']}: {record['unverified']}"
    yield record


if __name__ == "__main__":
    serve(
        {
            name: functools.partial(check, *how)
            for name, how in CASES.items()
            # The backward pass has the pipeline emitter's missing fence, demoted.
            if name.startswith(("Hopper matmul", "Attention")) and "backward" not in name
        }
    )
