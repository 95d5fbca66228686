"""Adds checks of a ref's bounds to the module that JAX builds, which keeps only addresses."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

from jax.experimental import pallas as pl
from jax.experimental.mosaic import gpu as mosaic
from jax.extend.mlir import ir
from jaxlib.mlir.dialects import arith, llvm, scf

from mgpu_interpret._jax_internals import as_index
from mgpu_interpret._translate.bounds import describe

# Starts the text of inline assembly that stands for a finding, since jaxlib lacks mgpu's ops.
MARKER = "mgpu MEM1 "

# The first and the last index that an access takes along a dimension.
type _Ends = tuple[Any, Any]


def _is_less(left: Any, right: Any) -> Any:
    return arith.cmpi(arith.CmpIPredicate.slt, as_index(left), as_index(right))


def _through(indexer: Any, inner: Sequence[_Ends] | None) -> list[_Ends] | None:
    """Takes the ends in what `indexer` gives, or None for all of that."""
    rest, outer = iter(inner or ()), []
    for index in indexer.indices:
        if not isinstance(index, pl.Slice):
            if getattr(index, "shape", ()) or isinstance(getattr(index, "type", 0), ir.VectorType):
                return None
            outer.append((as_index(index), as_index(index)))
        elif isinstance(index.size, int) and index.size:
            first, last = (
                arith.addi(as_index(index.start), arith.muli(as_index(end), as_index(index.stride)))
                for end in next(rest, (0, index.size - 1))
            )
            outer.append((first, last))
        else:
            return None
    return outer


def _list_views(transforms: Sequence[Any]) -> Iterator[tuple[Sequence[int], list[_Ends]]]:
    """Yields the shape of each view that is indexed, from the innermost, and the ends in it."""
    ends = None
    for transform in reversed(transforms):
        match type(transform).__name__:
            case "NDIndexer":
                if ends := _through(transform, ends):
                    yield transform.shape, ends
            case "TransposeTransform" if ends:
                order = transform.permutation
                ends = [ends[order.index(dim)] for dim in range(len(order))]
            case "ReshapeTransform":
                ends = None


@contextlib.contextmanager
def _when(condition: Any) -> Iterator[None]:
    branch = scf.IfOp(condition)  # type: ignore[call-arg]
    with ir.InsertionPoint(branch.then_block):
        yield
        scf.yield_([])


def _mark(condition: Any, message: str) -> None:
    with _when(condition):
        text = MARKER + message
        llvm.inline_asm(ir.Type.parse("!llvm.void"), [], text, "", has_side_effects=True)


def _report(conditions: Sequence[Any], size: int) -> None:
    _mark(functools.reduce(arith.andi, conditions), describe(size))


def check_device(device: Any, count: int) -> None:
    """JAX indexes one table for all buffers, so a wrong id would give the address of another."""
    is_outside = arith.ori(_is_less(device, 0), _is_less(count - 1, device))
    _mark(is_outside, f"this device id lies outside the mesh, which has {count} devices")


def _list_conditions(predicate: Any) -> list[Any]:
    if predicate is None:
        return []
    if isinstance(predicate, mosaic.FragmentedArray):
        return [predicate.registers.item()]
    if isinstance(predicate, ir.Value):
        return [predicate]
    return [mosaic.c(int(predicate), ir.IntegerType.get_signless(1))]


def check(transforms: Sequence[Any], predicate: Any) -> None:
    """JAX's compiler folds the checks that are constant."""
    conditions = _list_conditions(predicate)
    for shape, ends in _list_views(transforms):
        for size, (first, last) in zip(shape, ends, strict=True):
            _report([*conditions, arith.ori(_is_less(first, 0), _is_less(size - 1, last))], size)


def check_clipped(transforms: Sequence[Any], predicate: Any) -> None:
    """For the GMEM side of a copy, which leaves out what lies beyond the allocation."""
    indexers = [each for each in transforms if type(each).__name__ == "NDIndexer"]
    views = list(_list_views(indexers))
    if len(indexers) < 2 or len(views) < len(indexers):
        return
    shape, box = views[-1]
    conditions = _list_conditions(predicate)
    # How much is left out at the two ends of each dimension of the view at hand.
    cuts = []
    for size, (first, last) in zip(shape, box, strict=True):
        conditions += [_is_less(first, size), _is_less(-1, last)]
        beyond = arith.subi(last, as_index(size - 1))
        cuts.append((arith.minsi(first, as_index(0)), arith.maxsi(beyond, as_index(0))))
    for outer, (shape, ends) in zip(indexers, views[-2::-1], strict=False):
        cuts = [cut for cut, i in zip(cuts, outer.indices, strict=True) if isinstance(i, pl.Slice)]
        for size, (first, last), (low, high) in zip(shape, ends, cuts, strict=True):
            is_after = _is_less(size - 1, arith.subi(last, high))
            _report([*conditions, arith.ori(_is_less(first, low), is_after)], size)
