"""Says which call of the user's the ops of a lowered kernel stand for, as advice needs to know.

Each function returns the metadata of a location, or nothing. lib/Advice/Origin.h reads it.
"""

from typing import Any

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._jax_internals import Frame
from mgpu_interpret._translate import calls

# Their barriers stay under `unsafe_no_auto_barriers`, as do those of the calls that synchronise.
_WITH_OWN_BARRIERS = ("reduce_max", "reduce_min", "reduce_prod", "reduce_sum", "run_scoped")


def of_equation(primitive: Any, traceback: Any, user: Frame | None) -> str:
    name = internals.primitive_name(primitive)
    facts = calls.list_facts(name, traceback, user)
    # An equation that JAX traces while it lowers another has that one's traceback.
    if "editable" in facts and not internals.is_inside(traceback, name):
        facts.remove("editable")
    if name in _WITH_OWN_BARRIERS or (facts and name != "semaphore_signal"):
        facts.append("joins")
    return "{" + ", ".join(facts) + "}" if facts else ""


def of_launch(compiler_params: Any) -> str:
    is_unsafe = getattr(compiler_params, "unsafe_no_auto_barriers", False)
    return "" if is_unsafe else "{auto_barriers}"
