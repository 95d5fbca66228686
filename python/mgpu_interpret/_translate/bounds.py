"""Checks an access against the views on its way. The GPU knows only the allocation."""

import dataclasses
import functools
from collections.abc import Sequence

from mgpu_interpret._translate import arithmetic, tiles
from mgpu_interpret._translate.arithmetic import binary, compare
from mgpu_interpret._translate.ir import Builder, Index, Tile


@dataclasses.dataclass(frozen=True)
class Range:
    start: Index
    size: int
    step: int = 1

    def last(self, b: Builder) -> Index:
        return b.add(self.start, (self.size - 1) * self.step)

    def fits(self, extent: int) -> bool:
        """Whether it is known to lie inside, before the kernel runs."""
        start = self.start
        return isinstance(start, int) and 0 <= start < extent - (self.size - 1) * self.step


@dataclasses.dataclass(frozen=True)
class Limit:
    """One dimension of a view that has been indexed, in the coordinates of its base."""

    dim: int
    extent: Range


def describe(size: int, name: str = "") -> str:
    of = f" of '{name}'" if name else ""
    return f"this access reaches outside a view{of}, along a dimension of size {size}"


def report(b: Builder, name: str, limit: Limit, is_outside: Tile) -> None:
    with b.when(arithmetic.reduce(b, "or", is_outside, range(len(is_outside.shape)))):
        b.report("MEM1", describe(limit.extent.size, name))


def _lies_outside(b: Builder, limit: Limit, first: Tile, last: Tile) -> Tile:
    low, high = (_number(b, index) for index in (limit.extent.start, limit.extent.last(b)))
    return binary(b, "or", compare(b, "lt", first, low), compare(b, "gt", last, high))


def _number(b: Builder, index: Index) -> Tile:
    return tiles.from_index(b, index, tiles.I64)


def check(b: Builder, name: str, limits: Sequence[Limit], box: Sequence[Range]) -> None:
    for limit in limits if all(part.size for part in box) else ():
        part = box[limit.dim]
        first, last = _number(b, part.start), _number(b, part.last(b))
        report(b, name, limit, _lies_outside(b, limit, first, last))


def check_elements(b: Builder, name: str, limit: Limit, at: Tile, is_accessed: Tile) -> None:
    """`at` has the position of each element along the limit's dimension."""
    report(b, name, limit, binary(b, "and", _lies_outside(b, limit, at, at), is_accessed))


def check_clipped(
    b: Builder, name: str, limits: Sequence[Limit], box: Sequence[Range], shape: Sequence[int]
) -> None:
    """A copy leaves out what lies beyond the allocation, but not what lies beyond a view."""
    if not limits:
        return
    firsts = [binary(b, "max", _number(b, part.start), 0) for part in box]
    lasts = [
        binary(b, "min", _number(b, p.last(b)), n - 1) for p, n in zip(box, shape, strict=True)
    ]
    has_any = (compare(b, "le", *ends) for ends in zip(firsts, lasts, strict=True))
    with b.when(functools.reduce(functools.partial(binary, b, "and"), has_any)):
        for limit in limits:
            report(b, name, limit, _lies_outside(b, limit, firsts[limit.dim], lasts[limit.dim]))
