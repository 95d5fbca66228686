"""Decides at which levels a kernel runs when the user names none.

It is `verified` only if it has run lowered. Warpgroup grain comes first, for what only it can say.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._jax_internals import Aval, Jaxpr
from mgpu_interpret._level_names import WARPGROUP_GRAIN
from mgpu_interpret._translate import pallas_call
from mgpu_interpret._translate.devices import Devices, NeedsJointLaunchError
from mgpu_interpret._translate.ir import Builder, UnsupportedError
from mgpu_interpret._translate.launch import Kernel, translate_body
from mgpu_interpret._translate.memory import Allocation

type Params = Mapping[str, Any]

CHOSEN = f"[{WARPGROUP_GRAIN}] the lanes of each warpgroup run as one, under level='warpgroup'"
_NO_PALLAS_CALL = "this JAX cannot compile a pallas_call with Mosaic GPU; use plgpu.kernel"


def describe_doubt(reason: str) -> str:
    return f"the lanes of this kernel are not checked, since {reason}"


def body_of(params: Params) -> Jaxpr:
    """Takes the parameters of a `pallas_call` or an `mpmd_map`."""
    return params["jaxpr"] if "jaxpr" in params else params["jaxprs"][0]


def list_primitives(params: Params) -> set[str]:
    equations = internals.all_equations(body_of(params))
    return {internals.primitive_name(equation.primitive) for equation in equations}


def as_mesh_kernel(name: str, params: Params, inputs: Sequence[Any]) -> tuple[Params, int]:
    """Returns the parameters of an `mpmd_map`, and how many of the inputs it takes."""
    if name == "mpmd_map":
        return params, len(inputs)
    rewritten = jax.make_jaxpr(lambda *xs: pallas_call.as_kernel(params, *xs))(*inputs)
    equations = internals.all_equations(rewritten)
    launch = next(each for each in equations if each.primitive.name == "mpmd_map")
    return launch.params, len(launch.invars)


def is_for_lanes_only(
    name: str, params: Params, inputs: Sequence[Aval], outputs: Sequence[Aval], devices: Devices
) -> bool:
    """Whether warpgroup grain would get a kernel wrong, and it can be lowered.

    One that is meant for an interpreter need not compile.
    """
    options = ("unsafe_no_auto_barriers", "profile_space")
    is_asked = any(getattr(params["compiler_params"], option, False) for option in options)
    if params["interpret"] or not (is_asked or "inline_mgpu" in list_primitives(params)):
        return False
    if name == "pallas_call" and not internals.compiles_pallas_call():
        return False
    own = Devices(devices.names, devices.shape, are_joint=bool(devices.names))
    b, kernel = Builder(), Kernel.of(as_mesh_kernel(name, params, inputs)[0], own)
    buffers = [
        Allocation("gmem", "", "", tuple(x.shape), x.dtype, parts=own.parts)
        for x in (*inputs, *outputs)
    ]
    try:
        translator, _ = translate_body(b, kernel, None, buffers, {})
    except (NeedsJointLaunchError, UnsupportedError):
        return False
    return is_asked or bool(translator.computing_bodies)


@dataclasses.dataclass(frozen=True)
class Plan[Lowered]:
    """What follows the run at warpgroup grain."""

    lowered: Lowered | None = None
    # Why nothing does.
    reason: str = ""
    # Whether that is a defect of the kernel's.
    is_rejected: bool = False


def remark_on(plan: Plan[Any] | None) -> str:
    """Returns the `Kernel.remark` of a launch in a block. Without a plan, the user chose."""
    if plan is None:
        return CHOSEN
    return describe_doubt(plan.reason) if plan.is_rejected else ""


def plan[Lowered](
    name: str, params: Params, devices: Devices, lower: Callable[[], Lowered]
) -> Plan[Lowered]:
    """`lower` runs JAX's lowering."""
    if name == "pallas_call" and not internals.compiles_pallas_call():
        return Plan(reason=_NO_PALLAS_CALL)
    try:
        return Plan(lower())
    except UnsupportedError as error:
        return Plan(reason=f"{error} is not modelled")
    except Exception as error:
        # On a mesh, JAX may only miss the libraries of a GPU.
        is_rejected = not params["interpret"] and devices.count == 1
        first_line = str(error).strip().partition("\n")[0]
        said = ": ".join(filter(None, [type(error).__name__, first_line]))
        reason = f"JAX cannot compile it ({said}); level='lowered' raises that error"
        return Plan(reason=reason, is_rejected=is_rejected)
