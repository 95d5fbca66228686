"""Asks the model of PTX's relations in test/EndToEnd whether a litmus test has a data race."""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

from litmus_format import BARRIERS, SCOPES, Instruction, Litmus
from litmus_interleavings import State, start, take_turn

sys.path.append(str(Path(__file__).parents[1] / "EndToEnd"))
from memory_model import Event, Op, Place, morally_strong, racing_cells

type _Trace = tuple[Event, ...]


def _name_barrier(op: Instruction, place: Place) -> str:
    """The model has no barriers, so each is a counter of its block."""
    return f"barrier {op.operands[0]} of {place.device}, {place.cluster}"


def _translate(op: Instruction, place: Place, state: State) -> Op | None:
    if op.kind == "sync":
        return Op("load", _name_barrier(op, place), "acquire", "block")
    if op.kind == "fence":
        return Op("fence", None, op.order, SCOPES[op.scope])
    if not op.location:
        return None
    if op.order == "weak":
        return Op("read" if op.kind == "ld" else "write", op.location)
    kind = {"ld": "load", "st": "store", "atom": "swap", "red": "red"}[op.kind]
    values = dict(state[1])
    if op.operation == "cas" and values[op.location] != values.get(op.operands[0], op.operands[0]):
        kind = "load"
    return Op(kind, op.location, op.order, SCOPES[op.scope])


def _append(trace: _Trace, place: Place, op: Op | None) -> _Trace:
    if not op:
        return trace
    writes = (i for i, event in enumerate(trace) if event.op.cell == op.cell and event.op.writes)
    return (*trace, Event(place, op, max(writes, default=None)))


def _normalize(trace: _Trace) -> tuple:
    """Gives one value for traces that differ only in the order of events that commute."""
    order = sorted(range(len(trace)), key=lambda index: trace[index].place)
    ranks = {index: rank for rank, index in enumerate(order)}
    return tuple(trace[index]._replace(source=ranks.get(trace[index].source)) for index in order)


def _list_traces(test: Litmus, places: list[Place]) -> Iterator[_Trace]:
    """Yields the interleavings in which no thread jumps back twice, each as far as it goes."""

    def arrive(trace: _Trace, index: int, position: int) -> _Trace:
        code, place = test.threads[index].code, places[index]
        if position == len(code) or code[position].kind not in BARRIERS:
            return trace
        counter = _name_barrier(code[position], place)
        return _append(trace, place, Op("add", counter, "release", "block"))

    def extend(state: State, trace: _Trace, looped: frozenset[int]) -> Iterator[_Trace]:
        if (key := (state, _normalize(trace), looped)) in seen:
            return
        seen.add(key)
        is_last = True
        for index, place in enumerate(places):
            after = take_turn(test, state, index)
            position, following = state[0][index], after[0][index]
            loops = {index} if following < position else set()
            if after == state or loops & looped:
                continue
            is_last, op = False, test.threads[index].code[position]
            longer = _append(trace, place, _translate(op, place, state))
            yield from extend(after, arrive(longer, index, following), looped | loops)
        if is_last:
            yield trace

    seen, first = set(), ()
    for index in range(len(places)):
        first = arrive(first, index, 0)
    return extend(start(test), first, frozenset())


def has_race(test: Litmus) -> bool:
    places = [Place(t.device, t.block, 0, index) for index, t in enumerate(test.threads)]
    accesses = [
        Event(place, _translate(op, place, start(test)), None)
        for place, thread in zip(places, test.threads, strict=True)
        for op in thread.code
        if op.location
    ]
    # This spares the tests of progress, whose loops have very many interleavings.
    if all(morally_strong(*pair) for pair in itertools.combinations(accesses, 2)):
        return False
    return any(map(racing_cells, _list_traces(test, places)))
