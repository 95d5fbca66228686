"""Multiplies batches of matrices in mgpu, through each of its MMAs, in thread and in tile code."""

from collections.abc import Callable
from dataclasses import dataclass

import in_mgpu
import mgpu_interpret
import numpy as np
from probe import Probe, as_bytes, fill_smem, only, point, registers
from products import describe, list_flags, load, run_wgmmas, store, write_wmma

# Where MLIR names a type otherwise than PTX does.
MLIR_NAMES = {"tf32": "f32", "e4m3": "f8E4M3FN", "e5m2": "f8E5M2"}


@dataclass(frozen=True)
class Product:
    """A is batches x M x K, B is batches x N x K, and C is batches x M x N."""

    a: np.ndarray
    b: np.ndarray
    c: np.ndarray
    operand: str
    sum: str

    @property
    def shape(self):
        return "m{}n{}k{}".format(*self.c.shape[1:], self.a.shape[2])


def run_threads(p, code, parts, threads, smem=1024, **options):
    """Each block finds its piece of each of `parts` at `own`, one after the other."""
    data = np.stack([as_bytes(*pieces) for pieces in zip(*parts, strict=True)])
    code = ".reg .b64 own;" + point("own", "IN", "bid", data.shape[1]) + code
    probe = Probe("", code, data, np.zeros_like(p.c), threads, len(data), smem=smem)
    return in_mgpu.run(probe, **options)


def deal_sums(c):
    """Returns batches x lanes x elements: four lanes share a row, two columns at a time."""
    batches, m, n = c.shape
    pieces = c.reshape(batches, m // 16, 2, 8, n // 8, 4, 2)
    return pieces.transpose(0, 1, 3, 5, 4, 2, 6).reshape(batches, 2 * m, -1)


def collect_sums(dealt):
    places = deal_sums(np.arange(dealt.size).reshape(dealt.shape)).ravel()
    return dealt.ravel()[np.argsort(places)].reshape(dealt.shape)


def deal_factors(matrix):
    """Four lanes share a row, 32 bits at a time."""
    words = np.ascontiguousarray(matrix).view(np.uint32)
    return words.reshape(len(words), -1, 8, 2, 4).transpose(0, 2, 4, 3, 1)


def in_core_matrices(matrix):
    """Eight rows of 16 bytes lie together. The next along K is 128 bytes on."""
    words = np.ascontiguousarray(matrix).view(np.uint32)
    return words.reshape(len(words), -1, 8, 2, 4).swapaxes(2, 3)


def through_mma(p, **options):
    sums = p.c.itemsize
    code = load("a", 4, 32, 0, "own") + load("b", 2, 32, 512, "own")
    code += load("c", sums, 32, 768, "own")
    lists = map(registers, "cabc", (sums, 4, 2, sums))
    types = f"{p.sum}.{p.operand}.{p.operand}.{p.sum}"
    code += f"mma.sync.aligned.{p.shape}.row.col.{types} {', '.join(lists)};" + store("c", sums)
    parts = [deal_factors(p.a), deal_factors(p.b), deal_sums(p.c)]
    dealt, result = run_threads(p, code, parts, 32, **options)
    return collect_sums(dealt), result


def through_wmma(p, **options):
    code = write_wmma(*p.c.shape[1:], p.a.shape[2], p.operand, p.sum)
    return run_threads(p, code, [p.a, p.b, p.c], 32, **options)


def through_wgmma(p, **options):
    sums = p.c[0].nbytes // 512
    code = fill_smem(4096, 128, "own") + load("c", sums, 32, 4096, "own")
    code += describe("left", 0, 128, 256) + describe("right", 2048, 128, 256)
    opcode = f"sync.aligned.{p.shape}.{p.sum}.{p.operand}.{p.operand}"
    flags = list_flags(p.sum, p.operand)
    code += run_wgmmas(f"{opcode} {registers('c', sums)}, left, right, {flags}") + store("c", sums)
    parts = [in_core_matrices(p.a), in_core_matrices(p.b), deal_sums(p.c)]
    dealt, result = run_threads(p, code, parts, 128, 4096, **options)
    return collect_sums(dealt), result


def through_tcgen05(p, **options):
    kinds = {"f16": ("f16", 0), "bf16": ("f16", 1), "tf32": ("tf32", 2)}
    kind, number = (kinds | {"e4m3": ("f8f6f4", 0), "e5m2": ("f8f6f4", 1)})[p.operand]
    _, m, n = p.c.shape
    instruction = (p.sum == "f32") << 4 | number << 7 | number << 10 | n // 8 << 17 | m // 16 << 24
    group, cells, rows = "cta_group::1", f"sync.aligned.32x32b.x{n}.b32", registers("c", n)
    meet = "tcgen05.fence::before_thread_sync; bar.sync 0; tcgen05.fence::after_thread_sync;"
    code = ".reg .b32 warp, base, lanes; shr.u32 warp, tid, 5;"
    code += only("tid", 0, "mbarrier.init.shared.b64 [SMEM+6144], 1;")
    code += only("warp", 0, f"tcgen05.alloc.{group}.sync.aligned.shared::cta.b32 [SMEM+6152], {n};")
    code += fill_smem(6144, 128, "own") + load("c", n, 32, 6144, "own")
    code += "ld.shared.u32 base, [SMEM+6152]; mad.lo.u32 lanes, warp, 0x200000, base;"
    code += f"tcgen05.st.{cells} [lanes], {rows}; tcgen05.wait::st.sync.aligned;" + meet
    for name, start in {"left": 0, "right": 4096}.items():
        code += describe(name, start, 128, 256) + f"or.b64 {name}, {name}, {1 << 46};"
    issue = f"mov.u32 z, {instruction}; setp.eq.u32 p, z, z;"
    issue += f"tcgen05.mma.{group}.kind::{kind} [base], left, right, z, p;"
    issue += f"tcgen05.commit.{group}.mbarrier::arrive::one.shared::cluster.b64 [SMEM+6144];"
    issue += "WAIT: mbarrier.try_wait.parity.shared.b64 q, [SMEM+6144], 0; @!q bra WAIT;"
    code += only("tid", 0, issue) + meet
    code += f"tcgen05.ld.{cells} {rows}, [lanes]; tcgen05.wait::ld.sync.aligned;" + meet
    code += only("warp", 0, f"tcgen05.dealloc.{group}.sync.aligned.b32 base, {n};")
    # A cell has 32 bits, of which an f16 takes the lower half.
    size = p.c.itemsize
    code += point("to", "OUT", "gid", n * size)
    code += "".join(f"st.global.b{8 * size} [to+{i * size}], c{i};" for i in range(n))
    parts = [in_core_matrices(p.a), in_core_matrices(p.b), p.c.view(f"u{size}").astype(np.uint32)]
    return run_threads(p, code, parts, 128, 6160, **options)


def run_tiles(p, write_body, **options):
    """`write_body` takes the types of %a, %b and %c, and of B's transpose. It makes %d."""

    def name(array, element):
        return "x".join([*map(str, array.shape), MLIR_NAMES.get(element, element)])

    given = {"a": (p.a, p.operand), "b": (p.b, p.operand), "c": (p.c, p.sum)}
    refs = {key: f"memref<{name(array, element)}>" for key, (array, element) in given.items()}
    tiles = {key: name(array[0], element) for key, (array, element) in given.items()}
    loads = (f"%{k} = mgpu.load %all_{k}[%i] : {refs[k]} -> tensor<{tiles[k]}>" for k in given)
    program = f"""
func.func @main({", ".join(f"%all_{key}: {ref}" for key, ref in refs.items())}) -> {refs["c"]} {{
  %batches = arith.constant {len(p.a)} : index
  %all_d = memref.alloc() : {refs["c"]}
  mgpu.launch grid(%batches) {{
    %i = mgpu.block_id x
    {" ".join(loads)}
    {write_body(*tiles.values(), name(p.b[0].T, p.operand))}
    mgpu.store %d to %all_d[%i] : tensor<{tiles["c"]}> to {refs["c"]}
  }}
  return %all_d : {refs["c"]}
}}"""
    result = mgpu_interpret.run(program, p.a, p.b, p.c, **options)
    return result.outputs[0], result


def stage_factors(a, b, right):
    stores = (
        f'%shared_{key} = mgpu.smem.alloc "{key}" swizzle 32 : !mgpu.smem<{tile}> '
        f"mgpu.store %{key} to %shared_{key} : tensor<{tile}> to !mgpu.smem<{tile}>"
        for key, tile in {"a": a, "b": b}.items()
    )
    return f"""{" ".join(stores)}
    %right = mgpu.transpose %shared_b [1, 0] : !mgpu.smem<{b}> -> !mgpu.smem<{right}>
    mgpu.fence.proxy_async smem"""


def write_tile_mma(a, b, c, right):
    return f"""%empty = tensor.empty() : tensor<{right}>
    %right = linalg.transpose ins(%b : tensor<{b}>) outs(%empty : tensor<{right}>)
        permutation = [1, 0]
    %d = mgpu.mma %a, %right, %c : tensor<{a}>, tensor<{right}>, tensor<{c}>"""


def write_tile_wgmma(a, b, c, right):
    sums = f"!mgpu.regs<{c}>"
    return f"""{stage_factors(a, b, right)}
    %sums = mgpu.regs.alloc "sums" : {sums}
    mgpu.store %c to %sums : tensor<{c}> to {sums}
    mgpu.wgmma.fence
    mgpu.wgmma %shared_a, %right into %sums : !mgpu.smem<{a}>, !mgpu.smem<{right}> into {sums}
    mgpu.wgmma.commit
    mgpu.wgmma.wait 0
    %d = mgpu.load %sums : {sums} -> tensor<{c}>"""


def write_tile_tcgen05(a, b, c, right):
    sums = f"!mgpu.tmem<{c}>"
    return f"""{stage_factors(a, b, right)}
    %columns = arith.constant 64 : index
    %slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
    %done = mgpu.mbarrier.alloc "done" arrivals 1
    mgpu.tmem.alloc %slot columns %columns : !mgpu.smem<i32>
    %base = mgpu.load %slot : !mgpu.smem<i32> -> i32
    %sums = mgpu.tmem.view "sums" at %base {"unpacked" * c.endswith("f16")} : {sums}
    mgpu.tmem.store %c to %sums : tensor<{c}> to {sums}
    mgpu.tmem.wait_store
    mgpu.tcgen05.mma %shared_a, %right into %sums : !mgpu.smem<{a}>, !mgpu.smem<{right}> into {sums}
    mgpu.tcgen05.commit %done
    mgpu.mbarrier.wait %done
    mgpu.tcgen05.fence after
    %d = mgpu.tmem.load %sums : {sums} -> tensor<{c}>
    mgpu.tmem.wait_load
    mgpu.tmem.dealloc %base columns %columns"""


@dataclass(frozen=True)
class Instruction:
    """`run` takes a `Product` of this M and N, with 32 bytes of K. It returns D and the result."""

    name: str
    family: str
    m: int
    n: int
    run: Callable

    def takes(self, arch, operand):
        lacks = {"wgmma": arch != "sm_90a", "tcgen05": arch not in ("sm_100a", "sm_103a")}
        return not (lacks | {"wmma": operand in ("e4m3", "e5m2")}).get(self.family)


def in_tiles(write_body):
    return lambda product, **options: run_tiles(product, write_body, **options)


INSTRUCTIONS = [
    Instruction("mma.sync", "mma", 16, 8, through_mma),
    Instruction("wmma", "wmma", 16, 16, through_wmma),
    Instruction("wgmma.mma_async", "wgmma", 64, 64, through_wgmma),
    Instruction("tcgen05.mma", "tcgen05", 128, 64, through_tcgen05),
    Instruction("mgpu.mma", "mma", 16, 8, in_tiles(write_tile_mma)),
    Instruction("mgpu.wgmma", "wgmma", 64, 64, in_tiles(write_tile_wgmma)),
    Instruction("mgpu.tcgen05.mma", "tcgen05", 128, 64, in_tiles(write_tile_tcgen05)),
]
