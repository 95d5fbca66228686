"""The levels agree on random kernels. MGPU_PALLAS_KERNELS says how many there are of each sort."""

import collections
import contextlib
import os

import generated
import jax
import numpy as np
from mgpu_interpret import KernelError, interpret

COUNT = int(os.environ.get("MGPU_PALLAS_KERNELS", "10"))


def run_at(level, function, inputs):
    """Returns the verdict, which is None if JAX rejects the kernel, and the outputs."""
    outputs = None
    with (
        contextlib.suppress(KernelError, NotImplementedError, ValueError),
        interpret("sm_100a", level=level) as session,
    ):
        outputs = [np.asarray(leaf) for leaf in jax.tree.leaves(function(*inputs))]
    return session.verdict, outputs


def spell(outputs):
    """Tells the zeros apart, and no NaNs."""
    with np.errstate(invalid="ignore"):
        return [np.array(list(map(repr, leaf.astype(np.float64).flat))) for leaf in outputs]


def compare(make, seed):
    """Returns the verdicts at warpgroup grain and lowered."""
    function, inputs = make(seed)
    (default, got), (coarse, near), (lowered, wanted) = (
        run_at(level, function, inputs) for level in (None, "warpgroup", "lowered")
    )
    expected = "failed" if "failed" in (coarse, lowered) else lowered or "passed"
    assert default == expected, f"seed {seed}: {coarse} at warpgroup grain, {lowered} lowered"
    if default == "verified":
        assert [leaf.tobytes() for leaf in got] == [leaf.tobytes() for leaf in wanted], seed
        np.testing.assert_array_equal(spell(near), spell(wanted), f"seed {seed}")
    return coarse, lowered


def tally(make):
    verdicts = collections.Counter(compare(make, seed) for seed in range(COUNT))
    print(make.__name__, dict(verdicts))
    return verdicts


def test_values():
    assert tally(generated.computing)["verified", "verified"] > COUNT / 2


def test_synchronisation():
    verdicts = tally(generated.synchronising)
    assert verdicts["verified", "verified"] and verdicts["verified", "failed"]
