"""Finds the data races of a litmus test from the definitions in chapter 8 of the PTX ISA.

It shares nothing with the runtime. It builds the relations of every sequentially
consistent execution as sets of pairs, where the runtime keeps clocks for one.
"""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

SCOPES = ("block", "cluster", "device", "system")


class Place(NamedTuple):
    device: int = 0
    cluster: int = 0
    block: int = 0
    warpgroup: int = 0
    warp: int = 0


@dataclass(frozen=True)
class Op:
    """`read` and `write` are plain. The rest are load, store, add, red, swap, cas and fence."""

    kind: str
    cell: str | None = None
    order: str | None = None
    scope: str | None = None
    value: int = 1
    until: int | None = None  # Repeat the op until it reads this. A cas also compares with it.
    only_if: int | None = None  # End the thread unless the op reads this.

    @property
    def reads(self):
        return self.kind not in ("write", "store", "fence")

    @property
    def writes(self):
        return self.kind not in ("read", "load", "fence")

    @property
    def releases(self):
        return self.order in ("release", "acq_rel", "sc")

    @property
    def acquires(self):
        return self.order in ("acquire", "acq_rel", "sc")


class Event(NamedTuple):
    place: Place
    op: Op
    source: int | None  # The event that last wrote the cell.


def executions(threads, trace=(), memory=None):
    """Yields the interleavings, without failed polls, of a map from places to ops."""
    memory = memory or {}
    ready = [
        place
        for place, ops in threads.items()
        if ops and ops[0].until in (None, memory.get(ops[0].cell, (0, None))[0])
    ]
    if not ready:
        assert not any(threads.values()), "the litmus test can deadlock"
        yield trace
    # Nothing branches on data, so one position of these ops stands for all.
    local = [place for place in ready if threads[place][0].cell in (None, "data", "more")]
    for place in local[:1] or ready:
        op, *rest = threads[place]
        old, source = memory.get(op.cell, (0, None))
        new = old + op.value if op.kind in ("add", "red") else op.value
        yield from executions(
            {**threads, place: rest if op.only_if in (None, old) else []},
            (*trace, Event(place, op, source)),
            {**memory, op.cell: (new, len(trace))} if op.writes else memory,
        )


def morally_strong(a, b):
    """8.7."""
    if a.place == b.place:
        return True
    if not (a.op.scope and b.op.scope):
        return False
    shared = 3 - min(SCOPES.index(a.op.scope), SCOPES.index(b.op.scope))
    return a.place[:shared] == b.place[:shared]


def closure(pairs, size):
    after = [{b for a, b in pairs if a == i} for i in range(size)]
    for middle, first in itertools.product(range(size), repeat=2):
        if middle in after[first]:
            after[first] |= after[middle]
    return {(a, b) for a in range(size) for b in after[a]}


def racing_cells(trace):
    """The cells that race under some order of the sc fences that fits the values read."""
    ops = [event.op for event in trace]
    pairs = list(itertools.combinations(range(len(trace)), 2))
    program = {(a, b) for a, b in pairs if trace[a].place == trace[b].place}
    strong = {(a, b) for a, b in pairs if morally_strong(trace[a], trace[b])}
    strong |= {(b, a) for a, b in strong}

    # 8.9.2: what a read takes its value from, and on through read-modify-writes.
    read_from = {(event.source, i) for i, event in enumerate(trace) if event.op.reads}
    observed = closure(read_from & strong, len(trace))

    # 8.8 and 8.9.4: the first op of a release pattern, and the last of an acquire pattern.
    synchronises = set()
    for write, read in observed:
        if not ops[write].scope or not ops[read].scope or ops[read].kind == "red":
            continue
        fits = [i for i, op in enumerate(ops) if op.cell in (None, ops[write].cell)]
        firsts = [i for i in fits if ops[i].releases and (i == write or (i, write) in program)]
        lasts = [i for i in fits if ops[i].acquires and (i == read or (read, i) in program)]
        synchronises |= set(itertools.product(firsts, lasts)) & strong

    conflicts = [
        (a, b) for a, b in pairs if ops[a].cell == ops[b].cell and (ops[a].writes or ops[b].writes)
    ]
    cells = set()
    for order in itertools.permutations(i for i, op in enumerate(ops) if op.order == "sc"):
        fenced = set(itertools.combinations(order, 2)) & strong
        base = closure(program | synchronises | fenced, len(trace))
        # 8.9.5.
        causes = base | {(a, c) for a, b in observed for middle, c in base if middle == b}
        # 8.10: causality has no cycle, and agrees with the order in which flags were accessed.
        if any((i, i) in base for i in order) or any(
            (b, a) in causes for a, b in conflicts if ops[a].scope and ops[b].scope
        ):
            continue
        cells |= {
            ops[a].cell
            for a, b in conflicts
            if (a, b) not in strong and (a, b) not in causes and (b, a) not in causes
        }
    return frozenset(cells)


def verdicts(threads):
    """For each execution, the set of cells that race in it."""
    return {racing_cells(trace) for trace in executions(threads)}
