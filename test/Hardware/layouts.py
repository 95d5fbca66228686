"""Probes of which element goes where: in matrix descriptors, fragments and a warp's exchanges."""

import numpy as np
from operands import TYPES, draw_bits, narrow
from probe import Probe, as_bytes, expand, fill_smem, make_random, point, registers
from products import describe, list_flags, load, run_wgmmas, store

SMEM = 32768
HALF = SMEM // 2


def probe_descriptors(name, seed, a, b, n=16, operand="f16", is_modelled=True, **flags):
    """`a` and `b` are the arguments of `describe`. Without `a`, A comes from registers."""
    name, kind = f"descriptors/{name}", TYPES[operand]
    values = kind.draw_small_integers(make_random(seed, name), (SMEM + 2048) * 8 // kind.bits)
    # Sums of 16 bits keep the recording small.
    d = "f16" if operand in ("f16", "e4m3") else "f32"
    sums = n * TYPES[d].bits // 64
    code = fill_smem(SMEM, 128) + f".reg .b32 c<{sums}>;"
    code += "".join(f"mov.b32 c{i}, 0;" for i in range(sums))
    code += describe("left", *a) if a else load("a", 4, 32, SMEM)
    code += describe("right", HALF + b[0], *b[1:])
    form = f"sync.aligned.m64n{n}k{256 // kind.bits}.{d}.{operand}.{operand}"
    operands = f"{registers('c', sums)}, {'left' if a else registers('a', 4)}, right"
    code += run_wgmmas(f"{form} {operands}, {list_flags(d, operand, **flags)}") + store("c", sums)
    output = np.zeros(64 * n, f"u{TYPES[d].bits // 8}")
    return Probe(
        name, code, narrow(values, kind.bits), output, 128, smem=SMEM, is_modelled=is_modelled
    )


def list_descriptors(seed):
    def probe(name, a, b, **options):
        return probe_descriptors(name, seed, a, b, **options)

    plain = (0, 128, 256)
    yield probe("no-swizzle", (16, 2048, 128), (48, 144, 528))
    yield probe("no-swizzle-transposed", (0, 128, 384), (32, 1024, 128), transposes=(1, 1))
    yield probe("no-swizzle-overlapping", (0, 16, 0), (0, 0, 32))
    yield probe("widest", plain, plain, n=256)
    for operand in ("f16", "bf16", "tf32", "e4m3"):
        yield probe(f"registers-{operand}", None, plain, operand=operand, transposes=(0,))
    yield probe("registers-transposed", None, (0, 16, 1024, 128), n=24, transposes=(1,))
    for width in (32, 64, 128):
        atom, name = 8 * width, f"swizzle-{width}"
        tile, last = (0, 16, atom, width), (atom + width - 32, 0, 2 * atom, width)
        yield probe(name, last, tile)
        yield probe(f"{name}-tf32", tile, last, operand="tf32")
        yield probe(f"{name}-e4m3", last, last, operand="e4m3")
        across = [(0, 2 * atom, atom, width), (atom, atom, 4 * atom, width)]
        yield probe(f"{name}-transposed", *across, n=width, transposes=(1, 1))
        # PTX says little or nothing about the rest.
        yield probe(f"{name}-odd-stride", tile, (0, 16, atom + 128, width))
        unknown = {"is_modelled": False}
        yield probe(f"{name}-late-row", tile, (128, 16, atom, width), **unknown)
        yield probe(f"{name}-base-offset", tile, (128, 16, atom, width, 1), **unknown)
        yield probe(f"{name}-past-the-row", tile, (width - 16, 2048, atom, width), **unknown)
    yield probe("negated-twice", plain, plain, signs=(-1, -1))


def list_matrix_moves(seed):
    for opcode in expand("{ldmatrix,stmatrix}.sync.aligned.m8n8.{x1,x2,x4}{,.trans}.shared.b16"):
        name = "fragments/" + opcode.replace(".sync.aligned", "")
        count = int(opcode.split(".x")[1][0])
        rows = make_random(seed, name).permutation(32).astype(np.uint32) * 16
        data = as_bytes(np.arange(512, dtype=np.uint16), rows)
        code = fill_smem(512, 32) + load("row", 1, 32, 1024) + "add.u32 row0, row0, SMEM;"
        if opcode.startswith("ld"):
            code += f".reg .b32 r<{count}>; {opcode} {registers('r', count)}, [row0];"
        else:
            code += load("s", count, 32, 512) + f"{opcode} [row0], {registers('s', count)};"
            code += "bar.sync 0; .reg .b32 r<4>; mad.lo.u32 y, tid, 16, SMEM;"
            code += f"ld.shared.v4.b32 {registers('r', 4)}, [y];"
            count = 4
        yield Probe(name, code + store("r", count), data, np.zeros(64 * count, np.uint16))
    code = load("r", 1, 32, 0) + "movmatrix.sync.aligned.m8n8.trans.b16 r0, r0;" + store("r", 1)
    yield Probe(
        "fragments/movmatrix", code, np.arange(64, dtype=np.uint16), np.zeros(64, np.uint16)
    )


def probe_exchanges(seed):
    """Each block has other operands for the shuffles, with widths and lanes of all sizes."""
    name, blocks = "fragments/exchanges", 16
    random = make_random(seed, name)
    widths = 2 ** random.randint(0, 6, (blocks, 1)).astype(np.uint64)
    controls = (32 - widths) << 8 | draw_bits(random, 5, (blocks, 1))
    shape = (blocks, 32)
    values = draw_bits(random, 32, shape) & np.uint64(0x80000003)
    values[0] = 1
    operands = np.stack([values, draw_bits(random, 6, shape), np.broadcast_to(controls, shape)], -1)
    to_number = "selp.u32 x, 1, 0, q;"
    forms = {
        f"shfl.sync.{mode}.b32": "x|q, tid, a1, a2, -1; @q add.u32 x, x, 256;"
        for mode in ("up", "down", "bfly", "idx")
    }
    forms |= {f"vote.sync.{mode}.pred": f"q, p, -1; {to_number}" for mode in ("all", "any", "uni")}
    forms |= {"vote.sync.ballot.b32": "x, !p, -1;"}
    rest = "match.{any,all}.sync.b32 redux.sync.{add,min,max}.{u,s}32 redux.sync.{and,or,xor}.b32"
    forms |= dict.fromkeys(expand(rest), "x, a0, -1;")
    code = ".reg .b64 own;" + point("own", "IN", "bid", 32 * 12) + load("a", 3, 32, 0, "own")
    code += "setp.ne.u32 p, a0, 0;" + point("to", "OUT", "gid", 4)
    for row, (opcode, text) in enumerate(forms.items()):
        code += f"{opcode} {text} st.global.u32 [to+{row * blocks * 128}], x;"
    output = np.zeros((len(forms), blocks * 32), np.uint32)
    return Probe(name, code, narrow(operands, 32), output, blocks=blocks, rows=list(forms))


def probe_vote_after_exit():
    code = ".reg .b32 r0; setp.ge.u32 p, tid, 21; @p exit; vote.sync.ballot.b32 r0, !p, -1;"
    return Probe(
        "fragments/vote-after-exit", code + store("r", 1), np.zeros(1), np.zeros(32, np.uint32)
    )


def list_probes(seed):
    yield from list_descriptors(seed)
    yield from list_matrix_moves(seed)
    yield probe_exchanges(seed)
    yield probe_vote_after_exit()
