"""Runs the grid of a `pallas_call`. Each core takes its steps in order."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from jax.extend import core

from mgpu_interpret._jax_internals import Jaxpr
from mgpu_interpret._translate import arithmetic, tiles
from mgpu_interpret._translate.arithmetic import binary, compare
from mgpu_interpret._translate.ir import Builder, Tile, UnsupportedError, types
from mgpu_interpret._translate.memory import Allocation
from mgpu_interpret._translate.rules import accesses
from mgpu_interpret._translate.rules.scopes import argument_names
from mgpu_interpret._translate.tpu.blocks import EARLY_FETCH, Blocks, copy_now
from mgpu_interpret._translate.tpu.memory import IN_HBM, Buffer, space_of
from mgpu_interpret._translate.tpu.translator import TpuTranslator


@dataclasses.dataclass(frozen=True)
class Grid:
    mapping: Any
    # For each dimension: "arbitrary", "parallel" or "core_parallel".
    semantics: tuple[str, ...]

    @staticmethod
    def of(mapping: Any, compiler_params: Any) -> "Grid":
        count = len(mapping.grid) - len(mapping.vmapped_dims)
        given = getattr(compiler_params, "dimension_semantics", None) or ["arbitrary"] * count
        if len(given) != count:
            raise ValueError(f"dimension_semantics has {len(given)} entries for a grid of {count}")
        names = (getattr(entry, "value", entry) for entry in given)
        dims = range(len(mapping.grid))
        return Grid(
            mapping, tuple("parallel" if d in mapping.vmapped_dims else next(names) for d in dims)
        )

    @property
    def divided(self) -> int | None:
        """The dimension that the cores share out."""
        if "core_parallel" in self.semantics:
            return self.semantics.index("core_parallel")
        sizes = enumerate(self.mapping.grid)
        return next((d for d, size in sizes if self.semantics[d] == "parallel" and size != 1), None)

    def count_cores(self, available: int) -> int:
        if self.divided is None:
            return 1
        size = self.mapping.grid[self.divided]
        has_one_each = self.semantics[self.divided] == "core_parallel" and isinstance(size, int)
        return int(size) if has_one_each else available


def _differ(b: Builder, old: Sequence[Tile], new: Sequence[Tile]) -> Tile:
    changes = (compare(b, "ne", *pair) for pair in zip(old, new, strict=True))
    never = tiles.constant(b, False, tiles.BOOL)
    return functools.reduce(functools.partial(binary, b, "or"), changes, never)


class _Steps:
    """The points of the grid that one core visits."""

    def __init__(self, t: TpuTranslator, grid: Grid, sizes: Sequence[Tile]) -> None:
        b = t.b
        self._t, self._grid = t, grid
        self._firsts = [tiles.constant(b, 0, tiles.I32)] * len(sizes)
        self._counts = [binary(b, "max", size, 0) for size in sizes]
        if (dim := grid.divided) is not None:
            share = binary(b, "div", binary(b, "add", self._counts[dim], t.cores - 1), t.cores)
            self._firsts[dim] = binary(b, "mul", share, tiles.from_index(b, t.own_core()))
            rest = binary(b, "sub", sizes[dim], self._firsts[dim])
            self._counts[dim] = arithmetic.clamp(b, 0, rest, share)
        one = tiles.constant(b, 1, tiles.I32)
        self.count = functools.reduce(functools.partial(binary, b, "mul"), self._counts, one)

    def locate(self, step: Tile) -> list[Tile]:
        b, position = self._t.b, []
        for first, count in zip(self._firsts[::-1], self._counts[::-1], strict=True):
            position.append(binary(b, "add", first, binary(b, "rem", step, count)))
            step = binary(b, "div", step, count)
        return [self._shuffle(dim, index) for dim, index in enumerate(position[::-1])]

    def _shuffle(self, dim: int, index: Tile) -> Tile:
        b, seed, size = self._t.b, self._t.option("random_seed"), self._grid.mapping.grid[dim]
        if seed is None or self._grid.semantics[dim] != "parallel" or not isinstance(size, int):
            return index
        order = np.random.default_rng([seed % 2**64, dim]).permutation(size)
        return tiles.element(b, tiles.constant(b, order, tiles.I32), [tiles.to_index(b, index)])


def _load_bound(t: TpuTranslator, array: Allocation) -> Tile:
    bound = accesses.load(t, t.ref(Buffer(array, "SMEM")))
    return arithmetic.convert(t.b, tiles.reshape(t.b, bound, ()), tiles.I32)


def _prefetch(t: TpuTranslator, name: str, array: Allocation) -> Buffer:
    array.rename(name + IN_HBM)
    scalars = t.buffers.allocate(name, array.shape, array.dtype, "SMEM")
    copy_now(t, t.window(Buffer(array, "HBM")), t.window(scalars))
    return scalars


def _bind_operands(
    t: TpuTranslator,
    mapping: Any,
    names: Sequence[str],
    arrays: Sequence[Allocation],
) -> tuple[list[Buffer], list[Blocks | None]]:
    """Returns the kernel's ref for each array, and its blocks if it leaves HBM."""
    refs: list[Buffer] = []
    operands: list[Blocks | None] = []
    for i, (spec, name, array) in enumerate(
        zip(mapping.block_mappings, names, arrays, strict=True)
    ):
        aval, whole = spec.block_aval, Buffer(array, "HBM")
        if (space := space_of(aval.memory_space, "VMEM")) == "HBM":
            if not spec.has_trivial_window() or aval.shape != array.shape:
                raise UnsupportedError("a block in HBM that is not the whole array")
            array.name = name
            refs.append(whole)
            operands.append(None)
            continue
        array.rename(name + IN_HBM)
        refs.append(t.buffers.allocate(name, aval.shape, aval.dtype, space))
        operands.append(
            blocks := Blocks(t, spec, whole, refs[-1], is_output=i >= mapping.num_inputs)
        )
        if i >= mapping.num_inputs:
            blocks.track_visits(is_aliased=array in arrays[:i])
    return refs, operands


def _may_fetch_early(
    jaxpr: Jaxpr, mapping: Any, arrays: Sequence[Allocation], blocks: Sequence[Blocks | None]
) -> bool:
    """Whether an aliased array has two uses that cannot be compared as the grid runs."""
    used = {atom for eqn in jaxpr.eqns for atom in eqn.invars if not isinstance(atom, core.Literal)}
    is_unknown = False
    for i, variable in enumerate(jaxpr.invars[mapping.slice_block_ops][: mapping.num_inputs]):
        if variable in used and arrays[i] in arrays[mapping.num_inputs :]:
            source, target = blocks[i], blocks[arrays.index(arrays[i], mapping.num_inputs)]
            is_unknown |= not source.watch(target) if source and target else source is not target
    return is_unknown


def run_grid(t: TpuTranslator, grid: Grid, jaxpr: Jaxpr, arrays: Sequence[Allocation]) -> None:
    """`arrays` has the dynamic bounds, the scalars to prefetch, the inputs and the outputs."""
    b, mapping, rest = t.b, grid.mapping, iter(arrays)
    sizes = [
        tiles.constant(b, size, tiles.I32) if isinstance(size, int) else _load_bound(t, next(rest))
        for size in mapping.grid
    ]
    names = argument_names(jaxpr)
    scalars = [_prefetch(t, name, next(rest)) for name in names[mapping.slice_index_ops]]
    arrays = list(rest)
    refs, in_blocks = _bind_operands(t, mapping, names[mapping.slice_block_ops], arrays)
    operands = list(filter(None, in_blocks))
    scratch = list(zip(names, jaxpr.invars, strict=True))[mapping.slice_scratch_ops]
    refs += [t.buffers.for_aval(name, variable.aval) for name, variable in scratch]

    steps, counter = _Steps(t, grid, sizes), b.new_name()
    if _may_fetch_early(jaxpr, mapping, arrays, in_blocks):
        with b.when(compare(b, "gt", steps.count, 1)):
            t.warn(EARLY_FETCH)
    held = [[b.new_tile((), tiles.I32) for _ in range(blocks.rank)] for blocks in operands]
    with b.inside() as body:
        step = tiles.from_index(b, counter)
        position = steps.locate(step)
        _set_position(t, mapping, position, sizes)
        wanted = [blocks.locate(position, scalars) for blocks in operands]
        _exchange(b, step, operands, held, wanted)
        t.call(jaxpr, [*scalars, *refs])
        b.terminate("scf.yield", [entry for index in wanted for entry in index])

    carried = [entry for index in held for entry in index]
    last = [b.new_tile((), tiles.I32) for _ in carried]
    end = b.index(tiles.to_index(b, steps.count))
    head = f"scf.for {counter} = {b.index(0)} to {end} step {b.index(1)} "
    if carried:
        zero = tiles.constant(b, 0, tiles.I32)
        head += f"iter_args({', '.join(f'{c} = {zero}' for c in carried)}) -> ({types(carried)}) "
    b.op(head, body, results=last)
    with b.when(compare(b, "gt", steps.count, 0)):
        for blocks in operands:
            index, last = last[: blocks.rank], last[blocks.rank :]
            if blocks.is_output:
                blocks.write_back(index)


def _set_position(
    t: TpuTranslator, mapping: Any, position: Sequence[Tile], sizes: Sequence[Tile]
) -> None:
    """The kernel does not see the dimensions that `vmap` has added."""
    visible = [dim for dim in range(len(sizes)) if dim not in mapping.vmapped_dims]
    t.program_ids = [position[dim] for dim in visible]
    t.grid_sizes = [sizes[dim] for dim in visible]
    names = mapping.grid_names or ()
    t.named_ids = dict(
        zip(names, position if len(names) == len(sizes) else t.program_ids, strict=False)
    )


def _exchange(
    b: Builder,
    step: Tile,
    operands: Sequence[Blocks],
    held: Sequence[Sequence[Tile]],
    wanted: Sequence[Sequence[Tile]],
) -> None:
    """A block stays in the core for as long as consecutive steps name it."""
    is_first, is_later = compare(b, "eq", step, 0), compare(b, "ne", step, 0)
    changes = [_differ(b, old, new) for old, new in zip(held, wanted, strict=True)]
    for blocks, old, changed in zip(operands, held, changes, strict=True):
        if blocks.is_output:
            with b.when(binary(b, "and", is_later, changed)):
                blocks.write_back(old)
                blocks.discard()
    for blocks, new, changed in zip(operands, wanted, changes, strict=True):
        with b.when(binary(b, "or", is_first, changed)):
            blocks.enter(new)
