"""Turns a program into MLIR: straight-line code to read, or a table for a shared kernel.

Each grain has a module with `lower` and `module`. `lower` gives an op's lines, in which names that
start with `%_` are the op's own, and `%_yes` is its answer. `module` puts a body into a kernel that
defines `%agent`. No two stores by one instruction have the same `%stamp`.
"""

import re
from functools import cache

import emit_lanes
import emit_tiles
import numpy as np
from forms import ANSWERING, LANE_FORMS, TILE_FORMS, features_of, form_of, forms_of
from text import block, switch

MAX_OPS = 96
TABLE = f"memref<4x{MAX_OPS}x5xi32>"
OPCODES = {form: code for code, form in enumerate(TILE_FORMS | LANE_FORMS)}
GUARDS = {"": 2, "+": 0, "-": 1}


def grain_of(launch):
    return emit_lanes if launch.lanes else emit_tiles


def module(launch, features, body, parameters=""):
    return "\n".join(grain_of(launch).module(launch, features, body, parameters)) + "\n"


def agent_code(launch, ops):
    lines, answer = [], "%false"
    for position, op in enumerate(ops):
        own = grain_of(launch).lower(op, *(f"%c{arg}" for arg in op.args))
        new_answer = "%_yes"
        if op.guard:
            yes = "%true" if op.guard == "+" else "%false"
            condition = f"%_runs = arith.cmpi eq, {answer}, {yes} : i1"
            if op.name in ANSWERING:
                new_answer = "%_answer"
                own = block("%_answer = scf.if %_runs -> i1", [*own, "scf.yield %_yes : i1"])
                own = [condition, *own, *block("else", [f"scf.yield {answer} : i1"])]
            else:
                own = [condition, *block("scf.if %_runs", own)]
        lines += [f"// {op}", *(re.sub(r"%_(\w+)", rf"%\1_{position}", line) for line in own)]
        if op.name in ANSWERING:
            answer = f"%{new_answer[2:]}_{position}"
    return [*lines, "scf.yield"]


def straight_line(program):
    cases = enumerate(agent_code(program.launch, ops) for ops in program.agents)
    body = ["%stamp = arith.addi %agent, %c1 : index", *switch("scf.index_switch %agent", cases)]
    return module(program.launch, features_of(program), body)


@cache
def table_kernel(launch, features):
    """A kernel in which each agent runs its rows of the table that `table` makes."""
    cases = []
    for form, needed in forms_of(launch).items():
        if needed <= features:
            lines = grain_of(launch).lower(form, "%a", "%b", "%c")
            answer = "%_yes" if form.name in ANSWERING else "%answer"
            cases.append((OPCODES[form], [*lines, f"scf.yield {answer} : i1"]))

    def column(name, row, position):
        return [
            f"{name}_bits = memref.load %table[%agent, {row}, %c{position}] : {TABLE}",
            f"{name} = arith.index_cast {name}_bits : i32 to index",
        ]

    names = ["%opcode", "%skip_on", "%a", "%b", "%c"]
    step = [line for position, name in enumerate(names) for line in column(name, "%row", position)]
    step += [
        "%stamp = affine.apply affine_map<(agent, row) -> (row * 4 + agent)>(%agent, %row)",
        "%last = arith.index_castui %answer : i1 to index",
        "%skips = arith.cmpi eq, %last, %skip_on : index",
        f"%nothing = arith.constant {len(OPCODES)} : index",
        "%case = arith.select %skips, %nothing, %opcode : index",
        *switch("%next = scf.index_switch %case -> i1", cases, ["scf.yield %answer : i1"]),
        "scf.yield %next : i1",
    ]
    loop = "%final = scf.for %row = %c1 to %end step %c1 iter_args(%answer = %false) -> i1"
    body = [*column("%end", "%c0", 0), *block(loop, step)]
    return module(launch, features, body, f"%table: {TABLE}")


@cache
def table_row(op):
    return (OPCODES[form_of(op)], GUARDS[op.guard], *op.args, 0, 0, 0)[:5]


def table(program):
    """An agent's first row says where its rows end."""
    rows = np.zeros((4, MAX_OPS, 5), np.int32)
    for agent, ops in enumerate(program.agents):
        rows[agent, : len(ops) + 1] = [(len(ops) + 1, 0, 0, 0, 0), *map(table_row, ops)]
    return rows


def standalone(program):
    """A module that needs no argument. Only a table's kernel gives lanes one instruction."""
    if not any("joint" in op.modifiers for op in program.ops()):
        return straight_line(program)
    kernel = table_kernel(program.launch, features_of(program)).replace("@main", "private @run")
    main = [f"%table = memref.get_global @table : {TABLE}", f"call @run(%table) : ({TABLE}) -> ()"]
    rows = f'memref.global "private" constant @table : {TABLE} = dense<{table(program).tolist()}>'
    return "\n".join([rows, *block("func.func @main()", [*main, "return"]), kernel])
