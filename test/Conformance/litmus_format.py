"""Reads a litmus test in Dat3M's format for PTX."""

import ast
import collections
import dataclasses
import re
from typing import NamedTuple

# A constant, or the name of a location or of a register, such as "x" or "P1_r0".
type Value = int | str

ARITHMETIC = ("add", "sub", "mul")
BRANCHES = {"beq": "eq", "bne": "ne", "blt": "lt", "ble": "le", "bgt": "gt", "bge": "ge"}
BARRIERS = ("sync", "arrive")
ACCESSES = ("ld", "st", "atom", "red")
SCOPES = {"cta": "block", "gpu": "device", "sys": "system"}
_OTHER_PROXIES = r"(cold|tld|suld|sust|suatom|sured|fence\.proxy\.(constant|surface|texture))\b"


class InexpressibleError(Exception):
    """The test is well formed, but no mgpu program has its meaning. The text is the cause."""


class Instruction(NamedTuple):
    # One of ACCESSES or BARRIERS, or "compute", "branch", "fence" or "alias fence".
    kind: str
    # What an update or a computation does, or how a branch compares.
    operation: str = ""
    result: str = ""
    location: str = ""
    # For a barrier, its number in the block and how many threads it counts.
    operands: tuple[Value, ...] = ()
    order: str = ""
    scope: str = ""
    # The index of the instruction that a branch leads to.
    target: int = 0
    # Whether it reaches the location by its second address.
    is_aliased: bool = False


class Thread(NamedTuple):
    device: int
    block: int
    code: tuple[Instruction, ...]


class Condition(NamedTuple):
    """Either "eq" or "ne" of two values, or "and" or "or" of conditions."""

    operation: str
    operands: tuple

    def holds(self, state: dict[str, int]) -> bool:
        if self.operation in ("and", "or"):
            combine = all if self.operation == "and" else any
            return combine(part.holds(state) for part in self.operands)
        left, right = (state.get(value, value) for value in self.operands)
        return (left == right) == (self.operation == "eq")

    def list_names(self) -> list[str]:
        if self.operation in ("and", "or"):
            return [name for part in self.operands for name in part.list_names()]
        return [value for value in self.operands if isinstance(value, str)]


@dataclasses.dataclass(frozen=True)
class Litmus:
    threads: tuple[Thread, ...]
    # Each with its first value.
    locations: dict[str, int]
    registers: dict[str, int]
    # "exists", "~exists" or "forall".
    quantifier: str
    # The outcomes that the test asks about: those that meet its condition, or break a `forall`.
    witness: Condition

    @property
    def instructions(self) -> list[Instruction]:
        return [op for thread in self.threads for op in thread.code]

    def list_registers(self, thread: int) -> list[str]:
        return [name for name in self.registers if name.startswith(f"P{thread}_")]


def _parse_condition(node: ast.expr, is_negated: bool) -> Condition:
    match node:
        case ast.UnaryOp(ast.Not(), operand):
            return _parse_condition(operand, not is_negated)
        case ast.BoolOp(operator, parts):
            operation = "and" if isinstance(operator, ast.And) != is_negated else "or"
            return Condition(operation, tuple(_parse_condition(p, is_negated) for p in parts))
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as operator], [right]):
            values = (
                v.id if isinstance(v, ast.Name) else ast.literal_eval(v) for v in (left, right)
            )
            operation = "eq" if isinstance(operator, ast.Eq) != is_negated else "ne"
            return Condition(operation, tuple(values))
    raise ValueError(f"cannot read the condition '{ast.unparse(node)}'")


def _parse_witness(quantifier: str, text: str) -> Condition:
    words = {r"/\\": " and ", r"\\/": " or ", "~": " not ", "(?<![=!])=(?!=)": "=="}
    for pattern, word in words.items():
        text = re.sub(pattern, word, text)
    return _parse_condition(ast.parse(f"({text})", mode="eval").body, quantifier == "forall")


def _parse_instruction(text: str, thread: int, labels: dict[str, int]) -> Instruction:
    def parse_value(word: str) -> Value:
        if re.fullmatch(r"r\d+", word):
            return f"P{thread}_{word}"
        return int(word) if re.fullmatch(r"-?\d+", word) else word

    if re.match(_OTHER_PROXIES, text):
        raise InexpressibleError("the texture, surface or constant proxy")
    opcode, *words = text.replace(",", " ").split()
    parts, values = opcode.split("."), tuple(map(parse_value, words))
    match parts, values:
        case ["ld"], [result, value]:
            return Instruction("compute", "add", result, operands=(value, 0))
        case [name], [result, left, right] if name in ARITHMETIC:
            return Instruction("compute", name, result, operands=(left, right))
        case ["ld", order, *scope], [result, location]:
            return Instruction("ld", "", result, location, (), order, *scope)
        case ["st", order, *scope], [location, value]:
            return Instruction("st", "", "", location, (value,), order, *scope)
        case ["atom", order, scope, operation], [result, location, *operands]:
            return Instruction("atom", operation, result, location, tuple(operands), order, scope)
        case ["red", order, scope, operation], [location, value]:
            # In Dat3M a `red` can acquire. In PTX that takes an `atom`, whose result is dropped.
            kind = "atom" if order in ("acquire", "acq_rel") else "red"
            return Instruction(kind, operation, "", location, (value,), order, scope)
        case ["fence", "proxy", "alias"], []:
            return Instruction("alias fence")
        case ["fence", order, scope], []:
            return Instruction("fence", order=order, scope=scope)
        case ["bar", "cta", "sync" | "arrive" as kind], _:
            return Instruction(kind, operands=values)
        case ["goto"], [label]:
            return Instruction("branch", "eq", operands=(0, 0), target=labels[label])
        case [name], [left, right, label] if name in BRANCHES:
            return Instruction(
                "branch", BRANCHES[name], operands=(left, right), target=labels[label]
            )
    raise ValueError(f"cannot read the instruction '{text}'")


def _parse_thread(index: int, column: tuple[str, ...], aliases: dict[str, str]) -> Thread:
    head, *cells = filter(None, map(str.strip, column))
    place = re.fullmatch(rf"P{index}\s*@\s*cta\s*(\d+)\s*,\s*gpu\s*(\d+)", head)
    if not place:
        raise ValueError(f"cannot read the thread '{head}'")
    labels, lines = {}, []
    for cell in cells:
        if cell.endswith(":"):
            labels[cell[:-1]] = len(lines)
        else:
            lines.append(cell)
    code = (_parse_instruction(line, index, labels) for line in lines)
    resolved = (
        op._replace(location=aliases[op.location], is_aliased=True)
        if op.location in aliases
        else op
        for op in code
    )
    return Thread(int(place[2]), int(place[1]), tuple(resolved))


def _number_barriers(threads: list[Thread], registers: dict[str, int]) -> tuple[Thread, ...]:
    """In Dat3M a barrier is an instance and an id. Without a quorum it counts each thread of the
    block that has it, whereas PTX must be given that count."""
    computed = {op.result for thread in threads for op in thread.code}
    barriers = collections.defaultdict(dict)
    for index, thread in enumerate(threads):
        for position, op in enumerate(thread.code):
            if op.kind not in BARRIERS:
                continue
            if not computed.isdisjoint(op.operands):
                raise InexpressibleError("a barrier whose count of threads depends on a load")
            values = tuple(registers.get(value, value) for value in op.operands)
            uses = barriers[thread.device, thread.block].setdefault(values[:2], [])
            uses.append((index, position, values[2:]))
    codes = [list(thread.code) for thread in threads]
    for of_block in barriers.values():
        for number, uses in enumerate(of_block.values()):
            for index, position, quorum in uses:
                operands = (number, *(quorum or [len(uses)]))
                codes[index][position] = codes[index][position]._replace(operands=operands)
    return tuple(t._replace(code=tuple(code)) for t, code in zip(threads, codes, strict=True))


def parse(text: str) -> Litmus:
    text = re.sub(r'"[^"]*"', "", text)
    text = re.sub(r"\bP?(\d+)\s*:\s*(r\d+)", r"P\1_\2", text)
    parts = re.fullmatch(r"\s*PTX[^{]*\{(.*)\}(.*);\s*(~?exists|forall)(.*)", text, re.S)
    if not parts:
        raise ValueError("a test has a name, declarations, threads and a condition")
    declarations, table, quantifier, condition = parts.groups()

    values, aliases = {}, {}
    for declaration in filter(str.strip, declarations.split(";")):
        match re.split(r"[\s@=]+", declaration.strip()):
            case [name, "generic", "aliases", location] if location not in aliases.values():
                aliases[name] = location
            case [_, "constant" | "surface" | "texture", "aliases", _]:
                pass
            case [name, value]:
                values[name] = int(value)
            case _:
                raise ValueError(f"cannot read the declaration '{declaration.strip()}'")
    columns = zip(*(row.split("|") for row in table.split(";")), strict=True)
    threads = [_parse_thread(index, column, aliases) for index, column in enumerate(columns)]
    witness = _parse_witness(quantifier, condition)

    used = (v for t in threads for op in t.code for v in (op.location, op.result, *op.operands))
    names = (name for name in (*used, *witness.list_names()) if name and isinstance(name, str))
    locations, registers = {}, {}
    for name in names:
        (registers if re.fullmatch(r"P\d+_r\d+", name) else locations)[name] = values.get(name, 0)
    return Litmus(_number_barriers(threads, registers), locations, registers, quantifier, witness)
