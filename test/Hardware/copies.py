"""Probes of TMA's swizzles and edge cases, and of arithmetic in memory.

All of them keep to the documented limits, since a copy that breaks one faults.
"""

import numpy as np
from operands import TYPES, draw_operands, narrow
from probe import (
    CLUSTER_SYNC,
    Probe,
    TensorMap,
    as_bytes,
    dump_smem,
    expand,
    fill_smem,
    make_random,
    only,
    point,
    wait,
)

# The driver's numbers, and the bytes of an element.
MAP_TYPES = {
    "u8": (0, 1),
    "u16": (1, 2),
    "u32": (2, 4),
    "s32": (3, 4),
    "u64": (4, 8),
    "s64": (5, 8),
    "f16": (6, 2),
    "f32": (7, 4),
    "f64": (8, 8),
    "bf16": (9, 2),
    "f32-ftz": (10, 4),
    "tf32": (11, 4),
    "tf32-ftz": (12, 4),
}
SWIZZLES = {0: 0, 32: 1, 64: 2, 128: 3}
DATA = 4096
BARRIER = f"SMEM+{DATA}"
ON_BARRIER = "mbarrier::complete_tx::bytes"
DRAIN = "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"


def make_map(element, sizes, box, swizzle=0, steps=None, **options):
    """Returns the map of a tensor whose rows are padded, and the bytes of that tensor."""
    number, size = MAP_TYPES[element]
    strides = [(sizes[0] * size + 31) // 16 * 16]
    for extent in sizes[1:]:
        strides.append(strides[-1] * extent)
    steps = steps or (1,) * len(sizes)
    tensor_map = TensorMap(
        number, sizes, tuple(strides[:-1]), box, steps, SWIZZLES[swizzle], **options
    )
    return tensor_map, strides[-1]


def count_up(size):
    """No two pairs of bytes are the same, and none is zero."""
    return as_bytes(np.arange(1, size // 2 + 1, dtype=np.uint16))


def expect(count):
    init = f"mbarrier.init.shared.b64 [{BARRIER}], 1; fence.proxy.async;"
    return init + f"mbarrier.arrive.expect_tx.shared.b64 _, [{BARRIER}], {count};"


def address(coordinates):
    return f"[MAP, {{{', '.join(map(str, coordinates))}}}]"


def probe_load(name, element, sizes, box, at, start=0, offsets=(), data=None, **options):
    """Gives all of shared memory, so that what the copy leaves alone shows too."""
    is_modelled = options.pop("is_modelled", True)
    tensor_map, size = make_map(element, sizes, box, **options)
    steps = (1, 1) if offsets else tensor_map.steps
    count = MAP_TYPES[element][1] * np.prod([-(-n // s) for n, s in zip(box, steps, strict=True)])
    mode, rest = ("im2col", f", {{{', '.join(map(str, offsets))}}}") if offsets else ("tile", "")
    copy = f"cp.async.bulk.tensor.{len(sizes)}d.shared::cluster.global.{mode}.{ON_BARRIER}"
    copy += f" [SMEM+{start}], {address(at)}, [{BARRIER}]{rest};"
    code = fill_smem(DATA, 32, "OUT") + only("tid", 0, expect(count) + copy) + "bar.sync 0;"
    code += wait(BARRIER) + dump_smem(DATA, 32)
    data = count_up(size) if data is None else data
    output = np.full(DATA // 2, 0xEEEE, np.uint16)
    return Probe(
        f"tma/{name}", code, data, output, smem=DATA + 8, map=tensor_map, is_modelled=is_modelled
    )


def probe_store(name, element, sizes, box, at, start=0, is_modelled=True, **options):
    tensor_map, size = make_map(element, sizes, box, is_of_output=True, **options)
    copy = f"cp.async.bulk.tensor.{len(sizes)}d.global.shared::cta.bulk_group"
    code = fill_smem(DATA, 32) + only("tid", 0, f"{copy} {address(at)}, [SMEM+{start}]; {DRAIN}")
    output = np.full(size // 2, 0xEEEE, np.uint16)
    return Probe(
        f"tma/{name}",
        code,
        count_up(DATA),
        output,
        smem=DATA,
        map=tensor_map,
        is_modelled=is_modelled,
    )


def list_loads(seed):
    for width in (32, 64, 128):
        name, tile = f"load-swizzle-{width}", ("u16", (100, 30), (width // 2, 20), (8, 3))
        yield probe_load(name, *tile, swizzle=width)
        yield probe_load(f"{name}-late-row", *tile, start=384, swizzle=width)
        narrow_box = ("u16", (100, 30), (width // 4, 12), (8, 3))
        yield probe_load(f"{name}-narrow-box", *narrow_box, swizzle=width, is_modelled=False)
    yield probe_load("load-1d", "u8", (100,), (128,), (-16,))
    yield probe_load("load-before-start", "u16", (21, 5), (40, 9), (-8, -2))
    yield probe_load("load-all-outside", "u32", (8, 4), (8, 4), (64, -100))
    yield probe_load("load-3d", "u64", (5, 4, 3), (4, 3, 3), (2, 2, 1), swizzle=32)
    yield probe_load("load-5d", "u32", (6, 3, 2, 3, 2), (4, 2, 3, 2, 2), (4, 1, -1, 2, 0))
    yield probe_load("load-steps", "u16", (32, 20, 6), (16, 11, 5), (8, -1, 2), steps=(1, 3, 2))
    for element in ("f16", "bf16", "f32", "f64"):
        yield probe_load(f"load-nan-{element}", element, (11, 3), (16, 4), (0, 1), fills_nan=True)
    for element in ("f32", "f32-ftz", "tf32", "tf32-ftz"):
        name = f"load-values-{element}"
        data = narrow(draw_operands(make_random(seed, name), ["f32"], 68 * 8), 32)
        options = {"data": data, "is_modelled": element == "f32", "fills_nan": True}
        yield probe_load(name, element, (64, 8), (64, 9), (0, 0), **options)
    image = ("u16", (16, 7, 6, 2), (16, 60))
    padded = {"corners": ((-1, -1), (-1, -1))}
    yield probe_load("im2col", *image, (0, -1, -1, 0), offsets=(0, 0), **padded)
    yield probe_load("im2col-offsets", *image, (8, 2, 3, 0), offsets=(2, 1), swizzle=32, **padded)
    yield probe_load(
        "im2col-steps", *image, (0, -1, -1, 0), offsets=(1, 1), steps=(1, 2, 2, 1), **padded
    )
    yield probe_load(
        "im2col-3d", "f32", (8, 9, 3), (8, 24), (0, 1, 0), offsets=(1,), corners=((1,), (-2,))
    )


def list_stores():
    for width in (32, 64, 128):
        name, tile = f"store-swizzle-{width}", ("u16", (80, 14), (width // 2, 12), (8, 1))
        yield probe_store(name, *tile, swizzle=width)
        yield probe_store(f"{name}-late-row", *tile, start=128, swizzle=width)
    yield probe_store(
        "store-narrow-box", "u16", (80, 14), (32, 12), (8, 1), swizzle=128, is_modelled=False
    )
    yield probe_store("store-clipped", "u16", (24, 5), (24, 6), (8, 2))
    for element, length in {"u8": 21, "u16": 13, "u32": 7}.items():
        yield probe_store(f"store-ragged-row-{element}", element, (length, 4), (32, 3), (0, 0))
    yield probe_store("store-all-outside", "u32", (8, 4), (8, 4), (8, 100))
    yield probe_store("store-steps", "u16", (16, 12), (16, 7), (0, 2), steps=(1, 3))


def tabulate_updates(name, element, opcodes, seed, update):
    """`update(opcode, offset)` combines the second operands with the row at that byte of OUT."""
    bits = TYPES[element].bits
    first, second = narrow(draw_operands(make_random(seed, name), [element] * 2, 512), bits)
    code = "".join(update(opcode, row * first.nbytes) for row, opcode in enumerate(opcodes))
    return name, code, second, np.tile(first, (len(opcodes), 1))


def list_atomics(seed):
    operations = {
        "f32": "add.f32",
        "f64": "add.f64",
        "f16": "add.noftz.f16",
        "bf16": "add.noftz.bf16",
        "f16x2": "add.noftz.f16x2 {min,max}.noftz.v2.f16",
        "bf16x2": "add.noftz.bf16x2 {min,max}.noftz.v2.bf16",
        "b32": "{inc,dec}.u32 {min,max}.{u,s}32",
    }
    for element, patterns in operations.items():
        bits = TYPES[element].bits

        def update(opcode, offset, bits=bits):
            if opcode.startswith("red.global"):
                return f"{opcode} [to+{offset}], {'{h0, h1}' if '.v2' in opcode else 'a'};"
            there = f"ld.global.b{bits} d, [to+{offset}]; st.shared.b{bits} [y], d;"
            back = f"ld.shared.b{bits} d, [y]; st.global.b{bits} [to+{offset}], d;"
            return f"{there} {opcode} [y], a; {back}"

        opcodes = [f"red.global.{form}" for form in expand(patterns)]
        opcodes += [f"red.shared.{form}" for form in expand(patterns) if ".v2" not in form]
        name, code, second, output = tabulate_updates(
            f"updates/red-{element}", element, opcodes, seed, update
        )
        start = point("from", "IN", "gid", bits // 8) + point("to", "OUT", "gid", bits // 8)
        start += f".reg .b{bits} a, d; ld.global.b{bits} a, [from]; mad.lo.u32 y, tid, 8, SMEM;"
        start += ".reg .b16 h<2>; mov.b32 {h0, h1}, a;" * (bits == 32)
        yield Probe(name, start + code, second, output, 128, 4, rows=opcodes)


def list_bulk_reductions(seed):
    operations = {
        "f32": "add.f32",
        "f64": "add.f64",
        "f16": "{add.noftz,min,max}.f16",
        "bf16": "{add.noftz,min,max}.bf16",
        "b32": "{inc,dec}.u32 {min,max}.{u,s}32",
    }
    for element, patterns in operations.items():
        size, opcodes = 64 * TYPES[element].bits, expand(patterns)

        def update(opcode, offset, size=size):
            reduce = "cp.reduce.async.bulk.global.shared::cta.bulk_group"
            return f"{reduce}.{opcode} [OUT+{offset}], [SMEM], {size};"

        name, code, second, output = tabulate_updates(
            f"updates/bulk-{element}", element, opcodes, seed, update
        )
        code = fill_smem(size, 32) + only("tid", 0, code + DRAIN)
        yield Probe(name, code, second, output, smem=size, rows=opcodes)


def list_tensor_reductions(seed):
    operations = {"f32": "add", "f16": "{add,min,max}", "bf16": "{add,min,max}"}
    for element, patterns in (operations | {"u32": "{inc,dec,min}", "s64": "max"}).items():
        (number, size), opcodes = MAP_TYPES[element], expand(patterns)

        def update(opcode, offset, size=size):
            reduce = f"cp.reduce.async.bulk.tensor.2d.global.shared::cta.{opcode}.bulk_group"
            return f"{reduce} {address((0, offset // size // 64))}, [SMEM];"

        name, code, second, output = tabulate_updates(
            f"updates/tensor-{element}", element, opcodes, seed, update
        )
        code = fill_smem(second.nbytes, 32) + only("tid", 0, code + DRAIN)
        shape = (64, 8 * len(opcodes))
        tensor_map = TensorMap(number, shape, (64 * size,), (64, 8), (1, 1), is_of_output=True)
        yield Probe(name, code, second, output, smem=second.nbytes, map=tensor_map, rows=opcodes)


def probe_multicast():
    tensor_map, size = make_map("u16", (64, 32), (64, 16), 128)
    copy = f"cp.async.bulk.tensor.2d.shared::cluster.global.{ON_BARRIER}.multicast::cluster"
    issue = "mul.lo.u32 z, bid, 16; mad.lo.u32 y, bid, 2048, SMEM; .reg .b16 both; mov.b16 both, 3;"
    issue += f"{copy} [y], [MAP, {{0, z}}], [{BARRIER}], both;"
    code = only("tid", 0, expect(DATA)) + CLUSTER_SYNC + only("tid", 0, issue) + wait(BARRIER)
    code += point("from", "OUT", "bid", DATA) + dump_smem(DATA, 32, "from") + CLUSTER_SYNC
    output = np.zeros((2, DATA // 2), np.uint16)
    return Probe("tma/multicast", code, count_up(size), output, 32, 2, 2, DATA + 8, tensor_map)


def probe_partial_copies():
    code = fill_smem(512, 32, "OUT") + point("from", "IN", "tid", 16)
    code += "mad.lo.u32 y, tid, 16, SMEM; rem.u32 z, tid, 17;"
    code += "cp.async.cg.shared.global [y], [from], 16, z; cp.async.wait_all;" + dump_smem(512, 32)
    return Probe("tma/cp-async-fills-zeros", code, count_up(512), np.full(256, 0xEEEE, np.uint16))


def list_probes(seed):
    yield from list_loads(seed)
    yield from list_stores()
    yield probe_multicast()
    yield probe_partial_copies()
    yield from list_atomics(seed)
    yield from list_bulk_reductions(seed)
    yield from list_tensor_reductions(seed)
