"""Turns a program into MLIR: straight-line code to read, or a table for a shared kernel."""

import re
from functools import cache
from itertools import product

import numpy as np
from program import Op

CELL = "!mgpu.smem<64x16xf16>"
B_OPERAND = "!mgpu.smem<16x8xf16>"
SMEM = "!mgpu.smem<4x64x16xf16>"
GMEM = "memref<4x64x16xf16>"
TMEM = "!mgpu.tmem<64x16xf32>"
TMEM_CELL = "!mgpu.tmem<64x8xf32>"
ACC = "!mgpu.regs<64x8xf32>"
SUMS = "tensor<64x8xf32>"
# Each agent stores what it loads from tensor memory here, so that the value counts as used.
OUT = "memref<4x64x8xf32>"
OUT_VIEW = "!mgpu.gmem<64x8xf32>"
WORDS = "memref<3xi32>"
MAX_OPS = 96
TABLE = f"memref<4x{MAX_OPS}x5xi32>"
CELL_BYTES = 64 * 16 * 2

# The first operand of these is part of the op in MLIR, so each value needs its own case.
COUNTED_WAITS = {"bulk_wait", "cp_wait", "wgmma_wait"}
MAX_PENDING = 2

# For each feature, its ops. Each has groups of modifiers, and takes at most one from a group.
FEATURES = {
    "basic": {
        "load": ["gmem", "wide"],
        "store": ["gmem", "wide"],
        "proxy_fence": ["smem cluster_smem gmem"],
        "sync": [],
        "sync_arrive": [],
        "init": [],
        "init_fence": [],
        "inval": [],
        "arrive": ["relaxed block", "drop"],
        "arrive_tx": ["relaxed block"],
        "expect": [],
        "wait": ["relaxed block"],
        "wait_phase": ["relaxed block"],
        "wait_next": ["relaxed block"],
        "tma_load": [],
        "tma_store": ["reduce"],
        "bulk_commit": [],
        "bulk_wait": ["read"],
        "cp_async": [],
        "cp_commit": [],
        "cp_wait": [],
        "cp_arrive": [],
    },
    "wgmma": {
        name: [] for name in ("wgmma", "wgmma_fence", "wgmma_commit", "wgmma_wait", "acc_read")
    },
    "tmem": {
        name: []
        for name in (
            *("mma", "mma_commit", "tmem_load", "tmem_store"),
            *("wait_load", "wait_store", "before", "after", "dealloc"),
        )
    },
    "cluster": {
        "cluster_arrive": ["relaxed"],
        "cluster_wait": [],
        "load.peer": ["wide"],
        "store.peer": ["wide"],
        "arrive.peer": ["relaxed block", "drop"],
        "arrive_tx.peer": ["relaxed block"],
        "expect.peer": [],
        "tma_load.peer": [],
        "tma_load.multicast": [],
        "peer_copy": [],
        "peer_store": [],
    },
    "paired cluster": {"tma_load.paired": []},
    "tmem cluster": {"mma_commit.multicast": []},
    "poll": {"test": ["relaxed block"], "spin": ["relaxed block"]},
    "semaphore": {"signal": ["block"], "take": ["keep", "block"]},
    "atomic": {
        "set": ["release", "block"],
        "set.plain": [],
        "add": ["acquire", "release", "block"],
        "get": ["acquire", "block"],
        "await": ["acquire", "block", "opaque"],
        "lock": ["acquire", "block"],
        "try_lock": ["acquire", "block"],
        "release_fence": [],
        "acquire_fence": [],
    },
}


def list_forms():
    for feature, ops in FEATURES.items():
        for head, groups in ops.items():
            name, *fixed = head.split(".")
            counts = [(n,) for n in range(MAX_PENDING + 1)] if name in COUNTED_WAITS else [()]
            for args, *chosen in product(counts, *(["", *group.split()] for group in groups)):
                yield Op(name, frozenset([*fixed, *chosen]) - {""}, args, ""), feature


# A form is an op without the operands that MLIR can take as values.
FORMS = dict(list_forms())
OPCODES = {form: code for code, form in enumerate(FORMS)}


@cache
def form_of(op):
    return op._replace(args=op.args if op.name in COUNTED_WAITS else (), guard="")


def features_of(program):
    features = {"basic", *(name for op in program.ops() for name in FORMS[form_of(op)].split())}
    features |= {name for name in ("cluster", "tmem") if getattr(program.launch, name)}
    return frozenset(features)


def spin(condition_lines):
    return [
        "scf.while : () -> () {",
        *(f"  {line}" for line in condition_lines),
        "  %_again = arith.xori %_yes, %true : i1",
        "  scf.condition(%_again)",
        "} do {",
        "  scf.yield",
        "}",
    ]


def plain_access(op, a):
    ref, ref_type = ("%gmem", GMEM) if "gmem" in op.modifiers else ("%smem", SMEM)
    if "peer" in op.modifiers:
        ref = "%peer_smem"
    lines, tile, tile_type = [], "%tile", "tensor<64x16xf16>"
    if "wide" in op.modifiers:
        lines = [f"%_even = arith.andi {a}, %c2 : index"]
        a, tile, tile_type = "%_even", "%wide_tile", "tensor<2x64x16xf16>"
    if op.name == "load":
        return [*lines, f"%_read = mgpu.load {ref}[{a}] : {ref_type} -> {tile_type}"]
    return [*lines, f"mgpu.store {tile} to {ref}[{a}] : {tile_type} to {ref_type}"]


def atomic(op, a, b):
    def flag(modifier):
        return f" {modifier}" * (modifier in op.modifiers)

    orders = op.modifiers & {"acquire", "release"}
    order = "acq_rel" if len(orders) == 2 else next(iter(orders), "relaxed")
    scope = "scope block" if "block" in op.modifiers else "scope device"
    word = f"%words[{a}]"
    value = f"%_value = arith.index_cast {b} : index to i32"
    matches = "%_yes = arith.cmpi eq, %_old, %_value : i32"
    load = f"%_old = mgpu.atomic.load {order} {word} {scope} : {WORDS} -> i32"
    try_lock = [
        f"%_old = mgpu.atomic.exchange {order} %one to {word} if_equal %zero {scope}"
        f" : i32 to {WORDS}",
        "%_yes = arith.cmpi eq, %_old, %zero : i32",
    ]
    match op.name:
        case "signal":
            return [value, f"mgpu.semaphore.signal {word}, %_value {scope} : {WORDS}"]
        case "take":
            return [value, f"mgpu.semaphore.wait {word}, %_value{flag('keep')} {scope} : {WORDS}"]
        case "set" if "plain" in op.modifiers:
            return [value, f"mgpu.store %_value to {word} : i32 to {WORDS}"]
        case "set":
            return [value, f"mgpu.atomic.store {order} %_value to {word} {scope} : i32 to {WORDS}"]
        case "add":
            add = f"%_old = mgpu.atomic.rmw add {order} %one to {word} {scope} : i32 to {WORDS}"
            return [value, add, matches]
        case "get":
            return [value, load, matches]
        case "await" if "opaque" in op.modifiers:
            gap = "%_gap = arith.subi %_value, %_old : i32"
            square = "%_square = arith.muli %_gap, %_gap : i32"
            return [
                value,
                *spin([load, gap, square, "%_yes = arith.cmpi slt, %_square, %one : i32"]),
            ]
        case "await":
            return [value, *spin([load, matches])]
        case "try_lock":
            return try_lock
        case "lock":
            return spin(try_lock)
    return [f"mgpu.fence {op.name.removesuffix('_fence')} scope device"]


FIXED_TEXT = {
    "init_fence": "mgpu.fence.mbarrier_init",
    "cluster_wait": "mgpu.cluster.wait",
    "bulk_commit": "mgpu.bulk.commit",
    "cp_commit": "mgpu.cp_async.commit",
    "wgmma_fence": "mgpu.wgmma.fence",
    "wgmma_commit": "mgpu.wgmma.commit",
    "acc_read": f"%_sums = mgpu.load %acc : {ACC} -> {SUMS}",
    "wait_load": "mgpu.tmem.wait_load",
    "wait_store": "mgpu.tmem.wait_store",
    "before": "mgpu.tcgen05.fence before",
    "after": "mgpu.tcgen05.fence after",
    "dealloc": "mgpu.tmem.dealloc %address columns %c32",
}
ANSWERING = {"test", "add", "get", "try_lock"}


def lower(op, a="", b="", c=""):
    """Gives the op's lines. Names that start with `%_` are its own, and `%_yes` is its answer."""

    def flag(modifier, text=None):
        return f" {text or modifier}" * (modifier in op.modifiers)

    def cell(index, name="%_cell", ring=None):
        ring = ring or ("%peer_smem" if "peer" in op.modifiers else "%smem")
        return f"{name} = mgpu.slice {ring}[{index}] : {SMEM} -> {CELL}"

    mbarrier = f"%peer_bars[{a}]" if op.modifiers & {"peer", "paired"} else f"%bars[{a}]"
    order = flag("relaxed") + " scope cluster" * ("block" not in op.modifiers)
    multicast = flag("multicast", "multicast %c3")
    count_bytes = f"%_bytes = arith.muli {b}, %cell_bytes : index"
    test = f"%_yes = mgpu.mbarrier.test {mbarrier} parity {b}{order}"
    operands = [
        cell(a),
        f"%_rows = mgpu.slice %_cell : {CELL} -> !mgpu.smem<8x16xf16>",
        f"%_b = mgpu.transpose %_rows [1, 0] : !mgpu.smem<8x16xf16> -> {B_OPERAND}",
    ]
    tmem_cell = [
        f"%_column = arith.muli {b if op.name == 'mma' else a}, %c8 : index",
        f"%_part = mgpu.slice %tmem[%c0, %_column] : {TMEM} -> {TMEM_CELL}",
    ]
    match op.name:
        case name if name in FIXED_TEXT:
            return [FIXED_TEXT[name]]
        case "load" | "store":
            return plain_access(op, a)
        case "proxy_fence":
            return [" ".join(["mgpu.fence.proxy_async", *op.modifiers])]
        case "sync" | "sync_arrive":
            verb = op.name.removeprefix("sync_")
            threads = f"%_threads = arith.muli {b}, %agent_threads : index"
            return [threads, f"mgpu.barrier.{verb} id {a} threads %_threads"]
        case "cluster_arrive":
            return [f"mgpu.cluster.arrive{flag('relaxed')}"]
        case "init":
            return [f"mgpu.mbarrier.init {mbarrier} arrivals {b}"]
        case "inval":
            return [f"mgpu.mbarrier.inval {mbarrier}"]
        case "arrive":
            return [f"mgpu.mbarrier.arrive {mbarrier} count {b}{flag('drop')}{order}"]
        case "arrive_tx":
            return [count_bytes, f"mgpu.mbarrier.arrive {mbarrier} expect_tx %_bytes{order}"]
        case "expect":
            return [count_bytes, f"mgpu.mbarrier.expect_tx {mbarrier}, %_bytes"]
        case "wait":
            return [f"mgpu.mbarrier.wait {mbarrier} parity {b}{order}"]
        case "wait_phase":
            return [f"mgpu.mbarrier.wait {mbarrier} phase {b}{order}"]
        case "wait_next":
            return [f"mgpu.mbarrier.wait {mbarrier}{order}"]
        case "test":
            return [test]
        case "spin":
            return spin([test])
        case "tma_load":
            signal = f"signal {mbarrier}{multicast}{flag('paired')}"
            return [cell(c), f"mgpu.tma.load %gmem[{b}] to %_cell {signal} : {GMEM} to {CELL}"]
        case "peer_copy":
            copy = f"mgpu.bulk.copy %_cell to %_theirs signal %peer_bars[{a}] : {CELL}"
            return [cell(b), cell(c, "%_theirs", "%peer_smem"), copy]
        case "peer_store":
            types = f"tensor<64x16xf16> to {SMEM}"
            return [f"mgpu.store_async %tile to %peer_smem[{b}] signal %peer_bars[{a}] : {types}"]
        case "tma_store":
            reduce = flag("reduce", "reduce add")
            return [cell(a), f"mgpu.tma.store %_cell to %gmem[{b}]{reduce} : {CELL} to {GMEM}"]
        case "cp_async":
            return [cell(b), f"mgpu.cp_async %gmem[{a}] to %_cell : {GMEM} to {CELL}"]
        case "cp_arrive":
            return [f"mgpu.cp_async.arrive {mbarrier} noinc"]
        case "bulk_wait":
            return [f"mgpu.bulk.wait {op.args[0]}{flag('read')}"]
        case "cp_wait":
            return [f"mgpu.cp_async.wait {op.args[0]}"]
        case "wgmma_wait":
            return [f"mgpu.wgmma.wait {op.args[0]}"]
        case "wgmma":
            return [*operands, f"mgpu.wgmma %_cell, %_b into %acc : {CELL}, {B_OPERAND} into {ACC}"]
        case "mma":
            types = f"{CELL}, {B_OPERAND} into {TMEM_CELL}"
            mma = f"mgpu.tcgen05.mma %_cell, %_b into %_part accumulate %false : {types}"
            return [*operands, *tmem_cell, mma]
        case "mma_commit":
            return [f"mgpu.tcgen05.commit {mbarrier}{multicast}"]
        case "tmem_load":
            load = f"%_sums = mgpu.tmem.load %_part : {TMEM_CELL} -> {SUMS}"
            return [*tmem_cell, load, f"mgpu.store %_sums to %acc_out : {SUMS} to {OUT_VIEW}"]
        case "tmem_store":
            return [*tmem_cell, f"mgpu.tmem.store %sums to %_part : {SUMS} to {TMEM_CELL}"]
    return atomic(op, a, b)


def indent(lines):
    return [f"  {line}" for line in lines]


def block(header, lines):
    return [f"{header} {{", *indent(lines), "}"]


def module(launch, features, body, parameters=""):
    """Wraps the body in a kernel that has the memory of a program, and nothing that orders it."""
    host = [f"%c{n} = arith.constant {n} : index" for n in (*range(9), 32)]
    host += [
        f"%cell_bytes = arith.constant {CELL_BYTES} : index",
        f"%agent_threads = arith.constant {32 if launch.warps else 128} : index",
        "%zero = arith.constant 0 : i32",
        "%one = arith.constant 1 : i32",
        "%true = arith.constant true",
        "%false = arith.constant false",
        "%half = arith.constant 0.5 : f16",
        f'%gmem = memref.alloc() {{mgpu.name = "gmem"}} : {GMEM}',
        f"linalg.fill ins(%half : f16) outs(%gmem : {GMEM})",
    ]
    kernel = [
        f'%smem = mgpu.smem.alloc "smem" swizzle 32 : {SMEM}',
        '%bars = mgpu.mbarrier.alloc "bars" count 4',
        "%tile = arith.constant dense<1.0> : tensor<64x16xf16>",
        "%wide_tile = arith.constant dense<1.0> : tensor<2x64x16xf16>",
        "%block = mgpu.block_id x",
    ]
    if launch.warps:
        body = block("mgpu.warps", ["%agent = mgpu.warp_id", *body])
    else:
        kernel += [
            "%warpgroup = mgpu.warpgroup_id",
            f"%first = arith.muli %block, %c{launch.block_size} : index",
            "%agent = arith.addi %first, %warpgroup : index",
        ]
    if features & {"semaphore", "atomic"}:
        host += [
            f'%words = memref.alloc() {{mgpu.name = "words"}} : {WORDS}',
            f"linalg.fill ins(%zero : i32) outs(%words : {WORDS})",
        ]
    if launch.cluster:
        kernel += [
            "%other = arith.xori %block, %c1 : index",
            f"%peer_smem = mgpu.cluster.peer %smem, %other : {SMEM}",
            "%peer_bars = mgpu.cluster.peer %bars, %other : !mgpu.mbarrier",
        ]
    if "wgmma" in features:
        kernel += [f'%acc = mgpu.regs.alloc "acc" : {ACC}']
    if launch.tmem:
        host += [f'%out = memref.alloc() {{mgpu.name = "out"}} : {OUT}']
        kernel += [
            f"%sums = arith.constant dense<1.0> : {SUMS}",
            f"%acc_out = mgpu.slice %out[%agent] : {OUT} -> {OUT_VIEW}",
            '%slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>',
            "%allocates = arith.cmpi eq, %warpgroup, %c0 : index",
            *block("scf.if %allocates", ["mgpu.tmem.alloc %slot columns %c32 : !mgpu.smem<i32>"]),
            "mgpu.barrier.sync id %c8",
            "%address = mgpu.load %slot : !mgpu.smem<i32> -> i32",
            f'%tmem = mgpu.tmem.view "tmem" at %address : {TMEM}',
        ]
    cluster = " cluster [2]" * launch.cluster
    warpgroups = 1 if launch.warps else launch.block_size
    header = f"mgpu.launch grid(%c{launch.blocks}){cluster} warpgroups({warpgroups})"
    main = [*host, *block(header, kernel + body), "return"]
    return "\n".join(block(f"func.func @main({parameters})", main)) + "\n"


def straight_line(program):
    body = ["scf.index_switch %agent"]
    for agent, ops in enumerate(program.agents):
        lines, answer = [], "%false"
        for position, op in enumerate(ops):
            own = lower(op, *(f"%c{arg}" for arg in op.args))
            new_answer = "%_yes"
            if op.guard:
                yes = "%true" if op.guard == "+" else "%false"
                condition = f"%_runs = arith.cmpi eq, {answer}, {yes} : i1"
                if op.name in ANSWERING:
                    new_answer = "%_answer"
                    own = block("%_answer = scf.if %_runs -> i1", [*own, "scf.yield %_yes : i1"])
                    own = [condition, *own[:-1], *block("} else", [f"scf.yield {answer} : i1"])]
                else:
                    own = [condition, *block("scf.if %_runs", own)]
            lines += [f"// {op}", *(re.sub(r"%_(\w+)", rf"%\1_{position}", line) for line in own)]
            if op.name in ANSWERING:
                answer = f"%{new_answer[2:]}_{position}"
        body += block(f"case {agent}", [*lines, "scf.yield"])
    return module(program.launch, features_of(program), body + block("default", []))


GUARDS = {"": 2, "+": 0, "-": 1}


@cache
def table_kernel(launch, features):
    """A kernel in which each agent runs its rows of the table that `table` makes."""
    cases = []
    for form, feature in FORMS.items():
        if features.issuperset(feature.split()):
            answer = "%_yes" if form.name in ANSWERING else "%answer"
            lines = [*lower(form, "%a", "%b", "%c"), f"scf.yield {answer} : i1"]
            cases += block(f"case {OPCODES[form]}", lines)

    def column(name, row, position):
        return [
            f"{name}_bits = memref.load %table[%agent, {row}, %c{position}] : {TABLE}",
            f"{name} = arith.index_cast {name}_bits : i32 to index",
        ]

    names = ["%opcode", "%skip_on", "%a", "%b", "%c"]
    step = [line for position, name in enumerate(names) for line in column(name, "%row", position)]
    step += [
        "%last = arith.index_castui %answer : i1 to index",
        "%skips = arith.cmpi eq, %last, %skip_on : index",
        f"%nothing = arith.constant {len(FORMS)} : index",
        "%case = arith.select %skips, %nothing, %opcode : index",
        "%next = scf.index_switch %case -> i1",
        *cases,
        *block("default", ["scf.yield %answer : i1"]),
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
