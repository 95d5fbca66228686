"""Estimates what it costs to run a kernel lane by lane. It counts work, so verdicts repeat.

The unit is an element that an equation computes. Lanes take 10 to 40 ns for one.
"""

import dataclasses
import math

from jax.extend import core

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._jax_internals import Equation, Jaxpr

_LANES = 128
# The checker sees each access and each lane of a sync op.
_PER_EFFECT = 8
_PER_WARPGROUP = 10_000
# Each is a few seconds.
_MAX_CODE = 2_000_000
_MAX_RUN = 100_000_000
_MAX_STEPS = 50_000_000
# A grid may have a block for every ten steps.
_STEPS_PER_BLOCK = 10


@dataclasses.dataclass(frozen=True)
class Work:
    # Of the kernel's text, which has to be compiled.
    code: int
    # Of the whole launch. A loop whose length is not known counts once.
    run: int
    # What bounds such loops: the steps that a cluster may take.
    max_steps: int | None = None

    @property
    def is_affordable(self) -> bool:
        return self.code <= _MAX_CODE and self.run <= _MAX_RUN


def _weigh(equation: Equation) -> int:
    avals = [atom.aval for atom in (*equation.invars, *equation.outvars)]
    arrays = (aval for aval in avals if not isinstance(aval, internals.AbstractRef))
    elements = max((math.prod(getattr(aval, "shape", ())) for aval in arrays), default=0)
    accumulated = sum(aval.size for aval in avals if internals.is_accumulator(aval))
    return accumulated + (_PER_EFFECT * (elements + _LANES) if equation.effects else elements)


def _count(jaxpr: Jaxpr) -> Work:
    code = run = 0
    for equation in jaxpr.eqns:
        parts = list(map(_count, core.jaxprs_in_params(equation.params)))
        parts = parts or [Work(weight := _weigh(equation), weight)]
        trips = equation.params["length"] if equation.primitive.name == "scan" else 1
        code += sum(part.code for part in parts)
        run += trips * sum(part.run for part in parts)
    return Work(code, run)


def estimate(jaxpr: Jaxpr, clusters: int, blocks_each: int, warpgroups_each: int) -> Work:
    each, blocks = _count(jaxpr), clusters * blocks_each
    work = Work(each.code, blocks * warpgroups_each * (_PER_WARPGROUP + each.run))
    if all(equation.primitive.name != "while" for equation in internals.all_equations(jaxpr)):
        return work
    share = max(_MAX_STEPS // max(clusters, 1), _STEPS_PER_BLOCK * blocks)
    return dataclasses.replace(work, max_steps=share)
