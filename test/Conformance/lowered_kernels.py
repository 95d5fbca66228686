"""Runs the kernels that JAX ships at each level, and compares their values and findings."""

import contextlib
import functools

import guarantee
import jax
import mgpu_interpret
import numpy as np
from shipped_kernels import CASES, SMS, TOLERANCE, wide
from worker import run_case, serve


def describe(session):
    """Returns what is broken, and at which line."""
    return {(found.rule, found.severity, str(found.locations[0])) for found in session.findings}


def compare(name, arch, run):
    options = {"on_error": "warn", "sms": SMS}
    with mgpu_interpret.interpret(arch, level="warpgroup", **options) as coarse:
        coarse_values = jax.tree.leaves(jax.block_until_ready(run()[0]))
    with mgpu_interpret.interpret(arch, **options), guarantee.recording() as by_default:
        default_values = jax.tree.leaves(jax.block_until_ready(run()[0]))
    sessions = []

    def watch(session):
        sessions.append(session)
        return contextlib.nullcontext()

    with run_case("both levels", arch, watch, level="lowered", **options) as record:
        with guarantee.recording() as lowered:
            actual, expected = map(jax.tree.leaves, jax.block_until_ready(run()))
        assert guarantee.check(by_default, lowered) == len(lowered)
        for got, same in zip(actual, default_values, strict=True):
            np.testing.assert_array_equal(wide(got), wide(same))
        for got, same, want in zip(actual, coarse_values, expected, strict=True):
            np.testing.assert_allclose(wide(got), want, **TOLERANCE)
            if name.startswith("Attention"):
                # Lanes sum a row of the softmax in another order.
                np.testing.assert_allclose(wide(got), wide(same), **TOLERANCE)
            else:
                np.testing.assert_array_equal(wide(got), wide(same))
        missing = describe(coarse) - describe(sessions[0])
        assert not missing, f"only the warpgroup-grain run has {sorted(missing)}"
    yield record


if __name__ == "__main__":
    serve({name: functools.partial(compare, name, *how) for name, how in CASES.items()})
