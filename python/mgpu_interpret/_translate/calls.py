"""Says which call of the user's a synchronisation op stands for. Advice is given by call."""

import itertools
import os
from typing import Any

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._jax_internals import Equation, Frame

# Mosaic GPU ends these with a barrier of the warpgroup.
_JOINING = {
    "commit_smem": "plgpu.commit_smem",
    "commit_tmem": "plgpu.commit_tmem",
    "semaphore_wait": "pl.semaphore_wait",
    "wait_gmem_to_smem": "plgpu.wait_gmem_to_smem",
    "wait_load_tmem": "plgpu.wait_load_tmem",
    "wait_smem_to_gmem": "plgpu.wait_smem_to_gmem",
}
_NAMES = _JOINING | {
    "barrier_arrive": "plgpu.barrier_arrive",
    "barrier_arrive_and_wait": "plgpu.barrier_arrive_and_wait",
    "barrier_wait": "plgpu.barrier_wait",
    "dma_wait": "wait for a copy",
    "semaphore_signal": "pl.semaphore_signal",
    "tcgen05_commit_arrive": "plgpu.tcgen05_commit_arrive",
    "wgmma_wait": "plgpu.wgmma_wait",
}
# Their stores may lack the barriers that Mosaic GPU puts around `ref[...] = x`.
_BARE = ("inline_mgpu", "masked_swap", "multimem_store", "store")
# The files of JAX that make such calls on a user's behalf.
_HELPERS = ("helpers.py", "pipeline.py")


def list_facts(name: str, traceback: Any, user: Frame | None) -> list[str]:
    """Returns what the user calls a primitive that synchronises, and whether they wrote it."""
    if name not in _NAMES:
        return []
    in_jax = itertools.takewhile(lambda frame: frame != user, internals.frames_of(traceback))
    is_own = user and not any(os.path.basename(frame.file) in _HELPERS for frame in in_jax)
    return [f'call = "{_NAMES[name]}"', *(["editable"] if is_own else [])]


def describe(equation: Equation, user: Frame | None) -> str:
    """Returns the metadata of the location of an equation's ops, or nothing.

    lib/Advice/Origin.h reads it. `user` is the user's innermost frame, if there is one.
    """
    name = internals.primitive_name(equation.primitive)
    if name not in _NAMES:
        return "{bare}" if name in _BARE else ""
    facts = list_facts(name, equation.source_info.traceback, user)
    joins = name in _JOINING
    if name.startswith("barrier_arrive"):
        barrier = equation.invars[0].aval.dtype
        if barrier.orders_tensor_core:
            joins = True
        elif hasattr(barrier, "collective_axes"):
            facts.append("one_lane")
        else:
            joins = name.endswith("wait")
    return "{" + ", ".join([*facts, "joins"] if joins else facts) + "}"
