"""Runs instructions, or pieces of inline PTX, on many operands each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from harness import interpret

ROUNDS = 96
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


def call_instruction(case, operands, inputs, outputs):
    lines = [f'%r:{len(outputs)} = mgpu.ptx "{case.code}"({operands})']
    lines.append(f": ({inputs}) -> ({', '.join(outputs)})")
    return lines, [f"%r#{k}" for k in range(len(outputs))]


def call_assembly(case, operands, inputs, outputs):
    constraints = ["=" + CONSTRAINTS[bits] for bits in case.outputs]
    constraints += [CONSTRAINTS[bits] for bits, _ in case.inputs]
    result = outputs[0] if len(outputs) == 1 else f"!llvm.struct<({', '.join(outputs)})>"
    text = case.code.replace("\n", "\\0A")
    lines = [f'%r = llvm.inline_asm "{text}", "{",".join(constraints)}" {operands}']
    lines.append(f": ({inputs}) -> {result}")
    if len(outputs) == 1:
        return lines, ["%r"]
    lines += [f"%r{k} = llvm.extractvalue %r[{k}] : {result}" for k in range(len(outputs))]
    return lines, [f"%r{k}" for k in range(len(outputs))]


def write_loop(number, case, table, call):
    """The case's results take the place of its operands in the table."""
    lines = [f"%case{number} = arith.constant {number} : index"]
    lines.append("scf.for %i = %c0 to %rounds step %c1 {")
    operands = []
    for k, (bits, _) in enumerate(case.inputs):
        lines.append(f"%w{k} = memref.load %table[%case{number}, %i, %c{k}] : {table}")
        if bits < 64:
            lines.append(f"%x{k} = arith.trunci %w{k} : i64 to i{bits}")
        operands.append(f"%x{k}" if bits < 64 else f"%w{k}")
    inputs = ", ".join(f"i{bits}" for bits, _ in case.inputs)
    called, results = call(case, ", ".join(operands), inputs, [f"i{b}" for b in case.outputs])
    lines += called
    for k, (bits, result) in enumerate(zip(case.outputs, results, strict=True)):
        if bits < 64:
            lines.append(f"%y{k} = arith.extui {result} : i{bits} to i64")
        stored = f"%y{k}" if bits < 64 else result
        lines.append(f"memref.store {stored}, %table[%case{number}, %i, %c{k}] : {table}")
    return [*lines, "}"]


def check_cases(folder, rng, cases, inline=False):
    """Instructions run in host code, and inline PTX in one thread."""
    operands = np.zeros((len(cases), ROUNDS, 5), np.uint64)
    table = f"memref<{len(cases)}x{ROUNDS}x5xi64>"
    body = []
    for number, case in enumerate(cases):
        for row in operands[number]:
            row[: len(case.inputs)] = np.array([draw(rng) for _, draw in case.inputs], np.uint64)
        body += write_loop(number, case, table, call_assembly if inline else call_instruction)
    if inline:
        launch = "gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)"
        launch += " threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {"
        body = [launch, *body, "gpu.terminator", "}"]
    lines = [f"func.func @main(%table: {table}) -> {table} {{"]
    lines += [f"%c{k} = arith.constant {k} : index" for k in range(5)]
    lines += [f"%rounds = arith.constant {ROUNDS} : index", *body, f"return %table : {table}", "}"]
    run = interpret(folder, "\n".join(lines), operands.view(np.int64), outputs=1)
    (results,) = run.clean_outputs()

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
