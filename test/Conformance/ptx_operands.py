"""Gives a PTX opcode operands that fit it, so that only the opcode can be at fault."""

import re

DECLARATIONS = (
    ".reg .pred p<2>; .reg .b8 c<8>; .reg .b16 h<8>; "
    ".reg .b32 r<140>; .reg .b64 l<8>; .reg .b128 q<8>; mov.u32 r0, %laneid;"
)
TYPE = re.compile(r"pred|(?:[bsuf]|bf|tf)(\d+)(?:x(\d))?|u?e(\d)m(\d)(?:x(\d))?")

# One letter for each operand: `t` and `u` have the first and the last type, `v` is a vector of
# `t`, `a` is an address, and the others are registers.
SHAPES = {
    "tt": "abs neg brev not cnot mov rcp sqrt rsqrt sin cos lg2 ex2 tanh cvta",
    "ttt": "add addc subc mul24 div rem min max and or xor copysign szext bmsk",
    "tttt": "mad24 madc sad fns dp4a dp2a shf prmt",
    "rt": "popc clz bfind getctarank",
    "ttr": "shl shr mapa redux",
    "ttrr": "bfe",
    "tttrr": "bfi",
    "tttp": "selp",
    "tttu": "slct",
    "pt": "testp",
    "pl": "isspacep",
    "r": "activemask nanosleep",
    "rr": "movmatrix",
    "rrrrr": "shfl",
    "tpr": "vote",
    "rtr": "match",
    "a": "prefetch prefetchu",
}
LETTERS = {name: letters for letters, names in SHAPES.items() for name in names.split()}


def get_bits(word):
    bits, lanes, exponent, mantissa, narrow_lanes = TYPE.fullmatch(word).groups()
    if word == "pred":
        return 1
    if bits:
        return int(bits) * int(lanes or 1)
    return (4 if exponent + mantissa == "21" else 8) * int(narrow_lanes or 1)


def register(bits, number=0):
    return {1: "p", 8: "c", 16: "h", 64: "l", 128: "q"}.get(bits, "r") + str(number)


def vector(count, bits=32):
    return (
        "{"
        + ", ".join(register(bits, i % 140 if bits == 32 else i % 8) for i in range(max(count, 1)))
        + "}"
    )


class Opcode:
    def __init__(self, words):
        self.words = words
        self.types = [word for word in words[1:] if TYPE.fullmatch(word) and word != "b1024"]
        self.bits = [get_bits(word) for word in self.types] or [32]
        self.first, self.last = register(self.bits[0]), register(self.bits[-1])
        length = self.number(r"v(\d)")
        self.value = vector(length, self.bits[0]) if length else self.first
        self.hint = self.when("L2::cache_hint", "l0")
        shapes = [re.fullmatch(r"m(\d+)n(\d+)k(\d+)", word) for word in words]
        self.shape = next((tuple(map(int, s.groups())) for s in shapes if s), (16, 8, 8))

    def has(self, *words):
        return any(word in self.words[1:] for word in words)

    def when(self, word, *operands):
        return list(operands) if self.has(word) else []

    def number(self, pattern):
        return next((int(m[1]) for word in self.words if (m := re.fullmatch(pattern, word))), 0)

    def spell(self, letters):
        special = {"t": self.first, "u": self.last, "a": "[l0]", "v": self.value}
        return [special.get(letter, f"{letter}0") for letter in letters]


def for_arithmetic(op):
    name, wide = op.words[0], register(op.bits[0] * (2 if op.has("wide") else 1))
    if name in ("mad", "fma"):
        return [wide, op.last, op.last, wide]
    return [wide, op.last, op.first]


def for_conversion(op):
    if op.has("pack"):
        return op.spell("rrr" + "r" * (len(op.types) > 2))
    lanes = op.number(r"\w+x(\d)") if op.types[-1:] == ["f32"] else 1
    sources = [vector(4)] if lanes == 4 else [op.last] * max(lanes, 1)
    return [op.first, *sources, *op.when("rs", "r0")]


def for_access(op):
    name = op.words[0]
    if op.has("bulk"):
        return ["[l0]", "l0", "0"]
    barrier = op.when("mbarrier::complete_tx::bytes", "[l0]")
    if name == "atom":
        return op.spell("vav" + "t" * op.has("cas")) + op.hint
    loads = name in ("ld", "ldu") or op.has("ld_reduce")
    return op.spell("va" if loads else "av") + barrier + op.hint


def for_mbarrier(op):
    if op.has("arrive", "arrive_drop"):
        return ["_" if op.has("shared::cluster") else "l0", "[l0]", "r0"]
    if op.has("test_wait", "try_wait"):
        return op.spell("par" if op.has("parity") else "pal")
    return op.spell("a" if op.has("inval") else "rl" if op.has("pending_count") else "ar")


def for_barrier(op):
    if op.has("cluster"):
        return []
    return op.spell("r" if op.has("warp") else "trp" if op.has("red") else "rr")


def for_copy(op):
    if op.has("commit_group", "wait_all", "wait_group", "arrive"):
        return op.when("wait_group", "0") + op.when("arrive", "[l0]")
    if not op.has("bulk"):
        return ["[l0]", "[l0]", "16", *op.hint]
    barrier = op.when("mbarrier::complete_tx::bytes", "[l0]")
    rest = op.when("multicast::cluster", "h0") + op.hint + op.when("cp_mask", "h0")
    other = [] if op.has("prefetch") else ["[l0]"]
    if not op.has("tensor"):
        return [*other, "[l0]", "r0", *barrier, *rest]
    rank = op.number(r"(\d)d")
    box = f"[l0, {vector(5 if op.has('tile::gather4', 'tile::scatter4') else rank)}]"
    offsets = op.when("im2col", vector(rank - 2, 16))
    offsets += [vector(2, 16)] * op.has("im2col::w", "im2col::w::128")
    return ([box, *other] if op.has("bulk_group") else [*other, box]) + barrier + offsets + rest


def for_matrix_move(op):
    registers = vector(op.number(r"x(\d)") * (2 if op.has("m16n16") else 1))
    return [registers, "[l0]"] if op.words[0] == "ldmatrix" else ["[l0]", registers]


def fragment(elements, bits, lanes=32):
    width = 64 if bits == 64 else 32
    return vector(elements * bits // lanes // width, width)


def for_mma(op):
    (m, n, k), (d, a, b, c, *_) = op.shape, op.bits + [32] * 3
    is_sparse = op.has("sp", "sp::ordered_metadata")
    lanes = 8 if op.shape == (8, 8, 4) and a == 16 else 32
    if op.has("kind::f8f6f4", "kind::mxf8f6f4"):
        a = b = 8
    sizes = [(m * n, d), (m * k // (1 + is_sparse), a), (n * k, b), (m * n, c)]
    scales = op.when("block_scale", "r0", "{0, 0}", "r0", "{0, 0}")
    return [fragment(*size, lanes) for size in sizes] + ["r0", "0"] * is_sparse + scales


def for_wmma(op):
    m, n, k = op.shape

    def operand(elements, bits, is_half):
        return vector(8) if is_half else fragment(elements, bits)

    if op.has("mma"):
        is_half = len(op.bits) < 4
        factors = [operand(rows * k, op.bits[len(op.bits) // 2], is_half) for rows in (m, n)]
        return [fragment(m * n, op.bits[0]), *factors, fragment(m * n, op.bits[-1])]
    elements = m * k if op.has("a") else n * k if op.has("b") else m * n
    registers = operand(elements, op.bits[0], op.has("f16") and op.has("a", "b"))
    return ["[l0]", registers] if op.has("store") else [registers, "[l0]"]


def for_wgmma(op):
    if not op.has("mma_async"):
        return op.when("wait_group", "0")
    flags = ["1", "1"] * (not op.has("s32")) + ["0", "0"] * (op.bits[-1] == 16)
    sums = fragment(64 * op.shape[1], op.bits[0], 128)
    return [sums, "l0", "l0", *op.when("sp", "r0", "0"), "p0", *flags]


def for_tcgen05(op):
    if op.has("ld", "st"):
        each = 4 if op.has("16x256b") else 2 if op.has("16x128b") else 1
        cells, offset = vector(each * op.number(r"x(\d+)")), op.when("16x32bx2", "1")
        if op.has("st"):
            return ["[r0]", *offset, cells]
        return [cells, *op.when("red", "r139"), "[r0]", *offset]
    if op.has("mma"):
        a = "[r0]" if op.has("ashift") else "l0"
        scales = op.when("block_scale", "[r0]", "[r0]")
        return ["[r0]", a, "l0", *op.when("sp", "[r0]"), "r0", *scales, "p0"]
    operands = {
        "alloc": ["[l0]", "r0"],
        "dealloc": ["r0", "r0"],
        "commit": ["[l0]", *op.when("multicast::cluster", "h0")],
        "shift": ["[r0]"],
        "cp": ["[r0]", "l0"],
    }
    return next((operands[word] for word in op.words if word in operands), [])


def for_cluster_launch(op):
    if op.has("try_cancel"):
        return op.spell("aa")
    return [vector(4) if op.has("v4") else op.first, "q0"]


def for_tensormap(op):
    if op.has("cp_fenceproxy"):
        return ["[l0]", "[l0]", "128"]
    has_ordinal = op.has("box_dim", "global_dim", "global_stride", "element_stride")
    return ["[l0]", *["0"] * has_ordinal, "1"]


def for_comparison(op):
    result = op.first if op.words[0] == "set" else "p0|p1" if op.has("f16x2", "bf16x2") else "p0"
    return [result, op.last, op.last, *["p0"] * op.has("and", "or", "xor")]


RULES = {
    "add sub mul mad fma": for_arithmetic,
    "cvt": for_conversion,
    "vadd vsub vabsdiff vmin vmax vshl vshr vset": lambda op: op.spell(
        "rrr" + "r" * op.has("add", "min", "max")
    ),
    "vmad vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vset2": lambda op: op.spell("rrrr"),
    "vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 vset4": lambda op: op.spell("rrrr"),
    "pmevent": lambda _: ["1"],
    "ld ldu st atom red multimem": for_access,
    "mbarrier": for_mbarrier,
    "bar barrier": for_barrier,
    "cp": for_copy,
    "ldmatrix stmatrix": for_matrix_move,
    "mma": for_mma,
    "wmma": for_wmma,
    "wgmma": for_wgmma,
    "tcgen05": for_tcgen05,
    "clusterlaunchcontrol": for_cluster_launch,
    "tensormap": for_tensormap,
    "set setp": for_comparison,
    "mov": lambda op: op.spell("vv"),
    "elect": lambda _: ["r0|p0", "r0"],
    "setmaxnreg": lambda _: ["64"],
    "applypriority discard": lambda _: ["[l0]", "128"],
    "fence": lambda op: ["[l0]", "128"] * (op.has("tensormap::generic") and op.has("acquire")),
    "createpolicy": lambda op: ["l0", *op.when("range", "[l0]", "r0", "r0"), *op.when("cvt", "l0")],
    "lop3": lambda op: (
        ["r0|p0", *op.spell("rrr"), "1", "p0"] if op.has("or", "and") else [*op.spell("rrrr"), "1"]
    ),
}


def complete(words, inputs=""):
    """Returns an instruction. `inputs` is their count, for an opcode that has a choice."""
    op = Opcode(words)
    rule = next((rule for names, rule in RULES.items() if words[0] in names.split()), None)
    operands = rule(op) if rule else op.spell(LETTERS.get(words[0], "") + "t" * (inputs == "3"))
    return f"{'.'.join(words)} {', '.join(operands)};"


WGMMA = "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {r0, r1, r2, r3}, l0, l0, "
SPARSE = (
    "mma.sp.sync.aligned.m16n8k{}.row.col.f16.f16.f16.f16 {{r0, r1}}, {}, {}, {{r0, r1}}, r0, #;"
)
IMMEDIATES = [
    template.replace("#", str(value))
    for template, values in {
        "bar.sync #;": (0, 15, 16),
        "bar.sync 1, #;": (0, 32, 48, 1024, 1056),
        "barrier.arrive 1, #;": (0, 32, 33),
        "bar.red.popc.u32 r0, #, p0;": (15, 16),
        "bar.red.or.pred p0, 1, #, p0;": (64, 65),
        "setmaxnreg.inc.sync.aligned.u32 #;": (16, 24, 100, 256, 264, "%tid.x"),
        "mbarrier.init.shared.b64 [r0], #;": (0, 1, 2**20 - 1, 2**20),
        "mbarrier.arrive.shared.b64 l0, [r0], #;": (0, 1, 2**20 - 1, 2**20),
        "mbarrier.arrive.expect_tx.shared.b64 l0, [r0], #;": (0, 2**20 - 1, 2**20),
        "mbarrier.expect_tx.shared.b64 [r0], #;": (0, 2**20 - 1, 2**20),
        "mbarrier.try_wait.parity.shared.b64 p0, [r0], #;": (0, 1, 2),
        "mbarrier.arrive.shared::cluster.b64 #, [r0];": ("_",),
        "cp.async.ca.shared.global [r0], [l0], #;": (2, 4, 8, 12, 16, 32),
        "cp.async.cg.shared.global [r0], [l0], #;": (8, 16),
        "cp.async.ca.shared.global [r0], [l0], 8, #;": (0, 8, 9),
        "cp.async.bulk.global.shared::cta.bulk_group [l0], [r0], #;": (0, 8, 16, 24),
        "cp.async.bulk.prefetch.L2.global [l0], #;": (8, 16),
        "cp.async.wait_group #;": (-1, 0, 63, 64, 1000),
        "cp.async.bulk.wait_group #;": (-1, 0, 64, 1000),
        "wgmma.wait_group.sync.aligned #;": (-1, 0, 7, 8, 1000),
        WGMMA + "#, 1, 1, 0, 0;": (0, 1, 2),
        WGMMA + "p0, #, 1, 0, 0;": (-1, 0, 1, 2),
        WGMMA + "p0, 1, 1, 0, #;": (-1, 0, 1, 2),
        "tcgen05.alloc.cta_group::1.sync.aligned.b32 [l0], #;": (0, 16, 32, 96, 512, 1024),
        "tcgen05.dealloc.cta_group::1.sync.aligned.b32 r0, #;": (0, 16, 32, 96, 512, 1024),
        "tcgen05.mma.cta_group::1.kind::f16 [r0], l0, l0, r0, p0, #;": (0, 15, 16),
        "st.bulk [l0], #, 0;": (8, 12, 2**24, 2**24 + 8),
        "st.bulk [l0], 8, #;": (0, 1),
        "fence.proxy.tensormap::generic.acquire.gpu [l0], #;": (64, 128),
        "lop3.b32 r0, r0, r0, r0, #;": (0, 255, 256),
        SPARSE.format(16, vector(2), vector(2)): (0, 3, 4),
        SPARSE.format(32, vector(4), vector(4)): (0, 1, 2),
    }.items()
    for value in values
]
