"""Tells the kernels whose hazards a warpgroup's grain would hide."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._jax_internals import Aval, Jaxpr
from mgpu_interpret._translate import pallas_call
from mgpu_interpret._translate.devices import Devices, NeedsJointLaunchError
from mgpu_interpret._translate.ir import Builder, UnsupportedError
from mgpu_interpret._translate.launch import Kernel, translate_body
from mgpu_interpret._translate.memory import Allocation


def body_of(params: Mapping[str, Any]) -> Jaxpr:
    """Takes the parameters of a `pallas_call` or an `mpmd_map`."""
    return params["jaxpr"] if "jaxpr" in params else params["jaxprs"][0]


def needs_lowering(
    name: str,
    params: Mapping[str, Any],
    inputs: Sequence[Aval],
    outputs: Sequence[Aval],
    devices: Devices,
) -> bool:
    """Whether a kernel has no automatic barriers or computes in `inline_mgpu`, and can be lowered.

    One that is meant for an interpreter need not compile.
    """
    equations = internals.all_equations(body_of(params))
    used = {internals.primitive_name(equation.primitive) for equation in equations}
    is_bare = getattr(params["compiler_params"], "unsafe_no_auto_barriers", False)
    if not (is_bare or "inline_mgpu" in used) or params["interpret"] or devices.count > 1:
        return False
    if name == "pallas_call" and internals.compiles_pallas_call():
        rewritten = jax.make_jaxpr(lambda *xs: pallas_call.as_kernel(params, *xs))(*inputs)
        equations = internals.all_equations(rewritten)
        params = next(each.params for each in equations if each.primitive.name == "mpmd_map")
    elif name == "pallas_call" or "mgpu_grid_step" in used:
        return False
    b, kernel = Builder(), Kernel.of(params, Devices(devices.names, devices.shape))
    buffers = [Allocation("gmem", "", "", tuple(x.shape), x.dtype) for x in (*inputs, *outputs)]
    try:
        translator, _ = translate_body(b, kernel, None, buffers, {})
    except (NeedsJointLaunchError, UnsupportedError):
        return False
    return is_bare or bool(translator.computing_bodies)
