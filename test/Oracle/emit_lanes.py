"""Writes ops as inline PTX in a `gpu.launch`, for agents that are lanes."""

import re

from text import block, spin, switch

CELL_BYTES = 16
# Shared memory holds the cells, the mbarriers and the words.
BARS, SMEM_WORDS, SMEM_BYTES = 64, 96, 112
GMEM = "memref<16xi32>"
WORDS = "memref<4xi32>"
SHARED = "memref<?xi8, #gpu.address_space<workgroup>>"
CONSTRAINTS = {"i1": "b", "i16": "h", "i32": "r", "i64": "l"}


class Code:
    """The lines of one op. Its values are strings such as `<%x i32>`, which go into PTX."""

    def __init__(self):
        self.lines = []

    def number(self, index, type_="i32", times=1, base="%c0"):
        """Gives `base + index * times`."""
        name = f"%_v{len(self.lines)}"
        self.lines += [
            f"{name}x = affine.apply affine_map<(x, y) -> (y + x * {times})>({index}, {base})",
            f"{name} = arith.index_cast {name}x : index to {type_}",
        ]
        return f"<{name} {type_}>"

    def ptx(self, text, result=None, type_=None):
        """In the text, `$0` is the result."""
        values = list(dict.fromkeys(re.findall(r"<(\S+) (i\d+)>", text)))
        for position, (name, of) in enumerate(values, bool(result)):
            text = text.replace(f"<{name} {of}>", f"${position}")
        constraints = [f"={CONSTRAINTS[type_]}"] if result else []
        constraints += [CONSTRAINTS[of] for _, of in values]
        self.lines.append(
            f"{result} = " * bool(result)
            + f'llvm.inline_asm has_side_effects "{text}", "{",".join(constraints)}" '
            + f"{', '.join(name for name, _ in values)} : ({', '.join(of for _, of in values)})"
            + f" -> {type_ or '()'}"
        )
        return self.lines


def atomic(op, a, b):
    code, modifiers = Code(), op.modifiers
    bits = 64 if "wide" in modifiers else 16 if "half" in modifiers else 32
    type_ = f"i{bits}"
    orders = modifiers & {"acquire", "release"}
    order = "acq_rel" if len(orders) == 2 else next(iter(orders), "relaxed")
    strength = f".{order}.{'cta' if 'block' in modifiers else 'gpu'}" * ("plain" not in modifiers)
    b, amount = b or "%c0", "%c1" if op.name == "add" else b
    if bits == 64:
        # It covers a pair of words, and has its value in the one that it names.
        code.lines += [
            f"%_pair = arith.andi {a}, %c2 : index",
            f"%_odd = arith.andi {a}, %c1 : index",
            "%_shift = arith.muli %_odd, %c32 : index",
            f"%_amount = arith.shli {amount}, %_shift : index",
        ]
        a, amount = "%_pair", "%_amount"
    word = code.number(a, "i64", 4, "%words")
    if op.name in ("set", "red"):
        head = f"st{strength}" if op.name == "set" else f"red{strength}.add"
        return code.ptx(f"{head}.u{bits} [{word}], {code.number(amount, type_)};")

    test = "sge" if "at_least" in modifiers else "ne" if "unequal" in modifiers else "eq"
    read = f"ld{strength}.u{bits} $0, [{word}];"
    if op.name == "add":
        read = f"atom{strength}.add.u{bits} $0, [{word}], {code.number(amount, type_)};"
    elif op.name in ("lock", "try_lock"):
        read = f"atom{strength}.cas.b32 $0, [{word}], 0, 1;"
    # Some polls are loops of PTX, and the others loops of MLIR.
    if op.name == "await" and orders and bits < 64 and "opaque" not in modifiers:
        passes = f"setp.{test.removeprefix('s')}.u{bits} p, x, {code.number(b, type_)};"
        loop = f"again: {read.replace('$0', 'x')} {passes} @!p bra again;"
        return code.ptx(f"{{ .reg .pred p; .reg .b{bits} x; {loop} }}")
    narrow = f"i{min(bits, 32)}"
    setup = [*code.lines, f"%_value = arith.index_cast {b} : index to {narrow}"]
    lines = Code().ptx(read, "%_both" if bits == 64 else "%_old", type_)
    if bits == 64:
        setup += ["%_bits = arith.index_cast %_shift : index to i64"]
        lines += [
            "%_low = arith.shrui %_both, %_bits : i64",
            "%_old = arith.trunci %_low : i64 to i32",
        ]
    if "opaque" in modifiers:
        lines += [
            "%_gap = arith.subi %_value, %_old : i32",
            "%_square = arith.muli %_gap, %_gap : i32",
            "%_yes = arith.cmpi slt, %_square, %one : i32",
        ]
    else:
        lines += [f"%_yes = arith.cmpi {test}, %_old, %_value : {narrow}"]
    return setup + (spin(lines) if op.name in ("await", "lock") else lines)


FIXED_TEXT = {
    "init_fence": "fence.mbarrier_init.release.cluster;",
    "cluster_wait": "barrier.cluster.wait;",
    "bulk_commit": "cp.async.bulk.commit_group;",
    "cp_commit": "cp.async.commit_group;",
}
PROXY_SPACES = {"smem": ".shared::cta", "cluster_smem": ".shared::cluster", "gmem": ".global"}
FENCE_SCOPES = {"block": "cta", "cluster": "cluster"}


def instruction(op, a, b, c):
    code = Code()

    def flag(modifier, text=None):
        return f".{text or modifier}" * (modifier in op.modifiers)

    is_remote = "peer" in op.modifiers or op.name in ("peer_copy", "peer_store")
    own = "peer_" * is_remote
    shared = ".shared::cluster" if is_remote else ".shared::cta"
    scope = ".cta" if "block" in op.modifiers else ".cluster"

    def cell(index, base=f"%{own}smem"):
        return f"[{code.number(index, 'i32', CELL_BYTES, base)}]"

    def global_cell(index):
        return f"[{code.number(index, 'i64', CELL_BYTES, '%gmem')}]"

    def mbarrier():
        return f"[{code.number(a, 'i32', 8, f'%{own}bars')}]"

    def test(verb):
        order = flag("relaxed") or ".acquire"
        return (
            f"mbarrier.{verb}.parity{order}{scope}{shared}.b64 $0, {mbarrier()}, {code.number(b)};"
        )

    def four(index):
        return "{" + ", ".join([code.number(index)] * 4) + "}"

    release = f"{flag('relaxed') or '.release'}{scope}{shared}.b64"
    copy_in = "cp.async.bulk.shared::cluster.{}.mbarrier::complete_tx::bytes"
    match op.name:
        case name if name in FIXED_TEXT:
            return code.ptx(FIXED_TEXT[name])
        case "load" | "store":
            space, address = (".global", global_cell(a)) if flag("gmem") else (shared, cell(a))
            if op.name == "store":
                return code.ptx(
                    f"st{space}.v4.b32 {address}, {four('%c8' if flag('joint') else '%stamp')};"
                )
            return code.ptx(
                f"{{ .reg .b32 x, y, z; ld{space}.v4.b32 {{$0, x, y, z}}, {address}; }}",
                "%_read",
                "i32",
            )
        case "proxy_fence":
            return code.ptx(f"fence.proxy.async{''.join(map(PROXY_SPACES.get, op.modifiers))};")
        case "release_fence" | "acquire_fence" | "fence":
            side = "acq_rel" if op.name == "fence" else op.name.removesuffix("_fence")
            return code.ptx(
                f"fence.{side}.{''.join(map(FENCE_SCOPES.get, op.modifiers)) or 'gpu'};"
            )
        case "sync" | "sync_arrive":
            verb = op.name.removeprefix("sync_")
            return code.ptx(f"barrier.{verb} {code.number(a)}, {code.number(b, times=32)};")
        case "warp_sync":
            return code.ptx(f"bar.warp.sync {code.number(a)};")
        case "shuffle":
            # A lane reads itself, so that no edit can leave it without a source.
            return code.ptx(f"shfl.sync.bfly.b32 $0, 1, 0, 31, {code.number(a)};", "%_read", "i32")
        case "vote":
            return code.ptx(
                f"vote.sync.ballot.b32 $0, <%true i1>, {code.number(a)};", "%_read", "i32"
            )
        case "cluster_arrive":
            return code.ptx(f"barrier.cluster.arrive{flag('relaxed')};")
        case "init":
            return code.ptx(f"mbarrier.init{shared}.b64 {mbarrier()}, {code.number(b)};")
        case "inval":
            return code.ptx(f"mbarrier.inval{shared}.b64 {mbarrier()};")
        case "arrive":
            verb = "arrive_drop" if flag("drop") else "arrive"
            return code.ptx(f"mbarrier.{verb}{release} _, {mbarrier()}, {code.number(b)};")
        case "arrive_tx":
            size = code.number(b, times=CELL_BYTES)
            return code.ptx(f"mbarrier.arrive.expect_tx{release} _, {mbarrier()}, {size};")
        case "expect":
            size = code.number(b, times=CELL_BYTES)
            return code.ptx(f"mbarrier.expect_tx.relaxed.cluster{shared}.b64 {mbarrier()}, {size};")
        case "wait":
            attempt = test("try_wait").replace("$0", "p")
            return code.ptx(f"{{ .reg .pred p; again: {attempt} @!p bra again; }}")
        case "test":
            return code.ptx(test("test_wait"), "%_yes", "i1")
        case "spin":
            attempt = Code().ptx(test("test_wait"), "%_yes", "i1")
            return code.lines + spin(attempt)
        case "tma_load":
            head = copy_in.format("global") + flag("multicast", "multicast::cluster")
            mask = f", {code.number('%c3', 'i16')}" if flag("multicast") else ""
            return code.ptx(
                f"{head} {cell(c)}, {global_cell(b)}, {CELL_BYTES}, {mbarrier()}{mask};"
            )
        case "peer_copy":
            operands = f"{cell(c)}, {cell(b, '%smem')}, {CELL_BYTES}, {mbarrier()}"
            return code.ptx(f"{copy_in.format('shared::cta')} {operands};")
        case "peer_store":
            head = "st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.b32"
            return code.ptx(f"{head} {cell(b)}, {four('%agent')}, {mbarrier()};")
        case "tma_store":
            head = f"cp{flag('reduce')}.async.bulk.global.shared::cta.bulk_group"
            head += flag("reduce", "add.u32")
            return code.ptx(f"{head} {global_cell(b)}, {cell(a)}, {CELL_BYTES};")
        case "cp_async":
            return code.ptx(f"cp.async.cg.shared.global {cell(b)}, {global_cell(a)}, {CELL_BYTES};")
        case "cp_arrive":
            return code.ptx(f"cp.async.mbarrier.arrive.noinc{shared}.b64 {mbarrier()};")
        case "bulk_wait":
            return code.ptx(f"cp.async.bulk.wait_group{flag('read')} {op.args[0]};")
        case "cp_wait":
            return code.ptx(f"cp.async.wait_group {op.args[0]};")
    return atomic(op, a, b)


def lower(op, a="", b="", c=""):
    """In a table's kernel each lane gets its own copy of an op for which that matters."""
    lines = instruction(op, a, b, c)
    may_repeat_value = op.name == "set" and "plain" in op.modifiers
    is_lone_wait = op.name in ("wait", "spin") and "joint" not in op.modifiers
    if (may_repeat_value or is_lone_wait) and not op.args:
        return switch("scf.index_switch %agent", [(n, [*lines, "scf.yield"]) for n in range(4)])
    return lines


def address(name, memref, type_):
    return f"{name} = memref.extract_aligned_pointer_as_index {memref} : {type_} -> index"


def convert(name, ptx, source, type_):
    code = Code()
    code.ptx(ptx.format(code.number(source, type_), "<%other_bits i32>"), "%_result", type_)
    lines = [*code.lines, f"{name} = arith.index_cast %_result : {type_} to index"]
    return [line.replace("%_", f"{name}_") for line in lines]


def module(launch, features, body, parameters=""):
    """The first lanes of each warp are the agents, and the others exit."""
    last = launch.block_size - 1
    threads = last // launch.lanes * 32 + last % launch.lanes + 1
    host = [f"%c{n} = arith.constant {n} : index" for n in (*range(16), 32)]
    host += [
        f"%threads = arith.constant {threads} : index",
        f"%smem_bytes = arith.constant {SMEM_BYTES} : i32",
        "%zero = arith.constant 0 : i32",
        "%one = arith.constant 1 : i32",
        "%true = arith.constant true",
        "%false = arith.constant false",
    ]
    has_words = "atomic" in features
    buffers = {"gmem": GMEM} | ({"words": WORDS} if has_words and not launch.smem_words else {})
    for name, type_ in buffers.items():
        host += [
            f'%{name}_buffer = memref.alloc() {{mgpu.name = "{name}"}} : {type_}',
            f"linalg.fill ins(%zero : i32) outs(%{name}_buffer : {type_})",
            address(f"%{name}", f"%{name}_buffer", type_),
        ]
    first = f"b * {launch.block_size} + t floordiv 32 * {launch.lanes} + t mod 32"
    kernel = [
        f"%shared = gpu.dynamic_shared_memory : {SHARED}",
        address("%smem", "%shared", SHARED),
        f"%bars = affine.apply affine_map<(x) -> (x + {BARS})>(%smem)",
        f"%agent = affine.apply affine_map<(b, t) -> ({first})>(%block, %thread)",
        "%lane = arith.remui %thread, %c32 : index",
        f"%is_agent = arith.cmpi ult, %lane, %c{launch.lanes} : index",
    ]
    if launch.cluster:
        kernel += [
            f"%other = affine.apply affine_map<(b) -> ((b + 1) mod {launch.blocks})>(%block)",
            "%other_bits = arith.index_cast %other : index to i32",
            *convert("%peer_smem", "mapa.shared::cluster.u32 $0, {}, {};", "%smem", "i32"),
            *convert("%peer_bars", "mapa.shared::cluster.u32 $0, {}, {};", "%bars", "i32"),
        ]
    if has_words and launch.smem_words:
        code = Code()
        code.ptx(f"st.v2.b64 [{code.number('%words', 'i64')}], {{0, 0}};")
        kernel += [
            f"%shared_words = affine.apply affine_map<(x) -> (x + {SMEM_WORDS})>(%smem)",
            *convert("%words", "cvta.shared.u64 $0, {};", "%shared_words", "i64"),
            "%is_first = arith.cmpi eq, %thread, %c0 : index",
            *block("scf.if %is_first", code.lines),
            "gpu.barrier",
        ]

    grid = f"%c{launch.blocks}"
    levels = {"cluster": grid} if launch.cluster else {}
    header = "gpu.launch"
    for name, size in (levels | {"block": grid, "thread": "%threads"}).items():
        sizes = f"%{name}_nx = {size}, %{name}_ny = %c1, %{name}_nz = %c1"
        header += f" {name}s(%{name}, %{name}_y, %{name}_z) in ({sizes})"
    kernel += [*block("scf.if %is_agent", body), "gpu.terminator"]
    host += block(f"{header} dynamic_shared_memory_size %smem_bytes", kernel)
    return block(f"func.func @main({parameters})", [*host, "return"])
