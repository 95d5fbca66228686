"""Estimates what it costs to run a kernel lane by lane. It counts work, so verdicts repeat."""

import dataclasses
import math

from jax.experimental.pallas import mosaic_gpu as plgpu
from jax.extend import core

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._jax_internals import Equation, Jaxpr

_LANES = 128
# In units of about a nanosecond. The checker sees each access, and each lane of a sync op.
_PER_ELEMENT = 2
_PER_ELEMENT_ON_CHIP = 30
_PER_ELEMENT_IN_GMEM = 300
_PER_EFFECT = 50 * _LANES
_PER_WARPGROUP = 400_000
# Each is a few seconds.
_MAX_CODE = 500_000
_MAX_RUN = 5_000_000_000
_MAX_STEPS = 50_000_000
# A grid may have a block for every ten steps.
_STEPS_PER_BLOCK = 10


@dataclasses.dataclass(frozen=True)
class Work:
    # The elements in the kernel's text, each of which is code to compile.
    code: int
    # Of the whole launch. A loop whose length is not known counts once.
    run: int
    # What bounds such loops: the steps that a cluster may take.
    max_steps: int = _MAX_STEPS

    @property
    def is_affordable(self) -> bool:
        return self.code <= _MAX_CODE and self.run <= _MAX_RUN


def _weigh(equation: Equation) -> Work:
    avals = [atom.aval for atom in (*equation.invars, *equation.outvars)]
    refs = [aval for aval in avals if isinstance(aval, internals.AbstractRef)]
    arrays = [aval for aval in avals if aval not in refs or internals.is_accumulator(aval)]
    elements = max((math.prod(getattr(aval, "shape", ())) for aval in arrays), default=0)
    if not equation.effects:
        return Work(elements, _PER_ELEMENT * elements)
    if not refs or any(map(internals.is_accumulator, refs)):
        each = _PER_ELEMENT
    elif refs[0].memory_space in (plgpu.SMEM, plgpu.TMEM):
        each = _PER_ELEMENT_ON_CHIP
    else:
        each = _PER_ELEMENT_IN_GMEM
    return Work(elements + _LANES, each * elements + _PER_EFFECT)


def _count(jaxpr: Jaxpr) -> Work:
    code = run = 0
    for equation in jaxpr.eqns:
        parts = list(map(_count, core.jaxprs_in_params(equation.params)))
        parts = parts or [_weigh(equation)]
        trips = equation.params["length"] if equation.primitive.name == "scan" else 1
        code += sum(part.code for part in parts)
        run += trips * sum(part.run for part in parts)
    return Work(code, run)


def estimate(jaxpr: Jaxpr, clusters: int, blocks_each: int, warpgroups_each: int) -> Work:
    each, blocks = _count(jaxpr), clusters * blocks_each
    run = blocks * warpgroups_each * (_PER_WARPGROUP + each.run)
    return Work(each.code, run, max(_MAX_STEPS // max(clusters, 1), _STEPS_PER_BLOCK * blocks))
