"""Runs a litmus test in every interleaving. PTX's model allows each of them, and more."""

import collections
import operator
from typing import NamedTuple

from litmus_format import BARRIERS, Instruction, Litmus

_MAX_STATES = 100_000
# The position of each thread, and the value of each location and register.
type State = tuple[tuple[int, ...], tuple[tuple[str, int], ...]]


class Behaviour(NamedTuple):
    # The final locations and registers.
    outcomes: list[dict[str, int]]
    # Whether it can block, or go round for ever although each thread has its turns.
    can_hang: bool


def _combine(operation: str, old: int, operands: list[int]) -> int:
    if operation == "cas":
        return operands[1] if old == operands[0] else old
    if operation == "exch":
        return operands[0]
    return getattr(operator, f"__{operation}__")(old, operands[0])


def _run(op: Instruction, values: dict[str, int]) -> bool:
    """Updates the values. Returns whether the instruction jumps."""
    operands = [values.get(value, value) for value in op.operands]
    if op.kind == "branch":
        return getattr(operator, op.operation)(*operands)
    if op.kind == "compute":
        values[op.result] = _combine(op.operation, operands[0], operands[1:])
    elif op.location:
        old = values[op.location]
        if op.kind != "ld":
            values[op.location] = _combine(op.operation or "exch", old, operands)
        if op.result:
            values[op.result] = old
    return False


def _is_blocked(test: Litmus, positions: tuple[int, ...], index: int) -> bool:
    """A thread that stands at a barrier, or past it, has arrived. None comes to one twice."""
    thread = test.threads[index]
    op = thread.code[positions[index]]
    return op.kind == "sync" and op.operands[1] > sum(
        other.kind in BARRIERS and other.operands == op.operands
        for peer, position in zip(test.threads, positions, strict=True)
        if (peer.device, peer.block) == (thread.device, thread.block)
        for other in peer.code[: position + 1]
    )


def start(test: Litmus) -> State:
    return (0,) * len(test.threads), tuple((test.locations | test.registers).items())


def take_turn(test: Litmus, state: State, index: int) -> State:
    """A thread that cannot run stays where it is."""
    positions, cells = state
    code = test.threads[index].code
    if positions[index] == len(code) or _is_blocked(test, positions, index):
        return state
    op, values = code[positions[index]], dict(cells)
    following = op.target if _run(op, values) else positions[index] + 1
    return (*positions[:index], following, *positions[index + 1 :]), tuple(values.items())


def _has_fair_cycle(turns: dict[int, list[int]]) -> bool:
    """Takes the state that each thread's turn leads to. Drops the states from which some thread
    can have no more turns among those that are left, until none is dropped."""
    sources = collections.defaultdict(list)
    for source, targets in turns.items():
        for target in targets:
            sources[target].append(source)
    left, count = set(turns), None
    while left and len(left) != count:
        count = len(left)
        for index in range(len(turns[min(left)])):
            found = [state for state in left if turns[state][index] in left]
            kept = set(found)
            while found:
                fresh = left.intersection(sources[found.pop()]) - kept
                kept |= fresh
                found += fresh
            left = kept
    return bool(left)


def interleave(test: Litmus) -> Behaviour:
    ends = tuple(len(thread.code) for thread in test.threads)
    states = [start(test)]
    numbers, turns, outcomes = {states[0]: 0}, {}, []
    for number, state in enumerate(states):
        if number == _MAX_STATES:
            raise ValueError(f"the test has more than {_MAX_STATES} states")
        if state[0] == ends:
            outcomes.append(dict(state[1]))
            continue
        targets = [take_turn(test, state, index) for index in range(len(ends))]
        for target in targets:
            if numbers.setdefault(target, len(states)) == len(states):
                states.append(target)
        turns[number] = [numbers[target] for target in targets]
    return Behaviour(outcomes, _has_fair_cycle(turns))
