"""Runs instructions, or pieces of inline PTX, on many operands each."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
from threads import Threads

ROUNDS = 96
COLUMNS = 5
CONSTRAINTS = {1: "b", 8: "h", 16: "h", 32: "r", 64: "l"}


@dataclass
class Case:
    """`reference` takes and returns unsigned bits. Its result is cut to the widths."""

    code: str
    outputs: list[int]
    # A width, and a function from a generator to one operand.
    inputs: list[tuple[int, Callable]]
    reference: Callable


def signed(value, bits):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def unpack(word, bits, lanes):
    return [word >> (bits * lane) & (2**bits - 1) for lane in range(lanes)]


def pack(values, bits):
    return sum(value % 2**bits << (bits * lane) for lane, value in enumerate(values))


def integers(bits, lanes=1):
    edges = [0, 1, -1, 2 ** (bits - 1), 2 ** (bits - 1) - 1, 3, -2]

    def draw(rng):
        return rng.choice(edges) if rng.random() < 0.4 else rng.getrandbits(bits)

    return bits * lanes, lambda rng: pack([draw(rng) for _ in range(lanes)], bits)


def below(limit):
    return 32, lambda rng: rng.randrange(limit)


PREDICATE = (1, lambda rng: rng.getrandbits(1))


def apply(k, case, operands, inline):
    results = [f"i{bits}" for bits in case.outputs]
    if not inline:
        return k.ptx(case.code, *operands, result=results)
    constraints = ["=" + CONSTRAINTS[bits] for bits in case.outputs]
    constraints += [CONSTRAINTS[bits] for bits, _ in case.inputs]
    constraints = ",".join(constraints)
    return k.assembly(case.code, constraints, *operands, results=results, has_side_effects=False)


def write_loop(k, number, case, table, inline):
    """The case's results take the place of its operands in the table."""
    with k.loop(0, ROUNDS, type="index") as row:
        cells = [f"{table}[{k.index(number)}, {row}, {k.index(i)}]" for i in range(COLUMNS)]
        operands = []
        for cell, (bits, _) in zip(cells, case.inputs, strict=False):
            word = k.emit(f"memref.load {cell} : {table.type}", "i64")
            operands.append(k.cast("trunci", word, f"i{bits}") if bits < 64 else word)
        for cell, result in zip(cells, apply(k, case, operands, inline), strict=False):
            word = result if result.type == "i64" else k.cast("extui", result, "i64")
            k.emit(f"memref.store {word}, {cell} : {table.type}")


def check_cases(folder, rng, cases, inline=False):
    """Instructions run in host code, and inline PTX in one thread."""
    operands = np.zeros((len(cases), ROUNDS, COLUMNS), np.uint64)
    for case, rows in zip(cases, operands, strict=True):
        for row in rows:
            row[: len(case.inputs)] = np.array([draw(rng) for _, draw in case.inputs], np.uint64)
    k = Threads(folder)
    table = k.output(operands.view(np.int64))
    with k.gpu_kernel() if inline else nullcontext():
        for number, case in enumerate(cases):
            write_loop(k, number, case, table, inline)
    (results,) = k.run().clean_outputs()

    failures = {}
    for case, rows, outcomes in zip(cases, operands, results.view(np.uint64), strict=True):
        for row, outcome in zip(rows.tolist(), outcomes.tolist(), strict=True):
            given = row[: len(case.inputs)]
            expected = case.reference(*given)
            expected = expected if len(case.outputs) > 1 else [expected]
            expected = [int(x) % 2**bits for x, bits in zip(expected, case.outputs, strict=True)]
            actual = outcome[: len(expected)]
            if actual != expected:
                shown = (list(map(hex, words)) for words in (given, actual, expected))
                failures.setdefault(case.code, "{} gives {}, not {}".format(*shown))
    assert not failures, "\n".join(f"{code}: {how}" for code, how in failures.items())
