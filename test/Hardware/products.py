"""Probes of the sums that tensor cores make. Each block takes numbers of another kind."""

import numpy as np
from operands import TYPES, Float, draw_bits, narrow
from probe import Probe, as_bytes, expand, fill_smem, make_random, point, registers

KINDS = [
    "near one",
    "far apart",
    "subnormal factors",
    "subnormal sums",
    "overflows",
    "infinities and NaNs",
    "zeros",
    "negative zeros",
    "ties",
    "a large addend",
]


def draw_floats(random, kind, types, sizes):
    """Returns A, B and C."""
    a, _, c = types
    half = c.bias // 2
    ranges = {
        "far apart": [(-12, 6), (-12, 6), (-12, 12)],
        "subnormal factors": [(-a.bias, 1 - a.bias), (0, 7), (-c.bias, 8 - a.bias)],
        "subnormal sums": [(-half - 14, -half), (-half - 14, -half), (-c.bias, -c.bias)],
        "overflows": [(half - 3, half + 1), (half - 3, half), (c.bias - 2, c.bias)],
        "zeros": [(-30, -4), (-8, 30), (-40, -8)],
        "ties": [(-7, 0), (-7, 0), (0, 1)],
        "a large addend": [(-2, 2), (-2, 2), (8, 15 if c.bits == 16 else 28)],
    }.get(kind, [(-2, 1)] * 3)
    values = [t.draw(random, n, *r) for t, n, r in zip(types, sizes, ranges, strict=True)]
    for i, (t, v) in enumerate(zip(types, values, strict=True)):
        dice = random.randint(0, 64, v.shape)
        if kind == "infinities and NaNs":
            specials = t.list_specials()[[0, 1, 4, 5, 4, 5, 6, 12, 19]]
            v[:] = np.where(dice < (8 if i == 2 else 2), random.choice(specials, v.shape), v)
        elif kind == "zeros":
            v[dice < 44] &= np.uint64(t.sign)
        elif kind == "negative zeros":
            v[:] = v & np.uint64(t.sign - 1) if i == 1 else (dice < 63) * np.uint64(t.sign)
        elif kind == "ties":
            v[:] = t.shorten(random, t.shorten(random, v))
            v[dice < (0 if i == 2 else 32)] = 0
    return values


def draw_matrices(random, names, words):
    """Returns the bytes of A, B and C for each block, given how many 32-bit words each has."""
    types = [TYPES[name] for name in names]
    if not isinstance(types[0], Float):
        # A C near the ends of its range shows what saturates.
        edge = draw_bits(random, 16, words[2]) + np.uint64(2**31 - 2**15)
        blocks = [[draw_bits(random, 32, n) for n in words] for _ in range(2)]
        blocks[1][2] = edge
        return ["random", "overflows"], [[narrow(m, 32) for m in block] for block in blocks]
    sizes = [n * 32 // t.bits for n, t in zip(words, types, strict=True)]
    blocks = [draw_floats(random, kind, types, sizes) for kind in KINDS]
    return KINDS, [[narrow(m, t.bits) for m, t in zip(b, types, strict=True)] for b in blocks]


def load(prefix, count, bits, start, base="IN"):
    """Each thread takes `count` registers that lie one after the other."""
    size = bits // 8
    loads = (f"ld.global.b{bits} {prefix}{i}, [from+{start + i * size}];" for i in range(count))
    return (
        f".reg .b{bits} {prefix}<{count}>;"
        + point("from", base, "tid", count * size)
        + "".join(loads)
    )


def store(prefix, count, bits=32):
    size = bits // 8
    stores = (f"st.global.b{bits} [to+{i * size}], {prefix}{i};" for i in range(count))
    return point("to", "OUT", "gid", count * size) + "".join(stores)


def parse(opcode):
    """Returns the shape and the types of D, A and B."""
    words = opcode.split(".")
    [shape] = [w for w in words if w[0] == "m" and w[1].isdigit()]
    sizes = map(int, shape[1:].replace("n", "k").split("k"))
    return *sizes, *[word for word in words if word in TYPES][:3]


def draw_metadata(random, a, count):
    nibbles = [4, 14] if a == "tf32" else [4, 8, 9, 12, 13, 14]
    chosen = random.choice(np.array(nibbles, np.uint8), (2, 4 * count))
    return chosen[0] | chosen[1] << 4


def make_probe(name, code, kinds, blocks, d, threads, words, **options):
    data = np.stack([as_bytes(*block) for block in blocks])
    code = ".reg .b64 own;" + point("own", "IN", "bid", data.shape[1]) + code
    size = TYPES[d].bits // 8
    output = np.zeros((len(kinds), 4 * words // size), f"u{size}")
    return Probe(name, code, data, output, threads, len(kinds), rows=kinds, **options)


def probe_mma(opcode, seed, selector=0):
    """The registers go in and out as they are, so this is a probe of their layouts too."""
    m, n, k, d, a, b = parse(opcode)
    name = "mma/" + opcode.replace(".sync.aligned", "").removeprefix("mma.")
    is_sparse, bits = ".sp" in opcode, 64 if d == "f64" else 32
    # Each quarter of a warp has a product of its own in this shape.
    copies = 4 if (m, n, k, a) == (8, 8, 4, "f16") else 1
    sizes = [(m * k // (1 + is_sparse), a), (n * k, b), (m * n, d)]
    words = [copies * count * TYPES[t].bits // 32 for count, t in sizes]
    random = make_random(seed, name)
    kinds, blocks = draw_matrices(random, (a, b, d), words)
    code, start, lists = "", 0, []
    for prefix, count in zip("abc", words, strict=True):
        code += load(prefix, count // bits, bits, start, "own")
        lists.append(registers(prefix, count // bits))
        start += 4 * count
    if is_sparse:
        blocks = [[*block, draw_metadata(random, a, 32)] for block in blocks]
        code += load("e", 1, 32, start, "own")
        lists += ["e0", str(selector)]
    code += f"{opcode} {lists[2]}, {', '.join(lists)};" + store("c", words[2] // bits, bits)
    return make_probe(name, code, kinds, blocks, d, 32, words[2])


def list_warp_products(seed):
    halves = "{f16.f16.f16.f16,f32.f16.f16.f32,f32.bf16.bf16.f32}"
    dense = f"""
        m16n8k{{8,16}}.row.col.{halves} m16n8k{{4,8}}.row.col.f32.tf32.tf32.f32
        m16n8k{{16,32}}.row.col.{{f32.e4m3.e4m3.f32,f32.e5m2.e4m3.f32,f16.e4m3.e5m2.f16}}
        {{m8n8k4,m16n8k4,m16n8k8,m16n8k16}}.row.col.f64.f64.f64.f64
        {{m8n8k16,m16n8k16,m16n8k32}}.row.col.{{s32.s8.u8,satfinite.s32.s8.s8}}.s32
        {{m8n8k32,m16n8k32,m16n8k64}}.row.col.{{s32.u4.s4,satfinite.s32.s4.s4}}.s32
        {{m8n8k128,m16n8k128,m16n8k256}}.row.col.s32.b1.b1.s32.{{and,xor}}.popc
        m8n8k4.row.col.f32.f16.f16.f32
    """
    for form in expand(dense):
        yield probe_mma(f"mma.sync.aligned.{form}", seed)
    sparse = {
        f"m16n8k16.row.col.{halves} m16n8k8.row.col.f32.tf32.tf32.f32": 3,
        f"m16n8k32.row.col.{halves} m16n8k16.row.col.f32.tf32.tf32.f32": 1,
        "m16n8k32.row.col.s32.s8.u8.s32 m16n8k64.row.col.s32.s4.u4.s32": 1,
        "m16n8k64.row.col.{f32.e4m3.e5m2.f32,s32.s8.u8.s32} m16n8k128.row.col.s32.s4.u4.s32": 0,
    }
    for forms, selector in sparse.items():
        for form in expand(forms):
            yield probe_mma(f"mma.sp::ordered_metadata.sync.aligned.{form}", seed, selector)


def count_words(m, n, k, a, d):
    return [count * TYPES[t].bits // 32 for count, t in [(m * k, a), (n * k, a), (m * n, d)]]


def write_wmma(m, n, k, a, d):
    """The layout of its fragments is not specified, so the matrices pass through memory."""
    shape, words = f"m{m}n{n}k{k}", count_words(m, n, k, a, d)
    counts = [8 if a == "f16" and i < 2 else count // 32 for i, count in enumerate(words)]
    lists = [registers(prefix, count) for prefix, count in zip("abc", counts, strict=True)]
    code, start = "", 0
    for i, (prefix, layout, t) in enumerate([("a", "row", a), ("b", "col", a), ("c", "row", d)]):
        code += f".reg .b32 {prefix}<{counts[i]}>; add.u64 from, own, {start};"
        code += f"wmma.load.{prefix}.sync.aligned.{layout}.{shape}.global.{t} {lists[i]}, [from];"
        start += 4 * words[i]
    types = f"{d}.{d}" if a == "f16" else f"{d}.{a}.{a}.{d}"
    code += f"wmma.mma.sync.aligned.row.col.{shape}.{types} {lists[2]}, {lists[0]}, {lists[1]},"
    code += f" {lists[2]};" + point("to", "OUT", "bid", 4 * words[2])
    return code + f"wmma.store.d.sync.aligned.row.{shape}.global.{d} [to], {lists[2]};"


def probe_wmma(shape, a, d, seed):
    m, n, k, *_ = parse(f"{shape}.{d}.{a}.{a}")
    name, words = f"wmma/{shape}.{d}.{a}", count_words(m, n, k, a, d)
    kinds, blocks = draw_matrices(make_random(seed, name), (a, a, d), words)
    return make_probe(name, write_wmma(m, n, k, a, d), kinds, blocks, d, 32, words[2])


def describe(register, start, leading, stride, swizzle=0, base=0):
    """Makes the matrix descriptor of what lies `start` bytes into shared memory."""
    mode = {0: 0, 128: 1, 64: 2, 32: 3}[swizzle]
    rest = leading // 16 << 16 | stride // 16 << 32 | base << 49 | mode << 62
    address = f"add.u32 x, SMEM, {start}; and.b32 x, x, 0x3FFFF; shr.u32 x, x, 4;"
    return (
        f".reg .b64 {register}; {address} cvt.u64.u32 wide, x; or.b64 {register}, wide, {rest:#x};"
    )


def run_wgmmas(*instructions):
    return (
        "wgmma.fence.sync.aligned;"
        + "".join(f"wgmma.mma_async.{instruction};" for instruction in instructions)
        + "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
    )


def list_flags(d, a, accumulates=1, signs=(1, 1), transposes=(0, 0)):
    flags = [accumulates, *signs * (d != "s32"), *transposes * (TYPES[a].bits == 16)]
    return ", ".join(map(str, flags))


def probe_wgmma(form, seed, steps=1, variant="", **flags):
    _, n, _, d, a, b = parse(form)
    name, is_sparse = f"wgmma/{form}{variant}", form.startswith("sp.")
    b_words = n * 8 * (1 + is_sparse)
    words = [512 * steps, 512 * steps, 64 * n * TYPES[d].bits // 32]
    random = make_random(seed, name)
    kinds, blocks = draw_matrices(random, (a, b, d), words)
    staged, sums = 4096 * steps, words[2] // 128
    code = fill_smem(staged, 128, "own") + load("c", sums, 32, staged, "own")
    if is_sparse:
        blocks = [[*block, draw_metadata(random, a, 128)] for block in blocks]
        code += load("e", 1, 32, staged + 4 * words[2], "own")
    opcode = form.replace("m64", "sync.aligned.m64")
    instructions = []
    for i in range(steps):
        code += describe(f"left{i}", 2048 * i, 128, 256)
        code += describe(f"right{i}", 2048 * steps + 4 * b_words * i, 128, 512)
        operands = f"{registers('c', sums)}, left{i}, right{i}, {'e0, 0, ' * is_sparse}"
        instructions.append(f"{opcode} {operands}{list_flags(d, a, **flags)}")
    code += run_wgmmas(*instructions) + store("c", sums)
    return make_probe(name, code, kinds, blocks, d, 128, words[2], smem=staged)


def list_warpgroup_products(seed):
    forms = """
        m64n8k16.{f32.f16.f16,f16.f16.f16,f32.bf16.bf16} m64n8k8.f32.tf32.tf32
        m64n8k32.{f32.e4m3.e4m3,f32.e5m2.e5m2,f32.e4m3.e5m2,f16.e4m3.e4m3,f16.e5m2.e4m3}
        m64n8k32.{s32.s8.s8,s32.u8.s8,satfinite.s32.s8.u8} m64n8k256.s32.b1.b1.and.popc
        sp.m64n8k32.f32.f16.f16 sp.m64n8k16.f32.tf32.tf32 sp.m64n8k64.{f32.e4m3.e4m3,s32.s8.s8}
    """
    for form in expand(forms):
        yield probe_wgmma(form, seed)
    for form in expand("m64n8k16.f32.bf16.bf16 m64n8k32.{f32.e4m3.e4m3,satfinite.s32.s8.s8}"):
        yield probe_wgmma(form, seed, 4, "-chain")
    yield probe_wgmma("m64n8k16.f32.f16.f16", seed, 1, "-negated", signs=(-1, 1), accumulates=0)


def list_probes(seed):
    yield from list_warp_products(seed)
    for shape, a, d in [
        ("m16n16k16", "f16", "f32"),
        ("m8n32k16", "f16", "f16"),
        ("m32n8k16", "bf16", "f32"),
        ("m16n16k8", "tf32", "f32"),
    ]:
        yield probe_wmma(shape, a, d, seed)
    yield from list_warpgroup_products(seed)
