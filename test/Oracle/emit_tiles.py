"""Writes ops in the `mgpu` dialect, for agents that are warpgroups or warps."""

from text import block, spin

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
WORDS = "memref<4xi32>"
CELL_BYTES = 64 * 16 * 2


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
    test = "sge" if "at_least" in op.modifiers else "ne" if "unequal" in op.modifiers else "eq"
    matches = f"%_yes = arith.cmpi {test}, %_old, %_value : i32"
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
        case "red":
            red = f"mgpu.red add{flag('release')} %_value to {word} {scope} : i32 to {WORDS}"
            return [value, red]
        case "get" if "plain" in op.modifiers:
            return [value, f"%_old = mgpu.load {word} : {WORDS} -> i32", matches]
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
    return spin(try_lock)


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
    "launch_dependents": "mgpu.grid.launch_dependents",
    "grid_wait": "mgpu.grid.wait",
    "dealloc": "mgpu.tmem.dealloc %address columns %c32",
}


def lower(op, a="", b="", c=""):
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
        case "release_fence" | "acquire_fence" | "fence":
            side = "acq_rel" if op.name == "fence" else op.name.removesuffix("_fence")
            return [f"mgpu.fence {side} scope {next(iter(op.modifiers), 'device')}"]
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
            use = f"mgpu.store %_sums to %acc_out : {SUMS} to {OUT_VIEW}"
            return [*tmem_cell, load, *[use] * ("unused" not in op.modifiers)]
        case "tmem_store":
            return [*tmem_cell, f"mgpu.tmem.store %sums to %_part : {SUMS} to {TMEM_CELL}"]
    return atomic(op, a, b)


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
        "%block_in_launch = mgpu.block_id x",
        "%block = arith.addi %first_block, %block_in_launch : index",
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
            "%after = arith.addi %block, %c1 : index",
            f"%other = arith.remui %after, %c{launch.blocks} : index",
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
    shape = f" cluster [{launch.blocks}]" * launch.cluster
    shape += f" warpgroups({1 if launch.warps else launch.block_size})"
    size = launch.dependent or launch.blocks
    for first in range(0, launch.blocks, size):
        header = f"mgpu.launch grid(%c{min(size, launch.blocks - first)}){shape}"
        start = f"%first_block = arith.constant {first} : index"
        host += block(header + " dependent" * (first > 0), [start, *kernel, *body])
    return block(f"func.func @main({parameters})", [*host, "return"])
