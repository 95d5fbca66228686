"""Rewrites a `pl.pallas_call` that is not written for Mosaic GPU, so that its grid is checked.

On any GPU its programs run in parallel. Each gets windows of the arrays themselves, as under
Triton. A backend that stages blocks accesses more, so a race found here is one there too.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._jax_internals import Aval
from mgpu_interpret._translate import pallas_call
from mgpu_interpret._translate.rules.scopes import argument_names


def _is_plain(mapping: Any) -> bool:
    """Backends differ on a block that hangs over the end of its array."""
    sizes = zip(mapping.block_shape, mapping.array_aval.shape, strict=True)
    return mapping.block_aval.memory_space in internals.PLAIN_SPACES and all(
        isinstance(dim, pl.Squeezed) or (isinstance(dim, pl.Blocked) and size % dim.block_size == 0)
        for dim, size in sizes
    )


def fits(name: str, params: Mapping[str, Any]) -> bool:
    if name != "pallas_call" or not isinstance(params["interpret"], bool):
        return False
    grid = params["grid_mapping"]
    return (
        internals.is_portable(params["compiler_params"])
        and not params.get("mesh")
        and not (grid.num_dynamic_grid_bounds or grid.num_index_operands)
        and not grid.num_scratch_operands
        and all(map(_is_plain, grid.block_mappings))
    )


def _window(array: Any, mapping: Any, index: Sequence[Any]) -> Any:
    jaxpr = mapping.index_map_jaxpr
    blocks = zip(
        mapping.block_shape, internals.eval_jaxpr(jaxpr, jaxpr.consts, *index), strict=True
    )
    parts = tuple(
        i if isinstance(dim, pl.Squeezed) else pl.ds(i * dim.block_size, dim.block_size)
        for dim, i in blocks
    )
    return array.at[parts] if parts else array


def _kernel(params: Mapping[str, Any], axes: Sequence[str], *arrays: Any) -> None:
    jaxpr, grid = params["jaxpr"], params["grid_mapping"]
    pallas_call.name_refs_p.bind(*arrays, names=tuple(argument_names(jaxpr)))
    index = list(map(lax.axis_index, axes))
    refs = [_window(*each, index) for each in zip(arrays, grid.block_mappings, strict=True)]
    ids = [i for dim, i in enumerate(index) if dim not in grid.vmapped_dims]
    pallas_call.run_step(jaxpr, refs, ids, dict(zip(grid.grid_names or (), index, strict=False)))


def as_kernel(params: Mapping[str, Any], inputs: Sequence[Aval]) -> Mapping[str, Any]:
    """Takes the parameters of a `pallas_call` that fits, and returns those of an `mpmd_map`."""
    grid = params["grid_mapping"].grid
    axes = tuple(f"pallas_call axis {dim}" for dim in range(len(grid)))
    call = internals.mpmd_map(
        [(plgpu.Mesh(grid=grid, grid_names=axes), functools.partial(_kernel, params, axes))],
        [jax.ShapeDtypeStruct(aval.shape, aval.dtype) for aval in params["out_avals"]],
        input_output_aliases=dict(params["input_output_aliases"]),
        interpret=True,
    )
    equations = internals.all_equations(jax.make_jaxpr(call)(*inputs))
    return dict(next(each.params for each in equations if each.primitive.name == "mpmd_map"))
